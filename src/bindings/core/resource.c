#include "bindings/core/resource.h"

#include "base/memory.h"

typedef struct Holding {
  struct Holding *previous, *next;
  void (*close)(void *body);
  max_align_t body[];
} Holding;

Holder *push_holder(lua_State *L, State *state, const Class *class, size_t size,
                    void (*close)(void *body)) {
  Holder *holder = push_object(L, state, class);
  Holding *holding = mem_zalloc(1, sizeof *holding + size);
  if (!holding) {
    close_object(&holder->object);
    raise_failure(L);
  }
  holding->close = close;
  holding->next = state->holdings;
  if (holding->next) holding->next->previous = holding;
  state->holdings = holding;
  holder->body = holding->body;
  return holder;
}

static void close_holding(Holding *holding) {
  holding->close(holding->body);
  mem_free(holding);
}

void close_holder(Object *object, bool asked) {
  (void)asked;
  Holder *holder = (Holder *)object;
  if (!holder->body) return;
  Holding *holding = (Holding *)((char *)holder->body - offsetof(Holding, body));
  holder->body = NULL;
  *(holding->previous ? &holding->previous->next : &object->state->holdings) = holding->next;
  if (holding->next) holding->next->previous = holding->previous;
  close_holding(holding);
}

void close_lost_bodies(State *state) {
  while (state->holdings) {
    Holding *holding = state->holdings;
    state->holdings = holding->next;
    close_holding(holding);
  }
}
