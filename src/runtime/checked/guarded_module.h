/* The guarded copy of a loaded module. It is made on first need and unloaded with the original. All
   of the module's kernels share it, so a function pointer that one stores is valid in the
   others. */
#ifndef CUDALUA_RUNTIME_CHECKED_GUARDED_MODULE_H
#define CUDALUA_RUNTIME_CHECKED_GUARDED_MODULE_H

#include "base/job.h"
#include "ptx/guard/guard.h"
#include "runtime/launch/launch.h"

typedef struct GuardedCode {
  Attachment attachment;
  Context *context;
  PtxModule *module;
  Guarded guarded;
  AddressRange *variables; /* by variable: where it is, if it is borrowed */
  Job assembly;            /* see guarded_code_start */
  Text cubin;
  CUmodule handle;
  bool ready;
  Function *kernels; /* by function; each is looked up on first need */
  CUdeviceptr table_address, frames_address;
  GuardTable *table; /* its variables' ranges are always filled in */
  GuardTable *sent;  /* what the device holds, if `is_sent` */
  bool is_sent;
  bool recorded; /* a graph may rewrite the device's table at any time */
} GuardedCode;

/* Begins to assemble the function's guarded code in the background, so that those of several
   modules are made side by side. It reports nothing: guarded_code_for makes up for whatever fails.
 */
void guarded_code_start(Function *function);

/* Gives the guarded code and kernel for a launch. */
Status guarded_code_for(const Launch *launch, GuardedCode **out, Function **kernel);

/* Fills in the ranges of code->table that depend on the launch, from its AllowedRanges. */
void guarded_code_describe(GuardedCode *code, const Launch *launch, const AllowedRanges *watch);

/* Sets code->table->stack_reserve, which stays 0 for code that cannot recurse. */
Status guarded_code_reserve_stack(GuardedCode *code, const Function *kernel);

/* Queues what the launch needs first: the upload of code->table, and zeroing GUARD_FRAMES. */
Status guarded_code_prepare(GuardedCode *code, Stream *stream);

#endif
