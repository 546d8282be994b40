-- The launches of fixtures/cases.cu, in order, each with a part of every finding that it must get.
local cuda = require "cudalua"

local LINE = { grid = 16, block = 256 }
local SHORT = { grid = 4, block = 256 }
local SQUARE_16 = { grid = { 4, 4 }, block = { 16, 16 } }
local SQUARE_32 = { grid = { 2, 2 }, block = { 32, 32 } }

local cases = {
  { "copy", LINE },
  { "guarded", LINE },
  { "misaligned", LINE, "reads `in` misaligned, 4 bytes past the start of a sector: 5 sectors" },
  { "stride_2", LINE, "reads `in` with a stride of 8 bytes between lanes: 8 sectors" },
  { "stride_32", SHORT, "writes `out` with a stride of 128 bytes between lanes: 32 sectors" },
  { "reversed", LINE },
  { "broadcast", LINE },
  { "gather", LINE, "reads `in` at scattered addresses" },
  { "bytes", LINE, "with a stride of 3 bytes" },
  { "doubles", LINE, "computes in `float64`" },
  { "float4", LINE },
  { "records", LINE, "with an array for each field" },
  { "chunks", SHORT, "as a grid-stride loop does" },
  { "stencil", { grid = { 4, 8 }, block = { 32, 8 } } },
  {
    "narrow_block",
    { grid = { 16, 1 }, block = { 4, 64 } },
    "reads `in` in pieces of only 16",
    "writes `out` in pieces",
  },
  { "transpose", SQUARE_32, "let `threadIdx.x` run along the last axis" },
  { "tile_32", SQUARE_32, "32 wavefronts a request, where 1 would do; pad each row from 32 to 33" },
  { "tile_33", SQUARE_32 },
  { "tile_16", SQUARE_16, "pad each row from 16 to 18" },
  { "tile_18", SQUARE_16 },
  { "tile_doubles", SQUARE_32, "pad each row from 32 to 33 elements of 8 bytes" },
  { "tile_doubles_33", SQUARE_32 },
  { "tile_float4", SQUARE_16, "pad each row from 16 to 17 elements of 16 bytes" },
  { "tile_shorts", SQUARE_32, "pad each row from 32 to 34 elements of 2 bytes" },
  { "matmul", SQUARE_16 },
  { "tiled_matmul", SQUARE_16 },
  { "reduce_modulo", LINE, "diverges in" },
  {
    "reduce_strided",
    LINE,
    "would do; let neighbouring lanes take neighbouring elements",
    "writes `sums` with bank conflicts",
  },
  { "reduce", LINE },
  { "warp_sum", LINE },
  { "one_counter", LINE, "has contended atomics on `out`: 32 lanes of a warp to each address" },
  { "uneven_loop", SHORT, "diverges in" },
  { "even_loop", SHORT },
  { "local_array", SHORT, "uses local memory" },
  { "double_constant", LINE, "write `0.5f` for `0.5`" },
  { "generic", LINE, "with a stride of 8 bytes" },
  { "ldmatrix", { grid = 4, block = 128 }, "pad each row from 64 to 80 bytes" },
}

local module = cuda.load "spec/tuning/fixtures/cases.cu"
for _, case in ipairs(cases) do
  case.name, case.findings = case[1], { table.unpack(case, 3) }
  case.kernel = module:kernel("case_" .. case.name):with(case[2])
end

return cases
