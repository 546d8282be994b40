local cuda = require "cudalua"
local support = require "spec.support"

-- Plain Lua's scan of a flat list that has this shape.
local function scanned(op, list, shape, axis)
  local inner, result = 1, {}
  for later = axis + 1, #shape do
    inner = inner * shape[later]
  end
  for i, x in ipairs(list) do
    result[i] = (i - 1) // inner % shape[axis] == 0 and x or op(result[i - inner], x)
  end
  return result
end

local function assert_same_list(expected, array, what)
  for i, got in ipairs(array:reshape(array.size):totable()) do
    if got ~= expected[i] then
      assert.equal(expected[i], got, ("element %d of %s"):format(i, what))
    end
  end
  assert.equal(#expected, array.size)
end

describe("cuda.scan", function()
  -- A value is a run of positions, and only two runs that touch, in order, may be joined.
  local function join_runs(p, q)
    if (p & 0xffffffff) + 1 ~= q >> 32 then
      error "these runs are no neighbours"
    end
    return p & ~0xffffffff | q & 0xffffffff
  end

  local function check_runs(shape, axis)
    local size, inner = 1, 1
    for k, extent in ipairs(shape) do
      size, inner = size * extent, k > axis and inner * extent or inner
    end
    local list = support.list(size, function(i)
      local place = (i - 1) // inner % shape[axis] + 1
      return place << 32 | place
    end)
    local result = cuda.scan(join_runs, cuda.array(list, "int64"):reshape(shape), axis)
    assert.same(shape, result.shape)
    assert_same_list(scanned(join_runs, list, shape, axis), result, table.concat(shape, "x"))
  end

  it("joins only neighbouring runs, in order, for any shape and axis", function()
    for _, length in ipairs { 1, 2, 33, 8191, 8192, 8193, 33 * 8192 + 5 } do
      check_runs({ length }, 1)
    end
    for _, shape in ipairs { { 3, 20000 }, { 900, 37 }, { 3000, 3 }, { 4, 5, 6 }, { 2, 8192 } } do
      for axis in ipairs(shape) do
        check_runs(shape, axis)
      end
    end
  end)

  it("scans the flat array with no axis, and takes views, empty arrays and out", function()
    local a = cuda.array({ { 3, 1, 4 }, { -1, 5, 2 } }, "int32")
    assert.same({ 3, 3, 4, 4, 5, 5 }, cuda.scan(math.max, a):totable())
    assert.same(
      { { 3, 3 }, { 1, 5 }, { 4, 4 } },
      cuda.scan(math.max, a:transpose(), { axis = -1 }):totable()
    )
    assert.same({ 0, 2 }, cuda.scan(math.max, cuda.empty({ 0, 2 }, "int32"), 1).shape)
    assert.equal("int32", cuda.scan(math.max, a).dtype)
    assert.equal(a, cuda.scan(math.max, a, 2, { out = a }))
    assert.same({ { 3, 3, 4 }, { -1, 5, 5 } }, a:totable())
  end)

  it("widens integers that grow, and takes booleans", function()
    local sums = cuda.scan(cuda.add, cuda.full(3, 200, "uint8"))
    assert.same({ "int64", { 200, 400, 600 } }, { sums.dtype, sums:totable() })
    local seen = cuda.scan(function(p, q)
      return p or q
    end, cuda.array { false, true, false })
    assert.same({ false, true, true }, seen:totable())
  end)

  it("reads what the function captures at each call, in a graph too", function()
    local modulus, a = 7, cuda.full(20000, 3, "int64")
    local function times(p, q)
      return p * q % modulus
    end
    local out = cuda.empty(20000, "int64")
    for _, each in ipairs { 7, 1009 } do
      modulus = each
      local expected = scanned(times, a:totable(), a.shape, 1)
      assert_same_list(expected, cuda.scan(times, a), "a call")
      local graph = cuda.graph(function()
        cuda.scan(times, a, { out = out })
      end)
      graph()
      assert_same_list(expected, out, "a graph")
    end
  end)

  it("raises the function's errors, and its own", function()
    support.fails(function()
      cuda.scan(join_runs, cuda.ones(20000, "int64")):totable()
    end, "cuda.scan", "scan_spec.lua", "no neighbours")
    for message, arguments in pairs {
      ["needs a Lua function"] = { "sum", cuda.ones(2) },
      ["argument 2"] = { math.max, { 1, 2 } },
      ["must return a number"] = { cuda.lt, cuda.ones(2) },
      ["the axis needs"] = { math.max, cuda.ones(2, "int32"), 2 },
    } do
      support.fails(function()
        cuda.scan(table.unpack(arguments))
      end, message)
    end
  end)
end)
