#include "compiler/source/prelude.h"

#include "compiler/reflect/reflect.h"
#include "compiler/source/std_names.h"
#include "compiler/source/stub_headers.h"

#include <stdlib.h>

#define STDINT_TYPES "int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t"

/* What every source gets, unless the library generated it. */
static const char granted[] = "namespace std {}\n"
                              "#define register\n"
                              "#include <float.h>\n"
                              "#include <limits.h>\n"
                              "#include <math.h>\n";

/* Those of NVRTC's own macros that decide how a declaration reads. */
static const char built_in[] = "#define __CUDACC__ 1\n"
                               "#define __CUDACC_RTC__ 1\n"
                               "#define __CUDA_RUNTIME_H__\n"
                               "#define __LP64__ 1\n"
                               "#define __global__ __global__\n"
                               "#define __device__ __device__\n"
                               "#define __host__ __host__\n"
                               "#define __constant__ __constant__\n"
                               "#define __managed__ __managed__\n"
                               "#define __shared__ __shared__\n"
                               "#define __has_include(name) 1\n";

static bool names_std(const Words *words) {
  for (size_t i = 0; i < words->count; i++)
    if (token_is(words->items[i].token, "std")) return true;
  return false;
}

/* Includes the usual standard headers, except where the source declares their names itself, as
   snippets written for other libraries often do. */
static void add_standins(Text *text, const Source *source, const Mentions *mentions,
                         const Outline *outline) {
  const Names *declared = &outline->declared;
  if (names_have_any(&mentions->all, STDINT_TYPES) && !names_have_any(declared, STDINT_TYPES))
    standins_add_text(text, "#include <stdint.h>\n");
  if (!names_have_any(declared, "ushort uint ulong ssize_t"))
    standins_add_text(text, "#include <stdlib.h>\n");
  /* Host headers are ignored, but under nvcc they would have included these. */
  if (outline->host_code != HOST_NONE && names_std(&outline->code.words)) {
    standins_add_text(text, "#include <cmath>\n#include <limits>\n");
    if (!names_have_any(declared, "min max clamp swap"))
      standins_add_text(text, "#include <algorithm>\n");
  }
  uint64_t named = 0;
  for (size_t i = 0; i < source->file_count && source->std_standins; i++)
    named |= standins_for_std(outline->code.files[i], source->uses_namespace_std, declared);
  for (size_t i = 1; i < source->options.defines.count; i += 2)
    named |= standins_for_std(source->options.defines.items[i], false, declared);
  for (size_t i = 0; i < standin_count; i++)
    if ((named & source->std_standins) >> i & 1)
      text_format(text, "#include <" STANDIN_PREFIX "%s>\n", standins[i].name);
}

static void add_defines(Text *text, const Strings *defines) {
  for (size_t i = 0; i < defines->count; i += 2)
    text_format(text, "#define %s %s\n", defines->items[i], defines->items[i + 1]);
}

void prelude_add(Text *text, const Source *source, const Mentions *mentions,
                 const Outline *outline) {
  text_add(text, reflection_prelude);
  if (!source->generated) {
    add_line_mark(text, 1, STANDIN_PREFIX "usual");
    standins_add_text(text, granted);
    usual_add_named(text, mentions, outline);
    add_standins(text, source, mentions, outline);
  }
  /* These are #defines rather than -D flags, which would also affect NVRTC's built-in header. */
  add_line_mark(text, 1, DEFINES_FILE);
  add_defines(text, &source->options.defines);
}

/* The name of NVRTC's file ends in its version, so the library need not be loaded. */
static void guess_version(Text *text, const Toolchain *toolchain) {
  const char *suffix = strstr(toolchain->library.text, ".so.");
  char *rest;
  long major = strtol(suffix ? suffix + strlen(".so.") : "12", &rest, 10) % 100;
  long minor = *rest == '.' ? strtol(rest + 1, NULL, 10) % 100 : 0;
  text_format(text,
              "#define __CUDACC_VER_MAJOR__ %ld\n#define __CUDACC_VER_MINOR__ %ld\n"
              "#define CUDART_VERSION %ld\n",
              major, minor, major * 1000 + minor * 10);
}

static void guess_from_flags(Text *text, const Strings *flags) {
  for (size_t i = 0; i < flags->count; i++) {
    const char *flag = flags->items[i], *value = after_prefix(flag, "--define-macro");
    if (value || (value = after_prefix(flag, "-D"))) {
      value += strspn(value, "= ");
      if (!*value && i + 1 < flags->count) value = flags->items[++i];
      int length = (int)strcspn(value, "=");
      text_format(text, "#define %.*s %s\n", length, value,
                  value[length] ? value + length + 1 : "1");
    } else if ((value = after_prefix(flag + strspn(flag, "-"), "std=c++"))) {
      text_format(text, "#define __cplusplus 20%.2s03L\n", value);
    }
  }
}

void prelude_add_guess(Text *text, const Source *source, const Mentions *mentions, int arch) {
  const char *chosen = source->options.arch ? strchr(source->options.arch, '_') : NULL;
  text_add(text, built_in);
  text_format(text, "#define __cplusplus 201703L\n#define __CUDA_ARCH__ %ld0\n",
              chosen ? strtol(chosen + 1, NULL, 10) : arch);
  guess_version(text, source->toolchain);
  guess_from_flags(text, &source->options.flags);
  usual_add_tested(text, mentions);
  add_defines(text, &source->options.defines);
}
