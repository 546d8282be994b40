-- Stage 3, types: `t[k]`, `t[k] = v` and `#t`, for every kind of value.
--
-- A table made by the kernel lives in registers, so an index that is not a constant chooses among
-- its elements. The same goes for a short captured list; a long one is copied to the device.

local arithmetic = require "cudalua.translate.infer.arithmetic"
local assign_whole = require "cudalua.translate.infer.structs"
local core = require "cudalua.core"
local either = require "cudalua.translate.infer.either"
local values = require "cudalua.translate.infer.values"
local views = require "cudalua.translate.infer.views"

local constant, refuse = values.constant, values.refuse

local MAX_RESULTS = 255
local MAX_CHOICES = 256
local MAX_CAPTURED_CHOICES = 64
local GROWING =
  "tables cannot grow on a GPU; write out every element first, as in {0, 0, 0}, or use an array"

local indexing = { GROWING = GROWING }

local function constant_key(key)
  if key.kind == "string" then
    return key.value
  end
  return values.is_constant(key) and values.is_number(key) and math.tointeger(key.value) or nil
end

local function pick_scalar(b, index, options)
  local picked = options[#options]
  for i = #options - 1, 1, -1 do
    picked =
      arithmetic.select(b, arithmetic.compare(b, "eq", index, constant(i)), options[i], picked)
  end
  return picked
end

local IS_TABLE = { table = true, host = true, choice = true }

local function agree(first, other)
  if first.kind == "scalar" then
    return other.kind == "scalar" and values.join(first.type, other.type)
  elseif first.kind == "view" then
    return other.kind == "view" and values.views_agree(first, other)
  end
  return IS_TABLE[first.kind] and IS_TABLE[other.kind]
    or first.kind == "nil" and other.kind == "nil"
end

local function pick(b, index, options)
  local first = options[1]
  for _, option in ipairs(options) do
    if not agree(first, option) then
      refuse(
        "a table that is indexed by a variable must hold numbers, tables or arrays, all alike, "
          .. "but this one holds %s and %s; use `if`",
        values.describe(first),
        values.describe(option)
      )
    end
  end
  if first.kind == "scalar" then
    return pick_scalar(b, index, options)
  elseif first.kind == "view" then
    return values.combine_views(options, function(scalars)
      return pick_scalar(b, index, scalars)
    end)
  end
  return first.kind == "nil" and first or { kind = "choice", index = index, options = options }
end

-- Applies `read` to each table of a choice, and picks among the results.
local function read_choice(b, choice, read, key)
  local results = values.map(choice.options, function(option)
    return read(b, option, key)
  end)
  return pick(b, choice.index, results)
end

function indexing.length(b, object)
  object = either.take(b, object, "get the length of")
  if object.kind == "view" then
    return views.length(object)
  elseif object.kind == "table" then
    return constant(b:contents(object).length)
  elseif object.kind == "host" then
    return b.inputs:length(b, object)
  elseif object.kind == "choice" then
    return read_choice(b, object, indexing.length)
  end
  values.cannot("get the length of", object)
end

-- The key as an integer within a table of `length` elements.
local function checked_index(b, key, length, note)
  local number = arithmetic.number(b, key, "index a table with")
  if length == 0 then
    refuse("this table is empty, and %s", GROWING)
  elseif length > MAX_CHOICES then
    refuse(
      "a table that is indexed by a variable can have %d elements, not %d; use an array",
      MAX_CHOICES,
      length
    )
  end
  local index = arithmetic.integer(b, number, "index {f1} of a table is not an integer")
  if b.options.bounds then
    local message = ("index {1} is out of range for a table of %d elements%s"):format(length, note)
    b:check(b:add { op = "within", type = "boolean", index, constant(length) }, message, index)
  end
  return index
end

---If the captured table is a list of more than `least` numbers, restarts the translation with that
---table copied to the device as an array.
function indexing.upload(b, host, least)
  local sample = host.input.sample
  local class, size = core.translated.classify(sample, true), 1
  for _ = 1, class.ndim do
    size, sample = size * rawlen(sample), rawget(sample, 1)
  end
  if class.kind == "list" and size > least then
    b.inputs:decide(host.input, "uploaded")
    refuse("'%s' is an array from now on", host.name)
  end
end

local function field(b, object, key)
  if object.kind == "host" then
    return b.inputs:field(b, object, key)
  end
  return b:contents(object).fields[key] or { kind = "nil", name = tostring(key) }
end

function indexing.get(b, object, key)
  object = either.take(b, object, "index")
  if object.kind == "view" then
    return views.get(b, object, key)
  elseif object.kind == "choice" then
    return read_choice(b, object, indexing.get, key)
  elseif object.kind == "builtin" and object.get then
    return object.get(b, constant_key(key))
  elseif not IS_TABLE[object.kind] then
    values.cannot("index", object)
  elseif constant_key(key) then
    return field(b, object, constant_key(key))
  elseif object.kind == "host" then
    indexing.upload(b, object, MAX_CAPTURED_CHOICES)
  end
  local length, options = indexing.length(b, object).value, {}
  local index = checked_index(b, key, length, "")
  for i = 1, length do
    options[i] = field(b, object, i)
  end
  return pick(b, index, options)
end

---The first `count` elements of a list. `what` names that number, which must be known by now.
function indexing.first(b, list, count, what)
  local items = {}
  for i = 1, math.min(b.inputs:known_value(count, what), MAX_RESULTS) do
    items[i] = indexing.get(b, list, constant(i))
  end
  return items
end

local function set_in_view(b, view, key, value)
  if key.kind == "string" and #view.extents > 0 then
    refuse("the field '%s' of an array cannot be assigned; index it first", key.value)
  end
  local target = views.part(b, view, key)
  if views.is_scalar(target) then
    b.writes = b.writes + 1
    views.store(b, target, value)
  else
    assign_whole(b, indexing, target, either.take(b, value, "assign"))
  end
end

local function write_if(b, condition, object, key, value)
  local contents = b:contents(object)
  local old = contents.fields[key]
  if type(key) == "number" and (key < 1 or key > contents.length) then
    refuse("%s", GROWING)
  elseif condition ~= values.TRUE then
    if not (old and old.kind == "scalar" and agree(old, value)) then
      refuse(
        "through a variable index, only a number can replace a number; assign its fields one by one"
      )
    end
    value = arithmetic.select(b, condition, value, old)
  end
  b:write_field(object, key, value)
end

local function when_index_is(b, condition, index, position)
  local matches = arithmetic.compare(b, "eq", index, constant(position))
  return arithmetic.select(b, condition, matches, values.FALSE)
end

local function set_if(b, condition, object, key, value)
  if object.kind == "choice" then
    for i, option in ipairs(object.options) do
      set_if(b, when_index_is(b, condition, object.index, i), option, key, value)
    end
  elseif object.kind == "host" then
    indexing.upload(b, object, 0)
    refuse(
      "a kernel cannot assign to a global, or to a field of a table outside it; use a local, "
        .. "or write the result to an array"
    )
  elseif object.kind ~= "table" then
    values.cannot("index", object)
  elseif constant_key(key) then
    write_if(b, condition, object, constant_key(key), value)
  else
    local length = b:contents(object).length
    local index = checked_index(b, key, length, "; tables cannot grow on a GPU")
    for i = 1, length do
      write_if(b, when_index_is(b, condition, index, i), object, i, value)
    end
  end
end

function indexing.set(b, object, key, value)
  object = either.take(b, object, "index")
  if object.kind == "view" then
    set_in_view(b, object, key, value)
  else
    set_if(b, values.TRUE, object, key, value)
  end
end

return indexing
