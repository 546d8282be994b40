-- cuda.npz: NumPy's zip archives of .npy files.
local core = require "cudalua.core"
local files = require "cudalua.io.files"
local named = require "cudalua.io.named"
local npy_format = require "cudalua.io.npy_format"

local npz = {}

---The class of src/bindings/array/larchive.c.
---@class cudalua.io.Archive
---@field [string] function

---@alias cudalua.io.Member { index: integer, name: string, size: number, stored: number }

---The most that each of NumPy's two methods, storing and deflating, can shrink anything.
local best_ratio = { [0] = 1, [8] = 1032 }

local LONGEST_NAME = 65535 - #".npy"

---@param function_name string
---@param path any
---@return cudalua.io.Job
local function start(function_name, path)
  local job = files.job(function_name, path)
  if not core.load_libzip() then
    local advice =
      "`sudo apt-get install libzip4` (libzip5 on Debian 13; libzip4t64 on Ubuntu 24.04)"
    core.raise(("%s: .npz files need libzip; install it with %s"):format(function_name, advice))
  end
  return job
end

---Reads the zip directory, and checks its sizes against the file's.
---@param job cudalua.io.Job
---@param archive cudalua.io.Archive
---@param room integer
---@return cudalua.io.Member[]
local function list_members(job, archive, room)
  local members, seen = {}, {}
  for index = 1, math.maxinteger do
    local path, size, stored, method = archive:describe(index)
    if path == nil then
      break
    end
    local name = job:check(path, size):gsub("%.npy$", "")
    local member = job:about(name)
    member:check(not name:find "/data%.pkl$", "it is PyTorch's pickle; save it as safetensors")
    member:check(not seen[name], "the name occurs twice")
    member:check(best_ratio[method], "its compression is not deflate, which NumPy uses")
    if size > stored * best_ratio[method] then
      member:refuse("the file is damaged: %.0f bytes cannot hold the %.0f it claims", stored, size)
    end
    room, seen[name] = room - stored, true
    job:check(room >= 0, "the file is damaged: its members overlap, or claim more than it holds")
    if not (path:find "/$" or path:find "^__MACOSX/") then -- what other zip tools add
      members[#members + 1] = { index = index, name = name, size = size, stored = stored }
    end
  end
  return members
end

---@param job cudalua.io.Job
---@param archive cudalua.io.Archive
---@param members cudalua.io.Member[]
---@param dtype cudalua.Dtype?
---@return table<string, cudalua.Array>
local function read_members(job, archive, members, dtype)
  local arrays, finish = {}, {}
  for _, member in ipairs(members) do
    local about = job:about(member.name)
    about:check(archive:select(member.index))
    arrays[member.name] = about:converted(npy_format.read(about, archive, member.size), dtype)
    repeat -- libzip checks the CRC at the end
    until about:read(archive, 1024) == ""
    finish[member] = archive:position() -- it tells a member's place in no other way
  end
  table.sort(members, function(a, b)
    return finish[a] < finish[b]
  end)
  for i = 2, #members do
    local before, member = members[i - 1], members[i]
    if finish[member] - member.stored < finish[before] then
      job:about(member.name):refuse("its data overlaps that of %s", files.quoted(before.name))
    end
  end
  return arrays
end

---@param path string
---@param ... cudalua.NamedOptions
---@return table<string, cudalua.Array>
function npz.load(path, ...)
  local job = start("cuda.npz.load", path)
  local names, dtype = named.load_options(job, ...)
  local file <close> = job:open()
  local size = job:check(files.bytes_left(file), "a zip archive cannot be read from a pipe")
  local magic = job:read(file, 2)
  job:check(magic ~= "", "the file is empty")
  job:check(magic ~= "\x93N", "it is a .npy file; use cuda.npy.load")
  job:check(magic == ("PK"):sub(1, #magic), "it is no .npz file: it does not start with PK")
  local archive <close> = job:check(core.open_archive(file))
  local members = named.select(job, list_members(job, archive, size), names)
  return core.scope(read_members, job, archive, members, dtype)
end

---@param path string
---@param arrays table<string, cudalua.Array>
---@param ... cudalua.NpzOptions
function npz.save(path, arrays, ...)
  local job = start("cuda.npz.save", path)
  local compress = job:option(job:options({ "compress" }, ...), "compress", "boolean")
  core.scope(function()
    local parts = {}
    for _, name in ipairs(named.sorted_names(job, arrays)) do
      local about, a = job:about(name), arrays[name]
      about:check(
        #name <= LONGEST_NAME and not name:find "%c",
        "a zip archive cannot hold the name"
      )
      local member = { name .. ".npy", npy_format.header(about, a), files.contiguous(a) }
      table.move(member, 1, #member, #parts + 1, parts)
    end
    job:check(core.save_archive(path, parts, compress))
  end)
end

return npz
