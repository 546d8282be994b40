/* Reads lowered names (the Itanium C++ ABI's mangling), as far as kernels and their types go. */
#ifndef CUDALUA_COMPILER_REFLECT_DEMANGLE_H
#define CUDALUA_COMPILER_REFLECT_DEMANGLE_H

#include "base/dtype.h"
#include "base/memory.h"
#include "base/text.h"

typedef enum NodeKind {
  NODE_BUILTIN,   /* `text`, and `scalar` where it is one */
  NODE_NAME,      /* `text`, in the scope `inner` or NULL; no text for an anonymous namespace */
  NODE_INSTANCE,  /* of the template `inner`, with `items` */
  NODE_QUALIFIED, /* `inner`, with the qualifier `text` */
  NODE_POINTER,   /* to `inner`; `text` is "*", "&" or "&&" */
  NODE_ARRAY,     /* of `inner`; `text` is its length, or empty */
  NODE_FUNCTION,  /* that gives `inner` and takes `items` */
  NODE_LITERAL,   /* `text`, of the type `inner` */
  NODE_ADDRESS,   /* of the entity `inner` */
  NODE_PACK       /* `items` */
} NodeKind;

typedef struct NodeList {
  const struct Node *node;
  struct NodeList *next;
} NodeList;

/* Substitutions share nodes, so a tree can print as far more text than its symbol has. */
typedef struct Node {
  NodeKind kind;
  const char *text;
  const struct Node *inner;
  const NodeList *items;
  const Dtype *scalar;
  int height;
} Node;

/* Parses a symbol into its name; one that is not mangled is its own name. A function that is not a
   template gives a NODE_FUNCTION whose `inner` is the name. An unsupported form is ERR_COMPILE. */
Status demangle(const char *symbol, Arena *arena, const Node **out);

/* Writes C++ for the node; for a type, as a declaration of `name`, which may be empty. Text that
   would be absurdly long is cut. */
void node_print(const Node *node, const char *name, Text *text);
void node_print_list(const NodeList *list, Text *text);

#endif
