-- Stage 5, text: one CUDA source, with its names, its parameters and its error messages.

local arrange = require("cudalua.translate.emit.layout").arrange
local blocks = require "cudalua.translate.optimise.blocks"
local count_uses = require "cudalua.translate.emit.uses"
local declare_row = require "cudalua.translate.emit.records"
local declare_stack = require "cudalua.translate.emit.stack"
local expressions = require "cudalua.translate.emit.expressions"
local helpers = require "cudalua.translate.emit.helpers"
local literals = require "cudalua.translate.emit.literals"
local names = require "cudalua.translate.emit.names"
local optimise = require "cudalua.translate.optimise"
local values = require "cudalua.translate.infer.values"
local views = require "cudalua.translate.infer.views"
local write_body = require "cudalua.translate.emit.body"

---@class cudalua.translate.Unit
---@field title string starts each message
---@field inputs cudalua.translate.Inputs
---@field scope table
---@field names table<table, string> the variable of each node that has one
---@field parameters table[] the nodes that the host supplies
---@field messages table a list, with the place from 0 of each text
---@field hides_zeros boolean? results must have Lua's very bits, even the sign of a zero
---@field is_for_reading boolean? it has fewer `#line` marks
---@field private prefix string comes before a parameter's name where it is used
---@field private definitions table a list, and a set of the same
local Unit = {}
Unit.__index = Unit

---@param title string
---@param inputs cudalua.translate.Inputs
---@param prefix string?
---@return cudalua.translate.Unit
function Unit.new(title, inputs, prefix)
  local unit = { title = title, inputs = inputs, prefix = prefix or "", scope = names.new_scope() }
  unit.names, unit.parameters, unit.messages, unit.definitions = {}, {}, {}, {}
  return setmetatable(unit, Unit)
end

---Gives the node a variable, and returns its declaration.
---@param is_fixed boolean?
---@return string
function Unit:declare(node, is_fixed)
  self.names[node] = self.scope:claim(node.name or "t")
  local form = node.type == "pointer" and "%s%s" or is_fixed and "const %s %s" or "%s %s"
  return form:format(expressions.c_type(node), self.names[node])
end

function Unit:parameter(node)
  if not self.names[node] then
    node.declaration = self:declare(node)
    self.names[node], self.parameters[#self.parameters + 1] = self.prefix .. self.names[node], node
  end
  return self.names[node]
end

---The C++ name of an elementwise function of the array library.
function Unit:library_function(name, dtype)
  local c_name, text = require("cudalua.ops.templates").define(name, dtype)
  self.definitions[#self.definitions + 1] = not self.definitions[text] and text or nil
  self.definitions[text] = true
  return c_name
end

---The call that reports a failed check.
function Unit:report(check)
  local message = values.located(self.title, check.place, ""):gsub("{", "{{") .. check.message
  if not self.messages[message] then
    self.messages[message], self.messages[#self.messages + 1] = #self.messages, message
  end
  local error_buffer =
    self:parameter(self.inputs:supplied("error_buffer", "error_buffer", math.maxinteger))
  local first = self:parameter(self.inputs:supplied("messages", "errors", values.INT_HIGH))
  local arguments = { error_buffer, ("%s + %d"):format(first, self.messages[message]) }
  for i = 2, #check do
    local form = check[i].type == "integer" and "%s" or "__double_as_longlong(%s)"
    arguments[i + 1] = form:format(expressions.use(self, check[i]))
  end
  return ("lua_fail(%s)"):format(table.concat(arguments, ", "))
end

-- In the order of the arguments, each array before its extents and strides.
local function sort_parameters(nodes)
  local function key(node)
    local position = node.input and node.input.position or 9999
    local role = node.role == "memory" and "" or node.role
    return ("%04d %s %d %s"):format(position, role, node.axis or 0, node.type)
  end
  table.sort(nodes, function(a, b)
    return key(a) < key(b)
  end)
  return nodes
end

local function mark_written(inputs, order)
  for _, node in ipairs(blocks.nodes(order)) do
    if node.writes then
      views.each_origin(node[1], function(origin)
        inputs:write(origin.input)
      end)
    end
  end
end

-- `at` is where the compiler takes the next line to be. With `at.last`, the place of the last
-- statement, every statement is marked with a line of Lua; otherwise only those that can fault.
local function render(code, indent, lines, at)
  for _, item in ipairs(code) do
    local text = item.text or item.labels and item.labels.label and item.labels.label .. ":;"
    local place = item.place or at.last and text and text ~= "}" and (item.near or at.last)
    at.last = at.last and (place or at.last)
    if place and place.line and (place.line ~= at.line or place.source ~= at.source) then
      local file = place.source ~= at.source and (' "%s"'):format(literals.file_name(place.source))
        or ""
      lines[#lines + 1], at.line, at.source =
        ("#line %d%s"):format(place.line, file), place.line, place.source
    end
    if text and text ~= "" then
      lines[#lines + 1], at.line = indent .. text, at.line + 1
    elseif not text then
      render(item, #indent < 80 and indent .. "  " or indent, lines, at)
    end
  end
  return lines
end

function Unit:preamble(b, outside, stream)
  local code = {}
  for _, node in ipairs(outside) do
    if node.op == "shared" then
      self.names[node] = self.scope:claim(node.name or "shared")
      local form = node.detail == "local" and "%s %s[%d];" or "__shared__ %s %s[%d];"
      code[#code + 1] = { text = form:format(node.pointee.c, self.names[node], node.length) }
    end
  end
  if b.generator then
    local seeds = values.map(b.generator, function(node)
      return self:parameter(node)
    end)
    code[#code + 1] =
      { text = ("lua_Random lua_random(%s, %s);"):format(table.concat(seeds, ", "), stream) }
  end
  return code
end

---The statements of a function.
---@param b cudalua.translate.Builder
---@param leave string the statement that ends it with no result
---@param stream string C++ that tells its random numbers from those of other threads
---@return string
function Unit:body(b, leave, stream)
  local order = optimise(b)
  mark_written(self.inputs, order)
  arrange(order)
  local outside = count_uses(order)
  local parameters = values.filter(outside, function(node)
    return node.op == "parameter"
  end)
  for _, node in ipairs(sort_parameters(parameters)) do
    self:parameter(node)
  end
  local at = { line = 0, last = not self.is_for_reading and b.defined_at }
  local preamble = self:preamble(b, outside, stream)
  declare_stack(self, order, preamble)
  local lines = render(preamble, "  ", {}, at)
  local code = write_body(self, order, leave)
  code[#code + 1] = at.last and { text = "", near = b.defined_at } or nil -- for the closing brace
  return table.concat(render(code, "  ", lines, at), "\n")
end

---The parameters' declarations, once every body is written.
---@return string[]
function Unit:declarations()
  return values.map(self.parameters, function(node)
    return node.declaration
  end)
end

---`text`, after the definitions that it needs.
---@param text string
---@param may_include boolean? whether it joins an array operation's source
---@return string
function Unit:finish(text, may_include)
  local parts = values.map(self.inputs.dtypes, function(dtype)
    return dtype.declaration
  end)
  for _, input in ipairs(self.inputs.list) do
    parts[#parts + 1] = input.records and declare_row(input.records)
  end
  parts[#parts + 1] = text
  local own = table.concat(values.append(self.definitions, parts), "\n")
  return table.concat(values.append(helpers(own, may_include), { own }), "\n")
end

return Unit
