#include "emulator/api/queue.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/thread.h"

#include <math.h>

enum { QUEUE_DEPTH = 1024 };

static uint64_t last_serial;

void *work_new(size_t size, CUresult (*run)(const Work *, CUstream, bool), void (*drop)(Work *)) {
  Work *work = mem_zalloc(1, size);
  if (work) *work = (Work){.run = run, .drop = drop};
  return work;
}

static void work_free(Work *work) {
  if (work->drop) work->drop(work);
  mem_free(work);
}

static void append(WorkList *list, Work *work) {
  work->serial = ++last_serial;
  work->queued_at = clock_seconds();
  *(list->first ? &list->last->next : &list->first) = work;
  list->last = work;
  list->length++;
}

static void drop_first(WorkList *list) {
  Work *work = list->first;
  list->first = work->next;
  list->length--;
  work_free(work);
}

void work_list_free(WorkList *list) {
  while (list->first) drop_first(list);
}

CUstream queue_new(CUcontext context, bool blocking) {
  CUstream stream = mem_alloc(sizeof *stream);
  if (stream)
    *stream = (struct CUstream_st){.context = context, .references = 1, .blocking = blocking};
  return stream;
}

CUstream queue_retain(CUstream stream) {
  stream->references++;
  return stream;
}

void queue_release(CUstream stream) {
  if (!stream || --stream->references) return;
  work_list_free(&stream->queue);
  work_list_free(&stream->captured);
  mem_free(stream);
}

CUresult queue_resolve(CUcontext context, CUstream handle, CUstream *stream) {
  bool implicit = !handle || handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD;
  if (!implicit && handle->owned.context != context) return CUDA_ERROR_INVALID_HANDLE;
  *stream = implicit ? context->legacy : handle;
  return CUDA_SUCCESS;
}

CUresult queue_refuse_capture(CUstream stream) {
  if (!stream->capturing) return CUDA_SUCCESS;
  stream->spoiled = true;
  return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

uint64_t queue_last_serial(void) { return last_serial; }

bool queue_has_run(CUstream stream, uint64_t serial) {
  return !stream->queue.first || stream->queue.first->serial > serial;
}

typedef struct Wait {
  Work work;
  CUstream other;
  uint64_t serial;
} Wait;

/* A wait is always for earlier work, so waits can form no cycle. */
static CUresult run_wait(const Work *work, CUstream stream, bool asker) {
  const Wait *wait = (const Wait *)work;
  stream->awaited = wait->other;
  queue_run(wait->other, wait->serial, asker);
  stream->awaited = NULL;
  stream->clock = fmax(stream->clock, wait->other->clock);
  return CUDA_SUCCESS;
}

static void drop_wait(Work *work) { queue_release(((Wait *)work)->other); }

CUresult queue_add_wait(CUstream stream, CUstream other, uint64_t serial) {
  if (stream == other || queue_has_run(other, serial)) return CUDA_SUCCESS;
  Wait *wait = work_new(sizeof *wait, run_wait, drop_wait);
  if (!wait) return CUDA_ERROR_OUT_OF_MEMORY;
  wait->other = queue_retain(other);
  wait->serial = serial;
  append(&stream->queue, &wait->work);
  return CUDA_SUCCESS;
}

CUresult queue_take_turn(CUstream stream) {
  CUcontext context = stream->context;
  if (stream->blocking) return queue_add_wait(stream, context->legacy, last_serial);
  if (stream != context->legacy) return CUDA_SUCCESS;
  for (Owned *owned = context->owned[RESOURCE_STREAM]; owned; owned = owned->next) {
    CUstream other = (CUstream)owned;
    if (!other->blocking) continue;
    if (queue_refuse_capture(other)) return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    CHECK(queue_add_wait(stream, other, last_serial));
  }
  return CUDA_SUCCESS;
}

CUresult queue_add(CUstream stream, Work *work) {
  while (stream->queue.length >= QUEUE_DEPTH) queue_run(stream, stream->queue.first->serial, true);
  CUresult result = stream->spoiled     ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED
                    : stream->capturing ? CUDA_SUCCESS
                                        : queue_take_turn(stream);
  if (result != CUDA_SUCCESS) {
    work_free(work);
    return result;
  }
  append(stream->capturing ? &stream->captured : &stream->queue, work);
  return CUDA_SUCCESS;
}

bool queue_interrupted(CUstream stream, bool asker) {
  /* Two streams may have moved on to wait for each other's earlier work, so bound the walk. */
  for (long hops = machine.census.live[RESOURCE_STREAM]; stream->awaited && hops >= 0; hops--)
    stream = stream->awaited;
  const AllowedRanges *watch = stream->watch;
  if (watch && watch->interrupted && !stream->interrupted &&
      (asker || pthread_equal(stream->launcher, pthread_self())))
    stream->interrupted = watch->interrupted(watch->interrupt_data);
  return stream->interrupted;
}

static void run_first(CUstream stream, bool asker) {
  CUcontext context = stream->context;
  const Work *work = stream->queue.first;
  stream->running = true;
  stream->clock = fmax(stream->clock, work->queued_at);
  double start = clock_seconds();
  CUresult result = context->sticky ? CUDA_SUCCESS : work->run(work, stream, asker);
  if (!context->sticky) context->sticky = result;
  if (work->run != run_wait) stream->clock += clock_seconds() - start;
  stream->running = false;
  drop_first(&stream->queue);
  machine_notify();
}

void queue_run(CUstream stream, uint64_t serial, bool asker) {
  queue_retain(stream);
  while (!queue_has_run(stream, serial)) {
    if (stream->running) {
      queue_interrupted(stream, asker);
      machine_wait();
    } else {
      run_first(stream, asker);
    }
  }
  queue_release(stream);
}

static CUstream find_unfinished(CUcontext context, uint64_t serial) {
  for (Owned *owned = context->owned[RESOURCE_STREAM]; owned; owned = owned->next)
    if (!queue_has_run((CUstream)owned, serial)) return (CUstream)owned;
  return context->legacy && !queue_has_run(context->legacy, serial) ? context->legacy : NULL;
}

void queue_run_context(CUcontext context) {
  uint64_t serial = last_serial;
  for (CUstream stream; (stream = find_unfinished(context, serial));)
    queue_run(stream, serial, false);
}

static void *run_polled(void *data) {
  CUstream stream = data;
  machine_lock();
  while (!queue_has_run(stream, stream->polled)) queue_run(stream, stream->polled, false);
  stream->polled = 0;
  queue_release(stream);
  machine_unlock();
  return NULL;
}

static bool start_thread(CUstream stream) {
  pthread_t thread;
  if (!thread_start(&thread, run_polled, stream)) return false;
  pthread_detach(thread);
  queue_retain(stream);
  return true;
}

bool queue_poll(CUstream stream, uint64_t serial) {
  if (queue_has_run(stream, serial)) return true;
  if (stream->polled) queue_interrupted(stream, true);
  if (serial <= stream->polled)
    machine_wait();
  else if (stream->polled || start_thread(stream))
    stream->polled = serial;
  else
    queue_run(stream, serial, true);
  return queue_has_run(stream, serial);
}
