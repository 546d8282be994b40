/* Loads, stores and fences. */
#include "emulator/interp/access.h"

INLINE void load_element(Warp *warp, Operand to, Mask mask, const Places *places, int at,
                         int size) {
  if (size == NARROW && to.width == NARROW) {
    U32 *values = lanes_of(warp, to);
    SOME(i, mask, values[i] = load_bytes(host_pointer(places->host[i] + at), NARROW));
  } else if (size == WIDE && to.width == WIDE) {
    U64 *values = lanes_of(warp, to);
    SOME(i, mask, values[i] = load_bytes(host_pointer(places->host[i] + at), WIDE));
  } else {
    uint64_t values[LANES];
    EACH_LANE(i, mask) values[i] = load_bytes(host_pointer(places->host[i] + at), size);
    write_lanes(warp, to, mask, values);
  }
}

/* Whether the access is laid out exactly like the register, so that all lanes copy at once. */
INLINE bool is_whole_register(const Op *op, const Places *places, Operand operand) {
  return places->dense && op->count == 1 && op->size >= NARROW && operand.width == op->size;
}

INLINE void copy_register(void *to, const void *from, Width width) {
  if (width == NARROW)
    memcpy(to, from, sizeof(U32[LANES]));
  else
    memcpy(to, from, sizeof(U64[LANES]));
}

INLINE const Op *run_load(Warp *warp, const Op *op, Mask mask) {
  Places places;
  if (!locate(warp, op, mask, false, &places)) return NULL;
  order_accesses(warp, op);
  if (!note_reads(warp, op, mask, &places)) return NULL;
  int size = op->mode;
  if (is_whole_register(op, &places, op->out[0]))
    copy_register(lanes_of(warp, op->out[0]), host_pointer(places.host[0]), size);
  else
    for (int i = 0; i < op->count; i++)
      load_element(warp, op->out[i], mask, &places, i * size, size);
  if (op->flags & FLAG_STRONG) {
    uint64_t first = places.host[first_lane(mask)];
    warp_polled(warp, op, first, load_bytes(host_pointer(first), size));
  }
  return op + 1;
}
VECTORISE(run_load)

/* A kernel's parameter, at an offset that was checked when it was decoded. */
static const Op *run_load_parameter(Warp *warp, const Op *op, Mask mask) {
  const char *from = (const char *)warp->machine->launch->parameters + op->offset;
  for (int i = 0; i < op->count; i++, from += op->mode)
    write_uniform(warp, op->out[i], mask, load_bytes(from, op->mode));
  return op + 1;
}

INLINE uint64_t lane_of(const Warp *warp, Operand operand, int lane) {
  const void *lanes = lanes_of(warp, operand);
  return operand.width == WIDE ? ((const U64 *)lanes)[lane] : ((const U32 *)lanes)[lane];
}

INLINE void store_element(const Warp *warp, Operand from, Mask mask, const Places *places, int at,
                          int size) {
  if (size == NARROW && from.width == NARROW) {
    const U32 *values = lanes_of(warp, from);
    SOME(i, mask, store_bytes(host_pointer(places->host[i] + at), values[i], NARROW));
  } else if (size == WIDE) {
    const U64 *values = lanes_of(warp, from);
    SOME(i, mask, store_bytes(host_pointer(places->host[i] + at), values[i], WIDE));
  } else {
    EACH_LANE(i, mask)
    store_bytes(host_pointer(places->host[i] + at), lane_of(warp, from, i), size);
  }
}

bool store_each(Warp *warp, const Op *op, Mask mask, const Places *places, const void *bytes,
                size_t stride) {
  bool searches = warp->machine->history;
  EACH_LANE(lane, searches ? mask : mask & ~places->shared) {
    Touch touch = {WRITES, host_pointer(places->host[lane]), op->size,
                   (char *)bytes + lane * stride};
    if (searches && !history_add(warp, op, lane, touch)) return false;
    memcpy(touch.host, touch.bytes, op->size);
  }
  return searches || race_store(warp, op, places, bytes, stride);
}

static bool store_operands(Warp *warp, const Op *op, Mask mask, const Places *places) {
  if (op->count == 1)
    return store_each(warp, op, mask, places, lanes_of(warp, op->in[1]), op->in[1].width);
  char bytes[LANES][4 * WIDE];
  EACH_LANE(lane, mask) {
    for (int i = 0, at = 0; i < op->count; i++, at += op->mode)
      store_bytes(&bytes[lane][at], lane_of(warp, op->in[1 + i], lane), op->mode);
  }
  return store_each(warp, op, mask, places, bytes, sizeof bytes[0]);
}

INLINE const Op *run_store(Warp *warp, const Op *op, Mask mask) {
  Places places;
  if (!locate(warp, op, mask, true, &places)) return NULL;
  order_accesses(warp, op);
  if (places.shared || warp->machine->history)
    return store_operands(warp, op, mask, &places) ? op + 1 : NULL;
  int size = op->mode;
  if (is_whole_register(op, &places, op->in[1]))
    copy_register(host_pointer(places.host[0]), lanes_of(warp, op->in[1]), size);
  else
    for (int i = 0; i < op->count; i++)
      store_element(warp, op->in[1 + i], mask, &places, i * size, size);
  return op + 1;
}
VECTORISE(run_store)

bool decode_place(Decoder *decoder, const PtxOperand *address, Op *op) {
  const PtxInstruction *instruction = decoder->instruction;
  int bits = type_bits(instruction->type);
  if (!require(decoder, bits >= 8 && instruction->lanes <= 4 && instruction->lanes != 3))
    return false;
  op->count = instruction->lanes;
  op->size = op->count * bits / 8;
  decode_address(decoder, address, op);
  note_access_size(decoder, op);
  return !decoder->unsupported;
}

/* Hints for the caches change nothing here. */
#define ACCESS_WORDS                                                                               \
  SPACE_WORDS " " ORDER_WORDS " " L2_WORDS " v2 v4 nc ca cg cs lu cv wb wt mmio L1::evict_normal " \
              "L1::evict_unchanged L1::evict_first L1::evict_last L1::no_allocate"

static bool is_parameter_load(const Decoder *decoder, const Op *op, const PtxOperand *address) {
  return op->space == PTX_PARAM && address->items[0].kind == PTX_VARIABLE &&
         lies_within(op->offset, op->size, 0, decoder->function->source->signature.param_bytes);
}

/* The op's `mode` is the size of an element. */
static void decode_transfer(Decoder *decoder, bool stores) {
  const PtxInstruction *instruction = decoder->instruction;
  if (!require(decoder,
               operands_but_hint(instruction) == 2 && modifiers_within(instruction, ACCESS_WORDS)))
    return;
  const PtxOperand *address = &instruction->operands[stores ? 0 : 1];
  Op op = op_from_modifiers(instruction);
  if (!decode_place(decoder, address, &op)) return;
  op.mode = op.size / op.count;
  const PtxOperand *items = decode_vector(decoder, &instruction->operands[stores], op.count);
  for (int i = 0; items && i < op.count; i++) {
    if (stores)
      op.in[1 + i] = decode_input(decoder, &items[i], instruction->type);
    else
      op.out[i] = decode_output(decoder, &items[i], instruction->type);
  }
  op.run = stores ? BEST(run_store) : BEST(run_load);
  if (!stores && is_parameter_load(decoder, &op, address)) {
    op.run = run_load_parameter;
    op.flags |= FLAG_PURE;
  }
  emit(decoder, op);
}

/* Memory is always consistent here. A fence still matters to the race detector, and it suggests
   that the thread is waiting for another. */
static const Op *run_fence(Warp *warp, const Op *op, Mask mask) {
  (void)mask;
  race_fence(warp->block);
  warp->suspicion++;
  return op + 1;
}

bool decode_access(Decoder *decoder) {
  const char *mnemonic = decoder->instruction->mnemonic;
  int which = word_index("ld ldu st", mnemonic);
  if (which >= 0)
    decode_transfer(decoder, which == 2);
  else if (word_index("membar fence", mnemonic) >= 0)
    emit(decoder, (Op){.run = run_fence});
  else
    return word_index("prefetch prefetchu createpolicy applypriority discard pmevent", mnemonic) >=
           0;
  return true;
}
