/* Lists of strings, and strings that live in an arena. */
#ifndef CUDALUA_BASE_STRING_LIST_H
#define CUDALUA_BASE_STRING_LIST_H

#include "base/memory.h"
#include "base/text.h"

/* It does not own its strings, and starts as {0}. */
typedef struct Strings {
  const char **items;
  size_t count, capacity;
} Strings;

/* A NULL `string` gives ERR_HOST_MEMORY, so that an allocation's result can be passed unchecked. */
Status strings_add(Strings *strings, const char *string);
void strings_free(Strings *strings);

/* These return NULL if there is no memory. text_settle copies the text into the arena, and frees
   the original either way. */
const char *arena_strdup(Arena *arena, const char *string);
const char *arena_format(Arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
const char *text_settle(Text *text, Arena *arena);

/* What follows `prefix` in `text`; NULL if the text starts otherwise. */
const char *after_prefix(const char *text, const char *prefix);

#endif
