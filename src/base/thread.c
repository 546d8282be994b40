#include "base/thread.h"

#include <signal.h>

static bool start(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                  void *data) {
  sigset_t all, old;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &old);
  bool started = pthread_create(thread, attributes, run, data) == 0;
  pthread_sigmask(SIG_SETMASK, &old, NULL);
  return started;
}

bool thread_start(pthread_t *thread, void *(*run)(void *), void *data) {
  return start(thread, NULL, run, data);
}

bool thread_start_with_stack(pthread_t *thread, size_t stack, void *(*run)(void *), void *data) {
  pthread_attr_t attributes;
  if (pthread_attr_init(&attributes)) return false;
  bool started =
      !pthread_attr_setstacksize(&attributes, stack) && start(thread, &attributes, run, data);
  pthread_attr_destroy(&attributes);
  return started;
}
