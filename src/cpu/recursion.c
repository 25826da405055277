// Recursive filters. Each step waits for the last, so a vector's lanes hold different channels, and
// several sections run in one loop to fill the wait. The sums are those of ga_cascade_step(). Where
// the channels are too few, each is cut into chunks that start from rest, as on a GPU.
#include "core/host.h"
#include "cpu/cpu.h"

#define LANES 4

// Chunks of all channels that we aim for. It is fixed, so that the threads change no result.
#define TRACKS 8

// Steps that are brought into lanes at once, and those between which R may interrupt.
#define TILE 256
#define ROUND_WORK ((int64_t)1 << 26)

// The states of this many biquads, or of one section of twice this order, stay in registers.
#define FUSED 4

typedef double lanes __attribute__((vector_size(LANES * sizeof(double)), aligned(8), may_alias));

typedef struct {
  ga_recursion plan;
  int64_t chunks; // of a channel
  int64_t span;   // the steps of each, with those in which it warms up
  lanes *states;  // for each group of tracks
  int64_t begin;
  int64_t end;
} round_of_steps;

// What one lane filters: `span` steps from `first`, of which it writes those from `own`.
typedef struct {
  int64_t channel;
  int64_t first;
  int64_t own;
} track;

GA_SPECIALISED void run_sections(const double *restrict coefficients, int64_t sections,
                                 int64_t order, lanes *restrict z, lanes *restrict tile,
                                 int64_t count) {
  for (int64_t t = 0; t < count; t++) {
    lanes x = tile[t];
#pragma GCC unroll 4
    for (int64_t s = 0; s < sections; s++) {
      const double *b = coefficients + 2 * s * (order + 1);
      const double *a = b + order + 1;
      const lanes y = z[s * order] + b[0] * x;
#pragma GCC unroll 8
      for (int64_t k = 1; k < order; k++) {
        z[s * order + k - 1] = z[s * order + k] + b[k] * x - a[k] * y;
      }
      z[s * order + order - 1] = b[order] * x - a[order] * y;
      x = y;
    }
    tile[t] = x;
  }
}

// `sections` and `order` are constants.
GA_SPECIALISED void run_in_registers(const double *coefficients, int64_t sections, int64_t order,
                                     lanes *states, lanes *tile, int64_t count) {
  lanes z[2 * FUSED];
  double own[6 * FUSED];
  memcpy(own, coefficients, (size_t)(2 * sections * (order + 1)) * sizeof(double));
#pragma GCC unroll 8
  for (int64_t k = 0; k < sections * order; k++) {
    z[k] = states[k];
  }
  run_sections(own, sections, order, z, tile, count);
#pragma GCC unroll 8
  for (int64_t k = 0; k < sections * order; k++) {
    states[k] = z[k];
  }
}

// clang-format off
#define SHAPES(X) \
  X(1, 1) X(1, 2) X(1, 3) X(1, 4) X(1, 5) X(1, 6) X(1, 7) X(1, 8) X(2, 2) X(3, 2) X(4, 2)
// clang-format on

GA_SIMD static void filter_tile(ga_cascade cascade, lanes *states, lanes *tile, int64_t count) {
  const int64_t order = cascade.order;
  const int64_t most = order == 2 ? FUSED : 1;
  for (int64_t s = 0; s < cascade.sections; s += most) {
    const int64_t sections = ga_smaller(most, cascade.sections - s);
    const double *coefficients = cascade.coefficients + 2 * s * (order + 1);
#define TRY_SHAPE(its_sections, its_order)                                                         \
  if (sections == (its_sections) && order == (its_order)) {                                        \
    run_in_registers(coefficients, its_sections, its_order, states + s * order, tile, count);      \
    continue;                                                                                      \
  }
    SHAPES(TRY_SHAPE)
    run_sections(coefficients, 1, order, states + s * order, tile, count);
  }
}

static bool is_inside(const ga_recursion *plan, int64_t step, int64_t count, int64_t margin) {
  return step >= margin && step + count <= ga_recursion_steps(plan) - margin;
}

// Spare lanes repeat the last track, and write nothing.
static track track_of(const round_of_steps *work, int64_t number) {
  const int64_t steps = ga_recursion_steps(&work->plan);
  const int64_t real = ga_smaller(number, work->plan.channels * work->chunks - 1);
  const int64_t chunk = real % work->chunks;
  const int64_t start = chunk * (work->span - work->plan.memory);
  const int64_t own = chunk == 0 ? 0 : start + work->plan.memory;
  return (track){real / work->chunks, ga_smaller(start, steps - work->span),
                 number > real ? steps : own};
}

// The place of a step in a channel that lacks `margin` steps at each end.
static int64_t place_of(const ga_recursion *plan, int64_t channel, int64_t step, int64_t margin) {
  const int64_t length = ga_recursion_steps(plan) - 2 * margin;
  return channel * length + (plan->backwards ? length - 1 - (step - margin) : step - margin);
}

GA_SPECIALISED void read_tile(const ga_recursion *plan, const track *tracks, int64_t step,
                              int64_t count, lanes *tile) {
  bool inside = true;
  for (int lane = 0; lane < LANES; lane++) {
    inside &= is_inside(plan, tracks[lane].first + step, count, plan->pad);
  }
  if (!inside) {
    for (int64_t i = 0; i < count * LANES; i++) {
      const track its = tracks[i % LANES];
      tile[i / LANES][i % LANES] =
          ga_recursion_input(plan, its.channel, its.first + step + i / LANES);
    }
    return;
  }
  const double *from[LANES];
  for (int lane = 0; lane < LANES; lane++) {
    from[lane] =
        plan->x + place_of(plan, tracks[lane].channel, tracks[lane].first + step, plan->pad);
  }
  const int64_t way = plan->backwards ? -1 : 1;
  for (int64_t t = 0; t < count; t++) {
    tile[t] = (lanes){from[0][way * t], from[1][way * t], from[2][way * t], from[3][way * t]};
  }
}

GA_SPECIALISED void write_lane(const ga_recursion *plan, track its, int64_t step, int64_t count,
                               const double *values) {
  const int64_t first = its.first + step;
  const int64_t skipped = ga_larger(its.own - first, 0);
  if (!is_inside(plan, first, count, plan->trim)) {
    for (int64_t t = skipped; t < count; t++) {
      ga_recursion_output(plan, its.channel, first + t, values[t * LANES]);
    }
    return;
  }
  const int64_t way = plan->backwards ? -1 : 1;
  double *to = plan->out + place_of(plan, its.channel, first, plan->trim);
#pragma GCC unroll 4
  for (int64_t t = skipped; t < count; t++) {
    to[way * t] = values[t * LANES];
  }
}

// The spare states keep two threads out of one cache line.
static lanes *states_of(const round_of_steps *work, int64_t group) {
  return work->states + group * (ga_state_count(work->plan.cascade) + LANES);
}

GA_SIMD static uint32_t filter_groups(const void *argument, int64_t begin, int64_t end) {
  const round_of_steps work = *(const round_of_steps *)argument;
  const ga_recursion *plan = &work.plan;
  _Alignas(64) lanes tile[TILE];
  for (int64_t group = begin; group < end; group++) {
    lanes *states = states_of(&work, group);
    track tracks[LANES];
    for (int lane = 0; lane < LANES; lane++) {
      const track its = track_of(&work, group * LANES + lane);
      for (int64_t k = 0; work.begin == 0 && k < ga_state_count(plan->cascade); k++) {
        states[k][lane] = its.first == 0 ? ga_first_state(plan, its.channel, k) : 0;
      }
      tracks[lane] = its;
    }
    for (int64_t step = work.begin; step < work.end; step += TILE) {
      const int64_t steps = ga_smaller(TILE, work.end - step);
      read_tile(plan, tracks, step, steps, tile);
      filter_tile(plan->cascade, states, tile, steps);
      for (int lane = 0; lane < LANES; lane++) {
        write_lane(plan, tracks[lane], step, steps, (const double *)tile + lane);
      }
    }
  }
  return 0;
}

// Stores each channel's last states, and tells whether every chunk ended with finite ones.
static bool finish_tracks(const round_of_steps *work) {
  const int64_t count = ga_state_count(work->plan.cascade);
  bool finite = true;
  for (int64_t number = 0; number < work->plan.channels * work->chunks; number++) {
    for (int64_t k = 0; k < count; k++) {
      const double state = states_of(work, number / LANES)[k][number % LANES];
      finite &= ga_is_finite(state);
      if (work->plan.end) {
        work->plan.end[number / work->chunks * count + k] = state;
      }
    }
  }
  return finite;
}

static ga_status run_in_chunks(ga_job *job, const ga_recursion *plan, int64_t chunks,
                               bool *finite) {
  const int64_t groups = ga_divide_up(plan->channels * chunks, LANES);
  const int64_t cost = 2 * ga_state_count(plan->cascade) + 16;
  const int64_t stride = ga_divide_up(ga_recursion_steps(plan) - plan->memory, chunks);
  round_of_steps work = {.plan = *plan, .chunks = chunks, .span = stride + plan->memory};
  const int64_t room = groups * (ga_state_count(plan->cascade) + LANES);
  GA_TRY(ga_job_scratch(job, (size_t)room * sizeof(lanes), (void **)&work.states));
  for (; work.begin < work.span; work.begin = work.end) {
    if (work.begin > 0) {
      GA_TRY(ga_host_check_interrupt());
    }
    work.end = ga_smaller(work.begin + ga_larger(ROUND_WORK / cost, TILE), work.span);
    GA_TRY(ga_cpu_parallel(groups, cost * (work.end - work.begin), filter_groups, &work, NULL));
  }
  *finite = finish_tracks(&work);
  return GA_OK;
}

// NA and infinities are never forgotten, so a signal with one is filtered again in order.
ga_status ga_cpu_recurse(ga_job *job, const ga_recursion *plan) {
  const int64_t steps = ga_recursion_steps(plan);
  const bool forgets = steps >= TRACKS * (plan->memory + TILE);
  const int64_t chunks = forgets ? ga_larger(TRACKS / plan->channels, 1) : 1;
  bool finite = true;
  GA_TRY(run_in_chunks(job, plan, chunks, &finite));
  return finite || chunks == 1 ? GA_OK : run_in_chunks(job, plan, 1, &finite);
}
