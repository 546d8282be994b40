#include "base/file.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static Status unreadable(const char *path) {
  return fail(ERR_IO, "cannot read %s: %s", path, strerror(errno));
}

Status file_read_open(int file, const char *path, size_t limit, Text *contents) {
  struct stat facts;
  if (fstat(file, &facts)) return unreadable(path);
  if (!S_ISREG(facts.st_mode))
    return fail(ERR_IO, "cannot read %s: it is %s", path,
                S_ISDIR(facts.st_mode) ? "a folder" : "not a regular file");
  size_t size = (size_t)facts.st_size;
  if (size > limit)
    return fail(ERR_IO, "cannot read %s: it has %s, over the limit of %s", path,
                size_text(size).text, size_text(limit).text);
  TRY(mem_reserve(&contents->data, &contents->capacity, size + 1, 1));
  contents->length = 0;
  while (contents->length < size) {
    ssize_t count = read(file, contents->data + contents->length, size - contents->length);
    if (count == 0) break;
    if (count > 0) contents->length += (size_t)count;
    if (count < 0 && errno != EINTR) return unreadable(path);
  }
  contents->data[contents->length] = '\0';
  return OK;
}

Status file_read(const char *path, size_t limit, Text *contents) {
  /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
  int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return unreadable(path);
  Status status = file_read_open(file, path, limit, contents);
  close(file);
  return status;
}

ssize_t file_read_at(int file, void *to, size_t size, off_t offset) {
  size_t done = 0;
  while (done < size) {
    ssize_t count = pread(file, (char *)to + done, size - done, offset + (off_t)done);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) return -1;
    if (count > 0) done += (size_t)count;
  }
  return (ssize_t)done;
}

Status file_failure(int number) {
  char text[128];
  return fail(ERR_IO, "%s", strerror_r(number, text, sizeof text));
}

bool file_exists(const char *path) {
  struct stat facts;
  return !stat(path, &facts) && S_ISREG(facts.st_mode);
}

void path_folder(const char *path, char folder[PATH_MAX]) {
  const char *slash = strrchr(path, '/');
  if (slash)
    snprintf(folder, PATH_MAX, "%.*s", slash == path ? 1 : (int)(slash - path), path);
  else
    snprintf(folder, PATH_MAX, ".");
}

bool path_join(const char *folder, const char *name, char path[PATH_MAX]) {
  if (*name == '/' || !strcmp(folder, ".")) return snprintf(path, PATH_MAX, "%s", name) < PATH_MAX;
  return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX;
}
