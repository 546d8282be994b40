/* CUDA arrays, and the textures over them. */
#ifndef CUDALUA_EMULATOR_API_TEXTURES_H
#define CUDALUA_EMULATOR_API_TEXTURES_H

#include "emulator/api/shared_state.h"
#include "emulator/interp/interp.h"

struct CUarray_st {
  Owned owned;
  CUdevice device;
  CUarray_format format;
  int dimensions, channels;
  size_t size[3]; /* in texels; 1 beyond `dimensions` */
  size_t texel_size;
  unsigned char texels[];
};

/* NULL on success. Otherwise the reason for the fault, worded to follow the kernel's name. */
const char *texture_fetch(CUcontext context, const InterpFetch *fetch, uint32_t texel[4]);

#endif
