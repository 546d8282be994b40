-- Random calls of the transforms, compared with NumPy.
local cuda = require "cudalua"
local oracle = require "spec.oracle"
local support = require "spec.support"

local trials = {}

local function one_axis(r, shape, is_half)
  local axis = r(3) > 1 and r(#shape) or nil
  local is_short = shape[axis or #shape] < (is_half and 2 or 1)
  local n = (is_short or r(3) == 1) and r(12) or nil
  local negative = axis and r(2) == 1 and axis - #shape - 1
  return { axis = negative or axis, n = n }, { axis = (axis or 0) - 1, n = n }
end

local function many_axes(r, shape)
  local axes = support.list(#shape, function(i)
    return i
  end)
  local is_given, is_short = r(3) > 1, false
  for i = is_given and #axes or 0, 2, -1 do
    local j = r(i)
    axes[i], axes[j] = axes[j], axes[i]
  end
  axes = { table.unpack(axes, 1, is_given and r(#axes) or #axes) }
  local from_zero = support.list(#axes, function(i)
    is_short = is_short or shape[axes[i]] < 2
    return axes[i] - 1
  end)
  local s = (is_short or r(3) == 1) and support.list(#axes, function()
    return r(6)
  end) or nil
  return { axes = is_given and axes or nil, s = s }, { axes = from_zero, s = s }
end

---@param name string Such as "irfftn".
---@param count integer
function trials.run(name, count)
  oracle.trials(count, function(r)
    local dtypes = name:find "^r" and { "float32", "float64" }
      or { "complex64", "complex128", "float32" }
    local shape = oracle.shape(r, { longest = 20 })
    local a = oracle.array(r, oracle.dtype(r, dtypes), shape)
    local ours, theirs = (name:find "n$" and many_axes or one_axis)(r, shape, name == "irfft")
    ours.norm = ({ "backward", "ortho", "forward" })[r(4)]
    theirs.norm = ours.norm
    local before, result = a:tobytes(), cuda.fft[name](a, ours)
    local is_wide = a.dtype:find "t64" or a.dtype:find "128"
    local wanted = name:find "^ir" and (is_wide and "float64" or "float32")
      or is_wide and "complex128"
      or "complex64"
    assert(result.dtype == wanted, result.dtype)
    local expression = ("np.fft.%s(a, **options)"):format(name)
    oracle.check(expression, { a = a, options = theirs }, { result }, { scaled = true })
    assert(a:tobytes() == before, "the input has changed")
    if r(3) == 1 then
      ours.out = oracle.array(r, result.dtype, result.shape)
      assert(rawequal(ours.out, cuda.fft[name](a, ours)) and ours.out:tobytes() == result:tobytes())
    end
  end)
end

trials.names = { "fft", "ifft", "rfft", "irfft", "fftn", "ifftn", "rfftn", "irfftn" }

return trials
