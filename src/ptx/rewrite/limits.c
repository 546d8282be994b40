#include "ptx/rewrite/limits.h"

#include "ptx/rewrite/rewriter.h"

#include <string.h>

static Status add_limits(const PtxModule *module, const PtxFunction *kernel, Text *out) {
  Rewriter rewriter = {.module = module};
  rewrite_keep_only(&rewriter, kernel);
  rewrite_at(&rewriter, kernel->params.end, kernel->params.end);
  text_add(&rewriter.text,
           "\n, .param .u64 __limit_x, .param .u64 __limit_y, .param .u64 __limit_z");
  rewrite_at(&rewriter, kernel->body.start, kernel->body.start);
  for (const char *axis = "xyz"; *axis; axis++)
    text_format(&rewriter.text,
                "\n{ .reg .u32 block, size, thread; .reg .u64 index, limit; .reg .pred past;\n"
                "mov.u32 block, %%ctaid.%c; mov.u32 size, %%ntid.%c; mov.u32 thread, %%tid.%c;\n"
                "cvt.u64.u32 index, thread; mad.wide.u32 index, block, size, index;\n"
                "ld.param.u64 limit, [__limit_%c]; setp.ge.u64 past, index, limit; @past ret; }\n",
                *axis, *axis, *axis, *axis);
  return rewrite_finish(&rewriter, OK, out);
}

Status ptx_add_limits(const char *ptx, const char *entry, Text *out) {
  PtxModule *module = NULL;
  TRY(ptx_parse(ptx, strlen(ptx), &module));
  Status status = add_limits(module, ptx_function(module, entry), out);
  ptx_free(module);
  return status;
}
