/* Debug information. The input is the abbreviations, a byte 0xFF, then the entries: mutating the
   bytes reaches further than mutating their PTX, which is tried as well. */
#include "compiler/reflect/struct_layout.h"

#include <stdlib.h>
#include <string.h>

static void add_section(Text *ptx, const char *name, const uint8_t *bytes, const uint8_t *end) {
  text_format(ptx, ".section %s {\n", name);
  for (; bytes < end; bytes++) text_format(ptx, ".b8 %d\n", *bytes);
  text_add(ptx, "}\n");
}

static void check_fields(const Dtype *dtype) {
  for (const DtypeField *field = dtype->fields; field < dtype->fields + dtype->field_count; field++)
    if (field->offset + field->type->size * field_length(field) > dtype->size) abort();
}

static void read_layouts(const char *ptx) {
  Dwarf dwarf = {0};
  Types types = {0};
  bool readable = dwarf_read(ptx, &dwarf) == OK;
  for (size_t i = 0, tries = 0; readable && i < dwarf.count && tries < 8; i++) {
    if (dwarf.dies[i].tag != TAG_STRUCT) continue;
    TypeDescription description = {.size = dwarf.dies[i].size, .alignment = 1, .core_name = "S"};
    if (layout_read(&dwarf, "probe", &types, &description) != OK) abort();
    if (description.known) check_fields(description.known);
    tries++;
  }
  types_free(&types);
  dwarf_free(&dwarf);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Text ptx = {0};
  const uint8_t *split = memchr(data, 0xFF, size);
  if (split) {
    add_section(&ptx, ".debug_abbrev", data, split);
    add_section(&ptx, ".debug_info", split + 1, data + size);
  } else {
    text_add_bytes(&ptx, data, size);
  }
  read_layouts(text_string(&ptx));
  text_free(&ptx);
  return 0;
}
