local cuda = require "cudalua"
local kernels = require "spec.lua_kernels.support"
local support = require "spec.support"

local float3 = cuda.float3

describe("a vector outside kernels", function()
  it("is a list with named components, which are cast to its dtype", function()
    local v = cuda.uchar4(1, 300, 2.9, -1.5)
    assert.same({ 1, 44, 2, 0 }, v)
    v.y = 7
    assert.same({ 7, 7, 4, "uchar4" }, { v[2], v.y, #v, v.dtype })
    assert.same({ { 2, 2, 2 }, { 1, 2, 3 } }, { float3(2), float3(cuda.int3 { 1, 2, 3 }) })
    assert.equal("float2(0.1, 100)", tostring(cuda.float2(0.1, 100)))
  end)

  it("has operators and functions, in the type that its operands give", function()
    local v, w = float3(1, 2, 2), cuda.int3(4, -5, 6)
    assert.same({ 9, -8, 14 }, v + w * 2)
    assert.same({ { -1, -2, -2 }, { 2, -3, 3 }, { 1, 0, 1 } }, { -v, w // 2, cuda.clamp(w, 0, 1) })
    assert.same({ 6, 3, { 22, 2, -13 } }, { cuda.dot(v, w), cuda.norm(v), cuda.linalg.cross(v, w) })
    local dtypes = { (w * w).dtype, (w / 2).dtype, (v * cuda.double3(1)).dtype }
    assert.same({ "longlong3", "float3", "double3" }, dtypes)
    assert.is_true(v == cuda.int3(1, 2, 2) and v ~= w and v ~= { 1, 2, 2 })
  end)

  it("is what an element of an array is, which still writes through", function()
    local p = cuda.array({ { 3, 0, 4 }, { 1, 1, 1 } }, "float3")
    p[2] = p[2] + 2 * p[1] - float3(0, 1, 0)
    p[1].y = p[1]:norm()
    assert.same({ { 3, 5, 4 }, { 7, 0, 9 } }, p:totable())
    assert.is_true(p:totable()[2] / 2 == float3(3.5, 0, 4.5))
  end)

  it("says what is wrong", function()
    local v = float3(1, 2, 3)
    -- stylua: ignore
    for message, wrong in pairs {
      ["needs vectors of 3 components, got a float2"] = function() return v + cuda.float2(1) end,
      ["needs a vector, such as cuda.float3"] = function() return v * { 1, 2, 3 } end,
      ["needs 3 numbers, or one for all, got 2"] = function() return float3(1, 2), nil end,
      ["component 2 needs a number"] = function() return float3(1, "2", 3), nil end,
      ["not defined for vectors"] = function() return cuda.isnan(v), nil end,
      ["needs integers"] = function() return v & 1 end,
      ["takes no options"] = function() return cuda.norm(v, 1), nil end,
      ["by zero"] = function() return cuda.int2(1) // 0 end,
    } do
      support.fails(wrong, "vectors_spec.lua:", message)
    end
  end)
end)

describe("a vector in a kernel", function()
  it("moves particles, in float32 alone", function()
    local gravity = float3(0, -10, 0)
    local move = cuda.kernel(function(p, v, dt, wind)
      local i = cuda.index()
      v[i] = v[i] + (gravity + wind) * dt
      p[i] = p[i] + v[i] * dt
    end)
    local p, v = cuda.ones(2, "float3"), cuda.array({ { 1, 5, 0 }, { 6, 5, 8 } }, "float3")
    move(p, v, 0.5, float3(0, 0, 4))
    assert.same({ { 1.5, 1, 2 }, { 4, 1, 6 } }, p:totable())
    assert.is_nil(move:source(p, v, 0.5, gravity):find "double")
  end)

  it("gives what the same function gives outside", function()
    local lights = { { at = float3(1, 2, 3) }, { at = float3(-4, 0, 2) } }
    local function shade(p, colour)
      local sum, nearest = float3(0), p
      for _, light in ipairs(lights) do
        local ray = light.at - p
        sum = sum + cuda.linalg.cross(ray, p) / cuda.norm(ray) - ray:dot(colour) * 0.25
        if ray:norm() < 3 then
          nearest = light.at
        end
      end
      sum.z = sum.z + #p + (nearest == float3(1, 2, 3) and 100 or 0)
      for lane, x in ipairs(p) do
        sum[lane] = sum[lane] + x * colour[lane]
      end
      return cuda.maximum(-sum, nearest ^ 2) + (colour + colour) % 7 + (colour >> 1)
    end
    math.randomseed(3)
    local p, colours = {}, {}
    for i = 1, 40 do
      p[i] = float3(math.random() * 3, math.random() * 3, math.random() * 3)
      colours[i] = cuda.uchar3(math.random(255), math.random(255), math.random(255))
    end
    local shaded = cuda.map(shade, cuda.array(p, "float3"), cuda.array(colours, "uchar3"))
    assert.equal("float3", shaded.dtype)
    for i, got in ipairs(shaded:totable()) do
      support.near(shade(p[i], colours[i]), got, 1e-4)
    end
  end)

  it("keeps its value when its element is overwritten", function()
    local p = cuda.array({ { 1, 2 } }, "int2")
    kernels.of("p", "local old = p[1] p[1] = old * 10 p[1] = p[1] + old")(p)
    assert.same({ { 11, 22 } }, p:totable())
  end)

  it("is assigned by a variable index, in an array and in a list from totable", function()
    local fill = kernels.of("p, n", "for k = 1, n do p[1][k] = k + #p[1] end")
    local p = cuda.zeros(1, "int3")
    local list = p:totable()
    fill(p, 3)
    fill(list, 3)
    assert.same({ { { 4, 5, 6 } }, { { 4, 5, 6 } } }, { p:totable(), list })
    kernels.fails(fill, { p, 4 }, "index 4 is out of range")
  end)

  it("may be one operand for all the elements of cuda.map", function()
    local p = cuda.array({ { 1, 2 }, { 3, 4 } }, "float2")
    assert.same({ 21, 43 }, cuda.map(cuda.dot, p, cuda.float2(1, 10)):totable())
  end)

  it("goes through the functions of warps and blocks, and atomics", function()
    local p = cuda.zeros(3, "int2")
    local body = [[local v = cuda.int2(cuda.index(), 1)
      if v.x == 5 then v = q[1] end
      p[1], p[2] = cuda.block.sum(v), cuda.block.max(cuda.warp.shuffle(v, 0))
      cuda.atomic.add(p, 3, v)]]
    kernels.of("p, q", body, { grid = 1, block = 40 })(p, cuda.array({ { 5, 1 } }, "int2"))
    assert.same({ { 820, 40 }, { 33, 1 }, { 820, 40 } }, p:totable())
  end)

  it("is reduced by cuda.mapreduce once it is a number", function()
    local v = cuda.array({ { 3, 4 }, { 5, 12 } }, "float2")
    assert.equal(18, cuda.mapreduce(cuda.norm, "sum", v))
  end)

  it("carries a recurrence through cuda.scan", function()
    local function compose(f, g) -- of maps x -> (a * x + b) % 1009, with a count of them
      return cuda.int3(f.x * g.x % 1009, (f.y * g.x + g.y) % 1009, f.z + g.z)
    end
    local maps = support.list(9000, function(i)
      return cuda.int3(i % 1000 + 1, i * 7 % 1009, 1)
    end)
    local x = 0
    for i, got in ipairs(cuda.scan(compose, cuda.array(maps, "int3")):totable()) do
      x = (maps[i][1] * x + maps[i][2]) % 1009
      assert(got[2] == x and got[3] == i, i)
    end
    local sums = cuda.scan(cuda.add, cuda.full({ 2, 2 }, 200, "uchar2"), 2)
    assert.same({ "longlong2", { 400, 400 } }, { sums.dtype, sums[2][2]:totable() })
  end)

  for body, message in pairs {
    ["p[1] = p[1] + cuda.float2(1)"] = "needs vectors of 3 components, got a float2",
    ["p[1] = p[1] + { 1, 2, 3 }"] = "needs a vector, such as cuda.float3",
    ["p[1].x = cuda.dot(p, p)"] = "needs a vector, such as cuda.float3",
    ["p[1] = cuda.uchar3(1, 2)"] = "needs 3 numbers",
    ["p[1].x = (p[1] * 2).w"] = "its fields are x, y, z",
    ["p[1] = p[1] * 200"] = "400 does not fit",
  } do
    it("says what is wrong with " .. body, function()
      kernels.fails(kernels.of("p", body), { cuda.full(1, 2, "uchar3") }, "user.lua:2", message)
    end)
  end
end)
