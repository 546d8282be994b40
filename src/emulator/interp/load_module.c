/* Loading: places a module's variables, decodes its functions and describes its kernels. */
#include "emulator/interp/decode.h"
#include "emulator/interp/space.h"

#include <fenv.h>

#define MAX_VARIABLE_SIZE (UINT64_C(1) << 32)
enum {
  VARIABLE_ALIGNMENT = 256,
  MAX_ALIGNMENT = 1 << 16,
  MAX_PARAMETER_BYTES = 32764,
  MAX_FUNCTIONS = 16384
};

uint64_t space_window(PtxSpace space) {
  switch (space) {
  case PTX_SHARED: return SHARED_WINDOW;
  case PTX_LOCAL: return LOCAL_WINDOW;
  case PTX_PARAM: return PARAM_WINDOW;
  default: return 0;
  }
}

uint64_t function_address(const PtxFunction *function) { return CODE_WINDOW + function->index; }

static void *allocate(InterpModule *module, size_t count, size_t size) {
  return arena_alloc(&module->arena, (count + 1) * size);
}

static bool needs_segment(const PtxVariable *variable) {
  return variable->space == PTX_SHARED && variable->size > 0;
}

static Status take_segment(const PtxVariable *variable, uint32_t *next) {
  if (variable->size > SEGMENT_CAPACITY || variable->alignment > MAX_ALIGNMENT)
    return fail(ERR_COMPILE, "the shared variable %s is too large", variable->name);
  if (++*next > SEGMENT_COUNT)
    return fail(ERR_COMPILE, "the emulator takes at most %d shared variables in a module",
                SEGMENT_COUNT - FIRST_SHARED_SEGMENT);
  return OK;
}

static Status place_shared(InterpModule *module) {
  const PtxModule *ptx = module->ptx;
  uint32_t next = FIRST_SHARED_SEGMENT;
  for (uint32_t i = 0; i < ptx->variable_count; i++) {
    const PtxVariable *variable = ptx->variables[i];
    if (variable->space != PTX_SHARED) continue;
    module->addresses[i] = segment_address(needs_segment(variable) ? next : DYNAMIC_SHARED_SEGMENT);
    if (needs_segment(variable)) TRY(take_segment(variable, &next));
  }
  for (uint32_t i = 0; i < ptx->function_count; i++) {
    const PtxFunction *function = ptx->functions[i];
    module->first_segments[i] = next;
    for (uint32_t j = 0; j < function->variable_count; j++)
      if (needs_segment(function->variables[j])) TRY(take_segment(function->variables[j], &next));
  }
  return OK;
}

static Status allocate_variable(InterpModule *module, const PtxVariable *variable) {
  if ((variable->space != PTX_GLOBAL && variable->space != PTX_CONST) || variable->is_extern)
    return OK;
  if (variable->size > MAX_VARIABLE_SIZE || variable->alignment > MAX_ALIGNMENT)
    return fail(ERR_COMPILE,
                "the variable %s is over the emulator's 4 GiB, or aligned to over 64 KiB",
                variable->name);
  size_t alignment =
      variable->alignment > VARIABLE_ALIGNMENT ? variable->alignment : VARIABLE_ALIGNMENT;
  /* The slack keeps a small overrun from landing in a neighbour. */
  void *storage = mem_zalloc(1, variable->size + alignment + VARIABLE_ALIGNMENT);
  if (!storage) return ERR_HOST_MEMORY;
  char *start = align_pointer(storage, alignment);
  if (variable->data) memcpy(start, variable->data, variable->data_size);
  module->storage[variable->index] = storage;
  module->addresses[variable->index] = (uintptr_t)start;
  uint64_t constant_size =
      module->constant_size + (variable->space == PTX_CONST ? variable->size : 0);
  module->constant_size = constant_size < UINT32_MAX ? (uint32_t)constant_size : UINT32_MAX;
  return OK;
}

static void relocate(const InterpModule *module, const PtxVariable *variable) {
  if (!module->storage[variable->index]) return;
  for (uint32_t i = 0; i < variable->relocation_count; i++) {
    const PtxRelocation *relocation = &variable->relocations[i];
    const PtxVariable *target = relocation->variable;
    uint64_t value = target ? 0 : function_address(relocation->function);
    if (target && !target->owner) {
      value = module->addresses[target->index];
      module->mentioned[target->index] = true;
    }
    if (target && relocation->generic) value += space_window(target->space);
    value = (value + relocation->addend) >> relocation->shift;
    memcpy(host_pointer(module->addresses[variable->index]) + relocation->offset, &value,
           relocation->size);
  }
}

static void add_shared(Entry *entry, SharedVariable variable) {
  variable.offset = entry->dynamic_offset;
  entry->shared[entry->shared_count++] = variable;
  if (variable.segment == DYNAMIC_SHARED_SEGMENT) return;
  uint32_t size = (uint32_t)variable.source->size;
  entry->dynamic_offset += align_up(size, 16);
  if (variable.segment == RESERVED_SHARED_SEGMENT) return;
  entry->public.shared_size =
      align_up(entry->public.shared_size, variable.source->alignment) + size;
}

static Status sum_up_functions(Entry *entry, const bool *reached) {
  InterpModule *module = entry->module;
  size_t mentions = 0;
  for (uint32_t i = 0; i < module->ptx->function_count; i++)
    if (reached[i]) mentions += module->functions[i].shared_count;
  entry->shared =
      allocate(module, mentions < SEGMENT_COUNT ? mentions : SEGMENT_COUNT, sizeof(SharedVariable));
  if (!entry->shared) return ERR_HOST_MEMORY;
  bool added[SEGMENT_COUNT] = {0};
  entry->finest_access = 4;
  for (uint32_t i = 0; i < module->ptx->function_count; i++) {
    const Function *function = &module->functions[i];
    if (!reached[i] || !function->ops) continue;
    for (size_t j = 0; j < function->shared_count; j++) {
      if (!added[function->shared[j].segment]) add_shared(entry, function->shared[j]);
      added[function->shared[j].segment] = true;
    }
    if (function->finest_access < entry->finest_access)
      entry->finest_access = function->finest_access;
    entry->public.local_size += function->area_size[AREA_LOCALS];
  }
  return OK;
}

static uint32_t thread_limit(const PtxFunction *source) {
  const uint32_t *extent =
      source->required_threads[0] ? source->required_threads : source->max_threads;
  double threads = (double)extent[0] * extent[1] * extent[2];
  return threads > 0 && threads < MAX_THREADS ? (uint32_t)threads : MAX_THREADS;
}

static Status add_entry(InterpModule *module, const Function *function) {
  const PtxFunction *source = function->source;
  Entry *entry = &module->entries[module->entry_count++];
  uint32_t registers = 16 + source->register_count / 8;
  *entry = (Entry){.module = module, .function = function};
  entry->public = (InterpEntry){.name = source->name,
                                .signature = &source->signature,
                                .constant_size = module->constant_size,
                                .registers = registers < 64 ? registers : 64,
                                .max_threads = thread_limit(source),
                                .ptx_target = module->ptx->target};
  memcpy(entry->public.required_block, source->required_threads, sizeof source->required_threads);
  if (source->signature.param_bytes > MAX_PARAMETER_BYTES)
    return fail(ERR_COMPILE, "the parameters of %s take over %d bytes", source->name,
                MAX_PARAMETER_BYTES);
  bool *reached = mem_zalloc(module->ptx->function_count, sizeof(bool));
  if (!reached) return ERR_HOST_MEMORY;
  Status status = ptx_reach(module->ptx, source, reached);
  if (status == OK) status = sum_up_functions(entry, reached);
  mem_free(reached);
  return status;
}

static Status build(InterpModule *module) {
  const PtxModule *ptx = module->ptx;
  if (ptx->address_size != 64) return fail(ERR_COMPILE, "the PTX must have 64-bit addresses");
  if (ptx->function_count > MAX_FUNCTIONS)
    return fail(ERR_COMPILE, "the emulator takes at most %d functions in a module", MAX_FUNCTIONS);
  module->functions = allocate(module, ptx->function_count, sizeof(Function));
  module->entries = allocate(module, ptx->function_count, sizeof(Entry));
  module->first_segments = allocate(module, ptx->function_count, sizeof(uint32_t));
  module->addresses = allocate(module, ptx->variable_count, sizeof(uint64_t));
  module->storage = allocate(module, ptx->variable_count, sizeof(void *));
  module->mentioned = allocate(module, ptx->variable_count, sizeof(bool));
  if (!module->mentioned || !module->functions || !module->entries || !module->first_segments ||
      !module->addresses || !module->storage)
    return ERR_HOST_MEMORY;
  TRY(place_shared(module));
  for (uint32_t i = 0; i < ptx->variable_count; i++)
    TRY(allocate_variable(module, ptx->variables[i]));
  for (uint32_t i = 0; i < ptx->variable_count; i++) relocate(module, ptx->variables[i]);
  for (uint32_t i = 0; i < ptx->function_count; i++)
    module->functions[i].source = ptx->functions[i];
  TRY(decode_functions(module));
  for (uint32_t i = 0; i < ptx->function_count; i++)
    if (ptx->functions[i]->is_entry && ptx->functions[i]->defined)
      TRY(add_entry(module, &module->functions[i]));
  return OK;
}

Status interp_load(const char *ptx, size_t length, InterpModule **out) {
  InterpModule *module = mem_zalloc(1, sizeof *module);
  if (!module) return ERR_HOST_MEMORY;
  module->heap = (Heap)HEAP_OF(INTERP_HEAP_SIZE);
  fenv_t hosts;
  fegetenv(&hosts);
  fesetenv(FE_DFL_ENV);
  Status status = ptx_parse(ptx, length, &module->ptx);
  if (status == OK) status = build(module);
  fesetenv(&hosts);
  if (status == OK)
    *out = module;
  else
    interp_unload(module);
  return status;
}

void interp_unload(InterpModule *module) {
  if (!module) return;
  for (uint32_t i = 0; module->functions && i < module->ptx->function_count; i++) {
    mem_free(module->functions[i].ops);
    mem_free(module->functions[i].shared);
  }
  for (uint32_t i = 0; module->storage && i < module->ptx->variable_count; i++)
    mem_free(module->storage[i]);
  heap_close(&module->heap);
  arena_free(&module->arena);
  ptx_free(module->ptx);
  mem_free(module);
}

size_t interp_entry_count(const InterpModule *module) { return module->entry_count; }

const InterpEntry *interp_entry_at(const InterpModule *module, size_t index) {
  return &module->entries[index].public;
}

bool interp_find_variable(const InterpModule *module, const char *name, uint64_t *address,
                          uint64_t *size) {
  const PtxVariable *variable = ptx_variable(module->ptx, name);
  if (!variable || !module->storage[variable->index]) return false;
  *address = module->addresses[variable->index];
  *size = variable->size;
  return true;
}
