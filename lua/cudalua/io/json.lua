-- JSON for the header of a safetensors file, through dkjson, which keeps 64-bit integers exact.
local core = require "cudalua.core"
local files = require "cudalua.io.files"

local json = {}

local require = require -- a host may clear the globals later

local LONGEST_LIST = 64

---@param job cudalua.io.Job
---@return table
local function library(job)
  local found, dkjson = pcall(require, "dkjson")
  if not found and dkjson:find "^module 'dkjson' not found" then
    local advice = "`sudo apt-get install lua-dkjson` or `luarocks install dkjson`"
    local message = "%s: safetensors files need dkjson, which is not on package.path; use %s"
    core.raise(message:format(job.function_name, advice))
  end
  job:check(found, dkjson)
  return dkjson
end

---@param job cudalua.io.Job
---@param text string
---@return string
function json.quote(job, text)
  return library(job).quotestring(text)
end

-- dkjson stores into tables with these metatables. They keep the contents apart, so that each
-- store comes here: a repeated key would otherwise replace the first in silence, and a hostile list
-- could fill the memory.
local CONTENTS = {}

local function contents_of(value)
  if type(value) ~= "table" then
    return value
  end
  return rawget(value, CONTENTS) or rawset(value, CONTENTS, {})[CONTENTS]
end

local Object, List = {}, {}

function Object:__newindex(key, value)
  if type(key) ~= "string" then
    error("a value has no key", 0)
  elseif not utf8.len(key) or type(value) == "string" and not utf8.len(value) then
    error("a string holds half of a surrogate pair", 0)
  elseif contents_of(self)[key] ~= nil then
    error(("the key %s occurs twice"):format(files.quoted(key)), 0)
  end
  contents_of(self)[key] = contents_of(value)
end

function List:__newindex(key, value)
  local items = contents_of(self)
  if key ~= #items + 1 or key > LONGEST_LIST or type(value) == "table" then
    error("a list is no shape and no pair of offsets", 0)
  end
  items[key] = value
end

---Reads one value, with `false` for null. Lists must be short and flat.
---@param job cudalua.io.Job
---@param text string
---@return any
function json.decode(job, text)
  job:check(utf8.len(text), "its header is damaged: it is not UTF-8")
  local finished, value, after, problem = pcall(library(job).decode, text, 1, false, Object, List)
  if not finished then
    job:check(not value:find "^not enough memory", value)
    problem = value:find "stack overflow" and "it is nested too deeply" or value
  elseif not problem and text:find("%S", after) then
    problem = "text follows its JSON"
  end
  if problem then
    job:refuse("its header is damaged: %s", problem)
  end
  return contents_of(value)
end

return json
