/* cuda.kernel, cuda.compile, cuda.load, and the module object. */
#include "bindings/array/array_scope.h"
#include "bindings/core/await.h"
#include "bindings/core/gc_pacing.h"
#include "bindings/core/open.h"
#include "bindings/core/table_tostring.h"
#include "bindings/device/linfo.h"
#include "bindings/kernel/compile_options.h"
#include "bindings/kernel/trial.h"
#include "bindings/ops/ops.h"
#include "runtime/array/dtype_intern.h"
#include "runtime/module/module.h"

enum { MODULE_KIB = 256 };

typedef struct ModuleObject {
  Object object;
  Module *module;
  LaunchSettings settings; /* what its kernels start with */
} ModuleObject;

static const Class module_class;

/* It waits for a compile in the background. */
static ModuleObject *check_self(lua_State *L) {
  ModuleObject *self = check_object(L, 1, &module_class);
  check_call(L, "cuda.compile", module_await(self->module));
  return self;
}

static void close_module(Object *object, bool asked) {
  (void)asked;
  ModuleObject *self = (ModuleObject *)object;
  stream_release(self->settings.stream);
  module_release(self->module);
}

/* The collector cannot see what a module holds, so a loop that compiles would pile them up. */
static void charge_collector(lua_State *L) {
  if (lua_gc(L, LUA_GCISRUNNING) == 1) step_collector(L, MODULE_KIB);
}

/* Pushes an object with the launch settings among the options at `index`, and no code yet. */
static ModuleObject *push_module(lua_State *L, int index, const char *function_name) {
  charge_collector(L);
  ModuleObject *self = push_object(L, get_state(L), &module_class);
  LaunchSettings settings = {0};
  if (lua_istable(L, index)) read_launch_settings(L, index, function_name, &settings);
  self->settings = settings;
  stream_retain(settings.stream);
  return self;
}

/* Pushes a private hold on the module at index 1, which a finalizer may free at any allocation. */
static ModuleObject *push_hold(lua_State *L) {
  ModuleObject *hold = push_object(L, check_self(L)->object.state, &module_class);
  *hold = *check_self(L);
  module_retain(hold->module);
  stream_retain(hold->settings.stream);
  return hold;
}

static bool looks_like_path(const char *text) {
  const char *dot = strrchr(text, '.');
  return dot && !strpbrk(text, "\n;{") &&
         token_among((Token){.start = dot, .length = strlen(dot)}, ".cu .cuh .ptx .cubin .fatbin");
}

/* Compiles the source at index 1 with the options at `index`, and pushes the module. */
static ModuleObject *push_compiled(lua_State *L, int index, const char *function_name,
                                   const char *kernel, bool *async) {
  SourceSpec spec = {.text = check_text(L, 1, function_name, "the source"),
                     .length = lua_rawlen(L, 1)};
  if (looks_like_path(spec.text))
    raise_error(L, "%s: it takes source text, not a path; use cuda.load(\"%.200s\")", function_name,
                spec.text);
  read_source_options(L, index, function_name, &spec.options, async);
  locate_literal(L, &spec);
  ModuleObject *self = push_module(L, index, function_name);
  Runtime *runtime = &self->object.state->runtime;
  check_call(L, function_name,
             async && *async ? module_start(runtime, &spec, &self->module)
                             : module_compile(runtime, &spec, kernel, &self->module));
  return self;
}

/* cuda.compile(source [, options]) -> module */
static int cuda_compile(lua_State *L) {
  lua_settop(L, 2);
  push_compiled(L, 2, "cuda.compile", NULL, &(bool){false});
  return 1;
}

/* cuda.load(path [, options]) -> module */
static int cuda_load(lua_State *L) {
  const char *function_name = "cuda.load";
  SourceOptions options;
  lua_settop(L, 2);
  const char *path = check_text(L, 1, function_name, "the path");
  if (strchr(path, '\n'))
    raise_error(L, "%s: it takes a path; for source text, use cuda.compile", function_name);
  read_source_options(L, 2, function_name, &options, NULL);
  ModuleObject *self = push_module(L, 2, function_name);
  check_call(L, function_name,
             module_load(&self->object.state->runtime, path, &options, &self->module));
  return 1;
}

int compile_variant(lua_State *L) {
  const char *function_name = "k:tune", *name = NULL;
  SourceOptions options;
  read_source_options(L, 2, function_name, &options, NULL);
  const KernelObject *model = push_kernel_copy(L);
  ModuleObject *self = push_module(L, 1, function_name);
  self->settings = model->settings;
  stream_retain(self->settings.stream);
  check_call(L, function_name,
             module_start_variant(model->compiled.kernel, &options.defines, &self->module, &name));
  lua_pushstring(L, name);
  return 2;
}

static int translate(lua_State *L) {
  int count = lua_gettop(L);
  push_library_module(L, "cudalua.translate");
  lua_getfield(L, -1, "kernel");
  lua_insert(L, 1);
  lua_pop(L, 1);
  lua_call(L, count, 1);
  return 1;
}

/* cuda.kernel(source [, name] [, options]) or cuda.kernel(fn [, options]) -> kernel */
static int cuda_kernel(lua_State *L) {
  const char *function_name = "cuda.kernel";
  if (lua_isfunction(L, 1)) return translate(L);
  if (lua_type(L, 1) != LUA_TSTRING)
    raise_error(L, "%s: needs CUDA source or a Lua function, got %s", function_name,
                describe_value(L, 1).text);
  lua_settop(L, 3);
  if (lua_istable(L, 2) && lua_isnil(L, 3)) lua_insert(L, 2);
  const char *name = lua_isnil(L, 2) ? NULL : check_text(L, 2, function_name, "the kernel's name");
  const ModuleObject *module = push_compiled(L, 3, function_name, name, NULL);
  Kernel *kernel = NULL;
  check_call(L, function_name, module_kernel(module->module, name, NULL, &kernel));
  push_kernel(L, module->object.state, kernel, -1, &module->settings);
  return 1;
}

/* m:kernel([name [, signature]]) -> kernel */
static int method_kernel(lua_State *L) {
  const char *function_name = "m:kernel";
  lua_settop(L, 3);
  ModuleObject *hold = push_hold(L);
  const char *name = lua_isnil(L, 2) ? NULL : check_text(L, 2, function_name, "the kernel's name");
  const char *signature = lua_isnil(L, 3) ? NULL : check_text(L, 3, function_name, "the signature");
  Kernel *kernel = NULL;
  check_call(L, function_name, module_kernel(hold->module, name, signature, &kernel));
  push_kernel(L, hold->object.state, kernel, 1, &hold->settings);
  close_object(&hold->object);
  return 1;
}

/* m:kernels() -> names */
static int method_kernels(lua_State *L) {
  check_self(L);
  lua_newtable(L);
  for (size_t i = 0; i < module_unit(check_self(L)->module)->kernel_count; i++) {
    lua_pushstring(L, module_unit(check_self(L)->module)->kernels[i].info.name);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  make_printable(L);
  return 1;
}

/* m:templates() -> declarations */
static int method_templates(lua_State *L) {
  check_self(L);
  lua_newtable(L);
  for (size_t i = 0; i < module_unit(check_self(L)->module)->templates.count; i++) {
    lua_pushstring(L, module_unit(check_self(L)->module)->templates.items[i]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  make_printable(L);
  return 1;
}

/* m:global(name) -> array */
static int method_global(lua_State *L) {
  const char *function_name = "m:global";
  lua_settop(L, 2);
  ModuleObject *hold = push_hold(L);
  State *state = hold->object.state;
  const char *name = check_text(L, 2, function_name, "the variable's name");
  Buffer *buffer = NULL;
  DeclaredType type;
  Status status = OK;
  WITH_MEMORY(L, status,
              module_global(hold->module, check_context(L, state), name, &buffer, &type));
  check_call(L, function_name, status);
  keep_array(
      push_array_over(L, state, buffer, buffer->address, type.dtype, type.ndim, type.shape, NULL));
  close_object(&hold->object);
  return 1;
}

/* m:type(name) -> dtype */
static int method_type(lua_State *L) {
  const char *function_name = "m:type";
  const ModuleObject *self = check_self(L);
  const Dtype *dtype = NULL;
  check_call(L, function_name,
             module_type(self->module, check_text(L, 2, function_name, "the type's name"), &dtype));
  check_status(L, dtype_intern(&self->object.state->runtime, &dtype));
  push_dtype(L, self->object.state, dtype);
  return 1;
}

static bool is_done(lua_State *L) {
  const ModuleObject *self = check_object(L, 1, &module_class);
  return module_is_built(self->module);
}

/* m:done() -> boolean */
static int method_done(lua_State *L) {
  lua_pushboolean(L, is_done(L));
  return 1;
}

static int finish_await(lua_State *L) {
  check_self(L);
  lua_settop(L, 1);
  return 1;
}

/* m:await([pause]) -> m */
static int method_await(lua_State *L) {
  static const Awaitable awaitable = {is_done, finish_await};
  return await_object(L, &awaitable);
}

static int property_ptx(lua_State *L) {
  lua_pushstring(L, module_unit(check_self(L)->module)->ptx);
  return 1;
}

static int property_cubin(lua_State *L) {
  const ModuleObject *hold = push_hold(L);
  push_cubin(L, hold->object.state, module_unit(hold->module), "m.cubin");
  return 1;
}

static int property_log(lua_State *L) {
  lua_pushstring(L, module_unit(check_self(L)->module)->log);
  return 1;
}

static int module_tostring(lua_State *L) {
  const Object *object = test_object(L, 1, &module_class);
  if (object && object->closed) {
    lua_pushliteral(L, "module (freed)");
    return 1;
  }
  Module *module = ((ModuleObject *)check_object(L, 1, &module_class))->module;
  if (!module_is_built(module) || module_await(module) != OK) {
    lua_pushfstring(L, "module %s (%s)", module_name(module),
                    module_is_built(module) ? "failed" : "compiling");
    return 1;
  }
  size_t count = module_unit(module)->kernel_count;
  lua_pushfstring(L, "module %s (%d kernel%s)", module_name(module), (int)count,
                  count == 1 ? "" : "s");
  return 1;
}

static const luaL_Reg methods[] = {{"kernel", method_kernel},       {"kernels", method_kernels},
                                   {"templates", method_templates}, {"global", method_global},
                                   {"type", method_type},           {"done", method_done},
                                   {"await", method_await},         {NULL, NULL}};
static const luaL_Reg properties[] = {
    {"ptx", property_ptx}, {"log", property_log}, {"cubin", property_cubin}, {NULL, NULL}};
static const luaL_Reg metamethods[] = {{"__tostring", module_tostring}, {NULL, NULL}};

static const Class module_class = {.name = "module",
                                   .size = sizeof(ModuleObject),
                                   .close = close_module,
                                   .methods = methods,
                                   .properties = properties,
                                   .metamethods = metamethods};

void open_modules(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"kernel", cuda_kernel}, {"compile", cuda_compile}, {"load", cuda_load}, {NULL, NULL}};
  define_class(L, &module_class);
  open_info(L);
  luaL_setfuncs(L, functions, 0);
}
