/* The state of the counter-based random generator. Each kernel that draws numbers gets an offset:
   the seed, and a sequence number of its own. */
#ifndef CUDALUA_RUNTIME_LAUNCH_RNG_STATE_H
#define CUDALUA_RUNTIME_LAUNCH_RNG_STATE_H

#include "kernels/abi.h"
#include "runtime/memory/buffer.h"

void random_seed(Runtime *runtime, uint64_t seed);

/* Where `rng_offset->replay` is set, add `*replay` to the launch's accesses. */
Status take_rng_offset(Stream *stream, RngOffset *rng_offset, Access *replay);

#endif
