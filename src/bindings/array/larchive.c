/* Zip archives for lua/cudalua/io/npz.lua. A function that fails gives false and the cause. */
#include "base/archive.h"
#include "bindings/array/file_io.h"
#include "bindings/core/resource.h"

#include <string.h>

static const Class archive_class;

static Archive *check_archive(lua_State *L) { return check_body(L, 1, &archive_class); }

/* archive:describe(index) -> name, size, stored size, method; nothing past the last member */
static int describe(lua_State *L) {
  Archive *archive = check_archive(L);
  int64_t index = luaL_checkinteger(L, 2) - 1;
  if (index >= archive_count(archive)) return 0;
  zip_stat_t member;
  if (archive_describe(archive, index, &member) != OK) return push_outcome(L, ERR_IO);
  lua_pushstring(L, member.name);
  lua_pushnumber(L, (lua_Number)member.size);
  lua_pushnumber(L, (lua_Number)member.comp_size);
  lua_pushinteger(L, member.comp_method);
  return 4;
}

/* archive:select(index) -> true */
static int select_member(lua_State *L) {
  Archive *archive = check_archive(L);
  return push_outcome(L, archive_select(archive, luaL_checkinteger(L, 2) - 1));
}

/* archive:read(size) -> that many bytes of the selected member, or all that are left */
static int read_string(lua_State *L) {
  check_archive(L);
  size_t size = (size_t)luaL_checkinteger(L, 2), count;
  luaL_Buffer buffer;
  char *to = luaL_buffinitsize(L, &buffer, size);
  if (archive_read(check_archive(L), to, size, &count) != OK) return push_outcome(L, ERR_IO);
  luaL_pushresultsize(&buffer, count);
  return 1;
}

static Status read_archive(void *archive, void *to, size_t size, size_t *count) {
  return archive_read(archive, to, size, count);
}

/* archive:read_arrays({ array, ... }) -> true */
static int read_into_arrays(lua_State *L) {
  check_archive(L);
  const Parts *parts = push_parts(L, 2);
  return push_outcome(L, parts_fill(parts, read_archive, check_archive(L)));
}

/* archive:position() -> the offset in the file up to which libzip last read */
static int position(lua_State *L) {
  lua_pushinteger(L, check_archive(L)->position);
  return 1;
}

static const Class archive_class = {
    .name = "archive",
    .size = sizeof(Resource),
    .close = close_resource,
    .methods = (const luaL_Reg[]){{"describe", describe},
                                  {"select", select_member},
                                  {"read", read_string},
                                  {"read_arrays", read_into_arrays},
                                  {"position", position},
                                  {NULL, NULL}},
};

static void close_archive(void *archive) { archive_close(archive); }

/* core.load_libzip() -> true */
static int load_libzip(lua_State *L) { return push_outcome(L, archive_load_library()); }

/* core.open_archive(file) -> archive, to be closed before the file */
static int open_archive(lua_State *L) {
  check_status(L, archive_load_library());
  Resource *made = push_resource(L, get_state(L), &archive_class, sizeof(Archive), close_archive);
  return archive_open(made->body, fileno(check_file(L, 1))) == OK ? 1 : push_outcome(L, ERR_IO);
}

/* Each member is three parts. */
enum { NAME, HEADER, DATA, PARTS_OF_MEMBER };

static Status read_member(const Member *member, void *to, size_t *size) {
  const Parts *parts = member->data;
  const Part *own = parts->list + member->index * PARTS_OF_MEMBER;
  bool in_header = member->offset < own[HEADER].size;
  size_t offset = member->offset - (in_header ? 0 : own[HEADER].size), at_hand;
  const char *bytes;
  TRY(part_fetch(parts, &own[in_header ? HEADER : DATA], offset, &bytes, &at_hand));
  if (*size > at_hand) *size = at_hand;
  memcpy(to, bytes, *size);
  return OK;
}

/* core.save_archive(path, { name, header, array, ... }, compress) -> true */
static int save_archive(lua_State *L) {
  const char *path = luaL_checkstring(L, 1);
  luaL_checktype(L, 2, LUA_TTABLE);
  bool compress = lua_toboolean(L, 3);
  check_status(L, archive_load_library());
  AtomicFile *file = push_output(L);
  size_t count = lua_rawlen(L, 2) / PARTS_OF_MEMBER;
  Member *members = lua_newuserdatauv(L, count * sizeof *members, 0);
  Parts *parts = push_parts(L, 2);
  for (size_t i = 0; i < count; i++) {
    const Part *own = parts->list + i * PARTS_OF_MEMBER;
    members[i] =
        (Member){own[NAME].text, own[HEADER].size + own[DATA].size, read_member, .data = parts};
  }
  Status status = atomic_file_open(file, path);
  if (status == OK) status = archive_write(file, members, count, compress);
  return push_outcome(L, status == OK ? atomic_file_commit(file) : status);
}

void open_archives(lua_State *L) {
  static const luaL_Reg functions[] = {{"load_libzip", load_libzip},
                                       {"open_archive", open_archive},
                                       {"save_archive", save_archive},
                                       {NULL, NULL}};
  define_class(L, &archive_class);
  luaL_setfuncs(L, functions, 0);
}
