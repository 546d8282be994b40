-- cuda.map as a kernel in Lua, for what the array library's elementwise kernel cannot do: several
-- results, and elements that are vectors or structs.

local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"
local cuda = require "cudalua"
local values = require "cudalua.translate.infer.values"

-- `fn` is an argument, and so `serial` only keeps each function's compiled versions apart.
local SOURCE = [[
local index = ...
return function(%s, fn, like)
  local i, serial = index(), %d
  local rest = i - 1
  %s
  %s = fn(%s)
end]]

local AXIS = "local i@ = rest % like.shape[@] + 1; rest = rest // like.shape[@]"

local function numbered(form, first, last, step)
  local items = {}
  for i = first, last, step or 1 do
    items[#items + 1] = form:gsub("@", i)
  end
  return items
end

-- `subscripts` has what follows each operand's name, with a space after each.
local kernel_for = core.memoize(function(name, serial, precision, count, ndim, subscripts)
  local parameters, arguments = numbered("result@", 1, count), {}
  for subscript in subscripts:gmatch "([^ ]*) " do
    table.insert(parameters, "x" .. #arguments + 1)
    table.insert(arguments, parameters[#parameters] .. subscript)
  end
  local source = SOURCE:format(
    table.concat(parameters, ", "),
    serial,
    table.concat(numbered(AXIS, ndim, 1, -1), "\n  "),
    table.concat(numbered("result@[i]", 1, count), ", "),
    table.concat(arguments, ", ")
  )
  local fn = assert(load(source, "=" .. name))(cuda.index)
  return cuda.kernel(fn, { name = name, precision = precision })
end, 256)

local function is_array(value)
  return core.class_of(value) == "array"
end

---@return integer[]
local function common_shape(name, arrays)
  local shape = {}
  for _, array in ipairs(arrays) do
    local wider = call.broadcast(shape, array.shape)
    if wider then
      shape = wider
    else
      local message = "shapes %s and %s do not broadcast"
      call.fail(name, message, call.shape_text(shape), call.shape_text(array.shape))
    end
  end
  return shape
end

---@param name string
---@param plan { dtypes: string[], serial: integer } The dtype of each result.
---@param precision string?
---@param outs cudalua.Array[] Empty, or one for each result.
---@return cudalua.Array ...
return function(name, plan, precision, outs, fn, ...)
  local arrays = values.filter({ ... }, is_array)
  local shape = common_shape(name, values.append({ table.unpack(arrays) }, outs))
  local targets, arguments, subscripts, like = {}, {}, "", nil
  for i, planned in ipairs(plan.dtypes) do
    local dtype = outs[i] and outs[i].dtype or planned
    targets[i] = call.target(name, arrays[1], dtype, shape, outs[i], table.unpack(arrays))
    arguments[i] = targets[i]:reshape(targets[i].size)
  end
  for _, operand in ipairs { ... } do
    local subscript = ""
    if is_array(operand) and operand.size == targets[1].size and core.ops.is_packed(operand) then
      operand, subscript = operand:reshape(operand.size), "[i]"
    elseif is_array(operand) then
      operand, subscript =
        core.broadcast(name, operand, shape), table.concat(numbered("[i@]", 1, #shape))
      like = operand
    end
    arguments[#arguments + 1], subscripts = operand, subscripts .. subscript .. " "
  end
  local kernel =
    kernel_for(name, plan.serial, precision, #targets, like and #shape or 0, subscripts)
  kernel(table.unpack(values.append(arguments, { fn, like })))
  return table.unpack(values.map(targets, function(target, i)
    return call.copy_to_out(target, outs[i])
  end))
end
