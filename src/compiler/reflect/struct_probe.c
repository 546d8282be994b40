#include "compiler/reflect/struct_probe.h"

#include "base/intern.h"
#include "compiler/reflect/struct_layout.h"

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
