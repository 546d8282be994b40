-- Every operation of the typed form, by name. A node holds no C++: it is its `op`, its `type`, its
-- operands, and where that is not enough, a `dtype` and a `detail` such as an axis. So a pass can
-- fold, compare or differentiate nodes by name alone.

---In `c`, $1, $2, ... stand for the operands, $type for the node's C++ type, $dtype and $detail for
---those fields, and $word for the type in which CUDA's atomic functions take that dtype.
---@class cudalua.translate.Operation
---@field c string? its C++. Without it, a writer of emit/ chooses one by types and ranges.
---@field integer string? its C++ where it gives an integer, if that differs
---@field library boolean? its C++ is that of the array library's function of this name
---@field takes_complex boolean? for complex operands, it is that function in any case
---@field fold function? computes it on Lua numbers
---@field effect boolean? it is never removed or moved
---@field reads boolean? it is not moved past an effect
---@field writes boolean? it changes the memory that its first operand points to
---@field structure boolean? it is part of the function's structure, and is no expression

local STRUCTURE = { structure = true }

local function effect(c)
  return { c = c, effect = true }
end

local function atomic(integer, float)
  return { integer = "($type)" .. integer, c = float, effect = true, writes = true }
end

-- stylua: ignore
---@type table<string, cudalua.translate.Operation>
local operations = {
  constant = {}, parameter = STRUCTURE, argument = STRUCTURE, shared = STRUCTURE, phi = STRUCTURE,
  check = STRUCTURE,
  guard = { structure = true, effect = true },
  result = { structure = true, effect = true },

  -- Lua's operators
  add = { fold = function(x, y) return x + y end },
  sub = { fold = function(x, y) return x - y end },
  mul = { fold = function(x, y) return x * y end },
  div = { fold = function(x, y) return x / y end },
  pow = { fold = function(x, y) return x ^ y end, library = true },
  idiv = { fold = function(x, y) return x // y end },
  mod = { fold = function(x, y) return x % y end },
  band = { fold = function(x, y) return x & y end },
  bor = { fold = function(x, y) return x | y end },
  bxor = { fold = function(x, y) return x ~ y end },
  shl = { fold = function(x, y) return x << y end },
  shr = { fold = function(x, y) return x >> y end },
  neg = { fold = function(x) return -x end },
  bnot = { fold = function(x) return ~x end },
  eq = { fold = function(x, y) return x == y end },
  lt = { fold = function(x, y) return x < y end },
  le = { fold = function(x, y) return x <= y end },
  ["not"] = {}, ["and"] = {}, ["or"] = {}, select = {},

  -- Conversions, and the tests that come before them
  convert = {}, wrap = {}, fits = {},
  is_whole = { c = "lua_is_integer($1)" },
  to_integer = { c = "(long long)$1" },
  saturate = { c = "($type)ops::saturate<$dtype>($1)" },
  clip = { c = "lua_clip($1)" },
  round_to = { c = "ops::round_to<$dtype>($1)" },
  stays_finite = { c = "lua_stays_finite($1, $2)" },

  -- The words of a list of integers and floats
  box = { c = "lua_box($1, $2, $3)" },
  unbox = { c = "lua_unbox($1)" },
  unbox_integer = { c = "lua_unbox_integer($1)" },
  boxes_integer = { c = "lua_boxes_integer($1)" },

  -- Numeric `for`
  continues = {}, advance = {}, turns = {}, count_down = {},

  -- Memory
  within = {}, offset = {}, address = {}, byte_address = {}, member = {},
  clear = effect "lua_clear($1)",
  load = { reads = true },
  store = { effect = true, writes = true },
  atomic_add = atomic("atomicAdd(($word *)$1, ($word)$2)", "lua_atomic_add($1, $2)"),
  atomic_min = atomic("atomicMin($1, ($dtype)$2)", "lua_atomic_extreme<-1>($1, $2)"),
  atomic_max = atomic("atomicMax($1, ($dtype)$2)", "lua_atomic_extreme<1>($1, $2)"),
  atomic_band = atomic "atomicAnd(($word *)$1, ($word)$2)",
  atomic_bor = atomic "atomicOr(($word *)$1, ($word)$2)",
  atomic_bxor = atomic "atomicXor(($word *)$1, ($word)$2)",
  atomic_exchange = atomic("atomicExch(($word *)$1, ($word)$2)", "lua_atomic_exchange($1, $2)"),
  atomic_cas = atomic("atomicCAS(($word *)$1, ($word)$2, ($word)$3)", "lua_atomic_cas($1, $2, $3)"),
  texel = {}, field = {},

  -- The stack of a recursion. A `save` is kept only for the sake of its `restore`.
  push = effect "lua_depth++",
  pop = effect "--lua_depth",
  save = { effect = true },
  restore = { reads = true },
  lost = STRUCTURE, -- the offset of an element that a recursive call may have replaced

  -- Lua's library, where the array library has no such function
  min = { fold = math.min }, max = { fold = math.max }, abs = { fold = math.abs },
  atan2 = { c = "atan2($1, $2)", fold = math.atan },
  log_base = { c = "lua_log($1, $2)", fold = math.log },
  fmod = { c = "fmod($1, $2)", integer = "lua_remainder($1, $2)", fold = math.fmod },
  fraction = { c = "lua_fraction($1)" },
  exponent = { c = "lua_exponent($1)" },
  ldexp = { c = "ldexp($1, (int)$2)" },
  ult = { c = "(unsigned long long)$1 < (unsigned long long)$2", fold = math.ult },
  random_float = effect "lua_random_float<$type>(lua_random)",
  random_normal = effect "lua_random_normal<$type>(lua_random)",
  random_bits = effect "(long long)lua_random_bits(lua_random)",
  random_integer = effect "($type)lua_random_integer(lua_random, $1, $2)",
  print = effect(),

  -- Threads
  threadIdx = { c = "(int)threadIdx.$detail" },
  blockIdx = { c = "(int)blockIdx.$detail" },
  blockDim = { c = "(int)blockDim.$detail" },
  gridDim = { c = "(int)gridDim.$detail" },
  index = { c = "($type)blockIdx.$detail * (int)blockDim.$detail + (int)threadIdx.$detail + 1" },
  flat_index = { c = "(long long)blockIdx.x * blockDim.x + threadIdx.x" },

  -- Warps and blocks. The `detail` of some numbers the call, which tells it from the others.
  syncthreads = effect "__syncthreads()",
  warp_agrees = effect "lua_warp_agrees($detail)",
  barrier_agrees = effect "!__syncthreads_count(false)",
  block_agrees = effect "lua_block_agrees($detail)",
  ballot = effect "(long long)__ballot_sync(~0u, $1)",
  shuffle = effect "lua_shuffle<$type>($1, $2)",
  shuffle_down = effect "lua_shuffle<$type>($1, lua_lane() + $2)",
  shuffle_up = effect "lua_shuffle<$type>($1, lua_lane() - $2)",
  shuffle_xor = effect "lua_shuffle<$type>($1, lua_lane() ^ $2)",
  warp_sum = effect "lua_warp_fold<lua_Sum, false, $type>($1)",
  warp_min = effect "lua_warp_fold<lua_Least, false, $type>($1)",
  warp_max = effect "lua_warp_fold<lua_Greatest, false, $type>($1)",
  block_sum = effect "lua_block_fold<lua_Sum, false, $type>($1, $detail)",
  block_min = effect "lua_block_fold<lua_Least, false, $type>($1, $detail)",
  block_max = effect "lua_block_fold<lua_Greatest, false, $type>($1, $detail)",
  block_cumsum = effect "lua_block_fold<lua_Sum, true, $type>($1, $detail)",
}

-- The array library's functions. Those that are one call of CUDA's are written as that call.
for name, entry in pairs(require "cudalua.ops.functions") do
  local is_call = entry.code == name .. "(x)" and entry.rule ~= "test"
  operations[name] = operations[name]
    or { c = is_call and name .. "($1)" or nil, library = not is_call, fold = entry.host }
  operations[name].takes_complex = entry.complex ~= nil
end

return operations
