-- Tables that grow as a kernel runs, keys that may be missing, and pairs.
local cuda = require "cudalua"
local kernels = require "spec.lua_kernels.support"
local support = require "spec.support"

local INPUTS = { 1, 2, 3, 4, 5, 6, 7 }

local function agree(fn)
  kernels.agree(fn, INPUTS, "int64")
end

describe("a local table that grows in a loop of unknown length", function()
  it("is a stack for a tree, or a set", function()
    local nodes = support.list(15, function(i)
      return { least = i % 4, left = i < 8 and 2 * i or nil }
    end)
    agree(function(x)
      local stack, seen, sum = { 1 }, {}, 0
      while #stack > 0 do
        local node = nodes[table.remove(stack)]
        if node.left and node.least < x then
          table.insert(stack, node.left)
          stack[#stack + 1] = node.left + 1
        end
        sum, seen[node.least] = sum + (seen[node.least] and 1 or 100), true
      end
      return sum
    end)
  end)

  it("collects some of a long list of records", function()
    local things = support.list(300, function(i)
      return { size = i }
    end)
    agree(function(x)
      local small = {}
      for _, thing in ipairs(things) do
        if thing.size <= x then
          small[#small + 1] = thing
        end
      end
      return #small * 100 + small[#small].size
    end)
  end)
end)

describe("an element that is tested", function()
  it("is nil past the ends of any kind of list", function()
    local records, from_zero = { { v = 1 }, { v = 2 } }, { [0] = 3, 4 }
    local grid = support.list(40, function(i)
      return { i, -i }
    end)
    agree(function(x)
      local record = records[x]
      local sum = record and record.v or 0
      local row = grid[x * 8]
      if row ~= nil then
        sum = sum + (row[x % 4] or 1000)
      end
      return sum + (({ 5, 6 })[x] or 7) + from_zero[x % 2] + (select(x, 10, 20) or 30)
    end)
  end)

  it("is not taken for nil where __index would give it", function()
    local kernel, out = kernels.of("out, list, k", "out[1] = list[k] or 5"), cuda.zeros(1)
    kernel(out, { 1, 2 }, 3)
    assert.equal(5, out[1])
    local list = setmetatable({ 1, 2 }, { __index = { 0, 0, 7 } })
    kernels.fails(kernel, { out, list, 3 }, "index 3 is out of range")
  end)

  it("is found when a captured table gains a key", function()
    local costs = { 1, [4] = 9 }
    local function cost(x)
      return costs[x] or -1
    end
    agree(cost)
    costs[4], costs[6] = nil, 8
    agree(cost)
  end)
end)

describe("pairs", function()
  it("follows a captured table's keys, and not its class's", function()
    local weights = setmetatable({ a = 1, b = 2 }, { __index = { c = 100 } })
    local function total(x)
      local copy, sum = { extra = x > 3 and x or nil }, 0
      for key, value in pairs(weights) do
        copy[key] = value
      end
      for key, value in pairs(copy) do
        sum = sum + (key == "b" and x or 1) * value
      end
      return sum
    end
    agree(total)
    weights.a, weights.d = nil, 7
    agree(total)
  end)

  it("goes through long lists in order", function()
    local records = support.list(300, function(i)
      return { v = i }
    end)
    local numbers = support.list(300, function(i)
      return 2 * i
    end)
    agree(function(x)
      for i, record in pairs(records) do
        x = (x * 3 + record.v * i) % 1009
      end
      for i, number in pairs(numbers) do
        x = (x * 3 + number * i) % 1009
      end
      return x
    end)
  end)

  it("goes through a vector, as ipairs does", function()
    agree(function(x)
      local v = cuda.int3(x, 2, 3)
      for i, component in pairs(v) do
        x = x * i + component
      end
      for i, component in ipairs(v) do
        x = x * i + component
      end
      return x
    end)
  end)
end)

describe("outside a kernel, a view of an element that has been replaced", function()
  it("gets a warning when it is stored, whose advice works", function()
    local p = cuda.array({ { 3, 0 }, { 1, 0 }, { 2, 0 } }, "int2")
    local held = p[3]
    local warnings = support.warnings(function()
      p[1], p[2] = p[2]:copy(), p[1]:totable()
      assert.same({ { 1, 0 }, { 3, 0 }, { 2, 0 } }, p:totable())
      held[1] = 5
      p[3] = held
      p[2] = held
      p[3] = p[1]
      p[1] = p[3]
    end)
    assert.same({ { 1, 0 }, { 5, 0 }, { 1, 0 } }, p:totable())
    assert.same({}, warnings)
    warnings = support.warnings(function()
      p[1], p[2] = p[2], p[1]
      p[1] = held
    end)
    assert.equal(2, #warnings)
    assert.matches("a[i]:copy()", warnings[1], 1, true)
  end)
end)
