-- Adds up what the counted copy of a kernel has tallied.

---Instructions of one kind at one place; see src/ptx/counters/counters.h.
---@class cudalua.tuning.Site
---@field kind string
---@field instruction string the name of the first, such as "ld" or "wmma"
---@field file string
---@field line integer
---@field amount integer for each lane: bytes, instructions or operations
---@field requests integer how often a warp ran it
---@field lanes integer how often a thread did
---@field ideal integer
---@field excess integer
---@field memory integer the array that it accesses, in the trial's list; or 0
---@field variable string? or the variable
---@field worst integer? the excess of that request
---@field sample table<integer, integer>? the low bits of each lane's address, in its worst request

local counts = {}

local UNITS = {
  global_load = "sectors",
  global_store = "sectors",
  shared_load = "wavefronts",
  shared_store = "wavefronts",
}

---@return cudalua.Counts
local function zeros()
  local all = {
    branches = { count = 0, divergent = 0 },
    flops = { float16 = 0, bfloat16 = 0, float32 = 0, float64 = 0, tensor = 0 },
    local_bytes = 0,
    atomics = 0,
  }
  for kind, unit in pairs(UNITS) do
    all[kind] = { requests = 0, [unit] = 0, ideal = 0 }
  end
  return all
end

---@param all cudalua.Counts
---@param site cudalua.tuning.Site
local function add(all, site)
  local kind, unit = site.kind, UNITS[site.kind]
  if unit then
    local sum = all[kind]
    sum.requests, sum.ideal = sum.requests + site.requests, sum.ideal + site.ideal
    sum[unit] = sum[unit] + site.ideal + site.excess
  elseif kind == "branch" then
    all.branches.count = all.branches.count + site.requests
    all.branches.divergent = all.branches.divergent + site.excess
  elseif kind == "local" then
    all.local_bytes = all.local_bytes + site.lanes * site.amount
  elseif kind:find "atomic" then
    all.atomics = all.atomics + site.lanes
  elseif all.flops[kind] then
    all.flops[kind] = all.flops[kind] + site.lanes * site.amount
  end
end

---@param sites cudalua.tuning.Site[]
---@return cudalua.Counts totals
---@return cudalua.LineCounts[] lines in the order of the source, as yet without their text
function counts.by_line(sites)
  local totals, lines, found = zeros(), {}, {}
  for _, site in ipairs(sites) do
    local key = site.file .. ":" .. site.line
    if not found[key] then
      found[key] = zeros()
      found[key].file, found[key].line = site.file, site.line
      lines[#lines + 1] = found[key]
    end
    add(totals, site)
    add(found[key], site)
  end
  table.sort(lines, function(a, b)
    return a.file < b.file or a.file == b.file and a.line < b.line
  end)
  return totals, lines
end

---Roughly the cycles of a multiprocessor that each unit takes: a sector or a wavefront, an atomic
---or a byte of a thread, an instruction of a warp, or a thread's operation in `float64`. They only
---weigh findings against each other, and rank candidates where nothing can be timed.
counts.cycles = {
  global_load = 2,
  global_store = 2,
  shared_load = 1,
  shared_store = 1,
  global_atomic = 2,
  shared_atomic = 1,
  ["local"] = 1 / 32,
  instructions = 1 / 4,
  float64 = 1 / 8,
}

---@param site cudalua.tuning.Site
---@return number
function counts.cost(site)
  local kind = site.kind
  local units = kind == "instructions" and site.requests * site.amount
    or (kind == "local" or kind == "float64") and site.lanes * site.amount
    or site.ideal + site.excess
  return units * (counts.cycles[kind] or 0)
end

---@param sites cudalua.tuning.Site[]
---@return number
function counts.total_cost(sites)
  local total = 0
  for _, site in ipairs(sites) do
    total = total + counts.cost(site)
  end
  return total
end

return counts
