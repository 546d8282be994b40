-- Compares a candidate's results with the right ones, on the device.
local cuda = require "cudalua"
local dtypes = require "cudalua.dtypes"

local compare = {}

---What an output holds before a run, so that an element that is left out shows. Every dtype has it.
local BLANK = 77

---By the bits of a significand: room for adding in another order.
local USUAL_RTOL = { [8] = 3e-2, [11] = 4e-3, [24] = 1e-4, [53] = 1e-10 }

---A few huge elements, such as 1e30 for "none", must not excuse errors in the others. So the usual
---size is at most this many times that of the elements which are under the mean.
local SPREAD = 100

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

-- Each gives 1 where two elements differ. With `allows_blank`, one that is wanted as it was
-- `before` may be blank. With a `largest` size, they give instead the size of an element that is no
-- larger, since as one function the two take one compile.

local function judge_floats(got, wanted, before, rtol, atol, allows_blank, largest)
  local size = abs(wanted) < huge and abs(wanted) or 0
  local is_near = abs(wanted) < huge and abs(got - wanted) <= atol + rtol * size
  local is_same = got == wanted or got ~= got and wanted ~= wanted
  local is_kept = before == wanted or before ~= before and wanted ~= wanted
  local agrees = is_near or is_same or allows_blank and is_kept and got == BLANK
  return float64(largest > 0 and size <= largest and size or agrees and 0 or 1)
end

local function judge_integers(got, wanted, before, _, _, allows_blank, largest)
  local agrees = got == wanted or allows_blank and before == wanted and got == BLANK
  return (largest > 0 and wanted ~= 0 or not agrees) and 1 or 0
end

---@param part table
---@param largest number larger elements count as 0
---@return number
local function mean_size(part, largest)
  local a = part.array
  return cuda.mapreduce(part.judge, "sum", a, a, a, 0.0, 0.0, false, largest) / math.max(1, a.size)
end

---Right results, with the tolerances of each part. Without `atol`, a sum that cancels is judged by
---the usual size of the results.
---@class cudalua.tuning.Expected
---@field name string
---@field is_zero boolean
---@field is_blanked? boolean before each run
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
    local size = mean_size(part, huge)
    parts.is_zero = parts.is_zero and size == 0
    if dtype.kind == "float" and size > 0 then
      size = math.min(size, SPREAD * mean_size(part, 1.01 * size))
    end
    part.rtol = 0.0 + (options.rtol or USUAL_RTOL[dtype.precision] or 0)
    part.atol = 0.0 + (options.atol or size < huge and part.rtol * size or 0)
  end
  return parts
end

---@param got cudalua.Array
---@param wanted table a part of what is expected
---@param is_blanked boolean?
---@return string
local function first_difference(got, wanted, is_blanked)
  local marks = cuda.map(wanted.judge, got, wanted.array, got, wanted.rtol, wanted.atol, false, 0.0)
  local rest, shape, place = marks:reshape(-1):argmax() - 1, got.shape, {}
  for axis = #shape, 1, -1 do
    place[axis], rest = rest % shape[axis] + 1, rest // shape[axis]
  end
  local function element(array)
    for _, index in ipairs(place) do
      array = array[index]
    end
    local value = place[1] and array or array:totable()
    return is_blanked and value == BLANK and "unwritten" or value
  end
  return ("%s%s is %s, not %s"):format(
    place[1] and "[" .. table.concat(place, "][") .. "]" or "it",
    wanted.suffix,
    element(got),
    element(wanted.array)
  )
end

---@param array cudalua.Array
---@param expected cudalua.tuning.Expected
---@param before cudalua.Array? elements that are wanted as they were in this may be blank
---@return (fun(): string)? describe nil if they agree
function compare.difference(array, expected, before)
  local earlier = before and parts_of(before, "", {})
  for i, part in ipairs(parts_of(array, "", {})) do
    local got, wanted = part.array, expected[i]
    local count = cuda.mapreduce(
      wanted.judge,
      "sum",
      got,
      wanted.array,
      (earlier and earlier[i] or wanted).array,
      wanted.rtol,
      wanted.atol,
      before ~= nil,
      0.0
    )
    if count > 0 then
      return function()
        return ("%s differs in %d of %d elements: %s"):format(
          expected.name,
          count,
          got.size,
          first_difference(got, wanted, expected.is_blanked)
        )
      end
    end
  end
end

return compare
