/* The parser's lists, its table of names, and what each name means in each scope. */
#include "ptx/parser.h"

#include <string.h>

Status list_add(List *list, const void *item, size_t size) {
  size_t wanted = (list->count + 1) * size;
  if (wanted > list->capacity) TRY(mem_reserve(&list->items, &list->capacity, wanted, 1));
  memcpy((char *)list->items + list->count++ * size, item, size);
  return OK;
}

Status list_keep(Parser *parser, List *list, size_t first, size_t size, void *out,
                 uint32_t *count) {
  size_t kept = list->count - first;
  void *copy = arena_alloc(&parser->module->arena, kept * size);
  if (!copy) return ERR_HOST_MEMORY;
  if (kept) memcpy(copy, (char *)list->items + first * size, kept * size);
  memcpy(out, (const void *)&copy, sizeof copy);
  *count = (uint32_t)kept;
  list->count = first;
  return OK;
}

Name *name_find(const PtxNames *names, const char *text, size_t length) {
  int number = names_find(&names->numbers, text, length);
  return number < 0 ? NULL : ((Name **)names->by_number.items)[number];
}

Status name_intern(Parser *parser, const char *text, size_t length, Name **out) {
  PtxNames *names = parser->module->names;
  if ((*out = name_find(names, text, length))) return OK;
  Name *name = *out = arena_alloc(&parser->module->arena, sizeof *name + length + 1);
  if (!name) return ERR_HOST_MEMORY;
  name->length = (uint32_t)length;
  memcpy(name->text, text, length);
  TRY(list_add(&names->by_number, (const void *)&name, sizeof(Name *)));
  return names_add(&names->numbers, name->text, length, &(int){0});
}

Status name_read(Parser *parser, Name **out) {
  if (parser->token.kind != TOKEN_WORD) return SYNTAX_ERROR(parser, "expected a name");
  TRY(name_intern(parser, parser->token.text, parser->token.length, out));
  lexer_next(parser);
  return OK;
}

/* `home` heads a chain of bindings from the innermost scope outwards, at most one from each. */
static Status bind_in(Parser *parser, const Name *name, Binding **home, Binding binding) {
  if (*home && (*home)->depth == binding.depth)
    return fail(ERR_COMPILE, "PTX line %d: '%.60s' is declared twice",
                ptx_line(parser->module, parser->previous_end), name->text);
  Binding *kept = arena_alloc(&parser->module->arena, sizeof *kept);
  if (!kept) return ERR_HOST_MEMORY;
  *kept = binding;
  kept->home = home;
  kept->shadowed = *home;
  kept->next_in_scope = parser->scopes[binding.depth];
  *home = parser->scopes[binding.depth] = kept;
  return OK;
}

Status name_bind(Parser *parser, Name *name, PtxOperand value) {
  return bind_in(parser, name, &name->binding, (Binding){.value = value, .depth = parser->depth});
}

Status name_bind_registers(Parser *parser, Name *name, PtxRegister declared, uint32_t count) {
  Binding binding = {
      .declared = declared, .unnumbered = true, .count = count, .depth = parser->depth};
  return bind_in(parser, name, count ? &name->range : &name->binding, binding);
}

/* The innermost `prefix<count>` that covers the name. The prefix may end in digits itself. */
static const Binding *find_range(const Parser *parser, const Name *name) {
  const Binding *found = NULL;
  uint64_t index = 0, scale = 1;
  for (uint32_t at = name->length; at-- > 1 && scale <= INT32_MAX; scale *= 10) {
    char digit = name->text[at];
    if (digit < '0' || digit > '9') break;
    index += scale * (uint64_t)(digit - '0');
    if (digit == '0' && scale > 1) continue;
    const Name *prefix = name_find(parser->module->names, name->text, at);
    const Binding *range = prefix ? prefix->range : NULL;
    while (range && index >= range->count) range = range->shadowed;
    if (range && (!found || range->depth > found->depth)) found = range;
  }
  return found;
}

/* Gives a member of a range a binding of its own, in the range's scope. */
static Status bind_from_range(Parser *parser, Name *name) {
  if (name->binding && name->binding->depth == parser->depth) return OK;
  const Binding *range = find_range(parser, name);
  if (!range || (name->binding && name->binding->depth >= range->depth)) return OK;
  Binding member = {.declared = range->declared, .unnumbered = true, .depth = range->depth};
  return bind_in(parser, name, &name->binding, member);
}

static Status number_register(Parser *parser, Name *name) {
  Binding *binding = name->binding;
  binding->value = (PtxOperand){.kind = PTX_REGISTER, .reg = (uint32_t)parser->registers.count};
  binding->declared.name = name->text;
  binding->unnumbered = false;
  return list_add(&parser->registers, &binding->declared, sizeof binding->declared);
}

Status name_resolve(Parser *parser, Name *name, PtxOperand *operand) {
  TRY(bind_from_range(parser, name));
  const Binding *binding = name->binding;
  if (binding && binding->unnumbered) TRY(number_register(parser, name));
  /* An outer label can still be shadowed by one further down in this scope. */
  if (!binding || (binding->value.kind == PTX_LABEL && binding->depth < parser->depth))
    *operand = (PtxOperand){.kind = PTX_UNKNOWN, .name = name->text};
  else
    *operand = binding->value;
  return OK;
}

Status scope_open(Parser *parser) {
  if (parser->depth == PTX_MAX_NESTING) return SYNTAX_ERROR(parser, "blocks nest too deeply");
  parser->scopes[++parser->depth] = NULL;
  return OK;
}

static bool settle(const Parser *parser, PtxOperand *operand) {
  const Binding *binding =
      name_find(parser->module->names, operand->name, strlen(operand->name))->binding;
  if (!binding || binding->depth != parser->depth || binding->value.kind != PTX_LABEL) return false;
  operand->kind = PTX_LABEL;
  operand->label = binding->value.label;
  return true;
}

void scope_close(Parser *parser, size_t first) {
  PtxOperand **unresolved = (PtxOperand **)parser->unresolved.items;
  size_t kept = first;
  for (size_t i = first; i < parser->unresolved.count; i++)
    if (!settle(parser, unresolved[i])) unresolved[kept++] = unresolved[i];
  parser->unresolved.count = kept;
  for (Binding *binding = parser->scopes[parser->depth]; binding; binding = binding->next_in_scope)
    *binding->home = binding->shadowed;
  parser->depth--;
}
