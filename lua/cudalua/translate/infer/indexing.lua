-- Stage 3, types: `t[k]`, `t[k] = v` and `#t`, for every kind of value, with their metamethods.

local arithmetic = require "cudalua.translate.infer.arithmetic"
local assign_whole = require "cudalua.translate.infer.structs"
local choices = require "cudalua.translate.infer.choices"
local dispatch = require "cudalua.translate.infer.dispatch"
local metatables = require "cudalua.translate.infer.metatables"
local tables = require "cudalua.translate.infer.tables"
local values = require "cudalua.translate.infer.values"
local views = require "cudalua.translate.infer.views"

local IS_TABLE, constant, refuse = values.IS_TABLE, values.constant, values.refuse

local MAX_RESULTS = 255

local indexing = { upload = tables.upload }

local function is_callable(value)
  return value.kind == "function" or value.call ~= nil
end

-- A table outside the kernel has had its metamethods run by the host, when it was read.
local function event(b, object, name)
  return object.kind ~= "host" and metatables.event(b, object, name) or nil
end

function indexing.length(b, object)
  return dispatch.branch(b, choices.take(b, object, "get the length of"), function(each)
    local handler = event(b, each, "__len")
    if handler then
      return { metatables.call(b, handler, each, each) }
    elseif each.kind == "view" then
      return { views.length(each) }
    elseif each.kind == "string" then
      return { constant(#each.value) }
    end
    return {
      IS_TABLE[each.kind] and tables.length(b, each) or values.cannot("get the length of", each),
    }
  end)[1]
end

---How far ipairs can go, if it meets no nil.
function indexing.capacity(b, object)
  return dispatch.map(b, choices.take(b, object, "call ipairs with"), function(each)
    if not IS_TABLE[each.kind] then
      return each.kind == "view" and views.length(each) or values.cannot("call ipairs with", each)
    end
    local handler = not metatables.of(b, each).vector and metatables.event(b, each, "__index")
    local is_open = handler and choices.may(handler, is_callable)
    if is_open and not (each.kind == "host" and metatables.event(b, each, "__len")) then
      refuse "ipairs in a kernel cannot follow an __index function; use a numeric `for`"
    elseif handler and not is_open and handler ~= each then
      local class = choices.without_nil(handler)
      if indexing.capacity(b, class).value ~= 0 then
        refuse "ipairs in a kernel cannot follow __index to another list; copy its elements"
      end
    end
    return tables.capacity(b, each)
  end)
end

-- The table's own field, and where that may be nil, its __index.
local function own_field(b, object, key, when, is_tested)
  local is_variable = not tables.constant_key(key)
  local handler = is_variable and event(b, object, "__index")
  local may_miss = handler and choices.may(handler, is_callable)
    or is_tested and is_variable and tables.has_known_keys(b, object)
  local found = tables.get(b, object, key, when, may_miss)
  return found, choices.may(found, choices.is_nil) and event(b, object, "__index")
end

-- `object[key]` if that needs no branch and no call, and otherwise nil.
local function peek(b, object, key, when, is_tested)
  if object.kind == "choice" or key.kind == "choice" then
    local is_object = object.kind == "choice"
    return dispatch.map(b, is_object and object or key, function(each, holds)
      local both = tables.constant_key(key) and when or arithmetic.both(b, when, holds)
      return peek(b, is_object and each or object, is_object and key or each, both, is_tested)
    end)
  elseif IS_TABLE[object.kind] and key.kind == "nil" then
    return values.NIL
  elseif not IS_TABLE[object.kind] or key.kind ~= "string" and not values.is_number(key) then
    return nil
  end
  local found, handler = own_field(b, object, key, when, is_tested)
  local inherited = handler and tables.constant_key(key) and peek(b, handler, key, when)
  if not inherited then
    return not handler and found or nil
  end
  return dispatch.map(b, found, function(each)
    return each.kind == "nil" and inherited.kind ~= "nil" and inherited or each
  end)
end

local function follow_index(b, handler, object, key)
  return dispatch.branch(b, handler, function(each)
    if is_callable(each) then
      return { metatables.call(b, each, object, key) }
    end
    return { each.kind == "nil" and each or indexing.get(b, each, key) }
  end)
end

-- A variable index of a vector element is a choice among its components.
local function as_component(b, object, key)
  local is_vector = object.kind == "view" and #object.extents == 0 and object.dtype.is_vector
  if not (is_vector and values.is_number(key)) or values.is_constant(key) then
    return key
  end
  local cases = values.map(object.dtype.fields, function(field, lane)
    return { when = arithmetic.compare(b, "eq", key, constant(lane)), value = constant(field.name) }
  end)
  local index = arithmetic.integer(b, key, "index {f1} of a vector is not an integer")
  b:check(choices.any(b, cases), "index {1} is out of range for a " .. object.dtype.name, index)
  return choices.new(cases)
end

-- A complex number's fields, and all of a vector element's but its components, are its class's.
local function is_for_class(object, key)
  local lanes = object.kind == "view" and #object.extents == 0 and object.dtype.is_vector
  return values.is_complex(object) or lanes and not object.dtype.fields[key.value]
end

-- A list that was copied to the device has nil past its ends, as an array has not.
local function is_plain_list(b, view)
  local input = view.pointer.input
  return input
    and input.upload
    and b.inputs:metatable(b, view.pointer).kind == "nil"
    and not event(b, view, "__index")
end

local function element_or_nil(b, list, key)
  local index = arithmetic.integer(b, key, "index {f1} of a table is not an integer")
  local is_inside = b:op("within", "boolean", index, list.extents[1])
  return dispatch.branch(b, dispatch.select(b, is_inside, index, values.NIL), function(each)
    return { each.kind == "nil" and each or views.get(b, list, key) }
  end)[1]
end

local function read(b, object, key, is_tested)
  local component = as_component(b, object, key)
  if component ~= key then
    return indexing.get(b, object, component)
  elseif is_for_class(object, key) then
    return metatables.call(b, metatables.event(b, object, "__index"), object, key)
  elseif object.kind == "view" then
    local may_miss = is_tested and values.is_number(key) and is_plain_list(b, object)
    return (may_miss and element_or_nil or views.get)(b, object, key)
  elseif object.kind == "builtin" and object.get then
    return object.get(b, tables.constant_key(key))
  elseif object.kind == "string" then
    return indexing.get(b, b.inputs:constant(b, string, "string"), key)
  elseif not IS_TABLE[object.kind] then
    values.cannot("index", object)
  end
  local found, handler = own_field(b, object, key, values.TRUE, is_tested)
  return not handler and found
    or dispatch.branch(b, found, function(each)
      return each.kind == "nil" and follow_index(b, handler, object, key) or { each }
    end)[1]
end

---@param is_tested boolean? an index past the end gives nil, and is no error
function indexing.get(b, object, key, is_tested)
  object = choices.take(b, object, "index")
  return peek(b, object, key, values.TRUE, is_tested)
    or dispatch.branch_both(b, object, key, function(each, each_key)
      return { (read(b, each, each_key, is_tested)) }
    end)[1]
end

---The first `count` elements of a list. `what` names that number, which must be known by now.
function indexing.first(b, list, count, what)
  local items = {}
  for i = 1, math.min(b.inputs:known_value(count, what), MAX_RESULTS) do
    items[i] = indexing.get(b, list, constant(i))
  end
  return items
end

local function pair_as_complex(b, pair)
  local length, parts = indexing.length(b, pair).value, {}
  if length ~= 0 and length ~= 2 then
    refuse "a complex element needs a number, a cuda.complex or {re, im}"
  end
  for i, name in ipairs { "re", "im" } do
    local part = indexing.get(b, pair, constant(length == 2 and i or name))
    parts[i] = arithmetic.number(b, part, "make a complex number of")
  end
  return arithmetic.complex(b, parts[1], parts[2])
end

local function set_in_view(b, view, key, value)
  if key.kind == "string" and #view.extents > 0 then
    refuse("the field '%s' of an array cannot be assigned; index it first", key.value)
  end
  local target = views.part(b, view, key)
  if views.is_scalar(target) then
    if target.dtype.part and IS_TABLE[value.kind] then
      value = pair_as_complex(b, value)
    end
    return views.store(b, target, value)
  end
  dispatch.branch(b, choices.take(b, value, "assign"), function(each)
    assign_whole(b, indexing, target, each)
  end)
end

local function write(b, object, key, value)
  local component = as_component(b, object, key)
  if component ~= key then
    return indexing.set(b, object, component, value)
  elseif object.kind == "view" then
    return set_in_view(b, object, key, value)
  elseif not IS_TABLE[object.kind] then
    values.cannot("index", object)
  end
  local handler = metatables.event(b, object, "__newindex")
  if not handler then
    return tables.set(b, object, key, value)
  end
  dispatch.branch_both(
    b,
    tables.get(b, object, key, values.TRUE, true),
    handler,
    function(old, each)
      if old.kind ~= "nil" or each.kind == "nil" then
        tables.set(b, object, key, value)
      elseif is_callable(each) then
        b:call(each, { object, key, value }, { wanted = 0 })
      else
        indexing.set(b, each, key, value)
      end
    end
  )
end

function indexing.set(b, object, key, value)
  dispatch.branch_both(b, choices.take(b, object, "index"), key, function(each, each_key)
    write(b, each, each_key, value)
  end)
end

return indexing
