/* The functions of cudalua.h for a host that has only ordinary memory, and makes no CUDA call. */
#include "bindings/capi/host.h"
#include "bindings/core/current_stream.h"
#include "bindings/core/gc_pacing.h"

void cudalua_newarray(lua_State *L, const char *dtype, int ndim, const int64_t *shape) {
  State *state = capi_enter(L);
  const Dtype *found = dtype ? dtype_named(dtype) : NULL;
  if (!found) raise_error(L, "cudalua_newarray: unknown dtype '%s'", dtype ? dtype : "NULL");
  check_call(L, "cudalua_newarray", capi_check_axes(ndim, shape));
  push_array(L, state, current_stream(L, state, check_context(L, state)), found, ndim, shape);
}

static const Array *check_transfer(lua_State *L, int index, const void *data, size_t bytes,
                                   const char *function_name) {
  capi_enter(L);
  const Array *array = check_array(L, lua_absindex(L, index));
  if (bytes != array_bytes(array))
    raise_error(L, "%s: shape %s of %s has %zu bytes, but the host's memory has %zu", function_name,
                shape_text(array->ndim, array->shape).text, array->dtype->name, array_bytes(array),
                bytes);
  if (bytes && !data) raise_error(L, "%s: the host's memory is NULL", function_name);
  return array;
}

void cudalua_upload(lua_State *L, int index, const void *data, size_t bytes) {
  const Array *array = check_transfer(L, index, data, bytes, "cudalua_upload");
  Stream *stream = array_stream(L, array);
  CHECK_WITH_MEMORY(L, array_upload(array, data, stream));
}

void cudalua_download(lua_State *L, int index, void *data, size_t bytes) {
  const Array *array = check_transfer(L, index, data, bytes, "cudalua_download");
  Stream *stream = array_stream(L, array);
  CHECK_WITH_MEMORY(L, array_download(array, data, stream));
}

void cudalua_synchronize(lua_State *L) {
  State *state = capi_enter(L);
  refuse_while_recording(L, state, "cudalua_synchronize");
  queue_deferred(L, state);
  check_status(L, runtime_synchronize(&state->runtime));
}
