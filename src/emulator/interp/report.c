/* Records a launch's fault. */
#include "emulator/interp/machine.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void find_place(const Machine *machine, const Op *op, const char **file, int *line) {
  const PtxModule *ptx = machine->module->ptx;
  *file = "";
  *line = 0;
  if (!op->source || ptx_source(ptx, op->source, file, line)) return;
  *file = "PTX";
  *line = ptx_line(ptx, op->source->span.start);
}

Fault *report(Warp *warp, const Op *op, int lane, FaultKind kind) {
  Machine *machine = warp->machine;
  Fault *fault = machine->fault;
  machine->status = ERR_KERNEL;
  *fault = (Fault){.kind = kind};
  for (int axis = 0; axis < 3; axis++) {
    fault->block[axis] = warp->block->index[axis];
    fault->thread[axis] = machine->thread_index[axis][thread_of(warp, lane)];
  }
  const char *file;
  find_place(machine, op, &file, &fault->line);
  snprintf(fault->file, sizeof fault->file, "%s", file);
  return fault;
}

void report_other(Warp *warp, const Op *op, int lane, const char *format, ...) {
  Fault *fault = report(warp, op, lane, FAULT_OTHER);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(fault->detail, sizeof fault->detail, format, arguments);
  va_end(arguments);
}

Phrase place_phrase(const Machine *machine, const Op *op) {
  Phrase phrase;
  const char *file;
  int line;
  find_place(machine, op, &file, &line);
  const char *slash = strrchr(file, '/');
  snprintf(phrase.text, sizeof phrase.text, "%.100s:%d", slash ? slash + 1 : file, line);
  return phrase;
}

Phrase thread_phrase(const Machine *machine, uint32_t thread) {
  const uint32_t *block = machine->launch->block;
  uint32_t x = machine->thread_index[0][thread], y = machine->thread_index[1][thread];
  Phrase phrase;
  if (block[2] > 1)
    snprintf(phrase.text, sizeof phrase.text, "thread (%u, %u, %u)", x, y,
             machine->thread_index[2][thread]);
  else if (block[1] > 1)
    snprintf(phrase.text, sizeof phrase.text, "thread (%u, %u)", x, y);
  else
    snprintf(phrase.text, sizeof phrase.text, "thread %u", x);
  return phrase;
}
