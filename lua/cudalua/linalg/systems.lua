-- What follows from the LU factors of square matrices.
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"
local matrices = require "cudalua.linalg.matrices"
local new_faults = require "cudalua.linalg.faults"
local triangular = require "cudalua.linalg.triangular"

local systems = {}

local function factored(m, faults)
  local lu = faults:screen(m, matrices.working_copy(m))
  return lu, triangular.lu(m, lu)
end

systems.solve = matrices.define("solve", 2, "", function(a, b)
  local m = matrices.read_square("solve", a, "; lstsq takes any")
  local sides, batch, is_vector = matrices.read_sides(m, b)
  local faults = new_faults(m)
  local lu, pivots = factored(m, faults)
  faults:test_pivots(m, lu)
  local x = faults:screen(sides, matrices.working_copy(sides))
  x = matrices.broadcast(x, sides.batch, batch)
  if m.count > 1 then
    lu, pivots = matrices.broadcast(lu, m.batch, batch), matrices.broadcast(pivots, m.batch, batch)
  end
  triangular.solve(m, lu, pivots, x)
  faults:conclude()
  return is_vector and x:reshape(call.joined(batch, m.rows)) or matrices.row_major(x, batch)
end)

local function inverse(m)
  local faults = new_faults(m)
  local x = triangular.invert_tiny(m, faults)
  if not x then
    local lu, pivots = factored(m, faults)
    x = matrices.identities(m, m.rows)
    faults:test_pivots(m, lu)
    triangular.solve(m, lu, pivots, x)
    x = call.copied(matrices.row_major(x, m.batch))
  end
  faults:conclude()
  return x
end

systems.inv = matrices.define("inv", 1, "", function(a)
  return inverse(matrices.read_square("inv", a, "; pinv takes any"))
end)

local function determinants(function_name, a)
  local m = matrices.read_square(function_name, a)
  local faults = new_faults(m)
  local lu, pivots = factored(m, faults)
  local value, sign, logarithm = triangular.determinants(m, lu, pivots)
  faults:test_overflow(m, lu)
  faults:conclude()
  return value, sign, logarithm
end

systems.det = matrices.define("det", 1, "", function(a)
  return (determinants("det", a))
end)

systems.slogdet = matrices.define("slogdet", 1, "", function(a)
  return select(2, determinants("slogdet", a))
end)

-- The exponent's bits are read as unsigned, since the least integer has no negative.
local function raised(a, exponent)
  if exponent == 1 then
    return a
  end
  local root = raised(a, exponent >> 1)
  local square = root:matmul(root)
  local _ <close> = exponent > 3 and root or nil
  local _ <close> = exponent & 1 == 1 and square or nil
  return exponent & 1 == 1 and square:matmul(a) or square
end

systems.matrix_power = matrices.define("matrix_power", 2, "", function(a, n)
  local m = matrices.read_square("matrix_power", a)
  n = core.ops.integer("matrix_power", "the exponent", n)
  if n == 0 then
    return matrices.identities(m, m.rows, a.dtype):reshape(a.shape)
  end
  return n == 1 and call.copied(a) or raised(n < 0 and inverse(m) or a, math.abs(n))
end)

return systems
