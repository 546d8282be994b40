/* Reads the DWARF that a debug compile puts into PTX, as far as types go. */
#ifndef CUDALUA_COMPILER_REFLECT_DWARF_H
#define CUDALUA_COMPILER_REFLECT_DWARF_H

#include "base/memory.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum DieTag {
  TAG_ARRAY = 0x01,
  TAG_CLASS = 0x02,
  TAG_ENUM = 0x04,
  TAG_PARAMETER = 0x05,
  TAG_MEMBER = 0x0d,
  TAG_POINTER = 0x0f,
  TAG_REFERENCE = 0x10,
  TAG_STRUCT = 0x13,
  TAG_TYPEDEF = 0x16,
  TAG_UNION = 0x17,
  TAG_INHERITANCE = 0x1c,
  TAG_BASE = 0x24,
  TAG_CONST = 0x26,
  TAG_FUNCTION = 0x2e,
  TAG_VOLATILE = 0x35,
  TAG_RESTRICT = 0x37
} DieTag;

/* One debugging information entry. Links may form cycles only through `type`. */
typedef struct Die {
  uint64_t tag;
  const char *name, *symbol; /* never NULL */
  const struct Die *type, *child, *sibling;
  uint64_t size, encoding, count; /* `count` is an array's length */
  int64_t value;                  /* of an enumerator */
  uint64_t member_offset;
  bool has_member_offset, is_bit_field;
  int depth;                  /* in the tree of entries */
  uint64_t place, type_place; /* the offsets in the section of this entry and of its type */
} Die;

typedef struct Dwarf {
  Die *dies; /* sorted by `place` */
  size_t count, capacity;
  Arena arena;
} Dwarf;

/* `dwarf` starts as {0}, and must be freed even after a failure. Malformed text is ERR_COMPILE. */
Status dwarf_read(const char *ptx, Dwarf *dwarf);
void dwarf_free(Dwarf *dwarf);

#endif
