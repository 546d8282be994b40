/* Cubins, fatbins and PTX files, up to the point where the driver would get them. */
#include "compiler/binary/prebuilt.h"
#include "compiler/reflect/parse_signature.h"

static void type_kernels(Unit *unit) {
  for (size_t i = 0; i < unit->kernel_count; i++) {
    const KernelInfo *code = &unit->kernels[i].info;
    KernelInfo info = *code;
    const char *signature = NULL;
    if (signature_of_symbol(code->entry, &unit->arena, &signature) == OK &&
        signature_read(unit, signature ? signature : "", &info) == OK)
      (void)signature_fit(&info, code);
  }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Text contents = {0};
  Unit *unit = NULL;
  text_add_bytes(&contents, data, size);
  if (contents.data && is_prebuilt("code", &contents) &&
      prebuilt_read("code", &contents, 90, &unit) == OK)
    type_kernels(unit);
  unit_free(unit);
  text_free(&contents);
  return 0;
}
