/* The two tests of an access. The quick one is inline, and compares the address with the range
   where it is expected. If that fails, a routine does the exact test. */
#include "ptx/guard/writer.h"

#include <inttypes.h>

/* A function may name only the variables that it named before: shared memory is allotted to the
   kernels that can reach a mention of it. */
static bool can_name(const Writer *writer, const Touch *touch) {
  return touch->address->items[0].kind == PTX_VARIABLE ||
         is_borrowed(writer, touch->site.variable) ||
         writer->usage[touch->origin].visit == writer->visit;
}

static void search(Writer *writer, PtxSpace accessed) {
  for (PtxSpace space = PTX_GLOBAL; space < PTX_REG; space++)
    writer->searched[space] |= accessed == space || accessed == PTX_GENERIC;
}

/* Notes the spaces in which the function's exact tests may have to search GUARD_FRAMES. */
void note_searches(Writer *writer) {
  const PtxFunction *function = writer->function;
  if (uses_device_function(writer->module, "vprintf")) search(writer, PTX_GENERIC);
  for (uint32_t at = 0; at < function->instruction_count; at++) {
    Touch touches[MAX_TOUCHES];
    uint32_t count = find_touches(writer, &function->instructions[at], touches);
    for (const Touch *touch = touches; touch < touches + count; touch++) {
      const GuardSite *site = &touch->site;
      if (!site->strict || (site->variable && !can_name(writer, touch)))
        search(writer, site->space);
    }
  }
}

void declare_recent_ranges(Writer *writer) {
  for (int i = 0; writer->in_looping_function && i < RECENT_RANGES; i++)
    emit(writer,
         ".reg .b64 __guard_low%d, __guard_high%d;\n"
         "mov.u64 __guard_low%d, 0;\nmov.u64 __guard_high%d, 0;\n",
         i, i, i, i);
}

/* Loads the range where the access is expected. It is generic, except for a kernel's parameters. */
static void emit_range(Writer *writer, const Touch *touch) {
  const PtxVariable *variable = touch->site.variable;
  if (!touch->origin)
    emit(writer, "mov.u64 __guard_low, 0;\nmov.u64 __guard_high, 0;\n");
  else if (!variable)
    emit_table_range(writer, touch->origin - 1);
  else if (can_name(writer, touch))
    emit_variable_range(writer, variable);
  else
    emit_frame_range(writer, variable);
}

static void emit_lowest(Writer *writer, const Group *group, const char *base) {
  emit(writer, "add.s64 __guard_address, %s, %" PRId64 ";\n", base, group->lowest);
}

/* The hardware uses only 32 bits of an address in shared or local memory. */
static void emit_narrow_test(Writer *writer, const PtxVariable *variable, int64_t bytes) {
  emit_address(writer, variable, "__guard_low");
  emit_size(writer, variable, "__guard_high");
  emit(writer,
       "sub.s64 __guard_low, __guard_address, __guard_low;\n"
       "cvt.u32.u64 __guard_narrow, __guard_low;\n"
       "cvt.u32.u64 __guard_limit, __guard_high;\n"
       "sub.s32 __guard_limit, __guard_limit, %" PRId64 ";\n"
       "setp.ge.and.s32 __guard_fine, __guard_limit, 0, __guard_fine;\n"
       "setp.le.and.u32 __guard_fine, __guard_narrow, __guard_limit, __guard_fine;\n",
       bytes);
}

/* The comparisons are signed. Unsigned, `high - bytes` would wrap around for an empty range. */
static void emit_wide_test(Writer *writer, const Touch *touch, int64_t bytes) {
  emit_generic(writer, touch->site.space, "__guard_address");
  if (touch->origin)
    emit_range(writer, touch);
  else
    emit(writer, "mov.u64 __guard_low, __guard_low%u;\nmov.u64 __guard_high, __guard_high%u;\n",
         touch->fetch % RECENT_RANGES, touch->fetch % RECENT_RANGES);
  emit(writer,
       "sub.s64 __guard_high, __guard_high, %" PRId64 ";\n"
       "setp.ge.and.s64 __guard_fine, __guard_address, __guard_low, __guard_fine;\n"
       "setp.le.and.s64 __guard_fine, __guard_address, __guard_high, __guard_fine;\n",
       bytes);
}

bool has_quick_test(const Writer *writer, const Group *group) {
  return (group->first.origin || writer->in_looping_function) &&
         !group->first.site.instruction->predicated;
}

void emit_quick_test(Writer *writer, const Group *group, const char *base) {
  const Touch *touch = &group->first;
  int64_t bytes = group->highest - group->lowest + touch->site.size;
  emit_lowest(writer, group, base);
  if ((touch->site.space == PTX_SHARED || touch->site.space == PTX_LOCAL) && touch->origin &&
      can_name(writer, touch))
    emit_narrow_test(writer, touch->site.variable, bytes);
  else
    emit_wide_test(writer, touch, bytes);
  emit(writer,
       "cvt.u32.u64 __guard_narrow, __guard_address;\n"
       "and.b32 __guard_narrow, __guard_narrow, %u;\n"
       "setp.eq.and.u32 __guard_fine, __guard_narrow, 0, __guard_fine;\n",
       touch->site.size - 1);
}

/* A thread without loops takes about as long as its loads do. So a prefetch starts them before the
   branch that skips the exact tests. */
void emit_prefetch(Writer *writer, const Group *group, const char *base) {
  const GuardSite *site = &group->first.site;
  if (writer->in_looping_function || site->space != PTX_GLOBAL || site->writes) return;
  emit_lowest(writer, group, base);
  emit(writer, "@__guard_fine prefetch.global.L2 [__guard_address];\n");
}

void emit_exact_test(Writer *writer, const Group *group, const char *base) {
  uint32_t label = skip_unless_executed(writer, group->first.site.instruction);
  emit_lowest(writer, group, base);
  emit_generic(writer, group->first.site.space, "__guard_address");
  emit_range(writer, &group->first);
  emit(writer,
       "{\n.param .b64 __guard_p0, __guard_p1, __guard_p2, __guard_p3;\n.param .align 8 .b8 "
       "__guard_found[16];\n"
       "st.param.b64 [__guard_p0], %u;\n"
       "st.param.b64 [__guard_p1], __guard_address;\n"
       "st.param.b64 [__guard_p2], __guard_low;\n"
       "st.param.b64 [__guard_p3], __guard_high;\n"
       "call (__guard_found), __guard_test, (__guard_p0, __guard_p1, __guard_p2, __guard_p3);\n",
       group->first_site);
  if (!group->first.origin && writer->in_looping_function)
    emit(writer,
         "ld.param.b64 __guard_low%u, [__guard_found];\n"
         "ld.param.b64 __guard_high%u, [__guard_found+8];\n",
         group->first.fetch % RECENT_RANGES, group->first.fetch % RECENT_RANGES);
  emit(writer, "}\n");
  emit_label(writer, label);
}
