/* Cache entries whose checksum is right. The first byte is the number of lowered names. */
#include "compiler/cache/cache.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (!size) return 0;
  Arena arena = {0};
  CompileOutput output;
  Text bytes = {.data = (char *)data + 1, .length = size - 1}, again = {0};
  if (entry_read(&bytes, data[0], &arena, &output) == OK) {
    entry_write(&output, data[0], &again);
    if (again.length != bytes.length || memcmp(again.data, bytes.data, bytes.length) != 0) abort();
  }
  text_free(&again);
  arena_free(&arena);
  return 0;
}
