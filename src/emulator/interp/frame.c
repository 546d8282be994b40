/* Call frames. They are reused, so that successive warps work in memory that is already cached. */
#include "emulator/interp/history.h"

static void set_up(Warp *warp, const Frame *frame) {
  const Function *function = frame->function;
  char *current = warp->banks[BANK_REGISTERS];
  warp->banks[BANK_REGISTERS] = frame->registers;
  for (const Op *op = function->setup; op < function->setup + function->setup_count; op++)
    op->run(warp, op, ALL_LANES);
  warp->banks[BANK_REGISTERS] = current;
}

static Frame *allocate(Warp *warp, const Function *function) {
  Machine *machine = warp->machine;
  size_t register_bytes = align_up(function->register_bytes, CACHE_LINE);
  size_t local_bytes = (size_t)function->local_stride * LANES;
  Frame *frame = mem_zalloc(1, sizeof(Frame) + CACHE_LINE + register_bytes + local_bytes);
  if (!frame) {
    machine->status = ERR_HOST_MEMORY;
    return NULL;
  }
  frame->function = function;
  frame->registers = align_pointer(frame + 1, CACHE_LINE);
  frame->local = frame->registers + register_bytes;
  frame->next_allocation = machine->frames;
  machine->frames = frame;
  set_up(warp, frame);
  return frame;
}

Frame *frame_open(Warp *warp, const Function *function, Frame *caller, Mask lanes) {
  Frame **spare = &warp->machine->spare_frames[function->source->index];
  Frame *frame = *spare;
  if (frame)
    *spare = frame->caller;
  else if (!(frame = allocate(warp, function)))
    return NULL;
  frame->caller = caller;
  frame->lanes = lanes;
  frame->stack = (caller ? caller->stack + CALL_OVERHEAD : 0) + function->area_size[AREA_LOCALS];
  uint32_t depth = caller ? caller->depth + 1 : 1;
  if (frame->depth != depth) {
    frame->depth = depth;
    U64 *addresses = (void *)(frame->registers + FRAME_ADDRESS);
    ALL(i) addresses[i] = segment_address((uint64_t)depth * AREA_COUNT);
  }
  uint32_t locals = function->area_size[AREA_LOCALS];
  EACH_LANE(lane, locals ? lanes : 0) {
    char *area = frame_area(frame, AREA_LOCALS, lane);
    memset(area, POISON, locals);
    if (warp->machine->history) history_forget(warp->machine, area, locals);
  }
  return frame;
}

void frame_leave(Machine *machine, Frame *frame, Mask lanes) {
  frame->lanes &= ~lanes;
  if (frame->lanes) return;
  Frame **spare = &machine->spare_frames[frame->function->source->index];
  frame->caller = *spare;
  *spare = frame;
}

void frames_free(Machine *machine) {
  while (machine->frames) {
    Frame *frame = machine->frames;
    machine->frames = frame->next_allocation;
    mem_free(frame);
  }
}
