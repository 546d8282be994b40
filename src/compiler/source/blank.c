#include "compiler/source/blank.h"

static bool *needed_at(const Blanker *blanker, const char *start) {
  return &blanker->needed[start - blanker->code->text];
}

void blanker_keep(const Blanker *blanker, const Word *word) {
  *needed_at(blanker, word->place.start) = true;
  for (const MacroCall *call = word->call; call; call = call->parent)
    *needed_at(blanker, call->place.start) = true;
}

/* The outermost of the word's places that no kept word needs; NULL if all are needed. */
static const Place *outermost_spare(const Blanker *blanker, const Word *word) {
  const Place *spare = *needed_at(blanker, word->place.start) ? NULL : &word->place;
  for (const MacroCall *call = word->call; call; call = call->parent)
    if (!*needed_at(blanker, call->place.start)) spare = &call->place;
  return spare;
}

bool blanker_can_remove(const Blanker *blanker, WordRange words) {
  for (const Word *word = words.start; word < words.end; word++)
    if (!outermost_spare(blanker, word)) return false;
  return true;
}

static void blank(char *start, const char *end) {
  Lexer lexer = {.at = start, .end = end};
  for (Token token; (token = lex(&lexer)).kind != TOKEN_END;) {
    char *at = start + (token.start - start);
    for (; token.kind != TOKEN_DIRECTIVE && at < token_end(token); at++)
      if (*at != '\n' && (*at != '\\' || at[1] != '\n')) *at = ' ';
  }
}

/* The text between two removed words of a file is blanked too. It holds skipped #if branches, and
   macros that expanded to nothing. */
void blanker_remove(const Blanker *blanker, WordRange words) {
  const Place *previous = NULL;
  bool previous_in_file = false;
  for (const Word *word = words.start; word < words.end; word++) {
    const Place *place = outermost_spare(blanker, word);
    if (!place || place == previous) continue;
    bool in_file = place == word_place_in_file(word);
    bool follows = in_file && previous_in_file && previous->owner == place->owner &&
                   previous->end < place->end;
    blank(follows ? previous->end : place->start, place->end);
    previous = place;
    previous_in_file = in_file;
  }
}
