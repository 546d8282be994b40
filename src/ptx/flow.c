#include "ptx/flow.h"

typedef struct FlowEdge {
  uint32_t to;
  uint32_t next; /* edges count from 1; 0 ends a node's list */
  FlowKind kind;
} FlowEdge;

static uint32_t variable_node(const Flow *flow, const PtxVariable *variable) {
  const PtxFunction *owner = variable->owner;
  if (!owner || !flow->first_node[owner->index]) return FLOW_NOWHERE;
  uint32_t node = flow->first_node[owner->index];
  if (variable->space == PTX_REG) return node + variable->reg;
  if (variable->space != PTX_PARAM) return FLOW_NOWHERE;
  node += owner->register_count;
  if (!variable->is_parameter) return node + variable->index;
  const PtxSignature *signature = &owner->signature;
  bool is_result =
      variable->index < signature->result_count && signature->results[variable->index] == variable;
  return node + owner->variable_count + (is_result ? signature->param_count : 0) + variable->index;
}

uint32_t flow_node(const Flow *flow, const PtxFunction *function, const PtxOperand *operand) {
  if (operand->kind == PTX_ADDRESS) operand = &operand->items[0];
  if (operand->kind == PTX_REGISTER) return flow->first_node[function->index] + operand->reg;
  return operand->kind == PTX_VARIABLE ? variable_node(flow, operand->variable) : FLOW_NOWHERE;
}

bool flow_converts_to_global(const PtxInstruction *instruction) {
  return ptx_is(instruction, "cvta") && instruction->space == PTX_GLOBAL &&
         instruction->operand_count == 2 && ptx_has(instruction, "to");
}

const PtxOperand *flow_address(const PtxInstruction *instruction) {
  for (uint32_t i = 0; i < instruction->operand_count; i++)
    if (instruction->operands[i].kind == PTX_ADDRESS) return &instruction->operands[i];
  return NULL;
}

static Status connect(Flow *flow, uint32_t from, uint32_t to, FlowKind kind) {
  if (from == FLOW_NOWHERE || to == FLOW_NOWHERE) return OK;
  TRY(mem_reserve(&flow->edges, &flow->edge_capacity, flow->edge_count + 1, sizeof(FlowEdge)));
  flow->edges[flow->edge_count++] = (FlowEdge){to, flow->first_edge[from], kind};
  flow->first_edge[from] = (uint32_t)flow->edge_count;
  return OK;
}

const PtxOperand *flow_parts(const PtxOperand *operand, uint32_t *count) {
  enum { WIDEST = 8 };
  bool has_parts = operand->kind == PTX_VECTOR || operand->kind == PTX_PAIR;
  *count = !has_parts ? 1 : operand->item_count < WIDEST ? operand->item_count : WIDEST;
  return has_parts ? operand->items : operand;
}

static Status connect_to_parts(Flow *flow, const PtxFunction *function, uint32_t from,
                               const PtxOperand *to, FlowKind kind) {
  uint32_t count;
  const PtxOperand *parts = flow_parts(to, &count);
  for (uint32_t i = 0; i < count; i++)
    TRY(connect(flow, from, flow_node(flow, function, &parts[i]), kind));
  return OK;
}

/* The node that a load reads or a store writes. Only parameters and local memory are followed. */
static uint32_t cell_of(const Flow *flow, const PtxFunction *function,
                        const PtxInstruction *instruction, const PtxOperand *address) {
  if (instruction->space == PTX_PARAM)
    return address->items[0].kind == PTX_VARIABLE ? flow_node(flow, function, address)
                                                  : FLOW_NOWHERE;
  return instruction->space == PTX_LOCAL || instruction->space == PTX_GENERIC ? FLOW_STACK
                                                                              : FLOW_NOWHERE;
}

static Status connect_access(Flow *flow, const PtxFunction *function,
                             const PtxInstruction *instruction, const PtxOperand *address) {
  uint32_t cell = cell_of(flow, function, instruction, address), count;
  if (ptx_is(instruction, "ld"))
    return connect_to_parts(flow, function, cell, &instruction->operands[0], FLOW_ADDRESS);
  if (!ptx_is(instruction, "st")) return OK;
  const PtxOperand *parts = flow_parts(&instruction->operands[1], &count);
  for (uint32_t i = 0; i < count; i++)
    TRY(connect(flow, flow_node(flow, function, &parts[i]), cell, FLOW_ADDRESS));
  return OK;
}

static Status connect_call(Flow *flow, const PtxFunction *function, const PtxCall *call) {
  const PtxSignature *callee =
      call->target->kind == PTX_FUNCTION ? &call->target->function->signature : NULL;
  for (uint32_t i = 0; i < call->arguments->item_count && (!callee || i < callee->param_count); i++)
    TRY(connect(flow, flow_node(flow, function, &call->arguments->items[i]),
                callee ? variable_node(flow, callee->params[i]) : FLOW_INDIRECT, FLOW_ADDRESS));
  for (uint32_t i = 0; i < call->results->item_count && (!callee || i < callee->result_count); i++)
    TRY(connect(flow, callee ? variable_node(flow, callee->results[i]) : FLOW_INDIRECT,
                flow_node(flow, function, &call->results->items[i]), FLOW_ADDRESS));
  return OK;
}

static bool involves_floats(const PtxInstruction *instruction) {
  for (uint32_t i = 0; i < instruction->modifier_count; i++)
    if (ptx_type_named(instruction->modifiers[i]) >= PTX_F16) return true;
  return false;
}

static bool keeps_pointer(const PtxInstruction *instruction, uint32_t operand) {
  static const char *const keepers[] = {"mov",  "add", "and", "or",  "xor",  "cvta", "cvt",
                                        "selp", "bfi", "min", "max", "shfl", "prmt", NULL};
  if (ptx_is(instruction, "mad")) return operand == 3;
  if (ptx_is(instruction, "sub")) return operand == 1;
  return ptx_is_any(instruction, keepers);
}

static Status connect_instruction(Flow *flow, const PtxFunction *function,
                                  const PtxInstruction *instruction) {
  PtxCall call;
  if (ptx_call(instruction, &call)) return connect_call(flow, function, &call);
  if (instruction->operand_count < 2) return OK;
  const PtxOperand *address = flow_address(instruction);
  if (address) return connect_access(flow, function, instruction, address);
  if (involves_floats(instruction) || ptx_is(instruction, "setp")) return OK;
  for (uint32_t i = 1; i < instruction->operand_count; i++) {
    FlowKind kind = keeps_pointer(instruction, i) ? FLOW_ADDRESS : FLOW_INTEGER;
    uint32_t count;
    const PtxOperand *parts = flow_parts(&instruction->operands[i], &count);
    for (uint32_t part = 0; part < count; part++)
      TRY(connect_to_parts(flow, function, flow_node(flow, function, &parts[part]),
                           &instruction->operands[0], kind));
  }
  return OK;
}

static Status connect_function(Flow *flow, const PtxFunction *function) {
  for (uint32_t i = 0; i < function->instruction_count; i++)
    TRY(connect_instruction(flow, function, &function->instructions[i]));
  if (!function->address_taken) return OK;
  const PtxSignature *signature = &function->signature;
  for (uint32_t i = 0; i < signature->param_count; i++)
    TRY(connect(flow, FLOW_INDIRECT, variable_node(flow, signature->params[i]), FLOW_ADDRESS));
  for (uint32_t i = 0; i < signature->result_count; i++)
    TRY(connect(flow, variable_node(flow, signature->results[i]), FLOW_INDIRECT, FLOW_ADDRESS));
  return OK;
}

static Status number_nodes(Flow *flow, const PtxFunction *entry) {
  const PtxModule *module = flow->module;
  bool *reached = mem_zalloc(module->function_count, sizeof *reached);
  if (!reached) return ERR_HOST_MEMORY;
  Status status = entry ? ptx_reach(module, entry, reached) : OK;
  flow->node_count = FLOW_INDIRECT + 1;
  for (uint32_t i = 0; status == OK && i < module->function_count; i++) {
    const PtxFunction *function = module->functions[i];
    if (entry && !reached[i]) continue;
    flow->functions[flow->function_count++] = function;
    flow->first_node[i] = flow->node_count;
    flow->node_count += function->register_count + function->variable_count +
                        function->signature.param_count + function->signature.result_count;
  }
  mem_free(reached);
  return status;
}

Status flow_build(Flow *flow, const PtxModule *module, const PtxFunction *entry) {
  *flow = (Flow){.module = module};
  flow->functions = (const PtxFunction **)mem_zalloc(module->function_count, sizeof(void *));
  flow->first_node = mem_zalloc(module->function_count, sizeof(uint32_t));
  if (!flow->functions || !flow->first_node) return ERR_HOST_MEMORY;
  TRY(number_nodes(flow, entry));
  flow->first_edge = mem_zalloc(flow->node_count, sizeof(uint32_t));
  flow->queue = mem_zalloc(2 * (size_t)flow->node_count, sizeof(uint32_t));
  if (!flow->first_edge || !flow->queue) return ERR_HOST_MEMORY;
  for (uint32_t i = 0; i < flow->function_count; i++)
    TRY(connect_function(flow, flow->functions[i]));
  return OK;
}

void flow_free(Flow *flow) {
  mem_free((void *)flow->functions);
  mem_free(flow->first_node);
  mem_free(flow->first_edge);
  mem_free(flow->queue);
  mem_free(flow->edges);
  *flow = (Flow){0};
}

void flow_mark_results(const Flow *flow, const PtxFunction *function,
                       const PtxInstruction *instruction, uint32_t *marks, uint32_t mark) {
  if (!instruction->operand_count) return;
  uint32_t count;
  const PtxOperand *parts = flow_parts(&instruction->operands[0], &count);
  for (uint32_t i = 0; i < count; i++)
    if (parts[i].kind == PTX_REGISTER) marks[flow_node(flow, function, &parts[i])] = mark;
}

/* A node changes at most twice, which bounds the queue. */
static void propagate(const Flow *flow, FlowKind kind, bool joins, uint32_t *marks) {
  size_t count = 0;
  for (uint32_t node = 0; node < flow->node_count; node++)
    if (marks[node]) flow->queue[count++] = node;
  for (size_t next = 0; next < count; next++) {
    uint32_t from = flow->queue[next];
    for (uint32_t at = flow->first_edge[from]; at; at = flow->edges[at - 1].next) {
      const FlowEdge *edge = &flow->edges[at - 1];
      uint32_t old = marks[edge->to], mark = flow_joined(old, marks[from]);
      if (edge->kind > kind || mark == old || (old && !joins)) continue;
      marks[edge->to] = mark;
      flow->queue[count++] = edge->to;
    }
  }
}

void flow_spread(const Flow *flow, FlowKind kind, uint32_t *marks) {
  propagate(flow, kind, false, marks);
}

void flow_join(const Flow *flow, FlowKind kind, uint32_t *marks) {
  propagate(flow, kind, true, marks);
}
