-- Stage 3, types: the values inside a value, for the code that merges, selects or copies any kind.
--
-- A function, a record, a text and a view's `kept` numbers have their parts as their list part. Two
-- of them with one `class` differ only in those parts.

local values = require "cudalua.translate.infer.values"

local structure = {}

---The values inside one that is neither a scalar, a choice nor a local table.
---@return cudalua.translate.Value[]
function structure.parts(value)
  if value.kind ~= "view" then
    return value
  end
  local parts = { value.pointer, value.offset, value.kept or values.NIL }
  return values.append(values.append(parts, value.extents), value.strides)
end

---A value like this one, with each part put through `change(part, position)`. If none changes, it
---is the same value. A function outside the kernel has nothing that could.
function structure.map(value, change)
  if value.kind ~= "view" and not value.class then
    return value
  end
  local parts, changed = {}, false
  for i, part in ipairs(structure.parts(value)) do
    parts[i] = change(part, i)
    changed = changed or parts[i] ~= part
  end
  if not changed then
    return value
  end
  local copy = values.copy(value)
  if value.kind ~= "view" then
    return table.move(parts, 1, #parts, 1, copy)
  end
  local axes = #value.extents
  copy.pointer, copy.offset, copy.kept = parts[1], parts[2], parts[3].kind ~= "nil" and parts[3]
  copy.extents = table.move(parts, 4, 3 + axes, 1, {})
  copy.strides = table.move(parts, 4 + axes, #parts, 1, {})
  return copy
end

---A value like two that are alike, whose every part is `combine(part of a, part of b)`.
function structure.combine(a, b, combine)
  local others = structure.parts(b)
  local combined = structure.map(a, function(part, i)
    return combine(part, others[i])
  end)
  if b.wide and not combined.wide then
    combined = values.copy(combined)
    combined.wide = true
  end
  return combined
end

---True if two values differ only in what can be chosen on the device. Local tables never do.
function structure.alike(a, b)
  local kind = a.kind
  if a == b or kind ~= b.kind then
    return a == b
  elseif kind == "scalar" then
    return values.join(a.type, b.type) ~= nil
  elseif kind == "view" then
    return a.dtype == b.dtype and #a.extents == #b.extents and a.in_bytes == b.in_bytes
  elseif kind == "nil" or kind == "string" then
    return a.value == b.value
  elseif kind == "builtin" or kind == "dtype" then
    return a.name == b.name and a.dtype == b.dtype
  end
  return a.class ~= nil and a.class == b.class and #a == #b and a.position == b.position
end

---@class cudalua.translate.Copying
---@field from table the heap that holds the value's tables
---@field into table the heap for their copies
---@field scalar fun(node: table): table
---@field table fun(reference: table): table? the copy's reference, or nil to use the table itself
---@field view (fun(copy: table): table)? changes the copy of a view
---@field made table<table, table> the copy of each table so far

local function copy_table(reference, how)
  local copy = how.made[reference] or how.table(reference)
  if copy and not how.made[reference] then
    local old, fields = how.from[reference], {}
    local contents = values.copy(old)
    how.made[reference], how.into[copy], contents.fields = copy, contents, fields
    for _, key in ipairs(old.keys) do
      fields[key] = structure.copy(old.fields[key], how)
    end
    contents.metatable = old.metatable and structure.copy(old.metatable, how)
  end
  return copy or reference
end

---A value of the same structure, with other scalars and other tables.
---@param how cudalua.translate.Copying
function structure.copy(value, how)
  if value.kind == "scalar" then
    local copy, whole = how.scalar(value), value.type ~= "integer" and value.whole
    if whole and copy ~= value then
      copy.whole = { when = how.scalar(whole.when), value = how.scalar(whole.value) }
    end
    return copy
  elseif value.kind == "table" then
    return copy_table(value, how)
  elseif value.kind == "choice" then
    local choice = values.map(value, function(case)
      return { when = how.scalar(case.when), value = structure.copy(case.value, how) }
    end)
    choice.kind = "choice"
    return choice
  end
  local copy = structure.map(value, function(part)
    return structure.copy(part, how)
  end)
  return how.view and value.kind == "view" and how.view(copy) or copy
end

function structure.itself(value)
  return value
end

---The slots that a state uses, in order.
---@return integer[]
function structure.slots(state)
  local used = {}
  for slot in pairs(state.slots) do
    used[#used + 1] = slot
  end
  table.sort(used)
  return used
end

---Adds to the heap `found` every table of `heap` that the values lead to, and gives `found`.
---@param roots table<any, cudalua.translate.Value>
function structure.reach(roots, heap, found)
  local how =
    { from = heap, into = found, made = {}, scalar = structure.itself, table = structure.itself }
  for _, root in pairs(roots) do
    structure.copy(root, how)
  end
  return found
end

local function update_fields(contents, change)
  local updated
  for _, key in ipairs(contents.keys) do
    local field = change(contents.fields[key])
    if field ~= contents.fields[key] then
      if not updated then
        updated = values.copy(contents)
        updated.fields = values.copy(contents.fields)
      end
      updated.fields[key] = field
    end
  end
  return updated or contents
end

---Puts every value that a state's registers and tables hold through `change`, in a fixed order.
function structure.update(state, change)
  local found = {}
  local how = { from = state.heap, into = {}, made = {}, scalar = structure.itself }
  function how.table(reference)
    found[#found + 1] = reference
    return reference
  end
  for _, slot in ipairs(structure.slots(state)) do
    structure.copy(state.slots[slot], how)
    state.slots[slot] = change(state.slots[slot])
  end
  for _, reference in ipairs(found) do
    state.heap[reference] = update_fields(state.heap[reference], change)
  end
end

return structure
