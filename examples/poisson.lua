-- Solves Poisson's equation, laplacian(u) = f, on a periodic square with Fourier transforms. There
-- a derivative is a product with the wave number, so the solution is one division.
local cuda = require "cudalua"

local n = cuda.backend() == "gpu" and 2048 or 48
local spacing = 2 * math.pi / n
local x = cuda.linspace(0, 2 * math.pi - spacing, n, "float64")
local y = x:reshape { n, 1 }

-- The right-hand side is made from a known solution, u = exp(sin x) cos 2y.
local exact = x:sin():exp() * (2 * y):cos()
local f = (x:cos() ^ 2 - x:sin() - 4) * exact

local options = { d = spacing / (2 * math.pi), dtype = "float64" }
local kx, ky = cuda.fft.rfftfreq(n, options), cuda.fft.fftfreq(n, options):reshape { n, 1 }
local squares = kx ^ 2 + ky ^ 2
squares[1][1] = math.huge -- any constant could be added to u; this gives it a mean of 0

local u = cuda.fft.irfftn(-cuda.fft.rfftn(f) / squares)

local worst = (u - exact):abs():max()
print(("%d x %d points: the largest error is %.1e"):format(n, n, worst))
assert(worst < 1e-11, "the solution is wrong")
