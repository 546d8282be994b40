/* The signatures that users give for prebuilt code. */
#include "compiler/reflect/parse_signature.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  KernelInfo info = {.name = "k"};
  Unit *unit = mem_zalloc(1, sizeof *unit);
  char *signature = mem_strndup((const char *)data, size);
  if (unit && signature && signature_read(unit, signature, &info) == OK)
    for (const Param *param = info.params; param < info.params + info.param_count; param++)
      if (param->offset % param->type->alignment || param->offset + param->size > info.param_bytes)
        abort();
  mem_free(signature);
  unit_free(unit);
  return 0;
}
