/* atom and red. Each operation is a Scalar function of the old value (a) and the operands (b,
   c). */
#include "emulator/interp/access.h"
#include "emulator/interp/real.h"
#include "emulator/interp/scalar.h"

/* clang-format off */
static PLAIN(exchange, in->b)
static PLAIN(compare_and_swap, in->a == in->b ? in->c : in->a)
static PLAIN(increment, in->a >= in->b ? 0 : in->a + 1)
static PLAIN(decrement, in->a == 0 || in->a > in->b ? in->b : in->a - 1)

#define SWAP_IF_UNCHANGED(Type)                                                                    \
  __atomic_compare_exchange_n((Type *)place, &(Type){old}, new, false, __ATOMIC_SEQ_CST,           \
                              __ATOMIC_SEQ_CST)

/* Launches on other host threads may use the same global memory. */
static bool replace(void *place, uint64_t old, uint64_t new, int size) {
  /* clang-format on */
  if (size == 2) return SWAP_IF_UNCHANGED(uint16_t);
  return size == 4 ? SWAP_IF_UNCHANGED(uint32_t) : SWAP_IF_UNCHANGED(uint64_t);
}

static uint64_t load_whole(const void *place, int size) {
  if (size == 2) return __atomic_load_n((const uint16_t *)place, __ATOMIC_RELAXED);
  if (size == 4) return __atomic_load_n((const uint32_t *)place, __ATOMIC_RELAXED);
  return __atomic_load_n((const uint64_t *)place, __ATOMIC_RELAXED);
}

static const Op *run_atomic(Warp *warp, const Op *op, Mask mask) {
  Places places;
  if (!locate(warp, op, mask, true, &places)) return NULL;
  uint64_t b[LANES], c[LANES], old[LANES];
  read_lanes(warp, op->in[1], b);
  read_lanes(warp, op->in[2], c);
  /* A Scalar takes its type from in[0], which here is the address. */
  Op arithmetic = {.in = {op->in[1], op->in[1]}};
  PtxType type = op->in[1].type;
  int size = op->size, bits = 8 * size;
  bool is_signed = type_is_signed(type);
  uint64_t changes = 0;
  order_accesses(warp, op);
  if (UNLIKELY(warp->machine->history) &&
      !history_add_lanes(warp, op, mask, &places, op->scalar == exchange ? EXCHANGES : UPDATES))
    return NULL;
  EACH_LANE(lane, mask) {
    char *place = host_pointer(places.host[lane]);
    bool shared = places.shared & lane_bit(lane);
    /* On a GPU, atomic addition flushes subnormal floats in global memory but not in shared
       memory. */
    arithmetic.flags = type == PTX_F32 && !shared ? FLAG_FTZ : 0;
    uint64_t new;
    do {
      old[lane] = extend(load_whole(place, size), bits, is_signed);
      new = op->scalar(&arithmetic, &(Inputs){.a = old[lane], .b = b[lane], .c = c[lane]});
    } while (!shared && !replace(place, old[lane], new, size));
    changes |= new ^ old[lane];
    if (!shared) continue;
    if (!warp->machine->history && !race_check_write(warp, op, lane, place, &new)) return NULL;
    store_bytes(place, new, size);
  }
  order_accesses(warp, op);
  write_lanes(warp, op->out[0], mask, old);
  if (changes & low_bits(bits))
    warp->machine->grid_waiters = 0;
  else
    warp_polled(warp, op, places.host[first_lane(mask)], old[first_lane(mask)]);
  return op + 1;
}

#define OPERATIONS "add exch cas and or xor inc dec min max"
enum { ADD, EXCHANGE, COMPARE_AND_SWAP };

static Scalar *const operations[] = {integer_add, exchange,   compare_and_swap, bits_and,
                                     bits_or,     bits_xor,   increment,        decrement,
                                     integer_min, integer_max};

bool decode_atomic(Decoder *decoder) {
  const PtxInstruction *instruction = decoder->instruction;
  bool returns = ptx_is(instruction, "atom");
  if (!returns && !ptx_is(instruction, "red")) return false;
  int operation = modifier_index(instruction, OPERATIONS);
  uint32_t inputs = operation == COMPARE_AND_SWAP ? 2 : 1;
  PtxType type = instruction->type;
  if (!require(decoder, operation >= 0 && operands_but_hint(instruction) == returns + 1 + inputs &&
                            type_bits(type) >= 16 && (operation == ADD || !type_is_real(type)) &&
                            modifiers_within(instruction, OPERATIONS " " SPACE_WORDS " " ORDER_WORDS
                                                                     " " L2_WORDS " noftz")))
    return true;
  const PtxOperand *address = &instruction->operands[returns];
  Op op = op_from_modifiers(instruction);
  if (!decode_place(decoder, address, &op)) return true;
  if (returns) op.out[0] = decode_output(decoder, &instruction->operands[0], type);
  for (uint32_t i = 1; i <= inputs; i++) op.in[i] = decode_input(decoder, &address[i], type);
  op.run = run_atomic;
  op.scalar = type_is_real(type) ? float_add : operations[operation];
  op.flags |= FLAG_STRONG;
  /* Spin locks are built from these two, often without a fence, so they count as ordering
     accesses. */
  if (operation == EXCHANGE || operation == COMPARE_AND_SWAP) op.flags |= FLAG_ORDERS;
  emit(decoder, op);
  return true;
}
