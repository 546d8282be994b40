-- Metatables, strings as tags, and choices among records and functions, all held to plain Lua.
local cuda = require "cudalua"
local kernels = require "spec.lua_kernels.support"
local support = require "spec.support"

local agree = kernels.agree

local Vec = {}
Vec.__index = Vec

local function vec(x, y, z)
  return setmetatable({ x = x, y = y, z = z }, Vec)
end

function Vec.__add(a, b)
  return vec(a.x + b.x, a.y + b.y, a.z + b.z)
end

function Vec.__mul(a, b)
  if getmetatable(a) ~= Vec then
    return b * a
  end
  return vec(a.x * b, a.y * b, a.z * b)
end

function Vec:dot(other)
  return self.x * other.x + self.y * other.y + self.z * other.z
end

describe("a metatable in a kernel", function()
  it("makes a vector class that costs what three locals do", function()
    local gravity = vec(0.5, -9.75, 0.25)
    local function with_class(x)
      local v = vec(x, x * x, 3.5)
      v = v + 0.5 * gravity + v * x
      return v:dot(v)
    end
    local function with_locals(x)
      local a, b, c = x, x * x, 3.5
      a, b = a + gravity.x * 0.5 + a * x, b + gravity.y * 0.5 + b * x
      c = c + gravity.z * 0.5 + c * x
      return a * a + b * b + c * c
    end
    agree(with_class, { 0, 1.5, -4 })
    local function instructions(fn)
      local kernel = cuda.kernel(function(x)
        x[1] = fn(x[1])
      end)
      kernel(cuda.ones(1, "float64"))
      return select(2, kernel.module.ptx:gsub(";\n", ""))
    end
    assert.equal(instructions(with_locals), instructions(with_class))
  end)

  it("has every event", function()
    local Number = {}
    local function number(v)
      return setmetatable({ v = v }, Number)
    end
    local function value(n)
      return type(n) == "table" and n.v or n
    end
    for code, event in ipairs {
      "add",
      "sub",
      "mul",
      "div",
      "mod",
      "pow",
      "idiv",
      "band",
      "bor",
      "bxor",
      "shl",
      "shr",
      "concat",
    } do
      Number["__" .. event] = function(a, b)
        return code * 1000 + value(a) * 10 + value(b)
      end
    end
    -- stylua: ignore start
    function Number.__unm(a) return a.v * 3 end
    function Number.__bnot(a) return a.v * 5 end
    function Number.__len(a) return a.v * 7 end
    function Number.__call(a, b, c) return a.v * b, c end
    function Number.__eq(a, b) return a.v % 2 == b.v % 2 end
    function Number.__lt(a, b) return value(a) > value(b) and 0 end
    function Number.__le(a, b) return value(a) == value(b) or nil end
    function Number.__index(a, key) return key == "twice" and a.v * 2 or key end
    function Number.__newindex(a, key, v) rawset(a, key, v + 1) end
    -- stylua: ignore end
    local outside = number(3)
    agree(function(x)
      local n, total = number(x), 0
      n.w = 5
      n.w = n.w * 2
      -- stylua: ignore
      local results = {
        n + 1, 1 + n, n - 1, 2 - n, n * outside, n / 2, n % 2, 2 ^ n, n // 2, n & 1, 1 | n, n ~ n,
        n << 1, n >> 1, 1 << n, n .. 1, 1 .. n, -n, ~n, #n, -outside, #outside, n.twice, n[x + 4],
        n.w, n == outside and 1 or 0, n ~= number(2) and 1 or 0, n == x and 1 or 0,
        n < 2 and 1 or 0,
        n > outside and 1 or 0, 2 <= n and 1 or 0, rawequal(n, outside) and 1 or 0, n(6, 7),
      }
      for _, result in ipairs(results) do
        total = total * 31 + result
      end
      return total + outside(x)
    end, { 0, 1, 2, 3, 4 }, "int64")
  end)

  it("can be made in the kernel, inherit, and differ by path", function()
    agree(function(x)
      local Shape = { sides = 0 }
      Shape.__index = Shape
      function Shape:score()
        return self.sides * 100 + self:area()
      end
      local Square, Triangle = setmetatable({ sides = 4 }, Shape), setmetatable({}, Shape)
      Square.__index, Triangle.__index = Square, Triangle
      function Square:area()
        return self.side * self.side
      end
      function Triangle:area()
        return self.base * self.height // 2
      end
      local shape = setmetatable({ side = x }, Square)
      for i = 1, x do
        shape = i % 2 == 0 and setmetatable({ side = shape:score() }, Square)
          or setmetatable({ base = i, height = shape:score() }, Triangle)
      end
      return shape:score() + (getmetatable(shape) == Square and 1 or 0)
    end, { 0, 1, 2, 3 }, "int64")
  end)

  it("may come from a constructor that sets __index", function()
    local Account = { balance = 5 }
    function Account:new(object)
      self.__index = self
      return setmetatable(object or {}, self)
    end
    local Savings = Account:new { rate = 2 }
    agree(function(x)
      local account = Savings:new()
      for _ = 1, x do
        account.balance = account.balance * account.rate
      end
      return account.balance
    end, { 0, 3 }, "int64")
  end)

  it("is seen to change between calls", function()
    local Class = {}
    local object, out = setmetatable({ v = 3 }, Class), cuda.zeros(1)
    local kernel = cuda.kernel(function(x, list)
      x[1] = -object + #list + list:first()
    end)
    local list = setmetatable(
      { 10, 20 },
      { __index = {
        first = function(l)
          return l[1]
        end,
      } }
    )
    for expected, negate in pairs {
      [15] = function(a)
        return a.v
      end,
      [21] = function(a)
        return a.v ^ 2
      end,
    } do
      Class.__unm = negate
      kernel(out, list)
      assert.equal(expected, out[1])
    end
  end)
end)

describe("a string in a kernel", function()
  it("is a tag or a key, and a field may be missing", function()
    local weights = { mirror = 3, matte = 5, glass = 7 }
    agree(function(x)
      local s = x == 0 and { kind = "mirror" }
        or x == 1 and { kind = "matte", rough = 2 }
        or { kind = "glass", index = x }
      local p, copy = { x = x, y = 2, z = 3 }, {}
      for _, axis in ipairs { "x", "y", "z" } do
        copy[axis], p[axis] = p[axis] * weights[s.kind], axis == "y" and 1 or 0
      end
      local extra = s.kind == "mirror" and 1000 or s.kind == "glass" and s.index or s.rough
      return copy.x + copy.z * 10 + p.y + p.z + extra + (s.rough or 100) + #(s.kind .. "!")
    end, { 0, 1, 2 }, "int64")
  end)

  it("is printed with `..`, string.format and __tostring", function()
    local script = [[
      local Pair = { __tostring = function(p) return ("(%g, %g)"):format(p[1], p[2]) end }
      local function show(x)
        local sum, tag = 0, x > 2 and "big" or "small"
        for i = 3, x do sum = sum + 0.5 end
        print(tag .. " 100% " .. x .. " " .. x / 2 .. " " .. sum, math.max(x, 2.5), setmetatable({ x, 1.5 }, Pair))
        print(string.format("%5d|%-7.2f|%s|%s|%04x|%6s|%e|%%|%c|%3s", x, x / 3, x > 2, nil, x * 100, tag, x, 64 + x, x))
      end
      for _, x in ipairs { 1, 4 } do
        %s(x)
        cuda.synchronize()
      end]]
    local function output(call)
      return support.output((script:gsub("\n *%%s%(x%)", "\n" .. call .. "(x)")))
    end
    assert.equal(output "show", output "cuda.kernel(show)")
  end)

  it("is an error's message, with its numbers", function()
    local check = load [[return function(x, n)
      assert(n ~= 1, "{1} is " .. n .. ", and " .. n / 1 .. " is " .. tostring(n > 0))
      assert(n ~= 2, math.min(n, 2.5))
      if n == 3 then
        error(("%s: %05.1f %x %d %s"):format(n > 2 and "bad" or "fine", n / 2, n * 5, -n, n))
      end
      x[1] = n
    end]]()
    local kernel = cuda.kernel(check)
    for n = 1, 3 do
      local expected = tostring(select(2, pcall(check, {}, n))):gsub("^.-:%d+: ", "")
      local message = kernels.fails(kernel, { cuda.zeros(1), n }, "]:")
      assert.equal(": " .. expected, message:sub(-#expected - 2))
    end
  end)
end)

describe("a choice in a kernel", function()
  it("may be among functions, or among values of any kinds", function()
    local function scale(n)
      return function(v)
        return v * n
      end
    end
    local shaders = { math.abs, scale(2), scale(3) }
    shaders[4] = function(v)
      return v - 1
    end
    agree(function(x)
      local mixed = { 5, true, "six", { 7 } }
      local item, local_function = mixed[x % 4 + 1], x > 1 and scale(x) or math.abs
      local number = type(item) == "number" and item or type(item) == "table" and item[1] or 0
      return shaders[x % 4 + 1](-x) + local_function(-10) + number * 100
    end, { 0, 1, 2, 3 }, "int64")
  end)

  it("among tables is written through, and compared, as in Lua", function()
    agree(function(x)
      local a, b = { v = 1 }, { v = 2 }
      local chosen, weakest = x > 1 and a or b, nil
      chosen.v = chosen.v + 10
      local team = { a, b, { v = x } }
      for _, member in ipairs(team) do
        if not weakest or member.v < weakest.v then
          weakest = member
        end
      end
      weakest.v = -5
      return a.v * 1000
        + b.v * 100
        + team[3].v * 10
        + (weakest == a and 1 or chosen == b and 2 or 3)
    end, { 0, 1, 2, 3 }, "int64")
  end)

  it("among tables is known to be true", function()
    local outside = vec(1, 2, 3)
    agree(function(x)
      local v = x > 0 and outside or vec(x, 0, 0)
      return v and v.x or v + 1
    end, { 0, 1 })
  end)

  it("among numbers of results keeps each count", function()
    local function some(x)
      if x > 1 then
        return x, nil, 2
      elseif x > 0 then
        return x
      end
    end
    local function more(x)
      return 0, some(x)
    end
    agree(function(x)
      return select("#", more(x)) * 10 + #{ some(x % 2) }
    end, { 0, 1, 2 }, "int64")
  end)
end)
