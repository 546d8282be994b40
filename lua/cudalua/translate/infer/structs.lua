-- Stage 3, types: assigning a whole struct, an array field of one, or a whole row.
--
-- `local q = p[i]` is a view, so `p[i] = ...` would change it, whereas in Lua `q` would keep the
-- old table. So every view that may be overwritten gets the old numbers as its `kept`: a choice
-- between them and nil, by whether the addresses were the same. See views.load.

local arithmetic = require "cudalua.translate.infer.arithmetic"
local choices = require "cudalua.translate.infer.choices"
local dispatch = require "cudalua.translate.infer.dispatch"
local recursion = require "cudalua.translate.infer.recursion"
local structure = require "cudalua.translate.infer.structure"
local values = require "cudalua.translate.infer.values"
local views = require "cudalua.translate.infer.views"

local constant, refuse = values.constant, values.refuse

local MAX_ELEMENTS = 256

-- The number of parts in `target`. That of a row may be known only from the table that it is given.
local function count_parts(b, target, length)
  local extent = target.extents[1]
  local known = extent and (values.is_constant(extent) and extent or length)
  if extent and not (values.is_constant(known) and known.value <= MAX_ELEMENTS) then
    refuse("a kernel cannot assign a whole row of '%s'; assign its elements in a loop", target.name)
  end
  local count = constant(extent and known.value or #target.dtype.fields)
  if extent or length.value ~= 0 then
    local needed = extent or count
    local fits = arithmetic.compare(b, "eq", length, needed)
    if fits.value == false then
      refuse("'%s' needs %d values", target.name, needed.value)
    end
    b:check(fits, ("'%s' needs {1} values, got {2}"):format(target.name), needed, length)
  end
  return count.value
end

-- Pairs each number of `target` with its part of `source`. Gives the tree of the target's parts,
-- and lists its leaves in `stores` and its other nodes in `stores.wholes`.
local function gather(b, indexing, target, source, stores)
  local node = { view = target, value = source }
  if views.is_scalar(target) then
    stores[#stores + 1] = node
    return node
  end
  source = choices.take(b, source, "assign")
  if source.kind == "scalar" or source.kind == "nil" then
    local message =
      "'%s' needs a table here, got %s; index it down to a number, in a loop if need be"
    refuse(message, target.name, values.describe(source))
  end
  local length = values.ZERO
  if source.kind ~= "view" or #source.extents > 0 then
    length = arithmetic.number(b, indexing.length(b, source), "count with")
  end
  for i = 1, count_parts(b, target, length) do
    local key = constant(#target.extents == 0 and target.dtype.fields[i].name or i)
    local part = indexing.get(b, source, length.value ~= 0 and constant(i) or key)
    node[i] = gather(b, indexing, views.part(b, target, key), part, stores)
  end
  if source.kind == "table" then -- in Lua, a later write to it would change the element too
    b.state.heap[source] = values.copy(b:contents(source))
    b.state.heap[source].stored = target.name
  end
  table.insert(stores.wholes, node)
  return node
end

-- The numbers that a part of the target has now, as a tree like its own.
local function old_numbers(b, node)
  if views.is_scalar(node.view) then
    return views.load(b, node.view)
  end
  local kept = values.map(node, function(part)
    return old_numbers(b, part)
  end)
  kept.kind, kept.class = "kept", "kept"
  return kept
end

local function may_be(view, whole)
  return views.is_part(view) and view.dtype == whole.dtype and #view.extents == #whole.extents
end

local function is_at(b, view, other)
  local same = b:op("eq", "boolean", views.address(b, view), views.address(b, other))
  for axis, extent in ipairs(view.extents) do
    same = arithmetic.both(b, same, arithmetic.compare(b, "eq", extent, other.extents[axis]))
    local stride = arithmetic.compare(b, "eq", view.strides[axis], other.strides[axis])
    same = arithmetic.both(b, same, stride)
  end
  return same
end

-- An element that is stored back into its own place replaces nothing.
local function is_stored_back(b, whole)
  local source = whole.value
  if source.kind ~= "view" or not may_be(source, whole.view) then
    return values.FALSE
  end
  local is_in_place = arithmetic.negate(b, choices.is_present(b, source.kept or values.NIL))
  return arithmetic.both(b, is_in_place, is_at(b, source, whole.view))
end

local function with_old_numbers(b, view, whole)
  local copy, replaces = values.copy(view), arithmetic.negate(b, is_stored_back(b, whole))
  local is_lost = view == whole.value and values.FALSE
    or arithmetic.both(b, replaces, is_at(b, view, whole.view))
  local newly = dispatch.select(b, is_lost, old_numbers(b, whole), values.NIL)
  copy.kept = dispatch.map(b, view.kept or values.NIL, function(kept)
    return kept.kind == "nil" and newly or kept
  end)
  return newly.kind == "nil" and view or copy
end

local function keep_old_numbers(b, stores)
  local function detach(value)
    if value.kind == "choice" then
      return choices.new(values.map(value, function(case)
        return { when = case.when, value = detach(case.value) }
      end))
    end
    for _, whole in ipairs(value.kind == "view" and stores.wholes or {}) do
      value = may_be(value, whole.view) and with_old_numbers(b, value, whole) or value
    end
    return value
  end
  structure.update(b.state, detach)
  for _, whole in ipairs(stores.wholes) do
    recursion.note_replaced(b, whole.view)
  end
end

---Nothing is stored until all of the source is read, so the two may overlap.
---@param b cudalua.translate.Builder
---@param indexing table indexing.lua, which calls this
return function(b, indexing, target, source)
  local stores = { wholes = {} }
  gather(b, indexing, target, source, stores)
  keep_old_numbers(b, stores)
  for _, store in ipairs(stores) do
    views.store(b, store.view, store.value)
  end
end
