-- Stage 1, bytecode: what is particular to Lua 5.5.

---@type cudalua.translate.Format
return {
  header = "\27Lua\x55\0\x19\x93\r\n\x1a\n"
    .. string.pack("=Bi4BI4BjBn", 4, -0x5678, 4, 0x12345678, 8, -0x5678, 8, -370.5),
  opcodes = [[MOVE LOADI LOADF LOADK LOADKX LOADFALSE LFALSESKIP LOADTRUE LOADNIL GETUPVAL SETUPVAL
    GETTABUP GETTABLE GETI GETFIELD SETTABUP SETTABLE SETI SETFIELD NEWTABLE SELF ADDI ADDK SUBK
    MULK MODK POWK DIVK IDIVK BANDK BORK BXORK SHLI SHRI ADD SUB MUL MOD POW DIV IDIV BAND BOR BXOR
    SHL SHR MMBIN MMBINI MMBINK UNM BNOT NOT LEN CONCAT CLOSE TBC JMP EQ LT LE EQK EQI LTI LEI GTI
    GEI TEST TESTSET CALL TAILCALL RETURN RETURN0 RETURN1 FORLOOP FORPREP TFORPREP TFORCALL TFORLOOP
    SETLIST CLOSURE VARARG GETVARG ERRNNIL VARARGPREP EXTRAARG]],
  last_size_byte = 0,
  alignment = 4,
  loop_registers = 2,
  list_offset_bits = 10,
  constant_methods = true,
  vararg_tables = true,

  -- Each string is written once. After that it is a size of 0 and its number; number 0 is nil.
  string = function(reader)
    local size, seen = reader:size(), reader.strings
    if size == 0 then
      return seen[reader:size()]
    end
    seen[#seen + 1] = reader:take("c" .. size):sub(1, -2)
    return seen[#seen]
  end,

  -- Zigzag encoding: 0, -1, 1, -2 are written as 0, 1, 2, 3.
  integer = function(reader)
    local coded = reader:size()
    return coded >> 1 ~ -(coded & 1)
  end,

  line_number = function(reader)
    return reader:take "=i4"
  end,
}
