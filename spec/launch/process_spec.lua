local support = require "spec.support"

local hello = [[
local hello = cuda.kernel '__global__ void hello(int n) { printf("hello %d\\n", n); }'
hello(7)
]]

local busy = [[
local spin = cuda.kernel [=[
__global__ void spin(float *x, int turns) { for (int i = 0; i < turns; i++) x[0] = sinf(x[0]) + 1; }
]=]
keep = { cuda.ones(1000), cuda.ones(10):slice { 2, 3 }, cuda.stream() }
spin(keep[1], 20000)
spin:with { stream = keep[3] }(cuda.ones(1), 20000)
]]

-- The emulator catches a wild store, so there the driver is made to report what a GPU would.
local fault = [[
local poke = cuda.kernel("__global__ void poke(int *p) { p[1LL << 40] = 1; }", { bounds = false })
local fine = cuda.kernel "__global__ void fine(int *p) { p[0] = 1; }"
local x = cuda.zeros(4, "int32")
fine(x)
poke(x)
if cuda.backend() == "emulator" then
  require("spec.hooks").fail_driver_call(1, { result = "CUDA_ERROR_ILLEGAL_ADDRESS", sticky = true })
end
local _, first = pcall(x.totable, x)
]]

local endings = { "", "os.exit(0)", "os.exit(0, true)" }

describe("a process", function()
  it("shows its last kernel's printf through a pipe, however it ends", function()
    for _, ending in ipairs(endings) do
      assert.equal("hello 7\n", support.output(hello .. ending))
    end
  end)

  it("keeps a kernel's printf in order with Lua's output across a wait", function()
    local script = "print 'before'\n" .. hello .. "cuda.synchronize() print 'after'"
    assert.equal("before\nhello 7\nafter\n", support.output(script))
  end)

  it("ends quietly with live arrays and running kernels", function()
    for _, ending in ipairs(endings) do
      assert.same(
        { ok = true, code = 0, out = "", err = "" },
        support.run("warn '@on' " .. busy .. ending)
      )
    end
  end)

  it("explains an unchecked fault, repeats the cause, and ends quietly", function()
    for _, ending in ipairs(endings) do
      local result = support.run("warn '@on' " .. fault .. [[
        print(first)
        for _, later in ipairs { cuda.synchronize, function() cuda.empty(4, "int32") end, function() fine(x) end } do
          local ok, message = pcall(later)
          assert(not ok and message:find "CUDA_ERROR_ILLEGAL_ADDRESS" and message:find "poke at", message)
        end
      ]] .. ending, { env = { CUDALUA_CHECK = false } })
      assert.same({ true, "" }, { result.ok, result.err })
      support.contains(result.out, "CUDA_ERROR_ILLEGAL_ADDRESS", "CUDALUA_CHECK=1")
      assert.matches("fine at [^\n]*script.lua:4\n  poke at [^\n]*script.lua:5\n", result.out)
    end
  end)

  it("refuses work from a finalizer that runs after the module has closed", function()
    local script = [[
      local cuda, a, k
      late = setmetatable({}, { __gc = function()
        print(select(2, pcall(cuda.zeros, 1)), (pcall(a.totable, a)), (pcall(k, a)))
      end })
      cuda = require "cudalua"
      a, k = cuda.ones(1), cuda.kernel "__global__ void k(float *x) { *x = 2; }"
    ]]
    support.contains(support.output(script, { bare = true }), "has been closed", "false\tfalse")
  end)
end)
