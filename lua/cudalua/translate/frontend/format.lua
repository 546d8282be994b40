-- Stage 1, bytecode: chooses lua54.lua or lua55.lua, which hold all that differs between the two.

local core = require "cudalua.core"

---@class cudalua.translate.Format
---@field header string how a dump starts, if Lua has 64-bit numbers
---@field opcodes string their names, in order
---@field last_size_byte integer the top bit of the byte that ends a size
---@field alignment integer of the instructions and of the absolute line numbers
---@field source_comes_first boolean? a function's source is named before its code, not after it
---@field loop_registers integer how many a numeric `for` has before its variable
---@field list_offset_bits integer the width of SETLIST's operand C
---@field constant_methods boolean? SELF's operand C is always a constant
---@field vararg_tables boolean? a function may name its extra arguments, as in `function(...rest)`
---@field string fun(reader: table): string?
---@field integer fun(reader: table): integer reads a constant
---@field line_number fun(reader: table): integer reads a number in the list of absolute lines

-- A dump's fifth byte is the version. Unlike the global _VERSION, a script cannot change it.
local version = core.translated.code(function() end):byte(5)

---@type cudalua.translate.Format
local format = require(("cudalua.translate.frontend.lua%x"):format(version))
return format
