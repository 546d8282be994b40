/* The transfer is cut into chunks, which go round a ring of pinned slots. Workers copy between the
   host's memory and the slots; only the calling thread talks to the driver. */
#include "runtime/copy/parallel_copy.h"

#include "base/thread.h"
#include "runtime/memory/buffer.h"

#include <pthread.h>
#include <string.h>

enum {
  CHUNK_SIZE = 2 << 20,
  SLOTS = 16,
  IN_FLIGHT = 4, /* slots in use by the device; the workers have the rest */
  MOST_WORKERS = SLOTS - IN_FLIGHT,
  SMALLEST_PARALLEL = SLOTS * CHUNK_SIZE /* below this, pinning the ring costs more than it saves */
};

typedef struct Ring {
  Transfer transfer;
  char *slots;
  CUevent events[SLOTS]; /* recorded after each slot's last copy by the device */
  size_t chunks;
  pthread_mutex_t lock; /* guards what follows */
  pthread_cond_t work_offered, work_done;
  size_t offered, taken; /* workers may take the chunks before `offered` */
  size_t done[SLOTS];    /* one past the last chunk that a worker finished in each slot */
  bool stopping;
} Ring;

static Status transfer_queue(const Transfer *transfer) {
  Stream *stream = transfer->stream;
  if (transfer->uploads)
    return DRIVER_CALL(stream->context, cuMemcpyHtoDAsync, transfer->device, transfer->host,
                       transfer->size, stream->handle);
  return DRIVER_CALL(stream->context, cuMemcpyDtoHAsync, transfer->host, transfer->device,
                     transfer->size, stream->handle);
}

/* The device's half of a chunk: between its slot and the array. */
static Transfer chunk_transfer(const Ring *ring, size_t chunk) {
  Transfer part = ring->transfer;
  size_t offset = chunk * CHUNK_SIZE;
  part.host = ring->slots + chunk % SLOTS * CHUNK_SIZE;
  part.device += offset;
  part.size = part.size - offset < CHUNK_SIZE ? part.size - offset : CHUNK_SIZE;
  return part;
}

static void *work(void *data) {
  Ring *ring = data;
  pthread_mutex_lock(&ring->lock);
  while (!ring->stopping) {
    if (ring->taken == ring->offered) {
      pthread_cond_wait(&ring->work_offered, &ring->lock);
      continue;
    }
    size_t chunk = ring->taken++;
    pthread_mutex_unlock(&ring->lock);
    Transfer part = chunk_transfer(ring, chunk);
    char *host = ring->transfer.host + chunk * CHUNK_SIZE;
    memcpy(part.uploads ? part.host : host, part.uploads ? host : part.host, part.size);
    pthread_mutex_lock(&ring->lock);
    ring->done[chunk % SLOTS] = chunk + 1;
    pthread_cond_signal(&ring->work_done);
  }
  pthread_mutex_unlock(&ring->lock);
  return NULL;
}

static void offer_chunk(Ring *ring) {
  pthread_mutex_lock(&ring->lock);
  if (ring->offered < ring->chunks) ring->offered++;
  pthread_mutex_unlock(&ring->lock);
  pthread_cond_signal(&ring->work_offered);
}

static void await_worker(Ring *ring, size_t chunk) {
  pthread_mutex_lock(&ring->lock);
  while (ring->done[chunk % SLOTS] <= chunk) pthread_cond_wait(&ring->work_done, &ring->lock);
  pthread_mutex_unlock(&ring->lock);
}

static Status queue_chunk(Ring *ring, size_t chunk) {
  Transfer part = chunk_transfer(ring, chunk);
  TRY(transfer_queue(&part));
  return DRIVER_CALL(part.stream->context, cuEventRecord, ring->events[chunk % SLOTS],
                     part.stream->handle);
}

/* When the device has finished a chunk, a worker gets its slot: to refill it in an upload, or to
   empty it in a download. */
static Status drive(Ring *ring) {
  bool uploads = ring->transfer.uploads;
  for (int slot = 0; uploads && slot < SLOTS; slot++) offer_chunk(ring);
  for (size_t chunk = 0; chunk < ring->chunks + IN_FLIGHT; chunk++) {
    if (chunk >= IN_FLIGHT) {
      TRY(DRIVER_CALL(ring->transfer.stream->context, cuEventSynchronize,
                      ring->events[(chunk - IN_FLIGHT) % SLOTS]));
      offer_chunk(ring);
    }
    if (chunk >= ring->chunks) continue;
    if (uploads || chunk >= SLOTS) await_worker(ring, uploads ? chunk : chunk - SLOTS);
    TRY(queue_chunk(ring, chunk));
  }
  for (size_t chunk = ring->chunks - SLOTS; chunk < ring->chunks; chunk++)
    await_worker(ring, chunk);
  return OK;
}

static Status run_workers(Ring *ring) {
  int wanted = ring->transfer.stream->context->runtime->settings.copy_threads;
  pthread_t workers[MOST_WORKERS];
  int started = 0;
  while (started < wanted && started < MOST_WORKERS && thread_start(&workers[started], work, ring))
    started++;
  Status status = started ? drive(ring) : transfer_queue(&ring->transfer);
  pthread_mutex_lock(&ring->lock);
  ring->stopping = true;
  pthread_mutex_unlock(&ring->lock);
  pthread_cond_broadcast(&ring->work_offered);
  while (started > 0) pthread_join(workers[--started], NULL);
  return status;
}

static Status run_ring(const Transfer *transfer, const Access *slots) {
  Context *context = transfer->stream->context;
  Ring ring = {.transfer = *transfer,
               .slots = (char *)slots->address,
               .chunks = (transfer->size + CHUNK_SIZE - 1) / CHUNK_SIZE,
               .lock = PTHREAD_MUTEX_INITIALIZER,
               .work_offered = PTHREAD_COND_INITIALIZER,
               .work_done = PTHREAD_COND_INITIALIZER};
  TRY(buffer_wait(slots));
  TRY(buffer_order(slots, transfer->stream));
  Status status = OK;
  int made = 0;
  while (made < SLOTS && status == OK) {
    status = DRIVER_CALL(context, cuEventCreate, &ring.events[made], CU_EVENT_DISABLE_TIMING);
    if (status == OK) made++;
  }
  if (status == OK) status = run_workers(&ring);
  while (made > 0) (void)DRIVER_CALL(context, cuEventDestroy, ring.events[--made]);
  return status;
}

Status transfer_run(const Transfer *transfer) {
  Context *context = transfer->stream->context;
  Buffer *slots = NULL;
  if (transfer->size < SMALLEST_PARALLEL || context->runtime->settings.copy_threads < 2 ||
      buffer_create(context, MEMORY_PINNED, (size_t)SLOTS * CHUNK_SIZE, transfer->stream, &slots) !=
          OK)
    return transfer_queue(transfer);
  Access access = buffer_access(slots, true);
  Status status = run_ring(transfer, &access);
  buffer_release(slots);
  return status;
}
