/* Guards on indirect calls, recursive calls, and calls of assert, malloc, free and printf. */
#include "ptx/guard/writer.h"

#include <string.h>

bool uses_device_function(const PtxModule *module, const char *name) {
  const PtxFunction *function = ptx_function(module, name);
  return function && !function->defined;
}

/* Replaces a call with one of our routine, which takes a site and the first `count` arguments. */
static void replace_call(Writer *writer, const PtxInstruction *instruction, const PtxCall *call,
                         const char *routine, Argument site, uint32_t count) {
  edit(writer, instruction->span.start, instruction->span.end);
  emit(writer, "{\n.param .b64 __guard_site; st.param.b64 [__guard_site], %s;\n", site.text);
  emit_predicate(writer, instruction);
  emit(writer, "call ");
  emit_span(writer, call->results->span);
  emit(writer, "%s__guard_%s, (__guard_site", call->results->item_count ? ", " : "", routine);
  for (uint32_t i = 0; i < count && i < call->arguments->item_count; i++) {
    emit(writer, ", ");
    emit_span(writer, call->arguments->items[i].span);
  }
  emit(writer, ");\n}\n");
}

static void guard_device_call(Writer *writer, const PtxInstruction *instruction,
                              const PtxCall *call) {
  const char *name = call->target->function->name;
  if (strcmp(name, "__assertfail") == 0) {
    replace_call(writer, instruction, call, "assert", new_site(writer, instruction), 1);
  } else if (strcmp(name, "malloc") == 0 || strcmp(name, "free") == 0) {
    writer->guarded->uses_heap = true;
    replace_call(writer, instruction, call, name, new_site(writer, instruction), 1);
  } else if (strcmp(name, "vprintf") == 0) {
    uint32_t byte = add_site(writer, (GuardSite){.instruction = instruction, .size = 1});
    add_site(writer, (GuardSite){0});
    replace_call(writer, instruction, call, name, argument("%u", byte), 2);
  }
}

/* Nothing may come between a call and the stores of its arguments. */
static const PtxInstruction *start_of_call(const Writer *writer, const PtxInstruction *call) {
  while (call > writer->function->instructions && ptx_is(call - 1, "st") &&
         call[-1].space == PTX_PARAM)
    call--;
  return call;
}

void guard_call(Writer *writer, const PtxInstruction *instruction, const PtxCall *call) {
  const PtxFunction *caller = writer->function;
  const PtxFunction *callee = call->target->kind == PTX_FUNCTION ? call->target->function : NULL;
  if (callee && !callee->defined) {
    guard_device_call(writer, instruction, call);
    return;
  }
  /* Every cycle has a call to a function that is not earlier in the module, so only those are
     tested. */
  bool may_recurse =
      writer->recursive[caller->index] && (!callee || callee->index >= caller->index);
  if (callee && !may_recurse) return;
  insert_before(writer, start_of_call(writer, instruction));
  uint32_t label = skip_unless_executed(writer, instruction);
  if (may_recurse) {
    CALL(writer, "descend", new_site(writer, instruction));
    emit_poll(writer, instruction);
  }
  if (!callee) {
    writer->calls_indirectly = true;
    emit(writer, "mov.b64 __guard_address, %s;\n", caller->registers[call->target->reg].name);
    CALL(writer, "callee", new_site(writer, instruction), argument("__guard_address"));
  }
  emit_label(writer, label);
}
