#include "runtime/launch/recent_launches.h"

#include "base/status.h"

void history_describe(const History *history) {
  if (history->count) failure_append("\nthe last launches, oldest first:");
  unsigned long first = history->count > HISTORY_LENGTH ? history->count - HISTORY_LENGTH : 0;
  for (unsigned long i = first; i < history->count; i++) {
    const HistoryEntry *entry = &history->entries[i % HISTORY_LENGTH];
    failure_append("\n  %s", entry->kernel);
    if (entry->caller.line) failure_append(" at %s:%d", entry->caller.source, entry->caller.line);
  }
}
