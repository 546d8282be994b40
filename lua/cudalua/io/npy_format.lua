-- NumPy's format for one array: a .npy file, or a member of an .npz.
local core = require "cudalua.core"
local npy_types = require "cudalua.io.npy_types"
local read_literal = require "cudalua.io.literal"

local npy_format = {}

local MAGIC = "\x93NUMPY"
local MOST_HEADER_BYTES = 1 << 20

---@alias cudalua.io.Source file*|cudalua.io.Archive

---@param job cudalua.io.Job
---@param file cudalua.io.Source
---@param count integer
---@return string
local function read_header_part(job, file, count)
  local bytes = job:read(file, count)
  job:check(#bytes == count, "the file is truncated: it ends within its header")
  return bytes
end

---@param job cudalua.io.Job
---@param file cudalua.io.Source
---@return { descr: any, fortran_order: boolean, shape: any }
---@return integer size The bytes that were read.
local function read_header(job, file)
  local start = job:read(file, #MAGIC)
  if start:find "^PK" then
    job:refuse "it is a zip archive, as an .npz is; use cuda.npz.load"
  end
  job:check(start ~= "", "the file is empty")
  if start ~= MAGIC:sub(1, #start) then
    job:refuse("it is no .npy file: it does not start with \\x93NUMPY%s", job.advice or "")
  end
  local major, minor = read_header_part(job, file, 2):byte(1, 2)
  if major < 1 or major > 3 then
    job:refuse("it has format version %d.%d, and only 1 to 3 are known", major, minor)
  end
  local width = major == 1 and 2 or 4
  local length = string.unpack("<I" .. width, read_header_part(job, file, width))
  if length > MOST_HEADER_BYTES then
    job:refuse("its header claims %d bytes, and the most is %d", length, MOST_HEADER_BYTES)
  end
  local header = read_literal(read_header_part(job, file, length))
  local whole = type(header) == "table" and type(header.fortran_order) == "boolean"
  job:check(whole, "its header is damaged: it is no dictionary of descr, fortran_order and shape")
  return header, #MAGIC + 2 + width + length
end

---Copies elements from the file's layout to memory's. The arrays hold bytes, and their last axis
---is one element.
---@param to cudalua.Array
---@param from cudalua.Array
---@param layout cudalua.io.Layout
local function rearrange(to, from, layout)
  local function part(bytes, range)
    return bytes:transpose():slice(range):transpose()
  end
  if layout.native or not layout.fields then
    local word = layout.word or layout.size
    for last = word, layout.size, word do
      local first = last - word + 1
      part(to, { first, last }):assign(
        part(from, layout.native and { first, last } or { last, first, -1 })
      )
    end
    return
  end
  local function items(bytes, offset, count, size)
    local shape = bytes.shape
    table.insert(shape, #shape, count > 1 and count or 1)
    shape[#shape] = size
    local field = part(bytes, { offset + 1, offset + count * size })
    return count > 1 and field:reshape(shape) or field
  end
  for i, ours in ipairs(layout.dtype.fields) do
    local theirs, size = layout.fields[i], select(2, core.dtype_facts(ours.dtype))
    rearrange(
      items(to, ours.offset, theirs.count, size),
      items(from, theirs.offset, theirs.count, theirs.layout.size),
      theirs.layout
    )
  end
end

---@param job cudalua.io.Job
---@param file cudalua.io.Source
---@param layout cudalua.io.Layout
---@param shape integer[]
---@return cudalua.Array
local function read_data(job, file, layout, shape)
  if layout.native then
    local a = core.empty(shape, layout.dtype)
    job:fill(file, { a })
    return a
  end
  local a = core.zeros(shape, layout.dtype)
  local bytes <close> = core.empty({ a.size, layout.size }, "uint8")
  job:fill(file, { bytes })
  if a.size > 0 then
    rearrange(a:reshape { -1, 1 }:reinterpret "uint8", bytes, layout)
  end
  return a
end

---Reads an array. Call it in a scope, which frees what a failure leaves.
---@param job cudalua.io.Job
---@param file cudalua.io.Source
---@param size number? Of the file. A pipe has none, so its truncation shows only as it is read.
---@return cudalua.Array
function npy_format.read(job, file, size)
  local header, header_size = read_header(job, file)
  local layout, shape = npy_types.read(job, header.descr), header.shape
  local claimed = job:bytes_in(shape, layout.size)
  if size and claimed > size - header_size then
    local message = "the file is truncated: its header claims %.0f bytes of data, and it has %.0f"
    job:refuse(message, claimed, size - header_size)
  end
  job:check_shape(shape, layout.dtype)
  local stored = {}
  for axis = 1, #shape do
    stored[axis] = shape[header.fortran_order and #shape + 1 - axis or axis]
  end
  if not header.fortran_order or #shape < 2 then
    return read_data(job, file, layout, stored)
  end
  local reversed <close> = read_data(job, file, layout, stored)
  return reversed:transpose():copy()
end

---The header is padded so that the data starts at a multiple of 64 bytes.
---@param job cudalua.io.Job
---@param a cudalua.Array
---@return string
function npy_format.header(job, a)
  local shape = a.shape
  local descr = npy_types.write(job, a.dtype, shape)
  local tuple = npy_types.tuple(shape)
  local text = ("{'descr': %s, 'fortran_order': False, 'shape': %s, }"):format(descr, tuple)
  local major = text:find "[\x80-\xff]" and 3 or #text > 65000 and 2 or 1
  local format = major == 1 and "<c6BBs2" or "<c6BBs4"
  local padding = -(#format:pack(MAGIC, major, 0, text) + 1) % 64
  return format:pack(MAGIC, major, 0, text .. (" "):rep(padding) .. "\n")
end

return npy_format
