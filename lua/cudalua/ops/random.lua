-- Random arrays. An element depends only on the seed, on how many draws came before, and on its
-- place, so every device gives the same.
local call = require "cudalua.ops.call"
local ops = require("cudalua.core").ops
local source = require "cudalua.ops.source"
local types = require "cudalua.ops.types"

local THREADS, UNROLL = 256, 2

-- `draw` turns one Philox block into EACH elements.
local template = [[
namespace ops {
typedef $OUT Out;
constexpr int THREADS = $THREADS, UNROLL = $UNROLL, EACH = $EACH;

OPS_INLINE u64 join(u32 low, u32 high) { return (u64)high << 32 | low; }
OPS_INLINE Pack<Out, EACH> draw(uint4 bits, i64 low, u64 span) {
  const u32 words[] = {bits.x, bits.y, bits.z, bits.w};
  Pack<Out, EACH> pack;
#pragma unroll
  $DRAW
  return pack;
}
}

extern "C" __global__ void __launch_bounds__($THREADS)
$NAME(ops::Out *out, long long count, RandomTicket ticket, long long low, long long span) {
  using namespace ops;
  const i64 first = (i64)blockIdx.x * (THREADS * UNROLL) + threadIdx.x;
#pragma unroll
  for (int u = 0; u < UNROLL; u++) {
    const i64 block = first + u * THREADS, left = count - block * EACH;
    if (left <= 0) return;
    const Pack<Out, EACH> pack = draw(philox(ticket, block), low, span);
    if (left >= EACH) {
      write(out + block * EACH, pack);
      continue;
    }
#pragma unroll
    for (int k = 0; k < EACH - 1; k++)
      if (k < left) out[block * EACH + k] = pack.at[k];
  }
}
]]

local draws = {
  -- As many high bits as the dtype holds exactly, so 1 never comes out.
  uniform = {
    float16 = { 4, "for (int k = 0; k < 4; k++) narrow(pack.at[k], (words[k] >> 21) * 0x1p-11f);" },
    float32 = { 4, "for (int k = 0; k < 4; k++) pack.at[k] = (words[k] >> 8) * 0x1p-24f;" },
    float64 = {
      2,
      [[
for (int k = 0; k < 2; k++)
    pack.at[k] = (join(words[2 * k], words[2 * k + 1]) >> 11) * 0x1p-53;]],
    },
  },
  -- Box and Muller's transform.
  normal = {
    float32 = {
      4,
      [[
for (int k = 0; k < 4; k += 2) {
    float radius = sqrtf(-2 * logf(((float)words[k] + 0.5f) * 0x1p-32f)), sine, cosine;
    sincospif((words[k + 1] >> 8) * 0x1p-23f, &sine, &cosine);
    narrow(pack.at[k], radius * cosine), narrow(pack.at[k + 1], radius * sine);
  }]],
    },
    float64 = {
      2,
      [[
for (int k = 0; k < 2; k += 2) {
    double radius = sqrt(-2 * log(((join(words[0], words[1]) >> 11) + 1) * 0x1p-53)), sine, cosine;
    sincospi((join(words[2], words[3]) >> 11) * 0x1p-52, &sine, &cosine);
    pack.at[0] = radius * cosine, pack.at[1] = radius * sine;
  }]],
    },
  },
}
draws.normal.float16 = draws.normal.float32

-- The top of a 128-bit fraction times the span, whose bias is under 2^-64. A span of 0 is 2^64.
local integer_draw = {
  1,
  [[
for (int k = 0; k < 1; k++) {
    const u64 high = join(words[2], words[3]), carried = __umul64hi(join(words[0], words[1]), span);
    pack.at[k] = (Out)(low + (span ? __umul64hi(high, span) + (high * span + carried < carried) : high));
  }]],
}

local kernel_for = source.once(function(name, dtype)
  local each, draw = table.unpack(draws[name] and draws[name][dtype] or integer_draw)
  local kernel = ("random_%s_%s"):format(name, dtype)
  local text = source.fill(template, {
    NAME = kernel,
    OUT = types.named[dtype].stored,
    THREADS = THREADS,
    UNROLL = UNROLL,
    EACH = each,
    DRAW = draw,
  })
  return { program = source.program(source.philox .. text, kernel), tile = THREADS * UNROLL * each }
end)

local function fill(what, name, type, shape, out, low, span)
  local target = call.target(what, nil, type.name, ops.shape(what, shape), out)
  local kernel, count = kernel_for(name, type.name), target.size
  local blocks = call.cover(count, kernel.tile)
  ops.launch(kernel.program, 1, blocks, THREADS, target, count, ops.ticket, low, span)
  return call.deliver(target, out)
end

local function floats(name)
  local what = "cuda.random." .. name
  return function(shape, ...)
    local out, _, dtype = call.options(what, call.OUT, 1, ...)
    local type = call.chosen_type(what, dtype, out) or types.named.float32
    if type.kind ~= "float" then
      call.fail(what, "needs a float dtype, got %s; see cuda.random.integers", type.name)
    end
    return fill(what, name, type, shape, out, 0, 0)
  end
end

local function integers(low, high, shape, ...)
  local what = "cuda.random.integers"
  local out, _, dtype = call.options(what, call.OUT, 1, ...)
  low, high = ops.integer(what, "low", low), ops.integer(what, "high", high)
  if low > high then
    call.fail(what, "the range from %d to %d is empty", low, high)
  end
  local type = call.integer_type(what, call.chosen_type(what, dtype, out), low, high)
  return fill(what, "integers", type, shape, out, low, high - low + 1)
end

return {
  uniform = floats "uniform",
  normal = floats "normal",
  integers = integers,
  seed = function(n)
    ops.seed(ops.integer("cuda.random.seed", "the seed", n))
  end,
}
