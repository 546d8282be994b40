-- Transforms on the emulator: along one axis, and always in double precision.
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"
local cuda = require "cudalua"
local kernels_for = require "cudalua.fft.kernels"

local ops = core.ops

local THREADS <const> = 128

-- A step takes time in proportion to its radix, so a larger prime goes by way of a convolution.
local USUAL_RADIX <const>, LARGEST_RADIX <const> = 16, 256

local function radix_of(n)
  for radix = USUAL_RADIX, 2, -1 do
    if n % radix == 0 then
      return radix
    end
  end
  for radix = USUAL_RADIX + 1, LARGEST_RADIX do
    if n % radix == 0 then
      return radix
    end
  end
end

local function is_smooth(n)
  local radix = radix_of(n)
  return n == 1 or radix ~= nil and is_smooth(n // radix)
end

-- It overwrites `rows`.
local function stockham(rows, sign)
  local n, done, spare = rows.shape[2], 1, call.scratch(rows, rows.dtype, rows.shape)
  while done < n do
    local radix, blocks = radix_of(n // done), call.cover(rows.size, THREADS)
    kernels_for(rows.dtype).join(blocks, THREADS, spare, rows, rows.size, n, done, radix, sign)
    rows, spare, done = spare, rows, done * radix
  end
  return rows
end

-- Since 2jk = j² + k² - (k - j)², a transform is a convolution with a chirp, of any longer length.
local function bluestein(rows, sign)
  local n = rows.shape[2]
  local length = 1 << call.bits(2 * n)
  local k = cuda.range(0, n - 1, { out = call.scratch(rows, "int64", n) })
  local chirp = (k * k % (2 * n) * cuda.complex(0, sign * math.pi / n)):exp()
  local signal = ops.clear(call.scratch(rows, rows.dtype, { #rows, length }))
  local filter = ops.clear(call.scratch(rows, rows.dtype, { 1, length }))
  rows:mul(chirp, { out = signal:slice({}, { 1, n }) })
  chirp:conj { out = filter:slice(1, { 1, n }) }
  chirp:slice({ 2, n }):conj { out = filter:slice(1, { length, length - n + 2, -1 }) }
  local convolved = stockham(stockham(signal, -1) * stockham(filter, -1), 1)
  return convolved:slice({}, { 1, n }) * chirp / length
end

---@param pass cudalua.fft.Pass
local function transform(out, input, pass)
  local n = pass.lengths[1]
  local rows = call.scratch(input, "complex128", { pass.batch, n })
  local given, wanted = input:reshape { pass.batch, -1 }, out:reshape { pass.batch, -1 }
  local count = given.shape[2]
  ops.copy(rows:slice({}, { 1, count }), given)
  if count < n then
    rows:slice({}, { n - count + 1, 2, -1 }):conj { out = rows:slice({}, { count + 1, n }) }
  end
  local result = (is_smooth(n) and stockham or bluestein)(rows, pass.inverse and 1 or -1)
  result = result:slice({}, { 1, wanted.shape[2] })
  ops.copy(wanted, pass.to == pass.complex and result or result:real())
end

return {
  most_axes = 1,
  transform = function(...)
    core.scope(transform, ...)
  end,
}
