/* Tests accesses a stretch at a time, where a stretch is a run of straight-line code. A branch
   before each load would keep the assembler from having several in flight. So all the addresses of
   a stretch are computed ahead, in shadow registers, and one branch serves them all. The original
   code follows unchanged. */
#include "ptx/guard/writer.h"

#include <string.h>

enum { MAX_GROUPS = 12, MAX_MEMBERS = 64, MAX_SPREAD = 1 << 24 };

typedef struct Member {
  Touch touch;
  uint32_t group;
} Member;

/* What the stretch has done to a register so far. */
typedef struct Value {
  uint32_t written; /* 1 + the index of the last instruction that wrote it */
  bool unknown;     /* that result cannot be computed ahead */
  bool wanted;      /* an address depends on it */
} Value;

typedef struct Stretch {
  Writer *writer;
  const PtxInstruction *code;
  Value *values;       /* by register; what was written before `first` does not count */
  bool *shadowed;      /* by register */
  bool *needed;        /* by instruction: it is copied ahead */
  uint32_t first, end; /* from the first access to past the last */
  Group groups[MAX_GROUPS];
  Member members[MAX_MEMBERS];
  uint32_t group_count, member_count;
} Stretch;

static bool is_unknown(const Stretch *stretch, uint32_t reg) {
  return stretch->values[reg].written > stretch->first && stretch->values[reg].unknown;
}

static bool is_plain_register(const Stretch *stretch, const PtxOperand *operand) {
  return operand->kind == PTX_REGISTER && !operand->selector && !operand->negated &&
         !operand->offset && stretch->writer->function->registers[operand->reg].lanes == 1;
}

static bool can_run_ahead(const Stretch *stretch, const PtxInstruction *instruction) {
  static const char *const pure[] = {"mov", "add", "sub", "mul",  "mad",  "shl",  "shr",
                                     "and", "or",  "xor", "not",  "neg",  "min",  "max",
                                     "cvt", "bfe", "bfi", "cvta", "selp", "setp", NULL};
  if (!ptx_is_any(instruction, pure) || instruction->predicated || instruction->type >= PTX_F16 ||
      ptx_has(instruction, "cc") || !is_plain_register(stretch, &instruction->operands[0]))
    return false;
  for (uint32_t i = 1; i < instruction->operand_count; i++) {
    const PtxOperand *operand = &instruction->operands[i];
    if (operand->kind == PTX_INTEGER || operand->kind == PTX_VARIABLE) continue;
    if (!is_plain_register(stretch, operand) || is_unknown(stretch, operand->reg)) return false;
  }
  return true;
}

static void note_results(Stretch *stretch, uint32_t index) {
  const PtxInstruction *instruction = &stretch->code[index];
  if (!instruction->operand_count) return;
  Value value = {.written = index + 1, .unknown = !can_run_ahead(stretch, instruction)};
  uint32_t count;
  const PtxOperand *parts = flow_parts(&instruction->operands[0], &count);
  for (uint32_t i = 0; i < count; i++)
    if (parts[i].kind == PTX_REGISTER) stretch->values[parts[i].reg] = value;
}

static const PtxOperand *base_of(const Touch *touch) { return &touch->address->items[0]; }

static bool can_join(const Stretch *stretch, const Group *group, const Touch *touch) {
  const GuardSite *ours = &group->first.site, *site = &touch->site;
  const PtxOperand *base = base_of(touch), *shared_base = base_of(&group->first);
  uint64_t gap = (uint64_t)touch->address->offset - (uint64_t)group->first.address->offset;
  return !touch->stride_factor && !group->first.stride_factor && base->kind == PTX_REGISTER &&
         shared_base->kind == PTX_REGISTER && base->reg == shared_base->reg &&
         stretch->values[base->reg].written <= (uint32_t)(ours->instruction - stretch->code) &&
         !ours->instruction->predicated && site->space == ours->space && site->size == ours->size &&
         gap % site->size == 0 && touch->address->offset / MAX_SPREAD == 0 &&
         group->lowest / MAX_SPREAD == 0;
}

static void add_touch(Stretch *stretch, const Touch *touch) {
  int64_t offset = touch->address->offset;
  uint32_t at = 0;
  while (at < stretch->group_count && !can_join(stretch, &stretch->groups[at], touch)) at++;
  Group *group = &stretch->groups[at];
  if (at == stretch->group_count) {
    stretch->group_count++;
    *group = (Group){.first = *touch, .lowest = offset, .highest = offset};
  }
  if (offset < group->lowest) group->lowest = offset;
  if (offset > group->highest) group->highest = offset;
  stretch->members[stretch->member_count++] = (Member){*touch, at};
}

/* An access with a predicate or a stride register starts a new stretch, so that their values are
   known at its test. */
static bool can_take(const Stretch *stretch, const Touch *touches, uint32_t count) {
  for (uint32_t i = 0; i < count; i++)
    if (base_of(&touches[i])->kind == PTX_REGISTER &&
        is_unknown(stretch, base_of(&touches[i])->reg))
      return false;
  return !touches->site.instruction->predicated && !touches[count - 1].stride &&
         stretch->group_count + count <= MAX_GROUPS && stretch->member_count + count <= MAX_MEMBERS;
}

/* Whether the instruction always follows the one before it, in the same scope. A label, a brace or
   a declaration between them shows in the text. */
static bool follows_straight(const Stretch *stretch, uint32_t index) {
  static const char *const jumps[] = {"bra", "brx", "call", "ret", "exit", "trap", "alloca", NULL};
  const PtxInstruction *before = &stretch->code[index - 1];
  const char *gap = stretch->writer->module->text + before->span.end;
  return !ptx_is_any(before, jumps) &&
         strcspn(gap, ":;{}") >= stretch->code[index].span.start - before->span.end;
}

/* Collects the first stretch from `index` on. Returns the index at which to look for the next. */
static uint32_t gather(Stretch *stretch, uint32_t index) {
  uint32_t limit = stretch->writer->function->instruction_count;
  stretch->group_count = stretch->member_count = 0;
  for (; index < limit; index++) {
    Touch touches[MAX_TOUCHES];
    uint32_t count = find_touches(stretch->writer, &stretch->code[index], touches);
    if (!stretch->member_count)
      stretch->first = index;
    else if (!follows_straight(stretch, index) || (count && !can_take(stretch, touches, count)))
      break;
    for (uint32_t i = 0; i < count; i++) add_touch(stretch, &touches[i]);
    if (count) stretch->end = index + 1;
    note_results(stretch, index);
  }
  return index;
}

static void want(Stretch *stretch, const PtxOperand *operand, bool wanted) {
  if (operand->kind == PTX_REGISTER) stretch->values[operand->reg].wanted = wanted;
}

/* Marks the instructions that the addresses depend on. `wanted` is all false before and after. */
static void find_needed(Stretch *stretch) {
  uint32_t group = stretch->group_count;
  for (uint32_t index = stretch->end; index-- > stretch->first;) {
    const PtxInstruction *instruction = &stretch->code[index];
    const PtxOperand *result = instruction->operands;
    stretch->needed[index] = instruction->operand_count && result->kind == PTX_REGISTER &&
                             stretch->values[result->reg].wanted;
    for (uint32_t i = 0; stretch->needed[index] && i < instruction->operand_count; i++)
      want(stretch, &instruction->operands[i], i > 0);
    for (; group && stretch->groups[group - 1].first.site.instruction == instruction; group--)
      want(stretch, base_of(&stretch->groups[group - 1].first), true);
  }
  for (uint32_t index = stretch->first; index < stretch->end; index++)
    for (uint32_t i = 0; i < stretch->code[index].operand_count; i++) {
      const PtxOperand *operand = &stretch->code[index].operands[i];
      want(stretch, operand->kind == PTX_ADDRESS ? operand->items : operand, false);
    }
}

static Argument base_name(uint32_t group) { return argument("__guard_base%u", group); }

static void emit_base(Stretch *stretch, uint32_t group) {
  Writer *writer = stretch->writer;
  const Touch *touch = &stretch->groups[group].first;
  const PtxOperand *base = base_of(touch);
  Argument name = base_name(group);
  emit(writer, ".reg .b64 %s;\n", name.text);
  if (base->kind == PTX_VARIABLE) {
    emit_address(writer, base->variable, name.text);
    if (touch->site.space == PTX_GENERIC)
      emit_generic(writer, address_space(base->variable), name.text);
  } else if (base->kind == PTX_INTEGER) {
    emit(writer, "mov.u64 %s, %lld;\n", name.text, (long long)base->bits);
  } else {
    bool narrow = ptx_type_size(writer->function->registers[base->reg].type) < POINTER_SIZE;
    emit(writer, "%s %s, ", narrow ? "cvt.s64.s32" : "mov.b64", name.text);
    emit_register(writer, base->reg, stretch->shadowed);
    emit(writer, ";\n");
  }
  if (touch->reach) emit(writer, "add.s64 %s, %s, %u;\n", name.text, name.text, touch->reach);
  if (!touch->stride) return;
  emit(writer, "mad.wide.u32 %s, ", name.text);
  emit_span(writer, touch->stride->span);
  emit(writer, ", %u, %s;\n", touch->stride_factor, name.text);
}

static void emit_shadow(Stretch *stretch, const PtxInstruction *instruction) {
  uint32_t reg = instruction->operands[0].reg;
  if (!stretch->shadowed[reg])
    emit(stretch->writer, ".reg .%s __guard_s%u;\n",
         ptx_type_name(stretch->writer->function->registers[reg].type), reg);
  emit_instruction(stretch->writer, instruction, stretch->shadowed);
  stretch->shadowed[reg] = true;
}

static void emit_bases(Stretch *stretch) {
  for (uint32_t index = stretch->first, group = 0; index < stretch->end; index++) {
    const PtxInstruction *instruction = &stretch->code[index];
    while (group < stretch->group_count &&
           stretch->groups[group].first.site.instruction == instruction)
      emit_base(stretch, group++);
    if (stretch->needed[index]) emit_shadow(stretch, instruction);
  }
  for (uint32_t index = stretch->first; index < stretch->end; index++)
    if (stretch->needed[index]) stretch->shadowed[stretch->code[index].operands[0].reg] = false;
}

/* The sites of a group are consecutive, and an empty site ends them. */
static void add_sites(Stretch *stretch, uint32_t index) {
  Group *group = &stretch->groups[index];
  group->first_site = (uint32_t)stretch->writer->guarded->site_count;
  for (uint32_t i = 0; i < stretch->member_count; i++) {
    Touch touch = stretch->members[i].touch;
    if (stretch->members[i].group != index) continue;
    touch.site.offset = (int32_t)(touch.address->offset - group->lowest);
    add_site(stretch->writer, touch.site);
  }
  add_site(stretch->writer, (GuardSite){0});
}

static void emit_exact_tests(Stretch *stretch, bool of_quick) {
  for (uint32_t i = 0; i < stretch->group_count; i++)
    if (has_quick_test(stretch->writer, &stretch->groups[i]) == of_quick)
      emit_exact_test(stretch->writer, &stretch->groups[i], base_name(i).text);
}

static void emit_stretch(Stretch *stretch) {
  Writer *writer = stretch->writer;
  uint32_t label = writer->label_count++;
  insert_before(writer, &stretch->code[stretch->first]);
  emit(writer, "{\nsetp.eq.u32 __guard_fine, 0, 0;\n");
  find_needed(stretch);
  emit_bases(stretch);
  for (uint32_t i = 0; i < stretch->group_count; i++) {
    add_sites(stretch, i);
    if (has_quick_test(stretch->writer, &stretch->groups[i]))
      emit_quick_test(writer, &stretch->groups[i], base_name(i).text);
  }
  for (uint32_t i = 0; i < stretch->group_count; i++)
    if (has_quick_test(stretch->writer, &stretch->groups[i]))
      emit_prefetch(writer, &stretch->groups[i], base_name(i).text);
  emit(writer, "@__guard_fine bra __guard_L%u;\n", label);
  emit_exact_tests(stretch, true);
  emit_label(writer, label);
  emit_exact_tests(stretch, false);
  emit(writer, "}\n");
}

Status guard_accesses(Writer *writer) {
  const PtxFunction *function = writer->function;
  Stretch stretch = {.writer = writer,
                     .code = function->instructions,
                     .values = mem_zalloc(function->register_count, sizeof(Value)),
                     .shadowed = mem_zalloc(function->register_count, sizeof(bool)),
                     .needed = mem_zalloc(function->instruction_count, sizeof(bool))};
  bool has_memory = stretch.values && stretch.shadowed && stretch.needed;
  for (uint32_t next = 0; has_memory && next < function->instruction_count;) {
    next = gather(&stretch, next);
    if (stretch.member_count) emit_stretch(&stretch);
  }
  mem_free(stretch.values);
  mem_free(stretch.shadowed);
  mem_free(stretch.needed);
  return has_memory ? OK : ERR_HOST_MEMORY;
}
