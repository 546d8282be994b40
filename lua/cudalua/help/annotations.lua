-- Reads the annotations in cudalua/meta, which editors use too.
local core = require "cudalua.core"

local annotations = {}

---The files, in the order of the reference.
local topics = {
  { file = "compiling", title = "Compiling" },
  { file = "launch", title = "Launching" },
  { file = "arrays", title = "Arrays" },
  { file = "arithmetic", title = "Arithmetic" },
  { file = "library", title = "Shapes, selecting and statistics" },
  { file = "transforms", title = "Fourier transforms" },
  { file = "linalg", title = "Linear algebra" },
  { file = "lua_kernels", title = "Kernels in Lua" },
  { file = "streams", title = "Streams, graphs and timing" },
  { file = "tuning", title = "Analysing and tuning" },
  { file = "devices", title = "Devices and textures" },
  { file = "distributed", title = "Many GPUs" },
  { file = "memory", title = "Memory and settings" },
  { file = "files", title = "Files and pictures" },
  { file = "images", title = "Filtering pictures" },
  { file = "help", title = "Help" },
}

---A parameter or a result.
---@class cudalua.help.Value
---@field name? string
---@field type string
---@field optional? boolean
---@field text string

---A function, a field, a class or an alias.
---@class cudalua.help.Entry
---@field name string "uniform", "sum", "Array"
---@field path string "cuda.random.uniform", "Array:sum", "Array"
---@field text string
---@field type? string Of a field or an alias.
---@field optional? boolean
---@field parameters? cudalua.help.Value[] Of a function.
---@field results cudalua.help.Value[]
---@field overloads string[]
---@field members? cudalua.help.Entry[] Of a class or a table.
---@field same_as? cudalua.help.Entry For a method that is also a function, that function.
---@field method? cudalua.help.Entry For a function that is also a method, that method.

---@class cudalua.help.Manual
---@field entries table<string, cudalua.help.Entry> By path, and by path with a dot for the colon.
---@field topics { file: string, title: string, entries: cudalua.help.Entry[] }[]

---Splits a type from the words after it. A space ends it, except inside brackets or a signature.
---@param text string
---@return string type
---@return string rest
local function split_type(text)
  local at = 1
  while true do
    local after = text:match("^%b()()", at)
      or text:match("^%b{}()", at)
      or text:match("^%b<>()", at)
      or text:match('^%b""()', at)
      or text:match("^%s*[:|]%s*()", at)
      or text:match("^%S()", at)
    if not after then
      return (text:sub(1, at - 1):gsub("cudalua%.", "")), text:match("^%s*#?%s*(.*)", at)
    end
    at = after
  end
end

---@param text string "name? type words"
---@return cudalua.help.Value
local function named_value(text)
  local name, mark, rest = text:match "^([^%s?]+)(%??)%s+(.*)"
  local type, words = split_type(rest)
  return { name = name, type = type, optional = mark == "?", text = words }
end

---@param text string "type name words", where words start with a capital
---@return cudalua.help.Value
local function result_value(text)
  local type, rest = split_type(text)
  local name, words = (rest .. " "):match "^([%l_.][%w_.]*)%s+#?%s*(.-)%s*$"
  return { name = name, type = type, text = words or rest }
end

---@class cudalua.help.Reader
---@field entries table<string, cudalua.help.Entry>
---@field listed cudalua.help.Entry[] The entries of the file that is being read.
---@field variables table<string, string> The class that each of the file's locals stands for.
---@field block table The text and the tags of the comment that is being read.
local Reader = {}
Reader.__index = Reader

local function new_block()
  return { lines = {}, parameters = {}, results = {}, overloads = {} }
end

---Finds or makes an entry, and fills in those of its fields that are still unset.
---@param path string
---@param facts table
---@return cudalua.help.Entry
function Reader:add(path, facts)
  local key = path:gsub(":", ".")
  local owner_path, name = key:match "^(.*)%.(.-)$"
  local entry = self.entries[key]
  if not entry then
    entry = { name = name or path, path = path, text = "", results = {}, overloads = {} }
    self.entries[key], self.entries[path] = entry, entry
    if owner_path then
      local owner = self:add(owner_path, {})
      owner.members = owner.members or {}
      table.insert(owner.members, entry)
    end
  end
  if entry.text == "" and (facts.text or "") ~= "" then
    entry.text = facts.text
    table.insert(self.listed, entry)
  end
  for fact, value in pairs(facts) do
    entry[fact] = entry[fact] or value
  end
  return entry
end

---@return string
function Reader:take_text()
  local text = table.concat(self.block.lines, "\n"):gsub("%s+$", "")
  self.block.lines = {}
  return text
end

---@type table<string, fun(reader: cudalua.help.Reader, rest: string)>
local tags = {}

function tags.class(reader, rest)
  local name, parent = rest:match "^([%w_.]+)%s*:?%s*(.*)"
  local path = name == "cudalua" and "cuda" or name:gsub("^cudalua%.", ""):gsub("%.", "_")
  reader.block.class = reader:add(path, { text = reader:take_text(), members = {} })
  reader.block.class.type = parent ~= "" and split_type(parent) or reader.block.class.type
end

function tags.alias(reader, rest)
  local name, definition = rest:match "^cudalua%.(%S+)%s*(.*)"
  reader:add(name, { text = reader:take_text(), type = split_type(definition) })
end

function tags.field(reader, rest)
  local field = named_value(rest)
  if not field.name:find "^%[" then
    reader:add(reader.block.class.path .. "." .. field.name, field)
  end
end

function tags.param(reader, rest)
  table.insert(reader.block.parameters, named_value(rest))
end

tags["return"] = function(reader, rest)
  table.insert(reader.block.results, result_value(rest))
end

function tags.overload(reader, rest)
  table.insert((reader.block.class or reader.block).overloads, (rest:gsub("cudalua%.", "")))
end

---@param path string As in the file, where it starts with the local that stands for a class.
---@return string
function Reader:resolve(path)
  return (path:gsub("^[%w_]+", self.variables))
end

---@param line string Code, which the comment before it describes.
function Reader:read_code(line)
  local block = self.block
  local variable, called = line:match "^local ([%w_]+)", line:match "^function ([%w_.:]+)"
  local target, value = line:match "^([%w_.]+) = (.*)"
  local original = value and self.entries[self:resolve(value)]
  if variable and block.class then
    self.variables[variable] = block.class.path
  elseif called then
    local entry =
      self:add(self:resolve(called), { text = self:take_text(), parameters = block.parameters })
    entry.results, entry.overloads = block.results, block.overloads
  elseif original then
    local path = self:resolve(target):gsub("%.", ":")
    original.method = self:add(path, { same_as = original, parameters = original.parameters })
  elseif target then
    self:add(self:resolve(target), { text = self:take_text() })
  end
  self.block = new_block()
end

---@param line string
function Reader:read_line(line)
  local tag, rest = line:match "^%-%-%-@(%a+)%s*(.*)"
  if tags[tag] then
    tags[tag](self, rest)
  elseif not line:find "^%-%-%-" then
    self:read_code(line)
  elseif not tag then
    table.insert(self.block.lines, line:sub(4))
  end
end

local folder = debug.getinfo(1, "S").source:match "^@(.*/)help/annotations%.lua$" or ""

---@param name string A topic's file.
---@return string
local function read_file(name)
  if folder:find "^%[cudalua%]/" then -- the static library
    return require("cudalua.sources")["cudalua.meta." .. name]
  end
  local file <close> = io.open(folder .. "meta/" .. name .. ".lua")
  return file and file:read "a" or ""
end

---@type cudalua.help.Manual?
local manual

---@return cudalua.help.Manual
function annotations.read()
  if manual then
    return manual
  end
  local entries = {}
  for _, topic in ipairs(topics) do
    topic.entries = {}
    local reader =
      { entries = entries, listed = topic.entries, variables = {}, block = new_block() }
    for line in read_file(topic.file):gmatch "(.-)\r?\n" do
      setmetatable(reader, Reader):read_line(line)
    end
  end
  if not entries.cuda then
    core.raise("help: the annotations are not installed in " .. folder .. "meta")
  end
  manual = { entries = entries, topics = topics }
  return manual
end

---@param name string The name that the core has for a class, such as "array".
---@return cudalua.help.Entry?
function annotations.class_named(name)
  return annotations.read().entries[name:match("%a+$"):gsub("^%l", string.upper)]
end

---The core's classes, and the communicator, which is written in Lua.
---@return table<table, { name: string, methods: table, properties: table }> by metatable
function annotations.classes()
  local world = require "cudalua.distributed.world"
  local properties = { rank = true, size = true }
  local classes = {
    [world.metatable] = { name = "communicator", methods = world.methods, properties = properties },
  }
  for metatable, class in pairs(core.classes()) do
    classes[metatable] = class
  end
  return classes
end

---The class of one of the library's objects, or the entry of the module.
---@param value any
---@return cudalua.help.Entry?
function annotations.class_of(value)
  local class = annotations.classes()[debug.getmetatable(value)]
  if class then
    return annotations.class_named(class.name)
  end
  return rawequal(value, package.loaded.cudalua) and annotations.read().entries.cuda or nil
end

---The member of `entry`, at any depth, that `value` is.
---@param value any
---@param entry cudalua.help.Entry
---@param owner table The table that `entry` describes.
---@return cudalua.help.Entry?
local function find_member(value, entry, owner)
  for _, member in ipairs(entry.members) do
    local field = owner[member.name]
    local found = rawequal(field, value) and member
      or member.members and type(field) == "table" and find_member(value, member, field)
    if found then
      return found
    end
  end
end

---What describes one of the library's functions, tables or objects.
---@param value any
---@return cudalua.help.Entry?
function annotations.entry_of(value)
  local entries = annotations.read().entries
  local found = annotations.class_of(value) or find_member(value, entries.cuda, require "cudalua")
  for _, class in pairs(annotations.classes()) do
    local entry = annotations.class_named(class.name)
    found = found or entry and find_member(value, entry, class.methods)
  end
  return found
end

---Whether the entry is a class with no methods, such as a table of options or results.
---@param entry cudalua.help.Entry
---@return boolean
function annotations.is_record(entry)
  for _, member in ipairs(entry.members or {}) do
    if member.parameters then
      return false
    end
  end
  return entry.members ~= nil
end

---An entry's parameters. A method that is also a function loses the first, which is `self`.
---@param entry cudalua.help.Entry
---@return cudalua.help.Value[]
function annotations.parameters(entry)
  return { table.unpack(entry.parameters, entry.same_as and 2 or 1) }
end

---How an entry is written: `cuda.zeros(shape [, options])`.
---@param entry cudalua.help.Entry
---@return string
function annotations.usage(entry)
  if not entry.parameters then
    return entry.path
  end
  local words = {}
  for i, parameter in ipairs(annotations.parameters(entry)) do
    local word = (i > 1 and ", " or "") .. parameter.name
    words[i] = parameter.optional and (i > 1 and " [" or "[") .. word .. "]" or word
  end
  return ("%s(%s)"):format(entry.path, table.concat(words))
end

return annotations
