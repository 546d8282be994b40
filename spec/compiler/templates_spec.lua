local cuda = require "cudalua"
local helper = require "spec.compiler.helper"
local support = require "spec.support"

local fails, result = support.fails, helper.result

local source = [[
  #define REAL float
  #define FILL(name, value) template <class T> __global__ void name(T *p) { *p = value; }
  template <class T, int N = (3 > 2)>
  __global__ void __launch_bounds__(64) scale(
      T *x,  // the data
  #ifdef WITH_BIAS
      REAL bias,
  #endif
      REAL by) { *x *= by * N; }
  template <> __global__ void scale<char, 0>(char *, float) {}
  template <class T> __global__ void only_declared(T *);
  template <class T> __device__ void no_kernel(T *) {}
  namespace img { FILL(twice, 2) FILL(same, 3) FILL(outer, 4) namespace { FILL(hidden, 5) } }
  namespace text { FILL(same, 6) }
  FILL(outer, 7)
  template __global__ void img::same<int>(int *);
  template __global__ void img::outer<int>(int *);
  template __global__ void img::twice<short>(short *);
  #if defined(EXTRA) && __CUDA_ARCH__ >= 500
  FILL(extra, 8)
  #endif]]

describe("a module's templates", function()
  local module = cuda.compile(source)

  it("are listed with their parameters", function()
    assert.same({
      "scale<class T, int N = (3 > 2)>(T *x, float by)",
      "img::twice<class T>(T *p)",
      "img::same<class T>(T *p)",
      "img::outer<class T>(T *p)",
      "img::hidden<class T>(T *p)",
      "text::same<class T>(T *p)",
      "outer<class T>(T *p)",
    }, module:templates())
  end)

  it("depend on the defines", function()
    for _, options in ipairs { { defines = { EXTRA = true } }, { flags = "-DEXTRA" } } do
      assert.equal("extra<class T>(T *p)", cuda.compile(source, options):templates()[8])
    end
  end)

  it("print as a list, as its kernels do", function()
    local small = cuda.compile "template <int N> __global__ void t() {} __global__ void k() {}"
    assert.same(
      { '{"t<int N>()"}', '{"k"}' },
      { tostring(small:templates()), tostring(small:kernels()) }
    )
    small:free()
    fails(function()
      small:templates()
    end, "freed")
  end)

  it("are found without their namespaces, as plain kernels are", function()
    for name, value in pairs {
      ["twice<float>"] = 2,
      ["twice<short>"] = 2,
      ["hidden<int>"] = 5,
      ["text::same<int>"] = 6,
      ["outer<int>"] = 7,
    } do
      assert.equal(value, result(module:kernel(name)))
    end
    assert.equal("img::twice<double>", cuda.kernel(source, "twice<double>").name)
  end)

  it("are shown when a name is wrong, with none of the library's own names", function()
    for name, parts in pairs {
      ["same<int>"] = { "could be several", "img::same<class T>", "text::same<class T>" },
      ["twise<int>"] = { '"twise" is undefined', "img::twice<class T>(T *p)" },
      ["twice<real>"] = { '"real" is undefined' },
      ["twice<int, 2>"] = { "no template fits", "img::twice<class T>(T *p)" },
      ["twice<int *>"] = { "cannot be assigned", "T=int *" },
    } do
      local message = fails(function()
        module:kernel(name)
      end, table.unpack(parts))
      assert.is_nil(
        message:match "__cudalua.*" or message:match "__nv_.*" or message:match "#pragma.*"
      )
    end
  end)
end)
