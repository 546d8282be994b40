/* The structs and limits that the runtime and the device code share. It is both C and C++, and
   includes nothing, because NVRTC has no standard headers. */
#pragma once

/* Where a kernel posts an error. See runtime/mailbox.h. */
enum { MAILBOX_VALUES = 4 };
typedef struct Mailbox {
  unsigned message; /* 0 while empty */
  long long values[MAILBOX_VALUES];
} Mailbox;

/* `seed` is Philox's key and `sequence` the upper half of its counter. In a graph, `replay` points
   to two numbers that each replay sets: the seed to use instead, and what to add to `sequence`. */
typedef struct RandomTicket {
  unsigned long long seed, sequence;
  const unsigned long long *replay; /* null outside a graph */
} RandomTicket;

enum {
  ARRAY_MAX_AXES = 8,
  COPY_MAX_AXES = ARRAY_MAX_AXES + 1, /* the bytes of an element are one more axis */
  COPY_THREADS = 256,
  COPY_ITEMS = 4, /* for each thread of a strided copy */
  COPY_LANES = 4, /* scalars in each item of a packed conversion */
  TILE_BITS = 12, /* a tile holds 2^12 items of up to 4 bytes, and as many bytes of larger ones */
};

/* For i below 2^31, i / extent is (umulhi(i, magic) + i) >> shift. */
typedef struct CopyAxis {
  long long to_stride, from_stride;
  unsigned extent, magic, shift;
} CopyAxis;

/* A strided copy spreads `count` items over `axes`. A tiled copy spreads its blocks over them, and
   the first two count the tiles along `across` (fastest in the destination) and `down` (fastest in
   the source). The `shift` of those two is the log of a tile's side. */
typedef struct CopyArguments {
  char *to;
  const char *from;
  unsigned count, ndim, packed;
  CopyAxis across, down, axes[COPY_MAX_AXES];
} CopyArguments;
