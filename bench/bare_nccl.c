/* The least that an allreduce can cost: NCCL's call, in a C loop, on a communicator of its own. */
#include "runtime/vendor/nccl_abi.h"

#include <cuda.h>
#include <dlfcn.h>
#include <lauxlib.h>
#include <stdint.h>
#include <string.h>

static void *library;
static ncclComm_t comm;
static CUstream stream;

#define FIND(name) ((__typeof__(name) *)dlsym(library, #name))

/* open(path, id, rank, size) */
static int open_comm(lua_State *L) {
  ncclUniqueId id;
  memcpy(&id, luaL_checkstring(L, 2), sizeof id);
  if (!(library = dlopen(luaL_checkstring(L, 1), RTLD_NOW)) || cuStreamCreate(&stream, 0) ||
      FIND(ncclCommInitRank)(&comm, (int)luaL_checkinteger(L, 4), id, (int)luaL_checkinteger(L, 3)))
    return luaL_error(L, "bare NCCL cannot start");
  return 0;
}

/* allreduce(from, to, count, repeats): queues the sums of floats, then waits. */
static int allreduce(lua_State *L) {
  void *from = (void *)(intptr_t)luaL_checkinteger(L, 1); /* NOLINT(performance-no-int-to-ptr) */
  void *to = (void *)(intptr_t)luaL_checkinteger(L, 2);   /* NOLINT(performance-no-int-to-ptr) */
  size_t count = (size_t)luaL_checkinteger(L, 3);
  __typeof__(ncclAllReduce) *call = FIND(ncclAllReduce);
  for (lua_Integer left = luaL_checkinteger(L, 4); left > 0; left--)
    if (call(from, to, count, ncclFloat32, ncclSum, comm, stream))
      return luaL_error(L, "bare NCCL failed");
  return cuStreamSynchronize(stream) ? luaL_error(L, "the bare driver failed") : 0;
}

__attribute__((visibility("default"))) int luaopen_bench_bare_nccl(lua_State *L) {
  static const luaL_Reg functions[] = {{"open", open_comm}, {"allreduce", allreduce}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
