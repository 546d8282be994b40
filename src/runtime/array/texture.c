#include "runtime/array/texture.h"

#include "base/memory.h"
#include "base/text.h"
#include "driver/driver.h"
#include "runtime/stream/profile.h"

#include <inttypes.h>

/* The driver's objects, which are destroyed when the texture's buffer is released. */
typedef struct Texels {
  Context *context;
  CUarray array;
  CUtexObject handle;
  size_t size; /* as counted in the pool's figures */
} Texels;

static const CUarray_format formats[DTYPE_SCALAR_KINDS] = {
    [DTYPE_INT8] = CU_AD_FORMAT_SIGNED_INT8,      [DTYPE_INT16] = CU_AD_FORMAT_SIGNED_INT16,
    [DTYPE_INT32] = CU_AD_FORMAT_SIGNED_INT32,    [DTYPE_UINT8] = CU_AD_FORMAT_UNSIGNED_INT8,
    [DTYPE_UINT16] = CU_AD_FORMAT_UNSIGNED_INT16, [DTYPE_UINT32] = CU_AD_FORMAT_UNSIGNED_INT32,
    [DTYPE_FLOAT16] = CU_AD_FORMAT_HALF,          [DTYPE_FLOAT32] = CU_AD_FORMAT_FLOAT};

static const Dtype *channel_of(const Dtype *dtype) {
  return dtype->kind == DTYPE_VECTOR ? dtype->element : dtype;
}

static int channels_in(const Dtype *dtype) {
  return dtype->kind == DTYPE_VECTOR ? dtype->lanes : 1;
}

/* The hardware filters only floats, so it reads filtered integers as fractions of their range. */
static const Dtype *fetched_type(const Dtype *dtype, Sampling sampling) {
  if (!dtype_is_float(channel_of(dtype)) && sampling.filter == CU_TR_FILTER_MODE_POINT)
    return dtype;
  return dtype->kind == DTYPE_VECTOR ? dtype_vector(DTYPE_FLOAT32, dtype->lanes)
                                     : dtype_scalar(DTYPE_FLOAT32);
}

static Status check_format(const Dtype *dtype, Sampling sampling) {
  const Dtype *channel = channel_of(dtype);
  if ((int)channel->kind >= DTYPE_SCALAR_KINDS || !formats[channel->kind])
    return fail(ERR_USAGE,
                "a texture holds float32, float16 or integers of up to 32 bits, got %s; use "
                ":astype(\"float32\")",
                dtype->name);
  if (channels_in(dtype) == 3)
    return fail(ERR_USAGE, "a texel has 1, 2 or 4 channels, got %s; pad it to 4", dtype->name);
  if (sampling.filter == CU_TR_FILTER_MODE_LINEAR && !dtype_is_float(channel) && channel->size > 2)
    return fail(ERR_USAGE,
                "the hardware cannot filter %s; use :astype(\"float32\"), or filter = \"point\"",
                dtype->name);
  bool wraps = sampling.address == CU_TR_ADDRESS_MODE_WRAP;
  if (!sampling.normalized && (wraps || sampling.address == CU_TR_ADDRESS_MODE_MIRROR))
    return fail(ERR_USAGE, "the hardware ignores address = \"%s\" without normalized = true",
                wraps ? "wrap" : "mirror");
  return OK;
}

/* The driver lists the limits of each rank in the order width, height, depth. */
static Status check_shape(const Array *array, const Context *context) {
  static const CUdevice_attribute widths[] = {CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH,
                                              CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH,
                                              CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH};
  if (array->ndim < 1 || array->ndim > 3)
    return fail(ERR_USAGE, "a texture has 1 to 3 axes, got the shape %s; use :reshape",
                shape_text(array->ndim, array->shape).text);
  TRY(context_usable(context));
  for (int axis = 0; axis < array->ndim; axis++) {
    int limit = 0;
    TRY(CONTEXT_FREE_CALL(context->driver, cuDeviceGetAttribute, &limit,
                          widths[array->ndim - 1] + (array->ndim - 1 - axis),
                          context->device->handle));
    if (array->shape[axis] < 1 || array->shape[axis] > limit)
      return fail(ERR_USAGE,
                  "axis %d has %" PRId64 " elements, but the limit for a %d-D texture is 1 to %d",
                  axis + 1, array->shape[axis], array->ndim, limit);
  }
  return OK;
}

/* The extent along x, y or z; 0 beyond the rank. */
static size_t extent(const Texture *texture, int axis) {
  return axis < texture->ndim ? (size_t)texture->shape[texture->ndim - 1 - axis] : 0;
}

static void destroy_texels(void *data) {
  Texels *texels = data;
  Context *context = texels->context;
  if (texels->handle) (void)DRIVER_CALL(context, cuTexObjectDestroy, texels->handle);
  if (texels->array) (void)DRIVER_CALL(context, cuArrayDestroy, texels->array);
  context->pool.used -= texels->size;
  mem_free(texels);
}

/* Texels do not come from the pool, but they count as used memory and against memory_limit. */
static Status count_texels(Texels *texels, size_t size) {
  Pool *pool = &texels->context->pool;
  size_t limit = texels->context->runtime->settings.memory_limit;
  if (limit && pool->used + size > limit)
    return fail(ERR_DEVICE_MEMORY,
                "out of memory: asked for %s, with %s used; free arrays or textures, or raise "
                "memory_limit from %s",
                size_text(size).text, size_text(pool->used).text, size_text(limit).text);
  if (limit && pool->used + pool->cached + size > limit) TRY(pool_trim(texels->context));
  texels->size = size;
  pool->used += size;
  if (pool->used > pool->peak) pool->peak = pool->used;
  return OK;
}

static Status make_texels(const Texture *texture, Texels *texels) {
  Sampling sampling = texture->sampling;
  CUDA_ARRAY3D_DESCRIPTOR layout = {.Width = extent(texture, 0),
                                    .Height = extent(texture, 1),
                                    .Depth = extent(texture, 2),
                                    .Format = formats[channel_of(texture->dtype)->kind],
                                    .NumChannels = (unsigned)channels_in(texture->dtype)};
  TRY(DRIVER_CALL(texels->context, cuArray3DCreate, &texels->array, &layout));
  CUDA_RESOURCE_DESC resource = {.resType = CU_RESOURCE_TYPE_ARRAY};
  resource.res.array.hArray = texels->array;
  CUDA_TEXTURE_DESC sampler = {.filterMode = sampling.filter};
  /* The hardware reads a 1-D texture along the top edge of a 2-D one, where it would blend in a
     border. */
  for (int axis = 0; axis < 3; axis++)
    sampler.addressMode[axis] = axis < texture->ndim ? sampling.address : CU_TR_ADDRESS_MODE_CLAMP;
  if (sampling.normalized) sampler.flags |= CU_TRSF_NORMALIZED_COORDINATES;
  if (!dtype_is_float(channel_of(texture->fetched))) sampler.flags |= CU_TRSF_READ_AS_INTEGER;
  return DRIVER_CALL(texels->context, cuTexObjectCreate, &texels->handle, &resource, &sampler,
                     NULL);
}

static Status copy_packed(const Texture *texture, CUarray texels, const Array *array,
                          Stream *stream) {
  CUDA_MEMCPY3D copy = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                        .srcDevice = array->address,
                        .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                        .dstArray = texels,
                        .WidthInBytes = extent(texture, 0) * texture->dtype->size,
                        .Height = texture->ndim > 1 ? extent(texture, 1) : 1,
                        .Depth = texture->ndim > 2 ? extent(texture, 2) : 1};
  copy.srcPitch = copy.WidthInBytes;
  copy.srcHeight = copy.Height;
  Access access = buffer_access(texture->buffer, true);
  TRY(array_order(array, false, stream));
  TRY(buffer_order(&access, stream));
  TRY(profile_begin(stream, "copy to texture"));
  TRY(DRIVER_CALL(stream->context, cuMemcpy3DAsync, &copy, stream->handle));
  return profile_end(stream);
}

static Status copy_in(const Texture *texture, CUarray texels, const Array *array, Stream *stream) {
  if (array->contiguous && array->buffer->kind == MEMORY_DEVICE)
    return copy_packed(texture, texels, array, stream);
  Array packed = {0};
  Status status =
      array_create(&packed, stream, array->dtype, array->ndim, array->shape, MEMORY_DEVICE);
  if (status == OK) status = array_copy(&packed, array, stream);
  if (status == OK) status = copy_packed(texture, texels, &packed, stream);
  array_release(&packed);
  return status;
}

static Status fill(Texture *texture, const Array *array, Stream *stream) {
  Texels *texels = mem_zalloc(1, sizeof *texels);
  if (!texels) return ERR_HOST_MEMORY;
  texels->context = stream->context;
  Status status = buffer_borrow(stream->context, MEMORY_DEVICE, (uintptr_t)texels, 1,
                                destroy_texels, texels, &texture->buffer);
  if (status != OK) {
    mem_free(texels);
    return status;
  }
  TRY(count_texels(texels, array_bytes(array)));
  TRY(make_texels(texture, texels));
  texture->handle = texels->handle;
  return copy_in(texture, texels->array, array, stream);
}

Status texture_create(Texture *texture, const Array *array, Sampling sampling, Stream *stream) {
  TRY(array_check_live(array));
  TRY(stream_refuse_recording(stream, "making a texture"));
  TRY(check_format(array->dtype, sampling));
  TRY(check_shape(array, stream->context));
  *texture = (Texture){.dtype = array->dtype,
                       .fetched = fetched_type(array->dtype, sampling),
                       .ndim = array->ndim,
                       .sampling = sampling};
  for (int axis = 0; axis < array->ndim; axis++) texture->shape[axis] = array->shape[axis];
  Status status = fill(texture, array, stream);
  if (status != OK) texture_release(texture);
  return status;
}

void texture_release(Texture *texture) {
  buffer_release(texture->buffer);
  texture->buffer = NULL;
}
