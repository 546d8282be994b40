#include "base/dtype.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#define FLOAT(KIND, NAME, C_NAME, SIZE, PRECISION, DIGITS, GREATEST)                               \
  [KIND] = {.kind = (KIND),                                                                        \
            .name = (NAME),                                                                        \
            .c_name = (C_NAME),                                                                    \
            .size = (SIZE),                                                                        \
            .alignment = (SIZE),                                                                   \
            .precision = (PRECISION),                                                              \
            .digits = (DIGITS),                                                                    \
            .greatest = (GREATEST)}
#define SCALAR(KIND, NAME, C_NAME, SIZE) FLOAT(KIND, NAME, C_NAME, SIZE, 0, 0, NULL)
#define COMPLEX(KIND, NAME, C_NAME, SIZE, PART)                                                    \
  [KIND] = {.kind = (KIND),                                                                        \
            .name = (NAME),                                                                        \
            .c_name = (C_NAME),                                                                    \
            .size = (SIZE),                                                                        \
            .alignment = (SIZE),                                                                   \
            .element = &scalars[PART]}

/* The one list of scalar types. lua/cudalua/dtypes.lua gives it to the code generators. */
static const Dtype scalars[DTYPE_SCALAR_KINDS] = {
    SCALAR(DTYPE_BOOL, "bool", "bool", 1),
    SCALAR(DTYPE_INT8, "int8", "signed char", 1),
    SCALAR(DTYPE_INT16, "int16", "short", 2),
    SCALAR(DTYPE_INT32, "int32", "int", 4),
    SCALAR(DTYPE_INT64, "int64", "long long", 8),
    SCALAR(DTYPE_UINT8, "uint8", "unsigned char", 1),
    SCALAR(DTYPE_UINT16, "uint16", "unsigned short", 2),
    SCALAR(DTYPE_UINT32, "uint32", "unsigned int", 4),
    SCALAR(DTYPE_UINT64, "uint64", "unsigned long long", 8),
    FLOAT(DTYPE_FLOAT16, "float16", "__half", 2, 11, 4, "65504"),
    FLOAT(DTYPE_BFLOAT16, "bfloat16", "__nv_bfloat16", 2, 8, 3, "3.39e38"),
    FLOAT(DTYPE_FLOAT32, "float32", "float", 4, 24, 7, "3.4e38"),
    FLOAT(DTYPE_FLOAT64, "float64", "double", 8, 53, 14, "1.8e308"),
    COMPLEX(DTYPE_COMPLEX64, "complex64", "cuFloatComplex", 8, DTYPE_FLOAT32),
    COMPLEX(DTYPE_COMPLEX128, "complex128", "cuDoubleComplex", 16, DTYPE_FLOAT64),
};

/* CUDA aligns a vector to its size, up to 16 bytes; one of three lanes, to its element. */
#define VECTOR(KIND, NAME, C_NAME, SIZE, LANES)                                                    \
  {                                                                                                \
    .kind = DTYPE_VECTOR, .name = (NAME), .c_name = (C_NAME), .size = (size_t)(SIZE) * (LANES),    \
    .alignment = (LANES) == 3 ? (SIZE) : ((SIZE) * (LANES) > 16 ? 16 : (SIZE) * (LANES)),          \
    .element = &scalars[KIND], .lanes = (LANES)                                                    \
  }
#define VECTORS(KIND, STEM, SIZE)                                                                  \
  VECTOR(KIND, STEM "1", STEM "1", SIZE, 1), VECTOR(KIND, STEM "2", STEM "2", SIZE, 2),            \
      VECTOR(KIND, STEM "3", STEM "3", SIZE, 3), VECTOR(KIND, STEM "4", STEM "4", SIZE, 4)

static const Dtype vectors[] = {
    VECTORS(DTYPE_FLOAT32, "float", 4),
    VECTORS(DTYPE_FLOAT64, "double", 8),
    VECTORS(DTYPE_INT8, "char", 1),
    VECTORS(DTYPE_UINT8, "uchar", 1),
    VECTORS(DTYPE_INT16, "short", 2),
    VECTORS(DTYPE_UINT16, "ushort", 2),
    VECTORS(DTYPE_INT32, "int", 4),
    VECTORS(DTYPE_UINT32, "uint", 4),
    VECTORS(DTYPE_INT64, "longlong", 8),
    VECTORS(DTYPE_UINT64, "ulonglong", 8),
    VECTOR(DTYPE_FLOAT16, "half2", "__half2", 2, 2),
    VECTOR(DTYPE_BFLOAT16, "bfloat162", "__nv_bfloat162", 2, 2),
};

/* Aliases, besides each type's `name` and `c_name`. `lanes` is 0 for a scalar. */
static const struct {
  const char *name;
  DtypeKind kind;
  int lanes;
} aliases[] = {
    {"char", DTYPE_OF_CHAR, 0},
    {"int8_t", DTYPE_INT8, 0},
    {"int16_t", DTYPE_INT16, 0},
    {"int32_t", DTYPE_INT32, 0},
    {"long", DTYPE_INT64, 0},
    {"longlong", DTYPE_INT64, 0},
    {"int64_t", DTYPE_INT64, 0},
    {"ptrdiff_t", DTYPE_INT64, 0},
    {"uchar", DTYPE_UINT8, 0},
    {"uint8_t", DTYPE_UINT8, 0},
    {"ushort", DTYPE_UINT16, 0},
    {"uint16_t", DTYPE_UINT16, 0},
    {"uint", DTYPE_UINT32, 0},
    {"unsigned", DTYPE_UINT32, 0},
    {"uint32_t", DTYPE_UINT32, 0},
    {"ulong", DTYPE_UINT64, 0},
    {"ulonglong", DTYPE_UINT64, 0},
    {"unsigned long", DTYPE_UINT64, 0},
    {"uint64_t", DTYPE_UINT64, 0},
    {"size_t", DTYPE_UINT64, 0},
    {"half", DTYPE_FLOAT16, 0},
    {"nv_bfloat16", DTYPE_BFLOAT16, 0},
    {"nv_bfloat162", DTYPE_BFLOAT16, 2},
    {"long1", DTYPE_INT64, 1},
    {"long2", DTYPE_INT64, 2},
    {"long3", DTYPE_INT64, 3},
    {"long4", DTYPE_INT64, 4},
    {"ulong1", DTYPE_UINT64, 1},
    {"ulong2", DTYPE_UINT64, 2},
    {"ulong3", DTYPE_UINT64, 3},
    {"ulong4", DTYPE_UINT64, 4},
    {"long4_16a", DTYPE_INT64, 4},
    {"ulong4_16a", DTYPE_UINT64, 4},
    {"longlong4_16a", DTYPE_INT64, 4},
    {"ulonglong4_16a", DTYPE_UINT64, 4},
    {"double4_16a", DTYPE_FLOAT64, 4},
};

const Dtype *dtype_scalar(DtypeKind kind) { return &scalars[kind]; }

const Dtype *dtype_vector(DtypeKind element, int lanes) {
  for (size_t i = 0; i < COUNT_OF(vectors); i++)
    if (vectors[i].element->kind == element && vectors[i].lanes == lanes) return &vectors[i];
  return NULL;
}

static bool has_name(const Dtype *dtype, const char *name) {
  return (dtype->name[0] == name[0] && strcmp(dtype->name, name) == 0) ||
         (dtype->c_name[0] == name[0] && strcmp(dtype->c_name, name) == 0);
}

const Dtype *dtype_named(const char *name) {
  for (size_t i = COUNT_OF(scalars); i-- > 0;) /* floats are asked for most, and come late */
    if (has_name(&scalars[i], name)) return &scalars[i];
  for (size_t i = 0; i < COUNT_OF(vectors); i++)
    if (has_name(&vectors[i], name)) return &vectors[i];
  for (size_t i = 0; i < COUNT_OF(aliases); i++)
    if (strcmp(aliases[i].name, name) == 0)
      return aliases[i].lanes ? dtype_vector(aliases[i].kind, aliases[i].lanes)
                              : &scalars[aliases[i].kind];
  return NULL;
}

const char *dtype_nearest_name(const char *name) {
  const char *names[2 * COUNT_OF(scalars) + COUNT_OF(vectors) + 1];
  size_t count = 0;
  for (size_t i = 0; i < COUNT_OF(scalars); i++) names[count++] = scalars[i].name;
  for (size_t i = 0; i < COUNT_OF(scalars); i++) names[count++] = scalars[i].c_name;
  for (size_t i = 0; i < COUNT_OF(vectors); i++) names[count++] = vectors[i].name;
  names[count] = NULL;
  return nearest_word(name, names);
}

Status dtype_check_parts(const Dtype *to, const Dtype *from) {
  if (!dtype_is_complex(from) || !(dtype_is_float(to) || dtype_is_integer(to))) return OK;
  return fail(ERR_USAGE, "converting %s to %s would drop the imaginary part; use :real() or :abs()",
              from->name, to->name);
}

int dtype_member_count(const Dtype *dtype) {
  return dtype->kind == DTYPE_VECTOR ? dtype->lanes : dtype->field_count;
}

DtypeField dtype_member(const Dtype *dtype, int position) {
  static const char *const lanes[] = {"x", "y", "z", "w"};
  if (dtype->kind != DTYPE_VECTOR) return dtype->fields[position];
  return (DtypeField){.name = lanes[position],
                      .type = dtype->element,
                      .offset = (size_t)position * dtype->element->size};
}

bool dtype_find_field(const Dtype *dtype, const char *name, DtypeField *out) {
  for (int i = 0; i < dtype_member_count(dtype); i++) {
    *out = dtype_member(dtype, i);
    if (strcmp(out->name, name) == 0) return true;
  }
  return false;
}

size_t field_length(const DtypeField *field) {
  size_t length = 1;
  for (int axis = 0; axis < field->ndim; axis++) length *= (size_t)field->shape[axis];
  return length;
}

/* A reference-counted type is one allocation: this struct, its fields, then all the names. */
typedef struct Counted {
  Dtype dtype;
  atomic_int references;
  DtypeField fields[];
} Counted;

static const char *place_name(char **next, const char *name) {
  const char *placed = *next;
  *next = stpcpy(*next, name) + 1;
  return placed;
}

/* Copies `model`, retaining the types in it. */
static Status new_counted(Dtype model, const Dtype **out) {
  size_t head = sizeof(Counted) + (size_t)model.field_count * sizeof(DtypeField);
  size_t names = strlen(model.name) + strlen(model.c_name) + 2;
  int inner = model.element ? model.element->depth : 0;
  for (int i = 0; i < model.field_count; i++) {
    names += strlen(model.fields[i].name) + 1;
    if (model.fields[i].type->depth > inner) inner = model.fields[i].type->depth;
  }
  if (inner >= DTYPE_MAX_DEPTH)
    return fail(ERR_USAGE, "%s nests types more than %d deep", model.name, DTYPE_MAX_DEPTH);
  Counted *counted = mem_alloc(head + names);
  if (!counted) return ERR_HOST_MEMORY;
  char *next = (char *)counted + head;
  for (int i = 0; i < model.field_count; i++) {
    counted->fields[i] = model.fields[i];
    counted->fields[i].name = place_name(&next, model.fields[i].name);
    dtype_retain(model.fields[i].type);
  }
  model.fields = counted->fields;
  model.name = place_name(&next, model.name);
  model.c_name = place_name(&next, model.c_name);
  model.depth = inner + 1;
  dtype_retain(model.element);
  counted->dtype = model;
  atomic_init(&counted->references, 1);
  *out = &counted->dtype;
  return OK;
}

Status dtype_new_struct(const char *name, const DtypeField *fields, int field_count, size_t size,
                        size_t alignment, const Dtype **out) {
  return new_counted((Dtype){.kind = DTYPE_STRUCT,
                             .name = name,
                             .c_name = name,
                             .size = size,
                             .alignment = alignment,
                             .field_count = field_count,
                             .fields = fields},
                     out);
}

Status dtype_new_pointer(const Dtype *element, bool points_to_const, const Dtype **out) {
  const char *target = element ? element->c_name : "void";
  const char *qualifier = points_to_const ? "const " : "";
  char name[256];
  if (element && element->kind == DTYPE_POINTER)
    snprintf(name, sizeof name, "%s%s*", target, qualifier);
  else
    snprintf(name, sizeof name, "%s%s *", qualifier, target);
  return new_counted((Dtype){.kind = DTYPE_POINTER,
                             .name = name,
                             .c_name = name,
                             .size = sizeof(uint64_t),
                             .alignment = sizeof(uint64_t),
                             .element = element,
                             .points_to_const = points_to_const},
                     out);
}

Status dtype_new_opaque(const char *name, size_t size, size_t alignment, const Dtype **out) {
  return new_counted(
      (Dtype){
          .kind = DTYPE_OPAQUE, .name = name, .c_name = name, .size = size, .alignment = alignment},
      out);
}

const Dtype *dtype_retain(const Dtype *dtype) {
  if (dtype && dtype->kind > DTYPE_VECTOR) atomic_fetch_add(&((Counted *)dtype)->references, 1);
  return dtype;
}

void dtype_release(const Dtype *dtype) {
  if (!dtype || dtype->kind <= DTYPE_VECTOR) return;
  Counted *counted = (Counted *)dtype;
  if (atomic_fetch_sub(&counted->references, 1) > 1) return;
  dtype_release(dtype->element);
  for (int i = 0; i < dtype->field_count; i++) dtype_release(dtype->fields[i].type);
  mem_free(counted);
}
