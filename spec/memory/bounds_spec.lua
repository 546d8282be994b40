-- Each case has a process of its own, with a new pool on an emulated device of 2 GiB.
local support = require "spec.support"

local prelude = [[
  local hooks, MiB = require "spec.hooks", 1 << 20
  local function bytes(count, memory) return cuda.empty(count, { dtype = "uint8", memory = memory }) end
  local held = hooks.pool_bytes
  local function large_heap()
    collectgarbage "incremental"
    heap = {}
    for i = 1, 1000000 do heap[i] = { i } end
    collectgarbage()
  end
  local function measure() %s end
  io.write(measure())
]]

local function measure(source)
  local env = { CUDALUA_BACKEND = "emulator" }
  return tonumber(support.output(prelude:format(source), { env = env }))
end

local function assert_at_most(most, value)
  assert.is_true(value > 0 and value <= most, ("%s is not in (0, %s]"):format(value, most))
end

describe("garbage", function()
  it("in pinned memory stays under its cap beside a large heap", function()
    local mebibytes = measure [[
      large_heap()
      local most = 0
      for _ = 1, 300 do
        bytes(4 * MiB, "pinned")
        most = math.max(most, held())
      end
      return most / MiB]]
    assert_at_most(256, mebibytes)
  end)

  it("from the library's functions is collected as soon as that from operators", function()
    local mebibytes = measure [[
      collectgarbage "generational"
      local a, most = cuda.array({ 1 }, "int32"), 0
      for _ = 1, 30 do
        a:bincount { minlength = MiB }
        os.execute "sleep 0.02"
        most = math.max(most, cuda.memory().used)
      end
      return most / MiB]]
    assert_at_most(120, mebibytes)
  end)

  for name, start in pairs {
    ["an empty pool"] = "",
    ["a pool that could hold more"] = [[
      cuda.scope(function()
        local arrays = {}
        for i = 1, 40 do arrays[i] = bytes(33 * MiB) end
      end)]],
  } do
    it("takes at most a quarter of the device, from " .. name, function()
      local share = measure(start .. [[
        large_heap()
        local most = 0
        for _ = 1, 100 do
          bytes(33 * MiB)
          most = math.max(most, cuda.memory().used)
        end
        return most / cuda.memory().total]])
      assert_at_most(0.25, share)
    end)
  end
end)

describe("the pool's cache", function()
  for _, case in ipairs {
    { name = "device memory", memory = "device", bound = 256 },
    { name = "managed memory", memory = "managed", bound = 256 },
    { name = "pinned memory", memory = "pinned", bound = 256 },
    { name = "an integrated GPU", memory = "device", bound = 64, integrated = true },
  } do
    local start = ("local memory = %q; "):format(case.memory)
      .. (case.integrated and "hooks.make_integrated(); " or "")

    it("stays bounded under arrays that grow to 128 MiB, for " .. case.name, function()
      local mebibytes = measure(start .. [[
        local most = 0
        for size = 1, 128 do
          bytes(size * MiB, memory):free()
          most = math.max(most, held())
        end
        return most / MiB]])
      assert_at_most(case.bound + 128, mebibytes)
    end)

    it("keeps all the blocks of a steady loop, for " .. case.name, function()
      local changes = measure(start .. [[
        local results, changes = {}, 0
        for turn = 1, 6 do
          for _, size in ipairs { 288, 96, 192, 320 } do
            local before = held()
            bytes(size * MiB, memory):free()
            results[#results + 1] = bytes(1, memory) -- the pool grows in every turn
            if turn > 2 and math.abs(held() - before) >= MiB then changes = changes + 1 end
          end
        end
        return changes]])
      assert.equal(0, changes)
    end)
  end
end)
