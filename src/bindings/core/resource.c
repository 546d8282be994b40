#include "bindings/core/resource.h"

#include "base/memory.h"

typedef struct ResourceLink {
  struct ResourceLink *previous, *next;
  void (*close)(void *body);
  max_align_t body[];
} ResourceLink;

Resource *push_resource(lua_State *L, State *state, const Class *class, size_t size,
                        void (*close)(void *body)) {
  Resource *resource = push_object(L, state, class);
  ResourceLink *holding = mem_zalloc(1, sizeof *holding + size);
  if (!holding) {
    close_object(&resource->object);
    raise_failure(L);
  }
  holding->close = close;
  holding->next = state->resources;
  if (holding->next) holding->next->previous = holding;
  state->resources = holding;
  resource->body = holding->body;
  return resource;
}

static void close_holding(ResourceLink *holding) {
  holding->close(holding->body);
  mem_free(holding);
}

void close_resource(Object *object, bool asked) {
  (void)asked;
  Resource *resource = (Resource *)object;
  if (!resource->body) return;
  ResourceLink *holding = (ResourceLink *)((char *)resource->body - offsetof(ResourceLink, body));
  resource->body = NULL;
  *(holding->previous ? &holding->previous->next : &object->state->resources) = holding->next;
  if (holding->next) holding->next->previous = holding->previous;
  close_holding(holding);
}

void close_lost_bodies(State *state) {
  while (state->resources) {
    ResourceLink *holding = state->resources;
    state->resources = holding->next;
    close_holding(holding);
  }
}
