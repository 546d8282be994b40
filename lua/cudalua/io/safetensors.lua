-- cuda.safetensors. A file is the length of a header, that header in JSON, and the arrays' bytes.
local core = require "cudalua.core"
local files = require "cudalua.io.files"
local json = require "cudalua.io.json"
local named = require "cudalua.io.named"

local safetensors = {}

local METADATA = "__metadata__"
local MOST_HEADER_BYTES = 100000000 -- the format's own limit
local QUICKLY_PARSED = 1 << 20

local dtype_of, code_of = {}, {}
for code, dtype in
  ([[BOOL bool I8 int8 I16 int16 I32 int32 I64 int64 U8 uint8 U16 uint16 U32 uint32 U64 uint64
  F16 float16 BF16 bfloat16 F32 float32 F64 float64 C64 complex64]]):gmatch "(%S+) (%S+)"
do
  dtype_of[code], code_of[dtype] = dtype, code
end

---@class cudalua.io.Tensor
---@field name string
---@field code string
---@field shape integer[]
---@field start integer Its offset, counted from the end of the header.
---@field finish integer

---Parsing a long header takes seconds, whereas searching it for the tensors' sizes takes none.
---@param job cudalua.io.Job
---@param text string
---@param size integer Of the data.
local function screen_header(job, text, size)
  local claimed = 0.0
  for start, finish in text:gmatch '"data_offsets"%s*:%s*%[%s*(%d+)%s*,%s*(%d+)' do
    claimed = claimed + (tonumber(finish) - tonumber(start))
  end
  if claimed > size then
    local message = "the file is truncated, or its tensors overlap: they claim %.0f bytes of %d"
    job:refuse(message, claimed, size)
  end
end

---@param job cudalua.io.Job
---@param file file*
---@return table<string, any>
local function read_header(job, file)
  local size = job:check(files.bytes_left(file), "it cannot be read from a pipe")
  local start = job:read(file, 8)
  job:check(start ~= "", "the file is empty")
  job:check(#start == 8, "the file is truncated: it ends within its header")
  local length = string.unpack("<i8", start)
  if length < 0 or length > MOST_HEADER_BYTES then
    local hint = start:find "^PK" and "a zip archive, as an .npz or a PyTorch pickle is"
      or start:find "^version " and "a Git LFS pointer; run `git lfs pull`"
      or "no safetensors file"
    job:refuse("it is %s (its header would have over %d bytes)", hint, MOST_HEADER_BYTES)
  elseif length > size - 8 then
    job:refuse("the file is truncated: its header claims %d bytes, and it has %d", length, size - 8)
  end
  local text = job:read(file, length)
  job:check(text:find "^%s*{", "it is no safetensors file: its header does not start with {")
  if length > QUICKLY_PARSED then
    screen_header(job, text, size - 8 - length)
  end
  return json.decode(job, text)
end

---@param job cudalua.io.Job
---@param metadata any
local function check_metadata(job, metadata)
  job:check(type(metadata) == "table", "its header is damaged: the metadata is no object")
  for key, value in pairs(metadata) do
    if
      not (type(key) == "string" and type(value) == "string" and utf8.len(key) and utf8.len(value))
    then
      local message = "metadata holds only UTF-8 strings, but it has %s under %s"
      job:refuse(message, core.describe(value), core.describe(key))
    end
  end
end

---@param job cudalua.io.Job
---@param name string
---@param entry any
---@return cudalua.io.Tensor
local function read_entry(job, name, entry)
  local whole = type(entry) == "table" and type(entry.dtype) == "string"
  job:check(whole, "its header is damaged: it names no dtype")
  local offsets = type(entry.data_offsets) == "table" and entry.data_offsets or {}
  local start, finish = offsets[1], offsets[2]
  whole = #offsets == 2 and math.type(start) == "integer" and math.type(finish) == "integer"
  job:check(whole and 0 <= start and start <= finish, "its header is damaged: bad data_offsets")
  local dtype = dtype_of[entry.dtype]
  local bytes = job:bytes_in(entry.shape, dtype and select(2, core.dtype_facts(dtype)) or 1)
  job:check(entry.shape[1] or not next(entry.shape), "its header is damaged: a shape is no list")
  if dtype and bytes ~= finish - start then
    job:refuse("its shape needs %.0f bytes, but its offsets span %d", bytes, finish - start)
  end
  return { name = name, code = entry.dtype, shape = entry.shape, start = start, finish = finish }
end

---The tensors in the file's order. The format demands that they cover its data exactly.
---@param job cudalua.io.Job
---@param header table<string, any>
---@param size integer? Of the data.
---@return cudalua.io.Tensor[]
local function list_tensors(job, header, size)
  local tensors, reached = {}, 0
  for name, entry in pairs(header) do
    tensors[#tensors + 1] = name ~= METADATA and read_entry(job:about(name), name, entry) or nil
  end
  table.sort(tensors, function(a, b)
    return a.start < b.start or a.start == b.start and a.finish < b.finish
  end)
  for i, tensor in ipairs(tensors) do
    if tensor.start < reached then
      job
        :about(tensor.name)
        :refuse("its data overlaps that of %s", files.quoted(tensors[i - 1].name))
    elseif tensor.start > reached then
      job
        :about(tensor.name)
        :refuse("%d bytes before it belong to no tensor", tensor.start - reached)
    end
    reached = tensor.finish
  end
  if reached ~= size then
    local state = reached > size and "truncated" or "damaged"
    job:refuse(
      "the file is %s: its header claims %d bytes of data, and it has %d",
      state,
      reached,
      size
    )
  end
  return tensors
end

---Neighbours are read together, so that many small tensors are as quick as a large one. One that is
---to be converted ends such a run, so that only it needs room twice.
---@param job cudalua.io.Job
---@param file file*
---@param tensors cudalua.io.Tensor[]
---@param dtype cudalua.Dtype?
---@return table<string, cudalua.Array>
local function read_tensors(job, file, tensors, dtype)
  local arrays, run, data = {}, {}, file:seek()
  for i, tensor in ipairs(tensors) do
    if #run == 0 then
      job:check(file:seek("set", data + tensor.start))
    end
    local a, following = core.empty(tensor.shape, dtype_of[tensor.code]), tensors[i + 1]
    run[#run + 1] = a
    if not following or following.start ~= tensor.finish or dtype and dtype ~= a.dtype then
      job:fill(file, run)
      run, a = {}, job:about(tensor.name):converted(a, dtype)
    end
    arrays[tensor.name] = a
  end
  return arrays
end

---@param path string
---@param ... cudalua.NamedOptions
---@return table<string, cudalua.Array>
---@return table<string, string>? metadata
function safetensors.load(path, ...)
  local job = files.job("cuda.safetensors.load", path)
  local names, dtype = named.load_options(job, ...)
  local file <close> = job:open()
  local header = read_header(job, file)
  check_metadata(job, header[METADATA] or {})
  local tensors = named.select(job, list_tensors(job, header, files.bytes_left(file)), names)
  for _, tensor in ipairs(tensors) do
    local about = job:about(tensor.name)
    if not dtype_of[tensor.code] then
      about:refuse(
        "it holds %s, which no dtype can hold%s",
        files.quoted(tensor.code),
        about.advice
      )
    end
    about:check_shape(tensor.shape, dtype_of[tensor.code])
  end
  return core.scope(read_tensors, job, file, tensors, dtype), header[METADATA] or nil
end

---The widest elements come first, so that each tensor is aligned for a reader that maps the file.
---@param job cudalua.io.Job
---@param arrays any
---@return { name: string, array: cudalua.Array }[]
local function order_tensors(job, arrays)
  local tensors = {}
  for i, name in ipairs(named.sorted_names(job, arrays)) do
    local about, a = job:about(name), files.lanes_as_axis(arrays[name])
    about:check(name ~= METADATA, "the format reserves that name; use the option metadata")
    if not code_of[a.dtype] then
      about:refuse("the format has no %s; use :astype or :field, or cuda.npz.save", a.dtype)
    end
    tensors[i] = { name = name, array = a, place = i, size = select(2, core.dtype_facts(a.dtype)) }
  end
  table.sort(tensors, function(a, b)
    return a.size > b.size or a.size == b.size and a.place < b.place
  end)
  return tensors
end

---@param job cudalua.io.Job
---@param metadata table<string, string>
---@return string
local function metadata_entry(job, metadata)
  check_metadata(job, metadata)
  local items = {}
  for key, value in pairs(metadata) do
    items[#items + 1] = json.quote(job, key) .. ":" .. json.quote(job, value)
  end
  table.sort(items)
  return ('"%s":{%s}'):format(METADATA, table.concat(items, ","))
end

---@param job cudalua.io.Job
---@param arrays any
---@param metadata table<string, string>?
local function write(job, arrays, metadata)
  local entries, offset = { metadata and metadata_entry(job, metadata) }, 0
  local parts = { "" } ---@type (string|cudalua.Array)[] # the first is for the header
  for _, tensor in ipairs(order_tensors(job, arrays)) do
    local a = tensor.array
    entries[#entries + 1] = ('%s:{"dtype":"%s","shape":[%s],"data_offsets":[%d,%d]}'):format(
      json.quote(job, tensor.name),
      code_of[a.dtype],
      table.concat(a.shape, ","),
      offset,
      offset + a.nbytes
    )
    parts[#parts + 1], offset = files.contiguous(a), offset + a.nbytes
  end
  local header = "{" .. table.concat(entries, ",") .. "}"
  header = header .. (" "):rep(-#header % 8)
  job:check(#header <= MOST_HEADER_BYTES, "its header would pass the format's limit of 100 MB")
  parts[1] = ("<s8"):pack(header)
  job:save(parts)
end

---@param path string
---@param arrays table<string, cudalua.Array>
---@param ... cudalua.SafetensorsOptions
function safetensors.save(path, arrays, ...)
  local job = files.job("cuda.safetensors.save", path)
  core.scope(write, job, arrays, job:option(job:options({ "metadata" }, ...), "metadata", "table"))
end

return safetensors
