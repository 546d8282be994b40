/* Creating modules, building their parts, and releasing them. */
#include "base/file.h"
#include "compiler/binary/prebuilt.h"
#include "driver/driver.h"
#include "runtime/module/module_internal.h"

#include <string.h>

typedef struct Builtin {
  const char *source;
  Module *module;
  struct Builtin *next;
} Builtin;

typedef struct Modules {
  Attachment attachment;
  Module *all;
  Builtin *builtins;
} Modules;

/* Nothing uses the modules any more. References remain only where Lua had no memory to run a
   finalizer. */
static void close_modules(Attachment *attachment) {
  Modules *modules = (Modules *)attachment;
  while (modules->builtins) {
    Builtin *builtin = modules->builtins;
    modules->builtins = builtin->next;
    module_release(builtin->module);
    mem_free(builtin);
  }
  while (modules->all) {
    Module *module = modules->all;
    module->references = 1;
    (void)module_await(module);
    module_release(module);
  }
}

static Modules *modules_of(Runtime *runtime) {
  return attachment_get(&runtime->attachments, close_modules, sizeof(Modules));
}

Module *module_retain(Module *module) {
  module->references++;
  return module;
}

void module_release(Module *module) {
  if (!module || --module->references || !module_is_built(module)) return;
  if (module->building) (void)module_await(module);
  module_unload(module);
  *module->link = module->next;
  if (module->next) module->next->link = module->link;
  for (Part *part = module->parts; part; part = part->next) unit_free(part->unit);
  source_free(module->source);
  module_release(module->owner);
  types_free(&module->types);
  arena_free(&module->arena);
  mem_free(module);
}

void modules_release_abandoned(Runtime *runtime) {
  const Modules *modules = modules_of(runtime);
  /* The next one is held, because a variant may have the last reference to it. */
  Module *module = modules && modules->all ? module_retain(modules->all) : NULL;
  for (Module *next; module; module = next) {
    next = module->next ? module_retain(module->next) : NULL;
    module_release(module);
  }
}

/* `*out` may be set even after a failure. */
static Status new_module(Runtime *runtime, const char *name, Module **out) {
  Modules *modules = modules_of(runtime);
  Module *module = *out = modules ? mem_alloc(sizeof *module) : NULL;
  if (!module) return ERR_HOST_MEMORY;
  *module =
      (Module){.references = 1, .runtime = runtime, .link = &modules->all, .next = modules->all};
  if (module->next) module->next->link = &module->next;
  modules->all = module;
  return (module->name = arena_strdup(&module->arena, name)) ? OK : ERR_HOST_MEMORY;
}

Status module_hand_over(Status status, Module *module, Module **out) {
  if (status == OK)
    *out = module;
  else
    module_release(module);
  return status;
}

static int arch_of(const Device *device) { return 10 * device->major + device->minor; }

Status runtime_toolchain(Runtime *runtime, const Toolchain **out) {
  TRY(runtime_start(runtime));
  return toolchain_find(runtime_prefers_12(runtime), out);
}

static void warm_up(void *runtime) { runtime_warm_up(runtime); }

BuildSetup module_setup(const Module *module, const Device *device) {
  Runtime *runtime = module->runtime;
  if (!device) device = runtime->device;
  return (BuildSetup){
      {arch_of(device), runtime->driver->emulated}, runtime->settings.cache, warm_up, runtime};
}

static bool same_request(BuildRequest a, BuildRequest b) {
  return a.plain_kernels == b.plain_kernels &&
         !strcmp(a.instance ? a.instance : "", b.instance ? b.instance : "");
}

Status module_add_part(Module *module, Part model, Part **out) {
  Part **link = &module->parts, *part = arena_alloc(&module->arena, sizeof *part);
  const char *instance = model.request.instance;
  if (!part || (instance && !(model.request.instance = arena_strdup(&module->arena, instance)))) {
    unit_free(model.unit);
    return ERR_HOST_MEMORY;
  }
  while (*link) link = &(*link)->next;
  *part = model;
  *out = *link = part;
  return OK;
}

Status module_part(Module *module, BuildRequest request, const Device *device, Part **out) {
  BuildSetup setup = module_setup(module, device);
  Part part = {.request = request, .arch = setup.target.arch};
  for (*out = module->parts; *out; *out = (*out)->next)
    if (!module->source || ((*out)->arch == part.arch && same_request((*out)->request, request)))
      return OK;
  TRY(build_unit(module->source, &setup, &request, &part.unit));
  return module_add_part(module, part, out);
}

Status module_open(Runtime *runtime, const SourceSpec *spec, Module **out) {
  const Toolchain *toolchain = NULL;
  TRY(runtime_toolchain(runtime, &toolchain));
  TRY(new_module(runtime, spec->name, out));
  return source_begin(spec, toolchain, &(*out)->source);
}

Status module_compile(Runtime *runtime, const SourceSpec *spec, const char *kernel, Module **out) {
  Module *module = NULL;
  Part *part = NULL;
  BuildRequest request = {true, kernel && strchr(kernel, '<') ? kernel : NULL};
  Status status = module_open(runtime, spec, &module);
  if (status == OK) status = source_finish(module->source);
  if (status == OK) status = module_part(module, request, NULL, &part);
  return module_hand_over(status, module, out);
}

SourceSpec builtin_source(const char *source, bool exact) {
  static const char *no_contraction[] = {"--fmad=false"};
  return (SourceSpec){source, strlen(source),    "<cudalua>",
                      1,      .generated = true, .options.flags = {no_contraction, exact}};
}

Status builtin_kernel(Runtime *runtime, const char *source, const char *name, Kernel **out) {
  Modules *modules = modules_of(runtime);
  if (!modules) return ERR_HOST_MEMORY;
  for (const Builtin *builtin = modules->builtins; builtin; builtin = builtin->next)
    if (builtin->source == source) return module_kernel(builtin->module, name, NULL, out);
  Builtin *builtin = mem_alloc(sizeof *builtin);
  if (!builtin) return ERR_HOST_MEMORY;
  *builtin = (Builtin){.source = source, .next = modules->builtins};
  SourceSpec spec = builtin_source(source, false);
  Status status = module_compile(runtime, &spec, NULL, &builtin->module);
  if (status != OK) {
    mem_free(builtin);
    return status;
  }
  modules->builtins = builtin;
  return module_kernel(builtin->module, name, NULL, out);
}

static Status load_prebuilt(Runtime *runtime, const char *path, const Text *contents,
                            const SourceOptions *options, Module **out) {
  if (options->defines.count || options->headers.count || options->folders.count ||
      options->flags.count || options->arch || options->fastmath)
    return fail(ERR_USAGE, "%s is already compiled, so it takes no options for the compiler", path);
  Module *module = NULL;
  Part model = {.request = {.plain_kernels = true}}, *part = NULL;
  TRY(runtime_start(runtime));
  Status status = new_module(runtime, path, &module);
  if (status == OK) status = prebuilt_read(path, contents, arch_of(runtime->device), &model.unit);
  if (status == OK) status = module_add_part(module, model, &part);
  return module_hand_over(status, module, out);
}

Status module_load(Runtime *runtime, const char *path, const SourceOptions *options, Module **out) {
  Text contents = {0};
  char folder[PATH_MAX];
  path_folder(path, folder);
  Status status = file_read(path, PREBUILT_MAX_BYTES, &contents);
  SourceSpec spec = {contents.data, contents.length, path, 1, folder, .options = *options};
  if (status == OK)
    status = is_prebuilt(path, &contents) ? load_prebuilt(runtime, path, &contents, options, out)
                                          : module_compile(runtime, &spec, NULL, out);
  text_free(&contents);
  return status;
}

const char *module_name(const Module *module) { return module->name; }

const Source *module_source(const Module *module) { return module->source; }

Unit *module_unit(const Module *module) { return module->parts->unit; }
