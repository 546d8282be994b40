/* The state of the counter-based generator. Each kernel that draws numbers takes a ticket. */
#ifndef CUDALUA_RUNTIME_LAUNCH_RNG_STATE_H
#define CUDALUA_RUNTIME_LAUNCH_RNG_STATE_H

#include "kernels/abi.h"
#include "runtime/memory/buffer.h"

void random_seed(Runtime *runtime, uint64_t seed);

/* Where `ticket->replay` is set, add `*replay` to the launch's accesses. */
Status random_ticket(Stream *stream, RandomTicket *ticket, Access *replay);

#endif
