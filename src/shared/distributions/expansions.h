// What the incomplete gamma and beta functions share: continued fractions, and uniform expansions.
#ifndef GA_SHARED_DISTRIBUTIONS_EXPANSIONS_H
#define GA_SHARED_DISTRIBUTIONS_EXPANSIONS_H

#include "shared/distributions/normal.h"
#include "shared/distributions/saddle.h"

// No series or fraction needs nearly so many in the region where it is used.
#define GA_MOST_TERMS 2000

// The last two convergents of a continued fraction, by Wallis's recurrence, which needs no
// division.
typedef struct {
  double top;
  double bottom;
  double last_top;
  double last_bottom;
  double gap; // top * last_bottom - last_top * bottom, but for its sign
} ga_convergents;

GA_RULE ga_convergents ga_start_fraction(double first) {
  const ga_convergents start = {first, 1, 1, 0, 1};
  return start;
}

GA_RULE ga_convergents ga_next_convergents(ga_convergents so_far, double numerator,
                                           double denominator) {
  const ga_convergents next = {denominator * so_far.top + numerator * so_far.last_top,
                               denominator * so_far.bottom + numerator * so_far.last_bottom,
                               so_far.top, so_far.bottom, so_far.gap * numerator};
  return next;
}

// Whether the last level no longer mattered.
GA_RULE bool ga_has_converged(ga_convergents so_far) {
  return fabs(so_far.gap) <= GA_NEGLIGIBLE * fabs(so_far.top * so_far.last_bottom);
}

// The same fraction, with numbers that another level cannot overflow.
GA_RULE ga_convergents ga_rescaled(ga_convergents so_far) {
  if (fabs(so_far.bottom) > 1e50) {
    const double scale = 1 / so_far.bottom;
    so_far.top *= scale;
    so_far.bottom = 1;
    so_far.last_top *= scale;
    so_far.last_bottom *= scale;
    so_far.gap = so_far.gap * scale * scale;
  }
  return so_far;
}

// A change of variable makes either tail the integral from z up of exp(-u^2 / 2) f(u), where f has
// a power series in scale * u: Temme, "The asymptotic expansion of the incomplete gamma functions"
// (1979). This is that integral times exp(z^2 / 2), taken by parts. `count` is even.
GA_RULE double ga_uniform_expansion(const double *terms, int count, double scale, double z) {
  const double eta = scale * z;
  double even = GA_ROOT_TWO_PI * ga_mills(z);
  double odd = scale;
  double power = scale * eta;
  const double first = terms[0] * even;
  double rest = terms[1] * odd;
  GA_UNROLL
  for (int k = 2; k < count; k += 2) {
    even = power + (k - 1) * (scale * scale) * even;
    odd = power * eta + k * (scale * scale) * odd;
    power *= eta * eta;
    rest += terms[k] * even + terms[k + 1] * odd;
  }
  return first + rest;
}

// The Taylor series of 1 / gamma(1 + x), for |x| <= 1/2, is 1 + x odd(x^2) + x^2 even(x^2).
GA_TERMS ga_inverse_gamma_odd[] = {
    0.5772156649015329,      -0.04200263503409524,   -0.04219773455554433,  0.0072189432466631,
    -0.00021524167411495098, -2.013485478078824e-05, 1.133027231981696e-06, 6.116095104481416e-09,
    -1.18127457048702e-09,   7.782263439905071e-12,  5.100370287454476e-13};
GA_TERMS ga_inverse_gamma_even[] = {
    -0.6558780715202539,    0.16653861138229148,     -0.009621971527876973,  -0.0011651675918590652,
    0.0001280502823881162,  -1.2504934821426706e-06, -2.056338416977607e-07, 5.002007644469223e-09,
    1.0434267116911005e-10, -3.696805618642206e-12};

#endif
