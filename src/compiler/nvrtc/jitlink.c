#include "compiler/nvrtc/jitlink.h"

#include "base/dynlib.h"
#include "base/memory.h"
#include "compiler/nvrtc/toolkit.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { INPUT_PTX = 2 };

/* The library is optional, and so is its header. Every function gives 0 for success. */
typedef struct Linker {
  int (*create)(void **link, uint32_t option_count, const char **options);
  int (*add_data)(void *link, int kind, const void *data, size_t size, const char *name);
  int (*complete)(void *link);
  int (*cubin_size)(void *link, size_t *size);
  int (*cubin)(void *link, void *cubin);
  int (*destroy)(void **link);
} Linker;

/* The symbols end in a version. Every release has those of its major version, as in "_12_0". */
#define LINKER_SYMBOLS(version)                                                                    \
  (DynlibSymbol[]) {                                                                               \
    {"__nvJitLinkCreate" version, &linker->create},                                                \
        {"__nvJitLinkAddData" version, &linker->add_data},                                         \
        {"__nvJitLinkComplete" version, &linker->complete},                                        \
        {"__nvJitLinkGetLinkedCubinSize" version, &linker->cubin_size},                            \
        {"__nvJitLinkGetLinkedCubin" version, &linker->cubin},                                     \
        {"__nvJitLinkDestroy" version, &linker->destroy}, {                                        \
      0                                                                                            \
    }                                                                                              \
  }

static Status open_linker(int major, Linker *linker) {
  const char *title = "nvJitLink 12 or 13";
  LibraryPath path;
  Status status = library_find("nvJitLink", major, &path);
  if (status == ERR_UNAVAILABLE)
    failure_set("nvJitLink, which could assemble it, is not installed");
  TRY(status);
  if (dynlib_load(path.text, title, LINKER_SYMBOLS("_13_0")) == OK) return OK;
  return dynlib_load(path.text, title, LINKER_SYMBOLS("_12_0"));
}

static Status check(int result) {
  return result ? fail(ERR_COMPILE, "nvJitLink cannot assemble it (error %d)", result) : OK;
}

static Status run(const Linker *linker, void *link, const char *ptx, Text *cubin) {
  TRY(check(linker->add_data(link, INPUT_PTX, ptx, strlen(ptx) + 1, "cudalua")));
  TRY(check(linker->complete(link)));
  TRY(check(linker->cubin_size(link, &cubin->length)));
  TRY(mem_reserve(&cubin->data, &cubin->capacity, cubin->length + 1, 1));
  return check(linker->cubin(link, cubin->data));
}

Status assemble_ptx(const char *ptx, int major, int arch, Text *cubin) {
  Linker linker;
  void *link = NULL;
  char flag[32];
  const char *options[] = {flag};
  snprintf(flag, sizeof flag, "-arch=sm_%d", arch);
  TRY(open_linker(major, &linker));
  Status status = check(linker.create(&link, COUNT_OF(options), options));
  if (status == OK) status = run(&linker, link, ptx, cubin);
  if (link) linker.destroy(&link);
  return status;
}
