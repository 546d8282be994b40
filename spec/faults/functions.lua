-- A call of each function, which is both a step of the workload and a call of the random walk:
--   { name, the numbers of its results in order, arguments... }
-- With no results, those of its array arguments count. `see` turns the results into what is
-- compared, `as` tells a row from another step of its name, and `needs` whether it can run here.
-- The suite takes a share of the rows, and those marked `always`, which reach C of their own.
local core = require "cudalua.core"
local cuda = require "cudalua"

-- An argument that is made anew for each call. The walk may put any object of `class` in its place.
local Made = {}

local function made(class, make, ...)
  return setmetatable({ class = class, make = make, ... }, Made)
end

local function array(content, dtype)
  return made("array", cuda.array, content, dtype)
end

local function kernel(code, options)
  return made("kernel", cuda.kernel, code, options)
end

local v, w, half = array { 3, 1, 2 }, array { 1, 0, 2 }, array { 0.5 }
local m, diagonal = array { { 4, 2 }, { 2, 2 } }, array { { 4, 0 }, { 0, 1 } }
local pair, places = array { 3, 1 }, array({ 3, 1, 3 }, "int32")
local z = array({ cuda.complex(3, 4) }, "complex64")
local spectrum = array({ 4, 2 }, "complex64")
local picture, flags = array { { 0, 3, 0 } }, array({ true, false }, "bool")

local function scratch(name)
  return (os.getenv "CUDALUA_TEST_FOLDER" or ".") .. "/" .. name
end

local function saved(format)
  return made(nil, function()
    cuda[format].save(
      scratch(format),
      { a = cuda.array { 3, 1 } },
      format == "npz" and { compress = true } or nil
    )
    return scratch(format)
  end)
end

local named = made(nil, function()
  return { a = cuda.array { 3, 1 }, b = cuda.array({ { 1, 2 } }):transpose() }
end)

local png = made(nil, function()
  return cuda.image.encode(cuda.array({ { 7, 9 } }, "uint8"), "png")
end)

-- The specs set this where the emulator runs, and has stand-ins for NVIDIA's libraries.
local has_stand_ins = os.getenv "CUDALUA_TEST_NCCL" ~= nil

local for_cufft = made("array", function()
  if has_stand_ins then
    local library = require("cudalua.vendor.cufft").library
    library.path = (os.getenv "CUDALUA_TEST_BUILD" or "build") .. "/mocks/libcufft.so"
    library.on_host, require("cudalua.fft.transforms").cufft_backend = true, "emulator"
  end
  return cuda.array { 3, 1 }
end)

-- Rank 0 of two. Under this id, the stand-in plays the other.
local ranks = made("communicator", function()
  if not has_stand_ins then
    return cuda.communicator { rank = 0, size = 1 }
  end
  require("spec.hooks").emulate_nccl(true)
  local id = ("c8 I2 >I2 c28 c88"):pack("", 2, 1, "\127\0\0\1", "alone")
  return cuda.communicator { id = id, rank = 0, size = 2 }
end)

local empty = "__global__ void k() {}"
local module = made("module", cuda.compile, empty)
local compiling = made("module", cuda.compile, empty, { async = true })
local device = made("device", cuda.device, 0)

local scale = kernel [[
#ifndef STEP
#define STEP 1
#endif
__global__ void scale(float *a, int n) {
  if (a && n == 2 && blockIdx.x + threadIdx.x == 0) *a *= 2 * STEP;
}]]

-- The budget is part of the key in the cache, so each state searches once and then recalls.
local tuning = { choices = { STEP = { 1, 2 } }, budget = 1000 + math.random(1 << 30) }

-- What is compared.

local function size(a)
  return a.size
end

local function length(text)
  return #text > 0
end

local function field(key)
  return function(result)
    return result[key]
  end
end

local function sizes(...)
  local list = { ... }
  for i, a in ipairs(list) do
    list[i] = a:abs()
  end
  return list
end

local function file(format)
  return function()
    return cuda[format].load(scratch(format)).b
  end
end

local function stores(report)
  return length(tostring(report)) and report.totals.global_store.requests
end

-- A candidate that an injected failure hit is rejected for that reason.
local function choices(_, report)
  assert(report[1].cost, report[1].rejected)
  local why = report[2].rejected
  return report[1].choice.STEP, why:find "^wrong result" ~= nil or error(why, 0)
end

-- What a machine may lack.

local function lapack()
  return cuda.info().lapack.path
end

local function dkjson()
  return package.searchpath("dkjson", package.path)
end

local function nvdisasm()
  return os.execute "command -v nvdisasm >/dev/null"
end

-- Kernels in Lua.

local two_threads = { grid = 1, block = 2, checked = true }

local function twice(x)
  return 2 * x
end

local function warps(x)
  local i = cuda.index()
  local own = x[i]
  local moved = cuda.warp.shuffle(own, 0) + cuda.warp.shuffle_xor(own, 1)
  moved = moved + cuda.warp.shuffle_up(own, 1) + cuda.warp.shuffle_down(own, 1)
  local votes = cuda.warp.any(own > 2) and not cuda.warp.all(own > 2) and cuda.warp.ballot(own > 2)
  x[i] = moved + (votes or 0) + cuda.warp.sum(own) + cuda.warp.min(own) + cuda.warp.max(own)
end

local function blocks(x)
  local i = cuda.index()
  local shared, own = cuda.shared(1), cuda.local_array(2)
  cuda.atomic.exchange(shared, 1, 10)
  cuda.syncthreads()
  own[i % 2 + 1] = cuda.block.sum(x[i]) + cuda.block.min(x[i]) + cuda.block.max(x[i])
  x[i] = own[1] + own[2] + cuda.block.cumsum(x[i]) + shared[1]
end

local function atomics(x)
  local i = cuda.index()
  cuda.atomic.add(x, i, 5)
  cuda.atomic.sub(x, i, 1)
  cuda.atomic.min(x, i, 6)
  cuda.atomic.max(x, i, 2)
  cuda.atomic.bor(x, i, 8)
  cuda.atomic.band(x, i, 13)
  cuda.atomic.bxor(x, i, 2)
  cuda.atomic.cas(x, i, 15, 0)
end

local Ball = {}
Ball.__index = Ball

function Ball:weight(depth)
  return depth > 0 and self.mass + self:weight(depth - 1) or 0
end

local balls =
  { setmetatable({ mass = 1 }, Ball), setmetatable({ mass = 0.5, tag = "light" }, Ball) }

local function records(x)
  local i, sum = cuda.index(), 0
  for _, ball in ipairs(balls) do
    sum = sum + ball:weight(math.min(x[i], 3)) * (ball.tag == "light" and 2 or 1)
  end
  x[i] = sum
end

local function vectors(x)
  local at = cuda.float2(x, 1) / 2
  return x, at.x + at.y
end

local sqrt2, e = math.sqrt(2), math.exp(0.5)

-- stylua: ignore
local rows = {
  { "acosh", { math.log(2) }, array { 1.25 } },
  { "asinh", { math.log(2) }, array { 0.75 } },
  { "atanh", { math.log(3) / 2 }, half },
  { "sinh", { (e - 1 / e) / 2 }, half },
  { "cosh", { (e + 1 / e) / 2 }, half },
  { "tanh", { (e - 1 / e) / (e + 1 / e) }, half },
  { "expm1", { e - 1 }, half },
  { "log1p", { math.log(1.5) }, half },
  { "log2", { -1 }, half },
  { "log10", { math.log(0.5, 10) }, half },
  { "logaddexp", { math.log(e + 1) }, half, 0 },
  { "erf", { 0.5205 }, half },
  { "atan2", { math.pi / 4 }, half, half },
  { "hypot", { 1.3 }, half, 1.2 },
  { "rsqrt", { sqrt2 }, half },
  { "square", { 9, 1 }, pair },
  { "reciprocal", { 2 }, half },
  { "round", { 0 }, half },
  { "trunc", { 0 }, half },
  { "sign", { 1 }, half },
  { "signbit", { false }, half },
  { "copysign", { -0.5 }, half, -1 },
  { "nextafter", { 0.5 }, half, 1 },
  { "isnan", { false }, half },
  { "isinf", { false }, half },
  { "isfinite", { true }, half },
  { "clamp", { 2, 1 }, pair, 0, 2 },
  { "add", { 4, 2 }, pair, 1 },
  { "sub", { 2, 0 }, pair, 1 },
  { "div", { 6, 2 }, pair, half },
  { "pow", { 9, 1 }, pair, 2 },
  { "minimum", { 2, 1 }, pair, 2 },
  { "maximum", { 3, 2 }, pair, 2 },
  { "eq", { false, true }, pair, 1 },
  { "ne", { true, false }, pair, 1 },
  { "lt", { false, false }, pair, 1 },
  { "le", { false, true }, pair, 1 },
  { "ge", { true, true }, pair, 1 },

  { "complex", { 3, 0.5, 1, 0.5 }, pair, half },
  { "mul", { 0, 25 }, z, cuda.complex(4, 3), always = true },
  { "real", { 3 }, z },
  { "imag", { 4 }, z },
  { "conj", { 3, -4 }, z },
  { "angle", { math.atan(4, 3) }, z },
  { "sum", { 3, 4 }, z, { skipnan = true } },

  { "prod", { 6 }, v },
  { "mean", { 3, 2 }, m, 1 },
  { "var", { 1 }, pair },
  { "std", { 1 }, pair },
  { "max", { 4 }, m, { axes = { 1, 2 }, keepdims = true } },
  { "min", { 1 }, v },
  { "argmin", { 2 }, v },
  { "any", { true }, flags },
  { "all", { false }, flags },
  { "norm", { math.sqrt(10) }, pair },
  { "cumprod", { 3, 3, 6 }, v },
  { "allclose", { false }, v, w },
  { "dot", { 7 }, v, w },
  { "linspace", { 0, 0.5, 1 }, 0, 1, 3, "float32" },
  { "random.uniform", { 2 }, 2, see = size },
  { "random.normal", { 2 }, 2, see = size },
  { "random.permutation", { 1, 2, 3 }, 3, see = function(a) return a:sort() end },

  { "zeros_like", { 0, 0 }, pair },
  { "ones_like", { 1, 1 }, pair },
  { "empty_like", { 2 }, pair, see = size },
  { "full_like", { 7, 7 }, pair, 7 },
  { "meshgrid", { 3, 1, 0.5, 0.5 }, pair, half },
  { "tril", { 4, 0, 2, 2 }, m },
  { "triu", { 0, 2, 0, 0 }, m, 1 },
  { "diag", { 3, 0, 0, 1 }, pair },
  { "broadcast_to", { 3, 1, 3, 1 }, pair, { 2, 2 } },
  { "stack", { 4, 2, 2, 2 }, made(nil, function() return cuda.array(m[1]):unstack() end), 2 },
  { "unstack", { 4, 2, 2, 2 }, m, 2 },
  { "squeeze", { 0, 3, 0 }, picture },
  { "expand_dims", { 3, 1 }, pair, 2 },
  { "moveaxis", { 0, 3, 0 }, picture, 1, 2 },
  { "flip", { 2, 1, 3 }, v },
  { "roll", { 2, 3, 1 }, v, 1 },
  { "repeat_", { 3, 1, 1 }, pair, { 1, 2 } },
  { "tile", { 3, 1, 3, 1 }, pair, 2 },
  { "pad", { 3, 3, 1, 1 }, pair, 1, "edge" },
  { "sort", { 3, 2, 1 }, v, { descending = true } },
  { "argsort", { 2, 3, 1 }, v },
  { "topk", { 3, 2, 1, 3 }, v, 2 },
  { "put", { 7, 1, 7, 3, 1, 3 }, v, places, 7 },
  { "Array:assign", { 0, 1 }, pair, 0,
    made(nil, function() return { where = cuda.array(flags[1], "bool") } end) },
  { "take_along_axis", { 2, 3, 2 }, v, places },
  { "nonzero", { 1, 3 }, w },
  { "count_nonzero", { 2 }, w },
  { "searchsorted", { 3, 1, 2 }, { 1, 2, 3 }, v },
  { "isin", { false, true, true }, v, w },
  { "unique", { 1, 3, 2, 1, 2, 1, 2, 1, 2 }, places,
    { return_index = true, return_inverse = true, return_counts = true } },
  { "median", { 2 }, v },
  { "quantile", { 1.5, 3 }, v, { 0.25, 1 } },
  { "bincount", { 0, 1, 0, 5 }, places, v },
  { "cov", { 2, 0, 0, 0 }, m },
  { "diff", { -2, 1 }, v },
  { "interp", { 15 }, half, { 0, 1 }, { 10, 20 } },

  { "fft.fft", { 4, 0, 2, 0 }, pair },
  { "fft.ifft", { 3, 0, 1, 0 }, spectrum },
  { "fft.rfft", { 4, 0, 2, 0 }, pair },
  { "fft.rfft", { 4, 0, 2, 0 }, for_cufft, as = "plan", always = true },
  { "fft.irfft", { 3, 1 }, spectrum },
  { "fft.fftn", { 10, 0, 2, 0, 2, 0, 2, 0 }, m },
  { "fft.ifftn", { 3, 0, 1, 0 }, spectrum },
  { "fft.rfftn", { 10, 0, 2, 0, 2, 0, 2, 0 }, m },
  { "fft.irfftn", { 3, 1 }, spectrum },
  { "fft.fftfreq", { 0, 0.25, -0.5, -0.25 }, 4 },
  { "fft.rfftfreq", { 0, 0.5, 1 }, 4, 0.5 },
  { "fft.fftshift", { 2, 3, 1 }, v },
  { "fft.ifftshift", { 1, 2, 3 }, v },

  { "linalg.solve", { 1, -0.5 }, m, pair },
  { "linalg.lstsq", { 1, -0.5 }, m, pair, see = function(x) return x end, needs = lapack },
  { "linalg.inv", { 0.5, -0.5, -0.5, 1 }, m },
  { "linalg.pinv", { 0.5, -0.5, -0.5, 1 }, m, needs = lapack },
  { "linalg.matrix_rank", { 2 }, m, needs = lapack },
  { "linalg.det", { 4 }, m },
  { "linalg.slogdet", { 1, math.log(4) }, m },
  { "linalg.matrix_power", { 20, 12, 12, 8 }, m, 2 },
  { "linalg.cholesky", { 2, 0, 1, 1 }, m },
  { "linalg.qr", { 1, 0, 0, 1, 4, 0, 0, 1 }, diagonal, see = sizes, needs = lapack },
  { "linalg.svd", { 1, 0, 0, 1, 4, 1, 1, 0, 0, 1 }, diagonal, see = sizes, needs = lapack },
  { "linalg.svdvals", { 4, 1 }, diagonal, needs = lapack },
  { "linalg.eigh", { 1, 4, 0, 1, 1, 0 }, diagonal, see = sizes, needs = lapack },
  { "linalg.eigvalsh", { 1, 4 }, diagonal, needs = lapack, always = true },
  { "linalg.matrix_norm", { 6 }, m, { ord = 1 } },
  { "linalg.vector_norm", { 6 }, v, { ord = 1 } },
  { "linalg.trace", { 6 }, m },
  { "linalg.diagonal", { 4, 2 }, m },
  { "linalg.outer", { 1.5, 0.5 }, pair, half },
  { "linalg.cross", { 2, -4, -1 }, v, w },
  { "linalg.vecdot", { 14, 8 }, m, pair },
  { "linalg.tensordot", { 18 }, m, diagonal },

  { "image.convolve", { 3, 6, 9 }, picture, { { 1, 2, 3 } }, { edge = 0 } },
  { "image.gaussian", { 0, 3, 0 }, picture, 0.15 },
  { "image.box", { 1, 1, 1 }, picture, 3 },
  { "image.sobel", { 12, 0, -12 }, picture, 2 },
  { "image.median", { 0, 0, 0 }, picture, 3 },
  { "image.erode", { 0, 0, 0 }, picture, 3 },
  { "image.dilate", { 3, 3, 3 }, picture, { 1, 3 } },
  { "image.opening", { 0, 0, 0 }, picture, 3 },
  { "image.closing", { 3, 3, 3 }, picture, 3 },
  { "image.resize", { 0, 3, 0, 0, 3, 0 }, picture, { 2, 3 } },
  { "image.label", { 1, 0, 2, 2 }, array { { 1, 0, 1 } } },

  { "image.encode", { true }, array({ { 7, 9 } }, "uint8"), "jpeg", see = length },
  { "image.decode", { 7, 9 }, png },
  { "npz.save", { 1, 2 }, scratch "npz", named, see = file "npz", needs = core.load_libzip },
  { "npz.load", { 3, 1 }, saved "npz", see = field "a", needs = core.load_libzip, always = true },
  { "safetensors.save", { 1, 2 }, scratch "safetensors", named, needs = dkjson,
    see = file "safetensors" },
  { "safetensors.load", { 3, 1 }, saved "safetensors", { dtype = "float64" }, needs = dkjson,
    see = field "a" },

  { "Kernel:call", { 17, 19 }, kernel(warps, two_threads), pair, as = "warps" },
  { "Kernel:call", { 21, 22 }, kernel(blocks, two_threads), pair, as = "blocks" },
  { "Kernel:call", { 14, 0, 14 }, kernel(atomics), places, as = "atomics" },
  { "Kernel:call", { 6, 2 }, kernel(records), pair, as = "records", always = true },
  { "Kernel:source", { true }, kernel(blocks, two_threads), pair, see = length },
  { "map", { 3, 1, 2, 1 }, vectors, pair },
  { "mapreduce", { 8, 4 }, twice, "max", m, { axis = 1 } },
  { "scan", { 1, 1, 2 }, math.max, w },
  { "bool", { true }, 2 },
  { "complex64", { 1, 0 }, 1 },
  { "complex128", { 1, 0 }, 1 },

  { "Kernel:analyze", { 1 }, scale, pair, 2, always = true,
    see = stores },
  { "Kernel:tune", { 1, true }, scale, tuning, pair, 2, see = choices, always = true },
  { "Kernel:sass", { true }, scale, see = length, needs = nvdisasm },
  { "compile", { "\127ELF" }, empty, as = "cubin",
    see = function(compiled) return compiled.cubin:sub(1, 4) end },
  { "benchmark", { 5 }, scale, pair, 2, see = field "runs" },

  { "world", { 1 }, { timeout = 60 }, see = field "size" },
  { "communicator", { 0 }, { rank = 0, size = 1 }, see = field "rank" },
  { "communicator_id", { true }, see = length },
  { "Communicator:share", { 1, 3 }, ranks, 5 },
  { "Communicator:allreduce", { 1.5, 0.5 }, ranks, pair, "mean", always = true },
  { "Communicator:reducescatter", { 4, 2 }, ranks, m },
  { "Communicator:allgather", { 3, 1, 0, 0 }, ranks, pair },
  { "Communicator:alltoall", { 3, 0 }, ranks, pair },
  { "Communicator:broadcast", { 3, 1 }, ranks, pair, 0 },
  { "Communicator:send", { 3, 1 }, ranks, pair, 1 },
  { "Communicator:receive", { 0, 0 }, ranks, pair, 1 },
  { "Communicator:group", { 3, 1 }, ranks, twice, pair },
  { "Communicator:barrier", {}, ranks },
  { "Communicator:free", {}, ranks },

  { "Module:kernels", { "k" }, module },
  { "Module:done", { true }, module },
  { "Module:await", { "k" }, compiling, see = function(done) return done:kernels() end },
  { "Kernel:attributes", { true }, scale, see = function(all) return all.max_threads > 0 end },
  { "Stream:done", { true }, made("stream", cuda.stream) },
  { "Event:done", { true }, made("event", cuda.event) },
  { "Device:use", { 0 }, device, see = function() return cuda.device().id end },
  { "Device:attributes", { "table" }, device, see = type },
  { "devices", { 0 }, as = "list", see = function(all) return all[1].id end },
  { "backend", { "string" }, see = type },
  { "show", { true }, picture, { format = "svg" }, see = length },
  { "help", {}, "Event:free" },
  { "eval", { 3, 1 }, pair },
  { "available", { "boolean" }, see = type },
  { "info", { true }, see = function(info) return length(tostring(info)) end },
}

for name in ("abs exp log sin cos tan asin acos atan floor ceil"):gmatch "%S+" do
  rows[#rows + 1] = { name, { math[name](0.5) }, half }
end
for name in ("int8 int16 int32 int64 uint8 uint16 uint32 uint64"):gmatch "%S+" do
  rows[#rows + 1] = { name, { 2 }, 2.5 }
end
for name in ("float16 bfloat16 float32 float64"):gmatch "%S+" do
  rows[#rows + 1] = { name, { 2.5 }, 2.5 }
end

local functions = { rows = rows }

function functions.step_name(row)
  return row[1] .. (row.as and "-" .. row.as or "")
end

-- The rows marked `always`, and every `every`th of the others, from a place that `seed` chooses.
function functions.share(seed, every)
  local share = {}
  for i, row in ipairs(rows) do
    share[#share + 1] = (row.always or (i + seed) % every == 0) and row or nil
  end
  return share
end

-- The row's function, which is loaded by then unless it is a method.
function functions.find(row)
  local method, fn = row[1]:match ":(.*)", cuda
  if method then
    return function(self, ...)
      if method == "call" then
        return self(...)
      end
      return self[method](self, ...)
    end
  end
  for part in row[1]:gmatch "[^.]+" do
    fn = fn[part]
  end
  return fn
end

-- The row's arguments. `other` may give an object for a class, in the place of a new one.
function functions.arguments(row, other)
  local list = table.move(row, 3, #row, 1, {})
  for i, value in ipairs(list) do
    if getmetatable(value) == Made then
      list[i] = other and other(value.class) or value.make(table.unpack(value))
    end
  end
  return list
end

-- With a clock that leaps, cuda.benchmark makes its fewest runs.
local seconds = 0
function core.clock()
  seconds = seconds + 1
  return seconds
end

return functions
