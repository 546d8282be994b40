/* Reads the kernels of a cubin, which is an ELF file. */
#include "base/intern.h"
#include "compiler/binary/prebuilt.h"
#include "compiler/reflect/parse_signature.h"

#include <elf.h>
#include <string.h>

enum { SYMBOL_IS_KERNEL = 0x10, HAS_LENGTH = 4, PARAMETER = 0x17, LARGE_PARAMETER = 0x45 };

/* The bytes may be unaligned, so each structure is copied out before it is read. */
typedef struct Elf {
  const char *bytes;
  size_t length;
  Elf64_Ehdr header;
  Names kernels; /* numbered as the unit's */
} Elf;

/* A kernel's section `.nv.info.<symbol>` is a sequence of these. One with the format HAS_LENGTH is
   followed by `length` bytes. */
typedef struct Attribute {
  uint8_t format, kind;
  uint16_t length;
} Attribute;

typedef struct ParameterAttribute {
  uint32_t unused;
  uint16_t position, offset;
  uint32_t packed; /* its size, among flags */
} ParameterAttribute;

bool is_cubin(const char *bytes, size_t length) {
  return length >= SELFMAG && !memcmp(bytes, ELFMAG, SELFMAG);
}

static Status damaged(void) { return fail(ERR_IO, "the cubin is cut short or damaged"); }

static bool holds(const Elf *elf, uint64_t offset, uint64_t size) {
  return offset <= elf->length && size <= elf->length - offset;
}

static Elf64_Shdr section_at(const Elf *elf, size_t number) {
  Elf64_Shdr section = {0};
  if (number < elf->header.e_shnum)
    memcpy(&section, elf->bytes + elf->header.e_shoff + number * sizeof section, sizeof section);
  return section;
}

/* Empty if there is no such string. */
static const char *string_at(const Elf *elf, size_t table_number, size_t offset) {
  Elf64_Shdr table = section_at(elf, table_number);
  if (table.sh_type != SHT_STRTAB || offset >= table.sh_size) return "";
  const char *strings = elf->bytes + table.sh_offset;
  return strings[table.sh_size - 1] ? "" : strings + offset;
}

/* Sections of shared memory and the like have a size, but no bytes in the file. */
static bool has_bytes(const Elf64_Shdr *section) {
  return section->sh_type != SHT_NOBITS &&
         (section->sh_type < SHT_LOPROC || !(section->sh_flags & SHF_WRITE));
}

static Status read_header(Elf *elf) {
  Elf64_Ehdr *header = &elf->header;
  if (elf->length < sizeof *header) return damaged();
  memcpy(header, elf->bytes, sizeof *header);
  if (header->e_machine != EM_CUDA || header->e_ident[EI_CLASS] != ELFCLASS64)
    return fail(ERR_IO, "it is a program or a library for a CPU; make a cubin with nvcc -cubin");
  if (header->e_shentsize != sizeof(Elf64_Shdr) ||
      !holds(elf, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr)) ||
      !holds(elf, header->e_phoff, (uint64_t)header->e_phnum * header->e_phentsize))
    return damaged();
  for (size_t i = 0; i < header->e_shnum; i++) {
    Elf64_Shdr section = section_at(elf, i);
    if (has_bytes(&section) && !holds(elf, section.sh_offset, section.sh_size)) return damaged();
  }
  return OK;
}

static Status read_symbols(Elf *elf, Unit *unit) {
  Elf64_Shdr table = {0};
  for (size_t i = 0; i < elf->header.e_shnum && table.sh_type != SHT_SYMTAB; i++)
    table = section_at(elf, i);
  size_t count = table.sh_type == SHT_SYMTAB ? table.sh_size / sizeof(Elf64_Sym) : 0;
  size_t name_bytes = 0;
  if (!(unit->kernels = arena_alloc(&unit->arena, count * sizeof(UnitKernel))))
    return ERR_HOST_MEMORY;
  for (size_t i = 0; i < count; i++) {
    Elf64_Sym symbol;
    memcpy(&symbol, elf->bytes + table.sh_offset + i * sizeof symbol, sizeof symbol);
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || !(symbol.st_other & SYMBOL_IS_KERNEL))
      continue;
    const char *name = string_at(elf, table.sh_link, symbol.st_name);
    int number;
    if (!*name || (name_bytes += strlen(name)) > elf->length) return damaged();
    TRY(names_add(&elf->kernels, name, strlen(name), &number));
    if ((size_t)number == unit->kernel_count)
      TRY(unit_name_kernel(unit, &unit->kernels[unit->kernel_count++], name, 0));
  }
  return OK;
}

/* Moves `*at` past the next parameter's attribute; false if there is none. */
static bool next_parameter_attribute(const char **at, const char *end, Param *param,
                                     int *position) {
  Attribute attribute;
  ParameterAttribute found;
  while ((size_t)(end - *at) >= sizeof attribute) {
    memcpy(&attribute, *at, sizeof attribute);
    const char *value = *at + sizeof attribute;
    size_t length = attribute.format == HAS_LENGTH ? attribute.length : 0;
    if (length > (size_t)(end - value)) break;
    *at = value + length;
    if ((attribute.kind != PARAMETER && attribute.kind != LARGE_PARAMETER) || length < sizeof found)
      continue;
    memcpy(&found, value, sizeof found);
    *position = found.position;
    *param =
        (Param){.offset = found.offset,
                .size = attribute.kind == PARAMETER ? found.packed >> 18 : found.packed & 0xFFFF};
    return true;
  }
  return false;
}

static Status read_parameters(const char *start, const char *end, Unit *unit, KernelInfo *info) {
  Param param;
  int position, count = 0;
  for (const char *at = start; next_parameter_attribute(&at, end, &param, &position);) count++;
  if (info->param_count || count > SIGNATURE_MAX_PARAMS) return damaged();
  if (!(info->params = arena_alloc(&unit->arena, (size_t)count * sizeof param)))
    return ERR_HOST_MEMORY;
  info->param_count = count;
  for (const char *at = start; next_parameter_attribute(&at, end, &param, &position);) {
    if (position >= count) return damaged();
    info->params[position] = param;
    if (param.offset + param.size > info->param_bytes)
      info->param_bytes = param.offset + param.size;
  }
  return OK;
}

static Status read_kernels(Elf *elf, Unit *unit) {
  size_t read = 0;
  TRY(read_symbols(elf, unit));
  for (size_t i = 0; i < elf->header.e_shnum; i++) {
    Elf64_Shdr section = section_at(elf, i);
    const char *name =
        after_prefix(string_at(elf, elf->header.e_shstrndx, section.sh_name), ".nv.info.");
    int number = name && has_bytes(&section) ? names_find(&elf->kernels, name, strlen(name)) : -1;
    if (number < 0) continue;
    if ((read += section.sh_size) > elf->length) return damaged();
    const char *start = elf->bytes + section.sh_offset;
    TRY(read_parameters(start, start + section.sh_size, unit, &unit->kernels[number].info));
  }
  return unit_tell_overloads_apart(unit);
}

Status cubin_read(const char *bytes, size_t length, Unit *unit) {
  Elf elf = {.bytes = bytes, .length = length};
  TRY(read_header(&elf));
  Status status = read_kernels(&elf, unit);
  names_free(&elf.kernels);
  return status;
}
