/* Graphs: the work that a stream captured, kept to be run again. */
#include "base/memory.h"
#include "emulator/api/queue.h"

/* A graph, its instantiations and their queued launches share one reference-counted list of
   work. */
typedef struct Steps {
  int references;
  WorkList list;
} Steps;

struct CUgraph_st {
  Owned owned;
  Steps *steps;
};

struct CUgraphExec_st {
  struct CUgraph_st graph;
};

typedef struct Replay {
  Work work;
  Steps *steps;
} Replay;

static void release_steps(Steps *steps) {
  if (--steps->references) return;
  work_list_free(&steps->list);
  mem_free(steps);
}

static void destroy_graph(Owned *owned) {
  release_steps(((CUgraph)owned)->steps);
  mem_free(owned);
}

static void adopt(CUgraph graph, CUcontext context, Steps *steps) {
  graph->steps = steps;
  steps->references++;
  owned_add(&graph->owned, context, RESOURCE_GRAPH, destroy_graph);
}

static CUresult begin_capture(CUstream handle, CUstreamCaptureMode mode) {
  ENTER("cuStreamBeginCapture");
  CUstream stream;
  CHECK(queue_resolve(call.context, handle, &stream));
  if (stream == call.context->legacy) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  if (stream->capturing) return CUDA_ERROR_ILLEGAL_STATE;
  if (mode != CU_STREAM_CAPTURE_MODE_RELAXED) return CUDA_ERROR_NOT_SUPPORTED;
  stream->capturing = true;
  return CUDA_SUCCESS;
}

/* On success the graph has taken the work from `captured`. */
static CUresult make_graph(CUcontext context, WorkList *captured, CUgraph *out) {
  Steps *steps = mem_alloc(sizeof *steps);
  CUgraph graph = steps ? mem_alloc(sizeof *graph) : NULL;
  if (!graph) {
    mem_free(steps);
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
  *steps = (Steps){0, *captured};
  *captured = (WorkList){0};
  adopt(graph, context, steps);
  *out = graph;
  return CUDA_SUCCESS;
}

static CUresult end_capture(CUstream handle, CUgraph *out) {
  ENTER_TO_RELEASE("cuStreamEndCapture");
  CUstream stream;
  CHECK(queue_resolve(call.context, handle, &stream));
  if (!stream->capturing) return CUDA_ERROR_ILLEGAL_STATE;
  *out = NULL;
  CUresult result = stream->spoiled ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : call.result;
  if (result == CUDA_SUCCESS) result = make_graph(call.context, &stream->captured, out);
  work_list_free(&stream->captured);
  stream->capturing = stream->spoiled = false;
  return result;
}

static CUresult instantiate(CUgraphExec *out, CUgraph graph, unsigned long long flags) {
  ENTER("cuGraphInstantiateWithFlags");
  if (!graph || flags) return CUDA_ERROR_INVALID_VALUE;
  CUgraphExec instance = mem_alloc(sizeof *instance);
  if (!instance) return CUDA_ERROR_OUT_OF_MEMORY;
  adopt(&instance->graph, call.context, graph->steps);
  *out = instance;
  return CUDA_SUCCESS;
}

static CUresult run_replay(const Work *work, CUstream stream, bool asker) {
  for (const Work *step = ((const Replay *)work)->steps->list.first; step; step = step->next)
    CHECK(step->run(step, stream, asker));
  return CUDA_SUCCESS;
}

static void drop_replay(Work *work) { release_steps(((Replay *)work)->steps); }

static CUresult launch_graph(CUgraphExec instance, CUstream handle) {
  ENTER("cuGraphLaunch");
  CUstream stream;
  CHECK(queue_resolve(call.context, handle, &stream));
  CHECK(queue_refuse_capture(stream));
  if (!instance || instance->graph.owned.context != call.context) return CUDA_ERROR_INVALID_VALUE;
  Replay *replay = work_new(sizeof *replay, run_replay, drop_replay);
  if (!replay) return CUDA_ERROR_OUT_OF_MEMORY;
  replay->steps = instance->graph.steps;
  replay->steps->references++;
  return queue_add(stream, &replay->work);
}

static CUresult graph_destroy(CUgraph graph) {
  ENTER_TO_RELEASE("cuGraphDestroy");
  if (!graph) return CUDA_ERROR_INVALID_VALUE;
  owned_destroy(&graph->owned);
  return call.result;
}

static CUresult instance_destroy(CUgraphExec instance) {
  ENTER_TO_RELEASE("cuGraphExecDestroy");
  if (!instance) return CUDA_ERROR_INVALID_VALUE;
  owned_destroy(&instance->graph.owned);
  return call.result;
}

void emulate_graphs(Driver *driver) {
  driver->cuStreamBeginCapture = begin_capture;
  driver->cuStreamEndCapture = end_capture;
  driver->cuGraphInstantiateWithFlags = instantiate;
  driver->cuGraphLaunch = launch_graph;
  driver->cuGraphDestroy = graph_destroy;
  driver->cuGraphExecDestroy = instance_destroy;
}
