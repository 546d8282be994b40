-- What the functions of `cuda.linalg` share: their arguments, working copies and results.
-- A working copy is column-major, so its shape is {count, columns, rows}.
local axes = require "cudalua.ops.axes"
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"
local dtypes = require "cudalua.dtypes"
local option = require "cudalua.ops.option"
local promotion = require "cudalua.ops.promotion"

local ops = core.ops
local matrices = {}

---An argument that is a batch of matrices.
---@class cudalua.linalg.Batch
---@field function_name string
---@field name string The argument's.
---@field array cudalua.Array
---@field type cudalua.Scalar The dtype to compute in.
---@field real cudalua.Scalar That of its parts.
---@field batch integer[] The leading axes.
---@field count integer
---@field rows integer
---@field columns integer

---The factorisations, each of one working copy, which it overwrites as LAPACK's of that name does.
---One in `quick` takes the whole batch. It gives the array that holds the outcome, which for
---`syev` is a copy; or nil, with `a` unchanged, if it does not suit or has failed.
---@class cudalua.linalg.Solver
---@field library cudalua.vendor.Library
---@field getrf fun(a, pivots, info)
---@field getrs fun(a, pivots, b, info)
---@field potrf fun(a, info) Of the lower triangle, as is `syev`.
---@field geqrf fun(a, tau, info)
---@field orgqr fun(q, tau, info)
---@field syev fun(a, values, info, wants_vectors)
---@field gesvd fun(a, values, info, u?, vh?) `a` has no more columns than rows.
---@field quick table<string, fun(...): cudalua.Array?>

---The dtype in which to compute with arrays of these dtypes.
---@param a cudalua.Scalar
---@param b? cudalua.Scalar
---@return cudalua.Scalar
function matrices.working_type(a, b)
  local type = promotion.promote({ { dtype = a.name }, b and { dtype = b.name } }, true)
  return type.is_half and dtypes.float32 or type
end

---@param function_name string
---@param a any
---@param name? string "a" by default.
---@return cudalua.linalg.Batch
function matrices.read(function_name, a, name)
  name = name or "a"
  local type, batch = matrices.working_type(call.scalar(function_name, name, a)), a.shape
  if #batch < 2 then
    local message = "%s needs a matrix, or a batch of them, got shape %s"
    call.fail(function_name, message, name, call.shape_text(batch))
  end
  local m = { function_name = function_name, name = name, array = a, batch = batch }
  m.columns, m.rows = table.remove(batch), table.remove(batch)
  m.type, m.real, m.count = type, type.part or type, call.product(batch)
  return m
end

---@param function_name string
---@param a any
---@param advice? string
---@return cudalua.linalg.Batch
function matrices.read_square(function_name, a, advice)
  local m = matrices.read(function_name, a)
  if m.rows ~= m.columns then
    local message = "a needs a square matrix, got shape %s%s"
    call.fail(function_name, message, call.shape_text(a.shape), advice or "")
  end
  return m
end

---The right-hand sides of a system, which may be a Lua table. One vector is taken as a column. It
---gives both sides their common dtype.
---@param m cudalua.linalg.Batch
---@param b any
---@return cudalua.linalg.Batch sides, integer[] batch The axes that both broadcast to.
---@return boolean is_vector
function matrices.read_sides(m, b)
  local listed = call.natural_type(b) == dtypes.complex128 and promotion.complex(m.real) or m.real
  b = call.uploaded(m.function_name, "b", b, m.array, listed.name)
  local type = matrices.working_type(dtypes[m.array.dtype], call.scalar(m.function_name, "b", b))
  local sides = matrices.read(m.function_name, b.ndim == 1 and b:reshape { #b, 1 } or b, "b")
  local batch = call.broadcast(m.batch, sides.batch)
  if sides.rows ~= m.rows or not batch then
    local reason = sides.rows == m.rows and "the axes before the last two do not broadcast"
      or ("a has %d rows, and b %d"):format(m.rows, sides.rows)
        .. (b.ndim > 1 and sides.columns == m.rows and "; each vector of b must be a column" or "")
    call.refuse_shapes(m.function_name, m.array, b, "%s", reason)
  end
  m.type, m.real, sides.type, sides.real = type, type.part or type, type, type.part or type
  ---@cast batch -nil
  return sides, batch, b.ndim == 1
end

---A view with the last two axes exchanged.
---@param a cudalua.Array
---@return cudalua.Array
function matrices.transposed(a)
  return axes.moved_last(a, { a.ndim - 1 })
end

---@param a cudalua.Array
---@return cudalua.Array
function matrices.adjoint(a)
  return matrices.transposed(dtypes[a.dtype].part and a:conj() or a)
end

---@param m cudalua.linalg.Batch
---@return cudalua.Array
function matrices.working_copy(m)
  local copy = call.copied(matrices.transposed(m.array), m.type.name)
  return copy:reshape { m.count, m.columns, m.rows }
end

---The matrices of a working copy, as a view with these leading axes.
---@param work cudalua.Array
---@param batch integer[]
---@return cudalua.Array
function matrices.row_major(work, batch)
  return matrices.transposed(work:reshape(call.joined(batch, table.unpack(work.shape, 2))))
end

---A working copy that is broadcast from one batch to another.
---@param work cudalua.Array
---@param from integer[]
---@param to integer[]
---@return cudalua.Array
function matrices.broadcast(work, from, to)
  local count, shape = call.product(to), work.shape
  if count == shape[1] then
    return work
  end
  local own = work:reshape(call.joined(from, table.unpack(shape, 2)))
  shape[1] = count
  return call.copied(own, nil, call.joined(to, table.unpack(shape, 2))):reshape(shape)
end

---Identity matrices, of shape {count, n, n}.
---@param m cudalua.linalg.Batch
---@param n integer
---@param dtype? string
---@return cudalua.Array
function matrices.identities(m, n, dtype)
  dtype = dtype or m.type.name
  local all = ops.clear(call.scratch(m.array, dtype, { m.count, n, n }))
  if all.size > 0 then
    axes.diagonal(all, 0):assign(dtype == "bool" or 1)
  end
  return all
end

---A status for each matrix, which starts as 0.
---@param m cudalua.linalg.Batch
---@return cudalua.Array
function matrices.statuses(m)
  return ops.clear(call.scratch(m.array, "int32", { m.count, 1 }))
end

---@param m cudalua.linalg.Batch
---@return cudalua.linalg.Solver
function matrices.solver(m)
  local solver = require("cudalua.vendor." .. (core.backend() == "gpu" and "cusolver" or "lapack"))
  solver.library:demand(m.function_name, m.array)
  if math.max(m.rows * m.columns, m.rows, m.columns) >= 1 << 31 then
    local message = "%s takes matrices of fewer than 2^31 elements, got shape %s"
    call.fail(m.function_name, message, solver.library.title, call.shape_text(m.array.shape))
  end
  return solver
end

---Runs one of the solver's routines on a batch: its quick form if that suits and succeeds, and else
---on one matrix after another. Gives the working copy that holds the outcome.
---@param solver cudalua.linalg.Solver
---@param routine string
---@param work cudalua.Array
---@param ... cudalua.Array|boolean|nil The routine's other arguments.
---@return cudalua.Array
function matrices.decompose(solver, routine, work, ...)
  local quick = solver.quick[routine]
  local done = quick and quick(work, ...)
  local whole, parts = table.pack(work, ...), {}
  for i = 1, done and 0 or #work do
    for place = 1, whole.n do
      parts[place] = type(whole[place]) == "userdata" and whole[place][i] or whole[place]
    end
    solver[routine](table.unpack(parts, 1, whole.n))
  end
  return done or work
end

---Raises while a graph is being recorded.
---@param m cudalua.linalg.Batch
function matrices.refuse_recording(m)
  if ops.is_recording(m.array) then
    call.fail(m.function_name, "cannot be recorded in a graph; do it before or after cuda.graph")
  end
end

local function deliver(function_name, out, ...)
  local results, outs = { ... }, out ~= nil and call.list(function_name, "out", out)
  for i, result in ipairs(results) do
    if not outs and result.ndim == 0 then
      results[i] = result:totable()
    elseif not outs then
      results[i] = call.packed(result)
    elseif result.ndim == 0 and core.class_of(outs[i]) == "array" and outs[i].size == 1 then
      results[i] = result:reshape(outs[i].shape)
    end
  end
  return call.results(function_name, out, table.unpack(results))
end

---Makes a public function of `fn`, which gets `count` arguments and then the options. It runs in a
---scope, and may give views of its temporaries. They go to `out` if that is given; else they become
---packed arrays, or Lua values if they have no axes.
---@param function_name string
---@param count 1|2
---@param keys string The options besides `out`. The first may be given by position if it has a "?".
---@param fn function
---@return function
function matrices.define(function_name, count, keys, fn)
  local list, most = {}, keys:find "?" and 1 or 0
  for key in (keys .. " out"):gmatch "[%w_]+" do
    list[#list + 1] = key
  end
  local function run(a, b, options)
    a = call.precise_for(a, options.out)
    if count == 1 then
      return deliver(function_name, options.out, fn(a, options))
    end
    return deliver(function_name, options.out, fn(a, b, options))
  end
  return function(...)
    local a, b = ...
    return core.scope(run, a, b, option.named(function_name, list, most, select(count + 1, ...)))
  end
end

return matrices
