// exp, log, tanh, atan2 and the sine and cosine of a turn. A GPU has its own. The host's math
// library works on one number at a time, so the CPU gets branch-free forms that its compiler
// vectorises, each within a few units in the last place. Callers deal with NaN.
#ifndef GA_SHARED_ELEMENTARY_H
#define GA_SHARED_ELEMENTARY_H

#include "shared/base.h"

// The terms begin with the constant.
GA_RULE double ga_horner(const double *terms, int count, double x) {
  double sum = terms[count - 1];
  GA_UNROLL
  for (int k = count - 2; k >= 0; k--) {
    sum = sum * x + terms[k];
  }
  return sum;
}

#define GA_POLYNOMIAL(terms, x) ga_horner(terms, (int)(sizeof(terms) / sizeof(double)), x)

#ifdef __CUDACC_RTC__

GA_RULE double ga_expm1(double x) {
  return expm1(x);
}

GA_RULE double ga_atan2(double y, double x) {
  return atan2(y, x);
}

GA_RULE double ga_exp(double x) {
  return exp(x);
}

GA_RULE float ga_expf(float x) {
  return expf(x);
}

GA_RULE double ga_log(double x) {
  return log(x);
}

GA_RULE float ga_logf(float x) {
  return logf(x);
}

GA_RULE double ga_log1p(double x) {
  return log1p(x);
}

GA_RULE float ga_log1pf(float x) {
  return log1pf(x);
}

GA_RULE double ga_tanh(double x) {
  return tanh(x);
}

GA_RULE float ga_tanhf(float x) {
  return tanhf(x);
}

GA_RULE void ga_sincos_turn(double turn, double *sine, double *cosine) {
  sincospi(2 * turn, sine, cosine);
}

#else

// Adding this rounds a small number to a whole one, and leaves that in the sum's low bits.
#define GA_ROUNDER 0x1.8p52

// log(2) in two parts. The first has so few bits that its product with an exponent is exact.
#define GA_LN2_HIGH 0x1.62e42fee00000p-1
#define GA_LN2_LOW 0x1.a39ef35793c76p-33

#define GA_LOG2_E 0x1.71547652b82fep0

// The polynomial of the 11th degree that is nearest to exp(r) for |r| <= log(2) / 2, from its
// highest power. It was fitted by Lawson's iteration, and is within 0.04 of a unit in the last
// place.
#define GA_EXP_TERMS 12
static const double ga_exp_terms[GA_EXP_TERMS] = {
    0x1.ada295c1dca32p-26, 0x1.28adf208c7fa1p-22, 0x1.71df0e5171c56p-19, 0x1.a019996b04f20p-16,
    0x1.a01a01351e8b2p-13, 0x1.6c16c18472b0ep-10, 0x1.1111111125a0cp-7,  0x1.55555555506ccp-5,
    0x1.5555555555503p-3,  0x1.000000000000ap-1,  0x1.0000000000000p+0,  0x1.0000000000000p+0};

// exp(x) = 2^k exp(r). cpu/segment.c takes the same steps.
GA_RULE double ga_exp(double x) {
  const double capped = x < 710 ? x : 710;
  const double clamped = capped > -746 ? capped : -746;
  const double rounded = clamped * GA_LOG2_E + GA_ROUNDER;
  const double k = rounded - GA_ROUNDER;
  const double r = (clamped - k * GA_LN2_HIGH) - k * GA_LN2_LOW;
  double reduced = ga_exp_terms[0];
#pragma GCC unroll 16
  for (int term = 1; term < GA_EXP_TERMS; term++) {
    reduced = reduced * r + ga_exp_terms[term];
  }
  // Scaling in two halves reaches both subnormal numbers and infinity.
  const uint64_t exponents = ga_f64_bits(rounded) - ga_f64_bits(GA_ROUNDER) + 2 * 1023;
  const uint64_t half = exponents >> 1;
  return reduced * ga_f64_from_bits(half << 52) * ga_f64_from_bits((exponents - half) << 52);
}

// x = 2^k (1 + f) with 1 + f near 1, and log(1 + f) = 2 atanh(s) for s = f / (2 + f).
GA_RULE double ga_log(double x) {
  const bool subnormal = x < 0x1p-1022;
  const uint64_t bits = ga_f64_bits(subnormal ? x * 0x1p54 : x);
  const uint64_t root_half = 0x3fe6a09e667f3bcdull;
  const uint64_t shifted = bits + (0x3ff0000000000000ull - root_half);
  const double biased = ga_f64_from_bits((shifted >> 52) | 0x4330000000000000ull) - 0x1p52;
  const double k = biased - (subnormal ? 1023.0 + 54 : 1023.0);
  const double f = ga_f64_from_bits((shifted & 0x000fffffffffffffull) + root_half) - 1;
  const double s = f / (2 + f);
  const double z = s * s;
  const double z2 = z * z;
  const double z4 = z2 * z2;
  const double first = (2.0 / 3 + z * (2.0 / 5)) + z2 * (2.0 / 7 + z * (2.0 / 9));
  const double second = (2.0 / 11 + z * (2.0 / 13)) + z2 * (2.0 / 15 + z * (2.0 / 17));
  const double series = z * (first + z4 * (second + z4 * (2.0 / 19 + z * (2.0 / 21))));
  const double half_square = 0.5 * f * f;
  const double correction = half_square - (s * (half_square + series) + k * GA_LN2_LOW);
  const double ordinary = k * GA_LN2_HIGH + (f - correction);
  const double not_positive = x == 0 ? -GA_INFINITY : GA_NAN;
  const double positive = x < GA_INFINITY ? ordinary : x;
  return x > 0 ? positive : not_positive;
}

GA_RULE float ga_expf(float x) {
  return (float)ga_exp((double)x);
}

GA_RULE float ga_logf(float x) {
  return (float)ga_log((double)x);
}

// The log of the rounded sum, corrected by what the rounding lost.
GA_RULE double ga_log1p(double x) {
  const double sum = 1 + x;
  const double correction = ((sum > 0) & (sum < 0x1p53)) ? (x - (sum - 1)) / sum : 0;
  return sum == 1 ? x : ga_log(sum) + correction;
}

GA_TERMS ga_expm1_terms[] = {1.0 / 2,
                             1.0 / 6,
                             1.0 / 24,
                             1.0 / 120,
                             1.0 / 720,
                             1.0 / 5040,
                             1.0 / 40320,
                             1.0 / 362880,
                             1.0 / 3628800,
                             1.0 / 39916800,
                             1.0 / 479001600,
                             1.0 / 6227020800,
                             1.0 / 87178291200,
                             1.0 / 1307674368000,
                             1.0 / 20922789888000};

GA_RULE double ga_expm1(double x) {
  const double series = x + x * x * GA_POLYNOMIAL(ga_expm1_terms, x);
  const double direct = ga_exp(x) - 1;
  return fabs(x) >= 0.6 ? direct : series;
}

GA_TERMS ga_atan_terms[] = {-1.0 / 3,  1.0 / 5,   -1.0 / 7,  1.0 / 9,   -1.0 / 11,
                            1.0 / 13,  -1.0 / 15, 1.0 / 17,  -1.0 / 19, 1.0 / 21,
                            -1.0 / 23, 1.0 / 25,  -1.0 / 27, 1.0 / 29,  -1.0 / 31,
                            1.0 / 33,  -1.0 / 35, 1.0 / 37,  -1.0 / 39, 1.0 / 41};

// Taylor's series, about the nearest multiple of pi / 4.
GA_RULE double ga_atan2(double y, double x) {
  const bool is_steep = fabs(y) > fabs(x);
  const double rise = is_steep ? fabs(x) : fabs(y);
  const double run = is_steep ? fabs(y) : fabs(x);
  const double diagonal = run == 0 ? 0 : 1;
  const double slope = rise == run ? diagonal : rise / run;
  const bool is_turned = slope > 0.4142;
  const double t = is_turned ? (slope - 1) / (slope + 1) : slope;
  double angle =
      (is_turned ? GA_PI / 4 : 0) + (t + t * t * t * GA_POLYNOMIAL(ga_atan_terms, t * t));
  angle = is_steep ? GA_PI / 2 - angle : angle;
  return copysign(copysign(1, x) < 0 ? GA_PI - angle : angle, y);
}

// Near zero, where the exponential form cancels, eight steps of Lambert's continued fraction.
GA_RULE double ga_tanh(double x) {
  const double size = fabs(x);
  const double z = x * x;
  const bool small = size < 0.625;
  const double shortfall = size * z * (675675 + z * (45045 + z * (594 + z)));
  const double divisor = 2027025 + z * (945945 + z * (51975 + z * (630 + z)));
  const double part = (small ? shortfall : 2) / (small ? divisor : ga_exp(2 * size) + 1);
  return copysign((small ? size : 1) - part, x);
}

GA_RULE float ga_log1pf(float x) {
  return (float)ga_log1p((double)x);
}

GA_RULE float ga_tanhf(float x) {
  return (float)ga_tanh((double)x);
}

// The sine and cosine of 2 pi turn, for turn in [0, 1]: Taylor's series about the nearest quarter.
GA_RULE void ga_sincos_turn(double turn, double *sine, double *cosine) {
  const double rounded = 4 * turn + GA_ROUNDER;
  const uint64_t quarter = ga_f64_bits(rounded);
  const double r = (4 * turn - (rounded - GA_ROUNDER)) * (GA_PI / 2);
  const double z = r * r;
  const double sine_tail =
      1.0 / 362880 - z * (1.0 / 39916800 - z * (1.0 / 6227020800 - z * (1.0 / 1307674368000)));
  const double s = r - r * z * (1.0 / 6 - z * (1.0 / 120 - z * (1.0 / 5040 - z * sine_tail)));
  const double cosine_end = 1.0 / 479001600 - z * (1.0 / 87178291200 - z * (1.0 / 20922789888000));
  const double cosine_tail = 1.0 / 40320 - z * (1.0 / 3628800 - z * cosine_end);
  const double c = 1 - z * (1.0 / 2 - z * (1.0 / 24 - z * (1.0 / 720 - z * cosine_tail)));
  const bool odd = (quarter & 1) != 0;
  *sine = ga_f64_from_bits(ga_f64_bits(odd ? c : s) ^ ((quarter & 2) << 62));
  *cosine = ga_f64_from_bits(ga_f64_bits(odd ? s : c) ^ (((quarter + 1) & 2) << 62));
}

#endif

#endif
