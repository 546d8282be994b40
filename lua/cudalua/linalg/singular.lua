-- The singular value decomposition, and what follows from it.
local call = require "cudalua.ops.arguments"
local cuda = require "cudalua"
local dtypes = require "cudalua.dtypes"
local matrices = require "cudalua.linalg.matrices"
local new_faults = require "cudalua.linalg.faults"
local option = require "cudalua.ops.option"

local singular = {}

-- Of matrices with no more columns than rows. `width` is that of U, or nil for only the values.
local function decompose_tall(m, width)
  local a, n = m.array, m.columns
  local values = call.scratch(a, m.real.name, { m.count, n })
  local vh = width and call.scratch(a, m.type.name, { m.count, n, n })
  local u = width == m.rows and a.size == 0 and matrices.identities(m, width)
    or width and call.scratch(a, m.type.name, { m.count, width, m.rows })
  if a.size > 0 then
    matrices.refuse_recording(m)
    local solver, faults, info = matrices.solver(m), new_faults(m), matrices.statuses(m)
    local work = faults:screen(m, matrices.working_copy(m))
    matrices.decompose(solver, "gesvd", work, values, info, u, vh)
    faults:test_status(m, info, "the singular values of %s did not converge")
    faults:test_overflow(m, values)
    faults:conclude()
  end
  values = values:reshape(call.joined(m.batch, n))
  return values, u and matrices.row_major(u, m.batch), vh and matrices.row_major(vh, m.batch)
end

---The singular values, and then U and V's adjoint if they are wanted.
---@param m cudalua.linalg.Batch
---@param vectors? "full"|"reduced"
---@return cudalua.Array, cudalua.Array, cudalua.Array
function singular.decompose(m, vectors)
  local width = vectors and (vectors == "full" and math.max or math.min)(m.rows, m.columns)
  if m.rows >= m.columns then
    return decompose_tall(m, width)
  end
  local turned = { array = matrices.transposed(m.array), rows = m.columns, columns = m.rows }
  local values, u, vh = decompose_tall(setmetatable(turned, { __index = m }), width)
  return values, vh and matrices.transposed(vh), u and matrices.transposed(u)
end

singular.svd = matrices.define("svd", 1, "full_matrices", function(a, options)
  local is_full = option.flag("svd", options, "full_matrices", true)
  local values, u, vh = singular.decompose(matrices.read("svd", a), is_full and "full" or "reduced")
  return u, values, vh
end)

singular.svdvals = matrices.define("svdvals", 1, "", function(a)
  return (singular.decompose(matrices.read("svdvals", a)))
end)

-- A singular value below this share of the largest counts as zero.
local function read_tolerance(m, options, key)
  local usual = math.max(m.rows, m.columns) * 2.0 ^ (1 - m.real.precision)
  return option.tolerance(m.function_name, options, key, usual)
end

local function significant(values, tolerance)
  return values:gt(values.size > 0 and values:max(-1, { keepdims = true }) * tolerance or 0)
end

-- U's adjoint and V, with each column of V divided by its singular value, or else zero.
local function inverted(m, tolerance)
  local values, u, vh = singular.decompose(m, "reduced")
  local kept = significant(values, tolerance)
  local inverses =
    cuda.where(kept, 1 / values, 0):reshape(call.joined(m.batch, 1, values.shape[values.ndim]))
  return matrices.adjoint(u), matrices.adjoint(vh) * inverses, kept, values
end

singular.matrix_rank = matrices.define("matrix_rank", 1, "rtol", function(a, options)
  local m = matrices.read("matrix_rank", a)
  local tolerance = read_tolerance(m, options, "rtol")
  return significant(singular.decompose(m), tolerance):sum(-1)
end)

singular.pinv = matrices.define("pinv", 1, "rtol", function(a, options)
  local m = matrices.read("pinv", a)
  local uh, v = inverted(m, read_tolerance(m, options, "rtol"))
  return v:matmul(uh)
end)

-- It computes in double precision, as NumPy does. In single precision, the usual tolerance would
-- drop real terms from a fit to many points.
singular.lstsq = matrices.define("lstsq", 2, "rcond", function(a, b, options)
  local m = matrices.read("lstsq", a)
  local sides, batch, is_vector = matrices.read_sides(m, b)
  local dtype, real = m.type.name, m.real.name
  m.type, m.real = matrices.working_type(m.type, dtypes.float64), dtypes.float64
  local uh, v, kept, values = inverted(m, read_tolerance(m, options, "rcond"))
  local faults = new_faults(sides)
  faults:screen(sides, matrices.working_copy(sides))
  faults:conclude()
  local x = v:matmul(uh:matmul(sides.array))
  local residuals = ((a:matmul(x) - sides.array):abs() ^ 2):sum(-2)
  if is_vector then
    x, residuals = x:reshape(call.joined(batch, m.columns)), residuals:reshape(batch)
  end
  return x:astype(dtype), residuals:astype(real), kept:sum(-1), values:astype(real)
end)

return singular
