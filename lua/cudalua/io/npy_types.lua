-- Converts between dtypes and the `descr` of a .npy header.
local core = require "cudalua.core"

local npy_types = {}

local letters = { bool = "b", signed = "i", unsigned = "u", float = "f", complex = "c" }

local dtype_of, code_of = {}, {}
for name, dtype in pairs(require "cudalua.dtypes") do
  if name ~= "bfloat16" then -- NumPy has no such type
    local code = letters[dtype.kind] .. dtype.size
    dtype_of[code], code_of[name] = name, code
  end
end

local foreign = {
  O = "Python objects",
  S = "strings",
  a = "strings",
  U = "strings",
  V = "raw bytes",
  c = "extended complex numbers",
  f = "extended floats",
  m = "time spans",
  M = "dates",
}

local MOST_STRUCT_BYTES = 1 << 24

---The layout of one element in a file.
---@class cudalua.io.Layout
---@field dtype cudalua.Dtype
---@field size integer Bytes in the file.
---@field word? integer The bytes that big-endian order reverses: a number, or half a complex one.
---@field native boolean Whether its byte order and field offsets are the same as in memory.
---@field fields? { layout: cudalua.io.Layout, offset: integer, count: integer }[]

---@param job cudalua.io.Job
---@param descr string
---@return cudalua.io.Layout
local function read_scalar(job, descr)
  local order, code = descr:match "^([<>|=]?)(.*)$"
  local dtype = dtype_of[code]
  if not dtype then
    local kind = foreign[code:sub(1, 1)] or "an unknown type"
    job:refuse(
      "it holds %s ('%s'), which no dtype can hold%s",
      kind,
      descr:sub(1, 40),
      job.advice or ""
    )
  end
  local size = tonumber(code:sub(2))
  local word = code:find "^c" and size // 2 or size
  return { dtype = dtype, size = size, word = word, native = order ~= ">" or size == 1 }
end

---@param job cudalua.io.Job
---@param descr any[]
---@return cudalua.io.Layout
local function read_struct(job, descr)
  local declared, fields, size = {}, {}, 0
  for _, entry in ipairs(descr) do
    job:check(type(entry) == "table", "its header is damaged: a field is no tuple")
    local name, inner, shape = entry[1], entry[2], entry[3]
    local padding = name == "" and type(inner) == "string" and tonumber(inner:match "^|V(%d+)$")
    local layout = padding and { size = padding } or npy_types.read(job, inner)
    local count = job:bytes_in(shape or {}, 1)
    job:check(size + count * layout.size <= MOST_STRUCT_BYTES, "its struct is over 16 MiB")
    count = math.tointeger(count) or 0
    if not padding then
      declared[#declared + 1] = { type(name) == "table" and name[2] or name, layout.dtype, shape }
      fields[#fields + 1] = { layout = layout, offset = size, count = count }
    end
    size = size + count * layout.size
  end
  local made, dtype = pcall(core.struct, declared)
  if not made then
    job:refuse("its fields make no struct: %s", dtype:match "cuda%.struct: (.*)" or dtype)
  end
  local native = size == dtype.size
  for i, field in ipairs(dtype.fields) do
    native = native and fields[i].layout.native and fields[i].offset == field.offset
  end
  return { dtype = dtype, size = size, native = native, fields = fields }
end

---@param job cudalua.io.Job
---@param descr any
---@return cudalua.io.Layout
function npy_types.read(job, descr)
  if type(descr) == "table" then
    return read_struct(job, descr)
  end
  job:check(type(descr) == "string", "its header is damaged: it names no type")
  return read_scalar(job, descr)
end

---@param shape integer[]
---@return string
function npy_types.tuple(shape)
  return "(" .. table.concat(shape, ", ") .. (#shape == 1 and ",)" or ")")
end

---The `descr` of a dtype. For a vector, it also appends the number of lanes to `shape`.
---@param job cudalua.io.Job
---@param dtype cudalua.Dtype
---@param shape integer[]
---@return string
function npy_types.write(job, dtype, shape)
  local _, size, lane, lanes = core.dtype_facts(dtype)
  if type(dtype) == "string" then
    shape[#shape + 1] = lanes
    local code = code_of[lane or dtype]
    job:check(code, 'NumPy has no bfloat16; :astype("float32") keeps every value')
    return ("'%s%s'"):format(code:sub(2) == "1" and "|" or "<", code)
  elseif #dtype.fields == 0 then
    return ("'|V%d'"):format(size)
  end
  local entries, reached = {}, 0
  local function pad_to(offset)
    if offset > reached then
      entries[#entries + 1] = ("('', '|V%d')"):format(offset - reached)
    end
  end
  for i, field in ipairs(dtype.fields) do
    pad_to(field.offset)
    local bytes = select(2, core.dtype_facts(field.dtype))
    for _, extent in ipairs(field.shape) do
      bytes = bytes * extent
    end
    local name = field.name ~= "" and field.name or "f" .. i
    local descr = npy_types.write(job, field.dtype, field.shape)
    local extents = #field.shape > 0 and ", " .. npy_types.tuple(field.shape) or ""
    entries[#entries + 1] = ("('%s', %s%s)"):format(name, descr, extents)
    reached = field.offset + bytes
  end
  pad_to(size)
  return "[" .. table.concat(entries, ", ") .. "]"
end

return npy_types
