/* A list of tables that a kernel in Lua reads, as one array with a row for each table.

   translate/infer/records.lua says what a column and its cases are. The list is packed at every
   call, and uploaded only if its bytes have changed. */
#ifndef CUDALUA_BINDINGS_SPECIALIZE_RECORDS_H
#define CUDALUA_BINDINGS_SPECIALIZE_RECORDS_H

#include "bindings/array/larray.h"

/* The keys of cases that are no string, function or table. */
enum { SORT_NIL = 1, SORT_BOOLEAN, SORT_INTEGER, SORT_WIDE, SORT_FLOAT, SORT_TABLE };

enum { MAX_COLUMNS = 1000 };

/* A field or an upvalue of one case of an earlier column. The first is the list's elements.
 */
typedef struct Column {
  int parent, parent_case;
  bool is_shared;                   /* its one case is a certain table */
  int simple_cases[SORT_TABLE + 1]; /* the number of the case of each of those sorts, or 0 */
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

/* A specialization's constants have a list under the address of `columns`. It holds these two, and
   then for each column its key and the number of each of its cases. */
enum { LAST_ROWS = 1, LAST_ARRAY };
static inline int column_key(int column) { return 2 * column + 3; }
static inline int column_cases(int column) { return 2 * column + 4; }

typedef struct Records {
  int column_count, member_count, row_size;
  Column *columns;
  Member *members;
} Records;

/* Pushes the rows of the list at `list`, and a spare one, as a string. Pushes nil if some value is
   of no case that the translation knows. */
void records_pack(lua_State *L, const Records *records, int list, int constants);

/* Replaces that string, at `at`, with an array of bytes that has two axes. */
void records_upload(lua_State *L, State *state, Context *context, const Records *records, int at,
                    int constants);

#endif
