#include "compiler/source/encoding.h"

#include "compiler/source/tokens.h"

#include <stdint.h>

typedef enum Encoding { UTF8, LATIN1, UTF16_LITTLE, UTF16_BIG } Encoding;

static bool is_utf8(const uint8_t *bytes, size_t length) {
  for (size_t i = 0; i < length;) {
    uint8_t lead = bytes[i++];
    if (lead < 0x80) continue;
    if (lead < 0xC2 || lead > 0xF4) return false;
    for (int more = lead >= 0xF0 ? 3 : lead >= 0xE0 ? 2 : 1; more; more--)
      if (i == length || (bytes[i++] & 0xC0) != 0x80) return false;
  }
  return true;
}

/* Without a byte-order mark, UTF-16 is recognised by the zero bytes of its first two characters. */
static Encoding detect(const uint8_t *bytes, size_t length) {
  if (length >= 4 && length % 2 == 0) {
    if (!memcmp(bytes, "\xFF\xFE", 2) || (bytes[0] && !bytes[1] && !bytes[3])) return UTF16_LITTLE;
    if (!memcmp(bytes, "\xFE\xFF", 2) || (!bytes[0] && bytes[1] && !bytes[2])) return UTF16_BIG;
  }
  return is_utf8(bytes, length) ? UTF8 : LATIN1;
}

static void add_code_point(Text *text, uint32_t code) {
  static const uint8_t leads[] = {0, 0xC0, 0xE0, 0xF0};
  int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  uint8_t bytes[4] = {(uint8_t)(leads[more] | code >> 6 * more)};
  for (int i = 1; i <= more; i++) bytes[i] = 0x80 | (code >> 6 * (more - i) & 0x3F);
  text_add_bytes(text, bytes, (size_t)more + 1);
}

static void add_utf16(Text *text, const uint8_t *bytes, size_t length, bool big) {
  uint32_t high = 0;
  for (size_t i = 0; i < length; i += 2) {
    uint32_t unit = (uint32_t)bytes[i + !big] << 8 | bytes[i + big];
    if (unit >> 10 == 0x36)
      high = unit & 0x3FF;
    else
      add_code_point(text, unit >> 10 == 0x37 ? 0x10000 + (high << 10 | (unit & 0x3FF)) : unit);
  }
}

/* Makes every line end in "\n". Also drops a byte-order mark, and the Ctrl-Z that ends a DOS
   file. */
static void unify_line_ends(Text *text) {
  const char *from = text->data, *end = from + text->length;
  char *to = text->data;
  if (!strncmp(from, "\xEF\xBB\xBF", 3)) from += 3;
  while (end > from && (end[-1] == '\x1A' || !end[-1])) end--;
  for (; from < end; from++) {
    if (*from != '\r')
      *to++ = *from;
    else if (from[1] != '\n' && (from[1] != '\r' || from[2] != '\n'))
      *to++ = '\n';
  }
  *to = '\0';
  text->length = (size_t)(to - text->data);
  if (!text->length || to[-1] != '\n') text_add(text, "\n");
}

static void blank_odd_spaces(char *at, const char *end) {
  static const char *const spaces[] = {"\xC2\xA0",     "\xE2\x80\x8B", "\xE2\x80\xAF",
                                       "\xE2\x80\x82", "\xE2\x80\x83", "\xE2\x80\x89",
                                       "\xE3\x80\x80", "\xEF\xBB\xBF"};
  for (; at < end; at++)
    for (size_t i = 0; (uint8_t)*at >= 0x80 && i < COUNT_OF(spaces); i++)
      if (!strncmp(at, spaces[i], strlen(spaces[i]))) memset(at, ' ', strlen(spaces[i]));
}

static void blank_in_tokens(Text *text, Lexer lexer) {
  for (Token token; (token = lex(&lexer)).kind != TOKEN_END;) {
    if (token.kind == TOKEN_DIRECTIVE)
      blank_in_tokens(text, lexer_in_directive(token));
    else if (token.kind != TOKEN_STRING)
      blank_odd_spaces(text->data + (token.start - text->data), token_end(token));
  }
}

Status encoding_normalise(const char *bytes, size_t length, const char *name, Text *text) {
  const uint8_t *units = (const uint8_t *)bytes;
  Encoding encoding = detect(units, length);
  text_add_bytes(text, bytes, encoding == UTF8 ? length : 0);
  for (size_t i = 0; encoding == LATIN1 && i < length; i++) add_code_point(text, units[i]);
  if (encoding >= UTF16_LITTLE) add_utf16(text, units, length, encoding == UTF16_BIG);
  TRY(text_status(text));
  unify_line_ends(text);
  TRY(text_status(text));
  if (strlen(text->data) != text->length)
    return fail(ERR_USAGE, "%s is not text: it holds a zero byte", name);
  if (strpbrk(text->data, "\xC2\xE2\xE3\xEF"))
    blank_in_tokens(text, lexer_over(text->data, text->length));
  return OK;
}
