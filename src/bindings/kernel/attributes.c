/* k:attributes and k:occupancy. Both read all they need before they allocate, because a finalizer
   may free the kernel. */
#include "bindings/core/options.h"
#include "bindings/core/table_tostring.h"
#include "bindings/core/tables.h"
#include "bindings/kernel/lkernel.h"
#include "runtime/device/properties.h"

static Function *load_function(lua_State *L, State *state, Kernel *kernel) {
  Function *function = NULL;
  check_status(L, kernel_function(kernel, check_context(L, state), &function));
  return function;
}

int push_attributes(lua_State *L, State *state, Kernel *kernel) {
  static const struct {
    const char *name;
    CUfunction_attribute attribute;
  } attributes[] = {{"registers", CU_FUNC_ATTRIBUTE_NUM_REGS},
                    {"shared", CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES},
                    {"local_memory", CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES},
                    {"constant", CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES},
                    {"max_threads", CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK}};
  const Function *function = load_function(L, state, kernel);
  int values[COUNT_OF(attributes)] = {0};
  for (size_t i = 0; i < COUNT_OF(attributes); i++)
    check_status(L, DRIVER_CALL(function->context, cuFuncGetAttribute, &values[i],
                                attributes[i].attribute, function->handle));
  lua_createtable(L, 0, COUNT_OF(attributes));
  for (size_t i = 0; i < COUNT_OF(attributes); i++) set_integer(L, attributes[i].name, values[i]);
  make_printable(L);
  return 1;
}

static LaunchSettings read_arguments(lua_State *L, int first) {
  LaunchSettings settings = {.block = {1, 1, 1}, .has_block = !lua_isnoneornil(L, first)};
  if (!lua_isnoneornil(L, first + 1))
    settings.shared = check_integer(L, first + 1, "occupancy", "shared", 0, LUA_MAXINTEGER);
  if (settings.has_block) {
    lua_pushvalue(L, first);
    read_sizes(L, "occupancy", "block", 1, 3, settings.block);
    lua_pop(L, 1);
  }
  return settings;
}

static Status measure(Kernel *kernel, Context *context, const LaunchSettings *settings,
                      Occupancy *occupancy) {
  static const int64_t grid[3] = {1, 1, 1};
  Function *function = NULL;
  Geometry geometry;
  TRY(kernel_function(kernel, context, &function));
  if (geometry_make(function, grid, settings->block, settings->shared, &geometry) != OK)
    return fail(ERR_USAGE, "%s: %s", kernel->label, failure_text());
  unsigned threads = geometry.block[0] * geometry.block[1] * geometry.block[2];
  return function_occupancy(function, settings->has_block ? (int)threads : 0, (int)geometry.shared,
                            occupancy);
}

int push_occupancy(lua_State *L, State *state, Kernel *kernel, int first) {
  LaunchSettings settings = read_arguments(L, first);
  Occupancy occupancy = {0};
  check_status(L, measure(kernel, check_context(L, state), &settings, &occupancy));
  lua_createtable(L, 0, 5);
  set_integer(L, "block", occupancy.block);
  set_integer(L, "blocks_per_sm", occupancy.blocks);
  set_integer(L, "warps_per_sm", occupancy.warps);
  lua_pushnumber(L, occupancy.share);
  lua_setfield(L, -2, "occupancy");
  lua_pushstring(L, occupancy.limited_by);
  lua_setfield(L, -2, "limited_by");
  make_printable(L);
  return 1;
}
