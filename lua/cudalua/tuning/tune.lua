-- k:tune(options, ...): the choice of the best candidate, its report, and its place in the cache.
local core = require "cudalua.core"
local list_candidates = require "cudalua.tuning.candidates"
local trial = require "cudalua.tuning.trial"
local words = require "cudalua.tuning.words"

local ROW = "dds4" -- seconds, cost and rejection, with -1 and "" for nil
local NOISE = 1.02

---@param row cudalua.TuneResult
---@return number
local function score(row)
  return row.seconds or row.cost or math.huge
end

---@param value any
---@return string
local function spell(value)
  if type(value) ~= "table" then
    return core.class_of(value) == "array" and "an array" or tostring(value)
  end
  local items, named = {}, {}
  for key, item in pairs(value) do
    if math.type(key) == "integer" and key >= 1 and key <= #value then
      items[key] = spell(item)
    else
      named[#named + 1] = tostring(key) .. " = " .. spell(item)
    end
  end
  table.sort(named)
  return "{" .. table.concat(table.move(named, 1, #named, #items + 1, items), ", ") .. "}"
end

---What may be a size or a mode in an argument. Floats are taken to be data, but for whole ones such
---as `2^20`.
---@param value any
---@param seen table<table, true>
---@return any
local function sizes_in(value, seen)
  if type(value) ~= "table" or seen[value] then
    return type(value) == "number" and math.tointeger(value)
      or type(value) == "boolean" and tostring(value)
      or ""
  end
  local sizes = {}
  seen[value] = true
  for key, item in next, value do
    sizes[key] = sizes_in(item, seen)
  end
  return sizes
end

---The code, the launch and the sizes of a call, and which of its arrays are the same.
---@param kernel cudalua.Kernel
---@param launch cudalua.tuning.Trial
---@param arguments table
---@return string
local function identity(kernel, launch, arguments)
  local parts =
    { kernel.name, kernel.ptx or "", spell { launch.grid, launch.block, launch.shared } }
  local first = {}
  for i, memory in ipairs(launch.memory) do
    local array = type(memory.given) ~= "number" and memory.array
    if array then
      first[memory.given] = first[memory.given] or i
      parts[#parts + 1] =
        spell { tostring(array.dtype), array.shape, array.strides, first[memory.given] }
    end
  end
  local captured = {} -- they may be all that tells two candidates apart
  for i, value in pairs(launch.inputs) do
    captured[i] = i > arguments.n and type(value) == "number" and ("%q"):format(value) or nil
  end
  parts[#parts + 1] = spell { sizes_in(arguments, {}), captured }
  return table.concat(parts, "\0")
end

---@param candidates cudalua.tuning.Candidates
---@param arguments table
---@param rows cudalua.tuning.Row[]
---@return string
local function cache_key(candidates, arguments, rows)
  local options = candidates.options
  local parts = {
    core.device().name,
    candidates.source,
    identity(candidates.kernel, candidates.launch, arguments),
    spell { rtol = options.rtol, atol = options.atol, budget = options.budget },
    options.make and select(2, pcall(string.dump, options.make, true)) or "",
  }
  for _, row in ipairs(rows) do
    local settings = row.settings
    parts[#parts + 1] =
      spell { row.choice, settings.grid or 0, settings.block or 0, settings.shared or 0 }
  end
  return table.concat(parts, "\0")
end

---The kernel itself wins only if it is clearly the fastest.
---@generic Row: cudalua.TuneResult
---@param rows Row[]
---@param own Row
---@return Row
local function winner(rows, own)
  local best = own
  for _, row in ipairs(rows) do
    best = score(row) < (best == own and NOISE * score(own) or score(best)) and row or best
  end
  return best
end

---`make` may give other code than it did, so an entry names the very code that was verified.
---@param key string
---@param kernel cudalua.Kernel
---@param arguments table
---@return string
local function verified_key(key, kernel, arguments)
  return key .. identity(kernel, trial.call("describe", kernel, arguments), arguments)
end

---@return boolean found
local function recall(key, candidates, arguments, rows, own)
  local text, at = core.trial.remember(key), 1
  if not text then
    return false
  end
  local known = {}
  for i = 0, #rows do
    local seconds, cost, rejected
    seconds, cost, rejected, at = ROW:unpack(text, at)
    known[i] = {
      seconds = seconds >= 0 and seconds or nil,
      cost = cost >= 0 and cost or nil,
      rejected = rejected ~= "" and rejected or nil,
      row = rows[i] or own,
    }
  end
  local best = winner(known, known[0]).row
  local ok, verified = pcall(function()
    best.kernel = best.kernel or candidates:start(best.choice, best.settings)()
    return core.trial.remember(verified_key(key, best.kernel, arguments))
  end)
  if not ok and trial.is_interrupt(verified) then
    error(verified, 0)
  end
  for i = 0, ok and verified and #rows or -1 do
    local row = known[i].row
    row.seconds, row.cost, row.rejected = known[i].seconds, known[i].cost, known[i].rejected
  end
  return ok and verified ~= nil
end

local function remember(key, arguments, rows, own)
  local parts = {}
  for i = 0, #rows do
    local row = rows[i] or own
    if trial.is_mishap(row.rejected) then
      return
    end
    parts[i + 1] = ROW:pack(row.seconds or -1, row.cost or -1, row.rejected or "")
  end
  core.trial.remember(key, table.concat(parts))
  core.trial.remember(verified_key(key, winner(rows, own).kernel, arguments), "")
end

local NOTES = {
  emulator = "The emulator cannot time; they are verified, and ranked by a cost from the counts.",
  budget = "The budget ran out; this is the best so far.",
  interrupt = "Interrupted; this is the best so far.",
  weak = "These data cannot show a wrong candidate, so the choice is not kept.",
  cached = "From the cache.",
  own = "No candidate beats the kernel as it was, so it is returned.",
}

---@param report cudalua.Tuning
---@param own cudalua.TuneResult
---@return string
local function report_text(report, own)
  local rows = {}
  local function add(result, name)
    local figure = result.seconds and words.duration(result.seconds)
      or result.cost and "cost " .. words.count(result.cost)
    local why = result.rejected and ": " .. result.rejected:gsub("\n%s*", " ", 1):gsub("\n.*", "")
      or ""
    rows[#rows + 1] = { figure or "rejected", name .. why }
  end
  for _, result in ipairs(report) do
    add(result, spell(result.choice):sub(2, -2))
  end
  if score(own) < math.huge then
    add(own, "(as it was)")
  end
  return words.columns(rows) .. (report.note and "\n" .. report.note or "")
end

---@param rows cudalua.tuning.Row[]
---@param own cudalua.tuning.Row
---@param notes string[]
---@return cudalua.Tuning
local function make_report(rows, own, notes)
  local report, order = {}, {}
  for i, row in ipairs(rows) do
    if row.rejected or score(row) < math.huge then
      local result =
        { choice = row.choice, seconds = row.seconds, cost = row.cost, rejected = row.rejected }
      report[#report + 1], order[result] = core.trial.printable(result), i
    end
  end
  table.sort(report, function(a, b)
    return score(a) < score(b) or score(a) == score(b) and order[a] < order[b]
  end)
  report.note = notes[1] and table.concat(notes, " ")
  local baseline = { seconds = own.seconds, cost = own.cost }
  return setmetatable(report, {
    __tostring = function()
      return report_text(report, baseline)
    end,
  })
end

---Puts in place of each table the array that the kernel gets for it, which can be blanked. No
---array can stand for a list of both integers and floats.
---@param launch cudalua.tuning.Trial
---@param arguments table
local function replace_tables(launch, arguments)
  for _, memory in ipairs(launch.memory) do
    for i = 1, type(memory.given) == "table" and not memory.is_boxed and arguments.n or 0 do
      if rawequal(arguments[i], memory.given) then
        arguments[i] = memory.array
      end
    end
  end
end

---@param kernel cudalua.Kernel
---@param options any
---@param arguments table
---@return cudalua.Kernel, cudalua.Tuning
local function tune(kernel, options, arguments)
  local candidates = list_candidates(kernel, options, function()
    replace_tables(trial.call("describe", kernel, arguments), arguments)
    return trial.call("describe", kernel, arguments)
  end)
  local rows, own, notes = {}, { kernel = kernel }, {}
  for _, choice in ipairs(candidates.choices) do
    local settings = candidates:settings(choice)
    rows[#rows + 1] = settings and { choice = choice, settings = settings }
  end
  if not rows[1] then
    core.raise "k:tune: launch returned nil for every choice, so there is nothing to try"
  end
  ---@type string, string?, boolean
  local key, outcome, is_weak = cache_key(candidates, arguments, rows), "cached", false
  if not recall(key, candidates, arguments, rows, own) then
    outcome, is_weak = require "cudalua.tuning.search"(candidates, arguments, rows, own)
    if outcome ~= "interrupt" and not is_weak then
      remember(key, arguments, rows, own)
    end
  end
  local best = winner(rows, own)
  notes[#notes + 1] = core.backend() == "emulator" and NOTES.emulator or nil
  notes[#notes + 1] = NOTES[outcome]
  notes[#notes + 1] = is_weak and NOTES.weak or nil
  notes[#notes + 1] = best == own and NOTES.own or nil
  local report = make_report(rows, own, notes)
  if report[1] and report[1].rejected and outcome ~= "interrupt" then
    core.warn(
      "k:tune",
      ("k:tune: every candidate was rejected, the first for this: %s"):format(report[1].rejected)
    )
  end
  return best.kernel, report
end

return function(kernel, options, ...)
  return core.scope(tune, kernel, options, table.pack(...))
end
