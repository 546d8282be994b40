/* Finding a module's kernels by name. */
#include "compiler/reflect/parse_signature.h"
#include "compiler/source/templates.h"
#include "runtime/module/module_internal.h"

#include <stdio.h>
#include <string.h>

enum { MOST_LISTED = 40 };

static bool same_but_for_spaces(const char *a, const char *b) {
  for (;; a++, b++) {
    a += strspn(a, " ");
    b += strspn(b, " ");
    if (*a != *b || !*a) return *a == *b;
  }
}

/* "sum" is short for "ns::sum", "sum<float>" or "sum(int *)", and "sum<float>" for
   "ns::sum<float>". The caller accepts a short name only if it matches one kernel. */
static bool is_short_for(const char *name, const char *full) {
  size_t length = strcspn(name, "<(");
  return name_is_short_for(name, length, full) &&
         (!name[length] || same_but_for_spaces(name + length, full + strcspn(full, "<(")));
}

static void list_kernels(const Unit *unit) {
  for (size_t i = 0; i < unit->kernel_count && i < MOST_LISTED; i++)
    failure_append("%s%s", i ? ", " : "", unit->kernels[i].info.name);
  if (unit->kernel_count > MOST_LISTED)
    failure_append(" and %zu more", unit->kernel_count - MOST_LISTED);
  for (size_t i = 0; i < unit->templates.count && i < MOST_LISTED; i++)
    failure_append("%s%.*s<...>", i || unit->kernel_count ? ", " : "",
                   template_name_length(unit->templates.items[i]), unit->templates.items[i]);
}

/* The template that `name` refers to or, for a NULL name, the only template. NULL if there is
   none. */
static const char *template_meant(const Unit *unit, const char *name) {
  if (name) return templates_match(&unit->templates, name).template;
  return unit->templates.count == 1 ? unit->templates.items[0] : NULL;
}

static void explain_not_found(const Unit *unit, const char *name, size_t matches) {
  const char *template = matches ? NULL : template_meant(unit, name);
  if (template) {
    int length = template_name_length(template);
    failure_set(
        "%.*s is a template; name an instance of it, as in \"%.*s<float>\"; the code has %s",
        length, template, length, template, template);
    return;
  }
  if (!unit->kernel_count && !unit->templates.count)
    failure_set("the code has no kernel; a kernel is a __global__ function");
  else if (!name)
    failure_set("the code has several kernels, so name one of them: ");
  else if (matches)
    failure_set("\"%.200s\" could be several kernels, so name one in full: ", name);
  else
    failure_set("there is no kernel \"%.200s\"; the code has ", name);
  list_kernels(unit);
}

static Status find_code(Module *module, const char *name, Part **part, const UnitKernel **out) {
  const Unit *unit = (*part = module->parts)->unit;
  const char *first_instance = (*part)->request.instance;
  size_t matches = 0;
  for (const UnitKernel *at = unit->kernels; at < unit->kernels + unit->kernel_count; at++) {
    if (name && (same_but_for_spaces(name, at->info.name) || !strcmp(name, at->info.entry) ||
                 (at == unit->instance && !strcmp(name, first_instance)))) {
      *out = at;
      return OK;
    }
    if (name && !is_short_for(name, at->info.name)) continue;
    *out = at;
    matches++;
  }
  bool is_instance = name && strchr(name, '<') && module->source;
  /* An instance in the source must not hide another template of that name. */
  TemplateMatch match = is_instance ? templates_match(&unit->templates, name) : (TemplateMatch){0};
  if (matches == 1 && !match.is_exact && !match.is_ambiguous) return OK;
  if (!is_instance) {
    explain_not_found(unit, name, matches);
    return ERR_USAGE;
  }
  TRY(module_part(module, (BuildRequest){.instance = name}, NULL, part));
  *out = (*part)->unit->instance;
  return OK;
}

static Status needs_signature(const KernelInfo *code) {
  failure_set("the code does not tell the types of %s, so give them, as in "
              "m:kernel(\"%s\", \"const float*, int\"); the sizes of its parameters are ",
              code->name, code->name);
  for (int i = 0; i < code->param_count; i++)
    failure_append("%s%u", i ? ", " : "", code->params[i].size);
  return ERR_USAGE;
}

/* If no signature is given, it is read from the kernel's mangled name where possible. */
static Status apply_signature(Unit *unit, const KernelInfo *code, const char *given,
                              const KernelInfo **out) {
  const char *signature = code->param_count || given ? given : "";
  if (!signature) TRY(signature_of_symbol(code->entry, &unit->arena, &signature));
  if (!signature) return needs_signature(code);
  KernelInfo *info = arena_alloc(&unit->arena, sizeof *info);
  if (!info) return ERR_HOST_MEMORY;
  *info = *code;
  *out = info;
  Status status = signature_read(unit, signature, info);
  if (status == OK) status = signature_fit(info, code);
  return status == ERR_USAGE && !given ? needs_signature(code) : status;
}

static bool same_signature(const char *a, const char *b) { return a && b ? !strcmp(a, b) : a == b; }

Status module_kernel(Module *module, const char *name, const char *signature, Kernel **out) {
  Kernel model = {.module = module, .next = module->kernels};
  TRY(find_code(module, name, &model.part, &model.code));
  for (*out = module->kernels; *out; *out = (*out)->next)
    if ((*out)->code == model.code && same_signature((*out)->signature, signature)) return OK;
  model.info = &model.code->info;
  if (model.info->typed && signature)
    return fail(ERR_USAGE, "a signature is only for prebuilt code; the compiler gives %s",
                model.info->signature);
  if (!model.info->typed)
    TRY(apply_signature(model.part->unit, model.info, signature, &model.info));
  if (signature && !(model.signature = arena_strdup(&module->arena, signature)))
    return ERR_HOST_MEMORY;
  if (!(*out = arena_alloc(&module->arena, sizeof model))) return ERR_HOST_MEMORY;
  snprintf(model.label, sizeof model.label, "%s", model.info->name);
  **out = model;
  module->kernels = *out;
  return OK;
}
