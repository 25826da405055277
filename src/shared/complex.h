// R's complex arithmetic, which is C99's: an infinity in either part makes an infinite number.
#ifndef GA_SHARED_COMPLEX_H
#define GA_SHARED_COMPLEX_H

#include "shared/casts.h"
#include "shared/operators.h"

GA_RULE ga_c128 ga_complex(double re, double im) {
  const ga_c128 z = {re, im};
  return z;
}

// ---- Casts ----

GA_RULE ga_c128 ga_to_c128_f64(double x) {
  return ga_complex(x, 0);
}

GA_RULE ga_c128 ga_to_c128_c64(ga_c64 z) {
  return ga_complex(ga_to_f64_f32(z.re), ga_to_f64_f32(z.im));
}

GA_RULE ga_c64 ga_to_c64_c128(ga_c128 z) {
  const ga_c64 rounded = {ga_to_f32_f64(z.re), ga_to_f32_f64(z.im)};
  return rounded;
}

GA_RULE double ga_to_f64_c128(ga_c128 z) {
  return ga_missing_f64(z.im) && !ga_missing_f64(z.re) ? GA_NA_F64 : z.re;
}

GA_RULE ga_lgl ga_to_lgl_c128(ga_c128 z) {
  return ga_missing_c128(z) ? GA_NA_I32 : z.re != 0 || z.im != 0;
}

// NA where a cast to a real dtype loses something, which raises the flag.
GA_RULE double ga_check_real_c128(ga_c128 z) {
  return z.im != 0 ? GA_NA_F64 : 0;
}

// The first element of an array of any dtype.
GA_RULE ga_c128 ga_load_any(const void *data, ga_dtype dtype) {
  if (dtype == GA_C64) {
    return ga_to_c128_c64(*(const ga_c64 *)data);
  }
  return dtype == GA_C128 ? *(const ga_c128 *)data : ga_complex(ga_load(data, dtype, 0), 0);
}

GA_RULE void ga_store_any(void *data, ga_dtype dtype, ga_c128 value) {
  if (dtype == GA_C128) {
    *(ga_c128 *)data = value;
  } else if (dtype == GA_C64) {
    *(ga_c64 *)data = ga_to_c64_c128(value);
  } else {
    ga_store(data, dtype, 0, ga_to_f64_c128(value));
  }
}

#define GA_NA_C128 ga_complex(GA_NA_F64, GA_NA_F64)

// ---- Parts and tests ----

GA_RULE double ga_real_c128(ga_c128 z) {
  return z.re;
}

GA_RULE double ga_imaginary_c128(ga_c128 z) {
  return z.im;
}

// hypot() is several times slower, and needed only where the squares leave the range.
GA_RULE double ga_abs_c128(ga_c128 z) {
  const double squares = z.re * z.re + z.im * z.im;
  return squares > 1e-290 && squares < 1e290 ? sqrt(squares) : hypot(z.re, z.im);
}

GA_RULE double ga_argument_c128(ga_c128 z) {
  return atan2(z.im, z.re);
}

GA_RULE ga_c128 ga_conjugate_c128(ga_c128 z) {
  return ga_complex(z.re, -z.im);
}

// So that a sum of the parts skips both or neither.
GA_RULE ga_c128 ga_spread_missing_c128(ga_c128 z) {
  return ga_missing_c128(z) ? GA_NA_C128 : z;
}

GA_RULE ga_lgl ga_is_missing_c128(ga_c128 z) {
  return ga_missing_c128(z);
}

GA_RULE ga_lgl ga_is_nan_c128(ga_c128 z) {
  return ga_is_nan_f64(z.re) | ga_is_nan_f64(z.im);
}

GA_RULE ga_lgl ga_is_finite_c128(ga_c128 z) {
  return ga_is_finite(z.re) && ga_is_finite(z.im);
}

GA_RULE ga_lgl ga_is_infinite_c128(ga_c128 z) {
  return fabs(z.re) == GA_INFINITY || fabs(z.im) == GA_INFINITY;
}

GA_RULE ga_lgl ga_equal_c128(ga_c128 a, ga_c128 b) {
  return ga_missing_c128(a) || ga_missing_c128(b) ? GA_NA_I32 : a.re == b.re && a.im == b.im;
}

GA_RULE ga_lgl ga_not_equal_c128(ga_c128 a, ga_c128 b) {
  return ga_missing_c128(a) || ga_missing_c128(b) ? GA_NA_I32 : a.re != b.re || a.im != b.im;
}

// ---- Arithmetic ----

GA_RULE ga_c128 ga_add_c128(ga_c128 a, ga_c128 b) {
  return ga_complex(a.re + b.re, a.im + b.im);
}

GA_RULE ga_c128 ga_subtract_c128(ga_c128 a, ga_c128 b) {
  return ga_complex(a.re - b.re, a.im - b.im);
}

GA_RULE ga_c128 ga_negate_c128(ga_c128 z) {
  return ga_complex(-z.re, -z.im);
}

GA_RULE ga_c128 ga_plain_product(ga_c128 a, ga_c128 b) {
  return ga_complex(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

GA_RULE ga_c128 ga_scaled(ga_c128 z, double factor) {
  return ga_complex(z.re * factor, z.im * factor);
}

GA_RULE bool ga_is_undefined(ga_c128 z) {
  return ga_missing_f64(z.re) && ga_missing_f64(z.im);
}

// The way that an infinite number points, in parts of 0 and 1. Any other has only NaN made 0.
GA_RULE ga_c128 ga_heading(ga_c128 z) {
  if (ga_is_infinite_c128(z)) {
    return ga_complex(copysign(fabs(z.re) == GA_INFINITY ? 1.0 : 0.0, z.re),
                      copysign(fabs(z.im) == GA_INFINITY ? 1.0 : 0.0, z.im));
  }
  return ga_complex(ga_missing_f64(z.re) ? 0 : z.re, ga_missing_f64(z.im) ? 0 : z.im);
}

GA_RULE ga_c128 ga_multiply_c128(ga_c128 a, ga_c128 b) {
  const ga_c128 product = ga_plain_product(a, b);
  if (ga_is_undefined(product) && (ga_is_infinite_c128(a) || ga_is_infinite_c128(b))) {
    return ga_scaled(ga_plain_product(ga_heading(a), ga_heading(b)), GA_INFINITY);
  }
  return product;
}

// Smith's method, which never squares the divisor.
GA_RULE ga_c128 ga_plain_quotient(ga_c128 a, ga_c128 b) {
  if (fabs(b.re) < fabs(b.im)) {
    const double ratio = b.re / b.im;
    const double size = b.re * ratio + b.im;
    return ga_complex((a.re * ratio + a.im) / size, (a.im * ratio - a.re) / size);
  }
  const double ratio = b.im / b.re;
  const double size = b.im * ratio + b.re;
  return ga_complex((a.im * ratio + a.re) / size, (a.im - a.re * ratio) / size);
}

GA_RULE ga_c128 ga_divide_c128(ga_c128 a, ga_c128 b) {
  const ga_c128 quotient = ga_plain_quotient(a, b);
  if (!ga_is_undefined(quotient)) {
    return quotient;
  }
  if (b.re == 0 && b.im == 0) {
    return ga_scaled(a, copysign(GA_INFINITY, b.re));
  }
  const ga_c128 heading = ga_plain_product(ga_heading(a), ga_conjugate_c128(ga_heading(b)));
  if (ga_is_infinite_c128(a) && ga_is_finite_c128(b)) {
    return ga_scaled(heading, GA_INFINITY);
  }
  return ga_is_infinite_c128(b) && ga_is_finite_c128(a) ? ga_scaled(heading, 0) : quotient;
}

// ---- Functions ----

GA_RULE ga_c128 ga_exp_c128(ga_c128 z) {
  if (ga_is_na(z.re)) {
    return GA_NA_C128;
  }
  if (z.im == 0) {
    return ga_complex(exp(z.re), z.im);
  }
  if (fabs(z.re) == GA_INFINITY && !ga_is_finite(z.im)) {
    return z.re < 0 ? ga_complex(0, 0) : ga_complex(z.re, GA_NAN);
  }
  // In two factors near the top of the range, where the sine may bring a part back inside it.
  const ga_c128 turn = ga_complex(cos(z.im), sin(z.im));
  return z.re > 709 ? ga_scaled(ga_scaled(turn, exp(z.re / 2)), exp(z.re / 2))
                    : ga_scaled(turn, exp(z.re));
}

GA_RULE ga_c128 ga_log_c128(ga_c128 z) {
  const double size = ga_abs_c128(z);
  const double larger = fmax(fabs(z.re), fabs(z.im));
  const double smaller = fmin(fabs(z.re), fabs(z.im));
  // Near the unit circle the logarithm of the rounded size would have few right digits.
  const double re = size > 0.75 && size < 1.5
                        ? log1p((larger - 1) * (larger + 1) + smaller * smaller) / 2
                        : log(size);
  return ga_complex(re, ga_argument_c128(z));
}

GA_RULE ga_c128 ga_sqrt_c128(ga_c128 z) {
  if (fabs(z.im) == GA_INFINITY) {
    return ga_complex(GA_INFINITY, z.im);
  }
  if (z.re == 0 && z.im == 0) {
    return ga_complex(0, z.im);
  }
  const double scale = fmax(fabs(z.re), fabs(z.im)) > 1e300 ? 0.25 : 1;
  const double mean = (fabs(z.re) * scale + ga_abs_c128(ga_scaled(z, scale))) / 2;
  const double larger = sqrt(mean) * (scale == 1 ? 1 : 2);
  const double smaller = fabs(z.im) / larger / 2;
  return z.re < 0 ? ga_complex(smaller, copysign(larger, z.im))
                  : ga_complex(larger, copysign(smaller, z.im));
}

GA_RULE ga_c128 ga_whole_power(ga_c128 z, int power) {
  ga_c128 result = ga_complex(1, 0);
  if (power == 1) {
    return z;
  }
  for (; power > 0; power /= 2) {
    result = power % 2 == 1 ? ga_multiply_c128(result, z) : result;
    z = ga_multiply_c128(z, z);
  }
  return result;
}

// As in R, whole powers up to 65536 are products, so that 1i^2 is exactly -1.
GA_RULE ga_c128 ga_power_c128(ga_c128 z, ga_c128 power) {
  if (power.re == 0 && power.im == 0) {
    return ga_complex(1, 0);
  }
  if (z.re == 0 && z.im == 0) {
    return power.im == 0 ? ga_complex(ga_power_f64(0, power.re), 0) : ga_complex(GA_NAN, GA_NAN);
  }
  if (power.im == 0 && fabs(power.re) <= 65536 && power.re == floor(power.re)) {
    const ga_c128 product = ga_whole_power(z, (int)fabs(power.re));
    return power.re < 0 ? ga_divide_c128(ga_complex(1, 0), product) : product;
  }
  return ga_exp_c128(ga_multiply_c128(power, ga_log_c128(z)));
}

#endif
