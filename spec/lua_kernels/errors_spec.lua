local cuda = require "cudalua"
local kernels = require "spec.lua_kernels.support"
local support = require "spec.support"

describe("what cannot run on a GPU is an error with its line and a way out:", function()
  -- stylua: ignore
  local cases = {
    { "coroutine.wrap(print)()", "coroutines cannot run on a GPU" },
    { "local c <close> = nil", "use a plain local" },
    { "x[1] = os.time()", "'os.time'", "cannot run on a GPU" },
    { "total = x[1]", "cannot assign to a global", "write the result to an array" },
    { "options = 1", "cannot assign to 'options'" },
    { "x[1] = misspelt + 1", "arithmetic on nil ('misspelt')" },
    { "x[1] = math.sine(1)", "attempt to call nil ('math.sine')" },
    { "x[1] = x + 1", "index it down to a number" },
    { "x[1] = x[1][2]", "attempt to index a number" },
    { "x[1] = x:sum()", "not 'sum'" },
    { "x[1] = cuda.sum(x)", "cuda.sum cannot run inside a kernel" },
    { "x[1] = cuda.random.uniform(1)", "use math.random" },
    { "x[1] = cuda.sqrt(1, 2)", "takes 1" },
    { "math.randomseed(1)", "cuda.random.seed" },
    { "x[1] = true", "needs a number, got a boolean", "and 1 or 0" },
    { "x.size = 0", "cannot be assigned" },
    { "x[1] = #x[1]", "attempt to get the length of a number" },
    { "x[1].v = 1", "attempt to index a number" },
    { "print(x)", "attempt to print an array" },
    { "x[1] = select(0, 1)", "index out of range" },
    { "x[1] = x == m and 1 or 0", "are the same one" },
    { "local a, b, c, d = cuda.index()", "at most 3" },
    { "local a, b = cuda.index() local c = cuda.index()", "call it once" },
    { "cuda.index(1)", "takes no arguments" },
    { "x[1] = cuda.threadIdx.w", "x, y and z" },
    { "cuda.shared(x[1])", "must be known before the kernel runs" },
    { "cuda.shared(0)", "positive integers" },
    { "cuda.shared(20000)", "over the limit of 49152" },
    { "cuda.shared(4, 'real')", "needs a dtype", "real" },
    { "cuda.atomic.add(x[1], 1)", "needs an array and then the index" },
    { "cuda.atomic.add(m, 1, 1)", "an index for each axis" },
    { "cuda.atomic.bor(x, 1, 1)", "does not work on float32" },
    { "return x[1]", "has no result", "cuda.map" },
  }
  for _, case in ipairs(cases) do
    it(case[1], function()
      local arguments = { cuda.ones(2), cuda.ones { 2, 2 } }
      kernels.fails(kernels.of("x, m", case[1]), arguments, "user.lua:2: ", table.unpack(case, 2))
    end)
  end

  it("a function that is too large once its calls are inlined", function()
    local lines = { "local function f0(v) return v * v + 1 end" }
    for n = 1, 30 do
      lines[n + 1] = ("local function f%d(v) return f%d(v) + f%d(v + 1) end"):format(
        n,
        n - 1,
        n - 1
      )
    end
    local kernel = kernels.of("x", table.concat(lines, "\n") .. " x[1] = f30(x[1])")
    kernels.fails(kernel, { cuda.ones(1) }, "over the limit of 50000 instructions")
  end)

  it("tables that nest deeper as a loop runs", function()
    local kernel =
      kernels.of("x", "local t = {} while x[1] > 0 do t = { rest = t } end x[1] = t.rest.n")
    kernels.fails(kernel, { cuda.ones(1) }, "user.lua:2: ")
  end)

  it("a device function outside a kernel", function()
    support.fails(cuda.index, "cuda.index works only inside a kernel")
    support.fails(function()
      return cuda.threadIdx.x
    end, "errors_spec.lua:", "cuda.threadIdx.x works only inside a kernel")
  end)
end)

describe("an error while a kernel runs", function()
  local faulty = kernels.of(
    "case, n, x, bytes, halves, m",
    [[local i = cuda.index()
      if case == 1 then x[i] = x[i + n] end
      if case == 2 then m[1][n] = 5 end
      if case == 3 then bytes[i] = n / 2 end
      if case == 4 then bytes[i] = n end
      if case == 5 then x[i] = 1 // n end
      if case == 6 then assert(n > 0, "n must be positive") end
      if case == 7 then error "given up" end
      if case == 8 then for j = 1, 2, n do x[j] = 5 end end
      if case == 9 then x[n / 2] = 5 end
      if case == 10 then x[i] = ({ 1, 2 })[n] end
      if case == 11 then x[i] = n * 1e300 end
      if case == 12 then halves[i] = n end
      if case == 13 then x[i] = 1 + (n > 0 and n or nil) end]]
  )
  -- stylua: ignore
  local cases = {
    { 2, "index 3 is out of range for 'x', which has 2 elements" },
    { 0, "index 0 is out of range for 'm', which has 3 elements on axis 2" },
    { 5, "'bytes' holds uint8, which needs an integer, got 2.5" },
    { 256, "'bytes' holds uint8, and 256 does not fit it" },
    { 0, "attempt to perform 'n//0'" },
    { 0, "n must be positive" },
    { 0, "given up" },
    { 0, "'for' step is zero" },
    { 3, "index 1.5 of 'x' is not an integer" },
    { 3, "index 3 is out of range for a table of 2 elements" },
    { 2, "'x' holds float32, and 2e+300 does not fit it" },
    { 70000, "'halves' holds float16, and 70000 does not fit it" },
    { 0, "attempt to perform arithmetic on nil" },
  }
  for number, case in ipairs(cases) do
    it("comes at the next wait, and harms nothing: " .. case[2], function()
      local x, bytes = cuda.ones(2), cuda.ones(2, "uint8")
      faulty:with { extent = 1 }(
        number,
        case[1],
        x,
        bytes,
        cuda.ones(2, "float16"),
        cuda.ones { 2, 3 }
      )
      support.fails(cuda.synchronize, ("user.lua:%d: %s"):format(number + 2, case[2]))
      assert.same({ { 1, 1 }, { 1, 1 } }, { x:totable(), bytes:totable() })
    end)
  end

  it("names the first wrong index of a loop, though it is tested before the loop", function()
    local sum = kernels.of(
      "x, from, to",
      [[
      local s = 0
      for k = from, to do s = s + x[k + 1] end
      for k = to, from - 1, -1 do s = s + x[k] end
      x[1] = s]]
    )
    local x = cuda.ones(10)
    assert.is_nil(sum:source(x, 1, 1):match "for %(;;%) (%b{})":find "lua_fail")
    kernels.fails(sum, { x, 1, 20 }, "user.lua:3: index 11 is")
    kernels.fails(sum, { x, -5, 20 }, "user.lua:3: index -4 is")
    kernels.fails(sum, { x, 0, 9 }, "user.lua:4: index 0 is")
    sum(x, 2, 9)
    assert.equal(8 + 9, x[1])
  end)

  it("names the first wrong index of several that are tested together", function()
    local store = kernels.of("x, i, j, k", "x[i][j][k] = 1")
    local x = cuda.zeros { 2, 3, 4 }
    kernels.fails(store, { x, 7, 8, 9 }, "user.lua:2: index 7 is")
    kernels.fails(store, { x, 2, 8, 9 }, "user.lua:2: index 8 is")
    kernels.fails(store, { x, 2, 3, 9 }, "user.lua:2: index 9 is")
    assert.equal(0, x:sum())
  end)

  it("comes from the call where it is checked", function()
    support.fails(function()
      kernels.of("x", "x[2] = 1", { checked = true })(cuda.ones(1))
    end, "errors_spec.lua:", "user.lua:2: index 2")
  end)

  it("is checked mode's to find with bounds = false", function()
    local kernel =
      kernels.of("x", "local i = cuda.index()\nx[i + 1] = 1", { bounds = false, checked = true })
    assert.is_nil(kernel:source(cuda.ones(1)):find "lua_fail")
    kernels.fails(kernel, { cuda.ones(4) }, "user.lua:3")
  end)

  it("leaves no block waiting at a barrier", function()
    local kernel =
      kernels.of("x", "x[cuda.index()] = 2 cuda.syncthreads()", { grid = 1, block = 64 })
    local x = cuda.ones(40)
    kernels.fails(kernel, { x }, "out of range")
    assert.equal(2, x[40])
  end)

  it("stops an endless loop at its timeout", function()
    local kernel = kernels.of("x", "while x[1] > 0 do\nx[2] = x[2] + 1 end", { timeout = 0.05 })
    kernels.fails(kernel, { cuda.ones(2) }, "user.lua:")
  end)
end)
