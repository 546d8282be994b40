/* Finds CUDA source in the Lua script that quotes it, so that messages name the script's lines. */
#include "base/file.h"
#include "bindings/kernel/compile_options.h"

enum { MOST_FRAMES = 6 };

/* Lua makes every line end in a long string a "\n". */
static void drop_returns(Text *text) {
  size_t length = 0;
  for (size_t i = 0; i < text->length; i++)
    if (text->data[i] != '\r') text->data[length++] = text->data[i];
  text->length = length;
}

/* The line of the copy of the literal that is nearest to `near`; 0 if there is none. */
static int line_of(const Text *script, const SourceSpec *spec, int near) {
  const char *end = script->data + script->length, *counted = script->data;
  int line = 1, best = 0;
  for (const char *at = counted; (at = memmem(at, (size_t)(end - at), spec->text, spec->length));
       at += spec->length) {
    for (; counted < at; counted++) line += *counted == '\n';
    if (!best || line - near <= near - best) best = line;
    if (line >= near) break;
  }
  return best;
}

static int line_in_chunk(const lua_Debug *frame, const SourceSpec *spec) {
  Text script = {0};
  int line = 0;
  if (*frame->source != '@') text_add_bytes(&script, frame->source, frame->srclen);
  Status status = *frame->source == '@' ? file_read(frame->source + 1, SOURCE_MAX_BYTES, &script)
                                        : text_status(&script);
  if (status == OK && script.data) {
    drop_returns(&script);
    line = line_of(&script, spec, frame->currentline);
  }
  text_free(&script);
  return line;
}

static const char *push_folder(lua_State *L, const char *path) {
  char folder[PATH_MAX];
  path_folder(path, folder);
  return lua_pushstring(L, folder);
}

/* Source that is not a literal still looks for its headers in the folder of the nearest calling
 * script. */
void locate_literal(lua_State *L, SourceSpec *spec) {
  lua_Debug frame;
  spec->name = "<source>";
  spec->line = 1;
  for (int level = 1; level <= MOST_FRAMES && lua_getstack(L, level, &frame); level++) {
    lua_getinfo(L, "Sl", &frame);
    if (frame.currentline <= 0) continue;
    bool is_file = *frame.source == '@';
    int line = spec->length ? line_in_chunk(&frame, spec) : 0;
    if (is_file && (line || !spec->folder)) spec->folder = push_folder(L, frame.source + 1);
    if (!line) continue;
    spec->name = lua_pushstring(L, is_file ? frame.source + 1 : frame.short_src);
    spec->line = line;
    return;
  }
}
