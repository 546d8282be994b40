-- The Mandelbrot set, from a kernel that is written in Lua. Plain Lua runs the same function.
local cuda = require "cudalua"

local function escape_time(cx, cy, limit)
  local x, y, n = 0, 0, 0
  while n < limit and x * x + y * y <= 4 do
    x, y = x * x - y * y + cx, 2 * x * y + cy
    n = n + 1
  end
  return n
end

local function mandelbrot(counts, left, top, step, limit)
  local row, col = cuda.index()
  counts[row][col] = escape_time(left + col * step, top - 2 * row * step, limit)
end

local left, top, step, limit = -2.1, 1.2, 0.04, 60
local counts = cuda.empty({ 29, 72 }, "int32")

-- In float64 and without fused multiply-adds, the GPU rounds exactly as Lua does.
local exactly = { precision = "float64", flags = { "--fmad=false" } }
cuda.kernel(mandelbrot, exactly)(counts, left, top, step, limit)

local shades = " .:-=+*#%@"
for row, values in ipairs(counts:totable()) do
  local line = {}
  for col, count in ipairs(values) do
    assert(count == escape_time(left + col * step, top - 2 * row * step, limit))
    local shade = 1 + math.floor((#shades - 1) * math.sqrt(count / limit))
    line[col] = shades:sub(shade, shade)
  end
  print(table.concat(line))
end

return mandelbrot -- for bench/groups/lua_kernels.lua
