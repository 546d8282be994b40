/* A list of tables that a kernel in Lua reads, as one array with a row for each table.

   translate/infer/records.lua says what a column and its cases are. The list is packed at every
   call, and uploaded only if its bytes have changed. */
#ifndef CUDALUA_BINDINGS_SPECIALIZE_RECORDS_H
#define CUDALUA_BINDINGS_SPECIALIZE_RECORDS_H

#include "bindings/array/larray.h"

/* A field or an upvalue of one case of an earlier column. The first is the list's elements.
 */
typedef struct Column {
  int parent, parent_case;
  bool is_shared; /* its one case is a certain table */
} Column;

/* How a member holds its column's value. The first five take 4 bytes, and the others 8. */
typedef enum MemberRole {
  MEMBER_CASE,
  MEMBER_BOOLEAN,
  MEMBER_INTEGER,
  MEMBER_LENGTH,
  MEMBER_FLOAT32,
  MEMBER_FLOAT64,
  MEMBER_WIDE,
  MEMBER_IDENTITY
} MemberRole;

typedef struct Member {
  int column, offset;
  MemberRole role;
} Member;

/* A specialization's constants have a table under the address of `columns`. For column i, it has
   the key at 2i + 1, and at 2i + 2 the number of each case. It also keeps the last array. */
typedef struct Records {
  int column_count, member_count, row_size;
  Column *columns;
  Member *members;
} Records;

/* Pushes the rows of the list at `list`, and a spare one, as a string. Pushes nil if some value is
   of no case that the translation knows. */
void records_pack(lua_State *L, const Records *records, int list, int constants);

/* Replaces that string, at `at`, with an array of bytes that has two axes. */
void records_upload(lua_State *L, State *state, Stream *stream, const Records *records, int at,
                    int constants);

#endif
