/* Every image of a module has its own __device__ and __constant__ variables, but users see only one
   copy of each, its home. A kernel in another image gets the home's value copied in before a
   launch, and copied back after it. */
#include "runtime/launch/launch.h"
#include "runtime/module/module_internal.h"

#include <string.h>

typedef struct VariableUse {
  Buffer *home;
  CUdeviceptr copy; /* the function's own; 0 where nothing is to be copied */
  bool constant;
} VariableUse;

static void release_image(void *image) { image_release(image); }

Status variable_get(Module *module, Image *image, const char *name, const char *symbol,
                    Variable **out) {
  if (module->owner) module = module->owner;
  for (*out = module->variables; *out; *out = (*out)->next)
    if ((*out)->buffer->context == image->context && !strcmp((*out)->name, name)) return OK;
  CUdeviceptr address = 0;
  size_t size = 0;
  TRY(DRIVER_CALL(image->context, cuModuleGetGlobal, &address, &size, image->handle, symbol));
  Variable *variable = *out = arena_alloc(&module->arena, sizeof *variable);
  if (!variable || !(name = arena_strdup(&module->arena, name))) return ERR_HOST_MEMORY;
  *variable = (Variable){.name = name, .next = module->variables};
  TRY(buffer_borrow(image->context, MEMORY_DEVICE, address, size, release_image, image,
                    &variable->buffer));
  image->references++;
  module->variables = variable;
  return OK;
}

static Status bind(Module *module, Image *image, const UnitVariable *wanted, VariableUse *binding) {
  Variable *variable = NULL;
  size_t size = 0;
  TRY(variable_get(module, image, wanted->name, wanted->symbol, &variable));
  *binding = (VariableUse){.home = variable->buffer, .constant = wanted->constant};
  if (variable->buffer->release_data == image || wanted->holds_addresses) return OK;
  TRY(DRIVER_CALL(image->context, cuModuleGetGlobal, &binding->copy, &size, image->handle,
                  wanted->symbol));
  if (size == variable->buffer->size) return OK;
  return fail(ERR_COMPILE, "the variable %s has another size than it had before", wanted->name);
}

Status variables_bind(Module *module, Function *function, const UnitKernel *code) {
  if (!code->variable_count) return OK;
  function->bindings = arena_alloc(&module->arena, code->variable_count * sizeof(VariableUse));
  if (!function->bindings) return ERR_HOST_MEMORY;
  for (size_t i = 0; i < code->variable_count; i++)
    TRY(bind(module, function->image, code->variables[i], &function->bindings[i]));
  function->binding_count = code->variable_count;
  function->has_variables = true;
  return OK;
}

Buffer *variable_written(const Function *function, size_t index) {
  return function->bindings[index].constant ? NULL : function->bindings[index].home;
}

static Status order(const VariableUse *binding, Stream *stream) {
  Access access = buffer_access(binding->home, !binding->constant);
  return buffer_order(&access, stream);
}

/* The kernel would see two copies, and what it wrote through the pointer would be lost. */
static Status check_not_passed(const Launch *launch, const VariableUse *binding) {
  for (int i = 0; i < launch->access_count && !binding->constant; i++)
    if (launch->accesses[i].buffer == binding->home)
      return fail(
          ERR_USAGE,
          "%s: an argument is a variable that the kernel also names, which works only for an "
          "instance that the source itself makes; add `template __global__ void %s(...);`",
          launch->kernel->label, launch->kernel->label);
  return OK;
}

Status variables_before_launch(const Launch *launch) {
  const Function *function = launch->function;
  for (size_t i = 0; i < function->binding_count; i++) {
    const VariableUse *binding = &function->bindings[i];
    TRY(order(binding, launch->stream));
    if (!binding->copy) continue;
    TRY(check_not_passed(launch, binding));
    TRY(DRIVER_CALL(function->context, cuMemcpyDtoDAsync, binding->copy, binding->home->address,
                    binding->home->size, launch->stream->handle));
  }
  return OK;
}

/* A checked launch has waited for the stream, so the accesses must be ordered again. */
Status variables_after_launch(const Launch *launch) {
  const Function *function = launch->function;
  for (size_t i = 0; i < function->binding_count; i++) {
    const VariableUse *binding = &function->bindings[i];
    if (!binding->copy || binding->constant) continue;
    TRY(order(binding, launch->stream));
    TRY(DRIVER_CALL(function->context, cuMemcpyDtoDAsync, binding->home->address, binding->copy,
                    binding->home->size, launch->stream->handle));
  }
  return OK;
}
