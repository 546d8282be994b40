/* Times each kernel and copy while runtime->profiler is set. */
#ifndef CUDALUA_RUNTIME_STREAM_PROFILE_H
#define CUDALUA_RUNTIME_STREAM_PROFILE_H

#include "runtime/stream/event.h"

/* Put these around queued work. They do nothing without a profiler or on a recording stream.
   Where they nest, only the innermost pair counts. */
Status profile_begin(Stream *stream, const char *name);
Status profile_end(Stream *stream);

typedef struct ProfileRow {
  char *name;
  int64_t calls;
  double seconds;
} ProfileRow;

/* It starts as {0}. */
typedef struct Profiler {
  ProfileRow *rows;
  size_t row_count, row_capacity;
  struct Timing *timings; /* a ring of the work whose time has not been read yet */
  size_t ended, read;     /* how many timings have ended, and have been added to their rows */
  bool open;
} Profiler;

/* Waits for the work, and sorts the rows, the longest first. */
Status profiler_finish(Profiler *profiler);
void profiler_close(Profiler *profiler);

#endif
