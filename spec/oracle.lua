-- NumPy and SciPy as the reference: one Python process evaluates expressions on a spec's values.
-- An expression sees `np`, `scipy` and the values by name. Arrays become NumPy's (`bfloat16` as
-- float32), lists become tuples, and other tables dicts. Axes and indices are passed as they are.
local core = require "cudalua.core"
local cuda = require "cudalua"
local dtypes = require "cudalua.dtypes"
local model = require "spec.ops.model"
local support = require "spec.support"

local oracle = {}

local function start(python)
  local path = support.quote(support.folder() .. "/replies")
  assert(os.execute("mkfifo " .. path))
  local command = "exec env -u LD_PRELOAD OPENBLAS_NUM_THREADS=1 %s %s >%s 2>/dev/null"
  local script = support.quote(support.root .. "/spec/oracle.py")
  local requests = assert(io.popen(command:format(python, script, path), "w"))
  local replies = assert(io.open(path:sub(2, -2)))
  return replies:read "l" == "ready" and { requests = requests, replies = replies } or nil
end

local python = start "/usr/bin/python3" or start "python3"

-- Whether some Python has NumPy and SciPy: `local describe = oracle.found and describe or pending`.
oracle.found = python ~= nil

local to_hex, from_hex = {}, {}
for byte = 0, 255 do
  local char, digits = string.char(byte), ("%02x"):format(byte)
  to_hex[char], from_hex[digits] = digits, char
end

local function hex(bytes)
  return '"' .. bytes:gsub(".", to_hex) .. '"'
end

local function unhex(digits)
  return (digits:gsub("..", from_hex))
end

local literal

local function dict(values)
  local items = {}
  for name, value in pairs(values) do
    items[#items + 1] = ("%q: %s"):format(name, literal(value))
  end
  return "{" .. table.concat(items, ", ") .. "}"
end

function literal(value)
  if value == nil or type(value) == "boolean" then
    return value == nil and "None" or value and "True" or "False"
  elseif type(value) == "number" then
    return (math.type(value) == "float" and 'float.fromhex("%a")' or "%d"):format(value)
  elseif type(value) == "string" then
    return ("bytes.fromhex(%s).decode()"):format(hex(value))
  elseif core.class_of(value) == "array" then
    return ("array(%q, %s, %s)"):format(value.dtype, literal(value.shape), hex(value:tobytes()))
  elseif value.re then
    return ("complex(%s, %s)"):format(literal(value.re), literal(value.im))
  elseif #value == 0 and next(value) then
    return dict(value)
  end
  return "("
    .. table.concat(support.list(#value, function(i)
      return literal(value[i]) .. ","
    end))
    .. ")"
end

local makers = {
  unhex = unhex,
  complex = function(re, im)
    return cuda.complex(re, im)
  end,
  array = function(dtype, shape, digits)
    return cuda.frombytes(unhex(digits), dtype, shape)
  end,
}

local function ask(name, ...)
  assert(python.requests:write(name, "(", table.concat({ ... }, ", "), ")\n"))
  assert(python.requests:flush())
  local reply = assert(python.replies:read "l", "Python has ended")
  local ok, result = assert(load(reply, "=reply", "t", makers))()
  if not ok then
    error(result, 3)
  end
  return table.unpack(result)
end

-- Runs Python statements, whose names every later expression sees.
function oracle.define(source)
  ask("define", literal(source))
end

-- The value of an expression, or the values of a tuple. Arrays come back as device arrays.
function oracle.eval(expression, values)
  return ask("evaluate", literal(expression), dict(values or {}))
end

-- Asserts that `results`, the list of what a call gave, has the shapes and values of the
-- expression, where NaN equals NaN. `options.tolerance` is relative and absolute, and by default
-- suits the result's dtype; 0 asks for equality. With `options.scaled`, the absolute part grows
-- with the largest expected element. With `options.dtype`, the dtypes must agree too.
function oracle.check(expression, values, results, options)
  ask("check", literal(expression), dict(values), literal(results), dict(options or {}))
end

-- Calls `fn(r)` for `count` seeds, with `r` from `support.random`, and names the seed that fails.
-- CUDALUA_TEST_TRIALS multiplies the count, and CUDALUA_TEST_SEED is the first seed.
function oracle.trials(count, fn)
  local first = tonumber(os.getenv "CUDALUA_TEST_SEED") or 1
  for seed = first, first + count * (tonumber(os.getenv "CUDALUA_TEST_TRIALS") or 1) - 1 do
    local ok, message = pcall(fn, support.random(seed * 7919))
    if not ok then
      error(("with CUDALUA_TEST_SEED=%d: %s"):format(seed, message), 0)
    end
  end
end

-- One of the list.
function oracle.pick(r, list)
  return list[r(#list)]
end

-- One of the `usual` dtypes, of which each costs a compile. With CUDALUA_TEST_TRIALS, any dtype of
-- the same kind.
function oracle.dtype(r, usual)
  local chosen, alike = oracle.pick(r, usual), {}
  for name, dtype in pairs(dtypes) do
    alike[#alike + 1] = dtype.kind == dtypes[chosen].kind and name or nil
  end
  table.sort(alike)
  return os.getenv "CUDALUA_TEST_TRIALS" and oracle.pick(r, alike) or chosen
end

-- `options.ndim` axes, or 1 to 4, of which one may be as long as `options.longest` (40). Now and
-- then an axis is empty, unless `options.empty` is false.
function oracle.shape(r, options)
  options = options or {}
  local shape = support.list(options.ndim or r(4), function()
    return r(4)
  end)
  if #shape > 0 then
    shape[r(#shape)] = r(options.longest or 40)
    if r(12) == 1 and options.empty ~= false then
      shape[r(#shape)] = 0
    end
  end
  return shape
end

-- An array in a random layout: packed, or transposed, offset, stepped and reversed. Its elements
-- are small numbers that every dtype holds; with `special`, some floats are NaN or infinite.
function oracle.array(r, dtype, shape, special)
  local part = ({ complex64 = "float32", complex128 = "float64" })[dtype]
  local values = support.list(support.size(shape) * (part and 2 or 1), function()
    return model.value(r, part or dtype, special)
  end)
  return model.view(r, dtype, shape):assign(cuda.array(values, part or dtype):tobytes())
end

return oracle
