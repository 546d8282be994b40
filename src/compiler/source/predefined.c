#include "compiler/source/predefined.h"

#include <endian.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* `names` are separated by commas, and so are `values`, unless all the names have one value. */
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

bool usual_is_renamed(Token name) {
  if (!token_starts_with(name, "__")) return false;
  for (size_t i = 0; i < COUNT_OF(compiler_macros); i++)
    for (const char *names = compiler_macros[i].names; *names;)
      if (tokens_equal(name, take_item(&names))) return true;
  return false;
}

static bool names_freely(const Mentions *mentions, const Outline *outline, Token name) {
  return is_among(&mentions->all, name) && !outline_declares(outline, name);
}

/* Without an outline, it adds only the macros that conditions test. */
static void add_macros(Text *text, const MacroGroup *group, const Mentions *mentions,
                       const Outline *outline, bool renamed) {
  for (const char *names = group->names, *values = group->values; *names;) {
    if (!*values) values = group->values;
    Token name = take_item(&names), value = take_item(&values);
    int length = (int)name.length;
    bool is_used = outline && *name.start < 'a' && names_freely(mentions, outline, name) &&
                   !is_among(&mentions->assigned, name);
    if (tokens_equal(name, value) || !(is_used || is_among(&mentions->tested, name))) continue;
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

void usual_add_tested(Text *text, const Mentions *mentions) {
  if (mentions->tested.count) add_all_macros(text, mentions, NULL);
}

void usual_add_named(Text *text, const Mentions *mentions, const Outline *outline) {
  add_all_macros(text, mentions, outline);
  for (size_t i = 0; i < COUNT_OF(types); i++) {
    for (const char *names = types[i].names; *names;) {
      Token name = take_item(&names);
      if (names_freely(mentions, outline, name))
        text_format(text, "#ifndef %.*s\ntypedef %s %.*s;\n#endif\n", (int)name.length, name.start,
                    types[i].type, (int)name.length, name.start);
    }
  }
}
