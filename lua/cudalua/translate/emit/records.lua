-- Stage 5, text: the rows of a list of records, as a struct of the members that the kernel reads.

local names = require "cudalua.translate.emit.names"
local syntax = require "cudalua.translate.emit.syntax"
local values = require "cudalua.translate.infer.values"

local PRIMARY = syntax.levels[1]

-- By role. Every other role is an int.
local WIDE = { float64 = "double", wide = "long long", identity = "long long" }
local NARROW = { float32 = "float", boolean = "int" }
local IS_PROPERTY = { case = true, length = true, identity = true }

-- Aligned rows let the compiler load several members at once.
local ALIGNMENT = 16

local function c_type(member)
  return WIDE[member.role] or NARROW[member.role] or "int"
end

function syntax.WRITERS.field(unit, node)
  local member, members = node.member, node.member.list.members
  if not member.name then
    local wanted = member.path .. (IS_PROPERTY[member.role] and " " .. member.role or "")
    members.scope = members.scope or names.new_scope()
    members[#members + 1], member.name =
      member, members.scope:claim(wanted:match "[A-Za-z].*" or "value")
  end
  local text = ("%s[%s].%s"):format(
    syntax.value(unit, node[1]),
    syntax.value(unit, node[2]),
    member.name
  )
  return syntax.result(node, c_type(member), text, PRIMARY)
end

---Gives the struct's declaration, and sets the `offset` of each member and the list's `row_size`.
---@param list cudalua.translate.Records
---@return string
return function(list)
  local lines, size = {}, 0
  for _, bytes in ipairs { 8, 4 } do
    local members = values.filter(list.members, function(member)
      return (WIDE[member.role] and 8 or 4) == bytes
    end)
    for _, member in ipairs(members) do
      member.offset, size = size, size + bytes
      lines[#lines + 1] = ("  %s %s;\n"):format(c_type(member), member.name)
    end
  end
  list.row_size = (math.max(size, 1) + ALIGNMENT - 1) // ALIGNMENT * ALIGNMENT
  return ("struct alignas(%d) %s {\n%s};"):format(
    ALIGNMENT,
    list.pointer.pointee.c,
    table.concat(lines)
  )
end
