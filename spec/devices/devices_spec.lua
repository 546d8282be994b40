local cuda = require "cudalua"
local support = require "spec.support"

local fails = support.fails

describe("a device", function()
  local device = cuda.device()
  local attributes = device:attributes()

  it("is one object, whether listed, current or asked for by id", function()
    assert.equal(device, cuda.devices()[device.id + 1])
    assert.equal(device, cuda.device(device.id))
    assert.equal(device.id, cuda.zeros(1).device)
  end)

  it("has the driver's attributes by name, and fields that agree with them", function()
    assert.same({ 32, 1024, 65535, 65536 }, {
      attributes.warp_size,
      attributes.max_threads_per_block,
      attributes.max_grid_dim_y,
      attributes.total_constant_memory,
    })
    assert.same(
      { attributes.compute_capability_major, attributes.compute_capability_minor },
      device.capability
    )
    assert.equal(attributes.multiprocessor_count, device.multiprocessors)
    assert.equal(cuda.memory().total, device.total_memory)
    support.contains(tostring(device), "device " .. device.id, device.name, "iB")
  end)

  it("names each attribute as cuda.h does", function()
    local flags = support.shell("make -s print-flags").out:gsub("\n", "")
    if not (support.shell("command -v cc").ok and flags:find "%-Isrc") then
      return pending "it needs make and a C compiler"
    end
    local result = support.shell("echo '#include <cuda.h>' | cc -E -P " .. flags .. " -x c -")
    if result.err:find "cuda.h: No such file" then
      return pending "it needs cuda.h"
    end
    assert(result.ok, result.err)
    local header = result.out
    local by_number, named = {}, 0
    for name, number in header:gmatch "CU_DEVICE_ATTRIBUTE_([%w_]+) = (%d+)" do
      by_number[tonumber(number)] = by_number[tonumber(number)] or attributes[name:lower()]
    end
    for _ in pairs(by_number) do
      named = named + 1
    end
    assert.is_true(named >= 120, named .. " attributes have their names")
  end)

  it("works out its peaks from its clocks", function()
    local bytes = attributes.global_memory_bus_width / 8
    assert.equal(2 * attributes.memory_clock_rate * 1000 * bytes, device.peak_bandwidth)
    local cores = device.peak_flops / (2 * attributes.clock_rate * 1000 * device.multiprocessors)
    local capability = table.concat(device.capability, ".")
    assert.equal(({ ["7.0"] = 64, ["7.5"] = 64, ["8.0"] = 64 })[capability] or 128, cores)
  end)

  it("gives tables that print as their content", function()
    assert.equal(("{%d, %d}"):format(table.unpack(device.capability)), tostring(device.capability))
    assert.matches(
      "^{\n  async_engine_count = %d+,\n.*\n  warp_size = 32\n}$",
      tostring(attributes)
    )
    local list = cuda.devices()
    list[1], list[2], list.b, list.a = 1, nil, "text", true
    assert.equal('{1, a = true, b = "text"}', tostring(list))
  end)

  it("must exist", function()
    for _, id in ipairs { -1, #cuda.devices(), 1 << 40 } do
      fails(function()
        cuda.device(id)
      end, "there is no device " .. id, "ids run from 0")
    end
    fails(function()
      cuda.device "0"
    end, "needs a device or its id")
  end)
end)

describe("the driver's resources", function()
  it("go back at once when their objects are freed", function()
    local source = [[
      local a = cuda.ones(4)
      local function report()
        local live = require("spec.hooks").driver_resources()
        print(live.streams, live.graphs, live.arrays, live.textures)
      end
      local objects = { cuda.stream(), cuda.graph(a.assign, a, 2), cuda.texture(a) }
      report()
      for _, object in ipairs(objects) do object:free() end
      report()
    ]]
    local output = support.output(source, { env = { CUDALUA_BACKEND = "emulator" } })
    assert.equal("2\t1\t1\t1\n1\t0\t0\t0\n", output)
  end)
end)

local module = cuda.compile [=[
__global__ void light(float *x) { x[threadIdx.x] = 1; }
__constant__ float weights[100];
__global__ void __launch_bounds__(128) tiled(float *x) {
  __shared__ float tile[10240];
  tile[threadIdx.x] = x[threadIdx.x] * weights[threadIdx.x];
  __syncthreads();
  x[threadIdx.x] = tile[(int)x[0]];
}
__global__ void heavy(float *x, int turns) {
  float held[200];
#pragma unroll
  for (int i = 0; i < 200; i++) held[i] = x[i];
  for (int turn = 0; turn < turns; turn++)
#pragma unroll
    for (int i = 0; i < 200; i++) held[i] = held[i] * held[(i + 1) % 200] + 1;
#pragma unroll
  for (int i = 0; i < 200; i++) x[i] = held[i];
}]=]

describe("a kernel on a device", function()
  local limits = cuda.device():attributes()
  local most_warps = limits.max_threads_per_multiprocessor // 32

  it("has attributes", function()
    local tiled = module:kernel("tiled"):attributes()
    assert.same({ 40960, 400, 128, 0 }, {
      tiled.shared,
      tiled.constant,
      tiled.max_threads,
      tiled.local_memory,
    })
    assert.is_true(module:kernel("heavy"):attributes().registers > tiled.registers)
  end)

  it("fills a multiprocessor with the best block, unless something runs out", function()
    local best = module:kernel("light"):occupancy()
    assert.same({
      block = best.block,
      blocks_per_sm = most_warps * 32 // best.block,
      warps_per_sm = most_warps,
      occupancy = 1,
      limited_by = "threads",
    }, best)
  end)

  it("names what limits its occupancy", function()
    local tiny = module:kernel("light"):occupancy(32)
    assert.same({ "blocks", limits.max_blocks_per_multiprocessor }, {
      tiny.limited_by,
      tiny.blocks_per_sm,
    })
    assert.equal("registers", module:kernel("heavy"):occupancy(256).limited_by)
    local room = limits.max_shared_memory_per_multiprocessor
    local reserved = limits.reserved_shared_memory_per_block
    for shared, found in pairs {
      [40960] = module:kernel("tiled"):occupancy(128),
      [60000] = module:kernel("light"):occupancy({ 16, 8 }, 60000),
    } do
      assert.same(
        { "shared", room // (shared + reserved) },
        { found.limited_by, found.blocks_per_sm }
      )
      assert.equal(found.blocks_per_sm * 4 / most_warps, found.occupancy)
    end
  end)

  it("has no occupancy for a launch that is over a limit", function()
    fails(function()
      module:kernel("tiled"):occupancy(256)
    end, "tiled", "128")
    fails(function()
      module:kernel("light"):occupancy(32, 1 << 20)
    end, "light", "shared")
  end)
end)

describe("a cooperative launch", function()
  local source = [=[
#include <cooperative_groups.h>
__global__ void rotate(int *a, int rounds) {
  auto grid = cooperative_groups::this_grid();
  int i = grid.thread_rank();
  for (int round = 0; round < rounds; round++) {
    int next = a[(i + 33) % grid.size()];
    grid.sync();
    a[i] = next;
    grid.sync();
  }
}]=]
  if not support.has_headers("cooperative_groups.h", "cuda/std/type_traits") then
    return pending "it needs the toolkit's cooperative_groups.h"
  end
  local rotate
  setup(function()
    rotate = cuda.kernel(source)
  end)

  it("lets the whole grid meet at a barrier: asked for or not, checked, and in a graph", function()
    for _, settings in ipairs { { cooperative = true }, {}, { checked = true } } do
      local a = cuda.array(support.list(128, math.abs), "int32")
      local launch = rotate:with { grid = 4, block = 32 }:with(settings)
      launch(a, 2)
      cuda.graph(launch, a, 1)()
      local expected = support.list(128, function(i)
        return (i - 1 + 3 * 33) % 128 + 1
      end)
      assert.same(expected, a:totable())
    end
  end)

  it("is refused with the limit where its blocks cannot all run at once", function()
    local most = rotate:occupancy(256).blocks_per_sm * cuda.device().multiprocessors
    fails(function()
      rotate:with { grid = most + 1, block = 256 }(cuda.zeros(1, "int32"), 0)
    end, "cooperative", ("is %d, got %d"):format(most, most + 1))
  end)
end)
