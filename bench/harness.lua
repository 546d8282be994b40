-- What a group of benchmarks uses: timing, rivals in Python, and checks of results.
local core = require "cudalua.core"
local cuda = require "cudalua"
local process = require "bench.process"
local report = require "bench.report"

local folder = assert(os.getenv "BENCH_FOLDER", "start benchmarks with bench/run.lua")

local bench = {
  clock = core.clock,
  build = os.getenv "BENCH_BUILD",
  on_gpu = os.getenv "BENCH_BACKEND" == "gpu",
  has_peers = os.getenv "BENCH_PEERS" == "true",
}

---A size or a count: `large` on a GPU, and `small` on the emulator, where rows are only checked.
---@generic T
---@param large T
---@param small T
---@return T
function bench.size(large, small)
  return bench.on_gpu and large or small
end

---Takes the place of a rival that cannot run: on the emulator, or in Python with `--no-peers`.
---@return number
function bench.absent()
  return 1
end

---@param path string
---@param text string
---@param mode? "w"|"a"
function bench.write(path, text, mode)
  local file <close> = assert(io.open(path, mode or "w"))
  assert(file:write(text))
end

---The host memory that this process holds.
---@return number mebibytes
function bench.resident()
  local file <close> = assert(io.open "/proc/self/statm")
  return select(2, file:read("n", "n")) * 4096 / 2 ^ 20
end

---@param list number[]
---@return number
function bench.median(list)
  list = { table.unpack(list) }
  table.sort(list)
  return (list[(#list + 1) // 2] + list[#list // 2 + 1]) / 2
end

---A contestant is a function that does its work and gives the seconds. This one times `fn`.
---@param repeats integer
---@param fn function
---@return fun(): number
function bench.wall(repeats, fn)
  repeats = bench.size(repeats, 1)
  return function()
    fn() -- takes the GPU over from whichever process had it
    cuda.synchronize()
    local start = core.clock()
    for _ = 1, repeats do
      fn()
    end
    cuda.synchronize()
    return (core.clock() - start) / repeats
  end
end

---@type bench.Process?
local python

---A contestant made by the function `name` of this group's Python file.
---@param name string
---@param ... string|number|boolean
---@return fun(): number
function bench.peer(name, ...)
  if not bench.has_peers then
    return bench.absent
  end
  python = python or process.shared_python()
  return python:contestant(name, ...)
end

---A ratio is taken within each round, because the machine's speed drifts from one to the next.
---The order changes too, since whoever follows another process starts with cold caches.
---@param contestants table<string, fun(): number>
---@param rounds integer
---@return table<string, number> times, table<string, number> ratios of our time to each other's
---@return table<string, string> lost The error of each rival that failed, and so has no figure.
local function race(contestants, rounds)
  local turns, lost, order = {}, {}, {}
  local function take_turn(name, round)
    if not lost[name] then
      local ok, seconds = pcall(contestants[name])
      assert(ok or name ~= "ours", seconds)
      turns[name][round], lost[name] = seconds, not ok and tostring(seconds) or nil
    end
  end
  for name in pairs(contestants) do
    turns[name], order[#order + 1] = {}, name
    take_turn(name, 0)
  end
  for round = 1, rounds do
    for turn = 1, #order do
      local next_up = math.random(turn, #order)
      order[turn], order[next_up] = order[next_up], order[turn]
      take_turn(order[turn], round)
    end
  end
  local times, ratios = {}, {}
  for name, list in pairs(turns) do
    if not lost[name] then
      local quotients = {}
      for round = 1, rounds do
        quotients[round] = turns.ours[round] / list[round]
      end
      times[name], ratios[name] = bench.median(list), bench.median(quotients)
    end
  end
  return times, ratios, lost
end

local bandwidth

---Bytes read and written in a second by a large copy on the device.
---@return number
function bench.copy_bandwidth()
  if not bandwidth then
    local size = bench.size(1 << 28, 1 << 16)
    local from <close> = cuda.ones(size)
    local to <close> = cuda.empty(size)
    local copy = bench.wall(10, function()
      to:assign(from)
    end)
    bandwidth = 2 * from.nbytes / race({ ours = copy }, 3).ours
  end
  return bandwidth
end

local comparisons = 0

---Fails the row unless two numbers agree.
---@param actual number?
---@param expected number
---@param tolerance? number Relative to `expected`, or absolute where that is below 1. Default: 0.
---@param what? string
function bench.expect(actual, expected, tolerance, what)
  comparisons = comparisons + 1
  local allowed = (tolerance or 0) * math.max(1, math.abs(expected))
  if not (actual and math.abs(actual - expected) <= allowed) then
    error(("%s is %s, not %s"):format(what or "the result", actual, expected), 0)
  end
end

---The first element of a result, its last, and 30 scattered between them.
---@param result cudalua.Array|number[]|number
---@return number[] elements, integer[] indices Row-major, from 0.
function bench.sample(result)
  local flat = type(result) == "number" and { result }
    or type(result) == "table" and result
    or result:reshape { result.size }
  local elements, indices = {}, {}
  for k = 0, 31 do
    local i = k == 31 and #flat - 1 or math.floor(k * 0.6180339887 % 1 * #flat)
    elements[k + 1], indices[k + 1] = flat[i + 1], i
  end
  return elements, indices
end

---Compares a sample of a result's elements.
---@param result cudalua.Array|number[]|number
---@param expected fun(i: integer): number Takes a row-major index, from 0.
---@param tolerance? number
function bench.expect_elements(result, expected, tolerance)
  local elements, indices = bench.sample(result)
  for k, i in ipairs(indices) do
    bench.expect(elements[k], expected(i), tolerance, "element " .. i)
  end
end

---@param make fun(): table
---@return table
local function measure(make)
  local plan = make()
  assert(plan.check, "the row has no check")
  local row = { value = plan.value, unit = plan.unit, at_most = plan.at_most }
  if not plan.value then
    local contestants = { ours = plan.ours, bare = plan.bare, cupy = plan.cupy, torch = plan.torch }
    for name, contestant in pairs(plan.others or {}) do
      contestants[name] = contestant
    end
    for name, contestant in pairs(contestants) do
      contestants[name] = not (bench.on_gpu and contestant == bench.absent) and contestant or nil
    end
    row.times, row.ratios, row.lost = race(contestants, bench.size(plan.rounds or 5, 1))
    row.share = plan.bytes and plan.bytes / row.times.ours / bench.copy_bandwidth()
    row.targets = plan.targets or {}
  end
  comparisons = 0
  plan.check(row)
  assert(comparisons > 0, "the row's check compares nothing")
  return row
end

---Whether `--match` lets a row run.
---@param work string
---@return boolean
function bench.wanted(work)
  for text in assert(os.getenv "BENCH_MATCH"):gmatch "[^\n]*" do
    if work:find(text, 1, true) then
      return true
    end
  end
  return false
end

local to_skip = tonumber(os.getenv "BENCH_SKIP")

---Measures, checks and prints one row, whose data `make` sets up, and frees that data.
---@param work string
---@param make fun(): table
function bench.row(work, make)
  if not bench.wanted(work) then
    return
  elseif to_skip > 0 then
    to_skip = to_skip - 1
    return
  end
  -- If this process ends early, run.lua takes the row's line from this file and starts another.
  local current = folder .. "/current"
  bench.write(current, report.line { work = work, failure = "its process crashed or timed out" })
  local ok, line = pcall(function()
    local row = measure(make)
    row.work = work
    return report.line(row)
  end)
  line = ok and line or report.line { work = work, failure = tostring(line) }
  bench.write(current, line)
  -- These raise an error, and so end the process, if the row ruined our context or Python's.
  if python then
    python:forget()
  end
  if not ok then
    cuda.synchronize()
  end
  collectgarbage()
  pcall(cuda.trim)
  bench.write(current, "")
  bench.write(folder .. "/rows", line, "a")
  io.write(line):flush()
end

return bench
