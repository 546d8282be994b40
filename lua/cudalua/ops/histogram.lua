-- Counts values in bins of equal width.
local call = require "cudalua.ops.call"
local core = require "cudalua.core"
local reduce = require "cudalua.ops.reduce"
local source = require "cudalua.ops.source"
local types = require "cudalua.ops.types"

local ops = core.ops

local THREADS, BLOCKS, SHARED_BINS = 256, 1024, 4096

local template = [[
// `found`, where given, holds the limits. Limits that come from Lua are rounded as the data is.
extern "C" __global__ void __launch_bounds__($THREADS)
histogram(ops::u64 *counts, const $IN *in, long long count, long long bins, const double *found,
          double low, double high, Mailbox *mailbox, long long message) {
  using namespace ops;
  constexpr int VECTOR = $VECTOR;
  __shared__ u32 near[$SHARED_BINS];
  low = found ? found[0] : ($LIMIT)low, high = found ? found[1] : ($LIMIT)high;
  if (low == high) low -= 0.5, high += 0.5;
  const double width = high - low;
  if (!isfinite(width * bins))
    return post(mailbox, message, __double_as_longlong(low), __double_as_longlong(high));

  const int near_bins = bins <= $SHARED_BINS ? bins : 0;
  for (int bin = threadIdx.x; bin < near_bins; bin += $THREADS) near[bin] = 0;
  __syncthreads();
  auto add = [&](double x) {
    if (!(x >= low && x <= high)) return;
    const i64 bin = x == high ? bins - 1 : min((i64)((x - low) * bins / width), bins - 1);
    if (near_bins) atomicAdd(&near[bin], 1);
    else atomicAdd(&counts[bin], 1);
  };
  for (i64 at = thread_index(); at < count / VECTOR; at += gridDim.x * $THREADS) {
    const Pack<$IN, VECTOR> pack = read<$IN, VECTOR>(in + at * VECTOR);
#pragma unroll
    for (int k = 0; k < VECTOR; k++) add(widen(pack.at[k]));
  }
  if (thread_index() < count % VECTOR) add(widen(in[count - 1 - thread_index()]));
  __syncthreads();
  for (int bin = threadIdx.x; bin < near_bins; bin += $THREADS)
    if (near[bin]) atomicAdd(&counts[bin], near[bin]);
}
]]

local program_for = source.once(function(dtype)
  local type = types.named[dtype]
  local text = source.fill(template, {
    IN = type.stored,
    LIMIT = dtype == "float32" and "float" or "double",
    VECTOR = math.min(16 // type.size, 4),
    THREADS = THREADS,
    SHARED_BINS = SHARED_BINS,
  })
  return source.program(source.mailbox .. text, "histogram")
end)

local function find_limits(input)
  local limits = call.scratch(input, "float64", 2)
  for place, name in ipairs { "min", "max" } do
    local limit <close> = limits:slice { place, place }
    ops.reduce("histogram", reduce.builtin(name, name, "float64", input.dtype), limit, input)
  end
  return limits
end

local function check_limits(type, low, high)
  low, high = call.finite("histogram", "low", low), call.finite("histogram", "high", high)
  if low > high then
    call.fail("histogram", "low (%s) is above high (%s)", low, high)
  end
  return low + 0.0, high + 0.0, type.name == "float32" and 1e38 or 1e290
end

local function histogram(a, bins, ...)
  local type = call.numeric("histogram", "argument 1", a)
  local out, _, low, high = call.options("histogram", call.OUT, 2, ...)
  bins = ops.integer("histogram", "the number of bins", bins, 1)
  local has_limits, is_doubtful = low ~= nil or high ~= nil, type.kind == "float"
  if has_limits then
    local safe
    low, high, safe = check_limits(type, low, high)
    is_doubtful = low < -safe or high > safe
  end
  local target = ops.clear(call.target("histogram", a, "int64", { bins }, out, a))
  if a.size > 0 then
    local input, _ <close> = call.packed(a)
    local found <close> = not has_limits and find_limits(input) or nil
    local blocks = math.min(call.cover(a.size, 16 * THREADS), BLOCKS)
    local text = "histogram: the range from {f1} to {f2} is not finite; give finite limits"
    local message, wait = call.complaint(a, out, text)
    -- stylua: ignore
    ops.launch(program_for(type.name), 1, blocks, THREADS,
      target, input, a.size, bins, found, low, high, ops.mailbox, message)
    if is_doubtful then
      wait(target)
    end
  end
  return call.deliver(target, out)
end

return { public = { histogram = histogram } }
