#include "ptx/guard/writer.h"

void edit(Writer *writer, uint32_t start, uint32_t end) {
  rewrite_at(&writer->rewriter, start, end);
}

void emit_span(Writer *writer, PtxSpan span) {
  text_add_bytes(&writer->rewriter.text, writer->module->text + span.start, span.end - span.start);
}

void emit_predicate(Writer *writer, const PtxInstruction *instruction) {
  if (instruction->predicated)
    emit(writer, "@%s%s ", instruction->predicate_negated ? "!" : "",
         writer->function->registers[instruction->predicate].name);
}

uint32_t skip_unless_executed(Writer *writer, const PtxInstruction *instruction) {
  uint32_t label = writer->label_count++;
  if (instruction->predicated)
    emit(writer, "@%s%s bra __guard_L%u;\n", instruction->predicate_negated ? "" : "!",
         writer->function->registers[instruction->predicate].name, label);
  return label;
}

void emit_label(Writer *writer, uint32_t label) { emit(writer, "__guard_L%u:\n", label); }

uint32_t add_site(Writer *writer, GuardSite site) {
  Guarded *guarded = writer->guarded;
  if (mem_reserve(&guarded->sites, &guarded->site_capacity, guarded->site_count + 1, sizeof site)) {
    writer->rewriter.text.failed = true;
    return 0;
  }
  guarded->sites[guarded->site_count] = site;
  return (uint32_t)guarded->site_count++;
}

Argument new_site(Writer *writer, const PtxInstruction *instruction) {
  return argument("%u", add_site(writer, (GuardSite){.instruction = instruction}));
}

void insert_before(Writer *writer, const PtxInstruction *instruction) {
  edit(writer, instruction->span.start, instruction->span.start);
}

void emit_poll(Writer *writer, const PtxInstruction *instruction) {
  writer->guarded->loops = true;
  CALL(writer, "poll", new_site(writer, instruction));
}
