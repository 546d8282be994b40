#include "base/thread.h"

#include <signal.h>

bool thread_start_with_stack(pthread_t *thread, size_t stack, void *(*run)(void *), void *data) {
  pthread_attr_t attributes;
  if (pthread_attr_init(&attributes)) return false;
  sigset_t all, old;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &old);
  bool started = (!stack || pthread_attr_setstacksize(&attributes, stack) == 0) &&
                 pthread_create(thread, &attributes, run, data) == 0;
  pthread_sigmask(SIG_SETMASK, &old, NULL);
  pthread_attr_destroy(&attributes);
  return started;
}

bool thread_start(pthread_t *thread, void *(*run)(void *), void *data) {
  return thread_start_with_stack(thread, 0, run, data);
}
