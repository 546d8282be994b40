/* Lowered names: as kernels' symbols, and as descriptions of types. */
#include "compiler/reflect/reflect.h"

static void read_types(const char *symbol, Arena *arena) {
  Descriptions found;
  Types types = {0};
  const Dtype *dtype = NULL;
  if (reflect_read(symbol, arena, &found) != OK) return;
  for (size_t i = 0; i < found.count; i++) (void)types_described(&types, &found.items[i], &dtype);
  types_free(&types);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Arena arena = {0};
  const Node *node = NULL;
  char *symbol = mem_strndup((const char *)data, size);
  if (symbol && demangle(symbol, &arena, &node) == OK) {
    node_text(node, "x", &arena);
    read_types(symbol, &arena);
  }
  mem_free(symbol);
  arena_free(&arena);
  return 0;
}
