/* What the files of the array library's bindings share. */
#ifndef CUDALUA_BINDINGS_OPS_OPS_H
#define CUDALUA_BINDINGS_OPS_OPS_H

#include "bindings/array/larray.h"
#include "bindings/ops/apply.h"
#include "runtime/ops/reduce.h"

/* Each of these adds its functions to the table on top, `core.ops`. */
void open_programs(lua_State *L);
void open_dispatch(lua_State *L);
void open_steps(lua_State *L);

/* lprogram.c */
Program *check_program(lua_State *L, int index);

/* ops.launch, with the arguments from `base` up. A `call` fills the last parameter, an Extra. */
void launch_program(lua_State *L, int base, const ApplyCall *call);

/* lops.c: pushes a module of the library, loading it on first need. */
void push_library_module(lua_State *L, const char *name);
bool can_load_library(lua_State *L);

/* fused_source.c. keep_step pops the description of a program as a step of fused kernels, and gives
   its number, or 0 if there are too many. */
void open_fused_source(lua_State *L);
int keep_step(lua_State *L);

/* broadcast.c. `name` says which argument it is, or is NULL for the one at `position`. */
typedef struct Argument {
  const char *function_name, *name;
  int position;
} Argument;

/* A live array; on the device of `like` unless that is NULL; of numbers or booleans if asked. */
Array *check_operand(lua_State *L, int index, Argument argument, const Array *like, bool numeric);

/* An axis as users give it, from 1 or from the end. The result counts from 0. */
int check_axis(lua_State *L, int index, const char *function_name, int ndim);

/* Fills in the work's program, operands, shape and stream, and its result if the call has `out`. */
void read_work(lua_State *L, State *state, const ApplyCall *call, Work *work);

/* apply.c: reduces some axes or all; with `keepdims`, the result keeps them with one element. */
void run_reduction(lua_State *L, State *state, const ApplyCall *call, const Reduction *reduction,
                   bool keepdims);

#endif
