/* Makes the dtype of a struct from debug information. */
#ifndef CUDALUA_COMPILER_REFLECT_STRUCT_LAYOUT_H
#define CUDALUA_COMPILER_REFLECT_STRUCT_LAYOUT_H

#include "compiler/reflect/dwarf.h"
#include "compiler/reflect/reflect.h"

/* Sets `description->known` to the class's dtype, unless no dtype can express it. `probe` is the
   symbol of a kernel that takes a pointer to the class. */
Status layout_read(const Dwarf *dwarf, const char *probe, Types *types,
                   TypeDescription *description);

#endif
