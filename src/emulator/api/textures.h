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

/* sampler.c */

/* Whether fetches give floats rather than integers. */
bool sampler_gives_floats(CUarray_format format, const CUDA_TEXTURE_DESC *sampler);
void sampler_fetch(const struct CUarray_st *array, const CUDA_TEXTURE_DESC *sampler,
                   const float coordinates[3], uint32_t texel[4]);

#endif
