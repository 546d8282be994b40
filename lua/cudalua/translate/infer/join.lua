-- Stage 3, types: merges the states of paths that meet, with a phi for each scalar that differs.
--
-- A loop's header is translated before its back edges are known. If a back edge then changes the
-- header's state, the merged state is saved as a hint, and the next pass starts from it.

local Builder = require "cudalua.translate.infer.builder"
local choices = require "cudalua.translate.infer.choices"
local renew_hint = require "cudalua.translate.infer.hint"
local structure = require "cudalua.translate.infer.structure"
local values = require "cudalua.translate.infer.values"

local FALSE, NIL = values.FALSE, values.NIL

local merge

-- `m` describes one merge: of the state so far (a) with another (b), from a new edge or a hint. A
-- phi or a table that the join made is its `own`.
local function is_own(m, value)
  return value.site == m.site and value.block == m.block
end

local function new_phi(m, a)
  local own = is_own(m, a)
  local phi = { kind = "scalar", op = "phi", type = a.type, pointee = a.pointee }
  phi.block, phi.site = m.block, m.site
  for edge = 1, m.edges do
    phi[edge] = own and a[edge] or a
  end
  table.insert(m.block.phis, phi)
  m.changed = true
  return phi
end

local function merge_nodes(m, a, b)
  local own = is_own(m, a)
  if not own and (m.hint and b.site ~= m.site or values.same(a, b)) then
    return a
  end
  local phi = own and not m.taken[a] and a or new_phi(m, a)
  local type_name = values.join(a.type, b.type)
  m.changed = m.changed or phi.type ~= type_name
  m.taken[phi], phi.type = true, type_name
  if not m.hint then
    phi[m.edges + 1] = b
  end
  return phi
end

-- A stand-in for a scalar, on a path that does not compute it.
local function blank_scalar(scalar)
  if not scalar.block or scalar.op == "shared" then
    return scalar
  end
  local zero = values.constant(scalar.type ~= "boolean" and 0, scalar.type)
  zero.pointee = scalar.pointee
  return zero
end

local function merge_scalars(m, a, b)
  local ours, theirs = values.whole(a), values.whole(b)
  local is_plain = a.type == "integer" and b.type == "integer" or not (ours or theirs)
  if is_plain or not is_own(m, a) and (a == b or m.hint and b.site ~= m.site) then
    return merge_nodes(m, a, b)
  end
  ours = ours or { when = FALSE, value = blank_scalar(assert(theirs).value) }
  theirs = theirs or { when = FALSE, value = blank_scalar(ours.value) }
  local whole = { when = merge_nodes(m, ours.when, theirs.when) }
  whole.value = merge_nodes(m, ours.value, theirs.value)
  local merged = merge_nodes(m, a, b)
  merged.whole = is_own(m, merged) and whole or merged.whole
  return merged
end

-- A placeholder with the structure of `value`, for the path whose heap is `into`.
local function blank(m, value, from, into)
  local function rename(reference)
    return (not into[reference] or reference.site == m.site) and { kind = "table" } or nil
  end
  m.blanks[into] = m.blanks[into] or {}
  local how = { from = from, into = into, made = m.blanks[into] }
  how.scalar, how.table = blank_scalar, rename
  return structure.copy(value, how)
end

-- If a table is merged with two others, two variables alias on one path but not on the other.
-- Writes could then be wrong, so the merged tables are frozen.
local function freeze_sharers(m, a, b, contents)
  local sharers = { m.first_of_a[a], m.first_of_b[b] }
  if m.b.heap[b].frozen or next(sharers) then
    sharers[3] = contents
    for _, sharer in pairs(sharers) do
      m.changed = m.changed or not sharer.frozen
      sharer.frozen = true
    end
  end
  m.first_of_a[a], m.first_of_b[b] = m.first_of_a[a] or contents, m.first_of_b[b] or contents
end

local function all_keys(m, ours, theirs, same_table)
  local keys = ours.keys
  for _, key in ipairs(theirs.keys ~= keys and theirs.keys or {}) do
    if not ours.fields[key] then
      keys = table.move(keys, 1, #keys, 1, { [#keys + 1] = key })
      m.grew = m.grew or type(key) == "number" and same_table
    end
  end
  return keys
end

-- Only a table that is the same on both paths keeps its reference.
local function merge_tables(m, a, b)
  m.partners[a] = m.partners[a] or {}
  if m.partners[a][b] then
    return m.partners[a][b]
  end
  local ours, theirs, fields = m.a.heap[a], m.b.heap[b], {}
  local is_same = a == b or m.hint and b.site ~= m.site
  local keeps = not m.heap[a] and (is_same or is_own(m, a))
  local merged = keeps and a or { kind = "table", site = m.site, block = m.block }
  local contents = { fields = fields, length = ours.length, frozen = ours.frozen }
  contents.keys = all_keys(m, ours, theirs, a == b and a)
  contents.stored = ours.stored or theirs.stored
  m.partners[a][b], m.heap[merged], m.changed = merged, contents, m.changed or not keeps
  m.tables = m.tables + 1
  freeze_sharers(m, a, b, contents)
  for _, key in ipairs(contents.keys) do
    fields[key] = merge(m, ours.fields[key] or NIL, theirs.fields[key] or NIL)
  end
  if ours.metatable or theirs.metatable then
    contents.metatable = merge(m, ours.metatable or NIL, theirs.metatable or NIL)
  end
  Builder.measure(contents)
  return merged
end

-- Where tables are kept apart, one that both paths have in use is merged only with itself.
local function alike(m, a, b)
  if a == b or a.kind ~= "table" or b.kind ~= "table" then
    return structure.alike(a, b)
  elseif m.in_a and (m.in_b[a] and a.site ~= m.site or m.in_a[b] and b.site ~= m.site) then
    return false
  end
  local ours, theirs = m.a.heap[a].metatable or NIL, m.b.heap[b].metatable or NIL
  return ours.kind == theirs.kind and (ours.kind == "choice" or structure.alike(ours, theirs))
end

local function merge_alike(m, a, b)
  if a.kind == "scalar" then
    return merge_scalars(m, a, b)
  elseif a.kind == "table" then
    return merge_tables(m, a, b)
  end
  m.changed = m.changed or b.wide and not a.wide
  return structure.combine(a, b, m.merge)
end

-- Gives for each of our cases the one of theirs that it merges with, and theirs that are left over.
local function pair_cases(m, ours, theirs)
  local left, partners = {}, {}
  for _, case in ipairs(theirs) do
    left[case.value] = case
  end
  for i, case in ipairs(ours) do
    partners[i], left[case.value] = left[case.value], nil
  end
  for i, case in ipairs(ours) do
    for _, other in ipairs(partners[i] and {} or theirs) do
      if not partners[i] and left[other.value] and alike(m, case.value, other.value) then
        partners[i], left[other.value] = other, nil
      end
    end
  end
  return partners, values.filter(theirs, function(case)
    return left[case.value]
  end)
end

local function merge_cases(m, a, b)
  local ours, merged = choices.cases(a), {}
  local partners, added = pair_cases(m, ours, choices.cases(b))
  local function add(first, second)
    local when = merge_nodes(m, first.when, second.when)
    if when.value ~= false then
      merged[#merged + 1] = { when = when, value = merge_alike(m, first.value, second.value) }
    end
  end
  for i, case in ipairs(ours) do
    add(case, partners[i] or { when = FALSE, value = blank(m, case.value, m.a.heap, m.b.heap) })
  end
  m.has_new_case = m.has_new_case or added[1] ~= nil
  for _, case in ipairs(added) do
    add({ when = FALSE, value = blank(m, case.value, m.b.heap, m.a.heap) }, case)
  end
  return choices.new(merged)
end

function merge(m, a, b)
  if a == b and a.kind == "scalar" and a.site ~= m.site then
    return a
  elseif a.kind ~= "choice" and alike(m, a, b) then
    return merge_alike(m, a, b)
  end
  return merge_cases(m, a, b)
end

---@class cudalua.translate.Join
---@field site table the same table in every pass, which keeps this join's `hint`
---@field block cudalua.translate.Block
---@field state table?
---@field entered boolean?
---@field grew table? a table that has more elements on an edge that came after it was entered
---@field turn integer? see unrolling.lua
local Join = {}
Join.__index = Join

function Join.new(site)
  return setmetatable({ site = site, block = Builder.new_block() }, Join)
end

-- A loop whose choices keep getting new cases, or more and more tables, is taken to do so for ever.
local function widens_without_end(site, tables)
  site.widenings, site.tables = (site.widenings or 0) + 1, site.tables or tables
  return site.widenings > 32 or tables > 4 * site.tables + 64
end

function Join:absorb(b, state, is_hint)
  local m = { a = self.state, b = state, hint = is_hint, block = self.block, site = self.site }
  m.edges, m.heap, m.taken, m.tables = #self.block.predecessors, {}, {}, 0
  if b:keeps_tables_apart() then
    m.in_a = structure.reach(self.state.slots, self.state.heap, {})
    m.in_b = structure.reach(state.slots, state.heap, {})
  end
  m.partners, m.first_of_a, m.first_of_b, m.blanks = {}, {}, {}, {}
  function m.merge(ours, theirs)
    return merge(m, ours, theirs)
  end
  local slots = {}
  for _, slot in ipairs(structure.slots(self.state)) do
    if state.slots[slot] then
      slots[slot] = merge(m, self.state.slots[slot], state.slots[slot])
    else
      m.changed = true
    end
  end
  if m.has_new_case and self.entered then
    b.diverges = widens_without_end(self.site, m.tables) or b.diverges
  end
  self.state, self.grew = { slots = slots, heap = m.heap }, self.entered and m.grew or nil
  return m.changed
end

---Ends the builder's current path with a jump to this join, and merges its state.
---@param b cudalua.translate.Builder
function Join:arrive(b)
  if not self.state then
    self.state = b.state
  elseif self:absorb(b, b.state) and self.entered then
    self.site.hint, b.unstable = self.state, b.place
  end
  b.block.place = b.place
  Builder.link(b.block, self.block)
  b.block = nil
end

---Continues the translation from this join. At least one path must have arrived.
---@param b cudalua.translate.Builder
---@param is_final boolean? no other path will arrive
function Join:enter(b, is_final)
  if self.site.hint then
    self:absorb(b, renew_hint(self.site, self.state), true)
  end
  self.entered = true
  b.block, b.state = self.block, is_final and self.state or Builder.copy_state(self.state)
end

---Lets the join be entered before its one path has arrived, which must end with Join:fulfil. That
---path is expected to have `state`, and besides in `slots` values like these from the heap `from`.
function Join:expect(state, slots, from)
  local m = { block = self.block, site = self.site, edges = 1 }
  local how = { from = from, into = state.heap, made = {} }
  function how.scalar(node)
    return node.block and new_phi(m, { type = node.type, pointee = node.pointee }) or node
  end
  function how.table()
    return { kind = "table", site = self.site, block = self.block }
  end
  for _, slot in ipairs(slots) do
    state.slots[slot.slot] = structure.copy(slot.value, how)
  end
  self.state, self.block.predecessors = state, { Builder.new_block() }
end

function Join:fulfil(b)
  self:arrive(b)
  table.remove(self.block.predecessors, 1)
  for _, phi in ipairs(self.block.phis) do
    table.remove(phi, 1)
  end
end

return Join
