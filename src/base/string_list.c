#include "base/string_list.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

Status strings_add(Strings *strings, const char *string) {
  if (!string) return ERR_HOST_MEMORY;
  TRY(mem_reserve((void *)&strings->items, &strings->capacity, strings->count + 1, sizeof string));
  strings->items[strings->count++] = string;
  return OK;
}

void strings_free(Strings *strings) {
  mem_free((void *)strings->items);
  *strings = (Strings){0};
}

const char *arena_strdup(Arena *arena, const char *string) {
  return arena_strndup(arena, string, strlen(string));
}

const char *arena_format(Arena *arena, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
  va_end(arguments);
  char *text = arena_alloc(arena, size);
  if (!text) return NULL;
  va_start(arguments, format);
  vsnprintf(text, size, format, arguments);
  va_end(arguments);
  return text;
}

const char *text_settle(Text *text, Arena *arena) {
  const char *kept = NULL;
  if (text_status(text) == OK) kept = arena_strndup(arena, text_string(text), text->length);
  text_free(text);
  return kept;
}

const char *after_prefix(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}
