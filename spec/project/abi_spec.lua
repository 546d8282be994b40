-- The project declares the parts of NVIDIA's ABIs that it calls. One program prints all that those
-- declarations say, and must print the same when it is compiled with NVIDIA's header instead.
local support = require "spec.support"

local flags = support.shell("make -s print-flags").out:gsub("\n", "")

local function compile(source, options)
  local command = ("cc %s -Werror -x c - %s"):format(flags, options)
  return support.shell(command, { input = source, env = { LC_ALL = "C" } })
end

local function has_header(name)
  return flags:find "%-Isrc" and compile(("#include <%s>"):format(name), "-M").ok
end

local function output_of(source)
  local program = support.folder() .. "/program"
  local result = compile(source, ("-o %s && %s"):format(program, program))
  assert(result.ok, result.err)
  return result.out
end

-- The members of a struct's body, with those of inner structs and unions as paths: "res.array".
local function members(body)
  local flat = body:gsub("%a+ (%b{}) ([%w_]+);", function(inner, name)
    return table.concat(members(inner:sub(2, -2)), ";"):gsub("[^;]+", name .. ".%0") .. ";"
  end)
  local names = {}
  for name in flat:gsub("%b[]", ""):gmatch "([%w_.]+)[,;]" do
    names[#names + 1] = not name:find "unused" and name or nil
  end
  return names
end

-- The program's text, less the #include. It declares the functions and the plain types again, which
-- C allows only if they agree.
local function describing_program(header)
  local lines = { "#include <stddef.h>", "#include <stdio.h>", "#define TEXT(name) #name" }
  local prints = {}
  local function add(list, pattern, a, b)
    list[#list + 1] = pattern:gsub("@[ab]", { ["@a"] = a, ["@b"] = b })
  end
  local function number(expression)
    add(prints, 'printf("@a %lld\\n", (long long)(@a));', expression)
  end
  add(lines, "#define SYMBOL(name) puts(TEXT(name))")

  local text = header:gsub("/%*.-%*/", ""):gsub("#define (%u[%u_]+) [^\n]*", number)
  text = text:gsub("#[^\n]*", ""):gsub("typedef struct[%w_ ]*(%b{}) ([%w_]+);", function(body, name)
    number(("sizeof(%s)"):format(name))
    for _, member in ipairs(members(body:sub(2, -2))) do
      number(("offsetof(%s, %s)"):format(name, member))
      number(("sizeof((%s *)0)->%s"):format(name, member))
    end
    return ""
  end)
  for declaration in text:gmatch "%S[^;]*;" do
    if declaration:find "{" then
      for name in declaration:gmatch "([%w_]+) =" do
        number(name)
      end
    else
      add(lines, "@a", declaration)
      if not declaration:find "^typedef" then
        add(prints, "SYMBOL(@a);", declaration:match "([%w_]+)%(")
      end
    end
  end
  return ("%s\nint main(void) {\n%s\n}\n"):format(
    table.concat(lines, "\n"),
    table.concat(prints, "\n")
  )
end

local ZEROS = {
  ["cuda.h"] = "_SUCCESS",
  ["nvrtc.h"] = "_SUCCESS",
  ["nccl.h"] = "ncclSuccess",
  ["zip.h"] = "ZIP_SOURCE_OPEN",
}

describe("the project's own declarations", function()
  for theirs, ours in pairs {
    ["cuda.h"] = "base/cuda_abi.h",
    ["zip.h"] = "base/zip_abi.h",
    ["nccl.h"] = "runtime/vendor/nccl_abi.h",
    ["nvrtc.h"] = "compiler/nvrtc/nvrtc_abi.h",
  } do
    it("agree with " .. theirs, function()
      if not has_header(theirs) then
        return pending("it needs make, a C compiler and " .. theirs)
      end
      local program = describing_program(support.read("src/" .. ours))
      local expected = output_of(("#include <%s>\n%s"):format(theirs, program))
      assert.matches(ZEROS[theirs] .. " 0\n", expected)
      assert.equal(expected, output_of(('#include "%s"\n%s'):format(ours, program)))
    end)
  end
end)

-- The kinds of a function's parameters, from the text of a header.
local function parameter_kinds(text, name)
  local start = assert(text:find(name .. "(", 1, true), name .. " is not declared")
  local list = text:match("%b()", start)
  local kinds = {}
  for parameter in list:sub(2, -2):gmatch "[^,]+" do
    local type = parameter:match "^%s*([%w_]+)"
    assert(parameter:find "%*" or not (type == "float" or type == "double"), name)
    kinds[#kinds + 1] = parameter:find "const.*%*" and "const pointer"
      or parameter:find "%*" and "pointer"
      or (type == "cufftHandle" or text:find("*" .. type .. ";", 1, true)) and "handle"
      or "integer"
  end
  return kinds
end

local fitting_letters =
  { integer = "i", handle = "hHk", pointer = "rwbo", ["const pointer"] = "rb" }

local function check_signature(text, name, signature)
  local kinds, letters = parameter_kinds(text, name), signature:gsub("[Wa]", "")
  assert.equal(#kinds, #letters, name)
  for i, kind in ipairs(kinds) do
    local place = ("parameter %d of %s is %s"):format(i, name, kind)
    assert.truthy(fitting_letters[kind]:find(letters:sub(i, i)), place)
  end
end

describe("the declarations in Lua", function()
  for _, module in ipairs { "cublas", "cufft", "cusolver" } do
    local vendor = require("cudalua.vendor." .. module)
    local library = vendor.library
    local include = ("#include <%s>\n"):format(library.header)

    it("agree with " .. library.header, function()
      if not has_header(library.header) then
        return pending("it needs make, a C compiler and " .. library.header)
      end
      local text = compile(include, "-E -P").out:gsub("%* ", "*"):gsub(" %(", "(")
      for key in pairs(library.routines) do
        for dtype in pairs(library.letters or { float32 = "" }) do
          check_signature(text, library:declaration(key, dtype))
        end
      end
      for _, names in pairs(library.handles) do
        for i, name in ipairs(names) do
          check_signature(text, name, ({ "o", "h", "hh", module == "cublas" and "hwi" or "hw" })[i])
        end
      end
      local lines, types = { include }, require("cudalua.vendor.library").data_types
      local function claim(name, value)
        lines[#lines + 1] = ('_Static_assert(%s == %d, "%s");'):format(name, value, name)
      end
      for name, value in pairs(vendor.constants) do
        claim(name, value)
      end
      for value, name in pairs(library.statuses) do
        claim(name, value)
      end
      for dtype, value in pairs(types) do
        local bits = tonumber(dtype:match "%d+")
        local name = dtype:find "complex" and "C_" .. bits // 2 or "R_" .. bits
        claim("CUDA_" .. name .. (dtype == "bfloat16" and "BF" or "F"), value)
      end
      assert.equal("", compile(table.concat(lines, "\n"), "-fsyntax-only").err)
    end)
  end
end)

describe("cudalua.h", function()
  it("takes CUDA's handles, with cuda.h before it or after it", function()
    if not has_header "cuda.h" then
      return pending "it needs make, a C compiler and cuda.h"
    end
    local use = [[
      CUcontext f(struct lua_State *L, CUstream stream) {
        cudalua_setstream(L, stream);
        return cudalua_getcontext(L);
      }]]
    for first, second in pairs { cuda = "cudalua", cudalua = "cuda" } do
      local source = ("#include <%s.h>\n#include <%s.h>\n%s"):format(first, second, use)
      assert.equal("", compile(source, "-fsyntax-only").err)
    end
  end)
end)
