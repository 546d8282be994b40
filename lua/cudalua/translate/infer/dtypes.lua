-- Element types as the translator sees them: what loading one gives, and its C++ declaration.

local names = require "cudalua.translate.emit.names"

---@class cudalua.translate.Dtype
---@field name string
---@field c string its name in the CUDA text
---@field size integer
---@field type cudalua.translate.Type? what a scalar element is in a kernel
---@field low integer? the range of an integer
---@field high integer?
---@field signed boolean?
---@field is_half boolean?
---@field part cudalua.translate.Dtype? of a complex dtype, the float of which it has two
---@field overflow number? the least that a narrow float rounds to infinity
---@field fields table? of a struct or a vector, in order and by name
---@field is_vector boolean?
---@field declaration string?

local dtypes = {}

---@type table<string, cudalua.translate.Dtype>
dtypes.SCALARS = {}
for name, scalar in pairs(require "cudalua.dtypes") do
  local dtype = { name = name, c = scalar.stored, size = scalar.size, overflow = scalar.overflow }
  if scalar.part then
    dtype.type = name
  elseif scalar.kind == "float" then
    dtype.type, dtype.is_half = scalar.is_half and "float32" or name, scalar.is_half
  elseif scalar.kind == "bool" then
    dtype.type = "boolean"
  else
    dtype.type, dtype.signed, dtype.high = "integer", scalar.kind == "signed", scalar.high
    -- Lua holds a uint64 as the int64 with the same bits.
    dtype.low = scalar.size == 8 and math.mininteger or scalar.low
  end
  dtypes.SCALARS[name] = dtype
end
dtypes.SCALARS.complex64.part = dtypes.SCALARS.float32
dtypes.SCALARS.complex128.part = dtypes.SCALARS.float64

---The elements of a list of integers and floats; see src/bindings/kernel/boxed_lists.h. Atomics
---cannot work on them, so a kernel may decide, under this path, that its lists are plain floats.
dtypes.BOXED = setmetatable(
  { name = "float64", path = "lists" },
  { __index = dtypes.SCALARS.int64 }
)

---What a pointer points to where strides are not whole elements.
dtypes.BYTE = { name = "byte", c = "char", size = 1 }

-- Explicit padding gives every field the offset that the array has, whoever laid it out.
local function declare_members(known, description, dtype)
  local lines, at, scope = {}, 0, names.new_scope()
  local function pad(offset)
    if offset > at then
      lines[#lines + 1] = ("  char %s[%d];"):format(scope:claim "padding", offset - at)
    end
  end
  for _, member in ipairs(description.fields) do
    local inner = member.dtype
    if not inner.opaque and member.offset >= at and member.offset % inner.alignment == 0 then
      local field = { name = member.name, c = scope:claim(member.name), shape = member.shape }
      field.dtype = dtypes.intern(known, inner)
      local length = 1
      for _, extent in ipairs(member.shape) do
        length = length * extent
      end
      pad(member.offset)
      local bounds = #member.shape > 0 and ("[%d]"):format(length) or ""
      lines[#lines + 1] = ("  %s %s%s;"):format(field.dtype.c, field.c, bounds)
      at = member.offset + length * inner.size
      table.insert(dtype.fields, field)
      dtype.fields[member.name] = field
    end
  end
  pad(description.size)
  return table.concat(lines, "\n")
end

---The one dtype for each layout. `known` lists the structs, each after those inside it.
---@param description table from core.translated.layout
---@return cudalua.translate.Dtype
function dtypes.intern(known, description)
  if not description.fields then
    return dtypes.SCALARS[description.name]
  end
  local dtype = { name = description.name, size = description.size, fields = {} }
  local members = declare_members(known, description, dtype)
  local layout = ("%s %d %s"):format(description.name, description.alignment, members)
  if not known[layout] then
    dtype.is_vector = description.is_vector
    dtype.c = ("Lua%d_%s"):format(#known + 1, names.identifier(description.name))
    local head = ("struct alignas(%d) %s"):format(description.alignment, dtype.c)
    dtype.declaration = ("%s {\n%s\n};"):format(head, members)
    known[layout], known[#known + 1] = dtype, dtype
  end
  return known[layout]
end

return dtypes
