-- Reductions over several axes, without NaNs, with ddof, and of complex numbers.
local cuda = require "cudalua"
local oracle = require "spec.oracle"
local support = require "spec.support"
local fails = support.fails

local with_numpy = oracle.found and it or pending
local NAN, INF = 0 / 0, 1 / 0

if oracle.found then
  oracle.define [[
def reduced(name, a, axes, keepdims=False, skipnan=False, ddof=0):
    axes = tuple(sorted(axis - 1 for axis in axes))
    kept = [axis for axis in range(a.ndim) if axis not in axes]
    lines = a.astype(np.result_type(a, "f8")).transpose(kept + list(axes))
    lines = lines.reshape(-1, np.prod([a.shape[axis] for axis in axes], dtype=int))
    def one(line):
        places = np.flatnonzero(line == line if skipnan else np.ones(len(line)))
        line = line[places]
        if name.startswith("arg"):
            return places[getattr(np, name)(line)] + 1
        if name in ("min", "max", "var", "std"):
            options = {"ddof": ddof} if name in ("var", "std") else {}
            return getattr(np, name)(line, **options) if len(line) > ddof else np.nan
        if name == "norm":
            return np.sqrt(np.sum(line.real**2 + line.imag**2))
        if name == "mean":
            return line.real.mean() + (complex(0, line.imag.mean()) if a.dtype.kind == "c" else 0)
        return getattr(np, name)(line)
    result = np.array([one(line) for line in lines]).reshape([a.shape[axis] for axis in kept])
    return np.expand_dims(result, axes) if keepdims else result
]]
end

-- Each of these costs a compile. With CUDALUA_TEST_TRIALS, every combination is tried.
local cases = {
  { "sum", "complex64" },
  { "std", "complex128", true },
  { "mean", "float32", true },
  { "argmax", "float32", true },
  { "min", "float64", true },
}
for name in ("sum prod mean var std norm any all min max argmin argmax"):gmatch "%S+" do
  for dtype in ("float32 float64 complex64 complex128"):gmatch "%S+" do
    local has_meaning = dtype:find "float" or not (name:find "min" or name:find "max")
    if os.getenv "CUDALUA_TEST_TRIALS" and has_meaning then
      table.move({ { name, dtype }, { name, dtype, true } }, 1, 2, #cases + 1, cases)
    end
  end
end

describe("a reduction", function()
  for _, case in ipairs(cases) do
    local name, dtype, skipnan = table.unpack(case)
    with_numpy(("is NumPy's %s of %s, skipnan = %s"):format(name, dtype, skipnan), function()
      oracle.trials(15, function(r)
        local shape = oracle.shape(r, { empty = false, longest = name == "prod" and 3 or 300 })
        local a =
          oracle.array(r, dtype, shape, r(2) == 1 and (name ~= "prod" or dtype:find "float"))
        local options = { axes = {}, skipnan = skipnan, keepdims = r(2) == 1 }
        for axis = #shape, 1, -1 do
          options.axes[#options.axes + 1] = r(2) == 1 and axis or nil
        end
        options.ddof = (name == "var" or name == "std") and r(0, 2) or nil
        local values = { name = name, a = a, options = options }
        if skipnan and name:find "^arg" and a:isnan():all({ axes = options.axes }):any() then
          return assert.is_false((pcall(cuda[name], a, options)))
        end
        oracle.check(
          "reduced(name, a, **options)",
          values,
          { cuda[name](a, options) },
          { scaled = true }
        )
      end)
    end)
  end

  it("takes axes by position or by name, and writes to a view", function()
    local a = cuda.range(1, 12, "float32"):reshape { 2, 3, 2 }
    local out = cuda.zeros { 3, 2 }
    a:sum { axes = { -1, 1 }, out = out:slice({}, 2) }
    assert.same({ { 0, 18 }, { 0, 26 }, { 0, 34 } }, out:totable())
    assert.same({ 18, 26, 34 }, a:sum({ 1, 3 }):totable())
    assert.same(a:sum(2):totable(), a:sum({ axis = 2 }):totable())
    assert.same({ 0, 0 }, cuda.empty({ 0, 2, 3 }):sum({ 1, 3 }):totable())
  end)

  with_numpy("loads vectors along axes that lie apart, fused or not", function()
    for _, shape in ipairs { { 3, 5, 8 }, { 700, 2, 64 }, { 9, 3, 2, 4 } } do
      local a = cuda.eval(cuda.random.uniform(shape))
      local axes = #shape == 3 and { 1, 3 } or { 1, 3, 4 }
      oracle.check('reduced("sum", a, axes)', { a = a, axes = axes }, { a:sum(axes) })
      cuda.configure { fuse = true }
      assert.equal(a:sum(axes):tobytes(), (a * 1):sum(axes):tobytes())
      cuda.configure { fuse = "auto" }
    end
  end)

  it("finds an infinity among NaNs, and says when there are only NaNs", function()
    assert.equal(2, cuda.array({ NAN, -INF }):argmax { skipnan = true })
    fails(function()
      cuda.array({ NAN, NAN }):argmax { skipnan = true }
    end, "argmax: has no result, as every element is NaN")
    local lines, out = cuda.array { { 2, 1 }, { NAN, NAN } }, cuda.empty(2, "int64")
    fails(function()
      lines:argmax(2, { skipnan = true, base = 0 })
    end, "argmax: has no result for line 2")
    assert.same({ 0, 0 }, lines:argmax(1, { skipnan = true, base = 0 }):totable())
    fails(function()
      lines:argmax(2, { skipnan = true, out = out }):totable()
    end, "argmax: has no result for line 2")
  end)

  -- stylua: ignore
  it("refuses wrong options", function()
    local a = cuda.ones { 2, 2 }
    fails(function() a:sum { axes = { 1, -2 } } end, "sum: axis 1 is given twice")
    fails(function() a:sum { axes = { 3 } } end, "from 1 to 2")
    fails(function() a:sum(1, { axes = { 2 } }) end, "the axes are given twice")
    fails(function() a:sum { 1, keepdims = true } end, "the axes need a list", "keepdims")
    fails(function() a:sum { ddof = 1 } end, 'unknown option "ddof"')
    fails(function() a:var { ddof = -1 } end, "ddof")
    fails(function() a:sum { skipnan = 1 } end, "skipnan")
  end)
end)
