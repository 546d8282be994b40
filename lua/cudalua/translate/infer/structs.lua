-- Stage 3, types: assigning a whole struct, or an array field of one.
--
-- `local q = p[i]` is a view, so `p[i] = ...` would change it, whereas in Lua `q` would keep the
-- old table. To make swaps work, the old values of such a view are first saved as its `before`.

local values = require "cudalua.translate.infer.values"
local views = require "cudalua.translate.infer.views"

local constant, refuse = values.constant, values.refuse

local MAX_ELEMENTS = 256

-- Pairs each number of `target` with its part of `source`.
local function gather(b, indexing, target, source, stores)
  if views.is_scalar(target) then
    stores[#stores + 1] = { target = target, value = source }
    return stores
  end
  local extent, fields = target.extents[1], target.dtype.fields
  if extent and not (values.is_constant(extent) and extent.value <= MAX_ELEMENTS) then
    refuse("a kernel cannot assign a whole row of '%s'; assign its elements in a loop", target.name)
  end
  local positional = source.kind ~= "view" and indexing.length(b, source).value ~= 0
  local count = extent and extent.value or #fields
  if (extent or positional) and indexing.length(b, source).value ~= count then
    refuse("'%s' needs %d values", target.name, count)
  end
  for i = 1, count do
    local key = constant(extent and i or fields[i].name)
    local part = indexing.get(b, source, positional and constant(i) or key)
    gather(b, indexing, views.part(b, target, key), part, stores)
  end
  return stores
end

local function root(pointer)
  while pointer.op == "member" or pointer.op == "address" or pointer.op == "byte_address" do
    pointer = pointer[1]
  end
  return pointer
end

local function is_alike(value, target)
  return value.kind == "view"
    and value.dtype == target.dtype
    and #value.extents + #target.extents == 0
end

local function note_aliases(b, indexing, target, source)
  local slots, used = b.state.slots, {}
  for slot, value in pairs(slots) do
    local is_alias = is_alike(value, target) and root(value.pointer) == root(target.pointer)
    used[#used + 1] = is_alias and value ~= source and not value.before and slot or nil
  end
  table.sort(used)
  for _, slot in ipairs(used) do
    local alias = values.copy(slots[slot])
    alias.before = gather(b, indexing, alias, alias, { block = b.block, writes = b.writes })
    slots[slot] = alias
  end
end

local function restore(b, source, stores)
  if source.before.block ~= b.block or source.before.writes ~= b.writes then
    refuse(
      "this element of '%s' may have been overwritten since it was put in a variable; swap with "
        .. "a[i], a[j] = a[j], a[i], or index the array again",
      source.name
    )
  end
  for i, store in ipairs(stores) do
    store.value = source.before[i].value
  end
end

---Nothing is stored until all of the source is read, so the two may overlap.
---@param b cudalua.translate.Builder
---@param indexing table indexing.lua, which calls this
return function(b, indexing, target, source)
  local stores = gather(b, indexing, target, source, {})
  if source.before and is_alike(source, target) then
    restore(b, source, stores)
  end
  note_aliases(b, indexing, target, source)
  for _, store in ipairs(stores) do
    views.store(b, store.target, store.value)
  end
end
