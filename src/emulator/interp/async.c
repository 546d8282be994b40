/* Asynchronous copies into shared memory, and the barriers in shared memory (mbarrier) that often
   go with them. Copies complete immediately, so waiting for one does nothing. */
#include "emulator/interp/access.h"

enum { MAX_COPY = 16 };

/* in[0] is the target, in[1] + in[2] the source, and in[3] how many bytes come from there. The rest
   are zeros. If in[3] is a predicate, it tells whether all are. */
static const Op *run_copy(Warp *warp, const Op *op, Mask mask) {
  uint64_t sources[LANES], offsets[LANES], lengths[LANES];
  read_lanes(warp, op->in[1], sources);
  read_lanes(warp, op->in[2], offsets);
  read_lanes(warp, op->in[3], lengths);
  char bytes[LANES][MAX_COPY] = {0};
  EACH_LANE(lane, mask) {
    uint64_t source = sources[lane] + offsets[lane];
    uint32_t length = lengths[lane] < op->size ? (uint32_t)lengths[lane] : op->size;
    if (op->in[3].width == PREDICATE) length = length ? 0 : op->size;
    if (length && source & (op->size - 1)) {
      report_misaligned(warp, op, lane, &(Access){PTX_GLOBAL, source, op->size, false});
      return NULL;
    }
    if (!length) continue;
    Touch touch = {READS, host_pointer(source), length, NULL};
    if (!read_generic(warp, op, lane, source, bytes[lane], length) ||
        (warp->machine->history && !history_add(warp, op, lane, touch)))
      return NULL;
  }
  Places places;
  bool stored =
      locate(warp, op, mask, true, &places) && store_each(warp, op, mask, &places, bytes, MAX_COPY);
  return stored ? op + 1 : NULL;
}

static void decode_copy(Decoder *decoder) {
  const PtxInstruction *instruction = decoder->instruction;
  const PtxOperand *operands = instruction->operands;
  uint32_t count = operands_but_hint(instruction);
  if (!require(decoder, (count == 3 || count == 4) && instruction->space == PTX_SHARED &&
                            operands[2].kind == PTX_INTEGER &&
                            modifiers_within(instruction,
                                             "async ca cg shared shared::cta global " L2_WORDS)))
    return;
  uint64_t size = operands[2].bits;
  Op op = {.run = run_copy, .count = 1, .size = (uint8_t)size}, source = {0};
  decode_address(decoder, &operands[0], &op);
  decode_address(decoder, &operands[1], &source);
  require(decoder, (size == 4 || size == 8 || size == MAX_COPY) && op.space == PTX_SHARED);
  op.in[1] = source.in[0];
  op.parameter = source.parameter;
  op.in[2] = decode_constant(decoder, source.offset, PTX_U64);
  const PtxOperand *last = &operands[count - 1];
  bool is_flag = last->kind == PTX_REGISTER &&
                 decoder->function->source->registers[last->reg].type == PTX_PRED;
  op.in[3] = decode_input(decoder, last, is_flag ? PTX_PRED : PTX_U32);
  emit(decoder, op);
}

/* An mbarrier in memory. Its value before an arrival is also the token that the arrival gives. */
typedef struct Counter {
  uint64_t pending : 20, expected : 20, phase : 24;
} Counter;

#define ACTIONS "init arrive arrive_drop test_wait inval"
typedef enum Action { INIT, ARRIVE, DROP, TEST, INVALIDATE, TEST_PARITY } Action;

static uint64_t act(Action action, void *place, uint64_t operand) {
  Counter counter, token;
  uint64_t result = load_bytes(place, sizeof counter);
  memcpy(&counter, place, sizeof counter);
  memcpy(&token, &operand, sizeof token);
  if (action == TEST) return counter.phase != token.phase;
  if (action == TEST_PARITY) return (counter.phase ^ operand) & 1;
  if (action == INIT) counter = (Counter){.pending = operand, .expected = operand};
  if (action == DROP) counter.expected -= operand;
  if (action == ARRIVE || action == DROP) counter.pending -= operand;
  if (counter.pending == 0) {
    counter.pending = counter.expected;
    counter.phase++;
  }
  memcpy(place, &counter, sizeof counter);
  return result;
}

static const Op *run_mbarrier(Warp *warp, const Op *op, Mask mask) {
  Places places;
  if (!locate(warp, op, mask, true, &places)) return NULL;
  uint64_t values[LANES];
  read_lanes(warp, op->in[1], values);
  EACH_LANE(lane, mask) {
    values[lane] = act(op->mode, host_pointer(places.host[lane]), values[lane]);
    if (op->out[0].width == PREDICATE && !values[lane]) warp->suspicion = SUSPICION_LIMIT;
  }
  write_lanes(warp, op->out[0], mask, values);
  race_new_epoch(warp->block);
  return op + 1;
}

static void decode_mbarrier(Decoder *decoder, int action, uint32_t outputs) {
  const PtxInstruction *instruction = decoder->instruction;
  uint32_t inputs = instruction->operand_count - outputs;
  if (!require(decoder,
               action >= 0 && (inputs == 1 || inputs == 2) && instruction->type == PTX_B64 &&
                   modifiers_within(instruction, ACTIONS
                                    " " ORDER_WORDS
                                    " shared shared::cta noComplete parity async mbarrier noinc")))
    return;
  const PtxOperand *address = &instruction->operands[outputs];
  Op op = {.run = run_mbarrier, .mode = ptx_has(instruction, "parity") ? TEST_PARITY : action};
  if (!decode_place(decoder, address, &op)) return;
  if (outputs)
    op.out[0] = decode_output(decoder, instruction->operands, action == TEST ? PTX_PRED : PTX_B64);
  op.in[1] = inputs == 1 ? decode_constant(decoder, 1, PTX_U32)
                         : decode_input(decoder, address + 1, op.mode == TEST ? PTX_B64 : PTX_U32);
  emit(decoder, op);
}

bool decode_async(Decoder *decoder) {
  const PtxInstruction *instruction = decoder->instruction;
  if (ptx_is(instruction, "mbarrier")) {
    int action = modifier_index(instruction, ACTIONS);
    decode_mbarrier(decoder, action, action != INIT && action != INVALIDATE);
    return true;
  }
  if (!ptx_is(instruction, "cp") || !ptx_has(instruction, "async")) return false;
  /* Without .noinc, the copy adds one to the mbarrier's count and then arrives, which cancels
     out. */
  if (ptx_has(instruction, "noinc"))
    decode_mbarrier(decoder, ARRIVE, 0);
  else if (modifier_index(instruction, "commit_group wait_group wait_all arrive") < 0)
    decode_copy(decoder);
  return true;
}
