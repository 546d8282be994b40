-- Every instruction that the emulator computes, as lines of PTX to run on edge values.
--
-- In a line, <x|y> stands for each alternative in turn, and T for each of the row's types. d is the
-- result; a, b, c and e are inputs. They have type T unless they name another, as in b:u32. There
-- are spare registers too (x and y of type T, r of 32 bits, predicates p and q), and 8 bytes of
-- global memory at `cell` and of shared memory at `slot`. A backslash is PTX's own bar.

---@class spec.Case
---@field code string
---@field type string
---@field bound spec.Bound? how far an approximate instruction may be off

---@class spec.Bound
---@field relative number?
---@field absolute number?
---@field up_to number? the largest input for which there is a promise

local families = {} ---@type { name: string, [integer]: spec.Case }[]

local function family(name)
  families[#families + 1] = { name = name }
end

local function add(types, line, bound)
  local before, choices, after = line:match "^(.-)<(.-)>(.*)$"
  if choices then
    for choice in (choices .. "|"):gmatch "(.-)|" do
      add(types, before .. choice .. after, bound)
    end
    return
  end
  for type in types:gmatch "%S+" do
    local code = line:gsub("%f[%w]T%f[%W]", type)
    table.insert(families[#families], { code = code, type = type, bound = bound })
  end
end

local INTEGERS, BITS = "u16 s16 u32 s32 u64 s64", "b16 b32 b64"
local LONG_INTEGERS, WORDS = "u32 s32 u64 s64", "u32 s32"
local HALVES, BFLOATS = "f16 f16x2", "bf16 bf16x2"

family "integer arithmetic"
add(INTEGERS, "<add|sub|mul.lo|mul.hi|min|max|div|rem>.T d, a, b")
add(INTEGERS, "<mad.lo|mad.hi|sad>.T d, a, b, c")
add("s16 s32 s64", "<abs|neg>.T d, a")
add("s32", "<add|sub>.sat.T d, a, b")
add("s32", "<mad|mad24>.hi.sat.T d, a, b, c")
for narrow, wide in ("u16 u32 s16 s32 u32 u64 s32 s64"):gmatch "(%S+) (%S+)" do
  add(narrow, ("mul.wide.T d:%s, a, b"):format(wide))
  add(narrow, ("mad.wide.T d:%s, a, b, c:%s"):format(wide, wide))
end
add("u16 s16", "mul.lo.T x, a, c; <div|min|mul.hi>.T d, x, b")
add("u16 s16", "add.T x, a, b; shr.T d, x, 3")
add("u16 s16", "sub.T x, a, b; setp.<eq|lt>.T d:pred, x, c")
add(WORDS, "mul24.<lo|hi>.T d, a, b")
add(WORDS, "mad24.<lo|hi>.T d, a, b, c")
add(WORDS, "<dp4a|dp2a.lo|dp2a.hi>.<u32|s32>.T d, a, b, c")
add(WORDS, "vabsdiff<2|4>.T.T.T<|.add> d, a, b, c")
add(LONG_INTEGERS, "add.cc.T x, a, b; addc.T d, c, e")
add(LONG_INTEGERS, "sub.cc.T x, a, b; subc.T d, c, e")
add(LONG_INTEGERS, "add.cc.T x, c, e; addc.cc.T y, a, b; addc.T d, y, 0")
add(LONG_INTEGERS, "sub.cc.T x, c, e; subc.cc.T y, a, b; subc.T d, y, 0")
add(LONG_INTEGERS, "mad.<lo|hi>.cc.T x, a, b, c; madc.<lo|hi>.cc.T y, a, b, e; addc.T d, x, y")

family "logic and bit fields"
add(BITS .. " pred", "<and|or|xor>.T d, a, b")
add(BITS .. " pred", "<not|mov>.T d, a")
add(BITS, "cnot.T d, a")
add(BITS, "shl.T d, a, b:u32")
add(BITS .. " " .. INTEGERS, "shr.T d, a, b:u32")
add(BITS .. " f32 f64", "selp.T d, a, b, c:pred")
add("b32", "lop3.T d, a, b, c, <0x96|0xE8|0x1B|0xCA>")
add("b32", "shf.<l|r>.<clamp|wrap>.T d, a, c, b")
add("b32", "prmt.T<|.f4e|.b4e|.rc8|.ecl|.ecr|.rc16> d, a, b, c")
add("b32", "bmsk.<clamp|wrap>.T d, a, b")
add("b32", "and.T x, b, 31; rem.s32 y, c, 33; fns.T d, a, x, y")
add(WORDS, "szext.<clamp|wrap>.T d, a, b")
add("b32 b64", "<popc|clz>.T d:u32, a")
add("b32 b64", "brev.T d, a")
add("b32 b64", "bfi.T d, c, e, a:u8, b:u8")
add(LONG_INTEGERS, "bfind<|.shiftamt>.T d:u32, a")
add(LONG_INTEGERS, "bfe.T d, c, a:u8, b:u8")
add("b16", "mov.b32 d:b32, {a, b}")
add("b16", "mov.b64 d:b64, {a, b, c, e}")
add("b32", "mov.b64 d:b64, {a, b}")
add("b16", "mov.b32 <{d, x}|{x, d}>, a:b32")
add("b32", "mov.b64 <{d, x}|{x, d}>, a:b64")

family "float arithmetic"
local ROUNDED = "<rn|rz|rm|rp>"
add("f32", "<add|sub|mul>." .. ROUNDED .. "<|.ftz><|.sat>.T d, a, b")
add("f32", "<fma|mad>." .. ROUNDED .. "<|.ftz><|.sat>.T d, a, b, c")
add("f32", "div." .. ROUNDED .. "<|.ftz>.T d, a, b")
add("f32", "<rcp|sqrt>." .. ROUNDED .. "<|.ftz>.T d, a")
add("f64", "<add|sub|mul|div>." .. ROUNDED .. ".T d, a, b")
add("f64", "fma." .. ROUNDED .. ".T d, a, b, c")
add("f64", "<rcp|sqrt>." .. ROUNDED .. ".T d, a")
add("f32 f64", "<add|sub|mul|copysign>.T d, a, b")
add("f32 f64", "mul.rn.T x, a, b; neg.T y, x; fma.rn.T d, a, b, y")
add("f32 " .. HALVES, "<abs|neg><|.ftz>.T d, a")
add("f32 " .. HALVES, "<min|max><|.ftz><|.NaN>.T d, a, b")
add("f64 " .. BFLOATS, "<abs|neg>.T d, a")
add("f64", "<min|max>.T d, a, b")
add(BFLOATS, "<min|max><|.NaN>.T d, a, b")
add(HALVES, "<add|sub|mul>.rn<|.ftz><|.sat>.T d, a, b")
add(HALVES, "fma.rn<|.ftz><|.sat|.relu>.T d, a, b, c")
add(BFLOATS, "fma.rn<|.relu>.T d, a, b, c")

-- The bounds are those of the PTX manual. One unit in the last place is at most 2^-23 in float32.
family "approximations"
add("f32", "div.<approx|full><|.ftz>.T d, a, b", { relative = 2 ^ -22 })
add("f32", "<rcp|sqrt>.approx<|.ftz>.T d, a", { relative = 2 ^ -23 })
add("f32", "rsqrt.approx<|.ftz>.T d, a", { relative = 2 ^ -22.9 })
add("f32", "<sin|cos>.approx<|.ftz>.T d, a", { absolute = 2 ^ -20.5, up_to = 2 * math.pi })
add("f32", "lg2.approx<|.ftz>.T d, a", { absolute = 2 ^ -22, relative = 2 ^ -22 })
add("f32", "ex2.approx<|.ftz>.T d, a", { relative = 2 ^ -22 })
add("f32", "tanh.approx.T d, a", { relative = 2 ^ -11 })
add("f64", "rsqrt.approx.T d, a", { relative = 2 ^ -52 })
add("f64", "<rcp|rsqrt>.approx.ftz.T d, a", { relative = 2 ^ -19 })
add(HALVES, "ex2.approx.T d, a", { relative = 2 ^ -9.9 })
add(HALVES, "tanh.approx.T d, a", { absolute = 2 ^ -10.987 })

family "comparisons"
local ORDERS = "<eq|ne|lt|le|gt|ge>"
local FLOAT_ORDERS = "<eq|ne|lt|le|gt|ge|equ|neu|ltu|leu|gtu|geu|num|nan>"
add(BITS, "setp.<eq|ne>.T d:pred, a, b")
add(INTEGERS, "setp." .. ORDERS .. ".T d:pred, a, b")
add("u16 u32 u64", "setp.<lo|ls|hi|hs>.T d:pred, a, b")
add("f16 f32 f64", "setp." .. FLOAT_ORDERS .. ".T d:pred, a, b")
add("f16 f32", "setp.<eq|lt|geu>.ftz.T d:pred, a, b")
add("s32 f32", "setp.lt.<and|or|xor>.T d:pred, a, b, <|!>c:pred")
add("s32 f32 f16x2", "setp.<lt|ne>.T p\\d:pred, a, b")
add("s32 u64 f32 f64", "set.<eq|lt>.u32.T d:u32, a, b")
add("s32 f32", "set.ge.xor.f32.T d:f32, a, b, c:pred")
add("f16 f16x2 f32", "set." .. FLOAT_ORDERS .. ".T.T d, a, b")
add("f16x2", "set.<eq|ltu>.u32.T d:u32, a, b")
add("b32 b64", "slct.T.s32 d, b, c, a:s32")
add("b32", "slct<|.ftz>.T.f32 d, b, c, a:f32")
add("f32 f64", "testp.<finite|infinite|number|notanumber|normal|subnormal>.T d:pred, a")

family "conversions"
local ALL_INTEGERS, WHOLE = "u8 s8 " .. INTEGERS, "<rni|rzi|rmi|rpi>"
local function range(type)
  local bits = tonumber(type:sub(2)) - (type:find "s" and 1 or 0)
  return type:find "s" and -2 ^ bits or 0, 2 ^ bits
end
for from in ALL_INTEGERS:gmatch "%S+" do
  for to in ALL_INTEGERS:gmatch "%S+" do
    local low, high = range(from)
    local least, most = range(to)
    local can_overflow = low < least or high > most
    add(to, ("cvt%s.T.%s d, a:%s"):format(can_overflow and "<|.sat>" or "", from, from))
  end
  add("f16 f32 f64", ("cvt.%s.T.%s d, a:%s"):format(ROUNDED, from, from))
  add("f16 f32 f64", ("cvt.%s.%s.T d:%s, a"):format(WHOLE, from, from))
  add("f32", ("cvt.<rmi|rpi>.ftz.%s.T d:%s, a"):format(from, from))
end
add("f16 f32 f64", "cvt." .. WHOLE .. ".T.T d, a")
add("s32 s64", "cvt.T.<s8|u8|s16|u16|s32|u32> d, a")
add("f16 f32 f64", "cvt.sat.T.T d, a")
add("f32", "cvt<|.rmi|.rpi>.ftz.T.T d, a")
add("f32", "cvt." .. ROUNDED .. "<|.ftz><|.sat>.T.f64 d, a:f64")
add("f32 f64", "cvt." .. ROUNDED .. "<|.sat>.f16.T d:f16, a")
add("f32 f64", "cvt.T.f16 d, a:f16")
add("f32", "cvt.T.bf16 d, a:bf16")
add("f32", "cvt<|.ftz>.f64.T d:f64, a")
add("f16 bf16", "cvt.<rn|rz><|.relu>.T.f32 d, a:f32")
add("f16x2 bf16x2", "cvt.<rn|rz><|.relu>.T.f32 d, a:f32, b:f32")
add("f32", "cvt.rna.tf32.T d, a")

family "memory and atomics"
for space, place in ("global cell shared slot"):gmatch "(%S+) (%S+)" do
  local function at(line)
    return (line:gsub("SPACE", space):gsub("PLACE", "[" .. place .. "]"))
  end
  add("b32 b64", at "st.SPACE.b64 PLACE, a:b64; ld.SPACE.<u8|s8|u16|s16|u32|s32> d, PLACE")
  add("b64", at "st.SPACE.T PLACE, a; st.SPACE.<u8|u16|u32> PLACE, b; ld.SPACE.T d, PLACE")
  add("b32", at "st.SPACE.v2.T PLACE, {a, b}; ld.SPACE.b64 d:b64, PLACE")
  add("b16", at "st.SPACE.v4.T PLACE, {a, b, c, e}; ld.SPACE.v2.b32 {r, d:b32}, PLACE")
  local function atomic(types, operation, operands)
    for type in types:gmatch "%S+" do
      local bits = type:find "x2" and "b32" or "b" .. type:match "%d+"
      local store = ("st.SPACE.%s PLACE, a; "):format(bits)
      local load = ("; ld.SPACE.%s d, PLACE"):format(bits)
      local update = ("SPACE.%s.T %%sPLACE, %s"):format(operation, operands or "b")
      add(type, at(store .. "atom." .. update:format "d, "))
      add(type, at(store .. "atom." .. update:format "x, " .. load))
      if not operation:find "cas" and not operation:find "exch" then
        add(type, at(store .. "red." .. update:format "" .. load))
      end
    end
  end
  atomic("u32 s32 u64 f32 f64", "add")
  atomic(HALVES, "add.noftz")
  atomic(LONG_INTEGERS, "<min|max>")
  atomic("u32", "<inc|dec>")
  atomic("b32 b64", "<and|or|xor>")
  atomic("b32 b64", "exch")
  atomic(BITS, "cas", "b, c")
end

family "warp operations"
add("b32", "shfl.sync.<up|down|bfly|idx>.T d, a, b, <0|31|0x1000|0x101F|0x1C1F|0x1807>, -1")
add("b32", "shfl.sync.<up|down|bfly|idx>.T x\\d:pred, a, b, c, -1")
add("pred", "vote.sync.<all|any|uni>.T d, <a|!b>, -1")
add("pred", "vote.sync.ballot.b32 d:b32, <a|!b>, -1")
add("b32 b64", "match.any.sync.T d:b32, <a|b|c>, -1")
add("b32 b64", "match.all.sync.T <d:b32|r\\d:pred>, b, -1")
add(WORDS, "redux.sync.<add|min|max>.T d, a, -1")
add("b32", "redux.sync.<and|or|xor>.T d, c, -1")
local SOME = "mov.b32 d, 0; vote.sync.ballot.b32 r, c:pred, -1; @c "
add("b32", SOME .. "<redux.sync.xor|match.any.sync>.T d, a, r")
add("b32", SOME .. "vote.sync.ballot.T d, a:pred, r")
add("b32", "mov.T d, %<laneid|lanemask_eq|lanemask_lt|lanemask_le|lanemask_gt|lanemask_ge>")
add("u32", "bar.red.popc.T d, 0, a:pred")
add("pred", "bar.red.<and|or>.T d, 0, b")

return families
