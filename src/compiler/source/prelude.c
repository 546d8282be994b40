#include "compiler/source/prelude.h"

#include "compiler/reflect/reflect.h"
#include "compiler/source/stub_headers.h"

#include <endian.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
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

/* Macros that code written for nvcc takes for granted, and that NVRTC lacks. Each is defined only
   for a source that names it, so that other sources compile no slower. `names` are separated by
   commas, and so are `values`, unless all the names have one value. */
typedef struct MacroGroup {
  const char *names, *values;
  const char *params; /* NULL if they take none */
} MacroGroup;

/* Gives macros the values that they have when this file is compiled. One that this platform lacks
   expands to its own name, and is then left undefined. */
#define SPELL(...) #__VA_ARGS__
#define AS_HERE(...)                                                                               \
  { #__VA_ARGS__, SPELL(__VA_ARGS__), NULL }

/* clang-format off */
static const MacroGroup compiler_macros[] = {
  {"__NVCC__, __STDCPP_THREADS__, __GXX_EXPERIMENTAL_CXX0X__, __STDC_IEC_559__", "1", NULL},
  {"__GNUC__, __GNUG__, __GNUC_MINOR__, __GNUC_PATCHLEVEL__", "12, 12, 2, 0", NULL},
  AS_HERE(__linux__, __linux, __gnu_linux__, __unix__, __unix, __ELF__, __x86_64__, __x86_64,
          __amd64__, __amd64, __aarch64__, __GLIBC__, __GLIBC_MINOR__, __SIZEOF_INT128__),
};

static const MacroGroup header_macros[] = {
  {"linux, unix, _LP64, _GNU_SOURCE, FLT_ROUNDS, __bool_true_false_are_defined", "1", NULL},
  AS_HERE(__BYTE_ORDER__, __FLOAT_WORD_ORDER__, __ORDER_LITTLE_ENDIAN__, __ORDER_BIG_ENDIAN__,
          __ORDER_PDP_ENDIAN__, __BYTE_ORDER, __LITTLE_ENDIAN, __BIG_ENDIAN, __PDP_ENDIAN,
          BYTE_ORDER, LITTLE_ENDIAN, BIG_ENDIAN, PDP_ENDIAN, __WORDSIZE, __CHAR_BIT__,
          __SIZEOF_SHORT__, __SIZEOF_INT__, __SIZEOF_LONG__, __SIZEOF_LONG_LONG__,
          __SIZEOF_POINTER__, __SIZEOF_SIZE_T__, __SIZEOF_PTRDIFF_T__, __SIZEOF_WCHAR_T__,
          __SIZEOF_FLOAT__, __SIZEOF_DOUBLE__, __SIZEOF_LONG_DOUBLE__, __SCHAR_MAX__, __SHRT_MAX__,
          __INT_MAX__, __LONG_MAX__, __LONG_LONG_MAX__, __SIZE_MAX__, __PTRDIFF_MAX__,
          __INTPTR_MAX__, __UINTPTR_MAX__, __INT32_MAX__, __UINT32_MAX__, __INT64_MAX__,
          __UINT64_MAX__, __SIZE_TYPE__, __PTRDIFF_TYPE__, __FLT_MAX__, __FLT_MIN__,
          __FLT_EPSILON__, __FLT_MANT_DIG__, __DBL_MANT_DIG__, __FLT_EVAL_METHOD__),
  {"__DBL_MAX__, __DBL_MIN__, __DBL_EPSILON__", "DBL_MAX, DBL_MIN, DBL_EPSILON", NULL},
  /* limits.h and stdint.h */
  AS_HERE(CHAR_WIDTH, SCHAR_WIDTH, UCHAR_WIDTH, SHRT_WIDTH, USHRT_WIDTH, INT_WIDTH, UINT_WIDTH,
          LONG_WIDTH, ULONG_WIDTH, LLONG_WIDTH, ULLONG_WIDTH, SIZE_WIDTH, PTRDIFF_WIDTH, LONG_BIT,
          WORD_BIT, LONG_LONG_MIN, LONG_LONG_MAX, ULONG_LONG_MAX, SSIZE_MAX, PTRDIFF_MIN,
          MB_LEN_MAX, PATH_MAX, NAME_MAX, LINE_MAX, HOST_NAME_MAX, WCHAR_MIN, WCHAR_MAX, WINT_MIN,
          WINT_MAX, SIG_ATOMIC_MIN, SIG_ATOMIC_MAX, INTMAX_MIN, INTMAX_MAX, UINTMAX_MAX,
          INT_LEAST8_MIN, INT_LEAST8_MAX, UINT_LEAST8_MAX, INT_LEAST16_MIN, INT_LEAST16_MAX,
          UINT_LEAST16_MAX, INT_LEAST32_MIN, INT_LEAST32_MAX, UINT_LEAST32_MAX, INT_LEAST64_MIN,
          INT_LEAST64_MAX, UINT_LEAST64_MAX, INT_FAST8_MIN, INT_FAST8_MAX, UINT_FAST8_MAX,
          INT_FAST64_MIN, INT_FAST64_MAX, UINT_FAST64_MAX),
  /* These types are narrower than the host's: see the stand-in for stdint.h. */
  {"INT_FAST16_MIN, INT_FAST16_MAX, UINT_FAST16_MAX, INT_FAST32_MIN, INT_FAST32_MAX, UINT_FAST32_MAX",
   "SHRT_MIN, SHRT_MAX, USHRT_MAX, INT_MIN, INT_MAX, UINT_MAX", NULL},
  {"INT8_C, INT16_C, UINT8_C, UINT16_C, INTMAX_C, UINTMAX_C", "n, n, n, n, n##LL, n##ULL", "(n)"},
  /* float.h and math.h */
  AS_HERE(FLT_EVAL_METHOD, DECIMAL_DIG, FLT_DECIMAL_DIG, DBL_DECIMAL_DIG, LDBL_DECIMAL_DIG,
          FLT_HAS_SUBNORM, DBL_HAS_SUBNORM, LDBL_HAS_SUBNORM, LDBL_MANT_DIG, LDBL_DIG, LDBL_MIN_EXP,
          LDBL_MAX_EXP, LDBL_MIN_10_EXP, LDBL_MAX_10_EXP, LDBL_EPSILON, LDBL_MIN, LDBL_MAX,
          LDBL_TRUE_MIN, FP_NAN, FP_INFINITE, FP_ZERO, FP_SUBNORMAL, FP_NORMAL, FP_ILOGB0,
          FP_ILOGBNAN, MATH_ERRNO, MATH_ERREXCEPT),
  AS_HERE(M_Ef, M_LOG2Ef, M_LOG10Ef, M_LN2f, M_LN10f, M_PIf, M_PI_2f, M_PI_4f, M_1_PIf, M_2_PIf,
          M_2_SQRTPIf, M_SQRT2f, M_SQRT1_2f, M_El, M_LOG2El, M_LOG10El, M_LN2l, M_LN10l, M_PIl,
          M_PI_2l, M_PI_4l, M_1_PIl, M_2_PIl, M_2_SQRTPIl, M_SQRT2l, M_SQRT1_2l),
  {"HUGE_VALL, CLOCKS_PER_SEC", "HUGE_VAL, 1000000L", NULL},
  /* stdio.h and stdlib.h */
  AS_HERE(EOF, BUFSIZ, FILENAME_MAX, FOPEN_MAX, TMP_MAX, SEEK_SET, SEEK_CUR, SEEK_END, RAND_MAX,
          EXIT_SUCCESS, EXIT_FAILURE),
  /* GCC's extensions, which code uses where __GNUC__ is defined. */
  {"__asm__, __volatile__, __typeof__, __extension__, __builtin_popcount, __builtin_popcountl, "
   "__builtin_popcountll, __builtin_clz, __builtin_clzl, __builtin_clzll, __builtin_ffs, "
   "__builtin_ffsll",
   "asm, volatile, decltype, , __popc, __popcll, __popcll, __clz, __clzll, __clzll, __ffs, __ffsll",
   NULL},
  {"__builtin_ctz, __builtin_ctzl, __builtin_ctzll",
   "(__ffs(x) - 1), (__ffsll(x) - 1), (__ffsll(x) - 1)", "(x)"},
  {"__builtin_inff, __builtin_huge_valf, __builtin_inf, __builtin_huge_val",
   "INFINITY, INFINITY, HUGE_VAL, HUGE_VAL", "()"},
};

static const MacroGroup cuda_h_macros[] = {
  {"CUDA_VERSION", "(__CUDACC_VER_MAJOR__ * 1000 + __CUDACC_VER_MINOR__ * 10)", NULL},
};

/* Those of stdint.h and stdlib.h are as in their stand-ins. The libraries' handles are here because
   a struct that a kernel takes may hold them. */
static const struct {
  const char *names, *type;
} types[] = {
  {"int8_t", "signed char"}, {"int16_t", "short"}, {"int32_t", "int"}, {"int64_t", "long long"},
  {"uint8_t, u_int8_t, u_char", "unsigned char"},
  {"uint16_t, u_int16_t, u_short, ushort", "unsigned short"},
  {"uint32_t, u_int32_t, u_int, uint, cuuint32_t", "unsigned int"},
  {"uint64_t, u_int64_t, cuuint64_t, CUdeviceptr, CUtexObject, CUsurfObject", "unsigned long long"},
  {"u_long, ulong", "unsigned long"}, {"ssize_t, off_t, time_t", "long"},
  {"float_t", "float"}, {"double_t", "double"},
  {"FILE", "struct _IO_FILE"}, {"CUstream", "struct CUstream_st *"},
  {"cublasHandle_t", "struct cublasContext *"}, {"cusparseHandle_t", "struct cusparseContext *"},
  {"cudnnHandle_t", "struct cudnnContext *"}, {"curandGenerator_t", "struct curandGenerator_st *"},
  {"cufftHandle", "int"},
};
/* clang-format on */

/* Takes the first item off a list. */
static Token take_item(const char **list) {
  Token item = {*list, strcspn(*list, ","), .kind = TOKEN_NAME};
  *list += item.length;
  if (**list) *list += 1 + strspn(*list + 1, " ");
  return item;
}

bool prelude_renames(Token name) {
  if (!token_starts_with(name, "__")) return false;
  for (size_t i = 0; i < COUNT_OF(compiler_macros); i++)
    for (const char *names = compiler_macros[i].names; *names;)
      if (tokens_equal(name, take_item(&names))) return true;
  return false;
}

static bool names_freely(const Mentions *mentions, const Outline *outline, Token name) {
  return token_number(&mentions->all, name) >= 0 && !outline_declares(outline, name);
}

/* Without an outline, it adds only the macros that conditions test. */
static void add_macros(Text *text, const MacroGroup *group, const Mentions *mentions,
                       const Outline *outline, bool renamed) {
  for (const char *names = group->names, *values = group->values; *names;) {
    if (!*values) values = group->values;
    Token name = take_item(&names), value = take_item(&values);
    int length = (int)name.length;
    bool is_used = outline && *name.start < 'a' && names_freely(mentions, outline, name) &&
                   token_number(&mentions->assigned, name) < 0;
    bool is_tested = token_number(&mentions->tested, name) >= 0;
    if (tokens_equal(name, value) || !(is_used || is_tested)) continue;
    text_format(text, "#ifndef %.*s\n#define %.*s%s%s %.*s\n", length, name.start, length,
                name.start, renamed ? "_" : "", group->params ? group->params : "",
                (int)value.length, value.start);
    if (renamed)
      text_format(text, "#else\n#define %.*s_ %.*s\n", length, name.start, length, name.start);
    text_add(text, "#endif\n");
  }
}

static void add_all_macros(Text *text, const Mentions *mentions, const Outline *outline) {
  for (size_t i = 0; i < COUNT_OF(compiler_macros); i++)
    add_macros(text, &compiler_macros[i], mentions, outline, outline != NULL);
  for (size_t i = 0; i < COUNT_OF(header_macros); i++)
    add_macros(text, &header_macros[i], mentions, outline, false);
  if (mentions->includes_cuda_h) add_macros(text, cuda_h_macros, mentions, outline, false);
}

/* Adds the types that the source names and does not declare. */
static void add_types(Text *text, const Mentions *mentions, const Outline *outline) {
  for (size_t i = 0; i < COUNT_OF(types); i++) {
    for (const char *names = types[i].names; *names;) {
      Token name = take_item(&names);
      if (names_freely(mentions, outline, name))
        text_format(text, "#ifndef %.*s\ntypedef %s %.*s;\n#endif\n", (int)name.length, name.start,
                    types[i].type, (int)name.length, name.start);
    }
  }
}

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
    add_all_macros(text, mentions, outline);
    add_types(text, mentions, outline);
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
  if (mentions->tested.count) add_all_macros(text, mentions, NULL);
  add_defines(text, &source->options.defines);
}
