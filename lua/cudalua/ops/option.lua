-- Reading the optional arguments of the array operations that are written in Lua.
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"

local ops = core.ops
local option = {}

option.OUT = { "out" }
option.OUT_AND_BASE = { "out", "base" }
option.DTYPE_AND_OUT = { "dtype", "out" }

---Raises unless the value is a finite number.
---@param function_name string
---@param name string
---@param value any
---@return number
function option.finite(function_name, name, value)
  if type(value) ~= "number" or value - value ~= 0 then
    call.fail(function_name, "%s needs a finite number, got %s", name, core.describe(value))
  end
  return value
end

---An option that is a number of 0 or more.
---@param function_name string
---@param options table
---@param key string
---@param usual number
---@return number
function option.tolerance(function_name, options, key, usual)
  local given = options[key]
  if given ~= nil and option.finite(function_name, key, given) < 0 then
    call.fail(function_name, "%s needs a number of 0 or more, got %s", key, given)
  end
  return given or usual
end

---A call's optional arguments by name. The first `most` of `keys` may be given in that order, and
---any of them in a last table of options. A list is never taken for that table.
---@param function_name string
---@param keys string[]
---@param most integer
---@param ... any
---@return table<string, any>
function option.named(function_name, keys, most, ...)
  local given, named = table.pack(...), {}
  local count = given.n
  while count > 0 and given[count] == nil do
    count = count - 1
  end
  local last = given[count]
  if type(last) == "table" and (count > most or rawlen(last) == 0) then
    for key, value in next, core.check_options(function_name, last, keys) do
      named[key] = value
    end
    count = count - 1
  end
  for place = 1, count do
    local key, value = keys[place], given[place]
    if value ~= nil and place > most then
      local got = core.describe(value)
      call.fail(function_name, "expected an options table or nothing, got %s", got)
    elseif value ~= nil and named[key] ~= nil then
      call.fail(function_name, "%s is given twice, by position and by name", key)
    elseif value ~= nil then
      named[key] = value
    end
  end
  return named
end

---An option that is true or false, or `usual` where it is absent.
---@param function_name string
---@param options table
---@param key string
---@param usual? boolean False by default.
---@return boolean
function option.flag(function_name, options, key, usual)
  local value = options[key]
  if value ~= nil and type(value) ~= "boolean" then
    call.fail(function_name, "%s needs true or false, got %s", key, core.describe(value))
  end
  return value or value == nil and usual == true
end

---An option that is one of some words, and the first of them where it is absent.
---@param function_name string
---@param options table
---@param key string
---@param words string[]
---@return string word, integer place
function option.choice(function_name, options, key, words)
  for place, word in ipairs(words) do
    if options[key] == word or options[key] == nil then
      return word, place
    end
  end
  local others, got = table.concat(words, '", "', 1, #words - 1), core.describe(options[key])
  call.fail(function_name, '%s needs "%s" or "%s", got %s', key, others, words[#words], got)
  return "", 0
end

---The option `base`: the first index.
---@param function_name string
---@param options table
---@param usual? integer 1 by default.
---@return integer
function option.base(function_name, options, usual)
  return options.base == nil and (usual or 1)
    or ops.integer(function_name, "base", options.base, 0, 1)
end

---One axis or a list of different ones, as a list counted from 1, and as a set. Nil gives all.
---@param function_name string
---@param value any
---@param ndim integer
---@return integer[] list, table<integer, boolean> set
function option.axes(function_name, value, ndim)
  local list, set = value == nil and {} or call.list(function_name, "the axes", value), {}
  for place = 1, value == nil and ndim or #list do
    local axis = value == nil and place or ops.axis(function_name, list[place], ndim)
    if set[axis] then
      call.fail(function_name, "axis %d is given twice", axis)
    end
    list[place], set[axis] = axis, true
  end
  return list, set
end

---The list that a reduction's option `axis` or `axes` gives; nil for the whole array.
---@param function_name string
---@param options table
---@param ndim integer
---@return integer[]?
function option.reduced_axes(function_name, options, ndim)
  if options.axes == nil then
    return options.axis ~= nil and (option.axes(function_name, options.axis, ndim)) or nil
  elseif options.axis ~= nil then
    call.fail(function_name, "takes an axis or the option axes, not both")
  end
  return (option.axes(function_name, options.axes, ndim))
end

return option
