/* `histogram` once gave only its counts, so programs have it as the last argument of other calls,
   as in `cuda.plot(a:histogram(10))`. Those calls drop the edges that now follow the counts. */
#ifndef CUDALUA_BINDINGS_CORE_HISTOGRAM_EDGES_H
#define CUDALUA_BINDINGS_CORE_HISTOGRAM_EDGES_H

#include "bindings/core/error.h"

/* Whether the last two values on the stack are the results of one `histogram`. */
bool ends_with_edges(lua_State *L);

/* Pops the edges, if they are there. */
bool drop_edges(lua_State *L);

void open_histogram_edges(lua_State *L);

#endif
