-- Tries the candidates of k:tune, one after another, while later ones compile side by side.
local compare = require "cudalua.tuning.compare"
local core = require "cudalua.core"
local counts = require "cudalua.tuning.counts"
local learn = require "cudalua.tuning.verify"
local trial = require "cudalua.tuning.trial"
local words = require "cudalua.tuning.words"

local STDERR = 2
local ENOUGH_WARPS = 0.75 -- an occupancy below this raises a cost
local FIRST_SECONDS, ROUND_SECONDS = 0.002, 0.004 -- of timing, for a candidate
local FINALISTS, FINAL_MARGIN, FINAL_ROUNDS = 6, 1.15, 4

---@class cudalua.tuning.Search
---@field candidates cudalua.tuning.Candidates
---@field arguments table
---@field rows cudalua.tuning.Row[]
---@field own cudalua.tuning.Row the kernel itself
---@field reference cudalua.tuning.Reference
local Search = {}
Search.__index = Search

---@class cudalua.tuning.Row: cudalua.TuneResult
---@field settings cudalua.LaunchSettings
---@field await? fun(): cudalua.Kernel
---@field kernel? cudalua.Kernel

---Does one step for a candidate, unless an earlier one has failed. An error rejects it.
---@param row cudalua.tuning.Row?
---@param step fun(self: cudalua.tuning.Search, row: cudalua.tuning.Row)
function Search:attempt(row, step)
  if not row or row.rejected then
    return
  end
  local ok, message = pcall(step, self, row)
  if not ok and trial.is_interrupt(message) then
    error(message, 0)
  elseif not ok then
    core.wait_for_all() -- a lost device is no fault of the candidates to come
    row.rejected = tostring(message):gsub("^[^\n:]+:%d+: ", ""):gsub("^cuda%.compile: ", "")
    row.seconds, row.cost = nil, nil
  end
end

function Search:compile(row)
  row.await = self.candidates:start(row.choice, row.settings)
end

---@param kernel cudalua.Kernel
function Search:start_assembly(kernel)
  core.scope(function()
    trial.call("assemble", kernel, self.arguments)
  end)
end

function Search:assemble(row)
  row.kernel = row.await()
  self:start_assembly(row.kernel)
end

function Search:judge(row)
  self.reference:try(row.kernel, function(reset)
    if core.backend() == "gpu" then
      row.seconds = trial.time(row.kernel, self.arguments, FIRST_SECONDS, reset)
    else
      local launch = trial.call("count", row.kernel, self.arguments)
      local occupancy = row.kernel:occupancy(launch.block, launch.shared).occupancy
      row.cost = counts.total_cost(launch.sites or {}) * (1 + math.max(0, ENOUGH_WARPS - occupancy))
    end
  end)
end

---The first timings were short, and made while the compiles kept the host busy.
function Search:time_finalists()
  local ranked, times = { self.own }, {}
  for _, row in ipairs(self.rows) do
    ranked[#ranked + 1] = row.seconds and row or nil
  end
  table.sort(ranked, function(a, b)
    return a.seconds < b.seconds
  end)
  for i = 1, math.min(FINALISTS, #ranked) do
    times[i] = ranked[i].seconds <= FINAL_MARGIN * ranked[1].seconds and {} or nil
  end
  for _ = 1, times[2] and FINAL_ROUNDS or 0 do
    for i, list in ipairs(times) do
      self.reference:preserving(ranked[i].kernel, function(restore)
        list[#list + 1] = trial.time(ranked[i].kernel, self.arguments, ROUND_SECONDS, function()
          restore(self.reference.blank)
        end, ranked[i].seconds)
      end)
    end
  end
  for i, list in ipairs(times) do
    table.sort(list)
    ranked[i].seconds = list[#list // 2] or ranked[i].seconds
  end
end

---@param done integer
function Search:show_progress(done)
  local best = math.huge
  for _, row in ipairs(self.rows) do
    best = math.min(best, row.seconds or best)
  end
  local so_far = best < math.huge and ", the best takes " .. words.duration(best) or ""
  io.stderr:write(
    ("\r\27[Ktuning %s: %d of %d%s"):format(self.own.kernel.name, done, #self.rows, so_far)
  )
end

---Compiles what compares results, before the candidates crowd the compiler.
---@param launch cudalua.tuning.Trial
local function prepare_comparing(launch)
  for _, memory in ipairs(launch.memory) do
    local _ = memory.writes and memory.array and compare.expect(memory.array, nil, {})
  end
end

---A candidate is compiled, then its checked copy is assembled, and then it is judged. The first two
---run in the background, for the candidates to come.
---@return boolean is_complete false if the budget ran out
function Search:run()
  local rows, options, cores = self.rows, self.candidates.options, core.trial.cores()
  local deadline = core.clock() + (options.budget or math.huge)
  local on_terminal = core.terminal_size(STDERR)
  local _ <close> = on_terminal
    and setmetatable({}, {
      __close = function()
        io.stderr:write "\r\27[K"
      end,
    })
  cores = options.make and options.budget and 1 or cores -- `make` may compile in the foreground
  self:start_assembly(self.own.kernel)
  prepare_comparing(self.candidates.launch)
  for i = 1 - 2 * cores, #rows do
    if on_terminal then
      self:show_progress(math.max(i - 1, 0))
    end
    if i == 1 - cores then
      self.reference = learn(self.own.kernel, self.arguments, options)
      self:judge(self.own)
    elseif i > 1 and core.clock() > deadline then
      return false
    end
    self:attempt(rows[i + 2 * cores], self.compile)
    self:attempt(rows[i + cores], self.assemble)
    self:attempt(rows[i], self.judge)
  end
  return true
end

---Fills in the rows.
---@param candidates cudalua.tuning.Candidates
---@param arguments table
---@param rows cudalua.tuning.Row[]
---@param own cudalua.tuning.Row
---@return "budget"|"interrupt"|nil stopped
---@return boolean is_weak the data could not show a wrong candidate
return function(candidates, arguments, rows, own)
  local self =
    setmetatable({ candidates = candidates, arguments = arguments, rows = rows, own = own }, Search)
  local ok, result = pcall(core.scope, function()
    local is_complete = self:run()
    if own.seconds then
      self:time_finalists()
    end
    return is_complete
  end)
  if not ok and not trial.is_interrupt(result) then
    error(result, 0)
  end
  return not ok and "interrupt" or not result and "budget" or nil,
    self.reference ~= nil and not self.reference.is_telling
end
