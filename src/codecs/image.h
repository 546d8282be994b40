/* Pictures in the host's memory, and the formats that hold them. */
#ifndef CUDALUA_CODECS_IMAGE_H
#define CUDALUA_CODECS_IMAGE_H

#include "base/status.h"

#include <stddef.h>
#include <stdint.h>

typedef enum Sample { SAMPLE_UINT8, SAMPLE_UINT16, SAMPLE_FLOAT32, SAMPLE_FLOAT64 } Sample;

/* Rows run from the top, with no gaps. The channels are grey or RGB, then perhaps alpha. */
typedef struct Image {
  size_t height, width;
  int channels;
  Sample sample;
  unsigned char *pixels;
} Image;

static inline size_t image_row_size(const Image *image) {
  return image->width * (size_t)image->channels << image->sample;
}

/* Fills `to`, of the same height and width. Floats that are far outside 0 to 1 are an error. */
Status image_convert(const Image *to, const Image *from);

/* It starts as {0}, and its owner frees `data`. */
typedef struct Bytes {
  unsigned char *data;
  size_t size, capacity;
} Bytes;

/* With NULL `pixels`, a decoder reads only the header, and fills in the rest of the image. */
Status decode_png(const unsigned char *file, size_t size, Image *image);
Status decode_jpeg(const unsigned char *file, size_t size, Image *image);

/* PNG takes either kind of integer; JPEG takes uint8, without alpha. */
Status encode_png(const Image *image, Bytes *file);
Status encode_jpeg(const Image *image, int quality, Bytes *file);

#define TRUNCATED "the file is truncated"
#define OVERSTATED                                                                                 \
  "the file is truncated or damaged: its header claims %zu x %zu pixels, "                         \
  "more than %zu bytes can hold"

#endif
