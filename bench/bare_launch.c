/* The least that a launch can cost: a C loop of the driver call that cudalua makes, which is
   cuLaunchKernelEx with the arguments packed in one buffer. It uses the current context. */
#include <cuda.h>
#include <lauxlib.h>
#include <stddef.h>
#include <time.h>

static void check(lua_State *L, CUresult result) {
  const char *name = "an unknown error";
  if (result == CUDA_SUCCESS) return;
  cuGetErrorName(result, &name);
  luaL_error(L, "the bare driver gave %s", name);
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

typedef struct Arguments {
  float a;
  CUdeviceptr x, y;
  int n;
} Arguments;

typedef struct Saxpy {
  CUfunction function;
  CUstream stream;
  CUgraphExec graph; /* NULL for plain launches */
  Arguments arguments;
  int repeats;
} Saxpy;

static CUresult launch(Saxpy *saxpy, int count) {
  size_t size = offsetof(Arguments, n) + sizeof(int); /* without the padding at the end */
  void *packed[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &saxpy->arguments, CU_LAUNCH_PARAM_BUFFER_SIZE,
                    &size, CU_LAUNCH_PARAM_END};
  unsigned grid = ((unsigned)saxpy->arguments.n + 255) / 256;
  CUlaunchConfig config = {grid, 1, 1, 256, 1, 1, 0, saxpy->stream, NULL, 0};
  CUresult result = CUDA_SUCCESS;
  for (int i = 0; i < count && result == CUDA_SUCCESS; i++)
    result = cuLaunchKernelEx(&config, saxpy->function, NULL, packed);
  return result;
}

static CUresult replay(const Saxpy *saxpy, int count) {
  CUresult result = CUDA_SUCCESS;
  for (int i = 0; i < count && result == CUDA_SUCCESS; i++)
    result = cuGraphLaunch(saxpy->graph, saxpy->stream);
  return result;
}

static int run(lua_State *L) {
  Saxpy *saxpy = lua_touserdata(L, lua_upvalueindex(1));
  check(L, saxpy->graph ? replay(saxpy, 1) : launch(saxpy, 1)); /* as bench.wall does */
  check(L, cuStreamSynchronize(saxpy->stream));
  double start = now();
  check(L, saxpy->graph ? replay(saxpy, saxpy->repeats) : launch(saxpy, saxpy->repeats));
  check(L, cuStreamSynchronize(saxpy->stream));
  lua_pushnumber(L, (now() - start) / saxpy->repeats);
  return 1;
}

static int launch_once(lua_State *L) {
  check(L, launch(lua_touserdata(L, lua_upvalueindex(1)), 1));
  return 0;
}

static void record(lua_State *L, Saxpy *saxpy, int launches) {
  CUgraph graph;
  check(L, cuStreamBeginCapture(saxpy->stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  check(L, launch(saxpy, launches));
  check(L, cuStreamEndCapture(saxpy->stream, &graph));
  check(L, cuGraphInstantiateWithFlags(&saxpy->graph, graph, 0));
}

/* saxpy(ptx, x_address, y_address, n, repeats [, launches]) -> two functions.
   The first gives the seconds for a launch or, with `launches`, for the replay of a graph of that
   many. The second launches once, and ignores its arguments.
   The PTX holds extern "C" saxpy(float, const float *, float *, int). */
static int saxpy_new(lua_State *L) {
  const char *ptx = luaL_checkstring(L, 1);
  Saxpy given = {.arguments = {.a = 2,
                               .x = (CUdeviceptr)luaL_checkinteger(L, 2),
                               .y = (CUdeviceptr)luaL_checkinteger(L, 3),
                               .n = (int)luaL_checkinteger(L, 4)},
                 .repeats = (int)luaL_checkinteger(L, 5)};
  CUmodule module;
  check(L, cuModuleLoadData(&module, ptx));
  check(L, cuModuleGetFunction(&given.function, module, "saxpy"));
  check(L, cuStreamCreate(&given.stream, CU_STREAM_NON_BLOCKING));
  if (!lua_isnoneornil(L, 6)) record(L, &given, (int)luaL_checkinteger(L, 6));
  *(Saxpy *)lua_newuserdatauv(L, sizeof given, 0) = given;
  lua_pushvalue(L, -1);
  lua_pushcclosure(L, run, 1);
  lua_insert(L, -2);
  lua_pushcclosure(L, launch_once, 1);
  return 2;
}

static int synchronize(lua_State *L) {
  check(L, cuCtxSynchronize());
  return 0;
}

__attribute__((visibility("default"))) int luaopen_bench_bare_launch(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"saxpy", saxpy_new}, {"synchronize", synchronize}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
