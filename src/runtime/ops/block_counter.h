/* Counters by which a kernel's blocks learn which of them finishes last. */
#ifndef CUDALUA_RUNTIME_OPS_BLOCK_COUNTER_H
#define CUDALUA_RUNTIME_OPS_BLOCK_COUNTER_H

#include "runtime/memory/buffer.h"

/* Gives a 64-bit counter for one launch on a stream that is not recording. It holds at most
   `epoch`, whose lower half is zero. Add `counter` to the launch's accesses. */
Status arrivals_take(Stream *stream, Access *counter, uint64_t *epoch);

#endif
