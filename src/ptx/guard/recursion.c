/* Finds the functions that a recursion can reach. Functions without callers are removed from the
   call graph repeatedly; what is left is in a cycle, or is called from one. */
#include "ptx/guard/writer.h"

typedef struct Graph {
  uint32_t *callers;      /* by node: how many calls to it are left */
  uint32_t *queue, count; /* the nodes that have none left */
} Graph;

static void count_call(void *graph, uint32_t callee) { ((Graph *)graph)->callers[callee]++; }

static void remove_call(void *data, uint32_t callee) {
  Graph *graph = data;
  if (--graph->callers[callee] == 0) graph->queue[graph->count++] = callee;
}

static uint64_t local_bytes(const PtxFunction *function) {
  uint64_t bytes = 0;
  for (uint32_t i = 0; i < function->variable_count && bytes < GUARD_LARGEST_STACK; i++)
    if (function->variables[i]->space == PTX_LOCAL) bytes += function->variables[i]->size;
  return bytes;
}

Status find_recursion(Writer *writer) {
  const PtxModule *module = writer->module;
  Guarded *guarded = writer->guarded;
  uint32_t nodes = module->function_count + 1;
  writer->recursive = mem_zalloc(2 * (size_t)nodes, sizeof(uint32_t));
  if (!writer->recursive) return ERR_HOST_MEMORY;
  Graph graph = {writer->recursive, writer->recursive + nodes, 0};
  for (uint32_t node = 0; node < nodes; node++) ptx_each_callee(module, node, count_call, &graph);
  for (uint32_t node = 0; node < nodes; node++)
    if (!graph.callers[node]) graph.queue[graph.count++] = node;
  for (uint32_t next = 0; next < graph.count; next++)
    ptx_each_callee(module, graph.queue[next], remove_call, &graph);
  guarded->recurses = graph.count < nodes;
  for (uint32_t i = 0; i < module->function_count; i++) {
    uint64_t sum = guarded->recursive_locals + local_bytes(module->functions[i]);
    if (writer->recursive[i])
      guarded->recursive_locals = sum < GUARD_LARGEST_STACK ? (uint32_t)sum : GUARD_LARGEST_STACK;
  }
  return OK;
}
