-- Stage 3, types: vectors such as float3. As outside a kernel, one is a list with the metatable of
-- its dtype, or an element of an array. cudalua/vectors.lua has the rule for their types.

local arithmetic = require "cudalua.translate.infer.arithmetic"
local choices = require "cudalua.translate.infer.choices"
local core = require "cudalua.core"
local dispatch = require "cudalua.translate.infer.dispatch"
local dtypes = require "cudalua.translate.infer.dtypes"
local functions = require "cudalua.ops.functions"
local indexing = require "cudalua.translate.infer.indexing"
local metatables = require "cudalua.translate.infer.metatables"
local numeric = require "cudalua.translate.library.numeric"
local texts = require "cudalua.translate.infer.texts"
local values = require "cudalua.translate.infer.values"
local vectors = require "cudalua.vectors"

local constant, refuse = values.constant, values.refuse

local LANES = { x = 1, y = 2, z = 3, w = 4 }

local vector = { constructors = {} }

---@return cudalua.VectorType? # nil for anything but a vector
function vector.type_of(b, value)
  return metatables.of(b, value).vector
end

function vector.new(b, name, components)
  return b:new_table(components, metatables.VECTORS[name])
end

local function component(b, value, lane, action)
  local number = values.is_number(value) and value or indexing.get(b, value, constant(lane))
  return arithmetic.number(b, number, action)
end

-- The components of a vector, or a number for each, as elements of the common type.
local function read(b, value, common)
  local components = {}
  for lane = 1, common.lanes do
    local number = component(b, value, lane, "use as a vector's component")
    components[lane] = common.element.kind == "float"
        and arithmetic.convert(b, number, common.element.name)
      or arithmetic.integer(b, number, "an integer vector has the component {f1}")
  end
  return components
end

local WHOLE = {}

function WHOLE.dot(b, _, p, q)
  local sum = arithmetic.binary(b, "mul", p[1], q[1])
  for lane = 2, #p do
    sum = arithmetic.binary(b, "add", sum, arithmetic.binary(b, "mul", p[lane], q[lane]))
  end
  return sum
end

function WHOLE.norm(b, common, p)
  return arithmetic.apply(b, "sqrt", { WHOLE.dot(b, common, p, p) })
end

function WHOLE.cross(b, common, p, q)
  local function minor(i, j)
    local first = arithmetic.binary(b, "mul", p[i], q[j])
    return arithmetic.binary(b, "sub", first, arithmetic.binary(b, "mul", p[j], q[i]))
  end
  return vector.new(b, common.name, { minor(2, 3), minor(3, 1), minor(1, 2) })
end

-- Calls `run` with each combination of the arguments' cases, on a path of its own.
local function each_case(b, arguments, run)
  for i, argument in ipairs(arguments) do
    if argument.kind == "choice" then
      return dispatch.branch(b, choices.take(b, argument, "combine a vector with"), function(each)
        local chosen = values.copy(arguments)
        chosen[i] = each
        return { each_case(b, chosen, run) }
      end)[1]
    end
  end
  return run(arguments)
end

local function apply(b, name, arguments)
  local types, has_float = {}, false
  for _, value in ipairs(arguments) do
    types[#types + 1] = vector.type_of(b, value)
    has_float = has_float or values.is_number(value) and value.type ~= "integer"
    if not (vector.type_of(b, value) or values.is_number(value) and not WHOLE[name]) then
      local wanted = WHOLE[name] and "" or " or a number"
      refuse(
        "%s needs a vector, such as cuda.float3(x, y, z)%s, got %s",
        name,
        wanted,
        values.describe(value)
      )
    end
  end
  if #types == 0 then
    return numeric.elementwise(b, name, arguments)
  end
  local common, problem = vectors.common_type(name, types, has_float, b.options.precision)
  if not common then
    return refuse("%s %s", name, problem)
  end
  local lists = values.map(arguments, function(value)
    return read(b, value, common)
  end)
  if WHOLE[name] then
    return WHOLE[name](b, common, table.unpack(lists))
  end
  return vector.new(
    b,
    common.name,
    values.map(lists[1], function(_, lane)
      return numeric.elementwise(
        b,
        name,
        values.map(lists, function(list)
          return list[lane]
        end)
      )
    end)
  )
end

---The handler for "dot", "norm", "cross", or an entry of ops/functions.lua.
function vector.handler(name)
  local arity = functions[name] and functions[name].arity or name == "norm" and 1 or 2
  return function(b, arguments)
    if #arguments ~= arity and name ~= "unm" and name ~= "bnot" then
      refuse(
        "%s takes %s inside a kernel, got %d",
        name,
        values.counted(arity, "value"),
        #arguments
      )
    end
    return each_case(b, { table.unpack(arguments, 1, arity) }, function(chosen)
      return apply(b, name, chosen)
    end)
  end
end

local OF_VECTORS = { dot = "dot", norm = "norm", ["linalg.cross"] = "cross" }

---The handler for a public function of the module, whose arguments may be vectors.
function vector.library_function(name)
  local of_numbers = numeric.library_function(name)
  return OF_VECTORS[name] and vector.handler(OF_VECTORS[name])
    or function(b, arguments)
      for _, argument in ipairs(functions[name] and arguments or {}) do
        if vector.widest(b, argument) then
          return vector.handler(name)(b, arguments)
        end
      end
      return of_numbers(b, arguments)
    end
end

local RANKS = { int64 = 1, float32 = 2, float64 = 3 }

---The widest of `least` and the types of the vectors that the value may be. Only the types that
---arithmetic gives count as wider than another.
---@param least cudalua.VectorType?
---@return cudalua.VectorType?
function vector.widest(b, value, least)
  for _, case in ipairs(choices.cases(value)) do
    local own = vector.type_of(b, case.value)
    if own and (not least or (RANKS[own.element.name] or 0) > (RANKS[least.element.name] or 0)) then
      least = own
    end
  end
  return least
end

---Applies `change(number, lane)` to each component of a vector, or else to the value itself. All
---the threads make those calls on one path, even if the value is a choice.
---@param widens boolean? the results may not fit the vector's dtype
function vector.by_component(b, value, change, widens)
  local own = vector.widest(b, value)
  if not own then
    return change(value)
  end
  local common = assert(vectors.common_type("add", { own }, false, b.options.precision))
  local components = values.map(read(b, value, common), change)
  return vector.new(b, (widens or value.kind == "choice") and common.name or own.name, components)
end

for name, own in pairs(vectors.TYPES) do
  local action = ("call cuda.%s with"):format(name)
  vector.constructors[name] = function(b, arguments)
    local list = #arguments == 1
      and not choices.may(arguments[1], values.is_number)
      and arguments[1]
    local count = list and b.inputs:known_value(indexing.length(b, list), "a vector's length")
      or #arguments == 1 and own.lanes
      or #arguments
    if count ~= own.lanes then
      refuse("cuda.%s needs %d numbers, or one for all, got %d", name, own.lanes, count)
    end
    local components = {}
    for lane = 1, own.lanes do
      local number = list and component(b, list, lane, action)
        or arithmetic.number(b, arguments[lane] or arguments[1], action)
      components[lane] = numeric.cast(b, number, dtypes.SCALARS[own.element.name])
    end
    return vector.new(b, name, components)
  end
end

-- Each takes the builder and the arguments of the event or the method.
local EVENTS, METHODS = {}, {}

local function builtin(name, call)
  return { kind = "builtin", name = name, call = call }
end

for name in pairs(WHOLE) do
  METHODS[name] = builtin(name, vector.handler(name))
end
for name in ("add sub mul div pow idiv mod unm band bor bxor bnot shl shr"):gmatch "[^ ]+" do
  EVENTS["__" .. name] = vector.handler(name)
end

local function own_components(b, value)
  local components = {}
  for lane = 1, vector.type_of(b, value).lanes do
    components[lane] = indexing.get(b, value, constant(lane))
  end
  return components
end

local function lane_of(own, key)
  local lane = key.kind == "string" and LANES[key.value]
  return lane and lane <= own.lanes and constant(lane)
end

function EVENTS.__index(b, arguments)
  local value, key = table.unpack(arguments)
  local own = assert(vector.type_of(b, value))
  if lane_of(own, key) then
    return indexing.get(b, value, lane_of(own, key))
  elseif key.kind ~= "string" then
    return values.NIL
  end
  return key.value == "dtype" and constant(own.name)
    or METHODS[key.value]
    or refuse(
      "%s has no field '%s'; its fields are %s",
      own.name,
      key.value,
      ("x, y, z, w"):sub(1, 3 * own.lanes - 2)
    )
end

-- A key that is a variable comes here only on the path where it is no component's index.
function EVENTS.__newindex(b, arguments)
  local value, key, number = table.unpack(arguments)
  local own = assert(vector.type_of(b, value))
  if lane_of(own, key) then
    return indexing.set(b, value, lane_of(own, key), number)
  end
  dispatch.fail(b, { refusal = ("only the components of a %s can be assigned"):format(own.name) })
end

function EVENTS.__eq(b, arguments)
  local first, second = vector.type_of(b, arguments[1]), vector.type_of(b, arguments[2])
  if not (first and second and first.lanes == second.lanes) then
    return values.FALSE
  end
  local same, others = values.TRUE, own_components(b, arguments[2])
  for lane, number in ipairs(own_components(b, arguments[1])) do
    same = arithmetic.both(b, same, arithmetic.compare(b, "eq", number, others[lane]))
  end
  return same
end

function EVENTS.__tostring(b, arguments)
  local text = constant(vector.type_of(b, arguments[1]).name)
  for lane, number in ipairs(own_components(b, arguments[1])) do
    text = texts.concat(b, texts.concat(b, text, constant(lane == 1 and "(" or ", ")), number)
  end
  return texts.concat(b, text, constant ")")
end

for name, call in pairs(EVENTS) do
  EVENTS[name] = builtin(name, call)
end

local function get_event(_, name)
  return EVENTS[name]
end

for name, own in pairs(vectors.TYPES) do
  metatables.VECTORS[name] =
    { kind = "builtin", name = "the metatable of " .. name, vector = own, get = get_event }
end

---The builtin for a table from outside the kernel, if that is the metatable of a vector.
function vector.metatable(sample)
  local name = rawget(sample, "__name")
  local is_ours = vectors.TYPES[name] and getmetatable(core.ops.vector(name, {})) == sample
  return is_ours and metatables.VECTORS[name] or nil
end

return vector
