/* Shows what src/ptx makes of the PTX on standard input: ptx outline | traits | guard */
#include "ptx/counters/counters.h"
#include "ptx/guard/guard.h"
#include "ptx/traits.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char *const spaces[] = {"generic", "global", "shared", "local",
                                     "const",   "param",  "reg"};

static void show_operand(const PtxFunction *function, const PtxOperand *operand) {
  static const char *const kinds[] = {"reg",      "special", "int",       "f32",     "f64",  "var",
                                      "function", "label",   "prototype", "targets", "sink", "at",
                                      "vector",   "list",    "pair",      "unknown"};
  printf(" %s%s(", operand->negated ? "!" : "", kinds[operand->kind]);
  switch (operand->kind) {
  case PTX_REGISTER:
    printf("%u:%s", operand->reg, ptx_type_name(function->registers[operand->reg].type));
    break;
  case PTX_SPECIAL:
  case PTX_UNKNOWN: printf("%s", operand->name); break;
  case PTX_INTEGER: printf("%" PRId64, (int64_t)operand->bits); break;
  case PTX_FLOAT32:
  case PTX_FLOAT64: printf("%" PRIx64, operand->bits); break;
  case PTX_VARIABLE: printf("%s", operand->variable->name); break;
  case PTX_FUNCTION: printf("%s", operand->function->name); break;
  case PTX_LABEL: printf("%u", operand->label->instruction); break;
  default:
    for (uint32_t i = 0; i < operand->item_count; i++) show_operand(function, &operand->items[i]);
  }
  if (operand->selector) printf(".%s", operand->selector);
  if (operand->offset) printf("%+" PRId64, operand->offset);
  printf(")");
}

static void show_variables(const PtxVariable *const *variables, uint32_t count) {
  for (uint32_t i = 0; i < count; i++) {
    const PtxVariable *variable = variables[i];
    char plain[REGION_NAME_SIZE];
    ptx_plain_name(variable->name, plain, sizeof plain);
    printf("%s %s size %" PRIu64 " align %u", spaces[variable->space], plain, variable->size,
           variable->alignment);
    if (variable->is_parameter) printf(" offset %u", variable->offset);
    for (uint64_t at = 0; at < variable->data_size; at++)
      printf("%s%02x", at ? "" : " = ", variable->data[at]);
    for (uint32_t at = 0; at < variable->relocation_count; at++) {
      const PtxRelocation *to = &variable->relocations[at];
      printf(" [%" PRIu64 "]=%s%+" PRId64 ">>%u", to->offset,
             to->variable ? to->variable->name : to->function->name, to->addend, to->shift);
    }
    printf("\n");
  }
}

static void show_instruction(const PtxModule *module, const PtxFunction *function,
                             const PtxInstruction *instruction) {
  if (instruction->predicated)
    printf("@%s%u ", instruction->predicate_negated ? "!" : "", instruction->predicate);
  printf("%s", instruction->opcode);
  for (uint32_t i = 0; i < instruction->operand_count; i++)
    show_operand(function, &instruction->operands[i]);
  const char *file;
  int line;
  if (ptx_source(module, instruction, &file, &line)) printf(" from %s:%d", file, line);
  printf("\n");
}

static Status show_outline(const PtxModule *module) {
  printf("version %u target %u\n", module->version, module->target);
  show_variables(module->variables, module->variable_count);
  for (uint32_t i = 0; i < module->function_count; i++) {
    const PtxFunction *function = module->functions[i];
    printf("%s %s%s%s\n", function->is_entry ? "entry" : "func", function->name,
           function->defined ? "" : " declared", function->address_taken ? " taken" : "");
    show_variables(function->signature.params, function->signature.param_count);
    show_variables(function->variables, function->variable_count);
    for (uint32_t at = 0; at < function->instruction_count; at++)
      show_instruction(module, function, &function->instructions[at]);
  }
  return OK;
}

static void show_axes(const char *name, uint8_t axes) {
  for (int axis = 0; axis < 3; axis++)
    if (axes >> axis & 1) printf(" %s.%c", name, 'x' + axis);
}

static Status show_traits(const PtxModule *module) {
  for (uint32_t i = 0; i < module->function_count; i++) {
    PtxTraits traits;
    if (!module->functions[i]->is_entry) continue;
    TRY(ptx_traits(module, module->functions[i], &traits));
    printf("%s:", module->functions[i]->name);
    show_axes("thread", traits.thread_axes);
    show_axes("block", traits.block_axes);
#define SHOW(trait) printf("%s", traits.trait ? " " #trait : "")
    SHOW(cooperates), SHOW(dynamic_shared), SHOW(compares);
    SHOW(loads_pointers), SHOW(prints), SHOW(grid_sync);
    const uint32_t *block = traits.required_block;
    if (block[0]) printf(" requires %u %u %u", block[0], block[1], block[2]);
    printf("\n");
  }
  return OK;
}

static Status show_guarded(const PtxModule *module) {
  bool *borrowed = mem_zalloc(module->variable_count, sizeof *borrowed);
  uint32_t *registers = mem_zalloc(module->function_count, sizeof *registers);
  Guarded guarded = {0};
  Status status = borrowed && registers ? OK : ERR_HOST_MEMORY;
  for (uint32_t i = 0; status == OK && i < module->variable_count; i++)
    borrowed[i] = guard_can_borrow(module->variables[i]);
  if (status == OK) status = guard_module(module, &(GuardOptions){borrowed, registers}, &guarded);
  if (status == OK) fputs(guarded.ptx.data, stdout);
  guard_free(&guarded);
  mem_free(borrowed);
  mem_free(registers);
  return status;
}

/* It counts the last kernel. */
static Status show_counted(const PtxModule *module) {
  const PtxFunction *kernel = NULL;
  for (uint32_t i = 0; i < module->function_count; i++)
    if (module->functions[i]->is_entry) kernel = module->functions[i];
  if (!kernel) return fail(ERR_USAGE, "there is no kernel");
  Counted counted;
  Status status = count_kernel(module, kernel, 0, 64, &counted);
  if (status == OK) fputs(counted.ptx.data, stdout);
  counted_free(&counted);
  return status;
}

static Status show(const char *command, const PtxModule *module) {
  if (strcmp(command, "outline") == 0) return show_outline(module);
  if (strcmp(command, "count") == 0) return show_counted(module);
  return strcmp(command, "traits") == 0 ? show_traits(module) : show_guarded(module);
}

int main(int count, char **arguments) {
  Text input = {0};
  char chunk[4096];
  for (size_t length; (length = fread(chunk, 1, sizeof chunk, stdin));)
    text_add_bytes(&input, chunk, length);
  PtxModule *module = NULL;
  Status status = ptx_parse(text_string(&input), input.length, &module);
  if (status == OK) status = show(count > 1 ? arguments[1] : "outline", module);
  if (status != OK) fprintf(stderr, "%s\n", failure_text());
  ptx_free(module);
  text_free(&input);
  return status != OK;
}
