#include "emulator/api/textures.h"

#include "base/memory.h"
#include "emulator/api/allocations.h"
#include "emulator/api/queue.h"

#include <string.h>

typedef struct TextureObject {
  Owned owned;
  CUtexObject handle;
  CUarray array; /* NULL once that has been destroyed */
  CUDA_TEXTURE_DESC sampler;
} TextureObject;

static CUtexObject last_handle;

static size_t channel_size(CUarray_format format) {
  switch (format) {
  case CU_AD_FORMAT_UNSIGNED_INT8:
  case CU_AD_FORMAT_SIGNED_INT8: return 1;
  case CU_AD_FORMAT_UNSIGNED_INT16:
  case CU_AD_FORMAT_SIGNED_INT16:
  case CU_AD_FORMAT_HALF: return 2;
  case CU_AD_FORMAT_UNSIGNED_INT32:
  case CU_AD_FORMAT_SIGNED_INT32:
  case CU_AD_FORMAT_FLOAT: return 4;
  default: return 0;
  }
}

static size_t array_bytes(const struct CUarray_st *array) {
  return array->size[0] * array->size[1] * array->size[2] * array->texel_size;
}

static void destroy_array(Owned *owned) {
  CUarray array = (CUarray)owned;
  device_memory_give(array->device, array_bytes(array));
  mem_free(array);
}

static CUresult describe_array(const CUDA_ARRAY3D_DESCRIPTOR *wanted, struct CUarray_st *array) {
  static const CUdevice_attribute first_limit[] = {CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH,
                                                   CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH,
                                                   CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH};
  unsigned channels = wanted->NumChannels;
  if (wanted->Flags || !channel_size(wanted->Format) ||
      (channels != 1 && channels != 2 && channels != 4))
    return CUDA_ERROR_INVALID_VALUE;
  array->format = wanted->Format;
  array->channels = (int)channels;
  array->texel_size = channels * channel_size(wanted->Format);
  array->dimensions = wanted->Depth ? 3 : wanted->Height ? 2 : 1;
  const size_t size[3] = {wanted->Width, wanted->Height, wanted->Depth};
  for (int axis = 0; axis < 3; axis++) {
    array->size[axis] = axis < array->dimensions ? size[axis] : 1;
    if (axis >= array->dimensions) continue;
    size_t limit = (size_t)emulated_attribute(first_limit[array->dimensions - 1] + axis);
    if (!size[axis] || size[axis] > limit) return CUDA_ERROR_INVALID_VALUE;
  }
  return CUDA_SUCCESS;
}

CUresult emu_cuArray3DCreate(CUarray *out, const CUDA_ARRAY3D_DESCRIPTOR *wanted) {
  ENTER();
  struct CUarray_st header = {.device = call.context->device};
  CHECK(describe_array(wanted, &header));
  size_t bytes = array_bytes(&header);
  if (!device_memory_take(header.device, bytes)) return CUDA_ERROR_OUT_OF_MEMORY;
  CUarray array = mem_alloc(sizeof *array + bytes);
  if (!array) {
    device_memory_give(header.device, bytes);
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
  *array = header;
  memset(array->texels, POISON, bytes);
  owned_add(&array->owned, call.context, RESOURCE_ARRAY, destroy_array);
  *out = array;
  return CUDA_SUCCESS;
}

CUresult emu_cuArrayDestroy(CUarray array) {
  ENTER_TO_RELEASE();
  if (!array || array->owned.context != call.context) return CUDA_ERROR_INVALID_HANDLE;
  queue_run_context(call.context);
  for (Owned *owned = call.context->owned[RESOURCE_TEXTURE]; owned; owned = owned->next)
    if (((TextureObject *)owned)->array == array) ((TextureObject *)owned)->array = NULL;
  owned_destroy(&array->owned);
  return call.result;
}

static void destroy_texture(Owned *owned) { mem_free(owned); }

CUresult emu_cuTexObjectCreate(CUtexObject *out, const CUDA_RESOURCE_DESC *resource,
                               const CUDA_TEXTURE_DESC *sampler,
                               const CUDA_RESOURCE_VIEW_DESC *view) {
  ENTER();
  if (resource->resType != CU_RESOURCE_TYPE_ARRAY || view) return CUDA_ERROR_NOT_SUPPORTED;
  CUarray array = resource->res.array.hArray;
  if (!array || array->owned.context != call.context) return CUDA_ERROR_INVALID_HANDLE;
  if (sampler->filterMode == CU_TR_FILTER_MODE_LINEAR &&
      !sampler_gives_floats(array->format, sampler))
    return CUDA_ERROR_INVALID_VALUE;
  TextureObject *texture = mem_alloc(sizeof *texture);
  if (!texture) return CUDA_ERROR_OUT_OF_MEMORY;
  *texture = (TextureObject){.handle = ++last_handle, .array = array, .sampler = *sampler};
  owned_add(&texture->owned, call.context, RESOURCE_TEXTURE, destroy_texture);
  *out = texture->handle;
  return CUDA_SUCCESS;
}

static TextureObject *find_texture(CUcontext context, CUtexObject handle) {
  for (Owned *owned = context->owned[RESOURCE_TEXTURE]; owned; owned = owned->next)
    if (((TextureObject *)owned)->handle == handle) return (TextureObject *)owned;
  return NULL;
}

/* It does not wait, so a kernel that is still queued finds the texture gone. */
CUresult emu_cuTexObjectDestroy(CUtexObject handle) {
  ENTER_TO_RELEASE();
  TextureObject *texture = find_texture(call.context, handle);
  if (!texture) return CUDA_ERROR_INVALID_VALUE;
  owned_destroy(&texture->owned);
  return call.result;
}

const char *texture_fetch(CUcontext context, const InterpFetch *fetch, uint32_t texel[4]) {
  static const char *const wrong_dimensions[] = {
      "read a 1-D texture with more coordinates than one; use tex1D",
      "read a 2-D texture with other than two coordinates; use tex2D",
      "read a 3-D texture with fewer coordinates than three; use tex3D"};
  const TextureObject *texture = find_texture(context, fetch->texture);
  if (!texture || !texture->array) return "read from a handle that is not a live texture";
  if (fetch->integer_coordinates)
    return "used tex1Dfetch, which is for linear memory, on a texture; use tex1D";
  if (fetch->dimensions != texture->array->dimensions)
    return wrong_dimensions[texture->array->dimensions - 1];
  sampler_fetch(texture->array, &texture->sampler, fetch->coordinates, texel);
  return NULL;
}
