/* A source's kernel templates, as in "img::scale<class T, int N>(T *x, int n)". */
#ifndef CUDALUA_COMPILER_SOURCE_TEMPLATES_H
#define CUDALUA_COMPILER_SOURCE_TEMPLATES_H

#include "compiler/source/declarations.h"

/* The strings live in `arena`. */
Status templates_read(const Outline *outline, Arena *arena, Strings *templates);

static inline int template_name_length(const char *template) { return (int)strcspn(template, "<"); }

/* Whether the first `length` bytes of `name` abbreviate `full`: "sum" is short for "ns::sum",
   "sum<float>" and "sum(int *)". */
bool name_is_short_for(const char *name, size_t length, const char *full);

/* The templates that a name such as "sum" or "sum<float>" can mean. */
typedef struct TemplateMatch {
  const char *template; /* one of them; NULL if there is none */
  bool is_exact;        /* the name is the template's full name, so other matches do not count */
  bool is_ambiguous;
} TemplateMatch;

TemplateMatch templates_match(const Strings *templates, const char *name);

#endif
