#include "compiler/reflect/reflect.h"

#include "base/string_list.h"

#include <stdlib.h>
#include <string.h>

/* Every name is a reserved one, as flags may define `T`. The probe must need its type to be
   complete, or debug information leaves the fields out. */
const char reflection_prelude[] =
    "template <class...> struct __cudalua_list;\n"
    "template <size_t, size_t, class> struct __cudalua_facts;\n"
    "template <class __T, bool = __is_enum(__T)> struct __cudalua_base { typedef __T __t; };\n"
    "template <class __T> struct __cudalua_base<__T, true> { typedef __underlying_type(__T) __t; "
    "};\n"
    "template <class __T, class = void> struct __cudalua_leaf {\n"
    "  typedef __cudalua_facts<0, 0, void> __t;\n"
    "};\n"
    "template <class __T> struct __cudalua_leaf<__T, decltype(void(sizeof(__T)))> {\n"
    "  typedef __cudalua_facts<sizeof(__T), alignof(__T), typename __cudalua_base<__T>::__t> __t;\n"
    "};\n"
    "template <class __T> struct __cudalua_core;\n"
    "template <class __T> struct __cudalua_bare : __cudalua_leaf<__T> {};\n"
    "template <class __T> struct __cudalua_bare<__T *> : __cudalua_core<__T> {};\n"
    "template <class __T> struct __cudalua_bare<__T *__restrict__> : __cudalua_core<__T> {};\n"
    "template <class __T> struct __cudalua_bare<__T &> : __cudalua_core<__T> {};\n"
    "template <class __T> struct __cudalua_bare<__T &&> : __cudalua_core<__T> {};\n"
    "template <class __T> struct __cudalua_bare<__T[]> : __cudalua_core<__T> {};\n"
    "template <class __T, size_t __N> struct __cudalua_bare<__T[__N]> : __cudalua_core<__T> {};\n"
    "template <class __T> struct __cudalua_core : __cudalua_bare<__T> {};\n"
    "template <class __T> struct __cudalua_core<const __T> : __cudalua_bare<__T> {};\n"
    "template <class __T> struct __cudalua_core<volatile __T> : __cudalua_bare<__T> {};\n"
    "template <class __T> struct __cudalua_core<const volatile __T> : __cudalua_bare<__T> {};\n"
    "template <class... __A> using __cudalua_all =\n"
    "    __cudalua_list<__cudalua_list<__A, typename __cudalua_core<__A>::__t>...>;\n"
    "template <class __T> using __cudalua_one = __cudalua_all<__T> *;\n"
    "template <class... __A> __device__ __cudalua_all<__A...> *__cudalua_parameters(void "
    "(*)(__A...));\n"
    "template <class> __device__ char __cudalua_tag;\n"
    "template <class __T> __global__ void __cudalua_probe(__T *__p) { ++__p; }\n";

const char *node_text(const Node *node, const char *name, Arena *arena) {
  Text text = {0};
  node_print(node, name, &text);
  return text_settle(&text, arena);
}

const Dtype *cuda_class_named(const char *name, size_t size) {
  const Dtype *dtype = dtype_named(name);
  if (!dtype || dtype->size != size) return NULL;
  bool is_class = !strncmp(name, "__half", 6) ||
                  (dtype->kind == DTYPE_VECTOR && !dtype_is_half(dtype->element));
  return is_class ? dtype : NULL;
}

/* A template's arguments, looking through a pack. */
static const NodeList *arguments_of(const Node *node) {
  if (!node || node->kind != NODE_INSTANCE) return NULL;
  const NodeList *items = node->items;
  return items && items->node->kind == NODE_PACK ? items->node->items : items;
}

static const Node *argument(const Node *node, int position) {
  const NodeList *item = arguments_of(node);
  for (; item && position; position--) item = item->next;
  return item ? item->node : NULL;
}

static const Node *core_of(const Node *type) {
  while (type->kind == NODE_POINTER || type->kind == NODE_ARRAY || type->kind == NODE_QUALIFIED)
    type = type->inner;
  return type;
}

static Status unreadable(void) {
  return fail(ERR_COMPILE, "cannot read the compiler's description of a type");
}

static Status read_one(const Node *pair, Arena *arena, TypeDescription *out) {
  const Node *facts = argument(pair, 1), *base = argument(facts, 2);
  if (!base) return unreadable();
  out->type = argument(pair, 0);
  out->core = core_of(out->type);
  out->size = strtoull(argument(facts, 0)->text, NULL, 10);
  out->alignment = strtoull(argument(facts, 1)->text, NULL, 10);
  if (!(out->core_name = node_text(out->core, "", arena))) return ERR_HOST_MEMORY;
  out->known = base->scalar ? base->scalar : cuda_class_named(out->core_name, out->size);
  return OK;
}

Status reflect_read(const char *lowered, Arena *arena, Descriptions *out) {
  const Node *tag = NULL;
  TRY(demangle(lowered, arena, &tag));
  const Node *pointer = argument(tag, 0);
  if (!pointer || pointer->kind != NODE_POINTER) return unreadable();
  const NodeList *pairs = arguments_of(pointer->inner);
  out->count = 0;
  for (const NodeList *pair = pairs; pair; pair = pair->next) out->count++;
  if (!(out->items = arena_alloc(arena, out->count * sizeof *out->items))) return ERR_HOST_MEMORY;
  for (size_t i = 0; pairs; pairs = pairs->next)
    TRY(read_one(pairs->node, arena, &out->items[i++]));
  return OK;
}

bool description_needs_layout(const TypeDescription *description) {
  NodeKind kind = description->core->kind;
  return !description->known && description->size && (kind == NODE_NAME || kind == NODE_INSTANCE);
}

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
