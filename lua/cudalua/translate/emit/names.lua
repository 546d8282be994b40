-- Keeps the user's names in the CUDA text, wherever C++ allows them.

local RESERVED = {}
for word in
  ([[alignas alignof and_eq asm assert atomicAdd atomicAnd atomicCAS atomicExch atomicMax atomicMin
  atomicOr atomicXor auto bitand bitor blockDim blockIdx bool case catch char char8_t char16_t
  char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr
  constinit continue decltype default delete double dynamic_cast enum errno explicit export extern
  float friend gridDim inline int linux long mutable namespace new noexcept not_eq nullptr offsetof
  operator or_eq printf private protected public register reinterpret_cast requires short signed
  sizeof static static_assert static_cast struct switch template this thread_local threadIdx throw
  try typedef typeid typename typeof union unix unsigned using virtual void volatile warpSize
  wchar_t xor xor_eq and break do else false for goto if not or return true while NULL defined
  abs acos asin atan2 ceil cos cosh exp fabs floor fmod log log10 log2 max min sin sinh sqrt tan tanh
  trunc ldexp
  lua Extra stdin stdout stderr int4 uint4 float4 tex1D tex2D tex3D]]):gmatch "[^ \n]+"
do
  RESERVED[word] = true
end

local RESERVED_STARTS = { "_", "[0-9]", "lua_", "Lua[0-9]", "ops_", "cuda" }

local LIKE_A_MACRO = "^[A-Z][A-Z0-9_][A-Z0-9_]"

local names = {}

---@param text string
---@return string # only ASCII letters, digits and single underscores
function names.identifier(text)
  return (text:gsub("[^A-Za-z0-9]+", "_"):gsub("(.)_$", "%1"):sub(1, 48))
end

local Scope = {}
Scope.__index = Scope

function names.new_scope()
  return setmetatable({ uses = {} }, Scope)
end

---A name as close to `wanted` as is still free.
function Scope:claim(wanted)
  local stem = names.identifier(wanted)
  for _, start in ipairs(RESERVED_STARTS) do
    stem = stem:find("^" .. start) and "v" .. stem or stem
  end
  stem = stem == "" and "v" or (RESERVED[stem] or stem:find(LIKE_A_MACRO)) and stem .. "_" or stem
  local name = stem
  while self.uses[name] do
    self.uses[stem] = self.uses[stem] + 1
    name = ("%s_%d"):format(stem:gsub("_$", ""), self.uses[stem])
  end
  self.uses[name] = 1
  return name
end

return names
