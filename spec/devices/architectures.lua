-- Compiles the library's kernels to machine code for the architectures that are its arguments, such
-- as 61. It uses each kind of kernel on the emulator, then compiles the sources again for a GPU.
local cuda = require "cudalua"
local hooks = require "spec.hooks"

cuda.configure { backend = "emulator", fuse = false }

-- Between them, these dtypes take each branch on the size or the kind of an element.
for _, dtype in ipairs { "float32", "complex128" } do
  local m = cuda.eye(4):astype(dtype)
  cuda.linalg.inv(m:matmul(m))
  cuda.linalg.det(m)
  cuda.fft.fft(m)
end

for _, dtype in ipairs { "float32", "float64", "bfloat16", "uint8" } do
  local m = cuda.ones({ 4, 4 }, dtype)
  local row = m[1]
  m:matmul(m)
  cuda.where(m:gt(0), m, 0):sum()
  row:cumsum()
  row:sort()
  row:take(row:argsort())
  row:histogram(2, 0, 2)
  cuda.image.median(cuda.image.box(m, { 1, 2 }), dtype == "float32" and 3 or 2)
  row:sort { descending = true }
  row:median()
end
local a = cuda.ones { 4, 4 }
a:transpose():copy():astype("float16"):exp():argmax()
a[1]:filter(a[1]:gt(0))
a[1]:nonzero():bincount(a[1]):astype("uint8"):bincount()
a:var()
for _, dtype in ipairs { "complex64", "complex128" } do
  local z = cuda.ones(4, dtype)
  cuda.std(z:asinh() ^ z:tanh() / cuda.complex(1, 2), { skipnan = true })
end
cuda.image.label(cuda.image.resize(cuda.image.erode(a, 2), { 2, 2 }))
cuda.random.normal(4)
cuda.random.integers(1, 6, 4)
local picture = os.tmpname()
cuda.plot(cuda.ones(100000), { file = picture .. ".svg" })
assert(os.remove(picture) and os.remove(picture .. ".svg"))

local counts = cuda.zeros(4, "float64")
local in_lua = cuda.kernel(function(x, totals)
  local i = cuda.index()
  cuda.atomic.add(totals, 1, x[i] // 2 % 3 + math.random(6))
  cuda.atomic.max(totals, 2, cuda.warp.sum(x[i]))
  cuda.atomic.min(x, 1, math.random())
  if x[i] > 9 then
    print(x[i])
  end
end)
in_lua:with { grid = 1, block = 32 }(cuda.ones(32), counts)
local scene = { { kind = "lamp", size = 1 }, { kind = "wall", size = 2.5 } }
local function total_size(i)
  return i > #scene and 0 or total_size(i + 1) + (scene[i].kind == "wall" and scene[i].size or 0)
end
cuda.map(total_size, cuda.ones(1, "int32"))
for _, dtype in ipairs { "int32", "float64" } do
  cuda.kernel(function(x, z)
    local own, i = cuda.local_array(2, x.dtype), cuda.index()
    x[i] = cuda.block.cumsum(own[i % 2 + 1]) + cuda.block.min(cuda.warp.shuffle_up(x[i], 1))
    cuda.syncthreads()
    cuda.atomic.add(z, 1, cuda.exp(z[2] * cuda.random.normal()))
  end, { grid = 1, block = 4 })(cuda.ones(4, dtype), cuda.ones(2, "complex128"))
end
cuda.scan(cuda.add, cuda.ones({ 2, 2 }, "float3"), 2)
cuda.scan(math.max, a, 1)
cuda.ones({ 5, 2 }, "complex64"):cumprod(1)
cuda.ones(5, "bfloat16"):cumprod()
cuda.ones({ 2, 2 }):prod(1):argmin(1, { skipnan = true })

-- Fused kernels: elementwise, then reductions of everything, of columns, and of rows that are
-- short, that a warp or a block holds, and that are long.
cuda.configure { fuse = true }
local keep = { keepdims = true }
for _, length in ipairs { 3, 100, 4096, 100000 } do
  local m = cuda.ones({ 2, length }, length == 100 and "bfloat16" or "float32")
  local raised = (m - m:max(2, keep)):exp()
  local _ = {
    raised / raised:sum(2, keep),
    (m * m[1] + 1):sum(1),
    (m * 2):sum(),
    (m:slice({}, { 2, -1 }) - m:slice({}, { 1, -2 })) / 2,
  }
  cuda.synchronize()
end

-- The translator copies what a kernel needs out of these files.
local used = { ["kernels/lua_semantics.cuh"] = true, ["kernels/lua_threads.cuh"] = true }
for _, arch in ipairs(arg) do
  local modules = hooks.compile_all(arch)
  for _, module in ipairs(modules) do
    local log = module.log:gsub("nvrtc: warning: Architectures prior to [^\n]*\n?", "")
    assert(log == "", log)
    assert(module.ptx and module.ptx:find(".target sm_" .. arch), "this NVRTC lacks sm_" .. arch)
    for _, name in ipairs(module) do
      used[name] = true
    end
  end
  print(("sm_%s: %d modules, with NVRTC %s"):format(arch, #modules, cuda.info().nvrtc.version))
end
for name in io.popen("cd src && ls kernels/*"):lines() do
  assert(used[name], "nothing here uses src/" .. name)
end
