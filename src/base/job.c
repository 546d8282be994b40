#include "base/job.h"

#include "base/thread.h"

#include <locale.h>
#include <string.h>
#include <unistd.h>

static struct {
  atomic_int count;
  _Atomic pid_t process;
} running;

static void work(Job *job) {
  job->run(job->data);
  job->done = true;
}

static void *work_and_count(void *job) {
  work(job);
  running.count--;
  return NULL;
}

static void await_running(void *unused) {
  (void)unused;
  while (running.count && running.process == getpid()) usleep(1000);
}

/* exit() destroys NVRTC's statics, even under a compile. A handler from atexit would run after
   those that the compile itself has made, but a thread's destructors run before them all. */
static void await_at_exit(void) {
  extern int __cxa_thread_atexit_impl(void (*)(void *), void *, void *); // NOLINT
  static _Thread_local bool is_arranged;
  if (!is_arranged) is_arranged = __cxa_thread_atexit_impl(await_running, NULL, &running) == 0;
}

static bool start_thread(Job *job) {
  /* NVRTC may set the locale to "C" while it works, which would change how Lua writes numbers. */
  if (strcmp(localeconv()->decimal_point, ".") != 0) return false;
  await_at_exit();
  if (atomic_exchange(&running.process, getpid()) != getpid()) running.count = 0;
  running.count++;
  if (thread_start(&job->thread, work_and_count, job)) return true;
  running.count--;
  return false;
}

void job_start(Job *job, void (*run)(void *data), void *data) {
  *job = (Job){.run = run, .data = data};
  if (start_thread(job))
    job->process = getpid();
  else
    work(job);
}

/* The child of a fork does not have the thread, so there the job has ended. */
bool job_has_ended(const Job *job) { return job->done || job->process != getpid(); }

bool job_finish(Job *job) {
  if (job->process == getpid()) pthread_join(job->thread, NULL);
  job->process = 0;
  return job->done;
}
