#include "compiler/reflect/type_query.h"

#include "compiler/reflect/struct_probe.h"

#include <stdlib.h>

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
