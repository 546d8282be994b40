/* Rewrites a module so that none of its kernels can fault. Each access is tested first; a thread
   that would fault leaves a report and exits. Loops poll for a request to stop.

   Guarded code borrows the module's variables from the unguarded code, so that there is one
   copy. */
#ifndef CUDALUA_PTX_GUARD_GUARD_H
#define CUDALUA_PTX_GUARD_GUARD_H

#include "base/fault.h"
#include "base/text.h"
#include "ptx/rewrite/origin.h"

/* The variable that holds a GuardTable. */
#define GUARD_TABLE "__guard_table"

/* The variable in which kernels publish the ranges of their shared and local variables, one "frame"
   each. It must be zeroed before a launch. */
#define GUARD_FRAMES "__guard_frames"

enum {
  GUARD_TEXT_SIZE = 256,
  GUARD_LARGEST_STACK = 512 * 1024,
  GUARD_HEAP_GRANULES = 1 << 20 /* of 16 bytes: twice the heap that CUDA gives device malloc */
};

/* The bytes from `low` up to `high`. An empty one is zeros. */
typedef struct AddressRange {
  uint64_t low, high;
} AddressRange;

/* What one launch may touch. `ranges` has three parts:
     one for each 8 bytes of parameters: the array that those bytes point into, if any;
     room for all the launch's arrays, filled from its end;
     one for each of the module's variables that guard_has_range. */
typedef struct GuardTable {
  uint64_t control, report; /* the addresses of a GuardControl and a GuardReport */
  uint32_t launch;          /* tells the launches of a graph apart; never 0 */
  uint32_t first_array;     /* in `ranges` */
  uint32_t any_array;       /* 1 if the kernel may touch every live array */
  uint32_t stack_reserve;   /* how much of the stack a recursion must leave unused */
  AddressRange ranges[];
} GuardTable;

/* Device memory that all launches share. */
typedef struct GuardControl {
  uint32_t stopped; /* 0 until a thread claims the report */
  uint32_t tick;    /* the millisecond in which a thread last polled the report */
  uint64_t heap;    /* a uint32_t for each granule, zeros at first; 0 before any use of malloc */
  uint64_t live;    /* the AddressRanges of the live arrays, in order and apart */
  uint64_t live_count;
  uint64_t stack_size;  /* of each thread */
  uint64_t stack_start; /* kernels write it */
} GuardControl;

typedef enum GuardCause {
  GUARD_NONE,
  GUARD_BOUNDS,
  GUARD_MISALIGNED,
  GUARD_ASSERT,
  GUARD_TRAP,
  GUARD_STOPPED,
  GUARD_BAD_CALL,
  GUARD_BAD_FREE,
  GUARD_BAD_MASK,
  GUARD_LOCAL_ATOMIC,
  GUARD_STACK
} GuardCause;

/* Host memory that the device can reach. */
typedef struct GuardReport {
  uint32_t running; /* a launch that is in a loop writes its number here, every millisecond */
  uint32_t stop;    /* the host writes the number of a launch that must stop */
  uint32_t cause, launch, site;
  uint32_t block[3], thread[3];
  uint64_t address;           /* generic */
  AddressRange range;         /* in which the access was expected */
  char text[GUARD_TEXT_SIZE]; /* of an assertion */
} GuardReport;

/* An instruction at which a guard can fail. */
typedef struct GuardSite {
  const PtxInstruction *instruction;
  const PtxVariable *variable; /* that an access is expected in, or NULL */
  int32_t offset;              /* from the lowest address of those that are tested together */
  uint32_t size;
  PtxSpace space;
  bool writes;
  bool strict; /* the address must lie in its expected range; no other is searched */
} GuardSite;

typedef struct GuardOptions {
  const bool *borrowed;      /* by variable: it stays in the unguarded module */
  const uint32_t *registers; /* by function: how many a kernel uses unguarded */
} GuardOptions;

/* It points into the PtxModule. */
typedef struct Guarded {
  Text ptx;
  GuardSite *sites;
  size_t site_count, site_capacity;
  uint32_t first_array, first_variable, range_count; /* the parts of a table's ranges */
  uint32_t frame_bytes;                              /* the size of GUARD_FRAMES; 0 for none */
  bool loops;                                        /* it polls for a request to stop */
  bool may_stall; /* its threads wait for each other, and cannot poll meanwhile */
  bool uses_heap, recurses;
  uint32_t recursive_locals; /* bytes of local variables in functions that a recursion reaches */
} Guarded;

static inline size_t guard_table_size(const Guarded *guarded) {
  return sizeof(GuardTable) + guarded->range_count * sizeof(AddressRange);
}

/* True for a global or constant variable that the code names. Headers declare thousands of
   others. */
bool guard_has_range(const PtxVariable *variable);

/* False for a variable that holds function addresses, which differ in the guarded module. */
bool guard_can_borrow(const PtxVariable *variable);

/* Time and memory are linear in the module's size. Call guard_free whatever this returns. */
Status guard_module(const PtxModule *module, const GuardOptions *options, Guarded *guarded);
void guard_free(Guarded *guarded);

/* Turns a report into a fault. A stop becomes FAULT_INTERRUPT. */
void guard_explain(const PtxModule *module, const Guarded *guarded, const GuardReport *report,
                   Fault *fault);

#endif
