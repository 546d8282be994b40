#include "runtime/stream/capture.h"

#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct Held {
  void *thing;
  void (*release)(void *thing);
} Held;

typedef struct Hook {
  ReplayHook *run;
  void *data;
  bool before;
} Hook;

struct Recording {
  Access *accesses; /* each holds a pin */
  size_t access_count, access_capacity;
  Held *held;
  size_t held_count, held_capacity;
  Hook *hooks;
  size_t hook_count, hook_capacity;
  Attachment *attachments;
};

Status recording_create(Recording **out) {
  *out = mem_zalloc(1, sizeof **out);
  return *out ? OK : ERR_HOST_MEMORY;
}

void recording_free(Recording *recording) {
  if (!recording) return;
  attachments_close(&recording->attachments);
  for (size_t i = 0; i < recording->access_count; i++) buffer_unpin(recording->accesses[i].buffer);
  for (size_t i = 0; i < recording->held_count; i++)
    recording->held[i].release(recording->held[i].thing);
  mem_free(recording->accesses);
  mem_free(recording->held);
  mem_free(recording->hooks);
  mem_free(recording);
}

Status recording_use(Recording *recording, const Access *access) {
  TRY(mem_reserve(&recording->accesses, &recording->access_capacity, recording->access_count + 1,
                  sizeof(Access)));
  buffer_pin(access->buffer);
  recording->accesses[recording->access_count++] = (Access){.buffer = access->buffer,
                                                            .address = access->address,
                                                            .size = access->size,
                                                            .writes = access->writes};
  return OK;
}

Status recording_hold(Recording *recording, void *thing, void (*release)(void *thing)) {
  Status status = mem_reserve(&recording->held, &recording->held_capacity,
                              recording->held_count + 1, sizeof(Held));
  if (status == OK)
    recording->held[recording->held_count++] = (Held){thing, release};
  else
    release(thing);
  return status;
}

static Status add_hook(Recording *recording, Hook hook) {
  TRY(mem_reserve(&recording->hooks, &recording->hook_capacity, recording->hook_count + 1,
                  sizeof(Hook)));
  recording->hooks[recording->hook_count++] = hook;
  return OK;
}

Status recording_before_replay(Recording *recording, ReplayHook *hook, void *data) {
  return add_hook(recording, (Hook){hook, data, true});
}

Status recording_after_replay(Recording *recording, ReplayHook *hook, void *data) {
  return add_hook(recording, (Hook){hook, data, false});
}

Attachment **recording_attachments(Recording *recording) { return &recording->attachments; }

static int compare_accesses(const void *first, const void *second) {
  const Access *a = first, *b = second;
  if (a->buffer != b->buffer) return (uintptr_t)a->buffer < (uintptr_t)b->buffer ? -1 : 1;
  if (a->writes != b->writes) return a->writes ? -1 : 1;
  return (a->address > b->address) - (a->address < b->address);
}

/* `next` sorts after `kept`. */
static bool absorb(Access *kept, const Access *next) {
  if (kept->buffer != next->buffer) return false;
  CUdeviceptr end = kept->address + kept->size, next_end = next->address + next->size;
  if (kept->writes != next->writes) return kept->address <= next->address && next_end <= end;
  if (next->address > end) return false;
  if (next_end > end) kept->size = next_end - kept->address;
  return true;
}

void recording_finish(Recording *recording) {
  if (!recording->access_count) return;
  Access *accesses = recording->accesses;
  qsort(accesses, recording->access_count, sizeof(Access), compare_accesses);
  size_t kept = 1;
  for (size_t i = 1; i < recording->access_count; i++) {
    if (absorb(&accesses[kept - 1], &accesses[i]))
      buffer_unpin(accesses[i].buffer);
    else
      accesses[kept++] = accesses[i];
  }
  recording->access_count = kept;
}

Status recording_begin_replay(const Recording *recording, Stream *stream) {
  for (size_t i = 0; i < recording->access_count; i++)
    TRY(buffer_order_pinned(&recording->accesses[i], stream));
  for (size_t i = 0; i < recording->hook_count; i++)
    if (recording->hooks[i].before) TRY(recording->hooks[i].run(recording->hooks[i].data, stream));
  return OK;
}

Status recording_end_replay(const Recording *recording, Stream *stream) {
  Status first = OK;
  char message[2 * FAULT_TEXT_SIZE];
  for (size_t i = 0; i < recording->hook_count; i++) {
    const Hook *hook = &recording->hooks[i];
    Status status = hook->before ? OK : hook->run(hook->data, stream);
    if (status == OK || first != OK) continue;
    first = status;
    snprintf(message, sizeof message, "%s", failure_text());
  }
  return first == OK ? OK : fail(first, "%s", message);
}
