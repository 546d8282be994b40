-- Selecting, statistics and rearranging, beside CuPy and PyTorch. No result is freed by hand.
local bench = require "bench.harness"
local cuda = require "cudalua"
local pattern = require "bench.pattern"

collectgarbage "generational"

local at, ranked = pattern.at, pattern.ranked
local PERIOD = 1009 -- of the pattern

local function integers(a, count)
  return cuda.eval((a * count):astype "int32")
end

local function above_half(a)
  return cuda.eval(cuda.where(a:gt(0.5), a, 0))
end

-- The element of rank `rank` among `count` of the pattern, from `first` on.
local function sorted_at(first, count, rank)
  return at(first + ranked(first, count, rank))
end

-- Each job's `input` is made from floats between 0 and 1. `expected` gives element `i` of the
-- result where those floats are the pattern, in rows of `n`. `p` is the row's parameter.
-- stylua: ignore
local jobs = {
  median = {
    run = function(a) return a:median() end,
    expected = function(_, n)
      return (sorted_at(0, n, (n - 1) // 2) + sorted_at(0, n, n // 2)) / 2
    end,
  },
  unique = {
    run = function(a) return a:unique() end,
    expected = function(i) return (i + 1) / 1024 end,
  },
  unique_integers = {
    input = integers,
    run = function(a) return a:unique() end,
    expected = function(i, _, p) return (i + 1) * p // 1024 end,
  },
  nonzero = {
    input = above_half,
    run = function(a) return a:nonzero() end,
    expected = function(i)
      local places = {}
      for k = 0, PERIOD - 1 do
        places[#places + 1] = at(k) > 0.5 and k + 1 or nil
      end
      return i // #places * PERIOD + places[i % #places + 1]
    end,
  },
  topk = {
    run = function(a, k) return (a:topk(k)) end,
    expected = function(i, n, k) return sorted_at(i // k * n, n, n - 1 - i % k) end,
  },
  bincount = {
    input = integers,
    run = function(a) return a:bincount() end,
    expected = function(i, n, p)
      return pattern.sum(n, function(k) return math.floor(at(k) * p) == i and 1 or 0 end)
    end,
  },
  roll = {
    run = function(a, shift) return a:roll(shift, -1) end,
    expected = function(i, n, shift) return at(i - i % n + (i - shift) % n) end,
  },
  sort_first = {
    input = function(a) return a:transpose():copy() end,
    run = function(a) return a:sort { axis = 1 } end,
    expected = function(i, n, _, rows) return sorted_at(i % rows * n, n, i // rows) end,
  },
  sort_last = {
    run = function(a) return a:sort { descending = true } end,
    expected = function(i, n) return sorted_at(i - i % n, n, n - 1 - i % n) end,
  },
}

local function row(title, name, shape, parameter, at_most)
  bench.row(title, function()
    local job, extents, p = jobs[name], {}, bench.size(parameter, math.min(parameter, 1024))
    for axis, extent in ipairs(shape) do
      extents[axis] = bench.size(extent, math.min(extent, axis == #shape and 3000 or 3))
    end
    local floats = cuda.random.uniform(extents)
    local a = job.input and job.input(floats, p) or floats
    return {
      ours = bench.wall(10, function()
        job.run(a, p)
      end),
      cupy = bench.peer("work", "cupy", name, p, table.unpack(shape)),
      torch = bench.peer("work", "torch", name, p, table.unpack(shape)),
      targets = { { "cupy", "torch", at_most = at_most } },
      rounds = at_most and 5 or 3,
      check = function()
        pattern.fill(floats)
        bench.expect_elements(job.run(job.input and job.input(floats, p) or floats, p), function(i)
          return job.expected(i, extents[#extents], p, extents[1])
        end)
      end,
    }
  end)
end

local large = { 1 << 26 }

row("`median`, 2^26", "median", large, 0, 1.0)
row("`unique`, 2^26", "unique", large, 0, 1.0)
row("`unique`, 2^26 integers below 1024", "unique_integers", large, 1024, 1.0)
row("`unique`, 2^26 integers below 2^30", "unique_integers", large, 1 << 30, 1.0)
row("`nonzero`, half of 2^26", "nonzero", large, 0, 1.0)
row("`topk`, 100 of 2^26", "topk", large, 100, 1.0)
row("`topk`, 10^5 of 2^26", "topk", large, 100000, 1.0)
row("`topk`, 50 of each row, 512 × 2^17", "topk", { 512, 1 << 17 }, 50)
row("`bincount`, 2^26 in 256 bins", "bincount", large, 256, 1.0)
row("`bincount`, 2^26 in 2^13 bins", "bincount", large, 1 << 13, 1.0)
row("`bincount`, 2^26 in 2^16 bins", "bincount", large, 1 << 16, 1.0)
row("`bincount`, 2^26 in 2^20 bins", "bincount", large, 1 << 20, 1.0)
row("`roll`, 2^26", "roll", large, 12345, 1.0)
row("`roll` of rows, 8192²", "roll", { 8192, 8192 }, 1001, 1.0)
row("`sort` along the first axis, 16 × 2^20", "sort_first", { 1 << 20, 16 }, 0)
row("`sort` along the first axis, 2^22 × 4", "sort_first", { 4, 1 << 22 }, 0)
row("descending `sort` of rows, 4096²", "sort_last", { 4096, 4096 }, 0)
row("descending `sort` of rows, 2^16 × 256", "sort_last", { 1 << 16, 256 }, 0)
