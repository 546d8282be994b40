/* Makes a specialization from the translator's description of it. */
#include "bindings/specialize/specialization.h"

#include "bindings/core/open.h"
#include "runtime/launch/device_errors.h"

#include <string.h>

/* The stack of specialization_new. */
enum { DESCRIPTION = 1, PRODUCT, SELF, CONSTANTS };

static void close_specialization(Object *object, bool asked) {
  (void)asked;
  const Specialization *self = (Specialization *)object;
  if (self->kernel) module_release(self->kernel->module);
}

const Class specialization_class = {.name = "specialization",
                                    .size = sizeof(Specialization),
                                    .user_values = 2,
                                    .close = close_specialization};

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

static const char *get_string(lua_State *L, const char *key) {
  lua_getfield(L, -1, key);
  luaL_checktype(L, -1, LUA_TSTRING);
  const char *text = lua_tostring(L, -1);
  lua_rawsetp(L, CONSTANTS, text);
  return text;
}

/* Gives zeroed memory that lives as long as the constants. */
static void *allocate(lua_State *L, size_t size) {
  void *room = memset(lua_newuserdatauv(L, size, 0), 0, size);
  lua_rawsetp(L, CONSTANTS, room);
  return room;
}

/* For the input on top, whose `records` is described in translate/infer/records.lua. */
static const Records *read_records(lua_State *L) {
  static const char *const roles[] = {"case",    "boolean", "integer",  "length", "float32",
                                      "float64", "wide",    "identity", NULL};
  int top = lua_gettop(L);
  Records *records = allocate(L, sizeof *records);
  lua_getfield(L, top, "records");
  records->row_size = get_integer(L, "row_size");
  lua_createtable(L, LAST_ARRAY, 0); /* so that setting those two cannot fail */
  lua_pushvalue(L, -1);
  lua_rawsetp(L, CONSTANTS, &records->columns);
  lua_getfield(L, top + 1, "columns");
  records->column_count = (int)luaL_len(L, -1);
  luaL_argcheck(L, records->column_count <= MAX_COLUMNS, 1, "too many columns");
  records->columns = allocate(L, (size_t)records->column_count * sizeof(Column));
  for (int i = 0; i < records->column_count; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, -1, i + 1);
    records->columns[i] = (Column){get_integer(L, "parent") - 1, get_integer(L, "parent_case"),
                                   .is_shared = get_boolean(L, "is_shared")};
    lua_getfield(L, -1, "key");
    lua_rawseti(L, top + 2, column_key(i));
    lua_getfield(L, -1, "numbers");
    for (int sort = SORT_NIL; sort <= SORT_TABLE; sort++, lua_pop(L, 1)) {
      lua_rawgeti(L, -1, sort);
      records->columns[i].simple_cases[sort] = (int)lua_tointeger(L, -1);
    }
    lua_rawseti(L, top + 2, column_cases(i));
  }
  lua_getfield(L, top + 1, "members");
  records->member_count = (int)luaL_len(L, -1);
  records->members = allocate(L, (size_t)records->member_count * sizeof(Member));
  for (int i = 0; i < records->member_count; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, -1, i + 1);
    records->members[i] = (Member){get_integer(L, "column") - 1, get_integer(L, "offset"),
                                   (MemberRole)get_choice(L, "role", roles)};
  }
  lua_settop(L, top);
  return records;
}

static void read_input(lua_State *L, const CallStack *stack, Input *inputs, int i, int *pushed) {
  static const char *const sources[] = {
      "function", "argument",  "constant", "upvalue",  "field",   "raw_field", "length",
      "strays",   "metatable", "identity", "sameness", "records", NULL};
  static const char *const inspections[] = {"usual", "lists", "elements", NULL};
  Input *input = &inputs[i];
  input->source = (InputSource)get_choice(L, "source", sources);
  input->inspection = (Inspection)get_choice(L, "inspection", inspections);
  input->index = get_integer(L, "index");
  int parent = get_integer(L, "parent");
  input->parent_at = parent ? inputs[parent - 1].at : 0;
  input->at =
      input->source >= FROM_CONSTANT
          ? stack->base + 1 + ++*pushed
          : input->index + (input->source == FROM_ARGUMENT ? stack->first - 1 : stack->function);
  if (input->source == FROM_SAMENESS) input->index = inputs[input->index - 1].at;
  input->written = get_boolean(L, "written");
  input->watched = get_boolean(L, "watched");
  input->name = get_string(L, "name");
  input->pinned = get_boolean(L, "pinned");
  if (input->source == FROM_RECORDS) {
    input->records = read_records(L);
    return;
  }
  lua_getfield(L, -1, "key");
  lua_rawseti(L, CONSTANTS, key_place(i));
  if (lua_getfield(L, -1, "upload") != LUA_TNIL) input->upload = check_dtype(L, -1);
  int top = lua_gettop(L) - 1;
  lua_getfield(L, top, "sample");
  input->type = type_key(L, -1, input->inspection);
  input->pinned |= input->type.kind == VALUE_OTHER;
  if (input->pinned && !lua_isstring(L, -1)) input->identity = lua_topointer(L, -1);
  if (!input->pinned && input->type.kind == VALUE_FUNCTION) push_code(L, -1);
  if (input->pinned || input->type.kind == VALUE_FUNCTION)
    lua_rawseti(L, CONSTANTS, value_place(i));
  lua_settop(L, top);
}

static Binding input_binding(BindingKind kind, const Input *input) {
  const Dtype *element = input->records  ? dtype_scalar(DTYPE_UINT8)
                         : input->upload ? input->upload
                                         : input->type.dtype;
  return (Binding){.kind = kind,
                   .index = input->at,
                   .writes = input->written,
                   .misalignment = element ? (uint32_t)element->alignment - 1 : 0,
                   .low = INT64_MIN,
                   .high = INT64_MAX,
                   .element = element,
                   .name = input->name};
}

/* For the parameter on top. The first five roles take their value from an input. */
static Binding read_parameter(lua_State *L, const Input *inputs, uint32_t first_message) {
  static const char *const roles[] = {"value",  "float32",  "memory",       "extent",
                                      "stride", "limit",    "error_buffer", "messages",
                                      "seed",   "sequence", "replay",       NULL};
  static const BindingKind kinds[] = {BIND_INT64,  BIND_FLOAT32, BIND_VIEW,         BIND_EXTENT,
                                      BIND_STRIDE, BIND_LIMIT,   BIND_ERROR_BUFFER, BIND_CONSTANT,
                                      BIND_RANDOM, BIND_RANDOM,  BIND_RANDOM};
  enum { FIRST_WITHOUT_INPUT = 5, FIRST_RANDOM = 8 };
  int role = get_choice(L, "role", roles);
  Binding binding = {kinds[role], .low = first_message};
  if (role < FIRST_WITHOUT_INPUT) {
    const Input *input = &inputs[get_integer(L, "input") - 1];
    binding = input_binding(kinds[role], input);
    if (binding.kind == BIND_INT64 && input->type.kind == VALUE_FLOAT) binding.kind = BIND_FLOAT64;
    if (binding.kind == BIND_INT64 && input->type.kind == VALUE_BOOLEAN)
      binding.kind = BIND_BOOLEAN;
    if (binding.kind == BIND_STRIDE && input->type.in_bytes) binding.kind = BIND_BYTE_STRIDE;
  }
  binding.axis = role < FIRST_RANDOM ? get_integer(L, "axis") - 1 : role - FIRST_RANDOM;
  return binding;
}

/* cuda.map's parameters are the 8-byte fields of one struct. */
static void read_layout(lua_State *L, Specialization *self, const char *title,
                        uint32_t first_message) {
  lua_getfield(L, DESCRIPTION, "parameters");
  int count = (int)luaL_len(L, -1);
  ParamLayout *layout =
      allocate(L, sizeof *layout + (size_t)(count + self->input_count) * sizeof(Binding));
  *layout =
      (ParamLayout){.title = title, .count = count, .most_accesses = 1, .bytes = (size_t)count * 8};
  for (int i = 0; i < count; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, -1, i + 1);
    Binding *binding = &layout->bindings[i];
    *binding = read_parameter(L, self->inputs, first_message);
    binding->offset = self->kernel ? self->kernel->info->params[i].offset : (uint32_t)i * 8;
    layout->draws |= binding->kind == BIND_RANDOM;
    layout->most_accesses += binding->kind == BIND_VIEW;
  }
  for (const Input *input = self->inputs; input < self->inputs + self->input_count; input++) {
    if (!input->upload && !input->watched) continue;
    Binding *list = &layout->bindings[layout->count++];
    *list = input_binding(BIND_LIST, input);
    list->axis = input->type.ndim;
    list->high = SMALL_INTEGER;
    layout->most_accesses++;
    layout->needs_temporaries = true;
  }
  self->compiled.layout = layout;
}

/* Registers the texts of the errors that the kernel can raise, and gives the first one's number. */
static uint32_t read_messages(lua_State *L, Runtime *runtime) {
  lua_getfield(L, DESCRIPTION, "messages");
  int count = (int)luaL_len(L, -1);
  uint32_t first = 0;
  const char **texts = allocate(L, (size_t)count * sizeof *texts);
  for (int i = 0; i < count; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, -1, i + 1);
    texts[i] = luaL_checkstring(L, -1);
  }
  if (count) check_status(L, error_buffer_register(runtime, texts, count, &first));
  return first;
}

static void read_traits(lua_State *L, Specialization *self, const char *title) {
  self->kernel = check_kernel(L, PRODUCT);
  module_retain(self->kernel->module);
  self->is_guess = get_boolean(L, "is_guess");
  self->follows_lead = get_boolean(L, "follows_lead");
  self->reads_registers = get_boolean(L, "reads_registers");
  self->form = (unsigned)get_integer(L, "form");
  self->rank = get_integer(L, "rank");
  KernelInfo *info = &self->info;
  *info = *self->kernel->info;
  info->name = title;
  info->tests_indices = true;
  info->is_simple = false;
  info->traits.thread_axes = (uint8_t)get_integer(L, "thread_axes");
  info->traits.block_axes = (uint8_t)get_integer(L, "block_axes");
  info->traits.cooperates = get_boolean(L, "cooperates");
  self->named = *self->kernel;
  self->named.info = info;
  self->compiled.kernel = &self->named;
  lua_getfield(L, -1, "sources");
  for (int axis = 0; axis < 3; axis++, lua_pop(L, 1)) {
    if (lua_rawgeti(L, -1, axis + 1) == LUA_TNIL) continue;
    self->sources[axis].input = &self->inputs[get_integer(L, "input") - 1];
    self->sources[axis].axis = get_integer(L, "axis") - 1;
  }
}

/* specialization({ title, arguments, inputs, parameters, messages, traits }, product) */
static int specialization_new(lua_State *L) {
  luaL_checktype(L, DESCRIPTION, LUA_TTABLE);
  lua_settop(L, PRODUCT);
  luaL_checkstack(L, 2 * LUA_MINSTACK, "a kernel's inputs");
  Specialization *self = push_object(L, get_state(L), &specialization_class);
  lua_newtable(L);
  lua_pushvalue(L, DESCRIPTION);
  const char *title = get_string(L, "title");
  self->argument_count = get_integer(L, "arguments");
  bool is_kernel = lua_getfield(L, DESCRIPTION, "traits") == LUA_TTABLE;
  CallStack stack = (is_kernel ? kernel_stack : map_stack)(self->argument_count);
  lua_getfield(L, DESCRIPTION, "inputs");
  self->input_count = (int)luaL_len(L, -1);
  luaL_argcheck(L, self->input_count <= MAX_INPUTS, 1, "too many inputs");
  self->inputs = allocate(L, (size_t)self->input_count * sizeof(Input));
  for (int i = 0, pushed = 0; i < self->input_count; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, -1, i + 1);
    read_input(L, &stack, self->inputs, i, &pushed);
    self->has_records |= self->inputs[i].records != NULL;
  }
  lua_pop(L, 1);
  if (is_kernel) read_traits(L, self, title);
  read_layout(L, self, title, read_messages(L, &self->object.state->runtime));
  lua_settop(L, CONSTANTS);
  lua_setiuservalue(L, SELF, SPECIALIZATION_CONSTANTS);
  lua_pushvalue(L, PRODUCT);
  lua_setiuservalue(L, SELF, SPECIALIZATION_PRODUCT);
  return 1;
}

void open_specializations(lua_State *L) {
  define_class(L, &specialization_class);
  lua_newtable(L);
  lua_pushcfunction(L, specialization_new);
  lua_setfield(L, -2, "specialization");
  lua_pushcfunction(L, new_lua_kernel);
  lua_setfield(L, -2, "kernel");
  add_descriptions(L);
  add_map_functions(L);
  lua_setfield(L, -2, "translated");
}
