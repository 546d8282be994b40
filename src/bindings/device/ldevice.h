/* Devices as userdata. */
#ifndef CUDALUA_BINDINGS_DEVICE_LDEVICE_H
#define CUDALUA_BINDINGS_DEVICE_LDEVICE_H

#include "bindings/core/object.h"

/* The runtime must have started. An id always gives the same object. */
void push_device(lua_State *L, State *state, int id);

/* Raises unless the value is a device or the id of one. */
const Device *check_device(lua_State *L, State *state, int index, const char *function_name);

#endif
