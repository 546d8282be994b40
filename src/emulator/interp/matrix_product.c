/* mma and wmma.mma, with the arithmetic of an H100's tensor cores. */
#include "emulator/interp/fragment.h"
#include "emulator/interp/real.h"
#include "emulator/interp/scalar.h"

#include <math.h>

#define MMA_SHAPES "m8n8k4 m8n8k16 m16n8k4 m16n8k8 m16n8k16 m16n8k32"

enum { D, A, B, C }; /* the op's fragments */
enum { LONGEST = 32, KEPT_BITS = 25, NO_EXPONENT = -1000, LEAST_EXPONENT = -133 };

/* A row of a, or a column of b. A subnormal has the exponent of the least normal number. */
typedef struct Line {
  double values[LONGEST];
  int exponents[LONGEST];
} Line;

static double value_of(uint64_t bits, PtxType type) {
  if (type == PTX_B32) return bits_float(bits & ~low_bits(13)); /* TF32 ignores the rest */
  return type_is_real(type) ? real_from_bits(bits, type, 0)
                            : (double)(int64_t)extend_as(bits, type);
}

static int exponent_of(double value, PtxType type) {
  int exponent = (int)(double_bits(value) >> 52 & 0x7FF) - 1023,
      least = type == PTX_F16 ? -14 : -126;
  return value == 0 ? NO_EXPONENT : exponent > least ? exponent : least;
}

static void read_lines(const Warp *warp, const Fragment *fragment, bool by_rows, Line *lines) {
  Elements elements;
  fragment_read(warp, fragment, elements);
  for (int i = 0; i < fragment->count; i++) {
    for (int lane = 0; lane < LANES; lane++) {
      Cell cell = fragment_cell(fragment, lane, i);
      Line *line = &lines[by_rows ? cell.row : cell.column];
      int at = by_rows ? cell.column : cell.row;
      line->values[at] = value_of(elements[i][lane], fragment->type);
      line->exponents[at] = exponent_of(line->values[at], fragment->type);
    }
  }
}

/* The products are exact, and are not normalised. They and c are aligned to the largest exponent,
   cut to KEPT_BITS after the point, and added exactly. */
static double aligned_sum(const Line *a, const Line *b, int from, int to, double c, PtxType type) {
  int top = exponent_of(c, type);
  double plain = c;
  if (top < LEAST_EXPONENT) top = LEAST_EXPONENT;
  for (int i = from; i < to; i++) {
    int exponent = a->exponents[i] + b->exponents[i];
    if (exponent > top) top = exponent;
    plain += a->values[i] * b->values[i];
  }
  if (!isfinite(plain)) return plain;
  double scale = power_of_two(KEPT_BITS - top);
  int64_t sum = (int64_t)(c * scale);
  for (int i = from; i < to; i++) sum += (int64_t)(a->values[i] * b->values[i] * scale);
  return (double)sum / scale;
}

/* A float16 is rounded to nearest, and a float32 toward zero, unless it overflows. A zero is
   positive. */
static double round_sum(double sum, PtxType type) {
  if (type == PTX_F16)
    return real_from_bits(real_to_bits(sum, type, 0, ROUND_NEAREST), type, 0) + 0.0;
  float nearest = (float)sum;
  bool went_up = fabs(sum) < 0x1p128 && fabsf(nearest) > fabs(sum);
  return bits_float(float_bits(nearest) - went_up) + 0.0;
}

/* An H100 computes the first mma, m8n8k4 of float16, with ordinary float32 instructions. For a
   float16 result, this is close to its order, which depends on the layouts. */
static float plain_sum(const Line *a, const Line *b, float c, PtxType type) {
  float p[4];
  for (int i = 0; i < 4; i++) p[i] = (float)(a->values[i] * b->values[i]);
  return type == PTX_F16 ? (p[0] + p[1]) + (p[2] + p[3]) + c : 0.0F + p[0] + p[1] + p[2] + p[3] + c;
}

/* The op's `count` is how many products it adds before it rounds. */
static double dot(const Op *op, const Line *a, const Line *b, double sum) {
  const Fragment *fragments = op->fragments;
  PtxType type = fragments[C].type == PTX_F32 ? PTX_F32 : fragments[D].type;
  int length = fragments[A].columns;
  if (length == 4 && fragments[A].type == PTX_F16) return plain_sum(a, b, (float)sum, type);
  if (type == PTX_F64 || type == PTX_S32)
    for (int i = 0; i < length; i++) sum = fma(a->values[i], b->values[i], sum);
  else
    for (int i = 0; i < length; i += op->count)
      sum = round_sum(aligned_sum(a, b, i, i + op->count, sum, type), type);
  return sum;
}

static uint64_t bits_of(const Op *op, double sum) {
  PtxType type = op->fragments[D].type;
  if (type_is_real(type)) return real_to_bits(sum, type, 0, ROUND_NEAREST);
  return (uint32_t)(op->flags & FLAG_SATFINITE ? clamp_signed((int64_t)sum, 32) : (int64_t)sum);
}

static const Op *run_product(Warp *warp, const Op *op, Mask mask) {
  if (!gather_warp(warp, op, mask)) return warp_continue(warp, op);
  const Fragment *fragments = op->fragments;
  Line rows[LONGEST], columns[LONGEST];
  Elements elements;
  read_lines(warp, &fragments[A], true, rows);
  read_lines(warp, &fragments[B], false, columns);
  double c[LONGEST][LONGEST];
  fragment_read(warp, &fragments[C], elements);
  for (int i = 0; i < fragments[C].count; i++) {
    for (int lane = 0; lane < LANES; lane++) {
      Cell cell = fragment_cell(&fragments[C], lane, i);
      c[cell.row][cell.column] = value_of(elements[i][lane], fragments[C].type);
    }
  }
  for (int i = 0; i < fragments[D].count; i++) {
    for (int lane = 0; lane < LANES; lane++) {
      Cell cell = fragment_cell(&fragments[D], lane, i);
      elements[i][lane] =
          bits_of(op, dot(op, &rows[cell.row], &columns[cell.column], c[cell.row][cell.column]));
    }
  }
  fragment_write(warp, &fragments[D], elements);
  return machine_spend(warp, op, ALL_LANES, 100) ? op + 1 : NULL;
}

/* The first mma, m8n8k4 of float16, is four products, each by two groups of four lanes. Here they
   are the diagonal blocks of one. `by_rows` is the layout that the instruction gives a or b. */
static void lay_out_quarters(Fragment *fragment, Role role, bool by_rows) {
  bool is_wide = fragment->type == PTX_F32, along_k = by_rows == (role == ROLE_A);
  fragment->count = role == ROLE_C ? 8 : 4;
  for (int lane = 0; lane < LANES; lane++) {
    int block = lane / 4 % 4 * 8, line = block + lane / 16 * 4, own = lane % 4;
    Cell cell = along_k ? (Cell){line + own, 0} : (Cell){line, own};
    if (role == ROLE_C)
      cell = is_wide ? (Cell){line + own % 2, block + (own & 2)} : (Cell){line + own, block};
    fragment->of_lane[lane] = role == ROLE_B ? cell_transposed(cell) : cell;
  }
  for (int i = 0; i < fragment->count; i++) {
    Cell cell = along_k ? (Cell){0, i} : (Cell){i, 0};
    if (role == ROLE_C) cell = is_wide ? (Cell){i & 2, i & 5} : (Cell){0, i};
    fragment->of_element[i] = role == ROLE_B ? cell_transposed(cell) : cell;
  }
}

static bool are_product_types(const PtxType types[4]) {
  uint32_t inputs = 1U << types[A] | 1U << types[B], sums = 1U << types[C] | 1U << types[D];
  if (sums == TYPE(S32)) return !(inputs & ~(TYPE(S8) | TYPE(U8)));
  if (sums == TYPE(F64)) return inputs == TYPE(F64);
  return !(sums & ~(TYPE(F16) | TYPE(F32))) && !(inputs & ~(TYPE(F16) | TYPE(BF16) | TYPE(B32)));
}

bool decode_matrix_product(Decoder *decoder) {
  const PtxInstruction *instruction = decoder->instruction;
  bool is_wmma = ptx_is(instruction, "wmma");
  if (!is_wmma && !ptx_is(instruction, "mma")) return false;
  Shape shape = decode_shape(decoder, is_wmma ? WMMA_SHAPES : MMA_SHAPES);
  PtxType types[4];
  int type_count = decode_matrix_types(instruction, types);
  if (is_wmma && type_count == 2) { /* a and b are float16 */
    types[C] = types[1];
    types[A] = types[B] = PTX_F16;
    type_count = 4;
  }
  Op op = op_from_modifiers(instruction);
  Fragment *fragments = new_fragments(decoder, 4);
  if (!require(decoder, fragments && type_count == 4 && are_product_types(types) &&
                            instruction->operand_count == 4 &&
                            modifiers_within(instruction, "mma tf32 rn satfinite " MATRIX_WORDS
                                                          " " WMMA_SHAPES " " MMA_SHAPES)))
    return true;
  require(decoder, types[D] == PTX_S32 || !(op.flags & FLAG_SATFINITE));
  for (int i = D; i <= C; i++) {
    Role role = i == A ? ROLE_A : i == B ? ROLE_B : ROLE_C;
    lay_out_fragment(&fragments[i], role, shape, types[i]);
    if (shape.k == 4 && types[A] == PTX_F16)
      lay_out_quarters(&fragments[i], role,
                       strstr(instruction->opcode, i == A ? "k4.row" : ".row.f"));
    decode_fragment(decoder, &instruction->operands[i], i == D, &fragments[i]);
  }
  op.count = is_wmma && types[A] == PTX_B32 ? shape.k / 2 : shape.k;
  op.run = run_product;
  op.fragments = fragments;
  emit(decoder, op);
  return true;
}
