/* Changes a picture's channels and the type of its samples. */
#include "codecs/image.h"

#include <stdbool.h>

/* How far outside 0 to 1 a float may be. A filter may overshoot a little, but a picture that runs
   to 255, or from -1, is a mistake. */
static const double overshoot = 0.5;

static double load(const Image *image, size_t at) {
  const void *pixels = image->pixels;
  switch (image->sample) {
  case SAMPLE_UINT8: return image->pixels[at] / 255.0;
  case SAMPLE_UINT16: return ((const uint16_t *)pixels)[at] / 65535.0;
  case SAMPLE_FLOAT32: return ((const float *)pixels)[at];
  default: return ((const double *)pixels)[at];
  }
}

static void store(const Image *image, size_t at, double value) {
  void *pixels = image->pixels;
  value = value < 0 ? 0 : value > 1 ? 1 : value;
  switch (image->sample) {
  case SAMPLE_UINT8: image->pixels[at] = (uint8_t)((unsigned)(value * 510 + 1) / 2); break;
  case SAMPLE_UINT16:
    ((uint16_t *)pixels)[at] = (uint16_t)((unsigned)(value * 131070 + 1) / 2);
    break;
  case SAMPLE_FLOAT32: ((float *)pixels)[at] = (float)value; break;
  default: ((double *)pixels)[at] = value;
  }
}

static bool has_colour(const Image *image) { return image->channels >= 3; }
static bool has_alpha(const Image *image) { return image->channels % 2 == 0; }

static void store_pixel(const Image *to, size_t at, const Image *from, const double *values) {
  if (has_colour(to))
    for (size_t i = 0; i < 3; i++) store(to, at + i, values[has_colour(from) ? i : 0]);
  else if (has_colour(from)) /* the luma of ITU-R BT.601, which JPEG uses too */
    store(to, at, 0.299 * values[0] + 0.587 * values[1] + 0.114 * values[2]);
  else
    store(to, at, values[0]);
  if (has_alpha(to))
    store(to, at + (size_t)to->channels - 1, has_alpha(from) ? values[from->channels - 1] : 1);
}

static Status refuse_value(const Image *image, size_t pixel, double value) {
  size_t row = pixel / image->width + 1, column = pixel % image->width + 1;
  if (value != value) return fail(ERR_USAGE, "pixel [%zu][%zu] is NaN", row, column);
  return fail(ERR_USAGE,
              "pixel [%zu][%zu] is %g, but floats run from 0 to 1; scale them, "
              "use :clamp(0, 1), or use :astype(\"uint8\") for 0 to 255",
              row, column, value);
}

Status image_convert(const Image *to, const Image *from) {
  for (size_t pixel = 0, at = 0; pixel < from->height * from->width; pixel++) {
    double values[4] = {0};
    for (int i = 0; i < from->channels; i++) {
      values[i] = load(from, at++);
      if (!(values[i] >= -overshoot && values[i] <= 1 + overshoot))
        return refuse_value(from, pixel, values[i]);
    }
    store_pixel(to, pixel * (size_t)to->channels, from, values);
  }
  return OK;
}
