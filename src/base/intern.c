#include "base/intern.h"

#include "base/memory.h"

#include <stdint.h>
#include <string.h>

typedef struct NameSlot {
  const char *text; /* NULL while free */
  size_t length;
  int number;
} NameSlot;

static NameSlot *slot_for(const Names *names, const char *text, size_t length) {
  uint64_t hash = 0xcbf29ce484222325;
  for (size_t i = 0; i < length; i++) hash = (hash ^ (unsigned char)text[i]) * 0x100000001b3;
  for (hash ^= hash >> 32;; hash++) {
    NameSlot *slot = &names->slots[hash & (names->capacity - 1)];
    if (!slot->text || (slot->length == length && !memcmp(slot->text, text, length))) return slot;
  }
}

static Status grow(Names *names) {
  Names grown = {.count = names->count, .capacity = names->capacity ? 2 * names->capacity : 64};
  if (!(grown.slots = mem_zalloc(grown.capacity, sizeof *grown.slots))) return ERR_HOST_MEMORY;
  for (size_t i = 0; i < names->capacity; i++) {
    const NameSlot *slot = &names->slots[i];
    if (slot->text) *slot_for(&grown, slot->text, slot->length) = *slot;
  }
  mem_free(names->slots);
  *names = grown;
  return OK;
}

Status names_add(Names *names, const char *text, size_t length, int *number) {
  if (2 * names->count >= names->capacity) TRY(grow(names));
  NameSlot *slot = slot_for(names, text, length);
  if (!slot->text) *slot = (NameSlot){text, length, (int)names->count++};
  *number = slot->number;
  return OK;
}

int names_find(const Names *names, const char *text, size_t length) {
  const NameSlot *slot = names->capacity ? slot_for(names, text, length) : NULL;
  return slot && slot->text ? slot->number : -1;
}

bool names_have_any(const Names *names, const char *words) {
  for (size_t length; (length = strcspn(words, " ")); words += length + (words[length] == ' '))
    if (names_find(names, words, length) >= 0) return true;
  return false;
}

void names_free(Names *names) {
  mem_free(names->slots);
  *names = (Names){0};
}
