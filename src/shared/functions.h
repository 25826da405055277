// R's Math group on one element, named ga_<op>_<operand dtype>.
#ifndef GA_SHARED_FUNCTIONS_H
#define GA_SHARED_FUNCTIONS_H

#include "shared/elementary.h"

// A math library need not keep a NaN's payload, so a missing operand is passed through.
#define GA_FUNCTION(name, dtype, function)                                                         \
  GA_RULE ga_##dtype ga_##name##_##dtype(ga_##dtype x) {                                           \
    const ga_##dtype result = function(x);                                                         \
    return ga_missing_##dtype(x) ? x : result;                                                     \
  }

#define GA_LIBRARY_FUNCTION(name, function)                                                        \
  GA_FUNCTION(name, f64, function)                                                                 \
  GA_FUNCTION(name, f32, function##f)

GA_LIBRARY_FUNCTION(abs, fabs)
GA_LIBRARY_FUNCTION(sqrt, sqrt)
GA_LIBRARY_FUNCTION(floor, floor)
GA_LIBRARY_FUNCTION(ceiling, ceil)
GA_LIBRARY_FUNCTION(trunc, trunc)
GA_LIBRARY_FUNCTION(round, rint)
GA_LIBRARY_FUNCTION(exp, ga_exp)
GA_LIBRARY_FUNCTION(expm1, expm1)
GA_LIBRARY_FUNCTION(log, ga_log)
GA_LIBRARY_FUNCTION(log1p, ga_log1p)
GA_LIBRARY_FUNCTION(log2, log2)
GA_LIBRARY_FUNCTION(log10, log10)
GA_LIBRARY_FUNCTION(cos, cos)
GA_LIBRARY_FUNCTION(sin, sin)
GA_LIBRARY_FUNCTION(tan, tan)
GA_LIBRARY_FUNCTION(acos, acos)
GA_LIBRARY_FUNCTION(asin, asin)
GA_LIBRARY_FUNCTION(atan, atan)
GA_LIBRARY_FUNCTION(cosh, cosh)
GA_LIBRARY_FUNCTION(sinh, sinh)
GA_LIBRARY_FUNCTION(tanh, ga_tanh)
GA_LIBRARY_FUNCTION(acosh, acosh)
GA_LIBRARY_FUNCTION(asinh, asinh)
GA_LIBRARY_FUNCTION(atanh, atanh)

GA_RULE int32_t ga_abs_i32(int32_t x) {
  return (int32_t)(x < 0 ? 0u - (uint32_t)x : (uint32_t)x);
}

GA_RULE double ga_sign_f64(double x) {
  const double not_positive = x < 0 ? -1.0 : 0.0;
  const double sign = x > 0 ? 1.0 : not_positive;
  return ga_missing_f64(x) ? x : sign;
}

GA_RULE double ga_log_base_f64(double x, double base) {
  if (ga_missing_f64(x) || ga_missing_f64(base)) {
    return ga_is_na(x) || ga_is_na(base) ? GA_NA_F64 : GA_NAN;
  }
  if (base == 10) {
    return log10(x);
  }
  return base == 2 ? log2(x) : log(x) / log(base);
}

GA_RULE double ga_atan2_f64(double y, double x) {
  const double marker = (ga_is_na(y) | ga_is_na(x)) ? GA_NA_F64 : GA_NAN;
  const double angle = ga_atan2(y, x);
  return (ga_missing_f64(y) | ga_missing_f64(x)) ? marker : angle;
}

// ---- Multiples of pi, exact at whole numbers and halves ----

GA_RULE double ga_sin_pi(double x) {
  const double nearest = rint(x);
  const double sine = sin(GA_PI * (x - nearest));
  return fmod(nearest, 2.0) == 0 ? sine : 0 - sine;
}

GA_RULE double ga_cos_pi(double x) {
  return ga_sin_pi(0.5 - fmod(fabs(x), 2.0));
}

GA_RULE double ga_tan_pi(double x) {
  const double fraction = x - rint(x);
  if (fabs(fraction) == 0.5) {
    return GA_NAN;
  }
  return fabs(fraction) == 0.25 ? 4 * fraction : tan(GA_PI * fraction);
}

GA_FUNCTION(sinpi, f64, ga_sin_pi)
GA_FUNCTION(cospi, f64, ga_cos_pi)
GA_FUNCTION(tanpi, f64, ga_tan_pi)

// ---- The gamma family ----

GA_RULE bool ga_is_pole(double x) {
  return x <= 0 && x == floor(x);
}

GA_RULE double ga_gamma(double x) {
  if (ga_is_pole(x)) {
    return GA_NAN;
  }
  // Factorials up to 22! fit a double, and users expect them to be whole.
  if (x == floor(x) && x <= 23) {
    double product = 1;
    for (int factor = 2; factor < (int)x; factor++) {
      product *= factor;
    }
    return product;
  }
  return tgamma(x);
}

// The asymptotic series below reach double precision from here up.
#define GA_SERIES_START 15

GA_RULE double ga_digamma(double x) {
  if (ga_is_pole(x)) {
    return GA_NAN;
  }
  double shift = 0;
  if (x < 0) {
    shift = -GA_PI * ga_cos_pi(x) / ga_sin_pi(x);
    x = 1 - x;
  }
  while (x < GA_SERIES_START) {
    shift -= 1 / x;
    x += 1;
  }
  const double z = 1 / (x * x);
  const double tail = 1.0 / 240 - z * (1.0 / 132 - z * (691.0 / 32760));
  const double series = z * (1.0 / 12 - z * (1.0 / 120 - z * (1.0 / 252 - z * tail)));
  return shift + (log(x) - 0.5 / x - series);
}

GA_RULE double ga_trigamma_positive(double x) {
  double shift = 0;
  while (x < GA_SERIES_START) {
    shift += 1 / (x * x);
    x += 1;
  }
  const double z = 1 / (x * x);
  const double tail = 1.0 / 30 - z * (5.0 / 66 - z * (691.0 / 2730));
  const double series = z * (1.0 / 6 - z * (1.0 / 30 - z * (1.0 / 42 - z * tail)));
  return shift + (1 + 0.5 / x + series) / x;
}

GA_RULE double ga_trigamma(double x) {
  if (ga_is_pole(x)) {
    return GA_INFINITY;
  }
  if (x < 0) {
    const double ratio = GA_PI / ga_sin_pi(x);
    return ratio * ratio - ga_trigamma_positive(1 - x);
  }
  return ga_trigamma_positive(x);
}

GA_FUNCTION(gamma, f64, ga_gamma)
GA_FUNCTION(lgamma, f64, lgamma)
GA_FUNCTION(digamma, f64, ga_digamma)
GA_FUNCTION(trigamma, f64, ga_trigamma)

// The sum of (x + k)^-s over k from 0, for a positive x, by Euler and Maclaurin's formula.
GA_RULE double ga_hurwitz_zeta(double s, double x) {
  const double terms[] = {1.0 / 12,         -1.0 / 720,     1.0 / 30240,
                          -1.0 / 1209600,   1.0 / 47900160, -691.0 / 1307674368000,
                          1.0 / 74724249600};
  double sum = 0;
  for (int k = 0; k < GA_SERIES_START; k++) {
    sum += pow(x + k, -s);
  }
  x += GA_SERIES_START;
  double series = x / (s - 1) + 0.5;
  double factor = s / x;
  for (int k = 0; k < 7; k++) {
    series += terms[k] * factor;
    factor *= (s + 2 * k + 1) * (s + 2 * k + 2) / (x * x);
  }
  return sum + series * pow(x, -s);
}

// The n-th derivative of digamma, for a small whole n from 1. Gradients need it.
GA_RULE double ga_polygamma_f64(double x, double n) {
  const double sign = fmod(n, 2) == 0 ? -1 : 1;
  const double s = n + 1;
  if (!(x < GA_INFINITY)) {
    return x > 0 ? 0 : x;
  }
  if (x > 0) {
    return sign * tgamma(s) * ga_hurwitz_zeta(s, x);
  }
  const double part = x - floor(x);
  const double below = ga_hurwitz_zeta(s, 1 - part) - ga_hurwitz_zeta(s, 1 - x);
  return tgamma(s) * (sign * ga_hurwitz_zeta(s, part) + below);
}

GA_RULE double ga_digamma_series(double inverse) {
  const double z = inverse * inverse;
  const double tail = 1.0 / 240 - z * (1.0 / 132 - z * (691.0 / 32760 - z / 12));
  return z * (1.0 / 12 - z * (1.0 / 120 - z * (1.0 / 252 - z * tail)));
}

// digamma(x + rise) - digamma(x), for a positive x and a rise from 0. It keeps its digits where x
// is large, and has no branches.
GA_RULE double ga_digamma_rise_f64(double x, double rise) {
  double sum = 0;
  GA_UNROLL
  for (int k = 0; k < 10; k++) {
    sum += 1 / ((x + k) * (x + rise + k));
  }
  const double low = 1 / (x + 10);
  const double high = 1 / (x + rise + 10);
  const double series = ga_digamma_series(low) - ga_digamma_series(high);
  return rise * (sum + low * high / 2) + ga_log1p(rise * low) + series;
}

// ---- Decimal rounding ----

#define GA_MAX_DECIMAL_EXPONENT 308

// By squaring, which is exact up to 10^22 where pow() on a GPU is not.
GA_RULE double ga_power_of_ten(int exponent) {
  double result = 1;
  double square = 10;
  for (int left = exponent < 0 ? -exponent : exponent; left > 0; left >>= 1) {
    result = (left & 1) ? result * square : result;
    square *= square;
  }
  return exponent < 0 ? 1 / result : result;
}

// As ?round specifies: of the two candidates around x, the nearer as a double, else the even one.
GA_RULE double ga_round_digits_f64(double x, double digits) {
  if (ga_missing_f64(x) || ga_missing_f64(digits)) {
    return ga_is_na(x) || ga_is_na(digits) ? GA_NA_F64 : GA_NAN;
  }
  if (!ga_is_finite(x) || x == 0 || digits > GA_MAX_DECIMAL_EXPONENT + 15) {
    return x;
  }
  if (digits < -GA_MAX_DECIMAL_EXPONENT) {
    return 0;
  }
  const int places = (int)floor(digits + 0.5);
  if (places == 0) {
    return rint(x);
  }
  int exponent = 0;
  (void)frexp(x, &exponent);
  const double leading_digits = (exponent - 0.5) * 0.30102999566398120;
  if (places + leading_digits > 15) {
    return x;
  }
  const int excess = places > GA_MAX_DECIMAL_EXPONENT ? places - GA_MAX_DECIMAL_EXPONENT : 0;
  const double scale = ga_power_of_ten(places - excess);
  const double extra_scale = ga_power_of_ten(excess);
  const double size = fabs(x);
  const double scaled = size * scale * extra_scale;
  const double down = floor(scaled) / scale / extra_scale;
  const double up = ceil(scaled) / scale / extra_scale;
  const bool tie = size - down == up - size;
  const bool take_down = tie ? fmod(floor(scaled), 2.0) == 0 : size - down < up - size;
  return copysign(take_down ? down : up, x);
}

GA_RULE double ga_signif_f64(double x, double digits) {
  if (ga_missing_f64(x) || ga_missing_f64(digits)) {
    return ga_is_na(x) || ga_is_na(digits) ? GA_NA_F64 : GA_NAN;
  }
  if (!ga_is_finite(x) || x == 0 || round(digits) > 22) {
    return x;
  }
  const int kept = digits < 1 ? 1 : (int)round(digits);
  const int places = kept - 1 - (int)floor(log10(fabs(x)));
  if (places <= 0) {
    const double unit = ga_power_of_ten(-places);
    const double rounded = rint(x / unit) * unit;
    return ga_is_finite(rounded) ? rounded : trunc(x / unit) * unit;
  }
  const int excess = places > GA_MAX_DECIMAL_EXPONENT ? places - GA_MAX_DECIMAL_EXPONENT : 0;
  const double scale = ga_power_of_ten(places - excess);
  const double extra_scale = ga_power_of_ten(excess);
  return rint(x * scale * extra_scale) / scale / extra_scale;
}

#endif
