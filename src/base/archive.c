/* libzip reaches the file and the new members through callbacks. So a save goes through an
   AtomicFile like any other, and no member is ever whole in memory. */
#include "base/archive.h"

#include "base/dynlib.h"
#include "base/file.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

enum { DEFLATE_LEVEL = 6 }; /* NumPy's; libzip's own default is the slowest */

// clang-format off
#define FUNCTIONS(X)                                                                               \
  X(source_function_create) X(source_free) X(open_from_source) X(close) X(discard)                 \
  X(get_num_entries) X(stat_index) X(fopen_index) X(fread) X(fclose) X(file_add)                   \
  X(set_file_compression) X(get_error) X(file_get_error) X(error_strerror) X(error_fini)
// clang-format on
#define POINTER(name) __typeof__(zip_##name) *(name);
#define SYMBOL(name) {"zip_" #name, &libzip.name},

static struct { FUNCTIONS(POINTER) } libzip;

Status archive_load_library(void) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  static bool loaded;
  const DynlibSymbol symbols[] = {FUNCTIONS(SYMBOL){0}};
  pthread_mutex_lock(&lock);
  loaded = loaded || dynlib_load("libzip.so.5", "libzip", symbols) == OK ||
           dynlib_load("libzip.so.4", "libzip", symbols) == OK;
  Status status = loaded ? OK : ERR_UNAVAILABLE;
  pthread_mutex_unlock(&lock);
  return status;
}

static Status refuse(const Archive *archive, zip_error_t *error) {
  if (archive->status != OK) return archive->status;
  if (error->zip_err == ZIP_ER_MEMORY) return fail(ERR_HOST_MEMORY, "libzip is out of memory");
  if (!archive->zip)
    return fail(ERR_IO, "the file is truncated or damaged: no valid zip directory ends it");
  if (error->zip_err == ZIP_ER_CRC)
    return fail(ERR_IO, "the file is damaged: the data does not match its CRC");
  return fail(ERR_IO, "%s (libzip: %s)",
              archive->output ? "it cannot be written" : "it cannot be read",
              libzip.error_strerror(error));
}

/* What a callback returns: `result`, unless `status` is a failure. */
static int64_t outcome(Archive *archive, Status status, int64_t result) {
  if (archive->status == OK) archive->status = status;
  return status == OK ? result : -1;
}

static int64_t after_system_call(Archive *archive, int64_t result) {
  return outcome(archive, result < 0 ? file_failure(errno) : OK, result);
}

/* The commands that both kinds of source answer alike. The rest need nothing done. */
static int64_t answer(zip_source_cmd_t command, void *data, uint64_t size, zip_source_cmd_t last) {
  switch (command) {
  case ZIP_SOURCE_SUPPORTS: return (2 << last) - 1;
  case ZIP_SOURCE_STAT:
    ((zip_stat_t *)data)->size = size;
    ((zip_stat_t *)data)->valid |= ZIP_STAT_SIZE;
    return sizeof(zip_stat_t);
  case ZIP_SOURCE_ERROR:
    memcpy(data, (int[2]){ZIP_ER_INTERNAL, 0}, sizeof(int[2]));
    return sizeof(int[2]);
  default: return 0;
  }
}

static int64_t seek(Archive *archive, const zip_source_args_seek_t *to) {
  int64_t base = to->whence == SEEK_SET   ? 0
                 : to->whence == SEEK_CUR ? archive->position
                                          : archive->size;
  if (to->offset < -base || to->offset > archive->size - base)
    return outcome(archive, fail(ERR_IO, "the file is damaged: an offset lies outside it"), 0);
  archive->position = base + to->offset;
  return 0;
}

static int64_t serve_file(void *state, void *data, uint64_t size, zip_source_cmd_t command) {
  Archive *archive = state;
  const zip_source_args_seek_t *to = data;
  switch (command) {
  case ZIP_SOURCE_READ: {
    ssize_t count = file_read_at(archive->descriptor, data, size, archive->position);
    if (count > 0) archive->position += count;
    return after_system_call(archive, count);
  }
  case ZIP_SOURCE_SEEK: return seek(archive, to);
  case ZIP_SOURCE_TELL: return archive->position;
  case ZIP_SOURCE_WRITE:
    return outcome(archive, atomic_file_write(archive->output, data, size), (int64_t)size);
  case ZIP_SOURCE_SEEK_WRITE:
    return after_system_call(archive, lseek(archive->descriptor, to->offset, to->whence)) < 0 ? -1
                                                                                              : 0;
  case ZIP_SOURCE_TELL_WRITE:
    return after_system_call(archive, lseek(archive->descriptor, 0, SEEK_CUR));
  default: return answer(command, data, (uint64_t)archive->size, ZIP_SOURCE_REMOVE);
  }
}

static Status start(Archive *archive, int flags) {
  zip_error_t error = {0};
  zip_source_t *source = libzip.source_function_create(serve_file, archive, &error);
  archive->zip = source ? libzip.open_from_source(source, flags, &error) : NULL;
  Status status = archive->zip ? OK : refuse(archive, &error);
  if (!archive->zip) libzip.source_free(source);
  libzip.error_fini(&error);
  return status;
}

static Status check(const Archive *archive, bool succeeded) {
  return succeeded ? OK : refuse(archive, libzip.get_error(archive->zip));
}

Status archive_open(Archive *archive, int descriptor) {
  archive->descriptor = descriptor;
  archive->size = lseek(descriptor, 0, SEEK_END);
  return archive->size < 0 ? file_failure(errno) : start(archive, ZIP_RDONLY);
}

void archive_close(Archive *archive) {
  if (archive->member) libzip.fclose(archive->member);
  if (archive->zip) libzip.discard(archive->zip);
}

int64_t archive_count(const Archive *archive) { return libzip.get_num_entries(archive->zip, 0); }

Status archive_describe(Archive *archive, int64_t index, zip_stat_t *member) {
  return check(archive,
               libzip.stat_index(archive->zip, (uint64_t)index, ZIP_FL_ENC_RAW, member) == 0);
}

Status archive_select(Archive *archive, int64_t index) {
  if (archive->member) libzip.fclose(archive->member);
  archive->member = libzip.fopen_index(archive->zip, (uint64_t)index, 0);
  return check(archive, archive->member);
}

Status archive_read(Archive *archive, void *to, size_t size, size_t *count) {
  if (!archive->member) return fail(ERR_USAGE, "no member is selected");
  int64_t result = libzip.fread(archive->member, to, size);
  *count = result < 0 ? 0 : (size_t)result;
  return result < 0 ? refuse(archive, libzip.file_get_error(archive->member)) : OK;
}

static int64_t serve_member(void *state, void *data, uint64_t size, zip_source_cmd_t command) {
  Member *member = state;
  if (command == ZIP_SOURCE_OPEN) member->offset = 0;
  if (command != ZIP_SOURCE_READ) return answer(command, data, member->size, ZIP_SOURCE_FREE);
  size_t count = member->offset < member->size ? size : 0;
  Status status = count ? member->read(member, data, &count) : OK;
  member->offset += count;
  return outcome(member->archive, status, (int64_t)count);
}

static Status add_member(Archive *archive, Member *member, bool compress) {
  zip_source_t *source = libzip.source_function_create(serve_member, member, NULL);
  if (!source) return fail(ERR_HOST_MEMORY, "libzip is out of memory");
  int64_t index = libzip.file_add(archive->zip, member->name, source, 0);
  if (index < 0) libzip.source_free(source);
  TRY(check(archive, index >= 0));
  int failed = libzip.set_file_compression(archive->zip, (uint64_t)index,
                                           compress ? ZIP_CM_DEFLATE : ZIP_CM_STORE,
                                           compress ? DEFLATE_LEVEL : 0);
  return check(archive, !failed);
}

Status archive_write(AtomicFile *output, Member *members, size_t count, bool compress) {
  static const char empty[22] = "PK\5\6"; /* libzip writes nothing for an archive of no members */
  if (count == 0) return atomic_file_write(output, empty, sizeof empty);
  Archive archive = {.descriptor = output->descriptor, .output = output};
  Status status = start(&archive, ZIP_CREATE | ZIP_TRUNCATE);
  for (size_t i = 0; i < count && status == OK; i++) {
    members[i].index = i;
    members[i].archive = &archive;
    status = add_member(&archive, &members[i], compress);
  }
  if (status == OK) status = check(&archive, libzip.close(archive.zip) == 0);
  if (status != OK) archive_close(&archive);
  return status;
}
