// What the distributions share. A rule is named for R's function, and takes that function's numbers
// and then a mode. It is never asked for the result of a missing number.
//
// Rules that the table marks as vectors have no branches. They compute the ordinary result and then
// replace it in each special case, so that the last replacement takes precedence.
#ifndef GA_SHARED_DISTRIBUTIONS_COMMON_H
#define GA_SHARED_DISTRIBUTIONS_COMMON_H

#include "shared/elementary.h"

// A long function that several rules call. The CPU backend compiles it for each instruction set.
#ifdef __CUDACC_RTC__
#define GA_ROUTINE static __device__ __noinline__
#elif !defined(GA_ROUTINE)
#define GA_ROUTINE static inline
#endif

#define GA_LOG_TWO 0.693147180559945309417
#define GA_ROOT_TWO_PI 2.506628274631000502416
#define GA_LOG_ROOT_TWO_PI 0.918938533204672741780

// A series or a continued fraction stops when its next term is this small a part of it.
#define GA_NEGLIGIBLE 0x1p-54

// Shapes outside these are left to base R.
#define GA_LEAST_SHAPE 1e-100
#define GA_MOST_SHAPE 1e100

// ---- Modes and outcomes ----

typedef struct {
  bool upper;      // lower.tail = FALSE
  bool logs;       // log or log.p; for a Bessel function, expon.scaled
  double prepared; // the value of the rule's preparation, which depends only on its parameters
} ga_mode;

// A program holds the first two as one number: 1 for `upper`, and 2 for `logs`.
GA_RULE ga_mode ga_mode_of(double code, double prepared) {
  const ga_mode mode = {(code == 1) | (code == 3), code >= 2, prepared};
  return mode;
}

// NaNs that a rule returns to raise the flags of the same names. Arithmetic need not keep them.
#define GA_FRACTION_BITS 0x7ff8000000000001ull
#define GA_BEYOND_BITS 0x7ff8000000000002ull
#define GA_FRACTION ga_f64_from_bits(GA_FRACTION_BITS)
#define GA_BEYOND ga_f64_from_bits(GA_BEYOND_BITS)

GA_RULE double ga_none(ga_mode mode) {
  return mode.logs ? -GA_INFINITY : 0;
}

GA_RULE double ga_all(ga_mode mode) {
  return mode.logs ? 0 : 1;
}

// The element for a rule's result that is a NaN.
GA_RULE double ga_outcome(double result, ga_mode mode, uint32_t *flags) {
  if (ga_f64_bits(result) == GA_FRACTION_BITS) {
    *flags |= GA_FLAG_FRACTION;
    return ga_none(mode);
  }
  *flags |= ga_f64_bits(result) == GA_BEYOND_BITS ? GA_FLAG_BEYOND : GA_FLAG_NAN;
  return GA_NAN;
}

// ---- Arithmetic with no branches ----

GA_RULE double ga_min(double a, double b) {
  return a < b ? a : b;
}

GA_RULE double ga_max(double a, double b) {
  return a > b ? a : b;
}

GA_RULE double ga_exponential(double x) {
  const double value = ga_exp(x);
  return ga_missing_f64(x) ? x : value;
}

// log(1 - exp(x)) for x <= 0, after Maechler (2012).
GA_RULE double ga_log_complement(double x) {
  const double near_zero = ga_log(-ga_expm1(x));
  const double far = ga_log1p(-ga_exponential(x));
  return x > -GA_LOG_TWO ? near_zero : far;
}

// ---- Densities ----

GA_RULE double ga_from_log(double log_value, ga_mode mode) {
  return mode.logs ? log_value : ga_exponential(log_value);
}

GA_RULE double ga_from_plain(double value, ga_mode mode) {
  return mode.logs ? ga_log(value) : value;
}

// Versions of R differ on whether a number within 1e-9 to 1e-7 of a whole one is whole.
GA_RULE double ga_if_whole(double x, double result, double otherwise) {
  const double gap = fabs(x - rint(x));
  const double size = ga_max(fabs(x), 1);
  const double doubtful = gap > 1e-9 * size ? GA_BEYOND : result;
  return gap > 1e-7 * size ? otherwise : doubtful;
}

// The mass at `x`, given that at the nearest count.
GA_RULE double ga_mass_at(double x, double mass, ga_mode mode) {
  mass = x > GA_MOST_SHAPE ? GA_BEYOND : mass;
  mass = ((x < 0) | (x == GA_INFINITY)) ? ga_none(mode) : mass;
  return ga_if_whole(x, mass, GA_FRACTION);
}

GA_RULE bool ga_is_odd_shape(double shape) {
  return (shape < GA_LEAST_SHAPE) | (shape > GA_MOST_SHAPE);
}

// ---- Probabilities ----

// Below the support, and above it.
GA_RULE double ga_before(ga_mode mode) {
  return mode.upper ? ga_all(mode) : ga_none(mode);
}

GA_RULE double ga_after(ga_mode mode) {
  return mode.upper ? ga_none(mode) : ga_all(mode);
}

GA_RULE ga_mode ga_other_tail(ga_mode mode) {
  mode.upper = !mode.upper;
  return mode;
}

// The count that a discrete distribution function takes `x` for.
GA_RULE double ga_count_below(double x) {
  return floor(x + 1e-7);
}

// A tail is factor * exp(exponent), which has a logarithm even where it underflows. It is the one
// that can be found directly, and is seldom much over a half.
typedef struct {
  double factor;
  double exponent;
  bool is_upper;
} ga_tail;

GA_RULE double ga_probability(ga_tail tail, ga_mode mode) {
  const bool is_wanted = tail.is_upper == mode.upper;
  const double value = tail.factor * ga_exp(tail.exponent);
  const double direct = ga_log(tail.factor) + tail.exponent;
  const double complement = ga_log1p(-value);
  const double logarithm = is_wanted ? direct : complement;
  const double plain = is_wanted ? value : 1 - value;
  return mode.logs ? logarithm : plain;
}

// ---- Quantiles ----

// The log of a tail, given the probability in the mode's form.
GA_RULE double ga_log_tail(double p, ga_mode mode, bool upper) {
  if (upper == mode.upper) {
    return mode.logs ? p : ga_log(p);
  }
  return mode.logs ? ga_log_complement(p) : ga_log1p(-p);
}

GA_RULE bool ga_is_inner(double p, ga_mode mode) {
  return (p > ga_none(mode)) & (p < ga_all(mode));
}

// The quantile, given that for a probability strictly between 0 and 1, and the support's ends.
GA_RULE double ga_or_end(double inner, double p, ga_mode mode, double lowest, double highest) {
  double quantile = ga_is_inner(p, mode) ? inner : GA_NAN;
  quantile = p == ga_before(mode) ? lowest : quantile;
  return p == ga_after(mode) ? highest : quantile;
}

// location + scale * z, where an end of the support is infinite whatever the scale.
GA_RULE double ga_place_quantile(double z, double location, double scale) {
  const double spread = scale == 0 ? location : location + scale * z;
  const double inside = ((scale < 0) | ga_missing_f64(z)) ? GA_NAN : spread;
  return fabs(z) == GA_INFINITY ? z : inside;
}

GA_RULE double ga_prepare_log_f64(double x) {
  return ga_log(x);
}

#endif
