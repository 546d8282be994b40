local cuda = require "cudalua"
local helper = require "spec.compiler.helper"
local support = require "spec.support"

local result = helper.result

local function includes(names)
  return (names:gsub("(%S+)%s*", "#include <%1>\n"))
end

local function holds(prefix, condition, options)
  local source = "%s\n__global__ void k(int *p) {\n#if %s\n*p = 1;\n#endif\n}"
  local kernel = cuda.kernel(source:format(prefix, condition), options)
  return result(kernel) == 1, kernel.module.log
end

describe("a condition", function()
  it("sees CUDA_VERSION where cuda.h is included", function()
    local major, minor = cuda.info().nvrtc.version:match "(%d+)%.(%d+)"
    local same = ("CUDA_VERSION == %d"):format(major * 1000 + minor * 10)
    assert.same({ true, "" }, { holds(includes "cuda.h", same) })
    assert.is_true((holds('#include "a.h"', same, { headers = { ["a.h"] = '#include "cuda.h"' } })))
    assert.is_false((holds("", "defined(CUDA_VERSION)")))
  end)

  it("sees the macros of nvcc and of the host", function()
    for _, condition in ipairs {
      "defined(__NVCC__) && __GNUC__ >= 5",
      "__linux__ && unix && __GLIBC__ == 2",
      "defined(__x86_64__) != defined(__aarch64__)",
      "__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && BYTE_ORDER != BIG_ENDIAN",
      "__SIZEOF_POINTER__ == 8 && __WORDSIZE == 64",
    } do
      assert.same({ true, "" }, { holds("", condition) })
    end
  end)

  it("sees each limit of the C headers as the host's compiler does", function()
    local headers = includes "float.h inttypes.h limits.h math.h stdint.h stdio.h stdlib.h"
    local function host(arguments, input)
      return support.shell("cc -D_GNU_SOURCE -E -P " .. arguments .. " -", { input = input }).out
    end
    local names, lines = {}, { headers }
    for name in host("-dM", headers):gmatch "#define (%u[%u%d_]*) " do
      local family = name:match "^U?(%u+)"
      if
        (
          " CHAR SCHAR SHRT INT LONG LLONG INTMAX INTPTR SIZE SSIZE PTRDIFF WCHAR WINT FLT DBL LDBL"
          .. " EXIT RAND EOF M "
        ):find(" " .. family .. " ") and not name:find "WIDTH"
      then
        names[#names + 1] = name
      end
    end
    assert.is_true(#names > 100)
    local values = host("", headers .. "@" .. table.concat(names, " @")):match "@.*"
    for i, value in ipairs(support.list(#names, values:gmatch "@([^@]*)")) do
      lines[#lines + 1] = ("#ifndef %s\n#error %s\n"):format(names[i], names[i])
      -- Only an integer can be compared, and the "fast" types of 16 and 32 bits are narrower.
      if not value:find "[._]" and not names[i]:find "FAST[13]" then
        lines[#lines + 1] = ("#elif %s != (%s)\n#error %s\n"):format(
          names[i],
          value:gsub("\n", " "),
          names[i]
        )
      end
      lines[#lines + 1] = "#endif\n"
    end
    assert.equal("", cuda.compile(table.concat(lines)).log)
  end)

  it("gives a warning where it tests the version of a library that is ignored", function()
    local true_branch, log = holds(includes "cudnn.h" .. "\n", "CUDNN_MAJOR >= 7")
    assert.is_false(true_branch)
    support.contains(log, "<source>:5: warning", "CUDNN_MAJOR counts as undefined", "`defines`")
    local options = { defines = { CUDNN_MAJOR = 9 } }
    assert.same({ true, "" }, { holds(includes "cudnn.h", "CUDNN_MAJOR >= 7", options) })
  end)
end)

describe("the macros of nvcc", function()
  it("do not mislead the toolkit's headers, or a header that knows NVRTC", function()
    if not support.has_headers "cuda/std/limits" then
      pending "the toolkit's headers are not installed"
    end
    local own = "#if defined(__NVCC__) || !defined(__CUDACC_RTC__)\n#error\n#endif"
    local prefix = includes "cuda/std/limits cuda_fp16.h cooperative_groups.h own.h"
    local options = { headers = { ["own.h"] = own } }
    assert.is_true((holds(prefix, "__NVCC__ && __GNUC__ && __x86_64__ + __aarch64__", options)))
  end)

  it("leave a snippet its own names", function()
    local kernel = cuda.kernel [[
      enum State { BUSY, EOF };
      const float M_PIf = 3;
      __global__ void k(int *p) {
        int PATH_MAX = 30, unix;
        *p = PATH_MAX + (unix = 8) + M_PIf + EOF;
      }]]
    assert.equal(42, result(kernel))
  end)
end)

describe("a header of the host's", function()
  it("is ignored without a warning", function()
    local names = [[strings.h alloca.h dirent.h dlfcn.h fenv.h locale.h sched.h semaphore.h wchar.h
      sys/stat.h arpa/inet.h immintrin.h condition_variable cwchar future regex valarray variant]]
    assert.same({ true, "" }, { holds(includes(names), "1") })
  end)

  it("does not hide a file of that name in the working folder", function()
    local cwd = helper.files { ["values.h"] = "#define V 42" }
    local script = [[
      local out = { 0 }
      cuda.kernel '#include "values.h"\n__global__ void k(int *p) { *p = V; }'(out)
      print(out[1])]]
    assert.equal("42\n", support.output(script, { cwd = cwd }))
  end)
end)
