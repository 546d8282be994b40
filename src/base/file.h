/* Whole files, and their paths. */
#ifndef CUDALUA_BASE_FILE_H
#define CUDALUA_BASE_FILE_H

#include "base/text.h"

#include <limits.h>
#include <sys/types.h>

/* These replace what `contents` held; its data is not NULL afterwards, even for an empty file.
   Anything but a regular file of at most `limit` bytes is an ERR_IO. */
Status file_read(const char *path, size_t limit, Text *contents);
Status file_read_open(int file, const char *path, size_t limit, Text *contents);

/* pread, repeated until it has `size` bytes or the file ends. Gives the count, or -1 with errno. */
ssize_t file_read_at(int file, void *to, size_t size, off_t offset);

/* Gives ERR_IO, with the text of an errno as the whole message. */
Status file_failure(int number);

bool file_exists(const char *path); /* as a regular file */

/* "a/b" for "a/b/c.cu", and "." for "c.cu". */
void path_folder(const char *path, char folder[PATH_MAX]);

/* `name` as seen from `folder`. False if the result is too long. */
bool path_join(const char *folder, const char *name, char path[PATH_MAX]);

#endif
