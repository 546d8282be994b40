/* The structs and limits that the runtime and the device code share. It is both C and C++, and
   includes nothing, because NVRTC has no standard headers. */
#pragma once

/* Where a kernel posts an error. See runtime/launch/device_errors.h. */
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

enum { ARRAY_MAX_AXES = 8 };

/* For n below 2^63, n / extent is (the high half of n * magic, plus n) >> shift. */
typedef struct Divisor {
  unsigned long long extent, magic, shift;
} Divisor;

/* A reduction's kernels, by what one step along the reduced axes takes. */
typedef enum ReduceMode {
  REDUCE_ALONG,    /* a vector of neighbours that go into one result */
  REDUCE_STRIDED,  /* one element, anywhere */
  REDUCE_PARTIALS, /* the state that one split left */
  REDUCE_ACROSS,   /* a vector of neighbours that go into as many results */
  REDUCE_SHORT     /* one element, where there are many columns of a few steps */
} ReduceMode;

enum {
  REDUCE_STATE_BYTES = 32,
  REDUCE_SHORT_STEPS = 4,   /* the most steps that REDUCE_SHORT takes */
  REDUCE_SHORT_COLUMNS = 4, /* for each of its threads */
};

/* A block serves `width` columns, each of one or several results, with `lanes` threads for each.
   The steps along the reduced axes are shared among `splits` blocks. */
typedef struct ReducePlan {
  void *partials;                      /* a state for each result and split */
  unsigned long long *arrivals, epoch; /* where given, the last block merges the partials itself */
  long long columns, steps, length, base;
  unsigned groups, splits, width, lanes, lanes_adjacent, last_reduced_axis, last_axis;
} ReducePlan;

enum {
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
