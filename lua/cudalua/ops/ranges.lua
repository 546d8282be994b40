-- Arrays of evenly spaced numbers, and the identity matrix.
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"
local dtypes = require "cudalua.dtypes"
local elementwise = require "cudalua.ops.elementwise"
local operands = require "cudalua.ops.operands"
local option = require "cudalua.ops.option"
local promotion = require "cudalua.ops.promotion"

local ops = core.ops
local ranges = {}

-- Up to this length, a range of floats is counted by running Lua's own loop.
local LONGEST_LOOP = 1 << 16

-- Element `index` is x1 + index * x2. For floats the last element, at index x4, is exactly x3.
local program_for = core.memoize(function(computed, dtype)
  local list, body = {}, "return x1 + (ops::u64)index * x2;"
  for i = 1, 4 do
    list[i] = { dtype = i < 4 and computed or "int64", scalar = true }
  end
  if computed == "float64" then
    local rounding = promotion.is_inexact(dtypes[dtype]) and "" or "floor"
    body = ("return %s(index == x4 ? x3 : x1 + __dmul_rn(index, x2));"):format(rounding)
  end
  return elementwise.program {
    name = "range",
    what = "range",
    code = operands.code(list, dtypes[computed], body),
    operands = list,
    result = dtype,
    indexed = true,
  }
end)

local function fill(function_name, type, count, out, first, step, final)
  local target = call.target(function_name, nil, type.name, { count }, out)
  local computed = math.type(step) == "integer" and "int64" or "float64"
  ops.map(function_name, program_for(computed, type.name), target, first, step, final, count - 1)
  return call.copy_to_out(target, out)
end

-- Raises unless the values are within the dtype's range. A float dtype may round them.
local function check_fit(function_name, type, ...)
  local low, high = type.low, type.high
  if promotion.is_inexact(type) then
    low, high = -type.greatest, type.greatest
  end
  for _, value in ipairs { ... } do
    if value < low or value > high then
      call.fail(function_name, "%s does not fit %s", value, type.name)
    end
  end
end

local function refuse_length(first, last, step)
  call.fail("cuda.range", "from %s to %s by %s is too long for any memory", first, last, step)
end

local function count_integers(first, last, step)
  if step > 0 and first > last or step < 0 and first < last then
    return 0
  end
  local limit = math.tointeger(step > 0 and math.floor(last) or math.ceil(last))
    or step > 0 and math.maxinteger
    or math.mininteger
  if (limit + 0.0 - first) / step > 2 ^ 56 then
    refuse_length(first, last, step)
  end
  -- The distance may need all 64 bits, so it is divided as an unsigned number.
  local distance, size = step > 0 and limit - first or first - limit, math.abs(step)
  local steps = size < 0 and 0 or (distance >> 1) // size << 1
  return steps + (math.ult(distance - steps * size, size) and 1 or 2)
end

local function count_floats(first, last, step)
  local steps = (last - first) / step
  if steps > 2 ^ 56 then
    refuse_length(first, last, step)
  elseif steps > LONGEST_LOOP or first + step == first or last - step == last then
    return math.max(math.floor(steps) + 1, 0)
  end
  local count = 0
  for _ = first, last, step do
    count = count + 1
  end
  return count
end

function ranges.range(first, last, ...)
  local function_name = "cuda.range"
  local options = option.named(function_name, { "step", "dtype", "out" }, 2, ...)
  local step, dtype, out = options.step, options.dtype, options.out
  if dtype == nil and step ~= nil and type(step) ~= "number" then
    step, dtype = nil, step
  end
  first, last =
    option.finite(function_name, "first", first), option.finite(function_name, "last", last)
  step = step == nil and 1 or option.finite(function_name, "step", step)
  if step == 0 then
    call.fail(function_name, "the step is zero")
  end
  local type = call.chosen_type(function_name, dtype, out)
  if type and not promotion.is_inexact(type) then
    first, step =
      ops.integer(function_name, "first", first), ops.integer(function_name, "step", step)
  end
  local count, final
  if math.type(first) == "integer" and math.type(step) == "integer" then
    count = count_integers(first, last, step)
    final = count > 0 and first + (count - 1) * step or first
    type = type or call.integer_type(math.min(first, final), math.max(first, final))
  else
    first, step, type = first + 0.0, step + 0.0, type or dtypes.float32
    count = count_floats(first, last, step)
    final = (step > 0 and math.min or math.max)(first + (count - 1) * step, last)
  end
  if count > 0 then
    check_fit(function_name, type, first, final)
  end
  return fill(function_name, type, count, out, first, step, final)
end

local complex_linspace = call.scoped(function(function_name, first, last, n, type, out)
  if not type.part then
    call.fail(function_name, "a complex end needs a complex dtype, got %s", type.name)
  end
  local library, parts = require "cudalua.ops", {}
  for place, name in ipairs { "real", "imag" } do
    local part = call.scratch(out, type.part.name, n)
    parts[place] = ranges.linspace(library[name](first), library[name](last), n, { out = part })
  end
  return call.results(function_name, out, library.complex(parts[1], parts[2]))
end)

local function read_end(function_name, name, value)
  return core.class_of(value) == "complex" and value
    or option.finite(function_name, name, value) + 0.0
end

function ranges.linspace(first, last, n, ...)
  local function_name = "cuda.linspace"
  local options = option.named(function_name, option.DTYPE_AND_OUT, 1, ...)
  local dtype, out = options.dtype, options.out
  first, last = read_end(function_name, "first", first), read_end(function_name, "last", last)
  n = ops.integer(function_name, "the number of points", n, 0)
  local type = call.chosen_type(function_name, dtype, out)
  if not (math.type(first) and math.type(last)) then
    return complex_linspace(function_name, first, last, n, type or dtypes.complex64, out)
  end
  type = type or dtypes.float32
  check_fit(function_name, type, first, last)
  local step = (last - first) / math.max(n - 1, 1)
  if math.abs(step) == math.huge then
    call.fail(function_name, "the distance from %s to %s does not fit float64", first, last)
  end
  return fill(function_name, type, n, out, first, step, n > 1 and last or first)
end

function ranges.eye(n, ...)
  local function_name = "cuda.eye"
  local options = option.named(function_name, option.DTYPE_AND_OUT, 1, ...)
  local dtype, out = options.dtype, options.out
  n = ops.integer(function_name, "the size", n, 0)
  local type = call.chosen_type(function_name, dtype, out) or dtypes.float32
  local target = ops.clear(call.target(function_name, nil, type.name, { n, n }, out))
  if n > 0 then
    local flat <close> = target:reshape(-1)
    local diagonal <close> = flat:slice { 1, -1, n + 1 }
    diagonal:assign(type == dtypes.bool or 1)
  end
  return call.copy_to_out(target, out)
end

---`count` integers from `first` up, as `int64` on the device of `like`.
---@param like cudalua.Array
---@param first integer
---@param count integer
---@return cudalua.Array
local function counting(like, first, count)
  return fill("range", dtypes.int64, count, call.scratch(like, "int64", count), first, 1, 0)
end

return { public = ranges, counting = counting }
