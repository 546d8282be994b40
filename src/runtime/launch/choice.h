/* The grid and the block of a call: from its settings, from the kernel's code, or else from the
   sizes of its arguments. */
#ifndef CUDALUA_RUNTIME_LAUNCH_CHOICE_H
#define CUDALUA_RUNTIME_LAUNCH_CHOICE_H

#include "base/text.h"
#include "runtime/launch/bounds.h"
#include "runtime/launch/by_size.h"

typedef struct Choice {
  Geometry geometry;  /* empty if there is nothing to launch */
  bool proved;        /* nothing was guessed */
  bool is_limited;    /* it runs as function_limited, with... */
  int64_t threads[3]; /* ...these limits */
  uint64_t words;     /* what bounds_check takes */
  const Footprint *footprints;
} Choice;

/* `launch` needs everything but its geometry. The choice is valid until the next one is made for
 * this kernel. */
Status launch_choose(const Launch *launch, const LaunchSettings *settings,
                     const ArrayExtents *extents, Choice *out);

/* Says in one sentence why it chooses so. `advice` gets the settings that give the same launch. */
Status launch_explain(const Launch *launch, const LaunchSettings *settings,
                      const ArrayExtents *extents, Text *reason, Text *advice);

/* For a choice that is limited: the launch of the limited kernel, with its parameters. */
enum { MOST_LIMITED_BYTES = 4000 }; /* the most parameter bytes for function_limited */
typedef struct LimitedLaunch {
  Launch launch;
  char params[MOST_LIMITED_BYTES + 4 * sizeof(int64_t)];
} LimitedLaunch;
Status launch_limit(const Launch *launch, const Choice *choice, LimitedLaunch *out);
Status launch_run_limited(const Launch *launch, const Choice *choice);

#endif
