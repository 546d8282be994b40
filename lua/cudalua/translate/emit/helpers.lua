-- Stage 5, text: picks from src/kernels/ the definitions that translated code names, and no others.
local kernel_file = require("cudalua.core").ops.kernel_file

-- A file's definitions use only those of the files before it.
local FILES = {
  "abi.h",
  "dtypes.cuh",
  "complex.cuh",
  "errors.cuh",
  "philox.cuh",
  "lua_semantics.cuh",
  "lua_threads.cuh",
}

local NAME = "[A-Za-z_][A-Za-z0-9_]*"

-- The name of the struct, typedef or function that a paragraph defines, if it defines one.
local function defined_name(code)
  return code:match("struct (" .. NAME .. ") {")
    or code:match("^%s*typedef [^;]* (" .. NAME .. ");")
    or code:match("OPS_INLINE [^(]-(" .. NAME .. ")%(")
end

---@type { file: string, name: string, code: string, text: string }[]
local definitions = {}
for _, base_name in ipairs(FILES) do
  local file = "kernels/" .. base_name
  local source = kernel_file(file)
  local form = source:find("namespace ops", 1, true) and "namespace ops {\n%s\n}" or "%s"
  for text in (source .. "\n"):gmatch "(.-)\n\n" do
    local code = text:gsub("//[^\n]*", ""):gsub("/%*.-%*/", "")
    local name = defined_name(code)
    definitions[#definitions + 1] = name
      and { file = file, name = name, code = code, text = form:format(text) }
  end
end

---The definitions that `text` needs, as a list.
---@param text string
---@param may_include boolean? It joins an array operation, which includes the shared files.
---@return string[]
return function(text, may_include)
  local named, needed = {}, {}
  local function scan(code)
    for name in code:gmatch(NAME) do
      named[name] = true
    end
  end
  scan(text)
  for i = #definitions, 1, -1 do
    local definition = definitions[i]
    if named[definition.name] then
      scan(definition.code)
      local piece = may_include
          and not definition.file:find "lua_"
          and ('#include "%s"'):format(definition.file)
        or definition.text:gsub("OPS_INLINE", "__device__ __forceinline__")
      table.insert(needed, 1, piece)
    end
  end
  return needed
end
