// What a fused kernel is made of. lua/cudalua/ops/fuse.lua writes the kernel, and
// runtime/fusion/form.h explains most of these macros.
//   SLOTS                  the number of layouts; arrays with the same strides share one
//   STRIDES, LOOP_STRIDES  each layout's stride along VECTOR_AXIS and the loop axis, or -1
//   INNER_AXES, OUTER_AXES, LOOP_EXTENT, LOOP_WIDTH, LANES, SPLIT, STAGED
//   VECTOR_AXIS, WIDTH, GAP, RAGGED, SCATTERED
// Reductions accumulate in the order of reduce.cuh, and so give the same bits.
#define THREADS FUSED_THREADS
#include "kernels/axes.cuh"
#include "kernels/dtypes.cuh"
#include "kernels/extended.cuh" // here, or reducers.cuh would put it in one reducer's namespace
#include "kernels/lanes.cuh"

#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < count; i++)

namespace ops {

// A thread takes WIDTH elements at a time: of WIDTH rows, or of one row.
constexpr int ROW_WIDTH = VECTOR_AXIS < INNER_AXES ? 1 : WIDTH, STEP_WIDTH = WIDTH / ROW_WIDTH;

__device__ constexpr int known_stride(int slot) {
  constexpr int strides[] = {STRIDES};
  return strides[slot];
}

__device__ constexpr int known_loop_stride(int slot) {
  constexpr int strides[] = {LOOP_STRIDES};
  return strides[slot];
}

// The N elements that a thread takes together. Only the first `count` exist.
template <int N> struct Place {
  Offsets at[N];
  int count;
  i64 index; // of the first, within its row
  OPS_INLINE bool has(int k) const { return !RAGGED || N == 1 || k < count; }
};

OPS_INLINE Offsets along(Offsets at, const Axes &axes, int axis, i64 steps) {
  EACH(s, SLOTS) {
    const bool is_known = axis == VECTOR_AXIS && known_stride(s) >= 0;
    at.of[s] += steps * (is_known ? known_stride(s) : axes.at[axis].stride[s]);
  }
  return at;
}

// Takes the index along one of the axes before `end` out of a row-major index.
OPS_INLINE u64 take_index(u64 &place, const Axes &axes, int axis, int end) {
  if (axis + 1 == end) return place;
  const u64 whole = place;
  place = divide(whole, axes.at[axis].divisor);
  return whole - place * axes.at[axis].divisor.extent;
}

struct Thread {
  Place<ROW_WIDTH> row;
  u32 lane, lanes, split;
  OPS_INLINE bool stores_row() const { return row.count && !lane && !split; }
};

OPS_INLINE Thread find_thread(const FusedPlan &plan, const Axes &axes) {
  Thread thread = {};
  u64 column = thread_index();
  if (INNER_AXES) {
    const u32 minor = LANES ? LANES : plan.rows.width;
    const u32 high = threadIdx.x / minor, low = threadIdx.x - high * minor;
    thread.lanes = LANES ? LANES : plan.rows.lanes;
    thread.lane = LANES ? low : high;
    thread.split = SPLIT ? blockIdx.x / plan.rows.groups : 0;
    column = (u64)(blockIdx.x - thread.split * plan.rows.groups) * plan.rows.width;
    column += LANES ? high : low;
  }
  Place<ROW_WIDTH> &row = thread.row;
  row.count = column < plan.rows.columns ? ROW_WIDTH : 0;
  EACH(a, OUTER_AXES) {
    u64 index = take_index(column, axes, INNER_AXES + a, INNER_AXES + OUTER_AXES);
    if (INNER_AXES + a == VECTOR_AXIS && ROW_WIDTH > 1) {
      index = index / GAP * (GAP * ROW_WIDTH) + index % GAP;
      const i64 left = (plan.extent - (i64)index + GAP - 1) / GAP;
      if (RAGGED) row.count = max(min(left, (i64)row.count), 0ll);
    }
    row.at[0] = along(row.at[0], axes, INNER_AXES + a, index);
  }
  EACH(k, ROW_WIDTH) row.at[k] = along(row.at[0], axes, VECTOR_AXIS, k * GAP);
  return thread;
}

// The index in its row of the first element of a thread's step number `n`.
OPS_INLINE i64 step_index(const Thread &thread, const FusedPlan &plan, u32 n) {
  const u32 batch = n / REDUCE_BATCH * (SPLIT ? plan.rows.splits : 1) + thread.split;
  const i64 first = (i64)batch * (REDUCE_BATCH * thread.lanes) + thread.lane;
  return (first + n % REDUCE_BATCH * thread.lanes) * STEP_WIDTH;
}

// The place of step `n + u`, where either both are in one batch, or the rows are not split.
OPS_INLINE Place<WIDTH> find_step(const Thread &thread, const FusedPlan &plan, const Axes &axes,
                                  u32 n, int u) {
  Place<WIDTH> step;
  step.index = step_index(thread, plan, n) + u * thread.lanes * STEP_WIDTH;
  const i64 left = plan.rows.length - step.index;
  step.count = !thread.row.count || left <= 0 ? 0 : RAGGED && left < WIDTH ? left : WIDTH;
  if (ROW_WIDTH > 1) step.count = left <= 0 ? 0 : thread.row.count;
  EACH(k, WIDTH) {
    u64 place = step.index + (SCATTERED > 1 ? k : 0);
    step.at[k] = thread.row.at[k % ROW_WIDTH];
    bool carries = false;
    EACH(a, INNER_AXES) {
      const u64 index = take_index(place, axes, a, INNER_AXES);
      step.at[k] = along(step.at[k], axes, a, index);
      if (SCATTERED == 1 && a == 0 && k > 0) carries = index + k >= axes.at[0].divisor.extent;
    }
    if (SCATTERED < 2) step.at[k] = along(step.at[k], axes, 0, k % STEP_WIDTH);
    if (carries)
      step.at[k] = along(along(step.at[k], axes, 1, 1), axes, 0, -axes.at[0].divisor.extent);
  }
  return step;
}

// The most of N adjacent elements that one instruction moves.
template <typename T, int N> constexpr int PIECE = N * sizeof(T) > 16 ? 16 / sizeof(T) : N;

template <typename T, typename V, int N> OPS_INLINE void load_run(V (&to)[N], const char *from) {
  constexpr int P = PIECE<T, N>;
  EACH(i, N / P) {
    const Pack<T, P> pack = read<T, P>(from + i * P * sizeof(T));
    EACH(k, P) to[i * P + k] = widen(pack.at[k]);
  }
}

template <typename T, int SLOT, typename V, int N>
OPS_INLINE void load(V (&to)[N], const char *from, const Place<N> &place) {
  if (known_stride(SLOT) > 0 && place.has(N - 1))
    return load_run<T>(to, from + place.at[0].of[SLOT]);
  EACH(k, N) {
    const int own = known_stride(SLOT) == 0 ? 0 : k;
    to[k] = place.has(own) ? widen(*(const T *)(from + place.at[own].of[SLOT])) : V();
  }
}

// Loads the elements from `first` on along the loop axis.
template <typename T, int SLOT, typename V>
OPS_INLINE void load_loop(V (&to)[LOOP_WIDTH], const char *from, const Offsets &at,
                          const Axes &axes, int first) {
  from += at.of[SLOT];
  if (known_loop_stride(SLOT) > 0) return load_run<T>(to, from + first * sizeof(T));
  const i64 stride = axes.at[(INNER_AXES + OUTER_AXES) % ARRAY_MAX_AXES].stride[SLOT];
  EACH(i, LOOP_WIDTH) to[i] = widen(*(const T *)(from + (first + i) * stride));
}

template <typename T, int SLOT, typename V, int N>
OPS_INLINE void store(char *to, const V (&from)[N], const Place<N> &place) {
  if (known_stride(SLOT) > 0 && place.has(N - 1)) {
    constexpr int P = PIECE<T, N>;
    EACH(i, N / P) {
      Pack<T, P> pack;
      EACH(k, P) narrow(pack.at[k], from[i * P + k]);
      write(to + place.at[0].of[SLOT] + i * P * sizeof(T), pack);
    }
    return;
  }
  EACH(k, N) if (place.has(k)) narrow(*(T *)(to + place.at[k].of[SLOT]), from[k]);
}

#if STAGED
// Room for the rows of half a warp, or of a whole one if they are short enough.
OPS_INLINE void *staging() {
  __shared__ u64 rooms[THREADS / 32][STAGED < 16 ? 32 * (STAGED | 1) : 16 * 33];
  return rooms[threadIdx.x / 32];
}

// Stores the rows of a warp, one of STAGED elements from each thread. An odd pitch spreads them
// over the banks of shared memory.
template <typename T, typename V, int STEPS>
OPS_INLINE void store_rows(char *to, const V (&from)[STEPS][WIDTH], const FusedPlan &plan) {
  constexpr int PITCH = STAGED | 1, ROWS = 32 * PITCH * sizeof(T) > 16 * 33 * 8 ? 16 : 32;
  T *room = (T *)staging();
  const int lane = threadIdx.x % 32;
  EACH(round, 32 / ROWS) {
    const i64 first = thread_index() - lane + round * ROWS;
    if (lane / ROWS == round && thread_index() < plan.rows.columns)
      EACH(i, STAGED) narrow(room[lane % ROWS * PITCH + i], from[i / WIDTH][i % WIDTH]);
    __syncwarp();
    const int count = max(min(plan.rows.columns - first, (i64)ROWS), 0ll) * STAGED;
    EACH(j, (ROWS * STAGED + 31) / 32) {
      const int i = j * 32 + lane;
      if (i < count) ((T *)to)[first * STAGED + i] = room[i + i / STAGED * (PITCH - STAGED)];
    }
    __syncwarp();
  }
}
#endif

// The state of another thread of the warp.
template <typename State> OPS_INLINE State shuffle(const State &state, u32 source) {
  u32 words[(sizeof(State) + 3) / 4] = {};
  memcpy(words, &state, sizeof state);
  EACH(i, sizeof words / 4) words[i] = __shfl_sync(ALL_LANES, words[i], source);
  State other;
  memcpy(&other, words, sizeof other);
  return other;
}

// Merges each run of COUNT threads of a warp into the first, in the order of merge_lanes.
template <int COUNT, typename State> OPS_INLINE void merge_warp(State &state) {
#pragma unroll
  for (int gap = 1; gap < COUNT; gap *= 2) state.merge({}, shuffle(state, threadIdx.x + gap));
}

// Gives the reduction's result to every thread of a row. With STAGE and ID, each call has
// shared memory of its own.
template <int STAGE, int ID, typename T, typename Extra, typename State, typename V>
OPS_INLINE void finish(V (&to)[ROW_WIDTH], State (&states)[ROW_WIDTH], const Thread &thread,
                       const FusedPlan &plan, i64 base, char *partials, int slot) {
  EACH(r, ROW_WIDTH) {
    State state[] = {states[r]};
    if constexpr (LANES == 0) {
      __syncthreads();
      merge_lanes(Extra(), plan.rows, thread.lane, state);
    } else {
      merge_warp < LANES<32 ? LANES : 32>(state[0]);
    }
    if constexpr (LANES > 32) {
      __shared__ State of_warps[THREADS / 32];
      constexpr int WARPS = LANES > 32 ? LANES / 32 : 1; // a 0 draws a warning even where unused
      if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = state[0];
      __syncthreads();
      state[0] = of_warps[threadIdx.x / (32 * WARPS) * WARPS + threadIdx.x % WARPS];
      merge_warp<WARPS>(state[0]);
    }
    if constexpr (SPLIT) {
      if (thread.row.count && !thread.lane)
        ((State *)partials)[thread.split * plan.results + thread.row.at[r].of[slot]] = state[0];
      continue;
    }
    to[r] = round_to<T>(state[0].finish(plan.rows.length, base));
    if constexpr (LANES > 1) to[r] = shuffle(to[r], threadIdx.x % 32 & ~(LANES - 1));
    if constexpr (LANES == 0 && !SPLIT) {
      __shared__ V of_rows[THREADS];
      if (!thread.lane) of_rows[threadIdx.x] = to[r];
      __syncthreads();
      to[r] = of_rows[threadIdx.x - thread.lane * plan.rows.width];
    }
  }
}

} // namespace ops
