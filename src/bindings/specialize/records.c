#include "bindings/specialize/records.h"

#include "bindings/array/array_scope.h"
#include "bindings/array/element.h"
#include "bindings/core/gc_pacing.h"
#include "bindings/specialize/type_key.h"

#include <string.h>

typedef struct Packer {
  lua_State *L;
  const Records *records;
  int *numbers; /* of each column's case in this row; 0 if the row lacks the column's parent */
  int kept;     /* the stack index of the list in the constants */
  int values;   /* the stack index of the first column's value in this row */
} Packer;

/* Pops a sort, and gives the number of its case, or 0. */
static int pop_case(const Packer *packer, int column) {
  lua_State *L = packer->L;
  lua_rawgeti(L, packer->kept, column_cases(column));
  lua_pushvalue(L, -2);
  lua_rawget(L, -2);
  int number = (int)lua_tointeger(L, -1);
  lua_pop(L, 3);
  return number;
}

/* The number of the case of the value on top, or 0. */
static int find_case(const Packer *packer, int column) {
  lua_State *L = packer->L;
  const int *simple = packer->records->columns[column].simple_cases;
  int type = lua_type(L, -1);
  if (type == LUA_TNUMBER && !lua_isinteger(L, -1)) return simple[SORT_FLOAT];
  if (type == LUA_TNUMBER) return simple[is_small(lua_tointeger(L, -1)) ? SORT_INTEGER : SORT_WIDE];
  if (type == LUA_TNIL || type == LUA_TBOOLEAN)
    return simple[type == LUA_TNIL ? SORT_NIL : SORT_BOOLEAN];
  if (type == LUA_TTABLE && !packer->records->columns[column].is_shared)
    return lua_getmetatable(L, -1) ? pop_case(packer, column) : simple[SORT_TABLE];
  lua_pushvalue(L, -1);
  int number = pop_case(packer, column);
  if (number || type != LUA_TFUNCTION || lua_iscfunction(L, -1)) return number;
  push_code(L, -1);
  return pop_case(packer, column);
}

/* Replaces the key on top with that field of the table, or that upvalue of the closure. */
static void fetch(lua_State *L, int parent) {
  if (lua_istable(L, parent)) {
    lua_rawget(L, parent);
    return;
  }
  if (!lua_isfunction(L, parent) || !lua_getupvalue(L, parent, (int)lua_tointeger(L, -1)))
    lua_pushnil(L);
  lua_replace(L, -2);
}

/* Pushes the value of each column after the first, which is on top. */
static bool read_row(const Packer *packer) {
  lua_State *L = packer->L;
  for (int i = 0; i < packer->records->column_count; i++) {
    const Column *column = &packer->records->columns[i];
    if (i > 0 && packer->numbers[column->parent] != column->parent_case) {
      packer->numbers[i] = 0;
      lua_pushnil(L);
      continue;
    }
    if (i > 0) {
      lua_rawgeti(L, packer->kept, column_key(i));
      fetch(L, packer->values + column->parent);
    }
    if (!(packer->numbers[i] = find_case(packer, i))) return false;
  }
  return true;
}

/* A value of another case than the member is for leaves it with no meaning. */
static void write_member(const Packer *packer, const Member *member, char *to) {
  lua_State *L = packer->L;
  int at = packer->values + member->column;
  switch (member->role) {
  case MEMBER_CASE: memcpy(to, &packer->numbers[member->column], 4); break;
  case MEMBER_BOOLEAN: memcpy(to, &(int32_t){lua_toboolean(L, at)}, 4); break;
  case MEMBER_INTEGER: {
    lua_Integer integer = lua_tointeger(L, at);
    memcpy(to, &(int32_t){is_small(integer) ? (int32_t)integer : 0}, 4);
    break;
  }
  case MEMBER_LENGTH:
    memcpy(to, &(int32_t){(int32_t)(lua_rawlen(L, at) & SMALL_INTEGER)}, 4);
    break;
  case MEMBER_FLOAT32: memcpy(to, &(float){(float)lua_tonumber(L, at)}, 4); break;
  case MEMBER_FLOAT64: memcpy(to, &(double){lua_tonumber(L, at)}, 8); break;
  case MEMBER_WIDE: memcpy(to, &(int64_t){lua_tointeger(L, at)}, 8); break;
  case MEMBER_IDENTITY: memcpy(to, &(int64_t){identity_of(L, at)}, 8); break;
  }
}

static bool pack_rows(Packer *packer, int list, size_t count, char *rows) {
  lua_State *L = packer->L;
  const Records *records = packer->records;
  packer->values = lua_gettop(L) + 1;
  for (size_t row = 0; row < count; row++, rows += records->row_size) {
    lua_rawgeti(L, list, (lua_Integer)row + 1);
    if (!read_row(packer)) return false;
    for (int i = 0; i < records->member_count; i++)
      write_member(packer, &records->members[i], rows + records->members[i].offset);
    lua_settop(L, packer->values - 1);
  }
  return true;
}

/* The same string as last time, if it has the same bytes. */
static void push_rows(lua_State *L, int kept, const char *rows, size_t size) {
  size_t last_size = 0;
  lua_rawgeti(L, kept, LAST_ROWS);
  const char *last = lua_tolstring(L, -1, &last_size);
  if (!last || last_size != size || memcmp(last, rows, size) != 0) lua_pushlstring(L, rows, size);
}

void records_pack(lua_State *L, const Records *records, int list, int constants) {
  size_t count = lua_rawlen(L, list), size = (count + 1) * (size_t)records->row_size;
  if (count >= SMALL_INTEGER)
    raise_error(L, "a list of %zu tables is too long for a kernel", count);
  luaL_checkstack(L, records->column_count + LUA_MINSTACK, "the fields of a list");
  int numbers[MAX_COLUMNS];
  char small[SMALL_SCRATCH];
  lua_rawgetp(L, constants, &records->columns);
  Packer packer = {L, records, numbers, .kept = lua_gettop(L)};
  char *rows = memset(push_scratch(L, size, small), 0, size);
  if (pack_rows(&packer, list, count, rows))
    push_rows(L, packer.kept, rows, size);
  else
    lua_pushnil(L);
  lua_replace(L, packer.kept);
  lua_settop(L, packer.kept);
}

void records_upload(lua_State *L, State *state, Context *context, const Records *records, int at,
                    int constants) {
  int kept = lua_gettop(L) + 1;
  lua_rawgetp(L, constants, &records->columns);
  lua_rawgeti(L, kept, LAST_ROWS);
  lua_rawgeti(L, kept, LAST_ARRAY);
  const Array *last = test_array(L, -1);
  if (!last || array_is_freed(last) || last->buffer->context != context ||
      !lua_rawequal(L, at, kept + 1)) {
    /* Not the kernel's own stream, which a finalizer could free with the kernel. */
    Stream *stream = current_stream(L, state, context);
    /* A graph cannot record an upload. It keeps this array, as it keeps a number's value. */
    if (stream->recording) stream = context->stream;
    int64_t shape[] = {(int64_t)lua_rawlen(L, at) / records->row_size, records->row_size};
    Array *array = push_array(L, state, stream, dtype_scalar(DTYPE_UINT8), 2, shape);
    keep_array(array);
    CHECK_WITH_MEMORY(L, array_upload(array, lua_tostring(L, at), stream));
    lua_pushvalue(L, -1);
    lua_rawseti(L, kept, LAST_ARRAY);
    lua_pushvalue(L, at);
    lua_rawseti(L, kept, LAST_ROWS);
  }
  lua_replace(L, at);
  lua_settop(L, kept - 1);
}
