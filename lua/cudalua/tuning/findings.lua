-- Turns counts into advice. Each rule weighs its finding by the cycles that mending it would save,
-- and those that would save little of the whole are left out.
local counts = require "cudalua.tuning.counts"
local patterns = require "cudalua.tuning.patterns"
local words = require "cudalua.tuning.words"

---@class cudalua.tuning.Facts
---@field launch cudalua.tuning.Trial
---@field totals cudalua.Counts
---@field is_lua boolean
---@field file string the kernel's own
---@field occupancy cudalua.Occupancy
---@field attributes cudalua.KernelAttributes
---@field spilled integer bytes of registers that each thread keeps in local memory
---@field multiprocessors integer
---@field share number the greater of its shares of peak bandwidth and FLOPS; 0 if not timed
---@field syncs_grid boolean
---@field cost? number
---@field coalesced string? an array that has no stride, where a warp covers a row of it

---The sites of one kind, line and array together. `amount` and `sample` are those of the worst.
---@class cudalua.tuning.Group: cudalua.tuning.Site
---@field name string
---@field array cudalua.Array?
---@field total integer of `amount` over all lanes
---@field cost number
---@field splits number? of a branch: how often it diverges, weighed by how full the warp was
---@field samples table<integer, integer>[] the worst of each site

local WARP, SECTOR = 32, 32
local LEAST_SHARE = 0.05

---A grid's barrier has one thread of each block wait in a loop, which is nothing to mend. It shows
---as an atomic on memory that is neither an argument nor a variable.
---@param facts cudalua.tuning.Facts
---@return cudalua.tuning.Site[]
local function without_waiting(facts)
  local waits, kept = {}, {}
  for _, site in ipairs(facts.syncs_grid and facts.launch.sites or {}) do
    if site.kind == "global_atomic" and site.memory == 0 and not site.variable then
      waits[site.file .. ":" .. site.line] = true
    end
  end
  for _, site in ipairs(facts.launch.sites) do
    local is_own = site.memory > 0 or site.variable or not waits[site.file .. ":" .. site.line]
    kept[#kept + 1] = is_own and site or nil
  end
  return kept
end

---@param launch cudalua.tuning.Trial
---@param sites cudalua.tuning.Site[]
---@return table<string, cudalua.tuning.Group[]> by kind
local function group_sites(launch, sites)
  local kinds, found = {}, {}
  for _, site in ipairs(sites) do
    local memory = launch.memory[site.memory] or {}
    local name = site.variable or memory.name or ""
    name = name ~= "" and "`" .. name .. "`" or (site.kind:match "^%l+" .. " memory")
    local key = table.concat({ site.kind, site.file, site.line, name }, ":")
    if not found[key] then
      found[key] = {
        name = name,
        array = memory.array,
        file = site.file,
        line = site.line,
        instruction = site.instruction,
        worst = -1,
        samples = {},
      }
      kinds[site.kind] = kinds[site.kind] or {}
      table.insert(kinds[site.kind], found[key])
    end
    local group = found[key]
    for _, field in ipairs { "requests", "lanes", "ideal", "excess" } do
      group[field] = (group[field] or 0) + site[field]
    end
    group.total = (group.total or 0) + site.lanes * site.amount
    group.cost = (group.cost or 0) + counts.cost(site)
    group.samples[#group.samples + 1] = site.sample
    if site.sample and site.worst > group.worst then
      group.worst, group.amount, group.sample = site.worst, site.amount, site.sample
    end
  end
  return setmetatable(kinds, {
    __index = function()
      return {}
    end,
  })
end

---@param groups cudalua.tuning.Group[]
---@param field string
---@return number sum
---@return cudalua.tuning.Group? largest
local function sum(groups, field)
  local total, largest = 0, groups[1]
  for _, group in ipairs(groups) do
    total, largest = total + group[field], group[field] > largest[field] and group or largest
  end
  return total, largest
end

---@param sizes integer[]
---@return integer
local function product(sizes)
  return sizes[1] * sizes[2] * sizes[3]
end

---@param group cudalua.tuning.Group
---@param unit string
---@return string
local function against_ideal(group, unit)
  return ("%s %s a request, where %s would do"):format(
    words.number((group.ideal + group.excess) / group.requests),
    unit,
    words.number(group.ideal / group.requests)
  )
end

---@alias cudalua.tuning.Groups table<string, cudalua.tuning.Group[]>

---@type table<string, fun(groups: cudalua.tuning.Groups, facts: cudalua.tuning.Facts, say)>
local rules = {}

-- A stencil's neighbours and a tile's halo are misaligned by nature, and come from the cache.
function rules.sectors(groups, facts, say)
  local is_read_well = {}
  for _, kind in ipairs { "global_load", "global_store" } do
    for _, group in ipairs(groups[kind]) do
      if group.excess < group.requests and group.ideal > group.requests then
        facts.coalesced, is_read_well[group.name] = group.name, kind == "global_load" or nil
      elseif
        kind == "global_load"
        and group.array
        and group.ideal * SECTOR > 1.1 * group.array.nbytes
      then
        is_read_well[group.name] = true
      end
    end
  end
  local loads, stores = facts.totals.global_load, facts.totals.global_store
  for _, kind in ipairs { "global_load", "global_store" } do
    for _, group in ipairs(groups[kind]) do
      if group.sample then
        local how, advice, is_misaligned = patterns.global(group, facts)
        local matters = is_misaligned
            and group.excess >= 0.95 * group.requests
            and group.excess >= 0.1 * (loads.sectors + stores.sectors)
            and not (kind == "global_load" and is_read_well[group.name])
          or not is_misaligned and group.excess >= 2 * group.requests
        local saving = matters and group.excess * counts.cycles[kind] or 0
        local verb = kind == "global_load" and "reads" or "writes"
        say(
          saving,
          group,
          "%s %s %s: %s; %s",
          verb,
          group.name,
          how,
          against_ideal(group, "sectors"),
          advice
        )
      end
    end
  end
end

function rules.banks(groups, facts, say)
  for kind, verb in pairs { shared_load = "reads", shared_store = "writes" } do
    for _, group in ipairs(groups[kind]) do
      if group.sample and 2 * group.excess >= group.ideal and patterns.has_conflict(group) then
        local how, advice = patterns.shared(group, facts)
        say(
          group.excess,
          group,
          "%s %s %s: %s; %s",
          verb,
          group.name,
          how,
          against_ideal(group, "wavefronts"),
          advice
        )
      end
    end
  end
end

-- The lanes that a block's last warp never had, or that lie past the extent, are not the branches'
-- doing.
function rules.divergence(groups, facts, say)
  local threads = product(facts.launch.block)
  local warps = (threads + WARP - 1) // WARP
  local cycles = sum(groups.instructions, "cost")
  for axis, limit in ipairs(facts.launch.limits or {}) do
    threads = threads * math.min(1, limit / (facts.launch.grid[axis] * facts.launch.block[axis]))
  end
  local idle = 1
    - sum(groups.instructions, "total") * counts.cycles.instructions / (cycles * threads / warps)
  for _, group in ipairs(groups.branch) do -- so an `if` is blamed before the branches within it
    group.splits = group.excess * (group.lanes / group.requests) ^ 2
  end
  local _, branch = sum(groups.branch, "splits")
  if
    branch
    and idle >= 0.2
    and branch.excess >= math.max(2, warps * product(facts.launch.grid) / 4)
  then
    say(
      idle * cycles,
      branch,
      "diverges in %s of its %s branches, and lanes are idle for %s of the kernel's instructions; "
        .. "give the 32 neighbouring threads of a warp the same path and the same amount of work",
      words.count(branch.excess),
      words.count(branch.requests),
      words.percent(idle)
    )
  end
end

function rules.local_memory(groups, facts, say)
  local cost, most = sum(groups["local"], "cost")
  local threads = product(facts.launch.grid) * product(facts.launch.block)
  if most then
    say(
      cost,
      most,
      "uses local memory, which is as slow as global memory, and a thread moves %s bytes of it; "
        .. "index a thread's own arrays only with constants or in loops of constant length, or put "
        .. "them in shared memory",
      words.count(facts.totals.local_bytes / threads)
    )
  end
  if facts.spilled > 0 then
    say(
      facts.spilled * threads * 2 * counts.cycles["local"],
      select(2, sum(groups.instructions, "cost")),
      "is in a kernel that spills %d bytes of registers to local memory; keep fewer values alive, "
        .. "unroll less, or allow it more than %d registers",
      facts.spilled,
      facts.attributes.registers
    )
  end
end

-- Atomics wait for each other within a warp, and in global memory also across warps.
function rules.atomics(groups, _, say)
  for kind, advice in pairs {
    global_atomic = "combine the values first, in the warp or in shared memory, and send one "
      .. "atomic for each block",
    shared_atomic = "combine the values first, in each thread or with the warp's shuffles",
  } do
    for _, group in ipairs(groups[kind]) do
      local size = kind == "global_atomic" and group.array and group.array.size or math.huge
      if group.lanes >= 4 * group.ideal then
        say(
          group.cost,
          group,
          "has contended atomics on %s: %s lanes of a warp to each address; %s",
          group.name,
          words.number(group.lanes / group.ideal),
          advice
        )
      elseif group.lanes >= 8 * group.requests and group.lanes >= 1024 * size then
        say(
          group.cost,
          group,
          "has contended atomics on %s: %s for each of its %d elements; %s",
          group.name,
          words.count(group.lanes / size),
          size,
          advice
        )
      end
    end
  end
end

---@param dtype cudalua.Dtype
---@return string # the names of the types in it, those of a struct's fields included
local function types_in(dtype)
  if type(dtype) == "string" then
    return dtype
  end
  local names = {}
  for i, field in ipairs(dtype.fields) do
    names[i] = types_in(field.dtype)
  end
  return table.concat(names, " ")
end

function rules.precision(groups, facts, say)
  local cost, most = sum(groups.float64, "cost")
  local has_narrow
  for _, memory in ipairs(facts.launch.memory) do
    local dtype = memory.array and types_in(memory.array.dtype) or ""
    if dtype:find "float64" or dtype:find "double" or dtype:find "complex128" then
      return
    end
    has_narrow = has_narrow or dtype:find "float" or dtype:find "half" or dtype:find "complex"
  end
  if most and has_narrow then
    say(
      cost,
      most,
      "computes in `float64`, in a kernel whose arrays are `float32` or narrower: %s operations, "
        .. "which most GPUs do 32 or 64 times slower; %s",
      words.count(facts.totals.flops.float64),
      facts.is_lua and 'give `cuda.kernel` the option `precision = "float32"`'
        or "write `0.5f` for `0.5`, `float` for `double`, and `powf` for `pow`"
    )
  end
end

-- A launch that is merely small has nothing to share out.
function rules.blocks(groups, facts, say)
  local blocks, threads = product(facts.launch.grid), product(facts.launch.block)
  local work = sum(groups.instructions, "total")
  if blocks < facts.multiprocessors and work >= 200 * blocks * threads and facts.share < 0.6 then
    say(
      facts.cost * (1 - blocks / facts.multiprocessors),
      select(2, sum(groups.instructions, "cost")),
      "runs in too few blocks: %d for %d multiprocessors, with %s instructions a thread; share the "
        .. "work among at least %d blocks",
      blocks,
      facts.multiprocessors,
      words.count(work / blocks / threads),
      2 * facts.multiprocessors
    )
  end
end

-- Many registers for few threads can be the best use of a multiprocessor, so a quarter is allowed.
function rules.occupancy(groups, facts, say)
  local occupancy, threads = facts.occupancy, product(facts.launch.block)
  local limit = occupancy.limited_by
  local is_small = threads <= WARP and product(facts.launch.grid) > facts.multiprocessors
  local is_low = occupancy.occupancy < 0.25 or occupancy.occupancy == 0.25 and limit ~= "registers"
  if not (is_small or is_low) or facts.share >= 0.6 then
    return
  end
  local advice, amount = "blocks of %d threads allow no more, so use 128 to 256", threads
  if threads < WARP then
    advice = "a block fills only %d of its warp's 32 lanes, so use 128 to 256 threads"
  elseif limit == "registers" then
    advice, amount =
      "its %d registers a thread allow no more, so use fewer", facts.attributes.registers
  elseif limit == "shared" then
    advice = "its %d bytes of shared memory a block allow no more, so use less, or larger blocks"
    amount = facts.attributes.shared + facts.launch.shared
  end
  say(
    facts.cost * (1 - occupancy.occupancy) / 2,
    select(2, sum(groups.instructions, "cost")),
    "runs at a low occupancy of %s, with %s on a multiprocessor to hide its waits; %s",
    words.percent(occupancy.occupancy),
    words.counted(occupancy.warps_per_sm, "warp"),
    advice:format(amount)
  )
end

---@param facts cudalua.tuning.Facts
---@return string[] the worst first
return function(facts)
  local sites = without_waiting(facts)
  local groups, found, sentences = group_sites(facts.launch, sites), {}, {}
  facts.cost = counts.total_cost(sites)
  local function say(saving, at, format, ...)
    if saving >= LEAST_SHARE * facts.cost then
      found[#found + 1] = { saving, words.place(at, facts.file) .. " " .. format:format(...) }
    end
  end
  for _, rule in pairs(facts.cost > 0 and rules or {}) do
    rule(groups, facts, say)
  end
  table.sort(found, function(a, b)
    return a[1] > b[1] or a[1] == b[1] and a[2] < b[2]
  end)
  for i, finding in ipairs(found) do
    sentences[i] = finding[2]
  end
  return sentences
end
