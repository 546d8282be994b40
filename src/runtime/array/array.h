/* Arrays: a shape and strides over a buffer. */
#ifndef CUDALUA_RUNTIME_ARRAY_ARRAY_H
#define CUDALUA_RUNTIME_ARRAY_ARRAY_H

#include "base/dtype.h"
#include "kernels/abi.h"
#include "runtime/memory/buffer.h"
#include "runtime/stream/stream.h"

typedef struct Array {
  Buffer *buffer; /* retained; NULL before creation and after release */
  CUdeviceptr address;
  const Dtype *dtype; /* built in, or kept by the runtime: see dtype_intern.h */
  int64_t size;
  int ndim;        /* 0 for a single element */
  bool contiguous; /* row-major and without gaps */
  bool pitched;    /* rows are padded, and kernels get it with the padding, uncopied */
  bool owner;      /* false for a view; only an owner's :free() frees the buffer */
  int64_t shape[ARRAY_MAX_AXES];
  int64_t strides[ARRAY_MAX_AXES]; /* bytes; may be negative or 0 */
} Array;

enum { VECTOR_BYTES = 16 }; /* the most that one instruction loads */

static inline bool array_is_packed(const Array *array) {
  return array->contiguous && array->address % VECTOR_BYTES == 0;
}

/* A shape for messages, such as "{2, 3}": printf("%s", shape_text(ndim, shape).text). */
typedef struct ShapeText {
  char text[ARRAY_MAX_AXES * 22 + 3];
} ShapeText;
ShapeText shape_text(int ndim, const int64_t *shape);

/* Describes a contiguous array with no memory yet. It fails for a shape that is too large. */
Status array_describe(Array *array, const Dtype *dtype, int ndim, const int64_t *shape);

/* Sets `size` and `contiguous` from the shape and the strides. */
void array_measure(Array *array);

/* Pads the rows of a described array of two axes or more, as cuMemAllocPitch does. */
Status array_pad_rows(Array *array);

/* The bytes that a described array needs, and their allocation. */
size_t array_capacity(const Array *array);
Status array_allocate(Array *array, Stream *stream, MemoryKind kind);

/* A contiguous, uninitialised array in the stream's context. */
Status array_create(Array *array, Stream *stream, const Dtype *dtype, int ndim,
                    const int64_t *shape, MemoryKind kind);

/* Makes `array` a view with its own reference to what `view` describes. */
void array_share(Array *array, const Array *view);
void array_release(Array *array); /* harmless on a zeroed or released array */

static inline bool array_is_freed(const Array *array) {
  return !array->buffer || array->buffer->freed;
}

static inline Status array_check_live(const Array *array) {
  return array_is_freed(array) ? fail(ERR_USAGE, "the array has been freed") : OK;
}

/* True if a kernel in this context can take the array's address without further checks. */
static inline bool array_is_plain(const Array *array, const Context *context) {
  return array->contiguous && !array_is_freed(array) && array->buffer->context == context &&
         !(array->address & (array->dtype->alignment - 1));
}

static inline size_t array_bytes(const Array *array) {
  return (size_t)array->size * array->dtype->size;
}

/* The bytes from one row to the next, as a kernel receives the array. */
int64_t array_pitch(const Array *array);

/* The address range from an array's lowest byte to its highest. The array is not empty. */
typedef struct Reach {
  CUdeviceptr address;
  size_t size;
} Reach;
Reach array_reach(const Array *array);

/* The bytes that the array spans. */
static inline Access array_access(const Array *array, bool writes) {
  if (!array->buffer) return (Access){.address = array->address, .writes = writes};
  Reach reach =
      array->contiguous ? (Reach){array->address, array_bytes(array)} : array_reach(array);
  return (Access){array->buffer, reach.address, reach.size, writes,
                  .element_size = (uint32_t)array->dtype->size};
}

/* buffer_before_write and buffer_order for the whole array. Order what is written first. */
Status array_order(const Array *array, bool writes, Stream *stream);

/* Copies between arrays of one shape, whatever their strides, dtypes, memory and overlap. */
Status array_copy(const Array *to, const Array *from, Stream *stream);

/* Sets every element to the bytes of one. A graph can record it. */
Status array_fill(const Array *array, const void *element, Stream *stream);

/* `host` is packed in row-major order. It may be reused, or read, as soon as these return. */
Status array_upload(const Array *to, const void *host, Stream *stream);
Status array_download(const Array *from, void *host, Stream *stream);

/* The same for `count` elements from `first` on, of a contiguous or pitched array. */
Status array_upload_part(const Array *to, int64_t first, int64_t count, const void *host,
                         Stream *stream);
Status array_download_part(const Array *from, int64_t first, int64_t count, void *host,
                           Stream *stream);

/* Starts moving a managed array's pages to a device, or to the host for NULL. */
Status array_prefetch(const Array *array, const Device *device, Stream *stream);

#endif
