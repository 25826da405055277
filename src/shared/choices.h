// ifelse(), pmin(), pmax(), and the checks that a fused kernel makes, on one element.
#ifndef GA_SHARED_CHOICES_H
#define GA_SHARED_CHOICES_H

#include "shared/casts.h"

// The test comes as a logical in the operands' dtype.
#define GA_SELECT(dtype, na)                                                                       \
  GA_RULE ga_##dtype ga_select_##dtype(ga_##dtype test, ga_##dtype yes, ga_##dtype no) {           \
    const ga_##dtype chosen = test != 0 ? yes : no;                                                \
    return ga_missing_##dtype(test) ? (na) : chosen;                                               \
  }

GA_SELECT(f64, GA_NA_F64)
GA_SELECT(f32, GA_NA_F32)
GA_SELECT(i32, GA_NA_I32)
GA_SELECT(lgl, GA_NA_I32)

// The _known forms are those with na.rm = TRUE.
#define GA_EXTREME(name, dtype, beats)                                                             \
  GA_RULE ga_##dtype ga_##name##_##dtype(ga_##dtype a, ga_##dtype b) {                             \
    return (ga_missing_##dtype(b) | (!ga_missing_##dtype(a) & (beats))) ? b : a;                   \
  }                                                                                                \
  GA_RULE ga_##dtype ga_##name##_known_##dtype(ga_##dtype a, ga_##dtype b) {                       \
    return (ga_missing_##dtype(a) | (!ga_missing_##dtype(b) & (beats))) ? b : a;                   \
  }

GA_EXTREME(pmin, f64, b < a)
GA_EXTREME(pmin, f32, b < a)
GA_EXTREME(pmin, i32, b < a)
GA_EXTREME(pmax, f64, b > a)
GA_EXTREME(pmax, f32, b > a)
GA_EXTREME(pmax, i32, b > a)

// A check fails by giving NA for an operand that is not missing, which raises its flag.

GA_RULE ga_lgl ga_demand_lgl(ga_lgl holds) {
  return holds == 0 ? GA_NA_I32 : holds;
}

GA_RULE double ga_check_subscript_f64(double subscript) {
  return subscript < 1 ? GA_NA_F64 : subscript;
}

GA_RULE int32_t ga_check_subscript_i32(int32_t subscript) {
  return subscript < 1 ? GA_NA_I32 : subscript;
}

#endif
