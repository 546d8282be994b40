local cuda = require "cudalua"
local kernels = require "spec.lua_kernels.support"
local support = require "spec.support"

local agree, each = kernels.agree, kernels.each

describe("a kernel in Lua", function()
  it("floors, wraps and shifts integers as Lua does", function()
    local inputs = { -7, 7, 0, -1, 63, 64, -64, math.maxinteger, math.mininteger }
    agree(function(x)
      return x // 2 + x % -3 * 10 + x // -1 + (x + 1) * x + (1 << x) + (-1 >> x) ~ math.abs(x)
    end, inputs, "int64")
  end)

  it("compares integers with floats exactly, and takes 0 as true", function()
    agree(function(x)
      return (x > 2.0 ^ 53 and 1 or 0)
        + (x == 2.0 ^ 53 and 2 or 0)
        + (2.0 ^ 63 > x and 4 or 0)
        + (x and 8)
    end, { 0, 1 << 53, (1 << 53) + 1, math.maxinteger }, "int64")
  end)

  it("has the whole of math, within CUDA's error", function()
    agree(function(x)
      local trigonometry = math.sin(x)
        + math.cos(x)
        + math.tan(x)
        + math.asin(x)
        + math.acos(x)
        + math.atan(x)
        + math.atan(x, -2)
      local logarithms = math.exp(x)
        + math.log(x)
        + math.log(x, 2)
        + math.log(x, 10)
        + math.log(x, 3)
        + math.log(8, x + 1)
      return trigonometry + logarithms + x ^ 1.5 + math.rad(x) * math.pi + math.sqrt(4)
    end, { 0.001, 0.25, 0.5, 0.99 }, "float64", 1e-13)
  end)

  it("keeps the sign of a zero that it chooses", function()
    agree(function(x)
      return 1 / math.min(0.0, x) + 1 / (x < 0 and x or 0.0)
    end, { -0.0, 0.0 })
  end)

  it("has math.frexp and math.ldexp", function()
    local old = require "math" --[[@as table]]
    if not old.frexp then
      return pending "this Lua is built without them"
    end
    agree(function(x)
      local fraction, exponent = old.frexp(x)
      return old.ldexp(fraction, exponent + 3) + exponent
    end, { 0, 0.75, -40 }, "float64", 1e-14)
  end)

  it("has the functions that Lua keeps for older programs", function()
    local old = require "math" --[[@as table]]
    if not old.pow then
      return pending "this Lua is built without them"
    end
    agree(function(x)
      return old.pow(x, 3) + old.tanh(x)
    end, { 0, 0.75, -40 }, "float64", 1e-14)
  end)

  it("gives exact whole powers", function()
    agree(function(x)
      return 10 ^ x + 3 ^ x
    end, { 0, 1, 2, 5, 15 })
  end)

  it("has the module's elementwise functions", function()
    agree(function(x)
      local chosen = cuda.where(cuda.gt(x, 1), cuda.clamp(x, 0, 2), cuda.pow(x, 2))
      local tests = (cuda.isnan(x) or cuda.ne(x, 0.5)) and 1 or 0
      return cuda.tanh(x) + cuda.erf(x) + cuda.round(x) + chosen + tests + cuda.abs(cuda.int32(x))
    end, { -1.5, 0.5, 2.5 }, "float64", 1e-14)
  end)

  it("keeps a float that math.floor cannot make an integer, until one is needed", function()
    agree(function(x)
      local cell = math.floor(x)
      return cell >= 1 and cell <= 9 and cell % 4 or cell * 0.5
    end, { 7.5, -0.5, 1e300, math.huge })
    support.fails(function()
      each(function(x)
        return math.floor(x) & 1
      end, { 1e300 })
    end, "1e+300 has no integer representation")
  end)

  it("casts as it does outside a kernel", function()
    local function cast(x)
      local narrow = cuda.uint8(x)
        + cuda.int16(x)
        + cuda.uint64(x) // 2 ^ 40
        + cuda.int8(cuda.bool(x))
      return narrow + cuda.float64(cuda.float16(x)) + cuda.float64(cuda.float32(x))
    end
    assert.equal(255 + 300 + 0 + 1 + 300.75 + 300.75, cast(300.75))
    agree(cast, { 0, -0.1, 300.75, -40000.5, 1e19, 1e300 })
    assert.same({ 44, -1, 0 }, { cuda.uint8(300), cuda.int32(0xffffffff), cuda.int32(0 / 0) })
    support.fails(function()
      cuda.int32(cuda.ones(1))
    end, ':astype("int32")')
  end)

  it("has optional numbers", function()
    agree(function(x)
      local found
      for divisor = 2, x - 1 do
        found = found or x % divisor == 0 and divisor or nil
      end
      return found and found * 10 or -1
    end, { 2, 9, 13, 35 }, "int64")
  end)

  it("has optional tables", function()
    agree(function(x)
      local nearest, last = nil, false
      for i = 1, x do
        local candidate = { distance = (i * 7) % 5, place = { i, -i } }
        if not nearest or candidate.distance < nearest.distance then
          nearest = candidate
        end
        last = i % 2 == 0 and { i }
      end
      return (nearest == nil and -1 or nearest.place[2] * #nearest.place)
        + (last and last[1] * 100 or 0)
    end, { 0, 1, 2, 4, 7 }, "int64")
  end)

  it("has closures, methods, varargs and several results", function()
    local function sum(...)
      local total = 0
      for _, value in ipairs { ... } do
        total = total + value
      end
      return total, select("#", ...)
    end
    agree(function(x)
      local counter = { count = 0 }
      function counter:add(n)
        self.count = self.count + n
      end
      for i = 1, x do
        counter:add(i)
      end
      local total, count = sum(x, table.unpack { counter.count, 5 })
      return total * count + (type(x) == "number" and math.type(x) == "integer" and 1 or 0)
    end, { 0, 1, 4 }, "int64")
  end)

  it("has small tables that alias, nest and take variable indices", function()
    agree(function(x)
      local grid, points = { { 1, 2 }, { 3, 4 } }, { { v = 1 }, { v = 2 } }
      local row = grid[x % 2 + 1]
      row[x // 2 % 2 + 1] = 10
      points[x % 2 + 1].v = 7
      local current, previous = { v = x }, { v = 1 }
      for _ = 1, x do
        current, previous = previous, current
        current.v = current.v + previous.v
      end
      return grid[1][1] + 2 * grid[1][2] + 3 * grid[2][1] + #row * points[1].v + current.v * 100
    end, { 0, 1, 2, 3, 6 }, "int64")
  end)

  it("chooses among rows, lists and closures as it runs", function()
    local function adder(n)
      return function(v)
        return v + n
      end
    end
    local lists = { { 1, 2 }, { 3, 4, 5 } }
    agree(function(x)
      local add = x > 1 and adder(x) or adder(-1)
      local pair = { { 0, 0 }, { 0, 0 } }
      local chosen = pair[x % 2 + 1]
      for i = 1, x do
        chosen[2] = chosen[2] + i
      end
      return add(#lists[x % 2 + 1]) + pair[1][2] * 10 + pair[2][2] * 100
    end, { 0, 1, 2, 3 }, "int64")
  end)

  it("sums from an integer 0 in the precision of the array", function()
    local total = cuda.kernel(function(out, a)
      local s = 0
      for i = 1, #a do
        s = s + a[i]
      end
      out[1] = s
    end)
    local out = cuda.zeros(1, "float64")
    for dtype, added in pairs { float32 = 0, float64 = 2, int32 = 2 } do
      total(out, cuda.array({ 1 << 24, 1, 1 }, dtype))
      assert.equal((1 << 24) + added, out[1])
    end
  end)

  it("adapts literals to float32 data, and keeps scalars alone in float64", function()
    local tenth = string.unpack("f", string.pack("f", 0.1))
    local step = 0.1
    assert.same(
      { tenth },
      each(function(x)
        return x * step
      end, { 1 }, "float32", "float64")
    )
    assert.same(
      { 0.1 * 3 },
      each(function()
        return step * 3
      end, { 1 }, "float32", "float64")
    )
    assert.same(
      { 0.1 },
      each(function(x)
        return cuda.float64(x) * 0.1
      end, { 1 }, "float32", "float64")
    )
  end)

  it("prints as Lua does", function()
    local script = [[
      local function show(x) print("x is 100% \"$1\"", x, x / 2, x + 0.0, 1e100 * x, x > 1, nil, math.tointeger(x / 2), math.tointeger(x / 3)) end
      cuda.kernel(show)(3)
      cuda.synchronize()]]
    assert.equal('x is 100% "$1"\t3\t1.5\t3.0\t3e+100\ttrue\tnil\tnil\t1\n', support.output(script))
  end)

  it("works from a chunk with quotes in its name", function()
    local x = cuda.zeros(1)
    cuda.kernel(load 'return function(x) x[1] = #{ "\\\\" } end'())(x)
    assert.equal(1, x[1])
  end)

  it("works from stripped bytecode", function()
    local chunk = load "return function(x) local i = cuda.index(); x[i] = x[i + 1] * 2 end"
    local kernel = cuda.kernel(load(string.dump(chunk, true), "", "b", { cuda = cuda })())
    local x = cuda.array { 1, 2 }
    kernel:with { extent = 1 }(x)
    assert.same({ 4, 2 }, x:totable())
    kernels.fails(kernel, { x }, "kernel: index 3 is out of range for 'argument1'")
  end)

  it("copes with names that C++ keeps for itself, and with long functions", function()
    local lines = { "local i, int, M_PI, __x, lua_add, floor = cuda.index(), 1, 2, 3, 4, 5" }
    for n = 1, 300 do
      lines[#lines + 1] = ("int = int + double[i] + %d.5"):format(70000 + n)
    end
    lines[#lines + 1] = "M_PI, __x, lua_add, floor = int + 1, int + 2, int + 3, math.floor(int)"
    lines[#lines + 1] = "double[i] = M_PI + __x + lua_add - 3 * floor"
    local x = cuda.zeros(1, "float64")
    kernels.of("double", table.concat(lines, "\n"))(x)
    assert.equal(6, x[1])
  end)
end)

describe("k:source", function()
  local stencil = cuda.kernel(function(smooth, rough, weight)
    local place = cuda.index()
    if place > 1 and place < #rough then
      local neighbours = rough[place - 1] + rough[place + 1]
      smooth[place] = weight * neighbours
    end
  end)
  local source = stencil:source(cuda.ones(3), cuda.ones(3), 0.5)

  it("has the user's names and lines", function()
    support.contains(
      source,
      "__global__ void stencil(float *smooth,",
      "if (1 < place && place < rough_size) {",
      "const float neighbours = rough[place - 2] + rough[place];",
      "smooth[place - 1] = weight * neighbours;",
      'language_spec.lua"'
    )
  end)

  it("tests only the indices that can be out of range", function()
    assert.equal(1, select(2, source:gsub("return lua_fail", "")))
  end)

  it("is CUDA C++ that compiles by itself", function()
    assert.same({ "lua::stencil" }, cuda.compile(source):kernels())
  end)
end)
