-- Test data for checks. Plain Lua can give any of its elements, sums and ranks without visiting
-- every element, because the values repeat. Indices are row-major and start at 0.
local cuda = require "cudalua"

local pattern = {}

-- A prime, so that no power of two or of ten is a multiple of it.
local PERIOD = 1009

local SOURCE = [=[
__global__ void fill(float *x, int shift, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] = ((i + shift) % 1009 * 389 % 1009 + 1) / 1024.0f;
}]=]

---Element `i`: a multiple of 1/1024 between 0 and 1, which float32 holds exactly.
---@param i integer
---@return number
function pattern.at(i)
  return (i % PERIOD * 389 % PERIOD + 1) / 1024
end

local fill

---Overwrites contiguous float32 arrays: the first from element 0 of the pattern, the second from
---element 1, and so on.
---@param ... cudalua.Array
function pattern.fill(...)
  fill = fill or cuda.kernel(SOURCE)
  for k, array in ipairs { ... } do
    fill(array, k - 1, array.size)
  end
end

---The sum of `term(k)` for `k` from 0 to `count - 1`, where `term` repeats as the pattern does.
---@param count integer
---@param term fun(k: integer): number
---@return number
function pattern.sum(count, term)
  local sum = 0
  for k = 0, math.min(count, PERIOD) - 1 do
    sum = sum + term(k) * ((count - 1 - k) // PERIOD + 1)
  end
  return sum
end

---Element `i` of the product of two `n` × `n` matrices that one call of `fill` has filled.
---@param n integer
---@param i integer
---@return number
function pattern.product(n, i)
  return pattern.sum(n, function(k)
    return pattern.at(i // n * n + k) * pattern.at(k * n + i % n + 1)
  end)
end

---Of the `count` elements from `first` on, the offset of the one that a stable sort puts at `rank`.
---@param first integer
---@param count integer
---@param rank integer
---@return integer
function pattern.ranked(first, count, rank)
  local offset_of = {}
  for k = 0, math.min(count, PERIOD) - 1 do
    offset_of[pattern.at(first + k) * 1024] = k
  end
  for value = 1, PERIOD do
    local k = offset_of[value]
    local copies = k and (count - 1 - k) // PERIOD + 1 or 0
    if rank < copies then
      return k + rank * PERIOD
    end
    rank = rank - copies
  end
  error "the rank is past the last element"
end

return pattern
