/* The PTX interpreter: runs one launch to its end on the calling thread, checking every access.
   Device addresses are host addresses. Any number of threads may run one module at once. */
#ifndef CUDALUA_EMULATOR_INTERP_INTERP_H
#define CUDALUA_EMULATOR_INTERP_INTERP_H

#include "base/hazard.h"
#include "ptx/ptx.h"

/* The device that the interpreter behaves as. */
enum {
  INTERP_MAJOR = 8,
  INTERP_MINOR = 0,
  INTERP_MULTIPROCESSORS = 4,
  INTERP_HEAP_SIZE = 8 << 20 /* for device malloc, per module */
};

typedef struct InterpModule InterpModule;

/* A kernel. It lives as long as its module. */
typedef struct InterpEntry {
  const char *name;
  const PtxSignature *signature;
  uint32_t shared_size, local_size, constant_size; /* static, in bytes */
  uint32_t registers;                              /* an estimate, from 16 to 64 */
  uint32_t max_threads;       /* from .maxntid or .reqntid; 1024 without them */
  uint32_t required_block[3]; /* zeros if none */
  uint32_t ptx_target;        /* 80 for sm_80 */
} InterpEntry;

/* ERR_COMPILE for text that is not valid PTX. An instruction that the interpreter lacks is no
   error here: it is a fault when a thread reaches it. The text is not needed afterwards. */
Status interp_load(const char *ptx, size_t length, InterpModule **out);
void interp_unload(InterpModule *module); /* accepts NULL */

size_t interp_entry_count(const InterpModule *module);
const InterpEntry *interp_entry_at(const InterpModule *module, size_t index);

/* A .global or .const variable. The module owns the memory. */
bool interp_find_variable(const InterpModule *module, const char *name, uint64_t *address,
                          uint64_t *size);

/* The module's variable that the bytes lie within, or NULL. */
const PtxVariable *interp_variable_holding(const InterpModule *module, uint64_t address,
                                           uint64_t size);

/* One thread's `tex` instruction. */
typedef struct InterpFetch {
  uint64_t texture;
  int dimensions;           /* 1 to 3 */
  bool integer_coordinates; /* tex1Dfetch */
  float coordinates[3];
} InterpFetch;

/* Callbacks through which the interpreter reaches the rest of the emulator. */
typedef struct InterpHost {
  void *data;
  /* The live allocation that holds the address; false if there is none. */
  bool (*find)(void *data, uint64_t address, uint64_t *start, uint64_t *size);
  /* Gets the bits of a texel's four channels: floats, or integers widened to 32 bits. It gives
     NULL, or the reason for a fault, worded to follow the kernel's name. */
  const char *(*sample)(void *data, const InterpFetch *fetch, uint32_t texel[4]);
  /* Called every few milliseconds; true ends the launch with FAULT_INTERRUPT. The interpreter tests
     the AllowedRanges's timeout, but never calls its `interrupted`. */
  bool (*poll)(void *data);
} InterpHost;

/* The caller has checked the geometry against the device's limits. */
typedef struct InterpLaunch {
  const InterpEntry *entry;
  uint32_t grid[3], block[3];
  uint32_t dynamic_shared;
  bool cooperative;       /* every block is in flight at once */
  bool backwards;         /* the last block starts first */
  const void *parameters; /* laid out as the entry's signature says */
  /* With a AllowedRanges, a kernel may touch its regions, as far as they lie in live allocations;
     with NULL, any live allocation. The module's variables and heap are allowed either way. */
  const AllowedRanges *watch;
  HazardList *hazards; /* if set, they are looked for; a race in shared memory is then no fault */
  InterpHost host;
} InterpLaunch;

/* Stops at the first fault and returns ERR_KERNEL with `fault` filled in, but no message set:
   word it with fault_describe. ERR_HOST_MEMORY is the only other failure. Kernel printf goes to
   stdout, which is flushed before this returns. */
Status interp_run(const InterpLaunch *launch, Fault *fault);

#endif
