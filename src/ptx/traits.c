#include "ptx/traits.h"

#include "ptx/flow.h"

#include <string.h>

/* What each node of the flow may hold. */
typedef struct Analysis {
  Flow flow;
  uint32_t *index;   /* something computed from threadIdx or blockIdx */
  uint32_t *bound;   /* something computed from a parameter or from memory */
  uint32_t *fetched; /* an address from memory or from a struct */
  uint32_t *global;  /* an address that went through cvta.to.global */
  PtxTraits *traits;
} Analysis;

/* The bit of the axis in a name such as "%tid.x", if it starts with `prefix`. All three bits if the
   name has no axis. */
static uint8_t axis_bits(const char *name, const char *prefix) {
  size_t length = strlen(prefix);
  if (strncmp(name, prefix, length) != 0) return 0;
  if (!name[length]) return 7;
  if (name[length] != '.' || name[length + 1] < 'x' || name[length + 1] > 'z') return 0;
  return (uint8_t)(1 << (name[length + 1] - 'x'));
}

/* True if the operand reads an index. */
static bool note_operand(PtxTraits *traits, const PtxOperand *operand) {
  if (operand->kind == PTX_VARIABLE && operand->variable->space == PTX_SHARED) {
    traits->cooperates = true;
    traits->dynamic_shared |= operand->variable->is_extern;
  }
  if (operand->kind == PTX_FUNCTION) {
    const char *name = operand->function->name;
    traits->prints |= strcmp(name, "vprintf") == 0;
    traits->resists_limits |=
        operand->function->address_taken || !strcmp(name, "malloc") || !strcmp(name, "free");
  }
  traits->resists_limits |= operand->kind == PTX_PROTOTYPE ||
                            (operand->kind == PTX_VARIABLE && operand->variable->relocation_count);
  if (operand->kind == PTX_ADDRESS) return note_operand(traits, &operand->items[0]);
  if (operand->kind != PTX_SPECIAL) return false;
  /* A cooperative launch leaves the address of the grid's barrier in this register and the next. */
  traits->grid_sync |= strcmp(operand->name, "%envreg1") == 0;
  traits->resists_limits |= axis_bits(operand->name, "%nctaid") != 0;
  uint8_t thread = axis_bits(operand->name, "%tid");
  uint8_t block = axis_bits(operand->name, "%ctaid") | axis_bits(operand->name, "%clusterid");
  traits->thread_axes |= thread;
  traits->block_axes |= block;
  return thread || block;
}

static bool cooperates(const PtxInstruction *instruction) {
  static const char *const collectives[] = {
      "bar",   "barrier", "mbarrier", "shfl",  "vote",     "match",    "redux",     "activemask",
      "elect", "wmma",    "mma",      "wgmma", "ldmatrix", "stmatrix", "movmatrix", NULL};
  return ptx_is_any(instruction, collectives) ||
         (instruction->space == PTX_SHARED && flow_address(instruction));
}

/* True if a load may bring in a pointer that the flow graph has not seen: from memory other than
   local memory, or from a kernel's struct parameter. */
static bool fetches(const PtxFunction *function, const PtxInstruction *instruction,
                    const PtxOperand *address) {
  if (instruction->space != PTX_PARAM) return instruction->space != PTX_LOCAL;
  const PtxOperand *base = &address->items[0];
  if (base->kind != PTX_VARIABLE) return true;
  return function->is_entry && base->variable->is_parameter && base->variable->ndim;
}

static void note_sources(Analysis *analysis, const PtxFunction *function,
                         const PtxInstruction *instruction) {
  const Flow *flow = &analysis->flow;
  analysis->traits->cooperates |= cooperates(instruction);
  for (uint32_t i = 0; i < instruction->operand_count; i++)
    if (note_operand(analysis->traits, &instruction->operands[i]))
      flow_mark_results(flow, function, instruction, analysis->index, 1);
  if (flow_converts_to_global(instruction))
    flow_mark_results(flow, function, instruction, analysis->global, 1);
  const PtxOperand *address = flow_address(instruction);
  if (!address) return;
  flow_mark_results(flow, function, instruction, analysis->bound, 1);
  if (fetches(function, instruction, address))
    flow_mark_results(flow, function, instruction, analysis->fetched, 1);
}

/* A guard compares an index with a size, as in `i < n`. Tests such as `i == 0`, `i > 0` and `x[i] <
   y` do not count: taking one for a guard would launch threads past the arrays' end. */
static bool could_guard(const Analysis *analysis, const PtxFunction *function,
                        const PtxInstruction *instruction) {
  static const char *const comparisons[] = {"setp", "set", "min", "max", NULL};
  if (!ptx_is_any(instruction, comparisons) || instruction->operand_count < 3) return false;
  if (instruction->type >= PTX_F16 || ptx_has(instruction, "eq") || ptx_has(instruction, "ne"))
    return false;
  bool index = false, size = false;
  for (int i = 1; i <= 2; i++) {
    const PtxOperand *operand = &instruction->operands[i];
    uint32_t node = flow_node(&analysis->flow, function, operand);
    index |= analysis->index[node];
    size |= analysis->bound[node] || (operand->kind == PTX_INTEGER && (int64_t)operand->bits > 1);
  }
  return index && size;
}

static bool follows_fetched(const Analysis *analysis, const PtxFunction *function,
                            const PtxInstruction *instruction) {
  if (flow_converts_to_global(instruction))
    return analysis->fetched[flow_node(&analysis->flow, function, &instruction->operands[1])];
  if (instruction->space != PTX_GLOBAL && instruction->space != PTX_GENERIC) return false;
  for (uint32_t i = 0; i < instruction->operand_count; i++) {
    const PtxOperand *address = &instruction->operands[i];
    if (address->kind != PTX_ADDRESS || address->item_count > 1) continue;
    /* What is added to a converted address is an offset, wherever it came from. */
    uint32_t node = flow_node(&analysis->flow, function, address);
    if (analysis->fetched[node] && !analysis->global[node]) return true;
  }
  return false;
}

/* printf follows the pointers to its strings. */
static bool may_print_fetched(const Analysis *analysis, const PtxFunction *function,
                              const PtxInstruction *instruction) {
  if (!analysis->traits->prints || !ptx_is(instruction, "st") || instruction->space != PTX_LOCAL ||
      instruction->operand_count < 2 ||
      (instruction->type != PTX_U64 && instruction->type != PTX_B64))
    return false;
  uint32_t count;
  const PtxOperand *values = flow_parts(&instruction->operands[1], &count);
  for (uint32_t i = 0; i < count; i++)
    if (analysis->fetched[flow_node(&analysis->flow, function, &values[i])]) return true;
  return false;
}

static void note_uses(Analysis *analysis, const PtxFunction *function,
                      const PtxInstruction *instruction) {
  analysis->traits->compares |= could_guard(analysis, function, instruction);
  analysis->traits->loads_pointers |= follows_fetched(analysis, function, instruction) ||
                                      may_print_fetched(analysis, function, instruction);
}

static void visit(Analysis *analysis,
                  void (*note)(Analysis *, const PtxFunction *, const PtxInstruction *)) {
  for (uint32_t i = 0; i < analysis->flow.function_count; i++) {
    const PtxFunction *function = analysis->flow.functions[i];
    for (uint32_t at = 0; at < function->instruction_count; at++)
      note(analysis, function, &function->instructions[at]);
  }
}

static Status analyse(Analysis *analysis) {
  const Flow *flow = &analysis->flow;
  size_t count = flow->node_count;
  uint32_t *marks = mem_zalloc(4 * count, sizeof *marks);
  if (!marks) return ERR_HOST_MEMORY;
  analysis->index = marks;
  analysis->bound = marks + count;
  analysis->fetched = marks + 2 * count;
  analysis->global = marks + 3 * count;
  visit(analysis, note_sources);
  flow_spread(flow, FLOW_INTEGER, analysis->index);
  flow_spread(flow, FLOW_INTEGER, analysis->bound);
  flow_spread(flow, FLOW_ADDRESS, analysis->fetched);
  flow_spread(flow, FLOW_ADDRESS, analysis->global);
  visit(analysis, note_uses);
  mem_free(marks);
  return OK;
}

Status ptx_traits(const PtxModule *module, const PtxFunction *entry, PtxTraits *traits) {
  memset(traits, 0, sizeof *traits);
  memcpy(traits->required_block, entry->required_threads, sizeof traits->required_block);
  Analysis analysis = {.traits = traits};
  Status status = flow_build(&analysis.flow, module, entry);
  if (status == OK) status = analyse(&analysis);
  flow_free(&analysis.flow);
  return status;
}
