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

/* Uses the threads if the transfer is large enough to gain, and threads and pinned memory can be
   had. Otherwise it queues one ordinary driver copy. */
Status transfer_run(const Transfer *transfer);

#endif
