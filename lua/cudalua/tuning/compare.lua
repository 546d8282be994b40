-- Compares a candidate's results with the right ones, on the device.
local core = require "cudalua.core"
local call = require "cudalua.ops.arguments"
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
---@return table list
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
  elseif #call.field_names(dtype) == 0 then
    parts_of(array:expand_dims(array.ndim + 1):reinterpret "uint8", suffix, list)
  else
    for _, name in ipairs(call.field_names(dtype)) do
      parts_of(array:field(name), suffix .. "." .. name, list)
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

local abs, huge, float64, atomic = math.abs, math.huge, cuda.float64, cuda.atomic

-- Each says whether two elements agree, and gives the size of the one that is wanted.

local function judge_floats(got, wanted, rtol, atol)
  local size = abs(wanted)
  if size < huge then
    return abs(got - wanted) <= atol + rtol * size, float64(size)
  end
  return got == wanted or got ~= got and wanted ~= wanted, 0.0
end

local function judge_integers(got, wanted)
  return got == wanted, wanted ~= 0 and 1.0 or 0.0
end

local THREADS = 1 << 17

---One small kernel does all the comparing, since `tune` must wait for it to compile, and a
---reduction of the library takes several times as long.
---@type fun(judge: function): cudalua.Kernel
local tally_kernel = core.memoize(function(judge)
  return cuda.kernel(function(totals, got, wanted, before, rtol, atol, allows_blank, largest, step)
    local i, count, sizes, rest = cuda.index(), 0, 0.0, 0
    while i <= #got do
      local right, was = wanted[i], before[i]
      local agrees, size = judge(got[i], right, rtol, atol)
      local is_kept = was == right or was ~= was and right ~= right
      if not (agrees or allows_blank == 1 and is_kept and got[i] == BLANK) then
        count, rest = count + 1, math.max(rest, #got - i)
      end
      sizes = size <= largest and sizes + size or sizes
      i = i + step
    end
    if count > 0 then
      atomic.add(totals, 1, count)
      atomic.max(totals, 2, rest)
    elseif sizes > 0 then
      atomic.add(totals, 3, sizes)
    end
  end, { name = "compare", bounds = false, checked = false })
end)

---@param got cudalua.Array
---@param wanted table a part of what is expected
---@param before cudalua.Array? elements that are wanted as they were in this may be blank
---@param largest number? sizes above this count as 0
---@return integer count of the elements that differ
---@return integer first how many come before the first of those
---@return number size the mean, if none differs
local function tally(got, wanted, before, largest)
  local size, current = got.size, cuda.device()
  if size == 0 then
    return 0, 0, 0
  end
  local _ <close> = setmetatable({}, {
    __close = function()
      current:use()
    end,
  })
  cuda.device(got.device):use()
  return core.scope(function()
    local totals, threads = cuda.zeros(3, "float64"), math.min(size, THREADS)
    local right = wanted.array:reshape(-1)
    tally_kernel(wanted.judge):with { extent = threads }(
      totals,
      got:reshape(-1),
      right,
      before and before:reshape(-1) or right,
      wanted.rtol or 0.0,
      wanted.atol or 0.0,
      before and 1 or 0,
      largest or 0.0,
      threads
    )
    local count, rest, sizes = table.unpack(totals:totable())
    return math.floor(count), size - 1 - math.floor(rest), sizes / size
  end)
end

---@param part table
---@param largest number larger elements count as 0
---@return number
local function mean_size(part, largest)
  return (select(3, tally(part.array, part, nil, largest)))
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
---@param rest integer how many elements come before it
---@param is_blanked boolean?
---@return string
local function describe_element(got, wanted, rest, is_blanked)
  local shape, place = got.shape, {}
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
    local count, first = tally(got, wanted, earlier and earlier[i].array)
    if count > 0 then
      return function()
        return ("%s differs in %d of %d elements: %s"):format(
          expected.name,
          count,
          got.size,
          describe_element(got, wanted, first, expected.is_blanked)
        )
      end
    end
  end
end

return compare
