/* Whether memory of one type can be read as another. */
#include "base/dtype.h"

#include <stdio.h>
#include <string.h>

typedef struct FieldText {
  char text[160];
} FieldText;

/* "float32[4] at offset 16" */
static FieldText describe_field(const DtypeField *field) {
  FieldText result;
  int length = snprintf(result.text, sizeof result.text, "%.40s", field->type->name);
  for (int axis = 0; axis < field->ndim; axis++)
    length += snprintf(result.text + length, sizeof result.text - (size_t)length, "[%lld]",
                       (long long)field->shape[axis]);
  snprintf(result.text + length, sizeof result.text - (size_t)length, " at offset %zu",
           field->offset);
  return result;
}

static bool holds_address(const Dtype *dtype) {
  return dtype->kind == DTYPE_POINTER || dtype->kind == DTYPE_UINT64;
}

static bool same_shape(const DtypeField *a, const DtypeField *b) {
  return a->ndim == b->ndim && memcmp(a->shape, b->shape, (size_t)a->ndim * sizeof *a->shape) == 0;
}

/* NumPy has no vectors, so a file holds a float3 as a float[3]. */
static bool spells_vector(const DtypeField *field, const DtypeField *vector) {
  return vector->type->kind == DTYPE_VECTOR && vector->ndim == 0 && field->ndim == 1 &&
         field->type == vector->type->element && field->shape[0] == vector->type->lanes;
}

static Status check_field(const Dtype *wanted, const Dtype *given, int position) {
  const DtypeField *ours = &wanted->fields[position], *theirs = &given->fields[position];
  if (ours->offset == theirs->offset && ours->type->kind == DTYPE_OPAQUE &&
      ours->type->size * field_length(ours) == theirs->type->size * field_length(theirs))
    return OK;
  bool placed = ours->offset == theirs->offset && same_shape(ours, theirs);
  bool spelt = ours->offset == theirs->offset && spells_vector(theirs, ours);
  if (!spelt && (!placed || dtype_check_layout(ours->type, theirs->type) != OK)) {
    if (placed && ours->type->kind == DTYPE_STRUCT && theirs->type->kind == DTYPE_STRUCT)
      return fail(ERR_USAGE, "in field '%s' of %s, %s", ours->name, wanted->name, failure_text());
    return fail(ERR_USAGE, "field '%s' of %s is %s, but the given field '%s' is %s", ours->name,
                wanted->name, describe_field(ours).text, theirs->name, describe_field(theirs).text);
  }
  /* Field names may differ, but the same name at another position means swapped fields. */
  DtypeField namesake;
  if (ours->name[0] && strcmp(ours->name, theirs->name) != 0 &&
      dtype_find_field(given, ours->name, &namesake))
    return fail(ERR_USAGE, "field '%s' of %s is at offset %zu, but the given one is at offset %zu",
                ours->name, wanted->name, ours->offset, namesake.offset);
  return OK;
}

static Status check_struct(const Dtype *wanted, const Dtype *given) {
  int shared = wanted->field_count < given->field_count ? wanted->field_count : given->field_count;
  for (int i = 0; i < shared; i++) TRY(check_field(wanted, given, i));
  if (shared < wanted->field_count)
    return fail(ERR_USAGE, "field '%s' of %s is missing from the given struct",
                wanted->fields[shared].name, wanted->name);
  if (shared < given->field_count)
    return fail(ERR_USAGE, "the given struct has a field '%s' that %s lacks",
                given->fields[shared].name, wanted->name);
  if (wanted->size != given->size)
    return fail(ERR_USAGE, "%s has %zu bytes with its padding, but the given struct has %zu",
                wanted->name, wanted->size, given->size);
  return OK;
}

const Dtype *dtype_as_numbers(const Dtype *dtype) {
  if (dtype->kind != DTYPE_STRUCT || strncmp(dtype->name, "__nv_", 5) != 0) return dtype;
  const Dtype *numbers = dtype_named(dtype->name);
  return numbers && numbers->size == dtype->size ? numbers : dtype;
}

static bool is_class_named(const Dtype *dtype, const char *name) {
  const char *colon = strrchr(dtype->name, ':');
  return dtype->kind == DTYPE_STRUCT && strcmp(colon ? colon + 1 : dtype->name, name) == 0;
}

const Dtype *dtype_as_complex(const Dtype *dtype) {
  bool is_wide = dtype->size == 16;
  const Dtype *found = dtype_scalar(is_wide ? DTYPE_COMPLEX128 : DTYPE_COMPLEX64);
  if (dtype->size != found->size) return NULL;
  if (dtype->kind <= DTYPE_VECTOR) return dtype->element == found->element ? found : NULL;
  return is_class_named(dtype, is_wide ? "complex<double>" : "complex<float>") ? found : NULL;
}

Status dtype_check_layout(const Dtype *wanted, const Dtype *given) {
  if (dtype_as_complex(wanted) == given || dtype_as_complex(given) == wanted) return OK;
  if (dtype_as_numbers(wanted) == dtype_as_numbers(given)) return OK;
  if (holds_address(wanted) && holds_address(given)) return OK;
  if (wanted->kind == DTYPE_STRUCT && given->kind == DTYPE_STRUCT)
    return check_struct(wanted, given);
  if (wanted->kind == DTYPE_OPAQUE && wanted->size == given->size) return OK;
  return fail(ERR_USAGE, "expected %s, got %s", wanted->name, given->name);
}
