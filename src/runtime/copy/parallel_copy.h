/* Very large copies of pageable memory. The driver stages them through pinned memory with one
   thread, which is several times slower than the bus; here several threads do it. */
#ifndef CUDALUA_RUNTIME_COPY_PARALLEL_COPY_H
#define CUDALUA_RUNTIME_COPY_PARALLEL_COPY_H

#include "runtime/array/array.h"

#include <sys/types.h>

/* One run of bytes between the host and the device. */
typedef struct Transfer {
  char *host;
  CUdeviceptr device;
  size_t size;
  bool uploads;
  Stream *stream;
} Transfer;

/* Uses the threads if the transfer is large enough to gain, and threads and pinned memory can be
   had. Otherwise it queues one ordinary driver copy. */
Status transfer_run(const Transfer *transfer);

/* Bytes of a file from `offset` on, which fill contiguous device arrays one after another. */
typedef struct FileUpload {
  int descriptor;
  off_t offset;
  const Array *const *arrays;
  size_t count;
} FileUpload;

/* The same threads read the file. Where they would not gain, or a read fails, `ran` is false and
   the caller must read it in the ordinary way, which also finds the cause. */
Status transfer_file(const FileUpload *file, Stream *stream, bool *ran);

#endif
