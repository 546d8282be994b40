/* Compiles in the background. The thread touches only its Building, and the module's source. */
#include "base/job.h"
#include "runtime/module/module_internal.h"

#include <string.h>

typedef struct Building {
  Module *module;
  BuildSetup setup;
  Part part;
  Status status;
  char *message; /* of a failure */
  Job job;
} Building;

static void build(void *data) {
  Building *self = data;
  self->status = source_finish(self->module->source);
  if (self->status == OK)
    self->status =
        build_unit(self->module->source, &self->setup, &self->part.request, &self->part.unit);
  if (self->status != OK) self->message = mem_strdup(failure_text());
}

static Status start(Module *module, const char *instance) {
  BuildSetup setup = module_setup(module, NULL);
  Building *self = arena_alloc(&module->arena, sizeof *self);
  if (!self || (setup.cache && !(self->setup.cache = arena_strdup(&module->arena, setup.cache))))
    return ERR_HOST_MEMORY;
  self->module = module;
  self->setup.target = setup.target;
  self->part = (Part){.request = {true, instance}, .arch = setup.target.arch};
  module->building = self;
  job_start(&self->job, build, self);
  return OK;
}

Status module_start(Runtime *runtime, const SourceSpec *spec, Module **out) {
  Module *module = NULL;
  modules_release_abandoned(runtime);
  Status status = module_open(runtime, spec, &module);
  if (status == OK) status = start(module, NULL);
  return module_hand_over(status, module, out);
}

/* The given defines come first, and then those of the source that have other names. */
static Status merge_defines(const Strings *given, const Strings *own, Strings *all) {
  for (size_t i = 0; i < given->count; i++) TRY(strings_add(all, given->items[i]));
  for (size_t i = 0; i < own->count; i++) {
    bool is_given = false;
    for (size_t j = 0; j < given->count; j += 2)
      is_given |= !strcmp(given->items[j], own->items[i - i % 2]);
    if (!is_given) TRY(strings_add(all, own->items[i]));
  }
  return OK;
}

Status module_start_variant(const Kernel *kernel, const Strings *defines, Module **out,
                            const char **name) {
  if (kernel->original) kernel = kernel->original;
  Module *owner = kernel->module, *module = NULL;
  const SourceFile *main = owner->source->files;
  SourceSpec spec = {main->text,
                     main->length,
                     main->name,
                     main->line,
                     main->folder,
                     owner->source->generated,
                     owner->source->options};
  const char *instance =
      kernel->code == kernel->part->unit->instance ? kernel->part->request.instance : NULL;
  *name = instance ? instance : kernel->info->name;
  modules_release_abandoned(owner->runtime);
  spec.options.defines = (Strings){0};
  Status status = merge_defines(defines, &owner->source->options.defines, &spec.options.defines);
  if (status == OK) status = module_open(owner->runtime, &spec, &module);
  strings_free(&spec.options.defines);
  if (status == OK) {
    module->owner = module_retain(owner->owner ? owner->owner : owner);
    status = start(module, instance);
  }
  return module_hand_over(status, module, out);
}

bool module_is_built(const Module *module) {
  return !module->building || job_has_ended(&module->building->job);
}

static Status finish(Module *module, Building *self) {
  if (!job_finish(&self->job)) return fail(ERR_USAGE, "the process was forked during the compile");
  Part *part = NULL;
  if (self->status == OK) return module_add_part(module, self->part, &part);
  failure_set("%s", self->message ? self->message : "out of host memory");
  mem_free(self->message);
  return self->status;
}

Status module_await(Module *module) {
  Building *self = module->building;
  module->building = NULL;
  if (self && (module->status = finish(module, self)) != OK)
    module->failure = arena_strdup(&module->arena, failure_text());
  if (module->status == OK) return OK;
  return fail(module->status, "%s", module->failure ? module->failure : "out of host memory");
}
