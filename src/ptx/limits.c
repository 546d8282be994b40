#include "ptx/limits.h"

#include "ptx/ptx.h"

#include <string.h>

static void copy_until(const PtxModule *module, uint32_t *done, uint32_t end, Text *out) {
  text_add_bytes(out, module->text + *done, end - *done);
  *done = end;
}

static void add_limits(const PtxModule *module, const PtxFunction *kernel, uint32_t *done,
                       Text *out) {
  copy_until(module, done, kernel->params.end, out);
  text_add(out, "\n, .param .u64 __limit_x, .param .u64 __limit_y, .param .u64 __limit_z");
  copy_until(module, done, kernel->body.start, out);
  for (const char *axis = "xyz"; *axis; axis++)
    text_format(out,
                "\n{ .reg .u32 block, size, thread; .reg .u64 index, limit; .reg .pred past;\n"
                "mov.u32 block, %%ctaid.%c; mov.u32 size, %%ntid.%c; mov.u32 thread, %%tid.%c;\n"
                "cvt.u64.u32 index, thread; mad.wide.u32 index, block, size, index;\n"
                "ld.param.u64 limit, [__limit_%c]; setp.ge.u64 past, index, limit; @past ret; }\n",
                *axis, *axis, *axis, *axis);
}

Status ptx_add_limits(const char *ptx, const char *entry, Text *out) {
  PtxModule *module = NULL;
  uint32_t done = 0;
  TRY(ptx_parse(ptx, strlen(ptx), &module));
  for (uint32_t i = 0; i < module->function_count; i++) {
    const PtxFunction *function = module->functions[i];
    if (!function->is_entry || !function->defined || function->span.start < done) continue;
    copy_until(module, &done, function->span.start, out);
    if (strcmp(function->name, entry) == 0)
      add_limits(module, function, &done, out);
    else if (!ptx_section(module, ".debug_info")) /* it would name the dropped kernel */
      done = function->span.end;
  }
  copy_until(module, &done, module->length, out);
  ptx_free(module);
  return text_status(out);
}
