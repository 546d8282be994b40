-- The counts and findings of the accesses around tensor cores.
local cuda = require "cudalua"
local support = require "spec.support"

local HEAD = [[
.version 7.8
.target sm_80
.address_size 64
.visible .entry k(.param .u64 array, .param .u32 number) {
.reg .b32 r<8>, n, lane; .reg .f64 d<2>; .reg .b64 global, at; .reg .pred p;
.shared .align 128 .b8 tile[16384];
ld.param.u64 global, [array]; cvta.to.global.u64 global, global; ld.param.u32 n, [number];
]]

local function analyze(code, number)
  local path = support.write(support.folder() .. "/tile.ptx", HEAD .. code .. "\nret; }")
  local kernel = cuda.load(path):kernel("k", "float *array, int number")
  return kernel:with({ grid = 1, block = 32 }):analyze(cuda.ones(4096), number)
end

local function registers(count, type)
  return table.concat(
    support.list(count, function(i)
      return (type == "f64" and "d" or "r") .. i - 1
    end),
    ", "
  )
end

local function tile_access(form, count, space)
  local address = space == "shared" and "[tile]" or "[global]"
  local values = "{" .. registers(count, form:match "%w+$") .. "}"
  local operands = form:find "^store" and address .. ", " .. values or values .. ", " .. address
  return ("wmma.%s %s, n;"):format(
    form:gsub("%.(%w+)$", ".sync.aligned." .. space .. ".%1"),
    operands
  )
end

local on_tensor_cores = cuda.device().capability[1] >= 8 and it or pending

describe("analyze, for wmma", function()
  -- For lines of 64 elements: the requests, the sectors, the ideal ones, and the wavefronts in
  -- shared memory. The ideal is worked out, and the rest are Nsight Compute's on an H200.
  for _, case in ipairs {
    { "load.a.row.m16n16k16.f16", 8, 4, 32, 16, 32 },
    { "load.b.row.m16n16k16.bf16", 4, 4, 32, 16, 32 },
    { "load.b.col.m8n32k16.s8", 4, 4, 32, 16, 16 },
    { "load.a.col.m16n16k16.s8", 2, 8, 32, 8, 32 },
    { "load.b.row.m16n16k8.tf32", 4, 4, 16, 16, 16 },
    { "load.c.row.m8n8k4.f64", 2, 1, 16, 16, 8 },
    { "store.d.row.m16n16k16.f32", 8, 4, 32, 32, 32 },
    { "store.d.row.m8n32k16.f32", 8, 8, 32, 32, 32 },
  } do
    local form, count, requests, sectors, ideal, wavefronts = table.unpack(case)
    on_tensor_cores("counts " .. form, function()
      local kind = form:match "^%l+"
      local totals =
        analyze(tile_access(form, count, "global") .. tile_access(form, count, "shared"), 64).totals
      assert.same(
        { requests = requests, sectors = sectors, ideal = ideal },
        totals["global_" .. kind]
      )
      assert.equal(wavefronts, totals["shared_" .. kind].wavefronts)
    end)
  end

  on_tensor_cores("advises a padding that wmma allows, and that works", function()
    local load = tile_access("load.a.row.m16n16k16.f16", 8, "shared")
    support.contains(analyze(load, 16).findings[1], "pad each row from 32 to 48 bytes")
    assert.same({ requests = 4, wavefronts = 4, ideal = 4 }, analyze(load, 24).totals.shared_load)
    local direct = tile_access("load.a.row.m16n16k16.f16", 8, "global")
    support.contains(analyze(direct, 64).findings[1], "pass the tiles through shared memory")
  end)
end)

describe("a cp.async that fills with zeros", function()
  for _, last in ipairs { "p", "r1" } do
    on_tensor_cores("reads nothing, when told so by " .. last, function()
      local code = [[
        mov.u32 lane, %laneid; setp.ge.u32 p, lane, n; selp.u32 r1, 0, 16, p;
        mad.wide.u32 at, lane, 16, global; mov.u32 r0, tile; mad.lo.u32 r0, lane, 16, r0;
        cp.async.cg.shared.global [r0], [at], 16, LAST; cp.async.wait_all;
        ld.shared.u32 r2, [r0]; setp.eq.xor.u32 p, r2, 0, p; @p trap;]]
      local totals = analyze(code:gsub("LAST", last), 10).totals
      assert.same({ requests = 1, sectors = 5, ideal = 5 }, totals.global_load)
    end)
  end
end)
