-- The kernels of src/kernels/fft.cuh, for a complex dtype.
local dtypes = require "cudalua.dtypes"
local templates = require "cudalua.ops.templates"

return templates.kernels("fft", function(dtype)
  return { REAL = dtypes[dtype].part.c }, { join = "join", symmetrize = "symmetrize" }
end)
