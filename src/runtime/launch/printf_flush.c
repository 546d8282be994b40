#include "runtime/launch/printf_flush.h"

#include "driver/driver.h"

#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Context *printers;

/* Other threads may still be using these contexts, so this reads only what never changes. */
static void flush_printers(void) {
  if (driver_forked) return;
  pthread_mutex_lock(&lock);
  for (const Context *context = printers; context; context = context->next_printer) {
    CUcontext popped;
    if (context->driver->cuCtxPushCurrent(context->handle) != CUDA_SUCCESS) continue;
    context->driver->cuCtxSynchronize();
    context->driver->cuCtxPopCurrent(&popped);
  }
  pthread_mutex_unlock(&lock);
}

/* Exit handlers run in reverse order. Ours is set after the driver's, so the driver still works. */
static void hook_exit(void) { atexit(flush_printers); }

void printing_begin(Context *context) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (context->printing || driver_forked) return;
  pthread_once(&once, hook_exit);
  pthread_mutex_lock(&lock);
  context->printing = true;
  context->next_printer = printers;
  printers = context;
  pthread_mutex_unlock(&lock);
}

void printing_end(Context *context) {
  if (!context->printing || driver_forked) return;
  pthread_mutex_lock(&lock);
  Context **link = &printers;
  while (*link != context) link = &(*link)->next_printer;
  *link = context->next_printer;
  pthread_mutex_unlock(&lock);
}
