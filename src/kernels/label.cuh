// Numbers the connected objects of a picture, by union-find. Each pixel points to an earlier one of
// its object, so an object's root is its first pixel. The kernels run in the order below, with a
// thread for each pixel, and the caller scans `counts` before the last. No block waits for another.
//   INDEX  a signed type that holds the number of pixels
#include "kernels/pixels.cuh"

namespace ops {

// Halves the path on the way. Other threads may be changing it, but every value that a pointer has
// ever had is a pixel of the same object, so a stale one only makes the way longer.
OPS_INLINE INDEX find_root(volatile INDEX *parents, INDEX i) {
  for (INDEX parent; (parent = parents[i]) != i;) {
    const INDEX grandparent = parents[parent];
    if (grandparent == parent) return parent;
    parents[i] = grandparent, i = grandparent;
  }
  return i;
}

OPS_INLINE int swap_if(int *at, int old, int value) { return atomicCAS(at, old, value); }
OPS_INLINE i64 swap_if(i64 *at, i64 old, i64 value) { return atomicCAS((u64 *)at, old, value); }

// Hangs the later root under the earlier. The swap fails if it has stopped being a root.
OPS_INLINE void unite(INDEX *parents, INDEX a, INDEX b) {
  while ((a = find_root(parents, a)) != (b = find_root(parents, b))) {
    const INDEX later = max(a, b);
    a = min(a, b), b = swap_if(parents + later, later, a);
    if (b == later) return;
  }
}

// Points each pixel at the start of its run in the row, as far as its warp sees; -1 is background.
extern "C" __global__ void label_runs(INDEX *parents, const Truth *in, i64 count, INDEX width,
                                      INDEX channels) {
  const i64 i = thread_index();
  const int lane = threadIdx.x % 32;
  const bool is_set = i < count && widen(in[i]);
  const u32 set = __ballot_sync(ALL_LANES, is_set);
  const bool goes_on = channels == 1 && (set << 1 >> lane & 1) && (INDEX)i % width != 0;
  const u32 starts = __ballot_sync(ALL_LANES, !goes_on);
  if (i < count) parents[i] = is_set ? i - __clz(starts << 31 - lane) : -1;
}

// Unites each pixel with its neighbours to the left and above, unless the pixel to its left does
// so.
extern "C" __global__ void label_unite(INDEX *parents, const Truth *in, i64 count, INDEX height,
                                       INDEX width, INDEX channels, int wraps, int diagonals) {
  if (thread_index() >= count || !widen(in[thread_index()])) return;
  const INDEX i = thread_index(), pitch = width * channels, y = i / pitch, along = i - y * pitch;
  const bool is_first = along < channels, is_last = along >= pitch - channels;
  const INDEX up = y > 0 ? -pitch : (height - 1) * pitch;
  const INDEX left = is_first ? pitch - channels : -channels;
  const INDEX right = is_last ? channels - pitch : channels;
  const bool has_left = wraps || !is_first, has_right = wraps || !is_last;
  const auto is_set = [&](INDEX offset) { return widen(in[i + offset]); };

  const bool left_set = has_left && is_set(left);
  if (left_set && (channels > 1 || is_first || threadIdx.x % 32 == 0)) unite(parents, i, i + left);
  if (y == 0 && !wraps) return;
  const bool corner_set = has_left && is_set(up + left);
  if (is_set(up)) {
    if (is_first || !left_set || !corner_set) unite(parents, i, i + up);
  } else if (diagonals) {
    if (corner_set && !left_set) unite(parents, i, i + up + left);
    if (has_right && is_set(up + right)) unite(parents, i, i + up + right);
  }
}

// For each 32 pixels, a bit for each that is a root, and how many those are.
extern "C" __global__ void label_count(u32 *roots, u64 *counts, const INDEX *parents, i64 count) {
  const i64 i = thread_index();
  const u32 bits = __ballot_sync(ALL_LANES, i < count && parents[i] == i);
  if (i < count && i % 32 == 0) roots[i / 32] = bits, counts[i / 32] = __popc(bits);
}

// `ends` has the running sums of the counts.
extern "C" __global__ void label_number(INDEX *out, volatile INDEX *parents, const u32 *roots,
                                        const u64 *ends, i64 count) {
  const i64 i = thread_index();
  if (i >= count) return;
  const INDEX root = parents[i] < 0 ? -1 : find_root(parents, i);
  out[i] = root < 0 ? 0 : ends[root / 32] - __popc(roots[root / 32] >> root % 32 >> 1);
}

} // namespace ops
