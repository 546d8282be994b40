/* Textures as userdata. */
#ifndef CUDALUA_BINDINGS_DEVICE_LTEXTURE_H
#define CUDALUA_BINDINGS_DEVICE_LTEXTURE_H

#include "base/dtype.h"
#include "bindings/core/object.h"
#include "runtime/memory/buffer.h"

bool is_texture(lua_State *L, int index);

/* False if the value is no texture; else its rank, and the T of `tex2D<T>` that reads it. */
bool texture_describe(lua_State *L, int index, int *ndim, const Dtype **fetched);

/* The handle of the texture at `index` for a launch in `context`, and the access that orders the
   launch with the texture's making and freeing. It fails if freed or on another device. */
Status texture_argument(lua_State *L, int index, const Context *context, uint64_t *handle,
                        Access *access);

#endif
