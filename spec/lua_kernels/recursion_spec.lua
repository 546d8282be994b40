local cuda = require "cudalua"
local kernels = require "spec.lua_kernels.support"

local agree = kernels.agree

local function fibonacci(n)
  return n < 2 and n or fibonacci(n - 1) + fibonacci(n - 2)
end

describe("a recursive function in a kernel", function()
  it("may call itself twice, in its own arguments, or through another", function()
    local function ackermann(m, n)
      if m == 0 then
        return n + 1
      end
      return ackermann(m - 1, n == 0 and 1 or ackermann(m, n - 1))
    end
    local male
    local function female(n)
      return n == 0 and 1 or n - male(female(n - 1))
    end
    function male(n)
      return n == 0 and 0 or n - female(male(n - 1))
    end
    agree(function(x)
      return fibonacci(x) + 1000 * ackermann(2, x) + 1000000 * female(x)
    end, { 0, 1, 2, 5, 9 }, "int64")
  end)

  it("takes and gives records, and changes the variables and tables around it", function()
    agree(function(x)
      local calls, tally = 0, { leaves = 0 }
      local function trace(ray, depth, stats)
        calls = calls + 1
        if depth > 3 or ray.strength < 1 then
          stats.leaves = stats.leaves + 1
          return { light = ray.strength }, nil
        end
        local sum = { light = 0 }
        for side = 1, 2 do
          local part, last = trace({ strength = ray.strength / (side + 1) }, depth + 1, stats)
          sum.light = sum.light + part.light * side + (last or 0.125)
        end
        return sum, ray.strength
      end
      return trace({ strength = x }, 1, tally).light + 1000 * calls + 100000 * tally.leaves
    end, { 0.5, 2, 7, 100 })
  end)

  it("sorts an array, and walks a tree from outside", function()
    local function quicksort(a, low, high)
      if low < high then
        local split = low
        for i = low, high do
          if a[i] <= a[high] then
            a[i], a[split], split = a[split], a[i], split + 1
          end
        end
        quicksort(a, low, split - 2)
        quicksort(a, split, high)
      end
    end
    local tree = { value = 1, left = { value = 2 }, right = { value = 3, left = { value = 4 } } }
    local function sum(node)
      return node and node.value + 2 * sum(node.left) + 3 * sum(node.right) or 0
    end
    local rows = cuda.array({ { 5, 1, 4, 2, 3, 0 }, { 9, 9, -1, 7, 8, 0 } }, "int32")
    cuda.kernel(function(m)
      local row = m[cuda.index()]
      quicksort(row, 1, 5)
      row[6] = sum(tree)
    end)(rows)
    assert.same({ { 1, 2, 3, 4, 5, sum(tree) }, { -1, 7, 8, 9, 9, sum(tree) } }, rows:totable())
  end)

  it("sorts structs", function()
    local function quicksort(a, low, high)
      if low < high then
        local pivot, split = a[low], low
        for i = low, high do
          if a[i].x <= pivot.x then
            a[i], a[split], split = a[split], a[i], split + 1
          end
        end
        a[low], a[split - 1] = a[split - 1], pivot
        quicksort(a, low, split - 2)
        quicksort(a, split, high)
      end
    end
    local pairs = cuda.array({ { 3, 1 }, { 5, 2 }, { 1, 3 }, { 4, 4 }, { 2, 5 } }, "int2")
    cuda.kernel(quicksort)(pairs, 1, 5)
    assert.same({ 3, 5, 1, 4, 2 }, pairs:field("y"):totable())
  end)

  it("makes any number of tail calls, and works in cuda.map", function()
    local function count(n, total)
      if n == 0 then
        return total
      end
      return count(n - 1, total + fibonacci(n % 3))
    end
    local counts = cuda.map(count, cuda.array({ 0, 5000 }, "int32"), 7)
    assert.same({ 7, count(5000, 7) }, counts:totable())
  end)

  local SUM = [[local function sum(n)
      return n > 0 and n + sum(n - 1) or 0 end
    local i = cuda.index() x[i] = sum(x[i])]]

  for _, checked in ipairs { false, true } do
    it(
      "overflows its stack with an error that harms nothing; checked: " .. tostring(checked),
      function()
        local kernel, x =
          kernels.of("x", SUM, { checked = checked }), cuda.array({ 128, 129, 1 << 30, 3 }, "int32")
        kernels.fails(kernel, { x }, "user.lua:3: stack overflow", "128 deep", "`depth`")
        assert.same({ 128 * 129 // 2, 129, 1 << 30, 6 }, x:totable())
      end
    )
  end

  it("goes as deep as the option says", function()
    local x = cuda.array({ 300 }, "int32")
    kernels.of("x", SUM, { depth = 300 })(x)
    assert.equal(300 * 301 // 2, x[1])
    kernels.fails(kernels.of("x", SUM, { depth = 65536 }), { x }, "user.lua:3: ", "smaller `depth`")
    for _, depth in ipairs { 0, 1.5, "deep", 1 << 40 } do
      assert.error_matches(function()
        kernels.of("x", SUM, { depth = depth })
      end, "depth needs an integer from 1 to")
    end
  end)
end)

describe("a table that a loop of known length fills", function()
  it("is a stack, a matrix, a filtered list or a list of records", function()
    local size = 3
    agree(function(x)
      local stack, top, matrix, odd, hits = {}, 0, {}, {}, { { at = 0 } }
      for i = 1, 32 do
        stack[i] = 0
      end
      while x >> top > 0 do
        top = top + 1
        stack[top] = x >> top & 1
      end
      for i = 0, size - 1 do
        matrix[i] = {}
        for j = size, 1, -1 do
          matrix[i][j] = i * x + j
        end
      end
      for _, v in ipairs { x, x + 1, x // 2, 7 } do
        if v % 2 == 1 then
          table.insert(odd, v)
        end
      end
      for i = 1, 4 do
        hits[i] = { at = i * x % 5 }
      end
      hits[x % 4 + 1] = { at = 9 }
      local total = table.remove(odd) + #odd * 10
      for _, v in ipairs(odd) do
        total = total * 3 + v
      end
      return total
        + stack[math.max(top - 1, 1)]
        + #stack
        + matrix[x % 3][2] * 1000
        + hits[2].at * 100000
    end, { 0, 1, 2, 7, 13 }, "int64")
  end)

  it("may be filled by `while` or by an iterator", function()
    local function squares(last)
      local i = 0
      return function()
        i = i + 1
        if i <= last then
          return i, i * i
        end
      end
    end
    agree(function(x)
      local list = {}
      while #list < 3 do
        list[#list + 1] = x + #list
      end
      for i, square in squares(2) do
        list[3 + i] = square
      end
      local total = list[x % 5 + 1]
      for _, square in squares(x) do
        total = total + square
      end
      return total
    end, { 0, 2, 4 }, "int64")
  end)
end)
