/* CUDA C++ kernels as callable userdata. */
#ifndef CUDALUA_BINDINGS_KERNEL_LKERNEL_H
#define CUDALUA_BINDINGS_KERNEL_LKERNEL_H

#include "bindings/core/object.h"
#include "runtime/launch/geometry.h"

/* The keys that `with` takes, for lists of option keys. */
#define LAUNCH_SETTING_KEYS                                                                        \
  "extent", "grid", "block", "shared", "stream", "cooperative", "checked", "timeout", "bounds",    \
      "name"

/* Overlays on `settings` those that the table at `index` has; it ignores other keys. The stream
   is not retained. */
void read_launch_settings(lua_State *L, int index, const char *what, LaunchSettings *settings);

/* Reads the number, or the list of at most `most` numbers, on top; gives how many there are. */
int read_sizes(lua_State *L, const char *what, const char *key, lua_Integer low, int most,
               int64_t *sizes);

/* The stream of a call. While a graph is recorded, all work goes into it, whatever was given. */
static inline Stream *launch_stream(lua_State *L, State *state, const LaunchSettings *settings) {
  Stream *given = settings->stream;
  if (!UNLIKELY(given)) return current_stream(L, state, check_context(L, state));
  Stream *current = current_stream(L, state, given->context);
  return current->recording ? current : given;
}

/* Pushes a kernel that keeps its module alive. `module_index` holds what `k.module` gives. */
void push_kernel(lua_State *L, State *state, Kernel *kernel, int module_index,
                 const LaunchSettings *settings);

/* The Kernel of the open kernel object at `index`. */
Kernel *check_kernel(lua_State *L, int index);

/* `k:attributes()` and `k:occupancy(...)`: the latter reads its arguments from `first` on. */
int push_attributes(lua_State *L, State *state, Kernel *kernel);
int push_occupancy(lua_State *L, State *state, Kernel *kernel, int first);

#endif
