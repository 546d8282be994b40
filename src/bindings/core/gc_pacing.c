/* A collection is considered only when the pool would need new memory, or garbage may pass its cap.
 * A single step comes first: in generational mode it frees young arrays for almost nothing. In
 * incremental mode only a full collection is sure to free them, and its time grows with the Lua
 * heap. So one is put off until the work that made the garbage took much longer than the collection
 * will, or until memory runs short. */
#include "bindings/core/gc_pacing.h"

#include "base/clock.h"
#include "runtime/fusion/fusion.h"
#include "runtime/vendor/handles.h"

/* A scope is about to free its arrays anyway, so only a long one is worth a collection: one that
   has made many bytes or many arrays. */
static const size_t least_garbage_in_scope = (size_t)1 << 30;
static const size_t many_objects = LEAST_GARBAGE / POOL_UNIT;

static const double work_per_collection = 32;      /* so collecting takes 3% of the time */
static const double seconds_per_heap_kib = 0.5e-6; /* for a full collection */
static const double seconds_per_new_byte = 1e-12;  /* what even the fastest GPU takes to use it */

static size_t bytes_in_use(const State *state) {
  size_t bytes = 0;
  for (const Context *context = state->runtime.contexts; context; context = context->next)
    bytes += context->pool.used + context->pool.pinned_used;
  return bytes;
}

/* Launches return before their work is done, so the time since the last collection understates the
 * work; the bytes allocated since then count too. */
static bool is_due(Effort *effort, size_t in_use, double cost, size_t least, size_t room) {
  if (in_use < effort->settled) effort->settled = in_use;
  size_t grown = in_use - effort->settled;
  if (grown < least) return false;
  double work = clock_seconds() - effort->ended + (double)grown * seconds_per_new_byte;
  return grown >= room || work >= cost * work_per_collection;
}

void step_collector(lua_State *L, int kib) {
#if LUA_VERSION_NUM >= 505
  lua_gc(L, LUA_GCSTEP, (size_t)kib * 1024);
#else
  lua_gc(L, LUA_GCSTEP, kib);
#endif
}

static double collect(lua_State *L, State *state, int function_name) {
  Pacing *pacing = &state->pacing;
  double start = clock_seconds();
  if (function_name == LUA_GCSTEP)
    step_collector(L, 0);
  else
    lua_gc(L, LUA_GCCOLLECT);
  pacing->step = (Effort){bytes_in_use(state), clock_seconds()};
  if (function_name == LUA_GCCOLLECT) pacing->full = pacing->step;
  for (Context *context = state->runtime.contexts; context; context = context->next)
    if (function_name == LUA_GCCOLLECT) pool_settle(&context->pool);
  pacing->seconds += pacing->step.ended - start;
  return pacing->step.ended - start;
}

static bool is_cramped(const Context *context, MemoryKind kind, size_t size) {
  const Pool *pool = &context->pool;
  size_t limit = kind == MEMORY_PINNED ? 0 : context->runtime->settings.memory_limit;
  return may_pass_garbage_cap(context, kind, size) ||
         (limit && pool->used + size > limit && !pool_has(pool, kind, size));
}

static bool is_patient(const State *state) {
  return state->patient_scopes && state->open_objects < many_objects;
}

void pace_for_recipes_slowly(lua_State *L, State *state) {
  state->pacing.recipes = 0;
  if (!is_patient(state) && lua_gc(L, LUA_GCISRUNNING) == 1) step_collector(L, RECIPES_PER_STEP);
}

void pace_collector_slowly(lua_State *L, State *state, Context *context, MemoryKind kind,
                           size_t size) {
  const Pool *pool = &context->pool;
  if (lua_gc(L, LUA_GCISRUNNING) != 1) return;
  Pacing *pacing = &state->pacing;
  size_t least = is_patient(state) ? least_garbage_in_scope : LEAST_GARBAGE;
  size_t total = context->device->total_memory, room = total > pool->used ? total - pool->used : 0;
  double full_cost = lua_gc(L, LUA_GCCOUNT) * seconds_per_heap_kib;
  double step_cost = pacing->step_cost < full_cost ? pacing->step_cost : full_cost;
  if (!is_cramped(context, kind, size) &&
      !is_due(&pacing->step, bytes_in_use(state), step_cost, least, room))
    return;
  pacing->step_cost = collect(L, state, LUA_GCSTEP);
  if (is_cramped(context, kind, size) ||
      (!pool_has(pool, kind, size) &&
       is_due(&pacing->full, bytes_in_use(state), full_cost, least, room)))
    collect(L, state, LUA_GCCOLLECT);
}

/* The second collection frees what the first one's finalizers let go, and what only deferred work
   still needed. */
bool reclaim_memory(lua_State *L, int attempt) {
  if (attempt > 1) return false;
  State *state = get_state(L);
  if (attempt == 1) fusion_let_go(&state->runtime);
  collect(L, state, LUA_GCCOLLECT);
  for (Context *context = state->runtime.contexts; attempt == 1 && context;
       context = context->next) {
    handles_trim(context);
    (void)pool_trim(context);
  }
  return true;
}
