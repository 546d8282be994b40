/* File access for lua/cudalua/io. Saves are atomic, and arrays move in chunks to limit host memory.
 */
#include "base/atomic_file.h"
#include "bindings/array/larray.h"
#include "bindings/core/open.h"
#include "bindings/core/resource.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { CHUNK_SIZE = 4 << 20 };

static void close_file(void *file) { atomic_file_close(file); }

static const Class output_class = {
    .name = "output", .size = sizeof(Resource), .close = close_resource};

/* Pushes a buffer for one chunk of a contiguous or pitched array; gives its element count. */
static int64_t push_chunk(lua_State *L, const Array *array) {
  int64_t length = CHUNK_SIZE / (int64_t)array->dtype->size + 1;
  if (length > array->size) length = array->size;
  lua_newuserdatauv(L, (size_t)length * array->dtype->size, 0);
  return length;
}

static Status write_array(lua_State *L, AtomicFile *file, const Array *array) {
  Stream *stream = array_stream(L, array);
  int64_t length = push_chunk(L, array);
  void *chunk = lua_touserdata(L, -1);
  for (int64_t done = 0; done < array->size; done += length) {
    if (length > array->size - done) length = array->size - done;
    TRY(array_download_part(array, done, length, chunk, stream));
    TRY(atomic_file_write(file, chunk, (size_t)length * array->dtype->size));
  }
  return OK;
}

static Status write_all(lua_State *L, AtomicFile *file, int last) {
  TRY(atomic_file_open(file, luaL_checkstring(L, 1)));
  for (int index = 2; index <= last; index++)
    TRY(lua_type(L, index) == LUA_TSTRING
            ? atomic_file_write(file, lua_tostring(L, index), lua_rawlen(L, index))
            : write_array(L, file, check_array(L, index)));
  return atomic_file_commit(file);
}

static int push_outcome(lua_State *L, Status status) {
  lua_pushboolean(L, status == OK);
  lua_pushstring(L, status == OK ? NULL : failure_text());
  return 2;
}

/* core.save(path, string | array, ...) -> true | false, cause */
static int save(lua_State *L) {
  int last = lua_gettop(L);
  Resource *output = push_resource(L, get_state(L), &output_class, sizeof(AtomicFile), close_file);
  lua_toclose(L, -1);
  return push_outcome(L, write_all(L, output->body, last));
}

static Status read_chunks(lua_State *L, const luaL_Stream *file, const Array *array) {
  Stream *stream = array_stream(L, array);
  int64_t length = push_chunk(L, array);
  void *chunk = lua_touserdata(L, -1);
  if (!file->closef) return fail(ERR_USAGE, "the file has been closed");
  for (int64_t done = 0; done < array->size; done += length) {
    if (length > array->size - done) length = array->size - done;
    char text[128];
    if (fread(chunk, array->dtype->size, (size_t)length, file->f) != (size_t)length)
      return ferror(file->f) ? fail(ERR_IO, "%s", strerror_r(errno, text, sizeof text))
                             : fail(ERR_IO, "the file is truncated: it ends within its data");
    TRY(array_upload_part(array, done, length, chunk, stream));
  }
  return OK;
}

/* core.read_array(file, array) -> true | false, cause */
static int read_array(lua_State *L) {
  const luaL_Stream *file = luaL_checkudata(L, 1, LUA_FILEHANDLE);
  return push_outcome(L, read_chunks(L, file, check_array(L, 2)));
}

void open_files(lua_State *L) {
  static const luaL_Reg functions[] = {{"save", save}, {"read_array", read_array}, {NULL, NULL}};
  define_class(L, &output_class);
  luaL_setfuncs(L, functions, 0);
}
