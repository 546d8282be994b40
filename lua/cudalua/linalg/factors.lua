-- The Cholesky, QR and symmetric eigenvalue decompositions.
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"
local cuda = require "cudalua"
local matrices = require "cudalua.linalg.matrices"
local new_faults = require "cudalua.linalg.faults"
local option = require "cudalua.ops.option"
local triangular = require "cudalua.linalg.triangular"

local factors = {}

-- The upper factor of a matrix is the transposed lower factor of its transpose.
factors.cholesky = matrices.define("cholesky", 1, "upper", function(a, options)
  local m, is_upper = matrices.read_square("cholesky", a), option.flag("cholesky", options, "upper")
  m.array = is_upper and matrices.transposed(a) or a
  local faults = new_faults(m)
  local work = faults:screen(m, matrices.working_copy(m))
  faults:test_symmetry(m, work, is_upper and "upper" or "lower")
  faults:test_status(m, triangular.cholesky(m, work), "%s is not positive definite")
  local factor = is_upper and work:reshape(a.shape)
    or call.copied(matrices.row_major(work, m.batch))
  faults:conclude()
  return factor
end)

factors.qr = matrices.define("qr", 1, "mode?", function(a, options)
  local m = matrices.read("qr", a)
  local is_complete = option.choice("qr", options, "mode", { "reduced", "complete" }) == "complete"
  local shorter = math.min(m.rows, m.columns)
  local width = is_complete and m.rows or shorter
  if a.size == 0 then
    local q = width == m.rows and matrices.identities(m, width)
      or call.scratch(a, m.type.name, { m.count, width, m.rows })
    local r = call.scratch(a, m.type.name, call.joined(m.batch, width, m.columns))
    return matrices.row_major(q, m.batch), r
  end
  matrices.refuse_recording(m)
  local solver, faults = matrices.solver(m), new_faults(m)
  local work = faults:screen(m, matrices.working_copy(m))
  local q = core.ops.clear(call.scratch(a, m.type.name, { m.count, width, m.rows }))
  local tau, info = call.scratch(a, m.type.name, { m.count, shorter }), call.scratch(a, "int32", 1)
  for i = 1, m.count do
    solver.geqrf(work[i], tau[i], info)
  end
  faults:test_overflow(m, work)
  faults:test_overflow(m, tau)
  core.ops.copy(q:slice({}, { 1, shorter }), work:slice({}, { 1, shorter }))
  for i = 1, m.count do
    solver.orgqr(q[i], tau[i], info)
  end
  local r = cuda.tril(work:slice({}, {}, { 1, width }))
  faults:conclude()
  return matrices.row_major(q, m.batch), matrices.row_major(r, m.batch)
end)

local function eigen(function_name, a, wants_vectors)
  local m = matrices.read_square(function_name, a)
  local work, values = matrices.working_copy(m), call.scratch(a, m.real.name, { m.count, m.rows })
  if a.size > 0 then
    matrices.refuse_recording(m)
    local solver, faults, info = matrices.solver(m), new_faults(m), matrices.statuses(m)
    faults:test_symmetry(m, faults:screen(m, work), "lower")
    work = matrices.decompose(solver, "syev", work, values, info, wants_vectors)
    faults:test_status(m, info, "the eigenvalues of %s did not converge")
    faults:conclude()
  end
  return values:reshape(call.joined(m.batch, m.rows)), matrices.row_major(work, m.batch)
end

factors.eigh = matrices.define("eigh", 1, "", function(a)
  return eigen("eigh", a, true)
end)

factors.eigvalsh = matrices.define("eigvalsh", 1, "", function(a)
  return (eigen("eigvalsh", a, false))
end)

return factors
