-- Stage 3, types: the metatable of any value, and the metamethods in it.

local dispatch = require "cudalua.translate.infer.dispatch"
local values = require "cudalua.translate.infer.values"

-- library/complex.lua and library/vector.lua define these. The vectors' are by the dtype's name.
local metatables = { COMPLEX = nil, VECTORS = {} }

-- Each gives the metatable of one kind of value.
local FINDERS = {}

function FINDERS.table(b, reference)
  return b:contents(reference).metatable
end

function FINDERS.host(b, host)
  return b.inputs:metatable(b, host)
end

function FINDERS.record(b, record)
  local metatable = record.class.metatable
  return metatable and b.inputs:constant(b, metatable, "the metatable of " .. record.name)
end

function FINDERS.view(b, view, event)
  b.inputs:keep_as_table(view, true, event)
  return #view.extents == 0 and view.dtype.is_vector and metatables.VECTORS[view.dtype.name] or nil
end

function FINDERS.scalar(_, scalar)
  return values.is_complex(scalar) and metatables.COMPLEX or nil
end

---@param event string? the only field of it that matters
---@return cudalua.translate.Value # nil as a value if it has none
function metatables.of(b, value, event)
  return dispatch.map(b, value, function(each)
    return FINDERS[each.kind] and FINDERS[each.kind](b, each, event) or values.NIL
  end)
end

local function raw_field(b, metatable, name)
  if metatable.kind == "table" then
    return b:contents(metatable).fields[name]
  elseif metatable.kind == "host" then
    return b.inputs:raw_field(b, metatable, name)
  end
  return metatable.get and metatable.get(b, name)
end

---The field `name` ("__add") of the value's metatable, if it has one.
---@return cudalua.translate.Value?
function metatables.event(b, value, name)
  if not (FINDERS[value.kind] or value.kind == "choice") then
    return nil
  end
  local handler = dispatch.map(b, metatables.of(b, value, name), function(metatable)
    return raw_field(b, metatable, name) or values.NIL
  end)
  return handler.kind ~= "nil" and handler or nil
end

---The first result of a metamethod.
function metatables.call(b, handler, ...)
  return b:call(handler, { ... }, { wanted = 1 })[1] or values.NIL
end

return metatables
