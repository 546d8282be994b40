/* Converts arrays to nested tables. Creating a table may run a finalizer that frees the array, so
   each download of a chunk checks that the array is still alive. */
#include "bindings/array/array_parts.h"
#include "bindings/array/element.h"
#include "bindings/array/table.h"
#include "bindings/core/gc_pacing.h"

typedef struct Writer {
  lua_State *L;
  const Array *array;
  Stream *stream;
  char *chunk;
  const char *next;
  int64_t capacity, held, fetched; /* in elements; `held` counts from `next` */
  bool updates; /* true when overwriting the table that the array was made from */
} Writer;

static void fetch_chunk(Writer *writer) {
  const Array *array = writer->array;
  int64_t count = writer->capacity;
  if (count > array->size - writer->fetched) count = array->size - writer->fetched;
  if (count == array->size)
    CHECK_WITH_MEMORY(writer->L, array_download(array, writer->chunk, writer->stream));
  else
    check_status(writer->L,
                 array_download_part(array, writer->fetched, count, writer->chunk, writer->stream));
  writer->next = writer->chunk;
  writer->held = count;
  writer->fetched += count;
}

#define SET_NUMBERS(type, push)                                                                    \
  for (lua_Integer i = 0; i < count; i++) {                                                        \
    push(L, ((const type *)values)[i]);                                                            \
    lua_rawseti(L, table, first + i);                                                              \
  }                                                                                                \
  return true

/* Fast loops for the common dtypes. For any other it sets nothing, and gives false. */
static bool set_numbers(lua_State *L, int table, lua_Integer first, lua_Integer count,
                        DtypeKind kind, const void *values) {
  switch (kind) {
  case DTYPE_FLOAT32: SET_NUMBERS(float, lua_pushnumber);
  case DTYPE_FLOAT64: SET_NUMBERS(double, lua_pushnumber);
  case DTYPE_UINT8: SET_NUMBERS(uint8_t, lua_pushinteger);
  case DTYPE_INT32: SET_NUMBERS(int32_t, lua_pushinteger);
  case DTYPE_UINT32: SET_NUMBERS(uint32_t, lua_pushinteger);
  case DTYPE_INT64: SET_NUMBERS(int64_t, lua_pushinteger);
  default: return false;
  }
}

/* Sets `count` entries of the table on top, from `first` on, to the writer's next elements. */
static void write_run(const Writer *writer, lua_Integer first, lua_Integer count) {
  lua_State *L = writer->L;
  const Dtype *dtype = writer->array->dtype;
  const char *bytes = writer->next;
  int table = lua_gettop(L);
  if (!writer->updates && set_numbers(L, table, first, count, dtype->kind, bytes)) return;
  for (lua_Integer i = first; i < first + count; i++, bytes += dtype->size) {
    if (dtype_is_scalar(dtype) && !writer->updates) {
      element_push(L, dtype, bytes);
    } else {
      lua_rawgeti(L, table, i);
      element_update(L, -1, dtype, bytes);
      lua_remove(L, -2);
    }
    lua_rawseti(L, table, i);
  }
}

static void write_elements(Writer *writer, lua_Integer length) {
  const Dtype *dtype = writer->array->dtype;
  for (lua_Integer done = 0; done < length;) {
    if (writer->held == 0) fetch_chunk(writer);
    lua_Integer count = length - done < writer->held ? length - done : writer->held;
    write_run(writer, done + 1, count);
    writer->next += (size_t)count * dtype->size;
    writer->held -= count;
    done += count;
  }
}

/* Fills the table on top; any other value there is replaced by a new table. */
static void write_rows(Writer *writer, int depth) {
  lua_State *L = writer->L;
  lua_Integer length = writer->array->shape[depth];
  if (!lua_istable(L, -1)) {
    lua_pop(L, 1);
    lua_createtable(L, (int)length, 0);
  }
  if (depth + 1 == writer->array->ndim) {
    write_elements(writer, length);
    return;
  }
  for (lua_Integer i = 1; i <= length; i++) {
    lua_rawgeti(L, -1, i);
    write_rows(writer, depth + 1);
    lua_rawseti(L, -2, i);
  }
}

/* Pushes the array's values, in the table at `index` if that is one. */
static void push_values(lua_State *L, int index, const Array *array, Stream *stream) {
  luaL_checkstack(L, ARRAY_MAX_AXES + LUA_MINSTACK, "nested tables");
  _Alignas(double) char small[SMALL_SCRATCH];
  Writer writer = {.L = L, .array = array, .stream = stream, .updates = lua_istable(L, index)};
  writer.capacity = table_chunk_length(array);
  writer.chunk = push_scratch(L, (size_t)writer.capacity * array->dtype->size, small);
  if (array->size) fetch_chunk(&writer); /* fail before making any large table */
  if (array->ndim == 0) {
    element_update(L, index, array->dtype, writer.chunk);
  } else {
    lua_pushvalue(L, index);
    write_rows(&writer, 0);
  }
  lua_remove(L, -2);
}

/* a:totable() -> nested tables, or the one element of an array with no axes */
int array_totable_method(lua_State *L) {
  const Array *array = check_array(L, 1);
  Stream *stream = array_stream(L, array);
  check_empty_rows(L, "totable", array->ndim, array->shape);
  for (int axis = 0; axis < array->ndim && array->shape[axis]; axis++)
    if (array->shape[axis] > INT32_MAX)
      raise_error(L, "totable: shape %s has an axis longer than a Lua table can be; use :tobytes",
                  shape_text(array->ndim, array->shape).text);
  if (array->contiguous || array->pitched || array->size == table_chunk_length(array)) {
    push_values(L, 1, array, stream);
    return 1;
  }
  check_status(L, stream_refuse_recording(stream, "reading a value"));
  Array *packed =
      push_array_copy(L, array_state(array), &(Placement){.stream = stream}, array->dtype, array);
  push_values(L, 1, packed, stream);
  array_release(packed);
  return 1;
}

void table_write_back(lua_State *L, int index, const Array *array, Stream *stream) {
  push_values(L, lua_absindex(L, index), array, stream);
  lua_pop(L, 1);
}
