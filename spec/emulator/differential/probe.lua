-- Runs cases of the catalogue on this process's backend.
local cuda = require "cudalua"
local inputs = require "spec.emulator.differential.inputs"
local support = require "spec.support"

local probe = {}

local BLOCK, CASES_PER_KERNEL = 64, 40
local POSITIONS = { a = 1, b = 2, c = 3, e = 4 }

---The operands that a case names, each with its type, and its code as plain PTX.
---@param case spec.Case
---@return table<string, string> types
---@return string code
function probe.operands(case)
  local types = {}
  local code = case.code:gsub("%f[%w.%%]([a-e])%f[%W](:?%w*)", function(name, type)
    types[name] = types[name] or type ~= "" and type:sub(2) or case.type
    return name
  end)
  return types, (code:gsub("\\", "|"))
end

-- A byte is held in a 32-bit register, and a 16-bit float in an untyped one.
local function register_type(type)
  if type == "pred" then
    return type
  end
  local bits = type:match "%d+"
  return (bits == "8" or type:find "x2") and "b32" or "b" .. bits
end

local function case_ptx(case, index, offset_of)
  local types, code = probe.operands(case)
  local lines = { ("{ .reg .%s x, y;"):format(register_type(case.type)) }
  local function put(...)
    lines[#lines + 1] = string.format(...)
  end
  for name in ("abcde"):gmatch "." do
    local type, position = types[name], POSITIONS[name]
    local register = type and register_type(type)
    if type then
      put(".reg .%s %s;", register, name)
    end
    if type == "pred" and position then
      put("ld.global.b32 r, [from+%d]; and.b32 r, r, 1;", offset_of(type, position))
      put("setp.ne.b32 %s, r, 0;", name)
    elseif type and position then
      local loaded = type:find "8" and type or register
      put("ld.global.%s %s, [from+%d];", loaded, name, offset_of(type, position))
    end
  end
  put("%s;", code)
  local place = (index - 1) * inputs.count * 8
  if types.d == "pred" then
    put("selp.b32 r, 1, 0, d; st.global.b32 [to+%d], r; }", place)
  else
    put("st.global.%s [to+%d], d; }", register_type(types.d), place)
  end
  return table.concat(lines, "\n")
end

local KERNEL = [[
.visible .entry probe%d(.param .u64 inputs, .param .u64 results, .param .u64 cells) {
.reg .b64 from, to, cell, offset; .reg .b32 slot, r, thread, block; .reg .pred p, q;
.shared .align 8 .b8 slots[BLOCK_BYTES];
mov.b32 thread, %%tid.x; mov.b32 block, %%ctaid.x; mov.b32 r, %%ntid.x;
mad.lo.u32 r, block, r, thread; mul.wide.u32 offset, r, 8;
ld.param.u64 from, [inputs]; cvta.to.global.u64 from, from; add.u64 from, from, offset;
ld.param.u64 to, [results]; cvta.to.global.u64 to, to; add.u64 to, to, offset;
ld.param.u64 cell, [cells]; cvta.to.global.u64 cell, cell; add.u64 cell, cell, offset;
mov.u32 slot, slots; mad.lo.u32 slot, thread, 8, slot;
%s
ret;
}]]

---@param cases spec.Case[]
---@return string ptx
---@return integer[][] columns
function probe.ptx(cases)
  local columns, offsets = {}, {}
  local function offset_of(type, position)
    local column = inputs.column(type, position)
    if not offsets[column] then
      offsets[column] = #columns * inputs.count * 8
      columns[#columns + 1] = column
    end
    return offsets[column]
  end
  local parts = { ".version 8.0\n.target sm_80\n.address_size 64" }
  for first = 1, #cases, CASES_PER_KERNEL do
    local body = {}
    for i = first, math.min(first + CASES_PER_KERNEL - 1, #cases) do
      body[#body + 1] = case_ptx(cases[i], i, offset_of)
    end
    parts[#parts + 1] = KERNEL:gsub("BLOCK_BYTES", BLOCK * 8)
      :format(first, table.concat(body, "\n"))
  end
  return table.concat(parts, "\n"), columns
end

---The result of each case in each thread, as 8 bytes.
---@param cases spec.Case[]
---@return string
function probe.run(cases)
  local ptx, columns = probe.ptx(cases)
  local module = cuda.load(support.write(support.folder() .. "/probe.ptx", ptx))
  local operands <close> = cuda.array(columns, "int64")
  local results <close> = cuda.zeros(#cases * inputs.count, "int64")
  local cells <close> = cuda.empty(inputs.count, "int64")
  for first = 1, #cases, CASES_PER_KERNEL do
    local kernel = module:kernel("probe" .. first, "void *, void *, void *")
    kernel:with { grid = inputs.count // BLOCK, block = BLOCK }(operands, results, cells)
  end
  return results:tobytes()
end

---Which NaN comes out in float64 depends on how the GPU's assembler orders the operands, and IEEE
---754 leaves it open, so those are all given as one.
---@param word integer
---@return integer
function probe.with_one_nan(word)
  return word & math.maxinteger > 0x7FF0000000000000 and 0x7FF8000000000000 or word
end

---One case's results.
---@param results string
---@param cases spec.Case[]
---@param index integer
---@return integer[]
function probe.column(results, cases, index)
  local start = (index - 1) * inputs.count * 8 + 1
  local words = { ("<" .. ("i8"):rep(inputs.count)):unpack(results, start) }
  words[#words] = nil
  if probe.operands(cases[index]).d == "f64" then
    for i, word in ipairs(words) do
      words[i] = probe.with_one_nan(word)
    end
  end
  return words
end

---@param words integer[]
---@return string
function probe.digest(words)
  local hash = 0
  for i = 1, #words do
    hash = (hash ~ words[i] ~ hash >> 31) * 0x2545F4914F6CDD1D + i
  end
  return ("%08x"):format(hash >> 32)
end

return probe
