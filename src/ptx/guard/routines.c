/* Adds the routines, and the variables that they use, to guarded code. */
#include "ptx/guard/writer.h"

#include <string.h>

enum { STRICT = 1 << 16 }; /* added to a site's size */

typedef struct Routine {
  const char *name;
  const char *parameters[6];
  int result_size; /* of the parameter `out` */
  const char *body;
} Routine;

#include "ptx/guard/routines.inc"

static bool is_word(const char *word, size_t length, const char *name) {
  return strlen(name) == length && memcmp(word, name, length) == 0;
}

static void emit_callees(Writer *writer) {
  for (uint32_t i = 0; i < writer->module->function_count; i++) {
    const PtxFunction *function = writer->module->functions[i];
    if (function->address_taken && !function->is_entry)
      emit(writer, "mov.u64 at, %s;\nsetp.eq.u64 p, at, address;\n@p ret;\n", function->name);
  }
}

static size_t letter_set(const char *letters) {
  size_t set = 0;
  for (; *letters; letters++) set |= (size_t)1 << (*letters - '@');
  return set;
}

static void emit_value(Writer *writer, const char *word, size_t length) {
#define FIELD(name, Type, field)                                                                   \
  { #name "." #field, offsetof(Type, field) }
  const struct {
    const char *name;
    size_t value;
  } values[] = {FIELD(table, GuardTable, launch),
                FIELD(table, GuardTable, first_array),
                FIELD(table, GuardTable, any_array),
                FIELD(table, GuardTable, stack_reserve),
                FIELD(table, GuardTable, ranges),
                FIELD(control, GuardControl, stack_start),
                FIELD(control, GuardControl, stack_size),
                FIELD(control, GuardControl, stopped),
                FIELD(control, GuardControl, tick),
                FIELD(control, GuardControl, heap),
                FIELD(control, GuardControl, live),
                FIELD(control, GuardControl, live_count),
                FIELD(report, GuardReport, running),
                FIELD(report, GuardReport, stop),
                FIELD(report, GuardReport, cause),
                FIELD(report, GuardReport, launch),
                FIELD(report, GuardReport, site),
                FIELD(report, GuardReport, block),
                FIELD(report, GuardReport, thread),
                FIELD(report, GuardReport, address),
                FIELD(report, GuardReport, range),
                FIELD(report, GuardReport, text),
                {"bounds", GUARD_BOUNDS},
                {"misaligned", GUARD_MISALIGNED},
                {"assert", GUARD_ASSERT},
                {"stopped", GUARD_STOPPED},
                {"bad_call", GUARD_BAD_CALL},
                {"bad_free", GUARD_BAD_FREE},
                {"stack", GUARD_STACK},
                {"strict", STRICT},
                {"wide_letters", letter_set("ljztaAeEfFgGps")},
                {"final_letters", letter_set("cdiouxXaAeEfFgGps")},
                {"longest_text", GUARD_TEXT_SIZE - 1},
                {"granules", GUARD_HEAP_GRANULES},
                {"frame_bytes", writer->guarded->frame_bytes},
                {"range_bytes", writer->guarded->range_count * sizeof(AddressRange)}};
#undef FIELD
  for (size_t i = 0; i < COUNT_OF(values); i++)
    if (is_word(word, length, values[i].name)) emit(writer, "%zu", values[i].value);
  if (is_word(word, length, "space")) emit(writer, "%s", writer->table_space);
  if (is_word(word, length, "return_if_callee")) emit_callees(writer);
  if (!is_word(word, length, "other_searches")) return;
  if (writer->module->target >= 90 && strstr(writer->module->text, "mapa.u"))
    emit(writer, "%s", search_cluster);
  if (writer->has_grid_barrier) emit(writer, "%s", search_grid_barrier);
  if (strstr(writer->module->text, "%reserved_smem_offset_1"))
    emit(writer, "%s", search_reserved_shared);
}

static void emit_body(Writer *writer, const char *body) {
  for (const char *open; (open = strchr(body, '<'));) {
    text_add_bytes(&writer->rewriter.text, body, (size_t)(open - body));
    body = strchr(open, '>') + 1;
    emit_value(writer, open + 1, (size_t)(body - open) - 2);
  }
  text_add(&writer->rewriter.text, body);
}

static void emit_heading(Writer *writer, const Routine *routine) {
  emit(writer, "\n.func ");
  if (routine->result_size == sizeof(AddressRange))
    emit(writer, "(.param .align 8 .b8 out[16]) ");
  else if (routine->result_size)
    emit(writer, "(.param .b%d out) ", 8 * routine->result_size);
  emit(writer, "__guard_%s(", routine->name);
  for (size_t i = 0; routine->parameters[i]; i++)
    emit(writer, "%s.param .b64 in%zu", i ? ", " : "", i);
  emit(writer, ")");
}

/* Declares the routine before the module's code, and defines it after all that it may name. */
static void add_routine(Writer *writer, const Routine *routine) {
  const PtxModule *module = writer->module;
  edit(writer, module->header_end, module->header_end);
  emit_heading(writer, routine);
  emit(writer, ";");
  edit(writer, module->length, module->length);
  emit_heading(writer, routine);
  emit(writer, "\n{\n%s\n", registers);
  for (size_t i = 0; routine->parameters[i]; i++)
    emit(writer, "ld.param.b64 %s, [in%zu];\n", routine->parameters[i], i);
  emit_body(writer, routine->body);
  emit(writer, "\n}\n");
}

/* GUARD_FRAMES has a spare entry, so that the loop that searches it can test at its end. */
static void add_data(Writer *writer) {
  const Guarded *guarded = writer->guarded;
  edit(writer, writer->module->header_end, writer->module->header_end);
  emit(writer, "\n.%s .align 16 .b8 " GUARD_TABLE "[%zu];\n", writer->table_space,
       guard_table_size(guarded));
  emit(writer, ".global .align 16 .b8 " GUARD_FRAMES "[%zu];\n",
       guarded->frame_bytes + sizeof(AddressRange));
  if (writer->counts_threads) emit(writer, ".shared .align 16 .u32 __guard_barriers[16];\n");
  emit(writer, ".global .align 8 .u32 __guard_sites[%zu] = {", 2 * guarded->site_count + 1);
  for (size_t i = 0; i < guarded->site_count; i++) {
    const GuardSite *site = &guarded->sites[i];
    emit(writer, "%d, %u, ", site->offset, site->size | (site->strict ? STRICT : 0));
  }
  emit(writer, "0};");
}

void add_routines(Writer *writer) {
  const Guarded *guarded = writer->guarded;
  const PtxModule *module = writer->module;
  const struct {
    const Routine *routine;
    bool needed;
  } routines[] = {{&fail_routine, true},
                  {&test_routine, true},
                  {&poll_routine, guarded->loops},
                  {&publish_routine, guarded->frame_bytes},
                  {&announce_routine, guarded->may_stall},
                  {&clear_barriers_routine, writer->counts_threads},
                  {&barrier_routine, writer->counts_threads},
                  {&callee_routine, writer->calls_indirectly},
                  {&mark_stack_routine, guarded->recurses},
                  {&descend_routine, guarded->recurses},
                  {&assert_routine, uses_device_function(module, "__assertfail")},
                  {&malloc_routine, uses_device_function(module, "malloc")},
                  {&free_routine, uses_device_function(module, "free")},
                  {&vprintf_routine, uses_device_function(module, "vprintf")}};
  add_data(writer);
  for (size_t i = 0; i < COUNT_OF(routines); i++)
    if (routines[i].needed) add_routine(writer, routines[i].routine);
}
