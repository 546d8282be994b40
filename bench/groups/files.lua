-- Loading files from the page cache.
local bench = require "bench.harness"
local cuda = require "cudalua"
local pattern = require "bench.pattern"

local path = os.getenv "BENCH_FOLDER" .. "/weights.safetensors"
local ELEMENTS = bench.size(1 << 28, 1 << 16)

---Writes 1 GiB, as so many tensors that are named by their numbers.
local function write(count)
  cuda.scope(function()
    local all, tensors = cuda.empty(ELEMENTS), {}
    pattern.fill(all)
    for i = 1, count do
      tensors[tostring(i)] = all:reshape { count, -1 }[i]
    end
    cuda.safetensors.save(path, tensors)
  end)
  cuda.trim()
end

local function load_and_free()
  cuda.scope(function()
    cuda.safetensors.load(path)
  end)
end

local function check(count)
  local tensors = cuda.safetensors.load(path)
  for _, k in ipairs { 1, count } do
    bench.expect_elements(tensors[tostring(k)], function(i)
      return pattern.at((k - 1) * ELEMENTS // count + i)
    end)
  end
end

for _, count in ipairs { 1, 256 } do
  local work = "loading 1 GiB of safetensors, in " .. (count == 1 and "one tensor" or "256 tensors")
  bench.row(work, function()
    write(count)
    return {
      ours = bench.wall(1, load_and_free),
      others = { safetensors = bench.peer("load", path) },
      targets = { { "safetensors", at_most = 1.0 } },
      rounds = 3,
      check = function()
        check(count)
      end,
    }
  end)
end

-- Nothing is collected meanwhile, and the pool keeps the pinned memory, so all that the load took
-- is still resident. `write` has emptied the pool. On the emulator the arrays count too.
bench.row("loading 1 GiB of safetensors: host memory", function()
  write(256)
  collectgarbage()
  collectgarbage "stop"
  local before = bench.resident()
  local tensors = cuda.safetensors.load(path)
  local grown = bench.resident() - before
  collectgarbage "restart"
  return {
    value = math.max(grown, 0),
    unit = "MiB",
    at_most = 64,
    check = function()
      bench.expect(tensors["256"].size, ELEMENTS // 256)
      check(256)
    end,
  }
end)

os.remove(path)
