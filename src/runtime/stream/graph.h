/* Graphs: work that is recorded once, on a stream of its own, and replayed on any stream. */
#ifndef CUDALUA_RUNTIME_STREAM_GRAPH_H
#define CUDALUA_RUNTIME_STREAM_GRAPH_H

#include "runtime/stream/capture.h"
#include "runtime/stream/stream.h"

/* It starts as {0}. */
typedef struct Graph {
  Context *context;
  Stream *stream; /* work on it is recorded, from graph_begin to graph_end */
  Recording *recording;
  CUgraphExec instance;
} Graph;

Status graph_begin(Graph *graph, Context *context);
Status graph_end(Graph *graph);

/* `stream` belongs to the graph's context. */
Status graph_replay(const Graph *graph, Stream *stream, const CallerLine *caller);

/* May be called at any stage, even while replays are queued. */
void graph_close(Graph *graph);

#endif
