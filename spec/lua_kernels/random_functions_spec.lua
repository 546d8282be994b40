-- CUDALUA_TEST_FUNCTIONS=5000 runs that many, and CUDALUA_TEST_FUNCTIONS=101-200 those seeds.
local cuda = require "cudalua"
local generate = require "spec.lua_kernels.generator"
local support = require "spec.support"

local wanted = os.getenv "CUDALUA_TEST_FUNCTIONS" or "30"
local first, last = tonumber(wanted:match "^(%d+)%-" or 1), tonumber(wanted:match "%d+$")
local CASES = 96
local LIST = { 5, -3, 0, 2000000000, 7, -2147483648 }

-- stylua: ignore
local INTEGERS = {
  0, 1, -1, 2, -2, 3, 63, 64, -64, 255, 0x7fffffff, -0x80000000, 1 << 32, (1 << 53) + 1,
  math.maxinteger, math.mininteger,
}
local FLOATS =
  { 0.0, -0.0, 1.0, -1.0, 0.5, -7.25, 1e-320, 2.0 ^ 53, 2.0 ^ 63, -2.0 ^ 63, 1 / 0, -1 / 0, 0 / 0 }

local function draw_case(random)
  local function integer()
    return random() < 0.4 and INTEGERS[random(#INTEGERS)]
      or random(-50, 50) << random(0, 1) * random(60)
  end
  local function float()
    return random() < 0.3 and FLOATS[random(#FLOATS)] or (random() - 0.5) * 10 ^ random(-2, 6)
  end
  return { integer(), integer(), cuda.int32(integer()), random(0, 255), float(), float() }
end

local Cell = cuda.struct { { "n", "int64" }, { "pair", "int64", 2 } }

local function cell(n, ...)
  return { n = n, pair = { ... } }
end

local function new_cells()
  return { cell(1, 2, 3), cell(4, 5, 6), cell(7, 8, 9) }
end

-- As an array of structs, it copies an element that is stored in another place.
local function host_cells()
  local cells = new_cells()
  local function store(_, k, new)
    cells[k] = new == cells[k] and new or cell(new.n, new.pair[1], new.pair[2])
  end
  return setmetatable({}, { __index = cells, __newindex = store })
end

local function launch(kernel, cases)
  local arrays = {}
  for column, dtype in ipairs { "int64", "int64", "int32", "uint8", "float64", "float64" } do
    arrays[column] = cuda.array(
      support.list(#cases, function(i)
        return cases[i][column]
      end),
      dtype
    )
  end
  local integers, floats = cuda.empty(#cases, "int64"), cuda.empty(#cases, "float64")
  local cells = cuda.array(support.list(math.max(#cases, 1), new_cells), Cell)
  kernel(integers, floats, cuda.array(LIST, "int32"), cells, table.unpack(arrays))
  return integers:totable(), floats:totable()
end

local function show(integer, float)
  return ("%d %s"):format(integer, float ~= float and "nan" or ("%a"):format(float))
end

-- All that may be refused is a write to a table that may be another one, and a choice among tables
-- that grows without end.
local refused = 0

local function compare(seed)
  local source, random = generate(seed), support.random(seed)
  local chunk = assert(load(source, "=seed " .. seed))
  local fn = (seed % 3 == 0 and load(string.dump(chunk, true)) or chunk)(cuda)
  local kernel = cuda.kernel(function(integers, floats, list, cells, a, b, c, d, x, y)
    local i = cuda.index()
    integers[i], floats[i] = fn(a[i], b[i], c[i], d[i], x[i], y[i], list, cells[i])
  end, { flags = { "--fmad=false" } })

  local passing, expected, failing = {}, {}, nil
  for _ = 1, CASES do
    local case = draw_case(random)
    local ok, integer, float =
      pcall(fn, case[1], case[2], case[3], case[4], case[5], case[6], LIST, host_cells())
    if ok then
      passing[#passing + 1], expected[#expected + 1] = case, show(integer, float)
    else
      failing = case
    end
  end
  local ok, integers, floats = pcall(launch, kernel, passing)
  if not ok then
    refused = refused + 1
    local message = tostring(integers)
    local is_known = message:find "may or may not be" or message:find "widen a choice"
    return assert(is_known, message .. "\n" .. source)
  end
  for i, case in ipairs(passing) do
    assert.equal(
      expected[i],
      show(integers[i], floats[i]),
      table.concat(case, ", ") .. "\n" .. source
    )
  end
  if failing then
    local message = support.fails(function()
      launch(kernel, { failing })
    end)
    assert(message:find "attempt to perform 'n[/%%]+0'" or message:find "out of range", message)
  end
end

describe("a random function gives plain Lua's bits, and fails where Lua does:", function()
  for seed = first, last do
    it("seed " .. seed, function()
      compare(seed)
    end)
  end

  it("and few are refused", function()
    assert(refused <= 1 + (last - first) // 10, refused .. " were refused")
  end)
end)
