-- The dtypes, formulas and reductions that a family of random programs shares. Each new operation
-- and each new formula costs a compile, so a family applies a few of them in many situations.
local cuda = require "cudalua"
local support = require "spec.support"

-- stylua: ignore start
local MAIN_DTYPES = {
  "float32", "int32", "complex64", "float16", "float64", "float32", "uint8", "bfloat16", "int64",
  "complex128", "float32",
  "int8", "float32", "uint64", "float64", "int16", "float32", "uint32", "uint16",
}
local DTYPES = {
  "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float16",
  "bfloat16", "float32", "float64", "complex64", "complex128",
}
local REDUCTIONS = {
  "sum", "max", "mean", "argmin", "sum", "var", "min", "norm", "sum", "prod", "argmax", "std",
  "any", "mean", "all",
}
-- `@` is an array, `?` an array or a number, `#` a number, and `$` a dtype. Sums and products are
-- frequent because a compiler would like to contract them.
local COMMON = {
  "(@ + ?)", "(? - @)", "(@ * ?)", "(? * @ + ?)", "(@ - @ * ?)", "(? / @)", "(@ / ?)",
}
local OTHERS = {
  "(@ // ?)", "(? // @)", "(@ % ?)", "(? % @)", "(@ ^ 2)", "(@ ^ ?)", "(? ^ @)", "(-@)",
  "@:astype($)", "@:astype($)", "@:astype($)", "@:astype($)", "cuda.atan2(@, ?)",
  "cuda.atan2(?, @)", "cuda.minimum(@, ?)", "cuda.maximum(?, @)", "cuda.clamp(@, ?, ?)",
  "cuda.where(@:gt(?), @, ?)", "cuda.where(cuda.le(?, @), #, @)", "(@:lt(?) & ~@:ge(?))",
  "cuda.where(@, ?, @)", "@:eq(?)", "cuda.ne(?, @)", "cuda.hypot(@, ?)", "cuda.logaddexp(?, @)",
  "cuda.copysign(?, @)", "cuda.nextafter(@, ?)",
}
local BITWISE = {
  "(@ & ?)", "(? | @)", "(@ ~ ?)", "(~@)", "(@ << ?)", "(? << @)", "(@ >> ?)", "(@ // ?)",
  "(@ % ?)",
}
local NATURALS = { "0", "1", "2", "3", "7", "31", "100" }
local INTEGERS = { "(-1)", "(-5)", table.unpack(NATURALS) }
local FLOATS = { "0.1", "0.5", "1.0", "2.0", "3.3", "1e-3", "(-0.7)", "(-1.5)", "(-0.0)" }
local COMPLEX = {
  "cuda.complex(0, 1)", "cuda.complex(0.1, -3.3)", "cuda.complex(-0.0, 2)", "cuda.complex(1, 0.7)",
}
-- stylua: ignore end
for name in
  ([[sqrt exp log log2 log10 sin cos tan asin acos atan sinh cosh tanh erf abs sign floor
  ceil round trunc isnan isinf asinh acosh atanh expm1 log1p signbit isfinite reciprocal rsqrt
  square real imag conj angle]]):gmatch "%w+"
do
  OTHERS[#OTHERS + 1] = "@:" .. name .. "()"
end

local function pick(random, list)
  return list[random(#list)]
end

local function rotate(list, index)
  return list[(index - 1) % #list + 1]
end

-- A formula is a tree. A leaf is an operand { dtype }, or one of { numbers }. Any other node has
-- the dtype of its result, and a `text` in which `@` stands for each of its children.
local function leaf(random, palette)
  return { dtype = random() < 0.8 and palette.dtype or palette.other }
end

-- Gives nil if the library refuses the operation for these dtypes.
local function operation(text, children)
  local i = 0
  local sample = text:gsub("@", function()
    i = i + 1
    return children[i].numbers and children[i].numbers[4]
      or ("cuda.ones(1, %q)"):format(children[i].dtype)
  end)
  local ok, result = pcall(assert(load("return " .. sample, "=sample", "t", { cuda = cuda })))
  return ok and { text = text, dtype = result.dtype, table.unpack(children) } or nil
end

-- One more operation, on `inner` and on new leaves.
local function grow(random, palette, inner)
  local is_complex = inner.dtype:find "complex"
  local is_float = is_complex or inner.dtype:find "float"
  local floats = is_complex and random() < 0.5 and COMPLEX or FLOATS
  local list = random() < 0.35 and COMMON or not is_float and random() < 0.5 and BITWISE or OTHERS
  local children, unused = {}, inner
  local integers = (inner.dtype .. palette.dtype .. palette.other):find "uint" and NATURALS
    or INTEGERS
  local text = pick(random, list):gsub("[@?#$]", function(hole)
    if hole == "$" then
      return ("%q"):format(pick(random, DTYPES))
    elseif hole == "@" and unused then
      children[#children + 1], unused = inner, nil
    elseif hole == "#" or hole == "?" and random() < 0.5 then
      children[#children + 1] =
        { numbers = random() < (is_float and 0.7 or 0.1) and floats or integers }
    else
      children[#children + 1] = random() < 0.25 and inner.text and inner or leaf(random, palette)
    end
    return "@"
  end)
  return operation(text, children) or grow(random, palette, inner)
end

-- Its result has the main dtype, so that it can be an operand or be assigned to one.
local function formula(random, palette, length)
  local node = { dtype = palette.dtype }
  for _ = 1, length do
    node = grow(random, palette, node)
  end
  if node.dtype:find "complex" and not palette.dtype:find "complex" then
    node = operation("@:abs()", { node })
  end
  return node.dtype == palette.dtype and node
    or operation(("@:astype(%q)"):format(palette.dtype), { node })
end

return function(family)
  local random = support.random(family * 7919)
  local palette = {
    dtype = rotate(MAIN_DTYPES, family),
    other = pick(random, DTYPES),
    reductions = { rotate(REDUCTIONS, 2 * family - 1), rotate(REDUCTIONS, 2 * family) },
    library = rotate({ "matmul", "sort", "cumsum" }, family),
  }
  palette.formulas = { formula(random, palette, 2), formula(random, palette, random(2, 4)) }
  return palette
end
