// Loops for draws by rejection. Each round attempts, in vectors, the elements that are still
// wanted.
#include <string.h>

#include "cpu/distributions.h"
#include "cpu/philox.h"
#include "shared/distributions/draws.h"

typedef struct {
  double key;
  int count;
  int places[GA_TILE];
  double positions[GA_TILE];
  double a[GA_TILE];
  double b[GA_TILE];
  uint64_t first_bits[GA_TILE];
  uint64_t second_bits[GA_TILE];
  double results[GA_TILE];
} wanted;

typedef void (*round_of_attempts)(wanted *restrict list, ga_draw_method method);

// Gives each wanted element its operands and its bits. The last is repeated to fill a block.
static void gather(wanted *list, const double *const *operands, int attempt) {
  const int padded = (int)ga_divide_up(list->count, GA_BLOCK_LANES) * GA_BLOCK_LANES;
  for (int i = 0; i < padded; i++) {
    const int place = list->places[i < list->count ? i : list->count - 1];
    list->a[i] = operands[0][place];
    list->b[i] = operands[1][place];
    list->positions[i] = operands[3][place];
    list->first_bits[i] = ga_whole_bits(list->positions[i]);
  }
  ga_cpu_philox(ga_whole_bits(list->key), (uint32_t)attempt, padded, list->first_bits,
                list->second_bits);
}

// Keeps the elements that were rejected, with no branch to mispredict.
static void record_round(wanted *list, double *out) {
  int kept = 0;
  for (int i = 0; i < list->count; i++) {
    const int place = list->places[i];
    out[place] = list->results[i];
    list->places[kept] = place;
    kept += list->results[i] == GA_REJECTED;
  }
  list->count = kept;
}

// The first round takes the whole tile as it lies, which is quicker than choosing from it.
GA_SIMD static void take_all(wanted *restrict list, const double *const *operands, int count) {
  const int padded = (int)ga_divide_up(count, GA_BLOCK_LANES) * GA_BLOCK_LANES;
  memcpy(list->a, operands[0], count * sizeof(double));
  memcpy(list->b, operands[1], count * sizeof(double));
  memcpy(list->positions, operands[3], count * sizeof(double));
  for (int i = count; i < padded; i++) {
    list->a[i] = list->a[0];
    list->b[i] = list->b[0];
    list->positions[i] = list->positions[0];
  }
#pragma omp simd
  for (int i = 0; i < padded; i++) {
    list->first_bits[i] = ga_whole_bits(list->positions[i]);
  }
  list->count = count;
  ga_cpu_philox(ga_whole_bits(list->key), 0, padded, list->first_bits, list->second_bits);
}

// Finishes the wanted elements, which all take `method`. A hasty attempt, if it fails, is made
// again in full.
static void finish(wanted *list, round_of_attempts run, ga_draw_method method, int attempt,
                   double *out, const double *const *operands) {
  while (attempt < GA_MOST_ATTEMPTS && list->count > 0) {
    gather(list, operands, attempt);
    run(list, method);
    record_round(list, out);
    attempt += method != GA_HASTY_DRAW;
    method = method == GA_HASTY_DRAW ? GA_SMALL_DRAW : method;
  }
  for (int i = 0; i < list->count; i++) {
    out[list->places[i]] = GA_NAN;
  }
}

// The operands are the two parameters, the key and the positions.
GA_SPECIALISED void draw_tile(round_of_attempts run, bool (*is_small)(ga_draw), double *out,
                              const double *const *operands, int count) {
  wanted list;
  list.key = operands[2][0];
  take_all(&list, operands, count);
  // A few elements show which method most of them take.
  int lead = 0;
  for (int i = 0; i < count; i += GA_TILE / 16) {
    lead += is_small((ga_draw){.a = list.a[i], .b = list.b[i]}) ? 1 : -1;
  }
  const bool most_are_small = lead > 0;
  run(&list, most_are_small ? GA_HASTY_DRAW : GA_LARGE_DRAW);
  int others[GA_TILE];
  int other_count = 0;
  int rejected = 0;
  for (int i = 0; i < count; i++) {
    const bool is_other = is_small((ga_draw){.a = list.a[i], .b = list.b[i]}) != most_are_small;
    others[other_count] = i;
    other_count += is_other;
    list.places[rejected] = i;
    rejected += !is_other & (list.results[i] == GA_REJECTED);
  }
  memcpy(out, list.results, count * sizeof(double));
  list.count = rejected;
  finish(&list, run, most_are_small ? GA_SMALL_DRAW : GA_LARGE_DRAW, !most_are_small, out,
         operands);
  memcpy(list.places, others, other_count * sizeof(int));
  list.count = other_count;
  finish(&list, run, most_are_small ? GA_LARGE_DRAW : GA_HASTY_DRAW, 0, out, operands);
}

// clang-format off
#define BY_METHOD(op, which)                                                                       \
  if (method == (which)) {                                                                         \
    _Pragma("omp simd simdlen(8)")                                                                 \
    for (int64_t i = 0; i < blocks * GA_BLOCK_LANES; i++) {                                        \
      const ga_draw draw = {key, list->positions[i], list->a[i], list->b[i]};                      \
      const ga_random_bits bits = {list->first_bits[i], list->second_bits[i]};                     \
      list->results[i] = ga_##op(draw, bits, which);                                               \
    }                                                                                              \
  }

#define LOOP_DRAW(op)                                                                              \
  GA_AVX2 GA_STRAIGHT static void round_of_##op(wanted *restrict list, ga_draw_method method) {    \
    const double key = list->key;                                                                  \
    const int64_t blocks = ga_divide_up(list->count, GA_BLOCK_LANES);                              \
    BY_METHOD(op, GA_LARGE_DRAW)                                                                   \
    BY_METHOD(op, GA_SMALL_DRAW)                                                                   \
    BY_METHOD(op, GA_HASTY_DRAW)                                                                   \
  }                                                                                                \
  static bool is_small_##op(ga_draw draw) {                                                        \
    return ga_##op##_is_small(draw);                                                               \
  }                                                                                                \
  GA_LOOP_HEAD(op) {                                                                               \
    draw_tile(round_of_##op, is_small_##op, to, (const double *const *)operands, count);           \
    return 0;                                                                                      \
  }
#define LOOP_DENSITY(op)
#define LOOP_TAILS(op)
#define LOOP_SCALAR(op)
#define LOOP_QUICK(op)

#define DEFINE_LOOP(X, op, header, numbers, how, ...) LOOP_##how(op)
GA_DISTRIBUTIONS(DEFINE_LOOP, )
// clang-format on
