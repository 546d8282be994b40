/* A GPU's texture unit. */
#ifndef CUDALUA_EMULATOR_API_SAMPLER_H
#define CUDALUA_EMULATOR_API_SAMPLER_H

#include "emulator/api/textures.h"

/* Whether fetches give floats rather than integers. */
bool sampler_gives_floats(CUarray_format format, const CUDA_TEXTURE_DESC *sampler);

void sampler_fetch(const struct CUarray_st *array, const CUDA_TEXTURE_DESC *sampler,
                   const float coordinates[3], uint32_t texel[4]);

#endif
