#include "ptx/guard/writer.h"

#include <string.h>

/* A thread's first poll of the stop flag comes after few iterations, so that a grid of many short
   loops can be stopped too. */
enum { FIRST_POLL = 64, CONSTANT_BANK = 64 * 1024, OTHER_ARRAYS = 8 };

static bool has_call(const PtxFunction *function) {
  for (uint32_t i = 0; i < function->instruction_count; i++)
    if (ptx_is(&function->instructions[i], "call")) return true;
  return false;
}

/* Guarded code is held to the unguarded code's occupancy where that is cheap (in a kernel without
   loops or calls) or necessary (where the whole grid must be resident at once). */
static void limit_registers(Writer *writer) {
  const PtxFunction *function = writer->function;
  bool is_short = !writer->in_looping_function && !has_call(function);
  rewrite_registers(&writer->rewriter, function, writer->options->registers[function->index],
                    is_short || writer->has_grid_barrier ? FEW_REGISTERS : BLOCK_REGISTERS);
}

static void start_kernel(Writer *writer) {
  if (writer->guarded->recurses) emit(writer, "call __guard_mark_stack, ();\n");
  if (writer->guarded->may_stall) emit(writer, "call __guard_announce, ();\n");
  if (writer->counts_threads) emit(writer, "call __guard_clear_barriers, ();\n");
}

static Status guard_function(Writer *writer) {
  const PtxFunction *function = writer->function;
  writer->in_looping_function = has_loop(function);
  limit_registers(writer);
  edit(writer, function->body.start, function->body.start);
  emit(writer,
       "\n.reg .pred __guard_fine;\n"
       ".reg .b32 __guard_narrow, __guard_limit, __guard_turns;\n"
       ".reg .b64 __guard_address, __guard_low, __guard_high;\n"
       "mov.u32 __guard_turns, %d;\n",
       FIRST_POLL);
  declare_recent_ranges(writer);
  if (function->is_entry) start_kernel(writer);
  edit_declarations(writer, function->variables, function->variable_count);
  note_variables(writer, true);
  TRY(guard_accesses(writer));
  for (uint32_t i = 0; i < function->instruction_count; i++) {
    guard_control(writer, i);
    redirect_variables(writer, &function->instructions[i]);
  }
  return OK;
}

static void lay_out_table(Writer *writer) {
  Guarded *guarded = writer->guarded;
  guarded->first_array = writer->origins.slot_count;
  guarded->first_variable = 2 * writer->origins.slot_count + OTHER_ARRAYS;
  guarded->range_count = guarded->first_variable;
  for (uint32_t i = 0; i < writer->module->variable_count; i++)
    if (guard_has_range(writer->module->variables[i]))
      usage_of(writer, writer->module->variables[i])->range = guarded->range_count++;
  writer->table_space = guard_table_size(guarded) <= CONSTANT_BANK ? "const" : "global";
}

static Status rewrite(Writer *writer) {
  const PtxModule *module = writer->module;
  TRY(origins_find(&writer->origins, module));
  writer->usage = mem_zalloc(writer->origins.count, sizeof(Usage));
  if (!writer->usage) return ERR_HOST_MEMORY;
  TRY(find_recursion(writer));
  lay_out_table(writer);
  edit_declarations(writer, module->variables, module->variable_count);
  for (uint32_t i = 0; i < module->function_count; i++) {
    writer->function = module->functions[i];
    note_variables(writer, false);
    note_searches(writer);
    note_waits(writer);
  }
  for (uint32_t i = 0; i < module->function_count; i++) {
    writer->function = module->functions[i];
    if (writer->function->defined) TRY(guard_function(writer));
  }
  writer->guarded->frame_bytes = writer->frame_count * (uint32_t)sizeof(AddressRange);
  add_routines(writer);
  return OK;
}

Status guard_module(const PtxModule *module, const GuardOptions *options, Guarded *guarded) {
  *guarded = (Guarded){0};
  if (module->address_size != 64)
    return fail(ERR_USAGE, "PTX with %u-bit addresses cannot be checked", module->address_size);
  Writer writer = {.module = module,
                   .rewriter.module = module,
                   .options = options,
                   .guarded = guarded,
                   .has_debug_information = ptx_section(module, ".debug_info") != NULL,
                   .has_grid_barrier = strstr(module->text, "%envreg1") != NULL};
  Status status = rewrite(&writer);
  origins_free(&writer.origins);
  mem_free(writer.usage);
  mem_free(writer.recursive);
  return rewrite_finish(&writer.rewriter, status, &guarded->ptx);
}

void guard_free(Guarded *guarded) {
  text_free(&guarded->ptx);
  mem_free(guarded->sites);
  *guarded = (Guarded){0};
}
