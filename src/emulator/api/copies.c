/* Copies and fills. Every copy is treated as a 3D box of rows. */
#include "base/memory.h"
#include "emulator/api/allocations.h"
#include "emulator/api/modules.h"
#include "emulator/api/queue.h"
#include "emulator/api/textures.h"

#include <string.h>

typedef struct Box {
  size_t width, height, depth; /* the width is in bytes */
} Box;

typedef enum Holder { PAGEABLE, ALLOCATED, OPAQUE } Holder;

typedef struct Side {
  CUdeviceptr address;
  size_t pitch, rows; /* bytes in a row, and rows in a slice */
  Holder holder;
} Side;

typedef struct Copy {
  Work work;
  Side to, from;
  Box box;
} Copy;

typedef struct Fill {
  Work work;
  CUdeviceptr to;
  size_t size;
  uint32_t pattern;
} Fill;

static bool is_empty(Box box) { return !box.width || !box.height || !box.depth; }

static size_t span(Side side, Box box) {
  return ((box.depth - 1) * side.rows + box.height - 1) * side.pitch + box.width;
}

static char *row_at(Side side, size_t y, size_t z) {
  return host_pointer(side.address + (z * side.rows + y) * side.pitch);
}

static bool is_allocated(CUcontext context, CUdeviceptr address, size_t size) {
  const Allocation *allocation = allocation_at(address);
  if (!allocation) return modules_hold(context, address, size);
  return size <= allocation->address + allocation->size - address;
}

/* Memory may have been freed since the work was queued or captured. */
static bool is_gone(CUcontext context, Side side, Box box) {
  return side.holder == ALLOCATED && !is_allocated(context, side.address, span(side, box));
}

/* Rows are copied first to last with no care for overlap between them, as on a GPU. */
static void copy_rows(Side to, Side from, Box box) {
  for (size_t z = 0; z < box.depth; z++)
    for (size_t y = 0; y < box.height; y++)
      memmove(row_at(to, y, z), row_at(from, y, z), box.width);
}

static CUresult run_copy(const Work *work, CUstream stream, bool asker) {
  (void)asker;
  const Copy *copy = (const Copy *)work;
  if (is_gone(stream->context, copy->to, copy->box) ||
      is_gone(stream->context, copy->from, copy->box))
    return CUDA_ERROR_ILLEGAL_ADDRESS;
  copy_rows(copy->to, copy->from, copy->box);
  return CUDA_SUCCESS;
}

static CUresult copy_now(CUstream stream, Side to, Side from, Box box) {
  CHECK(queue_take_turn(stream));
  queue_run(stream, queue_last_serial(), true);
  CHECK(stream->context->sticky);
  copy_rows(to, from, box);
  return CUDA_SUCCESS;
}

/* CUDA does not promise to read pageable memory before the call returns, so here it is read as late
   as any other. A graph cannot capture a copy to or from it. */
static CUresult queue_copy(CUstream stream, Side to, Side from, Box box) {
  if (from.holder == PAGEABLE || to.holder == PAGEABLE) CHECK(queue_refuse_capture(stream));
  if (to.holder == PAGEABLE) return copy_now(stream, to, from, box);
  Copy *copy = work_new(sizeof *copy, run_copy, NULL);
  if (!copy) return CUDA_ERROR_OUT_OF_MEMORY;
  copy->to = to;
  copy->from = from;
  copy->box = box;
  return queue_add(stream, &copy->work);
}

/* One end of a copy, as the caller describes it. */
typedef struct End {
  CUmemorytype type;
  const void *host;
  CUdeviceptr device;
  CUarray array;
  size_t x, y, z, pitch, rows;
} End;

static CUresult array_side(const End *end, Box box, Side *side) {
  const struct CUarray_st *array = end->array;
  if (!array) return CUDA_ERROR_INVALID_VALUE;
  size_t pitch = array->size[0] * array->texel_size;
  if (end->x + box.width > pitch || end->y + box.height > array->size[1] ||
      end->z + box.depth > array->size[2] || (end->x | box.width) % array->texel_size)
    return CUDA_ERROR_INVALID_VALUE;
  *side = (Side){(uintptr_t)array->texels, pitch, array->size[1], OPAQUE};
  side->address = (uintptr_t)row_at(*side, end->y, end->z) + end->x;
  return CUDA_SUCCESS;
}

static CUresult find_side(CUcontext context, const End *end, Box box, Side *side) {
  if (end->type == CU_MEMORYTYPE_ARRAY) return array_side(end, box, side);
  if (box.height * box.depth > 1 &&
      (end->pitch < end->x + box.width ||
       end->pitch > (size_t)emulated_attribute(CU_DEVICE_ATTRIBUTE_MAX_PITCH)))
    return CUDA_ERROR_INVALID_VALUE;
  if (box.depth > 1 && end->rows < end->y + box.height) return CUDA_ERROR_INVALID_VALUE;
  CUdeviceptr base = end->type == CU_MEMORYTYPE_HOST ? (uintptr_t)end->host : end->device;
  if (!base) return CUDA_ERROR_INVALID_VALUE;
  *side = (Side){base, end->pitch, end->rows, ALLOCATED};
  side->address = (uintptr_t)row_at(*side, end->y, end->z) + end->x;
  if (!is_gone(context, *side, box)) return CUDA_SUCCESS;
  if (end->type == CU_MEMORYTYPE_DEVICE || is_allocated(context, side->address, 1))
    return CUDA_ERROR_INVALID_VALUE;
  side->holder = PAGEABLE;
  return CUDA_SUCCESS;
}

static CUresult copy_box(CUcontext context, End to, End from, Box box, CUstream handle) {
  CUstream stream;
  CHECK(queue_resolve(context, handle, &stream));
  if (is_empty(box)) return CUDA_SUCCESS;
  Side to_side, from_side;
  CHECK(find_side(context, &to, box, &to_side));
  CHECK(find_side(context, &from, box, &from_side));
  return queue_copy(stream, to_side, from_side, box);
}

static End on_device(CUdeviceptr address) {
  return (End){.type = CU_MEMORYTYPE_DEVICE, .device = address};
}

static End on_host(const void *pointer) {
  return (End){.type = CU_MEMORYTYPE_HOST, .host = pointer};
}

static End anywhere(CUdeviceptr address) {
  return (End){.type = CU_MEMORYTYPE_UNIFIED, .device = address};
}

static Box line(size_t size) { return (Box){size, 1, 1}; }

CUresult emu_cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
  ENTER();
  return copy_box(call.context, anywhere(to), anywhere(from), line(size), stream);
}

CUresult emu_cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size, CUstream stream) {
  ENTER();
  return copy_box(call.context, on_device(to), on_host(from), line(size), stream);
}

CUresult emu_cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size, CUstream stream) {
  ENTER();
  return copy_box(call.context, on_host(to), on_device(from), line(size), stream);
}

CUresult emu_cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
  ENTER();
  return copy_box(call.context, on_device(to), on_device(from), line(size), stream);
}

CUresult emu_cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                               CUcontext from_context, size_t size, CUstream handle) {
  ENTER();
  if (!to_context || !to_context->alive || !from_context || !from_context->alive)
    return CUDA_ERROR_INVALID_CONTEXT;
  CUstream stream;
  CHECK(queue_resolve(call.context, handle, &stream));
  CHECK(queue_refuse_capture(stream));
  return copy_box(call.context, on_device(to), on_device(from), line(size), handle);
}

CUresult emu_cuMemcpy2DAsync(const CUDA_MEMCPY2D *c, CUstream stream) {
  ENTER();
  End to = {c->dstMemoryType, c->dstHost, c->dstDevice, c->dstArray, c->dstXInBytes, c->dstY, 0,
            c->dstPitch,      0};
  End from = {c->srcMemoryType, c->srcHost, c->srcDevice, c->srcArray, c->srcXInBytes, c->srcY, 0,
              c->srcPitch,      0};
  return copy_box(call.context, to, from, (Box){c->WidthInBytes, c->Height, 1}, stream);
}

CUresult emu_cuMemcpy3DAsync(const CUDA_MEMCPY3D *c, CUstream stream) {
  ENTER();
  End to = {c->dstMemoryType, c->dstHost, c->dstDevice, c->dstArray, c->dstXInBytes,
            c->dstY,          c->dstZ,    c->dstPitch,  c->dstHeight};
  End from = {c->srcMemoryType, c->srcHost, c->srcDevice, c->srcArray, c->srcXInBytes,
              c->srcY,          c->srcZ,    c->srcPitch,  c->srcHeight};
  return copy_box(call.context, to, from, (Box){c->WidthInBytes, c->Height, c->Depth}, stream);
}

/* The pattern repeats every element, so a row may end anywhere in it. */
static void fill_row(char *row, size_t width, uint32_t pattern) {
  size_t done = width < sizeof pattern ? width : sizeof pattern;
  memcpy(row, &pattern, done);
  for (; done < width; done *= 2)
    memcpy(row + done, row, done < width - done ? done : width - done);
}

static CUresult run_fill(const Work *work, CUstream stream, bool asker) {
  (void)asker;
  const Fill *fill = (const Fill *)work;
  if (!is_allocated(stream->context, fill->to, fill->size)) return CUDA_ERROR_ILLEGAL_ADDRESS;
  fill_row(host_pointer(fill->to), fill->size, fill->pattern);
  return CUDA_SUCCESS;
}

static CUresult queue_fill(CUcontext context, CUdeviceptr to, size_t count, size_t element_size,
                           uint32_t pattern, CUstream handle) {
  CUstream stream;
  CHECK(queue_resolve(context, handle, &stream));
  size_t size = count * element_size;
  if (!size) return CUDA_SUCCESS;
  if (to % element_size || !is_allocated(context, to, size)) return CUDA_ERROR_INVALID_VALUE;
  Fill *fill = work_new(sizeof *fill, run_fill, NULL);
  if (!fill) return CUDA_ERROR_OUT_OF_MEMORY;
  fill->to = to;
  fill->size = size;
  fill->pattern = pattern;
  return queue_add(stream, &fill->work);
}

CUresult emu_cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) {
  ENTER();
  return queue_fill(call.context, to, count, 1, value * 0x01010101U, stream);
}

CUresult emu_cuMemsetD16Async(CUdeviceptr to, unsigned short value, size_t count, CUstream stream) {
  ENTER();
  return queue_fill(call.context, to, count, 2, value * 0x00010001U, stream);
}

CUresult emu_cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) {
  ENTER();
  return queue_fill(call.context, to, count, 4, value, stream);
}

CUresult emu_cuStreamWriteValue32(CUstream stream, CUdeviceptr to, uint32_t value, unsigned flags) {
  ENTER();
  return flags ? CUDA_ERROR_INVALID_VALUE : queue_fill(call.context, to, 1, 4, value, stream);
}
