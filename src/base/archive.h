/* Zip archives, through libzip. Messages give only the cause, to be put after the path. */
#ifndef CUDALUA_BASE_ARCHIVE_H
#define CUDALUA_BASE_ARCHIVE_H

#include "base/atomic_file.h"
#include "base/zip_abi.h"

/* ERR_UNAVAILABLE if libzip is not installed. It must have succeeded before any call below. */
Status archive_load_library(void);

/* It starts as {0}, and must not move. */
typedef struct Archive {
  zip_t *zip;
  zip_file_t *member; /* the one that is being read */
  int descriptor;
  int64_t size;
  int64_t position;   /* of libzip's next read in the file */
  AtomicFile *output; /* NULL when reading */
  Status status;      /* why a callback failed; it has set the message too */
} Archive;

/* The descriptor stays the caller's. Call archive_close even if this fails. */
Status archive_open(Archive *archive, int descriptor);
void archive_close(Archive *archive);

int64_t archive_count(const Archive *archive);
Status archive_describe(Archive *archive, int64_t index, zip_stat_t *member);
Status archive_select(Archive *archive, int64_t index);

/* Reads from the selected member. Its CRC is checked by the read that gives a `count` of 0. */
Status archive_read(Archive *archive, void *to, size_t size, size_t *count);

/* A member to write. `read` is called with rising offsets. It copies at least one byte and at most
   `*size`, and sets `*size` to that count. */
typedef struct Member {
  const char *name;
  size_t size;
  Status (*read)(const struct Member *member, void *to, size_t *size);
  void *data;
  size_t index, offset; /* these and `archive` are set by archive_write */
  Archive *archive;
} Member;

Status archive_write(AtomicFile *output, Member *members, size_t count, bool compress);

#endif
