-- Calls that the first release accepted, and that later features could have broken.
local cuda = require "cudalua"
local support = require "spec.support"

-- The counts are 1, 3 and 2, and the edges 0, 2, 4 and 6.
local function histogram()
  return cuda.array({ 0, 2, 2, 3, 4, 5 }):histogram(3, 0, 6)
end

local function quietly(title, body)
  it(title, function()
    assert.same({}, support.warnings(body))
  end)
end

describe("histogram, as the last argument", function()
  quietly("gives its counts alone to array functions", function()
    assert.equal(6, cuda.sum(histogram()))
    assert.same({ 1, 4, 6 }, cuda.cumsum(histogram()):totable())
    assert.same({ 2, 4, 3 }, cuda.add(1, histogram()):totable())
    assert.same({ 1, 3, 2 }, cuda.array(histogram()):totable())
    assert.same({ 1, 3, 2 }, cuda.zeros(3, "int64"):assign(histogram()):totable())
    local function twice(count)
      return 2 * count
    end
    assert.same({ 2, 6, 4 }, cuda.map(twice, histogram()):totable())
  end)

  quietly("gives its counts alone to files and plots", function()
    local folder = support.folder()
    cuda.npy.save(folder .. "/counts.npy", histogram())
    assert.same({ 1, 3, 2 }, cuda.npy.load(folder .. "/counts.npy"):totable())
    local script = [[
      local a = cuda.array { 0, 2, 2, 3, 4, 5 }
      cuda.plot(@) cuda.plot({ 5, 6, 7 }, @) cuda.show(@)]]
    assert.equal(
      support.output((script:gsub("@", "cuda.array({ 1, 3, 2 }, 'int64')"))),
      support.output((script:gsub("@", "a:histogram(3, 0, 6)")))
    )
  end)

  quietly("gives a kernel the edges only if it has a parameter for them", function()
    local out = cuda.zeros(4, "float64")
    local module = cuda.compile [=[
      __global__ void one(double *out, const long long *counts) { out[0] = counts[1]; }
      __global__ void two(double *out, const long long *, const double *edges) { out[1] = edges[2]; }
    ]=]
    module:kernel "one"(out, histogram())
    module:kernel "two"(out, histogram())
    cuda.kernel(function(to, counts)
      to[3] = counts[3]
    end)(out, histogram())
    cuda.kernel(function(to, _, edges)
      to[4] = edges[4]
    end)(out, histogram())
    assert.same({ 3, 4, 2, 6 }, out:totable())
  end)

  it("gives its counts alone to concat, with a warning", function()
    local warnings = support.warnings(function()
      assert.same({ 1, 3, 2, 1, 3, 2 }, cuda.concat({ histogram(), histogram() }):totable())
    end)
    support.contains(warnings[1], "leaves out the edges")
  end)

  it("excuses no other array, and no edges without their counts", function()
    local counts, edges = histogram()
    for _, last in ipairs { edges:copy(), (select(2, histogram())) } do
      support.fails(function()
        cuda.sum(counts, last)
      end, "the axis needs an integer")
    end
  end)
end)

describe("a table after the value of assign", function()
  it("is a warning, unless it may hold a mask", function()
    local a = cuda.zeros(2)
    local warnings = support.warnings(function()
      a:assign(1, { stream = cuda.stream() })
    end)
    support.contains(warnings[1], "ignores a table")
    support.fails(function()
      a:assign(2, { mask = cuda.array { true, false } })
    end, 'unknown option "mask"')
    assert.same({ 1, 1 }, a:totable())
  end)
end)

describe("an unchecked kernel", function()
  it("may step out of a view whose whole array is an argument too", function()
    local a = cuda.zeros(4)
    local source = "__global__ void ends(float *all, float *last) { all[0] = 1; last[-1] = 2; }"
    cuda.kernel(source, { checked = false })(a, a:slice { 4, 4 })
    assert.same({ 1, 0, 2, 0 }, a:totable())
  end)
end)
