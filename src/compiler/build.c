#include "compiler/build.h"

#include "compiler/nvrtc/diagnostics.h"
#include "compiler/reflect/type_query.h"
#include "compiler/source/templates.h"

/* NVRTC reports the types only of kernels whose names it is given before it compiles. The first
   compile uses the names found in the tokens. If it fails or misses kernels, the real names are
   read from the PTX and the source is compiled again. */
typedef struct Build {
  Compilation compilation;
  const BuildRequest *request;
  Unit *unit;
  Strings expressions; /* for each kernel: its address, then its parameters; the instance first */
  Names asked;         /* the kernels' addresses among `expressions` */
  CompileOutput output;
  Names symbols;  /* of the kernels that `output` describes, in their order */
  size_t *places; /* for each of them: where its address is among the expressions */
} Build;

static Status ask(Build *build, const char *address) {
  if (!address) return ERR_HOST_MEMORY;
  if (names_find(&build->asked, address, strlen(address)) >= 0) return OK;
  TRY(names_add(&build->asked, address, strlen(address), &(int){0}));
  TRY(strings_add(&build->expressions, address));
  return strings_add(&build->expressions,
                     arena_format(build->compilation.arena, REFLECT_PARAMETERS, address));
}

/* The expression for a kernel's address. An overload's name ends in its parameter types, which
   become a cast. */
static const char *address_of(const char *name, Arena *arena) {
  size_t length = name_length_before_types(name);
  if (!name[length]) return arena_format(arena, "&%s", name);
  return arena_format(arena, "(void (*)%s)&%.*s", name + length, (int)length, name);
}

/* Adds the namespace to the requested instance, if only one template matches: "twice<float>"
   becomes "img::twice<float>". */
static const char *full_instance(Build *build) {
  const char *instance = build->request->instance;
  TemplateMatch match = templates_match(&build->unit->templates, instance);
  if (!match.template || match.is_ambiguous) return instance;
  return arena_format(build->compilation.arena, "%.*s%s", template_name_length(match.template),
                      match.template, strchr(instance, '<'));
}

static Status ask_afresh(Build *build) {
  build->expressions.count = 0;
  names_free(&build->asked);
  if (!build->request->instance) return OK;
  const char *instance = full_instance(build);
  return instance ? ask(build, address_of(instance, build->compilation.arena)) : ERR_HOST_MEMORY;
}

static Status ask_for_outlined(Build *build) {
  const Outline *outline = &build->compilation.prepared.outline;
  for (const Declaration *at = outline->declarations; at < outline->declarations + outline->count;
       at++) {
    if (!defines_kernel(at) || at->is_template) continue;
    Token name = outline->names[at->first_name];
    TRY(ask(build, arena_format(build->compilation.arena, "&%s%.*s", at->scope, (int)name.length,
                                name.start)));
  }
  return OK;
}

static Status index_symbols(Build *build) {
  names_free(&build->symbols);
  build->places = arena_alloc(build->compilation.arena, build->expressions.count * sizeof(size_t));
  if (!build->places) return ERR_HOST_MEMORY;
  for (size_t i = 0; i < build->expressions.count; i += 2) {
    const char *symbol = build->output.lowered[i];
    int number;
    TRY(names_add(&build->symbols, symbol, strlen(symbol), &number));
    build->places[number] = i;
  }
  return OK;
}

/* Compiles once. If that fails, `output` keeps the result of the last compile that succeeded. */
static Status attempt(Build *build, CompilePurpose purpose) {
  CompileOutput output;
  TRY(compilation_run(&build->compilation, purpose, &build->expressions, &output));
  build->output = output;
  TRY(index_symbols(build));
  return unit_read_ptx(build->unit, output.ptx, strlen(output.ptx));
}

/* The lowered description of the kernel's parameters; NULL if it was not asked for. */
static const char *description_of(const Build *build, const KernelInfo *info) {
  int number = names_find(&build->symbols, info->entry, strlen(info->entry));
  return number < 0 ? NULL : build->output.lowered[build->places[number] + 1];
}

static Status ask_for_the_rest(Build *build) {
  const Unit *unit = build->unit;
  size_t asked = build->expressions.count;
  for (size_t i = 0; i < unit->kernel_count; i++)
    if (!description_of(build, &unit->kernels[i].info))
      TRY(ask(build, address_of(unit->kernels[i].info.name, build->compilation.arena)));
  Status status = build->expressions.count > asked ? attempt(build, COMPILE_GUESS) : OK;
  return status == ERR_COMPILE ? OK : status; /* such kernels stay untyped */
}

static void explain_instance(const Strings *templates, const char *instance) {
  enum { MOST_LISTED = 20 };
  TemplateMatch match = templates_match(templates, instance);
  bool name_is_wrong = log_blames_name(failure_text());
  if (name_is_wrong && match.is_ambiguous)
    failure_set("\"%.200s\" could be several templates, so name one in full", instance);
  else
    failure_set("with %s, %s", instance, failure_text());
  if (!name_is_wrong) return;
  failure_append(templates->count ? "\nthe code has:" : "\nthe code has no kernel template");
  for (size_t i = 0, listed = 0; i < templates->count && listed < MOST_LISTED; i++) {
    if (match.template &&
        !name_is_short_for(instance, strcspn(instance, " <"), templates->items[i]))
      continue;
    failure_append("\n  %.400s", templates->items[i]);
    listed++;
  }
}

static Status discover(Build *build) {
  const BuildRequest *request = build->request;
  Unit *unit = build->unit;
  TRY(templates_read(&build->compilation.prepared.outline, &unit->arena, &unit->templates));
  TRY(ask_afresh(build));
  size_t certain = build->expressions.count;
  if (request->plain_kernels) TRY(ask_for_outlined(build));
  Status status = ERR_COMPILE;
  if (build->expressions.count > certain) status = attempt(build, COMPILE_GUESS);
  if (status == ERR_COMPILE) {
    TRY(ask_afresh(build));
    status = attempt(build, COMPILE_CODE);
  }
  if (status == ERR_COMPILE && request->instance)
    explain_instance(&unit->templates, request->instance);
  TRY(status);
  return request->plain_kernels ? ask_for_the_rest(build) : OK;
}

/* "sum" for "ns::sum<float>". */
static Token bare_name(const char *name) {
  size_t end = strcspn(name, "<("), start = end;
  while (start && name[start - 1] != ':') start--;
  return (Token){.start = name + start, .length = end - start};
}

/* Takes the parameters' names from the source. If several definitions could be this kernel's and
   they name a parameter differently, it stays unnamed. */
static Status name_parameters(Build *build, KernelInfo *info) {
  const Outline *outline = &build->compilation.prepared.outline;
  Token wanted = bare_name(info->name);
  for (const Declaration *at = outline->declarations; at < outline->declarations + outline->count;
       at++) {
    if (at->kind != DECLARES_FUNCTION || !at->has_body || at->is_member) continue;
    Token name = outline->names[at->first_name];
    if (!tokens_equal(name, wanted) || count_parameters(at->params) != info->param_count) continue;
    WordRange params = at->params;
    for (Param *param = info->params; next_parameter(&params, &name); param++) {
      if (param->name && !token_is(name, param->name)) param->name = "";
      if (!param->name &&
          !(param->name = arena_strndup(&build->unit->arena, name.start, name.length)))
        return ERR_HOST_MEMORY;
    }
  }
  return OK;
}

static Status type_parameter(Unit *unit, const TypeDescription *description, Param *param) {
  const Node *type = description->type;
  if (!param->name) param->name = "";
  if (!(param->declaration = node_text(type, param->name, &unit->arena))) return ERR_HOST_MEMORY;
  param->is_reference = type->kind == NODE_POINTER && *type->text == '&';
  TRY(types_described(&unit->types, description, &param->type));
  if (param->type->size == param->size) return OK;
  return types_opaque(&unit->types, param->type->name, param->size, 1, &param->type);
}

static Status type_kernels(Build *build) {
  Unit *unit = build->unit;
  Arena *scratch = build->compilation.arena;
  Descriptions *all = arena_alloc(scratch, unit->kernel_count * sizeof *all);
  if (!all) return ERR_HOST_MEMORY;
  for (size_t i = 0; i < unit->kernel_count; i++) {
    const char *lowered = description_of(build, &unit->kernels[i].info);
    Status status = lowered ? reflect_read(lowered, scratch, &all[i]) : ERR_COMPILE;
    if (status == ERR_HOST_MEMORY) return status;
    if (status != OK || all[i].count != (size_t)unit->kernels[i].info.param_count)
      all[i] = (Descriptions){0};
  }
  if (!build->compilation.source->generated)
    TRY(probe_layouts(&build->compilation, all, unit->kernel_count, &unit->types));
  for (size_t i = 0; i < unit->kernel_count; i++) {
    KernelInfo *info = &unit->kernels[i].info;
    if (!all[i].items) continue;
    TRY(name_parameters(build, info));
    for (size_t p = 0; p < all[i].count; p++)
      TRY(type_parameter(unit, &all[i].items[p], &info->params[p]));
    TRY(kernel_info_finish(info, &unit->arena));
  }
  return OK;
}

static Status keep_output(Build *build) {
  Unit *unit = build->unit;
  const CompileOutput *output = &build->output;
  unit->nvrtc_version = output->version;
  if (!(unit->log = arena_strdup(&unit->arena, output->log))) return ERR_HOST_MEMORY;
  if (output->cubin &&
      !(unit->binary = arena_strndup(&unit->arena, output->cubin, output->cubin_size)))
    return ERR_HOST_MEMORY;
  unit->cubin = unit->binary;
  unit->cubin_size = output->cubin_size;
  if (!build->request->instance) return OK;
  for (size_t i = 0; i < unit->kernel_count; i++)
    if (!strcmp(unit->kernels[i].info.entry, output->lowered[0]))
      unit->instance = &unit->kernels[i];
  return unit->instance ? OK : fail(ERR_USAGE, "%s is not a kernel", build->request->instance);
}

Status build_unit(const Source *source, const BuildSetup *setup, const BuildRequest *request,
                  Unit **out) {
  Build build = {.request = request, .unit = mem_zalloc(1, sizeof(Unit))};
  if (!build.unit) return ERR_HOST_MEMORY;
  build.unit->generated = source->generated;
  Status status = compilation_open(&build.compilation, source, setup, request->instance);
  if (status == OK) status = discover(&build);
  if (status == OK) status = keep_output(&build);
  if (status == OK) status = type_kernels(&build);
  prepared_free(&build.compilation.prepared);
  strings_free(&build.expressions);
  names_free(&build.asked);
  names_free(&build.symbols);
  if (status == OK)
    *out = build.unit;
  else
    unit_free(build.unit);
  return status;
}
