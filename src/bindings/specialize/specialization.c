/* Makes a variant from the translator's description of it. */
#include "bindings/specialize/specialization.h"

#include "bindings/kernel/lkernel.h"
#include "runtime/launch/device_errors.h"

#include <string.h>

static void close_variant(Object *object, bool asked) {
  (void)asked;
  const Variant *variant = (Variant *)object;
  if (variant->kernel) module_release(variant->kernel->module);
}

const Class variant_class = {
    .name = "variant", .size = sizeof(Variant), .user_values = 2, .close = close_variant};

/* These read a field of the table on top. */
static int get_integer(lua_State *L, const char *key) {
  lua_getfield(L, -1, key);
  int value = (int)lua_tointeger(L, -1);
  lua_pop(L, 1);
  return value;
}

static bool get_boolean(lua_State *L, const char *key) {
  lua_getfield(L, -1, key);
  bool value = lua_toboolean(L, -1);
  lua_pop(L, 1);
  return value;
}

static int get_choice(lua_State *L, const char *key, const char *const choices[]) {
  lua_getfield(L, -1, key);
  int choice = luaL_checkoption(L, -1, NULL, choices);
  lua_pop(L, 1);
  return choice;
}

/* Pops a value into the constants, which keep it alive. */
static void keep(lua_State *L, int constants) {
  lua_pushvalue(L, -1);
  lua_rawset(L, constants);
}

static const char *get_string(lua_State *L, const char *key, int constants) {
  lua_getfield(L, -1, key);
  luaL_checktype(L, -1, LUA_TSTRING);
  const char *text = lua_tostring(L, -1);
  lua_rawsetp(L, constants, text);
  return text;
}

/* Pushes the description's list `key`, and gives room for an item of `size` bytes for each. */
static void *push_list(lua_State *L, const char *key, size_t size, int constants, int *count) {
  lua_getfield(L, 1, key);
  *count = (int)luaL_len(L, -1);
  size *= (size_t)*count;
  void *room = memset(lua_newuserdatauv(L, size, 0), 0, size);
  keep(L, constants);
  return room;
}

static void read_input(lua_State *L, Variant *variant, int i, int constants) {
  static const char *const sources[] = {"function", "argument", "upvalue", "field", "length", NULL};
  static const char *const scrutinies[] = {"usual", "lists", "elements", NULL};
  Input *input = &variant->inputs[i];
  input->source = (InputSource)get_choice(L, "source", sources);
  input->scrutiny = (Scrutiny)get_choice(L, "scrutiny", scrutinies);
  input->index = get_integer(L, "index");
  int parent = get_integer(L, "parent");
  input->parent = parent ? &variant->inputs[parent - 1] : NULL;
  input->place = (i ? input[-1].place : 0) + (parent != 0);
  input->written = get_boolean(L, "written");
  input->name = get_string(L, "name", constants);
  input->pinned = get_boolean(L, "pinned");
  lua_getfield(L, -1, "key");
  lua_rawseti(L, constants, key_place(i));
  if (lua_getfield(L, -1, "upload") != LUA_TNIL) input->upload = check_dtype(L, -1);
  variant->has_lists |= input->upload != NULL;
  int top = lua_gettop(L) - 1;
  lua_getfield(L, top, "sample");
  input->class = classify(L, -1, input->scrutiny, &(Value){0});
  input->pinned |= input->class.kind == VALUE_OTHER;
  if (input->pinned && !lua_isstring(L, -1)) input->identity = lua_topointer(L, -1);
  if (!input->pinned && input->class.kind == VALUE_FUNCTION) push_code(L, -1);
  if (input->pinned || input->class.kind == VALUE_FUNCTION)
    lua_rawseti(L, constants, value_place(i));
  lua_settop(L, top);
}

static void read_parameter(lua_State *L, Variant *variant, int i) {
  static const char *const roles[] = {"value",  "float32",  "memory",  "extent",
                                      "stride", "limit",    "mailbox", "messages",
                                      "seed",   "sequence", "replay",  NULL};
  Parameter *parameter = &variant->parameters[i];
  parameter->role = (ParameterRole)get_choice(L, "role", roles);
  parameter->input = parameter->role < ROLE_LIMIT ? get_integer(L, "input") - 1 : 0;
  parameter->axis = get_integer(L, "axis") - 1;
  parameter->offset = variant->kernel ? variant->kernel->info->params[i].offset : (uint32_t)i * 8;
  variant->draws |= parameter->role == ROLE_SEED;
}

static void read_messages(lua_State *L, Variant *variant, int constants) {
  int count;
  const char **texts = push_list(L, "messages", sizeof *texts, constants, &count);
  for (int i = 0; i < count; i++) {
    lua_rawgeti(L, -1, i + 1);
    texts[i] = luaL_checkstring(L, -1);
    lua_pop(L, 1);
  }
  Runtime *runtime = &variant->object.state->runtime;
  if (count) check_status(L, mailbox_register(runtime, texts, count, &variant->first_message));
  lua_pop(L, 1);
}

static void read_traits(lua_State *L, Variant *variant) {
  variant->is_guess = get_boolean(L, "is_guess");
  variant->follows_lead = get_boolean(L, "follows_lead");
  variant->reads_registers = get_boolean(L, "reads_registers");
  variant->form = (unsigned)get_integer(L, "form");
  variant->rank = get_integer(L, "rank");
  KernelInfo *outline = &variant->outline;
  *outline = *variant->kernel->info;
  outline->name = variant->title;
  outline->tests_indices = true;
  outline->is_simple = false;
  outline->traits.thread_axes = (uint8_t)get_integer(L, "thread_axes");
  outline->traits.block_axes = (uint8_t)get_integer(L, "block_axes");
  outline->traits.cooperates = get_boolean(L, "cooperates");
  variant->named = *variant->kernel;
  variant->named.info = outline;
  lua_getfield(L, -1, "sources");
  for (int axis = 0; axis < 3; axis++, lua_pop(L, 1)) {
    if (lua_rawgeti(L, -1, axis + 1) == LUA_TNIL) continue;
    variant->sources[axis].input = &variant->inputs[get_integer(L, "input") - 1];
    variant->sources[axis].axis = get_integer(L, "axis") - 1;
  }
}

/* variant({ title, arguments, inputs, parameters, messages, traits }, product) */
static int variant_new(lua_State *L) {
  enum { PRODUCT = 2, VARIANT, CONSTANTS };
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_settop(L, PRODUCT);
  luaL_checkstack(L, 2 * LUA_MINSTACK, "a kernel's inputs");
  Variant *variant = push_object(L, get_state(L), &variant_class);
  lua_newtable(L);
  lua_pushvalue(L, 1);
  variant->title = get_string(L, "title", CONSTANTS);
  variant->argument_count = get_integer(L, "arguments");
  variant->inputs = push_list(L, "inputs", sizeof(Input), CONSTANTS, &variant->input_count);
  luaL_argcheck(L, variant->input_count <= MAX_INPUTS, 1, "too many inputs");
  for (int i = 0; i < variant->input_count; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, -1, i + 1);
    read_input(L, variant, i, CONSTANTS);
  }
  if (lua_getfield(L, 1, "traits") == LUA_TTABLE) {
    variant->kernel = check_kernel(L, PRODUCT);
    module_retain(variant->kernel->module);
    read_traits(L, variant);
  }
  variant->parameters =
      push_list(L, "parameters", sizeof(Parameter), CONSTANTS, &variant->parameter_count);
  for (int i = 0; i < variant->parameter_count; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, -1, i + 1);
    read_parameter(L, variant, i);
  }
  read_messages(L, variant, CONSTANTS);
  lua_settop(L, CONSTANTS);
  lua_setiuservalue(L, VARIANT, VARIANT_CONSTANTS);
  lua_pushvalue(L, PRODUCT);
  lua_setiuservalue(L, VARIANT, VARIANT_PRODUCT);
  return 1;
}

void add_variants(lua_State *L) {
  define_class(L, &variant_class);
  lua_pushcfunction(L, variant_new);
  lua_setfield(L, -2, "variant");
}
