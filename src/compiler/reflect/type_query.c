#include "compiler/reflect/type_query.h"

#include "compiler/reflect/struct_layout.h"

#include <stdlib.h>

/* The distinct classes of some descriptions. */
typedef struct Classes {
  Names names;
  TypeDescription *items;
  size_t count, capacity;
} Classes;

static Status add_class(Classes *classes, const TypeDescription *description) {
  int number;
  TRY(names_add(&classes->names, description->core_name, strlen(description->core_name), &number));
  if ((size_t)number < classes->count) return OK;
  TRY(mem_reserve(&classes->items, &classes->capacity, classes->count + 1, sizeof *description));
  classes->items[classes->count++] = *description;
  return OK;
}

static Status probe(Compilation *compilation, const char *keyword, TypeDescription *classes,
                    size_t count, Types *types) {
  CompileOutput output;
  Strings probes = {0};
  Dwarf dwarf = {0};
  Status status = OK;
  for (size_t i = 0; i < count && status == OK; i++)
    status = strings_add(
        &probes, arena_format(compilation->arena, REFLECT_PROBE, keyword, classes[i].core_name));
  if (status == OK) status = compilation_run(compilation, COMPILE_DEBUG_INFO, &probes, &output);
  if (status == OK) status = dwarf_read(output.ptx, &dwarf);
  for (size_t i = 0; i < count && status == OK; i++)
    status = layout_read(&dwarf, output.lowered[i], types, &classes[i]);
  dwarf_free(&dwarf);
  strings_free(&probes);
  return status;
}

/* Probes all the classes in one compile. One class can make that fail, as when a function hides its
   name, so after a failure each half is tried separately. */
static Status read_classes(Compilation *compilation, TypeDescription *classes, size_t count,
                           Types *types) {
  Status status = probe(compilation, "", classes, count, types);
  if (status == ERR_COMPILE && count == 1)
    status = probe(compilation, "struct ", classes, 1, types);
  if (status != ERR_COMPILE) return status;
  if (count == 1) return OK;
  TRY(read_classes(compilation, classes, count / 2, types));
  return read_classes(compilation, classes + count / 2, count - count / 2, types);
}

static Status find(Compilation *compilation, Descriptions *lists, size_t count, Types *types,
                   Classes *classes) {
  for (Descriptions *list = lists; list < lists + count; list++)
    for (size_t i = 0; i < list->count; i++)
      if (description_needs_layout(&list->items[i])) TRY(add_class(classes, &list->items[i]));
  if (!classes->items) return OK;
  TRY(read_classes(compilation, classes->items, classes->count, types));
  for (Descriptions *list = lists; list < lists + count; list++) {
    for (size_t i = 0; i < list->count; i++) {
      const char *name = list->items[i].core_name;
      int number = names_find(&classes->names, name, strlen(name));
      if (number >= 0) list->items[i].known = classes->items[number].known;
    }
  }
  return OK;
}

Status probe_layouts(Compilation *compilation, Descriptions *lists, size_t count, Types *types) {
  Classes classes = {0};
  Status status = find(compilation, lists, count, types, &classes);
  names_free(&classes.names);
  mem_free(classes.items);
  return status;
}

static Status read_shape(const Node *type, DeclaredType *out) {
  out->ndim = 0;
  for (; type->kind == NODE_ARRAY || type->kind == NODE_QUALIFIED; type = type->inner) {
    if (type->kind != NODE_ARRAY) continue;
    if (out->ndim == QUERY_MAX_AXES)
      return fail(ERR_USAGE, "it has more than %d axes", QUERY_MAX_AXES);
    out->shape[out->ndim++] = strtoll(type->text, NULL, 10);
  }
  return OK;
}

static Status ask(Compilation *compilation, const char *type, Types *types, DeclaredType *out) {
  const char *expression = arena_format(compilation->arena, REFLECT_TYPE, type);
  CompileOutput output;
  Descriptions found;
  if (!expression) return ERR_HOST_MEMORY;
  TRY(compilation_run(compilation, COMPILE_NAMES, &(Strings){&expression, 1, 1}, &output));
  TRY(reflect_read(output.lowered[0], compilation->arena, &found));
  if (found.count != 1) return fail(ERR_COMPILE, "%s is not one type", type);
  TRY(probe_layouts(compilation, &found, 1, types));
  TRY(read_shape(found.items[0].type, out));
  return types_described(types, &found.items[0], &out->dtype);
}

Status query_type(const Source *source, const BuildSetup *setup, const char *type, Types *types,
                  DeclaredType *out) {
  Compilation compilation;
  Status status = compilation_open(&compilation, source, setup, type);
  if (status == OK) status = ask(&compilation, type, types, out);
  prepared_free(&compilation.prepared);
  return status;
}
