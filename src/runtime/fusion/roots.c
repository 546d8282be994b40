/* What may wait, and for how long. */
#include "base/memory.h"
#include "runtime/fusion/internal.h"

enum {
  MOST_ROOTS = 32,
  /* An expression is cut between these lengths, where its first operation comes round again. The
     pieces of a loop are then alike, and share a kernel. */
  LONG_EXPRESSION = 320,
  LONGEST_EXPRESSION = 480,
  MOST_DEPTH = 600, /* planning and freeing recurse this deep */
};

static void close_fusion(Attachment *attachment) {
  Fusion *fusion = (Fusion *)attachment;
  Runtime *runtime = fusion->runtime;
  if (!runtime) return;
  while (fusion->roots.count) fusion_skip(fusion_root(runtime, 0));
  while (runtime->recipes) recipe_free(runtime->recipes);
  for (int i = 0; i < RECIPE_MAX_OPERANDS; i++) spares_free(&fusion->source.spares[i]);
  kernels_close(&fusion->kernels);
  mem_free(fusion->group);
  runtime->fusion = NULL;
}

static Status open_fusion(Runtime *runtime) {
  Fusion *fusion = attachment_get(&runtime->attachments, close_fusion, sizeof *fusion);
  if (!fusion || !(fusion->group = mem_zalloc(1, sizeof(Group)))) return ERR_HOST_MEMORY;
  fusion->runtime = runtime;
  runtime->fusion = fusion;
  runtime->spare_readers = spare_readers;
  return OK;
}

size_t context_capacity(const Context *context) {
  size_t limit = context->runtime->settings.memory_limit;
  return limit && limit < context->device->total_memory ? limit : context->device->total_memory;
}

void roots_remove(Fusion *fusion, Recipe *recipe) {
  if (!recipe->is_root) return;
  recipe->is_root = false;
  Listed *roots = &fusion->roots;
  Buffer *buffer = recipe->result.buffer, *carried = roots->buffers[--roots->count];
  for (Buffer **at = roots->buffers + roots->count; carried != buffer;) {
    Buffer *earlier = *--at;
    *at = carried;
    carried = earlier;
  }
  buffer_release(buffer);
  if (roots->count) return;
  stream_release(fusion->stream);
  fusion->stream = NULL;
}

const Array *fusion_root(const Runtime *runtime, int room) {
  const Fusion *fusion = runtime->fusion;
  return fusion && fusion->roots.count > room ? &fusion->roots.buffers[0]->recipe->result : NULL;
}

Status fusion_queue_root(Runtime *runtime) {
  const Array *root = fusion_root(runtime, 0);
  return root ? fusion_compute(root, runtime->fusion->stream) : OK;
}

void fusion_skip(const Array *array) {
  if (array && array_is_deferred(array))
    roots_remove(array->buffer->context->runtime->fusion, array->buffer->recipe);
}

void fusion_queue_quietly(Runtime *runtime) {
  while (fusion_root(runtime, 0) && fusion_queue_root(runtime) == OK) {
  }
}

/* Computing one recipe may free others, so the search then starts again. */
void fusion_let_go(Runtime *runtime) {
  fusion_queue_quietly(runtime);
  uint64_t tried = UINT64_MAX;
  for (const Recipe *recipe = runtime->recipes; recipe;) {
    if (recipe->serial >= tried || !recipe->owner ||
        (float)array_bytes(&recipe->result) >= recipe->held) {
      recipe = recipe->next;
      continue;
    }
    tried = recipe->serial;
    (void)fusion_compute(recipe->owner, recipe->result.buffer->context->stream);
    recipe = runtime->recipes;
  }
}

Status fusion_compute(const Array *array, Stream *stream) {
  if (!array_is_deferred(array)) return OK;
  Recipe *recipe = array->buffer->recipe;
  Fusion *fusion = stream->context->runtime->fusion;
  stream = recipe->is_root     ? fusion->stream
           : recipe->in_graph  ? fusion->recording
           : stream->recording ? stream->context->stream
                               : stream;
  TRY(context_usable(stream->context));
  stream_retain(stream);
  Status status = evaluate(fusion, recipe, stream, false);
  stream_release(stream);
  return status;
}

void fusion_want(const Array *array) { array->buffer->recipe->wanted = true; }

/* A fused reduction follows the order that the unfused one has for arrays like these. */
static bool is_usual_reduction(const Work *work, const Reduction *reduction) {
  for (int slot = 0; slot <= work->program->operand_count; slot++) {
    const Array *array = work->arrays[slot];
    if (!array || (slot == 0 && array->size == 1)) continue;
    if (!array_is_packed(array) || (slot && !work_has_shape(work, array))) return false;
  }
  for (int axis = 0; axis < work->ndim; axis++)
    if (reduction->axes >> axis & 1 && work->shape[axis] > 1) return true;
  return false;
}

/* Waiting recipes keep their operands alive, so the pool may not grow far while they wait. */
static inline bool has_room(Fusion *fusion, const Stream *stream) {
  if (!fusion || stream != fusion->stream) return false;
  size_t used = stream->context->pool.used;
  if (used <= fusion->used) fusion->used = used;
  return used == fusion->used || used - fusion->used <= context_capacity(stream->context) / 8;
}

static inline bool is_long(const Fusion *fusion, const Recipe *operand, const Work *work) {
  if (operand->oldest > fusion->source.serial) return false;
  uint64_t length = fusion->source.serial + 1 - operand->oldest;
  return length >= LONG_EXPRESSION &&
         (length >= LONGEST_EXPRESSION || operand->first_site == work_site(work));
}

Deferral fusion_deferral(const Work *work, const Reduction *reduction) {
  const Stream *stream = work->stream;
  const Runtime *runtime = stream->context->runtime;
  const Deferral unfused = {.fuses = false};
  if (!work->program->step || runtime->settings.fuse == FUSE_NEVER) return unfused;
  int64_t size = 1;
  for (int axis = 0; axis < work->ndim; axis++)
    if (__builtin_mul_overflow(size, work->shape[axis], &size)) return unfused;
  if (!size || (reduction && !is_usual_reduction(work, reduction))) return unfused;
  bool waits = true, is_first_reader = false, has_space = has_room(runtime->fusion, stream);
  for (int slot = 1; slot <= work->program->operand_count; slot++) {
    const Buffer *buffer = work->arrays[slot] ? work->arrays[slot]->buffer : NULL;
    if (!buffer) continue;
    const Recipe *recipe = buffer->recipe;
    if (!recipe) {
      waits &= !buffer->exposed && buffer->block && buffer->kind == MEMORY_DEVICE;
      is_first_reader |= !buffer->readers;
    } else if (recipe->depth >= MOST_DEPTH || recipe->in_graph != !!stream->recording) {
      return unfused;
    } else if (is_long(runtime->fusion, recipe, work)) {
      has_space = false;
    }
  }
  int room = has_space ? MOST_ROOTS : 0;
  bool is_crowded = runtime->fusion && runtime->fusion->roots.count > room;
  return (Deferral){true, waits, is_first_reader, is_crowded, room};
}

inline void roots_remove_operands(Fusion *fusion, const Work *work) {
  for (int slot = work->program->operand_count; slot >= 1; slot--) {
    Recipe *recipe = work->arrays[slot] && work->arrays[slot]->buffer
                         ? work->arrays[slot]->buffer->recipe
                         : NULL;
    if (recipe && recipe->is_root) roots_remove(fusion, recipe);
  }
}

/* The caller has made room, so this finds none only after a finalizer has deferred more work. */
static Status add_root(Fusion *fusion, Recipe *recipe, Stream *stream) {
  Listed *roots = &fusion->roots;
  while (roots->count == MAX_LISTED || (roots->count && fusion->stream != stream))
    TRY(fusion_queue_root(fusion->runtime));
  if (!roots->count) {
    fusion->stream = stream_retain(stream);
    fusion->used = stream->context->pool.used;
  }
  recipe->is_root = true;
  buffer_retain(roots->buffers[roots->count++] = recipe->result.buffer);
  return OK;
}

Status fusion_defer(const Work *work, const Reduction *reduction, Array *result) {
  Context *context = work->stream->context;
  for (int slot = 1; slot <= work->program->operand_count; slot++)
    if (work->arrays[slot]) TRY(array_check_live(work->arrays[slot]));
  if (!context->runtime->fusion) TRY(open_fusion(context->runtime));
  Fusion *fusion = context->runtime->fusion;
  Recipe *recipe = NULL;
  TRY(recipe_create(&fusion->source, work, reduction, &recipe));
  Status status = recipe_attach(recipe, result, context);
  if (status != OK) {
    recipe_free(recipe);
    return status;
  }
  if (recipe->in_graph) fusion->recording = work->stream;
  TRY(add_root(fusion, recipe, work->stream));
  roots_remove_operands(fusion, work);
  return OK;
}

/* The graph's recipes are the newest, since nothing else is deferred while it is recorded. */
const Array *fusion_in_graph(const Runtime *runtime) {
  return runtime->recipes && runtime->recipes->in_graph ? &runtime->recipes->result : NULL;
}

void fusion_want_graph(Runtime *runtime) {
  for (Recipe *recipe = runtime->recipes; recipe && recipe->in_graph; recipe = recipe->next)
    recipe->wanted = recipe->owner != NULL;
}

void fusion_leave_graph(Runtime *runtime) {
  if (!fusion_in_graph(runtime)) return;
  while (fusion_root(runtime, 0)) fusion_skip(fusion_root(runtime, 0));
  for (Recipe *recipe = runtime->recipes; recipe && recipe->in_graph; recipe = recipe->next)
    recipe->in_graph = false;
}

void fusion_await(Runtime *runtime) {
  if (runtime->fusion) kernels_await(&runtime->fusion->kernels);
}
