#include "compiler/source/stub_headers.h"

#include <stdio.h>

/* The 64-bit integers are `long long`, as libcu++ declares them under NVRTC. Templates use
   reserved names, because the user's macros may come first. A source that names `std::x` gets the
   first stand-in whose namespace std has that word, so those that are slow to compile come last. */
/* clang-format off */
const Standin standins[] = {
  {"stdint.h", "#pragma once\n"
   "typedef signed char int8_t;\n"
   "typedef short int16_t;\n"
   "typedef int int32_t;\n"
   "typedef long long int64_t;\n"
   "typedef unsigned char uint8_t;\n"
   "typedef unsigned short uint16_t;\n"
   "typedef unsigned int uint32_t;\n"
   "typedef unsigned long long uint64_t;\n"
   "typedef int8_t int_least8_t, int_fast8_t;\n"
   "typedef int16_t int_least16_t, int_fast16_t;\n"
   "typedef int32_t int_least32_t, int_fast32_t;\n"
   "typedef int64_t int_least64_t, int_fast64_t, intptr_t, intmax_t;\n"
   "typedef uint8_t uint_least8_t, uint_fast8_t;\n"
   "typedef uint16_t uint_least16_t, uint_fast16_t;\n"
   "typedef uint32_t uint_least32_t, uint_fast32_t;\n"
   "typedef uint64_t uint_least64_t, uint_fast64_t, uintptr_t, uintmax_t;\n"
   "namespace std {\n"
   "using ::int8_t; using ::int16_t; using ::int32_t; using ::int64_t; using ::intptr_t;\n"
   "using ::uint8_t; using ::uint16_t; using ::uint32_t; using ::uint64_t; using ::uintptr_t;\n"
   "using ::int_least8_t; using ::int_least16_t; using ::int_least32_t; using ::int_least64_t;\n"
   "using ::uint_least8_t; using ::uint_least16_t; using ::uint_least32_t; using ::uint_least64_t;\n"
   "using ::int_fast8_t; using ::int_fast16_t; using ::int_fast32_t; using ::int_fast64_t;\n"
   "using ::uint_fast8_t; using ::uint_fast16_t; using ::uint_fast32_t; using ::uint_fast64_t;\n"
   "using ::intmax_t; using ::uintmax_t;\n"
   "}\n"
   "#define INT8_MAX 127\n"
   "#define INT8_MIN (-128)\n"
   "#define UINT8_MAX 255\n"
   "#define INT16_MAX 32767\n"
   "#define INT16_MIN (-32768)\n"
   "#define UINT16_MAX 65535\n"
   "#define INT32_MAX 2147483647\n"
   "#define INT32_MIN (-INT32_MAX - 1)\n"
   "#define UINT32_MAX 4294967295U\n"
   "#define INT64_MAX 9223372036854775807LL\n"
   "#define INT64_MIN (-INT64_MAX - 1)\n"
   "#define UINT64_MAX 18446744073709551615ULL\n"
   "#define INTPTR_MAX INT64_MAX\n"
   "#define INTPTR_MIN INT64_MIN\n"
   "#define UINTPTR_MAX UINT64_MAX\n"
   "#define PTRDIFF_MAX INT64_MAX\n"
   "#define SIZE_MAX 18446744073709551615UL\n"
   "#define INT32_C(n) n\n"
   "#define UINT32_C(n) n##U\n"
   "#define INT64_C(n) n##LL\n"
   "#define UINT64_C(n) n##ULL\n"},
  {"inttypes.h", "#pragma once\n"
   "#include <stdint.h>\n"
   "#define PRId8 \"d\"\n#define PRId16 \"d\"\n#define PRId32 \"d\"\n"
   "#define PRId64 \"lld\"\n#define PRIdPTR \"lld\"\n#define PRIdMAX \"lld\"\n"
   "#define PRIi8 \"i\"\n#define PRIi16 \"i\"\n#define PRIi32 \"i\"\n"
   "#define PRIi64 \"lli\"\n#define PRIiPTR \"lli\"\n#define PRIiMAX \"lli\"\n"
   "#define PRIu8 \"u\"\n#define PRIu16 \"u\"\n#define PRIu32 \"u\"\n"
   "#define PRIu64 \"llu\"\n#define PRIuPTR \"llu\"\n#define PRIuMAX \"llu\"\n"
   "#define PRIx8 \"x\"\n#define PRIx16 \"x\"\n#define PRIx32 \"x\"\n"
   "#define PRIx64 \"llx\"\n#define PRIxPTR \"llx\"\n#define PRIxMAX \"llx\"\n"
   "#define PRIX8 \"X\"\n#define PRIX16 \"X\"\n#define PRIX32 \"X\"\n"
   "#define PRIX64 \"llX\"\n#define PRIXPTR \"llX\"\n#define PRIXMAX \"llX\"\n"},
  {"stddef.h", "#pragma once\n"
   "namespace std { using ::size_t; using ::ptrdiff_t; typedef decltype(nullptr) nullptr_t; }\n"
   "#ifndef offsetof\n"
   "#define offsetof(type, member) ((size_t)__INTADDR__(&((type *)0)->member))\n"
   "#endif\n"},
  {"limits.h", "#pragma once\n"
   "#define CHAR_BIT 8\n"
   "#define SCHAR_MAX 127\n"
   "#define SCHAR_MIN (-128)\n"
   "#define UCHAR_MAX 255\n"
   "#define CHAR_MAX ('\\377' < 0 ? 127 : 255)\n"
   "#define CHAR_MIN ('\\377' < 0 ? -128 : 0)\n"
   "#define SHRT_MAX 32767\n"
   "#define SHRT_MIN (-32768)\n"
   "#define USHRT_MAX 65535\n"
   "#define INT_MAX 2147483647\n"
   "#define INT_MIN (-INT_MAX - 1)\n"
   "#define UINT_MAX 4294967295U\n"
   "#define LONG_MAX 9223372036854775807L\n"
   "#define LONG_MIN (-LONG_MAX - 1)\n"
   "#define ULONG_MAX 18446744073709551615UL\n"
   "#define LLONG_MAX 9223372036854775807LL\n"
   "#define LLONG_MIN (-LLONG_MAX - 1)\n"
   "#define ULLONG_MAX 18446744073709551615ULL\n"},
  {"float.h", "#pragma once\n"
   "#define FLT_RADIX 2\n"
   "#define FLT_MANT_DIG 24\n"
   "#define FLT_DIG 6\n"
   "#define FLT_MIN_EXP (-125)\n"
   "#define FLT_MAX_EXP 128\n"
   "#define FLT_MIN_10_EXP (-37)\n"
   "#define FLT_MAX_10_EXP 38\n"
   "#define FLT_EPSILON 1.1920928955078125e-7F\n"
   "#define FLT_MIN 1.17549435082228751e-38F\n"
   "#define FLT_MAX 3.40282346638528860e+38F\n"
   "#define FLT_TRUE_MIN 1.40129846432481707e-45F\n"
   "#define DBL_MANT_DIG 53\n"
   "#define DBL_DIG 15\n"
   "#define DBL_MIN_EXP (-1021)\n"
   "#define DBL_MAX_EXP 1024\n"
   "#define DBL_MIN_10_EXP (-307)\n"
   "#define DBL_MAX_10_EXP 308\n"
   "#define DBL_EPSILON 2.2204460492503131e-16\n"
   "#define DBL_MIN 2.2250738585072014e-308\n"
   "#define DBL_MAX 1.7976931348623157e+308\n"
   "#define DBL_TRUE_MIN 4.9406564584124654e-324\n"},
  {"math.h", "#pragma once\n"
   "#define M_E 2.71828182845904523536\n"
   "#define M_LOG2E 1.44269504088896340736\n"
   "#define M_LOG10E 0.43429448190325182765\n"
   "#define M_LN2 0.69314718055994530942\n"
   "#define M_LN10 2.30258509299404568402\n"
   "#define M_PI 3.14159265358979323846\n"
   "#define M_PI_2 1.57079632679489661923\n"
   "#define M_PI_4 0.78539816339744830962\n"
   "#define M_1_PI 0.31830988618379067154\n"
   "#define M_2_PI 0.63661977236758134308\n"
   "#define M_2_SQRTPI 1.12837916709551257390\n"
   "#define M_SQRT2 1.41421356237309504880\n"
   "#define M_SQRT1_2 0.70710678118654752440\n"
   "constexpr float __cudalua_infinity = 1.0F / 0.0F, __cudalua_nan = -(0.0F / 0.0F);\n"
   "#define INFINITY (+__cudalua_infinity)\n"
   "#define HUGE_VALF INFINITY\n"
   "#define HUGE_VAL ((double)INFINITY)\n"
   "#define NAN (+__cudalua_nan)\n"
   "#define MAXFLOAT 3.40282346638528860e+38F\n"},
  {"cmath", "#pragma once\n"
   "#include <math.h>\n"
   "namespace std {\n"
   "#define __both(__n) using ::__n; using ::__n##f;\n"
   "__both(sqrt) __both(cbrt) __both(hypot) __both(pow) __both(exp) __both(exp2) __both(expm1)\n"
   "__both(log) __both(log2) __both(log10) __both(log1p) __both(sin) __both(cos) __both(tan)\n"
   "__both(asin) __both(acos) __both(atan) __both(atan2) __both(sinh) __both(cosh) __both(tanh)\n"
   "__both(asinh) __both(acosh) __both(atanh) __both(erf) __both(erfc) __both(tgamma)\n"
   "__both(lgamma) __both(floor) __both(ceil) __both(trunc) __both(round) __both(lround)\n"
   "__both(rint) __both(lrint) __both(nearbyint) __both(fabs) __both(fmod) __both(remainder)\n"
   "__both(fmin) __both(fmax) __both(fdim) __both(fma) __both(copysign) __both(frexp)\n"
   "__both(ldexp) __both(modf) __both(scalbn) __both(nextafter) __both(ilogb) __both(logb)\n"
   "__both(llround) __both(llrint) __both(remquo)\n"
   "#undef __both\n"
   "using ::abs; using ::isnan; using ::isinf; using ::isfinite; using ::signbit;\n"
   "}\n"},
  {"stdlib.h", "#pragma once\n"
   "#include <stddef.h>\n"
   "typedef unsigned short ushort;\n"
   "typedef unsigned int uint;\n"
   "typedef unsigned long ulong;\n"
   "typedef long ssize_t;\n"
   "namespace std { using ::abs; using ::labs; using ::llabs; using ::malloc; using ::free; }\n"},
  {"stdio.h", "#pragma once\n"
   "#include <stddef.h>\n"
   "namespace std { using ::printf; }\n"},
  {"string.h", "#pragma once\n"
   "#include <stddef.h>\n"
   "namespace std { using ::memcpy; using ::memset; }\n"},
  {"algorithm", "#pragma once\n"
   "#include <utility>\n"
   "namespace std {\n"
   "template <class __T> constexpr const __T &min(const __T &__a, const __T &__b) {\n"
   "  return __b < __a ? __b : __a;\n"
   "}\n"
   "template <class __T> constexpr const __T &max(const __T &__a, const __T &__b) {\n"
   "  return __a < __b ? __b : __a;\n"
   "}\n"
   "template <class __T, class __L> constexpr const __T &min(const __T &__a, const __T &__b, __L __less) {\n"
   "  return __less(__b, __a) ? __b : __a;\n"
   "}\n"
   "template <class __T, class __L> constexpr const __T &max(const __T &__a, const __T &__b, __L __less) {\n"
   "  return __less(__a, __b) ? __b : __a;\n"
   "}\n"
   "#define __of_list(__f) template <class __T> constexpr __T __f(initializer_list<__T> __list) { \\\n"
   "  __T __best = *__list.begin(); \\\n"
   "  for (const __T &__x : __list) __best = std::__f(__best, __x); \\\n"
   "  return __best; }\n"
   "__of_list(min) __of_list(max)\n"
   "#undef __of_list\n"
   "template <class __T> constexpr const __T &clamp(const __T &__x, const __T &__a, const __T &__b) {\n"
   "  return __x < __a ? __a : __b < __x ? __b : __x;\n"
   "}\n"
   "}\n"},
  {"utility", "#pragma once\n"
   "namespace std {\n"
   "template <class __T> void swap(__T &__a, __T &__b) { __T __c = __a; __a = __b; __b = __c; }\n"
   "}\n"},
  {"limits", "#pragma once\n"
   "#include <float.h>\n"
   "#include <math.h>\n"
   "namespace std {\n"
   "template <class __T> struct numeric_limits {\n"
   "  static constexpr bool is_integer = true, is_signed = __T(-1) < __T(1);\n"
   "  static constexpr bool has_infinity = false, has_quiet_NaN = false;\n"
   "  static constexpr int digits = 8 * sizeof(__T) - is_signed;\n"
   "  static constexpr __T max() { return __T(~0ULL >> (64 - digits)); }\n"
   "  static constexpr __T min() { return __T(~max()); }\n"
   "  static constexpr __T lowest() { return min(); }\n"
   "  static constexpr __T epsilon() { return 0; }\n"
   "  static constexpr __T infinity() { return 0; }\n"
   "};\n"
   "template <class __T> struct numeric_limits<const __T> : numeric_limits<__T> {};\n"
   "#define __limits(T, P) template <> struct numeric_limits<T> { \\\n"
   "  static constexpr bool is_integer = false, is_signed = true; \\\n"
   "  static constexpr bool has_infinity = true, has_quiet_NaN = true; \\\n"
   "  static constexpr int digits = P##_MANT_DIG, digits10 = P##_DIG; \\\n"
   "  static constexpr int min_exponent = P##_MIN_EXP, max_exponent = P##_MAX_EXP; \\\n"
   "  static constexpr T denorm_min() { return P##_TRUE_MIN; } \\\n"
   "  static constexpr T max() { return P##_MAX; } \\\n"
   "  static constexpr T min() { return P##_MIN; } \\\n"
   "  static constexpr T lowest() { return -P##_MAX; } \\\n"
   "  static constexpr T epsilon() { return P##_EPSILON; } \\\n"
   "  static constexpr T infinity() { return INFINITY; } \\\n"
   "  static constexpr T quiet_NaN() { return NAN; } };\n"
   "__limits(float, FLT) __limits(double, DBL)\n"
   "#undef __limits\n"
   "}\n"},
  {"type_traits", "#pragma once\n"
   "#if __has_include(<cuda/std/type_traits>)\n"
   "#include <cuda/std/type_traits>\n"
   "namespace std {\n"
   "#define __value(name) using ::cuda::std::name; using ::cuda::std::name##_v;\n"
   "#define __type(name) using ::cuda::std::name; using ::cuda::std::name##_t;\n"
   "__value(is_same) __value(is_void) __value(is_integral) __value(is_floating_point)\n"
   "__value(is_arithmetic) __value(is_signed) __value(is_unsigned) __value(is_pointer)\n"
   "__value(is_array) __value(is_enum) __value(is_class) __value(is_union) __value(is_function)\n"
   "__value(is_reference) __value(is_lvalue_reference) __value(is_rvalue_reference)\n"
   "__value(is_const) __value(is_volatile) __value(is_scalar) __value(is_fundamental)\n"
   "__value(is_empty) __value(is_standard_layout) __value(is_trivially_copyable)\n"
   "__value(is_trivially_destructible) __value(is_base_of) __value(is_convertible)\n"
   "__value(is_constructible) __value(is_default_constructible) __value(is_copy_constructible)\n"
   "__value(is_assignable) __value(alignment_of) __value(conjunction) __value(disjunction)\n"
   "__value(negation)\n"
   "__type(enable_if) __type(conditional) __type(decay) __type(common_type)\n"
   "__type(underlying_type) __type(make_signed) __type(make_unsigned) __type(remove_cv)\n"
   "__type(remove_const) __type(remove_volatile) __type(remove_reference)\n"
   "__type(remove_pointer) __type(remove_extent) __type(remove_all_extents) __type(add_const)\n"
   "__type(add_pointer) __type(add_lvalue_reference) __type(aligned_storage)\n"
   "#undef __value\n"
   "#undef __type\n"
   "using ::cuda::std::integral_constant; using ::cuda::std::bool_constant;\n"
   "using ::cuda::std::true_type; using ::cuda::std::false_type; using ::cuda::std::void_t;\n"
   "#if __cplusplus >= 201703L\n"
   "using ::cuda::std::invoke_result; using ::cuda::std::invoke_result_t;\n"
   "using ::cuda::std::is_invocable_v;\n"
   "#endif\n"
   "}\n"
   "#endif\n"},
  /* A source gets these four only by naming what they declare, as host code includes them too. */
  {"std_pair", "#pragma once\n"
   "#if __has_include(<cuda/std/utility>)\n"
   "#include <cuda/std/utility>\n"
   "namespace std {\n"
   "using ::cuda::std::pair; using ::cuda::std::make_pair; using ::cuda::std::declval;\n"
   "using ::cuda::std::exchange; using ::cuda::std::integer_sequence;\n"
   "using ::cuda::std::index_sequence; using ::cuda::std::make_integer_sequence;\n"
   "using ::cuda::std::make_index_sequence; using ::cuda::std::index_sequence_for;\n"
   "using ::cuda::std::get;\n"
   "}\n"
   "#endif\n"},
  {"std_tuple", "#pragma once\n"
   "#if __has_include(<cuda/std/tuple>)\n"
   "#include <cuda/std/tuple>\n"
   "namespace std {\n"
   "using ::cuda::std::tuple; using ::cuda::std::make_tuple; using ::cuda::std::tie;\n"
   "using ::cuda::std::ignore; using ::cuda::std::get; using ::cuda::std::tuple_cat;\n"
   "using ::cuda::std::forward_as_tuple;\n"
   "using ::cuda::std::tuple_element_t;\n"
   "#if __cplusplus >= 201703L\n"
   "using ::cuda::std::apply; using ::cuda::std::tuple_size_v;\n"
   "#endif\n"
   "}\n"
   "#endif\n"},
  {"std_array", "#pragma once\n"
   "#if __has_include(<cuda/std/array>)\n"
   "#include <cuda/std/array>\n"
   "namespace std {\n"
   "using ::cuda::std::array; using ::cuda::std::get;\n"
   "}\n"
   "#endif\n"},
  {"std_complex", "#pragma once\n"
   "#if __has_include(<cuda/std/complex>)\n"
   "#include <cuda/std/complex>\n"
   "namespace std {\n"
   "using ::cuda::std::complex; using ::cuda::std::polar;\n"
   /* For real arguments, libcu++'s functions would be ambiguous with NVRTC's own. */
   "#define __complex(__f) template <class __Z, class... __A> auto __f(const __Z &__z, __A... __a) \\\n"
   "  -> decltype(__z.imag(), ::cuda::std::__f(__z, __a...)) { return ::cuda::std::__f(__z, __a...); }\n"
   "__complex(real) __complex(imag) __complex(abs) __complex(arg) __complex(norm)\n"
   "__complex(conj) __complex(proj) __complex(exp) __complex(log) __complex(log10)\n"
   "__complex(pow) __complex(sqrt) __complex(sin) __complex(cos) __complex(tan) __complex(asin)\n"
   "__complex(acos) __complex(atan) __complex(sinh) __complex(cosh) __complex(tanh)\n"
   "#undef __complex\n"
   "}\n"
   "#endif\n"},
  {"cub/cub.cuh", "#pragma once\n"
   "#include <cub/block/block_discontinuity.cuh>\n"
   "#include <cub/block/block_exchange.cuh>\n"
   "#include <cub/block/block_histogram.cuh>\n"
   "#include <cub/block/block_load.cuh>\n"
   "#include <cub/block/block_radix_sort.cuh>\n"
   "#include <cub/block/block_reduce.cuh>\n"
   "#include <cub/block/block_scan.cuh>\n"
   "#include <cub/block/block_store.cuh>\n"
   "#include <cub/warp/warp_reduce.cuh>\n"
   "#include <cub/warp/warp_scan.cuh>\n"},
  {"thrust/complex.h", "#pragma once\n"
   "#include <cuda/std/complex>\n"
   "namespace thrust { using namespace ::cuda::std; }\n"},
  /* Of these host libraries, kernels use the element types. */
  {"cublas_v2.h", "#if __has_include(<cuda_bf16.h>)\n"
   "#include <cuComplex.h>\n"
   "#include <cuda_bf16.h>\n"
   "#include <cuda_fp16.h>\n"
   "#endif\n"},
  {"cufft.h", "#pragma once\n"
   "#if __has_include(<cuComplex.h>)\n"
   "#include <cuComplex.h>\n"
   "#endif\n"
   "typedef float cufftReal;\n"
   "typedef double cufftDoubleReal;\n"
   "typedef float2 cufftComplex;\n"
   "typedef double2 cufftDoubleComplex;\n"},
  {"cufftXt.h", "#pragma once\n"
   "#include <cufft.h>\n"
   "#define __callbacks(K, T) typedef T (*cufftCallbackLoad##K)(void *, size_t, void *, void *); \\\n"
   "  typedef void (*cufftCallbackStore##K)(void *, size_t, T, void *, void *);\n"
   "__callbacks(C, float2) __callbacks(Z, double2) __callbacks(R, float) __callbacks(D, double)\n"
   "#undef __callbacks\n"},
  {"cublas.h", "#include <cublas_v2.h>\n"}, {"cublasLt.h", "#include <cublas_v2.h>\n"},
  {"cusparse.h", "#include <cublas_v2.h>\n"}, {"cusparse_v2.h", "#include <cublas_v2.h>\n"},
  {"cusolverDn.h", "#include <cublas_v2.h>\n"},
  {"cstdint", "#include <stdint.h>\n"},
  {"cinttypes", "#include <inttypes.h>\n"},
  {"cstddef", "#include <stddef.h>\n"},
  {"climits", "#include <limits.h>\n"},
  {"cfloat", "#include <float.h>\n"},
  {"cstdlib", "#include <stdlib.h>\n"},
  {"cstdio", "#include <stdio.h>\n"},
  {"cstring", "#include <string.h>\n"},
  {"sys/types.h", "#include <stdlib.h>\n"},
  {"assert.h", "\n"}, {"cassert", "\n"}, {"stdbool.h", "\n"}, {"time.h", "\n"}, {"ctime", "\n"},
};
/* clang-format on */

_Static_assert(COUNT_OF(standins) <= 64, "a set of stand-ins is one word");

const size_t standin_count = COUNT_OF(standins);

const Standin *standin_named(const char *name) {
  for (size_t i = 0; i < standin_count; i++)
    if (!strcmp(standins[i].name, name)) return &standins[i];
  return NULL;
}

void standins_add_text(Text *text, const char *own) {
  static const char opener[] = "#include <";
  for (const char *name; (name = strstr(own, opener)); own = name) {
    char plain[64];
    name += strlen(opener);
    snprintf(plain, sizeof plain, "%.*s", (int)strcspn(name, ">"), name);
    text_add_bytes(text, own, (size_t)(name - own));
    if (standin_named(plain)) text_add(text, STANDIN_PREFIX);
  }
  text_add(text, own);
}

static bool has_word(const char *text, Token word) {
  static const char word_characters[] = "abcdefghijklmnopqrstuvwxyz0123456789_";
  const char *end = text + strlen(text);
  for (const char *at = text; (at = memmem(at + 1, (size_t)(end - at), word.start, word.length));)
    if (!strchr(word_characters, at[-1]) && !strchr(word_characters, at[word.length])) return true;
  return false;
}

/* The bit of the stand-in that declares `std::name`. The one for <type_traits> makes its "_v" and
   "_t" names by token pasting, so those are looked up without the suffix. */
static uint64_t standin_for_std_name(Token name) {
  for (size_t i = 0; i < standin_count; i++) {
    const char *inside = strstr(standins[i].text, "namespace std {");
    if (inside && has_word(inside, name)) return 1ULL << i;
  }
  const Standin *traits = standin_named("type_traits");
  if (name.length <= 2 || !token_among((Token){token_end(name) - 2, .length = 2}, "_v _t"))
    return 0;
  name.length -= 2;
  return has_word(traits->text, name) ? 1ULL << (traits - standins) : 0;
}

/* True if a name without "std::" looks like a template of the standard library, not a variable. */
static bool is_std_template(Token name, Token next) {
  if (token_starts_with(name, "make_")) return token_among(next, "( <");
  return token_is(next, "<") && (memchr(name.start, '_', name.length) ||
                                 token_among(name, "array pair tuple complex conditional"));
}

static uint64_t find_std_names(Lexer lexer, bool using_std, const Names *declared) {
  Token before[4] = {0}; /* the nearest first */
  uint64_t found = 0;
  for (Token token; (token = lex(&lexer)).kind != TOKEN_END; before[0] = token) {
    if (token.kind == TOKEN_DIRECTIVE && token_is(peek(lexer_in_directive(token)), "define"))
      found |= find_std_names(lexer_in_directive(token), using_std, declared);
    if (token.kind == TOKEN_NAME) {
      bool is_own = token_number(declared, token) >= 0;
      bool counts = token_is(before[0], "::")
                        ? token_is(before[1], "std") && !token_is(before[3], "cuda") &&
                              !(is_own && names_have_any(declared, "std"))
                        : using_std && !is_own && is_std_template(token, peek(lexer));
      if (counts) found |= standin_for_std_name(token);
    }
    memmove(before + 1, before, sizeof before - sizeof *before);
  }
  return found;
}

uint64_t standins_for_std(const char *code, bool using_std, const Names *declared) {
  if (!using_std && !strstr(code, "std")) return 0;
  return find_std_names(lexer_over(code, strlen(code)), using_std, declared);
}
