/* A GPU's texture unit. The hardware holds a coordinate in fixed point with 8 bits of fraction, so
   linear filtering moves in steps of 1/256 of a texel. */
#include "base/dtype.h"
#include "base/half.h"
#include "emulator/api/textures.h"

#include <math.h>
#include <string.h>

enum { STEPS = 256, OUTSIDE = -1 };

/* Along one axis: two neighbouring texels, and the weight of the second, out of STEPS. */
typedef struct Span {
  int64_t index[2];
  int share;
} Span;

bool sampler_gives_floats(CUarray_format format, const CUDA_TEXTURE_DESC *sampler) {
  if (format == CU_AD_FORMAT_FLOAT || format == CU_AD_FORMAT_HALF) return true;
  return !(sampler->flags & CU_TRSF_READ_AS_INTEGER) && format != CU_AD_FORMAT_SIGNED_INT32 &&
         format != CU_AD_FORMAT_UNSIGNED_INT32;
}

static int64_t modulo(int64_t value, int64_t divisor) {
  return (value % divisor + divisor) % divisor;
}

static int64_t address(int64_t index, int64_t size, CUaddress_mode mode, bool normalized) {
  if (index >= 0 && index < size) return index;
  if (mode == CU_TR_ADDRESS_MODE_BORDER) return OUTSIDE;
  if (mode == CU_TR_ADDRESS_MODE_CLAMP || !normalized) return index < 0 ? 0 : size - 1;
  if (mode == CU_TR_ADDRESS_MODE_WRAP) return modulo(index, size);
  int64_t place = modulo(index, 2 * size);
  return place < size ? place : 2 * size - 1 - place;
}

static Span locate(float coordinate, int64_t size, const CUDA_TEXTURE_DESC *sampler, int axis) {
  const double far = 0x1p42; /* past this, a float is a multiple of any size that is a power of 2 */
  bool normalized = sampler->flags & CU_TRSF_NORMALIZED_COORDINATES;
  double x = isnan(coordinate) ? 0 : fmax(-far, fmin(far, coordinate));
  if (normalized) x *= (double)size;
  if (sampler->filterMode == CU_TR_FILTER_MODE_LINEAR)
    x = floor((x - 0.5) * STEPS + 0.5) / STEPS;
  else
    x = floor(x);
  int64_t first = (int64_t)floor(x);
  CUaddress_mode mode = sampler->addressMode[axis];
  return (Span){
      {address(first, size, mode, normalized), address(first + 1, size, mode, normalized)},
      (int)((x - floor(x)) * STEPS)};
}

/* `one` gets the value that stands for 1.0 when an integer is read as a float. */
static double read_channel(CUarray_format format, const unsigned char *bytes, size_t size,
                           double *one) {
  union {
    uint8_t u8;
    int8_t i8;
    uint16_t u16;
    int16_t i16;
    uint32_t u32;
    int32_t i32;
    float f32;
  } value;
  memcpy(&value, bytes, size);
  switch (format) {
  case CU_AD_FORMAT_UNSIGNED_INT8: *one = UINT8_MAX; return value.u8;
  case CU_AD_FORMAT_SIGNED_INT8: *one = INT8_MAX; return value.i8;
  case CU_AD_FORMAT_UNSIGNED_INT16: *one = UINT16_MAX; return value.u16;
  case CU_AD_FORMAT_SIGNED_INT16: *one = INT16_MAX; return value.i16;
  case CU_AD_FORMAT_UNSIGNED_INT32: return value.u32;
  case CU_AD_FORMAT_SIGNED_INT32: return value.i32;
  case CU_AD_FORMAT_HALF: return half_to_double(value.u16, dtype_scalar(DTYPE_FLOAT16)->precision);
  default: return value.f32;
  }
}

static void add_texel(const struct CUarray_st *array, const int64_t at[3], bool floats,
                      double weight, double sum[4]) {
  if (at[0] == OUTSIDE || at[1] == OUTSIDE || at[2] == OUTSIDE) return;
  size_t place = ((size_t)at[2] * array->size[1] + (size_t)at[1]) * array->size[0] + (size_t)at[0];
  size_t size = array->texel_size / (size_t)array->channels;
  const unsigned char *bytes = array->texels + place * array->texel_size;
  for (int channel = 0; channel < array->channels; channel++, bytes += size) {
    double one = 0, value = read_channel(array->format, bytes, size, &one);
    sum[channel] += weight * (floats && one ? fmax(-1, value / one) : value);
  }
}

/* Splits the weight `whole` between a span's two texels, and gives the part of `side`. A tie in
   rounding goes to `tie_side`. */
static int part_of(int whole, Span span, int side, int tie_side) {
  int second = (whole * span.share + STEPS / 2 - !tie_side) / STEPS;
  return side ? second : whole - second;
}

/* A corner's weight, in STEPS. As measured on Hopper, the total is split along z, then x, then
   y. */
static int corner_weight(const Span spans[3], int corner) {
  int x = corner & 1, y = corner >> 1 & 1, z = corner >> 2;
  return part_of(part_of(part_of(STEPS, spans[2], z, 1), spans[0], x, 1), spans[1], y, x);
}

void sampler_fetch(const struct CUarray_st *array, const CUDA_TEXTURE_DESC *sampler,
                   const float coordinates[3], uint32_t texel[4]) {
  bool floats = sampler_gives_floats(array->format, sampler);
  Span spans[3] = {0};
  for (int axis = 0; axis < array->dimensions; axis++)
    spans[axis] = locate(coordinates[axis], (int64_t)array->size[axis], sampler, axis);
  double sum[4] = {0};
  for (int corner = 0; corner < 1 << array->dimensions; corner++) {
    int64_t at[3];
    for (int axis = 0; axis < 3; axis++) at[axis] = spans[axis].index[corner >> axis & 1];
    int weight = corner_weight(spans, corner);
    if (weight) add_texel(array, at, floats, (double)weight / STEPS, sum);
  }
  for (int channel = 0; channel < 4; channel++) {
    float value = (float)sum[channel];
    if (floats)
      memcpy(&texel[channel], &value, sizeof value);
    else
      texel[channel] = (uint32_t)(int64_t)sum[channel];
  }
}
