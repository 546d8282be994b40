-- Stage 3, types: pairs, over a table whose keys are known when translating. Lua promises no order,
-- and here the integers come first.

local choices = require "cudalua.translate.infer.choices"
local dispatch = require "cudalua.translate.infer.dispatch"
local indexing = require "cudalua.translate.infer.indexing"
local metatables = require "cudalua.translate.infer.metatables"
local values = require "cudalua.translate.infer.values"

-- This is translated like the user's own functions.
local function iterator(object, length, keys, raw)
  local i = 0
  return function()
    while i < length do
      i = i + 1
      local key = i
      if keys then
        key = keys[i]
      end
      local value
      if raw then
        value = raw(object, key)
      else
        value = object[key]
      end
      if value ~= nil then
        return key, value
      end
    end
  end
end

-- Without lines of its own, a function's errors have the line of its caller.
local function strip(proto)
  for _, instruction in ipairs(proto.code) do
    instruction.line = nil
  end
  values.map(proto.children, strip)
end

-- The keys that are not from 1 to the length, and that length.
local function contents(b, object)
  if object.kind == "table" then
    return values.append({}, b:contents(object).keys), values.ZERO
  end
  local is_list = object.kind == "view" and not object.axis and (object.pointer.input or {}).upload
  local keys = (is_list or object.kind == "host")
    and b.inputs:strays(b, is_list and object.pointer or object)
  if object.kind == "view" and not (keys and #keys == 0) then
    b.inputs:keep_as_table(object)
  end
  if not keys or metatables.event(b, object, "__len") then
    return nil
  end
  return keys, indexing.length(b, object)
end

local function start(b, object)
  local keys, length = contents(b, object)
  if not keys or metatables.event(b, object, "__pairs") then
    local message = "pairs in a kernel cannot list the keys of %s; use ipairs, over a list of the "
      .. "keys if need be"
    return values.refuse(message, values.describe(object))
  end
  local list = values.NIL
  if keys[1] then
    for i = 1, b.inputs:known_value(length, "the length of a table for pairs") do
      keys[#keys + 1] = i
    end
    table.sort(keys, values.is_before)
    length = values.constant(#keys)
    list = b:new_table(values.map(keys, function(key)
      return values.constant(key)
    end))
  end
  local inherits = metatables.event(b, object, "__index")
  local raw = not inherits and values.NIL or b.inputs:constant(b, rawget, "rawget")
  local fn = b.inputs:constant(b, iterator, "pairs")
  strip(fn.proto)
  return b:call(fn, { object, length, list, raw })
end

return function(b, arguments)
  local object = choices.take(b, arguments[1] or values.NIL, "call pairs with")
  return dispatch.branch(b, object, function(each)
    return start(b, each)
  end)[1]
end
