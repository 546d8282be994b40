-- For spec/hosts/states.c: opens, uses and closes 1,000 states, and fails if memory grows.
-- malloc counts the blocks in its thread caches as in use, so run this with those off.
-- luacheck: globals in_new_state heap_bytes
local cuda = require "cudalua"

local CYCLES, WARM_UP = 1000, 20

-- Nothing is freed by hand, and work is still queued when the state closes.
local use = [==[
  local cuda = require "cudalua"
  local add = cuda.kernel "__global__ void add(int *a) { a[threadIdx.x] += 1; }"
  local a, side = cuda.zeros(4, "int32"), cuda.stream()
  large = cuda.empty(1 << 16)
  local graph = cuda.graph(function() add(a) end)
  graph()
  add:with { checked = true }(a)
  assert(a:copy { memory = "pinned" }[4] == 2)
  texture = cuda.texture(cuda.ones { 2, 2 })
  side:run(add, a)
  cuda.event():record(side)
]==]

-- Lua never finalizes what is made while it closes.
local use_at_close = ("last = setmetatable({}, { __gc = function() %s end })"):format(use)

-- This state keeps the context, as a host would. Without it each cycle would make a new one.
local kept = cuda.ones(1)

local function measure(cycles)
  for cycle = 1, cycles do
    in_new_state(cycle % 4 == 0 and use .. use_at_close or use)
  end
  collectgarbage()
  return heap_bytes(), -cuda.memory().free
end

local host_before, device_before = measure(WARM_UP)
local host_after, device_after = measure(CYCLES)
local host, device = host_after - host_before, device_after - device_before
print(("%d cycles: host memory %+d bytes, device memory %+d bytes"):format(CYCLES, host, device))

-- malloc's smallest block is 32 bytes.
assert(host < CYCLES * 16, "host memory grew")
assert(device <= 0, "device memory grew")
assert(kept[1] == 1)
