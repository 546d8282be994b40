#include "base/memory.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static void *checked(void *block, size_t size) {
  if (!block) failure_set("out of host memory: cannot allocate %zu bytes", size);
  return block;
}

void *mem_alloc(size_t size) { return checked(malloc(size ? size : 1), size); }

void *mem_zalloc(size_t count, size_t size) {
  size_t total;
  if (__builtin_mul_overflow(count, size, &total)) return checked(NULL, SIZE_MAX);
  return checked(calloc(1, total ? total : 1), total);
}

void mem_free(void *block) { free(block); }

char *mem_strndup(const char *text, size_t length) {
  char *copy = mem_alloc(length + 1);
  if (!copy) return NULL;
  memcpy(copy, text, length);
  copy[length] = '\0';
  return copy;
}

char *mem_strdup(const char *text) { return mem_strndup(text, strlen(text)); }

Status mem_reserve(void *items, size_t *capacity, size_t wanted, size_t item_size) {
  if (wanted <= *capacity) return OK;
  size_t count = *capacity < 4 ? 8 : *capacity * 2, bytes;
  if (count < wanted) count = wanted;
  if (__builtin_mul_overflow(count, item_size, &bytes))
    return fail(ERR_HOST_MEMORY, "out of host memory: cannot allocate %zu items", wanted);
  void *block;
  memcpy(&block, items, sizeof block);
  block = checked(realloc(block, bytes), bytes);
  if (!block) return ERR_HOST_MEMORY;
  memcpy(items, &block, sizeof block);
  *capacity = count;
  return OK;
}

typedef struct ArenaChunk {
  struct ArenaChunk *next;
  size_t used, size;
  alignas(max_align_t) char bytes[];
} ArenaChunk;

enum { CHUNK_SIZE = 32768, ALIGNMENT = alignof(max_align_t) };

void *arena_alloc(Arena *arena, size_t size) {
  if (size > SIZE_MAX / 2) return checked(NULL, size);
  size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  ArenaChunk *chunk = arena->chunks;
  if (!chunk || chunk->size - chunk->used < size) {
    size_t room = size > CHUNK_SIZE ? size : CHUNK_SIZE;
    chunk = mem_zalloc(1, sizeof *chunk + room);
    if (!chunk) return NULL;
    chunk->size = room;
    chunk->next = arena->chunks;
    arena->chunks = chunk;
  }
  chunk->used += size;
  return chunk->bytes + chunk->used - size;
}

char *arena_strndup(Arena *arena, const char *text, size_t length) {
  char *copy = arena_alloc(arena, length + 1);
  if (copy) memcpy(copy, text, length);
  return copy;
}

void arena_free(Arena *arena) {
  while (arena->chunks) {
    ArenaChunk *next = arena->chunks->next;
    mem_free(arena->chunks);
    arena->chunks = next;
  }
}
