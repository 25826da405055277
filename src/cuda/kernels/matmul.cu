// The exact i32 matrix product.
#include "cuda/kernels/common.cu"
#include "shared/product.h"

#define PRODUCT_PARAMETERS                                                                         \
  const ga_product plan, const bool wraps, const int32_t *__restrict__ a,                          \
      const int32_t *__restrict__ b, int32_t *__restrict__ out, uint32_t *flags

// A block is 16 x 16 threads, each with 4 x 4 results, and takes the depth 16 at a time.
constexpr int side = 16;
constexpr int share = GA_PRODUCT_TILE / side;
constexpr int slab = 16;

// The extra column spreads a transposed load over the banks.
typedef int32_t slab_tile[slab][GA_PRODUCT_TILE + 1];

// Loads lines `first` onwards of a matrix with `lines` lines, with zeros past its edges.
// Neighbouring threads follow whichever of line and depth is contiguous.
GA_RULE void load_slab(slab_tile &tile, const int32_t *matrix, bool depth_contiguous, int64_t lines,
                       int64_t depth, int64_t first, int64_t first_k) {
#pragma unroll
  for (int step = 0; step < slab * GA_PRODUCT_TILE; step += GA_BLOCK) {
    const int i = step + threadIdx.x;
    const int line = depth_contiguous ? i / slab : i % GA_PRODUCT_TILE;
    const int k = depth_contiguous ? i % slab : i / GA_PRODUCT_TILE;
    const int64_t offset = depth_contiguous ? first_k + k + depth * (first + line)
                                            : first + line + lines * (first_k + k);
    tile[k][line] = first + line < lines && first_k + k < depth ? matrix[offset] : 0;
  }
}

// One thread's results, and a bit for each of its rows and columns that holds an NA.
struct square {
  ga_dot dots[share][share];
  uint32_t missing_rows;
  uint32_t missing_columns;
};

GA_RULE void take_slab(square &own, const slab_tile &of_a, const slab_tile &of_b, int x, int y) {
#pragma unroll 4
  for (int k = 0; k < slab; k++) {
    int32_t left[share];
    int32_t right[share];
#pragma unroll
    for (int s = 0; s < share; s++) {
      left[s] = of_a[k][x + side * s];
      right[s] = of_b[k][y + side * s];
      own.missing_rows |= (uint32_t)(left[s] == GA_NA_I32) << s;
      own.missing_columns |= (uint32_t)(right[s] == GA_NA_I32) << s;
    }
#pragma unroll
    for (int s = 0; s < share * share; s++) {
      ga_dot_take(&own.dots[s % share][s / share], left[s % share], right[s / share]);
    }
  }
}

GA_KERNEL multiply_tiles(PRODUCT_PARAMETERS) {
  __shared__ slab_tile of_a;
  __shared__ slab_tile of_b;
  const int x = threadIdx.x % side;
  const int y = threadIdx.x / side;
  const int64_t down = ga_divide_up(plan.rows, GA_PRODUCT_TILE);
  const int64_t tiles = down * ga_divide_up(plan.columns, GA_PRODUCT_TILE);
  uint32_t raised = 0;
  for (int64_t tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    const int64_t first_row = tile % down * GA_PRODUCT_TILE;
    const int64_t first_column = tile / down * GA_PRODUCT_TILE;
    square own = {};
    for (int64_t k = 0; k < plan.depth; k += slab) {
      load_slab(of_a, a, plan.transpose_a, plan.rows, plan.depth, first_row, k);
      load_slab(of_b, b, !plan.transpose_b, plan.columns, plan.depth, first_column, k);
      __syncthreads();
      take_slab(own, of_a, of_b, x, y);
      __syncthreads();
    }
#pragma unroll
    for (int s = 0; s < share * share; s++) {
      const int i = s % share;
      const int j = s / share;
      const int64_t row = first_row + x + side * i;
      const int64_t column = first_column + y + side * j;
      if (row < plan.rows && column < plan.columns) {
        const bool missing = ((own.missing_rows >> i | own.missing_columns >> j) & 1) != 0;
        out[row + plan.rows * column] = ga_dot_finish(own.dots[i][j], missing, wraps, &raised);
      }
    }
  }
  ga_raise(flags, raised);
}

// ---- A matrix times a vector ----

// Takes every `step`-th term of one row's dot product, and says whether any was NA.
GA_RULE bool take_terms(ga_dot *dot, const ga_product &plan, const int32_t *a, const int32_t *b,
                        int64_t row, int first, int step) {
  bool missing = false;
#pragma unroll 4
  for (int64_t k = first; k < plan.depth; k += step) {
    const int32_t left = a[ga_offset_a(&plan, row, k)];
    const int32_t right = b[k];
    ga_dot_take(dot, left, right);
    missing |= (left == GA_NA_I32) | (right == GA_NA_I32);
  }
  return missing;
}

// For A as stored: neighbouring threads read neighbouring rows.
GA_KERNEL multiply_by_threads(PRODUCT_PARAMETERS) {
  uint32_t raised = 0;
  for (int64_t row = ga_thread(); row < plan.rows; row += ga_threads()) {
    ga_dot dot = {0, 0};
    const bool missing = take_terms(&dot, plan, a, b, row, 0, 1);
    out[row] = ga_dot_finish(dot, missing, wraps, &raised);
  }
  ga_raise(flags, raised);
}

// For A transposed: a warp reads along each row.
GA_KERNEL multiply_by_warps(PRODUCT_PARAMETERS) {
  uint32_t raised = 0;
  for (int64_t row = ga_warp(); row < plan.rows; row += ga_warps()) {
    ga_dot dot = {0, 0};
    const bool own_missing = take_terms(&dot, plan, a, b, row, ga_lane(), GA_WARP);
    const bool missing = __any_sync(GA_ALL_LANES, own_missing);
    dot.low = ga_sum_lanes(dot.low);
    dot.high = ga_sum_lanes(dot.high);
    if (ga_lane() == 0) {
      out[row] = ga_dot_finish(dot, missing, wraps, &raised);
    }
  }
  ga_raise(flags, raised);
}
