-- The emulator's search for races and for reads of what nothing wrote, which k:analyze reports.
local core = require "cudalua.core"
local cuda = require "cudalua"
local support = require "spec.support"

cuda.configure { backend = "emulator" }

local PATH = "spec/emulator/fixtures/hazards.cu"
local module, source = cuda.load(PATH), support.read(PATH)

local marks, number = {}, 0
for line in source:gmatch "(.-)\n" do
  number = number + 1
  marks[number] = line:match "; +// (.*)"
end

local function hazards_of(kernel, ...)
  local arguments = { ... }
  return core.find_hazards(function()
    kernel(table.unpack(arguments))
  end)
end

local function run(name, grid, block)
  local kernel = module:kernel(name):with { grid = grid or 4, block = block or 64, bounds = false }
  return hazards_of(kernel, cuda.zeros(256, "int32"), cuda.zeros(256, "int32"))
end

-- "global race on b: writes clear, writes add", with the accesses in the order of their lines.
local function summaries(hazards)
  return support.list(#hazards, function(i)
    local hazard = hazards[i]
    local accesses = { hazard.access, hazard.other }
    table.sort(accesses, function(a, b)
      return a.line < b.line or a.line == b.line and b.writes and not a.writes
    end)
    for at, access in ipairs(accesses) do
      accesses[at] = (access.writes and "writes " or "reads ")
        .. (marks[access.line] or access.line)
    end
    return ("%s %s %s: %s"):format(
      hazard.space,
      hazard.kind,
      hazard.name,
      table.concat(accesses, ", ")
    )
  end)
end

describe("the search for hazards", function()
  -- stylua: ignore
  for name, expected in pairs {
    cleared_too_late = { "global race b: writes clear, writes add" },
    cleared_by_one_block = { "global race b: writes clear in block 0, writes add after a barrier" },
    shifted = { "global race a: reads shift, writes shift" },
    lost_updates = { "global race b: reads increment, writes increment",
      "global race b: writes increment, writes increment" },
    last_one_wins = { "global race b: writes overwrite, writes overwrite" },
    total_too_early = { "global race b: writes sum, reads use the sum" },
    maximum_too_early = { "global race b: writes maximum, reads use the maximum" },
    flag_without_fence = { "global race b: writes publish, reads collect" },
    fence_without_flag = { "global race b: writes before the fence, reads after the fence" },
    neighbours_bytes = { "global race a: writes whole word, writes one byte" },
    shared_race = { "shared race tile: reads read the tile, writes write the tile" },
    warp_without_volatile = { "shared race sums: reads last steps, writes last steps" },
    lost_in_a_warp = { "shared race hits: reads count by warps, writes count by warps" },
    unwritten_shared = { "shared unwritten tile: reads past what was loaded" },
    unwritten_counter = { "shared unwritten hits: reads never cleared" },
    unwritten_local = { "local unwritten : reads past what was filled" },
    unwritten_field = { "shared unwritten points: reads all four" },
    unwritten_malloc = { "global unwritten : reads from malloc" },
  } do
    it("finds the mistake in " .. name, function()
      assert.same(expected, summaries(run(name)))
    end)
  end

  for name in source:gmatch "KERNEL%((right_[%w_]+)" do
    it("finds nothing in " .. name, function()
      assert.same({}, summaries(run(name)))
    end)
  end

  it("finds a race between the lanes of one warp", function()
    assert.same({ "global race a: reads shift, writes shift" }, summaries(run("shifted", 1, 8)))
  end)

  it("lets a plain call read shared memory to prepare an atomic, as it does itself", function()
    local a = cuda.array(
      support.list(256, function(i)
        return i
      end),
      "int32"
    )
    module:kernel("right_shared_maximum"):with { grid = 1, block = 256 }(a, cuda.zeros(1, "int32"))
    assert.equal(256, a[1])
  end)

  it("gives the first as an example, and counts them all", function()
    local hazard = run("unwritten_shared")[1]
    assert.same({ 60, 240, 3 * 4 }, { hazard.index, hazard.offset, hazard.count })
    assert.same({ { 1, 0, 0 }, { 60, 0, 0 } }, { hazard.access.block, hazard.access.thread })
    assert.same({ "unwritten_shared", PATH }, { hazard.kernel, hazard.access.file })
    local race = run("cleared_by_one_block")[1]
    assert.same({ true, { 1, 0, 0 } }, { race.access.atomic, race.access.block })
    assert.same({ false, { 0, 0, 0 } }, { race.other.atomic, race.other.block })
  end)

  it("finds unwritten memory that cp.async copies only a part of", function()
    local copy = cuda.kernel [=[
__global__ void copy(const int *from, int bytes) {
  __shared__ int4 tile;
  unsigned to = __cvta_generic_to_shared(&tile);
  asm volatile("cp.async.ca.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(bytes));
  asm volatile("cp.async.wait_all;");
}]=]
    copy = copy:with { grid = 1, block = 1 }
    for _, bytes in ipairs { 16, 8 } do
      local hazards = hazards_of(copy, cuda.empty(4, "int32"), bytes)
      assert.same({ 1, "unwritten" }, { #hazards, hazards[1] and hazards[1].kind })
      assert.same({}, hazards_of(copy, cuda.zeros(4, "int32"), bytes))
    end
  end)

  it("ends with the call, also after an error", function()
    support.fails(function()
      core.find_hazards(function()
        error "given up"
      end)
    end, "given up")
    support.fails(function()
      local a = cuda.zeros(64, "int32")
      module:kernel("shared_race"):with { grid = 1, block = 64 }(a, a)
      cuda.synchronize()
    end, "race on shared memory")
  end)

  it("takes grid.sync() as a barrier, and misses no step that lacks one", function()
    if not support.has_headers "cooperative_groups.h" then
      return pending "needs the toolkit's headers"
    end
    local smooth = cuda.kernel [=[
#include <cooperative_groups.h>
__global__ void smooth(int *a, int skipped) {
  auto grid = cooperative_groups::this_grid();
  int i = grid.thread_rank();
  for (int step = 0; step < 3; step++) {
    int next = a[(i + 32) % grid.size()];
    if (step != skipped) grid.sync();
    a[i] = next + 1;
    grid.sync();
  }
}]=]
    for skipped = -1, 2 do
      local found =
        hazards_of(smooth:with { grid = 4, block = 32 }, cuda.zeros(128, "int32"), skipped)
      assert.equal(skipped >= 0, #found > 0)
    end
  end)
end)

describe("a read of memory that nothing wrote", function()
  local templates = cuda.compile [=[
template <typename T> __global__ void copy(T *to, const T *from, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) to[i] = from[i];
}]=]
  local function copy(to, from, n)
    local type = ({ uint8 = "unsigned char", float32 = "float", float64 = "double" })[tostring(
      from.dtype
    )]
    templates:kernel("copy<" .. type .. ">")(to, from, n)
  end

  -- The first such element, from 0, and how many there are.
  local function unwritten(array)
    local hazard = hazards_of(copy, cuda.empty(#array, array.dtype), array, #array)[1]
    return hazard and { hazard.index, hazard.count } or {}
  end

  it("is found in cuda.empty, also in a block that the pool reuses", function()
    for _, memory in ipairs { "device", "pinned", "managed" } do
      for _, wait in ipairs { cuda.synchronize, os.clock } do
        local used = cuda.ones(100, { memory = memory })
        local address = used.address
        used:free()
        wait()
        local array = cuda.empty(100, { memory = memory })
        assert.same({ address, { 0, 100 } }, { array.address, unwritten(array) })
      end
    end
  end)

  it("is found in the part of an array that was left out, and in copies of it", function()
    for _, dtype in ipairs { "uint8", "float32", "float64" } do
      local array = cuda.empty(103, dtype)
      array:slice({ 1, 40 }):assign(205)
      copy(array:slice { 61, 103 }, cuda.ones(20, dtype), 20)
      assert.same({ 40, 43 }, unwritten(array))
      assert.same({ 40, 43 }, unwritten(array:copy()))
      assert.same({}, unwritten(array:assign(205)))
    end
  end)
end)

describe("an overrun that lands in the next argument", function()
  it("is an error in an unchecked call too", function()
    local overrun = cuda.kernel "__global__ void overrun(int *a, int *b) { a[12] = 7; }"
    local whole = cuda.zeros(20, "int32")
    overrun:with { grid = 1, block = 1, bounds = false }(
      whole:slice { 1, 10 },
      whole:slice { 11, 20 }
    )
    support.fails(cuda.synchronize, "overrun wrote a[12], past its 10 elements")
    assert.equal(0, whole[13])
  end)
end)
