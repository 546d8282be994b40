-- The text of an analysis: the source with figures beside each line, and then the findings.
local words = require "cudalua.tuning.words"

local LONGEST_GAP = 3

---@param kind string
---@param unit string
---@return fun(line: cudalua.Counts): string?
local function per_request(kind, unit)
  return function(line)
    local sum = line[kind]
    return sum.requests > 0
        and words.number(sum[unit] / sum.requests) .. "/" .. words.number(sum.ideal / sum.requests)
      or nil
  end
end

---@param count integer
---@return string?
local function unless_zero(count)
  return count > 0 and words.count(count) or nil
end

---@param counts cudalua.Counts
---@return integer
local function all_flops(counts)
  local sum = 0
  for _, count in pairs(counts.flops) do
    sum = sum + count
  end
  return sum
end

---@type { [1]: string, [2]: fun(line: cudalua.Counts): string? }[]
local COLUMNS = {
  { "load", per_request("global_load", "sectors") },
  { "store", per_request("global_store", "sectors") },
  { "sh.load", per_request("shared_load", "wavefronts") },
  { "sh.store", per_request("shared_store", "wavefronts") },
  {
    "diverged",
    function(line)
      local branches = line.branches
      return branches.divergent > 0 and words.percent(branches.divergent / branches.count) or nil
    end,
  },
  {
    "local",
    function(line)
      return unless_zero(line.local_bytes)
    end,
  },
  {
    "atomics",
    function(line)
      return unless_zero(line.atomics)
    end,
  },
  {
    "flops",
    function(line)
      return unless_zero(all_flops(line))
    end,
  },
}

---@param report cudalua.Analysis
---@param text_of fun(file: string, line: integer): string
---@return string
local function source_table(report, text_of)
  local rows, last = {}, {}
  local function add_row(number, text, cell)
    local row = {}
    for _, column in ipairs(COLUMNS) do
      if column[2](report.totals) then
        row[#row + 1] = cell and cell(column) or ""
      end
    end
    row[#row + 1], row[#row + 2] = tostring(number), text
    rows[#rows + 1] = row
  end
  for _, line in ipairs(report.lines) do
    if line.file ~= last.file then
      add_row("line", line.file, function(column)
        return column[1]
      end)
    elseif line.line - last.line > LONGEST_GAP + 1 then
      add_row("", "...")
    else
      for number = last.line + 1, line.line - 1 do
        add_row(number, text_of(line.file, number))
      end
    end
    add_row(line.line, line.text, function(column)
      return column[2](line)
    end)
    last = line
  end
  return words.columns(rows)
end

local LEGEND =
  "\n(32/4: a request takes 32 sectors, or wavefronts in shared memory, where 4 would do)"

local LEFT_OUT = "left out of the counts and the bandwidth: the constant memory, textures or other "
  .. "special accesses of %s"

---@param totals cudalua.Counts
---@return boolean
local function has_requests(totals)
  local global = totals.global_load.requests + totals.global_store.requests
  return global + totals.shared_load.requests + totals.shared_store.requests > 0
end

local BOUNDS = {
  memory = "memory bounds it",
  arithmetic = "arithmetic bounds it",
  neither = "neither bounds it yet",
}

---@param report cudalua.Analysis
---@param heading string
---@param text_of fun(file: string, line: integer): string
---@param omitted string[] places
---@return string
return function(report, heading, text_of, omitted)
  local parts = { heading }
  if report.seconds then
    parts[2] = ("%s: %s GB/s (%s of peak bandwidth), %s GFLOP/s (%s of peak); %s"):format(
      words.duration(report.seconds),
      words.number(report.bandwidth / 1e9),
      words.percent(report.bandwidth_share),
      words.number(report.seconds > 0 and all_flops(report.totals) / report.seconds / 1e9 or 0),
      words.percent(report.flops_share),
      BOUNDS[report.bound] .. (report.totals.flops.tensor > 0 and ", tensor cores aside" or "")
    )
  end
  if report.lines[1] then
    local text = source_table(report, text_of)
    parts[#parts + 1] = "\n" .. text .. (has_requests(report.totals) and LEGEND or "") .. "\n"
  end
  if omitted[1] then
    parts[#parts + 1] = LEFT_OUT:format(table.concat(omitted, ", "))
  end
  for _, hazard in ipairs(report.hazards) do
    parts[#parts + 1] = "hazard: " .. hazard
  end
  for i, finding in ipairs(report.findings) do
    parts[#parts + 1] = i .. ". " .. finding
  end
  parts[#parts + 1] = not report.findings[1] and "no findings" or nil
  return table.concat(parts, "\n")
end
