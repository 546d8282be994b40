/* The parts of `cudalua.core`. Each defines its classes and adds its functions to the table on
   top of the stack. */
#ifndef CUDALUA_BINDINGS_CORE_OPEN_H
#define CUDALUA_BINDINGS_CORE_OPEN_H

#include <lua.h>

void open_support(lua_State *L);
void open_settings(lua_State *L);
void open_memory(lua_State *L);
void open_devices(lua_State *L);
void open_streams(lua_State *L);
void open_textures(lua_State *L);
void open_arrays(lua_State *L);
void open_array_scopes(lua_State *L);
void open_modules(lua_State *L);
void open_kernels(lua_State *L);
void open_operations(lua_State *L);
void open_specializations(lua_State *L);
void open_hazards(lua_State *L);
void open_communicators(lua_State *L);
void open_files(lua_State *L);

__attribute__((visibility("default"))) int luaopen_cudalua_core(lua_State *L);

#endif
