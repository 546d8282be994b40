/* Dtypes as Lua sees them: names, and objects for structs. */
#include "base/text.h"
#include "bindings/array/array_parts.h"
#include "bindings/array/lcomplex.h"
#include "bindings/core/options.h"
#include "runtime/array/dtype_intern.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_FIELDS = 1024, MOST_STRUCT_BYTES = 1 << 24, LONGEST_NAME = 255 };

/* It needs no finalizer, because the runtime owns the dtype. */
typedef struct StructObject {
  Object object;
  const Dtype *dtype;
} StructObject;

static const Class struct_class;

bool is_struct_dtype(lua_State *L, int index) {
  return test_object(L, index, &struct_class) != NULL;
}

static const Dtype *check_struct(lua_State *L, int index) {
  get_state(L); /* raises if the state has closed, which frees the dtype */
  return ((StructObject *)check_object(L, index, &struct_class))->dtype;
}

const Dtype *check_dtype(lua_State *L, int index) {
  if (lua_type(L, index) != LUA_TSTRING) {
    if (is_struct_dtype(L, index)) return check_struct(L, index);
    raise_error(L, "expected a dtype (a name such as \"float32\", or a struct), got %s",
                describe_value(L, index).text);
  }
  size_t length;
  const char *name = lua_tolstring(L, index, &length);
  const Dtype *dtype = strlen(name) == length ? dtype_named(name) : NULL;
  if (dtype) return dtype;
  const char *nearest = dtype_nearest_name(name);
  if (nearest) raise_error(L, "unknown dtype \"%.64s\"; did you mean \"%s\"?", name, nearest);
  raise_error(L,
              "unknown dtype \"%.64s\"; there are bool, int8 to int64, uint8 to uint64, float16 to "
              "float64, bfloat16, complex64, complex128, vectors such as float3, and structs",
              name);
}

/* The registry keeps one object for each struct dtype, so that `==` compares dtypes. */
void push_dtype(lua_State *L, State *state, const Dtype *dtype) {
  if (dtype->kind == DTYPE_POINTER) dtype = dtype_scalar(DTYPE_UINT64);
  if (dtype->kind <= DTYPE_VECTOR) {
    lua_pushstring(L, dtype->name);
    return;
  }
  check_status(L, dtype_intern(&state->runtime, &dtype));
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, dtype) != LUA_TNIL) return;
  lua_pop(L, 1);
  ((StructObject *)push_object(L, state, &struct_class))->dtype = dtype;
  lua_pushvalue(L, -1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, dtype);
}

static bool is_identifier(const char *name, size_t length) {
  static const char word[] = "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  return length > 0 && length <= LONGEST_NAME && strspn(name, word) == length && name[0] > '9';
}

/* Reads and pops one `{name, dtype [, count]}`. That table keeps the name's string alive. */
static DtypeField read_field(lua_State *L, int position) {
  int entry = lua_gettop(L);
  lua_Unsigned length = lua_istable(L, entry) ? lua_rawlen(L, entry) : 0;
  if (length < 2 || length > 3 || lua_rawgeti(L, entry, 1) != LUA_TSTRING)
    raise_error(L, "cuda.struct: field %d must be {name, dtype} or {name, dtype, count}", position);
  size_t name_length;
  DtypeField field = {.name = lua_tolstring(L, -1, &name_length)};
  if (!is_identifier(field.name, name_length))
    raise_error(L, "cuda.struct: the name of field %d must be a C identifier, got %s", position,
                describe_value(L, -1).text);
  lua_rawgeti(L, entry, 2);
  field.type = check_dtype(L, -1);
  if (lua_rawgeti(L, entry, 3) != LUA_TNIL) {
    int64_t shape[ARRAY_MAX_AXES];
    field.ndim = check_shape(L, -1, "cuda.struct", 0, shape);
    if (field.ndim > FIELD_MAX_AXES)
      raise_error(L, "cuda.struct: field '%s' has more than %d axes", field.name, FIELD_MAX_AXES);
    memcpy(field.shape, shape, (size_t)field.ndim * sizeof *shape);
  }
  lua_settop(L, entry - 1);
  return field;
}

static size_t round_up(size_t size, size_t alignment) {
  return (size + alignment - 1) / alignment * alignment;
}

static int compare_names(const void *a, const void *b) {
  return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void check_names_differ(lua_State *L, const DtypeField *fields, int count) {
  const char *names[MOST_FIELDS];
  for (int i = 0; i < count; i++) names[i] = fields[i].name;
  qsort(names, (size_t)count, sizeof *names, compare_names);
  for (int i = 1; i < count; i++)
    if (strcmp(names[i - 1], names[i]) == 0)
      raise_error(L, "cuda.struct: two fields are named '%s'", names[i]);
}

/* Sets the field's offset to `end`, rounded up for alignment, and gives the offset past it. */
static size_t place_field(lua_State *L, DtypeField *field, size_t end) {
  double size = (double)field->type->size;
  for (int axis = 0; axis < field->ndim; axis++) size *= (double)field->shape[axis];
  if (size == 0) raise_error(L, "cuda.struct: field '%s' is empty", field->name);
  field->offset = round_up(end, field->type->alignment);
  if ((double)field->offset + size > MOST_STRUCT_BYTES)
    raise_error(L, "cuda.struct: field '%s' takes the struct past %d bytes, the most that it has",
                field->name, MOST_STRUCT_BYTES);
  return field->offset + (size_t)size;
}

static int count_fields(lua_State *L) {
  int count = 0;
  if (lua_istable(L, 1))
    for (lua_pushnil(L); count <= MOST_FIELDS && lua_next(L, 1); lua_pop(L, 1)) count++;
  if (count > MOST_FIELDS) raise_error(L, "cuda.struct: the most fields is %d", MOST_FIELDS);
  if (count == 0 || lua_rawlen(L, 1) != (lua_Unsigned)count)
    raise_error(L, "cuda.struct: expected a list of fields in their order, such as "
                   "{{\"pos\", \"float3\"}, {\"ids\", \"int\", 4}}");
  return count;
}

/* cuda.struct{ {name, dtype [, count]}, ... } -> dtype */
static int new_struct(lua_State *L) {
  State *state = get_state(L);
  int count = count_fields(L);
  /* No Lua allocation follows until the names are copied, so the collector cannot free them. */
  DtypeField *fields = lua_newuserdatauv(L, (size_t)count * sizeof *fields, 0);
  size_t end = 0, alignment = 1;
  for (int i = 0; i < count; i++) {
    lua_rawgeti(L, 1, i + 1);
    fields[i] = read_field(L, i + 1);
    end = place_field(L, &fields[i], end);
    if (fields[i].type->alignment > alignment) alignment = fields[i].type->alignment;
  }
  check_names_differ(L, fields, count);
  const Dtype *made;
  check_status(
      L, dtype_new_struct("struct", fields, count, round_up(end, alignment), alignment, &made));
  const Dtype *kept = made;
  Status status = dtype_intern(&state->runtime, &kept);
  dtype_release(made);
  check_status(L, status);
  push_dtype(L, state, kept);
  return 1;
}

static int get_name(lua_State *L) {
  lua_pushstring(L, check_struct(L, 1)->name);
  return 1;
}

static int get_size(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)check_struct(L, 1)->size);
  return 1;
}

static int get_alignment(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)check_struct(L, 1)->alignment);
  return 1;
}

static int get_fields(lua_State *L) {
  const Dtype *dtype = check_struct(L, 1);
  lua_createtable(L, dtype->field_count, 0);
  for (int i = 0; i < dtype->field_count; i++) {
    const DtypeField *field = &dtype->fields[i];
    lua_createtable(L, 0, 4);
    lua_pushstring(L, field->name);
    lua_setfield(L, -2, "name");
    push_dtype(L, get_state(L), field->type);
    lua_setfield(L, -2, "dtype");
    lua_pushinteger(L, (lua_Integer)field->offset);
    lua_setfield(L, -2, "offset");
    push_integers(L, field->ndim, field->shape);
    lua_setfield(L, -2, "shape");
    lua_rawseti(L, -2, i + 1);
  }
  return 1;
}

/* "struct Body { float3 pos; float32 mass; int32 ids[4]; }" */
static int struct_tostring(lua_State *L) {
  const Dtype *dtype = check_struct(L, 1);
  luaL_Buffer text;
  luaL_buffinit(L, &text);
  if (dtype->kind == DTYPE_STRUCT && strcmp(dtype->name, "struct") != 0)
    luaL_addstring(&text, "struct ");
  luaL_addstring(&text, dtype->name);
  for (int i = 0; i < dtype->field_count; i++) {
    const DtypeField *field = &dtype->fields[i];
    lua_pushfstring(L, "%s %s %s", i ? "" : " {", field->type->name, field->name);
    luaL_addvalue(&text);
    for (int axis = 0; axis < field->ndim; axis++) {
      lua_pushfstring(L, "[%I]", (lua_Integer)field->shape[axis]);
      luaL_addvalue(&text);
    }
    luaL_addstring(&text, i + 1 < dtype->field_count ? ";" : "; }");
  }
  luaL_pushresult(&text);
  return 1;
}

static const luaL_Reg properties[] = {
    {"name", get_name},     {"size", get_size}, {"alignment", get_alignment},
    {"fields", get_fields}, {NULL, NULL},
};

static const luaL_Reg metamethods[] = {{"__tostring", struct_tostring}, {NULL, NULL}};

static const Class struct_class = {.name = "struct",
                                   .size = sizeof(StructObject),
                                   .properties = properties,
                                   .metamethods = metamethods};

/* core.dtype_facts(dtype) -> canonical dtype, size [, a vector's scalar, its lanes] */
static int dtype_facts(lua_State *L) {
  const Dtype *dtype = check_dtype(L, 1);
  push_dtype(L, get_state(L), dtype);
  lua_pushinteger(L, (lua_Integer)dtype->size);
  if (dtype->kind != DTYPE_VECTOR) return 2;
  lua_pushstring(L, dtype->element->name);
  lua_pushinteger(L, dtype->lanes);
  return 4;
}

/* core.scalar_dtype(number) -> name, kind, size, C type, precision; nothing after the last */
static int scalar_dtype(lua_State *L) {
  lua_Unsigned number = (lua_Unsigned)luaL_checkinteger(L, 1);
  if (number >= DTYPE_SCALAR_KINDS) return 0;
  const Dtype *dtype = dtype_scalar((DtypeKind)number);
  const char *integer = dtype_is_signed(dtype) ? "signed" : "unsigned";
  lua_pushstring(L, dtype->name);
  const char *other = dtype_is_complex(dtype) ? "complex" : "bool";
  lua_pushstring(L, dtype_is_float(dtype) ? "float" : dtype_is_integer(dtype) ? integer : other);
  lua_pushinteger(L, (lua_Integer)dtype->size);
  lua_pushstring(L, dtype->c_name);
  lua_pushinteger(L, dtype->precision);
  return 5;
}

/* core.vector_names() -> the canonical name of every vector dtype */
static int vector_names(lua_State *L) {
  lua_newtable(L);
  for (int kind = 0, count = 0; kind < DTYPE_SCALAR_KINDS; kind++) {
    for (int lanes = 1; lanes <= 4; lanes++) {
      const Dtype *vector = dtype_vector((DtypeKind)kind, lanes);
      if (!vector) continue;
      lua_pushstring(L, vector->name);
      lua_rawseti(L, -2, ++count);
    }
  }
  return 1;
}

void open_structs(lua_State *L) {
  static const luaL_Reg functions[] = {{"struct", new_struct},
                                       {"dtype_facts", dtype_facts},
                                       {"scalar_dtype", scalar_dtype},
                                       {"vector_names", vector_names},
                                       {NULL, NULL}};
  define_class(L, &struct_class);
  open_complex(L);
  luaL_setfuncs(L, functions, 0);
}
