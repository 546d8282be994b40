/* One piece of loadable code, and what is known of its kernels and variables. */
#ifndef CUDALUA_COMPILER_COMPILED_UNIT_H
#define CUDALUA_COMPILER_COMPILED_UNIT_H

#include "base/string_list.h"
#include "compiler/kernel_info.h"
#include "compiler/reflect/reflect.h"

/* A __device__ or __constant__ variable. */
typedef struct UnitVariable {
  const char *symbol;
  const char *name; /* the same in every compile of a source, which the symbol may not be */
  bool constant;
  bool holds_addresses; /* in its initialiser; they are valid only in this copy of the code */
} UnitVariable;

typedef struct UnitKernel {
  KernelInfo info;
  const UnitVariable **variables; /* those that it names */
  size_t variable_count;
} UnitKernel;

typedef struct Unit {
  const char *ptx;    /* NULL for prebuilt code that has none */
  const void *binary; /* a cubin or a fatbin; NULL if there is only PTX */
  const void *cubin;  /* for the device; NULL until there is one */
  size_t cubin_size;
  const char *log;
  int nvrtc_version; /* 0 for prebuilt code */
  bool generated;    /* by the library, which chooses the launches itself */
  UnitKernel *kernels;
  UnitVariable *variables;
  size_t kernel_count, variable_count;
  const UnitKernel *instance; /* of the template that the build was asked for */
  Strings templates;          /* those of kernels, as templates.h writes them */
  Types types;
  Arena arena;
} Unit;

/* Fills in the PTX, the variables and the kernels. The kernels are untyped: a parameter's `type`
   only tells a float from an integer, and is NULL if the PTX does not show that. */
Status unit_read_ptx(Unit *unit, const char *text, size_t length);

/* A kernel that is known by its symbol alone, with `count` blank parameters. */
Status unit_name_kernel(Unit *unit, UnitKernel *kernel, const char *symbol, size_t count);

/* Gives overloads their parameter types as part of their names. */
Status unit_tell_overloads_apart(Unit *unit);

/* The length of a kernel's name without the parameter list that an overload's name ends in. */
size_t name_length_before_types(const char *name);

/* Marks the kernel as typed, and writes its signature from its parameters' declarations. */
Status kernel_info_finish(KernelInfo *info, Arena *arena);

void unit_free(Unit *unit); /* accepts NULL */

#endif
