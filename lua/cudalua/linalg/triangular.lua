-- LU and Cholesky factors of working copies: by our own kernels for small matrices, all at once,
-- and otherwise by the solver, one after another.
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"
local dtypes = require "cudalua.dtypes"
local matrices = require "cudalua.linalg.matrices"
local templates = require "cudalua.ops.templates"

local triangular = {}

local THREADS <const> = 256

local kernels_for = templates.kernels("factor", function(dtype)
  local type, names = dtypes[dtype], {}
  for name in ("getrf getrs potrf clear_upper determinant"):gmatch "%S+" do
    names[name] = name
  end
  return { ENTRY = type.c, REAL = (type.part or type).c }, names
end)

-- A kernel takes longer over one matrix than the solver does, so the larger the matrices, the more
-- of them it needs. A graph cannot record LAPACK.
local function suits_kernels(m)
  local n = m.rows
  return n <= 16
    or n <= THREADS and m.count >= n // 8
    or core.backend() ~= "gpu" and core.ops.is_recording(m.array)
end

local function run_teams(m, kernel, work, other)
  local size = math.min(m.rows, THREADS)
  local teams = THREADS // size
  local launch = kernels_for(m.type.name)[kernel]
  launch(call.cover(m.count, teams), teams * size, work, other, m.count, m.rows, size)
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
    local solver, info = matrices.solver(m), call.scratch(work, "int32", 1)
    for i = 1, m.count do
      solver.getrf(work[i], pivots[i], info)
    end
  end
  return pivots
end

---Overwrites right-hand sides with the solutions. Each matrix has an equal share of them.
---@param m cudalua.linalg.Batch
---@param lu cudalua.Array
---@param pivots cudalua.Array
---@param sides cudalua.Array
function triangular.solve(m, lu, pivots, sides)
  if sides.size == 0 then
    return
  end
  local total = sides.size // m.rows
  if suits_kernels(m) then
    local getrs = kernels_for(m.type.name).getrs
    return getrs(
      call.cover(total, THREADS),
      THREADS,
      sides,
      lu,
      pivots,
      total,
      total // #lu,
      m.rows
    )
  end
  local solver, info = matrices.solver(m), call.scratch(lu, "int32", 1)
  sides = sides:reshape { #lu, -1, m.rows }
  for i = 1, #lu do
    solver.getrs(lu[i], pivots[i], sides[i], info)
  end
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
    run_teams(m, "potrf", work, info)
  else
    local solver = matrices.solver(m)
    for i = 1, m.count do
      solver.potrf(work[i], info[i])
    end
  end
  local columns, lanes = m.count * m.rows, m.rows > 16 and 64 or 1
  local clear_upper = kernels_for(m.type.name).clear_upper
  clear_upper(call.cover(columns * lanes, THREADS), THREADS, work, columns, m.rows, lanes)
  return info
end

return triangular
