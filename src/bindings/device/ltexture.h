/* Textures as userdata. */
#ifndef CUDALUA_BINDINGS_DEVICE_LTEXTURE_H
#define CUDALUA_BINDINGS_DEVICE_LTEXTURE_H

#include "base/dtype.h"
#include "bindings/core/object.h"
#include "runtime/memory/buffer.h"

bool is_texture(lua_State *L, int index);

/* False if the value is not a texture. Otherwise it gets the number of axes, and the T of the
   `tex2D<T>` that reads the texture. */
bool texture_describe(lua_State *L, int index, int *ndim, const Dtype **fetched);

/* Gets the handle of the texture at `index` for a launch in `context`, and the access that orders
   the launch after the texture's upload and before its freeing. It fails if the texture has been
   freed or is on another device. */
Status texture_argument(lua_State *L, int index, const Context *context, uint64_t *handle,
                        Access *access);

#endif
