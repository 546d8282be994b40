#include "compiler/source/templates.h"

/* Appends the words on one line, with a space wherever the source has white space. */
static void add_words(Text *text, WordRange words) {
  for (const Word *word = words.start; word < words.end; word++) {
    Token token = word->token;
    if (word->inactive) continue;
    if (word > words.start && token.follows_space && !token_among(token, ", )"))
      text_add(text, " ");
    text_add_bytes(text, token.start, token.length);
  }
}

/* A specialization, `template <>`, is an ordinary kernel. */
Status templates_read(const Outline *outline, Arena *arena, Strings *templates) {
  for (size_t i = 0; i < outline->count; i++) {
    const Declaration *at = &outline->declarations[i];
    if (!defines_kernel(at) || at->template_params.start == at->template_params.end) continue;
    Token name = outline->names[at->first_name];
    Text text = {0};
    text_format(&text, "%s%.*s<", at->scope, (int)name.length, name.start);
    add_words(&text, at->template_params);
    text_add(&text, ">(");
    add_words(&text, at->params);
    text_add(&text, ")");
    TRY(strings_add(templates, text_settle(&text, arena)));
  }
  return OK;
}

bool name_is_short_for(const char *name, size_t length, const char *full) {
  size_t end = strcspn(full, "<(");
  return length <= end && !strncmp(full + end - length, name, length) &&
         (length == end || full[end - length - 1] == ':');
}

TemplateMatch templates_match(const Strings *templates, const char *name) {
  TemplateMatch match = {0};
  size_t length = strcspn(name, " <");
  for (size_t i = 0; i < templates->count; i++) {
    const char *template = templates->items[i];
    size_t full = (size_t)template_name_length(template);
    if (!name_is_short_for(name, length, template)) continue;
    if (full == length) return (TemplateMatch){template, .is_exact = true};
    match.is_ambiguous |= match.template && strncmp(match.template, template, full + 1) != 0;
    match.template = template;
  }
  return match;
}
