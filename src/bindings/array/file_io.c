/* File access for lua/cudalua/io. Saves are atomic, and arrays move in chunks to limit host memory.
 */
#include "bindings/array/file_io.h"

#include "base/file.h"
#include "bindings/core/open.h"
#include "bindings/core/resource.h"
#include "runtime/copy/parallel_copy.h"

#include <errno.h>

enum { CHUNK_SIZE = 4 << 20 };

static void close_file(void *file) { atomic_file_close(file); }

static const Class output_class = {
    .name = "output", .size = sizeof(Resource), .close = close_resource};

static size_t up_to_chunk(size_t size) { return size < CHUNK_SIZE ? size : CHUNK_SIZE; }

static Part check_part(lua_State *L, int index, size_t place) {
  Part part = {0};
  if (lua_rawgeti(L, index, (lua_Integer)place + 1) == LUA_TSTRING) {
    part.text = lua_tolstring(L, -1, &part.size);
  } else {
    part.array = check_array(L, lua_gettop(L));
    luaL_argcheck(L, part.array->contiguous, index, "contiguous arrays expected");
    part.stream = array_stream(L, part.array);
    part.size = array_bytes(part.array);
  }
  lua_pop(L, 1);
  return part;
}

/* The list is read twice: computing an array, or allocating, may run finalizers that free others.
 */
Parts *push_parts(lua_State *L, int index) {
  luaL_checktype(L, index, LUA_TTABLE);
  size_t count = lua_rawlen(L, index), total = 0;
  for (size_t i = 0; i < count; i++) total += check_part(L, index, i).size;
  size_t size = sizeof(Parts) + count * (sizeof(Part) + sizeof(Array *)) + up_to_chunk(total);
  Parts *parts = lua_newuserdatauv(L, size, 0);
  parts->count = count;
  parts->arrays = (const Array **)(parts->list + count);
  parts->chunk = (char *)(parts->arrays + count);
  for (size_t i = 0; i < count; i++) {
    parts->list[i] = check_part(L, index, i);
    parts->arrays[i] = parts->list[i].array;
  }
  return parts;
}

/* A part's array as one axis of bytes, since a chunk may end within an element. */
static Array bytes_of(const Part *part) {
  Array bytes = *part->array;
  bytes.dtype = dtype_scalar(DTYPE_UINT8);
  bytes.ndim = 1;
  bytes.size = bytes.shape[0] = (int64_t)part->size;
  bytes.strides[0] = 1;
  return bytes;
}

Status part_fetch(const Parts *parts, const Part *part, size_t offset, const char **bytes,
                  size_t *size) {
  size_t used = part->text ? 0 : offset % CHUNK_SIZE;
  *bytes = part->text ? part->text + offset : parts->chunk + used;
  *size = up_to_chunk(part->size - offset + used) - used;
  if (part->text || used > 0) return OK;
  Array from = bytes_of(part);
  return array_download_part(&from, (int64_t)offset, (int64_t)*size, parts->chunk, part->stream);
}

Status parts_fill(const Parts *parts, Status (*read)(void *, void *to, size_t size, size_t *count),
                  void *source) {
  for (const Part *part = parts->list; part < parts->list + parts->count; part++)
    for (size_t done = 0, count; part->array && done < part->size; done += count) {
      size_t size = up_to_chunk(part->size - done);
      TRY(read(source, parts->chunk, size, &count));
      if (count < size) return fail(ERR_IO, "the file is truncated: it ends within its data");
      Array to = bytes_of(part);
      TRY(array_upload_part(&to, (int64_t)done, (int64_t)size, parts->chunk, part->stream));
    }
  return OK;
}

AtomicFile *push_output(lua_State *L) {
  Resource *output = push_resource(L, get_state(L), &output_class, sizeof(AtomicFile), close_file);
  lua_toclose(L, -1);
  return output->body;
}

FILE *check_file(lua_State *L, int index) {
  const luaL_Stream *file = luaL_checkudata(L, index, LUA_FILEHANDLE);
  luaL_argcheck(L, file->closef, index, "the file has been closed");
  return file->f;
}

int push_outcome(lua_State *L, Status status) {
  lua_pushboolean(L, status == OK);
  lua_pushstring(L, status == OK ? NULL : failure_text());
  return 2;
}

static Status write_parts(AtomicFile *file, const char *path, const Parts *parts) {
  TRY(atomic_file_open(file, path));
  for (const Part *part = parts->list; part < parts->list + parts->count; part++)
    for (size_t done = 0, size; done < part->size; done += size) {
      const char *bytes;
      TRY(part_fetch(parts, part, done, &bytes, &size));
      TRY(atomic_file_write(file, bytes, size));
    }
  return atomic_file_commit(file);
}

/* core.save(path, { string | array, ... }) -> true | false, cause */
static int save(lua_State *L) {
  const char *path = luaL_checkstring(L, 1);
  AtomicFile *file = push_output(L);
  return push_outcome(L, write_parts(file, path, push_parts(L, 2)));
}

static Status read_file(void *file, void *to, size_t size, size_t *count) {
  *count = fread(to, 1, size, file);
  return ferror(file) ? file_failure(errno) : OK;
}

/* A pipe has no offset, so one thread reads it. */
static Status fill_from_file(const Parts *parts, FILE *file) {
  FileUpload upload = {fileno(file), ftello(file), parts->arrays, parts->count};
  bool ran = false;
  if (upload.offset >= 0 && parts->count > 0)
    TRY(transfer_file(&upload, parts->list[0].stream, &ran));
  return ran ? OK : parts_fill(parts, read_file, file);
}

/* core.read_arrays(file, { array, ... }) -> true | false, cause
   The arrays are new ones on one device. The file's position afterwards is not defined. */
static int read_arrays(lua_State *L) {
  const Parts *parts = push_parts(L, 2);
  for (size_t i = 0; i < parts->count; i++)
    luaL_argcheck(L, parts->arrays[i], 2, "arrays expected");
  return push_outcome(L, fill_from_file(parts, check_file(L, 1)));
}

void open_files(lua_State *L) {
  static const luaL_Reg functions[] = {{"save", save}, {"read_arrays", read_arrays}, {NULL, NULL}};
  define_class(L, &output_class);
  luaL_setfuncs(L, functions, 0);
  open_archives(L);
}
