-- The emulator beside a GPU, over all that each example reads back.
local support = require "spec.support"

-- The examples that use approximate instructions or NVIDIA's libraries, with the error that is
-- allowed. There, a whole number may have been rounded the other way. All the others must agree bit
-- for bit.
local tolerances = {
  demo = 1e-5,
  finite_difference = 1e-4,
  least_squares = 1e-4,
  nbody = 1e-6,
  poisson = 1e-12,
  ranks_training = 1e-6,
  rotate_image = 2e-3,
  train_network = 1e-5,
}

local names = {}
for name in support.shell("ls examples").out:gmatch "([%w_]+)%.lua" do
  names[#names + 1] = name ~= "device_query" and name or nil
end

-- Each run gets a folder, such as gpu/demo, with its log and its output.
local function trace_all()
  local folder = support.folder()
  local script = [[mkdir -p $0/$1 && cd $0/$1 && CUDALUA_BACKEND=$0 $LUA \
    "$ROOT/spec/emulator/differential/trace.lua" "$ROOT/examples/$1.lua" log \
    >output 2>&1 && touch ok]]
  local runs = table.concat(names, " "):gsub("%S+", "gpu %0 emulator %0")
  support.shell("xargs -n 2 -P 8 sh -c " .. support.quote(script), {
    env = support.environment { ROOT = support.root },
    cwd = folder,
    input = runs,
  })
  return folder
end

local function read_log(folder)
  assert(os.remove(folder .. "/ok"), support.read(folder .. "/output"))
  return support.read(folder .. "/log")
end

local function agree(word, other, tolerance)
  local x, y = tonumber(word), tonumber(other)
  if word == other or not (tolerance and x and y) then
    return word == other or word:find "nan" and other:find "nan"
  end
  return math.abs(x - y)
    <= (math.type(x) == "integer" and 1 or tolerance * math.max(1, math.abs(x)))
end

local function compare(expected, actual, tolerance)
  local next_word, count, wrong = actual:gmatch "%S+", 0, {}
  for word in expected:gmatch "%S+" do
    local other = assert(next_word(), "the emulator read back fewer values")
    count = count + 1
    if not agree(word, other, tolerance) then
      wrong[#wrong + 1] = ("value %d: GPU %s, emulator %s"):format(
        count,
        tonumber(word) or word,
        tonumber(other) or other
      )
    end
  end
  assert(not next_word(), "the emulator read back more values")
  assert(count > 0, "the example read nothing back")
  local first = table.concat(wrong, "\n", 1, math.min(#wrong, 8))
  assert(#wrong == 0, ("%d of %d values differ:\n%s"):format(#wrong, count, first))
end

describe("on the emulator and on a GPU,", function()
  local folder
  for _, name in ipairs(names) do
    it("examples/" .. name .. ".lua reads back the same values", function()
      if not support.on_gpu() then
        return pending "needs a GPU"
      end
      folder = folder or trace_all()
      compare(
        read_log(folder .. "/gpu/" .. name),
        read_log(folder .. "/emulator/" .. name),
        tolerances[name]
      )
    end)
  end
end)
