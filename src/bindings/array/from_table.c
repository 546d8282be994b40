/* Converts nested tables to arrays. Tables are read without metamethods, and nothing is allocated
   meanwhile, so no Lua code can change a table between its first element and its last. */
#include "bindings/array/element.h"
#include "bindings/array/lcomplex.h"
#include "bindings/array/table.h"

#include <math.h>
#include <stdio.h>

enum { MOST_EMPTY_ROWS = 1 << 24 };

/* Numbers stay on Lua's stack and are popped this many at a time, which saves a call for each. */
enum { BATCH = 128 };

typedef struct Reader {
  lua_State *L;
  const char *error_prefix;
  const Array *array;
  Stream *stream;
  bool default_dtype;
  bool met_complex; /* with the default dtype of real numbers, so the table must be read again */
  char *chunk;
  int64_t capacity, held, sent; /* in elements */
  lua_Integer place[ARRAY_MAX_AXES];
} Reader;

typedef struct PlaceText {
  char text[ARRAY_MAX_AXES * 22 + 16];
} PlaceText;

/* Names the current position for a message: "the table", "row [2]" or "element [2][3]". */
static PlaceText place_text(const Reader *reader, int depth) {
  PlaceText result;
  const char *noun = depth == 0 ? "the table" : depth < reader->array->ndim ? "row " : "element ";
  size_t length = (size_t)snprintf(result.text, sizeof result.text, "%s", noun);
  for (int axis = 0; axis < depth; axis++)
    length += (size_t)snprintf(result.text + length, sizeof result.text - length, "[%lld]",
                               (long long)reader->place[axis]);
  return result;
}

static _Noreturn void raise_hole(const Reader *reader, int depth) {
  raise_error(reader->L, "%s: the table has a hole: %s is nil", reader->error_prefix,
              place_text(reader, depth).text);
}

/* A quick test that the table has only the keys 1 to `length`. `next` gives a list's keys first and
   in order, so the first key must be 1, and none may follow `length`. */
static bool is_plain_list(lua_State *L, int table, lua_Integer length) {
  lua_pushnil(L);
  if (!lua_next(L, table)) return true;
  bool plain = length > 0 && lua_isinteger(L, -2) && lua_tointeger(L, -2) == 1;
  lua_pushinteger(L, length);
  plain = plain && !lua_next(L, table);
  lua_settop(L, table);
  return plain;
}

/* Raises for holes and for keys such as [0], which the length operator does not reveal. String keys
   in a list, such as table.pack's `n`, are ignored. */
static void check_keys(Reader *reader, int depth, lua_Integer length) {
  lua_State *L = reader->L;
  int table = lua_gettop(L);
  if (is_plain_list(L, table, length)) return;
  for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) {
    lua_Integer key = lua_isinteger(L, -2) ? lua_tointeger(L, -2) : 0;
    if (key > length) {
      reader->place[depth] = length + 1;
      raise_hole(reader, depth + 1);
    }
    if (key < 1 && (length == 0 || lua_type(L, -2) == LUA_TNUMBER))
      raise_error(L, "%s: %s has %s as a key; it must be a list, from 1", reader->error_prefix,
                  place_text(reader, depth).text, describe_value(L, -2).text);
  }
}

static void send_chunk(Reader *reader) {
  check_status(reader->L, array_upload_part(reader->array, reader->sent, reader->held,
                                            reader->chunk, reader->stream));
  reader->sent += reader->held;
  reader->held = 0;
}

/* Stores the value on top, of any dtype, or raises an error that says where in the table it is. */
static void read_element(Reader *reader, lua_Integer position, char *out) {
  lua_State *L = reader->L;
  const Array *array = reader->array;
  reader->place[array->ndim - 1] = position;
  int type = lua_type(L, -1);
  if (type == LUA_TNIL) raise_hole(reader, array->ndim);
  if (element_store(L, -1, array->dtype, out, NULL) == OK &&
      (!reader->default_dtype || check_default_holds(L, -1) == OK))
    return;
  if (reader->default_dtype && array->dtype->kind == DTYPE_FLOAT32 && test_complex(L, -1)) {
    reader->met_complex = true;
    return;
  }
  const char *hint = "";
  if (type == LUA_TTABLE && dtype_is_scalar(array->dtype) && !dtype_is_complex(array->dtype))
    hint = ": the table is ragged";
  if (test_array(L, -1)) hint = "; cuda.concat joins arrays";
  raise_error(L, "%s: %s %s%s", reader->error_prefix, place_text(reader, array->ndim).text,
              failure_text(), hint);
}

/* Fast paths for the number on top. False means that read_element must redo it with full checks. */
static bool store_single(lua_State *L, void *out) {
  lua_Number number = lua_tonumber(L, -1);
  *(float *)out = (float)number;
  /* An integer past 2^24 may be rounded, and a float near 2^128 may overflow. */
  return fabs(number) <= 0x1p24 || (fabs(number) < 0x1p127 && !lua_isinteger(L, -1));
}

static bool store_double(lua_State *L, void *out) {
  *(double *)out = lua_tonumber(L, -1);
  return true;
}

static bool store_integer(lua_State *L, lua_Integer low, lua_Integer high, size_t size, void *out) {
  int exact;
  lua_Integer integer = lua_tointegerx(L, -1, &exact);
  if (size == 1) *(uint8_t *)out = (uint8_t)integer;
  if (size == 2) *(uint16_t *)out = (uint16_t)integer;
  if (size == 4) *(uint32_t *)out = (uint32_t)integer;
  if (size == 8) *(int64_t *)out = integer;
  return exact && integer >= low && integer <= high;
}

#define READ_EACH(store)                                                                           \
  for (lua_Integer i = first; i < first + count; i++, out += size)                                 \
    if (UNLIKELY(get(L, table, i) != LUA_TNUMBER || !(store))) read_element(reader, i, out);

/* Reads `count` elements, at most BATCH, from position `first` on. */
static void read_batch(Reader *reader, int table, lua_Integer first, lua_Integer count) {
  lua_State *L = reader->L;
  const Dtype *dtype = reader->array->dtype;
  size_t size = dtype->size;
  char *out = reader->chunk + (size_t)reader->held * size;
  /* lua_geti takes a fifth less time, and runs no metamethod if the table has no metatable. */
  int (*get)(lua_State *, int, lua_Integer) = lua_getmetatable(L, table) ? lua_rawgeti : lua_geti;
  if (dtype->kind == DTYPE_FLOAT32) {
    READ_EACH(store_single(L, out))
  } else if (dtype->kind == DTYPE_FLOAT64) {
    READ_EACH(store_double(L, out))
  } else if (dtype_is_integer(dtype)) {
    lua_Integer low = integer_low(dtype), high = integer_high(dtype);
    READ_EACH(store_integer(L, low, high, size, out))
  } else {
    READ_EACH(false)
  }
  lua_settop(L, table);
  reader->held += count;
}

static void read_elements(Reader *reader, int table, lua_Integer length) {
  for (lua_Integer done = 0, count; done < length; done += count) {
    count = length - done < BATCH ? length - done : BATCH;
    if (count > reader->capacity - reader->held) count = reader->capacity - reader->held;
    read_batch(reader, table, done + 1, count);
    if (reader->held == reader->capacity) send_chunk(reader);
  }
}

/* Reads the tables on top, which must have the array's shape from axis `depth` on. */
static void read_rows(Reader *reader, int depth) {
  lua_State *L = reader->L;
  int table = lua_gettop(L), type = lua_type(L, table);
  if (type == LUA_TNIL) raise_hole(reader, depth);
  long long extent = reader->array->shape[depth];
  if (type != LUA_TTABLE)
    raise_error(L, "%s: the table is ragged: %s is %s, where a table of %lld is expected",
                reader->error_prefix, place_text(reader, depth).text, describe_value(L, table).text,
                extent);
  lua_Integer length = (lua_Integer)lua_rawlen(L, table);
  check_keys(reader, depth, length);
  if (length != extent)
    raise_error(L, "%s: the table is ragged: %s has length %lld, but the first has length %lld",
                reader->error_prefix, place_text(reader, depth).text, (long long)length, extent);
  if (depth + 1 == reader->array->ndim) {
    read_elements(reader, table, length);
    return;
  }
  for (lua_Integer i = 1; i <= length; i++) {
    reader->place[depth] = i;
    lua_rawgeti(L, table, i);
    read_rows(reader, depth + 1);
    lua_settop(L, table);
  }
}

static bool is_complex(lua_State *L) { return test_complex(L, -1); }

static bool is_no_list(lua_State *L) { return !lua_istable(L, -1) || lua_rawlen(L, -1) == 0; }

/* Whether the value on top has one exactly `depth` tables down that passes the test. */
static bool holds(lua_State *L, int depth, bool (*test)(lua_State *)) {
  if (depth == 0 || !lua_istable(L, -1)) return depth == 0 && test(L);
  bool found = false;
  for (lua_Integer i = (lua_Integer)lua_rawlen(L, -1); i > 0 && !found; i--, lua_pop(L, 1)) {
    lua_rawgeti(L, -1, i);
    found = holds(L, depth - 1, test);
  }
  return found;
}

bool table_could_be_rows(lua_State *L, int index, const Array *array) {
  if (!dtype_is_complex(array->dtype) || array->size == 0) return false;
  lua_pushvalue(L, index);
  bool has_only_lists = !holds(L, array->ndim, is_no_list);
  lua_pop(L, 1);
  return has_only_lists;
}

/* Whether the table on top, `depth` tables down in the whole, is one element. Two numbers are a
   complex one, unless they are the whole table, or a row beside theirs has a complex number. */
static bool is_element(lua_State *L, const Dtype *dtype, int depth) {
  if (!dtype || !element_is_table(L, -1, dtype)) return false;
  if (!dtype_is_complex(dtype) || lua_rawlen(L, -1) == 0) return true;
  lua_pushvalue(L, -1 - depth);
  bool is_row = depth == 0 || holds(L, depth + 1, is_complex);
  lua_pop(L, 1);
  return !is_row;
}

/* Finds the shape from t, t[1], t[1][1] and so on, and leaves the innermost value on top. */
static int find_shape(lua_State *L, const char *error_prefix, const Dtype *dtype, int64_t *shape) {
  int ndim = 0;
  while (lua_istable(L, -1) && !is_element(L, dtype, ndim)) {
    if (ndim == ARRAY_MAX_AXES)
      raise_error(L,
                  "%s: the table nests more than %d deep, the most axes that an array has; "
                  "does it contain itself?",
                  error_prefix, ARRAY_MAX_AXES);
    shape[ndim] = (int64_t)lua_rawlen(L, -1);
    if (shape[ndim++] == 0 && luaL_getmetafield(L, -1, "__len") != LUA_TNIL)
      raise_error(L,
                  "%s: the table is empty but for its metamethods, which are not called; "
                  "copy it with table.move first",
                  error_prefix);
    lua_rawgeti(L, -1, 1);
  }
  return ndim;
}

void check_empty_rows(lua_State *L, const char *error_prefix, int ndim, const int64_t *shape) {
  double rows = 1;
  for (int axis = 0; axis < ndim; axis++) {
    if (shape[axis] == 0 && rows > MOST_EMPTY_ROWS)
      raise_error(L, "%s: shape %s has more than %d empty rows", error_prefix,
                  shape_text(ndim, shape).text, MOST_EMPTY_ROWS);
    rows *= (double)shape[axis];
  }
}

Array *push_placed_array_from_table(lua_State *L, State *state, const Placement *placement,
                                    int index, const Dtype *dtype, const char *error_prefix) {
  index = lua_absindex(L, index);
  int top = lua_gettop(L);
  luaL_checkstack(L, ARRAY_MAX_AXES + BATCH + LUA_MINSTACK, error_prefix);
  check_call(L, error_prefix, stream_refuse_recording(placement->stream, "an upload from a table"));
  Reader reader = {
      .L = L, .error_prefix = error_prefix, .stream = placement->stream, .default_dtype = !dtype};
  int64_t shape[ARRAY_MAX_AXES];
  lua_pushvalue(L, index);
  int ndim = find_shape(L, error_prefix, dtype, shape);
  if (!dtype) dtype = default_dtype(L, -1);
  lua_settop(L, top);
  check_empty_rows(L, error_prefix, ndim, shape);

  Array *array = push_placed_array(L, state, placement, dtype, ndim, shape);
  _Alignas(double) char small[SMALL_SCRATCH];
  reader.array = array;
  reader.capacity = table_chunk_length(array);
  reader.chunk = push_scratch(L, (size_t)reader.capacity * array->dtype->size, small);
  lua_pushvalue(L, index);
  if (ndim > 0) {
    read_rows(&reader, 0);
  } else {
    if (element_store(L, -1, array->dtype, reader.chunk, NULL) != OK)
      raise_error(L, "%s: the table %s", error_prefix, failure_text());
    reader.held = 1;
  }
  if (reader.met_complex) {
    array_release(array);
    lua_settop(L, top);
    return push_placed_array_from_table(L, state, placement, index, dtype_scalar(DTYPE_COMPLEX64),
                                        error_prefix);
  }
  if (reader.held) send_chunk(&reader);
  lua_settop(L, top + 1);
  return array;
}

Array *push_array_from_table(lua_State *L, State *state, Stream *stream, int index,
                             const Dtype *dtype, const char *error_prefix) {
  return push_placed_array_from_table(L, state, &(Placement){.stream = stream}, index, dtype,
                                      error_prefix);
}
