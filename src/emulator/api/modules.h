/* Loaded PTX modules, and the occupancy of their kernels. */
#ifndef CUDALUA_EMULATOR_API_MODULES_H
#define CUDALUA_EMULATOR_API_MODULES_H

#include "emulator/api/shared_state.h"
#include "emulator/interp/interp.h"

struct CUfunc_st {
  CUmodule module;
  const InterpEntry *entry;
  int dynamic_shared; /* the most that a launch may ask for */
};

/* Queued and captured launches hold a reference, so that they can detect an unloaded module. */
struct CUmod_st {
  Owned owned;
  int references;
  InterpModule *code;
  struct CUfunc_st functions[];
};

void emulated_module_release(Owned *owned);

/* Whether the bytes lie within a variable of one of the context's modules. */
bool modules_hold(CUcontext context, CUdeviceptr address, size_t size);

/* How many such blocks run at once on a multiprocessor. */
int resident_blocks(CUfunction function, int threads, size_t dynamic_shared);

#endif
