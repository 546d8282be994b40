// Stable sorting of rows.
//   SHORT_NAME, COUNT_NAME, PASS_NAME  the kernels' names
//   KEY                                the unsigned type of the same size as the values
//   SIGNED                             whether the values are signed integers
//   INFINITE                           for floats, the bits of infinity; otherwise 0
//   PLACES                             whether the result is the indices, not the values
//   DESCENDING                         whether the greatest values come first
//   SHORT_ROW                          the longest row that is sorted in shared memory
//   SHORT_THREADS, COUNT_THREADS       the block sizes of SHORT_NAME and COUNT_NAME
//   THREADS, BLOCKS_PER_SM             the launch bounds of a radix pass
//   ITEMS, LOOK                        a thread's keys, and how many earlier tiles it reads at once
#include "kernels/common.cuh"

namespace ops {

// Values become unsigned keys of the same order. Every NaN becomes the greatest key. To
// descend, the keys are then inverted.
constexpr KEY TOP = (KEY)1 << (8 * sizeof(KEY) - 1), LAST = (KEY)~0ull;
constexpr KEY INVERT = DESCENDING ? LAST : 0;
constexpr int PASSES = sizeof(KEY);

OPS_INLINE KEY ascending(KEY bits) {
  if (!INFINITE) return SIGNED ? bits ^ TOP : bits;
  if (PLACES && bits == TOP) return TOP; // -0 ties with 0
  return (KEY)(bits & ~TOP) > (KEY)INFINITE ? LAST : bits ^ (bits & TOP ? LAST : TOP);
}

OPS_INLINE KEY encode(KEY bits) { return ascending(bits) ^ INVERT; }

OPS_INLINE KEY decode(KEY key) {
  key ^= INVERT;
  if (!INFINITE) return SIGNED ? key ^ TOP : key;
  return key ^ (key & TOP ? TOP : LAST);
}

// Short rows go through a bitonic network in shared memory, several to a block. Their indices
// break ties, which makes it stable.
extern "C" __global__ void __launch_bounds__(SHORT_THREADS)
    SHORT_NAME(KEY *sorted, i64 *places, const KEY *in, i64 rows, int length, int bits, i64 base) {
  __shared__ KEY keys[SHORT_ROW];
  __shared__ unsigned short from[PLACES ? SHORT_ROW : 1];
  const int padded = 1 << bits, most = SHORT_ROW >> bits;
  const i64 first = (i64)blockIdx.x * most;
  const int slots = (int)min(rows - first, (i64)most) << bits;
  for (int slot = threadIdx.x; slot < slots; slot += blockDim.x) {
    const int place = slot & (padded - 1);
    keys[slot] = place < length ? encode(in[(first + (slot >> bits)) * length + place]) : LAST;
    if (PLACES) from[slot] = place;
  }
  for (int run = 2; run <= padded; run *= 2) {
    for (int gap = run / 2; gap > 0; gap /= 2) {
      __syncthreads();
#pragma unroll 1
      for (int pair = threadIdx.x; pair < slots / 2; pair += blockDim.x) {
        const int low = 2 * pair - (pair & (gap - 1)),
                  high = low ^ (2 * gap == run ? run - 1 : gap);
        const KEY a = keys[low], b = keys[high];
        if (a < b || (a == b && (!PLACES || from[low] < from[high]))) continue;
        keys[low] = b, keys[high] = a;
        if (PLACES) {
          const unsigned short place = from[low];
          from[low] = from[high], from[high] = place;
        }
      }
    }
  }
  __syncthreads();
  for (int slot = threadIdx.x; slot < slots; slot += blockDim.x) {
    const int place = slot & (padded - 1);
    const i64 to = (first + (slot >> bits)) * length + place;
    if (place >= length) continue;
    if (PLACES)
      places[to] = from[slot] + base;
    else
      sorted[to] = decode(keys[slot]);
  }
}

// Long rows take a radix sort that reads and writes each key once for each of its bytes, after
// Adinets and Merrill's Onesweep. A first kernel counts the digits of all passes. In a pass, each
// tile publishes its own counts, and adds those of earlier tiles until one has a running total.
constexpr int DIGITS = 256;
constexpr int WARPS = THREADS / 32, TILE = THREADS * ITEMS;
// A status word has a count in its low TAG bits, and a tag above them: 2 * pass + 1 if the count is
// the tile's own, and 2 * pass + 2 if it is a running total.
constexpr int TAG = 56;

OPS_INLINE u32 digit_of(KEY key, int pass) {
  if constexpr (sizeof(KEY) == 8)
    return (key >> 8 * pass) & 255;
  else
    return __byte_perm(key, 0, 0x4440 + pass);
}

// The lanes whose digit equals this lane's.
OPS_INLINE u32 peers_of(u32 digit) {
  u32 peers = ALL_LANES;
#pragma unroll
  for (int bit = 0; bit < 8; bit++) {
    u32 same;
    // Only the first instruction reads the inputs, so the output may share a register with them.
    asm volatile("{ .reg .pred set; and.b32 %0, %1, %2; setp.ne.u32 set, %0, 0;"
                 "vote.sync.ballot.b32 %0, set, -1; @!set not.b32 %0, %0; }"
                 : "=r"(same)
                 : "r"(digit), "r"(1u << bit));
    peers &= same;
  }
  return peers;
}

// An exclusive scan over the first DIGITS threads. All the block's threads must call it.
template <typename T> OPS_INLINE T sum_before(T value) {
  __shared__ T warps[DIGITS / 32];
  const u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  T sum = value;
  if (threadIdx.x < DIGITS) {
    sum = warp_running_sum(value);
    if (lane == 31) warps[warp] = sum;
  }
  __syncthreads();
  if (threadIdx.x < DIGITS) {
#pragma unroll
    for (int w = 0; w < DIGITS / 32 - 1; w++)
      if (w < warp) sum += warps[w];
  }
  return sum - value;
}

// Decoupled look-back: gives the position in the row of this tile's first key that has this
// thread's digit. `status` points to the tile's own status word for that digit.
OPS_INLINE u64 look_back(const volatile u64 *status, u32 tile, u32 own_tag) {
  u64 sum = 0;
  for (u32 back = 1;;) {
    u64 words[LOOK];
#pragma unroll
    for (int k = 0; k < LOOK; k++) words[k] = status[-(i64)min(back + k, tile) * DIGITS];
#pragma unroll
    for (int k = 0; k < LOOK; k++) {
      const u32 tag = words[k] >> TAG;
      if (tag < own_tag) break;
      sum += words[k], back++;
      if (tag > own_tag) return sum & ((1ull << TAG) - 1);
    }
  }
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS_PER_SM)
    PASS_NAME(KEY *keys_out, i64 *places_out, const KEY *keys_in, const i64 *places_in, u64 *counts,
              i64 length, u32 tiles, int pass, int last_pass, i64 base) {
  __shared__ u32 next[WARPS][DIGITS]; // first each warp's counts, then where its next key goes
  __shared__ int shared_pass;
  __shared__ i64 shifts[DIGITS]; // from an index in the sorted tile to one in the array
  __shared__ union {
    KEY keys[TILE];
    i64 places[PLACES ? TILE : 1];
  } staged;
  const u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32, digit = threadIdx.x;
  u64 *statuses = counts + (u64)(gridDim.x / tiles) * PASSES * DIGITS;
  const i64 likely = (i64)(blockIdx.x % tiles) * TILE;
  prefetch(keys_in + blockIdx.x / tiles * length + likely, min(length - likely, (i64)TILE));
  take_ticket(statuses + (u64)gridDim.x * DIGITS + pass);
  const u32 row = ticket / tiles, tile = ticket - row * tiles;
  const int own = warp * 32 * ITEMS + lane, valid = min(length - (i64)tile * TILE, (i64)TILE);
  const i64 place = (i64)tile * TILE + own, start = row * length + place;

  // Keys past the row's end have the last digit, so they sort to the tile's end.
  KEY keys[ITEMS];
  if (valid == TILE) {
#pragma unroll
    for (int k = 0; k < ITEMS; k++) keys[k] = keys_in[start + 32 * k];
  } else {
    // No float descends to the key LAST, but that of 0 ends in the same digit.
    const KEY filler = pass > 0 ? LAST : DESCENDING && INFINITE ? 0 : decode(LAST);
#pragma unroll
    for (int k = 0; k < ITEMS; k++)
      keys[k] = own + 32 * k < valid ? keys_in[start + 32 * k] : filler;
  }
#pragma unroll
  for (int d = 0; d < DIGITS; d += 32) next[warp][d + lane] = 0;
  if (threadIdx.x == 0) shared_pass = pass;
  if (pass == 0) {
#pragma unroll
    for (int k = 0; k < ITEMS; k++) keys[k] = encode(keys[k]);
  }
  __syncwarp();
#pragma unroll
  for (int k = 0; k < ITEMS; k++) atomicAdd(&next[warp][digit_of(keys[k], pass)], 1);
  __syncthreads();

  const u32 own_tag = 2 * pass + 1;
  volatile u64 *status = statuses + (u64)ticket * DIGITS + digit;
  u32 count = 0, earlier[WARPS];
  if (digit < DIGITS) {
#pragma unroll
    for (int w = 0; w < WARPS; w++) earlier[w] = count, count += next[w][digit];
    if (tile > 0) *status = (u64)own_tag << TAG | count;
  }
  u64 before = 0;
  if (tile == 0) {
    before = sum_before(digit < DIGITS ? counts[((u64)row * PASSES + pass) * DIGITS + digit] : 0);
    if (digit < DIGITS) *status = (u64)(own_tag + 1) << TAG | (before + count);
  }
  const u32 first = sum_before(count);
  if (digit < DIGITS) {
#pragma unroll
    for (int w = 0; w < WARPS; w++) next[w][digit] = first + earlier[w];
  }
  __syncthreads();

  // Makes the compiler compute the digits again. It would keep those from above, and spill.
  pass = *(volatile int *)&shared_pass;
  u32 ranks[ITEMS];
#pragma unroll
  for (int k = 0; k < ITEMS; k++) {
    const u32 peers = peers_of(digit_of(keys[k], pass));
    u32 *slot = &next[warp][digit_of(keys[k], pass)];
    ranks[k] = *slot + __popc(peers & ((1u << lane) - 1));
    __syncwarp();
    if (peers >> lane == 1) *slot = ranks[k] + 1;
    __syncwarp();
    staged.keys[ranks[k]] = keys[k];
  }
  if (digit < DIGITS) {
    if (tile > 0) {
      status = statuses + (u64)ticket * DIGITS + digit; // keeping it from above would spill
      before = look_back(status, tile, own_tag);
      *status = (u64)(own_tag + 1) << TAG | (before + count);
    }
    shifts[digit] = row * length + (i64)before - first;
  }
  __syncthreads();

#pragma unroll
  for (int k = 0; k < ITEMS; k++) {
    const int rank = k * THREADS + threadIdx.x;
    const KEY key = keys[k] = staged.keys[rank];
    if (rank < valid && (!PLACES || keys_out))
      keys_out[shifts[digit_of(key, pass)] + rank] = pass == last_pass ? decode(key) : key;
  }
  if constexpr (PLACES) {
    __syncthreads();
#pragma unroll
    for (int k = 0; k < ITEMS; k++)
      if (own + 32 * k < valid)
        staged.places[ranks[k]] = pass == 0 ? place + 32 * k + base : places_in[start + 32 * k];
    __syncthreads();
#pragma unroll
    for (int k = 0; k < ITEMS; k++) {
      const int rank = k * THREADS + threadIdx.x;
      if (rank < valid) places_out[shifts[digit_of(keys[k], pass)] + rank] = staged.places[rank];
    }
  }
}

// `counts` has a histogram of digits for each row and pass, then each tile's status words, and then
// each pass's counter of tickets.
extern "C" __global__ void __launch_bounds__(COUNT_THREADS)
    COUNT_NAME(u64 *counts, const KEY *in, i64 length, i64 span, unsigned parts) {
  constexpr int STEP = COUNT_THREADS, BATCH = 8;
  __shared__ u32 found[PASSES * DIGITS];
  for (int i = threadIdx.x; i < PASSES * DIGITS; i += STEP) found[i] = 0;
  __syncthreads();
  const u32 row = blockIdx.x / parts;
  const i64 first = (blockIdx.x - row * parts) * span;
  const int count = min(span, length - first);
  in += row * length + first;
  for (int i = threadIdx.x; i < count; i += BATCH * STEP) {
    KEY bits[BATCH];
#pragma unroll
    for (int k = 0; k < BATCH; k++) bits[k] = in[min(i + k * STEP, count - 1)];
#pragma unroll
    for (int k = 0; k < BATCH; k++) {
      const KEY key = encode(bits[k]);
      if (i + k * STEP >= count) break;
#pragma unroll
      for (int pass = 0; pass < PASSES; pass++)
        atomicAdd(&found[pass * DIGITS + digit_of(key, pass)], 1);
    }
  }
  __syncthreads();
  for (int i = threadIdx.x; i < PASSES * DIGITS; i += STEP)
    if (found[i]) atomicAdd(&counts[(u64)row * PASSES * DIGITS + i], (u64)found[i]);
}

} // namespace ops
