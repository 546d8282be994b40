-- Running sums.
local call = require "cudalua.ops.call"
local ops = require("cudalua.core").ops
local source = require "cudalua.ops.source"
local types = require "cudalua.ops.types"

local scan = { public = {} }

local THREADS, ROUNDS, BLOCKS_PER_SM = 512, 8, 2
local SHORT_LENGTH, SHORT_COLUMNS = 4, 4

-- How many threads it takes to keep the memory busy when each walks down a column.
local COLUMN_THREADS = 1 << 18

-- Rows are scanned in one pass over tiles of the flat array, so a tile may hold many rows or part
-- of one. What comes before a tile is found in a tree with 32 children to a node: each tile
-- publishes its own sum, and the last tile under a node publishes that node's. The tree fixes the
-- order of the additions, so timing cannot change a result. A sum counts only a node's last row.
--
-- A tile waits only for tiles before it, which the GPU has started already.
local template = [=[
namespace ops {
typedef $IN In;
typedef $OUT Out;
typedef $SUM Sum;
typedef $CARRY Carry;
constexpr int THREADS = $THREADS, VECTOR = $VECTOR, ROUNDS = $ROUNDS;
constexpr int WARPS = THREADS / 32, ROUND = 32 * VECTOR, CHUNK = ROUND * ROUNDS, TILE = CHUNK * WARPS;
constexpr int LEVELS = 7, SHORT_LENGTH = $SHORT_LENGTH, SHORT_COLUMNS = $SHORT_COLUMNS;

// A node is two words, each with half of the sum and a mark, so no fence is needed.
union Halves { Carry sum; u32 half[2]; };

struct Tree {
  volatile u64 *nodes;

  __device__ volatile u64 *node(int level, u32 index) const {
    for (int below = 0; below < level; below++) index += gridDim.x >> 5 * below;
    return nodes + 2 * (u64)index;
  }

  __device__ void publish(int level, Carry sum) const {
    Halves halves = {sum};
    if (threadIdx.x < 2)
      node(level, blockIdx.x >> 5 * level)[threadIdx.x] =
          1ull << 32 | (threadIdx.x ? halves.half[1] : halves.half[0]);
  }

  // For a whole warp: the sum of the nodes left of this tile's own, from `first_tile` on.
  __device__ Carry siblings(int level, u32 first_tile) const {
    const u32 own = blockIdx.x >> 5 * level, index = (own & ~31u) + threadIdx.x % 32;
    Halves halves = {0};
    if (index < own && (index + 1) << 5 * level > first_tile) {
      volatile u64 *words = node(level, index);
      u64 low, high;
      do low = words[0], high = words[1];
      while (!((low & high) >> 32));
      halves.half[0] = low, halves.half[1] = high;
    }
    Carry sum = halves.sum;
#pragma unroll
    for (int gap = 1; gap < 32; gap *= 2) sum += __shfl_xor_sync(ALL_LANES, sum, gap);
    return sum;
  }

  // For warp 0, whose tile has `own` and whose row has `before` more in the nodes of level 0.
  __device__ void publish_above(Carry own, Carry before, u32 first_tile) const {
    Carry sum = first_tile < blockIdx.x ? before + own : own;
#pragma unroll 1
    for (int level = 1; level < LEVELS && (blockIdx.x >> 5 * (level - 1)) % 32 == 31; level++) {
      if (level > 1) sum += siblings(level - 1, first_tile);
      publish(level, sum);
    }
  }
};

// Where the rows start, as seen from one tile. Rows longer than two tiles look like that long.
template <bool MANY> struct Rows {
  u32 period, phase, first_tile;

  __device__ Rows(i64 length) {
    const i64 start = (i64)blockIdx.x * TILE, done = MANY ? (u64)start % length : start;
    period = min(length, (i64)2 * TILE);
    phase = length <= 2 * TILE || done == 0 ? done : 2 * TILE - min(length - done, (i64)TILE);
    first_tile = MANY ? (u64)(start - done) / TILE : 0;
  }
  // How many elements of its row come before this place in the tile, or at least enough.
  __device__ u32 since(u32 place) const { return MANY ? (phase + place) % period : 2 * TILE; }
  __device__ u32 next(u32 since) const { return MANY && since + 1 == period ? 0 : since + 1; }
};

template <typename T> OPS_INLINE Pack<T, VECTOR> read_part(const T *from, int count) {
  Pack<T, VECTOR> pack = {};
#pragma unroll
  for (int k = 0; k < VECTOR; k++)
    if (k < count) pack.at[k] = from[k];
  return pack;
}

// Scans one warp's chunk in place, and gives the sum of its last row.
template <bool MANY> OPS_INLINE Sum scan_chunk(Sum (&x)[ROUNDS][VECTOR], const Rows<MANY> &rows) {
  const u32 lane = threadIdx.x % 32, chunk = threadIdx.x / 32 * CHUNK;
  Sum carry = 0;
#pragma unroll
  for (int r = 0; r < ROUNDS; r++) {
    u32 since[VECTOR] = {rows.since(chunk + r * ROUND + lane * VECTOR)};
#pragma unroll
    for (int k = 1; k < VECTOR; k++) {
      since[k] = rows.next(since[k - 1]);
      if (since[k] > 0) x[r][k] += x[r][k - 1];
    }
    const u32 last = since[VECTOR - 1];
    Sum sum = x[r][VECTOR - 1];
#pragma unroll
    for (int gap = 1; gap < 32; gap *= 2) {
      Sum left = __shfl_up_sync(ALL_LANES, sum, gap);
      if (lane >= gap && last >= gap * VECTOR) sum += left;
    }
    if (last >= (lane + 1) * VECTOR) sum += carry;
    Sum before = __shfl_up_sync(ALL_LANES, sum, 1);
    if (lane == 0) before = carry;
    carry = __shfl_sync(ALL_LANES, sum, 31);
#pragma unroll
    for (int k = 0; k < VECTOR; k++)
      if (since[k] > k) x[r][k] += before;
  }
  return carry;
}

// The sum of the row that comes before this warp's chunk, given each warp's own.
template <bool MANY> OPS_INLINE Sum sum_before(Sum own, const Rows<MANY> &rows, const Tree &tree) {
  __shared__ Sum chunks[WARPS];
  __shared__ Carry levels[LEVELS];
  const u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  if (lane == 0) chunks[warp] = own;
  __syncthreads();

  Carry tile = 0, before = 0;
  const u32 at_end = rows.since(TILE - 1), at_chunk = rows.since(warp * CHUNK);
  if (warp == 0 && blockIdx.x + 1 < gridDim.x) {
    Sum sum = 0;
#pragma unroll
    for (int w = 0; w < WARPS; w++)
      if (at_end >= (WARPS - 1 - w) * CHUNK) sum += chunks[w];
    tree.publish(0, tile = sum);
  }
#pragma unroll 1
  for (int level = warp; level < LEVELS; level += WARPS) {
    Carry sum = blockIdx.x >> 5 * level ? tree.siblings(level, rows.first_tile) : 0;
    if (lane == 0) levels[level] = sum;
    if (level == 0 && blockIdx.x + 1 < gridDim.x)
      tree.publish_above(tile, sum, at_end >= TILE ? rows.first_tile : blockIdx.x);
  }
  __syncthreads();

  if (at_chunk > warp * CHUNK) {
#pragma unroll
    for (int level = 0; level < LEVELS; level++) before += levels[level];
  }
  Sum near = 0;
#pragma unroll
  for (int w = 0; w < WARPS - 1; w++)
    if (w < warp && at_chunk > (warp - 1 - w) * CHUNK) near += chunks[w];
  return before + near;
}

template <bool MANY>
OPS_INLINE void scan_rows(Out *out, const In *in, i64 count, i64 length, u64 *nodes) {
  const u32 chunk = threadIdx.x / 32 * CHUNK, offset = threadIdx.x % 32 * VECTOR;
  const i64 start = (i64)blockIdx.x * TILE;
  const bool whole = start + TILE <= count;
  const int left = whole ? 0 : (int)(count - start) - (int)(chunk + offset);
  in += start + chunk + offset, out += start + chunk + offset;

  Pack<In, VECTOR> packs[ROUNDS];
  if (whole) {
#pragma unroll
    for (int r = 0; r < ROUNDS; r++) packs[r] = read<In, VECTOR>(in + r * ROUND);
  } else {
#pragma unroll
    for (int r = 0; r < ROUNDS; r++) packs[r] = read_part(in + r * ROUND, left - r * ROUND);
  }
  const Rows<MANY> rows(length);
  Sum x[ROUNDS][VECTOR];
#pragma unroll
  for (int i = 0; i < ROUNDS * VECTOR; i++)
    x[i / VECTOR][i % VECTOR] = widen(packs[i / VECTOR].at[i % VECTOR]);

  const Sum before = sum_before(scan_chunk(x, rows), rows, {nodes});
  const u32 reach = MANY ? (rows.period - rows.since(chunk)) % rows.period : 0;
#pragma unroll
  for (int r = 0; r < ROUNDS; r++) {
    Pack<Out, VECTOR> pack;
#pragma unroll
    for (int k = 0; k < VECTOR; k++)
      narrow(pack.at[k], !MANY || r * ROUND + offset + k < reach ? before + x[r][k] : x[r][k]);
    if (whole) write(out + r * ROUND, pack);
#pragma unroll
    for (int k = 0; k < VECTOR; k++)
      if (r * ROUND + k < left) out[r * ROUND + k] = pack.at[k];
  }
}

// A thread walks down `span` rows of one column. Where a column has several such runs, a first
// launch leaves their sums in `runs`, and a second starts from the running sums of those.
OPS_INLINE void scan_columns(Out *out, const In *in, Carry *runs, i64 threads, i64 length, i64 inner,
                             i64 span, i64 count) {
  const i64 id = thread_index();
  if (id >= threads) return;
  const i64 column = id % inner, run = id / inner % count, outer = id / inner / count;
  const i64 kept = (outer * inner + column) * count + run;
  i64 at = (outer * length + run * span) * inner + column;
  Carry sum = out && run > 0 ? runs[kept - 1] : 0;
  for (i64 left = min(span, length - run * span); left > 0; left -= 8, at += 8 * inner) {
    In x[8];
#pragma unroll
    for (int k = 0; k < 8; k++) x[k] = k < left ? in[at + k * inner] : In{};
    Sum before = sum, near = 0;
#pragma unroll
    for (int k = 0; k < 8; k++) {
      near += widen(x[k]);
      if (out && k < left) narrow(out[at + k * inner], before + near);
    }
    sum += near;
  }
  if (!out) runs[kept] = sum;
}

// A thread takes several whole columns, since one would be too few loads to keep the memory busy.
OPS_INLINE void scan_short(Out *out, const In *in, i64 columns, int length, i64 inner) {
  const i64 first = (i64)blockIdx.x * blockDim.x * SHORT_COLUMNS + threadIdx.x;
  i64 at[SHORT_COLUMNS];
  In x[SHORT_COLUMNS][SHORT_LENGTH];
#pragma unroll
  for (int c = 0; c < SHORT_COLUMNS; c++) {
    const i64 id = first + c * blockDim.x;
    at[c] = id + (inner == columns ? 0 : id / inner * inner * (length - 1));
#pragma unroll
    for (int k = 0; k < SHORT_LENGTH; k++)
      x[c][k] = id < columns && k < length ? in[at[c] + k * inner] : In{};
  }
#pragma unroll
  for (int c = 0; c < SHORT_COLUMNS; c++) {
    Sum sum = 0;
#pragma unroll
    for (int k = 0; k < SHORT_LENGTH; k++) {
      sum += widen(x[c][k]);
      if (first + c * blockDim.x < columns && k < length) narrow(out[at[c] + k * inner], sum);
    }
  }
}
}

extern "C" __global__ void __launch_bounds__($THREADS, $BLOCKS_PER_SM)
cumsum(ops::Out *out, const ops::In *in, long long count, long long length, ops::u64 *nodes) {
  ops::scan_rows<false>(out, in, count, length, nodes);
}

extern "C" __global__ void __launch_bounds__($THREADS, $BLOCKS_PER_SM)
cumsum_rows(ops::Out *out, const ops::In *in, long long count, long long length, ops::u64 *nodes) {
  ops::scan_rows<true>(out, in, count, length, nodes);
}

extern "C" __global__ void cumsum_columns(ops::Out *out, const ops::In *in, ops::Carry *runs,
                                          long long threads, long long length, long long inner,
                                          long long span, long long count) {
  ops::scan_columns(out, in, runs, threads, length, inner, span, count);
}

extern "C" __global__ void cumsum_short(ops::Out *out, const ops::In *in, long long columns,
                                        long long length, long long inner) {
  ops::scan_short(out, in, columns, length, inner);
}
]=]

local ONE_ROW, ROWS, COLUMNS, SHORT = 1, 2, 3, 4

local kernels_for = source.once(function(dtype)
  local type = types.named[dtype]
  local out, float = types.widened(type), type.kind == "float"
  local vector = math.min(16 // out.size, 4)
  local text = source.fill(template, {
    IN = type.stored,
    OUT = out.stored,
    SUM = float and type.c or "u64",
    CARRY = float and "double" or "u64",
    THREADS = THREADS,
    VECTOR = vector,
    ROUNDS = ROUNDS,
    SHORT_LENGTH = SHORT_LENGTH,
    SHORT_COLUMNS = SHORT_COLUMNS,
    BLOCKS_PER_SM = BLOCKS_PER_SM,
  })
  return {
    program = source.program(text, "cumsum", "cumsum_rows", "cumsum_columns", "cumsum_short"),
    tile = THREADS * vector * ROUNDS,
    carry = float and "float64" or "uint64",
  }
end)

---Scans each run of `length` elements of a packed array into another, or into itself.
---@param out cudalua.Array
---@param input cudalua.Array
---@param length integer
function scan.rows(out, input, length)
  local kernels, count = kernels_for(input.dtype), input.size
  local tiles = call.cover(count, kernels.tile)
  local nodes <close> = tiles > 1 and call.zeroed(input, 2 * (tiles + tiles // 31)) or nil
  local kernel = length == count and ONE_ROW or ROWS
  ops.launch(kernels.program, kernel, tiles, THREADS, out, input, count, length, nodes)
end

local function scan_columns(out, input, length, inner)
  local kernels, columns = kernels_for(input.dtype), input.size // length
  local wanted = columns * 4 >= COLUMN_THREADS and 1 or COLUMN_THREADS // columns
  local span = math.max(call.cover(length, wanted), 32)
  local count = call.cover(length, span)
  local threads = columns * count
  local runs <close> = count > 1 and call.scratch(input, kernels.carry, threads) or nil
  local function launch(to)
    local blocks = call.cover(threads, 256)
    ops.launch(
      kernels.program,
      COLUMNS,
      blocks,
      256,
      to,
      input,
      runs,
      threads,
      length,
      inner,
      span,
      count
    )
  end
  if runs then
    launch(nil)
    scan.rows(runs, runs, count)
  end
  launch(out)
end

local function scan_short(out, input, length, inner)
  local columns = input.size // length
  local program, blocks = kernels_for(input.dtype).program, call.cover(columns, 256 * SHORT_COLUMNS)
  ops.launch(program, SHORT, blocks, 256, out, input, columns, length, inner)
end

---@param a cudalua.Array
---@param ... any
---@return cudalua.Array
function scan.public.cumsum(a, ...)
  local type = call.numeric("cumsum", "argument 1", a)
  local out, _, axis = call.options("cumsum", call.OUT, 1, ...)
  local shape = axis ~= nil and a.shape or { a.size }
  axis = axis ~= nil and ops.axis("cumsum", axis, #shape) or 1
  local target = call.target("cumsum", a, types.widened(type).name, shape, out, a)
  if a.size > 0 then
    local input, _ <close> = call.packed(a)
    local inner = call.product(shape, axis + 1)
    if inner == 1 then
      scan.rows(target, input, shape[axis])
    elseif shape[axis] <= SHORT_LENGTH then
      scan_short(target, input, shape[axis], inner)
    else
      scan_columns(target, input, shape[axis], inner)
    end
  end
  return call.deliver(target, out)
end

return scan
