/* Reaches the parts of the compiler that depend on what a machine has installed.

   toolchain find NAME MAJOR    prints where library_find finds libNAME
   toolchain target ARCH        compiles for a GPU of that architecture, and prints what it got
   toolchain assemble PTX_FILE  prints the kernels of the cubin that nvJitLink makes
   toolchain hash TEXT          prints the cache's hash of the text */
#include "base/blake2b.h"
#include "base/file.h"
#include "compiler/binary/prebuilt.h"
#include "compiler/nvrtc/jitlink.h"
#include "compiler/nvrtc/nvrtc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int number(const char *text) { return (int)strtol(text, NULL, 10); }

static Status find(const char *name, int major) {
  LibraryPath path;
  TRY(library_find(name, major, &path));
  puts(path.text);
  return OK;
}

static Status target(int arch, Arena *arena) {
  const Toolchain *toolchain = NULL;
  CompileJob job = {.text = "__global__ void k() {}", .target = {.arch = arch}};
  CompileOutput output;
  TRY(toolchain_find(false, &toolchain));
  TRY(toolchain_compile(toolchain, &job, arena, &output));
  if (!output.ptx) return fail(ERR_COMPILE, "%s", output.log);
  printf("%s\n%s", output.cubin ? "cubin" : "only PTX", output.ptx);
  return OK;
}

static Status assemble(const char *path) {
  Text ptx = {0}, cubin = {0};
  Unit *unit = mem_zalloc(1, sizeof *unit);
  Status status = unit ? file_read(path, 1 << 20, &ptx) : ERR_HOST_MEMORY;
  if (status == OK) status = assemble_ptx(ptx.data, 0, 90, &cubin);
  if (status == OK) status = cubin_read(cubin.data, cubin.length, unit);
  for (size_t i = 0; status == OK && i < unit->kernel_count; i++) puts(unit->kernels[i].info.name);
  unit_free(unit);
  text_free(&ptx);
  text_free(&cubin);
  return status;
}

static Status print_hash(const char *text) {
  Hash hash = hash_start();
  hash_bytes(&hash, text, strlen(text));
  Digest digest = hash_finish(&hash);
  for (size_t i = 0; i < sizeof digest.bytes; i++) printf("%02x", digest.bytes[i]);
  return OK;
}

static Status run(int count, char **words, Arena *arena) {
  if (count == 4 && !strcmp(words[1], "find")) return find(words[2], number(words[3]));
  if (count == 3 && !strcmp(words[1], "target")) return target(number(words[2]), arena);
  if (count == 3 && !strcmp(words[1], "assemble")) return assemble(words[2]);
  if (count == 3 && !strcmp(words[1], "hash")) return print_hash(words[2]);
  return fail(ERR_USAGE, "unknown command");
}

int main(int count, char **words) {
  Arena arena = {0};
  Status status = run(count, words, &arena);
  arena_free(&arena);
  if (status != OK) fprintf(stderr, "%s\n", failure_text());
  return status != OK;
}
