-- A plot's axis: its range of values, and the ticks at round numbers that label it.

local axis = {}

local LARGEST = 0x1.fffffffffffffp1023

---@class cudalua.plot.Axis
---@field low number
---@field high number Always above `low`.
---@field whole boolean Whether ticks must be at whole numbers.
---@field log boolean? If so, `low` and `high` are powers of ten.

---@class cudalua.plot.Tick
---@field fraction number Its position, from 0 at `low` to 1 at `high`.
---@field label string

---A number as text, with "." as the decimal point in every locale.
---@param value number
---@param digits? integer
---@return string
function axis.text(value, digits)
  local text = ("%." .. (digits or 6) .. "g"):format(value + 0.0):gsub("[^%w+-]+", ".")
  return (text:gsub("e%+?(%-?)0*", "e%1"))
end

---The ends of a range as text, with enough digits to tell them apart.
---@param range { low: number, high: number }
---@return string low
---@return string high
function axis.ends(range)
  local digits = range.low % 1 == 0 and range.high % 1 == 0 and 10 or 6
  while range.low < range.high and axis.text(range.low, digits) == axis.text(range.high, digits) do
    digits = digits + 1
  end
  return axis.text(range.low, digits), axis.text(range.high, digits)
end

---@param range cudalua.plot.Range
---@return string
function axis.describe(range)
  if not range.low then
    return range.positive and "has no positive values" or "has no finite values"
  end
  local low, high = axis.ends(range)
  local text = low == high and "constant at " .. low or ("from %s to %s"):format(low, high)
  local cause = range.positive and "NaN, infinite or not positive" or "NaN or infinite"
  return text .. (range.missing > 0 and (" (%d %s)"):format(range.missing, cause) or "")
end

---An empty range, as of constant data, is widened on both sides. With no data it is 0 to 1.
---@param low number?
---@param high number?
---@param whole? boolean
---@return cudalua.plot.Axis
function axis.new(low, high, whole)
  low, high = low or 0, high or 1
  if high / 2 - low / 2 < 1e-305 then
    local room = math.abs(low) < 1e-290 and 1 or math.abs(low) / 10
    room = whole and math.max(room, 1) or room
    low, high = math.max(low - room, -LARGEST), math.min(high + room, LARGEST)
  end
  return { low = low + 0.0, high = high + 0.0, whole = whole or false }
end

---@param low number? Above 0.
---@param high number?
---@return cudalua.plot.Axis
function axis.logarithmic(low, high)
  low, high = math.log(low or 1, 10), math.log(high or 10, 10)
  local room = low < high and 0 or 1
  return { low = low - room, high = high + room, whole = false, log = true }
end

---A share of the axis, in its own units.
---@param range cudalua.plot.Axis
---@param share number At most a half, which is always finite.
---@return number
function axis.length(range, share)
  return range.high * share - range.low * share
end

---@param range cudalua.plot.Axis
---@param below number
---@param above number
function axis.widen(range, below, above)
  range.low, range.high =
    math.max(range.low - below, -LARGEST), math.min(range.high + above, LARGEST)
end

---A value in the units of the axis. It is not finite if the axis cannot show the value.
---@param range cudalua.plot.Axis
---@param value number
---@return number
function axis.place(range, value)
  return range.log and math.log(value, 10) or value
end

---Where the value lies, from 0 at `low` to 1 at `high`. Halving first keeps differences finite.
---@param range cudalua.plot.Axis
---@param value number
---@return number
function axis.fraction(range, value)
  return (axis.place(range, value) / 2 - range.low / 2) / axis.length(range, 0.5)
end

---The least of 1, 2, 5, 10, 20, ... that cuts the range into at most `most` parts.
---@param range cudalua.plot.Axis
---@param most integer
---@return number
local function round_step(range, most)
  local size = math.max(math.abs(range.low), math.abs(range.high))
  local least = math.max(range.high / most - range.low / most, size * 1e-15, range.whole and 1 or 0)
  least = math.min(least, 9e307) -- so that the step is finite
  local power = 10.0 ^ math.floor(math.log(least, 10))
  for _, factor in ipairs { 1, 2, 5 } do
    if factor * power >= least then
      return factor * power
    end
  end
  return 10 * power
end

---@param range cudalua.plot.Axis
---@param most integer
---@return number[] values
---@return integer digits Enough to tell them apart.
local function round_values(range, most)
  local step, values = round_step(range, most), {}
  local first, last = math.ceil(range.low / step - 1e-9), math.floor(range.high / step + 1e-9)
  for multiple = first, last do
    values[#values + 1] = multiple * step
  end
  local largest = math.max(math.abs(first), math.abs(last), 1)
  return values, math.max(#tostring(largest) + 1, 6)
end

---Powers of ten, and twice and five times those if there is room. An axis of less than one power
---gets the round values of a plain one.
---@param range cudalua.plot.Axis
---@param most integer
---@return number[] values
---@return integer digits
local function log_values(range, most)
  local span, values = range.high - range.low, {}
  if span < 1 then
    return round_values(axis.new(10 ^ range.low, math.min(10 ^ range.high, LARGEST)), most)
  end
  local step = math.ceil(span / most)
  for power = range.low // step * step, range.high + 1e-9, step do
    for _, factor in ipairs(3 * span <= most and { 1, 2, 5 } or { 1 }) do
      local fraction = axis.fraction(range, factor * 10 ^ power)
      values[#values + 1] = math.abs(fraction - 0.5) < 0.5 + 1e-9 and factor * 10 ^ power or nil
    end
  end
  return values, 5
end

---@param range cudalua.plot.Axis
---@param most integer The most gaps between ticks; at least 2.
---@return cudalua.plot.Tick[]
function axis.ticks(range, most)
  local ticks, values, digits = {}, (range.log and log_values or round_values)(range, most)
  for i, value in ipairs(values) do
    local fraction = math.min(math.max(axis.fraction(range, value), 0), 1)
    ticks[i] = { fraction = fraction, label = axis.text(value, digits) }
  end
  return ticks
end

---@param ticks cudalua.plot.Tick[]
---@return integer # The length of the longest label.
function axis.widest(ticks)
  local widest = 0
  for _, tick in ipairs(ticks) do
    widest = math.max(widest, #tick.label)
  end
  return widest
end

---Ticks whose labels fit side by side in `room` characters.
---@param range cudalua.plot.Axis
---@param room number
---@return cudalua.plot.Tick[]
function axis.ticks_across(range, room)
  local most = 8
  while most > 2 and (axis.widest(axis.ticks(range, most)) + 3) * most > room do
    most = most - 1
  end
  return axis.ticks(range, most)
end

return axis
