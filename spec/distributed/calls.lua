-- What every rank checks, at any size. Each knows all the data, so plain Lua gives the results.
local assert = require "luassert"
local cuda = require "cudalua"
local support = require "spec.support"

local w = cuda.world { timeout = 120 }
local size, rank = w.size, w.rank
local next_rank, last_rank = (rank + 1) % size, (rank - 1) % size
local list = support.list

local function data(of, count, low, high)
  local random = support.random(100 * of + count)
  return list(count, function()
    return random(low or 1, high or 5)
  end)
end

local FOLDS = {
  sum = function(x, y)
    return x + y
  end,
  prod = function(x, y)
    return x * y
  end,
  min = math.min,
  max = math.max,
}

local function reduced(operation, count, low, high)
  return list(count, function(i)
    local total = data(0, count, low, high)[i]
    for of = 1, size - 1 do
      total = (FOLDS[operation] or FOLDS.sum)(total, data(of, count, low, high)[i])
    end
    return operation == "mean" and total / size or total
  end)
end

-- The same elements as a packed array, with gaps, and backwards.
local function layouts(values, dtype)
  local n = #values
  local gaps, backwards =
    cuda.zeros({ n, 2 }, dtype):slice({}, 2), cuda.zeros(n, dtype):slice { n, 1, -1 }
  return { cuda.array(values, dtype), gaps:assign(values), backwards:assign(values) }
end

local checks = {}

function checks.reductions()
  local names = "float32 float64 int8 int16 uint16 int32 uint64"
  local random, n = support.random(1), 2 * size
  for dtype in (names .. (support.on_gpu() and " float16 bfloat16" or "")):gmatch "%S+" do
    for _, operation in ipairs { "sum", "prod", "min", "max", "mean" } do
      local low = dtype:find "^u" and 0 or -4
      local expected, a =
        reduced(operation, n, low, 4), layouts(data(rank, n, low, 4), dtype)[random(3)]
      support.near(
        expected,
        w:allreduce(a, operation):totable(),
        dtype:find "float16" and 0.02 or 1e-6
      )
      support.near(
        { expected[2 * rank + 1], expected[2 * rank + 2] },
        w:reducescatter(a, operation):totable(),
        dtype:find "float16" and 0.02 or 1e-6
      )
      assert.same(data(rank, n, low, 4), a:totable())
    end
  end
end

function checks.outputs()
  local expected = reduced("sum", 6)
  for i, a in ipairs(layouts(data(rank, 6), "float32")) do
    local out, waiting = layouts(data(9, 6), i == 1 and "float64" or "float32")[i % 3 + 1], a + 1
    assert.equal(out, w:allreduce(a, { out = out }))
    assert.same(expected, out:totable())
    assert.same(expected, w:allreduce(a, "sum", { out = a }):totable())
    assert.same(data(rank, 6), (waiting - 1):totable())
  end
  local both = cuda.array(data(rank, 7))
  w:allreduce(both:slice { 1, 6 }, { out = both:slice { 2, 7 } })
  assert.same({ table.unpack(reduced("sum", 7), 1, 6) }, both:slice({ 2, 7 }):totable())
  assert.same({ 0, 3 }, w:allreduce(cuda.zeros { 0, 3 }).shape)
  assert.equal(size, w:allreduce(cuda.ones {}):totable())
end

function checks.memory()
  local a, out = cuda.eval(cuda.ones(1 << 16), cuda.zeros(1 << 16))
  collectgarbage()
  cuda.trim()
  w:allreduce(a, { out = out })
  w:allreduce(a, "max", { out = a })
  assert.equal(0, cuda.configure().checked and 0 or cuda.memory().cached)
end

function checks.nan()
  local a = cuda.array { rank == size - 1 and 0 / 0 or 1, -rank, rank == 0 and -math.huge or 0 }
  local high, low = w:allreduce(a, "max"):totable(), w:allreduce(a, "min"):totable()
  assert.same(
    { true, true, 0, 1 - size, -math.huge },
    { high[1] ~= high[1], low[1] ~= low[1], high[2], low[2], low[3] }
  )
  local number = w:allreduce(rank == 0 and 0 / 0 or 1, "max")
  assert.is_true(number ~= number)
end

function checks.other_dtypes()
  local flags = cuda.array { true, rank == 0, false }
  assert.same({ size, 1, 0 }, w:allreduce(flags):totable())
  assert.same({ true, size == 1, false }, w:allreduce(flags, "min"):totable())
  local z, power = cuda.full(size, { 1, 1 }, "complex64"), cuda.complex(1, 0)
  for _ = 1, size do
    power = power * cuda.complex(1, 1)
  end
  assert.equal(cuda.complex(size, size), w:allreduce(z)[1])
  assert.equal(power, w:reducescatter(z, "prod")[1])
  local Body = cuda.struct { { "mass", "float64" }, { "at", "float2" }, { "id", "int16" } }
  local bodies = cuda.array({ { mass = 1.5, at = { 1, 2 }, id = rank } }, Body)
  local total = w:allreduce(bodies)
  assert.same(
    { 1.5 * size, 2 * size, size * (size - 1) // 2 },
    { total[1].mass, total:field("at"):field("y")[1], total[1].id }
  )
  assert.equal(size - 1, w:allgather(bodies)[size].id)
end

function checks.numbers()
  assert.equal(size * ((1 << 60) + 1), w:allreduce((1 << 60) + 1))
  assert.equal(size - 0.5, w:allreduce(rank == 0 and 0.5 or 1))
  assert.equal((size - 1) / 2, w:allreduce(rank, "mean"))
  assert.equal(2.0 ^ 62, w:allreduce(1 << 62, "mean"))
  assert.equal(size - 1, w:broadcast(rank, size - 1))
  assert.equal(cuda.complex(size, 2 * size), w:allreduce(cuda.complex(1, 2)))
  assert.equal(cuda.complex(1, 0), w:broadcast(cuda.complex(1, rank)))
  support.fails(function()
    w:allreduce(cuda.complex(1, 2), "max")
  end, "complex numbers have no max")
  w:barrier()
end

function checks.moves()
  local all, mine = {}, {}
  for of = 0, size - 1 do
    table.move(data(of, 2 * size), 1, 2 * size, #all + 1, all)
    table.move(data(of, 2 * size), 2 * rank + 1, 2 * rank + 2, #mine + 1, mine)
  end
  for _, a in ipairs(layouts(data(rank, 2 * size), "int16")) do
    assert.same(all, w:allgather(a):totable())
    assert.same({ 2 * size, size }, w:allgather(a:reshape { 2, size }).shape)
    assert.same(mine, w:alltoall(a):totable())
    assert.same(mine, w:alltoall(a, { out = a }):totable())
    a:assign(data(rank, 2 * size))
    assert.same(data(size - 1, 2 * size), w:broadcast(a, size - 1):totable())
  end
end

function checks.ring()
  local grid, total = cuda.full({ 3, 4 }, rank), cuda.zeros(1)
  w:group(function()
    w:send(grid:slice({}, 3), next_rank)
    w:receive(grid:slice({}, 1), last_rank)
    w:send(grid:slice({}, 2), last_rank)
    w:receive(grid:slice({}, 4), next_rank)
    w:allreduce(cuda.ones(1), { out = total })
  end)
  assert.same({ { last_rank, rank, rank, next_rank }, size }, { grid[3]:totable(), total[1] })
  if size > 1 and rank < 2 then
    local a = cuda.full(5, rank + 7)
    assert.equal(35, (rank == 0 and w:send(a, 1) or w:receive(a, 0)):sum())
  end
end

function checks.overlaps()
  local rows, total = cuda.array { { rank }, { 7 } }, cuda.zeros(1)
  w:group(function()
    w:receive(rows[1], last_rank)
    w:send(rows[1], next_rank)
    w:allreduce(cuda.ones(1), "max", { out = rows[2] })
    w:allreduce(rows[2], { out = total })
  end)
  assert.same({ { { last_rank }, { 1 } }, 7 * size }, { rows:totable(), total[1] })
end

function checks.streams()
  local one, two, a = cuda.stream(), cuda.stream(), cuda.zeros(1 << 12)
  for step = 1, 3 do
    one:run(a.assign, a, rank + step)
    local total = two:run(function()
      local doubled <close> = a * 2 -- freed while the collective is queued
      return w:allreduce(doubled)
    end)
    one:run(a.assign, a, -1)
    assert.equal(size * (size - 1) + 2 * size * step, total:max())
  end
  local x = cuda.ones(4)
  for _ = 1, 80 do -- more than may be queued
    w:allreduce(x, "mean", { out = x })
  end
  support.near(4, x:sum(), 1e-4)
end

function checks.graph()
  if size > 1 and not support.on_gpu() then
    return support.fails(function()
      local a = cuda.ones(2)
      cuda.graph(function()
        w:allreduce(a)
      end)
    end, "cannot be recorded")
  end
  local a, from = cuda.ones { 3, 2 }, cuda.zeros(2)
  local step <close> = cuda.graph(function()
    w:allreduce(a:slice({}, 1), { out = a:slice({}, 1) })
    w:group(function()
      w:send(a[1], next_rank)
      w:receive(from, last_rank)
    end)
  end)
  step()
  step()
  assert.same({ size * size, 1 }, from:totable())
end

return checks
