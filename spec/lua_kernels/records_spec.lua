-- Lists of tables from outside a kernel, which go to the device as one array.
local cuda = require "cudalua"
local kernels = require "spec.lua_kernels.support"
local support = require "spec.support"

local function ball(i)
  local made = { at = i * 7 % 3001 + 0.5, id = i, kind = i % 3 == 0 and "mirror" or "matte" }
  made.gloss = made.kind == "mirror" and { level = i % 2 == 0 and i or i / 4 } or nil
  return made
end

describe("a captured list of records", function()
  local scene = support.list(6, ball)
  local function shade(x)
    local best
    for _, s in ipairs(scene) do
      if s.at > x and (not best or s.at < best.at) then
        best = s
      end
    end
    if not best then
      return -#scene
    elseif best.kind == "mirror" then
      return best.id + best.gloss.level // 1 + (math.type(best.gloss.level) == "float" and 0.5 or 0)
    elseif best.kind == "matte" then
      return best.id
    end
    return best.refraction * 2 -- for a kind that comes later
  end
  local kernel = cuda.kernel(function(out, x)
    local i = cuda.index()
    out[i] = shade(x[i])
  end)
  local inputs = { 0, 8, 15, 40, 2000, 5000 }
  local x, out = cuda.array(inputs, "float64"), cuda.zeros(#inputs, "float64")
  local function expected()
    return support.list(#inputs, function(i)
      return shade(inputs[i])
    end)
  end
  local function check()
    kernel(out, x)
    assert.same(expected(), out:totable())
    return kernel.module
  end

  it("has any length and contents with one compile", function()
    local module = check()
    for _, length in ipairs { 3, 3000, 0, 6 } do
      scene = support.list(length, ball)
      assert.equal(module, check())
    end
    scene[2].at, scene[3].gloss.level, scene[6].kind = 1.25, 99, "matte"
    assert.equal(module, check())
    table.remove(scene, 1)
    assert.equal(module, check())
  end)

  it("compiles again for a new tag, type or hole", function()
    scene = support.list(6, ball)
    scene[1].kind, scene[1].refraction, scene[2].id, scene[5] = "glass", 1.5, 1 << 40, nil
    check()
  end)

  it("is uploaded only when it has changed, and outlives a scope", function()
    scene = support.list(6, ball)
    cuda.scope(check)
    local rows = cuda.profile(function()
      kernel(out, x)
    end)
    assert.equal(1, #rows)
    check()
  end)

  it("is recorded in a graph as it is then", function()
    scene = support.list(7, ball)
    local recorded = expected()
    local graph = cuda.graph(function()
      kernel(out, x)
    end)
    scene = {}
    check()
    collectgarbage()
    graph()
    assert.same(recorded, out:totable())
  end)

  it("is refused if a finalizer frees the kernel and its stream during the upload", function()
    scene = support.list(300, ball)
    local stream = cuda.stream()
    local doomed = kernel:with { stream = stream }
    doomed(out, x)
    scene[1].id = 2
    cuda.trim()
    collectgarbage "stop"
    setmetatable({ cuda.empty(1 << 16) }, {
      __gc = function(large)
        large[1]:free()
        doomed:free()
        stream:free()
      end,
    })
    cuda.configure { memory_limit = cuda.memory().used }
    local _, message = pcall(doomed, out, x)
    cuda.configure { memory_limit = false }
    collectgarbage "restart"
    support.contains(message, "the kernel has been freed")
  end)

  it("works in cuda.map", function()
    scene = support.list(6, ball)
    assert.same(expected(), cuda.map(shade, x):totable())
  end)
end)

describe("the records of a list", function()
  it("have classes, functions, lists and identities", function()
    local Circle, Box = {}, {}
    Circle.__index, Box.__index = Circle, Box
    function Circle:size()
      return 3 * self.radius * self.radius
    end
    function Box:size()
      local size = 1
      for _, side in ipairs(self.sides) do
        size = size * side
      end
      return size
    end
    local function halve(v)
      return v // 2
    end
    local dull, bright = { shade = halve }, { shade = math.abs, glows = true }
    local shapes = {
      setmetatable({ radius = 2, material = dull }, Circle),
      setmetatable({ sides = { 2, -3 }, material = bright }, Box),
      setmetatable({ sides = { 2, 3, 4 }, material = dull }, Box),
    }
    kernels.agree(function(x)
      local own, total = shapes[x], shapes[4] == nil and 0 or -1
      for i = 1, #shapes do
        local other = shapes[i]
        local weight = other == own and 0 or other.material == own.material and 2 or 3
        total = total * 100 + weight * other.material.shade(other:size())
      end
      return total + (own.material == bright and 1000000 or 0) + (own.material.glows and 1 or 0)
    end, { 1, 2, 3 }, "int64")
  end)

  it("may each have a closure of their own", function()
    local function matte(albedo)
      return function(light)
        return math.max(light, 1) * albedo.grey
      end
    end
    local function metal(gain, bias)
      return function(light)
        return light * gain + bias
      end
    end
    local scene = support.list(600, function(i)
      return { scatter = i % 2 == 0 and matte { grey = i } or metal(i, -i // 3) }
    end)
    kernels.agree(function(x)
      local scatter = scene[1].scatter
      for i = 2, x do
        scatter = i % 7 ~= 0 and scene[i].scatter or scatter
      end
      return scatter(x)
    end, { 1, 2, 7, 599, 600 }, "int64")
  end)

  it("may be an argument, may hold arrays, and are checked for range", function()
    local kernel = kernels.of("out, list, k", "out[1] = list[k].scale * list[k].data[2]")
    local out = cuda.zeros(1)
    kernel(
      out,
      { { scale = 2, data = cuda.array { 1, 2 } }, { scale = 3, data = cuda.array { 3, 4 } } },
      2
    )
    assert.equal(12, out[1])
    kernels.fails(
      kernels.of("out, list, k", "out[1] = list[k].v"),
      { out, { { v = 1 } }, 2 },
      "user.lua:2: index 2 is out of range for 'list', which has 1 elements"
    )
  end)
end)
