#include "runtime/stream/profile.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

enum { RING_SIZE = 1024 };

typedef struct Timing {
  Event start, end;
  size_t row;
} Timing;

static Status find_row(Profiler *profiler, const char *name, size_t *row) {
  for (*row = 0; *row < profiler->row_count; ++*row)
    if (strcmp(profiler->rows[*row].name, name) == 0) return OK;
  TRY(mem_reserve(&profiler->rows, &profiler->row_capacity, *row + 1, sizeof(ProfileRow)));
  char *copy = mem_strdup(name);
  if (!copy) return ERR_HOST_MEMORY;
  profiler->rows[profiler->row_count++] = (ProfileRow){copy, 0, 0};
  return OK;
}

static Status read_oldest(Profiler *profiler) {
  const Timing *timing = &profiler->timings[profiler->read % RING_SIZE];
  double seconds = 0;
  TRY(event_elapsed(&timing->start, &timing->end, &seconds));
  profiler->rows[timing->row].calls++;
  profiler->rows[timing->row].seconds += seconds;
  profiler->read++;
  return OK;
}

Status profile_begin(Stream *stream, const char *name) {
  Profiler *profiler = stream->context->runtime->profiler;
  if (!profiler || stream->recording) return OK;
  profiler->open = false;
  if (!profiler->timings) profiler->timings = mem_zalloc(RING_SIZE, sizeof(Timing));
  if (!profiler->timings) return ERR_HOST_MEMORY;
  if (profiler->ended - profiler->read == RING_SIZE) TRY(read_oldest(profiler));
  Timing *timing = &profiler->timings[profiler->ended % RING_SIZE];
  TRY(find_row(profiler, name, &timing->row));
  TRY(event_prepare(&timing->end, stream->context));
  TRY(event_record(&timing->start, stream));
  profiler->open = true;
  return OK;
}

Status profile_end(Stream *stream) {
  Profiler *profiler = stream->context->runtime->profiler;
  if (!profiler || !profiler->open) return OK;
  profiler->open = false;
  /* Never ERR_DEVICE_MEMORY, after which the caller would queue the work a second time. */
  if (event_record(&profiler->timings[profiler->ended % RING_SIZE].end, stream) != OK)
    return ERR_DRIVER;
  profiler->ended++;
  return OK;
}

static int compare_rows(const void *first, const void *second) {
  const ProfileRow *a = first, *b = second;
  if (a->seconds != b->seconds) return a->seconds > b->seconds ? -1 : 1;
  return strcmp(a->name, b->name);
}

Status profiler_finish(Profiler *profiler) {
  while (profiler->read < profiler->ended) TRY(read_oldest(profiler));
  if (profiler->rows) qsort(profiler->rows, profiler->row_count, sizeof(ProfileRow), compare_rows);
  return OK;
}

void profiler_close(Profiler *profiler) {
  for (size_t i = 0; profiler->timings && i < RING_SIZE; i++) {
    event_close(&profiler->timings[i].start);
    event_close(&profiler->timings[i].end);
  }
  for (size_t i = 0; i < profiler->row_count; i++) mem_free(profiler->rows[i].name);
  mem_free(profiler->rows);
  mem_free(profiler->timings);
  *profiler = (Profiler){0};
}
