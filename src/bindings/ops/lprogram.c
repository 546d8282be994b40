/* Programs as userdata. Only the library's own Lua files make and launch them. */
#include "bindings/core/caller.h"
#include "bindings/core/gc_pacing.h"
#include "bindings/core/options.h"
#include "bindings/kernel/parameters.h"
#include "bindings/ops/ops.h"
#include "runtime/fusion/recipe.h"
#include "runtime/launch/device_errors.h"

#include <string.h>

typedef struct ProgramObject {
  Object object;
  Program program;
} ProgramObject;

/* As light userdata among a kernel's arguments, these ask for the random generator's state and for
 * the device error buffer. */
static const char rng_offset_mark, error_buffer_mark;

/* A program that recipes can use closes only with the state, after the arrays that it made. */
static void close_program(Object *object, bool asked) {
  (void)asked;
  Program *program = &((ProgramObject *)object)->program;
  for (const Array *root; program->step && (root = fusion_root(&object->state->runtime, 0));)
    fusion_skip(root);
  module_release(program->module);
  program->module = NULL;
}

static const Class program_class = {
    .name = "program", .size = sizeof(ProgramObject), .close = close_program};

Program *check_program(lua_State *L, int index) {
  return &((ProgramObject *)check_object(L, index, &program_class))->program;
}

/* The dtype that a field of the table on top names, or NULL. */
static const Dtype *dtype_field(lua_State *L, const char *key) {
  if (!push_option(L, -1, key)) return NULL;
  const Dtype *dtype = check_dtype(L, -1);
  lua_pop(L, 1);
  return dtype;
}

static void read_operands(lua_State *L, Program *program) {
  if (!push_option(L, 1, "operands")) return;
  lua_Unsigned count = lua_rawlen(L, -1);
  if (count > PROGRAM_MAX_OPERANDS)
    raise_error(L, "one kernel takes at most %d operands, got %llu", PROGRAM_MAX_OPERANDS,
                (unsigned long long)count);
  program->argument_count = (int)count;
  for (program->operand_count = 0; program->operand_count < (int)count; lua_pop(L, 1)) {
    lua_rawgeti(L, -1, program->operand_count + 1);
    ProgramOperand *operand = &program->operands[program->operand_count++];
    *operand = (ProgramOperand){dtype_field(L, "dtype"), dtype_field(L, "fits"),
                                option_boolean(L, -1, "program", "scalar", false)};
    if (operand->scalar && operand->dtype == dtype_scalar(DTYPE_COMPLEX128))
      program->argument_count--;
  }
  lua_pop(L, 1);
}

static int number_field(lua_State *L, const char *key) {
  return (int)option_integer(L, 1, "program", key, 1, INT32_MAX, 1);
}

static void compile(lua_State *L, State *state, Program *program, bool is_step) {
  lua_getfield(L, 1, "source");
  SourceSpec spec = builtin_source(luaL_checkstring(L, -1), is_step);
  check_status(L, module_compile(&state->runtime, &spec, NULL, &program->module));
  luaL_argcheck(L, lua_getfield(L, 1, "kernels") == LUA_TTABLE, 1, "needs a list of kernels");
  for (int i = 0; i < PROGRAM_MAX_KERNELS && i < (int)lua_rawlen(L, -1); i++) {
    lua_rawgeti(L, -1, i + 1);
    check_status(L,
                 module_kernel(program->module, lua_tostring(L, -1), NULL, &program->kernels[i]));
    program->kernel_count++;
    lua_pop(L, 1);
  }
  lua_pop(L, 2);
}

/* ops.program{source=, kernels=, and the fields of a Program} -> program */
static int program_new(lua_State *L) {
  State *state = get_state(L);
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_settop(L, 1);
  const Dtype *out = dtype_field(L, "out");
  Program *program = &((ProgramObject *)push_object(L, state, &program_class))->program;
  *program = (Program){.out = out,
                       .threads = number_field(L, "threads"),
                       .long_threads = number_field(L, "long_threads"),
                       .vector = number_field(L, "vector"),
                       .across_vector = number_field(L, "across_vector"),
                       .unroll = number_field(L, "unroll"),
                       .strided_unroll = number_field(L, "strided_unroll"),
                       .blocks_per_sm = number_field(L, "blocks_per_sm"),
                       .state_bytes = number_field(L, "state_bytes"),
                       .doubts_boolean = option_boolean(L, 1, "program", "doubts_boolean", false),
                       .cost = number_field(L, "cost"),
                       .axes_apart = option_boolean(L, 1, "program", "axes_apart", false),
                       .ordered = option_boolean(L, 1, "program", "ordered", false),
                       .needs_elements = option_boolean(L, 1, "program", "needs_elements", false)};
  read_operands(L, program);
  bool is_step = push_option(L, 1, "step");
  compile(L, state, program, is_step);
  if (is_step && program->operand_count <= RECIPE_MAX_OPERANDS) program->step = keep_step(L);
  lua_settop(L, 2);
  return 1;
}

/* These kernels have no types, so a value that is no array says what it is. A Lua integer goes to
   an integer of any size, a float to a double, and nil is all zeros. */
static BindingKind kind_of(lua_State *L, int index) {
  if (lua_isnumber(L, index)) return lua_isinteger(L, index) ? BIND_INT64 : BIND_FLOAT64;
  return lua_touserdata(L, index) == &error_buffer_mark ? BIND_ERROR_BUFFER : BIND_CONSTANT;
}

/* Counted from a launch's first place on the stack. */
enum { PROGRAM, KERNEL, BLOCKS, THREADS, FIRST_VALUE };

static Status launch(lua_State *L, int base, Program *program, int kernel, Stream *stream,
                     const CallerLine *caller, const ApplyCall *call) {
  Job job;
  TRY(job_begin(&job, program, kernel, stream, caller));
  const KernelInfo *info = job.launch.kernel->info;
  Arguments arguments = {&(ParamLayout){.title = info->name}, stream, (char *)job.parameters,
                         job.accesses, .access_count = 0};
  for (int i = 0, index = base + FIRST_VALUE; i < info->param_count; i++, index++) {
    const Param *param = &info->params[i];
    if (lua_isnil(L, index)) {
      memset(job_parameter(&job, i), 0, param->size);
      continue;
    }
    const Array *array = test_array(L, index);
    if (array) TRY(array_check_live(array));
    Binding binding = {array ? BIND_VIEW : kind_of(L, index), param->offset,
                       .writes = !param->type || !param->type->points_to_const,
                       .name = param->name};
    if (binding.kind == BIND_INT64) binding.low = INT64_MIN, binding.high = INT64_MAX;
    bind_parameter(L, index, &binding, &arguments);
    if (lua_touserdata(L, index) != &rng_offset_mark) continue;
    bind_random(L, &arguments);
    memcpy(job_parameter(&job, i), &arguments.random, sizeof arguments.random);
  }
  job.launch.access_count = arguments.access_count;
  if (call) {
    Extra extra;
    call->fill(L, call, stream, &extra);
    TRY(job_extra(&job, info->param_count - 1, &extra));
  }
  return job_run(&job, lua_tointeger(L, base + BLOCKS), (int)lua_tointeger(L, base + THREADS));
}

void launch_program(lua_State *L, int base, const ApplyCall *call) {
  Program *program = check_program(L, base + PROGRAM);
  int kernel =
      (int)check_integer(L, base + KERNEL, "launch", "the kernel", 1, program->kernel_count) - 1;
  int first = base + FIRST_VALUE, count = lua_gettop(L) + 1 - first;
  luaL_argcheck(L, count == program->kernels[kernel]->info->param_count && count <= MAX_SLOTS,
                first, "wrong number of arguments");
  compute_arrays(L, first, lua_gettop(L));
  while (first < lua_gettop(L) && !test_array(L, first)) first++;
  const Array *array = check_array(L, first);
  Stream *stream = array_stream(L, array);
  CallerLine caller;
  find_caller_line(L, array_state(array), &caller);
  CHECK_WITH_MEMORY(L, launch(L, base, program, kernel, stream, &caller, call));
}

/* ops.launch(program, kernel, blocks, threads, ...) runs on the device of the first array */
static int program_launch(lua_State *L) {
  launch_program(L, 1, NULL);
  return 0;
}

/* ops.message(text, later) -> what a kernel posts to ops.error_buffer to raise that text. One that
   a later call will raise gets the user's present line. */
static int program_message(lua_State *L) {
  State *state = get_state(L);
  const char *text = luaL_checkstring(L, 1);
  CallerLine caller;
  find_caller_line(L, state, &caller);
  if (caller.line && lua_toboolean(L, 2))
    text = lua_pushfstring(L, "%s:%d: %s", caller.source, caller.line, text);
  uint32_t id;
  check_status(L, error_buffer_register(&state->runtime, &text, 1, &id));
  lua_pushinteger(L, id);
  return 1;
}

/* ops.map(what, program, out, ...) and ops.reduce(what, program, out, ...); `out` may be nil */
static ApplyCall read_call(lua_State *L) {
  return (ApplyCall){.function_name = luaL_checkstring(L, 1),
                     .program = check_program(L, 2),
                     .out = lua_isnoneornil(L, 3) ? 0 : 3,
                     .first = 4,
                     .count = lua_gettop(L) - 3};
}

static int program_map(lua_State *L) {
  ApplyCall call = read_call(L);
  run_map(L, get_state(L), &call);
  return 1;
}

static int program_reduce(lua_State *L) {
  ApplyCall call = read_call(L);
  run_mapreduce(L, get_state(L), &call);
  return 1;
}

/* ops.reduce_rows(what, program, out, ...) reduces the one axis more that the operands have */
static int program_reduce_rows(lua_State *L) {
  ApplyCall call = read_call(L);
  run_reduction(L, get_state(L), &call, &(Reduction){.axes = 1U << check_array(L, call.out)->ndim},
                false);
  return 1;
}

void open_programs(lua_State *L) {
  static const luaL_Reg functions[] = {{"program", program_new},
                                       {"launch", program_launch},
                                       {"message", program_message},
                                       {"map", program_map},
                                       {"reduce", program_reduce},
                                       {"reduce_rows", program_reduce_rows},
                                       {NULL, NULL}};
  define_class(L, &program_class);
  luaL_setfuncs(L, functions, 0);
  lua_pushlightuserdata(L, (void *)&rng_offset_mark);
  lua_setfield(L, -2, "rng_offset");
  lua_pushlightuserdata(L, (void *)&error_buffer_mark);
  lua_setfield(L, -2, "error_buffer");
}
