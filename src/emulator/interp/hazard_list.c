/* Puts hazards in the terms of the source: lines, arrays and thread indices. */
#include "emulator/interp/history.h"

#include <stdio.h>

static Region variable_region(const PtxVariable *variable, const char *start, const Op *op) {
  uint32_t element = op->size / op->count;
  Region region = {.address = (uintptr_t)start,
                   .element_size = variable->size == element ? 0 : element};
  ptx_plain_name(variable->name, region.name, sizeof region.name);
  return region;
}

static Region shared_region(const Warp *warp, const Op *op, const char *host) {
  const Entry *entry = warp->machine->entry;
  Region region = {.address = (uintptr_t)host};
  for (uint32_t i = 0; i < entry->shared_count; i++) {
    const SharedVariable *variable = &entry->shared[i];
    bool dynamic = variable->segment == DYNAMIC_SHARED_SEGMENT;
    const char *start = warp->block->shared + (dynamic ? entry->dynamic_offset : variable->offset);
    if (host >= start && (dynamic || (uint64_t)(host - start) < variable->source->size))
      region = variable_region(variable->source, start, op);
  }
  return region;
}

Region region_holding(const Warp *warp, const Op *op, const char *host) {
  if (is_shared(warp, host)) return shared_region(warp, op, host);
  const InterpModule *module = warp->machine->module;
  uint64_t address = (uintptr_t)host;
  const PtxVariable *variable = interp_variable_holding(module, address, 1);
  if (variable)
    return variable_region(variable, host_pointer(module->addresses[variable->index]), op);
  const AllowedRanges *watch = warp->machine->launch->watch;
  const Region *found = NULL;
  for (size_t i = 0; watch && i < watch->region_count; i++) {
    const Region *region = &watch->regions[i];
    if (lies_within(address, 1, region->address, region->size) &&
        (!found || (op->parameter && region->parameter == op->parameter)))
      found = region;
  }
  return found ? *found : (Region){.address = address};
}

static FaultSpace space_holding(const Warp *warp, const char *host) {
  for (const Frame *frame = warp->frame; frame; frame = frame->caller)
    if ((uintptr_t)host - (uintptr_t)frame->local < (size_t)frame->function->local_stride * LANES)
      return FAULT_LOCAL;
  return is_shared(warp, host) ? FAULT_SHARED : FAULT_GLOBAL;
}

static HazardAccess describe(const Machine *machine, Accessor accessor) {
  HazardAccess access = {.writes = accessor.writes};
  if (!accessor.op) return access;
  const char *file;
  find_place(machine, accessor.op, &file, &access.line);
  snprintf(access.file, sizeof access.file, "%s", file);
  access.atomic = ptx_is_atomic(accessor.op->source);
  block_index(machine, accessor.block, access.block);
  for (int axis = 0; axis < 3; axis++)
    access.thread[axis] = machine->thread_index[axis][accessor.thread];
  return access;
}

static bool are_alike(const HazardAccess *a, const HazardAccess *b) {
  return a->line == b->line && a->writes == b->writes && !strcmp(a->file, b->file);
}

static bool are_merged(const Hazard *a, const Hazard *b) {
  return a->is_race == b->is_race && a->space == b->space && !strcmp(a->name, b->name) &&
         !strcmp(a->kernel, b->kernel) &&
         ((are_alike(&a->access, &b->access) && are_alike(&a->other, &b->other)) ||
          (are_alike(&a->access, &b->other) && are_alike(&a->other, &b->access)));
}

Hazard *hazard_for(const Warp *warp, const char *host, Accessor access, Accessor other) {
  const InterpLaunch *launch = warp->machine->launch;
  Region region = region_holding(warp, access.op, host);
  /* cooperative_groups reads parts of its own memory that it never wrote, and ignores them. */
  if (!other.op && !strcmp(region.name, RESERVED_SHARED_NAME)) return NULL;
  Hazard hazard = {.is_race = other.op != NULL,
                   .space = space_holding(warp, host),
                   .offset = (uintptr_t)host - region.address,
                   .element_size = region.element_size,
                   .access = describe(warp->machine, access),
                   .other = describe(warp->machine, other)};
  memcpy(hazard.name, region.name, sizeof hazard.name);
  snprintf(hazard.kernel, sizeof hazard.kernel, "%s",
           launch->watch ? launch->watch->kernel : launch->entry->name);
  HazardList *list = launch->hazards;
  for (int i = 0; i < list->count; i++)
    if (are_merged(&list->items[i], &hazard)) return &list->items[i];
  if (list->count == MOST_HAZARDS) return NULL;
  list->items[list->count] = hazard;
  return &list->items[list->count++];
}
