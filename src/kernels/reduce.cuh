// Reduces the values of `apply`. Include it after operands.cuh. runtime/ops/reduce.c launches it.
// Which elements a thread takes, and the order of merges, never depend on timing. So the same
// input always gives the same bits.
//   NAME                    the prefix of the kernels' names
//   REDUCER, STATE_BYTES    a struct of reducers.cuh, and a bound on its size
//   ALONG_AXES              1 if it will ever reduce one axis of several, else 0
//   AXES_APART              whether it takes vectors along several axes, with a kept one between
//   THREADS, BLOCKS_PER_SM  the launch bounds
//   VECTOR, ACROSS_VECTOR   the elements that one instruction loads, along and across the axis
// fused.cuh accumulates in the same order, so change them together.
#include "kernels/lanes.cuh"
#include "kernels/reducers.cuh"

namespace ops {

typedef REDUCER State;
static_assert(sizeof(State) <= STATE_BYTES, "the runtime allocates too little for a state");

// Accumulates COUNT steps that are `stride` apart. The modes without vectors skip the steps that
// are `left` or more after the first. All the loads are issued before any is used.
template <ReduceMode MODE, int COUNT, int RESULTS>
OPS_INLINE void take_steps(const Operands &operands, const Extra &extra, const Axes &axes,
                           const ReducePlan &plan, const Offsets &origin, i64 column, i64 first,
                           int stride, int left, State (&states)[RESULTS]) {
  auto is_taken = [=](int u) {
    return MODE == REDUCE_ALONG || MODE == REDUCE_ACROSS || u * stride < left;
  };
  if constexpr (MODE == REDUCE_PARTIALS) {
    State partials[COUNT];
#pragma unroll
    for (int u = 0; u < COUNT; u++)
      if (is_taken(u))
        partials[u] = ((State *)plan.partials)[(first + u * stride) * plan.columns + column];
#pragma unroll
    for (int u = 0; u < COUNT; u++)
      if (is_taken(u)) states[0].merge(extra, partials[u]);
  } else {
    constexpr int N = MODE == REDUCE_ALONG ? VECTOR : RESULTS;
    Values<N> values[COUNT];
    if ((MODE == REDUCE_STRIDED || (MODE == REDUCE_ALONG && AXES_APART)) &&
        plan.last_reduced_axis > 0) {
#pragma unroll
      for (int u = 0; u < COUNT; u++) {
        const Offsets at =
            locate(origin, axes, 0, plan.last_reduced_axis, (first + u * stride) * N);
        if (is_taken(u)) values[u] = load<N>(operands, at);
      }
    } else {
#pragma unroll
      for (int u = 0; u < COUNT; u++) {
        const i64 step = first + u * stride;
        const Offsets at = MODE == REDUCE_ALONG ? advance(origin, step * N)
                                                : stepped(origin, axes.at[0].stride, step);
        if (is_taken(u)) values[u] = load<N>(operands, at);
      }
    }
#pragma unroll
    for (int u = 0; u < COUNT; u++) {
#pragma unroll
      for (int k = 0; k < N; k++) {
        i64 index = MODE == REDUCE_ALONG ? (first + u * stride) * N + k : first + u * stride;
        if (is_taken(u))
          states[k % RESULTS].absorb(extra, evaluate(operands, extra, values[u], k, index), index);
      }
    }
  }
}

template <int RESULTS> OPS_INLINE void settle(State (&states)[RESULTS]) {
#pragma unroll
  for (int r = 0; r < RESULTS; r++) states[r].settle();
}

template <ReduceMode MODE, int RESULTS>
OPS_INLINE void take_run(const Operands &operands, const Extra &extra, const Axes &axes,
                         const ReducePlan &plan, const Offsets &origin, i64 column, u32 split,
                         u32 lane, State (&states)[RESULTS]) {
  constexpr bool VECTORS = MODE == REDUCE_ALONG || MODE == REDUCE_ACROSS;
  constexpr int COUNT = MODE == REDUCE_PARTIALS ? 2 : REDUCE_BATCH;
  // The blocks that share a column are interleaved, so that together they read memory in order.
  i64 step = (i64)split * plan.lanes * COUNT + lane, end = plan.steps;
  int stride = plan.lanes, hop = stride * COUNT * plan.splits;
  if (State::IN_SEQUENCE) {
    const i64 share = (end + stride * plan.splits - 1) / (stride * plan.splits);
    step = (split * stride + lane) * share, end = min(end, step + share);
    stride = 1, hop = COUNT;
  }
#pragma unroll 1
  for (; step + (VECTORS ? (COUNT - 1) * stride : 0) < end; step += hop) {
    take_steps<MODE, COUNT>(operands, extra, axes, plan, origin, column, step, stride,
                            min(end - step, (i64)hop), states);
    if (MODE != REDUCE_PARTIALS) settle(states);
  }
#pragma unroll 1
  for (; VECTORS && step < end; step += stride)
    take_steps<MODE, 1>(operands, extra, axes, plan, origin, column, step, stride, 1, states);
  // The elements after the last whole vector count as one more step.
  const bool is_last = split + 1 == plan.splits && lane + 1 == plan.lanes;
  const bool takes_tail = MODE == REDUCE_ALONG && (State::IN_SEQUENCE ? is_last : step == end);
#pragma unroll 1
  for (i64 index = plan.steps * VECTOR; takes_tail && index < plan.length; index++) {
    VALUE x = evaluate(operands, extra, load<1>(operands, advance(origin, index)), 0, index);
    states[0].absorb(extra, x, index);
  }
  if (VECTORS) settle(states);
}

template <ReduceMode MODE>
OPS_INLINE void reduce(const Operands &operands, const Extra &extra, const ReducePlan &plan,
                       const Axes &axes, u32 block) {
  constexpr int RESULTS = MODE == REDUCE_ACROSS ? ACROSS_VECTOR : 1;
  const u32 minor = plan.lanes_adjacent ? plan.lanes : plan.width;
  const u32 high = threadIdx.x / minor, low = threadIdx.x - high * minor;
  const u32 lane = plan.lanes_adjacent ? low : high, split = block / plan.groups;
  const i64 column =
      (i64)(block - split * plan.groups) * plan.width + (plan.lanes_adjacent ? high : low);
  Offsets origin = {};
  if (plan.last_axis > plan.last_reduced_axis)
    origin = locate({}, axes, plan.last_reduced_axis + 1, plan.last_axis, column * RESULTS);

  State states[RESULTS] = {};
#pragma unroll
  for (int r = 0; r < RESULTS; r++) states[r].start();
  if (column < plan.columns)
    take_run<MODE>(operands, extra, axes, plan, origin, column, split, lane, states);
  merge_lanes(extra, plan, lane, states);
  if (column >= plan.columns || lane > 0) return;

  Pack<OUT, RESULTS> results;
#pragma unroll
  for (int r = 0; r < RESULTS; r++) {
    if (plan.splits > 1)
      ((State *)plan.partials)[(split * plan.columns + column) * RESULTS + r] = states[r];
    else
      narrow(results.at[r], states[r].finish(plan.length, plan.base));
  }
  if (plan.splits == 1) write(operands.out + origin.of[0], results);
}

// A thread takes several whole columns, since one would be too few loads to saturate the memory.
OPS_INLINE void reduce_short(const Operands &operands, const Extra &extra, const ReducePlan &plan,
                             const Axes &axes) {
  const i64 first = (i64)blockIdx.x * THREADS * REDUCE_SHORT_COLUMNS + threadIdx.x;
  const int steps = plan.steps;
  Values<1> values[REDUCE_SHORT_COLUMNS][REDUCE_SHORT_STEPS];
#pragma unroll
  for (int c = 0; c < REDUCE_SHORT_COLUMNS; c++) {
    const Offsets origin =
        stepped({}, axes.at[1].stride, min(first + c * THREADS, plan.columns - 1));
#pragma unroll
    for (int step = 0; step < REDUCE_SHORT_STEPS; step++)
      if (step < steps)
        values[c][step] = load<1>(operands, stepped(origin, axes.at[0].stride, step));
  }
#pragma unroll
  for (int c = 0; c < REDUCE_SHORT_COLUMNS; c++) {
    State state = {};
    state.start();
#pragma unroll
    for (int step = 0; step < REDUCE_SHORT_STEPS; step++)
      if (step < steps)
        state.absorb(extra, evaluate(operands, extra, values[c][step], 0, step), step);
    state.settle();
    Pack<OUT, 1> result;
    narrow(result.at[0], state.finish(steps, plan.base));
    const i64 column = first + c * THREADS;
    if (column < plan.columns) write(operands.out + column * axes.at[1].stride[0], result);
  }
}

// True in the last block to finish, which then merges the partial results. Thread 0 must have
// written this block's. The block counter's upper half is the launch's generation (`epoch`), so it
// needs no reset, even after a launch that was aborted.
OPS_INLINE bool arrives_last(const ReducePlan &plan) {
  __shared__ bool is_last;
  if (threadIdx.x == 0) {
    __threadfence();
    atomicMax(plan.arrivals, plan.epoch);
    is_last = atomicAdd(plan.arrivals, 1) == plan.epoch + plan.splits - 1;
    __threadfence();
  }
  __syncthreads();
  return is_last;
}

template <ReduceMode MODE>
OPS_INLINE void run(const Operands &operands, const Extra &extra, const ReducePlan &plan,
                    const Axes &axes) {
  if constexpr (MODE == REDUCE_SHORT)
    reduce_short(operands, extra, plan, axes);
  else
    reduce<MODE>(operands, extra, plan, axes, blockIdx.x);
  if constexpr (MODE == REDUCE_ALONG) {
    if (!plan.arrivals || !arrives_last(plan)) return;
    ReducePlan last = plan;
    last.steps = plan.splits, last.splits = 1;
    reduce<REDUCE_PARTIALS>(operands, extra, last, axes, 0);
  }
}

#define JOIN(name, suffix) name##suffix
#define KERNEL(name, suffix, mode)                                                                 \
  extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS_PER_SM)                             \
      JOIN(name, suffix)(Operands operands, Extra extra, ReducePlan plan, Axes axes) {             \
    run<mode>(operands, extra, plan, axes);                                                        \
  }
KERNEL(NAME, _along, REDUCE_ALONG)
KERNEL(NAME, _strided, REDUCE_STRIDED)
KERNEL(NAME, _partials, REDUCE_PARTIALS)
#if ALONG_AXES
KERNEL(NAME, _across, REDUCE_ACROSS)
KERNEL(NAME, _short, REDUCE_SHORT)
#endif

} // namespace ops
