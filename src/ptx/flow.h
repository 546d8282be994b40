/* A data-flow graph of a kernel and all that it calls. It ignores the order of instructions, so it
   takes linear time and may show flows that cannot happen. */
#ifndef CUDALUA_PTX_FLOW_H
#define CUDALUA_PTX_FLOW_H

#include "ptx/ptx.h"

/* Each register and each .param variable is a node. These three belong to no function. */
enum {
  FLOW_NOWHERE, /* any other operand; never marked */
  FLOW_STACK,   /* what local memory holds */
  FLOW_INDIRECT /* what goes in and out of indirect calls */
};

typedef enum FlowKind {
  FLOW_ADDRESS, /* only where a pointer stays a pointer: moves, sums, masks, choices */
  FLOW_INTEGER  /* through all integer arithmetic */
} FlowKind;

typedef struct Flow {
  const PtxModule *module;
  const PtxFunction **functions; /* those reached, in the module's order */
  uint32_t function_count, node_count;
  uint32_t *first_node; /* by function index */
  uint32_t *first_edge, *queue;
  struct FlowEdge *edges;
  size_t edge_count, edge_capacity;
} Flow;

/* A NULL `entry` stands for the whole module. Call flow_free whatever this returns. */
Status flow_build(Flow *flow, const PtxModule *module, const PtxFunction *entry);
void flow_free(Flow *flow);

/* The node of a register or a .param variable; for an address, that of its base. */
uint32_t flow_node(const Flow *flow, const PtxFunction *function, const PtxOperand *operand);

/* `marks` has a number for each node. This marks the registers that `instruction` writes. */
void flow_mark_results(const Flow *flow, const PtxFunction *function,
                       const PtxInstruction *instruction, uint32_t *marks, uint32_t mark);

/* Gives each node whose mark is 0 the nearest mark that flows into it. */
void flow_spread(const Flow *flow, FlowKind kind, uint32_t *marks);

/* Gives each node the one mark that it has or that flows into it, or else FLOW_MANY. */
#define FLOW_MANY UINT32_MAX
void flow_join(const Flow *flow, FlowKind kind, uint32_t *marks);
static inline uint32_t flow_joined(uint32_t a, uint32_t b) { return !a || a == b ? b : FLOW_MANY; }

/* The items of a vector or a pair, or else the operand itself. At most 8, as in any valid
   vector. */
const PtxOperand *flow_parts(const PtxOperand *operand, uint32_t *count);

bool flow_converts_to_global(const PtxInstruction *instruction);

/* The instruction's first operand in square brackets, or NULL. */
const PtxOperand *flow_address(const PtxInstruction *instruction);

#endif
