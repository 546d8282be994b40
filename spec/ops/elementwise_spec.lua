local cuda = require "cudalua"
local model = require "spec.ops.model"
local support = require "spec.support"

local fails, NAN, INF = support.fails, model.NAN, model.INF

local function ints(list, dtype)
  return cuda.array(list, dtype or "int32")
end

local function check(expected, dtype, array, tolerance)
  assert.equal(dtype, array.dtype)
  model.check(expected, { #expected }, array, tolerance)
end

describe("operators", function()
  local operators = {}
  for _, symbol in ipairs { "+", "-", "*", "/", "//", "%", "^", "&", "|", "~", "<<", ">>" } do
    operators[symbol] = load("local a, b = ... return a " .. symbol .. " b")
  end

  local function agree(dtype, values, symbols, tolerance)
    local column = cuda.array(values, dtype):reshape { -1, 1 }
    for symbol in symbols:gmatch "%S+" do
      local expected = {}
      for _, x in ipairs(values) do
        for _, y in ipairs(values) do
          local ok, result = pcall(operators[symbol], x, y)
          expected[#expected + 1] = ok and result or 0
        end
      end
      local result = operators[symbol](column, column:transpose())
      model.check(expected, { #values, #values }, result, tolerance, symbol)
    end
  end

  it("mean on int64 what they mean in Lua, and give 0 for a division by zero", function()
    local values = { 0, 1, -1, 2, -7, 63, 64, -64, math.maxinteger, math.mininteger }
    agree("int64", values, "+ - * / // % & | ~ << >>")
  end)

  it("mean on float64 what they mean in Lua", function()
    local values = { 0.0, 1.0, -1.0, 0.5, -7.25, 3.0, 1e300, INF, -INF, NAN }
    agree("float64", values, "+ - * / // %")
    agree("float64", values, "^", 1e-14)
  end)

  it("wrap and shift within a narrow type", function()
    check({ 4, 11 }, "uint8", ints({ 250, 1 }, "uint8") + 10)
    check({ -128, -5 }, "int8", -ints({ -128, 5 }, "int8"))
    check({ 127, 2 }, "int8", ints({ -1, 4 }, "int8") >> 1)
    check({ 255, 250 }, "uint8", ~ints({ 0, 5 }, "uint8"))
    check({ 1, 0 }, "uint16", ints({ 65535, 256 }, "uint16") * ints({ 65535, 256 }, "uint16"))
    check(
      { 1431655765, 0 },
      "uint32",
      ints({ 0xffffffff, 7 }, "uint32") // ints({ 3, 0 }, "uint32")
    )
    check({ 0, 0 }, "int32", ints { -2 ^ 31, 7 } % -1)
  end)

  it("give whole powers exactly", function()
    check({ 1000, 343, -27 }, "float32", ints { 10, 7, -3 } ^ 3)
    check({ 2, 1024 }, "float32", 2 ^ cuda.array { 1, 10 })
  end)

  it("are logical on booleans", function()
    local p, q = cuda.array { true, true, false }, cuda.array { true, false, false }
    check({ true, false, false }, "bool", p & q)
    check({ false, false, true }, "bool", ~p)
    check({ true, true, false }, "bool", p + q)
    support.warnings(function()
      check({ true, true, true }, "bool", q | true)
    end)
    fails(function()
      return p - q
    end, "a - b", "bool", "use ~")
  end)

  it("leave == to identity, and explain <", function()
    local a = cuda.ones(2)
    assert.is_false(a == a:copy())
    fails(function()
      return a < 1
    end, ":lt")
  end)

  it("work before anything has loaded the library", function()
    local script = "local a = cuda.ones(2) print((a + a)[1], a:sum())"
    assert.equal("2.0\t2.0\n", support.output(script))
  end)
end)

describe("result types", function()
  it("follow NumPy 2, with float64 only from 64 bits", function()
    for _, row in ipairs {
      { "int8", "uint8", "int16" },
      { "uint32", "int32", "int64" },
      { "uint64", "int8", "float64" },
      { "bool", "uint16", "uint16" },
      { "float16", "int8", "float16" },
      { "float16", "int16", "float32" },
      { "bfloat16", "bfloat16", "bfloat16" },
      { "bfloat16", "float16", "float32" },
      { "float16", "bfloat16", "float32" },
      { "uint8", "bfloat16", "bfloat16" },
      { "bfloat16", "int16", "float32" },
      { "bfloat16", "float64", "float64" },
      { "int32", "float32", "float32" },
      { "int64", "float32", "float64" },
    } do
      check({ 2 }, row[3], cuda.ones(1, row[1]) + cuda.ones(1, row[2]))
    end
    check({ 0.5 }, "float32", ints { 1 } / ints { 2 })
  end)

  it("let a Lua number adapt to the array", function()
    check({ 1.5 }, "float16", cuda.ones(1, "float16") + 0.5)
    check({ 1.5 }, "float32", ints { 1 } + 0.5)
    check({ 3 }, "int64", cuda.array { true } + 2)
    check({ 2 }, "int32", ints { 7 } & 2.0)
    check({ true }, "bool", cuda.array({ 0.1 }):eq(0.1))
  end)

  it("refuse a Lua number that the array's dtype cannot hold", function()
    fails(function()
      return cuda.ones(1, "float16") / 1e5
    end, "argument 2", "float16", "100000")
    fails(function()
      return ints({ 1 }, "uint8") + 300
    end, "argument 2", "uint8", "300", ":astype")
    fails(function()
      return ints { 1 } & 2.5
    end, "integer", "2.5")
    fails(function()
      return cuda.ones(1) & 1
    end, "integer dtype", "float32")
  end)

  it("compare integers exactly, whatever their types", function()
    local huge = ints({ -1, 5 }, "int64"):reinterpret "uint64"
    check({ true, false }, "bool", huge:gt(ints { -1, 5 }))
    check({ true, true }, "bool", cuda.lt(-1, huge))
    check({ true }, "bool", ints({ 200 }, "uint8"):lt(300))
    check({ false }, "bool", ints({ 16777217 }):le(16777216.5))
  end)
end)

describe("elementwise functions", function()
  local exp = math.exp
  local xs = { 0.125, 0.5, 0.875 }
  -- stylua: ignore
  local unary = {
    sqrt = math.sqrt, exp = exp, log = math.log, sin = math.sin, cos = math.cos, tan = math.tan,
    asin = math.asin, acos = math.acos, atan = math.atan,
    log2 = function(x) return math.log(x, 2) end,
    log10 = function(x) return math.log(x, 10) end,
    sinh = function(x) return (exp(x) - exp(-x)) / 2 end,
    cosh = function(x) return (exp(x) + exp(-x)) / 2 end,
    tanh = function(x) return (exp(2 * x) - 1) / (exp(2 * x) + 1) end,
    erf = function(x)
      local sum, term = 0, x
      for n = 0, 20 do
        sum, term = sum + term / (2 * n + 1), -term * x * x / (n + 1)
      end
      return 2 * sum / math.sqrt(math.pi)
    end,
  }

  it("agree with Lua on arrays and on plain numbers", function()
    for name, reference in pairs(unary) do
      local a, expected = cuda.array(xs), { reference(xs[1]), reference(xs[2]), reference(xs[3]) }
      model.check(expected, { 3 }, a[name](a), 1e-6, name)
      support.near(expected[2], cuda[name](xs[2]), 1e-14)
    end
    check({ math.sin(2) }, "float64", cuda.sin(ints({ 2 }, "int64")), 1e-15)
    check({ 3 }, "float32", ints({ 9 }, "uint8"):sqrt())
  end)

  it("round, take signs and test as C does", function()
    local values = { -2.5, -0.75, 0.0, 1.5, 2.5, INF, NAN }
    for name, expected in pairs {
      floor = { -3, -1, 0, 1, 2, INF, NAN },
      ceil = { -2, 0, 0, 2, 3, INF, NAN },
      round = { -2, -1, 0, 2, 2, INF, NAN },
      trunc = { -2, 0, 0, 1, 2, INF, NAN },
      abs = { 2.5, 0.75, 0, 1.5, 2.5, INF, NAN },
      sign = { -1, -1, 0, 1, 1, 1, NAN },
      isnan = { false, false, false, false, false, false, true },
      isinf = { false, false, false, false, false, true, false },
    } do
      model.check(expected, { 7 }, cuda[name](cuda.array(values)), 0, name)
      for i, x in ipairs(values) do
        model.check_value(expected[i], cuda[name](x), 0, name)
      end
    end
    check({ 16777217 }, "int32", ints({ 16777217 }):floor())
    check({ 3, 4 }, "int32", ints({ -3, 4 }):abs())
    assert.equal("integer", math.type(cuda.round(3)))
  end)

  it("take two arguments, and carry NaN", function()
    local left, right = { 1, 2, 4, NAN, 1 }, { 2, 2, -1, 1, NAN }
    for name, expected in pairs {
      add = { 3, 4, 3, NAN, NAN },
      sub = { -1, 0, 5, NAN, NAN },
      mul = { 2, 4, -4, NAN, NAN },
      div = { 0.5, 1, -4, NAN, NAN },
      pow = { 1, 4, 0.25, NAN, 1 },
      atan2 = { math.atan(1, 2), math.pi / 4, math.atan(4, -1), NAN, NAN },
      minimum = { 1, 2, -1, NAN, NAN },
      maximum = { 2, 2, 4, NAN, NAN },
      eq = { false, true, false, false, false },
      ne = { true, false, true, true, true },
      lt = { true, false, false, false, false },
      le = { true, true, false, false, false },
      gt = { false, false, true, false, false },
      ge = { false, true, true, false, false },
    } do
      model.check(expected, { 5 }, cuda[name](cuda.array(left), cuda.array(right)), 1e-6, name)
      for i = 1, 5 do
        model.check_value(expected[i], cuda[name](left[i], right[i]), 1e-15, name)
      end
    end
  end)

  it("have code that compiles for every dtype", function()
    local source, texts = require "cudalua.ops.templates", { '#include "kernels/complex.cuh"\n' }
    for name, entry in pairs(require "cudalua.ops.functions") do
      for _, dtype in ipairs(model.dtypes) do
        local needs_integers = entry.rule == "bits" or entry.rule == "shift"
        local is_float = model.is_float(dtype)
        if is_float and not needs_integers or not is_float and entry.rule ~= "float" then
          texts[#texts + 1] = select(2, source.define(name, dtype))
        end
      end
      for _, dtype in ipairs(entry.complex and { "complex64", "complex128" } or {}) do
        texts[#texts + 1] = select(2, source.define(name, dtype))
      end
    end
    texts[#texts + 1] = "__global__ void nothing() {}"
    assert(
      require("cudalua.core").ops.program { source = table.concat(texts), kernels = { "nothing" } }
    )
  end)

  it("raise to small powers as Lua does, within two ulp", function()
    local random = support.random(5)
    local bases = { 0.0, -0.0, -2.0, 1e-30, 3e30, 1 / 0, -1 / 0 }
    for i = #bases + 1, 200 do
      bases[i] = ("f"):unpack(("f"):pack(2 ^ (40 * random() - 20)))
    end
    for dtype, ulp in pairs { float32 = 2 ^ -23, float64 = 2 ^ -52 } do
      local x = cuda.array(bases, dtype)
      for exponent = -3, 3, 0.5 do
        local got = (x ^ exponent):totable()
        for i, base in ipairs(x:totable()) do
          local exact = base ^ exponent
          local expected = dtype == "float32" and ("f"):unpack(("f"):pack(exact)) or exact
          local is_near = math.abs(got[i] - expected) <= 2 * ulp * math.abs(expected) + 2 ^ -149
          local are_nan = got[i] ~= got[i] and expected ~= expected
          assert(got[i] == expected or is_near or are_nan, ("%g ^ %g"):format(base, exponent))
        end
      end
    end
  end)

  it("divide by a power of two exactly, to the ends of the range", function()
    local x = cuda.array({ 3, -5, 2 ^ -148, 2 ^ 127 }, "float32")
    for _, divisor in ipairs { 2, -0.25, 2 ^ 126, 2 ^ 127, 2 ^ -126, 2 ^ -127 } do
      for i, quotient in ipairs((x / divisor):totable()) do
        assert.equal(("f"):unpack(("f"):pack(x[i] / divisor)), quotient)
      end
    end
  end)

  it("clamp and choose", function()
    local a = cuda.array { -5, 0.5, 5, NAN }
    check({ 0, 0.5, 1, NAN }, "float32", a:clamp(0, 1))
    check({ 0, 0.5, 5, 0 }, "float32", cuda.where(a:gt(0), a, 0))
    check({ 7, 8 }, "int32", cuda.where(ints { 256, 0 }, 7, ints { 8 }))
    assert.same({ 1, 2, 1 }, { cuda.clamp(5, 0, 1), cuda.where(false, 1, 2), cuda.where(3, 1, 2) })
  end)
end)

describe("broadcasting", function()
  local function narrowed(r, shape)
    local own = { table.unpack(shape, r(2) == 1 and 1 or r(#shape + 1)) }
    for axis = 1, #own do
      own[axis] = r(4) == 1 and 1 or own[axis]
    end
    return own
  end

  for number, dtype in ipairs(model.dtypes) do
    it("agrees with plain Lua on random views of " .. dtype, function()
      local r = support.random(number)
      for _ = 1, 12 do
        local shape = model.shape(r, 300)
        local x, y =
          model.random(r, dtype, shape, true), model.random(r, dtype, narrowed(r, shape), true)
        local products, less = {}, {}
        for place, a in ipairs(x) do
          local p, q = model.number(a), model.number(model.broadcast_at(y, shape, place))
          products[place], less[place] = p * q, q < p
          if dtype == "bool" then
            products[place] = p * q == 1
          elseif not model.is_float(dtype) then
            products[place] = model.wrap(dtype, p * q)
          end
        end
        local a, b = model.upload(r, x), model.upload(r, y)
        local out = r(2) == 1 and model.view(r, dtype, shape) or nil
        model.check(products, shape, a:mul(b, { out = out }), model.tolerance[dtype])
        model.check(less, shape, b:lt(a))
      end
    end)
  end

  it("is right for a large transposed operand, whose tiles leave edges", function()
    local a = cuda.range(1, 2 * 700 * 801):reshape { 2, 700, 801 }
    local crossed = a:transpose({ 3, 1, 2 }):copy():transpose { 2, 3, 1 }
    assert.equal((a * 3):tobytes(), (crossed + a * 2):tobytes())
  end)

  it("compiles nothing for a new shape or layout", function()
    local ops = require("cudalua.core").ops
    local a = cuda.ones { 3, 5 }
    local _ = a + a
    local program = spy.on(ops, "program")
    _ = a:transpose() + cuda.ones { 7, 1, 3 } + cuda.ones(1)
    program:revert()
    assert.spy(program).was_not_called()
  end)

  it("names both shapes of a mismatch, at the caller's line", function()
    fails(function()
      return cuda.ones { 2, 3 } + cuda.ones(4)
    end, "elementwise_spec.lua:", "a + b", "{2, 3}", "{4}")
  end)
end)

describe("out", function()
  it("takes a result of its own kind or a lower one, and may be wider than the operands", function()
    local out = cuda.empty({ 2, 2 }, "float64")
    assert.equal(out, ints({ 1, 2 }):add(1, { out = out }))
    assert.same({ { 2, 3 }, { 2, 3 } }, out:totable())
    check({ 5, 5 }, "float32", cuda.add(2, 3, { out = cuda.empty(2) }))
  end)

  it("may overlap an operand", function()
    local a = cuda.range(1, 5000)
    a:slice({ 1, -2 }):add(a:slice { 1, 1 }, { out = a:slice { 2, -1 } })
    assert.same(cuda.range(1, 5000):totable(), a:totable())
    a:add(a:slice { 1, 1 }, { out = a })
    assert.same({ 2, 5001 }, { a[1], a[5000] })
  end)

  it("is refused with the wrong shape or kind, and left as it was", function()
    local out = ints { 7, 7 }
    fails(function()
      cuda.ones(2):add(1, { out = out })
    end, "out is int32", "float32")
    fails(function()
      ints({ 1, 2, 3 }):add(1, { out = out })
    end, "{2}", "{3}")
    assert.same({ 7, 7 }, out:totable())
  end)
end)

describe("a wrong argument", function()
  it("is named with what came", function()
    local a, freed = cuda.ones(2), cuda.ones(2)
    freed:free()
    for _, case in ipairs {
      { { a }, "argument 2 needs an array or a number, got nothing" },
      { { a, "2" }, 'the string "2"' },
      { { a, { 1, 2 } }, "cuda.array makes one" },
      { { a, freed }, "argument 2 is an array that has been freed" },
      { { a, cuda.zeros(2, "float2") }, "float2" },
      { { a, a, a }, "argument 3 is one too many" },
      { { a, a, { ot = a } }, 'did you mean "out"' },
      { { a, a, { out = 1 } }, "out needs an array, got 1" },
      { { 1, true }, "argument 2 needs an array or a number, got true" },
    } do
      fails(function()
        cuda.add(table.unpack(case[1]))
      end, "add: ", case[2])
    end
    fails(function()
      return a.sqr
    end, 'did you mean "sqrt"')
  end)

  it("on another device is named with both devices", function()
    local script = [[
      local far = cuda.ones(2, { device = 1 })
      print((far + far).device, far:sum(), far:cumsum().device, far:take({ 1 }).device)
      print(pcall(cuda.add, cuda.ones(2), far))]]
    local env = { CUDALUA_BACKEND = "emulator", CUDALUA_EMULATOR_DEVICES = "2" }
    support.contains(
      support.output(script, { env = env }),
      "1\t2.0\t1\t1",
      "on device 1",
      "on device 0"
    )
  end)
end)
