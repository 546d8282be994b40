/* Rewrites a kernel to count what each of its warps does. docs/tuning.md has the rules. The same
   code runs on a GPU and on the emulator, so the two give the same counts. */
#ifndef CUDALUA_PTX_COUNTERS_COUNTERS_H
#define CUDALUA_PTX_COUNTERS_COUNTERS_H

#include "base/text.h"
#include "ptx/rewrite/accessed.h"

/* The variable that holds the address of a zeroed table; see count_table_size. */
#define COUNT_TABLE "__cudalua_counts"

/* clang-format off */
#define COUNT_KINDS(X) \
  X(global_load) X(global_store) X(shared_load) X(shared_store) X(global_atomic) X(shared_atomic) \
  X(local) X(branch) X(instructions) X(float16) X(bfloat16) X(float32) X(float64) X(tensor) \
  X(left_out)
/* clang-format on */

#define AS_CONSTANT(name) COUNT_##name,
typedef enum CountKind { COUNT_KINDS(AS_CONSTANT) } CountKind;
#undef AS_CONSTANT

/* Something that is counted. All the work of a basic block shares one tally. */
typedef struct CountSite {
  const PtxInstruction *instruction;
  CountKind kind;
  uint32_t amount; /* for each lane: bytes, instructions or floating-point operations */
  uint32_t tally;
  const PtxVariable *variable; /* that an address comes from, or NULL */
  int32_t word;                /* or the 8-byte word of the parameters that it comes from, or -1 */
} CountSite;

/* `ideal` and `excess` are sectors, wavefronts, the distinct and the repeated addresses of atomics,
   or 0 and the branches that diverged. Most requests add nothing to `idle_lanes` and `excess`. */
typedef struct Tally {
  uint64_t requests, idle_lanes, ideal, excess;
} Tally;

/* The request with the most excess in a tally. Each lane's word is the greatest that was offered
   for it: from the top, the excess, a name for the warp and the address's low bits. So the lanes of
   the worst request are those with the greatest bits above the address. */
typedef struct Sample {
  uint64_t excess, words[PTX_WARP];
} Sample;

enum { SAMPLE_ADDRESS_BITS = 40, SAMPLE_WARP_BITS = 18 };

/* It points into the PtxModule. */
typedef struct Counted {
  Text ptx;
  CountSite *sites;
  size_t site_count, site_capacity;
  uint32_t tally_count, copies;
} Counted;

/* The table has the copies of the tallies, and then a Sample for each tally. Multiprocessors add to
   different copies, or they would wait for each other. */
static inline size_t count_table_size(const Counted *counted) {
  return counted->tally_count * (counted->copies * sizeof(Tally) + sizeof(Sample));
}

/* `registers` is how many the kernel uses, and `least` is as for rewrite_registers. Call
   counted_free whatever this returns. */
Status count_kernel(const PtxModule *module, const PtxFunction *kernel, uint32_t registers,
                    uint32_t least, Counted *counted);
void counted_free(Counted *counted);

#endif
