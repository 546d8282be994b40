#include "emulator/interp/heap.h"

#include "emulator/interp/decoded.h"

#include <string.h>

enum { BLOCK_OVERHEAD = 48 };

void heap_close(Heap *heap) {
  for (size_t i = 0; i < heap->count; i++) mem_free(heap->blocks[i].storage);
  mem_free(heap->blocks);
  pthread_mutex_destroy(&heap->lock);
}

static size_t blocks_up_to(const Heap *heap, uint64_t address) {
  size_t low = 0, high = heap->count;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if ((uintptr_t)heap->blocks[middle].start <= address)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static Status add_block(Heap *heap, uint64_t size, uint64_t alignment, void *owner,
                        uint64_t *address) {
  if (size > heap->limit || alignment > heap->limit) return OK;
  uint64_t charge = size + alignment + BLOCK_OVERHEAD;
  if (heap->used + charge > heap->limit) return OK;
  char *storage = mem_alloc(size + alignment + sizeof(uint32_t));
  if (!storage ||
      mem_reserve(&heap->blocks, &heap->capacity, heap->count + 1, sizeof(HeapBlock)) != OK) {
    mem_free(storage);
    return ERR_HOST_MEMORY;
  }
  char *start = align_pointer(storage, alignment);
  fill_unwritten(start, size + -size % sizeof(uint32_t));
  *address = (uintptr_t)start;
  size_t at = blocks_up_to(heap, *address);
  memmove(heap->blocks + at + 1, heap->blocks + at, (heap->count - at) * sizeof(HeapBlock));
  heap->blocks[at] = (HeapBlock){start, storage, size, charge, owner};
  heap->count++;
  heap->used += charge;
  return OK;
}

Status heap_allocate(Heap *heap, uint64_t size, uint64_t alignment, void *owner,
                     uint64_t *address) {
  *address = 0;
  pthread_mutex_lock(&heap->lock);
  Status status = add_block(heap, size, alignment, owner, address);
  pthread_mutex_unlock(&heap->lock);
  return status;
}

bool heap_release(Heap *heap, uint64_t address) {
  pthread_mutex_lock(&heap->lock);
  size_t after = blocks_up_to(heap, address);
  bool found = after > 0 && (uintptr_t)heap->blocks[after - 1].start == address;
  if (found) {
    HeapBlock *block = &heap->blocks[after - 1];
    heap->used -= block->charge;
    mem_free(block->storage);
    memmove(block, block + 1, (heap->count - after) * sizeof(HeapBlock));
    heap->count--;
  }
  if (!heap->count) {
    mem_free(heap->blocks);
    heap->blocks = NULL;
    heap->capacity = 0;
  }
  pthread_mutex_unlock(&heap->lock);
  return found;
}

bool heap_find(Heap *heap, uint64_t address, HeapBlock *block) {
  pthread_mutex_lock(&heap->lock);
  size_t after = blocks_up_to(heap, address);
  if (after > 0) *block = heap->blocks[after - 1];
  pthread_mutex_unlock(&heap->lock);
  return after > 0;
}
