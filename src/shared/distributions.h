// The normal and logistic distributions on one element. A rule is named for R's function, then
// _upper for lower.tail = FALSE and _log for log.p = TRUE. Those in common use have no branches, so
// that they vectorise.
#ifndef GA_SHARED_DISTRIBUTIONS_H
#define GA_SHARED_DISTRIBUTIONS_H

#include "shared/elementary.h"

#define GA_LOG_ROOT_TWO_PI 0.918938533204672741780
#define GA_INVERSE_ROOT_TWO_PI 0.398942280401432677940
#define GA_ROOT_HALF 0.707106781186547524401
#define GA_LOG_HALF (-0.693147180559945309417)

GA_RULE double ga_unless_missing(double result, double a, double b, double c) {
  const bool missing = ga_missing_f64(a) | ga_missing_f64(b) | ga_missing_f64(c);
  const double marker = (ga_is_na(a) | ga_is_na(b) | ga_is_na(c)) ? GA_NA_F64 : GA_NAN;
  return missing ? marker : result;
}

// log(1 - exp(x)) for x <= 0.
GA_RULE double ga_log_complement(double x) {
  return x > GA_LOG_HALF ? log(-expm1(x)) : log1p(-exp(x));
}

// location + scale * z, where an end of the support is infinite whatever the scale.
GA_RULE double ga_place_quantile(double z, double location, double scale) {
  const double spread = scale == 0 ? location : location + scale * z;
  const double inside = ((scale < 0) | ga_missing_f64(z)) ? GA_NAN : spread;
  return fabs(z) == GA_INFINITY ? z : inside;
}

// ---- Logistic ----

GA_RULE double ga_plogis(double x, double location, double scale, bool upper, bool logs) {
  const double z = (upper ? location - x : x - location) / scale;
  const double p = logs ? (z < 0 ? z : 0) - ga_log1p(ga_exp(-fabs(z))) : 1 / (1 + ga_exp(-z));
  return ((scale <= 0) | ga_missing_f64(z)) ? GA_NAN : p;
}

GA_RULE double ga_qlogis(double p, double location, double scale, bool upper, bool logs) {
  const double odds = logs ? p - ga_log_complement(p) : ga_log(p / (1 - p));
  return ga_place_quantile(upper ? -odds : odds, location, scale);
}

// ---- Normal ----

GA_RULE double ga_dnorm(double x, double mean, double sd, bool logs) {
  const double z = (x - mean) / sd;
  const double exponent = -0.5 * z * z;
  const double ordinary = logs ? exponent - GA_LOG_ROOT_TWO_PI - ga_log(sd)
                               : GA_INVERSE_ROOT_TWO_PI * ga_exp(exponent) / sd;
  const double nothing = logs ? -GA_INFINITY : 0;
  const double spike = x == mean ? GA_INFINITY : nothing;
  const double finite = sd == 0 ? spike : ordinary;
  const double defined = ((sd < 0) | ga_missing_f64(x - mean)) ? GA_NAN : finite;
  return sd == GA_INFINITY ? nothing : defined;
}

// Past this many standard deviations the tail nears underflow, and its series is exact.
#define GA_FAR_TAIL 35

// The log of the far tail, less -z^2 / 2, given z^2.
GA_RULE double ga_log_tail_factor(double square) {
  const double w = 1 / square;
  const double series = w * (1 - 3 * w * (1 - 5 * w * (1 - 7 * w * (1 - 9 * w))));
  return log1p(-series) - 0.5 * log(square) - GA_LOG_ROOT_TWO_PI;
}

GA_RULE double ga_pnorm(double x, double mean, double sd, bool upper, bool logs) {
  if (sd < 0 || ga_missing_f64(x - mean)) {
    return GA_NAN;
  }
  double z = (x - mean) / sd;
  if (!ga_is_finite(z)) {
    z = x < mean ? -GA_INFINITY : GA_INFINITY;
  }
  z = upper ? -z : z;
  if (!logs) {
    return 0.5 * erfc(-z * GA_ROOT_HALF);
  }
  if (z < -GA_FAR_TAIL) {
    return ga_log_tail_factor(z * z) - 0.5 * z * z;
  }
  const double tail = 0.5 * erfc(fabs(z) * GA_ROOT_HALF);
  return z > 0 ? log1p(-tail) : log(tail);
}

GA_RULE double ga_septic(double x, double c0, double c1, double c2, double c3, double c4, double c5,
                         double c6, double c7) {
  return c0 + x * (c1 + x * (c2 + x * (c3 + x * (c4 + x * (c5 + x * (c6 + x * c7))))));
}

// The rational approximations of Wichura's algorithm AS 241 (1988). `q` is p - 1/2, and `log_tail`
// the log of the smaller of p and 1 - p.
GA_RULE double ga_normal_quantile(double q, double log_tail) {
  const double c = 0.180625 - q * q;
  const double central =
      q * ga_septic(c, 3.387132872796366608, 133.14166789178437745, 1971.5909503065514427,
                    13731.693765509461125, 45921.953931549871457, 67265.770927008700853,
                    33430.575583588128105, 2509.0809287301226727);
  const double central_divisor = ga_septic(
      c, 1, 42.313330701600911252, 687.1870074920579083, 5394.1960214247511077,
      21213.794301586595867, 39307.89580009271061, 28729.085735721942674, 5226.495278852545925);
  const double r = sqrt(-log_tail);
  const double near =
      ga_septic(r - 1.6, 1.42343711074968357734, 4.6303378461565452959, 5.7694972214606914055,
                3.64784832476320460504, 1.27045825245236838258, 0.24178072517745061177,
                0.0227238449892691845833, 7.7454501427834140764e-4);
  const double near_divisor =
      ga_septic(r - 1.6, 1, 2.05319162663775882187, 1.6763848301838038494, 0.68976733498510000455,
                0.14810397642748007459, 0.0151986665636164571966, 5.475938084995344946e-4,
                1.05075007164441684324e-9);
  const double far =
      ga_septic(r - 5, 6.6579046435011037772, 5.4637849111641143699, 1.7848265399172913358,
                0.29656057182850489123, 0.026532189526576123093, 0.0012426609473880784386,
                2.71155556874348757815e-5, 2.01033439929228813265e-7);
  const double far_divisor =
      ga_septic(r - 5, 1, 0.59983220655588793769, 0.13692988092273580531, 0.0148753612908506148525,
                7.868691311456132591e-4, 1.8463183175100546818e-5, 1.4215117583164458887e-7,
                2.04426310338993978564e-15);
  const bool is_central = fabs(q) <= 0.425;
  const double tail = r <= 5 ? near : far;
  const double tail_divisor = r <= 5 ? near_divisor : far_divisor;
  const double ratio =
      (is_central ? central : tail) / (is_central ? central_divisor : tail_divisor);
  return copysign(r == GA_INFINITY ? r : ratio, q);
}

GA_RULE double ga_normal_quantile_of_log(double log_p) {
  if (log_p > -GA_FAR_TAIL * GA_FAR_TAIL / 2.0 || !ga_is_finite(log_p)) {
    const double log_tail = log_p > GA_LOG_HALF ? ga_log_complement(log_p) : log_p;
    return ga_normal_quantile(exp(log_p) - 0.5, log_tail);
  }
  // The approximation ends where p underflows. Each step here gains three digits.
  double half_square = -log_p;
  for (int step = 0; step < 6 && half_square < 1e20; step++) {
    half_square = ga_log_tail_factor(2 * half_square) - log_p;
  }
  return -sqrt(half_square) / GA_ROOT_HALF;
}

GA_RULE double ga_qnorm(double p, double mean, double sd, bool upper, bool logs) {
  const double z = logs ? ga_normal_quantile_of_log(p)
                        : ga_normal_quantile(p - 0.5, ga_log(p < 0.5 ? p : 1 - p));
  return ga_place_quantile(upper ? -z : z, mean, sd);
}

// ---- The rules ----

#define GA_DISTRIBUTION_RULE(name, call)                                                           \
  GA_RULE double ga_##name##_f64(double x, double location, double scale) {                        \
    return ga_unless_missing(call, x, location, scale);                                            \
  }

#define GA_DISTRIBUTION_RULES(name)                                                                \
  GA_DISTRIBUTION_RULE(name, ga_##name(x, location, scale, false, false))                          \
  GA_DISTRIBUTION_RULE(name##_upper, ga_##name(x, location, scale, true, false))                   \
  GA_DISTRIBUTION_RULE(name##_log, ga_##name(x, location, scale, false, true))                     \
  GA_DISTRIBUTION_RULE(name##_upper_log, ga_##name(x, location, scale, true, true))

GA_DISTRIBUTION_RULES(plogis)
GA_DISTRIBUTION_RULES(qlogis)
GA_DISTRIBUTION_RULES(pnorm)
GA_DISTRIBUTION_RULES(qnorm)
GA_DISTRIBUTION_RULE(dnorm, ga_dnorm(x, location, scale, false))
GA_DISTRIBUTION_RULE(dnorm_log, ga_dnorm(x, location, scale, true))

#endif
