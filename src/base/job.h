/* Long work in NVIDIA's compilers, on a thread of its own. */
#ifndef CUDALUA_BASE_JOB_H
#define CUDALUA_BASE_JOB_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/types.h>

/* It starts as {0}. */
typedef struct Job {
  void (*run)(void *data);
  void *data;
  atomic_bool done;
  pid_t process; /* the one in which `thread` runs; 0 if there is no thread */
  pthread_t thread;
} Job;

/* Where no thread can be had, the work is done before this returns. */
void job_start(Job *job, void (*run)(void *data), void *data);

/* True if job_finish would not wait. */
bool job_has_ended(const Job *job);

/* Waits. False if the work was not done: it was never started, or the process forked meanwhile. */
bool job_finish(Job *job);

#endif
