#include "compiler/cache/cache.h"

#include "base/file.h"
#include "base/memory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

enum {
  SHARD_LIMIT = CACHE_LIMIT / CACHE_SHARDS,
  NAME_LENGTH = 40,
  DISK_BLOCK = 4096,
  TOUCH_AFTER = 3600 /* seconds between updates of an entry's time, so most hits write nothing */
};

typedef struct Name {
  char text[NAME_LENGTH + 32]; /* with room for the suffix of an unfinished entry */
} Name;

typedef struct Entry {
  Name name;
  time_t used;
  size_t size;
} Entry;

static Name entry_name(const Digest *key) {
  Name name;
  for (size_t i = 0; i < NAME_LENGTH / 2; i++)
    snprintf(name.text + 2 * i, 3, "%02x", key->bytes[i]);
  return name;
}

/* The checksum covers the key too, so that an entry stored under the wrong name is rejected. */
static Digest checksum(const Digest *key, const char *bytes, size_t length) {
  Hash hash = hash_start();
  hash_bytes(&hash, key, sizeof *key);
  hash_bytes(&hash, bytes, length);
  return hash_finish(&hash);
}

static void make_folders(char *path) {
  for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
    *slash = '\0';
    mkdir(path, 0700);
    *slash = '/';
  }
  mkdir(path, 0700);
}

/* An entry is code that will run, so nobody else may be able to write the shard. */
static int open_shard(const char *folder, const Name *name, bool create) {
  enum { FLAGS = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC };
  char path[PATH_MAX];
  if (snprintf(path, sizeof path, "%s/%c", folder, name->text[0]) >= PATH_MAX) return -1;
  int shard = open(path, FLAGS);
  if (shard < 0 && errno == ENOENT && create) {
    make_folders(path);
    shard = open(path, FLAGS);
  }
  if (shard < 0) return -1;
  struct stat facts;
  if (!fstat(shard, &facts) && facts.st_uid == geteuid() && !(facts.st_mode & 022)) return shard;
  close(shard);
  return -1;
}

static bool read_entry(int file, const Digest *key, Text *bytes) {
  if (file_read_open(file, "a cache entry", SHARD_LIMIT, bytes) != OK) return false;
  if (bytes->length < sizeof(Digest)) return false;
  bytes->length -= sizeof(Digest);
  Digest sum = checksum(key, bytes->data + sizeof sum, bytes->length);
  if (memcmp(&sum, bytes->data, sizeof sum) != 0) return false;
  memmove(bytes->data, bytes->data + sizeof sum, bytes->length + 1);
  struct stat facts;
  if (!fstat(file, &facts) && facts.st_mtime < time(NULL) - TOUCH_AFTER) futimens(file, NULL);
  return true;
}

bool cache_fetch(const char *folder, const Digest *key, Text *bytes) {
  Name name = entry_name(key);
  int shard = open_shard(folder, &name, false);
  if (shard < 0) return false;
  int file = openat(shard, name.text, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  close(shard);
  if (file < 0) return false;
  bool found = read_entry(file, key, bytes);
  close(file);
  return found;
}

/* True for the name of a cache entry. Other files in the user's folder must never be deleted. */
static bool is_ours(const char *name) {
  if (strspn(name, "0123456789abcdef") != NAME_LENGTH || strlen(name) >= sizeof(Name)) return false;
  return !name[NAME_LENGTH] || !strncmp(name + NAME_LENGTH, ".part", 5);
}

static size_t list_entries(int shard, Entry **entries) {
  int copy = fcntl(shard, F_DUPFD_CLOEXEC, 0);
  DIR *listing = copy < 0 ? NULL : fdopendir(copy);
  if (!listing) {
    if (copy >= 0) close(copy);
    return 0;
  }
  size_t count = 0, capacity = 0;
  for (const struct dirent *item; (item = readdir(listing));) {
    struct stat facts;
    if (!is_ours(item->d_name) || fstatat(shard, item->d_name, &facts, AT_SYMLINK_NOFOLLOW))
      continue;
    if (mem_reserve(entries, &capacity, count + 1, sizeof **entries) != OK) break;
    Entry *entry = &(*entries)[count++];
    memcpy(entry->name.text, item->d_name, strlen(item->d_name) + 1);
    entry->used = facts.st_mtime;
    entry->size = (size_t)facts.st_size + DISK_BLOCK;
  }
  closedir(listing);
  return count;
}

static int newest_first(const void *a, const void *b) {
  time_t first = ((const Entry *)a)->used, second = ((const Entry *)b)->used;
  return (first < second) - (first > second);
}

static void make_room(int shard, size_t wanted) {
  Entry *entries = NULL;
  size_t count = list_entries(shard, &entries), total = wanted;
  if (count) qsort(entries, count, sizeof *entries, newest_first);
  for (size_t i = 0; i < count; i++) {
    if (total + entries[i].size <= SHARD_LIMIT)
      total += entries[i].size;
    else
      unlinkat(shard, entries[i].name.text, 0);
  }
  mem_free(entries);
}

/* There is no fsync: after a crash, the checksum rejects what did not reach the disk. */
static void write_entry(int shard, const Name *name, const Digest *sum, const Text *bytes) {
  Name part;
  snprintf(part.text, sizeof part.text, "%.*s.part%d", NAME_LENGTH, name->text, (int)gettid());
  int file = openat(shard, part.text, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
  if (file < 0) return;
  struct iovec parts[] = {{(void *)sum, sizeof *sum}, {bytes->data, bytes->length}};
  bool written = writev(file, parts, COUNT_OF(parts)) == (ssize_t)(sizeof *sum + bytes->length);
  if (close(file) || !written || renameat(shard, part.text, shard, name->text))
    unlinkat(shard, part.text, 0);
}

/* Writing past the process's limit on files would kill it with SIGXFSZ. */
static bool may_write(size_t size) {
  struct rlimit limit;
  return size <= SHARD_LIMIT && !getrlimit(RLIMIT_FSIZE, &limit) && size <= limit.rlim_cur;
}

void cache_store(const char *folder, const Digest *key, const Text *bytes) {
  size_t size = sizeof(Digest) + bytes->length;
  Name name = entry_name(key);
  int shard = may_write(size) ? open_shard(folder, &name, true) : -1;
  if (shard < 0) return;
  Digest sum = checksum(key, bytes->data, bytes->length);
  make_room(shard, size);
  write_entry(shard, &name, &sum, bytes);
  close(shard);
}

void cache_measure(const char *folder, size_t *entries, size_t *bytes) {
  *entries = *bytes = 0;
  for (int number = 0; number < CACHE_SHARDS; number++) {
    Name name = entry_name(&(Digest){{(uint8_t)(number << 4)}});
    Entry *found = NULL;
    int shard = open_shard(folder, &name, false);
    if (shard < 0) continue;
    size_t count = list_entries(shard, &found);
    for (size_t i = 0; i < count; i++) *bytes += found[i].size - DISK_BLOCK;
    *entries += count;
    mem_free(found);
    close(shard);
  }
}
