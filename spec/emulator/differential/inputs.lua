-- The operands of the differential run: every pair of a type's edge values, then seeded bits.
local support = require "spec.support"

local inputs = { count = 3328 }

local function integer_edges(bits)
  local top = 1 << bits - 1
  -- stylua: ignore
  return {
    0, 1, 2, 3, 7, 8, 15, 16, 24, 31, 32, 33, 63, 64, 127, 128, 255, 256, -1, -2, -7, -128, -129,
    2049, 32767, 32768, 65519, 65520, 65535, 65536, -32769, 1 << 23, (1 << 24) + 1, 0x7FFFFFFF,
    1 << 31, 0xFFFFFFFF, 1 << 32, (1 << 53) + 1, (1 << 60) + (1 << 36) + 1, top, top - 1, top + 1,
    top >> 1, 0x5555555555555555,
  }
end

local formats = { f16 = { 5, 10 }, bf16 = { 8, 7 }, f32 = { 8, 23 }, f64 = { 11, 52 } }

-- Each with both signs.
local function real_edges(exponent_bits, fraction_bits)
  local bias, one = (1 << exponent_bits - 1) - 1, 1 << fraction_bits
  local infinity = (2 * bias + 1) * one
  local function power(exponent)
    return math.max(1, math.min(exponent + bias, 2 * bias)) * one
  end
  -- stylua: ignore
  local edges = {
    0, 1, one - 1, one, power(-fraction_bits - 1), power(-1), power(0) - 1, power(0), power(0) + 1,
    power(0) + one // 2, power(1) + one // 4, power(1) + one // 2, power(8) - 1, power(16) - 1,
    power(31), power(32), power(63), power(64), power(bias), infinity - 1, infinity,
    infinity + one // 2, infinity + one // 4 + 5, one + 1, power(0) - 2, power(-126) - 1,
  }
  for i = 1, #edges do
    edges[#edges + 1] = edges[i] | 1 << exponent_bits + fraction_bits
  end
  return edges
end

-- Half have any size, and half are near enough to 1 to meet in a sum or to fit an integer.
local function random_real(random, bits, exponent_bits, fraction_bits)
  local bias = (1 << exponent_bits - 1) - 1
  local reach = math.min(bias, ({ 3, 30, 160, bias })[random(4)])
  local fraction = bits & (1 << fraction_bits) - 1 & -1 << random(0, 1) * random(fraction_bits)
  return (random(0, 1) << exponent_bits | bias + random(-reach, reach)) << fraction_bits | fraction
end

local function make(type, position)
  local random = support.random(position * 1000 + #type + type:byte(-1))
  local format = formats[type]
  local edges = format and real_edges(table.unpack(format))
    or integer_edges(tonumber(type:match "%d+" or 8))
  return support.list(inputs.count, function(i)
    if i <= #edges * #edges and position <= 2 then
      return edges[(position == 1 and i - 1 or (i - 1) // #edges) % #edges + 1]
    elseif i <= #edges * #edges and random(4) > 1 then
      return edges[random(#edges)]
    end
    local bits = random(0, 0xFFFFFFFF) << 32 | random(0, 0xFFFFFFFF)
    return format and random_real(random, bits, table.unpack(format))
      or bits >> random(0, 1) * random(63)
  end)
end

local columns = {}

---The bits of each thread's first to fourth operand, of a PTX type.
---@param type string
---@param position integer
---@return integer[]
function inputs.column(type, position)
  local key = type .. position
  if not columns[key] and type:find "x2" then
    local parts = inputs.column(type:sub(1, -3), position)
    columns[key] = support.list(inputs.count, function(i)
      return parts[i] | parts[#parts + 1 - i] << 16
    end)
  end
  columns[key] = columns[key] or make(type, position)
  return columns[key]
end

-- What the elements of a trial of a matrix product are like. Exponents are within `reach` of
-- `centre`, a share of the bias. Of 256 elements, `zeros` are zero and `edges` are edge values.
local moods = {
  { reach = 1 },
  { reach = 3 },
  { reach = 7 },
  { reach = 2, coarse = true },
  { reach = 14, zeros = 128 },
  { reach = 1000, zeros = 200 },
  { reach = 4, centre = { -1, 0, -1 } },
  { reach = 6, centre = { -0.55, -0.55, -1.1 }, zeros = 100 },
  { reach = 2, centre = { 0.45, 0.5, 0.95 } },
  { reach = 3, edges = 12, zeros = 30 },
  { reach = 3, centre = { -1, 0.9, -0.2 }, zeros = 220 },
  { reach = 9, centre = { -0.6, -0.6, -1.2 }, zeros = 236 },
}

local function matrix_real(random, mood, position, exponent_bits, fraction_bits, edges)
  local bias, pick = (1 << exponent_bits - 1) - 1, random(256)
  local sign = random(0, 1) << exponent_bits + fraction_bits
  if pick <= (mood.zeros or 0) then
    return sign
  elseif pick > 256 - (mood.edges or 0) then
    return edges[random(#edges)]
  end
  local centre = bias + math.floor(bias * (mood.centre and mood.centre[position] or 0))
  local reach = math.min(mood.reach, bias)
  local exponent = math.max(0, math.min(centre + random(-reach, reach), 2 * bias))
  local fraction = random(0, (1 << fraction_bits) - 1) >> (exponent == 0 and random(0, 6) or 0)
  return sign
    | exponent << fraction_bits
    | fraction & (mood.coarse and 3 << fraction_bits - 2 or -1)
end

local matrices = {}

---1024 bytes of elements for the first, second or third operand of a matrix product.
---@param type string
---@param position integer
---@param trial integer
---@return string
function inputs.matrix(type, position, trial)
  local key = ("%s %d %d"):format(type, position, trial)
  if not matrices[key] then
    local random, mood = support.random(trial * 10 + position), moods[(trial - 1) % #moods + 1]
    local format = formats[type == "tf32" and "f32" or type]
    local size = format and (1 + format[1] + format[2]) // 8 or 4
    local edges = format and real_edges(table.unpack(format))
    matrices[key] = table.concat(support.list(1024 // size, function()
      local bits = format and matrix_real(random, mood, position, format[1], format[2], edges)
        or type == "s32" and mood.zeros and (1 << 31) + random(-99999, 99999)
        or random(0, 0xFFFFFFFF)
      return ("<i8"):pack(bits):sub(1, size)
    end))
  end
  return matrices[key]
end

---The number that bits of a float type stand for, and the distance from it to the next.
---@param type string
---@param bits integer
---@return number value
---@return number step
function inputs.real(type, bits)
  local exponent_bits, fraction_bits = table.unpack(formats[type])
  local bias, one = (1 << exponent_bits - 1) - 1, 1 << fraction_bits
  local exponent, fraction = bits >> fraction_bits & 2 * bias + 1, bits & one - 1
  local sign = bits >> exponent_bits + fraction_bits & 1 == 1 and -1 or 1
  if exponent > 2 * bias then
    return fraction == 0 and sign * math.huge or 0 / 0, 0
  end
  local step = 2.0 ^ (math.max(exponent, 1) - bias - fraction_bits)
  return sign * step * (exponent > 0 and one + fraction or fraction), step
end

return inputs
