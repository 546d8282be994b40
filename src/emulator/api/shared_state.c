#include "emulator/api/shared_state.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

Machine machine = {.memory = (size_t)2 << 30};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t progress;

#define EMULATED(name) .name = emu_##name,
static const Driver table = {.emulated = true,
                             .event_elapsed = emu_cuEventElapsedTime,
                             .prefetch = emu_cuMemPrefetchAsync,
                             .context_create = emu_cuCtxCreate,
                             .context_destroy = emu_cuCtxDestroy,
                             .watch_next_launch = emu_watch_next_launch,
                             .collect_hazards = emu_collect_hazards,
                             DRIVER_FUNCTIONS(EMULATED)};

void machine_lock(void) { pthread_mutex_lock(&lock); }
void machine_unlock(void) { pthread_mutex_unlock(&lock); }
void machine_notify(void) { pthread_cond_broadcast(&progress); }

void machine_wait(void) {
  enum { MILLISECOND = 1000000, SECOND = 1000 * MILLISECOND };
  struct timespec until;
  clock_gettime(CLOCK_MONOTONIC, &until);
  until.tv_nsec += MILLISECOND;
  until.tv_sec += until.tv_nsec / SECOND;
  until.tv_nsec %= SECOND;
  pthread_cond_timedwait(&progress, &lock, &until);
}

void owned_add(Owned *owned, CUcontext context, Resource kind, void (*destroy)(Owned *)) {
  *owned = (Owned){NULL, context->owned[kind], context, kind, destroy};
  if (owned->next) owned->next->previous = owned;
  context->owned[kind] = owned;
  machine.census.live[kind]++;
}

void owned_destroy(Owned *owned) {
  *(owned->previous ? &owned->previous->next : &owned->context->owned[owned->kind]) = owned->next;
  if (owned->next) owned->next->previous = owned->previous;
  owned->context = NULL;
  machine.census.live[owned->kind]--;
  owned->destroy(owned);
}

Call call_begin(const char *name, bool needs_context) {
  machine_lock();
  machine.census.calls++;
  CUcontext current = emulated_current_context();
  Call call = {current && current->alive ? current : NULL, CUDA_SUCCESS};
  if (machine.intercept) call.result = machine.intercept(name, call.context);
  if (call.result || !needs_context) return call;
  if (call.context)
    call.result = call.context->sticky;
  else
    call.result = current ? CUDA_ERROR_CONTEXT_IS_DESTROYED : CUDA_ERROR_INVALID_CONTEXT;
  return call;
}

void call_end(const Call *call) {
  (void)call;
  machine_unlock();
}

static Status start_machine(void) {
  const char *text = getenv("CUDALUA_EMULATOR_DEVICES");
  if (!text || !*text) text = "1";
  char *end;
  long count = strtol(text, &end, 10);
  if (*end || count < 1 || count > EMULATOR_MAX_DEVICES)
    return fail(ERR_USAGE, "CUDALUA_EMULATOR_DEVICES must be a number from 1 to %d, got \"%.40s\"",
                EMULATOR_MAX_DEVICES, text);
  pthread_condattr_t attributes;
  pthread_condattr_init(&attributes);
  pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
  pthread_cond_init(&progress, &attributes);
  pthread_condattr_destroy(&attributes);
  machine.device_count = (int)count;
  return OK;
}

Status emulator_open(const Driver **driver) {
  machine_lock();
  Status status = machine.device_count ? OK : start_machine();
  machine_unlock();
  if (status == OK) *driver = &table;
  return status;
}
