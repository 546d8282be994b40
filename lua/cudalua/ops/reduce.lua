-- Generates reduction kernels. src/runtime/ops/reduce.c chooses among them and fills the Plan.
local core = require "cudalua.core"
local operands = require "cudalua.ops.operands"
local reducers = require "cudalua.ops.reducers"
local source = require "cudalua.ops.source"
local types = require "cudalua.ops.types"

local named = types.named
local reduce = {}

local THREADS, BLOCKS_PER_SM, UNROLL, STRIDED_UNROLL = 256, 4, 8, 8

-- Which elements a thread takes, and the order of merges, never depend on timing. So the same
-- input always gives the same bits.
local template = [=[
namespace ops {
constexpr int THREADS = $THREADS, VECTOR = $VECTOR, UNROLL = $UNROLL, STRIDED_UNROLL = $STRIDED_UNROLL;
constexpr int ACROSS_VECTOR = $ACROSS_VECTOR;
constexpr int SHORT_STEPS = 4, SHORT_COLUMNS = 4; // as in the runtime
constexpr bool IN_SEQUENCE = $IN_SEQUENCE;
typedef $T T;

struct State { $FIELDS };
static_assert(sizeof(State) <= 32, "the runtime sets 32 bytes aside for a state");
OPS_INLINE void absorb(const Extra &extra, State &a, T x, i64 index) {
  $ABSORB
}
OPS_INLINE void settle(State &a) { $SETTLE }
OPS_INLINE void merge(const Extra &extra, State &a, const State &b) {
  $MERGE
}
OPS_INLINE auto finish(const State &a, i64 count, i64 base) { return $FINISH; }

// A block serves `width` columns, each of one or several results, with `lanes` threads for each.
// The steps along the reduced axes are shared among `splits` blocks.
struct Plan {
  State *partials;
  u64 *arrivals, epoch; // where given, the last block to finish merges the partials itself
  i64 columns, steps, length, base;
  u32 groups, splits, width, lanes, lanes_adjacent, last_reduced_axis, last_axis;
};

enum Mode {
  ALONG,    // a step is a vector of neighbours that go into one result
  ACROSS,   // a step is a vector of neighbours that go into as many results
  STRIDED,  // a step is one element, anywhere
  PARTIALS, // a step is what one split left
  SHORT     // as STRIDED, for many columns of a few steps
};

// Takes those of COUNT steps that lie less than `left` from the first.
// All their loads start before any is used.
template <Mode MODE, int COUNT, int RESULTS>
OPS_INLINE void take_steps(const Operands &operands, const Extra &extra, const Axes &axes,
                           const Plan &plan, const Offsets &origin, i64 column, i64 first,
                           int stride, int left, State (&states)[RESULTS]) {
  auto is_taken = [=](int u) { return MODE == ALONG || MODE == ACROSS || u * stride < left; };
  if constexpr (MODE == PARTIALS) {
    State partials[COUNT];
#pragma unroll
    for (int u = 0; u < COUNT; u++)
      if (is_taken(u)) partials[u] = plan.partials[(first + u * stride) * plan.columns + column];
#pragma unroll
    for (int u = 0; u < COUNT; u++)
      if (is_taken(u)) merge(extra, states[0], partials[u]);
  } else {
    constexpr int N = MODE == ALONG ? VECTOR : RESULTS;
    Values<N> values[COUNT];
    if (MODE == STRIDED && plan.last_reduced_axis > 0) {
#pragma unroll
      for (int u = 0; u < COUNT; u++) {
        const Offsets at = locate(origin, axes, 0, plan.last_reduced_axis, first + u * stride);
        if (is_taken(u)) values[u] = load<N>(operands, at);
      }
    } else {
#pragma unroll
      for (int u = 0; u < COUNT; u++) {
        const i64 step = first + u * stride;
        const Offsets at =
            MODE == ALONG ? advance(origin, step * N) : stepped(origin, axes.at[0].stride, step);
        if (is_taken(u)) values[u] = load<N>(operands, at);
      }
    }
#pragma unroll
    for (int u = 0; u < COUNT; u++) {
#pragma unroll
      for (int k = 0; k < N; k++) {
        i64 index = MODE == ALONG ? (first + u * stride) * N + k : first + u * stride;
        if (is_taken(u))
          absorb(extra, states[k % RESULTS], evaluate(operands, extra, values[u], k, index), index);
      }
    }
#pragma unroll
    for (int r = 0; r < RESULTS; r++) settle(states[r]);
  }
}

template <Mode MODE, int RESULTS>
OPS_INLINE void take_run(const Operands &operands, const Extra &extra, const Axes &axes,
                         const Plan &plan, const Offsets &origin, i64 column, u32 split, u32 lane,
                         State (&states)[RESULTS]) {
  constexpr bool VECTORS = MODE == ALONG || MODE == ACROSS;
  constexpr int COUNT = VECTORS ? UNROLL : MODE == STRIDED ? STRIDED_UNROLL : 2;
  // The splits take turns, so that together they sweep through memory.
  i64 step = (i64)split * plan.lanes * COUNT + lane, end = plan.steps;
  int stride = plan.lanes, hop = stride * COUNT * plan.splits;
  if (IN_SEQUENCE) {
    const i64 share = (end + stride * plan.splits - 1) / (stride * plan.splits);
    step = (split * stride + lane) * share, end = min(end, step + share);
    stride = 1, hop = COUNT;
  }
#pragma unroll 1
  for (; step + (VECTORS ? (COUNT - 1) * stride : 0) < end; step += hop)
    take_steps<MODE, COUNT>(operands, extra, axes, plan, origin, column, step, stride,
                            min(end - step, (i64)hop), states);
#pragma unroll 1
  for (; VECTORS && step < end; step += stride)
    take_steps<MODE, 1>(operands, extra, axes, plan, origin, column, step, stride, 1, states);
  const bool takes_tail = MODE == ALONG && split + 1 == plan.splits && lane + 1 == plan.lanes;
#pragma unroll 1
  for (i64 index = plan.steps * VECTOR; takes_tail && index < plan.length; index++) {
    T x = evaluate(operands, extra, load<1>(operands, advance(origin, index)), 0, index);
    absorb(extra, states[0], x, index);
    settle(states[0]);
  }
}

// Neighbours first, so that the order of the lanes is kept. Lane 0 ends with the whole.
template <int RESULTS>
OPS_INLINE void merge_lanes(const Extra &extra, const Plan &plan, u32 lane,
                            State (&states)[RESULTS]) {
  __shared__ State shared[RESULTS][THREADS];
  const u32 apart = plan.lanes_adjacent ? 1 : plan.width;
#pragma unroll 1
  for (u32 gap = 1; gap < plan.lanes; gap *= 2) {
    const u32 role = lane & (2 * gap - 1);
    if (role == gap) {
#pragma unroll
      for (int r = 0; r < RESULTS; r++) shared[r][threadIdx.x] = states[r];
    }
    __syncthreads();
    if (role == 0 && lane + gap < plan.lanes) {
#pragma unroll
      for (int r = 0; r < RESULTS; r++) merge(extra, states[r], shared[r][threadIdx.x + gap * apart]);
    }
  }
}

template <Mode MODE>
OPS_INLINE void reduce(const Operands &operands, const Extra &extra, const Plan &plan,
                       const Axes &axes, u32 block) {
  constexpr int RESULTS = MODE == ACROSS ? ACROSS_VECTOR : 1;
  const u32 minor = plan.lanes_adjacent ? plan.lanes : plan.width;
  const u32 high = threadIdx.x / minor, low = threadIdx.x - high * minor;
  const u32 lane = plan.lanes_adjacent ? low : high, split = block / plan.groups;
  const i64 column =
      (i64)(block - split * plan.groups) * plan.width + (plan.lanes_adjacent ? high : low);
  Offsets origin = {};
  if (plan.last_axis > plan.last_reduced_axis)
    origin = locate({}, axes, plan.last_reduced_axis + 1, plan.last_axis, column * RESULTS);

  State states[RESULTS];
#pragma unroll
  for (int r = 0; r < RESULTS; r++) states[r] = {$START};
  if (column < plan.columns)
    take_run<MODE>(operands, extra, axes, plan, origin, column, split, lane, states);
  merge_lanes(extra, plan, lane, states);
  if (column >= plan.columns || lane > 0) return;

  Pack<Out, RESULTS> results;
#pragma unroll
  for (int r = 0; r < RESULTS; r++) {
    if (plan.splits > 1) plan.partials[(split * plan.columns + column) * RESULTS + r] = states[r];
    else narrow(results.at[r], finish(states[r], plan.length, plan.base));
  }
  if (plan.splits == 1) write(operands.out + origin.of[0], results);
}

// A thread takes several whole columns, since one would be too few loads to keep the memory busy.
OPS_INLINE void reduce_short(const Operands &operands, const Extra &extra, const Plan &plan,
                             const Axes &axes) {
  const i64 first = (i64)blockIdx.x * THREADS * SHORT_COLUMNS + threadIdx.x;
  const int steps = plan.steps;
  Values<1> values[SHORT_COLUMNS][SHORT_STEPS];
#pragma unroll
  for (int c = 0; c < SHORT_COLUMNS; c++) {
    const Offsets origin = stepped({}, axes.at[1].stride, min(first + c * THREADS, plan.columns - 1));
#pragma unroll
    for (int step = 0; step < SHORT_STEPS; step++)
      if (step < steps) values[c][step] = load<1>(operands, stepped(origin, axes.at[0].stride, step));
  }
#pragma unroll
  for (int c = 0; c < SHORT_COLUMNS; c++) {
    State state = {$START};
#pragma unroll
    for (int step = 0; step < SHORT_STEPS; step++)
      if (step < steps) absorb(extra, state, evaluate(operands, extra, values[c][step], 0, step), step);
    settle(state);
    Pack<Out, 1> result;
    narrow(result.at[0], finish(state, steps, plan.base));
    const i64 column = first + c * THREADS;
    if (column < plan.columns) write(operands.out + column * axes.at[1].stride[0], result);
  }
}

// The counter's upper half is the launch's epoch, so it needs no reset, even after a launch that
// was cut short. Thread 0 has written the block's partial.
OPS_INLINE bool arrives_last(const Plan &plan) {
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

template <Mode MODE>
OPS_INLINE void run(const Operands &operands, const Extra &extra, const Plan &plan,
                    const Axes &axes) {
  if constexpr (MODE == SHORT) reduce_short(operands, extra, plan, axes);
  else reduce<MODE>(operands, extra, plan, axes, blockIdx.x);
  if constexpr (MODE == ALONG) {
    if (!plan.arrivals || !arrives_last(plan)) return;
    Plan last = plan;
    last.steps = plan.splits, last.splits = 1;
    reduce<PARTIALS>(operands, extra, last, axes, 0);
  }
}
}
]=]

-- In the runtime's order. Reducing all of an array needs only the first few. Both spellings are
-- given, because `upper` and `lower` follow the host's locale.
local MODES_OF_ONE_RESULT = 3
local modes = {
  { name = "along", symbol = "ALONG" },
  { name = "strided", symbol = "STRIDED" },
  { name = "partials", symbol = "PARTIALS" },
  { name = "across", symbol = "ACROSS" },
  { name = "short", symbol = "SHORT" },
}

local entry = [[
extern "C" __global__ void __launch_bounds__($THREADS, $BLOCKS_PER_SM)
$NAME(ops::Operands operands, Extra extra, ops::Plan plan, ops::Axes axes) {
  ops::run<ops::$MODE>(operands, extra, plan, axes);
}
]]

-- A Lua number has no dtype, so a result that becomes one need not lose digits or range to it.
local function host_type(values, result)
  if result == named.float16 then
    return named.float32
  end
  return result.kind == "float" and values.kind ~= "float" and named.float64 or result
end

---Compiles the kernels that reduce what device code gives for each element.
---@param kernel cudalua.ops.Kernel
---@param along_axes? boolean Whether it will ever reduce one axis of several.
---@return userdata program
function reduce.program(kernel, along_axes)
  local values = named[kernel.result]
  local reducer = reducers[kernel.reduction](values)
  types.check_out(kernel.what, reducer.result.name, kernel.out)
  local out = named[kernel.out] or host_type(values, reducer.result)
  local vector = math.min(16 // operands.sizes(kernel.operands), 8)
  local across_vector = math.min(vector, 16 // out.size, 4)
  local text = {
    operands.source(kernel, out),
    source.fill(template, {
      THREADS = THREADS,
      VECTOR = vector,
      ACROSS_VECTOR = across_vector,
      UNROLL = UNROLL,
      STRIDED_UNROLL = STRIDED_UNROLL,
      IN_SEQUENCE = reducer.in_sequence or false,
      T = values.c,
      FIELDS = reducer.fields,
      START = reducer.start,
      ABSORB = reducer.absorb,
      SETTLE = reducer.settle or "",
      MERGE = reducer.merge,
      FINISH = reducer.finish,
    }),
  }
  local kernels = {}
  for i = 1, along_axes and #modes or MODES_OF_ONE_RESULT do
    kernels[i] = ("%s_%s_%s"):format(kernel.name, values.name, modes[i].name)
    text[i + 2] = source.fill(entry, {
      THREADS = THREADS,
      BLOCKS_PER_SM = BLOCKS_PER_SM,
      NAME = kernels[i],
      MODE = modes[i].symbol,
    })
  end
  return core.ops.program {
    source = table.concat(text),
    kernels = kernels,
    operands = kernel.operands,
    out = out.name,
    threads = THREADS,
    vector = vector,
    across_vector = across_vector,
    unroll = UNROLL,
    strided_unroll = STRIDED_UNROLL,
    blocks_per_sm = BLOCKS_PER_SM,
    ordered = kernel.indexed or reducer.ordered,
    needs_elements = reducer.needs_elements,
  }
end

local program_for = source.once(function(name, dtype, out)
  local list = { { dtype = dtype } }
  return reduce.program({
    name = name,
    what = name,
    code = operands.code(list, named[dtype], "return x1;"),
    operands = list,
    result = dtype,
    out = out,
    reduction = name,
    reads_once = true,
  }, true)
end)

---The program of a built-in reduction; the dispatcher asks for it on a miss.
---@param _ string
---@param name string
---@param out? string
---@param dtype string
---@param to_host? any Set where the result becomes a Lua value.
---@return userdata program
function reduce.builtin(_, name, out, dtype, to_host)
  local result = reducers[name](named[dtype]).result
  return program_for(
    name,
    dtype,
    out or (to_host and host_type(named[dtype], result) or result).name
  )
end

return reduce
