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
  int rejected[GA_TILE] = {0};
  for (int i = 0; i < list->count; i++) {
    out[list->places[i]] = list->results[i];
    rejected[kept] = i;
    kept += list->results[i] == GA_REJECTED;
  }
  for (int i = 0; i < kept; i++) {
    list->places[i] = list->places[rejected[i]];
  }
  list->count = kept;
}

// The operands are the two parameters, the key and the positions.
GA_SPECIALISED void draw_tile(round_of_attempts run, bool (*is_small)(ga_draw), double *out,
                              const double *const *operands, int count) {
  wanted list;
  memset(list.places, 0, sizeof list.places);
  list.key = operands[2][0];
  for (int turn = 0, left = count; turn < 2 && left > 0; turn++) {
    const bool takes_small = turn == 0;
    int chosen = 0;
    for (int i = 0; i < count; i++) {
      list.places[chosen] = i;
      chosen += is_small((ga_draw){.a = operands[0][i], .b = operands[1][i]}) == takes_small;
    }
    list.count = chosen;
    left -= chosen;
    if (takes_small && chosen > 0) {
      gather(&list, operands, 0);
      run(&list, GA_HASTY_DRAW);
      record_round(&list, out);
    }
    for (int attempt = 0; attempt < GA_MOST_ATTEMPTS && list.count > 0; attempt++) {
      gather(&list, operands, attempt);
      run(&list, takes_small ? GA_SMALL_DRAW : GA_LARGE_DRAW);
      record_round(&list, out);
    }
    for (int i = 0; i < list.count; i++) {
      out[list.places[i]] = GA_NAN;
    }
  }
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
