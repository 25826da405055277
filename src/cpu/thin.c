// Every element is added up in the same order, wherever it lies in a tile. So equal rows give equal
// results.
#include "cpu/thin.h"

#include "cpu/x86.h"

#define SHORT_SIDE 16

// A symmetric result has half the arithmetic to set against the same copying.
#define SHORT_SQUARE 48

// A smaller product is in the cache, where copying costs little.
#define LEAST_SIDE 64

bool ga_is_thin(const ga_product *plan) {
  const bool by_columns = !plan->transpose_a && plan->rows >= LEAST_SIDE &&
                          ga_smaller(plan->depth, plan->columns) <= SHORT_SIDE;
  const bool by_dots =
      plan->transpose_a && !plan->transpose_b && plan->depth >= LEAST_SIDE &&
      ga_smaller(plan->rows, plan->columns) <= (plan->symmetric ? SHORT_SQUARE : SHORT_SIDE);
  return plan->columns > 1 && (by_columns || by_dots) && ga_x86_is_usable();
}

#ifdef __x86_64__

#include <immintrin.h>

#define WITH_FMA __attribute__((target("avx2,fma")))
#define UNROLLED _Pragma("GCC unroll 4")

// A tile has 3 x 4 vectors of sums, which with its operands fill the registers.
#define DOWN 3
#define ACROSS 4
#define TILE_ROWS (DOWN * GA_VECTOR_DOUBLES)

// Columns of `a` that are read side by side, and rows of them that stay in the second-level cache.
#define COLUMNS_AT_ONCE 16
#define CACHED_ROWS (128 * TILE_ROWS)

// Of the dot products.
#define CACHED_DEPTH 512

#define PREFETCH_ROWS 48

// Which of a vector's elements are among the first `count`.
WITH_FMA GA_SPECIALISED __m256i first_lanes(int count) {
  return _mm256_cmpgt_epi64(_mm256_set1_epi64x(count), _mm256_setr_epi64x(0, 1, 2, 3));
}

// `count` is a constant but for the last vector of a column.
WITH_FMA GA_SPECIALISED __m256d load(const double *from, int count) {
  return count >= GA_VECTOR_DOUBLES ? _mm256_loadu_pd(from)
                                    : _mm256_maskload_pd(from, first_lanes(count));
}

WITH_FMA GA_SPECIALISED void store(double *to, __m256d values, int count) {
  if (count >= GA_VECTOR_DOUBLES) {
    _mm256_storeu_pd(to, values);
  } else {
    _mm256_maskstore_pd(to, first_lanes(count), values);
  }
}

// The part that begins at (row, column) and `k`, cut to those sizes at most.
GA_SPECIALISED ga_product_part part_of(ga_product_part whole, int row, int rows, int column,
                                       int columns, int k, int depth) {
  return (ga_product_part){whole.plan,
                           whole.a + ga_offset_a(whole.plan, row, k),
                           whole.b + ga_offset_b(whole.plan, k, column),
                           whole.c + row + whole.plan->rows * column,
                           (int)ga_smaller(rows, whole.rows - row),
                           (int)ga_smaller(columns, whole.columns - column),
                           (int)ga_smaller(depth, whole.depth - k)};
}

// ---- Adding multiples of the columns of `a` ----

// The tile has `vectors` in each column, of which the last has `last` elements.
WITH_FMA GA_SPECIALISED void add_tile(ga_product_part tile, int vectors, int last, int columns,
                                      bool is_first) {
  const int64_t height = tile.plan->rows;
  const int64_t along = ga_offset_b(tile.plan, 1, 0);
  const int64_t across = ga_offset_b(tile.plan, 0, 1);
  __m256d sums[ACROSS][DOWN];
  UNROLLED for (int j = 0; j < columns; j++) {
    UNROLLED for (int v = 0; v < vectors; v++) {
      const double *from = tile.c + height * j + (ptrdiff_t)v * GA_VECTOR_DOUBLES;
      sums[j][v] = is_first ? _mm256_setzero_pd() : load(from, last);
    }
  }
  for (int k = 0; k < tile.depth; k++) {
    __m256d a[DOWN];
    __builtin_prefetch(tile.a + height * k + PREFETCH_ROWS);
    __builtin_prefetch(tile.a + height * k + PREFETCH_ROWS + TILE_ROWS / 2);
    UNROLLED for (int v = 0; v < vectors; v++) {
      a[v] = load(tile.a + height * k + (ptrdiff_t)v * GA_VECTOR_DOUBLES, last);
    }
    UNROLLED for (int j = 0; j < columns; j++) {
      const __m256d b = _mm256_set1_pd(tile.b[along * k + across * j]);
      UNROLLED for (int v = 0; v < vectors; v++) {
        sums[j][v] = _mm256_fmadd_pd(a[v], b, sums[j][v]);
      }
    }
  }
  UNROLLED for (int j = 0; j < columns; j++) {
    UNROLLED for (int v = 0; v < vectors; v++) {
      store(tile.c + height * j + (ptrdiff_t)v * GA_VECTOR_DOUBLES, sums[j][v], last);
    }
  }
}

// Goes across the part, whose rows are those of one tile.
WITH_FMA GA_SPECIALISED void add_tiles(ga_product_part part, int vectors, int last, bool is_first) {
  int column = 0;
  for (; column + ACROSS <= part.columns; column += ACROSS) {
    add_tile(part_of(part, 0, part.rows, column, ACROSS, 0, part.depth), vectors, last, ACROSS,
             is_first);
  }
  const ga_product_part rest = part_of(part, 0, part.rows, column, ACROSS, 0, part.depth);
  if (rest.columns == 3) {
    add_tile(rest, vectors, last, 3, is_first);
  } else if (rest.columns == 2) {
    add_tile(rest, vectors, last, 2, is_first);
  } else if (rest.columns == 1) {
    add_tile(rest, vectors, last, 1, is_first);
  }
}

WITH_FMA static void add_down(ga_product_part part, bool is_first) {
  // A copy that the stores cannot change stays in registers.
  const ga_product plan = *part.plan;
  part.plan = &plan;
  int row = 0;
  for (; row + TILE_ROWS <= part.rows; row += TILE_ROWS) {
    add_tiles(part_of(part, row, TILE_ROWS, 0, part.columns, 0, part.depth), DOWN,
              GA_VECTOR_DOUBLES, is_first);
  }
  for (; row < part.rows; row += GA_VECTOR_DOUBLES) {
    const ga_product_part rest =
        part_of(part, row, GA_VECTOR_DOUBLES, 0, part.columns, 0, part.depth);
    add_tiles(rest, 1, rest.rows, is_first);
  }
}

// Few columns are all made from one reading of `a`. Many are written a few at a time.
static void multiply_by_columns(ga_product_part whole) {
  const int columns = whole.columns <= SHORT_SIDE ? SHORT_SIDE : ACROSS;
  for (int row = 0; row < whole.rows; row += CACHED_ROWS) {
    for (int column = 0; column < whole.columns; column += columns) {
      for (int k = 0; k < whole.depth; k += COLUMNS_AT_ONCE) {
        add_down(part_of(whole, row, CACHED_ROWS, column, columns, k, COLUMNS_AT_ONCE), k == 0);
      }
    }
  }
}

// ---- Dot products, where `a` is transposed ----

WITH_FMA GA_SPECIALISED void take_dots(__m256d (*sums)[DOWN], const double *const *a,
                                       const double *const *b, int k, int count) {
  __m256d left[DOWN];
  UNROLLED for (int i = 0; i < DOWN; i++) {
    left[i] = load(a[i] + k, count);
  }
  UNROLLED for (int j = 0; j < ACROSS; j++) {
    const __m256d right = load(b[j] + k, count);
    UNROLLED for (int i = 0; i < DOWN; i++) {
      sums[j][i] = _mm256_fmadd_pd(left[i], right, sums[j][i]);
    }
  }
}

// A tile at an edge repeats its last row or column. It prefetches as much from `ahead`.
WITH_FMA static void dot_tile(ga_product_part tile, bool is_first, const double *ahead) {
  const double *a[DOWN];
  const double *b[ACROSS];
  __m256d sums[ACROSS][DOWN] = {0};
  UNROLLED for (int i = 0; i < DOWN; i++) {
    a[i] = tile.a + tile.plan->depth * ga_smaller(i, tile.rows - 1);
  }
  UNROLLED for (int j = 0; j < ACROSS; j++) {
    b[j] = tile.b + ga_leading_b(tile.plan) * ga_smaller(j, tile.columns - 1);
  }
  int k = 0;
  for (; k + GA_VECTOR_DOUBLES <= tile.depth; k += GA_VECTOR_DOUBLES) {
    __builtin_prefetch(ahead + k, 0, 2);
    take_dots(sums, a, b, k, GA_VECTOR_DOUBLES);
  }
  take_dots(sums, a, b, k, tile.depth - k);
  UNROLLED for (int j = 0; j < ACROSS; j++) {
    UNROLLED for (int i = 0; i < DOWN; i++) {
      if (i < tile.rows && j < tile.columns) {
        double *to = tile.c + i + tile.plan->rows * j;
        const __m256d sum = sums[j][i];
        *to = (is_first ? 0 : *to) + ((sum[0] + sum[1]) + (sum[2] + sum[3]));
      }
    }
  }
}

// The inner loop is along the short side, and each of its tiles prefetches one of the next columns
// of the long one.
static void multiply_by_dots(ga_product_part whole) {
  const bool is_triangle = whole.plan->symmetric && whole.a == whole.b;
  const bool is_wide = whole.columns > whole.rows;
  const int down = (int)ga_divide_up(whole.rows, DOWN);
  const int across = (int)ga_divide_up(whole.columns, ACROSS);
  for (int k = 0; k < whole.depth; k += CACHED_DEPTH) {
    for (int64_t number = 0; number < (int64_t)down * across; number++) {
      const int i = (int)(is_wide ? number % down : number / across);
      const int j = (int)(is_wide ? number / down : number % across);
      const ga_product_part tile =
          part_of(whole, i * DOWN, DOWN, j * ACROSS, ACROSS, k, CACHED_DEPTH);
      const double *ahead = is_wide ? tile.b + ga_leading_b(whole.plan) * (ACROSS + i)
                                    : tile.a + whole.plan->depth * (DOWN + j);
      if (!is_triangle || i * DOWN < (j + 1) * ACROSS) {
        dot_tile(tile, k == 0, ahead);
      }
    }
  }
}

void ga_multiply_thin(const ga_product_part *part) {
  (part->plan->transpose_a ? multiply_by_dots : multiply_by_columns)(*part);
}

#else

// No product is thin here.
void ga_multiply_thin(const ga_product_part *part) {
  (void)part;
}

#endif
