-- The heat equation on a plate that the ranks share by rows. While the edge rows travel to the
-- neighbours, another stream updates the rows between them.
--   mpirun -n 4 cudalua ranks_heat.lua
local cuda = require "cudalua"

local w = cuda.world()
local on_gpu = cuda.backend() == "gpu"
local n, steps, rate = math.max(on_gpu and 1024 or 24, w.size), on_gpu and 100 or 10, 0.2
local first, last = w:share(n)
local rows = last - first + 1

-- A product of sines keeps its shape, and shrinks by a known factor at each step.
local function wave(from, to)
  return (cuda.range(from, to):astype "float64" * (math.pi / (n + 1))):sin()
end
local start = wave(first, last):reshape { rows, 1 } * wave(1, n)

-- Each rank has a halo of one element on every side. At the plate's edge it stays zero.
local old, new =
  cuda.zeros({ rows + 2, n + 2 }, "float64"), cuda.zeros({ rows + 2, n + 2 }, "float64")
old:slice({ 2, -2 }, { 2, -2 }):assign(start)

local diffuse = cuda.kernel(function(to, from)
  local i, j = cuda.index()
  local centre = from[i + 1][j + 1]
  local around = from[i][j + 1] + from[i + 2][j + 1] + from[i + 1][j] + from[i + 1][j + 2]
  to[i][j] = centre + rate * (around - 4 * centre)
end)

local function update(top, bottom)
  if top <= bottom then
    diffuse(new:slice({ top, bottom }, { 2, -2 }), old:slice { top - 1, bottom + 1 })
  end
end

local function swap_halos()
  for neighbour, row in pairs { [w.rank - 1] = { 2, 1 }, [w.rank + 1] = { rows + 1, rows + 2 } } do
    if neighbour >= 0 and neighbour < w.size then
      w:send(old[row[1]], neighbour)
      w:receive(old[row[2]], neighbour)
    end
  end
end

-- Work is ordered by the bytes that it touches, so only the edge rows wait for the exchange.
local edges, interior = cuda.stream(), cuda.stream()
for _ = 1, steps do
  edges:run(w.group, w, swap_halos)
  interior:run(update, 3, rows)
  edges:run(update, 2, 2)
  edges:run(update, math.max(3, rows + 1), rows + 1)
  old, new = new, old
end

local decay = (1 - 8 * rate * math.sin(math.pi / (2 * (n + 1))) ^ 2) ^ steps
local error = w:allreduce((old:slice({ 2, -2 }, { 2, -2 }) - decay * start):abs():max(), "max")
assert(error < 1e-12, "the plate is off by " .. error)
if w.rank == 0 then
  print(("%d steps on %d ranks, within %.1e of the exact solution"):format(steps, w.size, error))
end
