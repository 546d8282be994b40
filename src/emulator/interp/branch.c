/* Branches, calls, returns and the ends of threads. */
#include "emulator/interp/decode.h"

enum { CALL_COST = 64, MAX_BUILTIN_ARGUMENTS = 8, MAX_HELD_BY_CALLS = 128 << 20 };

static const Op *run_branch(Warp *warp, const Op *op, Mask mask) {
  const Op *target = op + op->offset;
  PathState state = PATH_READY;
  if (op->offset <= 0) {
    if (!machine_spend(warp, op, mask, 1 - op->offset)) return NULL;
    if ((warp->seen || warp->suspicion >= SUSPICION_LIMIT) && warp_yields(warp, mask))
      state = PATH_YIELDED;
  }
  if (mask == warp->active && state == PATH_READY) return target;
  warp_park(warp, mask, target, warp->frame, state);
  return warp_continue(warp, op);
}

/* One case of brx.idx: in[0] is the index, and in[1] this case's. */
static const Op *run_case(Warp *warp, const Op *op, Mask mask) {
  uint64_t indices[LANES];
  read_lanes(warp, op->in[0], indices);
  uint32_t wanted = *(const U32 *)lanes_of(warp, op->in[1]);
  EACH_LANE(lane, mask) if (indices[lane] != wanted) mask &= ~lane_bit(lane);
  return mask ? run_branch(warp, op, mask) : op + 1;
}

static const Op *run_exit(Warp *warp, const Op *op, Mask mask) {
  warp_end_lanes(warp, mask);
  return warp_continue(warp, op);
}

static const Op *run_trap(Warp *warp, const Op *op, Mask mask) {
  report(warp, op, first_lane(mask), FAULT_TRAP);
  return NULL;
}

/* A thread that sleeps is probably waiting for another, so its loop should yield at once. */
static const Op *run_sleep(Warp *warp, const Op *op, Mask mask) {
  (void)mask;
  warp->suspicion = SUSPICION_LIMIT;
  return op + 1;
}

/* The stack grows down from where it starts on a GPU. */
static const Op *run_stack_pointer(Warp *warp, const Op *op, Mask mask) {
  write_uniform(warp, op->out[0], mask, 0xFFFDC0 - warp->frame->stack);
  return op + 1;
}

static void copy_slices(Frame *to, Slices targets, const Frame *from, Slices sources, Mask mask) {
  for (uint32_t i = 0; i < targets.count && i < sources.count; i++) {
    Slice target = targets.items[i], source = sources.items[i];
    size_t size = target.size < source.size ? target.size : source.size;
    EACH_LANE(lane, mask) {
      memcpy(frame_area(to, AREA_PARAMS, lane) + target.offset,
             frame_area(from, AREA_PARAMS, lane) + source.offset, size);
    }
  }
}

static const Op *run_return(Warp *warp, const Op *op, Mask mask) {
  Frame *frame = warp->frame, *caller = frame->caller;
  if (!caller) return run_exit(warp, op, mask);
  copy_slices(caller, frame->call->call->results, frame, frame->function->results, mask);
  warp_park(warp, mask, frame->call + 1, caller, PATH_READY);
  frame_leave(warp->machine, frame, mask);
  return warp_continue(warp, op);
}

static size_t scalar_size(Slice slice) { return slice.size < WIDE ? slice.size : WIDE; }

static bool call_builtin(Warp *warp, const Op *op, Mask mask, Builtin *builtin) {
  Slices inputs = op->call->arguments, outputs = op->call->results;
  EACH_LANE(lane, mask) {
    char *area = frame_area(warp->frame, AREA_PARAMS, lane);
    uint64_t arguments[MAX_BUILTIN_ARGUMENTS] = {0}, result = 0;
    for (uint32_t i = 0; i < inputs.count && i < MAX_BUILTIN_ARGUMENTS; i++)
      memcpy(&arguments[i], area + inputs.items[i].offset, scalar_size(inputs.items[i]));
    if (!builtin(warp, op, lane, arguments, &result)) return false;
    if (outputs.count) memcpy(area + outputs.items->offset, &result, scalar_size(*outputs.items));
  }
  return true;
}

static bool has_room(const Frame *caller, const Function *function) {
  uint64_t held = function->register_bytes + (uint64_t)function->area_size[AREA_PARAMS] * LANES;
  return caller->depth < MAX_CALL_DEPTH &&
         caller->stack + function->area_size[AREA_LOCALS] <= STACK_SIZE &&
         (caller->depth - 1) * held <= MAX_HELD_BY_CALLS;
}

static bool call(Warp *warp, const Op *op, Mask mask, const Function *function) {
  if (!machine_spend(warp, op, mask, CALL_COST + frame_cost(function))) return false;
  if (function->builtin) return call_builtin(warp, op, mask, function->builtin);
  if (!function->ops || function->source->is_entry) {
    report_other(warp, op, first_lane(mask), "called %s, which the emulator lacks",
                 function->source->name);
    return false;
  }
  if (!has_room(warp->frame, function)) {
    report_other(warp, op, first_lane(mask), "overflowed its stack, %u calls deep",
                 warp->frame->depth);
    return false;
  }
  Frame *frame = frame_open(warp, function, warp->frame, mask);
  if (!frame) return false;
  frame->call = op;
  copy_slices(frame, function->parameters, warp->frame, op->call->arguments, mask);
  warp_park(warp, mask, function->ops, frame, PATH_READY);
  return true;
}

static const Op *run_call(Warp *warp, const Op *op, Mask mask) {
  return call(warp, op, mask, op->call->target) ? warp_continue(warp, op) : NULL;
}

static const Op *run_indirect_call(Warp *warp, const Op *op, Mask mask) {
  const InterpModule *module = warp->machine->module;
  uint64_t targets[LANES];
  read_lanes(warp, op->in[0], targets);
  while (mask) {
    uint64_t target = targets[first_lane(mask)], index = target - CODE_WINDOW;
    if (index >= module->ptx->function_count || !module->functions[index].source->address_taken) {
      report_other(warp, op, first_lane(mask), "called %#llx, which is not a function",
                   (unsigned long long)target);
      return NULL;
    }
    Mask alike = 0;
    EACH_LANE(lane, mask) if (targets[lane] == target) alike |= lane_bit(lane);
    if (!call(warp, op, alike, &module->functions[index])) return NULL;
    mask &= ~alike;
  }
  return warp_continue(warp, op);
}

static void *allocate(Decoder *decoder, size_t size) {
  void *block = arena_alloc(&decoder->module->arena, size);
  if (!block) decoder->status = ERR_HOST_MEMORY;
  return block;
}

static Slices decode_slices(Decoder *decoder, const PtxOperand *list) {
  Slice *items = allocate(decoder, (list->item_count + 1) * sizeof(Slice));
  for (uint32_t i = 0; items && i < list->item_count; i++)
    items[i] = decode_slice(decoder, &list->items[i]);
  return (Slices){items, list->item_count};
}

static void decode_call(Decoder *decoder) {
  PtxCall parts;
  if (!require(decoder, ptx_call(decoder->instruction, &parts))) return;
  CallSite *site = allocate(decoder, sizeof *site);
  if (!site) return;
  site->arguments = decode_slices(decoder, parts.arguments);
  site->results = decode_slices(decoder, parts.results);
  Op op = {.run = run_call, .call = site};
  if (parts.target->kind == PTX_FUNCTION) {
    site->target = &decoder->module->functions[parts.target->function->index];
  } else {
    op.run = run_indirect_call;
    op.in[0] = decode_input(decoder, parts.target, PTX_U64);
  }
  emit(decoder, op);
}

/* The offset is an instruction's number until the whole function is decoded. */
static void emit_branch(Decoder *decoder, Op op, const PtxOperand *target) {
  if (!require(decoder, target->kind == PTX_LABEL)) return;
  op.offset = target->label->instruction;
  emit(decoder, op);
}

static void decode_switch(Decoder *decoder) {
  const PtxOperand *operands = decoder->instruction->operands;
  if (!require(decoder,
               decoder->instruction->operand_count == 2 && operands[1].kind == PTX_TARGETS))
    return;
  /* Many switches could share one long target list, so limit the ops to the size of the PTX
     text. */
  PtxSpan body = decoder->function->source->body;
  if (!require(decoder, (uint64_t)decoder->function->op_count + operands[1].item_count <
                            body.end - body.start))
    return;
  Op op = {.run = run_case, .in = {decode_input(decoder, &operands[0], PTX_U32)}};
  for (uint32_t i = 0; i < operands[1].item_count; i++) {
    op.in[1] = decode_constant(decoder, i, PTX_U32);
    emit_branch(decoder, op, &operands[1].items[i]);
  }
  emit(decoder, (Op){.run = run_trap});
}

void emit_return(Decoder *decoder) { emit(decoder, (Op){.run = run_return}); }

bool op_branches(const Op *op) { return op->run == run_branch || op->run == run_case; }

bool op_falls_through(const Op *op) {
  return op->guard.width || (op->run != run_branch && op->run != run_return &&
                             op->run != run_exit && op->run != run_trap);
}

bool decode_flow(Decoder *decoder) {
  enum { BRANCH, SWITCH, CALL, RETURN, EXIT, TRAP, BREAKPOINT, SLEEP, STACK };
  const PtxInstruction *instruction = decoder->instruction;
  switch (
      word_index("bra brx call ret exit trap brkpt nanosleep stacksave", instruction->mnemonic)) {
  case BRANCH:
    if (require(decoder, instruction->operand_count == 1))
      emit_branch(decoder, (Op){.run = run_branch}, instruction->operands);
    return true;
  case SWITCH: decode_switch(decoder); return true;
  case CALL: decode_call(decoder); return true;
  case RETURN: emit_return(decoder); return true;
  case EXIT: emit(decoder, (Op){.run = run_exit}); return true;
  case TRAP:
  case BREAKPOINT: emit(decoder, (Op){.run = run_trap}); return true;
  case SLEEP: emit(decoder, (Op){.run = run_sleep}); return true;
  case STACK:
    if (require(decoder, instruction->operand_count == 1))
      emit(decoder,
           (Op){.run = run_stack_pointer,
                .out = {decode_output(decoder, instruction->operands, instruction->type)}});
    return true;
  default: return false;
  }
}
