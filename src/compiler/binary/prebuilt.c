#include "compiler/binary/prebuilt.h"

#include "compiler/source/encoding.h"
#include "compiler/source/tokens.h"

#include <strings.h>

static bool has_extension(const char *path, const char *extension) {
  const char *dot = strrchr(path, '.');
  return dot && !strcasecmp(dot + 1, extension);
}

static bool is_binary(const Text *contents) {
  return is_cubin(contents->data, contents->length) || is_fatbin(contents->data, contents->length);
}

static bool starts_as_ptx(const Text *contents) {
  Lexer lexer = lexer_over(contents->data, contents->length);
  return token_is(lex(&lexer), ".") && token_is(lex(&lexer), "version");
}

static bool named_as_binary(const char *path) {
  return has_extension(path, "cubin") || has_extension(path, "fatbin");
}

bool is_prebuilt(const char *path, const Text *contents) {
  return is_binary(contents) || starts_as_ptx(contents) || has_extension(path, "ptx") ||
         named_as_binary(path);
}

/* Bytes outside ASCII become "?", because the assembler refuses them even in a comment. */
static Status read_ptx(const Text *contents, Unit *unit) {
  Text text = {0};
  Status status = encoding_normalise(contents->data, contents->length, "it", &text);
  if (status == OK) {
    for (size_t i = 0; i < text.length; i++)
      if ((unsigned char)text.data[i] >= 0x80) text.data[i] = '?';
    status = unit_read_ptx(unit, text.data, text.length);
  }
  text_free(&text);
  return status;
}

static Status read_cubin(const Text *contents, Unit *unit) {
  unit->cubin = arena_strndup(&unit->arena, contents->data, contents->length);
  unit->cubin_size = contents->length;
  return unit->cubin ? cubin_read(contents->data, contents->length, unit) : ERR_HOST_MEMORY;
}

static Status read_fatbin(const Text *contents, int arch, Unit *unit) {
  Text member = {0};
  Status status = fatbin_unpack(contents->data, contents->length, arch, &member);
  if (status == OK)
    status =
        is_cubin(member.data, member.length) ? read_cubin(&member, unit) : read_ptx(&member, unit);
  text_free(&member);
  return status;
}

static Status read_any(const char *path, const Text *contents, int arch, Unit *unit) {
  unit->log = "";
  if (!is_binary(contents)) {
    if (starts_as_ptx(contents) || !named_as_binary(path)) return read_ptx(contents, unit);
    return fail(ERR_IO, "it is neither a cubin nor a fatbin");
  }
  if (is_fatbin(contents->data, contents->length)) {
    unit->binary = arena_strndup(&unit->arena, contents->data, contents->length);
    return unit->binary ? read_fatbin(contents, arch, unit) : ERR_HOST_MEMORY;
  }
  TRY(read_cubin(contents, unit));
  unit->binary = unit->cubin;
  return OK;
}

Status prebuilt_read(const char *path, const Text *contents, int arch, Unit **out) {
  Unit *unit = mem_zalloc(1, sizeof *unit);
  if (!unit) return ERR_HOST_MEMORY;
  Status status = read_any(path, contents, arch, unit);
  if (status == OK) {
    *out = unit;
    return OK;
  }
  unit_free(unit);
  return fail(status, "cannot read %s: %s", path, failure_text());
}
