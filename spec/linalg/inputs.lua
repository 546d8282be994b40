-- Random matrices for the specs of cuda.linalg, made by NumPy and put in random layouts.
local oracle = require "spec.oracle"
local support = require "spec.support"

local inputs = {}

if oracle.found then
  oracle.define [[
def H(a): return np.conj(np.swapaxes(a, -1, -2))
def wide(a): return a.astype(np.result_type(a, np.float64))
def identities(a): return np.broadcast_to(np.eye(a.shape[-1]), a.shape)
def make(kind, seed, shape, dtype):
    random = np.random.default_rng(seed)
    a = random.normal(size=shape) + (1j * random.normal(size=shape) if "complex" in dtype else 0)
    n = shape[-1]
    if kind == "regular": a = (a + 4 * n ** 0.5 * np.eye(n))[..., random.permutation(n), :]
    if kind == "hermitian": a = a + H(a)
    if kind == "definite": a = a @ H(a) + n * np.eye(n)
    if kind == "deficient": a[..., n // 2:] = a[..., :1]
    return a.astype(dtype)
]]
end

-- Each dtype costs compiles, so the emulator has two unless more are asked for.
function inputs.dtype(r)
  local all = support.on_gpu() or os.getenv "CUDALUA_TEST_TRIALS"
  return ({ "float32", "complex128", "float64", "complex64" })[r(all and 4 or 2)]
end

-- Sizes on both sides of each choice of routine, and now and then none.
function inputs.size(r)
  local sizes = { 0, 1, 2, 3, 4, 7, 16, 17, 20, 33, 70, 130 }
  return sizes[r(support.on_gpu() and #sizes or #sizes - 2)]
end

function inputs.batch(r)
  return { table.unpack(oracle.pick(r, { {}, {}, {}, { 1 }, { 3 }, { 2, 1, 2 }, { 5 }, { 0 } })) }
end

---@param kind "any"|"regular"|"hermitian"|"definite"|"deficient"
function inputs.matrices(r, kind, dtype, batch, ...)
  local shape = table.move({ ... }, 1, select("#", ...), #batch + 1, { table.unpack(batch) })
  local values = { kind = kind, seed = r(1000000), shape = shape, dtype = dtype }
  local a = oracle.eval("make(kind, seed, shape, dtype)", values)
  return require("spec.ops.model").view(r, dtype, shape):assign(a)
end

-- Calls `fn` on the arrays, asserts that they are unchanged, and gives the list of its results.
function inputs.results(fn, a, b, ...)
  local function contents()
    return a:tobytes() .. (type(b) == "userdata" and b:tobytes() or "")
  end
  local before, results = contents(), { fn(a, b, ...) }
  assert(contents() == before, "an input has changed")
  return results
end

-- The options of oracle.check for results that were computed from `a`.
function inputs.tolerance(a)
  local is_single = a.dtype == "float32" or a.dtype == "complex64"
  return { scaled = true, tolerance = is_single and 1e-4 or 1e-11 }
end

return inputs
