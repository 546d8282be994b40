/* Counters by which a kernel's blocks learn which of them finishes last. */
#ifndef CUDALUA_RUNTIME_OPS_BLOCK_COUNTER_H
#define CUDALUA_RUNTIME_OPS_BLOCK_COUNTER_H

#include "runtime/memory/buffer.h"

/* Gives a 64-bit counter for one launch on a stream that is not recording. Add `counter` to the
   launch's accesses. `generation` has a zero lower half, and the counter is no greater than it. The
   kernel raises the counter to it and counts from there, so the counter needs no reset. */
Status block_counter_take(Stream *stream, Access *counter, uint64_t *generation);

#endif
