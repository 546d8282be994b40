-- k:analyze(...)
local core = require "cudalua.core"
local counts = require "cudalua.tuning.counts"
local find = require "cudalua.tuning.findings"
local listing = require "cudalua.tuning.listing"
local trial = require "cudalua.tuning.trial"
local word_hazards = require "cudalua.tuning.hazards"
local words = require "cudalua.tuning.words"

local SECTOR = 32
local TIMING_SECONDS = 0.001

---Gives a function from a file and a line to its text, and the name of the kernel's own file.
---@param source function|table[] from `core.trial.source`
---@param ptx string? for code that has no source lines
---@return fun(file: string, line: integer): string
---@return string
local function source_reader(source, ptx)
  local files = {}
  local function add(name, text, first)
    files[name] = {}
    for line in (text .. "\n"):gmatch "(.-)\r?\n" do
      files[name][first], first = line, first + 1
    end
  end
  local own
  if type(source) == "function" then
    local chunk = debug.getinfo(source, "S")
    own = chunk.source:match "^[@=](.*)"
    if not own then
      own = chunk.short_src:gsub('"', "'")
      add(own, chunk.source, 1)
    end
  else
    for _, file in ipairs(source) do
      own = own or file.name
      add(file.name, file.text, file.line)
    end
  end
  local function text_of(name, line)
    if not files[name] and name == "PTX" then
      add(name, ptx or "", 1)
    elseif not files[name] then
      local file <close> = io.open(name)
      add(name, file and file:read "a" or "", 1)
    end
    return files[name][line] or ""
  end
  return text_of, own or "?"
end

---The bytes that must cross the memory bus: an array goes each way at most once.
---@param launch cudalua.tuning.Trial
---@return number
local function bytes_moved(launch)
  local moved, total = {}, 0
  for _, site in ipairs(launch.sites) do
    if site.kind:find "^global" then
      local key, memory = site.kind .. site.memory, launch.memory[site.memory]
      local most = memory and memory.array and memory.array.nbytes or math.huge
      local asked = site.ideal * (site.kind == "global_atomic" and site.amount or SECTOR)
      moved[key] = math.min(most, (moved[key] or 0) + asked)
    end
  end
  for _, bytes in pairs(moved) do
    total = total + bytes
  end
  return total
end

---@param sites cudalua.tuning.Site[]
---@param file string
---@return string[] the places whose accesses have no rule
local function left_out(sites, file)
  local places, seen = {}, {}
  for _, site in ipairs(sites) do
    local place = site.kind == "left_out" and words.place(site, file)
    if place and not seen[place] then
      places[#places + 1], seen[place] = place, true
    end
  end
  return places
end

---The driver takes a millisecond to tell a clock rate.
---@type fun(id: integer): { bandwidth: number, flops: number, float64_ratio: integer }
local peaks_of = core.memoize(function(id)
  local device = core.device(id)
  local ratio = device:attributes().single_to_double_precision_perf_ratio
  return { bandwidth = device.peak_bandwidth, flops = device.peak_flops, float64_ratio = ratio }
end)

---Tensor cores are left out of the share, because the driver does not tell their peak.
---@param report cudalua.Analysis
---@param launch cudalua.tuning.Trial
local function compare_with_peaks(report, launch)
  local peaks, flops = peaks_of(core.device().id), report.totals.flops
  local rate = report.seconds > 0 and 1 / report.seconds or 0
  local as_float32 = flops.float32
    + (flops.float16 + flops.bfloat16) / 2
    + flops.float64 * peaks.float64_ratio
  report.bandwidth = bytes_moved(launch) * rate
  report.bandwidth_share = report.bandwidth / peaks.bandwidth
  report.flops_share = as_float32 * rate / peaks.flops
  report.bound = math.max(report.bandwidth_share, report.flops_share) < 0.5 and "neither"
    or report.bandwidth_share > report.flops_share and "memory"
    or "arithmetic"
end

---The local memory that the assembler has added to what the PTX declares.
---@param kernel cudalua.Kernel
---@param attributes cudalua.KernelAttributes
---@return integer
local function spilled_bytes(kernel, attributes)
  local bytes = attributes.local_memory
  for size in (bytes > 0 and kernel.ptx or ""):gmatch "__local_depot%d+%[(%d+)%]" do
    bytes = bytes - tonumber(size) --[[@as integer]]
  end
  return bytes
end

---A checked run comes first, so that a kernel that would fault is an error and harms nothing.
---@param kernel cudalua.Kernel
---@param arguments table
---@param restore cudalua.tuning.Restore
---@return { launch: cudalua.tuning.Trial, hazards: table[]?, seconds: number? }
local function measure(kernel, arguments, restore)
  local launch, seconds
  local function check()
    trial.run(kernel:with { checked = true }, arguments)
  end
  local function count()
    launch = trial.call("count", kernel, arguments)
  end
  local hazards = core.find_hazards(check)
  if hazards then
    restore()
    core.find_hazards(count) -- elsewhere a race in shared memory is an error
  else
    check()
    restore()
    count()
    seconds = trial.time(kernel, arguments, TIMING_SECONDS, restore)
  end
  launch.sites = launch.sites or {}
  return { launch = launch, hazards = hazards, seconds = seconds }
end

---@param kernel cudalua.Kernel
---@param arguments table
---@return cudalua.Analysis
local function analyze(kernel, arguments)
  local run = trial.preserving(trial.call("describe", kernel, arguments), function(restore)
    return measure(kernel, arguments, restore)
  end)
  local launch, source = run.launch, core.trial.source(kernel)
  local is_lua, text_of, file = type(source) == "function", source_reader(source, kernel.ptx)
  for _, site in ipairs(is_lua and launch.sites or {}) do
    if site.file == "<source>" then -- a helper of the translation, which the user has never seen
      site.file, site.line = file, debug.getinfo(source, "S").linedefined
    end
  end
  local occupancy, attributes = kernel:occupancy(launch.block, launch.shared), kernel:attributes()
  local report = { seconds = run.seconds, occupancy = occupancy.occupancy }
  report.totals, report.lines = counts.by_line(launch.sites)
  for _, line in ipairs(report.lines) do
    line.text = text_of(line.file, line.line)
  end
  if run.seconds then
    compare_with_peaks(report, launch)
  end
  report.hazards = word_hazards(run.hazards or {}, kernel.name, file, is_lua, launch)
  report.findings = find {
    launch = launch,
    totals = report.totals,
    is_lua = is_lua,
    file = file,
    occupancy = occupancy,
    attributes = attributes,
    spilled = run.seconds and spilled_bytes(kernel, attributes) or 0,
    multiprocessors = core.device().multiprocessors,
    share = math.max(report.bandwidth_share or 0, report.flops_share or 0),
    syncs_grid = (kernel.ptx or ""):find "%%envreg1" ~= nil,
  }
  local heading = ("%s on %s: a grid of %s, blocks of %s, occupancy %s"):format(
    kernel.name,
    core.device().name,
    words.sizes(launch.grid),
    words.sizes(launch.block),
    words.percent(report.occupancy)
  )
  local omitted = left_out(launch.sites, file)
  return setmetatable(words.printable(report), {
    __tostring = function()
      return listing(report, heading, text_of, omitted)
    end,
  })
end

return function(kernel, ...)
  return core.scope(analyze, kernel, table.pack(...))
end
