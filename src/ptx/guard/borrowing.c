/* Where guarded code finds each variable. A borrowed one stays in the unguarded module, at the
   address that the table gives. Constant memory cannot be shared between modules, so guarded code
   reads all of it as global memory. */
#include "ptx/guard/writer.h"

#include <inttypes.h>
#include <string.h>

bool guard_has_range(const PtxVariable *variable) {
  return variable->is_named && address_space(variable) == PTX_GLOBAL &&
         variable->type != PTX_HANDLE;
}

bool guard_can_borrow(const PtxVariable *variable) {
  for (uint32_t i = 0; i < variable->relocation_count; i++)
    if (variable->relocations[i].function) return false;
  return guard_has_range(variable);
}

bool is_borrowed(const Writer *writer, const PtxVariable *variable) {
  return !variable->owner && writer->options->borrowed[variable->index];
}

/* Taking the address of a device function's parameter copies it to the stack. */
PtxSpace address_space(const PtxVariable *variable) {
  if (variable->space == PTX_PARAM && variable->owner && !variable->owner->is_entry)
    return PTX_LOCAL;
  return variable->space == PTX_CONST ? PTX_GLOBAL : variable->space;
}

Usage *usage_of(const Writer *writer, const PtxVariable *variable) {
  return &writer->usage[origin_of_variable(&writer->origins, variable)];
}

static size_t range_offset(uint32_t index) {
  return sizeof(GuardTable) + index * sizeof(AddressRange);
}

void emit_address(Writer *writer, const PtxVariable *variable, const char *to) {
  if (is_borrowed(writer, variable))
    emit(writer, "ld.%s.u64 %s, [" GUARD_TABLE "+%zu];\n", writer->table_space, to,
         range_offset(usage_of(writer, variable)->range));
  else
    emit(writer, "mov.u64 %s, %s;\n", to, variable->name);
}

void emit_generic(Writer *writer, PtxSpace space, const char *address) {
  const char *name = space == PTX_SHARED ? "shared" : space == PTX_LOCAL ? "local" : NULL;
  if (name) emit(writer, "cvta.%s.u64 %s, %s;\n", name, address, address);
}

void emit_size(Writer *writer, const PtxVariable *variable, const char *to) {
  if (variable->space == PTX_SHARED && variable->is_extern)
    emit(writer, "mov.u32 __guard_narrow, %%dynamic_smem_size;\ncvt.u64.u32 %s, __guard_narrow;\n",
         to);
  else
    emit(writer, "mov.u64 %s, %" PRIu64 ";\n", to, variable->size);
}

void emit_table_range(Writer *writer, uint32_t index) {
  emit(writer, "ld.%s.v2.u64 {__guard_low, __guard_high}, [" GUARD_TABLE "+%zu];\n",
       writer->table_space, range_offset(index));
}

static void emit_high(Writer *writer, const PtxVariable *variable) {
  emit_size(writer, variable, "__guard_high");
  emit(writer, "add.u64 __guard_high, __guard_high, __guard_low;\n");
}

void emit_variable_range(Writer *writer, const PtxVariable *variable) {
  emit_address(writer, variable, "__guard_low");
  emit_generic(writer, address_space(variable), "__guard_low");
  emit_high(writer, variable);
}

static uint32_t frame_of(Writer *writer, const PtxVariable *variable) {
  Usage *usage = usage_of(writer, variable);
  if (!usage->frame) usage->frame = ++writer->frame_count;
  return usage->frame - 1;
}

/* An entry of GUARD_FRAMES stores its low address complemented, so that zeros mean an empty
   range. */
void emit_frame_range(Writer *writer, const PtxVariable *variable) {
  emit(writer,
       "ld.global.v2.u64 {__guard_low, __guard_high}, [" GUARD_FRAMES "+%zu];\n"
       "not.b64 __guard_low, __guard_low;\n",
       frame_of(writer, variable) * sizeof(AddressRange));
}

static void publish(Writer *writer, const PtxVariable *variable) {
  uint32_t at = writer->function->body.start;
  if (variable->owner && !variable->is_parameter)
    at = (uint32_t)(strchr(writer->module->text + variable->span.end - 1, ';') + 1 -
                    writer->module->text);
  edit(writer, at, at);
  emit(writer, "\n");
  if (address_space(variable) == PTX_PARAM) {
    emit(writer, "mov.u64 __guard_low, %s;\ncvta.param.u64 __guard_low, __guard_low;\n",
         variable->name);
    emit_high(writer, variable);
  } else {
    emit_variable_range(writer, variable);
  }
  CALL(writer, "publish", argument("%u", frame_of(writer, variable)), argument("__guard_low"),
       argument("__guard_high"));
}

void publish_allocation(Writer *writer, const PtxInstruction *alloca) {
  insert_before(writer, alloca);
  emit(writer, "mov.b64 __guard_high, ");
  emit_span(writer, alloca->operands[1].span);
  emit(writer, ";\n");
  edit(writer, alloca->span.end, alloca->span.end);
  uint32_t label = skip_unless_executed(writer, alloca);
  emit(writer, "cvta.local.u64 __guard_low, ");
  emit_span(writer, alloca->operands[0].span);
  emit(writer, ";\nadd.u64 __guard_high, __guard_high, __guard_low;\n");
  CALL(writer, "publish", argument("%u", writer->frame_count++), argument("__guard_low"),
       argument("__guard_high"));
  emit_label(writer, label);
}

static bool makes_parameters_generic(const PtxFunction *function) {
  for (uint32_t i = 0; i < function->instruction_count; i++)
    if (ptx_is(&function->instructions[i], "cvta") && function->instructions[i].space == PTX_PARAM)
      return true;
  return false;
}

/* On entry, a function publishes in GUARD_FRAMES the ranges of the variables whose addresses it
   takes. Code that is passed such an address may be unable to name the variable. */
static bool must_publish(const Writer *writer, const PtxVariable *variable, bool parameters_too) {
  PtxSpace space = address_space(variable);
  return writer->searched[space] && !is_borrowed(writer, variable) &&
         (space != PTX_PARAM || parameters_too);
}

void note_variables(Writer *writer, bool publishing) {
  const PtxFunction *function = writer->function;
  bool parameters_too = makes_parameters_generic(function);
  writer->visit++;
  for (uint32_t at = 0; at < function->instruction_count; at++) {
    const PtxInstruction *instruction = &function->instructions[at];
    for (uint32_t i = 1; i < instruction->operand_count; i++) {
      if (instruction->operands[i].kind != PTX_VARIABLE) continue;
      const PtxVariable *variable = instruction->operands[i].variable;
      uint32_t origin = origin_of_variable(&writer->origins, variable);
      if (!origin || writer->usage[origin].visit == writer->visit) continue;
      writer->usage[origin].visit = writer->visit;
      if (publishing && must_publish(writer, variable, parameters_too)) publish(writer, variable);
    }
  }
}

static void make_global(Writer *writer, PtxSpan span) {
  static const char word[] = ".const";
  const char *text = writer->module->text;
  const char *found = memmem(text + span.start, span.end - span.start, word, strlen(word));
  if (!found) return; /* not the first variable of its declaration */
  edit(writer, (uint32_t)(found - text), (uint32_t)(found + strlen(word) - text));
  emit(writer, ".global");
}

/* A borrowed or unused variable would only waste memory in the guarded module. It must stay if
   there is debug information, which may name it. */
static bool can_drop(const Writer *writer, const PtxVariable *variable) {
  const char *text = writer->module->text;
  bool is_spare = is_borrowed(writer, variable) || (!variable->owner && !variable->is_named);
  return is_spare && !usage_of(writer, variable)->pointed_to && text[variable->span.start] == '.' &&
         text[variable->span.end - 1] == ';' && !writer->has_debug_information;
}

void edit_declarations(Writer *writer, const PtxVariable *const *variables, uint32_t count) {
  for (uint32_t i = 0; i < count; i++)
    for (uint32_t at = 0; at < variables[i]->relocation_count; at++)
      if (variables[i]->relocations[at].variable)
        usage_of(writer, variables[i]->relocations[at].variable)->pointed_to = true;
  for (uint32_t i = 0; i < count; i++) {
    if (can_drop(writer, variables[i]))
      edit(writer, variables[i]->span.start, variables[i]->span.end);
    else if (variables[i]->space == PTX_CONST)
      make_global(writer, variables[i]->span);
  }
}

void emit_register(Writer *writer, uint32_t reg, const bool *shadowed) {
  if (shadowed && shadowed[reg])
    emit(writer, "__guard_s%u", reg);
  else
    emit(writer, "%s", writer->function->registers[reg].name);
}

static const PtxVariable *borrowed_in(const Writer *writer, const PtxOperand *operand) {
  if (operand->kind == PTX_ADDRESS) operand = &operand->items[0];
  bool found = operand->kind == PTX_VARIABLE && is_borrowed(writer, operand->variable);
  return found ? operand->variable : NULL;
}

static void emit_operand(Writer *writer, const PtxInstruction *instruction, uint32_t index,
                         const bool *shadowed) {
  const PtxOperand *operand = &instruction->operands[index];
  if (borrowed_in(writer, operand)) {
    emit(writer, operand->kind == PTX_ADDRESS ? "[__guard_v%u]" : "__guard_v%u", index);
  } else if (shadowed && index == 0) {
    emit(writer, "__guard_s%u", operand->reg);
  } else if (shadowed && operand->kind == PTX_REGISTER) {
    emit_register(writer, operand->reg, shadowed);
  } else {
    emit_span(writer, operand->span);
  }
}

void emit_instruction(Writer *writer, const PtxInstruction *instruction, const bool *shadowed) {
  emit(writer, "{\n");
  for (uint32_t i = 0; i < instruction->operand_count; i++) {
    const PtxVariable *variable = borrowed_in(writer, &instruction->operands[i]);
    if (!variable) continue;
    Argument name = argument("__guard_v%u", i);
    emit(writer, ".reg .b64 %s;\n", name.text);
    emit_address(writer, variable, name.text);
    emit(writer, "add.s64 %s, %s, %" PRId64 ";\n", name.text, name.text,
         instruction->operands[i].offset);
  }
  emit_predicate(writer, instruction);
  emit(writer, "%s", instruction->mnemonic);
  for (uint32_t i = 0; i < instruction->modifier_count; i++) {
    const char *modifier = instruction->modifiers[i];
    emit(writer, ".%s", strcmp(modifier, "const") == 0 ? "global" : modifier);
  }
  for (uint32_t i = 0; i < instruction->operand_count; i++) {
    emit(writer, i ? ", " : " ");
    emit_operand(writer, instruction, i, shadowed);
  }
  emit(writer, ";\n}\n");
}

void redirect_variables(Writer *writer, const PtxInstruction *instruction) {
  bool changes = instruction->space == PTX_CONST;
  for (uint32_t i = 0; i < instruction->operand_count; i++)
    changes |= borrowed_in(writer, &instruction->operands[i]) != NULL;
  if (!changes) return;
  edit(writer, instruction->span.start, instruction->span.end);
  emit_instruction(writer, instruction, NULL);
}
