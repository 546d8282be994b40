/* The library's own threads. */
#ifndef CUDALUA_BASE_THREAD_H
#define CUDALUA_BASE_THREAD_H

#include <pthread.h>
#include <stdbool.h>

/* The new thread blocks every signal, so that the host's handlers run on the host's threads. */
bool thread_start(pthread_t *thread, void *(*run)(void *), void *data);
bool thread_start_with_stack(pthread_t *thread, size_t stack, void *(*run)(void *), void *data);

#endif
