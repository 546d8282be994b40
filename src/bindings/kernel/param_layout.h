/* How each parameter of a kernel is filled from the values of a call. It is worked out once: from
   the compiler's types for a kernel in CUDA C++, and from the translation for one in Lua. */
#ifndef CUDALUA_BINDINGS_KERNEL_PARAM_LAYOUT_H
#define CUDALUA_BINDINGS_KERNEL_PARAM_LAYOUT_H

#include "bindings/array/larray.h"
#include "compiler/kernel_info.h"

enum { FIRST_ARGUMENT = 2 }; /* on the stack of a kernel's call */

typedef enum BindingKind {
  BIND_FLOAT32,
  BIND_FLOAT64,
  BIND_INT32,
  BIND_INT64,
  BIND_ELEMENT, /* any other value without pointers: a small number, a boolean, a vector, a struct
                 */
  BIND_POINTER, /* a packed array */
  BIND_STRUCT,  /* with pointers among its fields */

  /* The rest are for generated code. */
  BIND_VIEW, /* an array with any strides, or a texture */
  BIND_LIST, /* fills no parameter, but makes an array of a table for the others */
  BIND_BOOLEAN,
  BIND_EXTENT,
  BIND_STRIDE,
  BIND_BYTE_STRIDE,
  BIND_LIMIT, /* of the threads along an axis */
  BIND_CONSTANT,
  BIND_ERROR_BUFFER,
  BIND_RANDOM /* one word of the random generator's state */
} BindingKind;

/* One parameter, or one pointer inside a struct parameter. */
typedef struct Binding {
  BindingKind kind;
  uint32_t offset; /* in the parameters */
  int index;       /* of its value on the stack */
  int axis;        /* or the word of BIND_RANDOM, or the number of axes of BIND_LIST */
  bool writes;
  bool counts;           /* towards the automatic launch */
  uint32_t misalignment; /* the bits that must be clear in an array's address */
  lua_Integer low, high; /* the range of an integer; `low` is also the value of BIND_CONSTANT */
  const Dtype *element;  /* what a pointer points to; NULL for void */
  const char *name;
} Binding;

typedef struct ParamLayout {
  const KernelInfo *info; /* NULL for generated code */
  const char *title;      /* starts each message */
  int count, rank;
  size_t most_accesses, bytes;
  bool needs_temporaries; /* in every call */
  bool draws;             /* random numbers */
  Binding bindings[];
} ParamLayout;

/* Pushes the layout of a kernel in CUDA C++, as a plain userdata. It is valid while `info` is. */
const ParamLayout *push_param_layout(lua_State *L, const KernelInfo *info);

/* Makes `binding` one for a pointer of this type. */
void set_pointer_binding(Binding *binding, const Dtype *pointer);

/* The dtype of the arrays that a pointer takes; NULL where any will do. */
const Dtype *binding_dtype(const Binding *binding);

static inline const Param *binding_param(const ParamLayout *layout, const Binding *binding) {
  return &layout->info->params[binding->index - FIRST_ARGUMENT];
}

#endif
