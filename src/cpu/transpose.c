// Transposes block by block, so that both arrays are read and written in runs.
#include <string.h>

#include "cpu/cpu.h"

// A block of doubles fills 128 KB, which stays in the second-level cache.
#define BLOCK 128

// Columns read together: each step then fills a cache line of the block.
#define BAND 8

typedef struct {
  ga_view x;
  ga_view result;
  int64_t rows;
  int64_t columns;
  int64_t block_rows;
  int64_t block_columns;
} transposing;

// Writes the transpose of `height` x `width` elements to `to`, whose columns are `leading` apart.
GA_SPECIALISED void turn(const void *from, int64_t rows, int64_t height, int64_t width,
                         void *restrict to, int64_t leading, size_t size) {
  int64_t j = 0;
  for (; j + BAND <= width; j += BAND) {
    for (int64_t i = 0; i < height; i++) {
#pragma GCC unroll 8
      for (int b = 0; b < BAND; b++) {
        ga_move(to, j + b + leading * i, from, i + rows * (j + b), size);
      }
    }
  }
  for (; j < width; j++) {
    for (int64_t i = 0; i < height; i++) {
      ga_move(to, j + leading * i, from, i + rows * j, size);
    }
  }
}

GA_SPECIALISED void transpose_block(const transposing *work, int64_t row, int64_t column,
                                    ga_dtype dtype) {
  const int64_t height = ga_smaller(work->block_rows, work->rows - row);
  const int64_t width = ga_smaller(work->block_columns, work->columns - column);
  const void *from = ga_element(work->x.data, dtype, row + work->rows * column);
  void *to = ga_element(work->result.data, dtype, column + work->columns * row);
  const size_t size = ga_dtype_size(dtype);
  const bool fills_block = width >= BLOCK / 2 && height >= BLOCK / 2;
  if (size > sizeof(ga_bits64) || !fills_block || !ga_cpu_should_stream(work->result)) {
    turn(from, work->rows, height, width, to, work->columns, size);
    return;
  }
  // Padding keeps the columns of the block out of each other's cache sets.
  const int64_t leading = BLOCK + BAND;
  _Alignas(64) ga_bits64 turned[BLOCK * (BLOCK + BAND)];
  turn(from, work->rows, height, width, turned, leading, size);
  for (int64_t i = 0; i < height; i++) {
    ga_cpu_stream(ga_element(to, dtype, work->columns * i), ga_element(turned, dtype, leading * i),
                  ga_bytes(dtype, width));
  }
  ga_cpu_end_streaming();
}

GA_SIMD static uint32_t transpose_blocks(const void *argument, int64_t begin, int64_t end) {
  const transposing *work = argument;
  const int64_t down = ga_divide_up(work->rows, work->block_rows);
  for (int64_t block = begin; block < end; block++) {
    const int64_t row = block % down * work->block_rows;
    const int64_t column = block / down * work->block_columns;
    if (work->x.dtype == GA_C128) {
      transpose_block(work, row, column, GA_C128);
    } else if (ga_dtype_size(work->x.dtype) == sizeof(double)) {
      transpose_block(work, row, column, GA_F64);
    } else {
      transpose_block(work, row, column, GA_I32);
    }
  }
  return 0;
}

ga_status ga_cpu_transpose(ga_job *job, int64_t rows, ga_view x, ga_view result) {
  (void)job;
  const int64_t columns = x.length / rows;
  const transposing work = {x, result, rows, columns, BLOCK, BLOCK};
  const int64_t blocks = ga_divide_up(rows, BLOCK) * ga_divide_up(columns, BLOCK);
  const int64_t cost = 2 * ga_smaller(rows, BLOCK) * ga_smaller(columns, BLOCK);
  return ga_cpu_parallel(blocks, cost, transpose_blocks, &work, NULL);
}
