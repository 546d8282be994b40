local cuda = require "cudalua"
local kernels = require "spec.lua_kernels.support"
local support = require "spec.support"

describe("arrays in a Lua kernel", function()
  local number = kernels.of("m", "local r, c = cuda.index() local row = m[r] row[c] = r * 10 + c")

  it("may be transposed, reversed, strided or pitched", function()
    local m = cuda.zeros { 2, 3 }
    number(m:transpose())
    assert.same({ { 11, 21, 31 }, { 12, 22, 32 } }, m:totable())
    number(m:slice({ 2, 1, -1 }, { 1, 3, 2 }))
    assert.same({ { 21, 21, 22 }, { 11, 22, 12 } }, m:totable())
    local pitched = cuda.zeros({ 2, 2 }, { pitched = true })
    number(pitched)
    assert.same({ { 11, 12 }, { 21, 22 } }, pitched:totable())
  end)

  it("tell their shape, and can be chosen between", function()
    local out = cuda.zeros(6)
    kernels.of(
      "out, a, b",
      [[
      local larger = a.size > b.size and a or b
      out[1], out[2], out[3], out[4] = #larger, larger.shape[2], a.ndim, #a[1]
      out[5] = larger[1][1]
      for _, row in ipairs(b) do for _, v in ipairs(row) do out[6] = out[6] + v end end]]
    )(out, cuda.ones { 2, 3 }, cuda.full({ 4, 5 }, 2))
    assert.same({ 4, 5, 2, 3, 2, 40 }, out:totable())
  end)

  it("may be absent from a variable", function()
    local search = kernels.of(
      "out, m",
      [[
      local best
      for i = 1, #m do
        if m[i][1] > 0 and (not best or m[i][1] > best[1]) then best = m[i] end
      end
      out[1] = best[2] ]]
    )
    local out = cuda.zeros(1)
    search(out, cuda.array { { 1, 2 }, { 5, 6 }, { 3, 4 } })
    assert.equal(6, out[1])
    kernels.fails(search, { out, cuda.zeros { 2, 2 } }, "user.lua:6: attempt to index nil")
  end)

  it("hold every dtype", function()
    local copy = kernels.of("to, from", "to[1] = from[1]")
    for dtype, value in pairs {
      bool = true,
      int8 = -128,
      uint16 = 65535,
      uint32 = 0xffffffff,
      float16 = 0.25,
    } do
      local to = cuda.zeros(1, dtype)
      copy(to, cuda.full(1, value, dtype))
      assert.equal(value, to[1])
    end
    local bits = cuda.zeros(1, "uint64")
    copy(bits, cuda.frombytes(("\255"):rep(8), "uint64"))
    assert.equal(("\255"):rep(8), bits:tobytes())
  end)

  it("are read as they were before a later store", function()
    local x = cuda.array { 1, 2 }
    kernels.of("x", "x[1], x[2] = x[2], x[1]")(x)
    assert.same({ 2, 1 }, x:totable())
  end)

  it("may have more than 2^32 elements", function()
    if not support.on_gpu() then
      return pending "needs a GPU's memory"
    end
    local x <close> = cuda.zeros((1 << 32) + 3, "uint8")
    kernels.of("x", "local i = cuda.index() x[i] = i >> 32")(x)
    assert.same({ 0, 1, 1 }, { x[(1 << 32) - 1], x[1 << 32], x[#x] })
  end)
end)

describe("structs in a Lua kernel", function()
  local Body = cuda.struct {
    { "kind", "int8" },
    { "pos", "float3" },
    { "ids", "int", 2 },
    { "mass", "double" },
  }
  local function body(kind, x, id, mass)
    return { kind = kind, pos = { x, 0, 0 }, ids = { id, 0 }, mass = mass }
  end

  it("alias as tables do, and are assigned whole", function()
    local bodies = cuda.array({ body(1, 2, 3, 4), body(0, 0, 0, 0), body(0, 0, 0, 0) }, Body)
    kernels.of(
      "p",
      [[
      local q = p[1]
      q.mass = q.mass * 2
      q.pos.x, q.ids[q.kind] = q.pos[1] + 1, #q.ids
      p[2] = q
      p[3] = { kind = 9, pos = { x = 8, y = 0, z = 0 }, ids = { 7, 0 }, mass = p[1].mass }]]
    )(bodies)
    assert.same({ body(1, 3, 2, 8), body(1, 3, 2, 8), body(9, 8, 7, 8) }, bodies:totable())
  end)

  it("swap as tables do", function()
    local p = cuda.array({ { 1, 2 }, { 3, 4 }, { 5, 6 } }, "float2")
    kernels.of("p", "p[1], p[2] = p[2], p[1] local held = p[3] p[3] = p[1] p[1] = held")(p)
    assert.same({ { 5, 6 }, { 1, 2 }, { 3, 4 } }, p:totable())
    local unsure = kernels.of("p", "local held = p[1] p[1] = p[2] held.x = 0 p[2] = held")
    kernels.fails(unsure, { p }, "has been replaced")
  end)

  it("are reached through a view of one field, and one struct passed alone", function()
    local bodies = cuda.array({ body(1, 2, 0, 0), body(1, 3, 0, 5) }, Body)
    kernels.of("pos, one", "local i = cuda.index() pos[i].x = pos[i].x * one.mass")(
      bodies:field "pos",
      bodies[2]
    )
    assert.same({ body(1, 10, 0, 0), body(1, 15, 0, 5) }, bodies:totable())
  end)

  it("name their fields when one is misspelt or missing", function()
    local bodies = cuda.zeros(1, Body)
    kernels.fails(
      kernels.of("p", "p[1].weight = 1"),
      { bodies },
      "no field 'weight'",
      "kind, pos, ids, mass"
    )
    kernels.fails(kernels.of("p", "p[1].pos = { 1, 2 }"), { bodies }, "needs 3 values")
  end)
end)

describe("a texture in a Lua kernel", function()
  it("is called with its coordinates", function()
    local ramp = cuda.texture(cuda.array { { 0, 10 }, { 20, 30 } }, { filter = "linear" })
    local pixels = cuda.texture(cuda.array({ { 1, 2, 3, 4 } }, "uchar4"))
    local out = cuda.zeros(3)
    cuda.kernel(function(result, t)
      result[1], result[2], result[3] = t(1, 0.5), t(0.5, 1.5), pixels(0).z
    end)(out, ramp)
    assert.same({ 5, 20, 3 }, out:totable())
    kernels.fails(kernels.of("t", "t(1)"), { ramp }, "takes 2 coordinates, got 1")
  end)
end)
