/* The PTX parser, and all that reads its result: launch traits, summaries, counters, guards and
   their reports. */
#include "ptx/counters/counters.h"
#include "ptx/guard/guard.h"
#include "ptx/summary/summary.h"
#include "ptx/traits.h"
#include "runtime/launch/bounds.h"

#include <stdlib.h>

static void explain_every_site(const PtxModule *module, const Guarded *guarded) {
  for (uint32_t site = 0; site <= guarded->site_count; site++) {
    GuardReport report = {.cause = 1 + site % GUARD_STACK,
                          .site = site,
                          .address = (uint64_t)site << site % 64,
                          .range = {1, 1 + site % 3 * 8}};
    Fault fault;
    char text[FAULT_TEXT_SIZE];
    guard_explain(module, guarded, &report, &fault);
    fault_describe(&fault, NULL, text, sizeof text);
  }
}

static void guard(const PtxModule *module) {
  bool *borrowed = mem_zalloc(module->variable_count, sizeof *borrowed);
  uint32_t *registers = mem_zalloc(module->function_count, sizeof *registers);
  if (!borrowed || !registers) abort();
  for (uint32_t i = 0; i < module->variable_count; i++)
    borrowed[i] = i % 3 != 2 && guard_can_borrow(module->variables[i]);
  Guarded guarded;
  if (guard_module(module, &(GuardOptions){borrowed, registers}, &guarded) == OK)
    explain_every_site(module, &guarded);
  guard_free(&guarded);
  mem_free(borrowed);
  mem_free(registers);
}

/* The text's own bytes serve as the arguments. */
static void summarize(const PtxModule *module, const PtxFunction *kernel, const uint8_t *data,
                      size_t size) {
  static char params[1 << 16];
  static const int64_t sizes[SUMMARY_WORDS] = {4096, 1, 0, INT64_MAX}, threads[3] = {1000, 6, 2};
  Footprint footprints[SUMMARY_WORDS];
  Arena arena = {0};
  const Summary *summary;
  Probe probe;
  memcpy(params, data + size / 2, size / 2 < 512 ? size / 2 : 512);
  if (ptx_summarize(module, kernel, &arena, &summary) != OK) abort();
  if (summary && probe_open(&probe, summary, params) == OK) {
    probe.sizes = sizes;
    bounds_find(&probe, &(Geometry){{8, 3, 2}, {128, 2, 1}, 0}, threads, footprints);
    probe_count(&probe, summary->fits, BLOCK_INDEX);
    probe_close(&probe);
  }
  arena_free(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  PtxModule *module;
  if (ptx_parse((const char *)data, size, &module) != OK) return 0;
  for (uint32_t i = 0; i < module->function_count; i++) {
    PtxTraits traits;
    if (ptx_traits(module, module->functions[i], &traits) != OK) abort();
    if (!module->functions[i]->is_entry) continue;
    summarize(module, module->functions[i], data, size);
    Counted counted;
    if (count_kernel(module, module->functions[i], 0, 0, &counted) != OK) abort();
    counted_free(&counted);
  }
  for (uint32_t i = 0; i < module->variable_count; i++) {
    char name[REGION_NAME_SIZE];
    ptx_plain_name(module->variables[i]->name, name, sizeof name);
  }
  guard(module);
  ptx_free(module);
  return 0;
}
