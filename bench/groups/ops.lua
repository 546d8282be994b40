-- The array library beside CuPy and PyTorch. No result is freed by hand, on any side.
local bench = require "bench.harness"
local cuda = require "cudalua"
local pattern = require "bench.pattern"

collectgarbage "generational"

-- The rivals leave a sum on the device, as `out` does; the `_value` forms fetch it on all sides.
local total, place = cuda.empty(1), cuda.empty(1, "int64")

-- stylua: ignore
local work = {
  add = function(a, b) return a + b end,
  formula = function(a, b, c) return 2 * a + b * c - 1 end,
  add_row = function(a) return a + a[1] end,
  add_transposed = function(a, b) return a + b:transpose() end,
  sum = function(a) return a:sum { out = total } end,
  sum_value = function(a) return a:sum() end,
  argmax = function(a) return a:argmax { out = place } end,
  argmax_value = function(a) return a:argmax() end,
  sum_first = function(a) return a:sum(1) end,
  sum_last = function(a) return a:sum(2) end,
  cumsum = function(a) return a:cumsum(1) end,
  cumsum_last = function(a) return a:cumsum(2) end,
  sort = function(a) return a:sort() end,
  argsort = function(a) return a:argsort() end,
  uniform = function(a) return cuda.random.uniform(a.shape) end,
  matmul = function(a, b) return a:matmul(b) end,
}

local at = pattern.at

local function sum(first, stride, count)
  return pattern.sum(count, function(k)
    return at(first + k * stride)
  end)
end

---Element `i` of each result, from 0, where the operands hold the pattern in `m` rows of `n`
---elements. A vector counts as one row.
---@type table<string, fun(i: integer, m: integer, n: integer): number>
-- stylua: ignore
local expected = {
  add = function(i) return at(i) + at(i + 1) end,
  formula = function(i) return 2 * at(i) + at(i + 1) * at(i + 2) - 1 end,
  add_row = function(i, _, n) return at(i) + at(i % n) end,
  add_transposed = function(i, _, n) return at(i) + at(i % n * n + i // n + 1) end,
  sum = function(_, _, n) return sum(0, 1, n) end,
  sum_value = function(_, _, n) return sum(0, 1, n) end,
  sum_first = function(i, m, n) return sum(i, n, m) end,
  sum_last = function(i, _, n) return sum(i * n, 1, n) end,
  cumsum = function(i, m, n) return m == 1 and sum(0, 1, i + 1) or sum(i % n, n, i // n + 1) end,
  cumsum_last = function(i, _, n) return sum(i - i % n, 1, i % n + 1) end,
  sort = function(i, _, n) return at(i - i % n + pattern.ranked(i - i % n, n, i % n)) end,
  argsort = function(i, _, n) return 1 + pattern.ranked(0, n, i) end,
  matmul = function(i, _, n) return pattern.product(n, i) end,
}

-- The work that is not listed here is exact on the pattern.
-- stylua: ignore
local tolerances = {
  sum = 1e-6, sum_value = 1e-6, sum_first = 1e-6, sum_last = 1e-6,
  cumsum = 1e-5, cumsum_last = 1e-5, matmul = 1e-4,
}

---Compares the mean and the variance of the last numbers with a uniform distribution's, within six
---standard errors.
---@param numbers cudalua.Array
local function expect_uniform(numbers)
  local count, mean, variance = math.min(#numbers, 1 << 16), 0, 0
  for _, x in ipairs(numbers:slice({ -count, -1 }):totable()) do
    mean, variance = mean + x / count, variance + (x - 0.5) ^ 2 / count
  end
  bench.expect(mean, 1 / 2, 6 * math.sqrt(1 / 12 / count), "the mean")
  bench.expect(variance, 1 / 12, 6 * math.sqrt(1 / 180 / count), "the variance")
end

---Runs the work once more, on operands that hold the pattern, and checks the result.
---@param name string
---@param a cudalua.Array
---@param ... cudalua.Array
local function check(name, a, ...)
  pattern.fill(a, ...)
  if name == "uniform" then
    return expect_uniform(work.uniform(a))
  elseif name:find "^argmax" then
    local peak = #a - #a // 3
    a[peak] = 2
    return bench.expect_elements(work[name](a), function()
      return peak
    end)
  end
  local n = a.shape[a.ndim]
  bench.expect_elements(work[name](a, ...), function(i)
    return expected[name](i, a.size // n, n)
  end, tolerances[name])
end

---@param name string
---@param shape integer[]
---@return function run
---@return function check
---@return integer bytes The fewest that the job can move: each operand and the result, once.
local function prepare(name, shape)
  local fn, arrays, extents = work[name], {}, {}
  for axis, extent in ipairs(shape) do
    extents[axis] = bench.size(extent, math.min(extent, #shape == 1 and 3000 or 40))
  end
  for i = 1, debug.getinfo(fn, "u").nparams do
    arrays[i] = cuda.random.uniform(extents)
  end
  local a, b, c = table.unpack(arrays)
  local read = name == "uniform" and 0 or #arrays * a.nbytes
  local written = name:find "^argmax" and 8
    or name == "argsort" and 8 * a.size
    or name == "sum_first" and 4 * extents[2]
    or name == "sum_last" and 4 * extents[1]
    or name:find "^sum" and 4
    or a.nbytes
  return function()
    fn(a, b, c)
  end,
    function()
      check(name, table.unpack(arrays))
    end,
    read + written
end

---@param title string
---@param name string
---@param shape integer[]
---@param repeats integer
---@param at_most? number
---@param only? "cupy"|"torch" Where the other rival takes too long to wait for.
local function row(title, name, shape, repeats, at_most, only)
  bench.row(title, function()
    local run, check_run, bytes = prepare(name, shape)
    local target = { at_most = at_most }
    local plan = {
      ours = bench.wall(repeats, run),
      others = {},
      targets = { target },
      bytes = bytes,
      rounds = at_most and 5 or 3,
      check = check_run,
    }
    for i, library in ipairs(only and { only } or { "cupy", "torch" }) do
      target[i] = name == "sort" and library == "torch" and "PyTorch with indices" or library
      plan.others[target[i]] = bench.peer("work", library, name, repeats, table.unpack(shape))
    end
    return plan
  end)
end

local large, square = { 1 << 28 }, { 16384, 16384 }

row("`a + b`, 2^28", "add", large, 20, 1.0)
row("`sum`, 2^28", "sum", large, 100, 1.0)
row("`sum` to a number, 2^28", "sum_value", large, 100, 1.0)
row("`argmax`, 2^28", "argmax", large, 100, 1.0)
row("`argmax` to a number, 2^28", "argmax_value", large, 100, 1.0)
row("`sum` along the first axis, 16384²", "sum_first", square, 100, 1.0)
row("`sum` along the last axis, 16384²", "sum_last", square, 100, 1.0)
row("`x + y`, 256 elements, collection included", "add", { 256 }, 5000, 0.75)
row("`cumsum`, 2^28", "cumsum", large, 10, 0.9)
row("`sort`, 2^26", "sort", { 1 << 26 }, 5, 1.25)
row("`random.uniform`, 2^28", "uniform", large, 10, 0.8)
row("`matmul`, 8192²", "matmul", { 8192, 8192 }, 2, 1.02)

local formula = "`2*a + b*c - 1` 100 times, 2^28"

bench.row(formula, function()
  local run, check_run, bytes = prepare("formula", large)
  return {
    ours = bench.wall(100, run),
    cupy = bench.peer("work", "cupy", "formula", 20, large[1]),
    torch = bench.peer("work", "torch", "formula", 20, large[1]),
    targets = { { "cupy", "torch", at_most = 1.0 } },
    bytes = bytes,
    rounds = 3,
    check = check_run,
  }
end)

bench.row(formula .. ": peak memory over that of a, b and c", function()
  local run, check_run = prepare("formula", large)
  local live = cuda.memory().used
  bench.wall(100, run)()
  local memory = cuda.memory()
  return {
    value = (memory.used + memory.cached) / live,
    unit = "×",
    at_most = 4,
    check = check_run,
  }
end)

for _, power in ipairs { 10, 16, 22 } do
  for _, name in ipairs { "add", "sum", "argmax", "cumsum", "sort", "uniform" } do
    local title = name == "add" and "a + b" or name == "uniform" and "random.uniform" or name
    row(("`%s`, 2^%d"):format(title, power), name, { 1 << power }, 100)
  end
end

for _, shape in ipairs { { 3, 10000000 }, { 10000000, 3 } } do
  local title = shape[1] == 3 and "3 × 10^7" or "10^7 × 3"
  row("`a + a[1]`, " .. title, "add_row", shape, 5)
  row("`sum` along the first axis, " .. title, "sum_first", shape, 3)
  row("`sum` along the last axis, " .. title, "sum_last", shape, 3)
  row(
    "`cumsum` along the first axis, " .. title,
    "cumsum",
    shape,
    2,
    nil,
    shape[1] > 3 and "cupy" or nil
  )
  row("`cumsum` along the last axis, " .. title, "cumsum_last", shape, 2)
  row("`sort` of rows, " .. title, "sort", shape, 1)
end

row("`a + b:transpose()`, 8192²", "add_transposed", { 8192, 8192 }, 5)
row("`argsort`, 2^24", "argsort", { 1 << 24 }, 3)
row("`matmul`, 64²", "matmul", { 64, 64 }, 200)
