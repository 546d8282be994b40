#include "runtime/ops/program.h"

#include <string.h>

Status job_begin(Job *job, Program *program, int kernel, Stream *stream, const CallerLine *caller) {
  Function *function = program->functions[kernel];
  if (!function || function->context != stream->context) {
    TRY(kernel_function(program->kernels[kernel], stream->context, &function));
    program->functions[kernel] = function;
  }
  job->launch = (Launch){.kernel = program->kernels[kernel],
                         .function = function,
                         .stream = stream,
                         .params = job->parameters,
                         .accesses = job->accesses,
                         .accesses_complete = true,
                         .caller = caller};
  return OK;
}

Status job_begin_work(Job *job, const Work *work, int kernel) {
  TRY(job_begin(job, work->program, kernel, work->stream, work->caller));
  uint64_t *words = job_parameter(job, 0);
  for (int slot = 0; slot <= work->program->operand_count; slot++) {
    const Array *array = work->arrays[slot];
    words[slot] = array ? array->address : work->scalars[slot];
    if (array) job_access(job, array_access(array, slot == 0));
  }
  return job_extra(job, 1, work->extra);
}

Status job_extra(Job *job, int position, const Extra *extra) {
  size_t size = job->launch.kernel->info->params[position].size;
  if (!extra) {
    memset(job_parameter(job, position), 0, size);
    return OK;
  }
  job->launch.accesses_complete = false;
  job->launch.checked = job->launch.stream->context->runtime->settings.checked;
  if (size > EXTRA_MAX_BYTES)
    return fail(ERR_USAGE, "the function captures more than %d bytes of values", EXTRA_MAX_BYTES);
  memcpy(job_parameter(job, position), extra->bytes, size);
  for (int i = 0; i < extra->access_count; i++) job_access(job, extra->accesses[i]);
  return OK;
}

Status job_run(Job *job, int64_t blocks, int threads) {
  if (blocks == 0) return OK;
  if (blocks > INT32_MAX)
    return fail(ERR_USAGE, "%s: the work needs %lld blocks, and one launch has at most %d",
                job->launch.kernel->label, (long long)blocks, INT32_MAX);
  job->launch.geometry = (Geometry){{(unsigned)blocks, 1, 1}, {(unsigned)threads, 1, 1}, 0};
  return launch_run(&job->launch);
}

Status work_prepare(const Work *work) {
  TRY(array_check_live(work->arrays[0]));
  for (int slot = 1; slot <= work->program->operand_count; slot++)
    if (work->arrays[slot]) TRY(array_check_live(work->arrays[slot]));
  if (!work->arrays[0]->buffer->readers) return OK;
  Access access = array_access(work->arrays[0], true);
  return buffer_before_write(&access, work->stream);
}

/* An array's stride along one of the `ndim` axes that it is broadcast to. */
static int64_t broadcast_stride(const Array *array, int ndim, int axis) {
  int own = axis - (ndim - array->ndim);
  return own < 0 || array->shape[own] == 1 ? 0 : array->strides[own];
}

StrideAxis work_axis(const Work *work, int axis) {
  StrideAxis result = {.extent = work->shape[axis]};
  for (int slot = 1; slot <= work->program->operand_count; slot++)
    if (work->arrays[slot])
      result.strides[slot] = broadcast_stride(work->arrays[slot], work->ndim, axis);
  return result;
}

static bool has_same_places(const Work *work, const Array *input) {
  const Array *out = work->arrays[0];
  if (input->address != out->address || input->dtype->size != out->dtype->size) return false;
  for (int axis = 0; axis < work->ndim; axis++)
    if (broadcast_stride(input, work->ndim, axis) != broadcast_stride(out, work->ndim, axis))
      return false;
  return true;
}

bool work_overlaps(const Work *work, bool in_place) {
  Access out = array_access(work->arrays[0], true);
  for (int slot = 1; slot <= work->program->operand_count; slot++) {
    const Array *input = work->arrays[slot];
    if (input && accesses_overlap(out, array_access(input, false)) &&
        !(in_place && has_same_places(work, input)))
      return true;
  }
  for (int i = 0; work->extra && i < work->extra->access_count; i++)
    if (accesses_overlap(out, work->extra->accesses[i])) return true;
  return false;
}

Status work_run_apart(const Work *work, Status (*run)(const Work *work, const void *data),
                      const void *data) {
  const Array *out = work->arrays[0];
  Array between;
  TRY(array_create(&between, work->stream, out->dtype, out->ndim, out->shape, MEMORY_DEVICE));
  Work apart = *work;
  apart.arrays[0] = &between;
  Status status = run(&apart, data);
  if (status == OK) status = array_copy(out, &between, work->stream);
  array_release(&between);
  return status;
}
