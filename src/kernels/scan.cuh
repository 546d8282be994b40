// Inclusive scans: running sums, or those of any associative operator. It need not be commutative
// or have an identity, and it is only given the sums of neighbouring runs of elements.
//   NAME                         the kernel's name
//   ONE_ROW, ROWS,
//   COLUMNS, SHORT               true for the one kernel to compile
//   OPERATOR                     + or *; without it, the code before this file defines
//                                `struct Extra` and `combine(extra, a, b)`
//   IN, OUT                      the types in memory
//   SUM, CARRY                   the accumulators' types within a tile, and between tiles
//   THREADS, BLOCKS_PER_SM       the launch bounds of the kernels for rows
//   VECTOR, ROUNDS               a thread loads VECTOR elements at once, ROUNDS times
//   TICKET_WORDS                 the words before the nodes; the first counts the tickets
//   SHORT_LENGTH, SHORT_COLUMNS  the longest column for SHORT, and how many a thread takes
//
// Rows are scanned in one pass over tiles of the flat array, so a tile may hold many rows or part
// of one. The sum of the earlier tiles comes from a tree with 32 children to a node: each tile
// publishes its own sum, and the last tile under a node publishes that node's. The tree fixes the
// order of the operations, so timing cannot change a result. If a node spans several rows, its sum
// covers only the last of them.
//
// A block's ticket is the number of its tile. It waits only for earlier tiles, whose blocks have
// therefore started, so it cannot deadlock.
#include "kernels/dtypes.cuh"

namespace ops {

#ifdef OPERATOR
struct Extra {};
template <typename T> OPS_INLINE T combine(const Extra &, T a, T b) { return a OPERATOR b; }
constexpr bool TAKES_PADDING = true;
#else
constexpr bool TAKES_PADDING = false; // a user's function may fail for values that it never expects
#endif

typedef IN Input; // `IN{}` would not compile for a type such as `long long`
constexpr int WARPS = THREADS / 32, ROUND = 32 * VECTOR, CHUNK = ROUND * ROUNDS,
              TILE = CHUNK * WARPS;
constexpr int LEVELS = 7;

// The sum of a run of elements, which may be empty.
template <typename T> struct Run {
  T sum;
  bool full;
  OPS_INLINE T before(const Extra &extra, T x) const { return full ? combine(extra, sum, x) : x; }
  OPS_INLINE void append(const Extra &extra, T x) { sum = before(extra, x), full = true; }
  OPS_INLINE void append(const Extra &extra, Run later) {
    if (later.full) append(extra, later.sum);
  }
};

template <typename T> union Words {
  static constexpr int COUNT = (sizeof(T) + 3) / 4;
  T value;
  u32 at[COUNT];
};

// Another lane's `x`: the one `lane` before this one, or without UP, the one of that number.
template <bool UP, typename T> OPS_INLINE T from_lane(T x, int lane) {
  Words<T> words = {x};
#pragma unroll
  for (int w = 0; w < Words<T>::COUNT; w++)
    words.at[w] = UP ? __shfl_up_sync(ALL_LANES, words.at[w], lane)
                     : __shfl_sync(ALL_LANES, words.at[w], lane);
  return words.value;
}

// Each word of a node holds 32 bits of the sum and a bit that says it is set, so no fence is
// needed.
constexpr int NODE_WORDS = Words<CARRY>::COUNT;

struct Tree {
  const Extra &extra;
  volatile u64 *nodes;

  __device__ volatile u64 *node(int level, u32 index) const {
#pragma unroll 1
    for (int below = 0; below < level; below++) index += gridDim.x >> 5 * below;
    return nodes + NODE_WORDS * (u64)index;
  }

  __device__ void publish(int level, CARRY sum) const {
    const Words<CARRY> words = {sum};
    volatile u64 *const to = node(level, ticket >> 5 * level);
#pragma unroll
    for (int w = 0; w < NODE_WORDS; w++)
      if (threadIdx.x == 0) to[w] = 1ull << 32 | words.at[w];
  }

  // Waits for the earlier siblings of this tile's node at `level`, and adds those that reach
  // `first_tile` or later. All 32 lanes must call it.
  __device__ Run<CARRY> siblings(int level, u32 first_tile) const {
    const u32 own = ticket >> 5 * level, lane = threadIdx.x % 32, index = (own & ~31u) + lane;
    const bool counts = index < own && (index + 1) << 5 * level > first_tile;
    const u32 lanes = __ballot_sync(ALL_LANES, counts);
    const volatile u64 *const from = node(level, index);
    Words<CARRY> words = {};
    for (u32 is_set = !counts; !is_set;) {
      is_set = 1;
#pragma unroll
      for (int w = 0; w < NODE_WORDS; w++) {
        const u64 word = from[w];
        words.at[w] = word, is_set &= word >> 32;
      }
    }
    CARRY sum = words.value;
#pragma unroll
    for (int gap = 1; gap < 32; gap *= 2) {
      const CARRY left = from_lane<true>(sum, gap);
      if ((lanes & lanes << gap) >> lane & 1) sum = combine(extra, left, sum);
    }
    return {from_lane<false>(sum, own - 1), lanes != 0};
  }

  // Publishes each higher node that ends with this tile. Warp 0 calls it, with the tile's sum `own`
  // and the sum `before` of its earlier siblings.
  __device__ void publish_above(CARRY own, Run<CARRY> before, u32 first_tile) const {
    CARRY sum = first_tile < ticket ? before.before(extra, own) : own;
#pragma unroll 1
    for (int level = 1; level < LEVELS && (ticket >> 5 * (level - 1)) % 32 == 31; level++) {
      if (level > 1) sum = siblings(level - 1, first_tile).before(extra, sum);
      publish(level, sum);
    }
  }
};

// Where the rows start within one tile. To fit 32 bits, a row's length is capped at two tiles.
template <bool MANY> struct Rows {
  u32 period, phase, first_tile;

  __device__ Rows(i64 length) {
    const i64 start = (i64)ticket * TILE, done = MANY ? (u64)start % length : start;
    period = min(length, (i64)2 * TILE);
    phase = length <= 2 * TILE || done == 0 ? done : 2 * TILE - min(length - done, (i64)TILE);
    first_tile = MANY ? (u64)(start - done) / TILE : 0;
  }
  // How many elements of the same row come before this position in the tile. For a capped row the
  // count is inexact, but still exceeds `place` if the row started in an earlier tile.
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

// Scans one warp's chunk in place, and gives the sum of its last row. The thread's elements from
// `left` on are padding.
template <bool MANY>
OPS_INLINE SUM scan_chunk(const Extra &extra, SUM (&x)[ROUNDS][VECTOR], const Rows<MANY> &rows,
                          int left) {
  const u32 lane = threadIdx.x % 32, chunk = threadIdx.x / 32 * CHUNK;
  SUM carry = {};
#pragma unroll
  for (int r = 0; r < ROUNDS; r++) {
    auto is_real = [=](int k) { return TAKES_PADDING || r * ROUND + k < left; };
    u32 since[VECTOR] = {rows.since(chunk + r * ROUND + lane * VECTOR)};
#pragma unroll
    for (int k = 1; k < VECTOR; k++) {
      since[k] = rows.next(since[k - 1]);
      if (since[k] > 0 && is_real(k)) x[r][k] = combine(extra, x[r][k - 1], x[r][k]);
    }
    const u32 last = is_real(VECTOR - 1) ? since[VECTOR - 1] : 0;
    SUM sum = x[r][VECTOR - 1];
#pragma unroll
    for (int gap = 1; gap < 32; gap *= 2) {
      const SUM earlier = from_lane<true>(sum, gap);
      if (lane >= gap && last >= gap * VECTOR) sum = combine(extra, earlier, sum);
    }
    if (r > 0 && last >= (lane + 1) * VECTOR) sum = combine(extra, carry, sum);
    SUM before = from_lane<true>(sum, 1);
    if (lane == 0) before = carry;
    carry = from_lane<false>(sum, 31);
#pragma unroll
    for (int k = 0; k < VECTOR; k++)
      if (since[k] > k && (r > 0 || lane > 0) && is_real(k))
        x[r][k] = combine(extra, before, x[r][k]);
  }
  return carry;
}

// The sum of the current row's elements before this warp's chunk. `own` is from scan_chunk.
template <bool MANY>
OPS_INLINE Run<SUM> sum_before(SUM own, const Rows<MANY> &rows, const Tree &tree, int left) {
  __shared__ SUM chunks[WARPS];
  __shared__ Run<CARRY> levels[LEVELS];
  const Extra &extra = tree.extra;
  const u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  if (lane == 0) chunks[warp] = own;
  __syncthreads();

  CARRY tile = {};
  const u32 at_end = rows.since(TILE - 1), at_chunk = rows.since(warp * CHUNK);
  if (warp == 0 && ticket + 1 < gridDim.x) {
    Run<SUM> run = {};
#pragma unroll
    for (int w = 0; w < WARPS; w++)
      if (at_end >= (WARPS - 1 - w) * CHUNK) run.append(extra, chunks[w]);
    tree.publish(0, tile = (CARRY)run.sum);
  }
  Run<SUM> near = {};
#pragma unroll
  for (int w = 0; w < WARPS - 1; w++)
    if (w < warp && at_chunk > (warp - 1 - w) * CHUNK && left > 0) near.append(extra, chunks[w]);
#pragma unroll 1
  for (int level = warp; level < LEVELS; level += WARPS) {
    const auto run = ticket >> 5 * level ? tree.siblings(level, rows.first_tile) : Run<CARRY>{};
    if (lane == 0) levels[level] = run;
    if (level == 0 && ticket + 1 < gridDim.x)
      tree.publish_above(tile, run, at_end >= TILE ? rows.first_tile : ticket);
  }
  __syncthreads();

  Run<CARRY> far = {};
  if (at_chunk > warp * CHUNK) {
#pragma unroll
    for (int level = LEVELS - 1; level >= 0; level--) far.append(extra, levels[level]);
  }
  far.append(extra, {(CARRY)near.sum, near.full});
  return {(SUM)far.sum, far.full};
}

template <bool MANY>
OPS_INLINE void scan_rows(const Extra &extra, OUT *out, const IN *in, i64 count, i64 length,
                          u64 *nodes) {
  const u32 chunk = threadIdx.x / 32 * CHUNK, offset = threadIdx.x % 32 * VECTOR;
  const i64 likely = (i64)blockIdx.x * TILE;
  prefetch(in + likely, min(count - likely, (i64)TILE));
  take_ticket(nodes);
  const i64 start = (i64)ticket * TILE;
  constexpr bool HAS_VECTORS = 16 % sizeof(IN) == 0; // unlike a float3
  const bool whole = HAS_VECTORS && start + TILE <= count;
  const int left = whole ? TILE : (int)min(count - start, (i64)TILE) - (int)(chunk + offset);
  in += start + chunk + offset, out += start + chunk + offset;

  Pack<IN, VECTOR> packs[ROUNDS];
  if (whole) {
#pragma unroll
    for (int r = 0; r < ROUNDS; r++) packs[r] = read<IN, VECTOR>(in + r * ROUND);
  } else {
#pragma unroll
    for (int r = 0; r < ROUNDS; r++) packs[r] = read_part(in + r * ROUND, left - r * ROUND);
  }
  const Rows<MANY> rows(length);
  SUM x[ROUNDS][VECTOR];
#pragma unroll
  for (int i = 0; i < ROUNDS * VECTOR; i++)
    x[i / VECTOR][i % VECTOR] = (SUM)widen(packs[i / VECTOR].at[i % VECTOR]);

  const SUM own = scan_chunk(extra, x, rows, left);
  const Run<SUM> run = sum_before(own, rows, {extra, nodes + TICKET_WORDS}, left);
  const u32 reach = MANY ? (rows.period - rows.since(chunk)) % rows.period : 0;
#pragma unroll
  for (int r = 0; r < ROUNDS; r++) {
    Pack<OUT, VECTOR> pack;
#pragma unroll
    for (int k = 0; k < VECTOR; k++) {
      const bool continues =
          (!MANY || r * ROUND + offset + k < reach) && (TAKES_PADDING || r * ROUND + k < left);
      narrow(pack.at[k], continues ? run.before(extra, x[r][k]) : x[r][k]);
    }
    if (whole) write(out + r * ROUND, pack);
#pragma unroll
    for (int k = 0; k < VECTOR; k++)
      if (!whole && r * ROUND + k < left) out[r * ROUND + k] = pack.at[k];
  }
}

#if ONE_ROW || ROWS
extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS_PER_SM)
    NAME(OUT *out, const IN *in, i64 count, i64 length, u64 *nodes, Extra extra) {
  scan_rows<ROWS>(extra, out, in, count, length, nodes);
}
#elif COLUMNS
// A thread scans `span` rows of one column. If a column takes several threads, a first launch with
// a null `out` stores their sums in `runs`. The caller scans those, and a second launch adds them.
extern "C" __global__ void NAME(OUT *out, const IN *in, CARRY *runs, i64 threads, i64 length,
                                i64 inner, i64 span, i64 count, Extra extra) {
  const i64 id = thread_index();
  if (id >= threads) return;
  const i64 column = id % inner, run = id / inner % count, outer = id / inner / count;
  const i64 kept = (outer * inner + column) * count + run;
  i64 at = (outer * length + run * span) * inner + column;
  Run<CARRY> far = {};
  if (out && run > 0) far.append(extra, runs[kept - 1]);
  for (i64 left = min(span, length - run * span); left > 0; left -= 8, at += 8 * inner) {
    IN x[8];
#pragma unroll
    for (int k = 0; k < 8; k++) x[k] = k < left ? in[at + k * inner] : Input{};
    Run<SUM> earlier = {(SUM)far.sum, far.full}, near = {};
#pragma unroll
    for (int k = 0; k < 8; k++) {
      if (k < left) near.append(extra, (SUM)widen(x[k]));
      if (out && k < left) narrow(out[at + k * inner], earlier.before(extra, near.sum));
    }
    far.append(extra, (CARRY)near.sum);
  }
  if (!out) runs[kept] = far.sum;
}
#elif SHORT
// A thread takes several whole columns, since one would be too few loads to saturate the memory.
extern "C" __global__ void NAME(OUT *out, const IN *in, i64 columns, int length, i64 inner,
                                Extra extra) {
  const i64 first = (i64)blockIdx.x * blockDim.x * SHORT_COLUMNS + threadIdx.x;
  i64 at[SHORT_COLUMNS];
  IN x[SHORT_COLUMNS][SHORT_LENGTH];
#pragma unroll
  for (int c = 0; c < SHORT_COLUMNS; c++) {
    const i64 id = first + c * blockDim.x;
    at[c] = id + (inner == columns ? 0 : id / inner * inner * (length - 1));
#pragma unroll
    for (int k = 0; k < SHORT_LENGTH; k++)
      x[c][k] = id < columns && k < length ? in[at[c] + k * inner] : Input{};
  }
#pragma unroll
  for (int c = 0; c < SHORT_COLUMNS; c++) {
    Run<SUM> run = {};
#pragma unroll
    for (int k = 0; k < SHORT_LENGTH; k++) {
      if (first + c * blockDim.x >= columns || k >= length) continue;
      run.append(extra, (SUM)widen(x[c][k]));
      narrow(out[at[c] + k * inner], run.sum);
    }
  }
}
#endif

} // namespace ops
