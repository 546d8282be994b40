#include "compiler/reflect/to_dtype.h"

#include <string.h>

static Status make_room(Types *types) {
  return mem_reserve((void *)&types->items, &types->capacity, types->count + 1, sizeof(Dtype *));
}

Status types_struct(Types *types, const char *name, const DtypeField *fields, int field_count,
                    size_t size, size_t alignment, const Dtype **out) {
  TRY(make_room(types));
  TRY(dtype_new_struct(name, fields, field_count, size, alignment, out));
  types->items[types->count++] = *out;
  return OK;
}

Status types_pointer(Types *types, const Dtype *element, bool points_to_const, const Dtype **out) {
  TRY(make_room(types));
  TRY(dtype_new_pointer(element, points_to_const, out));
  types->items[types->count++] = *out;
  return OK;
}

Status types_opaque(Types *types, const char *name, size_t size, size_t alignment,
                    const Dtype **out) {
  TRY(make_room(types));
  TRY(dtype_new_opaque(name, size, alignment, out));
  types->items[types->count++] = *out;
  return OK;
}

void types_free(Types *types) {
  for (size_t i = 0; i < types->count; i++) dtype_release(types->items[i]);
  mem_free((void *)types->items);
  *types = (Types){0};
}

static const Node *strip(const Node *node, bool *is_const) {
  for (; node->kind == NODE_QUALIFIED || node->kind == NODE_ARRAY; node = node->inner)
    *is_const |= !strcmp(node->text, "const");
  return node;
}

/* Gives NULL for void. */
static Status convert(Types *types, const TypeDescription *description, const Node *node,
                      bool *is_const, const Dtype **out) {
  node = strip(node, is_const);
  if (node->kind == NODE_POINTER) {
    const Dtype *element = NULL;
    bool points_to_const = false;
    TRY(convert(types, description, node->inner, &points_to_const, &element));
    return types_pointer(types, element, points_to_const, out);
  }
  *out = description->known;
  if (*out || !strcmp(description->core_name, "void")) return OK;
  return types_opaque(types, description->core_name, description->size, description->alignment,
                      out);
}

Status types_described(Types *types, const TypeDescription *description, const Dtype **out) {
  bool is_const = false;
  TRY(convert(types, description, description->type, &is_const, out));
  return *out ? OK : types_opaque(types, "void", 0, 0, out);
}
