-- Stage 4, optimisation: the range of each integer operation, from the ranges of its operands.
--
-- A rule takes the node, then a low and a high for each operand. It gives nothing where the result
-- may be any integer, which includes every result that may wrap around.

local operations = require "cudalua.translate.operations"
local values = require "cudalua.translate.infer.values"

local min, max = math.min, math.max
local INT_LOW, INT_HIGH = values.INT_LOW, values.INT_HIGH
local sum, difference = operations.add.fold, operations.sub.fold
local product, quotient = operations.mul.fold, operations.idiv.fold

local intervals = {}

-- The range of `operate` over the ends of two ranges, or nil if it may overflow. Overflow is tested
-- in floats, with a margin for their rounding.
local function corners(operate, a, b, c, d)
  local low, high = math.maxinteger, math.mininteger
  for corner = 0, 3 do
    local x, y = corner & 1 == 0 and a or b, corner & 2 == 0 and c or d
    if math.abs(operate(x * 1.0, y * 1.0)) > 9.2e18 then
      return nil
    end
    low, high = min(low, operate(x, y)), max(high, operate(x, y))
  end
  return low, high
end

function intervals.add(_, ...)
  return corners(sum, ...)
end

function intervals.sub(_, ...)
  return corners(difference, ...)
end

function intervals.neg(_, low, high)
  return corners(difference, 0, 0, low, high)
end

local function counts_threads(blocks, threads)
  local of_grid = blocks.op == "blockIdx" or blocks.op == "gridDim"
  return of_grid and threads.op == "blockDim" and blocks.detail == threads.detail
end

function intervals.mul(node, ...)
  local low, high = corners(product, ...)
  if high and (counts_threads(node[1], node[2]) or counts_threads(node[2], node[1])) then
    return low, min(high, node[1].most_threads)
  end
  return low, high
end

-- A check has ruled out a divisor of zero.
function intervals.idiv(_, a, b, c, d)
  if c >= 0 then
    return corners(quotient, a, b, max(c, 1), max(d, 1))
  end
  return corners(product, a, b, -1, 1)
end

function intervals.mod(_, a, b, c, d)
  local high = max(d, 1) - 1
  return min(c, -1) + 1, a >= 0 and c >= 0 and min(b, high) or high
end

-- The least 2^n - 1 for which -2^n to 2^n - 1 holds all the values.
local function mask(a, b, c, d)
  local bits = max(~a, b, ~c, d, 0)
  for step = 0, 5 do
    bits = bits | bits >> (1 << step)
  end
  return bits
end

function intervals.bor(_, a, b, c, d)
  local bits = mask(a, b, c, d)
  return a >= 0 and c >= 0 and 0 or ~bits, bits
end

intervals.bxor = intervals.bor

function intervals.band(node, a, b, c, d)
  if a >= 0 or c >= 0 then
    return 0, min(a >= 0 and b or d, c >= 0 and d or b)
  end
  return intervals.bor(node, a, b, c, d)
end

function intervals.bnot(_, low, high)
  return ~high, ~low
end

function intervals.shl(_, a, b, c, d)
  if c >= 0 and d < 63 then
    return corners(product, a, b, 1 << c, 1 << d)
  end
end

function intervals.shr(_, a, b, c, d)
  if a >= 0 and c >= 0 then
    return a >> d, b >> c
  elseif c > 0 then
    return 0, -1 >> c
  end
end

function intervals.abs(_, low, high)
  if low > math.mininteger then
    return high < 0 and -high or max(low, 0), max(-low, high)
  end
end

function intervals.min(_, a, b, c, d)
  return min(a, c), min(b, d)
end

function intervals.max(_, a, b, c, d)
  return max(a, c), max(b, d)
end

function intervals.select(_, _, _, a, b, c, d)
  return min(a, c), max(b, d)
end

function intervals.random_integer(_, low, _, _, high)
  return low, max(low, high)
end

-- The next index of a `for` lies between the last one and the limit.
function intervals.advance(_, a, b, least_step, most_step, c, d)
  return least_step >= 0 and a or min(a, c),
    most_step <= 0 and b or max(least_step >= 0 and a or b, d)
end

-- The number of iterations of a `for` after the first. A count of 2^63 or more wraps around.
function intervals.turns(_, a, b, _, _, c, d)
  local low, high = corners(difference, c, d, a, b)
  if low and high then
    return 0, max(-low, high)
  end
end

function intervals.count_down(_, low, high)
  if low >= 0 then
    return 0, high
  end
end

function intervals.offset(node)
  if not node.far then
    return INT_LOW, INT_HIGH
  end
end

-- These give the operand of some thread.
local PASSING = "shuffle shuffle_down shuffle_up shuffle_xor warp_min warp_max block_min block_max"
for op in PASSING:gmatch "[^ ]+" do
  intervals[op] = function(_, low, high)
    return low, high
  end
end

for op, threads in pairs { warp_sum = 32, block_sum = 1024, block_cumsum = 1024 } do
  intervals[op] = function(_, low, high)
    return corners(product, low, high, 1, threads)
  end
end

return intervals
