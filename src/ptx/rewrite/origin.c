#include "ptx/rewrite/origin.h"

/* No kernel can be launched with more. */
enum { MAX_PARAM_BYTES = 32768 };

uint32_t origin_of_variable(const Origins *origins, const PtxVariable *variable) {
  const PtxFunction *owner = variable->owner;
  if (variable->space == PTX_REG || variable->type == PTX_HANDLE) return 0;
  if (!owner) return 1 + origins->slot_count + variable->index;
  uint32_t first = origins->first_variable[owner->index];
  if (!variable->is_parameter) return first + variable->index;
  const PtxSignature *signature = &owner->signature;
  bool is_input =
      variable->index < signature->param_count && signature->params[variable->index] == variable;
  return is_input ? first + owner->variable_count + variable->index : 0;
}

static void list_variables(Origins *origins, const PtxVariable *const *variables, uint32_t count) {
  for (uint32_t i = 0; i < count; i++) origins->variables[origins->count++] = variables[i];
}

static Status number_origins(Origins *origins, const PtxModule *module) {
  size_t variable_count = module->variable_count;
  for (uint32_t i = 0; i < module->function_count; i++) {
    const PtxFunction *function = module->functions[i];
    uint32_t bytes = function->is_entry ? function->signature.param_bytes : 0;
    if (bytes <= MAX_PARAM_BYTES && bytes / POINTER_SIZE > origins->slot_count)
      origins->slot_count = bytes / POINTER_SIZE;
    variable_count += function->variable_count + function->signature.param_count;
  }
  origins->count = 1 + origins->slot_count;
  origins->variables =
      (const PtxVariable **)mem_zalloc(origins->count + variable_count, sizeof(void *));
  origins->first_variable = mem_zalloc(module->function_count, sizeof(uint32_t));
  if (!origins->variables || !origins->first_variable) return ERR_HOST_MEMORY;
  list_variables(origins, module->variables, module->variable_count);
  for (uint32_t i = 0; i < module->function_count; i++) {
    const PtxFunction *function = module->functions[i];
    origins->first_variable[i] = origins->count;
    list_variables(origins, function->variables, function->variable_count);
    list_variables(origins, function->signature.params, function->signature.param_count);
  }
  return OK;
}

typedef struct Marker {
  Origins *origins;
  const PtxFunction *function;
  uint32_t *converted; /* by node: cvta.to.global reads it, so it is a pointer */
  uint32_t *possible;  /* by node: a parameter that may be a pointer or an integer */
  uint32_t loose_count;
} Marker;

static uint32_t node_of(const Marker *marker, const PtxOperand *operand) {
  return flow_node(&marker->origins->flow, marker->function, operand);
}

static void mark_certain(Marker *marker, uint32_t node, uint32_t origin) {
  if (node == FLOW_NOWHERE || !origin) return;
  marker->origins->likely[node] = origin;
  marker->origins->sole[node] = flow_joined(marker->origins->sole[node], origin);
}

static void mark_loose(Marker *marker, uint32_t node) {
  if (node != FLOW_NOWHERE) marker->origins->loose[node] = ++marker->loose_count;
}

/* The origin of a kernel's parameter bytes at an offset from `parameter`, or 0. */
static uint32_t slot_at(const Origins *origins, const PtxVariable *parameter, uint64_t offset) {
  offset += parameter->offset;
  bool fits = offset % POINTER_SIZE == 0 && offset / POINTER_SIZE < origins->slot_count;
  return fits ? 1 + (uint32_t)(offset / POINTER_SIZE) : 0;
}

static void mark_load(Marker *marker, const PtxInstruction *load, const PtxOperand *address) {
  const PtxVariable *variable =
      address->items[0].kind == PTX_VARIABLE ? address->items[0].variable : NULL;
  bool from_parameter = variable && variable->space == PTX_PARAM;
  /* The flow graph already follows what device functions pass to each other. */
  if (from_parameter && !(marker->function->is_entry && variable->is_parameter)) return;
  uint32_t count;
  const PtxOperand *parts = flow_parts(&load->operands[0], &count);
  for (uint32_t i = 0; i < count; i++) {
    if (parts[i].kind != PTX_REGISTER) continue;
    uint32_t node = node_of(marker, &parts[i]), slot = 0;
    if (from_parameter && ptx_type_size(load->type) == POINTER_SIZE)
      slot = slot_at(marker->origins, variable, (uint64_t)address->offset + i * POINTER_SIZE);
    if (slot && marker->converted[node] && !variable->ndim) {
      mark_certain(marker, node, slot);
    } else {
      mark_loose(marker, node);
      marker->possible[node] = slot;
    }
  }
}

static void mark_sources(Marker *marker, const PtxInstruction *instruction) {
  const PtxOperand *address = flow_address(instruction), *operands = instruction->operands;
  PtxCall call;
  if (address) {
    mark_load(marker, instruction, address);
  } else if (ptx_call(instruction, &call)) {
    if (call.target->kind == PTX_FUNCTION && call.target->function->defined) return;
    for (uint32_t i = 0; i < call.results->item_count; i++)
      mark_loose(marker, node_of(marker, &call.results->items[i]));
  } else if (ptx_is(instruction, "alloca") && instruction->operand_count) {
    mark_loose(marker, node_of(marker, &operands[0]));
  } else {
    for (uint32_t i = 1; i < instruction->operand_count; i++)
      if (operands[i].kind == PTX_VARIABLE)
        mark_certain(marker, node_of(marker, &operands[0]),
                     origin_of_variable(marker->origins, operands[i].variable));
  }
}

static void mark_function(Marker *marker) {
  const PtxInstruction *first = marker->function->instructions;
  uint32_t count = marker->function->instruction_count;
  for (uint32_t i = 0; i < count; i++)
    if (flow_converts_to_global(&first[i]))
      marker->converted[node_of(marker, &first[i].operands[1])] = 1;
  for (uint32_t i = 0; i < count; i++) mark_sources(marker, &first[i]);
}

Status origins_find(Origins *origins, const PtxModule *module) {
  *origins = (Origins){0};
  const Flow *flow = &origins->flow;
  TRY(flow_build(&origins->flow, module, NULL));
  TRY(number_origins(origins, module));
  size_t count = flow->node_count;
  uint32_t *marks = origins->likely = mem_zalloc(5 * count, sizeof *marks);
  if (!marks) return ERR_HOST_MEMORY;
  origins->sole = marks + count;
  origins->loose = marks + 2 * count;
  Marker marker = {origins, NULL, marks + 3 * count, marks + 4 * count, 0};
  for (uint32_t i = 0; i < flow->function_count; i++) {
    marker.function = flow->functions[i];
    mark_function(&marker);
  }
  flow_spread(flow, FLOW_ADDRESS, origins->likely);
  flow_spread(flow, FLOW_ADDRESS, origins->loose);
  flow_spread(flow, FLOW_ADDRESS, marker.possible);
  /* A compiler may reach one array from another by adding their difference. */
  flow_join(flow, FLOW_INTEGER, origins->sole);
  for (size_t node = 0; node < count; node++)
    if (!origins->likely[node]) origins->likely[node] = marker.possible[node];
  return OK;
}

void origins_free(Origins *origins) {
  flow_free(&origins->flow);
  mem_free((void *)origins->variables);
  mem_free(origins->first_variable);
  mem_free(origins->likely);
}

uint32_t origin_of_address(const Origins *origins, const PtxFunction *function,
                           const PtxOperand *address, bool *certain) {
  const PtxOperand *base = &address->items[0];
  *certain = base->kind == PTX_VARIABLE;
  if (*certain) return origin_of_variable(origins, base->variable);
  uint32_t node = flow_node(&origins->flow, function, base), origin = origins->likely[node];
  *certain = origin && origins->sole[node] == origin && !origins->loose[node];
  return origin;
}
