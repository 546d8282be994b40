/* Textures: a snapshot of an array that kernels sample. */
#ifndef CUDALUA_RUNTIME_ARRAY_TEXTURE_H
#define CUDALUA_RUNTIME_ARRAY_TEXTURE_H

#include "runtime/array/array.h"

typedef struct Sampling {
  CUfilter_mode filter;
  CUaddress_mode address;
  bool normalized;
} Sampling;

/* It starts as {0}. */
typedef struct Texture {
  /* Texels have no address, so this buffer is a placeholder for them. It orders the work that uses
     them, keeps them alive in graphs, and destroys them when it is released. */
  Buffer *buffer;
  CUtexObject handle;
  const Dtype *dtype, *fetched; /* what it holds, and what a kernel reads */
  int ndim;
  int64_t shape[3];
  Sampling sampling;
} Texture;

/* `stream` belongs to the array's context. On failure the texture holds nothing. */
Status texture_create(Texture *texture, const Array *array, Sampling sampling, Stream *stream);

/* Waits for the work that still reads it, unless a graph keeps it alive. */
void texture_release(Texture *texture);

#endif
