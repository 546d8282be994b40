/* PNG, through libpng, which reports failure by a longjmp to the setjmp below. */
#include "base/memory.h"
#include "codecs/image.h"

#include <png.h>
#include <string.h>

/* The most that deflate can shrink anything. */
enum { BEST_RATIO = 1032 };

typedef struct Source {
  const unsigned char *next;
  size_t left;
} Source;

static void on_error(png_structp png, png_const_charp message) {
  failure_set("%s: %s", (const char *)png_get_error_ptr(png), message);
  png_longjmp(png, 1);
}

/* Warnings are about chunks that hold no pixels. */
static void on_warning(png_structp png, png_const_charp message) {
  (void)png;
  (void)message;
}

static void read_bytes(png_structp png, png_bytep bytes, size_t size) {
  Source *source = png_get_io_ptr(png);
  if (size > source->left) {
    failure_set(TRUNCATED);
    png_longjmp(png, 1);
  }
  memcpy(bytes, source->next, size);
  source->next += size;
  source->left -= size;
}

static Status read_image(png_structp png, png_infop info, Source *source, Image *image) {
  if (setjmp(png_jmpbuf(png))) return ERR_IO;
  size_t size = source->left;
  png_set_read_fn(png, source, read_bytes);
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1); /* all but the pixels */
  png_read_info(png, info);
  image->height = png_get_image_height(png, info);
  image->width = png_get_image_width(png, info);
  if (image->height * png_get_rowbytes(png, info) / BEST_RATIO > size)
    return fail(ERR_IO, OVERSTATED, image->width, image->height, size);
  png_set_expand(png);
  png_set_swap(png); /* every CUDA host is little-endian */
  int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  image->channels = png_get_channels(png, info);
  image->sample = png_get_bit_depth(png, info) == 16 ? SAMPLE_UINT16 : SAMPLE_UINT8;
  if (!image->pixels) return OK;
  for (int pass = 0; pass < passes; pass++)
    for (size_t row = 0; row < image->height; row++)
      png_read_row(png, image->pixels + row * image_row_size(image), NULL);
  png_read_end(png, NULL);
  return OK;
}

Status decode_png(const unsigned char *file, size_t size, Image *image) {
  png_structp png =
      png_create_read_struct(PNG_LIBPNG_VER_STRING, "the PNG is damaged", on_error, on_warning);
  png_infop info = png_create_info_struct(png);
  Status status = info ? read_image(png, info, &(Source){file, size}, image)
                       : fail(ERR_HOST_MEMORY, "libpng cannot start");
  png_destroy_read_struct(&png, &info, NULL);
  return status;
}

static void write_bytes(png_structp png, png_bytep bytes, size_t size) {
  Bytes *file = png_get_io_ptr(png);
  if (mem_reserve(&file->data, &file->capacity, file->size + size, 1) != OK) png_longjmp(png, 1);
  memcpy(file->data + file->size, bytes, size);
  file->size += size;
}

static void flush_nothing(png_structp png) { (void)png; }

static Status write_image(png_structp png, png_infop info, const Image *image, Bytes *file) {
  static const int colours[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                PNG_COLOR_TYPE_RGB_ALPHA};
  if (setjmp(png_jmpbuf(png))) return ERR_IO;
  png_set_write_fn(png, file, write_bytes, flush_nothing);
  png_set_IHDR(png, info, (png_uint_32)image->width, (png_uint_32)image->height,
               image->sample == SAMPLE_UINT16 ? 16 : 8, colours[image->channels - 1],
               PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  png_write_info(png, info);
  png_set_swap(png);
  for (size_t row = 0; row < image->height; row++)
    png_write_row(png, image->pixels + row * image_row_size(image));
  png_write_end(png, NULL);
  return OK;
}

Status encode_png(const Image *image, Bytes *file) {
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, "libpng", on_error, on_warning);
  png_infop info = png_create_info_struct(png);
  Status status =
      info ? write_image(png, info, image, file) : fail(ERR_HOST_MEMORY, "libpng cannot start");
  png_destroy_write_struct(&png, &info);
  return status;
}
