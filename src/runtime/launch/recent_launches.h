/* The last launches of a context, to point at the culprit after a fault. */
#ifndef CUDALUA_RUNTIME_LAUNCH_RECENT_LAUNCHES_H
#define CUDALUA_RUNTIME_LAUNCH_RECENT_LAUNCHES_H

#include <string.h>

enum { HISTORY_LENGTH = 8, SITE_SOURCE_SIZE = 60, KERNEL_LABEL_SIZE = 64 };

/* A line of a script. */
typedef struct Site {
  char source[SITE_SOURCE_SIZE];
  int line; /* 0 if unknown */
} Site;

typedef struct HistoryEntry {
  char kernel[KERNEL_LABEL_SIZE];
  Site site;
} HistoryEntry;

typedef struct History {
  unsigned long count;
  HistoryEntry entries[HISTORY_LENGTH];
} History;

/* Adds a launch, and gives its site for the caller to fill. */
static inline Site *history_add(History *history, const char kernel[KERNEL_LABEL_SIZE]) {
  HistoryEntry *entry = &history->entries[history->count++ % HISTORY_LENGTH];
  memcpy(entry->kernel, kernel, sizeof entry->kernel);
  return &entry->site;
}

/* Appends the launches to the failure message, oldest first. */
void history_describe(const History *history);

#endif
