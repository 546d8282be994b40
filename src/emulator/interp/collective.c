/* Shuffles, votes and other warp collectives. Each lane offers a value and waits for the lanes in
   its member mask, which may arrive at another copy of the instruction. in[0] is the value, in[1]
   and in[2] select a shuffle's source lane, and in[3] is the member mask. */
#include "emulator/interp/race.h"
#include "emulator/interp/scalar.h"

/* clang-format off */
typedef enum Kind {
  SHUFFLE_UP, SHUFFLE_DOWN, SHUFFLE_XOR, SHUFFLE_INDEX, VOTE_ALL, VOTE_ANY, VOTE_SAME, BALLOT,
  MATCH_ANY, MATCH_ALL, REDUCE, SYNC
} Kind;
/* clang-format on */

/* Reading from a lane that is not `present` is undefined in CUDA. Here it gives zero. */
INLINE void shuffle(Warp *warp, const Op *op, Mask mask, Mask present, const U32 *offered) {
  const S32 *steps = lanes_of(warp, op->in[1]), *controls = lanes_of(warp, op->in[2]);
  int up = -(op->mode == SHUFFLE_UP), down = -(op->mode == SHUFFLE_DOWN);
  int across = -(op->mode == SHUFFLE_XOR), direct = -(op->mode == SHUFFLE_INDEX);
  U32 sources[LANES], values[LANES], results[LANES];
  Mask in_range = 0;
  ALL(own) {
    int step = steps[own] & 31, segment = controls[own] >> 8 & 31;
    int bound = (own & segment) | (controls[own] & 31 & ~segment);
    int source = (up & (own - step)) | (down & (own + step)) | (across & (own ^ step)) |
                 (direct & ((own & segment) | (step & ~segment)));
    int valid = (up & -(source >= bound)) | (~up & -(source <= bound));
    in_range |= narrow_bits[own] & valid;
    sources[own] = (source & valid) | (own & ~valid);
    values[own] = offered[own] & narrow_mask(present, own);
  }
  ALL(own) results[own] = values[sources[own]];
  if (op->out[0].width) write_narrow(warp, op->out[0], mask, results);
  if (op->out[1].width) write_predicate(warp, op->out[1], mask, in_range);
}

static Mask lanes_offering(const Warp *warp, Mask group, uint64_t value) {
  Mask found = 0;
  ALL(i) {
    uint64_t difference = warp->offered[i] ^ value;
    found |= narrow_bits[i] & -(Mask)((uint32_t)(difference | difference >> 32) == 0);
  }
  return found & group;
}

static uint64_t reduce(const Warp *warp, const Op *op, Mask group) {
  uint64_t total = warp->offered[first_lane(group)];
  EACH_LANE(lane, group & (group - 1)) {
    total = op->scalar(op, &(Inputs){.a = total, .b = warp->offered[lane]});
  }
  return total;
}

static Mask vote(const Op *op, Mask yes, Mask group) {
  switch (op->mode) {
  case VOTE_ALL: return yes == group;
  case VOTE_ANY: return yes != 0;
  case VOTE_SAME: return yes == 0 || yes == group;
  default: return yes;
  }
}

/* The result that all the lanes of a group get. */
static uint64_t group_result(const Warp *warp, const Op *op, Mask group) {
  if (op->mode == REDUCE) return reduce(warp, op, group);
  if (op->mode == MATCH_ALL)
    return lanes_offering(warp, group, warp->offered[first_lane(group)]) == group ? group : 0;
  return vote(op, lanes_offering(warp, group, 1), group);
}

/* Writes the results of `mask`, from the offers of the lanes that are `present`. */
static void write_results(Warp *warp, const Op *op, Mask mask, Mask present) {
  race_warp_met(warp);
  if (op->mode == SYNC) return;
  if (op->mode <= SHUFFLE_INDEX) {
    U32 offered[LANES];
    ALL(i) offered[i] = (uint32_t)warp->offered[i];
    shuffle(warp, op, mask, present, offered);
    return;
  }
  uint64_t first[LANES] = {0}, second[LANES], result = 0;
  Mask known = 0;
  EACH_LANE(lane, mask) {
    Mask group = (warp->members[lane] & present) | lane_bit(lane);
    if (op->mode == MATCH_ANY)
      result = lanes_offering(warp, group, warp->offered[lane]);
    else if (group != known)
      result = group_result(warp, op, group);
    known = group;
    first[lane] = result;
  }
  write_lanes(warp, op->out[0], mask, first);
  if (!op->out[1].width) return;
  ALL(i) second[i] = first[i] != 0;
  write_lanes(warp, op->out[1], mask, second);
}

static Mask lanes_that_agree(const Warp *warp, int lane) {
  Mask found = 0;
  EACH_LANE(other, warp->gathering) {
    if (warp->members[other] == warp->members[lane] &&
        warp->collective[other] == warp->collective[lane])
      found |= lane_bit(other);
  }
  return found;
}

void collectives_complete(Warp *warp) {
  Mask ready = 0;
  for (Mask rest = warp->gathering; rest;) {
    int lane = first_lane(rest);
    Mask group = lanes_that_agree(warp, lane);
    if (!(warp->members[lane] & warp->alive & ~group)) ready |= group;
    rest &= ~group;
  }
  if (!ready) return;
  warp->gathering &= ~ready;
  Frame *current = warp->frame;
  for (uint32_t i = warp->path_count; i-- > 0;) {
    Path *path = &warp->paths[i], done = *path;
    done.lanes &= ready;
    if (path->state != PATH_AT_COLLECTIVE || !done.lanes) continue;
    warp_use_frame(warp, path->frame);
    write_results(warp, path->op, done.lanes, ready);
    path->lanes &= ~ready;
    if (path->lanes) path = &warp->paths[warp->path_count++];
    *path = (Path){done.op + 1, done.frame, done.lanes, PATH_READY, 0};
  }
  warp_use_frame(warp, current);
  warp->limit = 0;
}

static const Op *run_collective(Warp *warp, const Op *op, Mask mask) {
  uint64_t values[LANES], members[LANES];
  read_lanes(warp, op->in[0], values);
  read_lanes(warp, op->in[3], members);
  Mask named = 0;
  EACH_LANE(lane, mask) {
    warp->offered[lane] = values[lane];
    warp->members[lane] = op->in[3].width ? (Mask)members[lane] : mask;
    warp->collective[lane] = op->mode;
    named |= warp->members[lane];
  }
  if (!(named & warp->alive & ~mask)) {
    write_results(warp, op, mask, mask);
    return op + 1;
  }
  warp->gathering |= mask;
  warp_park(warp, mask, op, warp->frame, PATH_AT_COLLECTIVE);
  collectives_complete(warp);
  return warp_continue(warp, op);
}

/* Whether all active lanes have the same member mask, and its live members are just those lanes. */
INLINE bool all_are_here(const Warp *warp, const Op *op, Mask mask) {
  if (op->in[3].width != NARROW) return false;
  const U32 *members = lanes_of(warp, op->in[3]);
  Mask first = members[first_lane(mask)], differences = 0;
  ALL(i) differences |= (members[i] ^ first) & narrow_mask(mask, i);
  return !differences && (first & warp->alive) == mask;
}

/* The usual case: all the members arrive together, so no lane has to store its value and wait. */
INLINE const Op *run_together(Warp *warp, const Op *op, Mask mask) {
  if (!all_are_here(warp, op, mask)) return run_collective(warp, op, mask);
  race_warp_met(warp);
  if (op->mode <= SHUFFLE_INDEX)
    shuffle(warp, op, mask, mask, lanes_of(warp, op->in[0]));
  else if (op->mode != SYNC)
    write_uniform(warp, op->out[0], mask, vote(op, read_predicate(warp, op->in[0]) & mask, mask));
  return op + 1;
}
VECTORISE(run_together)

void collective_report_stuck(Warp *warp, const Path *path) {
  int lane = first_lane(path->lanes);
  Mask missing = warp->members[lane] & warp->alive & ~lanes_that_agree(warp, lane);
  report_other(warp, path->op, lane,
               "has a warp barrier that can never complete: the mask 0x%08x of %s names %s, which "
               "waits elsewhere",
               warp->members[lane], path->op->source->opcode,
               thread_phrase(warp->machine, thread_of(warp, first_lane(missing))).text);
}

static const Op *run_active_mask(Warp *warp, const Op *op, Mask mask) {
  write_uniform(warp, op->out[0], mask, mask);
  return op + 1;
}

static const struct {
  const char *mnemonic, *variants;
  Kind first;
  uint32_t inputs;
} families[] = {
    {"shfl", "up down bfly idx", SHUFFLE_UP, 3},
    {"vote", "all any uni ballot", VOTE_ALL, 1},
    {"match", "any all", MATCH_ANY, 1},
    {"redux", "add min max and or xor", REDUCE, 1},
    {"bar", "warp", SYNC, 0},
};

static void decode_member(Decoder *decoder, size_t family) {
  static Scalar *const reductions[] = {integer_add, integer_min, integer_max,
                                       bits_and,    bits_or,     bits_xor};
  const PtxInstruction *instruction = decoder->instruction;
  Kind first = families[family].first;
  int variant = modifier_index(instruction, families[family].variants);
  uint32_t inputs = families[family].inputs, outputs = first != SYNC;
  bool named = ptx_has(instruction, "sync");
  if (!require(decoder, variant >= 0 && instruction->operand_count == outputs + inputs + named &&
                            !type_is_real(instruction->type)))
    return;
  Op op = {.run = run_collective, .mode = first == REDUCE ? REDUCE : first + variant};
  if (first == REDUCE) op.scalar = reductions[variant];
  const PtxOperand *operand = instruction->operands;
  PtxType type = instruction->type;
  if (outputs) decode_output_pair(decoder, operand++, first == MATCH_ANY ? PTX_B32 : type, &op);
  for (uint32_t i = 0; i < inputs; i++)
    op.in[i] = decode_input(decoder, operand++, first == VOTE_ALL ? PTX_PRED : type);
  if (named) op.in[3] = decode_input(decoder, operand, PTX_B32);
  if (first == SHUFFLE_UP)
    require(decoder, op.out[0].width != WIDE && op.out[0].width != PREDICATE &&
                         op.in[0].width == NARROW && op.in[1].width == NARROW &&
                         op.in[2].width == NARROW);
  if (first != MATCH_ANY && first != REDUCE) op.run = BEST(run_together);
  emit(decoder, op);
}

bool decode_collective(Decoder *decoder) {
  const PtxInstruction *instruction = decoder->instruction;
  if (ptx_is(instruction, "activemask") && instruction->operand_count == 1) {
    Operand to = decode_output(decoder, instruction->operands, PTX_B32);
    emit(decoder, (Op){.run = run_active_mask, .out = {to}});
    return true;
  }
  for (size_t i = 0; i < COUNT_OF(families); i++) {
    if (!ptx_is(instruction, families[i].mnemonic)) continue;
    decode_member(decoder, i);
    return true;
  }
  return false;
}
