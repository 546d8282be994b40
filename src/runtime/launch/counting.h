/* Runs a copy of a kernel that counts what its warps do. */
#ifndef CUDALUA_RUNTIME_LAUNCH_COUNTING_H
#define CUDALUA_RUNTIME_LAUNCH_COUNTING_H

#include "ptx/counters/counters.h"
#include "runtime/launch/launch.h"

/* A function's counted copy. It is made on first need, and lives as long as the module. */
typedef struct Counting {
  Attachment attachment;
  PtxModule *module;
  Counted counted;
  Kernel *kernel;
  Tally *tallies;  /* of the last run */
  Sample *samples; /* by tally: its worst request; `excess` is 0 where there is none */
} Counting;

/* Runs the launch unchecked, and waits for it. */
Status launch_counted(const Launch *launch, const Counting **out);

#endif
