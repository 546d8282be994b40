/* What a header is for, going by its name. */
#include "compiler/source/source.h"

static bool among(const char *name, size_t length, const char *words) {
  return token_among((Token){.start = name, .length = length}, words);
}

bool header_is_built_in(const char *name) {
  return among(name, strlen(name),
               "cuda_runtime.h cuda_runtime_api.h cuda.h device_launch_parameters.h "
               "device_functions.h device_atomic_functions.h math_functions.h vector_types.h "
               "vector_functions.h builtin_types.h driver_types.h host_defines.h "
               "cuda_texture_types.h texture_fetch_functions.h texture_types.h "
               "sm_20_atomic_functions.h sm_20_intrinsics.h sm_30_intrinsics.h "
               "sm_32_atomic_functions.h sm_35_atomic_functions.h sm_60_atomic_functions.h "
               "sm_32_intrinsics.h sm_35_intrinsics.h sm_61_intrinsics.h device_types.h "
               "device_double_functions.h common_functions.h channel_descriptor.h "
               "driver_functions.h surface_types.h surface_functions.h "
               "surface_indirect_functions.h texture_indirect_functions.h cuda_surface_types.h "
               "initializer_list new");
}

/* Each is a header's whole name, or the first folder of its path. */
static const char host_headers[] =
    /* C and POSIX */
    "aio.h alloca.h byteswap.h complex.h ctype.h dirent.h dlfcn.h endian.h err.h errno.h "
    "execinfo.h fcntl.h features.h fenv.h fnmatch.h getopt.h glob.h grp.h iconv.h iso646.h "
    "libgen.h locale.h malloc.h memory.h netdb.h poll.h pthread.h pwd.h regex.h sched.h "
    "semaphore.h setjmp.h signal.h spawn.h stdalign.h stdarg.h strings.h syslog.h termios.h "
    "tgmath.h uchar.h unistd.h utime.h values.h wchar.h wctype.h arpa bits linux net netinet sys "
    /* C++ */
    "any array atomic barrier bit bitset ccomplex cctype cerrno cfenv charconv chrono ciso646 "
    "clocale codecvt compare complex concepts condition_variable coroutine csetjmp csignal "
    "cstdalign cstdarg cstdbool ctgmath cuchar cwchar cwctype cxxabi.h deque exception execution "
    "experimental ext filesystem format forward_list fstream functional future iomanip ios iosfwd "
    "iostream istream iterator latch list locale map memory memory_resource mutex numbers numeric "
    "optional ostream queue random ranges ratio regex scoped_allocator semaphore set shared_mutex "
    "source_location span sstream stack stdexcept stop_token streambuf string string_view "
    "syncstream system_error thread tuple typeindex typeinfo unordered_map unordered_set valarray "
    "variant vector version "
    /* The host's processor, and Windows */
    "arm_neon.h cpuid.h emmintrin.h immintrin.h mmintrin.h nmmintrin.h pmmintrin.h smmintrin.h "
    "tmmintrin.h x86intrin.h xmmintrin.h windows.h Windows.h conio.h intrin.h "
    /* Libraries */
    "EGL GL GLFW GLUT SDL2 boost opencv2 thrust nvtx3 omp.h mpi.h curand.h nvml.h nvrtc.h "
    "cudaEGL.h cudaGL.h cudaProfiler.h cuda_egl_interop.h cuda_gl_interop.h cuda_profiler_api.h";

bool header_is_for_host(const char *name) {
  static const char *const prefixes[] = {"cublas",  "cufft",   "cusparse",   "cusolver",
                                         "cudnn",   "cupti",   "nccl",       "npp",
                                         "nvTools", "helper_", "cub/device/"};
  if (among(name, strlen(name), "helper_math.h thrust/complex.h thrust/pair.h thrust/tuple.h"))
    return false;
  for (size_t i = 0; i < COUNT_OF(prefixes); i++)
    if (!strncmp(name, prefixes[i], strlen(prefixes[i]))) return true;
  return among(name, strcspn(name, "/"), host_headers);
}

bool header_is_of_framework(const char *name) {
  return among(name, strcspn(name, "/"), "torch ATen c10 THC pybind11");
}
