#include "compiler/reflect/dwarf.h"

#include "base/string_list.h"

#include <stdlib.h>
#include <string.h>

enum { DEEPEST = 256, MOST_ABBREVIATIONS = 1 << 12, MOST_ATTRIBUTES = 64, OP_PLUS_CONSTANT = 0x23 };

/* Reading past the end gives zeros and sets `bad`. */
typedef struct Cursor {
  const uint8_t *at, *end;
  bool bad;
} Cursor;

typedef struct Reader {
  Dwarf *dwarf;
  Cursor info;
  const uint8_t *start;
  Cursor *abbreviations; /* by code: where each one's tag is */
  uint64_t version;
} Reader;

typedef struct Value {
  uint64_t number;
  const char *string;
  Cursor block;
} Value;

static Status unreadable(void) {
  return fail(ERR_COMPILE, "cannot read the compiler's debug information");
}

/* An operand is a number, or a label that may have a number added. Labels count as 0. */
static const char *add_operand(Text *bytes, const char *at, size_t size) {
  at += strspn(at, " \t");
  size_t length = strcspn(at, ",\n}");
  const char *plus = memchr(at, '+', length), *digits = plus ? plus + 1 : at;
  uint64_t number = *digits >= '0' && *digits <= '9' ? strtoull(digits, NULL, 0) : 0;
  text_add_bytes(bytes, &number, size);
  return at + length;
}

static Status read_section(const char *ptx, const char *name, Arena *arena, Cursor *out) {
  const char *at = ptx, *rest = NULL;
  while (!rest && (at = strstr(at, ".section"))) {
    at += strlen(".section");
    rest = after_prefix(at + strspn(at, " \t"), name);
  }
  if (!rest) return unreadable();
  Text bytes = {0};
  for (at = rest; *at && *at != '}';) {
    char *operands = NULL;
    unsigned long bits = after_prefix(at, ".b") ? strtoul(at + 2, &operands, 10) : 0;
    if (bits != 8 && bits != 16 && bits != 32 && bits != 64) {
      at++;
      continue;
    }
    for (at = add_operand(&bytes, operands, bits / 8); *at == ',';)
      at = add_operand(&bytes, at + 1, bits / 8);
  }
  size_t length = bytes.length;
  const uint8_t *copy = (const uint8_t *)text_settle(&bytes, arena);
  if (!copy) return ERR_HOST_MEMORY;
  *out = (Cursor){copy, copy + length, false};
  return OK;
}

static Cursor take_block(Cursor *cursor, uint64_t length) {
  if (length > (uint64_t)(cursor->end - cursor->at)) {
    cursor->bad = true;
    length = (uint64_t)(cursor->end - cursor->at);
  }
  cursor->at += length;
  return (Cursor){cursor->at - length, cursor->at, false};
}

static uint64_t take_fixed(Cursor *cursor, size_t size) {
  uint64_t number = 0;
  Cursor bytes = take_block(cursor, size);
  memcpy(&number, bytes.at, (size_t)(bytes.end - bytes.at));
  return number;
}

static uint64_t take_varying(Cursor *cursor) {
  uint64_t number = 0, byte = 0x80;
  for (unsigned shift = 0; byte & 0x80 && shift < 64; shift += 7) {
    byte = take_fixed(cursor, 1);
    number |= (byte & 0x7f) << shift;
  }
  return number;
}

static uint64_t take_signed(Cursor *cursor) {
  const uint8_t *start = cursor->at;
  uint64_t number = take_varying(cursor), bits = 7 * (uint64_t)(cursor->at - start);
  return bits && bits < 64 && number >> (bits - 1) ? number | ~0ULL << bits : number;
}

static const char *take_string(Cursor *cursor) {
  size_t length = strnlen((const char *)cursor->at, (size_t)(cursor->end - cursor->at));
  Cursor text = take_block(cursor, length + 1);
  return cursor->bad ? "" : (const char *)text.at;
}

static Status read_abbreviations(Reader *reader, Cursor cursor) {
  reader->abbreviations = arena_alloc(&reader->dwarf->arena, MOST_ABBREVIATIONS * sizeof(Cursor));
  if (!reader->abbreviations) return ERR_HOST_MEMORY;
  for (uint64_t code; (code = take_varying(&cursor));) {
    if (code >= MOST_ABBREVIATIONS) return unreadable();
    reader->abbreviations[code] = cursor;
    take_varying(&cursor);
    take_fixed(&cursor, 1);
    for (int count = 0; take_varying(&cursor) + take_varying(&cursor); count++)
      if (count == MOST_ATTRIBUTES) return unreadable();
  }
  return cursor.bad ? unreadable() : OK;
}

/* Reads a value in one of the forms of DWARF 2 to 4. A reference is an offset in the section. */
static Value take_value(Reader *reader, uint64_t form) {
  Cursor *info = &reader->info;
  Value value = {.string = ""};
  switch (form) {
  case 0x01: /* address */
  case 0x07: value.number = take_fixed(info, 8); break;
  case 0x03: value.block = take_block(info, take_fixed(info, 2)); break;
  case 0x04: value.block = take_block(info, take_fixed(info, 4)); break;
  case 0x05: value.number = take_fixed(info, 2); break;
  case 0x06:
  case 0x0e: /* an offset in another section */
  case 0x17: value.number = take_fixed(info, 4); break;
  case 0x08: value.string = take_string(info); break;
  case 0x09:
  case 0x18: value.block = take_block(info, take_varying(info)); break;
  case 0x0a: value.block = take_block(info, take_fixed(info, 1)); break;
  case 0x0b:
  case 0x0c: value.number = take_fixed(info, 1); break;
  case 0x0d: value.number = take_signed(info); break;
  case 0x0f: value.number = take_varying(info); break;
  case 0x10: value.number = take_fixed(info, reader->version == 2 ? 8 : 4); break;
  case 0x11:
  case 0x12:
  case 0x13:
  case 0x14: value.number = take_fixed(info, (size_t)1 << (form - 0x11)); break;
  case 0x15: value.number = take_varying(info); break;
  case 0x19: break; /* a flag that is always set */
  default: info->bad = true;
  }
  return value;
}

static void set_attribute(Die *die, uint64_t attribute, Value value) {
  enum { NAME = 0x03, BYTE_SIZE = 0x0b, BIT_SIZE = 0x0d, UPPER_BOUND = 0x2f, COUNT = 0x37 };
  enum { VALUE = 0x1c };
  enum { MEMBER_PLACE = 0x38, ENCODING = 0x3e, TYPE = 0x49, SYMBOL = 0x6e, OLD_SYMBOL = 0x2007 };
  switch (attribute) {
  case NAME: die->name = value.string; break;
  case SYMBOL:
  case OLD_SYMBOL: die->symbol = value.string; break;
  case BYTE_SIZE: die->size = value.number; break;
  case BIT_SIZE: die->is_bit_field = true; break;
  case UPPER_BOUND: die->count = value.number + 1; break;
  case COUNT: die->count = value.number; break;
  case VALUE: die->value = (int64_t)value.number; break;
  case ENCODING: die->encoding = value.number; break;
  case TYPE: die->type_place = value.number; break;
  case MEMBER_PLACE:
    die->has_member_offset = !value.block.at || take_fixed(&value.block, 1) == OP_PLUS_CONSTANT;
    die->member_offset = value.block.at ? take_varying(&value.block) : value.number;
    break;
  default: break;
  }
}

static Status read_entry(Reader *reader, int *depth) {
  Dwarf *dwarf = reader->dwarf;
  Die die = {.name = "", .symbol = "", .place = (uint64_t)(reader->info.at - reader->start)};
  uint64_t code = take_varying(&reader->info);
  if (!code) {
    *depth -= *depth > 0;
    return OK;
  }
  if (code >= MOST_ABBREVIATIONS || !reader->abbreviations[code].at) return unreadable();
  Cursor shape = reader->abbreviations[code];
  die.tag = take_varying(&shape);
  bool has_children = take_fixed(&shape, 1);
  for (uint64_t attribute; (attribute = take_varying(&shape));)
    set_attribute(&die, attribute, take_value(reader, take_varying(&shape)));
  TRY(mem_reserve(&dwarf->dies, &dwarf->capacity, dwarf->count + 1, sizeof die));
  die.depth = *depth;
  dwarf->dies[dwarf->count++] = die;
  *depth += has_children;
  return *depth < DEEPEST ? OK : unreadable();
}

/* NVRTC makes one compilation unit. */
static Status read_entries(Reader *reader) {
  Cursor *info = &reader->info;
  reader->start = info->at;
  *info = take_block(info, take_fixed(info, 4));
  reader->version = take_fixed(info, 2);
  take_block(info, 4 + 1); /* where its abbreviations are, and the size of an address */
  for (int depth = 0; info->at < info->end && !info->bad;) TRY(read_entry(reader, &depth));
  return info->bad ? unreadable() : OK;
}

static int compare_place(const void *place, const void *die) {
  uint64_t first = *(const uint64_t *)place, second = ((const Die *)die)->place;
  return (first > second) - (first < second);
}

static void link_entries(const Dwarf *dwarf) {
  Die *last[DEEPEST] = {NULL}; /* at each depth */
  for (size_t i = 0; i < dwarf->count; i++) {
    Die *die = &dwarf->dies[i];
    if (i && die->depth > die[-1].depth)
      die[-1].child = die;
    else if (last[die->depth])
      last[die->depth]->sibling = die;
    last[die->depth] = die;
    die->type = bsearch(&die->type_place, dwarf->dies, dwarf->count, sizeof *die, compare_place);
  }
}

Status dwarf_read(const char *ptx, Dwarf *dwarf) {
  Reader reader = {.dwarf = dwarf};
  Cursor abbreviations;
  TRY(read_section(ptx, ".debug_abbrev", &dwarf->arena, &abbreviations));
  TRY(read_section(ptx, ".debug_info", &dwarf->arena, &reader.info));
  TRY(read_abbreviations(&reader, abbreviations));
  TRY(read_entries(&reader));
  link_entries(dwarf);
  return OK;
}

void dwarf_free(Dwarf *dwarf) {
  mem_free(dwarf->dies);
  arena_free(&dwarf->arena);
}
