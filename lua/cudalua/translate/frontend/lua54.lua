-- Stage 1, bytecode: what is particular to Lua 5.4.

---@type cudalua.translate.Format
return {
  header = "\27Lua\x54\0\x19\x93\r\n\x1a\n" .. string.pack("=BBBjn", 4, 8, 8, 0x5678, 370.5),
  opcodes = [[MOVE LOADI LOADF LOADK LOADKX LOADFALSE LFALSESKIP LOADTRUE LOADNIL GETUPVAL SETUPVAL
    GETTABUP GETTABLE GETI GETFIELD SETTABUP SETTABLE SETI SETFIELD NEWTABLE SELF ADDI ADDK SUBK
    MULK MODK POWK DIVK IDIVK BANDK BORK BXORK SHRI SHLI ADD SUB MUL MOD POW DIV IDIV BAND BOR BXOR
    SHL SHR MMBIN MMBINI MMBINK UNM BNOT NOT LEN CONCAT CLOSE TBC JMP EQ LT LE EQK EQI LTI LEI GTI
    GEI TEST TESTSET CALL TAILCALL RETURN RETURN0 RETURN1 FORLOOP FORPREP TFORPREP TFORCALL TFORLOOP
    SETLIST CLOSURE VARARG VARARGPREP EXTRAARG]],
  last_size_byte = 0x80,
  alignment = 1,
  source_comes_first = true,
  loop_registers = 3,
  list_offset_bits = 8,

  string = function(reader)
    local size = reader:size()
    return size > 0 and reader:take("c" .. size - 1) or nil
  end,

  integer = function(reader)
    return reader:take "=j"
  end,

  line_number = function(reader)
    return reader:size()
  end,
}
