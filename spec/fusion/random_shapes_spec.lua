-- Random graphs of broadcasts and reductions, in which one value often has several consumers.
-- CUDALUA_TEST_PROGRAMS chooses the seeds, as for random_programs_spec.lua.
local cuda = require "cudalua"
local support = require "spec.support"

local wanted = os.getenv "CUDALUA_TEST_PROGRAMS" or "21"
local first, last = tonumber(wanted:match "^(%d+)%-" or 1), tonumber(wanted:match "%d+$")

-- stylua: ignore
local SHAPES = {
  { 6, 5, 16 }, { 33, 33 }, { 3, 2048 }, { 1100, 3 }, { 40, 64, 4 }, { 2, 3, 4, 5 }, { 5, 4100 },
  { 300, 40 }, { 70001 }, { 8, 8, 8 }, { 2, 33000 }, { 9000, 8 }, { 7, 101, 3 }, { 130, 132 },
  { 20, 300, 12 }, { 4, 1, 500 }, { 3, 20, 1030 }, { 700, 32 }, { 45, 60 },
  { 600, 10 }, { 3, 530, 2 },
}
local DTYPES = {
  "float32",
  "float32",
  "float64",
  "float32",
  "int32",
  "float32",
  "float16",
  "complex64",
  "complex128",
}
local REDUCTIONS = { "sum", "sum", "max", "mean", "var", "argmin" }
local WITHOUT_ORDER = { max = "norm", argmin = "std" }

local function data(shape, dtype, seed)
  local integers = cuda.range(0, support.size(shape) - 1, "int64") * (7919 + 2 * seed) % 1009 - 400
  local unit = dtype:find "complex" and cuda.complex(integers % 7, 377) or 377
  return (dtype == "int32" and integers or integers / unit):astype(dtype):reshape(shape)
end

-- Infinite if the shapes do not broadcast.
local function broadcast_size(a, b)
  local size = 1
  for back = 0, math.max(#a, #b) - 1 do
    local x, y = a[#a - back] or 1, b[#b - back] or 1
    size = size * ((x == y or x == 1 or y == 1) and math.max(x, y) or math.huge)
  end
  return size
end

-- Gives the bytes of some of the graph's values, and its text.
local function run(seed, fuse)
  local random = support.random(seed)
  local function pick(list)
    return list[random(#list)]
  end
  local shape, dtype = SHAPES[(seed - 1) % #SHAPES + 1], pick(DTYPES)
  local values, lines = {}, { ("%s {%s}"):format(dtype, table.concat(shape, ", ")) }
  local function add(array, format, ...)
    values[#values + 1] = array
    lines[#lines + 1] = ("v%d = " .. format):format(#values, ...)
  end
  cuda.configure { fuse = false }
  add(data(shape, dtype, 0), "data")
  for k = 1, 3 do
    local own, ranges = {}, {}
    for axis, extent in ipairs(shape) do
      own[axis] = random() < 0.3 and 1 or extent
      ranges[axis] = { 2, own[axis] + 1 }
    end
    local kind = pick { "plain", "plain", "inner", "transposed" }
    local parent = support.list(#own, function(axis)
      return kind == "transposed" and own[#own + 1 - axis]
        or own[axis] + (kind == "inner" and 2 or 0)
    end)
    local array = data(parent, dtype, k)
    array = kind == "inner" and array:slice(table.unpack(ranges))
      or kind == "transposed" and array:transpose()
      or array
    add(array, "%s {%s}", kind, table.concat(own, ", "))
  end
  cuda.configure { fuse = fuse }
  local function recent()
    return #values - math.floor(random() ^ 2 * #values)
  end
  for _ = 1, random(4, 12) do
    local i, j = recent(), recent()
    if random() < 0.4 and values[i].ndim > 0 then
      local name, axis = pick(REDUCTIONS), random() < 0.85 and random(values[i].ndim) or nil
      local keepdims, other = not axis or random() < 0.7, random(values[i].ndim)
      local axes = axis and { axis, other ~= axis and random() < 0.5 and other or nil }
      name = dtype:find "complex" and WITHOUT_ORDER[name] or name
      local options =
        { keepdims = keepdims, skipnan = seed % 5 == 0, ddof = name == "var" and seed % 2 or nil }
      local result = cuda[name](values[i], axes, options):astype(dtype)
      add(result, "v%d:%s({%s}, keepdims = %s)", i, name, table.concat(axes or {}, ", "), keepdims)
    else
      local name = pick { "add", "sub", "mul" }
      if broadcast_size(values[i].shape, values[j].shape) <= 4 * values[1].size then
        add(cuda[name](values[i], values[j]), "%s(v%d, v%d)", name, i, j)
      else
        add(values[i] * 3, "v%d * 3", i)
      end
    end
  end
  local bytes = {}
  for _, i in ipairs { #values, recent(), recent() } do
    bytes[#bytes + 1] = (values[i] + 0):tobytes() -- the addition makes every NaN alike
    lines[#lines + 1] = "show v" .. i
  end
  return bytes, table.concat(lines, "\n")
end

describe("a random graph of broadcasts and reductions", function()
  for seed = first, last do
    it("gives the same bits fused and unfused: seed " .. seed, function()
      local expected, text = run(seed, false)
      for _, fuse in ipairs { "auto", true } do
        for i, bytes in ipairs((run(seed, fuse))) do
          assert(bytes == expected[i], ("result %d with fuse = %s\n%s"):format(i, fuse, text))
        end
      end
    end)
  end
end)
