/* Interns the reference-counted dtypes that a runtime's arrays use. Each distinct one is kept until
   the runtime closes, so a binding can hold it while finalizers run, and equal types have one
   pointer. */
#ifndef CUDALUA_RUNTIME_ARRAY_DTYPE_INTERN_H
#define CUDALUA_RUNTIME_ARRAY_DTYPE_INTERN_H

#include "base/dtype.h"
#include "runtime/runtime.h"

/* Replaces `*dtype` with the runtime's equal one, which needs no reference. */
Status dtype_intern_slowly(Runtime *runtime, const Dtype **dtype);
static inline Status dtype_intern(Runtime *runtime, const Dtype **dtype) {
  return (*dtype)->kind <= DTYPE_VECTOR ? OK : dtype_intern_slowly(runtime, dtype);
}

#endif
