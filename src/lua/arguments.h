/* Lua values into a CUDA C++ kernel's parameters. */
#ifndef CUDALUA_LUA_ARGUMENTS_H
#define CUDALUA_LUA_ARGUMENTS_H

#include "lua/array.h"
#include "runtime/auto_launch.h"

/* The stack index of a call's first argument; the kernel is below it. */
enum { FIRST_ARGUMENT = 2 };

typedef enum SlotKind {
  SLOT_FLOAT32,
  SLOT_FLOAT64,
  SLOT_INT32,
  SLOT_INT64,
  SLOT_SCALAR, /* any other number, or a boolean */
  SLOT_POINTER,
  SLOT_AGGREGATE /* a vector or a struct, by value */
} SlotKind;

/* How to fill one parameter, or one pointer inside a struct parameter. */
typedef struct Slot {
  SlotKind kind;
  uint32_t offset;
  int position; /* of the parameter, from 0 */
  bool writes;
  bool counts;           /* towards the automatic launch */
  lua_Integer low, high; /* the integers that need no closer look */
  const Dtype *element;  /* what a pointer points to; NULL for void */
  const char *name;
} Slot;

/* What a kernel's calls need of its parameters, worked out once. */
typedef struct Plan {
  const KernelInfo *info;
  int count, rank;
  size_t most_accesses;
  bool has_aggregates;
  Slot slots[];
} Plan;

/* One call's arguments, ready to launch. */
typedef struct Arguments {
  const Plan *plan;
  Context *context;
  char *params;
  Access *accesses;
  int access_count;
  Workload workload;
} Arguments;

extern const Class null_class;

/* Pushes the Plan as a plain userdata. It is valid while `info` is. */
Plan *push_plan(lua_State *L, const KernelInfo *info);

/* Puts the kernel's and the parameter's names before the failure message, and raises it. */
_Noreturn void raise_argument(lua_State *L, const Plan *plan, int position);
#define REFUSE(L, arguments, slot, ...)                                                            \
  (failure_set(__VA_ARGS__), raise_argument((L), (arguments)->plan, (slot)->position))

/* Neither of these allocates, so no finalizer can free an array that is already bound. */
void bind_scalar(lua_State *L, int index, const Slot *slot, Arguments *arguments);
void bind_pointer(lua_State *L, int index, const Slot *slot, Arguments *arguments);

/* Binds all the arguments, unless one of them needs staging. */
bool bind_directly(lua_State *L, Arguments *arguments);

/* Raises unless the array suits the slot; gives how many of its elements make one of the slot's. */
int check_array_argument(lua_State *L, const Array *array, const Slot *slot,
                         const Arguments *arguments);

/* The dtype of the arrays that a pointer takes; NULL where any will do. */
const Dtype *slot_dtype(const Slot *slot);

/* True for a value that a pointer takes only through a temporary array. */
bool needs_staging(lua_State *L, int index);

#endif
