-- The functions of spec/hooks.c. They are inside the specs' own copy of the core, which comes first
-- on the specs' C path, so that they act on the same emulator as the code under test.
local core = assert(package.searchpath("cudalua.core", package.cpath))
return assert(package.loadlib(core, "luaopen_hooks"))()
