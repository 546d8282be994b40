#include "compiler/source/mentions.h"

typedef struct Reader {
  Mentions *mentions;
  Names libraries; /* those whose headers are ignored or replaced: "cudnn" for <cudnn.h> */
  const SourceFile *file;
  const char *counted; /* lines are counted up to here */
  int line;
} Reader;

static Status read_includes(Reader *reader, const Include *include) {
  for (; include; include = include->next) {
    if (include->kind == INCLUDE_FILE || include->kind == INCLUDE_LIBRARY) continue;
    reader->mentions->includes_cuda_h |=
        !strcmp(include->name, "cuda.h") || header_is_of_framework(include->name);
    Token stem = {include->name, strspn(include->name, "abcdefghijklmnopqrstuvwxyz"),
                  .kind = TOKEN_NAME};
    TRY(token_add(&reader->libraries, stem));
  }
  return OK;
}

/* Warns if a condition tests a version macro such as CUDNN_MAJOR, whose header is not read. */
static void warn_of_version(Reader *reader, Token name) {
  char stem[16];
  size_t length = 0;
  for (; length < name.length && length < sizeof stem && name.start[length] != '_'; length++)
    stem[length] = (char)(name.start[length] - 'A' + 'a');
  Token rest = {name.start + length, name.length - length, .kind = TOKEN_NAME};
  if (!length || names_find(&reader->libraries, stem, length) < 0 ||
      !(token_starts_with(rest, "_VER_") || token_starts_with(rest, "_VERSION") ||
        token_among(rest, "_MAJOR _MINOR _MAJOR_VERSION _MINOR_VERSION")))
    return;
  for (; reader->counted < name.start; reader->counted++) reader->line += *reader->counted == '\n';
  Text *text = &reader->mentions->warnings;
  text_format(text, "#ifndef %.*s\n", (int)name.length, name.start);
  add_line_mark(text, reader->line, reader->file->name);
  text_format(text,
              "#warning %.*s counts as undefined, as its header is not read; to choose the branch, "
              "give it in `defines`\n#endif\n",
              (int)name.length, name.start);
}

static Status read_text(Reader *reader, Lexer lexer, bool is_condition) {
  Mentions *mentions = reader->mentions;
  for (Token token; (token = lex(&lexer)).kind != TOKEN_END;) {
    if (token.kind == TOKEN_DIRECTIVE) {
      Lexer rest = lexer_in_directive(token);
      Token word = lex(&rest);
      if (!token_is(word, "include"))
        TRY(read_text(reader, rest, token_among(word, "if ifdef ifndef elif elifdef elifndef")));
    }
    if (token.kind != TOKEN_NAME) continue;
    TRY(token_add(&mentions->all, token));
    if (is_condition && token_number(&mentions->tested, token) < 0) {
      TRY(token_add(&mentions->tested, token));
      warn_of_version(reader, token);
    }
    const char *next = lexer.at + strspn(lexer.at, " \t");
    if (next[0] == '=' && next[1] != '=') TRY(token_add(&mentions->assigned, token));
  }
  return OK;
}

static Status read_piece(Reader *reader, const char *code) {
  return read_text(reader, (Lexer){code, code + strlen(code), .in_directive = true}, false);
}

static Status read_source(Reader *reader, const Source *source) {
  const Strings *defines = &source->options.defines;
  for (size_t i = 0; i < source->file_count; i++)
    TRY(read_includes(reader, source->files[i].includes));
  for (size_t i = 0; i < source->file_count; i++) {
    const SourceFile *file = reader->file = &source->files[i];
    reader->counted = file->text;
    reader->line = file->line;
    TRY(read_text(reader, lexer_over(file->text, file->length), false));
  }
  for (size_t i = 1; i < defines->count; i += 2) TRY(read_piece(reader, defines->items[i]));
  return text_status(&reader->mentions->warnings);
}

Status mentions_read(const Source *source, const char *wanted, Mentions *mentions) {
  Reader reader = {.mentions = mentions, .file = source->files, .counted = source->files->text};
  Status status = read_source(&reader, source);
  if (status == OK && wanted) status = read_piece(&reader, wanted);
  names_free(&reader.libraries);
  return status;
}

void mentions_free(Mentions *mentions) {
  names_free(&mentions->all);
  names_free(&mentions->tested);
  names_free(&mentions->assigned);
  text_free(&mentions->warnings);
}
