/* A set of strings, which numbers them from 0 in the order of insertion. It starts as {0}. */
#ifndef CUDALUA_BASE_INTERN_H
#define CUDALUA_BASE_INTERN_H

#include "base/status.h"

#include <stdbool.h>
#include <stddef.h>

typedef struct Names {
  struct NameSlot *slots;
  size_t count, capacity;
} Names;

/* The set keeps a pointer to `text`, which must outlive it. `*number` gets the string's number,
   whether it is new or was there already. */
Status names_add(Names *names, const char *text, size_t length, int *number);

int names_find(const Names *names, const char *text, size_t length); /* -1 if it is not there */
bool names_have_any(const Names *names, const char *words); /* separated by single spaces */
void names_free(Names *names);

#endif
