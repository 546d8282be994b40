#include "runtime/array/dtype_intern.h"

#include "base/memory.h"

#include <string.h>

enum { BUCKETS = 1024 };

typedef struct Entry {
  struct Entry *next;
  const Dtype *dtype;
} Entry;

typedef struct DtypeSet {
  Attachment attachment;
  Entry *buckets[BUCKETS];
} DtypeSet;

static void close_set(Attachment *attachment) {
  DtypeSet *set = (DtypeSet *)attachment;
  for (int i = 0; i < BUCKETS; i++)
    while (set->buckets[i]) {
      Entry *entry = set->buckets[i];
      set->buckets[i] = entry->next;
      dtype_release(entry->dtype);
      mem_free(entry);
    }
}

static size_t hash_name(size_t hash, const char *name) {
  while (*name) hash = hash * 31 + (unsigned char)*name++;
  return hash;
}

static size_t hash_dtype(const Dtype *dtype) {
  size_t hash = hash_name(dtype->size, dtype->name);
  for (int i = 0; i < dtype->field_count; i++)
    hash = hash_name(hash + dtype->fields[i].type->kind, dtype->fields[i].name);
  return hash;
}

static bool same_dtype(const Dtype *a, const Dtype *b);

static bool same_field(const DtypeField *a, const DtypeField *b) {
  return a->offset == b->offset && a->ndim == b->ndim && strcmp(a->name, b->name) == 0 &&
         memcmp(a->shape, b->shape, (size_t)a->ndim * sizeof *a->shape) == 0 &&
         same_dtype(a->type, b->type);
}

/* A pointer's name says what it points to, which is all that an array needs of it. */
static bool same_dtype(const Dtype *a, const Dtype *b) {
  if (a == b) return true;
  if (a->kind != b->kind || a->size != b->size || a->alignment != b->alignment ||
      a->field_count != b->field_count || strcmp(a->name, b->name) != 0)
    return false;
  for (int i = 0; i < a->field_count; i++)
    if (!same_field(&a->fields[i], &b->fields[i])) return false;
  return true;
}

Status dtype_intern_slowly(Runtime *runtime, const Dtype **dtype) {
  DtypeSet *set = attachment_get(&runtime->attachments, close_set, sizeof *set);
  if (!set) return ERR_HOST_MEMORY;
  Entry **bucket = &set->buckets[hash_dtype(*dtype) % BUCKETS];
  for (const Entry *entry = *bucket; entry; entry = entry->next)
    if (same_dtype(entry->dtype, *dtype)) {
      *dtype = entry->dtype;
      return OK;
    }
  Entry *entry = mem_alloc(sizeof *entry);
  if (!entry) return ERR_HOST_MEMORY;
  *entry = (Entry){.next = *bucket, .dtype = dtype_retain(*dtype)};
  *bucket = entry;
  return OK;
}
