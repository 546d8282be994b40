#include "bindings/specialize/records.h"

#include "bindings/array/array_scope.h"
#include "bindings/core/gc_pacing.h"
#include "bindings/specialize/type_key.h"

#include <string.h>

/* The keys of cases that are no string, function or metatable. */
enum { SORT_NIL = 1, SORT_BOOLEAN, SORT_INTEGER, SORT_WIDE, SORT_FLOAT, SORT_TABLE };

/* What the packing of a list needs of one column. */
typedef struct Cell {
  int simple_cases[SORT_TABLE + 1]; /* by sort, which saves a look-up in a table */
  int number;                       /* of the case in this row; 0 if the row lacks the parent */
} Cell;

typedef struct Packer {
  lua_State *L;
  const Records *records;
  Cell *cells;
  int described; /* the stack index after which are the key and the cases of each column */
  int values;    /* the stack index of the first column's value in this row */
} Packer;

/* Pops a sort, and gives the number of its case, or 0. */
static int pop_case(const Packer *packer, int column) {
  lua_rawget(packer->L, packer->described + 2 * column + 2);
  int number = (int)lua_tointeger(packer->L, -1);
  lua_pop(packer->L, 1);
  return number;
}

/* The number of the case of the value on top, or 0. */
static int find_case(const Packer *packer, int column) {
  lua_State *L = packer->L;
  const int *simple = packer->cells[column].simple_cases;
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
    if (i > 0 && packer->cells[column->parent].number != column->parent_case) {
      packer->cells[i].number = 0;
      lua_pushnil(L);
      continue;
    }
    if (i > 0) {
      lua_pushvalue(L, packer->described + 2 * i + 1);
      fetch(L, packer->values + column->parent);
    }
    if (!(packer->cells[i].number = find_case(packer, i))) return false;
  }
  return true;
}

/* A value of another case than the member is for leaves it with no meaning. */
static void write_member(const Packer *packer, const Member *member, char *to) {
  lua_State *L = packer->L;
  int at = packer->values + member->column;
  switch (member->role) {
  case MEMBER_CASE: memcpy(to, &packer->cells[member->column].number, 4); break;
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

static void push_columns(Packer *packer, int constants) {
  lua_State *L = packer->L;
  lua_rawgetp(L, constants, &packer->records->columns);
  packer->described = lua_gettop(L);
  for (int i = 0; i < packer->records->column_count; i++) {
    lua_rawgeti(L, packer->described, 2 * i + 1);
    lua_rawgeti(L, packer->described, 2 * i + 2);
    for (int sort = SORT_NIL; sort <= SORT_TABLE; sort++, lua_pop(L, 1)) {
      lua_rawgeti(L, -1, sort);
      packer->cells[i].simple_cases[sort] = (int)lua_tointeger(L, -1);
    }
  }
}

void records_pack(lua_State *L, const Records *records, int list, int constants) {
  int result = lua_gettop(L) + 1;
  size_t count = lua_rawlen(L, list), size = (count + 1) * (size_t)records->row_size;
  if (count >= SMALL_INTEGER)
    raise_error(L, "a list of %zu tables is too long for a kernel", count);
  luaL_checkstack(L, 3 * records->column_count + LUA_MINSTACK, "the fields of a list");
  size_t cells = (size_t)records->column_count * sizeof(Cell);
  Packer packer = {L, records, .cells = lua_newuserdatauv(L, cells + size, 0)};
  char *rows = memset((char *)packer.cells + cells, 0, size);
  push_columns(&packer, constants);
  if (pack_rows(&packer, list, count, rows))
    lua_pushlstring(L, rows, size);
  else
    lua_pushnil(L);
  lua_replace(L, result);
  lua_settop(L, result);
}

void records_upload(lua_State *L, State *state, Stream *stream, const Records *records, int at,
                    int constants) {
  int kept = lua_gettop(L) + 1;
  lua_rawgetp(L, constants, &records->columns);
  lua_getfield(L, kept, "rows");
  lua_getfield(L, kept, "array");
  const Array *last = test_array(L, -1);
  if (!last || array_is_freed(last) || last->buffer->context != stream->context ||
      !lua_rawequal(L, at, kept + 1)) {
    /* A graph cannot record an upload. It keeps this array, as it keeps a number's value. */
    if (stream->recording) stream = stream->context->stream;
    int64_t shape[] = {(int64_t)lua_rawlen(L, at) / records->row_size, records->row_size};
    Array *array = push_array(L, state, stream, dtype_scalar(DTYPE_UINT8), 2, shape);
    keep_array(array);
    CHECK_WITH_MEMORY(L, array_upload(array, lua_tostring(L, at), stream));
    lua_pushnil(L); /* for the moment when only one of the two is set */
    lua_setfield(L, kept, "rows");
    lua_pushvalue(L, -1);
    lua_setfield(L, kept, "array");
    lua_pushvalue(L, at);
    lua_setfield(L, kept, "rows");
  }
  lua_replace(L, at);
  lua_settop(L, kept - 1);
}
