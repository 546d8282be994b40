/* Ranks a function's ops, to decide which diverged lanes run first. The order of the text does not
   show where they reconverge, because the compiler lays out blocks freely. An op ranks after all
   ops that lead to it, and a loop's exits after the whole loop. A loop's first op ranks after the
   rest of its body, so lanes that start another iteration wait there for the others. */
#include "emulator/interp/decode.h"

#define NONE UINT32_MAX
enum { FALL_THROUGH, BRANCH, EXITS };

/* An op in the graph. Edge e leaves op e / EXITS. */
typedef struct Node {
  uint32_t first_edge, next_edge[EXITS]; /* the lists of the edges that enter an op */
  uint32_t exits_tried;
  uint32_t finished;  /* its place in postorder */
  uint32_t loop;      /* the head of the innermost loop around it, or NONE */
  uint32_t outermost; /* a union-find link towards the head of the outermost loop so far */
  uint32_t size;      /* 1, plus the ops in the loop that it heads */
  uint32_t next_rank; /* for the next op of that loop */
} Node;

typedef struct Graph {
  Op *ops;
  Node *nodes;
  uint32_t *postorder, *stack;
  uint32_t reached;
} Graph;

static uint32_t successor(const Graph *graph, uint32_t at, uint32_t exit) {
  const Op *op = &graph->ops[at];
  if (exit == BRANCH) return op_branches(op) ? (uint32_t)(at + op->offset) : NONE;
  return op_falls_through(op) ? at + 1 : NONE;
}

static void visit(Graph *graph, uint32_t at, uint32_t *depth) {
  graph->nodes[at] = (Node){.first_edge = NONE, .loop = NONE, .outermost = at, .size = 1};
  graph->stack[(*depth)++] = at;
}

/* Branches are followed first, so that where nothing else decides, ranks follow the text. */
static void search(Graph *graph) {
  uint32_t depth = 0;
  visit(graph, 0, &depth);
  while (depth) {
    uint32_t at = graph->stack[depth - 1];
    Node *node = &graph->nodes[at];
    if (node->exits_tried == EXITS) {
      node->finished = graph->reached;
      graph->postorder[graph->reached++] = at;
      depth--;
      continue;
    }
    uint32_t exit = node->exits_tried++ ? FALL_THROUGH : BRANCH, to = successor(graph, at, exit);
    if (to == NONE) continue;
    if (!graph->nodes[to].size) visit(graph, to, &depth);
    node->next_edge[exit] = graph->nodes[to].first_edge;
    graph->nodes[to].first_edge = at * EXITS + exit;
  }
}

static uint32_t outermost(Node *nodes, uint32_t at) {
  while (nodes[at].outermost != at) at = nodes[at].outermost = nodes[nodes[at].outermost].outermost;
  return at;
}

/* Finds the ops of the loop at `head`, by walking back along edges from ops that come after it. An
   inner loop is represented by its head. */
static void gather_loop(Graph *graph, uint32_t head) {
  Node *nodes = graph->nodes;
  uint32_t depth = 0;
  graph->stack[depth++] = head;
  while (depth) {
    uint32_t edge = nodes[graph->stack[--depth]].first_edge;
    for (; edge != NONE; edge = nodes[edge / EXITS].next_edge[edge % EXITS]) {
      uint32_t from = outermost(nodes, edge / EXITS);
      if (nodes[from].finished >= nodes[head].finished) continue;
      nodes[from].loop = nodes[from].outermost = head;
      nodes[head].size += nodes[from].size;
      graph->stack[depth++] = from;
    }
  }
}

static void assign_ranks(Graph *graph) {
  uint32_t outside_loops = 0;
  for (uint32_t i = graph->reached; i-- > 0;) {
    uint32_t at = graph->postorder[i];
    Node *node = &graph->nodes[at];
    uint32_t *next = node->loop == NONE ? &outside_loops : &graph->nodes[node->loop].next_rank;
    node->next_rank = *next;
    *next += node->size;
    graph->ops[at].rank = *next - 1;
  }
}

Status rank_ops(Function *function) {
  size_t count = function->op_count;
  Node *nodes = mem_zalloc(count, sizeof(Node) + 2 * sizeof(uint32_t));
  if (!nodes) return ERR_HOST_MEMORY;
  uint32_t *lists = (uint32_t *)(nodes + count);
  Graph graph = {.ops = function->ops, .nodes = nodes, .postorder = lists, .stack = lists + count};
  search(&graph);
  for (uint32_t i = 0; i < graph.reached; i++) gather_loop(&graph, graph.postorder[i]);
  assign_ranks(&graph);
  mem_free(nodes);
  return OK;
}
