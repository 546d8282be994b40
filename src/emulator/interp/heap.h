/* Blocks of emulated memory, found by address: the device's allocations, or those of malloc in a
   module's kernels. Each block is its own host allocation, so its bounds are exact. */
#ifndef CUDALUA_EMULATOR_INTERP_HEAP_H
#define CUDALUA_EMULATOR_INTERP_HEAP_H

#include "base/status.h"

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The byte that fills fresh shared, local and texture memory: a large negative number, as an
 * integer and as a float. */
enum { POISON = 0xCD };

/* A device address is the same number as the host address. */
static inline char *host_pointer(uint64_t address) { return (char *)(uintptr_t)address; }

typedef struct HeapBlock {
  char *start, *storage;
  uint64_t size, charge; /* what was asked for, and what it counts for in `used` */
  void *owner;
} HeapBlock;

typedef struct Heap {
  pthread_mutex_t lock;
  HeapBlock *blocks; /* by rising address */
  size_t count, capacity;
  uint64_t used, limit;
} Heap;

#define HEAP_OF(bytes)                                                                             \
  { .lock = PTHREAD_MUTEX_INITIALIZER, .limit = (bytes) }
void heap_close(Heap *heap);

/* The address is 0 if the heap is full. */
Status heap_allocate(Heap *heap, uint64_t size, uint64_t alignment, void *owner, uint64_t *address);

/* False if no block starts there. */
bool heap_release(Heap *heap, uint64_t address);

/* The last block that starts at or before the address. */
bool heap_find(Heap *heap, uint64_t address, HeapBlock *block);

#endif
