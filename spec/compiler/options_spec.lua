local cuda = require "cudalua"
local helper = require "spec.compiler.helper"
local support = require "spec.support"

local fails, result = support.fails, helper.result

describe("defines", function()
  it("take numbers with all their digits, booleans, text and parameters", function()
    local defines = {
      I = -3,
      F = 0.1 + 0.2,
      WHOLE = 1.0,
      ON = true,
      OFF = false,
      TYPE = "double",
      HUGE = -math.huge,
      ["TWICE(x)"] = "(2 *\n(x))",
      TINY = 1e-300,
    }
    local source = [[__global__ void k(TYPE *p) {
      p[0] = 1-I; p[1] = F; p[2] = WHOLE / 2; p[3] = ON + OFF;
      p[4] = HUGE; p[5] = TWICE(4); p[6] = TINY; }]]
    assert.same(
      { 4, 0.1 + 0.2, 0.5, 1, -math.huge, 8, 1e-300 },
      result(cuda.kernel(source, { defines = defines }), 7)
    )
  end)

  it("are not overridden by the source in silence", function()
    fails(function()
      cuda.compile("#define N 4", { defines = { N = 8 } })
    end, "#ifndef", '"N"')
    cuda.compile("#define N 8", { defines = { N = 8, M_PI = 3 } })
  end)

  it("work where the locale writes 1,5, and leave it so", function()
    local folder = support.folder()
    if
      not support.shell("localedef -i de_DE -f ISO-8859-1 " .. support.quote(folder .. "/de_DE")).ok
    then
      pending "the locales package is not installed"
    end
    local script = [[
      assert(os.setlocale "de_DE")
      local out = { 0 }
      cuda.kernel("__global__ void k(float *p) { *p = K + 0.25f; }", { defines = { K = 1.5 } })(out)
      print(out[1], (cuda.array { 1 } * 1.5)[1], os.setlocale())]]
    assert.equal(
      "1,75\t1,5\tde_DE\n",
      support.output(script, { env = { LOCPATH = folder, CUDALUA_CACHE = "off" } })
    )
  end)
end)

describe("a compile without optimisation", function()
  for name, step in pairs {
    ["for a struct's fields"] = 'cuda.compile "struct S { int a; };":type "S"',
    ["that the flags ask for"] = 'cuda.compile("__global__ void k() {}", { flags = "-G" })',
  } do
    it(name .. " makes no later kernel copy its parameters", function()
      local script = [==[
        local ptx = cuda.compile [=[
          struct Table { long long at[40]; };
          __device__ __forceinline__ long long add(const Table &t, int n) {
            long long sum = 0;
            for (int i = 0; i < n; i++) sum += t.at[i];
            return sum;
          }
          __global__ void k(Table t, long long *out, int n) { *out = add(t, n); }]=].ptx
        print(select(2, ptx:gsub("st%.local", "")))]==]
      local options = { env = { CUDALUA_CACHE = "off" } }
      assert.equal(support.output(script, options), support.output(step .. script, options))
    end)
  end

  it("gives code that works, with a struct by value", function()
    local pick = cuda.kernel(
      "struct T { int at[5]; }; __global__ void k(T t, int *out, int i) { *out = t.at[i]; }",
      { flags = "-G" }
    )
    local out = { 0 }
    pick({ at = { 10, 11, 12, 13, 14 } }, out, 3)
    assert.equal(13, out[1])
  end)
end)

describe("the other options", function()
  local divide = "__global__ void k(float *p) { p[0] = p[1] / p[2] + p[3] * p[4]; }"

  it("reach the compiler", function()
    support.contains(cuda.compile(divide).ptx, "div.rn.f32", "fma.rn")
    support.contains(cuda.compile(divide, { fastmath = true }).ptx, "div.approx")
    local ptx = cuda.compile(
      divide,
      { flags = { "--fmad=false", "-lineinfo", "--std=c++11" }, arch = "compute_75" }
    ).ptx
    support.contains(ptx, ".target sm_75")
    assert.is_nil(ptx:find "fma")
  end)

  it("give headers as text, and folders to look in", function()
    local folder = helper.files { ["lib/b.h"] = "#define B 20" }
    local options = {
      include = folder,
      headers = { ["my/a.h"] = '#include "c.h"\n#define A 1', ["my/c.h"] = "#define C 300" },
    }
    local source =
      '#include "my/a.h"\n#include <lib/b.h>\n__global__ void k(int *p) { *p = A + B + C; }'
    assert.equal(321, result(cuda.kernel(source, options)))
    options.include, options.flags = nil, "-I" .. folder
    assert.equal(321, result(cuda.kernel(source, options)))
  end)

  it("are checked", function()
    local cases = {
      { { define = {} }, "defines" },
      { { defines = { "N=1" } }, "by name" },
      { { defines = "N" }, "by name" },
      { { defines = { ["N=1"] = true } }, "not a macro's name" },
      { { defines = { N = {} } }, "defines.N must be" },
      { { headers = { ["a.h"] = 1 } }, "must be a string, got 1" },
      { { include = { a = "b" } }, "list of strings" },
      { { include = 5 }, "list of strings" },
      { { flags = { true } }, "each flag must be a string" },
      { { flags = { "--no-such-flag" } }, "--no-such-flag" },
      { { flags = support.list(5000, tostring) }, "more than 4096" },
      { { flags = "-dlto" }, "no PTX" },
      { { arch = 90 }, '"sm_80"' },
      { { arch = "sm_1" }, "arch" },
      { { fastmath = 1 }, "fastmath" },
      { { block = 0 }, "block" },
    }
    for _, case in ipairs(cases) do
      fails(function()
        cuda.compile(divide, case[1])
      end, "cuda.compile", case[2])
    end
  end)
end)

describe("the usual headers", function()
  it("give their constants, with or without an #include", function()
    local body = [[
      __device__ float low = -INFINITY;
      __global__ void k(double *p) {
        p[0] = M_PI; p[1] = low; p[2] = FLT_MAX; p[3] = INT_MIN; p[4] = p == NULL;
        p[5] = isnan(NAN); p[6] = DBL_EPSILON; p[7] = sizeof(uint16_t); }]]
    local includes = (
      "stdio.h stdint.h stddef.h math.h float.h limits.h assert.h stdlib.h string.h "
      .. "cstdio cstdint cstddef cmath cfloat climits cassert cuda_runtime.h"
    ):gsub("(%S+) ?", "#include <%1>\n")
    local expected = { math.pi, -math.huge, (2 - 2 ^ -23) * 2 ^ 127, -2 ^ 31, 0, 1, 2 ^ -52, 2 }
    for _, source in ipairs { body, includes .. body } do
      local kernel = cuda.kernel(source)
      assert.same(expected, result(kernel, 8))
      assert.equal("", kernel.module.log)
    end
  end)

  it("give a little of namespace std", function()
    local kernel = cuda.kernel [[
      #include <algorithm>
      #include <cmath>
      #include <cstddef>
      #include <limits>
      struct Pair { char a; int b; };
      __global__ void k(double *p) {
        p[0] = std::max(2, 3); p[1] = std::sqrt(16.0f); p[2] = std::numeric_limits<short>::min();
        p[3] = offsetof(Pair, b); std::swap(p[0], p[1]); }]]
    assert.same({ 4, 3, -32768, 4 }, result(kernel, 4))
  end)

  it("leave room for a snippet's own definitions", function()
    local kernel = cuda.kernel [[
      #define M_PI 3
      typedef unsigned long uint64_t;
      typedef unsigned char uint;
      __global__ void k(uint64_t *p) { *p = M_PI + sizeof(uint); }]]
    assert.equal(4, result(kernel))
    assert.equal("", kernel.module.log)
  end)

  it("include the toolkit's, where it is installed", function()
    if not support.has_headers "cuda_fp16.h" then
      pending "the toolkit's headers are not installed"
    end
    local kernel = cuda.kernel [[
      #include <cuda_fp16.h>
      __global__ void k(half *p, half x) { *p = __hadd(x, x); }]]
    local out = cuda.zeros(1, "float16")
    kernel(out, 1.25)
    assert.equal(2.5, out[1])
  end)

  it("do not hide the toolkit's own files of the same names", function()
    local folder = helper.files {
      ["library/top.h"] = '#include "limits"\n#include <stdint.h>\nconst int32_t value = OWN;',
      ["library/limits"] = "#define OWN 5",
      ["cuda_fp16.h"] = "",
    }
    local script = [[
      local out = { 0 }
      cuda.kernel [=[
        #include <limits>
        #include <library/top.h>
        __global__ void k(int *p) { *p = value + std::numeric_limits<char>::digits; }]=](out)
      print(out[1])]]
    local nvrtc = cuda.info().nvrtc
    local setup =
      "mkdir -p toolkit/lib && ln -s .. toolkit/include && ln -s %s toolkit/lib/libnvrtc.so"
    assert(support.shell(setup:format(support.quote(nvrtc.path)), { cwd = folder }).ok)
    assert.equal(
      "12\n",
      support.output(script, { env = { CUDALUA_NVRTC = folder .. "/toolkit/lib/libnvrtc.so" } })
    )
  end)

  it("include CUB, where it is installed", function()
    if
      not support.has_headers "cub/warp/warp_reduce.cuh"
      or cuda.info().nvrtc.version:match "^12%.[0-4]$"
    then
      pending "no CUB that NVRTC can read is installed"
    end
    local source = [[
      #include <cub/warp/warp_reduce.cuh>
      __global__ void k(int *p) {
        __shared__ cub::WarpReduce<int>::TempStorage room;
        int sum = cub::WarpReduce<int>(room).Sum(threadIdx.x);
        if (!threadIdx.x) *p = sum;
      }]]
    assert.equal(31 * 32 // 2, result(cuda.kernel(source, { block = 32 })))
  end)
end)
