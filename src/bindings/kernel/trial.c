#include "bindings/kernel/trial.h"

#include "bindings/core/current_stream.h"
#include "bindings/core/table_tostring.h"
#include "bindings/core/tables.h"
#include "bindings/kernel/boxed_lists.h"
#include "bindings/kernel/lkernel.h"
#include "compiler/cache/cache.h"
#include "runtime/checked/guarded_module.h"
#include "runtime/launch/counting.h"

#include <sched.h>

static void append(lua_State *L, int list) {
  lua_rawseti(L, list, (lua_Integer)lua_rawlen(L, list) + 1);
}

/* A finalizer may have freed the access's buffer, so its pointer is only compared. */
static bool is_accessed(lua_State *L, int index, const Access *access) {
  const Array *array = test_array(L, index);
  if (!array || array_is_freed(array) || array->buffer != access->buffer) return false;
  Access own = array_access(array, false);
  return own.address == access->address && own.size == access->size;
}

/* Pushes the value that was given for an access, and the array that the kernel gets for it. Both
   are nil for a texture. True if the array holds a boxed list. */
static bool push_values(lua_State *L, const Temporaries *temporaries, const Access *access) {
  for (int i = 0; i < temporaries->count; i++, lua_pop(L, 2)) {
    push_given(L, temporaries, i);
    if (push_temporary(L, temporaries, i) == LUA_TNIL) lua_copy(L, -2, -1);
    if (is_accessed(L, -1, access)) return is_boxed(&temporaries->pointers[i]);
  }
  int index = FIRST_ARGUMENT;
  while (index < temporaries->values && !is_accessed(L, index, access)) index++;
  if (index < temporaries->values)
    lua_pushvalue(L, index);
  else
    lua_pushnil(L);
  lua_pushvalue(L, -1);
  return false;
}

/* Makes an entry of the two values on top, and adds it to the list below them. */
static void add_memory(lua_State *L, const char *name, bool writes, bool boxed) {
  lua_createtable(L, 0, 5);
  lua_insert(L, -3);
  lua_setfield(L, -3, "array");
  lua_setfield(L, -2, "given");
  set_string(L, "name", name);
  set_boolean(L, "writes", writes);
  set_boolean(L, "is_boxed", boxed);
  append(L, lua_gettop(L) - 1);
}

/* The array comes first and its buffer afterwards, because making it may run finalizers. */
static Array *push_bytes(lua_State *L, State *state) {
  return push_described(L, state, dtype_scalar(DTYPE_UINT8), 1, &(int64_t){0});
}

static void add_bytes(lua_State *L, Array *bytes, Buffer *buffer, const char *name) {
  Array view;
  check_status(L, array_describe(&view, bytes->dtype, 1, &(int64_t){(int64_t)buffer->size}));
  view.buffer = buffer;
  view.address = buffer->address;
  array_share(bytes, &view);
  lua_pushinteger(L, (lua_Integer)buffer->address);
  lua_insert(L, -2);
  add_memory(L, name, true, false);
}

/* A kernel can find only an address that has been given out. */
static bool is_reachable(const Launch *launch, const Buffer *buffer) {
  for (int i = 0; i < launch->access_count; i++) {
    const Access *access = &launch->accesses[i];
    if (access->buffer == buffer && access->writes && access->size == buffer->size) return false;
  }
  return buffer->size && (buffer->exposed || buffer->lent);
}

static void add_reachable(lua_State *L, State *state, const Launch *launch) {
  for (Buffer *last = NULL;;) {
    Array *bytes = push_bytes(L, state);
    if (last && last->freed) raise_error(L, "a finalizer freed an array during the call");
    last = last ? last->next : launch->stream->context->pool.live;
    while (last && !is_reachable(launch, last)) last = last->next;
    if (!last) break;
    add_bytes(L, bytes, last, "an array that it finds through a pointer");
  }
  lua_pop(L, 1);
}

/* The list starts with the launch's accesses, in their order. */
static void push_memory(lua_State *L, const BoundLaunch *bound, const Temporaries *temporaries) {
  const Launch *launch = &bound->launch;
  lua_newtable(L);
  for (const Access *at = launch->accesses; at < launch->accesses + launch->access_count; at++) {
    bool boxed = push_values(L, temporaries, at);
    add_memory(L, at->name, at->writes, boxed);
  }
  for (size_t i = 0; i < launch->function->binding_count; i++) {
    Buffer *variable = variable_written(launch->function, i);
    if (variable) add_bytes(L, push_bytes(L, bound->state), variable, "a __device__ variable");
  }
  if (launch_reaches_any_array(launch)) add_reachable(L, bound->state, launch);
}

/* The position in the memory list of the array that a word of the parameters points to, or 0.
   Views that start at one address are told apart by their order. */
static int access_of_word(const Launch *launch, int32_t word) {
  uint64_t address = 0;
  int found = 0, earlier = 0;
  if (word < 0 || (word + 1) * sizeof address > launch->kernel->info->param_bytes) return 0;
  memcpy(&address, (const char *)launch->params + word * sizeof address, sizeof address);
  for (int32_t i = 0; i < word; i++)
    earlier += !memcmp(&address, (const char *)launch->params + i * sizeof address, sizeof address);
  for (int i = 0; i < launch->access_count; i++) {
    const Access *access = &launch->accesses[i];
    if (access_word(access) == (uint32_t)word) return i + 1;
    if ((access->address == address && earlier-- == 0) ||
        (!found && address - access->address < access->size))
      found = i + 1;
  }
  return found;
}

static void set_sample(lua_State *L, const Sample *sample) {
  if (!sample->excess) return;
  uint64_t worst = 0;
  for (int lane = 0; lane < PTX_WARP; lane++)
    if (sample->words[lane] > worst) worst = sample->words[lane];
  worst = worst >> SAMPLE_ADDRESS_BITS << SAMPLE_ADDRESS_BITS;
  set_integer(L, "worst", (lua_Integer)sample->excess);
  lua_createtable(L, PTX_WARP, 0);
  for (int lane = 0; lane < PTX_WARP; lane++) {
    if (sample->words[lane] < worst) continue;
    lua_pushinteger(L, (lua_Integer)(sample->words[lane] - worst));
    lua_rawseti(L, -2, lane + 1);
  }
  lua_setfield(L, -2, "sample");
}

/* A kernel in Lua has inlined its own functions, so all that the compiler inlined is ours. */
static void set_position(lua_State *L, const PtxModule *module, PtxInstruction instruction,
                         bool is_lua) {
  const char *file;
  int line;
  for (int depth = 0; is_lua && depth < PTX_MAX_NESTING; depth++)
    if (instruction.location && instruction.location->inlined_at)
      instruction.location = instruction.location->inlined_at;
  if (!ptx_source(module, &instruction, &file, &line) && !module->file_count) {
    file = "PTX";
    line = ptx_line(module, instruction.span.start);
  }
  set_string(L, "file", file);
  set_integer(L, "line", line);
}

static void push_sites(lua_State *L, const Launch *launch, const Counting *counting, bool is_lua) {
#define AS_NAME(name) #name,
  static const char *const kinds[] = {COUNT_KINDS(AS_NAME)};
  const Counted *counted = &counting->counted;
  lua_newtable(L);
  for (const CountSite *site = counted->sites; site < counted->sites + counted->site_count;
       site++) {
    Tally tally = counting->tallies[site->tally];
    if (!tally.requests) continue;
    lua_createtable(L, 0, 12);
    set_string(L, "kind", kinds[site->kind]);
    set_integer(L, "amount", site->amount);
    set_integer(L, "requests", (lua_Integer)tally.requests);
    set_integer(L, "lanes", (lua_Integer)(PTX_WARP * tally.requests - tally.idle_lanes));
    set_integer(L, "ideal", (lua_Integer)tally.ideal);
    set_integer(L, "excess", (lua_Integer)tally.excess);
    set_integer(L, "memory", access_of_word(launch, site->word));
    set_string(L, "instruction", site->instruction->mnemonic);
    set_position(L, counting->module, *site->instruction, is_lua);
    set_sample(L, &counting->samples[site->tally]);
    char name[REGION_NAME_SIZE];
    if (site->variable) ptx_plain_name(site->variable->name, name, sizeof name);
    set_string(L, "variable", site->variable ? name : NULL);
    append(L, lua_gettop(L) - 1);
  }
}

/* Above its arguments, a kernel in Lua has all that it reads from upvalues, globals and fields. */
static void push_inputs(lua_State *L, const Temporaries *temporaries) {
  lua_newtable(L);
  for (int index = FIRST_ARGUMENT; index < temporaries->values; index++) {
    lua_pushvalue(L, index);
    lua_rawseti(L, -2, index - FIRST_ARGUMENT + 1);
  }
}

static void set_limits(lua_State *L, const int64_t limits[3]) {
  lua_createtable(L, 3, 0);
  for (int axis = 0; axis < 3; axis++) {
    lua_pushinteger(L, limits[axis]);
    lua_rawseti(L, -2, axis + 1);
  }
  lua_setfield(L, -2, "limits");
}

/* Gives the counts, for TRIAL_COUNT. */
static const Counting *carry_out(lua_State *L, Trial trial, BoundLaunch *bound) {
  const Counting *counting = NULL;
  if (trial == TRIAL_RUN) run_choice(L, bound);
  if (trial == TRIAL_RUN || trial == TRIAL_DESCRIBE || geometry_is_empty(&bound->choice.geometry))
    return NULL;
  bound->launch.geometry = bound->choice.geometry;
  bound->launch.cooperative = bound->settings->cooperative;
  LimitedLaunch actual = {.launch = bound->launch};
  if (bound->choice.is_limited)
    check_status(L, launch_limit(&bound->launch, &bound->choice, &actual));
  if (trial == TRIAL_COUNT)
    check_status(L, launch_counted(&actual.launch, &counting));
  else
    guarded_code_start(actual.launch.function);
  return counting;
}

void finish_trial(lua_State *L, Trial trial, BoundLaunch *bound, const Temporaries *temporaries) {
  const Counting *counting = carry_out(L, trial, bound);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  push_config(L, bound);
  set_boolean(L, "has_grid", bound->settings->has_grid);
  set_boolean(L, "has_shared", bound->settings->has_shared);
  push_memory(L, bound, temporaries);
  lua_setfield(L, -2, "memory");
  push_inputs(L, temporaries);
  lua_setfield(L, -2, "inputs");
  if (!bound->arguments.layout->info) set_limits(L, bound->arguments.limits);
  if (!counting) return;
  push_sites(L, &bound->launch, counting, !bound->arguments.layout->info);
  lua_setfield(L, -2, "sites");
}

/* call(trial, kernel, ...) -> description */
static int trial_call(lua_State *L) {
  static const char *const names[] = {"describe", "assemble", "run", "count", NULL};
  Trial trial = TRIAL_DESCRIBE + luaL_checkoption(L, 1, NULL, names);
  lua_remove(L, 1);
  refuse_while_recording(L, get_state(L), "analysing or tuning");
  return kernel_try(L, trial);
}

/* source(kernel) -> its Lua function, or a list of its files: { name =, text =, line = } */
static int trial_source(lua_State *L) {
  const Kernel *kernel = push_kernel_copy(L)->compiled.kernel;
  if (!kernel) return lua_getiuservalue(L, -1, FUNCTION_VALUE), 1;
  const Source *source = module_source(kernel->module);
  lua_newtable(L);
  for (size_t i = 0; source && i < source->file_count; i++) {
    lua_createtable(L, 0, 3);
    set_string(L, "name", source->files[i].name);
    set_string(L, "text", source->files[i].text);
    set_integer(L, "line", source->files[i].line);
    append(L, lua_gettop(L) - 1);
  }
  return 1;
}

static int push_text(lua_State *L) {
  const Text *text = lua_touserdata(L, 1);
  if (text) lua_pushlstring(L, text->data, text->length);
  return text != NULL;
}

/* remember(key) -> the text that the disk cache has for it, or nil; remember(key, text) stores it
 */
static int trial_remember(lua_State *L) {
  const char *folder = get_state(L)->runtime.settings.cache;
  Hash hash = hash_start();
  hash_string(&hash, "tuning " CUDALUA_VERSION);
  hash_bytes(&hash, luaL_checkstring(L, 1), lua_rawlen(L, 1));
  Digest key = hash_finish(&hash);
  Text text = {.data = (char *)luaL_optstring(L, 2, NULL), .length = lua_rawlen(L, 2)};
  if (folder && text.data) cache_store(folder, &key, &text);
  if (!folder || text.data) return 0;
  lua_pushcfunction(L, push_text);
  lua_pushlightuserdata(L, cache_fetch(folder, &key, &text) ? &text : NULL);
  int result = lua_pcall(L, 1, 1, 0);
  text_free(&text);
  return result == LUA_OK ? 1 : lua_error(L);
}

/* cores() -> how many processors this process may use */
static int trial_cores(lua_State *L) {
  cpu_set_t allowed;
  lua_pushinteger(L, sched_getaffinity(0, sizeof allowed, &allowed) ? 1 : CPU_COUNT(&allowed));
  return 1;
}

/* printable(t) -> t, which prints as its content */
static int trial_printable(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_settop(L, 1);
  make_printable(L);
  return 1;
}

void open_trials(lua_State *L) {
  static const luaL_Reg functions[] = {{"call", trial_call},
                                       {"source", trial_source},
                                       {"remember", trial_remember},
                                       {"cores", trial_cores},
                                       {"variant", compile_variant},
                                       {"printable", trial_printable},
                                       {NULL, NULL}};
  luaL_newlib(L, functions);
  lua_setfield(L, -2, "trial");
}
