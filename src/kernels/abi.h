/* The structs and limits that the runtime and the device code share. It is both C and C++, and
   includes nothing, because NVRTC has no standard headers. */
#pragma once

/* The device error buffer, where a kernel reports an error. See runtime/launch/device_errors.h. */
enum { ERROR_BUFFER_VALUES = 4 };
typedef struct ErrorBuffer {
  unsigned message; /* the number of a registered message; 0 while there is no error */
  long long values[ERROR_BUFFER_VALUES];
} ErrorBuffer;

/* A launch's RNG offset: `seed` is Philox's key, and `sequence` the upper half of its counter. In a
   graph, `replay` points to two numbers that are set for each replay: the seed to use instead, and
   an amount to add to `sequence`. */
typedef struct RngOffset {
  unsigned long long seed, sequence;
  const unsigned long long *replay; /* null outside a graph */
} RngOffset;

enum { ARRAY_MAX_AXES = 8 };

/* Divides by multiplying: for n below 2^63, n / extent is (umul64hi(n, magic) + n) >> shift. */
typedef struct Divisor {
  unsigned long long extent, magic, shift;
} Divisor;

/* A reduction's kernels. They differ in what a thread loads at each step along the reduced axes. */
typedef enum ReduceMode {
  REDUCE_ALONG,    /* a vector of adjacent elements, all for one result */
  REDUCE_STRIDED,  /* one element, with any strides */
  REDUCE_PARTIALS, /* the partial result of one block of an earlier pass */
  REDUCE_ACROSS,   /* a vector of adjacent elements, each for a different result */
  REDUCE_SHORT     /* one element; for many results of only a few steps each */
} ReduceMode;

enum {
  REDUCE_BATCH = 8,         /* the steps that a thread takes in a row, before it settles */
  REDUCE_SHORT_STEPS = 4,   /* the most steps that REDUCE_SHORT takes */
  REDUCE_SHORT_COLUMNS = 4, /* the results that each of its threads computes */
};

/* A column is one result, or for REDUCE_ACROSS a vector of results. A block computes `width`
   columns, with `lanes` threads for each. A column's steps are divided among `splits` blocks. */
typedef struct ReducePlan {
  void *partials;                      /* a partial result for each result and split */
  unsigned long long *arrivals, epoch; /* the block counter, or null; see arrives_last */
  long long columns, steps, length, base;
  unsigned groups, splits, width, lanes, lanes_adjacent, last_reduced_axis, last_axis;
} ReducePlan;

enum { FUSED_THREADS = 256 };

/* A fused kernel without reductions has a thread for each of the `columns`. */
typedef struct FusedPlan {
  ReducePlan rows;
  long long extent;  /* of the kept axis along which a thread takes several elements */
  long long results; /* of each reduction */
} FusedPlan;

enum {
  COPY_MAX_AXES = ARRAY_MAX_AXES + 1, /* the bytes of an element are one more axis */
  COPY_THREADS = 256,
  COPY_ITEMS = 4, /* the items that each thread of a strided copy moves */
  COPY_LANES = 4, /* scalars in each item of a packed conversion */
  TILE_BITS = 12, /* a tile holds 2^12 items, or 2^14 bytes if items are over 4 bytes */
};

/* For i below 2^31, i / extent is (umulhi(i, magic) + i) >> shift. */
typedef struct CopyAxis {
  long long to_stride, from_stride;
  unsigned extent, magic, shift;
} CopyAxis;

/* A strided copy indexes its `count` items by `axes`. A tiled copy indexes its blocks by them: the
   first two axes count the tiles along `across` (the innermost axis of the destination) and `down`
   (that of the source). The `shift` of `across` and `down` is the base-2 log of a tile's side. */
typedef struct CopyArguments {
  char *to;
  const char *from;
  unsigned count, ndim, packed;
  CopyAxis across, down, axes[COPY_MAX_AXES];
} CopyArguments;
