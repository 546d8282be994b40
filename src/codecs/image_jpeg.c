/* JPEG, through libjpeg-turbo, whose failures leave by a longjmp to Errors.escape. */
#include "base/memory.h"
#include "codecs/image.h"

#include <setjmp.h>
#include <stdbool.h>
#include <stdio.h> /* jpeglib.h needs it first */

#include <jerror.h>
#include <jpeglib.h>

enum {
  MOST_SCANS = 500,         /* each is a pass over the picture, and can be a few bytes long */
  TRUSTED_BLOCKS = 1 << 18, /* arithmetic coding can spend less than a bit on a block */
  OUTPUT_STEP = 1 << 16
};

typedef struct Errors {
  struct jpeg_error_mgr manager;
  const char *heading;
  jmp_buf escape;
} Errors;

static _Noreturn void escape(j_common_ptr jpeg) { longjmp(((Errors *)jpeg->err)->escape, 1); }

static void on_error(j_common_ptr jpeg) {
  char message[JMSG_LENGTH_MAX];
  jpeg->err->format_message(jpeg, message);
  if (jpeg->err->msg_code == JWRN_JPEG_EOF)
    failure_set(TRUNCATED);
  else
    failure_set("%s: %s", ((Errors *)jpeg->err)->heading, message);
  escape(jpeg);
}

/* After most warnings the library would go on with made-up pixels. */
static void on_message(j_common_ptr jpeg, int level) {
  int code = jpeg->err->msg_code;
  bool harmless = code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR ||
                  code == JWRN_ADOBE_XFORM || code == JWRN_NOT_SEQUENTIAL;
  if (level < 0 && !harmless) on_error(jpeg);
}

static struct jpeg_error_mgr *start_errors(Errors *errors, const char *heading) {
  jpeg_std_error(&errors->manager);
  errors->manager.error_exit = on_error;
  errors->manager.emit_message = on_message;
  errors->heading = heading;
  return &errors->manager;
}

static void count_scans(j_common_ptr jpeg) {
  if (((j_decompress_ptr)jpeg)->input_scan_number <= MOST_SCANS) return;
  failure_set("the JPEG has more than %d scans", MOST_SCANS);
  escape(jpeg);
}

/* Converts CMYK. Adobe's files, which are nearly all such files, store the inks inverted. */
static void inks_to_rgb(const unsigned char *inks, unsigned char *rgb, size_t width,
                        bool inverted) {
  unsigned flip = inverted ? 0 : 255;
  for (size_t x = 0; x < width; x++, inks += 4)
    for (int i = 0; i < 3; i++)
      *rgb++ = (unsigned char)(((inks[i] ^ flip) * (inks[3] ^ flip) + 127) / 255);
}

static void read_rows(j_decompress_ptr jpeg, const Image *image) {
  jpeg_start_decompress(jpeg);
  JSAMPARRAY inks = NULL;
  if (jpeg->out_color_space == JCS_CMYK)
    inks = jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE, jpeg->output_width * 4, 1);
  for (size_t y = 0; y < image->height; y++) {
    JSAMPROW row = image->pixels + y * image_row_size(image);
    jpeg_read_scanlines(jpeg, inks ? inks : &row, 1);
    if (inks) inks_to_rgb(inks[0], row, image->width, jpeg->saw_Adobe_marker);
  }
  jpeg_finish_decompress(jpeg);
}

static Status read_image(j_decompress_ptr jpeg, size_t size, Image *image) {
  jpeg_read_header(jpeg, TRUE);
  image->height = jpeg->image_height;
  image->width = jpeg->image_width;
  image->channels = jpeg->num_components == 1 ? 1 : 3;
  image->sample = SAMPLE_UINT8;
  if (jpeg->out_color_space == JCS_UNKNOWN)
    return fail(ERR_IO, "the JPEG has %d channels, in no known colour space", jpeg->num_components);
  size_t blocks = image->height / DCTSIZE * (image->width / DCTSIZE);
  if (blocks > 8 * size && !(jpeg->arith_code && blocks <= TRUSTED_BLOCKS))
    return fail(ERR_IO, OVERSTATED, image->width, image->height, size);
  if (image->pixels) read_rows(jpeg, image);
  return OK;
}

static Status try_reading(j_decompress_ptr jpeg, const unsigned char *file, size_t size,
                          Image *image) {
  struct jpeg_progress_mgr progress = {.progress_monitor = count_scans};
  if (setjmp(((Errors *)jpeg->err)->escape)) return ERR_IO;
  jpeg_create_decompress(jpeg);
  jpeg->progress = &progress;
  jpeg_mem_src(jpeg, file, size);
  Status status = read_image(jpeg, size, image);
  jpeg->progress = NULL;
  return status;
}

Status decode_jpeg(const unsigned char *file, size_t size, Image *image) {
  Errors errors;
  struct jpeg_decompress_struct jpeg = {.err = start_errors(&errors, "the JPEG cannot be read")};
  Status status = try_reading(&jpeg, file, size, image);
  jpeg_destroy_decompress(&jpeg);
  return status;
}

/* The library calls this at the start, and whenever it has filled all the room. */
static boolean make_room(j_compress_ptr jpeg) {
  Bytes *file = jpeg->client_data;
  file->size = file->capacity;
  if (mem_reserve(&file->data, &file->capacity, file->size + OUTPUT_STEP, 1) != OK)
    escape((j_common_ptr)jpeg);
  jpeg->dest->next_output_byte = file->data + file->size;
  jpeg->dest->free_in_buffer = file->capacity - file->size;
  return TRUE;
}

static void start_output(j_compress_ptr jpeg) { make_room(jpeg); }

static void end_output(j_compress_ptr jpeg) {
  Bytes *file = jpeg->client_data;
  file->size = file->capacity - jpeg->dest->free_in_buffer;
}

static Status write_image(j_compress_ptr jpeg, struct jpeg_destination_mgr *output,
                          const Image *image, int quality) {
  if (setjmp(((Errors *)jpeg->err)->escape)) return ERR_IO;
  jpeg_create_compress(jpeg);
  jpeg->dest = output;
  jpeg->image_height = (JDIMENSION)image->height;
  jpeg->image_width = (JDIMENSION)image->width;
  jpeg->input_components = image->channels;
  jpeg->in_color_space = image->channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
  jpeg_set_defaults(jpeg);
  jpeg_set_quality(jpeg, quality, TRUE);
  jpeg->comp_info[0].h_samp_factor = jpeg->comp_info[0].v_samp_factor = 1; /* full colour detail */
  jpeg_start_compress(jpeg, TRUE);
  for (size_t y = 0; y < image->height; y++)
    jpeg_write_scanlines(jpeg, &(JSAMPROW){image->pixels + y * image_row_size(image)}, 1);
  jpeg_finish_compress(jpeg);
  return OK;
}

Status encode_jpeg(const Image *image, int quality, Bytes *file) {
  Errors errors;
  struct jpeg_destination_mgr output = {.init_destination = start_output,
                                        .empty_output_buffer = make_room,
                                        .term_destination = end_output};
  struct jpeg_compress_struct jpeg = {.err = start_errors(&errors, "libjpeg"), .client_data = file};
  Status status = write_image(&jpeg, &output, image, quality);
  jpeg_destroy_compress(&jpeg);
  return status;
}
