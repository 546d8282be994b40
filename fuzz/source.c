/* Source preparation: encodings, includes, macros, the outline, pruning, and the log's quotations.
 */
#include "compiler/nvrtc/diagnostics.h"
#include "compiler/source/prepare.h"
#include "compiler/source/templates.h"
#include "compiler/source/unset_variables.h"

#include <stdlib.h>

static size_t count_lines(const char *text) {
  size_t count = 0;
  for (; *text; text++) count += *text == '\n';
  return count;
}

static void check_prepared(const Source *source) {
  Prepared prepared = {0};
  Strings templates = {0};
  if (prepare(source, "wanted<T>", 80, &prepared) == OK) {
    if (count_lines(prepared.outline.code.files[0]) != count_lines(source->files[0].text)) abort();
    (void)templates_read(&prepared.outline, &prepared.arena, &templates);
    Text log = {0};
    warn_of_unset_variables(source, &prepared.outline, &log);
    text_free(&log);
  }
  strings_free(&templates);
  prepared_free(&prepared);
}

static void read_as_log(const Source *source) {
  Text log = {0};
  log_tidy(source->files[0].text, source, &log);
  (void)log_failure(text_string(&log));
  text_free(&log);
}

/* A header's name could lead anywhere on this machine, so no input has a folder in one. */
static bool names_a_folder(const uint8_t *data, size_t size) {
  for (size_t i = 0; i + 1 < size; i++)
    if ((data[i] == '"' || data[i] == '<' || data[i] == '.') &&
        (data[i + 1] == '/' || data[i + 1] == '\\'))
      return true;
  return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const Toolchain toolchain;
  const char *headers[] = {"a.h", "#pragma once\nstruct A { int f(); };\n#include \"b.h\"", "b.h",
                           "1, 2,"};
  SourceSpec spec = {(const char *)data, size, "f", 1,
                     .options.headers = {headers, COUNT_OF(headers), 0}};
  Source *source = NULL;
  if (names_a_folder(data, size)) return 0;
  if (source_begin(&spec, &toolchain, &source) == OK && source_finish(source) == OK) {
    check_prepared(source);
    read_as_log(source);
  }
  source_free(source);
  return 0;
}
