-- Stage 3, types: indexing arrays and structs, and loading and storing their elements.

local arithmetic = require "cudalua.translate.infer.arithmetic"
local choices = require "cudalua.translate.infer.choices"
local dispatch = require "cudalua.translate.infer.dispatch"
local dtypes = require "cudalua.translate.infer.dtypes"
local values = require "cudalua.translate.infer.values"

local constant, refuse = values.constant, values.refuse

local MOST_BOXED = (1 << 51) - 2

local views = {}

---A view of `shape` elements that lie side by side from `pointer`.
function views.dense(pointer, shape, name)
  local view = { kind = "view", name = name, dtype = pointer.pointee, extents = {}, strides = {} }
  view.pointer, view.offset = pointer, values.ZERO
  local stride = 1
  for axis = #shape, 1, -1 do
    view.extents[axis], view.strides[axis] = constant(shape[axis]), constant(stride)
    stride = stride * shape[axis]
  end
  return view
end

-- What a part of a view has kept, from `choose(what the view has)`. See structs.lua.
local function kept_part(b, view, choose)
  return view.kept
    and dispatch.map(b, view.kept, function(kept)
      return kept.kind == "nil" and kept or choose(kept)
    end)
end

local function kept_row(b, view, index)
  return kept_part(b, view, function(kept)
    return dispatch.pick(
      b,
      values.map(kept, function(part, i)
        return { when = arithmetic.compare(b, "eq", index, constant(i)), value = part }
      end)
    )
  end)
end

local function row(b, view, key)
  local number = arithmetic.number(b, key, ("index '%s' with"):format(view.name))
  local index =
    arithmetic.integer(b, number, ("index {f1} of '%s' is not an integer"):format(view.name))
  local axis, extent = view.axis or 1, view.extents[1]
  if b.lead and view.pointer.input == b.lead and axis == 1 and key == b.indices[b.traits.rank] then
    b.traits.follows_lead = true
  end
  if view.pointer.input then
    b.subscripts[#b.subscripts + 1] = { input = view.pointer.input, axis = axis, index = index }
  end
  if b.options.bounds then
    local where = (axis > 1 or #view.extents > 1) and " on axis " .. axis or ""
    local message = ("index {1} is out of range for '%s', which has {2} elements"):format(view.name)
      .. where
    b:check(b:add { op = "within", type = "boolean", index, extent }, message, index, extent)
  end
  local inner = values.copy(view)
  inner.axis, inner.kept = axis + 1, kept_row(b, view, index)
  inner.extents = table.move(view.extents, 2, #view.extents, 1, {})
  inner.strides = table.move(view.strides, 2, #view.strides, 1, {})
  inner.offset =
    b:add { op = "offset", type = "integer", far = view.wide, view.offset, index, view.strides[1] }
  return inner
end

---The address of the one element that a view without axes stands for.
function views.address(b, view)
  local op = view.in_bytes and "byte_address" or "address"
  return b:add { op = op, type = "pointer", pointee = view.dtype, view.pointer, view.offset }
end

local function member(b, view, key)
  local is_lane = view.dtype.is_vector and values.is_constant(key)
  local field = (key.kind == "string" or is_lane) and view.dtype.fields[key.value] ---@type any
  if not field then
    local names = values.map(view.dtype.fields, function(each)
      return each.name
    end)
    local wanted = key.kind == "string" and ("field '%s'"):format(key.value) or "such field"
    refuse("%s has no %s; its fields are %s", view.dtype.name, wanted, table.concat(names, ", "))
  end
  local struct = views.address(b, view)
  local pointer =
    b:add { op = "member", type = "pointer", pointee = field.dtype, field = field, struct }
  local inner = views.dense(pointer, field.shape, view.name .. "." .. field.name)
  inner.kept = kept_part(b, view, function(kept)
    for i, each in ipairs(view.dtype.fields) do
      if each == field then
        return kept[i]
      end
    end
  end)
  return inner
end

---`view[key]` as a view, even where it is one number.
function views.part(b, view, key)
  if #view.extents > 0 then
    return row(b, view, key)
  elseif not view.dtype.fields then
    refuse("attempt to index an element of '%s', which is a number; it has fewer axes", view.name)
  end
  return member(b, view, key)
end

---True if the view came from indexing another.
function views.is_part(view)
  return view.axis or view.pointer.op ~= "parameter" and view.pointer.op ~= "shared"
end

function views.is_scalar(view)
  return #view.extents == 0 and not view.dtype.fields
end

---Marks an operation as giving an element of `dtype`.
function views.typed(node, dtype)
  node.type, node.dtype, node.low, node.high = dtype.type, dtype, dtype.low, dtype.high
  return node
end

local function unbox(b, word)
  local number, integer = b:op("unbox", "float64", word), b:op("unbox_integer", "integer", word)
  number.whole = { when = b:op("boxes_integer", "boolean", word), value = integer }
  return number
end

---The number that a view stands for, or else the view.
function views.load(b, view)
  if not views.is_scalar(view) then
    return view
  end
  local loaded = views.typed(b:add { op = "load", views.address(b, view) }, view.dtype)
  loaded = view.dtype == dtypes.BOXED and unbox(b, loaded) or loaded
  return dispatch.map(b, view.kept or values.NIL, function(kept)
    return kept.kind == "nil" and loaded or kept
  end)
end

local PROPERTIES = {}

function PROPERTIES.shape(b, view)
  return b:new_table(values.copy(view.extents))
end

function PROPERTIES.ndim(_, view)
  return constant(#view.extents)
end

function PROPERTIES.size(b, view)
  local size = view.extents[1]
  for axis = 2, #view.extents do
    size = arithmetic.binary(b, "mul", size, view.extents[axis])
  end
  return size
end

function PROPERTIES.dtype(_, view)
  return view.dtype.fields and { kind = "dtype", dtype = view.dtype } or constant(view.dtype.name)
end

function views.get(b, view, key)
  if key.kind ~= "string" or #view.extents == 0 then
    return views.load(b, views.part(b, view, key))
  elseif PROPERTIES[key.value] then
    return PROPERTIES[key.value](b, view)
  end
  b.inputs:keep_as_table(view)
  refuse(
    "inside a kernel an array has only shape, size, ndim and dtype, not '%s'; work on its "
      .. "elements, or use it outside and pass the result",
    key.value
  )
end

function views.length(view)
  return view.extents[1]
    or view.dtype.is_vector and constant(#view.dtype.fields)
    or values.cannot("get the length of", view)
end

---Calls `visit` with each parameter that a pointer may come from.
function views.each_origin(pointer, visit, seen)
  seen = seen or {}
  if pointer.op == "parameter" then
    visit(pointer)
  end
  for _, operand in ipairs(pointer.saved or pointer) do
    if operand.type == "pointer" and not seen[operand] then
      seen[operand] = true
      views.each_origin(operand, visit, seen)
    end
  end
end

local function fit_integer(b, number, dtype, holds)
  local message = holds .. ", which needs an integer, got {f1}; round it first, as with math.floor"
  local integer = arithmetic.integer(b, number, message)
  if dtype.size < 8 then
    message = ("%s, and {1} does not fit it; cuda.%s(x) wraps"):format(holds, dtype.name)
    b:check(b:add { op = "fits", type = "boolean", into = dtype, integer }, message, integer)
  end
  return integer
end

---What to round to a float dtype of 16 bits, so that it is rounded only once. A float32 holds every
---integer that fits float16, but not every one that fits bfloat16.
function views.before_half(b, number, dtype)
  number = number.rounded or number
  local converts = number.type == "integer" and dtype.overflow < 1 << 24
  return converts and arithmetic.convert(b, number, "float32") or number
end

local function fit_float(b, number, dtype, holds)
  local is_half = dtype.is_half
  local exact = is_half and views.before_half(b, number, dtype) or number.rounded or number
  local is_wider = is_half and exact.type == "float32" and exact.dtype ~= dtype
    or exact.type == "number"
    or exact.type == "float64"
  local is_small = values.is_constant(exact) and math.abs(exact.value) < (dtype.overflow or 0)
  if dtype.overflow and is_wider and not is_small then
    local message = holds .. (", and {f1} does not fit it; cuda.%s(x) gives inf"):format(dtype.name)
    local overflow = constant(dtype.overflow, exact.type)
    b:check(b:op("stays_finite", "boolean", exact, overflow), message, exact)
  end
  return is_half and exact or arithmetic.convert(b, number, dtype.type)
end

---The value as one that `dtype` holds. As on the host, any loss but rounding is an error.
---@param target string what is being written, for messages
function views.fit(b, value, dtype, target)
  local holds = ("%s holds %s"):format(target, dtype.name)
  if dtype.type == "boolean" then
    value = choices.take(b, value, ("set an element of %s to"):format(target), function(each)
      return each.type == "boolean"
    end)
    local message = "%s, which needs a boolean, got %s; compare it, as in x ~= 0"
    return value.type == "boolean" and value or refuse(message, holds, values.describe(value))
  elseif value.type == "boolean" then
    refuse("%s, which needs a number, got a boolean; write `x and 1 or 0`", holds)
  elseif dtype.part then
    local number = arithmetic.any_number(b, value, ("set an element of %s to"):format(target))
    if number.type == dtype.type then
      return number
    end
    local re, im = arithmetic.parts(b, number)
    re, im = fit_float(b, re, dtype.part, holds), fit_float(b, im, dtype.part, holds)
    return b:op("complex", dtype.type, re, im)
  end
  local number = arithmetic.number(b, value, ("set an element of %s to"):format(target))
  return (dtype.type == "integer" and fit_integer or fit_float)(b, number, dtype, holds)
end

---What views.before_half or views.fit gave, rounded to a float dtype of 16 bits.
function views.to_half(b, number, dtype)
  return views.typed(b:op("round_to", nil, number), dtype)
end

-- An uploaded table of integers that is given a float becomes one that holds both, in which an
-- integer has fewer bits.
local function fit_list(b, view, number)
  local whole, rounds = values.whole(number), view.dtype == dtypes.BOXED
  views.each_origin(view.pointer, function(origin)
    if origin.input.upload == "int64" and number.type ~= "integer" then
      b.inputs:decide(origin.input, "holds_floats")
    end
    rounds = rounds or origin.input.upload == "float64"
  end)
  if rounds and whole and not values.is_short(whole.value) then
    local above = arithmetic.compare(b, "le", constant(-MOST_BOXED), whole.value)
    local below = arithmetic.compare(b, "le", whole.value, constant(MOST_BOXED))
    local is_exact = arithmetic.both(b, above, below)
    local message =
      "'%s' holds floats, and has no room for the integer {1}; keep integers in a list of their own"
    b:check(
      arithmetic.select(b, whole.when, is_exact, values.TRUE),
      message:format(view.name),
      whole.value
    )
  end
end

---As views.fit, for the element of a view.
function views.fit_element(b, view, value)
  if view.kept then
    local is_in_place = arithmetic.negate(b, choices.is_present(b, view.kept))
    local message = "'%s' has been replaced since it was put in a variable, and the old element "
      .. "cannot be changed; index the array again"
    b:check(is_in_place, message:format(view.name))
  end
  if choices.may(value, values.is_number) then
    fit_list(b, view, choices.narrow(value, values.is_number))
  end
  local target = ("'%s'"):format(view.name)
  if view.dtype ~= dtypes.BOXED then
    return views.fit(b, value, view.dtype, target)
  end
  local float = views.fit(b, value, dtypes.SCALARS.float64, target)
  local whole = values.whole(choices.narrow(value, values.is_number))
    or { when = values.FALSE, value = values.ZERO }
  return b:op("box", "integer", float, whole.when, whole.value)
end

function views.store(b, view, value)
  local fitted = views.fit_element(b, view, value)
  b:add { op = "store", views.address(b, view), fitted }
end

return views
