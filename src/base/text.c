#include "base/text.h"

#include "base/memory.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

static bool make_room(Text *text, size_t extra) {
  if (!text->failed && mem_reserve(&text->data, &text->capacity, text->length + extra + 1, 1) != OK)
    text->failed = true;
  return !text->failed;
}

void text_add_bytes(Text *text, const void *bytes, size_t length) {
  if (!make_room(text, length)) return;
  if (length) memcpy(text->data + text->length, bytes, length);
  text->length += length;
  text->data[text->length] = '\0';
}

void text_add(Text *text, const char *string) { text_add_bytes(text, string, strlen(string)); }

void text_format(Text *text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int length = vsnprintf(NULL, 0, format, arguments);
  va_end(arguments);
  if (length < 0) text->failed = true;
  if (!make_room(text, (size_t)length)) return;
  va_start(arguments, format);
  vsnprintf(text->data + text->length, (size_t)length + 1, format, arguments);
  va_end(arguments);
  text->length += (size_t)length;
}

const char *text_string(const Text *text) { return text->data ? text->data : ""; }

Status text_status(const Text *text) {
  return text->failed ? fail(ERR_HOST_MEMORY, "out of host memory while building a text") : OK;
}

void text_free(Text *text) {
  mem_free(text->data);
  *text = (Text){0};
}

SizeText size_text(size_t bytes) {
  static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  SizeText result;
  unsigned unit = 0;
  while (unit + 1 < COUNT_OF(units) && bytes >> (10 * (unit + 1))) unit++;
  /* The decimal is formatted by hand, because "%f" follows the host's locale. */
  unsigned tenths = (unsigned)((double)bytes / (double)(1ULL << (10 * unit)) * 10 + 0.5);
  if (tenths % 10)
    snprintf(result.text, sizeof result.text, "%u.%u %s", tenths / 10, tenths % 10, units[unit]);
  else
    snprintf(result.text, sizeof result.text, "%u %s", tenths / 10, units[unit]);
  return result;
}

size_t word_distance(const char *a, const char *b) {
  enum { LONGEST = 64 };
  size_t a_length = strnlen(a, LONGEST), b_length = strnlen(b, LONGEST), row[LONGEST + 1];
  for (size_t j = 0; j <= b_length; j++) row[j] = j;
  for (size_t i = 1; i <= a_length; i++) {
    size_t diagonal = row[0];
    row[0] = i;
    for (size_t j = 1; j <= b_length; j++) {
      size_t best =
          diagonal + (tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]));
      diagonal = row[j];
      if (row[j] + 1 < best) best = row[j] + 1;
      if (row[j - 1] + 1 < best) best = row[j - 1] + 1;
      row[j] = best;
    }
  }
  return row[b_length];
}

const char *nearest_word(const char *word, const char *const words[]) {
  const char *nearest = NULL;
  size_t least = SIZE_MAX;
  for (; *words; words++) {
    size_t distance = word_distance(word, *words);
    if (distance < least) {
      least = distance;
      nearest = *words;
    }
  }
  return nearest;
}
