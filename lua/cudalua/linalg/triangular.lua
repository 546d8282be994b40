-- LU and Cholesky factors of working copies: by our own kernels for small matrices, and otherwise
-- by the solver.
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"
local dtypes = require "cudalua.dtypes"
local matrices = require "cudalua.linalg.matrices"
local templates = require "cudalua.ops.templates"

local triangular = {}

local THREADS <const>, SMALL <const>, TINY <const> = 256, 16, 4

local function macros_for(dtype, n)
  local type = dtypes[dtype]
  return { ENTRY = type.c, REAL = (type.part or type).c, SIDE = n }
end

local kernels_for = templates.kernels("factor", function(dtype)
  return macros_for(dtype), { "getrf", "getrs", "potrf", "finish_potrf", "determinant" }
end)

local inverter_for = templates.kernels("invert", function(dtype, n)
  return macros_for(dtype, n), { invert = "invert" }
end)

-- A graph cannot record LAPACK.
local function suits_kernels(m)
  return m.rows <= SMALL or core.backend() ~= "gpu" and core.ops.is_recording(m.array)
end

local function run_teams(m, kernel, work, ...)
  local size = math.min(m.rows, THREADS)
  local teams = THREADS // size
  local launch = kernels_for(m.type.name)[kernel]
  launch(call.cover(m.count, teams), teams * size, work, m.count, m.rows, size, ...)
end

---Overwrites a working copy with its LU factors, and gives the pivots.
---@param m cudalua.linalg.Batch
---@param work cudalua.Array
---@return cudalua.Array
function triangular.lu(m, work)
  local pivots = call.scratch(work, "int32", { m.count, m.rows })
  if work.size > 0 and suits_kernels(m) then
    run_teams(m, "getrf", work, pivots)
  elseif work.size > 0 then
    local info = call.scratch(work, "int32", { m.count, 1 })
    matrices.decompose(matrices.solver(m), "getrf", work, pivots, info)
  end
  return pivots
end

---Overwrites right-hand sides with the solutions. Each matrix has an equal share of them.
---@param m cudalua.linalg.Batch
---@param lu cudalua.Array
---@param pivots cudalua.Array
---@param sides cudalua.Array
function triangular.solve(m, lu, pivots, sides)
  if sides.size > 0 and suits_kernels(m) then
    local total, getrs = sides.size // m.rows, kernels_for(m.type.name).getrs
    getrs(call.cover(total, THREADS), THREADS, sides, lu, pivots, total, total // #lu, m.rows)
  elseif sides.size > 0 then
    local shares, info = sides:reshape { #lu, -1, m.rows }, call.scratch(lu, "int32", { #lu, 1 })
    matrices.decompose(matrices.solver(m), "getrs", lu, pivots, shares, info)
  end
end

---The inverses by one kernel, or nil unless the matrices are tiny. It makes the checks too.
---@param m cudalua.linalg.Batch
---@param faults cudalua.linalg.Faults With no checks yet.
---@return cudalua.Array?
function triangular.invert_tiny(m, faults)
  local a, dtype = m.array, m.type.name
  if m.rows > TINY or a.size == 0 then
    return nil
  end
  local x, input = call.scratch(a, dtype, a.shape), a.dtype == dtype and call.packed(a)
  faults:add_finite(m)
  faults:add_pivots(m)
  local invert, blocks = inverter_for(dtype, m.rows).invert, call.cover(m.count, THREADS)
  invert(blocks, THREADS, faults.found, x, input or call.copied(a, dtype), m.count)
  return x
end

---The determinants, their signs, and the logarithms of their sizes.
---@param m cudalua.linalg.Batch
---@param lu cudalua.Array
---@param pivots cudalua.Array
---@return cudalua.Array, cudalua.Array, cudalua.Array
function triangular.determinants(m, lu, pivots)
  local value, sign = call.scratch(lu, lu.dtype, m.batch), call.scratch(lu, lu.dtype, m.batch)
  local logarithm, blocks = call.scratch(lu, m.real.name, m.batch), call.cover(m.count, THREADS)
  if blocks > 0 then
    local determinant = kernels_for(m.type.name).determinant
    determinant(blocks, THREADS, value, sign, logarithm, lu, pivots, m.count, m.rows)
  end
  return value, sign, logarithm
end

---Overwrites a working copy with the Cholesky factors of its lower triangles. Gives the statuses.
---@param m cudalua.linalg.Batch
---@param work cudalua.Array
---@return cudalua.Array
function triangular.cholesky(m, work)
  local info = matrices.statuses(m)
  if work.size == 0 then
    return info
  elseif suits_kernels(m) then
    run_teams(m, "potrf", work)
  else
    matrices.decompose(matrices.solver(m), "potrf", work, info)
  end
  local columns, lanes = m.count * m.rows, m.rows > 16 and 64 or 1
  local finish = kernels_for(m.type.name).finish_potrf
  finish(call.cover(columns * lanes, THREADS), THREADS, work, info, columns, m.rows, lanes)
  return info
end

return triangular
