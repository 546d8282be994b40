-- What Lua 5.4 and 5.5 write differently, and what only one of them has.
local cuda = require "cudalua"
local kernels = require "spec.lua_kernels.support"
local support = require "spec.support"

-- The body is text, because the other version of Lua may not parse it.
local function agree(body)
  local fn = assert(load("return function(x)\n" .. body .. "\nend"))()
  kernels.agree(fn, { 0, 1, 2, 3 }, "int64")
end

local function only_on(version, name, spec)
  (_VERSION == version and it or pending)(("on %s, %s"):format(version, name), spec)
end

describe("a kernel in Lua", function()
  it("reads integer constants of every size and sign", function()
    agree "return (x + 0x7fffffffffffffff) ~ (x - 70000) * -70001 ~ x + 0x8000000000000000"
  end)

  it("tells a constant that is shifted from a constant shift", function()
    agree "return (5 << x) * 1000 + (x + 40 >> 2) * 10 + (x << 1)"
  end)

  it("reads a list of over 1,024 elements", function()
    local items = support.list(1100, function(i)
      return i * 3
    end)
    agree(
      ("local t = { %s } return t[65] + t[300] * x + t[1100] + #t"):format(table.concat(items, ","))
    )
  end)

  it("calls methods with short and long names", function()
    agree((([[
      local t = { v = x }
      function t:m() return self.v + 1 end
      function t:LONG() return self.v * 10 end
      return t:m() + t:LONG()]]):gsub("LONG", ("long"):rep(20))))
  end)

  it("gives each iteration a variable of its own for closures to capture", function()
    agree [[
      local sum = 0
      for i = 1, 7, x + 1 do
        local function get() return i end
        sum = sum * 3 + get()
        if sum > 100 then break end
      end
      for k, v in ipairs { x, 5, 7 } do
        local function get() return k * v end
        sum = sum * 3 + get()
      end
      return sum]]
  end)

  it("names the right line after a long gap", function()
    local kernel = kernels.of("x", "x[1] = 1" .. ("\n"):rep(300) .. "x[2] = 2")
    kernels.fails(kernel, { cuda.zeros(1) }, "user.lua:302:", "index 2 is out of range")
  end)

  only_on("Lua 5.4", "may assign to a loop's variable", function()
    agree [[
      local sum = 0
      for i = 1, 3 do i = i * x sum = sum + i end
      for k, v in ipairs { 4, 5 } do k = k + x sum = sum + k * v end
      return sum]]
  end)

  only_on("Lua 5.5", "may name its extra arguments", function()
    agree [[
      local function read(i, ...rest) return rest[i] * rest.n + select("#", ...) + (rest[9] or 0) end
      local function change(...rest) rest[1], rest.n = #rest, 2 return ... end
      local a, b, c = change(x, x + 1, x + 2)
      return read(x % 2 + 1, 10, 20) + a * 100 + b * 1000 + (c or 7) * 10000]]
  end)

  only_on("Lua 5.5", "may declare the globals that it reads, but not define one", function()
    agree "global <const> math return math.max(x, 2)"
    local kernel = kernels.of("x", "global total = x[1]")
    kernels.fails(kernel, { cuda.zeros(1) }, "user.lua:2:", "cannot define a global", "use a local")
  end)

  only_on("Lua 5.5", "takes the name of the global that it defines", function()
    local env = { cuda = cuda }
    assert(load("global cuda; global fill = cuda.kernel(function(x) x[1] = 1 end)", "", "t", env))()
    support.contains(env.fill:source(cuda.zeros(1)), "__global__ void fill(")
  end)
end)
