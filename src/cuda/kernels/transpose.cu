// Transposes 32 x 32 tiles through shared memory, so that reads and writes are both coalesced.
#include "cuda/kernels/common.cu"

// Writes the transpose of the tile of `x` at (row, column). With `above_diagonal`, only that of
// the elements there.
GA_RULE void turn_tile(const element *x, int64_t rows, int64_t columns, int64_t row, int64_t column,
                       bool above_diagonal, element *out) {
  // The extra column puts the elements of a tile's row in different banks.
  __shared__ element tile[GA_WARP][GA_WARP + 1];
  const int lane = ga_lane();
  const int warp = threadIdx.x / GA_WARP;
#pragma unroll
  for (int step = 0; step < GA_WARP; step += GA_WARPS) {
    const int j = warp + step;
    if (row + lane < rows && column + j < columns) {
      tile[j][lane] = x[row + lane + rows * (column + j)];
    }
  }
  __syncthreads();
#pragma unroll
  for (int step = 0; step < GA_WARP; step += GA_WARPS) {
    const int i = warp + step;
    const bool wanted = !above_diagonal || row + i < column + lane;
    if (row + i < rows && column + lane < columns && wanted) {
      out[column + lane + columns * (row + i)] = tile[lane][i];
    }
  }
  __syncthreads();
}

GA_KERNEL transpose(const element *__restrict__ x, const int64_t rows, const int64_t columns,
                    element *__restrict__ out) {
  const int64_t down = ga_divide_up(rows, GA_WARP);
  const int64_t tiles = down * ga_divide_up(columns, GA_WARP);
  for (int64_t tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    turn_tile(x, rows, columns, tile % down * GA_WARP, tile / down * GA_WARP, false, out);
  }
}

// Copies the upper triangle of a square matrix onto the lower.
GA_KERNEL mirror(element *x, const int64_t order) {
  const int64_t down = ga_divide_up(order, GA_WARP);
  for (int64_t tile = blockIdx.x; tile < down * down; tile += gridDim.x) {
    if (tile % down <= tile / down) {
      turn_tile(x, order, order, tile % down * GA_WARP, tile / down * GA_WARP, true, x);
    }
  }
}
