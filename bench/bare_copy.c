/* The least that a copy between host and device can cost: the driver's call, in a C loop. */
#include <cuda.h>
#include <lauxlib.h>
#include <stdint.h>

static void check(lua_State *L, CUresult result) {
  const char *name = "an unknown error";
  if (result == CUDA_SUCCESS) return;
  cuGetErrorName(result, &name);
  luaL_error(L, "the bare driver gave %s", name);
}

/* upload(address, string): a plain copy from pageable memory, and a wait for its end. */
static int upload(lua_State *L) {
  size_t size;
  const char *bytes = luaL_checklstring(L, 2, &size);
  check(L, cuMemcpyHtoD((CUdeviceptr)luaL_checkinteger(L, 1), bytes, size));
  check(L, cuStreamSynchronize(NULL));
  return 0;
}

/* pinned(device_address, host_address, size, uploads, repeats): queues the copies, then waits. */
static int pinned(lua_State *L) {
  CUdeviceptr device = (CUdeviceptr)luaL_checkinteger(L, 1);
  void *host = (void *)(intptr_t)luaL_checkinteger(L, 2); /* NOLINT(performance-no-int-to-ptr) */
  size_t size = (size_t)luaL_checkinteger(L, 3);
  int uploads = lua_toboolean(L, 4);
  for (lua_Integer left = luaL_checkinteger(L, 5); left > 0; left--)
    check(L, uploads ? cuMemcpyHtoDAsync(device, host, size, CU_STREAM_PER_THREAD)
                     : cuMemcpyDtoHAsync(host, device, size, CU_STREAM_PER_THREAD));
  check(L, cuStreamSynchronize(CU_STREAM_PER_THREAD));
  return 0;
}

__attribute__((visibility("default"))) int luaopen_bench_bare_copy(lua_State *L) {
  static const luaL_Reg functions[] = {{"upload", upload}, {"pinned", pinned}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
