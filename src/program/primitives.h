// The tables behind the elementwise engine. A new function needs a rule in src/shared, a row in
// each table, and nothing in either backend.
#ifndef GA_PROGRAM_PRIMITIVES_H
#define GA_PROGRAM_PRIMITIVES_H

// clang-format off

#define GA_DISTRIBUTION_OPS(X, op)                                                                 \
  X(op, #op, 3, "math", GA_TAKES_FLOAT)                                                            \
  X(op##_upper, #op "_upper", 3, "math", GA_TAKES_FLOAT)                                           \
  X(op##_log, #op "_log", 3, "math", GA_TAKES_FLOAT)                                               \
  X(op##_upper_log, #op "_upper_log", 3, "math", GA_TAKES_FLOAT)

// X(op, name in R, operands, route family, what its operands are promoted to)
#define GA_OPS(X)                                                                                  \
  X(add, "+", 2, "arith", GA_TAKES_NUMBER)                                                         \
  X(subtract, "-", 2, "arith", GA_TAKES_NUMBER)                                                    \
  X(multiply, "*", 2, "arith", GA_TAKES_NUMBER)                                                    \
  X(modulo, "%%", 2, "arith", GA_TAKES_NUMBER)                                                     \
  X(floor_divide, "%/%", 2, "arith", GA_TAKES_NUMBER)                                              \
  X(divide, "/", 2, "arith", GA_TAKES_FLOAT)                                                       \
  X(power, "^", 2, "arith", GA_TAKES_FLOAT)                                                        \
  X(negate, "-", 1, "arith", GA_TAKES_NUMBER)                                                      \
  X(equal, "==", 2, "compare", GA_TAKES_NUMBER)                                                    \
  X(not_equal, "!=", 2, "compare", GA_TAKES_NUMBER)                                                \
  X(less, "<", 2, "compare", GA_TAKES_NUMBER)                                                      \
  X(less_equal, "<=", 2, "compare", GA_TAKES_NUMBER)                                               \
  X(greater, ">", 2, "compare", GA_TAKES_NUMBER)                                                   \
  X(greater_equal, ">=", 2, "compare", GA_TAKES_NUMBER)                                            \
  X(is_missing, "is.na", 1, "compare", GA_TAKES_NUMBER)                                            \
  X(is_nan, "is.nan", 1, "compare", GA_TAKES_FLOAT)                                                \
  X(is_finite, "is.finite", 1, "compare", GA_TAKES_FLOAT)                                          \
  X(is_infinite, "is.infinite", 1, "compare", GA_TAKES_FLOAT)                                      \
  X(and, "&", 2, "logic", GA_TAKES_LOGICAL)                                                        \
  X(or, "|", 2, "logic", GA_TAKES_LOGICAL)                                                         \
  X(not, "!", 1, "logic", GA_TAKES_LOGICAL)                                                        \
  X(abs, "abs", 1, "math", GA_TAKES_NUMBER)                                                        \
  X(sign, "sign", 1, "math", GA_TAKES_FLOAT)                                                       \
  X(sqrt, "sqrt", 1, "math", GA_TAKES_FLOAT)                                                       \
  X(floor, "floor", 1, "math", GA_TAKES_FLOAT)                                                     \
  X(ceiling, "ceiling", 1, "math", GA_TAKES_FLOAT)                                                 \
  X(trunc, "trunc", 1, "math", GA_TAKES_FLOAT)                                                     \
  X(round, "round", 1, "math", GA_TAKES_FLOAT)                                                     \
  X(exp, "exp", 1, "math", GA_TAKES_FLOAT)                                                         \
  X(expm1, "expm1", 1, "math", GA_TAKES_FLOAT)                                                     \
  X(log, "log", 1, "math", GA_TAKES_FLOAT)                                                         \
  X(log1p, "log1p", 1, "math", GA_TAKES_FLOAT)                                                     \
  X(log2, "log2", 1, "math", GA_TAKES_FLOAT)                                                       \
  X(log10, "log10", 1, "math", GA_TAKES_FLOAT)                                                     \
  X(cos, "cos", 1, "math", GA_TAKES_FLOAT)                                                         \
  X(sin, "sin", 1, "math", GA_TAKES_FLOAT)                                                         \
  X(tan, "tan", 1, "math", GA_TAKES_FLOAT)                                                         \
  X(cospi, "cospi", 1, "math", GA_TAKES_FLOAT)                                                     \
  X(sinpi, "sinpi", 1, "math", GA_TAKES_FLOAT)                                                     \
  X(tanpi, "tanpi", 1, "math", GA_TAKES_FLOAT)                                                     \
  X(acos, "acos", 1, "math", GA_TAKES_FLOAT)                                                       \
  X(asin, "asin", 1, "math", GA_TAKES_FLOAT)                                                       \
  X(atan, "atan", 1, "math", GA_TAKES_FLOAT)                                                       \
  X(cosh, "cosh", 1, "math", GA_TAKES_FLOAT)                                                       \
  X(sinh, "sinh", 1, "math", GA_TAKES_FLOAT)                                                       \
  X(tanh, "tanh", 1, "math", GA_TAKES_FLOAT)                                                       \
  X(acosh, "acosh", 1, "math", GA_TAKES_FLOAT)                                                     \
  X(asinh, "asinh", 1, "math", GA_TAKES_FLOAT)                                                     \
  X(atanh, "atanh", 1, "math", GA_TAKES_FLOAT)                                                     \
  X(gamma, "gamma", 1, "math", GA_TAKES_FLOAT)                                                     \
  X(lgamma, "lgamma", 1, "math", GA_TAKES_FLOAT)                                                   \
  X(digamma, "digamma", 1, "math", GA_TAKES_FLOAT)                                                 \
  X(trigamma, "trigamma", 1, "math", GA_TAKES_FLOAT)                                               \
  X(round_digits, "round", 2, "math", GA_TAKES_FLOAT)                                              \
  X(signif, "signif", 2, "math", GA_TAKES_FLOAT)                                                   \
  X(log_base, "log", 2, "math", GA_TAKES_FLOAT)                                                    \
  X(select, "ifelse", 3, "logic", GA_TAKES_TEST)                                                   \
  X(pmin, "pmin", 2, "math", GA_TAKES_NUMBER)                                                      \
  X(pmax, "pmax", 2, "math", GA_TAKES_NUMBER)                                                      \
  X(pmin_known, "pmin_known", 2, "math", GA_TAKES_NUMBER)                                          \
  X(pmax_known, "pmax_known", 2, "math", GA_TAKES_NUMBER)                                          \
  GA_DISTRIBUTION_OPS(X, plogis)                                                                   \
  GA_DISTRIBUTION_OPS(X, qlogis)                                                                   \
  GA_DISTRIBUTION_OPS(X, pnorm)                                                                    \
  GA_DISTRIBUTION_OPS(X, qnorm)                                                                    \
  X(dnorm, "dnorm", 3, "math", GA_TAKES_FLOAT)                                                     \
  X(dnorm_log, "dnorm_log", 3, "math", GA_TAKES_FLOAT)                                             \
  X(demand, "demand", 1, "logic", GA_TAKES_LOGICAL)                                                \
  X(check_subscript, "check_subscript", 1, "logic", GA_TAKES_NUMBER)                               \
  X(to_lgl, "to_lgl", 1, "cast", GA_TAKES_NUMBER)                                                  \
  X(to_i32, "to_i32", 1, "cast", GA_TAKES_NUMBER)                                                  \
  X(to_f32, "to_f32", 1, "cast", GA_TAKES_NUMBER)                                                  \
  X(to_f64, "to_f64", 1, "cast", GA_TAKES_NUMBER)                                                  \
  X(to_c64, "to_c64", 1, "cast", GA_TAKES_NUMBER)                                                  \
  X(to_c128, "to_c128", 1, "cast", GA_TAKES_NUMBER)                                                \
  X(check_real, "check_real", 1, "cast", GA_TAKES_COMPLEX)                                         \
  X(spread_missing, "spread_missing", 1, "math", GA_TAKES_COMPLEX)                                 \
  X(real, "Re", 1, "math", GA_TAKES_COMPLEX)                                                       \
  X(imaginary, "Im", 1, "math", GA_TAKES_COMPLEX)                                                  \
  X(argument, "Arg", 1, "math", GA_TAKES_COMPLEX)                                                  \
  X(conjugate, "Conj", 1, "math", GA_TAKES_COMPLEX)

#define GA_IN_BOTH_FLOATS(X, op, arity, flag, cost)                                                \
  X(op, f64, f64, arity, flag, cost)                                                               \
  X(op, f32, f32, arity, flag, cost)

#define GA_IN_NUMBERS(X, op, arity)                                                                \
  GA_IN_BOTH_FLOATS(X, op, arity, GA_FLAG_NONE, 1)                                                 \
  X(op, i32, i32, arity, GA_FLAG_NONE, 1)

#define GA_AS_DISTRIBUTION(X, op, cost)                                                            \
  X(op, f64, f64, 3, GA_FLAG_NAN, cost)                                                            \
  X(op##_upper, f64, f64, 3, GA_FLAG_NAN, cost)                                                    \
  X(op##_log, f64, f64, 3, GA_FLAG_NAN, 64)                                                        \
  X(op##_upper_log, f64, f64, 3, GA_FLAG_NAN, 64)

#define GA_AS_TEST(X, op, arity)                                                                   \
  X(op, f64, lgl, arity, GA_FLAG_NONE, 1)                                                          \
  X(op, f32, lgl, arity, GA_FLAG_NONE, 1)                                                          \
  X(op, i32, lgl, arity, GA_FLAG_NONE, 1)

// X(op, operand dtype, result dtype, operands, flag, cost) for each rule ga_<op>_<operand dtype>.
// The flag is raised where the result is missing and no operand is. The cost is in additions, on
// the CPU. An op with no f32 rule works in f64 and rounds.
#define GA_REAL_PRIMITIVES(X)                                                                      \
  GA_IN_BOTH_FLOATS(X, add, 2, GA_FLAG_NONE, 1)                                                    \
  GA_IN_BOTH_FLOATS(X, subtract, 2, GA_FLAG_NONE, 1)                                               \
  GA_IN_BOTH_FLOATS(X, multiply, 2, GA_FLAG_NONE, 1)                                               \
  GA_IN_BOTH_FLOATS(X, divide, 2, GA_FLAG_NONE, 1)                                                 \
  GA_IN_BOTH_FLOATS(X, negate, 1, GA_FLAG_NONE, 1)                                                 \
  GA_IN_BOTH_FLOATS(X, abs, 1, GA_FLAG_NONE, 1)                                                    \
  GA_IN_BOTH_FLOATS(X, floor, 1, GA_FLAG_NONE, 1)                                                  \
  GA_IN_BOTH_FLOATS(X, ceiling, 1, GA_FLAG_NONE, 1)                                                \
  GA_IN_BOTH_FLOATS(X, trunc, 1, GA_FLAG_NONE, 1)                                                  \
  GA_IN_BOTH_FLOATS(X, round, 1, GA_FLAG_NONE, 1)                                                  \
  GA_IN_BOTH_FLOATS(X, sqrt, 1, GA_FLAG_NAN, 2)                                                    \
  GA_IN_BOTH_FLOATS(X, exp, 1, GA_FLAG_NONE, 4)                                                    \
  GA_IN_BOTH_FLOATS(X, log, 1, GA_FLAG_NAN, 4)                                                     \
  GA_IN_BOTH_FLOATS(X, expm1, 1, GA_FLAG_NONE, 32)                                                 \
  GA_IN_BOTH_FLOATS(X, atan, 1, GA_FLAG_NONE, 32)                                                  \
  GA_IN_BOTH_FLOATS(X, cosh, 1, GA_FLAG_NONE, 32)                                                  \
  GA_IN_BOTH_FLOATS(X, sinh, 1, GA_FLAG_NONE, 32)                                                  \
  GA_IN_BOTH_FLOATS(X, tanh, 1, GA_FLAG_NONE, 6)                                                   \
  GA_IN_BOTH_FLOATS(X, asinh, 1, GA_FLAG_NONE, 32)                                                 \
  GA_IN_BOTH_FLOATS(X, log1p, 1, GA_FLAG_NAN, 6)                                                   \
  GA_IN_BOTH_FLOATS(X, log2, 1, GA_FLAG_NAN, 32)                                                   \
  GA_IN_BOTH_FLOATS(X, log10, 1, GA_FLAG_NAN, 32)                                                  \
  GA_IN_BOTH_FLOATS(X, cos, 1, GA_FLAG_NAN, 32)                                                    \
  GA_IN_BOTH_FLOATS(X, sin, 1, GA_FLAG_NAN, 32)                                                    \
  GA_IN_BOTH_FLOATS(X, tan, 1, GA_FLAG_NAN, 32)                                                    \
  GA_IN_BOTH_FLOATS(X, acos, 1, GA_FLAG_NAN, 32)                                                   \
  GA_IN_BOTH_FLOATS(X, asin, 1, GA_FLAG_NAN, 32)                                                   \
  GA_IN_BOTH_FLOATS(X, acosh, 1, GA_FLAG_NAN, 32)                                                  \
  GA_IN_BOTH_FLOATS(X, atanh, 1, GA_FLAG_NAN, 32)                                                  \
  X(sign, f64, f64, 1, GA_FLAG_NONE, 1)                                                            \
  X(modulo, f64, f64, 2, GA_FLAG_NONE, 16)                                                         \
  X(floor_divide, f64, f64, 2, GA_FLAG_NONE, 16)                                                   \
  X(power, f64, f64, 2, GA_FLAG_NONE, 64)                                                          \
  X(round_digits, f64, f64, 2, GA_FLAG_NONE, 64)                                                   \
  X(signif, f64, f64, 2, GA_FLAG_NONE, 64)                                                         \
  X(lgamma, f64, f64, 1, GA_FLAG_NONE, 64)                                                         \
  X(log_base, f64, f64, 2, GA_FLAG_NAN, 64)                                                        \
  X(cospi, f64, f64, 1, GA_FLAG_NAN, 64)                                                           \
  X(sinpi, f64, f64, 1, GA_FLAG_NAN, 64)                                                           \
  X(tanpi, f64, f64, 1, GA_FLAG_NAN, 64)                                                           \
  X(gamma, f64, f64, 1, GA_FLAG_NAN, 64)                                                           \
  X(digamma, f64, f64, 1, GA_FLAG_NAN, 64)                                                         \
  X(trigamma, f64, f64, 1, GA_FLAG_NAN, 64)                                                        \
  X(add, i32, i32, 2, GA_FLAG_OVERFLOW, 1)                                                         \
  X(subtract, i32, i32, 2, GA_FLAG_OVERFLOW, 1)                                                    \
  X(multiply, i32, i32, 2, GA_FLAG_OVERFLOW, 1)                                                    \
  X(modulo, i32, i32, 2, GA_FLAG_NONE, 2)                                                          \
  X(floor_divide, i32, i32, 2, GA_FLAG_NONE, 2)                                                    \
  X(negate, i32, i32, 1, GA_FLAG_NONE, 1)                                                          \
  X(abs, i32, i32, 1, GA_FLAG_NONE, 1)                                                             \
  GA_AS_TEST(X, equal, 2)                                                                          \
  GA_AS_TEST(X, not_equal, 2)                                                                      \
  GA_AS_TEST(X, less, 2)                                                                           \
  GA_AS_TEST(X, less_equal, 2)                                                                     \
  GA_AS_TEST(X, greater, 2)                                                                        \
  GA_AS_TEST(X, greater_equal, 2)                                                                  \
  GA_AS_TEST(X, is_missing, 1)                                                                     \
  X(is_nan, f64, lgl, 1, GA_FLAG_NONE, 1)                                                          \
  X(is_finite, f64, lgl, 1, GA_FLAG_NONE, 1)                                                       \
  X(is_infinite, f64, lgl, 1, GA_FLAG_NONE, 1)                                                     \
  GA_IN_NUMBERS(X, select, 3)                                                                      \
  X(select, lgl, lgl, 3, GA_FLAG_NONE, 1)                                                          \
  GA_IN_NUMBERS(X, pmin, 2)                                                                        \
  GA_IN_NUMBERS(X, pmax, 2)                                                                        \
  GA_IN_NUMBERS(X, pmin_known, 2)                                                                  \
  GA_IN_NUMBERS(X, pmax_known, 2)                                                                  \
  GA_AS_DISTRIBUTION(X, plogis, 6)                                                                 \
  GA_AS_DISTRIBUTION(X, qlogis, 6)                                                                 \
  GA_AS_DISTRIBUTION(X, pnorm, 32)                                                                 \
  GA_AS_DISTRIBUTION(X, qnorm, 16)                                                                 \
  X(dnorm, f64, f64, 3, GA_FLAG_NAN, 6)                                                            \
  X(dnorm_log, f64, f64, 3, GA_FLAG_NAN, 6)                                                        \
  X(demand, lgl, lgl, 1, GA_FLAG_NA_CONDITION, 1)                                                  \
  X(check_subscript, f64, f64, 1, GA_FLAG_LOW_SUBSCRIPT, 1)                                        \
  X(check_subscript, i32, i32, 1, GA_FLAG_LOW_SUBSCRIPT, 1)                                        \
  X(and, lgl, lgl, 2, GA_FLAG_NONE, 1)                                                             \
  X(or, lgl, lgl, 2, GA_FLAG_NONE, 1)                                                              \
  X(not, lgl, lgl, 1, GA_FLAG_NONE, 1)                                                             \
  X(to_f64, f32, f64, 1, GA_FLAG_NONE, 1)                                                          \
  X(to_f64, i32, f64, 1, GA_FLAG_NONE, 1)                                                          \
  X(to_f32, f64, f32, 1, GA_FLAG_NONE, 1)                                                          \
  X(to_f32, i32, f32, 1, GA_FLAG_NONE, 1)                                                          \
  X(to_i32, f64, i32, 1, GA_FLAG_COERCION, 1)                                                      \
  X(to_i32, f32, i32, 1, GA_FLAG_COERCION, 1)                                                      \
  X(to_lgl, f64, lgl, 1, GA_FLAG_NONE, 1)                                                          \
  X(to_lgl, f32, lgl, 1, GA_FLAG_NONE, 1)                                                          \
  X(to_lgl, i32, lgl, 1, GA_FLAG_NONE, 1)

// c64 works in c128 and rounds. An op with no row here is left to base R for complex numbers.
#define GA_COMPLEX_PRIMITIVES(X)                                                                   \
  X(add, c128, c128, 2, GA_FLAG_NONE, 1)                                                           \
  X(subtract, c128, c128, 2, GA_FLAG_NONE, 1)                                                      \
  X(multiply, c128, c128, 2, GA_FLAG_NONE, 4)                                                      \
  X(divide, c128, c128, 2, GA_FLAG_NONE, 16)                                                       \
  X(power, c128, c128, 2, GA_FLAG_NONE, 64)                                                        \
  X(negate, c128, c128, 1, GA_FLAG_NONE, 1)                                                        \
  X(conjugate, c128, c128, 1, GA_FLAG_NONE, 1)                                                     \
  X(spread_missing, c128, c128, 1, GA_FLAG_NONE, 1)                                                \
  X(sqrt, c128, c128, 1, GA_FLAG_NONE, 16)                                                         \
  X(exp, c128, c128, 1, GA_FLAG_NAN, 64)                                                           \
  X(log, c128, c128, 1, GA_FLAG_NONE, 64)                                                          \
  X(real, c128, f64, 1, GA_FLAG_NONE, 1)                                                           \
  X(imaginary, c128, f64, 1, GA_FLAG_NONE, 1)                                                      \
  X(abs, c128, f64, 1, GA_FLAG_NONE, 6)                                                            \
  X(argument, c128, f64, 1, GA_FLAG_NONE, 32)                                                      \
  X(equal, c128, lgl, 2, GA_FLAG_NONE, 2)                                                          \
  X(not_equal, c128, lgl, 2, GA_FLAG_NONE, 2)                                                      \
  X(is_missing, c128, lgl, 1, GA_FLAG_NONE, 1)                                                     \
  X(is_nan, c128, lgl, 1, GA_FLAG_NONE, 1)                                                         \
  X(is_finite, c128, lgl, 1, GA_FLAG_NONE, 1)                                                      \
  X(is_infinite, c128, lgl, 1, GA_FLAG_NONE, 1)                                                    \
  X(to_lgl, c128, lgl, 1, GA_FLAG_NONE, 1)                                                         \
  X(to_f64, c128, f64, 1, GA_FLAG_NONE, 1)                                                         \
  X(to_c64, c128, c64, 1, GA_FLAG_NONE, 1)                                                         \
  X(check_real, c128, f64, 1, GA_FLAG_IMAGINARY, 1)                                                \
  X(to_c128, c64, c128, 1, GA_FLAG_NONE, 1)                                                        \
  X(to_c128, f64, c128, 1, GA_FLAG_NONE, 1)

#define GA_PRIMITIVES(X) GA_REAL_PRIMITIVES(X) GA_COMPLEX_PRIMITIVES(X)

// clang-format on

#endif
