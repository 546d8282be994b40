#include "base/dynlib.h"

#include <dlfcn.h>
#include <string.h>

const char *dynlib_bind(void *library, const DynlibSymbol *symbols) {
  const char *missing = NULL;
  for (const DynlibSymbol *symbol = symbols; symbol->name; symbol++) {
    void *address = dlsym(library, symbol->name);
    memcpy(symbol->pointer, (const void *)&address, sizeof address);
    if (!address && !missing) missing = symbol->name;
  }
  return missing;
}

Status dynlib_load(const char *file, const char *title, const DynlibSymbol *symbols) {
  void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (!library) return fail(ERR_UNAVAILABLE, "cannot load %s: %s", file, dlerror());
  const char *missing = dynlib_bind(library, symbols);
  return missing ? fail(ERR_UNAVAILABLE, "%s is not %s: it lacks %s", file, title, missing) : OK;
}
