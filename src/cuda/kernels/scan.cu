// Cumulative functions, in one pass. VARIANT is the accumulator.
//
// The array is taken as one run of tiles, whatever its columns' length. So the "total" of any
// stretch is that of its part of the column that is open at its end. A tile posts its total, the
// last of 32 tiles posts theirs, the last of 32 such groups theirs, and so on. What comes before a
// tile is then at most 31 totals of each size. That order is fixed, so results repeat bit for bit,
// which they would not if a tile took whichever running total it found first.
#include "cuda/kernels/partials.cu"
#include "shared/scan.h"

constexpr ga_accumulator accumulator = (ga_accumulator)VARIANT;
constexpr ga_dtype result_dtype = accumulator == GA_MULTIPLIES && DTYPE == GA_I32 ? GA_F64 : DTYPE;
typedef ga_storage<result_dtype>::type result;

constexpr int share = GA_SCAN_SHARE;

GA_RULE ga_partial nothing() {
  return ga_partial_start(accumulator);
}

GA_RULE ga_partial merged(ga_partial earlier, ga_partial later) {
  ga_partial_merge(&earlier, accumulator, later);
  return earlier;
}

// ---- Across a warp, whose lanes have neighbouring stretches of `span` elements ----

// The total of this lane's stretch and those before it. The next element is in row `next_row`.
GA_RULE ga_partial through_lane(ga_partial own, int64_t next_row, int span, int lanes) {
#pragma unroll 1
  for (int distance = 1; distance < lanes; distance *= 2) {
    const ga_partial earlier = ga_partial_of_lane(own, (ga_lane() - distance) & (GA_WARP - 1));
    if (ga_lane() >= distance && next_row > distance * span) {
      own = merged(earlier, own);
    }
  }
  return own;
}

// The total of all before this lane's stretch, which begins in `row`.
GA_RULE ga_partial before_lane(ga_partial before_warp, ga_partial through, int64_t row, int span) {
  const ga_partial earlier = ga_partial_of_lane(through, (ga_lane() - 1) & (GA_WARP - 1));
  const ga_partial carried = row > ga_lane() * span ? before_warp : nothing();
  return ga_lane() > 0 ? merged(carried, earlier) : carried;
}

// ---- Across tiles ----

GA_RULE void post(const ga_scan_board &board, int64_t place, ga_partial total) {
  volatile ga_partial *posted = board.totals + place;
  posted->value = total.value;
  posted->error = total.error;
  posted->aside = total.aside;
  posted->count = total.count;
  __threadfence();
  ((volatile uint32_t *)board.is_ready)[place] = 1;
}

GA_RULE ga_partial await_total(const ga_scan_board &board, int64_t place) {
  ga_await(board.is_ready + place);
  __threadfence();
  const volatile ga_partial *posted = board.totals + place;
  return {posted->value, posted->error, posted->aside, posted->count};
}

// A warp posts a tile's `total`, and finds that of the `row` elements of its first column that come
// before it. `continues` says that this column is still open at the tile's end.
GA_RULE ga_partial before_tile(const ga_scan_board &board, int64_t tile, int64_t tiles, int64_t row,
                               ga_partial total, bool continues) {
  ga_partial before = nothing();
  bool ends_group = true;
  int64_t group = tile;
  int64_t groups = tiles;
  int64_t first_place = 0;
  for (int64_t span = GA_SCAN_TILE; row > 0 || ends_group; span *= GA_WARP) {
    if (ends_group && ga_lane() == 0) {
      post(board, first_place + group, continues ? merged(before, total) : total);
    }
    const int siblings = (int)(group % GA_WARP);
    if (siblings > 0 && row > 0) {
      const bool is_needed = ga_lane() < siblings && ga_lane() * span < row;
      const ga_partial own =
          is_needed ? await_total(board, first_place + group - 1 - ga_lane()) : nothing();
      before = merged(ga_partial_of_lane(ga_merge_lanes(own, accumulator, GA_WARP), 0), before);
    }
    ends_group = ends_group && siblings == GA_WARP - 1;
    row -= siblings * span;
    first_place += groups;
    group /= GA_WARP;
    groups /= GA_WARP;
  }
  return before;
}

// A warp turns the totals of a tile's warps into those of all that comes before each.
GA_RULE void scan_warps(ga_partial *of_warp, const ga_scan_board &board, int64_t tile,
                        int64_t tiles, const ga_divisor &rows) {
  constexpr int span = share * GA_WARP;
  const int64_t origin = tile * GA_SCAN_TILE;
  const int64_t first = origin + ga_lane() * span;
  const ga_partial own = ga_lane() < GA_WARPS ? of_warp[ga_lane()] : nothing();
  const ga_partial through = through_lane(own, ga_remainder(first + span, rows), span, GA_WARPS);
  ga_partial before = nothing();
  if (board.tickets) {
    before = before_tile(board, tile, tiles, ga_remainder(origin, rows),
                         ga_partial_of_lane(through, GA_WARPS - 1),
                         ga_remainder(origin + GA_SCAN_TILE, rows) > GA_SCAN_TILE);
  }
  before = before_lane(before, through, ga_remainder(first, rows), span);
  if (ga_lane() < GA_WARPS) {
    of_warp[ga_lane()] = before;
  }
}

// ---- One tile ----

// Takes a thread's elements, of which the first is in `row`, and shows `look` each running result.
template <class Look>
GA_RULE ga_partial take_share(ga_partial running, const ga_reduction &plan, const result *own,
                              int64_t first, int64_t row, Look look) {
  const int short_length = (int)ga_smaller(plan.length, share + 1);
  int column_end = (int)ga_smaller(plan.length - row, share + 1);
#pragma unroll 3
  for (int k = 0; k < share; k++) {
    ga_partial_take(&running, accumulator, &plan, ga_load(own, result_dtype, k), first + k);
    look(running, k);
    if (k + 1 == column_end) {
      running = nothing();
      column_end += short_length;
    }
  }
  return running;
}

// The tile passes through shared memory both ways, so that global memory is met in order.
GA_KERNEL scan(ga_reduction plan, const ga_divisor rows, const element *__restrict__ x,
               const ga_scan_board board, result *__restrict__ results, uint32_t *flags) {
  __shared__ result elements[GA_SCAN_TILE];
  __shared__ ga_partial of_warp[GA_WARPS];
  // The host has the same, but here the compiler knows it.
  plan.result_dtype = result_dtype;
  const int64_t length = plan.length * plan.outer;
  const int64_t tiles = ga_divide_up(length, GA_SCAN_TILE);
  const int warp = threadIdx.x / GA_WARP;
  result *own = elements + threadIdx.x * share;
  uint32_t raised = 0;
  for (int64_t tile = board.tickets ? ga_take_ticket(board.tickets) : 0; tile < tiles;
       tile = board.tickets ? ga_take_ticket(board.tickets) : 1) {
    const int64_t origin = tile * GA_SCAN_TILE;
    const int count = (int)ga_smaller(GA_SCAN_TILE, length - origin);
#pragma unroll
    for (int k = 0; k < share; k++) {
      const int i = k * GA_BLOCK + threadIdx.x;
      const element loaded = i < count ? x[origin + i] : 0;
      if constexpr (result_dtype == DTYPE) {
        elements[i] = loaded;
      } else {
        elements[i] = ga_load(&loaded, DTYPE, 0);
      }
    }
    __syncthreads();

    const int64_t first = origin + threadIdx.x * share;
    const int64_t row = ga_remainder(first, rows);
    const ga_partial total = take_share(nothing(), plan, own, first, row, [](ga_partial, int) {});
    const ga_partial through =
        through_lane(total, ga_remainder(first + share, rows), share, GA_WARP);
    if (ga_lane() == GA_WARP - 1) {
      of_warp[warp] = through;
    }
    __syncthreads();
    if (warp == 0) {
      scan_warps(of_warp, board, tile, tiles, rows);
    }
    __syncthreads();

    const ga_partial before = before_lane(of_warp[warp], through, row, share);
    take_share(before, plan, own, first, row, [&](ga_partial running, int k) {
      ga_store_running(running, accumulator, &plan, own, k, &raised);
    });
    __syncthreads();
#pragma unroll
    for (int k = 0; k < share; k++) {
      const int i = k * GA_BLOCK + threadIdx.x;
      if (i < count) {
        results[origin + i] = elements[i];
      }
    }
  }
  ga_raise(flags, raised);
}
