-- The instructions of the tensor cores, each run by whole warps on seeded operands.
--
-- Each warp is one trial. It has a page of input at `from` and a page of output at `to`. A product
-- loads its registers straight from the page, so its result shows both the arithmetic and which
-- lane holds which element.
local cuda = require "cudalua"
local inputs = require "spec.emulator.differential.inputs"
local probe = require "spec.emulator.differential.probe"
local support = require "spec.support"

local matrices = { page = 4096 }

---@class spec.MatrixCase
---@field code string the instruction, without operands
---@field body string PTX that runs it
---@field types string[] of the four quarters of the input page
---@field trials integer

local families = {} ---@type { name: string, [integer]: spec.MatrixCase }[]
matrices.families = families

local function family(name)
  families[#families + 1] = { name = name }
end

local function add(code, body, types, trials)
  local case = { code = code, body = body:gsub("CODE", code), types = types, trials = trials }
  table.insert(families[#families], case)
end

local BITS = { s8 = 8, u8 = 8, f16 = 16, bf16 = 16, tf32 = 32, f32 = 32, s32 = 32, f64 = 64 }
local NOISE = { "b32", "b32", "b32", "b32" }

---A fragment in registers of its own: their list, and PTX to declare, load and store them.
local function fragment(name, type, elements, quarter)
  local bits = math.max(BITS[type], 32)
  local count = elements * BITS[type] // bits
  local function each(form, separator)
    local parts = support.list(count, function(i)
      local register, offset = name .. i - 1, quarter * 1024 + (i - 1) * bits // 8
      return (form:gsub("%u+", { R = register, BITS = bits, OFFSET = offset }))
    end)
    return table.concat(parts, separator)
  end
  return {
    list = "{" .. each("R", ", ") .. "}",
    declare = each(".reg .bBITS R;", " "),
    load = each(".reg .bBITS R; ld.global.bBITS R, [mine+OFFSET];", " "),
    store = each("st.global.bBITS [out+OFFSET], R;", " "),
  }
end

local function product(code, types, input_elements, elements)
  local a = fragment("a", types[1], input_elements[1], 0)
  local b = fragment("b", types[2], input_elements[2], 1)
  local c, d = fragment("c", types[3], elements, 2), fragment("d", types[4], elements, 0)
  local call = ("CODE %s, %s, %s, %s;"):format(d.list, a.list, b.list, c.list)
  add(code, a.load .. b.load .. c.load .. d.declare .. call .. d.store, types, 48)
end

local function extents(shape)
  local m, n, k = shape:match "m(%d+)n(%d+)k(%d+)"
  return tonumber(m), tonumber(n), tonumber(k)
end

local function words(text)
  return text:gmatch "%S+"
end

local LAYOUTS = "row.row row.col col.row col.col"

family "mma"
-- Shapes, then the types of d, a, b and c.
for _, row in ipairs {
  { "m8n8k4", "f16.f16.f16.f16 f32.f16.f16.f16 f32.f16.f16.f32", LAYOUTS },
  { "m16n8k8 m16n8k16", "f16.f16.f16.f16 f32.f16.f16.f32 f32.bf16.bf16.f32" },
  { "m16n8k4 m16n8k8", "f32.tf32.tf32.f32" },
  { "m8n8k4", "f64.f64.f64.f64" },
  { "m8n8k16 m16n8k16 m16n8k32", "s32.s8.s8.s32 s32.u8.s8.s32 satfinite.s32.s8.u8.s32" },
} do
  for shape in words(row[1]) do
    for types in words(row[2]) do
      for layouts in words(row[3] or "row.col") do
        local m, n, k = extents(shape)
        local d, a, b, c = types:match "(%w+)%.(%w+)%.(%w+)%.(%w+)$"
        local lanes = row[3] and 8 or 32
        local code = ("mma.sync.aligned.%s.%s.%s"):format(shape, layouts, types)
        product(code, { a, b, c, d }, { m * k // lanes, k * n // lanes }, m * n // lanes)
      end
    end
  end
end

-- A float16 operand of wmma always has 16 elements in a lane, so some of them are copies.
local function wmma_elements(type, size, is_operand)
  return is_operand and type == "f16" and 16 or size // 32
end

local SHAPES = "m16n16k16 m8n32k16 m32n8k16"

family "wmma.mma"
for _, row in ipairs {
  { SHAPES, "f16.f16 f32.f16 f16.f32 f32.f32 f32.bf16.bf16.f32" },
  { SHAPES, "s32.s8.s8.s32 s32.u8.u8.s32.satfinite" },
  { "m16n16k8", "f32.tf32.tf32.f32" },
  { "m8n8k4", "f64.f64.f64.f64" },
} do
  for shape in words(row[1]) do
    for types in words(row[2]) do
      for layouts in words(LAYOUTS) do
        local m, n, k = extents(shape)
        local d, a, _, c = types:match "^(%w+)%.(%w+)%.(%w+)%.(%w+)"
        if not d then
          a, d, c = "f16", types:match "(%w+)%.(%w+)"
        end
        local code = ("wmma.mma.sync.aligned.%s.%s.%s"):format(layouts, shape, types)
        local counts = { wmma_elements(a, m * k, true), wmma_elements(a, k * n, true) }
        product(code, { a, a, c, d }, counts, m * n // 32)
      end
    end
  end
end

local function transfer(shape, role, layout, type)
  local m, n, k = extents(shape)
  local rows, columns = role == "b" and k or m, role == "a" and k or n
  local stride = (layout == "row" and columns or rows) + 256 // BITS[type]
  local x = fragment("x", type, wmma_elements(type, rows * columns, role < "c"), 0)
  local suffix = ("%s.sync.aligned.%s.%s.global.%s"):format(role, layout, shape, type)
  if role == "d" then
    add("wmma.store." .. suffix, ("%s CODE [to], %s, %d;"):format(x.load, x.list, stride), NOISE, 3)
  else
    local body = ("%s CODE %s, [from], %d; %s"):format(x.declare, x.list, stride, x.store)
    add("wmma.load." .. suffix, body, NOISE, 3)
  end
end

family "wmma.load and wmma.store"
for _, row in ipairs {
  { SHAPES, "f16 bf16 s8", "f16 f32 s32" },
  { "m16n16k8", "tf32", "f32" },
  { "m8n8k4", "f64", "f64" },
} do
  for shape in words(row[1]) do
    for role in words "a b c d" do
      for type in words(role < "c" and row[2] or row[3]) do
        transfer(shape, role, "row", type)
        transfer(shape, role, "col", type)
      end
    end
  end
end

-- Each lane has a `slot` of 16 bytes in shared memory, and names another lane's as its `row`.
local FILL = [[.reg .b32 w<4>; ld.global.v4.b32 {w0, w1, w2, w3}, [mine+1024];
st.shared.v4.b32 [slot], {w0, w1, w2, w3}; bar.warp.sync -1;]]
local DRAIN = [[bar.warp.sync -1; ld.shared.v4.b32 {w0, w1, w2, w3}, [slot];
st.global.v4.b32 [out], {w0, w1, w2, w3};]]

family "ldmatrix, stmatrix and movmatrix"
for _, count in ipairs { 1, 2, 4 } do
  for form in words "shared trans.shared" do
    local x = fragment("x", "f16", 2 * count, 0)
    local suffix = (".sync.aligned.m8n8.x%d.%s.b16"):format(count, form)
    local load = ("%s CODE %s, [row]; %s"):format(x.declare, x.list, x.store)
    add("ldmatrix" .. suffix, FILL .. load, NOISE, 3)
    add("stmatrix" .. suffix, FILL .. x.load .. "CODE [row], " .. x.list .. ";" .. DRAIN, NOISE, 3)
  end
end
local moved = fragment("x", "f16", 2, 0)
add("movmatrix.sync.aligned.m8n8.trans.b16", moved.load .. "CODE x0, x0;" .. moved.store, NOISE, 3)

local KERNEL = [[
.visible .entry probe%d(.param .u64 inputs, .param .u64 results) {
.reg .b64 from, to, mine, out; .reg .b32 lane, trial, slot, row;
.shared .align 16 .b8 slots[512];
mov.b32 lane, %%tid.x; mov.b32 trial, %%ctaid.x;
ld.param.u64 from, [inputs]; cvta.to.global.u64 from, from; mad.wide.u32 from, trial, 4096, from;
ld.param.u64 to, [results]; cvta.to.global.u64 to, to; mad.wide.u32 to, trial, 4096, to;
mad.wide.u32 mine, lane, 32, from; mad.wide.u32 out, lane, 32, to;
mov.u32 slot, slots; mul.lo.u32 row, lane, 7; and.b32 row, row, 31;
mad.lo.u32 row, row, 16, slot; mad.lo.u32 slot, lane, 16, slot;
%s
ret;
}]]

---@param cases spec.MatrixCase[]
---@return string
function matrices.ptx(cases)
  local kernels = support.list(#cases, function(i)
    return KERNEL:format(i, cases[i].body)
  end)
  return ".version 8.0\n.target sm_90\n.address_size 64\n" .. table.concat(kernels, "\n")
end

---The input pages of a case.
---@param case spec.MatrixCase
---@return string
function matrices.input(case)
  return table.concat(support.list(4 * case.trials, function(i)
    local quarter = (i - 1) % 4 + 1
    return inputs.matrix(quarter == 4 and "b32" or case.types[quarter], quarter, (i + 3) // 4)
  end))
end

---The output pages of each case.
---@param cases spec.MatrixCase[]
---@return string[]
function matrices.run(cases)
  local module = cuda.load(support.write(support.folder() .. "/probe.ptx", matrices.ptx(cases)))
  return support.list(#cases, function(i)
    local trials = cases[i].trials
    local pages <close> = cuda.frombytes(matrices.input(cases[i]), "uint8")
    local results <close> = cuda.zeros(trials * matrices.page, "uint8")
    module:kernel("probe" .. i, "void *, void *"):with { grid = trials, block = 32 }(pages, results)
    return results:tobytes()
  end)
end

---@param case spec.MatrixCase
---@param pages string
---@return string
function matrices.digest(case, pages)
  return probe.digest(support.list(#pages // 8, function(i)
    local word = ("<i8"):unpack(pages, 8 * i - 7)
    return case.types[4] == "f64" and probe.with_one_nan(word) or word
  end))
end

return matrices
