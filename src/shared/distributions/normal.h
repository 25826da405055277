// The normal and log-normal distributions.
#ifndef GA_SHARED_DISTRIBUTIONS_NORMAL_H
#define GA_SHARED_DISTRIBUTIONS_NORMAL_H

#include "shared/distributions/common.h"

// ---- The standard normal ----

// A rational function that Lawson's iteration fitted to within 1e-17, for all z >= 0.
GA_TERMS ga_mills_top[] = {0.5,
                           0.8576502646854196,
                           0.726799631080553,
                           0.3943260108499042,
                           0.1504604081923895,
                           0.04203192407656253,
                           0.008700837024815012,
                           0.0013206111167843153,
                           0.00014134838408394202,
                           9.718805478620974e-06,
                           3.311641479940446e-07};
GA_TERMS ga_mills_bottom[] = {1.0,
                              2.513185090173706,
                              2.958830844050606,
                              2.158826445376688,
                              1.08741021186893,
                              0.3982577620816091,
                              0.10861996764511123,
                              0.022162411744361406,
                              0.003334642597734623,
                              0.00035513796153510414,
                              2.436143260835003e-05,
                              8.301054169059574e-07};

// The upper tail times exp(z^2 / 2). Past 1e20 its logarithm is lost beside z^2.
GA_RULE double ga_mills(double z) {
  z = ga_min(z, 1e20);
  return GA_POLYNOMIAL(ga_mills_top, z) / GA_POLYNOMIAL(ga_mills_bottom, z);
}

// The factor makes up for the rounding of the square.
GA_RULE ga_tail ga_normal_tail(double z) {
  const double square = z * z;
  const double lost = square < 2000 ? fma(z, z, -square) : 0;
  const ga_tail tail = {ga_mills(fabs(z)) * (1 - 0.5 * lost), -0.5 * z * z, z > 0};
  return tail;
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

// The approximation ends where p underflows. Each step from there gains three digits.
GA_RULE double ga_normal_quantile_of_log(double log_p) {
  const double log_tail = log_p > -GA_LOG_TWO ? ga_log(-ga_expm1(log_p)) : log_p;
  if (log_tail > -600 || !ga_is_finite(log_tail)) {
    return ga_normal_quantile(ga_exponential(log_p) - 0.5, log_tail);
  }
  double z = 0;
  for (int step = 0; step < 7; step++) {
    z = 2 * sqrt((ga_log(ga_mills(z)) - log_tail) / 2);
  }
  return log_p > -GA_LOG_TWO ? z : -z;
}

GA_RULE double ga_standard_quantile(double p, ga_mode mode) {
  const double z = mode.logs ? ga_normal_quantile_of_log(p)
                             : ga_normal_quantile(p - 0.5, ga_log(p < 0.5 ? p : 1 - p));
  return mode.upper ? -z : z;
}

// ---- Normal. The density's preparation is log(sd). ----

GA_RULE double ga_dnorm(double x, double mean, double sd, ga_mode mode) {
  const double z = (x - mean) / sd;
  const double exponent = -0.5 * z * z;
  double density = mode.logs ? exponent - GA_LOG_ROOT_TWO_PI - mode.prepared
                             : (1 / GA_ROOT_TWO_PI) * ga_exp(exponent) / sd;
  const double spike = x == mean ? GA_INFINITY : ga_none(mode);
  density = sd == 0 ? spike : density;
  density = ((sd < 0) | ga_missing_f64(x - mean)) ? GA_NAN : density;
  return sd == GA_INFINITY ? ga_none(mode) : density;
}

GA_RULE double ga_pnorm(double x, double mean, double sd, ga_mode mode) {
  const double z = (x - mean) / sd;
  const double end = x < mean ? -GA_INFINITY : GA_INFINITY;
  const double p = ga_probability(ga_normal_tail(ga_is_finite(z) ? z : end), mode);
  return ((sd < 0) | ga_missing_f64(x - mean)) ? GA_NAN : p;
}

GA_RULE double ga_qnorm(double p, double mean, double sd, ga_mode mode) {
  return ga_place_quantile(ga_standard_quantile(p, mode), mean, sd);
}

// ---- Log-normal ----

GA_RULE double ga_dlnorm(double x, double mean, double sd, ga_mode mode) {
  const double log_x = ga_log(x);
  const double z = (log_x - mean) / sd;
  double density = ga_from_log(-0.5 * z * z - GA_LOG_ROOT_TWO_PI - mode.prepared - log_x, mode);
  density = x <= 0 ? ga_none(mode) : density;
  const double spike = log_x == mean ? GA_INFINITY : ga_none(mode);
  density = sd == 0 ? spike : density;
  return ((sd < 0) | ((x == GA_INFINITY) & (mean == GA_INFINITY))) ? GA_NAN : density;
}

GA_RULE double ga_plnorm(double x, double mean, double sd, ga_mode mode) {
  const double p = ga_pnorm(ga_log(x), mean, sd, mode);
  return ((x <= 0) & (sd >= 0)) ? ga_before(mode) : p;
}

GA_RULE double ga_qlnorm(double p, double mean, double sd, ga_mode mode) {
  return ga_exponential(ga_qnorm(p, mean, sd, mode));
}

#endif
