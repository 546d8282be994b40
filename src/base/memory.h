/* Host memory. Every allocation goes through here, so that tests can fail each one in turn.
   A function that returns NULL has set the failure message: return ERR_HOST_MEMORY. */
#ifndef CUDALUA_BASE_MEMORY_H
#define CUDALUA_BASE_MEMORY_H

#include "base/status.h"

#include <stddef.h>

void *mem_alloc(size_t size);
void *mem_zalloc(size_t count, size_t size);
void mem_free(void *block);
char *mem_strdup(const char *text);
char *mem_strndup(const char *text, size_t length);

/* Makes room for `wanted` items in a growing array. `items` is the address of its pointer. */
Status mem_reserve(void *items, size_t *capacity, size_t wanted, size_t item_size);

/* Many small zeroed allocations that are freed together. It starts as {0}. */
typedef struct Arena {
  struct ArenaChunk *chunks;
} Arena;

void *arena_alloc(Arena *arena, size_t size);
char *arena_strndup(Arena *arena, const char *text, size_t length);
void arena_free(Arena *arena);

#endif
