-- Stage 1, bytecode: turns Lua's opcodes into a few instructions with explicit operands.

local format = require "cudalua.translate.frontend.format"

---A register's number, `{constant = value}` or `{upvalue = position}`.
---@alias cudalua.translate.Operand integer|{ constant: any, upvalue: integer? }

---An instruction's operands are at the keys 1, 2, ...
---@class cudalua.translate.Instruction
---@field [integer] cudalua.translate.Operand
---@field op string
---@field name string? the operator or the test
---@field written string? the operator in the source, where `name` has its constant negated
---@field target integer? the first register that it writes
---@field count integer? how many it writes; nil where the next instruction takes all its results
---@field open boolean? all the results of the instruction before it are further operands
---@field to integer? where it jumps; for a branch, where it goes if the test holds
---@field otherwise integer? where a branch goes if not
---@field line integer?

local OPCODES = {}
for name in format.opcodes:gmatch "[^ \n]+" do
  OPCODES[#OPCODES + 1] = name
end

local function split(word, pc)
  return {
    pc = pc,
    opcode = OPCODES[(word & 0x7f) + 1],
    a = word >> 7 & 0xff,
    k = word >> 15 & 1 == 1,
    b = word >> 16 & 0xff,
    c = word >> 24,
    bx = word >> 15,
    ax = word >> 7,
  }
end

local function constant(value)
  return { constant = value }
end

local function upvalue(index)
  return { upvalue = index + 1 }
end

local function destination(jump)
  return jump.pc + 1 + jump.ax - 0xffffff
end

local function compute(w, op, name, ...)
  return { op = op, name = name, target = w.a, count = 1, ... }
end

local function move(w, operand)
  return compute(w, "move", nil, operand)
end

local function with_registers(instruction, first, last)
  for register = first, last do
    instruction[#instruction + 1] = register
  end
  return instruction
end

-- Adds the registers from A on as operands: `size` of them or, without a size, those below the
-- results of the previous instruction.
local function with_list(instruction, w, size)
  instruction.open = not size
  return with_registers(instruction, w.a, (size and w.a + size or w.previous.a) - 1)
end

local function stored(w, constants)
  return w.k and constants[w.c + 1] or w.c
end

-- A test is always followed by the jump that it takes when its result equals k.
local function branch(w, name, ...)
  local jump, skip = destination(w.next), w.pc + 2
  return {
    op = "branch",
    name = name,
    to = w.k and jump or skip,
    otherwise = w.k and skip or jump,
    ...,
  }
end

local function immediate(w)
  return constant(w.c ~= 0 and w.b - 127.0 or w.b - 127)
end

-- A numeric `for` reads `size` registers. It writes those of its own state, and then its variable.
local function numeric_for(w, op, size, body, after)
  local count = format.loop_registers + 1
  return with_list({ op = op, target = w.a, count = count, to = body, otherwise = after }, w, size)
end

local function call(w, count)
  return with_list({ op = "call", target = w.a, count = count }, w, w.b > 0 and w.b or nil)
end

-- Lua moves the constant of a commutative operator to the right, and notes that in the next word.
local function with_constant(w, name, operand)
  if w.next.k then
    return compute(w, "binary", name, operand, w.b)
  end
  return compute(w, "binary", name, w.b, operand)
end

-- Lua compiles `x - 1` as `x + -1` and `x << 1` as `x >> -1`. The next word has the true event.
local NEGATED_EVENTS = { [7] = "sub", [16] = "shl" }

local function with_immediate(w, name)
  local instruction = with_constant(w, name, constant(w.c - 127))
  instruction.written = NEGATED_EVENTS[w.next.c]
  return instruction
end

-- stylua: ignore
local DECODERS = {
  MOVE = function(w) return move(w, w.b) end,
  LOADI = function(w) return move(w, constant(w.bx - 0xffff)) end,
  LOADF = function(w) return move(w, constant(w.bx - 65535.0)) end,
  LOADK = function(w, k) return move(w, k[w.bx + 1]) end,
  LOADKX = function(w, k) return move(w, k[w.next.ax + 1]) end,
  LOADFALSE = function(w) return move(w, constant(false)) end,
  LOADTRUE = function(w) return move(w, constant(true)) end,
  LFALSESKIP = function(w)
    return { op = "move", target = w.a, count = 1, to = w.pc + 2, constant(false) }
  end,
  LOADNIL = function(w) return { op = "move", target = w.a, count = w.b + 1, constant(nil) } end,
  GETUPVAL = function(w) return move(w, upvalue(w.b)) end,
  SETUPVAL = function(w) return { op = "set_upvalue", position = w.b + 1, w.a } end,
  GETTABUP = function(w, k) return compute(w, "get", nil, upvalue(w.b), k[w.c + 1]) end,
  GETTABLE = function(w) return compute(w, "get", nil, w.b, w.c) end,
  GETI = function(w) return compute(w, "get", nil, w.b, constant(w.c)) end,
  GETFIELD = function(w, k) return compute(w, "get", nil, w.b, k[w.c + 1]) end,
  SETTABUP = function(w, k) return { op = "set", upvalue(w.a), k[w.b + 1], stored(w, k) } end,
  SETTABLE = function(w, k) return { op = "set", w.a, w.b, stored(w, k) } end,
  SETI = function(w, k) return { op = "set", w.a, constant(w.b), stored(w, k) } end,
  SETFIELD = function(w, k) return { op = "set", w.a, k[w.b + 1], stored(w, k) } end,
  NEWTABLE = function(w) return compute(w, "table") end,
  SELF = function(w, k)
    local name = format.constant_methods and k[w.c + 1] or stored(w, k)
    return { op = "method", target = w.a, count = 2, w.b, name }
  end,
  ADDI = function(w) return with_immediate(w, "add") end,
  SHRI = function(w) return with_immediate(w, "shr") end,
  SHLI = function(w) return compute(w, "binary", "shl", constant(w.c - 127), w.b) end,
  UNM = function(w) return compute(w, "unary", "neg", w.b) end,
  BNOT = function(w) return compute(w, "unary", "bnot", w.b) end,
  NOT = function(w) return compute(w, "unary", "not", w.b) end,
  LEN = function(w) return compute(w, "length", nil, w.b) end,
  CONCAT = function(w) return with_registers(compute(w, "concat"), w.a, w.a + w.b - 1) end,
  CLOSE = function(w) return { op = "close", first = w.a } end,
  TBC = function() return { op = "to_be_closed" } end,
  JMP = function(w) return { op = "nothing", to = destination(w) } end,
  EQ = function(w) return branch(w, "eq", w.a, w.b) end,
  LT = function(w) return branch(w, "lt", w.a, w.b) end,
  LE = function(w) return branch(w, "le", w.a, w.b) end,
  EQK = function(w, k) return branch(w, "eq", w.a, k[w.b + 1]) end,
  EQI = function(w) return branch(w, "eq", w.a, immediate(w)) end,
  LTI = function(w) return branch(w, "lt", w.a, immediate(w)) end,
  LEI = function(w) return branch(w, "le", w.a, immediate(w)) end,
  GTI = function(w) return branch(w, "lt", immediate(w), w.a) end,
  GEI = function(w) return branch(w, "le", immediate(w), w.a) end,
  TEST = function(w) return branch(w, "truth", w.a) end,
  TESTSET = function(w)
    local instruction = branch(w, "truth", w.b)
    instruction.copy_to, instruction.copy_when = w.a, w.k
    return instruction
  end,
  CALL = function(w) return call(w, w.c > 0 and w.c - 1 or nil) end,
  TAILCALL = function(w) return call(w) end,
  RETURN = function(w) return with_list({ op = "return" }, w, w.b > 0 and w.b - 1 or nil) end,
  RETURN0 = function() return { op = "return" } end,
  RETURN1 = function(w) return { op = "return", w.a } end,
  FORPREP = function(w) return numeric_for(w, "for_start", 3, w.pc + 1, w.pc + w.bx + 2) end,
  FORLOOP = function(w) return numeric_for(w, "for_next", 2, w.pc + 1 - w.bx, w.pc + 1) end,
  TFORPREP = function(w) return { op = "nothing", to = w.pc + 1 + w.bx } end,
  TFORCALL = function(w)
    local step = { op = "iterate", target = w.a + format.loop_registers + 1, count = w.c }
    step.to, step.otherwise = w.pc + 2 - w.next.bx, w.pc + 2
    return with_list(step, w, 3)
  end,
  SETLIST = function(w)
    local bits = format.list_offset_bits -- operands B and C share 16 bits
    local size, before = w.b & 0xffff >> bits, (w.c << 8 | w.b) >> 16 - bits
    before = before + (w.k and w.next.ax << bits or 0)
    return with_list({ op = "set_list", before = before }, w, size > 0 and size + 1 or nil)
  end,
  CLOSURE = function(w) return { op = "closure", target = w.a, count = 1, child = w.bx + 1 } end,
  VARARG = function(w)
    return { op = "vararg", target = w.a, count = w.c > 0 and w.c - 1 or nil, w.k and w.b or nil }
  end,
  GETVARG = function(w) return compute(w, "get", nil, w.b, w.c) end,
  ERRNNIL = function() return { op = "define_global" } end,
}

-- stylua: ignore
for opcode, name in pairs {
  ADD = "add", SUB = "sub", MUL = "mul", MOD = "mod", POW = "pow", DIV = "div", IDIV = "idiv",
  BAND = "band", BOR = "bor", BXOR = "bxor", SHL = "shl", SHR = "shr",
} do
  DECODERS[opcode] = function(w) return compute(w, "binary", name, w.b, w.c) end
  DECODERS[opcode .. "K"] = function(w, k) return with_constant(w, name, k[w.c + 1]) end
end

local instructions = {}

---A word that only extends its neighbour, or calls a metamethod, becomes the instruction "nothing".
---@param words integer[]
---@param constants cudalua.translate.Operand[]
---@param lines integer[] empty if stripped
---@return cudalua.translate.Instruction[]
function instructions.decode(words, constants, lines)
  local fields, code = {}, {}
  for pc, word in ipairs(words) do
    fields[pc] = split(word, pc)
  end
  for pc, w in ipairs(fields) do
    w.previous, w.next = fields[pc - 1], fields[pc + 1]
    local decode = DECODERS[w.opcode]
    code[pc] = decode and decode(w, constants) or { op = "nothing" }
    code[pc].line = lines[pc]
  end
  return code
end

return instructions
