/* The top level of a module: its header, functions, files and sections. */
#include "ptx/parser.h"

#include <stdlib.h>
#include <string.h>

static Status parse_dimensions(Parser *parser, uint32_t dimensions[3]) {
  dimensions[0] = dimensions[1] = dimensions[2] = 1;
  for (int axis = 0; axis < 3 && (!axis || lexer_accept(parser, ",")); axis++) {
    TRY(lexer_count(parser, &dimensions[axis]));
    if (!dimensions[axis]) return SYNTAX_ERROR(parser, "a dimension must be at least 1");
  }
  return OK;
}

static Status parse_tuning(Parser *parser, PtxFunction *function) {
  uint32_t ignored[3];
  if (lexer_accept(parser, ".maxntid")) return parse_dimensions(parser, function->max_threads);
  if (lexer_accept(parser, ".reqntid")) return parse_dimensions(parser, function->required_threads);
  if (lexer_accept(parser, ".reqnctapercluster")) return parse_dimensions(parser, ignored);
  if (lexer_accept(parser, ".minnctapersm")) return lexer_count(parser, ignored);
  if (lexer_accept(parser, ".maxnreg")) return lexer_count(parser, &function->max_registers);
  if (lexer_accept(parser, ".pragma")) return skip_statement(parser);
  do lexer_next(parser);
  while (parser->token.kind == TOKEN_NUMBER || token_is(parser->token, ","));
  return OK;
}

/* Finds the function that an earlier declaration made, or makes it, in the module's scope. */
static Status declare_function(Parser *parser, Name *name, PtxFunction **out) {
  const Binding *earlier = name->binding;
  if (earlier && earlier->value.kind == PTX_FUNCTION) {
    *out = (PtxFunction *)earlier->value.function;
    return OK;
  }
  if (parser->functions.count == PTX_MAX_FUNCTIONS)
    return fail(ERR_COMPILE, "the PTX has more than %d functions; split it into several modules",
                PTX_MAX_FUNCTIONS);
  PtxFunction *function = arena_alloc(&parser->module->arena, sizeof *function);
  if (!function) return ERR_HOST_MEMORY;
  function->name = name->text;
  function->index = (uint32_t)parser->functions.count;
  *out = function;
  TRY(list_add(&parser->functions, (const void *)&function, sizeof(PtxFunction *)));
  return name_bind(parser, name, (PtxOperand){.kind = PTX_FUNCTION, .function = function});
}

/* The results come before the function's name but belong to its scope, so this looks ahead for the
   name and then goes back. */
static Status find_function(Parser *parser, PtxFunction **out) {
  Token results = parser->token;
  Name *name;
  if (token_is(results, "(")) TRY(skip_parentheses(parser));
  TRY(name_read(parser, &name));
  TRY(declare_function(parser, name, out));
  parser->token = results;
  return OK;
}

static Status parse_heading(Parser *parser, PtxFunction *heading) {
  TRY(parse_parameters(parser, true, true, &heading->signature));
  lexer_next(parser);
  bool has_list = token_is(parser->token, "(");
  heading->params.start = has_list ? lexer_offset(parser) + 1 : parser->previous_end;
  TRY(parse_parameters(parser, true, false, &heading->signature));
  heading->params.end = parser->previous_end - has_list;
  /* A declaration that lacks its semicolon must not swallow what follows it. */
  while (parser->token.kind == TOKEN_DIRECTIVE && !at_declaration(parser))
    TRY(parse_tuning(parser, heading));
  return OK;
}

static Status parse_body(Parser *parser, PtxFunction *function) {
  function->body.start = lexer_offset(parser) + 1;
  TRY(parse_block(parser));
  function->body.end = parser->previous_end - 1;
  function->defined = true;
  TRY(KEEP(parser, instructions, function->instructions, function->instruction_count));
  TRY(KEEP(parser, labels, function->labels, function->label_count));
  return KEEP(parser, locals, function->variables, function->variable_count);
}

static Status parse_function(Parser *parser, uint32_t start) {
  PtxFunction parsed = {.is_entry = token_is(parser->token, ".entry")}, *function;
  lexer_next(parser);
  if (lexer_accept(parser, ".attribute")) TRY(skip_parentheses(parser));
  TRY(find_function(parser, &function));
  parser->function = function;
  parser->location = NULL;
  TRY(scope_open(parser));
  TRY(parse_heading(parser, &parsed));
  if (!lexer_accept(parser, ";")) {
    if (function->defined) return SYNTAX_ERROR(parser, "a function is defined twice");
    TRY(parse_body(parser, &parsed));
  }
  TRY(KEEP(parser, registers, parsed.registers, parsed.register_count));
  parser->unresolved.count = 0;
  scope_close(parser, 0);
  parser->function = NULL;
  parsed.name = function->name;
  parsed.index = function->index;
  parsed.address_taken = function->address_taken;
  parsed.span = (PtxSpan){start, parser->previous_end};
  if (parsed.defined || !function->span.end) *function = parsed;
  return OK;
}

static char unescape(const char **at, const char *end) {
  if (*(*at)++ != '\\' || *at == end) return (*at)[-1];
  unsigned code = 0, digits = 0;
  for (; digits < 3 && *at < end && **at >= '0' && **at <= '7'; digits++)
    code = code * 8 + (unsigned)(*(*at)++ - '0');
  if (digits) return (char)code;
  char letter = *(*at)++;
  return (char)(letter == 'n' ? '\n' : letter == 't' ? '\t' : letter);
}

static Status parse_file(Parser *parser) {
  PtxFile file;
  TRY(lexer_count(parser, &file.number));
  Token token = parser->token;
  if (token.kind != TOKEN_STRING || token.length < 2)
    return SYNTAX_ERROR(parser, "expected a file name");
  char *name = arena_alloc(&parser->module->arena, token.length);
  if (!name) return ERR_HOST_MEMORY;
  file.name = name;
  for (const char *at = token.text + 1, *end = token.text + token.length - 1; at < end;)
    *name++ = unescape(&at, end);
  lexer_next(parser);
  PtxOperand ignored; /* a time stamp and a size */
  while (lexer_accept(parser, ",")) TRY(lexer_number(parser, &ignored));
  return list_add(&parser->files, &file, sizeof file);
}

static Status parse_section(Parser *parser) {
  Name *name;
  TRY(name_intern(parser, parser->token.text, parser->token.length, &name));
  lexer_next(parser);
  TRY(lexer_expect(parser, "{"));
  PtxSection section = {.name = name->text, .body.start = parser->previous_end};
  while (parser->token.kind != TOKEN_END && !token_is(parser->token, "}")) lexer_next(parser);
  section.body.end = lexer_offset(parser);
  TRY(lexer_expect(parser, "}"));
  return list_add(&parser->sections, &section, sizeof section);
}

/* The number at the start of `text`, or 0; `rest` is what follows it. */
static uint32_t small_number(const char *text, const char **rest) {
  uint32_t number = 0;
  for (; *text >= '0' && *text <= '9' && number < 10000; text++)
    number = number * 10 + (uint32_t)(*text - '0');
  *rest = text;
  return number;
}

static Status parse_header(Parser *parser) {
  PtxModule *module = parser->module;
  const char *rest;
  TRY(lexer_expect(parser, ".version"));
  module->version = 10 * small_number(parser->token.text, &rest);
  if (!module->version || *rest != '.') return SYNTAX_ERROR(parser, "expected a version");
  module->version += small_number(rest + 1, &rest);
  lexer_next(parser);
  TRY(lexer_expect(parser, ".target"));
  do {
    Name *target;
    TRY(name_read(parser, &target));
    if (strncmp(target->text, "sm_", 3) == 0)
      module->target = small_number(target->text + 3, &rest);
  } while (lexer_accept(parser, ","));
  module->address_size = 32;
  if (lexer_accept(parser, ".address_size")) TRY(lexer_count(parser, &module->address_size));
  module->header_end = parser->previous_end;
  return OK;
}

static Status parse_top(Parser *parser) {
  uint32_t start = lexer_offset(parser);
  if (lexer_accept(parser, ".file")) return parse_file(parser);
  if (lexer_accept(parser, ".section")) return parse_section(parser);
  if (lexer_accept(parser, ";")) return OK;
  bool is_extern = lexer_accept(parser, ".extern");
  if (token_is(parser->token, ".visible") || token_is(parser->token, ".weak") ||
      token_is(parser->token, ".common"))
    lexer_next(parser);
  if (token_is(parser->token, ".entry") || token_is(parser->token, ".func"))
    return parse_function(parser, start);
  if (at_declaration(parser)) return parse_declaration(parser, start, is_extern);
  if (parser->token.kind != TOKEN_DIRECTIVE) return SYNTAX_ERROR(parser, "expected a directive");
  return skip_statement(parser);
}

static Status parse_module(Parser *parser) {
  PtxModule *module = parser->module;
  lexer_next(parser);
  TRY(parse_header(parser));
  while (parser->token.kind != TOKEN_END) TRY(parse_top(parser));
  if (parser->files.count)
    qsort(parser->files.items, parser->files.count, sizeof(PtxFile), compare_files);
  TRY(KEEP(parser, functions, module->functions, module->function_count));
  TRY(KEEP(parser, variables, module->variables, module->variable_count));
  TRY(KEEP(parser, files, module->files, module->file_count));
  return KEEP(parser, sections, module->sections, module->section_count);
}

static void free_parser(Parser *parser) {
  List *lists[] = {&parser->functions,    &parser->variables, &parser->files,  &parser->sections,
                   &parser->instructions, &parser->registers, &parser->labels, &parser->locals,
                   &parser->operands,     &parser->params,    &parser->bytes,  &parser->relocations,
                   &parser->unresolved};
  for (size_t i = 0; i < COUNT_OF(lists); i++) mem_free(lists[i]->items);
  text_free(&parser->opcode);
}

static Status fill_module(PtxModule *module, const char *text, size_t length) {
  module->text = arena_strndup(&module->arena, text, length);
  module->length = (uint32_t)length;
  module->names = arena_alloc(&module->arena, sizeof *module->names);
  if (!module->text || !module->names) return ERR_HOST_MEMORY;
  const char *zero = memchr(text, 0, length);
  if (zero)
    return fail(ERR_COMPILE, "PTX line %d: the text holds a zero byte",
                ptx_line(module, (uint32_t)(zero - text)));
  Parser parser = {.module = module, .token.text = module->text};
  Status status = parse_module(&parser);
  free_parser(&parser);
  return status;
}

Status ptx_parse(const char *text, size_t length, PtxModule **out) {
  *out = NULL;
  while (length && !text[length - 1]) length--;
  if (length > PTX_MAX_TEXT)
    return fail(ERR_COMPILE, "the PTX has %s; the limit is %s", size_text(length).text,
                size_text(PTX_MAX_TEXT).text);
  PtxModule *module = mem_zalloc(1, sizeof *module);
  if (!module) return ERR_HOST_MEMORY;
  Status status = fill_module(module, text, length);
  if (status == OK)
    *out = module;
  else
    ptx_free(module);
  return status;
}

void ptx_free(PtxModule *module) {
  if (!module) return;
  if (module->names) {
    names_free(&module->names->numbers);
    mem_free(module->names->by_number.items);
  }
  arena_free(&module->arena);
  mem_free(module);
}
