/* Turns a guard's report into a Fault. */
#include "ptx/guard/writer.h"

#include <inttypes.h>
#include <stdio.h>

/* An address in shared or local memory is shown as the offset that the hardware uses. */
enum { WINDOW_MASK = 0xFFFFFF, NEAR = 1 << 16 };

static FaultSpace space_of(const GuardSite *site) {
  PtxSpace space = site->variable ? site->variable->space : site->space;
  switch (space) {
  case PTX_SHARED: return FAULT_SHARED;
  case PTX_LOCAL: return FAULT_LOCAL;
  case PTX_CONST: return FAULT_CONSTANT;
  default: return FAULT_GLOBAL;
  }
}

static void name_variable(const PtxVariable *variable, AddressRange range, Fault *fault) {
  uint64_t size = range.high - range.low;
  fault->nearest = (Region){range.low, size, size % fault->size ? 1 : fault->size, "", 0};
  /* The compiler merges a function's arrays into one, with a name of its own. */
  if (address_space(variable) != PTX_LOCAL && variable->space != PTX_PARAM)
    ptx_plain_name(variable->name, fault->nearest.name, sizeof fault->nearest.name);
}

static void explain_access(const GuardSite *site, const GuardReport *report, Fault *fault) {
  AddressRange range = report->range;
  fault->kind = report->cause == GUARD_BOUNDS ? FAULT_BOUNDS : FAULT_MISALIGNED;
  fault->address = report->address;
  fault->size = site->size;
  fault->writes = site->writes;
  bool is_near = report->address + NEAR - range.low < range.high - range.low + 2 * NEAR;
  if (site->variable && site->size && range.high && (site->strict || is_near)) {
    fault->space = space_of(site);
    name_variable(site->variable, range, fault);
  } else if (site->space == PTX_SHARED || site->space == PTX_LOCAL) {
    fault->space = space_of(site);
    fault->address &= WINDOW_MASK;
  }
}

static void explain_cause(const GuardSite *site, const GuardReport *report, Fault *fault) {
  char *detail = fault->detail;
  size_t room = sizeof fault->detail;
  fault->kind = FAULT_OTHER;
  switch (report->cause) {
  case GUARD_ASSERT:
    fault->kind = FAULT_ASSERT;
    snprintf(detail, room, "%.*s", GUARD_TEXT_SIZE - 1, report->text);
    break;
  case GUARD_TRAP: fault->kind = FAULT_TRAP; break;
  case GUARD_STOPPED: fault->kind = FAULT_INTERRUPT; break;
  case GUARD_BAD_CALL:
    snprintf(detail, room, "called %#" PRIx64 ", which is not a function%s", report->address,
             report->address ? ", or is a pointer that unchecked code made" : "");
    break;
  case GUARD_BAD_FREE:
    snprintf(detail, room, "freed %#" PRIx64 ", which is not a live block from malloc",
             report->address);
    break;
  case GUARD_LOCAL_ATOMIC: snprintf(detail, room, "used an atomic on a local variable"); break;
  case GUARD_STACK:
    snprintf(detail, room, "overflowed its stack of %s", size_text(report->address).text);
    break;
  case GUARD_BAD_MASK:
    snprintf(detail, room,
             "called a warp function with the mask %#" PRIx64
             ", which leaves out the calling thread",
             report->address);
    break;
  default: explain_access(site, report, fault); break;
  }
}

void guard_explain(const PtxModule *module, const Guarded *guarded, const GuardReport *report,
                   Fault *fault) {
  *fault = (Fault){.kind = FAULT_OTHER, .detail = "left a report that cannot be read"};
  if (report->site >= guarded->site_count || !guarded->sites[report->site].instruction) return;
  const GuardSite *site = &guarded->sites[report->site];
  fault->detail[0] = '\0';
  for (int axis = 0; axis < 3; axis++) {
    fault->block[axis] = report->block[axis];
    fault->thread[axis] = report->thread[axis];
  }
  const char *file;
  if (!ptx_source(module, site->instruction, &file, &fault->line)) {
    file = "PTX";
    fault->line = ptx_line(module, site->instruction->span.start);
  }
  snprintf(fault->file, sizeof fault->file, "%s", file);
  explain_cause(site, report, fault);
}
