-- The options of k:tune, and the kernels that they describe.
local core = require "cudalua.core"

local KEYS = { "choices", "launch", "make", "rtol", "atol", "budget" }
local MOST_CHOICES = 10000

local USUAL_BLOCKS = {
  { 32, 64, 128, 256, 512, 1024 },
  {
    { 8, 8 },
    { 8, 32 },
    { 16, 8 },
    { 16, 16 },
    { 32, 4 },
    { 32, 8 },
    { 32, 16 },
    { 32, 32 },
    { 64, 4 },
    { 128, 2 },
    { 256, 1 },
  },
  {
    { 8, 8, 4 },
    { 8, 8, 8 },
    { 16, 4, 4 },
    { 32, 2, 2 },
    { 32, 4, 2 },
    { 32, 8, 1 },
    { 32, 4, 4 },
    { 64, 2, 2 },
    { 128, 2, 1 },
  },
}

---@class cudalua.tuning.Candidates
---@field kernel cudalua.Kernel
---@field launch cudalua.tuning.Trial the kernel's own
---@field options cudalua.TuneOptions
---@field source string all of the kernel's
---@field choices table[]
---@field defines table<string, true>
---@field modules table<string, table> by defines, so that choices share their compiles
local Candidates = {}
Candidates.__index = Candidates

local function refuse(format, ...)
  core.raise("k:tune: " .. format:format(...))
end

---@param options any
---@return cudalua.TuneOptions
local function check_options(options)
  if type(options) ~= "table" and options ~= nil then
    refuse(
      "the options come before the kernel's arguments, as in k:tune({}, ...); got %s",
      core.describe(options)
    )
  end
  options = core.check_options("k:tune", options, KEYS)
  for key, wanted in pairs { choices = "table", launch = "function", make = "function" } do
    if options[key] ~= nil and type(options[key]) ~= wanted then
      refuse("%s needs a %s, got %s", key, wanted, core.describe(options[key]))
    end
  end
  for _, key in ipairs { "rtol", "atol", "budget" } do
    local value = options[key]
    if value ~= nil and not (type(value) == "number" and value >= 0) then
      refuse("%s needs a number of at least 0, got %s", key, core.describe(value))
    end
  end
  return options
end

---Every combination. The last name in alphabetical order varies fastest.
---@param lists table<string, any[]>
---@return table[]
local function combine(lists)
  local names, choices = {}, { {} }
  for name, values in pairs(lists) do
    if type(name) ~= "string" or type(values) ~= "table" or values[1] == nil then
      refuse(
        "choices needs a list of values for each name, as in { block = { 128, 256 } }; "
          .. "got %s for %s",
        core.describe(values),
        core.describe(name)
      )
    end
    names[#names + 1] = name
  end
  table.sort(names)
  for _, name in ipairs(names) do
    local longer = {}
    if #choices * #lists[name] > MOST_CHOICES then
      refuse("the choices have more than %d combinations; tune a few names at a time", MOST_CHOICES)
    end
    for _, choice in ipairs(choices) do
      for _, value in ipairs(lists[name]) do
        longer[#longer + 1] = core.trial.printable { [name] = value }
        for key, earlier in pairs(choice) do
          longer[#longer][key] = earlier
        end
      end
    end
    choices = longer
  end
  return choices
end

---A name that the source never mentions can be meant only for `launch` or `make`.
---@param lists table<string, any[]>
function Candidates:find_defines(lists)
  for name in pairs(self.options.make and {} or lists) do
    local is_mentioned = name:find "^[%w_]+$" and self.source:find("%f[%w_]" .. name .. "%f[^%w_]")
    self.defines[name] = name ~= "block" and is_mentioned and true or nil
    if name ~= "block" and not is_mentioned and not self.options.launch then
      if self.source == "" then
        refuse(
          "%s is not CUDA C++ source, so %s cannot be a define; "
            .. "give make = function(choice), which returns the kernel",
          self.kernel.name,
          name
        )
      end
      refuse(
        "the source of %s never mentions %s; every name in choices but block is a define",
        self.kernel.name,
        name
      )
    end
  end
end

---What `launch` says of a choice: its settings, or nil to skip it.
---@param choice table
---@return cudalua.LaunchSettings?
function Candidates:settings(choice)
  local settings = not self.options.launch and {} or self.options.launch(choice) or nil
  if settings and type(settings) ~= "table" then
    refuse("launch must return a table of settings or nil, got %s", core.describe(settings))
  end
  return settings
end

---A grid or a size of shared memory that was given for one block is scaled to another.
---@param block integer|integer[]
---@return cudalua.LaunchSettings
function Candidates:with_block(block)
  local own, settings = self.launch, { block = block }
  if not self.options.make and (own.has_grid or own.has_shared) then
    local sizes, grid, shared = type(block) == "table" and block or { block }, {}, own.shared
    for axis = 1, 3 do
      local size = math.tointeger(sizes[axis]) or 1
      grid[axis] = (own.grid[axis] * own.block[axis] - 1) // math.max(size, 1) + 1
      shared = shared * size / own.block[axis]
    end
    settings.grid, settings.shared =
      own.has_grid and grid or nil, own.has_shared and math.ceil(shared) or nil
  end
  return settings
end

---Starts the choice's compile in the background, and gives a function that waits for its kernel.
---@param choice table
---@param settings cudalua.LaunchSettings
---@return fun(): cudalua.Kernel
function Candidates:start(choice, settings)
  local made, name = self.kernel, nil ---@type any, string?
  if self.options.make then
    made = self.options.make(choice)
  elseif next(self.defines) then
    local defines = core.trial.printable {}
    for define in pairs(self.defines) do
      defines[define] = choice[define]
    end
    local key = tostring(defines)
    self.modules[key] = self.modules[key] or { core.trial.variant(made, { defines = defines }) }
    made, name = table.unpack(self.modules[key])
  end
  return function()
    local kernel = made
    if core.class_of(made) == "module" then
      kernel = made:kernel(name or #made:kernels() > 1 and self.kernel.name or nil)
    elseif core.class_of(made) ~= "kernel" then
      error("make must return a kernel or a module, got " .. core.describe(made), 0)
    end
    return kernel:with(choice.block and self:with_block(choice.block) or {}):with(settings)
  end
end

---@param kernel cudalua.Kernel
---@param options any
---@param describe fun(): cudalua.tuning.Trial
---@return cudalua.tuning.Candidates
return function(kernel, options, describe)
  local self = { kernel = kernel, options = check_options(options), defines = {}, modules = {} }
  self.launch = describe()
  local source, texts = core.trial.source(kernel), {}
  for i, file in ipairs(type(source) == "table" and source or {}) do
    texts[i] = file.text
  end
  self.source = table.concat(texts, "\n")
  local lists, block = self.options.choices, self.launch.block
  if not (lists and next(lists)) then
    local rank = math.max(block[3], self.launch.grid[3]) > 1 and 3
      or math.max(block[2], self.launch.grid[2]) > 1 and 2
      or 1
    lists = { block = USUAL_BLOCKS[rank] }
  end
  self.choices = combine(lists)
  setmetatable(self, Candidates):find_defines(lists)
  return self
end
