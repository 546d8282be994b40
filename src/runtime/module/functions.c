/* A module's kernels in each context. */
#include "ptx/rewrite/limits.h"
#include "runtime/module/module_internal.h"

#include <stdio.h>
#include <string.h>

static Status add_image(Module *module, const Unit *unit, Context *context, Image **out) {
  TRY(image_load(context, unit, out));
  (*out)->next = module->images;
  module->images = *out;
  return OK;
}

Status module_image(Module *module, Part *part, Context *context, Image **out) {
  TRY(module_part(module, part->request, context->device, &part));
  for (*out = module->images; *out; *out = (*out)->next)
    if ((*out)->unit == part->unit && (*out)->context == context) return OK;
  return add_image(module, part->unit, context, out);
}

static Status read_attribute(const Function *function, CUfunction_attribute which, int *value) {
  return DRIVER_CALL(function->context, cuFuncGetAttribute, value, which, function->handle);
}

/* True if a launch needs only the driver's call, with the parameters as one packed block. The
   driver may place a parameter that is aligned to more than 16 bytes elsewhere than we do, so large
   parameters rule that out. */
static bool is_plain(const KernelInfo *info, const Function *function) {
  for (int i = 0; i < info->param_count; i++)
    if (info->params[i].size > 16) return false;
  return !kernel_may_print(info) && !info->traits.grid_sync && !function->has_variables &&
         !function->context->driver->emulated;
}

static Status add_function(Kernel *kernel, Image *image, const UnitKernel *code, Function **out) {
  Module *module = kernel->module;
  Function made = {
      .code = image->handle, .image = image, .context = image->context, .next = kernel->functions};
  TRY(DRIVER_CALL(made.context, cuModuleGetFunction, &made.handle, made.code, code->info.entry));
  TRY(read_attribute(&made, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, &made.max_threads));
  TRY(read_attribute(&made, CU_FUNC_ATTRIBUTE_NUM_REGS, &made.registers));
  TRY(read_attribute(&made, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, &made.static_shared));
  TRY(read_attribute(&made, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, &made.dynamic_shared));
  TRY(variables_bind(module, &made, code));
  if (is_plain(kernel->info, &made)) made.plain_bytes = kernel->info->param_bytes;
  Function *function = arena_alloc(&module->arena, sizeof made);
  if (!function) return ERR_HOST_MEMORY;
  *function = made;
  *out = kernel->functions = function;
  return OK;
}

/* The kernel in a build for another architecture, where #if may have changed it. */
static Status counterpart(const Kernel *kernel, const Unit *unit, const UnitKernel **out) {
  *out = kernel->code;
  if (unit == kernel->part->unit) return OK;
  for (*out = unit->kernels; *out < unit->kernels + unit->kernel_count; ++*out) {
    const KernelInfo *info = &(*out)->info, *own = &kernel->code->info;
    if (!strcmp(info->name, own->name) && info->param_bytes == own->param_bytes &&
        info->typed == own->typed && (!own->typed || !strcmp(info->signature, own->signature)))
      return OK;
  }
  return fail(ERR_USAGE, "compiled for this device, the source has no %s; compile it again here",
              kernel->info->signature);
}

Status kernel_function(Kernel *kernel, Context *context, Function **out) {
  if (kernel->original) kernel = kernel->original;
  for (Function *function = kernel->functions; function; function = function->next) {
    if (function->context != context) continue;
    *out = function;
    return OK;
  }
  Image *image = NULL;
  const UnitKernel *code = NULL;
  Status status = module_image(kernel->module, kernel->part, context, &image);
  if (status == OK) status = counterpart(kernel, image->unit, &code);
  if (status == OK) status = add_function(kernel, image, code, out);
  return status == OK ? OK : fail(status, "%s: %s", kernel->label, failure_text());
}

/* Adds a copy of `model` to the module, with a KernelInfo of its own. module_kernel never finds
   it. */
static Status copy_kernel(const Kernel *model, const char *name, Kernel **out, KernelInfo **info) {
  Module *module = model->module;
  Kernel *copy = *out = arena_alloc(&module->arena, sizeof *copy);
  *info = arena_alloc(&module->arena, sizeof **info);
  if (!copy || !*info || !(name = arena_strdup(&module->arena, name))) return ERR_HOST_MEMORY;
  **info = *model->info;
  (*info)->name = name;
  *copy = (Kernel){.module = module, .info = *info, .next = module->kernels};
  snprintf(copy->label, sizeof copy->label, "%s", name);
  module->kernels = copy;
  return OK;
}

Status kernel_renamed(Kernel *kernel, const char *name, Kernel **out) {
  if (kernel->original) kernel = kernel->original;
  for (*out = kernel->module->kernels; *out; *out = (*out)->next)
    if ((*out)->original == kernel && !strcmp((*out)->info->name, name)) return OK;
  TRY(copy_kernel(kernel, name, out, &(KernelInfo *){NULL}));
  (*out)->original = kernel;
  return OK;
}

static Status load_rewritten(Module *module, Context *context, const Text *ptx, Image **out) {
  Part *part = NULL;
  Part model = {.unit = mem_zalloc(1, sizeof(Unit))};
  if (!model.unit) return ERR_HOST_MEMORY;
  model.unit->generated = true;
  TRY(module_add_part(module, model, &part));
  TRY(unit_read_ptx(part->unit, ptx->data, ptx->length));
  return add_image(module, part->unit, context, out);
}

Status function_rewritten(const Kernel *kernel, const Function *function, const Text *ptx,
                          Kernel **out) {
  Image *image = NULL;
  Kernel *copy = NULL;
  KernelInfo *info = NULL;
  TRY(load_rewritten(kernel->module, function->context, ptx, &image));
  TRY(copy_kernel(kernel, kernel->info->name, &copy, &info));
  const UnitKernel *code = image->unit->kernels;
  while (strcmp(code->info.entry, info->entry) != 0) code++;
  for (int i = 0; i < code->info.param_count; i++) {
    Param *param = &code->info.params[i];
    if (i < info->param_count)
      *param = info->params[i];
    else
      param->name = param->declaration = "";
  }
  info->params = code->info.params;
  info->param_count = code->info.param_count;
  info->param_bytes = code->info.param_bytes;
  TRY(add_function(copy, image, code, &(Function *){NULL}));
  *out = copy;
  return OK;
}

Status function_limited(const Kernel *kernel, Function *function) {
  if (function->limited) return OK;
  Text ptx = {0};
  Status status = ptx_add_limits(function_ptx(function), kernel->info->entry, &ptx);
  if (status == OK) status = function_rewritten(kernel, function, &ptx, &function->limited);
  text_free(&ptx);
  return status;
}

Unit *kernel_unit(const Kernel *kernel) {
  return (kernel->original ? kernel->original : kernel)->part->unit;
}

const char *function_ptx(const Function *function) { return function->image->unit->ptx; }

Attachment **function_code_attachments(Function *function) { return &function->image->attachments; }

void module_unload(Module *module) {
  for (Kernel *kernel = module->kernels; kernel; kernel = kernel->next)
    for (; kernel->functions; kernel->functions = kernel->functions->next)
      attachments_close(&kernel->functions->attachments);
  for (; module->variables; module->variables = module->variables->next)
    buffer_release(module->variables->buffer);
  while (module->images) {
    Image *image = module->images;
    module->images = image->next;
    image_release(image);
  }
}

Status function_allow_shared(Function *function, int bytes) {
  if (bytes <= function->dynamic_shared) return OK;
  TRY(DRIVER_CALL(function->context, cuFuncSetAttribute, function->handle,
                  CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, bytes));
  function->dynamic_shared = bytes;
  return OK;
}
