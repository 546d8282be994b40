/* The transfer is cut into chunks, which go round a ring of pinned slots. Workers copy between the
   slots and the host's memory or a file; only the calling thread talks to the driver. */
#include "runtime/copy/parallel_copy.h"

#include "base/file.h"
#include "base/thread.h"
#include "runtime/stream/profile.h"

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
  FileUpload file; /* the source and the targets, if the transfer has no `host` */
  size_t filled;   /* bytes of the first of `file.arrays` that are queued */
  bool ran;        /* false if the transfer is still to be made in another way */
  char *slots;
  CUevent events[SLOTS]; /* recorded after each slot's last copy by the device */
  size_t chunks;
  pthread_mutex_t lock; /* guards what follows */
  pthread_cond_t work_offered, work_done;
  size_t offered, taken; /* workers may take the chunks before `offered` */
  size_t done[SLOTS];    /* one past the last chunk that a worker finished in each slot */
  bool stopping;
  bool read_failed;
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

/* The host's half. False if the file cannot be read. */
static bool copy_chunk(const Ring *ring, size_t chunk) {
  Transfer part = chunk_transfer(ring, chunk);
  if (ring->transfer.host) {
    char *host = ring->transfer.host + chunk * CHUNK_SIZE;
    memcpy(part.uploads ? part.host : host, part.uploads ? host : part.host, part.size);
    return true;
  }
  off_t offset = ring->file.offset + (off_t)(chunk * CHUNK_SIZE);
  return file_read_at(ring->file.descriptor, part.host, part.size, offset) == (ssize_t)part.size;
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
    bool copied = copy_chunk(ring, chunk);
    pthread_mutex_lock(&ring->lock);
    if (!copied) ring->read_failed = true;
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

/* A chunk of a file may end one array and start others. */
static Status queue_into_arrays(Ring *ring, Transfer part) {
  for (size_t left = part.size; left > 0; left -= part.size, part.host += part.size) {
    while (ring->filled == array_bytes(*ring->file.arrays)) ring->file.arrays++, ring->filled = 0;
    size_t room = array_bytes(*ring->file.arrays) - ring->filled;
    part.device = (*ring->file.arrays)->address + ring->filled;
    part.size = room < left ? room : left;
    ring->filled += part.size;
    TRY(transfer_queue(&part));
  }
  return OK;
}

static Status queue_chunk(Ring *ring, size_t chunk) {
  Transfer part = chunk_transfer(ring, chunk);
  TRY(ring->transfer.host ? transfer_queue(&part) : queue_into_arrays(ring, part));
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
  ring->ran = started > 0;
  Status status = ring->ran ? drive(ring) : OK;
  pthread_mutex_lock(&ring->lock);
  ring->stopping = true;
  pthread_mutex_unlock(&ring->lock);
  pthread_cond_broadcast(&ring->work_offered);
  while (started > 0) pthread_join(workers[--started], NULL);
  return status;
}

static Status run_ring(Ring *ring, const Access *slots) {
  Context *context = ring->transfer.stream->context;
  ring->slots = (char *)slots->address;
  ring->chunks = (ring->transfer.size + CHUNK_SIZE - 1) / CHUNK_SIZE;
  TRY(buffer_wait(slots));
  TRY(buffer_order(slots, ring->transfer.stream));
  Status status = OK;
  int made = 0;
  while (made < SLOTS && status == OK) {
    status = DRIVER_CALL(context, cuEventCreate, &ring->events[made], CU_EVENT_DISABLE_TIMING);
    if (status == OK) made++;
  }
  if (status == OK) status = run_workers(ring);
  while (made > 0) (void)DRIVER_CALL(context, cuEventDestroy, ring->events[--made]);
  return status;
}

static bool is_worth_threads(const Transfer *transfer) {
  return transfer->size >= SMALLEST_PARALLEL &&
         transfer->stream->context->runtime->settings.copy_threads > 1;
}

/* Sets `ran` only if threads and pinned memory could be had, and any file could be read. */
static Status try_ring(const Transfer *transfer, FileUpload file, bool *ran) {
  Ring ring = {.transfer = *transfer,
               .file = file,
               .lock = PTHREAD_MUTEX_INITIALIZER,
               .work_offered = PTHREAD_COND_INITIALIZER,
               .work_done = PTHREAD_COND_INITIALIZER};
  Buffer *slots = NULL;
  if (buffer_create(transfer->stream->context, MEMORY_PINNED, (size_t)SLOTS * CHUNK_SIZE,
                    transfer->stream, &slots) != OK)
    return OK;
  Access access = buffer_access(slots, true);
  Status status = run_ring(&ring, &access);
  buffer_release(slots);
  *ran = ring.ran && !ring.read_failed;
  return status;
}

Status transfer_run(const Transfer *transfer) {
  bool ran = false;
  if (is_worth_threads(transfer)) TRY(try_ring(transfer, (FileUpload){0}, &ran));
  return ran ? OK : transfer_queue(transfer);
}

static Status order_arrays(const FileUpload *file, Stream *stream) {
  for (size_t i = 0; i < file->count; i++) TRY(array_order(file->arrays[i], true, stream));
  return OK;
}

Status transfer_file(const FileUpload *file, Stream *stream, bool *ran) {
  Transfer transfer = {.uploads = true, .stream = stream};
  for (size_t i = 0; i < file->count; i++) transfer.size += array_bytes(file->arrays[i]);
  *ran = false;
  if (!is_worth_threads(&transfer)) return OK;
  TRY(stream_refuse_recording(stream, "loading a file"));
  TRY(order_arrays(file, stream));
  TRY(profile_begin(stream, "copy to device"));
  Status status = try_ring(&transfer, *file, ran);
  if (status == OK) status = profile_end(stream);
  Status waited = stream_drain(stream); /* the ring may have undone the ordering above */
  return status != OK ? status : waited;
}
