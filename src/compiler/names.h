/* Numbers distinct strings from 0, in the order that they come. It starts as {0}. */
#ifndef CUDALUA_COMPILER_NAMES_H
#define CUDALUA_COMPILER_NAMES_H

#include "base/status.h"

#include <stdbool.h>
#include <stddef.h>

typedef struct Names {
  struct NameSlot *slots;
  size_t count, capacity;
} Names;

/* The table points into `text`, which must outlive it. A new name gets the number `count` had. */
Status names_add(Names *names, const char *text, size_t length, int *number);

int names_find(const Names *names, const char *text, size_t length); /* -1 if it is not there */
bool names_have_any(const Names *names, const char *words); /* separated by single spaces */
void names_free(Names *names);

#endif
