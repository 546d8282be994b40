/* Compiles a source into a unit, and gets the types of its kernels' parameters from the
   compiler. */
#ifndef CUDALUA_COMPILER_BUILD_H
#define CUDALUA_COMPILER_BUILD_H

#include "compiler/compiled_unit.h"
#include "compiler/nvrtc/compile.h"

typedef struct BuildRequest {
  bool plain_kernels;   /* get the types of all kernels that are not templates */
  const char *instance; /* a template instance to compile, as "sum<float, 256>"; or NULL */
} BuildRequest;

Status build_unit(const Source *source, const BuildSetup *setup, const BuildRequest *request,
                  Unit **out);

#endif
