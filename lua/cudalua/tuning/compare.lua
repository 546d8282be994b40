-- Compares a candidate's results with the right ones, on the device.
local cuda = require "cudalua"
local dtypes = require "cudalua.dtypes"

local compare = {}

---What an output holds before a run, so that an element that is left out shows. Every dtype has it.
local BLANK = 77

---By the bits of a significand: room for adding in another order.
local USUAL_RTOL = { [8] = 3e-2, [11] = 4e-3, [24] = 1e-4, [53] = 1e-10 }

---Views of the real numbers in an array of any dtype, each with a suffix for messages.
---@param array cudalua.Array
---@param suffix string
---@param list table[]
---@return { array: cudalua.Array, suffix: string }[]
local function parts_of(array, suffix, list)
  local dtype = array.dtype
  local scalar = dtypes[dtype]
  if dtype == "bool" then
    parts_of(array:reinterpret "uint8", suffix, list)
  elseif scalar and scalar.part then
    local pairs = array:expand_dims(array.ndim + 1):reinterpret(scalar.part.name)
    list[#list + 1] = { array = pairs, suffix = suffix }
  elseif scalar then
    list[#list + 1] = { array = array, suffix = suffix }
  elseif type(dtype) == "string" then
    for lane in ("xyzw"):sub(1, tonumber(dtype:sub(-1))):gmatch "." do
      parts_of(array:field(lane), suffix .. "." .. lane, list)
    end
  elseif not dtype.fields[1] then
    parts_of(array:expand_dims(array.ndim + 1):reinterpret "uint8", suffix, list)
  else
    for _, field in ipairs(dtype.fields) do
      parts_of(array:field(field.name), suffix .. "." .. field.name, list)
    end
  end
  return list
end

---@param array cudalua.Array
function compare.blank(array)
  for _, part in ipairs(parts_of(array, "", {})) do
    part.array:assign(BLANK)
  end
end

local abs, huge, float64 = math.abs, math.huge, cuda.float64

-- Each gives 1 where two elements differ, or else the size of one. As one function, they take one
-- compile.

local function judge_floats(got, wanted, rtol, atol, allows_blank, gives_size)
  local size = abs(wanted) < huge and abs(wanted) or 0
  local is_near = abs(wanted) < huge and abs(got - wanted) <= atol + rtol * size
  local is_same = got == wanted or got ~= got and wanted ~= wanted
  local agrees = is_near or is_same or allows_blank and got == BLANK
  return float64(gives_size and size or agrees and 0 or 1)
end

local function judge_integers(got, wanted, _, _, allows_blank, gives_size)
  local agrees = got == wanted or allows_blank and got == BLANK
  return (gives_size and wanted ~= 0 or not agrees) and 1 or 0
end

---Right results, with the tolerances of each part. Without `atol`, a sum that cancels is judged by
---the usual size of the results.
---@class cudalua.tuning.Expected
---@field name string
---@field is_zero boolean
---@field [integer] table a part, with its function `judge` and its `rtol` and `atol`

---@param array cudalua.Array
---@param name string?
---@param options { rtol: number?, atol: number? }
---@return cudalua.tuning.Expected
function compare.expect(array, name, options)
  local parts = parts_of(array, "", { name = name ~= "" and name or "an argument", is_zero = true })
  for _, part in ipairs(parts) do
    local dtype = dtypes[part.array.dtype]
    part.judge = dtype.kind == "float" and judge_floats or judge_integers
    local size = cuda.mapreduce(part.judge, "sum", part.array, part.array, 0.0, 0.0, false, true)
      / math.max(1, part.array.size)
    part.rtol = 0.0 + (options.rtol or USUAL_RTOL[dtype.precision] or 0)
    part.atol = 0.0 + (options.atol or size < huge and part.rtol * size or 0)
    parts.is_zero = parts.is_zero and size == 0
  end
  return parts
end

---@param got cudalua.Array
---@param wanted table a part of what is expected
---@return string
local function first_difference(got, wanted)
  local marks = cuda.map(wanted.judge, got, wanted.array, wanted.rtol, wanted.atol, false, false)
  local rest, shape, place = marks:reshape(-1):argmax() - 1, got.shape, {}
  for axis = #shape, 1, -1 do
    place[axis], rest = rest % shape[axis] + 1, rest // shape[axis]
  end
  local function element(array)
    for _, index in ipairs(place) do
      array = array[index]
    end
    return place[1] and array or array:totable()
  end
  return ("[%s]%s is %s, not %s"):format(
    table.concat(place, "]["),
    wanted.suffix,
    element(got),
    element(wanted.array)
  )
end

---@param array cudalua.Array
---@param expected cudalua.tuning.Expected
---@param allows_blank boolean
---@return (fun(): string)? describe nil if they agree
function compare.difference(array, expected, allows_blank)
  for i, part in ipairs(parts_of(array, "", {})) do
    local got, wanted = part.array, expected[i]
    local count = cuda.mapreduce(
      wanted.judge,
      "sum",
      got,
      wanted.array,
      wanted.rtol,
      wanted.atol,
      allows_blank,
      false
    )
    if count > 0 then
      return function()
        return ("%s differs in %d of %d elements: %s"):format(
          expected.name,
          count,
          got.size,
          first_difference(got, wanted)
        )
      end
    end
  end
end

return compare
