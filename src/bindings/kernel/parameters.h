/* Lua values into a CUDA C++ kernel's parameters. */
#ifndef CUDALUA_BINDINGS_KERNEL_PARAMETERS_H
#define CUDALUA_BINDINGS_KERNEL_PARAMETERS_H

#include "bindings/array/larray.h"
#include "runtime/launch/by_size.h"

#include <string.h>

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
  int rank;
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

/* Writes a number that plainly fits its parameter. False, with no error set, for any other value:
   bind_scalar then converts it or explains why it cannot. */
static inline bool bind_plain_number(lua_State *L, int index, const Slot *slot, char *params) {
  char *out = params + slot->offset;
  if (UNLIKELY(lua_type(L, index) != LUA_TNUMBER)) return false;
  if (slot->kind == SLOT_FLOAT32 || slot->kind == SLOT_FLOAT64) {
    double wide = lua_tonumber(L, index);
    if (slot->kind == SLOT_FLOAT32)
      memcpy(out, &(float){(float)wide}, sizeof(float));
    else
      memcpy(out, &wide, sizeof wide);
    return true;
  }
  int exact; /* a float such as 2^20 is exact too */
  lua_Integer integer = lua_tointegerx(L, index, &exact);
  if (UNLIKELY(!exact || integer < slot->low || integer > slot->high)) return false;
  if (slot->kind == SLOT_INT32)
    memcpy(out, &(uint32_t){(uint32_t)integer}, sizeof(uint32_t));
  else if (slot->kind == SLOT_INT64)
    memcpy(out, &integer, sizeof(int64_t));
  else
    return false;
  return true;
}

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

/* What a pointer's address must be a multiple of. */
static inline size_t slot_alignment(const Slot *slot) {
  return slot->element && slot->element->alignment ? slot->element->alignment : 1;
}

/* `{2}` gives a __nv_bfloat16 its bits, which is seldom meant. If the value at `index`, which was
   just read as `type` or as an array of it, starts so, the call will end with a warning. */
void warn_of_bits(lua_State *L, int index, const Dtype *type, const Slot *slot,
                  const Arguments *arguments);

/* True for a value that a pointer takes only through a temporary array. */
bool needs_staging(lua_State *L, int index);

#endif
