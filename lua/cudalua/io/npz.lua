-- cuda.npz: NumPy's zip archives of .npy files.
local core = require "cudalua.core"
local files = require "cudalua.io.files"
local named = require "cudalua.io.named"
local npy_format = require "cudalua.io.npy_format"

local npz = {}

---The class of src/bindings/array/larchive.c.
---@class cudalua.io.Archive
---@field [string] function

---@class cudalua.io.Member
---@field index integer
---@field path string In the archive.
---@field name string The same without ".npy".
---@field size number
---@field stored number Its size in the file.
---@field finish integer? Where it ends in the file, once it has been read.

---The most that each of NumPy's two methods, storing and deflating, can shrink anything.
local best_ratio = { [0] = 1, [8] = 1032 }

local LONGEST_HEADER = 30 + 2 * 65535 -- before a member, with its name and extra fields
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
    if not (size == 0 and path:find "/$" or path:find "^__MACOSX/") then -- what other zip tools add
      members[#members + 1] =
        { index = index, path = path, name = name, size = size, stored = stored }
    end
  end
  return members
end

---No CRC covers a member's name or place in the directory. So members must lie apart, and each must
---follow a header with its name. libzip's own test refuses good files from some zip tools.
---@param job cudalua.io.Job
---@param file file*
---@param members cudalua.io.Member[]
local function check_places(job, file, members)
  table.sort(members, function(a, b)
    return a.finish < b.finish
  end)
  for i, member in ipairs(members) do
    local about, data = job:about(member.name), member.finish - math.floor(member.stored)
    local reached, following = i > 1 and members[i - 1].finish or 0, members[i + 1]
    local is_apart = not following or following.finish - following.stored >= member.finish
    about:check(is_apart and data >= 0, "the file is damaged: the data overlaps another member's")
    local from = job:check(file:seek("set", math.max(reached, data - LONGEST_HEADER)))
    local is_named = job:read(file, data - from):find(member.path, 1, true)
    about:check(is_named, "the file is damaged: the data has another name than in the directory")
  end
end

---@param job cudalua.io.Job
---@param file file*
---@param names string[]?
---@param dtype cudalua.Dtype?
---@return table<string, cudalua.Array>
local function read_archive(job, file, names, dtype)
  local archive <close> = job:check(core.open_archive(file))
  job:check(file:seek "set")
  local is_whole = archive:describe(1) ~= nil or job:read(file, 4) == "PK\5\6"
  job:check(is_whole, "the file is damaged: its directory lists none of its members")
  local members = named.select(job, list_members(job, archive, file:seek "end"), names)
  local arrays = {}
  for _, member in ipairs(members) do
    local about = job:about(member.name)
    about:check(archive:select(member.index))
    arrays[member.name] = about:converted(npy_format.read(about, archive, member.size), dtype)
    repeat -- libzip checks the CRC at the end
    until about:read(archive, 1024) == ""
    member.finish = archive:position() -- it tells a member's place in no other way
  end
  check_places(job, file, members)
  return arrays
end

---@param path string
---@param ... cudalua.NamedOptions
---@return table<string, cudalua.Array>
function npz.load(path, ...)
  local job = start("cuda.npz.load", path)
  local names, dtype = named.load_options(job, ...)
  local file <close> = job:open()
  job:check(files.bytes_left(file), "a zip archive cannot be read from a pipe")
  local magic = job:read(file, 2)
  job:check(magic ~= "", "the file is empty")
  job:check(magic ~= "\x93N", "it is a .npy file; use cuda.npy.load")
  job:check(magic == ("PK"):sub(1, #magic), "it is no .npz file: it does not start with PK")
  return core.scope(read_archive, job, file, names, dtype)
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
