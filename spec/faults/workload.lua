-- Steps that together touch the whole API, for spec/hosts/faults.c. Each checks its own results and
-- may be run twice in one state. Given the name of a step, or of a row of functions.lua, this gives
-- that step; else the names of the steps here.
local wanted, host = ...
local cuda
local steps = {}

local function same(expected, actual)
  if type(expected) ~= "table" or type(actual) ~= "table" then
    assert(expected == actual, "WRONG RESULT")
    return
  end
  assert(#expected == #actual, "WRONG RESULT")
  for key, value in pairs(expected) do
    same(value, actual[key])
  end
end

-- An injected failure may take the place of the error that is meant.
local function fails(text, fn, ...)
  local ok, message = pcall(fn, ...)
  assert(not ok, "WRONG RESULT")
  if not message:find(text, 1, true) then
    error(message, 0)
  end
end

local function scratch(name)
  return assert(os.getenv "CUDALUA_TEST_FOLDER") .. "/" .. name
end

local saxpy_source = [=[
__global__ void saxpy(float a, const float *x, float *y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}]=]

function steps.open()
  cuda = host.open()
  same({ 1, 2 }, cuda.array({ 1, 2 }):totable())
end

function steps.devices()
  same("emulator", cuda.backend())
  same(2, #cuda.devices())
  local device = cuda.device(1)
  same(true, device.peak_bandwidth > 0 and next(device:attributes()) ~= nil)
  local there = cuda.array({ 1, 2, 3 }):copy { device = 1 }
  same({ 1, { 1, 2, 3 } }, { there.device, there:copy({ device = 0 }):totable() })
  cuda.configure { memory_limit = 1 << 20 }
  fails("limit", cuda.empty, 1 << 20)
  cuda.trim()
  same(1 << 20, cuda.memory().limit)
end

function steps.arrays()
  local m <close> = cuda.array({ { 1, 2, 3 }, { 4, 5, 6 } }, "int32")
  m[1][2] = 7
  m:slice({}, 3):assign(0)
  same({ { 1, 4 }, { 7, 5 }, { 0, 0 } }, m:transpose():totable())
  same({ 1, 4, 7, 5, 0, 0 }, m:transpose():reshape(6):astype("float64"):totable())
  same("abcd", cuda.frombytes("abcd", "uint8"):reinterpret("int32"):tobytes())
  same(true, tostring(m):find "int32" ~= nil)
  m:slice({}, { 2, 3 }):assign(m:slice({}, { 1, 2 }))
  same({ 4, 4, 5 }, m[2]:totable())
end

function steps.scopes()
  local kept
  local results = cuda.scope(function()
    for _ = 1, 20 do
      cuda.empty(1)
    end
    kept = cuda.keep(cuda.array { 1, 2 })
    return cuda.scope(function()
      return { cuda.array({ { 3 }, { 4 } })[2] }
    end)
  end)
  same({ { 1, 2 }, { 4 } }, { kept:totable(), results[1]:totable() })
end

function steps.fused()
  cuda.configure { fuse = true }
  local a = cuda.array { { 1, 2 }, { 3, 4 } }
  local view, doubled = a[2], a * 2
  local centred = doubled - doubled:min(2, { keepdims = true })
  view:assign(view * 2 + 1)
  local graph = cuda.graph(function()
    a:assign(a * 2 + 1)
  end)
  graph()
  same({ { 3, 5 }, { 15, 19 } }, a:totable())
  a:free()
  same({ { { 0, 2 }, { 0, 2 } }, { { 2, 4 }, { 6, 8 } } }, { centred:totable(), doubled:totable() })
end

function steps.kinds_of_storage()
  for _, options in ipairs { { memory = "pinned" }, { memory = "managed" }, { pitched = true } } do
    local a = cuda.full({ 2, 3 }, 5, options)
    if options.memory == "managed" then
      a:prefetch()
    end
    same({ 5, 5, 5 }, a:copy()[2]:totable())
  end
end

function steps.large_copy()
  local bytes = ("0123456789abcdef"):rep(5 << 18)
  same(bytes, cuda.frombytes(bytes, "uint8"):tobytes())
end

function steps.launch()
  local saxpy = cuda.kernel(saxpy_source)
  local y, m = { 1, 1, 1 }, cuda.ones { 3, 2 }
  saxpy(2, cuda.array { 1, 2, 3 }, y, 3)
  saxpy:with { block = 32 }(1, y, m:slice({}, 2), 3)
  same({ { 1, 4 }, { 1, 6 }, { 1, 8 } }, m:totable())
  same(1, saxpy:config(1, y, y, 3).grid[1])
  same(true, saxpy:attributes().max_threads > 0 and saxpy:occupancy().block > 0)
  fails("argument 4", saxpy, 1, y, y, 2.5)
end

-- A warning is given once for each name.
local launches = 0
function steps.launch_from_code()
  launches = launches + 1
  local m = cuda.compile [=[
#define X (blockIdx.x * blockDim.x + threadIdx.x)
__global__ void bare(int *a) { a[X] = 1; }
__global__ void counted(int *a, const int *n) { if (X < *n) atomicAdd(a, 1); }]=]
  local a, count, warning = cuda.zeros(1031, "int32"), { 0 }, nil
  m:kernel "bare"(a)
  same(("\1\0\0\0"):rep(1031), a:tobytes())
  fails("not launched", m:kernel("bare"):with { grid = 9, block = 128 }, a)
  cuda.configure {
    warn = function(text)
      warning = text
    end,
  }
  m:kernel("counted"):with { name = "run " .. launches }(count, { 1 })
  same({ 1 }, count)
  same("string", type(warning))
end

function steps.repeated_launch()
  local saxpy, x, y = cuda.kernel(saxpy_source), cuda.ones(3), cuda.zeros(3)
  for a = 1, 6 do
    saxpy(a, x, y, 3)
  end
  same({ 21, 21, 21 }, y:totable())
end

function steps.compile()
  cuda.configure { cache = false }
  local source =
    '#include <stdint.h>\n#include "k.h"\n__global__ void k(int32_t *a) { *a = K + J; }'
  local k = cuda.kernel(source, { headers = { ["k.h"] = "#define K 3" }, defines = { J = 4 } })
  local out = { 0 }
  k(out)
  same(7, out[1])
end

function steps.compile_in_background()
  local out = { 0 }
  cuda.compile("__global__ void k(int *a) { *a = 7; }", { async = true }):await():kernel "k"(out)
  same(7, out[1])
end

local function one_of_each()
  local saxpy, a, gone, s = cuda.kernel(saxpy_source), cuda.ones(3), cuda.ones(3), cuda.stream()
  local objects = {
    saxpy:with { stream = s },
    saxpy.module,
    a,
    gone:slice { 1, 2 },
    s,
    cuda.zeros(2, cuda.struct { { "mass", "float" } }),
    cuda.event():record(s),
    cuda.texture(a),
    cuda.graph(function()
      saxpy(1, a:copy(), a, 3)
    end),
  }
  gone:free()
  return objects
end

-- As when Lua has no memory to call a finalizer.
function steps.lost_finalizers()
  for _, object in ipairs(one_of_each()) do
    debug.setmetatable(object, nil)
  end
  collectgarbage()
end

-- Lua never finalizes what is made while it closes.
function steps.made_while_closing()
  one_of_each()
  debug.getregistry()[{}] = setmetatable({}, { __gc = one_of_each })
end

function steps.compile_into_cache()
  local folder = scratch "cache"
  os.execute("rm -rf " .. folder)
  cuda.configure { cache = folder }
  same("saxpy", cuda.kernel(saxpy_source).name)
  same("saxpy", cuda.kernel(saxpy_source).name)
end

function steps.compile_error()
  fails("undefined", cuda.kernel, "__global__ void k(int *a) { *a = missing; }")
end

function steps.modules()
  local m = cuda.compile [=[
    __constant__ int base[2];
    template <class T> __global__ void fill(T *a) { a[threadIdx.x] = base[1]; }
    extern "C" __global__ void plain(int *a) { *a = 9; }]=]
  m:global("base"):assign { 1, 2 }
  local out = { 0, 0 }
  m:kernel "fill<double>"(out)
  same({ 2, 2 }, out)

  local file <close> = assert(io.open(scratch "plain.ptx", "w"))
  assert(file:write(m.ptx):flush())
  cuda.load(scratch "plain.ptx"):kernel("plain", "int*")(out)
  same(9, out[1])
end

function steps.whole_program()
  local file <close> = assert(io.open(scratch "program.cu", "w"))
  assert(
    file:write("#include <iostream>\n", saxpy_source, "int main() { std::cout << 1; }"):flush()
  )
  same({ "saxpy" }, cuda.load(scratch "program.cu"):kernels())
  local both =
    "#define K(k) template <int N> __global__ void k() {} void run() { k<1><<<1, 1>>>(); }"
  same({ "go<int N>()" }, cuda.compile(both .. "\nK(go)"):templates())
end

function steps.structs()
  local m = cuda.compile [=[
    struct Body { float3 at; int ids[2]; };
    __global__ void put(Body *to, Body body) { to[threadIdx.x] = body; }]=]
  local bodies = cuda.zeros(2, m:type "Body")
  m:kernel "put"(bodies, { at = { 1, 2, 3 }, ids = { 4, 5 } })
  same({ { 4, 5 }, { 4, 5 } }, bodies:field("ids"):totable())
  local points = cuda.array({ { mass = 1 } }, cuda.struct { { "mass", "float" } })
  points[1].mass = 2
  same({ { mass = 2 } }, points:totable())
end

function steps.checked()
  local saxpy = cuda.kernel(saxpy_source, { checked = true, timeout = 60 })
  local y = cuda.ones(3)
  saxpy(2, y, y, 3)
  same({ 3, 3, 3 }, y:totable())
  fails("past its 3 elements", saxpy, 2, y, y, 4)
end

-- The guarded code that a GPU runs in checked mode.
function steps.guards()
  local hooks = require "spec.hooks"
  local _ <close> = setmetatable({}, {
    __close = function()
      hooks.emulate_guards(false)
    end,
  })
  hooks.emulate_guards(true)
  local fill = cuda.kernel(
    [=[__device__ int base = 1;
    __device__ __noinline__ int depth(int *n) { int m = *n - 1; return m < 0 ? 0 : 1 + depth(&m); }
    __global__ void fill(const unsigned long long *rows, int n) {
      free(malloc(4));
      for (int i = 0; i < n; i++) ((int *)rows[0])[i] = base + depth(&n);
    }]=],
    { checked = true }
  )
  local x = cuda.zeros(2, "int32")
  local rows = cuda.array({ x.address }, "uint64")
  fill(rows, 1)
  same({ 2, 0 }, x:totable())
  cuda.graph(function()
    fill(rows, 2)
  end)()
  same({ 3, 3 }, x:totable())
  fails("past its 2 elements", fill, rows, 3)
end

function steps.streams()
  local saxpy = cuda.kernel(saxpy_source)
  local a, s, t, before, after =
    cuda.ones(3), cuda.stream(), cuda.stream(), cuda.event(), cuda.event()
  before:record(s)
  s:run(saxpy, 1, a, a, 3)
  after:record(s)
  t:wait(after)
  t:run(saxpy, 1, a, a, 3)
  local waiter = coroutine.wrap(function()
    t:await()
    return "done"
  end)
  t:synchronize()
  same("done", waiter())
  same({ true, { 4, 4, 4 } }, { before:elapsed(after) >= 0, a:totable() })
  same(true, cuda.time(saxpy, 1, a, a, 3) >= 0)
  same("saxpy", cuda.profile(saxpy, 1, a, a, 3)[1].name)
end

function steps.graphs()
  local saxpy, a = cuda.kernel(saxpy_source), cuda.ones(3)
  local graph <close> = cuda.graph(function()
    saxpy(1, a:copy(), a, 3)
  end)
  graph()
  graph()
  same({ 4, 4, 4 }, a:totable())
  fails("cannot be recorded", cuda.graph, function()
    return a[1]
  end)
end

function steps.textures()
  local source =
    "__global__ void k(cudaTextureObject_t t, float *a) { *a = tex2D<float>(t, 1, .5); }"
  local texture <close> = cuda.texture(cuda.array { { 2, 4 } }, { filter = "linear" })
  local out = { 0 }
  cuda.kernel(source)(texture, out)
  same(3, out[1])
end

function steps.arithmetic()
  local m = cuda.array { { 1, 4 }, { 9, 16 } }
  same({ { 3, 8 }, { 7, 12 } }, (2 * m:sqrt() + m[1]):totable())
  same({ 0, 4 }, cuda.where(m[1]:gt(2), m[1], 0):totable())
  same({ 30, { 5, 25 }, 4 }, { m:sum(), m:sum(2):totable(), m:argmax() })
end

function steps.order()
  local a = cuda.array({ 3, 1, 2 }, "int32")
  same({ { 3, 4, 6 }, { 1, 2, 3 } }, { a:cumsum():totable(), a:take(a:argsort()):totable() })
  same({ 3, 2 }, a:filter(a:gt(1)):totable())
  same({ 1, 2 }, a:histogram(2, 1, 3):totable())
  same(6, #cuda.concat { a, a })
end

function steps.generators()
  local m = cuda.range(1, 4, "float32"):reshape { 2, 2 }
  same({ { 1, 2 }, { 3, 4 } }, m:matmul(cuda.eye(2)):totable())
  cuda.random.seed(1)
  same({ 5, 5 }, cuda.random.integers(5, 5, 2):totable())
end

function steps.lua_kernels()
  local k, a = 2, cuda.array { 1, 2, 3 }
  cuda.kernel(function(x)
    local i = cuda.index()
    x[i] = k * x[i]
  end)(a)
  same({ 2, 4, 6 }, a:totable())
  local function square(x)
    return x * x
  end
  same({ { 4, 16, 36 }, 56 }, { cuda.map(square, a):totable(), cuda.mapreduce(square, "sum", a) })
  local rows = { { 0, 0 }, { 0, 0 } }
  cuda.kernel(function(m)
    m[1][1], m[2][2] = 1, 0.5
  end)(rows)
  same({ { 1, 0 }, { 0, 0.5 } }, rows)
end

function steps.files()
  local pixels = { { 0, 255 }, { 128, 7 } }
  local a = cuda.array(pixels, "uint8")
  cuda.npy.save(scratch "a.npy", a)
  same(pixels, cuda.npy.load(scratch "a.npy"):totable())
  cuda.plot(a[1], { file = scratch "a.svg" })
end

function steps.pictures()
  local pixels = { { 0, 255 }, { 128, 7 } }
  local a = cuda.array(pixels, "uint8")
  cuda.image.save(scratch "a.png", a)
  same(pixels, cuda.image.load(scratch "a.png"):totable())
  cuda.image.save(scratch "a.jpg", a)
  same({ 2, 2 }, cuda.image.load(scratch "a.jpg").shape)
  cuda.show(a, { file = scratch "b.png" })
end

function steps.embedding()
  local a = cuda.array { 1, 2 }
  host.use_default_stream()
  same({ { 1, 2 }, { 1, 2 } }, { host.lend_back(a):totable(), host.through_dlpack(a):totable() })
end

local function is_array(value)
  return require("cudalua.core").class_of(value) == "array"
end

-- Adds the numbers of arrays, lists and complex numbers to `list`, and other values as they are.
local function flatten(list, value)
  if type(value) == "userdata" then
    return flatten(list, is_array(value) and { value:totable() } or { value.re, value.im })
  elseif type(value) ~= "table" then
    list[#list + 1] = value
    return list
  end
  for _, item in ipairs(value) do
    flatten(list, item)
  end
  return list
end

local function row_step(functions, row)
  local fn, see = functions.find(row), row.see or table.pack
  cuda.empty(1) -- other steps fail the start of the device
  return function()
    local arguments = functions.arguments(row)
    local seen = flatten({}, { see(fn(table.unpack(arguments))) })
    for _, argument in ipairs(#seen == 0 and arguments or {}) do
      flatten(seen, is_array(argument) and argument or nil)
    end
    for i, number in ipairs(row[2]) do
      local is_near = type(seen[i]) == "number" and math.abs(seen[i] - number) < 1e-4
      seen[i] = is_near and number or seen[i]
    end
    same(row[2], seen)
  end
end

if not wanted then
  local names = {}
  for name in pairs(steps) do
    names[#names + 1] = name
  end
  table.sort(names)
  return names
end

-- Lua's own buffers never work again if memory runs out while the first large one is made.
assert(("x"):rep(1 << 16))

if wanted ~= "open" then
  cuda = host.open()
end
if not steps[wanted] then
  local functions = require "spec.faults.functions"
  for _, row in ipairs(functions.rows) do
    if functions.step_name(row) == wanted then
      steps[wanted] = row_step(functions, row)
    end
  end
end
local step, broke_off = assert(steps[wanted], "no such step"), false
return function()
  -- A step that broke off may have left a queued kernel, whose complaint comes at the next wait.
  if broke_off and cuda then
    pcall(cuda.synchronize)
  end
  broke_off = true
  step()
  broke_off = false
end
