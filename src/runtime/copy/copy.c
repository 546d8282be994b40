/* Chooses how to copy: by the driver where it can, by a kernel, or through a temporary. */
#include "runtime/copy/copy_kernel.h"
#include "runtime/ops/program.h"
#include "runtime/stream/profile.h"

#include <string.h>

/* Without peer access the driver copies through the host, so a refusal costs only speed. */
static void try_peer_access(Context *context, const Context *other) {
  uint64_t bit = 1ULL << (other->device->id % 64);
  if (context->device == other->device || context->tried_peers & bit) return;
  context->tried_peers |= bit;
  int possible = 0;
  if (DRIVER_CALL(context, cuDeviceCanAccessPeer, &possible, context->device->handle,
                  other->device->handle) == OK &&
      possible)
    (void)DRIVER_CALL(context, cuCtxEnablePeerAccess, other->handle, 0);
}

static bool is_pinned(const Array *array) { return array->buffer->kind == MEMORY_PINNED; }

static const char *copy_name(const Array *to, const Array *from) {
  if (is_pinned(to)) return is_pinned(from) ? "copy on host" : "copy to host";
  if (is_pinned(from)) return "copy to device";
  return to->buffer->context == from->buffer->context ? "copy on device" : "copy between devices";
}

static Status queue_run(const Buffer *target, CUdeviceptr to, const Buffer *source,
                        CUdeviceptr from, size_t size, Stream *stream) {
  Context *context = stream->context;
  if (target->context != source->context && target->kind == MEMORY_DEVICE &&
      source->kind == MEMORY_DEVICE) {
    try_peer_access(target->context, source->context);
    return DRIVER_CALL(context, cuMemcpyPeerAsync, to, target->context->handle, from,
                       source->context->handle, size, stream->handle);
  }
  return DRIVER_CALL(context, cuMemcpyAsync, to, from, size, stream->handle);
}

static Status queue_rows(CUdeviceptr to, CUdeviceptr from, const Rows *rows, Stream *stream) {
  CUDA_MEMCPY2D copy = {.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                        .srcDevice = from,
                        .srcPitch = rows->from_pitch,
                        .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                        .dstDevice = to,
                        .dstPitch = rows->to_pitch,
                        .WidthInBytes = rows->width,
                        .Height = rows->height};
  return DRIVER_CALL(stream->context, cuMemcpy2DAsync, &copy, stream->handle);
}

/* The driver's 2-D copy may refuse a pitch within a device, so it is used only to or from the
   host. */
static bool driver_can_copy(const Array *to, const Array *from, Strides *plan, Rows *rows) {
  if (to->contiguous && from->contiguous) {
    plan->starts[TO] = to->address;
    plan->starts[FROM] = from->address;
    *rows = (Rows){.width = array_bytes(to), .height = 1};
    return true;
  }
  strides_for_copy(plan, to, from, (int64_t)to->dtype->size);
  return strides_as_rows(plan, rows) && (rows->height == 1 || is_pinned(to) != is_pinned(from));
}

static Status copy_by_driver(const Array *to, const Array *from, const Strides *plan,
                             const Rows *rows, Stream *stream) {
  TRY(array_order(to, true, stream));
  TRY(array_order(from, false, stream));
  TRY(profile_begin(stream, copy_name(to, from)));
  TRY(rows->height == 1 ? queue_run(to->buffer, plan->starts[TO], from->buffer, plan->starts[FROM],
                                    rows->width, stream)
                        : queue_rows(plan->starts[TO], plan->starts[FROM], rows, stream));
  return profile_end(stream);
}

/* Copies into a contiguous temporary of `dtype` on `first`, and out of it on `second`. */
static Status copy_in_two(const Array *to, const Array *from, const Dtype *dtype, Stream *first,
                          Stream *second) {
  Array between;
  TRY(array_create(&between, first, dtype, to->ndim, to->shape, MEMORY_DEVICE));
  Status status = array_copy(&between, from, first);
  if (status == OK) status = array_copy(to, &between, second);
  array_release(&between);
  return status;
}

/* Only contiguous bytes cross between contexts: each side packs or converts its own. */
static Status copy_across(const Array *to, const Array *from, Stream *stream) {
  Context *source = from->buffer->context, *target = to->buffer->context;
  if (source == stream->context) return copy_in_two(to, from, to->dtype, stream, target->stream);
  return copy_in_two(to, from, from->dtype, from->contiguous ? stream : source->stream, stream);
}

static bool same_places(const Array *a, const Array *b) {
  return a->address == b->address &&
         memcmp(a->strides, b->strides, (size_t)a->ndim * sizeof *a->strides) == 0;
}

static Status find_conversion(const Dtype *to, const Dtype *from, bool *converts) {
  TRY(dtype_check_parts(to, from));
  bool vectors = to->kind == DTYPE_VECTOR && from->kind == DTYPE_VECTOR && to->lanes == from->lanes;
  *converts = to != from && (vectors || (dtype_is_scalar(to) && dtype_is_scalar(from)));
  if (*converts || dtype_check_layout(to, from) == OK) return OK;
  if (to->kind == DTYPE_STRUCT && from->kind == DTYPE_STRUCT)
    return fail(ERR_USAGE, "cannot copy between these structs: %s", failure_text());
  return fail(ERR_USAGE, "cannot convert %s to %s; :reinterpret gives the same bytes another dtype",
              from->name, to->name);
}

/* The converting kernel is not tiled, so a large transposed source is first made contiguous. */
static bool should_transpose_first(const Array *to, const Array *from) {
  if (!to->contiguous || from->contiguous || to->size < 1 << 20) return false;
  Strides plan;
  strides_for_copy(&plan, to, from, 1);
  return strides_fastest_axis(&plan, FROM) != 0;
}

Status array_copy(const Array *to, const Array *from, Stream *stream) {
  TRY(array_check_live(to));
  TRY(array_check_live(from));
  bool converts;
  TRY(find_conversion(to->dtype, from->dtype, &converts));
  if (to->size == 0) return OK;
  bool local = to->buffer->context == stream->context && from->buffer->context == stream->context;
  if (!local) TRY(stream_refuse_recording(stream, "a copy between devices"));
  if (accesses_overlap(array_access(to, true), array_access(from, false))) {
    if (!converts && same_places(to, from)) return OK;
    return copy_in_two(to, from, from->dtype, stream, stream);
  }
  Strides plan;
  Rows rows;
  if (!converts && driver_can_copy(to, from, &plan, &rows))
    return copy_by_driver(to, from, &plan, &rows, stream);
  if (!local) return copy_across(to, from, stream);
  if (!converts) return copy_by_kernel(to, from, stream);
  if (should_transpose_first(to, from)) return copy_in_two(to, from, from->dtype, stream, stream);
  return convert_by_kernel(to, from, stream);
}
