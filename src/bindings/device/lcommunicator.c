/* `core.nccl`, under lua/cudalua/distributed. */
#include "bindings/array/larray.h"
#include "bindings/core/gc_pacing.h"
#include "bindings/core/open.h"
#include "bindings/core/resource.h"
#include "runtime/vendor/communicator.h"

#include <string.h>

static void close_communicator(void *body) { communicator_release(*(Communicator **)body); }

static const Class communicator_class = {
    .name = "communicator", .size = sizeof(Resource), .close = close_resource};

static Communicator *check_communicator(lua_State *L) {
  return *(Communicator **)check_body(L, 1, &communicator_class);
}

/* id([is_optional]) -> string; nil if it is optional and there is no NCCL */
static int new_id(lua_State *L) {
  const char *function_name = "cuda.communicator_id";
  Nccl nccl;
  ncclUniqueId id;
  Status status = nccl_load(check_context(L, get_state(L)), &nccl);
  if (status == ERR_UNAVAILABLE && lua_toboolean(L, 1)) return 0;
  check_call(L, function_name, status);
  check_call(L, function_name, nccl_status(&nccl, nccl.ncclGetUniqueId(&id)));
  lua_pushlstring(L, id.internal, sizeof id);
  return 1;
}

/* open(function_name, rank, size, timeout, id, address) -> communicator, on the current device,
   and the bytes of its ports */
static int open_communicator(lua_State *L) {
  State *state = get_state(L);
  const char *function_name = luaL_checkstring(L, 1);
  Meeting meeting = {.rank = (int)luaL_checkinteger(L, 2),
                     .size = (int)luaL_checkinteger(L, 3),
                     .timeout = luaL_checknumber(L, 4),
                     .address = lua_tostring(L, 6)};
  if (lua_rawlen(L, 5) == sizeof meeting.id)
    memcpy(&meeting.id, luaL_checkstring(L, 5), sizeof meeting.id);
  Resource *resource =
      push_resource(L, state, &communicator_class, sizeof(Communicator *), close_communicator);
  check_call(L, function_name,
             communicator_open(check_context(L, state), &meeting, (Communicator **)resource->body));
  AlarmPorts ports;
  check_call(L, function_name, communicator_listen(*(Communicator **)resource->body, &ports));
  lua_pushlstring(L, (const char *)&ports, sizeof ports);
  return 2;
}

/* arm(communicator, function_name, every rank's ports) -> whether they can be reached */
static int arm(lua_State *L) {
  bool reaches = false;
  check_call(L, luaL_checkstring(L, 2),
             communicator_arm(check_communicator(L), luaL_checkstring(L, 3), &reaches));
  lua_pushboolean(L, reaches);
  return 1;
}

/* is_checked() -> the setting, more quickly than from cuda.configure */
static int is_checked(lua_State *L) {
  lua_pushboolean(L, get_state(L)->runtime.settings.checked);
  return 1;
}

/* is_contiguous(a [, b]) -> whether `a` has no gaps, and no byte of `b` */
static int is_contiguous(lua_State *L) {
  const Array *b = lua_toboolean(L, 2) ? check_array(L, 2) : NULL, *a = check_array(L, 1);
  Access own = array_access(a, false),
         other = b && !array_is_freed(b) ? array_access(b, false) : (Access){0};
  lua_pushboolean(L, a->contiguous && (own.address >= other.address + other.size ||
                                       other.address >= own.address + own.size));
  return 1;
}

/* span(a) -> the address of its lowest byte, and that after its highest */
static int span(lua_State *L) {
  Access access = array_access(check_array(L, 1), false);
  lua_pushinteger(L, (lua_Integer)access.address);
  lua_pushinteger(L, (lua_Integer)(access.address + access.size));
  return 2;
}

/* set_timeout(communicator, seconds) */
static int set_timeout(lua_State *L) {
  communicator_set_timeout(check_communicator(L), luaL_checknumber(L, 2));
  return 0;
}

enum { LABEL = 2, FIRST, KIND = 0, FROM, TO, DETAIL, EACH };

static const Array *optional_array(lua_State *L, int index) {
  const Array *array = lua_toboolean(L, index) ? check_array(L, index) : NULL;
  if (array && array->buffer->context != communicator_context(check_communicator(L)))
    raise_error(
        L, "%s: the array is on device %d, and this rank uses device %d; use :copy{ device = }",
        lua_tostring(L, LABEL), array->buffer->context->device->id,
        communicator_context(check_communicator(L))->device->id);
  return array;
}

/* It reads the arrays anew, because a collection may come between two attempts. */
static Status read_and_exchange(lua_State *L, Exchange *exchanges, int count) {
  static const char *const kinds[] = {"allreduce", "reducescatter", "allgather", "broadcast",
                                      "send",      "receive",       NULL};
  static const char *const operations[] = {"sum", "prod", "max", "min", "mean", NULL};
  Stream *stream = current_stream(L, get_state(L), communicator_context(check_communicator(L)));
  for (int i = 0, at = FIRST; i < count; i++, at += EACH) {
    exchanges[i].kind = (ExchangeKind)luaL_checkoption(L, at + KIND, NULL, kinds);
    exchanges[i].detail = exchanges[i].kind <= REDUCE_SCATTER
                              ? luaL_checkoption(L, at + DETAIL, NULL, operations)
                              : (int)lua_tointeger(L, at + DETAIL);
    TRY(exchange_describe(&exchanges[i], optional_array(L, at + FROM), optional_array(L, at + TO)));
  }
  return communicator_exchange(check_communicator(L), exchanges, (size_t)count, stream,
                               lua_tostring(L, LABEL));
}

/* exchange(communicator, label, kind, from, to, operation or rank, kind, ...); arrays are packed */
static int exchange(lua_State *L) {
  int count = (lua_gettop(L) - LABEL) / EACH;
  const char *label = luaL_checkstring(L, LABEL);
  compute_arrays(L, FIRST, lua_gettop(L));
  Exchange one, *all = count == 1 ? &one : lua_newuserdatauv(L, (size_t)count * sizeof one, 0);
  Status status;
  WITH_MEMORY(L, status, read_and_exchange(L, all, count));
  check_call(L, label, status);
  return 0;
}

void open_communicators(lua_State *L) {
  static const luaL_Reg functions[] = {{"id", new_id},
                                       {"open", open_communicator},
                                       {"arm", arm},
                                       {"set_timeout", set_timeout},
                                       {"exchange", exchange},
                                       {"is_checked", is_checked},
                                       {"is_contiguous", is_contiguous},
                                       {"span", span},
                                       {NULL, NULL}};
  define_class(L, &communicator_class);
  luaL_newlib(L, functions);
  lua_setfield(L, -2, "nccl");
}
