/* Graphs: the work that a stream captured, kept to be run again. */
#include "base/memory.h"
#include "emulator/api/queue.h"

/* A graph's instantiations and their queued launches each hold a reference to it. */
struct CUgraph_st {
  Owned owned;
  int references;
  WorkList steps;
};

struct CUgraphExec_st {
  Owned owned;
  CUgraph graph;
};

typedef struct Replay {
  Work work;
  CUgraph graph;
} Replay;

static void release_graph(Owned *owned) {
  CUgraph graph = (CUgraph)owned;
  if (--graph->references) return;
  work_list_free(&graph->steps);
  mem_free(graph);
}

static void destroy_instance(Owned *owned) {
  release_graph(&((CUgraphExec)owned)->graph->owned);
  mem_free(owned);
}

CUresult emu_cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode mode) {
  ENTER_ON_STREAM(handle, stream);
  if (stream == call.context->legacy) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  if (stream->capturing) return CUDA_ERROR_ILLEGAL_STATE;
  if (mode != CU_STREAM_CAPTURE_MODE_RELAXED) return CUDA_ERROR_NOT_SUPPORTED;
  stream->capturing = true;
  return CUDA_SUCCESS;
}

/* On success the graph has taken the work from `captured`. */
static CUresult make_graph(CUcontext context, WorkList *captured, CUgraph *out) {
  CUgraph graph = mem_alloc(sizeof *graph);
  if (!graph) return CUDA_ERROR_OUT_OF_MEMORY;
  *graph = (struct CUgraph_st){.references = 1, .steps = *captured};
  *captured = (WorkList){0};
  owned_add(&graph->owned, context, RESOURCE_GRAPH, release_graph);
  *out = graph;
  return CUDA_SUCCESS;
}

CUresult emu_cuStreamEndCapture(CUstream handle, CUgraph *out) {
  ENTER_TO_RELEASE();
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

CUresult emu_cuGraphInstantiateWithFlags(CUgraphExec *out, CUgraph graph,
                                         unsigned long long flags) {
  ENTER();
  if (!graph || flags) return CUDA_ERROR_INVALID_VALUE;
  CUgraphExec instance = mem_alloc(sizeof *instance);
  if (!instance) return CUDA_ERROR_OUT_OF_MEMORY;
  instance->graph = graph;
  graph->references++;
  owned_add(&instance->owned, call.context, RESOURCE_GRAPH, destroy_instance);
  *out = instance;
  return CUDA_SUCCESS;
}

static CUresult run_replay(const Work *work, CUstream stream, bool asker) {
  for (const Work *step = ((const Replay *)work)->graph->steps.first; step; step = step->next)
    CHECK(step->run(step, stream, asker));
  return CUDA_SUCCESS;
}

static void drop_replay(Work *work) { release_graph(&((Replay *)work)->graph->owned); }

CUresult emu_cuGraphLaunch(CUgraphExec instance, CUstream handle) {
  ENTER_ON_STREAM(handle, stream);
  CHECK(queue_refuse_capture(stream));
  if (!instance || instance->owned.context != call.context) return CUDA_ERROR_INVALID_VALUE;
  Replay *replay = work_new(sizeof *replay, run_replay, drop_replay);
  if (!replay) return CUDA_ERROR_OUT_OF_MEMORY;
  replay->graph = instance->graph;
  replay->graph->references++;
  return queue_add(stream, &replay->work);
}

CUresult emu_cuGraphDestroy(CUgraph graph) {
  ENTER_TO_RELEASE();
  if (!graph) return CUDA_ERROR_INVALID_VALUE;
  owned_destroy(&graph->owned);
  return call.result;
}

CUresult emu_cuGraphExecDestroy(CUgraphExec instance) {
  ENTER_TO_RELEASE();
  if (!instance) return CUDA_ERROR_INVALID_VALUE;
  owned_destroy(&instance->owned);
  return call.result;
}
