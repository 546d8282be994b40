#include "ptx/rewrite/rewriter.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct Edit {
  PtxSpan replaced;
  size_t start, end; /* in the rewriter's text */
} Edit;

static void close_edit(Rewriter *self) {
  if (self->edit_count) self->edits[self->edit_count - 1].end = self->text.length;
}

void rewrite_at(Rewriter *self, uint32_t start, uint32_t end) {
  close_edit(self);
  if (mem_reserve(&self->edits, &self->edit_capacity, self->edit_count + 1, sizeof(Edit)))
    self->text.failed = true;
  else
    self->edits[self->edit_count++] = (Edit){{start, end}, self->text.length, 0};
}

Argument argument(const char *format, ...) {
  Argument result;
  va_list values;
  va_start(values, format);
  vsnprintf(result.text, sizeof result.text, format, values);
  va_end(values);
  return result;
}

void rewrite_call(Rewriter *self, const char *function, const Argument *arguments, size_t count) {
  text_add(&self->text, "{\n");
  for (size_t i = 0; i < count; i++)
    text_format(&self->text, ".param .b64 __given%zu; st.param.b64 [__given%zu], %s;\n", i, i,
                arguments[i].text);
  text_format(&self->text, "call %s, (", function);
  for (size_t i = 0; i < count; i++) text_format(&self->text, "%s__given%zu", i ? ", " : "", i);
  text_add(&self->text, ");\n}\n");
}

void rewrite_registers(Rewriter *self, const PtxFunction *function, uint32_t registers,
                       uint32_t least) {
  enum { UNIT = 8, MOST = 255 };
  if (!function->is_entry || function->max_registers || function->max_threads[0] ||
      function->required_threads[0])
    return;
  uint32_t limit = (registers + UNIT - 1) / UNIT * UNIT;
  rewrite_at(self, function->body.start - 1, function->body.start - 1);
  text_format(&self->text, "\n.maxnreg %u\n", limit < least ? least : limit > MOST ? MOST : limit);
}

void rewrite_keep_only(Rewriter *self, const PtxFunction *kernel) {
  if (ptx_section(self->module, ".debug_info")) return; /* it names them all */
  for (uint32_t i = 0; i < self->module->function_count; i++) {
    const PtxFunction *other = self->module->functions[i];
    if (other != kernel && other->is_entry && other->defined)
      rewrite_at(self, other->span.start, other->span.end);
  }
}

/* Insertions go before a replacement that starts at the same place. */
static int compare_edits(const void *first, const void *second) {
  const Edit *a = first, *b = second;
  if (a->replaced.start != b->replaced.start) return a->replaced.start < b->replaced.start ? -1 : 1;
  if (a->replaced.end != b->replaced.end) return a->replaced.end < b->replaced.end ? -1 : 1;
  return (a->start > b->start) - (a->start < b->start);
}

static Status apply_edits(Rewriter *self, Text *out) {
  TRY(text_status(&self->text));
  close_edit(self);
  qsort(self->edits, self->edit_count, sizeof(Edit), compare_edits);
  const PtxModule *module = self->module;
  uint32_t done = 0;
  for (const Edit *at = self->edits; at < self->edits + self->edit_count; at++) {
    if (at->replaced.start > done)
      text_add_bytes(out, module->text + done, at->replaced.start - done);
    text_add_bytes(out, self->text.data + at->start, at->end - at->start);
    if (at->replaced.end > done) done = at->replaced.end;
  }
  text_add_bytes(out, module->text + done, module->length - done);
  return text_status(out);
}

Status rewrite_finish(Rewriter *self, Status status, Text *out) {
  if (status == OK) status = apply_edits(self, out);
  mem_free(self->edits);
  text_free(&self->text);
  return status;
}
