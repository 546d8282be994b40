/* Questions about a parsed module. */
#include "ptx/parser.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
  const char *name;
  uint32_t size;
} types[] = {[PTX_NO_TYPE] = {"", 0},      [PTX_PRED] = {"pred", 1},   [PTX_B8] = {"b8", 1},
             [PTX_B16] = {"b16", 2},       [PTX_B32] = {"b32", 4},     [PTX_B64] = {"b64", 8},
             [PTX_B128] = {"b128", 16},    [PTX_U8] = {"u8", 1},       [PTX_U16] = {"u16", 2},
             [PTX_U32] = {"u32", 4},       [PTX_U64] = {"u64", 8},     [PTX_S8] = {"s8", 1},
             [PTX_S16] = {"s16", 2},       [PTX_S32] = {"s32", 4},     [PTX_S64] = {"s64", 8},
             [PTX_F16] = {"f16", 2},       [PTX_F16X2] = {"f16x2", 4}, [PTX_BF16] = {"bf16", 2},
             [PTX_BF16X2] = {"bf16x2", 4}, [PTX_F32] = {"f32", 4},     [PTX_F64] = {"f64", 8},
             [PTX_HANDLE] = {"texref", 8}};

PtxType ptx_type_named(const char *name) {
  for (size_t type = 0; type < COUNT_OF(types); type++)
    if (strcmp(name, types[type].name) == 0) return (PtxType)type;
  return strcmp(name, "samplerref") == 0 || strcmp(name, "surfref") == 0 ? PTX_HANDLE : PTX_NO_TYPE;
}

const char *ptx_type_name(PtxType type) { return types[type].name; }

uint32_t ptx_type_size(PtxType type) { return types[type].size; }

PtxSpace ptx_space_named(const char *name) {
  static const char *const spaces[] = {"", "global", "shared", "local", "const", "param", "reg"};
  size_t length = strcspn(name, ":");
  for (size_t space = 0; space < COUNT_OF(spaces); space++)
    if (strncmp(name, spaces[space], length) == 0 && !spaces[space][length]) return (PtxSpace)space;
  return PTX_GENERIC;
}

bool ptx_is(const PtxInstruction *instruction, const char *mnemonic) {
  return strcmp(instruction->mnemonic, mnemonic) == 0;
}

bool ptx_is_atomic(const PtxInstruction *instruction) {
  return ptx_is(instruction, "atom") || ptx_is(instruction, "red");
}

bool ptx_is_any(const PtxInstruction *instruction, const char *const mnemonics[]) {
  for (; *mnemonics; mnemonics++)
    if (ptx_is(instruction, *mnemonics)) return true;
  return false;
}

bool ptx_has(const PtxInstruction *instruction, const char *modifier) {
  for (uint32_t i = 0; i < instruction->modifier_count; i++)
    if (strcmp(instruction->modifiers[i], modifier) == 0) return true;
  return false;
}

static const PtxOperand *meaning(const PtxModule *module, const char *text, PtxOperandKind kind) {
  const Name *name = name_find(module->names, text, strlen(text));
  return name && name->binding && name->binding->value.kind == kind ? &name->binding->value : NULL;
}

const PtxFunction *ptx_function(const PtxModule *module, const char *name) {
  const PtxOperand *value = meaning(module, name, PTX_FUNCTION);
  return value ? value->function : NULL;
}

const PtxVariable *ptx_variable(const PtxModule *module, const char *name) {
  const PtxOperand *value = meaning(module, name, PTX_VARIABLE);
  return value ? value->variable : NULL;
}

const PtxSection *ptx_section(const PtxModule *module, const char *name) {
  for (uint32_t i = 0; i < module->section_count; i++)
    if (strcmp(module->sections[i].name, name) == 0) return &module->sections[i];
  return NULL;
}

int compare_files(const void *a, const void *b) {
  uint32_t left = ((const PtxFile *)a)->number, right = ((const PtxFile *)b)->number;
  return (left > right) - (left < right);
}

static bool is_system_header(const char *path) {
  static const char *const marks[] = {"__nv_",          "-linux/include/",
                                      "/usr/include/",  "/cuda/include/",
                                      "/include/cccl/", "/include/crt/",
                                      "/nvidia/cu",     "/include/cuda",
                                      "/include/cub/",  "/include/cooperative_groups"};
  for (size_t i = 0; i < COUNT_OF(marks); i++)
    if (strstr(path, marks[i])) return true;
  const char *toolkit = strstr(path, "/cuda-1"); /* as in /usr/local/cuda-13.0 */
  return toolkit && strstr(toolkit, "/include/");
}

bool ptx_source(const PtxModule *module, const PtxInstruction *instruction, const char **file,
                int *line) {
  *file = "";
  *line = 0;
  const PtxLocation *location = instruction->location;
  for (int depth = 0; location && depth < PTX_MAX_NESTING; depth++) {
    const PtxFile *found = bsearch(&(PtxFile){.number = location->file}, module->files,
                                   module->file_count, sizeof *found, compare_files);
    if (found && location->line) {
      *file = found->name;
      *line = (int)location->line;
      if (!is_system_header(found->name)) break;
    }
    location = location->inlined_at;
  }
  return *line != 0;
}

int ptx_line(const PtxModule *module, uint32_t offset) {
  int line = 1;
  for (uint32_t i = 0; i < offset && i < module->length; i++) line += module->text[i] == '\n';
  return line;
}

/* A mangled name has each part as its length and then its letters. A variable's own name is the
   last part before any template arguments. */
void ptx_plain_name(const char *symbol, char *name, size_t size) {
  const char *plain = symbol, *end = symbol + strlen(symbol);
  size_t plain_length = (size_t)(end - symbol);
  bool in_function = strncmp(symbol, "_ZZ", 3) == 0;
  for (const char *at = strncmp(symbol, "_Z", 2) == 0 ? symbol + 2 : end; at < end;) {
    if (*at == 'I' && !in_function) break;
    const char *start = at;
    size_t length = 0;
    while (*at >= '0' && *at <= '9' && length < PTX_MAX_TEXT)
      length = length * 10 + (size_t)(*at++ - '0');
    /* Digits also spell literals (Li16E) and substitutions (S1_), which are no names. */
    bool is_name =
        length && length <= (size_t)(end - at) &&
        (!in_function || (start[-1] == 'E' && (at[length] == '\0' || at[length] == '_')));
    if (is_name) {
      plain = at;
      plain_length = length;
    }
    at += is_name && !in_function ? length : at == start;
  }
  snprintf(name, size, "%.*s", (int)plain_length, plain);
}

bool ptx_call(const PtxInstruction *instruction, PtxCall *call) {
  static const PtxOperand none = {.kind = PTX_LIST};
  if (!ptx_is(instruction, "call")) return false;
  const PtxOperand *at = instruction->operands, *end = at + instruction->operand_count;
  call->results = at < end && at->kind == PTX_LIST ? at++ : &none;
  if (at == end || (at->kind != PTX_FUNCTION && at->kind != PTX_REGISTER)) return false;
  call->target = at++;
  call->arguments = at < end && at->kind == PTX_LIST ? at : &none;
  return true;
}

void ptx_each_callee(const PtxModule *module, uint32_t node,
                     void (*visit)(void *data, uint32_t node), void *data) {
  uint32_t indirect = module->function_count;
  if (node == indirect) {
    for (uint32_t i = 0; i < module->function_count; i++)
      if (module->functions[i]->address_taken && !module->functions[i]->is_entry) visit(data, i);
    return;
  }
  const PtxFunction *function = module->functions[node];
  PtxCall call;
  for (uint32_t i = 0; i < function->instruction_count; i++)
    if (ptx_call(&function->instructions[i], &call))
      visit(data, call.target->kind == PTX_FUNCTION ? call.target->function->index : indirect);
}

typedef struct Search {
  bool *reached, reached_indirect;
  uint32_t *queue, count, indirect;
} Search;

static void reach(void *data, uint32_t node) {
  Search *search = data;
  bool *reached = node == search->indirect ? &search->reached_indirect : &search->reached[node];
  if (!*reached) search->queue[search->count++] = node;
  *reached = true;
}

Status ptx_reach(const PtxModule *module, const PtxFunction *entry, bool *reached) {
  Search search = {reached, .indirect = module->function_count};
  if (!(search.queue = mem_zalloc(module->function_count + 1, sizeof(uint32_t))))
    return ERR_HOST_MEMORY;
  reach(&search, entry->index);
  for (uint32_t next = 0; next < search.count; next++)
    ptx_each_callee(module, search.queue[next], reach, &search);
  mem_free(search.queue);
  return OK;
}
