#include "emulator/interp/space.h"

#include "emulator/interp/decode.h"

#include <stdio.h>

/* A fault's message names a variable or a heap block only if the address is this close to it. */
enum { NEAR = 256, NEAR_CONSTANT = 1 << 20 };

const PtxVariable *interp_variable_holding(const InterpModule *module, uint64_t address,
                                           uint64_t size) {
  for (uint32_t i = 0; i < module->ptx->variable_count; i++) {
    const PtxVariable *variable = module->ptx->variables[i];
    if (module->storage[i] && lies_within(address, size, module->addresses[i], variable->size))
      return variable;
  }
  return NULL;
}

/* An index out of range can leave a window, so the space is found from the nearest top byte
   alone. */
static PtxSpace window_of(uint64_t address) {
  switch ((address + (UINT64_C(1) << 55)) >> 56) {
  case SHARED_WINDOW >> 56: return PTX_SHARED;
  case LOCAL_WINDOW >> 56: return PTX_LOCAL;
  case PARAM_WINDOW >> 56: return PTX_PARAM;
  default: return PTX_GLOBAL;
  }
}

PtxSpace space_of(const InterpModule *module, uint64_t address) {
  const PtxVariable *variable = interp_variable_holding(module, address, 1);
  return variable ? variable->space : window_of(address);
}

static bool holds(const Span *span, const Access *access) {
  return lies_within(access->address, access->size, span->start, span->size);
}

static Span global_span(uint64_t start, uint64_t size, FaultSpace space) {
  return (Span){start, size, host_pointer(start), 0, space};
}

static bool find_array(const InterpLaunch *launch, const Access *access, Span *span) {
  uint64_t start, size;
  if (!launch->host.find(launch->host.data, access->address, &start, &size)) return false;
  if (!launch->watch) {
    *span = global_span(start, size, FAULT_GLOBAL);
    return holds(span, access);
  }
  for (size_t i = 0; i < launch->watch->region_count; i++) {
    const Region *region = &launch->watch->regions[i];
    if (!lies_within(access->address, access->size, region->address, region->size)) continue;
    uint64_t end = region->address + region->size;
    uint64_t first = region->address > start ? region->address : start;
    *span = global_span(first, (end < start + size ? end : start + size) - first, FAULT_GLOBAL);
    return holds(span, access);
  }
  return false;
}

static bool search_global(Machine *machine, const Access *access, Span *span) {
  InterpModule *module = machine->module;
  const PtxVariable *variable = interp_variable_holding(module, access->address, access->size);
  if (variable) {
    *span = global_span(module->addresses[variable->index], variable->size,
                        variable->space == PTX_CONST ? FAULT_CONSTANT : FAULT_GLOBAL);
    return true;
  }
  *span =
      global_span((uintptr_t)machine->grid_workspace, sizeof machine->grid_workspace, FAULT_GLOBAL);
  if (holds(span, access) || find_array(machine->launch, access, span)) return true;
  HeapBlock block;
  if (!heap_find(&module->heap, access->address, &block)) return false;
  *span = global_span((uintptr_t)block.start, block.size, FAULT_GLOBAL);
  return holds(span, access);
}

/* A view that is passed beside its whole array may only mark a place in that array. */
static bool is_part_of_another(const AllowedRanges *watch, const Region *region) {
  for (const Region *other = watch->regions; other < watch->regions + watch->region_count; other++)
    if (other->parameter && other->parameter != region->parameter && other->size > region->size &&
        lies_within(region->address, region->size, other->address, other->size))
      return true;
  return false;
}

void find_arguments(Machine *machine) {
  const InterpLaunch *launch = machine->launch;
  for (size_t i = 0; launch->watch && i < launch->watch->region_count; i++) {
    const Region *region = &launch->watch->regions[i];
    uint64_t start, size;
    if (!region->parameter || region->parameter > machine->module->parameter_count ||
        region->size <= machine->arguments[region->parameter].size ||
        is_part_of_another(launch->watch, region) ||
        !launch->host.find(launch->host.data, region->address, &start, &size) ||
        !lies_within(region->address, region->size, start, size))
      continue;
    machine->arguments[region->parameter] =
        global_span(region->address, region->size, FAULT_GLOBAL);
  }
}

/* An address that comes from one parameter must stay in the array that was passed for it. */
static bool find_global(Machine *machine, const Op *op, const Access *access, Span *span) {
  if (machine->arguments[op->parameter].size) {
    *span = machine->arguments[op->parameter];
    return holds(span, access);
  }
  for (int i = 0; i < RECENT_SPANS; i++) {
    if (!holds(&machine->recent[i], access)) continue;
    *span = machine->recent[i];
    return true;
  }
  if (!search_global(machine, access, span)) return false;
  machine->recent[machine->next_recent++ % RECENT_SPANS] = *span;
  return true;
}

/* Ignores the upper 32 bits, into which an unsigned index of -1 carries, so that such an access is
   still attributed to its variable. */
static uint32_t segment_at(uint64_t address) { return (uint32_t)address >> SEGMENT_SHIFT; }

/* The span of the segment that an address is in, and what to call it; NULL for an empty segment. */
static const char *shared_segment(const Warp *warp, uint64_t address, Span *span) {
  const Entry *entry = warp->machine->entry;
  for (uint32_t i = 0; i < entry->shared_count; i++) {
    const SharedVariable *variable = &entry->shared[i];
    if (variable->segment != segment_at(address)) continue;
    bool dynamic = variable->segment == DYNAMIC_SHARED_SEGMENT;
    *span = (Span){segment_address(variable->segment),
                   dynamic ? warp->machine->launch->dynamic_shared : variable->source->size,
                   warp->block->shared + (dynamic ? entry->dynamic_offset : variable->offset), 0,
                   FAULT_SHARED};
    return variable->source->name;
  }
  return NULL;
}

static const char *local_segment(const Warp *warp, uint64_t address, Span *span) {
  uint64_t segment = segment_at(address), depth = segment / AREA_COUNT;
  const Frame *frame = warp->frame;
  while (frame && frame->depth != depth) frame = frame->caller;
  if (!frame) return NULL;
  Area area = segment % AREA_COUNT;
  *span = (Span){segment_address(segment), frame->function->area_size[area],
                 frame_area(frame, area, 0), frame->function->local_stride, FAULT_LOCAL};
  return "";
}

/* For the spaces that have a window. The span is in the access's own addresses. */
static const char *windowed_span(const Warp *warp, const Access *access, PtxSpace space,
                                 Span *span) {
  uint64_t window = access->space == PTX_GENERIC ? space_window(space) : 0;
  const char *name = "";
  if (space == PTX_SHARED) {
    name = shared_segment(warp, access->address - window, span);
  } else if (space == PTX_LOCAL) {
    name = local_segment(warp, access->address - window, span);
  } else {
    const InterpLaunch *launch = warp->machine->launch;
    *span = (Span){0, launch->entry->signature->param_bytes, (char *)launch->parameters, 0,
                   FAULT_CONSTANT};
  }
  if (name) span->start += window;
  return name;
}

static PtxSpace space_reached(const Access *access) {
  if (access->space == PTX_GENERIC) return window_of(access->address);
  return access->space == PTX_CONST ? PTX_GLOBAL : access->space;
}

static uint64_t distance(uint64_t address, uint64_t start, uint64_t size) {
  return address < start ? start - address : address - start < size ? 0 : address - start - size;
}

static void set_nearest(Fault *fault, const char *symbol, uint64_t start, uint64_t size) {
  fault->nearest = (Region){
      .address = start, .size = size, .element_size = size % fault->size ? 1 : fault->size};
  ptx_plain_name(symbol, fault->nearest.name, sizeof fault->nearest.name);
}

static void find_nearest_variable(const Machine *machine, Fault *fault) {
  const InterpModule *module = machine->module;
  const AllowedRanges *watch = machine->launch->watch;
  bool constant = fault->space == FAULT_CONSTANT;
  uint64_t nearest = constant ? NEAR_CONSTANT : NEAR;
  for (size_t i = 0; watch && !constant && i < watch->region_count; i++) {
    uint64_t gap = distance(fault->address, watch->regions[i].address, watch->regions[i].size);
    if (gap < nearest) nearest = gap;
  }
  for (uint32_t i = 0; i < module->ptx->variable_count; i++) {
    const PtxVariable *variable = module->ptx->variables[i];
    uint64_t gap = distance(fault->address, module->addresses[i], variable->size);
    if (!module->storage[i] || !module->mentioned[i] || gap >= nearest ||
        (constant && variable->space != PTX_CONST))
      continue;
    nearest = gap;
    set_nearest(fault, variable->name, module->addresses[i], variable->size);
  }
  HeapBlock block;
  if (!constant && heap_find(&machine->module->heap, fault->address, &block) &&
      distance(fault->address, (uintptr_t)block.start, block.size) < nearest)
    set_nearest(fault, "", (uintptr_t)block.start, block.size);
}

static void name_argument(const Machine *machine, const Op *op, Fault *fault) {
  const AllowedRanges *watch = machine->launch->watch;
  uint64_t size = machine->arguments[op->parameter].size;
  for (size_t i = 0; size && i < watch->region_count; i++)
    if (watch->regions[i].parameter == op->parameter && watch->regions[i].size == size)
      fault->nearest = watch->regions[i];
}

static void report_access(Warp *warp, const Op *op, int lane, const Access *access,
                          FaultKind kind) {
  Fault *fault = report(warp, op, lane, kind);
  PtxSpace space = space_reached(access);
  fault->address = access->address;
  fault->size = access->size;
  fault->writes = access->writes;
  if (space == PTX_GLOBAL) {
    fault->space = access->space == PTX_CONST ? FAULT_CONSTANT : FAULT_GLOBAL;
    find_nearest_variable(warp->machine, fault);
    name_argument(warp->machine, op, fault);
    return;
  }
  fault->space = space == PTX_SHARED  ? FAULT_SHARED
                 : space == PTX_LOCAL ? FAULT_LOCAL
                                      : FAULT_CONSTANT;
  Span span;
  const char *name = windowed_span(warp, access, space, &span);
  if (name) set_nearest(fault, name, span.start, span.size);
}

void report_misaligned(Warp *warp, const Op *op, int lane, const Access *access) {
  report_access(warp, op, lane, access, FAULT_MISALIGNED);
}

bool span_for(Warp *warp, const Op *op, int lane, const Access *access, Span *span) {
  PtxSpace space = space_reached(access);
  bool found = space == PTX_GLOBAL
                   ? find_global(warp->machine, op, access, span)
                   : windowed_span(warp, access, space, span) && holds(span, access);
  if (!found) {
    report_access(warp, op, lane, access, FAULT_BOUNDS);
    return false;
  }
  if (access->writes && span->space == FAULT_CONSTANT) {
    report_other(warp, op, lane, "wrote to constant memory");
    return false;
  }
  return true;
}

static char *host_of(const Span *span, uint64_t address, int lane) {
  return span->host + (address - span->start) + (size_t)lane * span->lane_stride;
}

bool locate_each(Warp *warp, const Op *op, Mask mask, bool writes, const uint64_t *addresses,
                 Places *places) {
  places->shared = 0;
  places->dense = false;
  EACH_LANE(lane, mask) {
    Access access = {op->space, addresses[lane], op->size, writes};
    Span span;
    if (!span_for(warp, op, lane, &access, &span)) return false;
    if (access.address % op->size) {
      report_misaligned(warp, op, lane, &access);
      return false;
    }
    places->host[lane] = (uintptr_t)host_of(&span, access.address, lane);
    if (span.space == FAULT_SHARED) places->shared |= lane_bit(lane);
  }
  return true;
}

bool read_generic(Warp *warp, const Op *op, int lane, uint64_t address, void *to, uint32_t size) {
  Span span;
  if (!span_for(warp, op, lane, &(Access){PTX_GENERIC, address, size, false}, &span)) return false;
  memcpy(to, host_of(&span, address, lane), size);
  return true;
}
