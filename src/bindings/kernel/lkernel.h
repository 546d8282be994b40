/* Kernels as callable userdata, whether they are written in CUDA C++ or in Lua. */
#ifndef CUDALUA_BINDINGS_KERNEL_LKERNEL_H
#define CUDALUA_BINDINGS_KERNEL_LKERNEL_H

#include "bindings/kernel/param_layout.h"
#include "runtime/launch/geometry.h"

/* Compiled code, ready for calls. */
typedef struct Compiled {
  Kernel *kernel;
  const ParamLayout *layout;
  Function *function; /* in the context of the last call */
} Compiled;

typedef struct KernelObject {
  Object object;
  Compiled compiled; /* all NULL for a kernel in Lua; else the module is retained */
  LaunchSettings settings;
} KernelObject;

/* The user values of a kernel in CUDA C++, and of one in Lua. */
enum { MODULE_VALUE = 1, LAYOUT_VALUE, KERNEL_VALUES = LAYOUT_VALUE };
enum { CACHE_VALUE = 1, FUNCTION_VALUE };

extern const Class kernel_class;

/* Pushes a kernel like the one at index 1, which no other code can reach. */
KernelObject *push_kernel_copy(lua_State *L);
void set_settings(KernelObject *self, const LaunchSettings *settings);

/* k(...) and k:config(...) */
int kernel_call(lua_State *L);
int kernel_config(lua_State *L);

/* kernel(cache, fn, options) -> kernel */
int new_lua_kernel(lua_State *L);

/* The keys that `with` takes, for lists of option keys. */
#define LAUNCH_SETTING_KEYS                                                                        \
  "extent", "grid", "block", "shared", "stream", "cooperative", "checked", "timeout", "bounds",    \
      "name"

/* Overlays on `settings` those that the table at `index` has; it ignores other keys. The stream
   is not retained. */
void read_launch_settings(lua_State *L, int index, const char *function_name,
                          LaunchSettings *settings);

/* Reads the number, or the list of at most `most` numbers, on top; gives how many there are. */
int read_sizes(lua_State *L, const char *function_name, const char *key, lua_Integer low, int most,
               int64_t *sizes);

/* Pushes a kernel that keeps its module alive. `module_index` holds what `k.module` gives. */
void push_kernel(lua_State *L, State *state, Kernel *kernel, int module_index,
                 const LaunchSettings *settings);

/* Pushes the unit's machine code. Something must hold its module. */
void push_cubin(lua_State *L, State *state, Unit *unit, const char *function_name);

/* The Kernel of the open kernel object at `index`. */
Kernel *check_kernel(lua_State *L, int index);

/* `k:attributes()` and `k:occupancy(...)`: the latter reads its arguments from `first` on. */
int push_attributes(lua_State *L, State *state, Kernel *kernel);
int push_occupancy(lua_State *L, State *state, Kernel *kernel, int first);

#endif
