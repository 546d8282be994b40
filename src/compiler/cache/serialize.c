/* Converts the output of one run of NVRTC to and from the bytes of a cache entry. */
#include "compiler/cache/cache.h"

#include <string.h>

/* NVRTC's version and the cubin's size, then the cubin, then strings that each end in a zero: the
   log and, after a success, the PTX and the lowered names. */
typedef struct Header {
  uint64_t version, cubin_size;
} Header;

static void add_string(Text *bytes, const char *string) {
  text_add_bytes(bytes, string, strlen(string) + 1);
}

void entry_write(const CompileOutput *output, size_t count, Text *bytes) {
  Header header = {(uint64_t)output->version, output->cubin_size};
  text_add_bytes(bytes, &header, sizeof header);
  if (output->cubin) text_add_bytes(bytes, output->cubin, output->cubin_size);
  add_string(bytes, output->log);
  if (!output->ptx) return;
  add_string(bytes, output->ptx);
  for (size_t i = 0; i < count; i++) add_string(bytes, output->lowered[i]);
}

static Status damaged(void) { return fail(ERR_IO, "a cache entry is damaged"); }

static Status take_string(const char **at, const char *end, const char **out) {
  const char *zero = memchr(*at, 0, (size_t)(end - *at));
  if (!zero) return damaged();
  *out = *at;
  *at = zero + 1;
  return OK;
}

Status entry_read(const Text *bytes, size_t count, Arena *arena, CompileOutput *output) {
  Header header;
  if (bytes->length < sizeof header) return damaged();
  memcpy(&header, bytes->data, sizeof header);
  size_t length = bytes->length - sizeof header;
  if (header.cubin_size > length || header.version > INT_MAX) return damaged();
  char *copy = arena_alloc(arena, length);
  const char **lowered = (const char **)arena_alloc(arena, count * sizeof *lowered);
  if (!copy || !lowered) return ERR_HOST_MEMORY;
  memcpy(copy, bytes->data + sizeof header, length);
  *output = (CompileOutput){.version = (int)header.version,
                            .cubin = header.cubin_size ? copy : NULL,
                            .cubin_size = header.cubin_size,
                            .lowered = lowered};
  const char *at = copy + header.cubin_size, *end = copy + length;
  TRY(take_string(&at, end, &output->log));
  if (at == end) return OK;
  TRY(take_string(&at, end, &output->ptx));
  for (size_t i = 0; i < count; i++) TRY(take_string(&at, end, &lowered[i]));
  return at == end ? OK : damaged();
}
