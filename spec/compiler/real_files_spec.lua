local cuda = require "cudalua"
local helper = require "spec.compiler.helper"
local programs = require "spec.compiler.programs"
local support = require "spec.support"

local fails, result = support.fails, helper.result

for topic, cases in pairs(programs) do
  describe("a file with " .. topic, function()
    for name, case in pairs(cases) do
      it("loads and runs: " .. name, function()
        if topic == "namespace std" and not support.has_headers "cuda/std/array" then
          pending "the toolkit's headers are not installed"
        end
        case = type(case) == "string" and { case } or case
        local folder = helper.files(case.files or {})
        local module = cuda.load(support.write(folder .. "/main.cu", case[1]))
        assert.equal(42, result(module:kernel(case.kernel or "k")))
        assert.equal("", module.log)
      end)
    end
  end)
end

describe("a PyTorch extension", function()
  it("loads without PyTorch's headers, and says so", function()
    local module = cuda.compile [[
      #include <torch/extension.h>
      #define DECLARE(t) C10_DECLARE_TYPE(t)
      DECLARE(float) DECLARE(int32_t)
      template <class T> __global__ void fill(T *p, int32_t n) { *p = n + (CUDA_VERSION > 0); }
      void run(torch::Tensor x) {
        AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "fill", ([&] {
          fill<scalar_t><<<1, 1>>>(x.data_ptr<scalar_t>(), 1);
        }));
      }
      #define BIND(name) m.def(#name, &name, "a binding");
      REGISTER_DISPATCH(fill, int32_t, T);
      TORCH_LIBRARY(ops, m) { m.def("run(Tensor x) -> ()"); }
      TORCH_LIBRARY_IMPL(ops, CUDA, m) { m.impl("run", &run); }
      PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { BIND(run) }]]
    local out = { 0 }
    module:kernel "fill<float>"(out, 41)
    assert.equal(42, out[1])
    support.contains(module.log, "torch/extension.h was not found")
  end)
end)

describe("a macro that gives a kernel and its launcher", function()
  local both = "#define BOTH(n, value) \\\n"
    .. "  void run_##n() { \\\n n<<<1, 1>>>(0); } \\\n"
    .. "  __global__ void n(int *out) { *out = value; }\n"

  it("leaves lines their numbers, and parameters their names", function()
    local kernel = cuda.kernel(both .. "BOTH(k, __LINE__)")
    assert.same({ 5, "k(int *out)" }, { result(kernel), kernel.signature })
    fails(function()
      cuda.compile(both .. "\nBOTH(k, missing)")
    end, "<source>:6: error", '"missing"')
  end)

  it("is expanded by the compiler, with the macros that only it knows", function()
    local source = both
      .. "#ifdef __CUDACC_VER_BUILD__\n#define VALUE known()\n#else\n#define VALUE 0\n#endif\n"
      .. "__device__ int known() { return 42; }\n"
      .. "__device__ int value() { return VALUE; }\nBOTH(k, value())"
    assert.equal(42, result(cuda.kernel(source)))
  end)

  it("may follow host code whose macros would expand without end", function()
    local macros = support.list(60, function(i)
      return ("#define M%d M%d M%d\n"):format(i, i - 1, i - 1)
    end)
    local source = table.concat(macros)
      .. "void host() { M60 }\n#define DEVICE __device__\n"
      .. "DEVICE int value() { return 42; }\n"
      .. both
      .. "BOTH(k, value())"
    assert.equal(42, result(cuda.kernel(source)))
  end)
end)

describe("a snippet", function()
  it("keeps what only looks like host code", function()
    local kernel = cuda.kernel [[
      struct Dice {
        int rand() { return 4; }
        int roll(int thread, int cout) { bool exit = cout < 0; return exit + rand() + (thread & 7); }
      };
      const float side = 32, *sides = &side;
      __global__ void k(int *p) { *p = Dice().roll(6, 0) + *sides; }]]
    assert.equal(42, result(kernel))
  end)

  it("may be asked for an instance with types that it never names", function()
    local module = cuda.compile "template <class T> __global__ void k(int *p) { *p = sizeof(T); }"
    assert.same({ 4, 2 }, { result(module:kernel "k<uint>"), result(module:kernel "k<int16_t>") })
  end)
end)

describe("what device code lacks of namespace std", function()
  it("is an error that points to cuda::std::", function()
    fails(function()
      cuda.compile "#include <optional>\n__global__ void k() { std::optional<int> x; }"
    end, '"optional"', "cuda::std::")
  end)

  it("is left to a source that declares it itself", function()
    local kernel = cuda.kernel [[
      namespace std { template <class T, int N> struct array { T at[N + 1]; }; }
      using namespace std;
      template <class T> struct complex { T only; };
      __global__ void k(int *p) { *p = sizeof(std::array<char, 1>) + sizeof(complex<char>); }]]
    assert.equal(3, result(kernel))
  end)
end)

describe("a file whose macro calls overlap", function()
  it("gets a compile error, not an endless loop", function()
    local source = [[
#define CAT(a, b) a##b
#define ALL(...) __VA_ARGS__
#define BOTH(t) template <int N> __global__ void CAT(k_, t)() {} void run_##t() { CAT(k_
A)LL(BOTH(int) BOTH(float)t)
int main() { puts("host"); }
]]
    local script = ("print((pcall(cuda.compile, %q)))"):format(source)
    assert.equal("false\n", support.output(script, { timeout = 20 }))
  end)
end)
