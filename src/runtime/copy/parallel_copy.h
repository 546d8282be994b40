/* Very large copies of pageable memory. The driver stages them through pinned memory with one
   thread, which is several times slower than the bus; here several threads do it. */
#ifndef CUDALUA_RUNTIME_COPY_PARALLEL_COPY_H
#define CUDALUA_RUNTIME_COPY_PARALLEL_COPY_H

#include "runtime/stream/stream.h"

/* One run of bytes between the host and the device. */
typedef struct Transfer {
  char *host;
  CUdeviceptr device;
  size_t size;
  bool uploads;
  Stream *stream;
} Transfer;

/* The plain driver call. */
Status transfer_queue(const Transfer *transfer);

/* Does the whole transfer and sets `*staged`, unless it is too small to gain, or there are no
   threads or pinned memory for it. */
Status staging_move(const Transfer *transfer, bool *staged);

#endif
