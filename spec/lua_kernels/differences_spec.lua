-- Where a kernel could differ from Lua, it does what Lua does or fails.
local cuda = require "cudalua"
local kernels = require "spec.lua_kernels.support"
local support = require "spec.support"

local function deep_copy(value)
  if type(value) ~= "table" then
    return value
  end
  local copy = {}
  for key, field in pairs(value) do
    copy[key] = deep_copy(field)
  end
  return copy
end

-- Runs the function on plain tables and, as a kernel, on an array with the same contents.
local function agree_on(contents, dtype, fn)
  local array = cuda.array(contents, dtype)
  local expected = array:totable()
  fn(expected, expected)
  cuda.kernel(fn)(array, array)
  assert.same(deep_copy(expected), array:totable())
end

describe("a table that was stored in an array", function()
  local line = 1 -- another for each kernel, since a warning is given only once
  local function warnings(body)
    line = line + 1
    return support.warnings(function()
      kernels.of("p", ("\n"):rep(line - 2) .. body)(cuda.zeros({ 3, 2 }, "int32"))
    end)
  end

  it("is warned of where it then changes", function()
    for _, body in ipairs {
      "local q = { 1, 2 } p[1] = q q[1] = 5",
      "local q = { 1, 2 } if p[2][1] == 0 then p[1] = q end q[1] = 5",
      "local q = { 1, 2 } for i = 1, #p do q[1] = i p[i] = q end",
    } do
      local text = warnings(body)[1]
      support.contains(text, "user.lua:" .. line, "after storing it in 'p'")
    end
  end)

  it("is not, where it changes first", function()
    assert.same({}, warnings "for i = 1, #p do local q = { 1, 2 } q[1] = i p[i] = q end")
    assert.same({}, warnings "local q = { 1, 2 } if p[2][1] == 0 then p[1] = q else q[1] = 5 end")
  end)
end)

describe("an element in a local keeps its value when its slot is overwritten:", function()
  local Point = cuda.struct { { "x", "int" }, { "y", "int" } }
  local Body = cuda.struct { { "pos", Point }, { "vx", "int" }, { "ids", "int", 2 } }
  local bodies = support.list(4, function(i)
    return { pos = { x = i * 3 % 4, y = i }, vx = 0, ids = { i, -i } }
  end)

  it("in an insertion sort", function()
    agree_on({ { x = 3, y = 0 }, { x = 1, y = 1 }, { x = 2, y = 2 } }, Point, function(a, _)
      for i = 2, #a do
        local key, j = a[i], i - 1
        while j >= 1 and a[j].x > key.x do
          a[j + 1], j = a[j], j - 1
        end
        a[j + 1] = key
      end
    end)
  end)

  it("in a field, a table, a closure, and through another argument", function()
    agree_on(bodies, Body, function(p, same)
      for i = 1, #p do
        local body = p[i]
        local old, held = body.pos, { ids = body.ids, other = p[i % #p + 1] }
        local function old_id(k)
          return held.ids[k]
        end
        body.pos = { x = old.x + 1, y = 0 }
        body.vx = body.pos.x - old.x
        for _, axis in ipairs { "x", "y" } do
          body.pos[axis] = body.pos[axis] + old[axis]
        end
        same[i] = { pos = { x = body.vx, y = 7 }, vx = 5, ids = { 8, 9 } }
        held.other.vx = held.other.vx + old_id(i % 2 + 1) + old.y * 10 + body.pos.x * 100
      end
    end)
  end)

  it("in a row that is given a table", function()
    agree_on({ { { 1, 2, 3 }, { 4, 5, 6 } } }, "int32", function(image, _)
      for j = 1, 2 do
        local old, first = image[1][j], image[1][1]
        image[1][j] = { old[3], old[1], 0 }
        image[1][j][3] = old[2] * 100 + old[j] * 10 + first[1]
      end
    end)
    local kernel = kernels.of("m", "m[1] = { 1, 2 }")
    kernels.fails(kernel, { cuda.zeros { 2, 3 } }, "user.lua:2: 'm' needs 3 values, got 2")
  end)
end)

describe("a list that reaches a kernel twice", function()
  local function both(m, row)
    m[2][1], row[2] = 10, 20
    m[1][1] = row[1] + m[2][2]
  end

  it("gets the writes to it and to its row", function()
    local m, expected = { { 1, 2 }, { 3, 4 } }, { { 1, 2 }, { 3, 4 } }
    both(expected, expected[2])
    cuda.kernel(both)(m, m[2])
    assert.same(expected, m)
    cuda.kernel "__global__ void k(int *row, int *m) { m[2] = 5, row[1] = 6; }"(m[2], m)
    assert.same({ 5, 6 }, m[2])
  end)

  it("is seen to change through an upvalue", function()
    local list = { 1, 2 }
    cuda.kernel(function(same)
      same[1] = 5
      same[2] = list[1] * #list
    end)(list)
    assert.same({ 5, 10 }, list)
  end)

  it("is an error where it would be two copies", function()
    local row = { 1, 2 }
    kernels.fails(
      cuda.kernel(both),
      { { row, row }, { 3, 4 } },
      "'m' has a table that is also in 'm'"
    )
    local captured = cuda.kernel(function(m)
      m[1][1] = 7
      m[1][2] = row[1]
    end)
    kernels.fails(
      captured,
      { { row } },
      "'m' has a table that is also in 'row'",
      "table of its own"
    )
    assert.same({ 1, 2 }, row)
    captured { { table.unpack(row) } }
  end)

  it("never has its integers rounded", function()
    local large = (1 << 53) + 1
    local store = kernels.of("list, v", "list[1] = v")
    kernels.fails(
      store,
      { { 0, large }, 0.5 },
      "no room for its large integers",
      "list of their own"
    )
    kernels.fails(store, { { 0.5 }, large }, "user.lua:2: 'list' holds floats, and has no room")
    local out = cuda.zeros(1, "int64")
    kernels.of("out, list, k", "out[1] = list[k]")(out, { 0.5, large }, 2)
    assert.equal(large, out[1])
  end)
end)

describe("a list that is copied to the device", function()
  it("keeps the kind of each number, on the way there and back", function()
    local function fn(rows, counts)
      for i, v in ipairs(rows[1]) do
        rows[2][i] = v * v % 1000
        rows[3][i] = -v
        counts[i] = math.type(v) == "integer" and i or i / 1
      end
    end
    local function run(call)
      local numbers = { 0, -0.0, 2.0, 0.5, -7, 3037000501, (1 << 51) - 2, math.huge, 2.0 ^ 60 }
      local rows, shown = { numbers, { table.unpack(numbers) }, { table.unpack(numbers) } }, {}
      local counts = { 0, 0, 0, 0, 0, 0, 0, 0, 0, 5 }
      call(rows, counts)
      for i, list in ipairs { counts, table.unpack(rows) } do
        shown[i] = table.concat(list, " "):gsub("%-nan", "nan")
      end
      return shown
    end
    assert.same(run(fn), run(cuda.kernel(fn)))
  end)

  it("takes atomics on its floats", function()
    local totals = { 0, 0.5 }
    kernels.of("t", "cuda.atomic.add(t, 1, t[2])")(totals)
    assert.same({ 0.5, 0.5 }, totals)
  end)
end)

describe("a number that is an integer on one path and a float on another", function()
  it("keeps its integer beside float32", function()
    local ids, out =
      cuda.array({ 16777217, 3, (1 << 60) + 1 }, "int64"), cuda.zeros({ 3, 4 }, "int64")
    local function choose(results, id, x)
      for i = 1, #id do
        local best = x[i]
        if id[i] > 5 then
          best = id[i]
        end
        local same = best == id[i] - 1 and 1 or 0
        results[i] = { best, math.max(id[i], x[i]) + 2, math.floor(best) ~ cuda.int32(best), same }
      end
    end
    local expected = {}
    choose(expected, ids:totable(), { 1.0, 8.0, 2.0 })
    cuda.kernel(choose)(out, ids, cuda.array { 1, 8, 2 })
    assert.same(expected, out:totable())
  end)

  it("keeps its kind, wraps, and fails to divide by zero", function()
    local function fn(x)
      local s, list = 0, { 2, 2.0, math.maxinteger }
      for _ = 1, x % 2 do
        s = s + 1.0
      end
      local kinds = 0
      for _, v in ipairs {
        s,
        -s,
        s // 1,
        list[x % 3 + 1],
        math.min(x, 1.0),
        math.abs(s),
        math.floor(x * 1e300),
      } do
        kinds = kinds * 2 + (math.type(v) == "integer" and 1 or 0)
      end
      for i = s, 1 do
        kinds = kinds * 2 + (math.type(i) == "integer" and 1 or 0)
      end
      return kinds
        + (list[x % 3 + 1] + 1 < 0 and 1000 or 0)
        + (1 / -s > 0 and 2000 or 0)
        + (s // (x - 6) > 0 and 1 or 0)
    end
    kernels.agree(fn, { 0, 1, 2, 3, 5 }, "int64")
    support.fails(function()
      kernels.each(fn, { 6 }, "int64")
    end, "attempt to perform 'n//0'")
  end)
end)
