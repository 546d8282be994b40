-- Transforms and linear algebra, beside the faster of CuPy and PyTorch.
local bench = require "bench.harness"
local cuda = require "cudalua"

local linalg = cuda.linalg

local function contest(peer, name, repeats, shape, at_most, work, check)
  return {
    ours = bench.wall(repeats, work),
    cupy = bench.peer(peer, "cupy", name, repeats, table.unpack(shape)),
    torch = bench.peer(peer, "torch", name, repeats, table.unpack(shape)),
    targets = { { "cupy", "torch", at_most = at_most } },
    check = check,
  }
end

local function expect_near(actual, expected, what)
  bench.expect((actual - expected):norm() / expected:norm(), 0, 1e-3, "the error of " .. what)
end

-- The transform of a plane wave is one peak.
local function transform_row(title, name, repeats, at_most, ...)
  local shape = { ... }
  bench.row(title, function()
    local a, fn = cuda.complex(cuda.random.normal(shape), cuda.random.normal(shape)), cuda.fft[name]
    return contest("transform", name, repeats, shape, at_most, function()
      fn(a):free()
    end, function()
      local n, peak = shape[#shape], cuda.zeros(shape, "complex64")
      a:assign((cuda.range(0, n - 1) * cuda.complex(0, 6 * math.pi / n)):exp())
      peak:reshape(-1)[4] = a.size
      expect_near(fn(a), peak, "the peak")
    end)
  end)
end

local side = bench.size(4096, 24)
transform_row("fftn, 4096² complex64", "fftn", 20, 1.02, side, side)
transform_row("fft, 1024 complex64", "fft", bench.size(2000, 2), 0.6, 1024)

local function dominant(a)
  local n = a.shape[a.ndim]
  return a + cuda.eye(n) * (8 * n ^ 0.5)
end

local function symmetric(a)
  return a + a:transpose()
end

-- `make` gives the arguments from random matrices. `rebuild` gets the results, and then the
-- arguments; it gives two arrays that must agree.
local function linalg_row(title, name, repeats, shape, make, rebuild)
  bench.row(title, function()
    local a, b = make(cuda.random.normal(shape))
    local fn = linalg[name]
    return contest("linalg", name, repeats, shape, 1.02, function()
      for _, result in ipairs { fn(a, b) } do
        result:free()
      end
    end, function()
      local actual, expected = rebuild({ fn(a, b) }, a, b)
      expect_near(actual, expected, "the product of the results")
    end)
  end)
end

linalg_row("solve, 4096²", "solve", 5, { side, side }, function(a)
  return a, cuda.random.normal(side)
end, function(results, a, b)
  local size = results[1]:norm()
  return (a:matmul(results[1]) - b) / size + b, b
end)

linalg_row("cholesky, 4096²", "cholesky", 10, { side, side }, function(a)
  return dominant(symmetric(a))
end, function(results, a)
  return results[1]:matmul(results[1]:transpose()), a
end)

linalg_row("eigh, 4096²", "eigh", 1, { side, side }, symmetric, function(results, a)
  return a:matmul(results[2]), results[2] * results[1]
end)

linalg_row("svd, 2048²", "svd", 1, { side // 2, side // 2 }, cuda.eval, function(results, a)
  return (results[1] * results[2]):matmul(results[3]), a
end)

local small = { bench.size(100000, 50), 4, 4 }
linalg_row("inv, 10^5 of 4 × 4", "inv", 20, small, dominant, function(results, a)
  return a:matmul(results[1]), cuda.zeros(small) + cuda.eye(4)
end)
