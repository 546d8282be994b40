#include "compiler/compiled_unit.h"

#include "base/intern.h"

#include <string.h>

/* The C++ name, or the symbol itself where that cannot be read. */
static Status plain_name(const char *symbol, bool with_types, Arena *arena, const char **out) {
  Arena nodes = {0};
  const Node *node = NULL;
  Text text = {0};
  Status status = demangle(symbol, &nodes, &node);
  if (status == OK) {
    bool is_function = node->kind == NODE_FUNCTION;
    node_print(is_function ? node->inner : node, "", &text);
    if (is_function && with_types) {
      text_add(&text, "(");
      node_print_list(node->items, &text);
      text_add(&text, ")");
    }
  }
  if (!text.length) text_add(&text, symbol);
  arena_free(&nodes);
  *out = text_settle(&text, arena);
  return *out && status != ERR_HOST_MEMORY ? OK : ERR_HOST_MEMORY;
}

Status unit_name_kernel(Unit *unit, UnitKernel *kernel, const char *symbol, size_t count) {
  KernelInfo *info = &kernel->info;
  info->entry = arena_strdup(&unit->arena, symbol);
  info->params = arena_alloc(&unit->arena, count * sizeof(Param));
  info->param_count = (int)count;
  if (!info->entry || !info->params) return ERR_HOST_MEMORY;
  return plain_name(symbol, false, &unit->arena, &info->name);
}

static Status rename_overloads(Unit *unit, Names *names, UnitKernel **first_named) {
  for (size_t i = 0; i < unit->kernel_count; i++) {
    KernelInfo *info = &unit->kernels[i].info;
    int number;
    TRY(names_add(names, info->name, strlen(info->name), &number));
    if (!first_named[number]) {
      first_named[number] = &unit->kernels[i];
      continue;
    }
    KernelInfo *first = &first_named[number]->info;
    TRY(plain_name(first->entry, true, &unit->arena, &first->name));
    TRY(plain_name(info->entry, true, &unit->arena, &info->name));
  }
  return OK;
}

Status unit_tell_overloads_apart(Unit *unit) {
  Names names = {0};
  UnitKernel **first_named = (UnitKernel **)mem_zalloc(unit->kernel_count, sizeof(UnitKernel *));
  Status status = first_named ? rename_overloads(unit, &names, first_named) : ERR_HOST_MEMORY;
  mem_free((void *)first_named);
  names_free(&names);
  return status;
}

size_t name_length_before_types(const char *name) {
  size_t length = strlen(name);
  int depth = 0;
  for (size_t i = length; i > 0; i--) {
    depth += (name[i - 1] == ')') - (name[i - 1] == '(');
    if (depth <= 0) return i < length ? i - 1 : length;
  }
  return length;
}

Status kernel_info_finish(KernelInfo *info, Arena *arena) {
  Text text = {0};
  text_format(&text, "%.*s(", (int)name_length_before_types(info->name), info->name);
  for (int i = 0; i < info->param_count; i++)
    text_format(&text, "%s%s", i ? ", " : "", info->params[i].declaration);
  text_add(&text, ")");
  info->typed = true;
  return (info->signature = text_settle(&text, arena)) ? OK : ERR_HOST_MEMORY;
}

/* False for variables that the compiler made, such as strings and the math library's tables. They
   never change, so copies of a module need not share them. */
static bool is_users(const PtxVariable *variable) {
  static const char *const prefixes[] = {"$", "__cudart", "__unnamed", "__const_$", "_ZT", "__T"};
  for (size_t i = 0; i < COUNT_OF(prefixes); i++)
    if (after_prefix(variable->name, prefixes[i])) return false;
  return (variable->space == PTX_GLOBAL || variable->space == PTX_CONST) && variable->size &&
         !variable->is_extern && variable->type != PTX_HANDLE &&
         !strstr(variable->name, "__cudalua_") && !strstr(variable->name, "2nv6target");
}

typedef struct Reader {
  Unit *unit;
  const PtxModule *ptx;
  const UnitVariable **variables; /* by PtxVariable.index; NULL for one that is not the user's */
  bool *named, *reached;          /* the variables and the functions that the current kernel uses */
} Reader;

static Status read_variables(Reader *reader) {
  Unit *unit = reader->unit;
  for (uint32_t i = 0; i < reader->ptx->variable_count; i++) {
    const PtxVariable *found = reader->ptx->variables[i];
    if (!is_users(found)) continue;
    UnitVariable *variable = &unit->variables[unit->variable_count++];
    reader->variables[i] = variable;
    variable->constant = found->space == PTX_CONST;
    variable->holds_addresses = found->relocation_count > 0;
    if (!(variable->symbol = arena_strdup(&unit->arena, found->name))) return ERR_HOST_MEMORY;
    TRY(plain_name(found->name, false, &unit->arena, &variable->name));
  }
  return OK;
}

/* Marks the variables that the operands name, and those whose addresses their initialisers hold. */
static void note_operands(const Reader *reader, const PtxOperand *operands, uint32_t count) {
  for (const PtxOperand *operand = operands; operand < operands + count; operand++) {
    if (operand->kind == PTX_ADDRESS) note_operands(reader, operand->items, operand->item_count);
    if (operand->kind != PTX_VARIABLE || operand->variable->owner) continue;
    const PtxVariable *variable = operand->variable;
    if (reader->named[variable->index]) continue;
    reader->named[variable->index] = true;
    for (uint32_t i = 0; i < variable->relocation_count; i++) {
      const PtxVariable *target = variable->relocations[i].variable;
      if (target && !target->owner) reader->named[target->index] = true;
    }
  }
}

static Status read_uses(const Reader *reader, const PtxFunction *entry, UnitKernel *kernel) {
  const PtxModule *ptx = reader->ptx;
  memset(reader->named, 0, ptx->variable_count);
  memset(reader->reached, 0, ptx->function_count);
  TRY(ptx_reach(ptx, entry, reader->reached));
  for (uint32_t f = 0; f < ptx->function_count; f++) {
    const PtxFunction *function = ptx->functions[f];
    for (uint32_t i = 0; reader->reached[f] && i < function->instruction_count; i++)
      note_operands(reader, function->instructions[i].operands,
                    function->instructions[i].operand_count);
  }
  size_t count = 0;
  for (uint32_t i = 0; i < ptx->variable_count; i++) count += reader->named[i];
  kernel->variables =
      (const UnitVariable **)arena_alloc(&reader->unit->arena, count * sizeof(void *));
  if (!kernel->variables) return ERR_HOST_MEMORY;
  for (uint32_t i = 0; i < ptx->variable_count; i++)
    if (reader->named[i] && reader->variables[i])
      kernel->variables[kernel->variable_count++] = reader->variables[i];
  return OK;
}

/* float64 for any float parameter and int64 for any integer; NULL where the PTX type is raw
   bits. */
static const Dtype *kind_of(const PtxVariable *param) {
  if (param->ndim || param->lanes > 1) return NULL;
  if (param->type == PTX_F32 || param->type == PTX_F64) return dtype_scalar(DTYPE_FLOAT64);
  return param->type >= PTX_U8 && param->type <= PTX_S64 ? dtype_scalar(DTYPE_INT64) : NULL;
}

static Status summarize(const Reader *reader, const PtxFunction *entry, KernelInfo *info) {
  const PtxTraits *traits = &info->traits;
  TRY(ptx_summarize(reader->ptx, entry, &reader->unit->arena, &info->summary));
  info->is_simple = info->summary && info->summary->simple.size && traits->thread_axes == 1 &&
                    traits->block_axes == 1 && !traits->cooperates && !traits->required_block[0];
  return OK;
}

static Status read_kernel(const Reader *reader, const PtxFunction *entry) {
  Unit *unit = reader->unit;
  UnitKernel *kernel = &unit->kernels[unit->kernel_count++];
  const PtxSignature *signature = &entry->signature;
  TRY(unit_name_kernel(unit, kernel, entry->name, signature->param_count));
  for (uint32_t i = 0; i < signature->param_count; i++) {
    const PtxVariable *param = signature->params[i];
    kernel->info.params[i] =
        (Param){.type = kind_of(param), .offset = param->offset, .size = (uint32_t)param->size};
  }
  kernel->info.param_bytes = signature->param_bytes;
  kernel->info.has_ptx = true;
  TRY(ptx_traits(reader->ptx, entry, &kernel->info.traits));
  if (!unit->generated) TRY(summarize(reader, entry, &kernel->info));
  return unit->variable_count ? read_uses(reader, entry, kernel) : OK;
}

static Status read_module(Unit *unit, const PtxModule *ptx, Arena *scratch) {
  Reader reader = {.unit = unit, .ptx = ptx};
  reader.variables =
      (const UnitVariable **)arena_alloc(scratch, ptx->variable_count * sizeof(void *));
  reader.named = arena_alloc(scratch, ptx->variable_count);
  reader.reached = arena_alloc(scratch, ptx->function_count);
  unit->ptx = arena_strndup(&unit->arena, ptx->text, ptx->length);
  unit->variables = arena_alloc(&unit->arena, ptx->variable_count * sizeof(UnitVariable));
  unit->kernels = arena_alloc(&unit->arena, ptx->function_count * sizeof(UnitKernel));
  if (!reader.variables || !reader.named || !reader.reached || !unit->ptx || !unit->variables ||
      !unit->kernels)
    return ERR_HOST_MEMORY;
  TRY(read_variables(&reader));
  for (uint32_t i = 0; i < ptx->function_count; i++)
    if (ptx->functions[i]->is_entry && ptx->functions[i]->defined)
      TRY(read_kernel(&reader, ptx->functions[i]));
  return unit_tell_overloads_apart(unit);
}

Status unit_read_ptx(Unit *unit, const char *text, size_t length) {
  PtxModule *ptx = NULL;
  Arena scratch = {0};
  unit->kernel_count = unit->variable_count = 0;
  TRY(ptx_parse(text, length, &ptx));
  Status status = read_module(unit, ptx, &scratch);
  arena_free(&scratch);
  ptx_free(ptx);
  return status;
}

void unit_free(Unit *unit) {
  if (!unit) return;
  strings_free(&unit->templates);
  types_free(&unit->types);
  arena_free(&unit->arena);
  mem_free(unit);
}
