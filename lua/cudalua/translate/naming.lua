-- Finds a name for a kernel. A Lua function has none, so this uses the variable that holds the
-- function, or else the one that receives the result of cuda.kernel.

local bytecode = require "cudalua.translate.frontend.bytecode"

local prototypes = setmetatable({}, { __mode = "k" })

-- The name of a local or an upvalue of the caller that holds `fn`.
local function variable_holding(fn, level, caller)
  local found
  for position = 1, math.huge do
    local name, value = debug.getlocal(level + 1, position)
    if not name then
      break
    end
    found = rawequal(value, fn) and not name:find "^%(" and name or found
  end
  for position = 1, found and 0 or caller.nups do
    local name, value = debug.getupvalue(caller.func, position)
    found = rawequal(value, fn) and not name:find "^%(" and name or found
  end
  return found
end

-- The name of the variable or field to which the result of the call at `pc` is assigned.
local function destination(proto, pc)
  local register, following = proto.code[pc].target, proto.code[pc + 1]
  if following.op == "set" and following[3] == register and type(following[2]) == "table" then
    return following[2].constant
  elseif following.op == "get" and proto.code[pc + 2].op == "define_global" then
    return following[2].constant
  end
  local is_moved = following.op == "move" and following[1] == register
  for _, variable in ipairs(proto.locals) do
    if is_moved and variable.register == following.target and variable.last > pc then
      return variable.name
    elseif variable.register == register and variable.first > pc then
      return (variable.first == pc + 1 or following.op == "method") and variable.name or nil
    end
  end
end

local function receiver_of(caller)
  local proto = prototypes[caller.func] or bytecode.read(caller.func)
  prototypes[caller.func] = proto
  local holds_kernel = {}
  for pc, instruction in ipairs(proto.code) do
    local register = instruction.target or -1
    if
      instruction.op == "call"
      and instruction.line == caller.currentline
      and holds_kernel[register]
    then
      return destination(proto, pc)
    end
    local key = instruction.op == "get" and instruction[2]
    holds_kernel[register] = type(key) == "table" and key.constant == "kernel"
  end
end

---@param fn function
---@param level integer the stack level of the kernel's maker, counted from this function's caller
---@return string
return function(fn, level)
  local caller = debug and debug.getinfo(level + 1, "Sflu")
  local name = caller
    and caller.what ~= "C"
    and (variable_holding(fn, level + 1, caller) or receiver_of(caller))
  return type(name) == "string" and name:match "^[A-Za-z_][A-Za-z0-9_]*$" or "kernel"
end
