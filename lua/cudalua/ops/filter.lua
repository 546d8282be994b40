-- Keeps the elements, or rows, where a mask is true: count in each tile, scan the counts, gather.
local call = require "cudalua.ops.call"
local ops = require("cudalua.core").ops
local scan = require "cudalua.ops.scan"
local source = require "cudalua.ops.source"

local THREADS, MOST_ROWS, TILE_ITEMS = 256, 4096, 16384
local COUNT, GATHER = 1, 2

local template = [=[
namespace ops {
typedef $WORD Item;
constexpr int THREADS = $THREADS, EACH = $MOST_ROWS / THREADS;
static_assert(EACH == 16, "a thread reads its part of the mask at once");

// A bit for each of this thread's rows in the block's tile.
OPS_INLINE u32 read_flags(const unsigned char *mask, i64 rows, int tile) {
  const i64 start = (i64)blockIdx.x * tile;
  const int count = (int)min(rows - start, (i64)tile) - (int)threadIdx.x * EACH;
  mask += start + threadIdx.x * EACH;
  u32 flags = 0;
  if (count >= EACH && tile % EACH == 0) {
    const Pack<unsigned char, EACH> pack = read<unsigned char, EACH>(mask);
#pragma unroll
    for (int k = 0; k < EACH; k++) flags |= (pack.at[k] != 0) << k;
  } else {
    for (int k = 0; k < min(count, EACH); k++) flags |= (mask[k] != 0) << k;
  }
  return flags;
}

// For the whole block: the sum over the threads before this one, and over all.
OPS_INLINE u32 count_before(u32 own, u32 &total) {
  __shared__ u32 warps[THREADS / 32];
  u32 sum = warp_running_sum(own);
  if (threadIdx.x % 32 == 31) warps[threadIdx.x / 32] = sum;
  __syncthreads();
  total = 0;
#pragma unroll
  for (int w = 0; w < THREADS / 32; w++) {
    if (w == threadIdx.x / 32) sum += total;
    total += warps[w];
  }
  return sum - own;
}
}

extern "C" __global__ void __launch_bounds__($THREADS)
filter_count(ops::u64 *counts, const unsigned char *mask, long long rows, int tile) {
  ops::u32 total;
  ops::count_before(__popc(ops::read_flags(mask, rows, tile)), total);
  if (threadIdx.x == 0) counts[blockIdx.x] = total;
}

// `ends` has the running sums of the counts, and `out` has room for `room` rows.
extern "C" __global__ void __launch_bounds__($THREADS)
filter(ops::Item *__restrict__ out, const ops::Item *__restrict__ in, const unsigned char *mask,
       const ops::u64 *ends, long long rows, int tile, long long inner, long long room,
       Mailbox *mailbox, long long message) {
  using namespace ops;
  __shared__ unsigned short kept[$MOST_ROWS];
  if (ends[gridDim.x - 1] != room) return post(mailbox, message, room, ends[gridDim.x - 1]);
  u32 total, flags = read_flags(mask, rows, tile);
  for (u32 next = count_before(__popc(flags), total); flags; flags &= flags - 1)
    kept[next++] = threadIdx.x * EACH + __ffs(flags) - 1;
  __syncthreads();
  out += (ends[blockIdx.x] - total) * inner, in += (i64)blockIdx.x * tile * inner;
  if (inner == 1) {
#pragma unroll 4
    for (u32 at = threadIdx.x; at < total; at += THREADS) out[at] = in[kept[at]];
    return;
  }
  for (i64 at = threadIdx.x; at < total * inner; at += THREADS) {
    const i64 row = at / inner;
    out[at] = in[(kept[row] - row) * inner + at];
  }
}
]=]

local program_for = source.once(function(word)
  local text = source.fill(template, { WORD = word, THREADS = THREADS, MOST_ROWS = MOST_ROWS })
  return source.program(source.mailbox .. text, "filter_count", "filter")
end)

-- The shape of the result, with 0 for the number of rows that are kept.
local function result_shape(a, mask)
  local dtype = ops.inspect("filter", "the mask", mask)
  if dtype ~= "bool" then
    call.fail("filter", "the mask needs the dtype bool, got %s; compare it, as in :ne(0)", dtype)
  end
  local shape, leading = a.shape, mask.shape
  if not call.same_shape(table.move(shape, 1, #leading, 1, {}), leading) then
    local message = "the mask has shape %s, which is not the start of the array's shape %s"
    call.fail("filter", message, call.shape_text(leading), call.shape_text(shape))
  end
  return table.move(shape, #leading + 1, #shape, 2, { 0 })
end

local function filter(a, flags, ...)
  ops.inspect("filter", "argument 1", a)
  local out = call.options("filter", call.OUT, 0, ...)
  local given, _ <close> = call.uploaded("filter", "the mask", flags, a, "bool")
  local shape = result_shape(a, given)
  if given.size == 0 then
    return call.deliver(call.target("filter", a, a.dtype, shape, out), out)
  end
  local input, _ <close> = call.packed(a)
  local mask, _ <close> = call.packed(given)
  local word, inner = source.words(call.product(shape, 2) * select(2, ops.dtype(a.dtype)))
  local program, rows = program_for(word), mask.size
  local tile = math.min(call.cover(TILE_ITEMS, math.max(inner, 1)), MOST_ROWS)
  local tiles = call.cover(rows, tile)
  local ends <close> = call.scratch(a, "uint64", tiles)
  ops.launch(program, COUNT, tiles, THREADS, ends, mask, rows, tile)
  if tiles > 1 then
    scan.rows(ends, ends, tiles)
  end
  shape[1] = out == nil and ends[tiles]
    or ops.inspect("filter", "out", out, a) and out.shape[1]
    or 0
  local target = call.target("filter", a, a.dtype, shape, out, a, given)
  local message = out
    and call.complaint(a, out, "filter: out has length {1}, but the mask keeps {2}")
  -- stylua: ignore
  ops.launch(program, GATHER, tiles, THREADS,
    target, input, mask, ends, rows, tile, inner, shape[1], ops.mailbox, message)
  return call.deliver(target, out)
end

return { public = { filter = filter } }
