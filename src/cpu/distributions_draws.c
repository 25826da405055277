// Loops for draws by rejection. Each round attempts, in vectors, the elements that are still
// wanted.
#include "cpu/distributions.h"
#include "shared/distributions/draws.h"

typedef struct {
  double key;
  int count;
  int places[GA_TILE];
  double positions[GA_TILE];
  double a[GA_TILE];
  double b[GA_TILE];
  double results[GA_TILE];
} wanted;

typedef void (*round_of_attempts)(wanted *restrict list, int attempt, bool is_small);

// Copies the operands of the wanted elements, and repeats the last to fill a block.
static void gather(wanted *list, const double *const *operands) {
  for (int i = 0; i < list->count || i % GA_BLOCK_LANES != 0; i++) {
    const int place = list->places[i < list->count ? i : list->count - 1];
    list->a[i] = operands[0][place];
    list->b[i] = operands[1][place];
    list->positions[i] = operands[3][place];
  }
}

// Keeps the elements that were rejected, with no branch to mispredict.
static void record_round(wanted *list, double *out) {
  int kept = 0;
  int rejected[GA_TILE];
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
  list.key = operands[2][0];
  for (int method = 0, left = count; method < 2 && left > 0; method++) {
    int chosen = 0;
    for (int i = 0; i < count; i++) {
      list.places[chosen] = i;
      chosen += is_small((ga_draw){.a = operands[0][i], .b = operands[1][i]}) != method;
    }
    list.count = chosen;
    left -= chosen;
    for (int attempt = 0; attempt < GA_MOST_ATTEMPTS && list.count > 0; attempt++) {
      gather(&list, operands);
      run(&list, attempt, method == 0);
      record_round(&list, out);
    }
    for (int i = 0; i < list.count; i++) {
      out[list.places[i]] = GA_NAN;
    }
  }
}

// clang-format off
#define BY_METHOD(op, method)                                                                      \
  if (is_small == (method)) {                                                                      \
    _Pragma("omp simd simdlen(8)")                                                                 \
    for (int64_t i = 0; i < blocks * GA_BLOCK_LANES; i++) {                                        \
      list->results[i] =                                                                           \
          ga_##op((ga_draw){key, list->positions[i], list->a[i], list->b[i]}, attempt, method);    \
    }                                                                                              \
  }

#define LOOP_DRAW(op)                                                                              \
  GA_SIMD GA_STRAIGHT static void round_of_##op(wanted *restrict list, int attempt,                \
                                                bool is_small) {                                   \
    const double key = list->key;                                                                  \
    const int64_t blocks = ga_divide_up(list->count, GA_BLOCK_LANES);                              \
    BY_METHOD(op, false)                                                                           \
    BY_METHOD(op, true)                                                                            \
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
