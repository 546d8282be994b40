#include "compiler/nvrtc/compile_thread.h"

#include "base/memory.h"
#include "base/thread.h"

#include <locale.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>

enum { LARGEST_STACK = 256 << 20, SMALLEST_STACK = 8 << 20 }; /* only what is used takes memory */

/* If no thread can be started, the work runs on the caller's stack, which is enough for most
   code. */
static void run_on_large_stack(void *(*work)(void *), void *data) {
  pthread_t thread;
  for (size_t stack = LARGEST_STACK; stack >= SMALLEST_STACK; stack /= 2) {
    if (!thread_start_with_stack(&thread, stack, work, data)) continue;
    pthread_join(thread, NULL);
    return;
  }
  locale_t own = uselocale((locale_t)0);
  work(data);
  uselocale(own);
}

/* Runs that must restore the locale hold a lock, or one could save the locale that another had
   set. */
Status run_isolated(void *(*work)(void *), void *data) {
  static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&turn);
  char *locale = mem_strdup(setlocale(LC_ALL, NULL));
  bool restores = locale && strcmp(locale, "C") != 0;
  if (!restores) pthread_mutex_unlock(&turn);
  if (!locale) return ERR_HOST_MEMORY;
  run_on_large_stack(work, data);
  if (restores) {
    if (strcmp(locale, setlocale(LC_ALL, NULL)) != 0) setlocale(LC_ALL, locale);
    pthread_mutex_unlock(&turn);
  }
  mem_free(locale);
  return OK;
}
