// Reductions as three steps that any backend can arrange: take one element, merge, finish.
#ifndef GA_SHARED_REDUCTION_H
#define GA_SHARED_REDUCTION_H

#include "shared/casts.h"

typedef enum {
  GA_SUM,
  GA_MEAN,
  GA_PROD,
  GA_MIN,
  GA_MAX,
  GA_ARGMIN,
  GA_ARGMAX,
  GA_ANY,
  GA_ALL
} ga_reducer;

// Reducers that share an accumulator.
typedef enum { GA_ADDS, GA_MULTIPLIES, GA_COMPARES } ga_accumulator;

// The input is an inner x length x outer array, and the middle axis is removed.
typedef struct {
  int64_t inner;
  int64_t length;
  int64_t outer;
  ga_reducer reducer;
  ga_dtype result_dtype;
  bool skip_missing;
} ga_reduction;

// Adding:      value + error is the sum to twice double precision, which stands in for R's long
//              double and is exact for integers. `aside` sums the huge and non-finite terms,
//              scaled down so that none overflows early. `count` is the elements skipped.
// Multiplying: the product is value * 2^count. `aside` is any missing value.
// Comparing:   `value` is the largest element so far (negated for minima), `count` its position
//              or -1, and `aside` any missing value.
typedef struct {
  double value;
  double error;
  double aside;
  int64_t count;
} ga_partial;

#define GA_HUGE_TERM 0x1p960
#define GA_ASIDE_SCALE 0x1p64

GA_RULE ga_accumulator ga_accumulator_of(ga_reducer reducer) {
  if (reducer == GA_SUM || reducer == GA_MEAN) {
    return GA_ADDS;
  }
  return reducer == GA_PROD ? GA_MULTIPLIES : GA_COMPARES;
}

GA_RULE double ga_direction_of(ga_reducer reducer) {
  return reducer == GA_MIN || reducer == GA_ARGMIN || reducer == GA_ALL ? -1.0 : 1.0;
}

GA_RULE ga_partial ga_partial_start(ga_accumulator accumulator) {
  ga_partial partial = {0, 0, 0, 0};
  if (accumulator == GA_MULTIPLIES) {
    partial.value = 1;
  } else if (accumulator == GA_COMPARES) {
    partial.value = -GA_INFINITY;
    partial.count = -1;
  }
  return partial;
}

// Knuth's two-sum: exactly what was lost when a + b was rounded to `sum`.
GA_RULE double ga_rounding_error(double a, double b, double sum) {
  const double taken = sum - a;
  return (a - (sum - taken)) + (b - taken);
}

GA_RULE void ga_add_exactly(ga_partial *partial, double term) {
  const double sum = partial->value + term;
  partial->error += ga_rounding_error(partial->value, term, sum);
  partial->value = sum;
}

// NA outranks NaN whatever the order, as in R's max() and, on x86, its sum().
GA_RULE double ga_add_aside(double aside, double term) {
  const double sum = aside + term;
  return ga_missing_f64(sum) && (ga_is_na(aside) || ga_is_na(term)) ? GA_NA_F64 : sum;
}

// Moves an extreme factor's exponent into `exponent`, so that the next product stays in range.
GA_RULE double ga_moderate(double factor, int64_t *exponent) {
  const double size = fabs(factor);
  if ((size > 0x1p-400 && size < 0x1p400) || !ga_is_finite(size)) {
    return factor;
  }
  int shift = 0;
  const double fraction = frexp(factor, &shift);
  *exponent += shift;
  return fraction;
}

// Takes the element at `position`. Positions must come in increasing order.
GA_RULE void ga_partial_take(ga_partial *partial, ga_accumulator accumulator,
                             const ga_reduction *plan, double x, int64_t position) {
  if (accumulator == GA_ADDS && fabs(x) < GA_HUGE_TERM) {
    ga_add_exactly(partial, x);
  } else if (ga_missing_f64(x)) {
    if (!plan->skip_missing) {
      partial->aside = ga_add_aside(partial->aside, x);
    } else if (accumulator == GA_ADDS) {
      partial->count++;
    }
  } else if (accumulator == GA_ADDS) {
    partial->aside = ga_add_aside(partial->aside, x / GA_ASIDE_SCALE);
  } else if (accumulator == GA_MULTIPLIES) {
    const double factor = ga_moderate(x, &partial->count);
    partial->value = ga_moderate(partial->value * factor, &partial->count);
  } else {
    const double directed = x * ga_direction_of(plan->reducer);
    if (directed > partial->value || partial->count < 0) {
      partial->value = directed;
      partial->count = position;
    }
  }
}

GA_RULE void ga_partial_merge(ga_partial *partial, ga_accumulator accumulator, ga_partial other) {
  partial->aside = ga_add_aside(partial->aside, other.aside);
  if (accumulator == GA_ADDS) {
    ga_add_exactly(partial, other.value);
    partial->error += other.error;
    partial->count += other.count;
  } else if (accumulator == GA_MULTIPLIES) {
    partial->count += other.count;
    partial->value = ga_moderate(partial->value * other.value, &partial->count);
  } else if (other.count >= 0) {
    const bool earlier_tie = other.value == partial->value && other.count < partial->count;
    if (partial->count < 0 || other.value > partial->value || earlier_tie) {
      partial->value = other.value;
      partial->count = other.count;
    }
  }
}

// Correcting the quotient makes the mean of equal numbers that number.
GA_RULE double ga_divide_sum(double value, double error, double divisor) {
  const double rough = (value + error) / divisor;
  return rough + (fma(-rough, divisor, value) + error) / divisor;
}

GA_RULE double ga_finish_sum(ga_partial partial, double divisor) {
  const double sum = partial.value + partial.error;
  if (ga_missing_f64(partial.aside)) {
    return partial.aside;
  }
  if (partial.aside != 0) {
    return (partial.aside + sum / GA_ASIDE_SCALE) / divisor * GA_ASIDE_SCALE;
  }
  return divisor == 1 ? sum : ga_divide_sum(partial.value, partial.error, divisor);
}

GA_RULE double ga_finish_product(ga_partial partial) {
  if (partial.count < -2048 && ga_is_finite(partial.value)) {
    return partial.value * 0;
  }
  const int exponent = (int)ga_larger(-2048, ga_smaller(partial.count, 2048));
  return exponent == 0 ? partial.value : ldexp(partial.value, exponent);
}

// The overflow contract: a total that does not fit i32 is `low_bits` if `wraps`, else NA.
GA_RULE int32_t ga_total_i32(bool fits, uint32_t low_bits, bool wraps, uint32_t *flags) {
  if (!fits) {
    *flags |= GA_FLAG_TOTAL_OVERFLOW;
  }
  return fits || wraps ? (int32_t)low_bits : GA_NA_I32;
}

GA_RULE int32_t ga_finish_sum_i32(ga_partial partial, bool wraps, uint32_t *flags) {
  if (ga_missing_f64(partial.aside)) {
    return GA_NA_I32;
  }
  const double low = partial.value - trunc(partial.value * 0x1p-32) * 0x1p32;
  const uint32_t low_bits = (uint32_t)((int64_t)low + (int64_t)partial.error);
  return ga_total_i32(fabs(partial.value + partial.error) <= GA_I32_MAX, low_bits, wraps, flags);
}

GA_RULE double ga_finish_comparison(ga_partial partial, const ga_reduction *plan, uint32_t *flags) {
  const double extreme = partial.value * ga_direction_of(plan->reducer);
  if (plan->reducer == GA_ARGMIN || plan->reducer == GA_ARGMAX) {
    return partial.count < 0 ? GA_NA_F64 : (double)(partial.count + 1);
  }
  if (plan->reducer == GA_ANY || plan->reducer == GA_ALL) {
    const bool decider = plan->reducer == GA_ANY;
    if (partial.count >= 0 && (extreme != 0) == decider) {
      return decider;
    }
    return ga_missing_f64(partial.aside) ? GA_NA_F64 : !decider;
  }
  if (ga_missing_f64(partial.aside)) {
    return partial.aside;
  }
  if (partial.count < 0) {
    *flags |= GA_FLAG_NO_VALUES;
  }
  return extreme;
}

// Groups differ in size, so each counts its elements down from 0, and is finished by this plan.
GA_RULE ga_reduction ga_finishing_groups(ga_reduction plan) {
  plan.length = 0;
  return plan;
}

GA_RULE void ga_group_take(ga_partial *partial, ga_accumulator accumulator,
                           const ga_reduction *plan, double x, int64_t position) {
  ga_partial_take(partial, accumulator, plan, x, position);
  partial->count -= accumulator == GA_ADDS;
}

// Stores result number `i`.
GA_RULE void ga_partial_finish(ga_partial partial, ga_accumulator accumulator,
                               const ga_reduction *plan, bool wraps, void *results, int64_t i,
                               uint32_t *flags) {
  if (plan->reducer == GA_SUM && plan->result_dtype == GA_I32) {
    ((int32_t *)results)[i] = ga_finish_sum_i32(partial, wraps, flags);
    return;
  }
  double result = partial.aside;
  if (accumulator == GA_ADDS) {
    const int64_t divisor = plan->reducer == GA_MEAN ? plan->length - partial.count : 1;
    result = ga_finish_sum(partial, (double)divisor);
  } else if (accumulator == GA_COMPARES) {
    result = ga_finish_comparison(partial, plan, flags);
  } else if (!ga_missing_f64(partial.aside)) {
    result = ga_finish_product(partial);
  }
  ga_store(results, plan->result_dtype, i, result);
}

#endif
