#include "base/atomic_file.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_LINKS = 40, MOST_NAMES_TRIED = 100 };

/* The length of "a/b/" for "a/b/c". */
static int folder_length(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? (int)(slash - path) + 1 : 0;
}

/* Unlike realpath, this also follows a link to a file that does not exist yet. */
static Status find_target(const char *path, char target[PATH_MAX]) {
  char next[PATH_MAX];
  if (snprintf(target, PATH_MAX, "%s", path) >= PATH_MAX) return file_failure(ENAMETOOLONG);
  for (int links = 0; links < MOST_LINKS; links++) {
    ssize_t length = readlink(target, next, sizeof next);
    if (length <= 0) return OK;
    int kept = next[0] == '/' ? 0 : folder_length(target);
    if (kept + length >= PATH_MAX) return file_failure(ENAMETOOLONG);
    *(char *)mempcpy(target + kept, next, (size_t)length) = '\0';
  }
  return file_failure(ELOOP);
}

typedef struct DescriptorPath {
  char text[32];
} DescriptorPath;

static DescriptorPath path_of(int descriptor) {
  DescriptorPath path;
  snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", descriptor);
  return path;
}

/* A file with no name vanishes with the process, however that ends. Some file systems have none,
   and naming one later needs /proc. */
static bool create_unnamed(AtomicFile *file, mode_t mode) {
  char folder[PATH_MAX];
  path_folder(file->target, folder);
  file->descriptor = open(folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, mode);
  if (file->descriptor < 0) return false;
  file->open = access(path_of(file->descriptor).text, F_OK) == 0;
  if (!file->open) close(file->descriptor);
  return file->open;
}

static bool create_named(AtomicFile *file, const char *name, mode_t mode) {
  file->descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  return file->open = file->descriptor >= 0;
}

/* Gives an open file a hidden name, or else creates it under one. mkstemp would ignore the
   umask. */
static Status name_beside_target(AtomicFile *file, mode_t mode) {
  static atomic_uint serial;
  char name[PATH_MAX];
  for (int tried = 0; tried < MOST_NAMES_TRIED; tried++) {
    if (snprintf(name, PATH_MAX, "%.*s.cudalua-%ld-%u", folder_length(file->target), file->target,
                 (long)getpid(), atomic_fetch_add(&serial, 1)) >= PATH_MAX)
      return file_failure(ENAMETOOLONG);
    if (file->open
            ? !linkat(AT_FDCWD, path_of(file->descriptor).text, AT_FDCWD, name, AT_SYMLINK_FOLLOW)
            : create_named(file, name, mode)) {
      memcpy(file->temporary, name, strlen(name) + 1);
      return OK;
    }
    if (errno != EEXIST) break;
  }
  return file_failure(errno);
}

Status atomic_file_open(AtomicFile *file, const char *path) {
  struct stat old;
  bool exists = stat(path, &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) {
    file->descriptor = open(path, O_WRONLY | O_CLOEXEC);
    file->open = file->descriptor >= 0;
    return file->open ? OK : file_failure(errno);
  }
  /* A rename would replace even a read-only file. */
  if (exists && access(path, W_OK) != 0) return file_failure(errno);
  TRY(find_target(path, file->target));
  mode_t mode = exists ? 0600 : 0666;
  if (!create_unnamed(file, mode)) TRY(name_beside_target(file, mode));
  if (exists) (void)fchmod(file->descriptor, old.st_mode & 0777); /* it may be unsupported */
  return OK;
}

Status atomic_file_write(AtomicFile *file, const void *bytes, size_t size) {
  for (size_t done = 0; done < size;) {
    ssize_t written = write(file->descriptor, (const char *)bytes + done, size - done);
    if (written < 0 && errno != EINTR) return file_failure(errno);
    if (written > 0) done += (size_t)written;
  }
  return OK;
}

/* A link cannot replace a file, so an unnamed one has a hidden name for a moment. */
static Status replace_target(AtomicFile *file) {
  if (!file->temporary[0]) TRY(name_beside_target(file, 0));
  if (rename(file->temporary, file->target) != 0) return file_failure(errno);
  file->temporary[0] = '\0';
  return OK;
}

/* Without the fsync, a full disk or a crash might lose the data after the old file is gone. */
Status atomic_file_commit(AtomicFile *file) {
  if (!file->target[0]) return OK;
  if (fsync(file->descriptor) != 0 && errno != EINVAL) return file_failure(errno);
  sigset_t all, old;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &old);
  Status status = replace_target(file);
  pthread_sigmask(SIG_SETMASK, &old, NULL);
  return status;
}

void atomic_file_close(AtomicFile *file) {
  if (!file->open) return;
  file->open = false;
  close(file->descriptor);
  if (file->temporary[0]) unlink(file->temporary);
}
