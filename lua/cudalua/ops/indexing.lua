-- Reading and writing elements by lists of indices. A bad index is reported and touches nothing.
local call = require "cudalua.ops.call"
local core = require "cudalua.core"
local source = require "cudalua.ops.source"
local types = require "cudalua.ops.types"

local ops = core.ops

local THREADS, UNROLL = 256, 4
local TAKE, CLAIM, PUT = 1, 2, 3

local template = [[
namespace ops {
typedef $WORD Item;
typedef $INDEX Index;

// The index at `place`, from 0; or -1, once it has been reported.
OPS_INLINE i64 checked(const Index *indices, i64 place, i64 base, i64 length, Mailbox *mailbox,
                       i64 message) {
  const u64 index = (u64)indices[place] - base;
  if (index < (u64)length) return index;
  post(mailbox, message, indices[place], place + 1, base, length - 1 + base);
  return -1;
}
}

// `in` is outer x length x inner items, and `out` is outer x count x inner.
extern "C" __global__ void __launch_bounds__($THREADS)
take(ops::Item *__restrict__ out, const ops::Item *__restrict__ in,
     const ops::Index *__restrict__ indices, long long total, long long length, long long count,
     long long inner, long long base, Mailbox *mailbox, long long message) {
  using namespace ops;
  const i64 first = (i64)blockIdx.x * ($THREADS * $UNROLL) + threadIdx.x;
  Item items[$UNROLL] = {};
#pragma unroll
  for (int u = 0; u < $UNROLL; u++) {
    const u64 at = first + u * $THREADS;
    if (at >= total) break;
    const u64 row = inner == 1 ? at : at / inner, outer = row < count ? 0 : row / count;
    const i64 index = checked(indices, row - outer * count, base, length, mailbox, message);
    if (index >= 0) items[u] = in[(outer * length + index) * inner + (at - row * inner)];
  }
#pragma unroll
  for (int u = 0; u < $UNROLL; u++)
    if (first + u * $THREADS < total) out[first + u * $THREADS] = items[u];
}

// `claims` is a flag for a bad index, then a hash table of 2^bits slots (none if bits is 0). It
// ends with the last place, from 1, at which each index stands.
extern "C" __global__ void put_claim(ops::u64 *claims, const ops::Index *indices, long long count,
                                     long long length, long long base, int bits, Mailbox *mailbox,
                                     long long message) {
  using namespace ops;
  const i64 place = thread_index();
  if (place >= count) return;
  const i64 index = checked(indices, place, base, length, mailbox, message);
  if (index < 0) claims[0] = 1;
  if (index < 0 || bits == 0) return;
  // Neighbouring indices get neighbouring slots, so that ordered lists stay in the cache.
  const u64 start = ((index >> 4) * 0x9E3779B97F4A7C15ull >> (64 - bits)) ^ (index & 15);
  for (u64 slot = start;; slot += 17) {
    u64 *claim = claims + 1 + (slot & ((1ull << bits) - 1));
    const u64 rival = atomicCAS(claim, 0, place + 1);
    if (rival == 0) return;
    if (indices[rival - 1] != indices[place]) continue;
    if (rival <= place) atomicMax(claim, place + 1);
    return;
  }
}

// A thread serves one slot of the table. Without a table, it serves one place, and all the places
// have one value.
extern "C" __global__ void put(ops::Item *out, const ops::Item *values, const ops::Index *indices,
                               const ops::u64 *claims, long long threads, long long base, int bits,
                               int inner) {
  using namespace ops;
  if (thread_index() >= threads || claims[0]) return;
  const i64 place = bits ? claims[1 + thread_index()] - 1 : thread_index();
  if (place < 0) return;
  for (int k = 0; k < inner; k++)
    out[(indices[place] - base) * inner + k] = values[(bits ? place * inner : 0) + k];
}
]]

local program_for = source.once(function(word, index_dtype)
  local text = source.fill(template, {
    WORD = word,
    INDEX = types.named[index_dtype].stored,
    THREADS = THREADS,
    UNROLL = UNROLL,
  })
  return source.program(source.mailbox .. text, "take", "put_claim", "put")
end)

local function index_array(what, value, like)
  local indices, upload = call.uploaded(what, "the list of indices", value, like, "int64")
  local type = call.numeric(what, "the list of indices", indices)
  if type.kind == "float" or type.kind == "bool" then
    local advice = type.kind == "bool" and "a mask goes to filter or cuda.where"
      or 'use :astype("int32")'
    call.fail(what, "the indices need an integer dtype, got %s; %s", type.name, advice)
  end
  return indices, upload
end

local function bad_index(what, like, out)
  return call.complaint(
    like,
    out,
    what .. ": index {1} (number {2} of the list) is outside {3} to {4}"
  )
end

local function splice(shape, axis, inserted)
  local result = table.move(shape, 1, axis - 1, 1, {})
  table.move(inserted, 1, #inserted, axis, result)
  return table.move(shape, axis + 1, #shape, axis + #inserted, result)
end

local function take(a, list, ...)
  ops.inspect("take", "argument 1", a)
  local out, base, axis = call.options("take", call.OUT_AND_BASE, 1, ...)
  local given, _ <close> = index_array("take", list, a)
  local shape = axis ~= nil and a.shape or { a.size }
  axis = axis ~= nil and ops.axis("take", axis, #shape) or 1
  local target = call.target("take", a, a.dtype, splice(shape, axis, given.shape), out, a, given)
  if target.size > 0 then
    local input, _ <close> = call.packed(a)
    local indices, _ <close> = call.packed(given)
    local word, inner = source.words(call.product(shape, axis + 1) * select(2, ops.dtype(a.dtype)))
    local total = call.product(shape, 1, axis - 1) * indices.size * inner
    local message, wait = bad_index("take", a, out)
    -- stylua: ignore
    ops.launch(program_for(word, indices.dtype), TAKE, call.cover(total, THREADS * UNROLL), THREADS,
      target, input, indices, total, shape[axis], indices.size, inner, base, ops.mailbox, message)
    wait(target)
  end
  return call.deliver(target, out)
end

-- A packed array of the dtype of `a`: one value, or one for each index.
local function value_array(a, value, shape)
  if type(value) == "number" or type(value) == "boolean" then
    return core.full(1, value, { dtype = a.dtype, device = a.device })
  end
  local values, _ <close> = call.uploaded("put", "the value", value, a, a.dtype)
  local own, given = types.named[a.dtype], types.named[values.dtype]
  if own and given and not types.holds(own.name, given.name) then
    local message = "the array is %s, which cannot hold %s values; convert them with :astype(%q)"
    call.fail("put", message, a.dtype, values.dtype, a.dtype)
  end
  if values.size == 1 then
    return (call.copied(values, a.dtype))
  end
  if not call.same_shape(call.broadcast(values.shape, shape) or {}, shape) then
    local message = "the values have shape %s, but the indices have shape %s"
    call.fail("put", message, call.shape_text(values.shape), call.shape_text(shape))
  end
  return (call.copied(values, a.dtype, shape))
end

local function put(a, list, value, ...)
  ops.inspect("put", "argument 1", a)
  local _, base = call.options("put", { "base" }, 0, ...)
  local given, _ <close> = index_array("put", list, a)
  local values <close> = value_array(a, value, given.shape)
  local indices, _ <close> = call.packed(given, a)
  local target, copy <close> = call.packed(a)
  local count = indices.size
  local bits = values.size > 1 and call.bits(count + count // 2) or 0
  local threads = bits > 0 and 1 << bits or count
  local claims <close> = call.zeroed(a, 1 + (bits > 0 and threads or 0))
  local word, inner = source.words((select(2, ops.dtype(a.dtype))))
  local program, message, wait = program_for(word, indices.dtype), bad_index("put", a)
  -- stylua: ignore start
  ops.launch(program, CLAIM, call.cover(count, THREADS), THREADS,
    claims, indices, count, a.size, base, bits, ops.mailbox, message)
  ops.launch(program, PUT, call.cover(threads, THREADS), THREADS,
    target, values, indices, claims, threads, base, bits, inner)
  -- stylua: ignore end
  if copy then
    ops.copy(a, copy)
  end
  wait(a)
end

return { public = { take = take, put = put } }
