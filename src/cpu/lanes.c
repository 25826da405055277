#include "cpu/lanes.h"

// A narrow array is one stream, which the processor alone does not read far enough ahead.
#define PREFETCH_BYTES 4096

GA_SPECIALISED void take_rows(ga_lanes *restrict into, ga_grid g, ga_dtype dtype, bool adds,
                              int64_t row, int rows) {
#pragma omp simd
  for (int lane = 0; lane < g.width; lane++) {
    double value = into->value[lane];
    double second = into->second[lane];
    double missing = into->missing[lane];
#pragma GCC unroll 4
    for (int r = 0; r < rows; r++) {
      const double x = ga_load(g.x, dtype, (row + r) * g.stride + lane);
      // A missing term that is not skipped spoils its lane, which is then redone.
      const bool is_left_out = (!adds || g.skips_missing) && ga_missing_f64(x);
      if (!adds || g.skips_missing) {
        missing += is_left_out ? 1.0 : 0.0;
      }
      if (adds) {
        const double term = is_left_out ? 0.0 : x;
        const double sum = value + term;
        second += ga_rounding_error(value, term, sum);
        value = sum;
      } else {
        const double directed = x * g.direction;
        second = directed > value ? (double)(g.first_row + row + r) : second;
        value = directed > value ? directed : value;
      }
    }
    into->value[lane] = value;
    into->second[lane] = second;
    into->missing[lane] = missing;
  }
}

GA_SPECIALISED void take_grid_as(ga_lanes *restrict into, ga_grid g, ga_dtype dtype, bool adds) {
  if (g.first_row == 0) {
    ga_clear_lanes(into, g.width, adds);
  }
  int64_t row = 0;
  const int64_t step_bytes = (int64_t)ga_bytes(dtype, GA_ROWS_AT_ONCE * g.stride);
  for (; row + GA_ROWS_AT_ONCE <= g.rows; row += GA_ROWS_AT_ONCE) {
    const char *ahead = (const char *)ga_element(g.x, dtype, row * g.stride) + PREFETCH_BYTES;
    for (int64_t byte = 0; !g.is_cached && step_bytes <= PREFETCH_BYTES && byte < step_bytes;
         byte += 64) {
      __builtin_prefetch(ahead + byte);
    }
    take_rows(into, g, dtype, adds, row, GA_ROWS_AT_ONCE);
  }
  for (; row < g.rows; row++) {
    take_rows(into, g, dtype, adds, row, 1);
  }
}

GA_SPECIALISED void take_grid_by(ga_lanes *restrict into, ga_grid g, ga_dtype dtype, bool adds) {
  if (dtype == GA_F64) {
    take_grid_as(into, g, GA_F64, adds);
  } else if (dtype == GA_F32) {
    take_grid_as(into, g, GA_F32, adds);
  } else {
    take_grid_as(into, g, GA_I32, adds);
  }
}

GA_SIMD static void take_grid(ga_lanes *restrict into, const ga_grid *g, ga_dtype dtype,
                              bool adds) {
  ga_grid known = *g;
  if (adds && g->skips_missing) {
    known.skips_missing = true;
    take_grid_by(into, known, dtype, true);
  } else if (adds) {
    known.skips_missing = false;
    take_grid_by(into, known, dtype, true);
  } else {
    take_grid_by(into, *g, dtype, false);
  }
}

GA_SIMD static bool fold_sums(ga_lanes *sums, int width, int groups, bool skip_missing) {
  int64_t doubtful = 0;
#pragma omp simd reduction(+ : doubtful)
  for (int lane = 0; lane < width * groups; lane++) {
    const bool missing = !skip_missing & (sums->missing[lane] > 0);
    doubtful += missing | !(fabs(sums->value[lane]) < GA_HUGE_TERM / GA_JOINED_LANES);
  }
  if (doubtful > 0) {
    return false;
  }
  for (int half = width * groups / 2; half >= width; half /= 2) {
#pragma omp simd
    for (int lane = 0; lane < half; lane++) {
      const double own = sums->value[lane];
      const double other = sums->value[lane + half];
      const double sum = own + other;
      sums->value[lane] = sum;
      sums->second[lane] += sums->second[lane + half] + ga_rounding_error(own, other, sum);
      sums->missing[lane] += sums->missing[lane + half];
    }
  }
  return true;
}

GA_SIMD static bool finish_lanes(const ga_lanes *sums, int width, double divisor,
                                 double *restrict results) {
  int64_t doubtful = 0;
#pragma omp simd reduction(+ : doubtful)
  for (int lane = 0; lane < width; lane++) {
    doubtful += (sums->missing[lane] > 0) | !(fabs(sums->value[lane]) < GA_HUGE_TERM);
    results[lane] = sums->value[lane] + sums->second[lane];
  }
  if (divisor != 1) {
#pragma omp simd
    for (int lane = 0; lane < width; lane++) {
      results[lane] = ga_divide_sum(sums->value[lane], sums->second[lane], divisor);
    }
  }
  return doubtful == 0;
}

// Not every linker can call a cloned function from another file.

void ga_take_grid(ga_lanes *into, const ga_grid *grid, ga_dtype dtype, bool adds) {
  take_grid(into, grid, dtype, adds);
}

bool ga_fold_sums(ga_lanes *sums, int width, int groups, bool skip_missing) {
  return fold_sums(sums, width, groups, skip_missing);
}

bool ga_finish_lanes(const ga_lanes *sums, int width, double divisor, double *results) {
  return finish_lanes(sums, width, divisor, results);
}
