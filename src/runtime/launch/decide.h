/* Works out one Choice, without the cache of choice.c. It tries the settings, then the kernel's
   summary (derive.h), and then the sizes of the arguments (by_size.h). */
#ifndef CUDALUA_RUNTIME_LAUNCH_DECIDE_H
#define CUDALUA_RUNTIME_LAUNCH_DECIDE_H

#include "runtime/launch/choice.h"

/* The bytes of the buffer that follow an argument, as after a slice; at most the argument's
   size. */
static inline int64_t access_halo(const Access *access) {
  size_t after = access->buffer->address + access->buffer->size - access->address - access->size;
  return (int64_t)(after < access->size ? after : access->size);
}

/* `footprints` has room for SUMMARY_WORDS. `reason` and `advice` may both be NULL. */
Status launch_decide(const Launch *launch, const LaunchSettings *settings,
                     const ArrayExtents *extents, Choice *out, Footprint *footprints, Text *reason,
                     Text *advice);

#endif
