-- cuda.kernel(fn): takes a function through every stage, to a __global__ function.

local Unit = require "cudalua.translate.emit.unit"
local arithmetic = require "cudalua.translate.infer.arithmetic"
local bytecode = require "cudalua.translate.frontend.bytecode"
local core = require "cudalua.core"
local device = require "cudalua.translate.library.device"
local evaluate = require "cudalua.translate.infer.evaluate"
local cache = require "cudalua.translate.cache"
local find_sources = require "cudalua.translate.extent"
local name_of = require "cudalua.translate.naming"
local precision = require "cudalua.translate.precision"
local values = require "cudalua.translate.infer.values"

local LONGEST_NAME = 63
local DEEPEST = 1 << 16
local COMPILER_KEYS = { "flags", "fastmath", "arch", "precision", "depth" }
local KEYS = {
  "bounds",
  "name",
  "extent",
  "grid",
  "block",
  "shared",
  "stream",
  "cooperative",
  "checked",
  "timeout",
  table.unpack(COMPILER_KEYS),
}

---@class cudalua.translate.KernelCache: cudalua.translate.FunctionCache
---@field signature string
---@field parameters string[]
---@field is_vararg boolean
---@field bounds boolean
---@field compiler_options table
---@field identity string its bytecode and those options, as a cache key
local Kernels = {}
Kernels.__index = Kernels

-- The variations of a kernel that a launch can ask for: FORM_* in specialization.h.
local WIDE, FLAT, LIMITED = 1, 2, 4

local function read_arguments(b, names, arguments)
  local list = {}
  for i = 1, arguments.n do
    local value, input = b.inputs:argument(b, i, names[i] or ("argument" .. i), arguments[i])
    if not b.lead and (input.upload or core.class_of(input.sample) == "array") then
      b.lead = input
    end
    list[i], b.options.wide = value, b.options.wide or value.wide
  end
  for i = arguments.n + 1, #names do
    list[i] = { kind = "nil", name = names[i] }
  end
  return list
end

local function refuse_results(b, results)
  if results[1] and results[1].kind ~= "nil" then
    b.place = b.returned_at
    values.refuse "a kernel has no result; write the value to an array, or use cuda.map"
  end
end

-- Starts the kernel with a guard that ends the threads past the extent.
local function add_guards(b, form)
  local traits, index_axes = b.traits, (1 << b.traits.rank) - 1
  traits.thread_axes, traits.block_axes =
    traits.thread_axes | index_axes, traits.block_axes | index_axes
  local axes = traits.rank > 0 and index_axes or traits.thread_axes | traits.block_axes
  b.block, b.place = b.entry, b.defined_at
  local has_limits = not traits.cooperates and (traits.rank > 0 or form & LIMITED ~= 0)
  for axis = 1, not has_limits and 0 or axes >= 4 and 3 or axes >= 2 and 2 or 1 do
    local is_inside = arithmetic.compare(b, "le", device.index(b, axis), device.limit(b, axis))
    b:add { op = "guard", is_inside }
  end
end

local function wrap_parameters(head, declarations)
  local lines = { head .. (declarations[1] or "") }
  for i = 2, #declarations do
    local line = lines[#lines] .. ", " .. declarations[i]
    if #line > 96 then
      lines[#lines], lines[#lines + 1] = lines[#lines] .. ",", "    " .. declarations[i]
    else
      lines[#lines] = line
    end
  end
  return table.concat(lines, "\n")
end

local function forbids_fusing(flags)
  for _, flag in ipairs(type(flags) == "table" and flags or { flags }) do
    if type(flag) == "string" and flag:find "%-fmad[= ]false" then
      return true
    end
  end
  return false
end

function Kernels:check_count(count)
  local wanted = #self.parameters
  local needs = values.counted(wanted, "argument")
  local note = ("needs %s, got %d; its signature is %s"):format(needs, count, self.signature)
  if count > wanted and not self.is_vararg then
    core.raise(self.name .. ": " .. note)
  end
  return count < wanted and (" (it %s)"):format(note) or nil
end

function Kernels:write(form, fn, arguments, is_for_reading)
  local note = self:check_count(arguments.n)
  local b = evaluate.until_decided(function(inputs)
    return evaluate.run(inputs, {
      fn = fn,
      options = {
        bounds = self.bounds,
        wide = form & WIDE ~= 0,
        flat = form & FLAT ~= 0,
        precision = self.compiler_options.precision,
        depth = self.compiler_options.depth,
      },
      arguments = function(b)
        return read_arguments(b, self.parameters, arguments)
      end,
      finish = refuse_results,
    })
  end)
  cache.check(self.name, b, note)
  b.traits.sources, b.traits.is_guess = find_sources(b)
  add_guards(b, form)
  local unit = Unit.new(self.name, b.inputs)
  unit.is_for_reading = is_for_reading
  unit.hides_zeros = forbids_fusing(self.compiler_options.flags)
  local entry = unit.scope:claim(self.name)
  local body = unit:body(b, "return;", "lua_thread()")
  cache.check_size(unit)
  b.traits.doubles = precision.needless_doubles(b)
  local head = wrap_parameters(("__global__ void %s("):format(entry), unit:declarations())
  b.traits.form = form | (b.options.wide and WIDE or 0)
  local text = unit:finish(("\nnamespace lua {\n%s) {\n%s\n}\n}\n"):format(head, body))
  return text, unit, "lua::" .. entry, b.traits
end

---@return string
function Kernels:source(fn, ...)
  return (self:write(0, fn, table.pack(...), true))
end

local function warn_of_late_write(name, write)
  local message = "%s changes a table%s after storing it in '%s', which took a copy and does not "
    .. "change with it; store the table last, or make a new one for each element"
  local place = write.place
  local where = place.line and (" at %s:%d"):format(place.source, place.line) or ""
  message = message:format(name, where, write.array)
  core.warn(message, message)
end

function Kernels:translate(form, fn, _, ...)
  local text, unit, entry, traits = self:write(form, fn, table.pack(...))
  local options = values.copy(self.compiler_options)
  options.name, options.precision, options.depth = self.name:sub(1, LONGEST_NAME), nil, nil
  precision.warn(self.name, traits.doubles)
  if traits.late_write then
    warn_of_late_write(self.name, traits.late_write)
  end
  local kernel = cache.compile(self.name, core.kernel, text, entry, options)
  return cache.add(self, unit, kernel, select("#", ...), traits)
end

-- Gives a copy of the value down to `depth` levels, and a string that serves as its cache key.
local function snapshot(value, depth)
  if type(value) ~= "table" or depth == 0 then
    local is_plain = type(value) == "string" or type(value) == "number"
    return value, is_plain and ("%q"):format(value) or type(value) .. tostring(value == true)
  end
  local copy, fields = {}, {}
  for key, field in next, value do
    local text
    copy[key], text = snapshot(field, depth - 1)
    fields[#fields + 1] = select(2, snapshot(key, 0)) .. "=" .. text
  end
  table.sort(fields)
  return copy, "{" .. table.concat(fields, ",") .. "}"
end

local function fill(self, base, name, bounds)
  local parameters = base.parameters
  local shown = table.concat(parameters, ", ")
    .. (not base.is_vararg and "" or parameters[1] and ", ..." or "...")
  self.name, self.signature, self.bounds = name, ("%s(%s)"):format(name, shown), bounds
  self.parameters, self.is_vararg = parameters, base.is_vararg
  self.compiler_options, self.identity = base.compiler_options, base.identity
  return setmetatable(self, Kernels)
end

---The cache of the same function, with the options `name` and `bounds` changed.
---@param options table
---@return cudalua.translate.FunctionCache
function Kernels:with(options)
  local name, bounds = rawget(options, "name"), rawget(options, "bounds")
  name = type(name) == "string" and name or self.name
  if type(bounds) ~= "boolean" then
    bounds = self.bounds
  end
  local found = cache.find(name, bounds, self.identity)
  return getmetatable(found) and found or fill(found, self, name, bounds)
end

local function read_depth(given)
  local depth = type(given) == "number" and math.tointeger(given)
  if given ~= nil and not (depth and depth >= 1 and depth <= DEEPEST) then
    local message = "cuda.kernel: depth needs an integer from 1 to %d, got %s"
    core.raise(message:format(DEEPEST, core.describe(given)))
  end
  return depth or nil
end

---@param fn function
---@param options table?
---@return cudalua.Kernel
return function(fn, options)
  local code = cache.code_of("cuda.kernel", fn)
  options = core.check_options("cuda.kernel", options, KEYS)
  precision.check("cuda.kernel", rawget(options, "precision"))
  local for_compiler = {}
  for _, key in ipairs(COMPILER_KEYS) do
    for_compiler[key] = rawget(options, key)
  end
  for_compiler.depth = read_depth(for_compiler.depth)
  local compiler_options, options_text = snapshot(for_compiler, 2)
  local name = name_of(fn, 3)
  local identity = options_text .. " " .. code
  local base = cache.find(name, true, identity)
  if not getmetatable(base) then
    local proto = bytecode.read(fn)
    local parameters = bytecode.parameter_names(proto)
    local facts = {
      parameters = parameters,
      is_vararg = proto.vararg,
      compiler_options = compiler_options,
      identity = identity,
    }
    fill(base, facts, name, true)
  end
  return core.translated.kernel(Kernels.with(base, options), fn, options)
end
