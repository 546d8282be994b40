/* `core.vendor`, with which lua/cudalua/vendor/library.lua calls the functions of shared libraries.
   That file has the letters of a signature. */
#include "bindings/device/lvendor.h"

#include "base/dynlib.h"
#include "bindings/array/larray.h"
#include "bindings/array/shortcut.h"
#include "bindings/core/gc_pacing.h"
#include "compiler/nvrtc/toolkit.h"
#include "runtime/vendor/vendor_call.h"

#include <string.h>

typedef struct HandleObject {
  Object object;
  Handle *handle;
  Buffer *token; /* retained */
} HandleObject;

static void close_handle(Object *object, bool asked) {
  (void)asked;
  buffer_release(((HandleObject *)object)->token);
}

static const Class handle_class = {
    .name = "handle", .size = sizeof(HandleObject), .close = close_handle};

static Handle *check_handle(lua_State *L, int index) {
  return ((HandleObject *)check_object(L, index, &handle_class))->handle;
}

/* The object is on top of the stack. It is replaced by nil if there is no handle. */
static void hold(lua_State *L, HandleObject *object, Handle *handle) {
  if (handle) {
    object->handle = handle;
    object->token = handle->token;
    buffer_retain(handle->token);
  } else {
    lua_pop(L, 1);
    lua_pushnil(L);
  }
}

/* vendor.find(name, newest, oldest) -> the path of lib<name>.so.<version>; or nil and a message */
static int find(lua_State *L) {
  int newest = (int)luaL_checkinteger(L, 2), oldest = (int)luaL_checkinteger(L, 3);
  int preferred = runtime_prefers_12(&get_state(L)->runtime) ? oldest : 0;
  LibraryPath path;
  Status status = library_find_version(luaL_checkstring(L, 1), newest, oldest, preferred, &path);
  if (status == ERR_HOST_MEMORY) raise_failure(L);
  if (status != OK) lua_pushnil(L);
  lua_pushstring(L, status == OK ? path.text : failure_text());
  return status == OK ? 1 : 2;
}

/* vendor.needs_12(array) -> whether the libraries of CUDA 13 cannot serve its device */
static int needs_12(lua_State *L) {
  const Context *context = check_shaped(L, 1)->buffer->context;
  lua_pushboolean(L, runtime_needs_12(context->runtime, context->device));
  return 1;
}

/* vendor.symbol(path, title, name) -> its address */
static int symbol(lua_State *L) {
  void *address = NULL;
  const DynlibSymbol symbols[] = {{luaL_checkstring(L, 3), (void *)&address}, {0}};
  check_status(L, dynlib_load(luaL_checkstring(L, 1), luaL_checkstring(L, 2), symbols));
  lua_pushlightuserdata(L, address);
  return 1;
}

static VendorFunction function_at(lua_State *L, int index) {
  return (VendorFunction)lua_touserdata(L, index);
}

/* vendor.cached(array, key) -> the handle that was kept in its context, or nil */
static int cached(lua_State *L) {
  const char *key = luaL_checkstring(L, 2);
  HandleObject *object = push_object(L, array_state(check_shaped(L, 1)), &handle_class);
  Handle *handle = NULL;
  check_status(L, handle_find(check_shaped(L, 1)->buffer->context, key, &handle));
  hold(L, object, handle);
  return 1;
}

/* vendor.create(array, create, destroy, set_stream, set_workspace) -> status, handle */
static int create(lua_State *L) {
  HandleFunctions functions = {function_at(L, 2), function_at(L, 3), function_at(L, 4),
                               function_at(L, 5)};
  HandleObject *object = push_object(L, get_state(L), &handle_class);
  Handle *handle = NULL;
  int result = 0;
  check_status(L, handle_create(check_shaped(L, 1)->buffer->context, &functions, &handle, &result));
  hold(L, object, handle);
  lua_pushinteger(L, result);
  lua_insert(L, -2);
  return 2;
}

/* vendor.keep(handle, key, workspace, most_bytes): each call with it then gets that workspace */
static int keep(lua_State *L) {
  size_t length = 0;
  const char *key = luaL_checklstring(L, 2, &length);
  luaL_argcheck(L, length > 0 && length < HANDLE_KEY_SIZE, 2, "not a key");
  check_status(L, handle_keep(check_handle(L, 1), key, (size_t)luaL_checkinteger(L, 3),
                              (size_t)luaL_checkinteger(L, 4)));
  return 0;
}

/* The call goes to the stream of its first array or handle. */
static void add_access(lua_State *L, VendorCall *call, int index, Context *context, Access access) {
  const Object *object = lua_touserdata(L, index);
  if (!call->stream) call->stream = current_stream(L, object->state, context);
  call->accesses[call->access_count++] = access;
}

/* A library may need its bytes aligned to 16, as a complex double is. Lua's strings are not. */
typedef struct Bytes {
  _Alignas(16) char bytes[32];
} Bytes;

static uint64_t read_bytes(lua_State *L, int index, Bytes *copy) {
  size_t length = 0;
  const char *text = luaL_checklstring(L, index, &length);
  luaL_argcheck(L, length <= sizeof copy->bytes, index, "too long");
  return (uintptr_t)memcpy(copy->bytes, text, length);
}

static uint64_t read_word(lua_State *L, VendorCall *call, int index, char letter, Bytes *bytes) {
  if (letter == 'i') return (uint64_t)luaL_checkinteger(L, index);
  if (letter == 'k' || lua_isnil(L, index)) return 0;
  if (letter == 'b') return read_bytes(L, index, bytes);
  if (letter != 'h' && letter != 'H') {
    const Array *array = check_array(L, index);
    add_access(L, call, index, array->buffer->context, array_access(array, letter != 'r'));
    return array->address;
  }
  Handle *handle = check_handle(L, index);
  add_access(L, call, index, handle->token->context,
             (Access){handle->token, .size = 1, .writes = letter == 'H'});
  if (!call->handle) call->handle = handle;
  return handle->value;
}

enum { FUNCTION = 1, SIGNATURE, LABEL, ON_HOST };
enum { MOST_OUTPUTS = 4 };

typedef struct Reply {
  int result;
  int output_count; /* -1 if the cache has no handle with the key */
  int64_t outputs[MOST_OUTPUTS];
} Reply;

/* It reads the arguments anew, because a collection between two attempts may free an array. */
static Status read_and_call(lua_State *L, Reply *reply) {
  const char *signature = lua_tostring(L, lua_upvalueindex(SIGNATURE));
  VendorCall call; /* clearing its accesses would take longer than all the rest */
  memset(&call, 0, offsetof(VendorCall, accesses));
  call.function = function_at(L, lua_upvalueindex(FUNCTION));
  call.label = lua_tostring(L, lua_upvalueindex(LABEL));
  call.on_host = lua_toboolean(L, lua_upvalueindex(ON_HOST));
  call.key = *signature == 'k' ? luaL_checkstring(L, 1) : NULL;
  Bytes bytes[VENDOR_MAX_WORDS];
  int index = 1, words = 0;
  *reply = (Reply){0};
  for (const char *letter = signature; *letter; letter++) {
    if (*letter == 'o')
      call.words[words] = (uintptr_t)&reply->outputs[reply->output_count++];
    else if (*letter == 'W')
      call.workspace = (size_t)luaL_checkinteger(L, index++);
    else
      call.words[words] = read_word(L, &call, index++, *letter, &bytes[words]);
    words += *letter != 'W' && *letter != 'a';
  }
  luaL_argcheck(L, index == lua_gettop(L) + 1 && call.stream, index, "wrong number of arguments");
  Status status = vendor_call(&call, &reply->result);
  if (!call.handle && call.key) reply->output_count = -1;
  return status;
}

/* Gives the library's status, and then the value of each `o`. */
static int call_routine(lua_State *L) {
  Reply reply;
  compute_arrays(L, 1, lua_gettop(L));
  CHECK_WITH_MEMORY(L, read_and_call(L, &reply));
  if (reply.output_count < 0) return 0;
  lua_pushinteger(L, reply.result);
  for (int i = 0; i < reply.output_count; i++) lua_pushinteger(L, reply.outputs[i]);
  return 1 + reply.output_count;
}

/* vendor.routine(address, signature, label, on_host) -> function */
static int routine(lua_State *L) {
  luaL_checktype(L, SIGNATURE, LUA_TSTRING);
  luaL_argcheck(L, lua_rawlen(L, SIGNATURE) <= VENDOR_MAX_WORDS, SIGNATURE, "too long");
  lua_settop(L, ON_HOST);
  lua_pushcclosure(L, call_routine, ON_HOST);
  return 1;
}

void open_vendor(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"find", find},       {"needs_12", needs_12},      {"symbol", symbol},
      {"cached", cached},   {"create", create},          {"keep", keep},
      {"routine", routine}, {"shortcut", make_shortcut}, {NULL, NULL}};
  define_class(L, &handle_class);
  luaL_newlib(L, functions);
  lua_setfield(L, -2, "vendor");
}
