/* The argument binder: it checks the Lua values of a call and writes them into the parameters of a
   kernel. Nothing here allocates, so no finalizer can free an array that is already bound. */
#ifndef CUDALUA_BINDINGS_KERNEL_PARAMETERS_H
#define CUDALUA_BINDINGS_KERNEL_PARAMETERS_H

#include "bindings/kernel/param_layout.h"
#include "runtime/launch/by_size.h"
#include "runtime/launch/rng_state.h"

/* One call's parameters, and the memory that they point to. */
typedef struct Arguments {
  const ParamLayout *layout;
  Stream *stream;
  char *params; /* with 8 spare bytes: a narrow parameter of generated code is written as a word */
  Access *accesses;
  int access_count;
  bool has_pointers; /* temporaries_begin has bound them */
  ArrayExtents extents;
  int64_t limits[3]; /* for BIND_LIMIT */
  RngOffset random;  /* for BIND_RANDOM */
} Arguments;

extern const Class null_class;

/* Fills in every parameter but the structs with pointers. False, with the work half done, if a
   value needs a temporary array. */
bool bind_arguments(lua_State *L, Arguments *arguments);

/* The same for one parameter, from the value at `index`. */
bool bind_parameter(lua_State *L, int index, const Binding *binding, Arguments *arguments);

/* Sets `random` to a part of the generator's sequence that no other launch gets. */
void bind_random(lua_State *L, Arguments *arguments);

/* True for a value that a BIND_POINTER takes only through a temporary array. */
bool needs_temporary(lua_State *L, int index);

/* Raises unless the array suits the pointer. Gives how many of its elements make one of the
   pointer's: 4 for floats that stand for a float4. */
int check_array_argument(lua_State *L, const Array *array, const Binding *binding,
                         const Arguments *arguments);

/* `{2}` gives a __nv_bfloat16 its bits, which is seldom meant. If the value at `index`, which was
   just read as `type` or as an array of it, starts so, the call will end with a warning. */
void warn_of_bits(lua_State *L, int index, const Dtype *type, const Binding *binding,
                  const Arguments *arguments);

/* Puts the kernel's and the parameter's names before the failure message, and raises it. */
_Noreturn void raise_argument(lua_State *L, const Arguments *arguments, const Binding *binding);
#define REFUSE(L, arguments, binding, ...)                                                         \
  (failure_set(__VA_ARGS__), raise_argument((L), (arguments), (binding)))

#endif
