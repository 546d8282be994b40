/* A module's types and variables, by name. */
#include "runtime/module/module_internal.h"

#include <string.h>

enum { MOST_LISTED = 40 };

/* A cached result of query_type, which takes a compile. */
typedef struct Answer {
  const char *question;
  DeclaredType type;
  struct Answer *next;
} Answer;

static Status declared_type(Module *module, const char *question, DeclaredType *out) {
  Answer *answer = module->answers;
  while (answer && strcmp(answer->question, question) != 0) answer = answer->next;
  if (!answer) {
    BuildSetup setup = module_setup(module, NULL);
    TRY(query_type(module->source, &setup, question, &module->types, out));
    answer = arena_alloc(&module->arena, sizeof *answer);
    if (!answer || !(question = arena_strdup(&module->arena, question))) return ERR_HOST_MEMORY;
    *answer = (Answer){question, *out, module->answers};
    module->answers = answer;
  }
  *out = answer->type;
  return OK;
}

Status module_type(Module *module, const char *name, const Dtype **out) {
  DeclaredType type;
  if (!module->source)
    return fail(ERR_USAGE, "prebuilt code has no types; describe the struct with cuda.struct");
  Status status = declared_type(module, name, &type);
  if (status == ERR_COMPILE) return fail(ERR_USAGE, "the source has no type \"%.200s\"", name);
  TRY(status);
  *out = type.dtype;
  if (type.ndim || type.dtype->kind == DTYPE_POINTER)
    return fail(ERR_USAGE, "%s is %s, which is no dtype", name,
                type.ndim ? "an array" : "a pointer");
  if (type.dtype->kind != DTYPE_OPAQUE) return OK;
  return fail(ERR_USAGE, "%s cannot be a dtype: it %s", name,
              type.dtype->size ? "has bit-fields or virtual functions, or is not a struct"
                               : "is not defined");
}

static void explain_no_variable(const Unit *unit, const char *name) {
  failure_set("there is no __device__ or __constant__ variable \"%.200s\"; the code has ", name);
  size_t listed = 0;
  for (size_t i = 0; i < unit->variable_count && listed < MOST_LISTED; i++)
    if (!after_prefix(unit->variables[i].name, "_Z"))
      failure_append("%s%s", listed++ ? ", " : "", unit->variables[i].name);
  if (!listed) failure_append("none");
}

static const UnitVariable *variable_named(const Unit *unit, const char *name) {
  for (size_t i = 0; i < unit->variable_count; i++)
    if (!strcmp(unit->variables[i].name, name)) return &unit->variables[i];
  return NULL;
}

/* Only the driver knows the variables of code without PTX. */
static Status find_variable(Module *module, Context *context, const char *name, Variable **out) {
  Part *part = module->parts;
  Image *image = NULL;
  while (part && part->unit->ptx && !variable_named(part->unit, name)) part = part->next;
  if (!part) {
    explain_no_variable(module_unit(module), name);
    return ERR_USAGE;
  }
  TRY(module_image(module, part, context, &image));
  const UnitVariable *found = variable_named(image->unit, name);
  if (found) return variable_get(module, image, found->name, found->symbol, out);
  if (!(name = arena_strdup(&module->arena, name))) return ERR_HOST_MEMORY;
  Status status = variable_get(module, image, name, name, out);
  return status == OK
             ? OK
             : fail(status, "cannot find the variable \"%.200s\": %s", name, failure_text());
}

static Status type_of_variable(Module *module, const char *name, DeclaredType *type) {
  Text question = {0};
  text_format(&question, "decltype(%s)", name);
  Status status = text_status(&question);
  if (status == OK) status = declared_type(module, question.data, type);
  text_free(&question);
  return status;
}

/* A variable whose type is no dtype is given as bytes, and a single value as an array of one. */
Status module_global(Module *module, Context *context, const char *name, Buffer **buffer,
                     DeclaredType *type) {
  Variable *variable = NULL;
  TRY(find_variable(module, context, name, &variable));
  *buffer = variable->buffer;
  Status status = module->source ? type_of_variable(module, name, type) : ERR_COMPILE;
  if (status != OK && status != ERR_COMPILE) return status;
  if (status != OK || type->dtype->kind == DTYPE_OPAQUE)
    *type = (DeclaredType){dtype_scalar(DTYPE_UINT8), 1, {(int64_t)variable->buffer->size}};
  if (type->dtype->kind == DTYPE_POINTER) type->dtype = dtype_scalar(DTYPE_UINT64);
  if (!type->ndim) type->shape[type->ndim++] = 1;
  size_t size = type->dtype->size;
  for (int axis = 0; axis < type->ndim; axis++) size *= (size_t)type->shape[axis];
  if (size == variable->buffer->size) return OK;
  return fail(ERR_COMPILE, "%s has %zu bytes on this device, but its type has %zu", name,
              variable->buffer->size, size);
}
