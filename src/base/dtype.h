/* Element types, shared by the compiler (what a kernel takes) and by arrays (what they hold). */
#ifndef CUDALUA_BASE_DTYPE_H
#define CUDALUA_BASE_DTYPE_H

#include "base/status.h"

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum DtypeKind {
  DTYPE_BOOL,
  DTYPE_INT8,
  DTYPE_INT16,
  DTYPE_INT32,
  DTYPE_INT64,
  DTYPE_UINT8,
  DTYPE_UINT16,
  DTYPE_UINT32,
  DTYPE_UINT64,
  DTYPE_FLOAT16,
  DTYPE_BFLOAT16,
  DTYPE_FLOAT32,
  DTYPE_FLOAT64,
  DTYPE_COMPLEX64, /* two of `element` */
  DTYPE_COMPLEX128,
  DTYPE_VECTOR,  /* `lanes` of `element`: float3, uchar4 */
  DTYPE_STRUCT,  /* `fields` */
  DTYPE_POINTER, /* to `element`, which is NULL for void; stored as a uint64 address */
  DTYPE_OPAQUE   /* only a name and a size (0 if incomplete): bit fields, a function */
} DtypeKind;

/* Device code follows the host's ABI, and on aarch64 these two types are unsigned. */
#define DTYPE_OF_CHAR (CHAR_MIN < 0 ? DTYPE_INT8 : DTYPE_UINT8)
#define DTYPE_OF_WCHAR (WCHAR_MIN < 0 ? DTYPE_INT32 : DTYPE_UINT32)

enum { DTYPE_SCALAR_KINDS = DTYPE_VECTOR, LARGEST_SCALAR = 16 };
enum { FIELD_MAX_AXES = 4, DTYPE_MAX_DEPTH = 32 };

typedef struct Dtype Dtype;

typedef struct DtypeField {
  const char *name;
  const Dtype *type;
  size_t offset;
  int ndim; /* above 0 for an array field */
  int64_t shape[FIELD_MAX_AXES];
} DtypeField;

/* Scalars and vectors are static and unique, so == compares them. Other types count references. */
struct Dtype {
  DtypeKind kind;
  int depth;          /* how many structs and pointers nest in it, itself included */
  const char *name;   /* "float32", "float3", a struct's own name */
  const char *c_name; /* "float", "unsigned long long", "float3" */
  size_t size, alignment;
  const Dtype *element;
  int lanes;
  int precision;        /* a float's significant bits, with the leading one; else 0 */
  int digits;           /* how many decimal digits of a float are printed */
  const char *greatest; /* a float's greatest value, for messages */
  bool points_to_const;
  int field_count;
  const DtypeField *fields;
};

const Dtype *dtype_scalar(DtypeKind kind);
const Dtype *dtype_vector(DtypeKind element, int lanes); /* NULL where CUDA has no such type */
const Dtype *dtype_named(const char *name);              /* aliases too; NULL if unknown */
const char *dtype_nearest_name(const char *name);        /* NULL if none is close */

static inline bool dtype_is_scalar(const Dtype *dtype) { return dtype->kind < DTYPE_VECTOR; }
static inline bool dtype_is_integer(const Dtype *dtype) {
  return dtype->kind >= DTYPE_INT8 && dtype->kind <= DTYPE_UINT64;
}
static inline bool dtype_is_signed(const Dtype *dtype) {
  return dtype->kind >= DTYPE_INT8 && dtype->kind <= DTYPE_INT64;
}
static inline bool dtype_is_float(const Dtype *dtype) { return dtype->precision > 0; }
static inline bool dtype_is_complex(const Dtype *dtype) {
  return dtype->kind == DTYPE_COMPLEX64 || dtype->kind == DTYPE_COMPLEX128;
}
/* A float of 16 bits. It is only stored: arithmetic widens it to float32. */
static inline bool dtype_is_half(const Dtype *dtype) {
  return dtype->precision && dtype->size == 2;
}

/* Finds a struct's field, or a vector's x, y, z or w. */
bool dtype_find_field(const Dtype *dtype, const char *name, DtypeField *out);

/* The fields of a struct or the lanes of a vector, by position from 0; other types have none. */
int dtype_member_count(const Dtype *dtype);
DtypeField dtype_member(const Dtype *dtype, int position);

/* How many values of its type a field holds. */
size_t field_length(const DtypeField *field);

/* These copy the names and retain the types that they are given. */
Status dtype_new_struct(const char *name, const DtypeField *fields, int field_count, size_t size,
                        size_t alignment, const Dtype **out);
Status dtype_new_pointer(const Dtype *element, bool points_to_const, const Dtype **out);
Status dtype_new_opaque(const char *name, size_t size, size_t alignment, const Dtype **out);
const Dtype *dtype_retain(const Dtype *dtype); /* both accept NULL and static types */
void dtype_release(const Dtype *dtype);

/* Compiled code sees __nv_bfloat16 and __nv_bfloat162 as structs. This maps those two to the dtypes
   bfloat16 and bfloat162, and returns any other type unchanged. */
const Dtype *dtype_as_numbers(const Dtype *dtype);
static inline bool dtype_wraps_float(const Dtype *dtype) {
  return dtype->kind == DTYPE_STRUCT && dtype_is_float(dtype_as_numbers(dtype));
}

/* The complex dtype that is laid out as this one, or NULL. It is itself for a complex dtype, and
   there is one for float2, double2, and the complex classes of Thrust and libcu++. */
const Dtype *dtype_as_complex(const Dtype *dtype);

/* Fails if converting would drop an imaginary part. */
Status dtype_check_parts(const Dtype *to, const Dtype *from);

/* OK if memory that holds `given` can be read as `wanted`; else the message names both types or,
   for structs, the first field that differs. */
Status dtype_check_layout(const Dtype *wanted, const Dtype *given);

#endif
