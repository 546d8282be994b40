-- Stage 3, types: brings a loop's hint from the last pass into this one.
--
-- Each pass makes its tables anew. A table that the hint had from before the loop must be known for
-- the same one, so it gets the reference of the table that now stands in its place.

local choices = require "cudalua.translate.infer.choices"
local structure = require "cudalua.translate.infer.structure"

-- A merge keeps the cases from before the loop first, and in their order.
local function match(m, now, old)
  if not (now and old) or now.kind == "scalar" then
    return
  elseif now.kind == "choice" or old.kind == "choice" then
    local others = choices.cases(old)
    for i, case in ipairs(choices.cases(now)) do
      match(m, case.value, others[i] and others[i].value)
    end
  elseif now.kind == "function" and old.kind == "function" then
    for i, upvalue in ipairs(now) do
      match(m, upvalue, old[i])
    end
  elseif now.kind == "table" and old.kind == "table" and not m.renamed[old] then
    local keeps = old.site == m.site or m.taken[now]
    m.renamed[old], m.taken[now] = keeps and old or now, m.taken[now] or not keeps
    local ours, theirs = m.heap[now], m.old_heap[old]
    for _, key in ipairs(ours.keys) do
      match(m, ours.fields[key], theirs.fields[key])
    end
    match(m, ours.metatable, theirs.metatable)
  end
end

---@param site table that of a join with a hint
---@param state table the join's, from its first edges
---@return table state
return function(site, state)
  local hint, renewed = site.hint, { slots = {}, heap = {} }
  local m = { site = site, heap = state.heap, old_heap = hint.heap, renamed = {}, taken = {} }
  for _, slot in ipairs(structure.slots(state)) do
    match(m, state.slots[slot], hint.slots[slot])
  end
  local how = { from = hint.heap, into = renewed.heap, made = {}, scalar = structure.itself }
  function how.table(reference)
    return m.renamed[reference] or reference
  end
  for slot, value in pairs(hint.slots) do
    renewed.slots[slot] = structure.copy(value, how)
  end
  return renewed
end
