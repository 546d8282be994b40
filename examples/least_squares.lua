-- Fits a cubic to noisy samples, with the standard error of each coefficient, and plots both.
--   cudalua examples/least_squares.lua [fit.svg | fit.png]
local cuda = require "cudalua"

local n, noise, truth = 200, 0.4, { 1, -2, 0.5, 0.75 }
cuda.random.seed(1)

local function powers_of(x)
  return x:reshape { -1, 1 } ^ cuda.range(0, #truth - 1)
end

local x = cuda.random.uniform(n) * 4 - 2
local design = powers_of(x)
local y = design:matmul(cuda.array(truth)) + noise * cuda.random.normal(n)

local fitted, squares, rank = cuda.linalg.lstsq(design, y)
local variance = squares / (n - rank)
local covariance = variance * cuda.linalg.inv(design:transpose():matmul(design))
local errors = cuda.linalg.diagonal(covariance):sqrt()

for i, wanted in ipairs(truth) do
  print(("x^%d: %6.3f +- %.3f, for %5.2f"):format(i - 1, fitted[i], errors[i], wanted))
  assert(math.abs(fitted[i] - wanted) < 4 * errors[i], "a coefficient is wrong")
end
assert(math.abs(math.sqrt(variance) / noise - 1) < 0.2, "the residuals are not the noise")

local grid = cuda.linspace(-2, 2, 100)
cuda.plot({
  { x = x, y = y, kind = "scatter", label = "samples" },
  { x = grid, y = powers_of(grid):matmul(fitted), label = "fit" },
}, { title = "A cubic by least squares", xlabel = "x", ylabel = "y", file = arg[1] })
