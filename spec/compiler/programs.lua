-- Files that nvcc compiles, by what they show. Each has a kernel `k`, unless `kernel` names
-- another, that writes 42 through its one parameter. `files` are beside it.
local programs = {}

programs["host code in macros"] = {
  ["a launcher for each type"] = [[
    #include <vector>
    __global__ void k_int(int *p) { *p = 42; }
    #define L(t) void run_##t(std::vector<int *> &v) { k_##t<<<1, 32>>>(v[0]); }
    L(int)
    __global__ void k(int *p) { *p = 42; }]],
  ["a launcher in a macro without parameters"] = [[
    #include <string>
    __global__ void k(int *p) { *p = 42; }
    #define LAUNCHER static void run(const std::string &, int *p) { k<<<1, 1>>>(p); }
    LAUNCHER]],
  ["a kernel and its launcher in one macro, called twice"] = {
    kernel = "k_short",
    [[
    #include <cstdio>
    #include <vector>
    #define BLOCK 21
    #define BOTH(t) \
      struct Job_##t { std::vector<t> data; }; \
      __device__ t twice_##t(t x) { return 2 * x; } \
      __global__ void k_##t(int *p) { *p = twice_##t(BLOCK); } \
      void run_##t(Job_##t &job) { puts("run " #t " \
        now"); k_##t<<<1, BLOCK>>>((int *)job.data.data()); }
    BOTH(int) BOTH(short);]],
  },
  ["macros that call macros, from a list of types"] = {
    kernel = "k_double",
    [[
    #include <cstdio>
    #define CAT_(a, b) a##b
    #define CAT(a, b) CAT_(a, b)
    #define CHECK(call) do { if (call) fprintf(stderr, "%s", #call); } while (0)
    #define KERNEL(t) __global__ void CAT(k_, t)(t *p) { *p = 42; }
    #define LAUNCH(t) void CAT(run_, t)(t *p) { CAT(k_, t)<<<1, 1>>>(p); CHECK(cudaFree(p)); }
    #define BOTH(t) KERNEL(t) LAUNCH(t)
    #define FOR_TYPES(X) X(float) X(double)
    FOR_TYPES(BOTH)]],
  },
  ["a macro that counts its arguments"] = {
    kernel = "b",
    [[
    #define EXPAND(x) x
    #define ONE(n) __global__ void n(int *p) { *p = 42; } void n##_run() { n<<<1, 1>>>(0); }
    #define EACH_1(F, x) F(x)
    #define EACH_2(F, x, ...) F(x) EXPAND(EACH_1(F, __VA_ARGS__))
    #define PICK(_1, _2, NAME, ...) NAME
    #define EACH(F, ...) EXPAND(PICK(__VA_ARGS__, EACH_2, EACH_1)(F, __VA_ARGS__))
    EACH(ONE, a, b)]],
  },
  ["explicit instances of a kernel and of its launcher"] = {
    kernel = "k<float>",
    [[
    template <class T> __global__ void k(T *p) { *p = 42; }
    template <class T> void run(T *p, cudaStream_t s) { k<T><<<1, 1, 0, s>>>(p); }
    #define INSTANTIATE(T) template __global__ void k<T>(T *); template void run<T>(T *, cudaStream_t)
    INSTANTIATE(float);
    INSTANTIATE(int);]],
  },
  ["a launcher whose body follows the macro"] = [[
    #define OP(name) __global__ void name(int *p) { *p = 42; } void name##_run(int *p)
    OP(k) { k<<<1, 1>>>(p); cudaDeviceSynchronize(); }]],
  ["one macro for host and device functions"] = [[
    #define FUNCTION(kind, name, ...) kind name(int *p) __VA_ARGS__
    FUNCTION(__global__ void, k, { *p = 42; })
    FUNCTION(void, run, { k<<<1, 1>>>(p); })]],
  ["a kernel and its launcher as a macro's argument"] = [[
    #define IN_LIBRARY(...) namespace library { __VA_ARGS__ }
    IN_LIBRARY(__global__ void k(int *p) { *p = 42; } void run() { k<<<1, 1>>>(nullptr); })]],
  ["macros that open and close a namespace"] = [[
    #include <iostream>
    #define BEGIN namespace library { inline namespace v1 {
    #define END } }
    BEGIN
    void greet() { std::cout << "hello"; }
    __global__ void k(int *p) { *p = 42; }
    END
    int main() { library::k<<<1, 1>>>(0); }]],
  ["host and device methods from one macro"] = [[
    #include <iostream>
    #define FIELD(n) int n; __device__ int get_##n() const { return n; } \
      void print_##n() const { std::cout << n; }
    struct Point { FIELD(x) FIELD(y) };
    __global__ void k(int *p) { Point a{40, 2}; *p = a.get_x() + a.get_y(); }
    int main() { Point().print_x(); }]],
  ["a device function that only a pasted name reaches"] = [[
    #define CALL(n) n##_impl()
    __device__ int answer_impl() { return 42; }
    __global__ void k(int *p) { *p = CALL(answer); }
    int main() {}]],
  ["a macro that is defined again, and a file that is included twice"] = {
    kernel = "second",
    files = {
      ["body.inc"] = [[
        __global__ void NAME(int *p) { *p = VALUE; }
        void RUN(NAME)() { NAME<<<1, 1>>>(0); }
        #undef NAME
        #undef VALUE]],
    },
    [[
    #define RUN_(n) run_##n
    #define RUN(n) RUN_(n)
    #define NAME first
    #define VALUE 1
    #include "body.inc"
    #define NAME second
    #define VALUE 42
    #include "body.inc"]],
  },
  ["a launcher's macro that depends on a condition"] = [[
    #include <vector>
    #define VERSION 3
    #if VERSION * 2 - 1 < 5 || !defined(__CUDACC__)
    #define OP(n) void n(int *p) { *p = 1; }
    #elif (VERSION << 1 | 1) % 4 == 3 && (VERSION > 2 ? ~0 : 0)
    #define OP(n) __global__ void n(int *p) { *p = 42; } void run(std::vector<int> v) { n<<<1, 1>>>(&v[0]); }
    #else
    #define OP(n)
    #endif
    OP(k)]],
  ["a function that is a kernel in only one branch"] = [[
    #ifdef ON_CPU
    void k(int *p) {
    #else
    __global__ void k(int *p) {
    #endif
      *p = 42;
    }
    int main() {}]],
  ["a dispatch macro with directives among its arguments"] = [[
    #define DISPATCH(type, ...) [&] { using scalar_t = type; return __VA_ARGS__(); }()
    __global__ void k(int *p) { *p = 42; }
    void run(int *p) {
      DISPATCH(int, [&] {
    #ifdef LOUD
        puts("launching");
    #endif
        k<<<1, 1>>>((scalar_t *)p);
      });
    }]],
  ["a call that names int32_t, beside a kernel that uses it with no #include"] = [[
    __global__ void k(int32_t *p) { *p = 42; }
    #define L(t) void run_##t(t *p) { k<<<1, 1>>>(p); }
    L(int32_t)]],
  ["a pragma from a macro"] = [[
    #define PACKED _Pragma("pack(push, 1)")
    #define UNPACKED _Pragma("pack(pop)")
    PACKED
    struct Record { char tag; int value; };
    UNPACKED
    __global__ void k(int *p) { *p = 37 + sizeof(Record); }
    int main() {}]],
}

programs["host and device functions of one name"] = {
  ["a host fminf for other compilers"] = [[
    #ifndef __CUDACC__
    inline float fminf(float a, float b) { return a < b ? a : b; }
    #endif
    inline __host__ __device__ float2 fminf(float2 a, float2 b) {
      return make_float2(fminf(a.x, b.x), fminf(a.y, b.y));
    }
    __global__ void k(float *p) { *p = fminf(make_float2(50, 1), make_float2(42, 2)).x; }
    int main() {}]],
  ["a host overload, method and variable that come first"] = [[
    #include <string>
    int size(const std::string &text) { return text.size(); }
    struct Host { int offset() { return rand(); } };
    namespace host { int scale = rand(); }
    __device__ int size(int x) { return x; }
    __device__ int offset() { return 2; }
    constexpr int scale = 4;
    __global__ void k(int *p) { *p = size(10) * scale + offset(); }
    int main() {}]],
  ["host constants that a kernel's parameter and variable are named after"] = [[
    #include <string>
    const double p = sqrt(2.0);
    const std::string name = "k";
    __global__ void k(int *p) { int name = 42; *p = name; }
    int main() { return p + name.size(); }]],
  ["a host constant with an attribute"] = [[
    extern int checked;
    const int __attribute__((unused)) helper = checked;
    __global__ void k(int *p) { *p = 42; }
    int main() {}]],
  ["a __host__ function in a file with no other host code"] = [[
    __host__ int blocks(int n) { return n / 32; }
    __global__ void k(int *p) { *p = 42; }]],
  ["CUDA's keywords defined away for other compilers"] = [[
    #ifndef __device__
    #define __device__
    #endif
    #ifdef __NVCC__
    #define BOTH __host__ __device__
    #else
    #define BOTH
    #endif
    BOTH int half_of(int x) { return x / 2; }
    __global__ void k(int *p) { *p = half_of(84); }
    int main() {}]],
}

local managed = [[
  struct Managed {
    void *operator new(size_t n) { void *p; cudaMallocManaged(&p, n); return p; }
    void operator delete(void *p) { cudaDeviceSynchronize(); cudaFree(p); }
    static void *operator new[](size_t n);
    static void operator delete[](void *p) noexcept { cudaFree(p); }
  };
  void *Managed::operator new[](size_t n) { void *p; cudaMallocManaged(&p, n); return p; }
  struct Cell : Managed { int value; };
  __global__ void k(int *p) { ((Cell *)p)->value = 42; }
]]

programs["classes with a host half"] = {
  ["a base with operator new and delete"] = managed .. "int main() { delete new Cell; }",
  ["that base in a file with no main"] = managed,
  ["virtual methods that print"] = [[
    #include <iostream>
    #include <string>
    struct Shape {
      virtual void print() const = 0;
      virtual std::string name() const { return "shape"; }
      __device__ virtual int area() const = 0;
    };
    struct Box : Shape {
      void print() const override { std::cout << name(); }
      __device__ int area() const override { return 42; }
    };
    __global__ void k(int *p) { Box box; *p = box.area(); }
    int main() {}]],
  ["members of host types"] = [[
    #include <cublas_v2.h>
    #include <map>
    #include <string>
    #include <vector>
    using namespace std;
    struct Base { void show() { puts("base"); } };
    struct Model : Base {
      using Base::show;
      typedef std::vector<float> Weights;
      static std::map<string, int> count;
      int size;
      FILE *log;
      pthread_mutex_t lock;
      cublasHandle_t blas;
      vector<int> history;
      string name;
    };
    __global__ void k(int *p) { ((Model *)p)->size = 42; }
    int main() {}]],
  ["methods that only sizeof names"] = [[
    template <class T> struct HasX {
      template <class U> static char test(decltype(U::x) *);
      template <class U> static int test(...);
      enum { size = sizeof(test<T>(0)) };
    };
    __global__ void k(int *p) { *p = 10 * HasX<int>::size + 2 * HasX<float2>::size; }
    int main() {}]],
  ["an empty constructor that is not marked"] = [[
    struct Pair { int a; Pair() {} __device__ Pair(int a) : a(a) {} };
    __device__ Pair kept;
    __global__ void k(int *p) { kept = Pair(42); *p = kept.a; }
    int main() {}]],
}

programs["GCC's dialect"] = {
  ["no space after a string"] = [[
    #include <inttypes.h>
    #define FORMAT "%"PRIu16"\n"
    extern "C"__device__ int answer() { return sizeof("%"PRId64) > 3 ? 38 + sizeof(FORMAT) : 0; }
    __device__ int operator""_x(const char *, size_t n) { return n; }
    extern"C"__global__ void k(int *p) { *p = answer() + ""_x; }]],
  ["constants from other floating-point constants"] = [[
    typedef double real;
    const float r = 2.5f; const float inv = 1.0 / r;
    namespace grid { static real const width = 4 * r, cell{width / 5}; }
    const int count = grid::width * 2;
    const float top = 25 * inv;
    __constant__ float table[] = {r, inv * 5};
    __global__ void k(float *p) {
      int room[count];
      static const float more = grid::cell * 4;
      *p = sizeof room / sizeof *room + top + table[1] + more + grid::cell;
    }]],
  ["builtins under __GNUC__"] = [[
    #if defined(__GNUC__) && __GNUC__ >= 4
    __device__ int bits(unsigned x) {
      __typeof__(x) y = x;
      __asm__ __volatile__("");
      return __builtin_popcount(y) + __builtin_clz(y) + 14;
    }
    #else
    __device__ int bits(unsigned) { return 0; }
    #endif
    __global__ void k(int *p) { *p = bits(*p + 0x70); }]],
  ["attributes after a struct"] = [[
    #define PACKED __attribute__((packed))
    struct A { char tag; int value; } PACKED;
    typedef struct { char tag; int value; } __attribute__((packed)) B;
    struct C { char tag; } __attribute__((aligned(32)));
    __global__ void k(int *p) { *p = sizeof(A) + sizeof(B) + sizeof(C); }]],
  ["128-bit integers"] = [[
    #ifdef __SIZEOF_INT128__
    __global__ void k(int *p) { *p = ((__uint128_t)42 << 100) >> 100; }
    #endif]],
}

programs["types with no #include"] = {
  ["beside the file's own typedefs of others"] = [[
    typedef unsigned char uint8_t;
    typedef unsigned int uint;
    #ifdef _MSC_VER
    typedef __int32 int32_t;
    #endif
    struct Traits { typedef int int16_t; };
    __global__ void k(int32_t *p) { *p = (ushort)(uint8_t)(int16_t)(u_char)(uint)42; }]],
  ["after a using-declaration"] = [[
    #include <iostream>
    #include <cstdint>
    using std::int64_t;
    using std::size_t;
    __global__ void k(int64_t *p) { *p = (size_t)42; }]],
  ["from namespace std"] = [[
    __global__ void k(std::size_t *p) {
      *p = std::sqrt(324.0f) + std::numeric_limits<const float>::digits;
    }]],
  ["from the driver's header"] = [[
    #include <cuda.h>
    __global__ void k(int *p) { CUdeviceptr address = (CUdeviceptr)p; *(int *)address = 42; }]],
}

-- These need the toolkit's headers, and nvcc needs --expt-relaxed-constexpr for most.
programs["namespace std"] = {
  ["traits, with no #include"] = [[
    template <class T, class = std::void_t<>> struct Small : std::bool_constant<sizeof(T) < 4> {};
    __global__ void k(std::remove_const_t<const int> *p) {
      *p = Small<char>::value * 40 + std::is_enum_v<int> + 2 * std::is_const<const int>::value;
    }]],
  ["min and max of a list"] = [[
    #include <algorithm>
    __global__ void k(int *p) { *p = std::min({50, 40, 60}) + std::max({1, 2}); }]],
  ["array"] = [[
    #include <array>
    __global__ void k(int *p) {
      std::array<int, 3> a = {10, 12, 17};
      *p = a.size();
      for (int x : a) *p += x;
    }]],
  ["pair and tuple"] = [[
    #include <tuple>
    #include <utility>
    __device__ std::pair<int, float> both() { return std::make_pair(30, 2.0f); }
    __global__ void k(int *p) {
      auto [a, b] = both();
      std::tuple<int, char> t = std::make_tuple(4, 6);
      *p = a + b + std::get<0>(t) + std::get<1>(t);
    }]],
  ["complex"] = [[
    #include <complex>
    __global__ void k(float *p) {
      std::complex<float> z(6, 1);
      *p = std::real(z) * z.real() + z.imag() + std::sqrt(25.0f);
    }]],
  ["all of them after using namespace std"] = [[
    #include <algorithm>
    #include <array>
    #include <complex>
    #include <iostream>
    using namespace std;
    __global__ void k(int *p) {
      array<int, 1> a = {30};
      pair<int, int> b = make_pair(1, 2);
      complex<double> z(4, 0);
      *p = a[0] + b.second + real(z) + sqrt(4.0) + max({1, 4, 2});
    }
    int main() { cout << "hello"; }]],
}

return programs
