#include "compiler/reflect/struct_layout.h"

#include "base/string_list.h"

#include <string.h>

enum { MOST_FIELDS = 4096, MOST_STEPS = 1 << 18, LONGEST_CHAIN = 64, MOST_NESTING = 12 };

/* ERR_COMPILE here means only that a dtype cannot express the type. */
typedef struct Converter {
  Types *types;
  const Die *open[MOST_NESTING]; /* the structs whose fields are being read */
  int depth;
  int steps_left; /* limits the work, which nested structs can make exponential */
} Converter;

typedef struct Fields {
  DtypeField *items;
  size_t count, capacity;
  size_t size; /* of the struct */
} Fields;

static Status convert(Converter *converter, const Die *die, bool pointed_to, const Dtype **out);

static const Die *unqualified(const Die *die, bool *is_const) {
  for (int steps = 0; die && steps < LONGEST_CHAIN; steps++, die = die->type) {
    if (die->tag != TAG_TYPEDEF && die->tag != TAG_CONST && die->tag != TAG_VOLATILE &&
        die->tag != TAG_RESTRICT)
      return die;
    if (is_const && die->tag == TAG_CONST) *is_const = true;
  }
  return NULL;
}

/* Moves an array's extents into the field, and gives its element. */
static const Die *without_extents(const Die *die, DtypeField *field, bool *is_const) {
  for (int steps = 0; (die = unqualified(die, is_const)) && die->tag == TAG_ARRAY;
       die = die->type) {
    if (++steps == LONGEST_CHAIN) return NULL;
    for (const Die *range = die->child; range; range = range->sibling) {
      if (field->ndim == FIELD_MAX_AXES || range->count > INT32_MAX) return NULL;
      field->shape[field->ndim++] = (int64_t)range->count;
    }
  }
  return die;
}

/* Debug information omits an enum's underlying type, so this guesses from the enumerators. An enum
   of 4 bytes is signed if they all fit an `int`; a smaller one is signed only if one is
   negative. */
static bool enum_is_signed(const Die *die) {
  bool is_signed = die->size >= sizeof(int);
  for (const Die *item = die->child; item; item = item->sibling) {
    if (item->value < 0) return true;
    if (die->size == sizeof(int) && item->value > INT32_MAX) is_signed = false;
  }
  return is_signed;
}

static const Dtype *scalar_of(const Die *die) {
  enum { BOOLEAN = 2, FLOAT = 4, SIGNED = 5, SIGNED_CHAR = 6 };
  if (die->encoding == BOOLEAN) return dtype_scalar(DTYPE_BOOL);
  bool is_signed = die->tag == TAG_ENUM ? enum_is_signed(die)
                                        : die->encoding == SIGNED || die->encoding == SIGNED_CHAR;
  for (DtypeKind kind = DTYPE_INT8; kind <= DTYPE_FLOAT64; kind++) {
    const Dtype *scalar = dtype_scalar(kind);
    if (scalar->size == die->size && dtype_is_float(scalar) == (die->encoding == FLOAT) &&
        dtype_is_signed(scalar) == is_signed)
      return scalar;
  }
  return NULL;
}

static bool fits(const DtypeField *field, size_t size) {
  size_t bytes = field->type->size;
  for (int axis = 0; axis < field->ndim; axis++)
    if (__builtin_mul_overflow(bytes, (size_t)field->shape[axis], &bytes)) return false;
  return field->offset <= size && bytes <= size - field->offset;
}

static Status add_members(Converter *converter, const Die *owner, size_t base, Fields *fields);

static Status add_member(Converter *converter, const Die *member, size_t base, Fields *fields) {
  DtypeField field = {.name = member->name, .offset = base + member->member_offset};
  const Die *type = without_extents(member->type, &field, NULL);
  /* A class with virtual functions is refused, as the host cannot know its vtable's address. */
  if (!type || member->is_bit_field || after_prefix(field.name, "__vptr")) return ERR_COMPILE;
  /* The members of a base class, or of a struct without a name, are the struct's own. */
  if (member->tag == TAG_INHERITANCE || !*field.name || after_prefix(field.name, "__b_"))
    return add_members(converter, type, field.offset, fields);
  TRY(convert(converter, type, false, &field.type));
  if (!field.type || !fits(&field, fields->size) || fields->count == MOST_FIELDS)
    return ERR_COMPILE;
  if (!field_length(&field)) return OK;
  TRY(mem_reserve(&fields->items, &fields->capacity, fields->count + 1, sizeof field));
  fields->items[fields->count++] = field;
  return OK;
}

/* A union counts as its first member, as in an initialiser. */
static Status add_members(Converter *converter, const Die *owner, size_t base, Fields *fields) {
  if (converter->depth == MOST_NESTING) return ERR_COMPILE;
  converter->open[converter->depth++] = owner;
  Status status = OK;
  for (const Die *member = owner->child; member && status == OK; member = member->sibling) {
    if (converter->steps_left-- <= 0) status = ERR_COMPILE;
    if (status != OK || (member->tag != TAG_MEMBER && member->tag != TAG_INHERITANCE)) continue;
    if (member->has_member_offset || member->is_bit_field || owner->tag == TAG_UNION)
      status = add_member(converter, member, base, fields);
    if (owner->tag == TAG_UNION) break;
  }
  converter->depth--;
  return status;
}

/* Debug information has no alignments, so `alignment` is 0 for all but the outermost struct. */
static Status convert_struct(Converter *converter, const Die *die, const char *name,
                             size_t alignment, const Dtype **out) {
  Fields fields = {.size = die->size};
  Status status = die->size <= INT32_MAX ? add_members(converter, die, 0, &fields) : ERR_COMPILE;
  size_t natural = 1;
  for (size_t i = 0; i < fields.count; i++) {
    size_t wanted = fields.items[i].type->alignment;
    if (wanted > natural && die->size % wanted == 0) natural = wanted;
  }
  if (status == OK)
    status = types_struct(converter->types, name, fields.items, (int)fields.count, die->size,
                          alignment ? alignment : natural, out);
  mem_free(fields.items);
  return status == ERR_USAGE ? ERR_COMPILE : status;
}

static bool is_class(const Die *die) {
  return die->tag == TAG_STRUCT || die->tag == TAG_CLASS || die->tag == TAG_UNION;
}

static bool is_open(const Converter *converter, const Die *die) {
  for (int i = 0; i < converter->depth; i++)
    if (converter->open[i] == die) return true;
  return false;
}

static Status convert_pointer(Converter *converter, const Die *die, const Dtype **out) {
  DtypeField extents = {0};
  bool is_const = false;
  const Dtype *element = NULL;
  const Die *target = without_extents(die->type, &extents, &is_const);
  if (target && strcmp(target->name, "void") != 0) TRY(convert(converter, target, true, &element));
  Status status = types_pointer(converter->types, element, is_const, out);
  return status == ERR_USAGE ? ERR_COMPILE : status;
}

static Status convert(Converter *converter, const Die *die, bool pointed_to, const Dtype **out) {
  bool is_pointer = die->tag == TAG_POINTER || die->tag == TAG_REFERENCE;
  if (is_pointer && !pointed_to) return convert_pointer(converter, die, out);
  if (is_pointer) return types_pointer(converter->types, NULL, false, out);
  if ((die->tag == TAG_BASE || die->tag == TAG_ENUM) && (*out = scalar_of(die))) return OK;
  if ((*out = cuda_class_named(die->name, die->size))) return OK;
  const char *name = *die->name ? die->name : "(unnamed)";
  Status status = ERR_COMPILE;
  if (is_class(die) && die->size && !is_open(converter, die))
    status = convert_struct(converter, die, name, 0, out);
  return status == ERR_COMPILE ? types_opaque(converter->types, name, die->size, 1, out) : status;
}

static const Die *probed_type(const Dwarf *dwarf, const char *probe) {
  for (const Die *die = dwarf->dies; die < dwarf->dies + dwarf->count; die++) {
    if (die->tag != TAG_FUNCTION || strcmp(die->symbol, probe) != 0) continue;
    const Die *parameter = die->child;
    while (parameter && parameter->tag != TAG_PARAMETER) parameter = parameter->sibling;
    const Die *pointer = parameter ? unqualified(parameter->type, NULL) : NULL;
    if (pointer) return unqualified(pointer->type, NULL);
  }
  return NULL;
}

Status layout_read(const Dwarf *dwarf, const char *probe, Types *types,
                   TypeDescription *description) {
  Converter converter = {.types = types, .steps_left = MOST_STEPS};
  const Die *die = probed_type(dwarf, probe);
  if (!die || !is_class(die) || die->size != description->size) return OK;
  Status status = convert_struct(&converter, die, description->core_name, description->alignment,
                                 &description->known);
  return status == ERR_COMPILE ? OK : status;
}
