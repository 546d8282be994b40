/* Makes one Choice afresh. */
#ifndef CUDALUA_RUNTIME_LAUNCH_DECIDE_H
#define CUDALUA_RUNTIME_LAUNCH_DECIDE_H

#include "runtime/launch/choice.h"

enum { MOST_LIMITED_BYTES = 4000 }; /* of the parameters of a kernel that can get limits */

/* How far past an argument's end its memory goes on, up to the argument's own size. */
static inline int64_t access_halo(const Access *access) {
  size_t after = access->buffer->address + access->buffer->size - access->address - access->size;
  return (int64_t)(after < access->size ? after : access->size);
}

/* `footprints` has room for SUMMARY_WORDS. `reason` and `advice` may both be NULL. */
Status launch_decide(const Launch *launch, const LaunchSettings *settings, const Workload *workload,
                     Choice *out, Footprint *footprints, Text *reason, Text *advice);

#endif
