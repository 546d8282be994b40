/* A kernel's interface, as the compiler reports it. */
#ifndef CUDALUA_COMPILER_KERNEL_INFO_H
#define CUDALUA_COMPILER_KERNEL_INFO_H

#include "base/dtype.h"
#include "ptx/summary/summary.h"
#include "ptx/traits.h"

typedef struct Param {
  const char *name;        /* "x"; empty if unknown */
  const char *declaration; /* "const float *x" */
  const Dtype *type;       /* an enum is its integer type; a reference is a DTYPE_POINTER */
  bool is_reference;
  uint32_t offset, size; /* in the parameter buffer, from the PTX */
} Param;

typedef struct KernelInfo {
  const char *name;      /* "saxpy", "ns::sum<float, 256>" */
  const char *entry;     /* the symbol */
  const char *signature; /* "saxpy(float a, const float *x, float *y, int n)" */
  Param *params;
  int param_count;
  uint32_t param_bytes;
  bool typed; /* false for prebuilt code before it has a signature; module_kernel gives none such */
  bool has_ptx; /* without it, `traits` is unknown */
  PtxTraits traits;
  const Summary *summary; /* NULL without PTX, and for code that is too involved */
  bool is_simple;         /* its summary's SimpleGuard gives its launch */
  bool tests_indices;     /* it was translated from Lua, and so tests its own subscripts */
} KernelInfo;

/* Only PTX can show that it does not. */
static inline bool kernel_may_print(const KernelInfo *info) {
  return info->traits.prints || !info->has_ptx;
}

#endif
