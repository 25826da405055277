// The table of primitives, which C, CUDA and R all read. A new one needs a row here and a rule in a
// header of src/shared, and nothing in either backend.
//
// X(op, name in R, operands, family, what its operands are promoted to, derivative, rules...)
//
// The family gives the route's label and R's rule for the result's attributes.
//
// The derivative is R code for each operand, with semicolons between: the value's slope in that
// operand, given the operands `x`, `y` and `z` and the value `v`. A tape keeps those named.
//
// Each rule stands for a function ga_<op>_<operand dtype>. Its flag is raised where the result is
// missing and no operand is, and its cost is in additions on the CPU. An op with no rule for f32 or
// c64 works in double precision and rounds. One with none for c128 leaves complex numbers to base
// R.
#ifndef GA_PROGRAM_PRIMITIVES_H
#define GA_PROGRAM_PRIMITIVES_H

#include "program/distributions.h"

// clang-format off

#define GA_TABLE(X) GA_FUNCTIONS(X) GA_DISTRIBUTION_ROWS(X)

#define GA_FUNCTIONS(X)                                                                            \
  X(add, "+", 2, GA_ARITH, GA_TAKES_NUMBER, "1; 1", GA_FLOATS(NONE, 1), GA_SAME(i32, OVERFLOW, 1), \
    GA_SAME(c128, NONE, 1))                                                                        \
  X(subtract, "-", 2, GA_ARITH, GA_TAKES_NUMBER, "1; -1", GA_FLOATS(NONE, 1),                      \
    GA_SAME(i32, OVERFLOW, 1), GA_SAME(c128, NONE, 1))                                             \
  X(multiply, "*", 2, GA_ARITH, GA_TAKES_NUMBER, "y; x", GA_FLOATS(NONE, 1),                       \
    GA_SAME(i32, OVERFLOW, 1), GA_SAME(c128, NONE, 4))                                             \
  X(modulo, "%%", 2, GA_ARITH, GA_TAKES_NUMBER, "1; -(x %/% y)", GA_SAME(f64, NONE, 16),           \
    GA_SAME(i32, NONE, 2))                                                                         \
  X(floor_divide, "%/%", 2, GA_ARITH, GA_TAKES_NUMBER, "0; 0", GA_SAME(f64, NONE, 16),             \
    GA_SAME(i32, NONE, 2))                                                                         \
  X(divide, "/", 2, GA_ARITH, GA_TAKES_FLOAT, "1 / y; -v / y", GA_FLOATS(NONE, 1),                 \
    GA_SAME(c128, NONE, 16))                                                                       \
  X(power, "^", 2, GA_ARITH, GA_TAKES_FLOAT, "power_slope(x, y); carry(v, log(x))",                \
    GA_SAME(f64, NONE, 64), GA_SAME(c128, NONE, 64))                                               \
  X(negate, "-", 1, GA_ARITH, GA_TAKES_NUMBER, "-1", GA_FLOATS(NONE, 1), GA_SAME(i32, NONE, 1),    \
    GA_SAME(c128, NONE, 1))                                                                        \
  X(equal, "==", 2, GA_COMPARE, GA_TAKES_NUMBER, GA_NO_DERIVATIVE, GA_TESTS,                       \
    GA_GIVES(c128, lgl, NONE, 2))                                                                  \
  X(not_equal, "!=", 2, GA_COMPARE, GA_TAKES_NUMBER, GA_NO_DERIVATIVE, GA_TESTS,                   \
    GA_GIVES(c128, lgl, NONE, 2))                                                                  \
  X(less, "<", 2, GA_COMPARE, GA_TAKES_NUMBER, GA_NO_DERIVATIVE, GA_TESTS)                         \
  X(less_equal, "<=", 2, GA_COMPARE, GA_TAKES_NUMBER, GA_NO_DERIVATIVE, GA_TESTS)                  \
  X(greater, ">", 2, GA_COMPARE, GA_TAKES_NUMBER, GA_NO_DERIVATIVE, GA_TESTS)                      \
  X(greater_equal, ">=", 2, GA_COMPARE, GA_TAKES_NUMBER, GA_NO_DERIVATIVE, GA_TESTS)               \
  X(is_missing, "is.na", 1, GA_COMPARE, GA_TAKES_NUMBER, GA_NO_DERIVATIVE, GA_TESTS,               \
    GA_GIVES(c128, lgl, NONE, 1))                                                                  \
  X(is_nan, "is.nan", 1, GA_COMPARE, GA_TAKES_FLOAT, GA_NO_DERIVATIVE,                             \
    GA_GIVES(f64, lgl, NONE, 1), GA_GIVES(c128, lgl, NONE, 1))                                     \
  X(is_finite, "is.finite", 1, GA_COMPARE, GA_TAKES_FLOAT, GA_NO_DERIVATIVE,                       \
    GA_GIVES(f64, lgl, NONE, 1), GA_GIVES(c128, lgl, NONE, 1))                                     \
  X(is_infinite, "is.infinite", 1, GA_COMPARE, GA_TAKES_FLOAT, GA_NO_DERIVATIVE,                   \
    GA_GIVES(f64, lgl, NONE, 1), GA_GIVES(c128, lgl, NONE, 1))                                     \
  X(and, "&", 2, GA_LOGIC, GA_TAKES_LOGICAL, GA_NO_DERIVATIVE, GA_SAME(lgl, NONE, 1))              \
  X(or, "|", 2, GA_LOGIC, GA_TAKES_LOGICAL, GA_NO_DERIVATIVE, GA_SAME(lgl, NONE, 1))               \
  X(not, "!", 1, GA_LOGIC, GA_TAKES_LOGICAL, GA_NO_DERIVATIVE, GA_SAME(lgl, NONE, 1))              \
  X(abs, "abs", 1, GA_MATH, GA_TAKES_NUMBER, "sign(x)", GA_FLOATS(NONE, 1),                        \
    GA_SAME(i32, NONE, 1), GA_GIVES(c128, f64, NONE, 6))                                           \
  X(sign, "sign", 1, GA_MATH, GA_TAKES_FLOAT, "0", GA_SAME(f64, NONE, 1))                          \
  X(sqrt, "sqrt", 1, GA_MATH, GA_TAKES_FLOAT, "0.5 / v", GA_FLOATS(NAN, 2),                        \
    GA_SAME(c128, NONE, 16))                                                                       \
  X(floor, "floor", 1, GA_MATH, GA_TAKES_FLOAT, "0", GA_FLOATS(NONE, 1))                           \
  X(ceiling, "ceiling", 1, GA_MATH, GA_TAKES_FLOAT, "0", GA_FLOATS(NONE, 1))                       \
  X(trunc, "trunc", 1, GA_MATH, GA_TAKES_FLOAT, "0", GA_FLOATS(NONE, 1))                           \
  X(round, "round", 1, GA_MATH, GA_TAKES_FLOAT, "0", GA_FLOATS(NONE, 1))                           \
  X(exp, "exp", 1, GA_MATH, GA_TAKES_FLOAT, "v", GA_FLOATS(NONE, 4), GA_SAME(c128, NAN, 64))       \
  X(expm1, "expm1", 1, GA_MATH, GA_TAKES_FLOAT, "exp(x)", GA_FLOATS(NONE, 32))                     \
  X(log, "log", 1, GA_MATH, GA_TAKES_FLOAT, "1 / x", GA_FLOATS(NAN, 4), GA_SAME(c128, NONE, 64))   \
  X(log1p, "log1p", 1, GA_MATH, GA_TAKES_FLOAT, "1 / (1 + x)", GA_FLOATS(NAN, 6))                  \
  X(log2, "log2", 1, GA_MATH, GA_TAKES_FLOAT, "1 / (x * log(2))", GA_FLOATS(NAN, 32))              \
  X(log10, "log10", 1, GA_MATH, GA_TAKES_FLOAT, "1 / (x * log(10))", GA_FLOATS(NAN, 32))           \
  X(cos, "cos", 1, GA_MATH, GA_TAKES_FLOAT, "-sin(x)", GA_FLOATS(NAN, 32))                         \
  X(sin, "sin", 1, GA_MATH, GA_TAKES_FLOAT, "cos(x)", GA_FLOATS(NAN, 32))                          \
  X(tan, "tan", 1, GA_MATH, GA_TAKES_FLOAT, "1 + v * v", GA_FLOATS(NAN, 32))                       \
  X(cospi, "cospi", 1, GA_MATH, GA_TAKES_FLOAT, "-pi * sinpi(x)", GA_SAME(f64, NAN, 64))           \
  X(sinpi, "sinpi", 1, GA_MATH, GA_TAKES_FLOAT, "pi * cospi(x)", GA_SAME(f64, NAN, 64))            \
  X(tanpi, "tanpi", 1, GA_MATH, GA_TAKES_FLOAT, "pi * (1 + v * v)", GA_SAME(f64, NAN, 64))         \
  X(acos, "acos", 1, GA_MATH, GA_TAKES_FLOAT, "-1 / sqrt(1 - x * x)", GA_FLOATS(NAN, 32))          \
  X(asin, "asin", 1, GA_MATH, GA_TAKES_FLOAT, "1 / sqrt(1 - x * x)", GA_FLOATS(NAN, 32))           \
  X(atan, "atan", 1, GA_MATH, GA_TAKES_FLOAT, "1 / (1 + x * x)", GA_FLOATS(NONE, 32))              \
  X(cosh, "cosh", 1, GA_MATH, GA_TAKES_FLOAT, "sinh(x)", GA_FLOATS(NONE, 32))                      \
  X(sinh, "sinh", 1, GA_MATH, GA_TAKES_FLOAT, "cosh(x)", GA_FLOATS(NONE, 32))                      \
  X(tanh, "tanh", 1, GA_MATH, GA_TAKES_FLOAT, "1 - v * v", GA_FLOATS(NONE, 6))                     \
  X(acosh, "acosh", 1, GA_MATH, GA_TAKES_FLOAT, "1 / sqrt(x * x - 1)", GA_FLOATS(NAN, 32))         \
  X(asinh, "asinh", 1, GA_MATH, GA_TAKES_FLOAT, "1 / sqrt(x * x + 1)", GA_FLOATS(NONE, 32))        \
  X(atanh, "atanh", 1, GA_MATH, GA_TAKES_FLOAT, "1 / (1 - x * x)", GA_FLOATS(NAN, 32))             \
  X(gamma, "gamma", 1, GA_MATH, GA_TAKES_FLOAT, "v * digamma(x)", GA_SAME(f64, NAN, 64))           \
  X(lgamma, "lgamma", 1, GA_MATH, GA_TAKES_FLOAT, "digamma(x)", GA_SAME(f64, NONE, 64))            \
  X(digamma, "digamma", 1, GA_MATH, GA_TAKES_FLOAT, "trigamma(x)", GA_SAME(f64, NAN, 64))          \
  X(trigamma, "trigamma", 1, GA_MATH, GA_TAKES_FLOAT, "polygamma(x, 2)", GA_SAME(f64, NAN, 64))    \
  X(round_digits, "round", 2, GA_MATH, GA_TAKES_FLOAT, "0; 0", GA_SAME(f64, NONE, 64))             \
  X(signif, "signif", 2, GA_MATH, GA_TAKES_FLOAT, "0; 0", GA_SAME(f64, NONE, 64))                  \
  X(log_base, "log", 2, GA_MATH, GA_TAKES_FLOAT, "1 / (x * log(y)); -v / (y * log(y))",            \
    GA_SAME(f64, NAN, 64))                                                                         \
  X(select, "ifelse", 3, GA_LOGIC, GA_TAKES_TEST, "0; x != 0; x == 0",                             \
    GA_FLOATS(NONE, 1), GA_SAME(i32, NONE, 1), GA_SAME(lgl, NONE, 1))                              \
  X(pmin, "pmin", 2, GA_MATH, GA_TAKES_NUMBER, GA_TO_THE_CHOSEN, GA_FLOATS(NONE, 1),               \
    GA_SAME(i32, NONE, 1))                                                                         \
  X(pmax, "pmax", 2, GA_MATH, GA_TAKES_NUMBER, GA_TO_THE_CHOSEN, GA_FLOATS(NONE, 1),               \
    GA_SAME(i32, NONE, 1))                                                                         \
  X(pmin_known, "pmin_known", 2, GA_MATH, GA_TAKES_NUMBER, GA_TO_THE_CHOSEN, GA_FLOATS(NONE, 1),   \
    GA_SAME(i32, NONE, 1))                                                                         \
  X(pmax_known, "pmax_known", 2, GA_MATH, GA_TAKES_NUMBER, GA_TO_THE_CHOSEN, GA_FLOATS(NONE, 1),   \
    GA_SAME(i32, NONE, 1))                                                                         \
  X(atan2, "atan2", 2, GA_MATH, GA_TAKES_FLOAT, "y / (x^2 + y^2); -x / (x^2 + y^2)",               \
    GA_SAME(f64, NONE, 8))                                                                         \
  X(carry, "carry", 2, GA_MATH, GA_TAKES_FLOAT, "y; x", GA_FLOATS(NONE, 1))                        \
  X(polygamma, "polygamma", 2, GA_MATH, GA_TAKES_FLOAT, "polygamma(x, y + 1); 0",                  \
    GA_SAME(f64, NONE, 64))                                                                        \
  X(digamma_rise, "digamma_rise", 2, GA_MATH, GA_TAKES_FLOAT,                                      \
    "trigamma(x + y) - trigamma(x); trigamma(x + y)", GA_SAME(f64, NONE, 12))                      \
  X(demand, "demand", 1, GA_LOGIC, GA_TAKES_LOGICAL, GA_NO_DERIVATIVE,                             \
    GA_SAME(lgl, NA_CONDITION, 1))                                                                 \
  X(check_subscript, "check_subscript", 1, GA_LOGIC, GA_TAKES_NUMBER, GA_NO_DERIVATIVE,            \
    GA_SAME(f64, LOW_SUBSCRIPT, 1), GA_SAME(i32, LOW_SUBSCRIPT, 1))                                \
  X(to_lgl, "to_lgl", 1, GA_CAST, GA_TAKES_NUMBER, GA_NO_DERIVATIVE, GA_TESTS,                     \
    GA_GIVES(c128, lgl, NONE, 1))                                                                  \
  X(to_i32, "to_i32", 1, GA_CAST, GA_TAKES_NUMBER, GA_NO_DERIVATIVE,                               \
    GA_GIVES(f64, i32, COERCION, 1), GA_GIVES(f32, i32, COERCION, 1))                              \
  X(to_f32, "to_f32", 1, GA_CAST, GA_TAKES_NUMBER, "1", GA_GIVES(f64, f32, NONE, 1),               \
    GA_GIVES(i32, f32, NONE, 1))                                                                   \
  X(to_f64, "to_f64", 1, GA_CAST, GA_TAKES_NUMBER, "1", GA_GIVES(f32, f64, NONE, 1),               \
    GA_GIVES(i32, f64, NONE, 1), GA_GIVES(c128, f64, NONE, 1))                                     \
  X(to_c64, "to_c64", 1, GA_CAST, GA_TAKES_NUMBER, GA_NO_DERIVATIVE, GA_GIVES(c128, c64, NONE, 1)) \
  X(to_c128, "to_c128", 1, GA_CAST, GA_TAKES_NUMBER, GA_NO_DERIVATIVE,                             \
    GA_GIVES(c64, c128, NONE, 1), GA_GIVES(f64, c128, NONE, 1))                                    \
  X(check_real, "check_real", 1, GA_CAST, GA_TAKES_COMPLEX, GA_NO_DERIVATIVE,                      \
    GA_GIVES(c128, f64, IMAGINARY, 1))                                                             \
  X(spread_missing, "spread_missing", 1, GA_MATH, GA_TAKES_COMPLEX, GA_NO_DERIVATIVE,              \
    GA_SAME(c128, NONE, 1))                                                                        \
  X(real, "Re", 1, GA_MATH, GA_TAKES_COMPLEX, GA_NO_DERIVATIVE, GA_GIVES(c128, f64, NONE, 1))      \
  X(imaginary, "Im", 1, GA_MATH, GA_TAKES_COMPLEX, GA_NO_DERIVATIVE, GA_GIVES(c128, f64, NONE, 1)) \
  X(argument, "Arg", 1, GA_MATH, GA_TAKES_COMPLEX, GA_NO_DERIVATIVE,                               \
    GA_GIVES(c128, f64, NONE, 32))                                                                 \
  X(conjugate, "Conj", 1, GA_MATH, GA_TAKES_COMPLEX, GA_NO_DERIVATIVE, GA_SAME(c128, NONE, 1))

// ---- Shorthand for the table ----

#define GA_GIVES(operand, result, flag, cost) (operand, result, GA_FLAG_##flag, cost)
#define GA_SAME(dtype, flag, cost) (dtype, dtype, GA_FLAG_##flag, cost)
#define GA_FLOATS(flag, cost) (f64, f64, GA_FLAG_##flag, cost), (f32, f32, GA_FLAG_##flag, cost)
#define GA_TESTS                                                                                   \
  GA_GIVES(f64, lgl, NONE, 1), GA_GIVES(f32, lgl, NONE, 1), GA_GIVES(i32, lgl, NONE, 1)

// The value or an operand is not a real number that can vary.
#define GA_NO_DERIVATIVE "none"

// R/gradient-families.R has the slopes of the distributions.
#define GA_BY_FAMILY "family"

#define GA_TO_THE_CHOSEN "!is.na(x) & v == x; is.na(x) | v != x"

// ---- Reading the rules ----

// GA_TABLE(GA_RULES) is GA_RULE_ROW(op, operands, operand dtype, result dtype, flag, cost) for every
// rule, as that macro is defined at that point.
#define GA_RULES(op, name, arity, family, typing, derivative, ...)                                 \
  GA_SIXTH(__VA_ARGS__, GA_RULES_5, GA_RULES_4, GA_RULES_3, GA_RULES_2, GA_RULES_1, )              \
  (op, arity, __VA_ARGS__)
#define GA_SIXTH(a, b, c, d, e, sixth, ...) sixth
#define GA_RULES_5(op, n, rule, ...) GA_RULES_1(op, n, rule) GA_RULES_4(op, n, __VA_ARGS__)
#define GA_RULES_4(op, n, rule, ...) GA_RULES_1(op, n, rule) GA_RULES_3(op, n, __VA_ARGS__)
#define GA_RULES_3(op, n, rule, ...) GA_RULES_1(op, n, rule) GA_RULES_2(op, n, __VA_ARGS__)
#define GA_RULES_2(op, n, rule, ...) GA_RULES_1(op, n, rule) GA_RULES_1(op, n, __VA_ARGS__)
#define GA_RULES_1(op, arity, rule) GA_ONE_RULE(op, arity, GA_FIELDS rule)
#define GA_ONE_RULE(...) GA_RULE_ROW(__VA_ARGS__)
#define GA_FIELDS(...) __VA_ARGS__

// clang-format on

#endif
