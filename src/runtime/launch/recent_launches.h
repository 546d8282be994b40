/* The last launches of a context, to point at the culprit after a fault. */
#ifndef CUDALUA_RUNTIME_LAUNCH_RECENT_LAUNCHES_H
#define CUDALUA_RUNTIME_LAUNCH_RECENT_LAUNCHES_H

#include <string.h>

enum { HISTORY_LENGTH = 8, CALLER_SOURCE_SIZE = 60, KERNEL_LABEL_SIZE = 64 };

/* A line of a script. */
typedef struct CallerLine {
  char source[CALLER_SOURCE_SIZE];
  int line; /* 0 if unknown */
} CallerLine;

typedef struct HistoryEntry {
  char kernel[KERNEL_LABEL_SIZE];
  CallerLine caller;
} HistoryEntry;

typedef struct History {
  unsigned long count;
  HistoryEntry entries[HISTORY_LENGTH];
} History;

/* Adds a launch, and gives its site for the caller to fill. */
static inline CallerLine *history_add(History *history, const char kernel[KERNEL_LABEL_SIZE]) {
  HistoryEntry *entry = &history->entries[history->count++ % HISTORY_LENGTH];
  memcpy(entry->kernel, kernel, sizeof entry->kernel);
  return &entry->caller;
}

/* Appends the launches to the failure message, oldest first. */
void history_describe(const History *history);

#endif
