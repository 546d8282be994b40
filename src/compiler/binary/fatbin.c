/* Reads a fatbin: one program as cubins and PTX for several architectures. */
#include "base/dynlib.h"
#include "compiler/binary/prebuilt.h"

#include <stdint.h>
#include <string.h>

enum { KIND_PTX = 1, KIND_CUBIN = 2, PACKED_LZ4 = 0x2000, PACKED_ZSTD = 0x8000 };
enum { LARGEST_MEMBER = 1 << 28, MOST_PACKING = 1000 };

typedef struct FileHeader {
  uint32_t magic;
  uint16_t version, size;
  uint64_t members_size;
} FileHeader;

typedef struct MemberHeader {
  uint16_t kind, version;
  uint32_t size;
  uint64_t body_size;
  uint32_t packed_size, unused[2], arch, name[2];
  uint64_t flags, reserved, unpacked_size;
} MemberHeader;

bool is_fatbin(const char *bytes, size_t length) {
  return length >= 4 && !memcmp(bytes, "\x50\xED\x55\xBA", 4);
}

static Status damaged(void) { return fail(ERR_IO, "the fatbin is cut short or damaged"); }

static Status find_unpacker(const char *library, const char *name, void *function) {
  if (dynlib_load(library, "a decompressor", (DynlibSymbol[]){{name, function}, {0}}) == OK)
    return OK;
  return fail(ERR_UNAVAILABLE,
              "the fatbin is compressed, and %s is not installed; install it, or "
              "build with nvcc --no-compress",
              library);
}

static Status unpack(const MemberHeader *header, const char *body, Text *member) {
  size_t size = header->unpacked_size;
  if (header->packed_size > header->body_size || header->packed_size > LARGEST_MEMBER ||
      size > LARGEST_MEMBER || size / MOST_PACKING > header->packed_size)
    return damaged();
  TRY(mem_reserve(&member->data, &member->capacity, size + 1, 1));
  if (header->flags & PACKED_ZSTD) {
    size_t (*zstd)(void *to, size_t room, const void *from, size_t length) = NULL;
    TRY(find_unpacker("libzstd.so.1", "ZSTD_decompress", (void *)&zstd));
    member->length = zstd(member->data, size, body, header->packed_size);
  } else {
    int (*lz4)(const char *from, char *to, int length, int room) = NULL;
    TRY(find_unpacker("liblz4.so.1", "LZ4_decompress_safe", (void *)&lz4));
    member->length = (size_t)lz4(body, member->data, (int)header->packed_size, (int)size);
  }
  member->data[size] = '\0';
  return member->length == size ? OK : damaged();
}

/* 0 for a member of no use. Among one kind, the newest that the device can run wins. */
static int worth(const MemberHeader *header, int arch) {
  if (header->kind != KIND_PTX && header->kind != KIND_CUBIN) return 0;
  int fit = header->arch <= (uint32_t)arch ? (int)header->arch : 0;
  return 1 + fit + (header->kind == KIND_PTX ? 1 + arch : 0);
}

Status fatbin_unpack(const char *bytes, size_t length, int arch, Text *member) {
  FileHeader file;
  MemberHeader header, best = {0};
  const char *body = NULL;
  if (length < sizeof file) return damaged();
  memcpy(&file, bytes, sizeof file);
  if (file.size > length || file.members_size > length - file.size) return damaged();
  const char *end = bytes + file.size + file.members_size;
  for (const char *at = bytes + file.size; at < end; at += header.size + header.body_size) {
    size_t left = (size_t)(end - at);
    if (left < sizeof header) return damaged();
    memcpy(&header, at, sizeof header);
    if (header.size < sizeof header || header.size > left || header.body_size > left - header.size)
      return damaged();
    if (worth(&header, arch) <= worth(&best, arch)) continue;
    best = header;
    body = at + header.size;
  }
  if (!body)
    return fail(ERR_IO, "the fatbin holds neither PTX nor a cubin; build it without -dlto");
  if (best.flags & (PACKED_LZ4 | PACKED_ZSTD)) return unpack(&best, body, member);
  text_add_bytes(member, body, best.body_size);
  return text_status(member);
}
