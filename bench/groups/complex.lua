-- Complex arithmetic, and the options of reductions, beside CuPy and PyTorch.
local bench = require "bench.harness"
local cuda = require "cudalua"

local REPEATS = 20

local function sum_of(a)
  local total = 0
  for _, z in ipairs(a:totable()) do
    total = total + z
  end
  return total
end

local function noise(shape, dtype)
  local re = cuda.random.uniform(shape, dtype == "complex128" and "float64" or "float32")
  return cuda.eval(dtype == "float32" and re or cuda.complex(re, 1 - re))
end

-- `first` gives the result's first element, from elements of `a` on the host.
local function row(title, name, dtype, work, first)
  bench.row(("%s, 2^26 `%s`"):format(title, dtype), function()
    local a = noise({ bench.size(64, 3), bench.size(1024, 5), bench.size(1024, 7) }, dtype)
    return {
      ours = bench.wall(REPEATS, function()
        cuda.eval(work(a)):free()
      end),
      cupy = bench.peer("work", "cupy", name, dtype, REPEATS),
      torch = bench.peer("work", "torch", name, dtype, REPEATS),
      targets = { { "cupy", "torch" } },
      bytes = a.nbytes + work(a).nbytes,
      check = function()
        local result, expected = work(a), first(a)
        bench.expect(cuda.abs(result:reshape(result.size)[1] / expected - 1), 0, 1e-5, title)
      end,
    }
  end)
end

-- stylua: ignore start
for _, dtype in ipairs { "complex64", "complex128" } do
  for _, case in ipairs {
    { "`a * a`", "square", function(z) return z * z end },
    { "`1 / a`", "inverse", function(z) return 1 / z end },
    { "`abs`", "abs", cuda.abs },
    { "`exp`", "exp", cuda.exp },
    { "`sqrt`", "sqrt", cuda.sqrt },
    { "`log`", "log", cuda.log },
  } do
    local title, name, work = table.unpack(case)
    row(title, name, dtype, work, function(a) return work(a[1][1][1]) end)
  end
  row("`sum` along the last axis", "sum_last", dtype,
    function(a) return a:sum(3) end,
    function(a) return sum_of(a[1][1]) end)
end

row("`sum` along axes 1 and 3", "sum_outer", "float32",
  function(a) return a:sum { axes = { 1, 3 } } end,
  function(a) return sum_of(a:slice({}, 1):reshape(-1)) end)
row("`mean` along the last axis, without NaNs", "nanmean", "float32",
  function(a) return a:mean(3, { skipnan = true }) end,
  function(a) return sum_of(a[1][1]) / a.shape[3] end)
-- stylua: ignore end
