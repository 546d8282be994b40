/* Guards on loops, barriers, warp intrinsics, and instructions that would ruin the context. */
#include "ptx/guard/writer.h"

enum { POLL_PERIOD = 1024 };

static void emit_failure(Writer *writer, const PtxInstruction *instruction, GuardCause cause,
                         const char *value) {
  CALL(writer, "fail", new_site(writer, instruction), argument("%d", cause), argument("%s", value),
       argument("0"), argument("0"));
}

/* Every loop has such a branch. */
static bool branches_back(const PtxInstruction *instruction, uint32_t index) {
  const PtxOperand *target = instruction->operands;
  if (ptx_is(instruction, "brx")) return true;
  return ptx_is(instruction, "bra") && instruction->operand_count && target->kind == PTX_LABEL &&
         target->label->instruction <= index;
}

bool has_loop(const PtxFunction *function) {
  for (uint32_t i = 0; i < function->instruction_count; i++)
    if (branches_back(&function->instructions[i], i)) return true;
  return false;
}

static void guard_loop(Writer *writer, const PtxInstruction *branch) {
  uint32_t label = writer->label_count++;
  insert_before(writer, branch);
  emit(writer,
       "sub.u32 __guard_turns, __guard_turns, 1;\n"
       "setp.ne.u32 __guard_fine, __guard_turns, 0;\n"
       "@__guard_fine bra __guard_L%u;\n"
       "mov.u32 __guard_turns, %d;\n",
       label, POLL_PERIOD);
  emit_poll(writer, branch);
  emit_label(writer, label);
}

static void replace_trap(Writer *writer, const PtxInstruction *trap) {
  edit(writer, trap->span.start, trap->span.end);
  uint32_t label = skip_unless_executed(writer, trap);
  emit_failure(writer, trap, GUARD_TRAP, "0");
  emit_label(writer, label);
  if (!trap->predicated) emit(writer, "exit;\n");
}

static bool has_member_mask(const PtxInstruction *instruction) {
  static const char *const collectives[] = {"shfl", "vote", "match", "redux", NULL};
  return instruction->operand_count && ptx_has(instruction, "sync") &&
         (ptx_is_any(instruction, collectives) ||
          (ptx_is(instruction, "bar") && ptx_has(instruction, "warp")));
}

static void emit_widened(Writer *writer, const char *to, const PtxOperand *operand) {
  emit(writer, "mov.b32 __guard_narrow, ");
  emit_span(writer, operand->span);
  emit(writer, ";\ncvt.u64.u32 %s, __guard_narrow;\n", to);
}

/* The test folds away where the mask is a constant with every lane. */
static void guard_mask(Writer *writer, const PtxInstruction *instruction) {
  insert_before(writer, instruction);
  uint32_t label = skip_unless_executed(writer, instruction);
  emit_widened(writer, "__guard_address", &instruction->operands[instruction->operand_count - 1]);
  emit(writer,
       "not.b32 __guard_narrow, __guard_narrow;\n"
       "mov.u32 __guard_limit, %%lanemask_eq;\n"
       "and.b32 __guard_narrow, __guard_narrow, __guard_limit;\n"
       "setp.eq.u32 __guard_fine, __guard_narrow, 0;\n"
       "@__guard_fine bra __guard_L%u;\n",
       label);
  emit_failure(writer, instruction, GUARD_BAD_MASK, "__guard_address");
  emit_label(writer, label);
}

/* True for a barrier with a thread count, which is replaced by a routine. `bar.red` is left to the
   hardware; PTX does not let it share a barrier with these anyway. */
static bool counts_threads(const PtxInstruction *instruction) {
  return (ptx_is(instruction, "bar") || ptx_is(instruction, "barrier")) &&
         instruction->operand_count == 2 &&
         (ptx_has(instruction, "sync") || ptx_has(instruction, "arrive"));
}

static void replace_barrier(Writer *writer, const PtxInstruction *barrier) {
  writer->guarded->loops = true;
  edit(writer, barrier->span.start, barrier->span.end);
  uint32_t label = skip_unless_executed(writer, barrier);
  emit_widened(writer, "__guard_low", &barrier->operands[0]);
  emit_widened(writer, "__guard_high", &barrier->operands[1]);
  CALL(writer, "barrier", new_site(writer, barrier), argument("__guard_low"),
       argument("__guard_high"), argument("%d", ptx_has(barrier, "sync")));
  emit_label(writer, label);
}

void note_waits(Writer *writer) {
  for (uint32_t i = 0; i < writer->function->instruction_count; i++) {
    const PtxInstruction *instruction = &writer->function->instructions[i];
    writer->counts_threads |= counts_threads(instruction);
    writer->guarded->may_stall |= has_member_mask(instruction) || ptx_is(instruction, "bar") ||
                                  ptx_is(instruction, "barrier");
  }
}

static bool is_generic_atomic(const PtxInstruction *instruction) {
  const PtxOperand *address = flow_address(instruction);
  return ptx_is_atomic(instruction) && instruction->space == PTX_GENERIC && address &&
         address->items[0].kind == PTX_REGISTER;
}

static void refuse_local_atomic(Writer *writer, const PtxInstruction *atomic) {
  insert_before(writer, atomic);
  uint32_t label = skip_unless_executed(writer, atomic);
  emit(writer, "isspacep.local __guard_fine, %s;\n@!__guard_fine bra __guard_L%u;\n",
       writer->function->registers[flow_address(atomic)->items[0].reg].name, label);
  emit_failure(writer, atomic, GUARD_LOCAL_ATOMIC, "0");
  emit_label(writer, label);
}

void guard_control(Writer *writer, uint32_t index) {
  const PtxInstruction *instruction = &writer->function->instructions[index];
  PtxCall call;
  if (ptx_call(instruction, &call)) {
    guard_call(writer, instruction, &call);
  } else if (branches_back(instruction, index)) {
    guard_loop(writer, instruction);
  } else if (ptx_is(instruction, "trap") || ptx_is(instruction, "brkpt")) {
    replace_trap(writer, instruction);
  } else if (counts_threads(instruction)) {
    replace_barrier(writer, instruction);
  } else if (is_generic_atomic(instruction)) {
    refuse_local_atomic(writer, instruction);
  } else if (has_member_mask(instruction)) {
    guard_mask(writer, instruction);
  } else if (ptx_is(instruction, "alloca") && instruction->operand_count >= 2) {
    publish_allocation(writer, instruction);
  } else if (ptx_is(instruction, "nanosleep")) {
    insert_before(writer, instruction);
    emit_poll(writer, instruction);
  }
}
