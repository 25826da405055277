// The distributions' part of the table of primitives, with the special functions that share their
// methods.
//
// D(X, op, header, numbers, how, preparation, its first operand, cost, derivative)
//
// The op is named for R's function. Its operands are the function's numbers, and then a mode: see
// ga_mode_of(). Its rule is ga_<op>, in that header of src/shared/distributions, which only the
// kernels that use it include. The rules work in double precision.
//
// A preparation is the part of the work that depends only on some of the parameters. It is a node
// of its own, so it is done once if those are single numbers.
//
// `how` says what the CPU can do with the rule:
//   DENSITY, TAILS  vectorise it, for each of its two or four modes
//   SCALAR          call it for each element, since it iterates
//   QUICK           the same, but only where ga_quick_<op>, which it vectorises, gave NaN
//   DRAW            vectorise its attempts. It takes a key in place of the mode.
//
// A derivative may also use the mode's `upper` and `logs`.
#ifndef GA_PROGRAM_DISTRIBUTIONS_H
#define GA_PROGRAM_DISTRIBUTIONS_H

// clang-format off

#define GA_DISTRIBUTIONS(D, X)                                                                     \
  D(X, dnorm, normal, 3, DENSITY, log, 2, 6, GA_NORMAL_SCORES)                                     \
  D(X, pnorm, normal, 3, TAILS, none, 0, 12, GA_OF_PROBABILITY("dnorm"))                           \
  D(X, qnorm, normal, 3, TAILS, none, 0, 16, GA_OF_QUANTILE("dnorm"))                              \
  D(X, dlogis, logistic, 3, DENSITY, log, 2, 12, GA_UNSTATED)                                      \
  D(X, plogis, logistic, 3, TAILS, none, 0, 6, GA_OF_PROBABILITY("dlogis"))                        \
  D(X, qlogis, logistic, 3, TAILS, none, 0, 6, GA_OF_QUANTILE("dlogis"))                           \
  D(X, dlnorm, normal, 3, DENSITY, log, 2, 16, GA_UNSTATED)                                        \
  D(X, plnorm, normal, 3, TAILS, none, 0, 16, GA_UNSTATED)                                         \
  D(X, qlnorm, normal, 3, TAILS, none, 0, 16, GA_UNSTATED)                                         \
  D(X, dcauchy, cauchy, 3, DENSITY, log, 2, 16, GA_UNSTATED)                                       \
  D(X, pcauchy, cauchy, 3, TAILS, none, 0, 16, GA_UNSTATED)                                        \
  D(X, qcauchy, cauchy, 3, TAILS, none, 0, 16, GA_UNSTATED)                                        \
  D(X, dunif, uniform, 3, DENSITY, none, 0, 16, GA_UNSTATED)                                       \
  D(X, punif, uniform, 3, TAILS, none, 0, 16, GA_UNSTATED)                                         \
  D(X, qunif, uniform, 3, TAILS, none, 0, 16, GA_UNSTATED)                                         \
  D(X, dexp, exponential, 2, DENSITY, log, 1, 16, GA_UNSTATED)                                     \
  D(X, pexp, exponential, 2, TAILS, none, 0, 16, GA_UNSTATED)                                      \
  D(X, qexp, exponential, 2, TAILS, none, 0, 16, GA_UNSTATED)                                      \
  D(X, dweibull, exponential, 3, DENSITY, weibull, 1, 16, GA_UNSTATED)                             \
  D(X, pweibull, exponential, 3, TAILS, none, 0, 16, GA_UNSTATED)                                  \
  D(X, qweibull, exponential, 3, TAILS, none, 0, 16, GA_UNSTATED)                                  \
  D(X, dgeom, exponential, 2, DENSITY, geom, 1, 16, GA_UNSTATED)                                   \
  D(X, pgeom, exponential, 2, TAILS, geom, 1, 16, GA_UNSTATED)                                     \
  D(X, qgeom, exponential, 2, TAILS, geom, 1, 16, GA_UNSTATED)                                     \
  D(X, dgamma, gamma, 3, DENSITY, gamma, 1, 32, GA_UNSTATED)                                       \
  D(X, pgamma, gamma, 3, SCALAR, gamma, 1, 200, GA_UNSTATED)                                       \
  D(X, qgamma, gamma, 3, SCALAR, gamma, 1, 800, GA_UNSTATED)                                       \
  D(X, dchisq, gamma, 2, DENSITY, chisq, 1, 32, GA_UNSTATED)                                       \
  D(X, pchisq, gamma, 2, SCALAR, chisq, 1, 200, GA_UNSTATED)                                       \
  D(X, qchisq, gamma, 2, SCALAR, chisq, 1, 800, GA_UNSTATED)                                       \
  D(X, dbeta, beta, 3, DENSITY, beta, 1, 32, GA_UNSTATED)                                          \
  D(X, pbeta, beta, 3, QUICK, beta, 1, 200, GA_UNSTATED)                                           \
  D(X, qbeta, beta, 3, SCALAR, beta, 1, 800, GA_UNSTATED)                                          \
  D(X, df, beta, 3, DENSITY, f, 1, 32, GA_UNSTATED)                                                \
  D(X, pf, beta, 3, SCALAR, f, 1, 200, GA_UNSTATED)                                                \
  D(X, qf, beta, 3, SCALAR, f, 1, 800, GA_UNSTATED)                                                \
  D(X, dt, student, 2, DENSITY, t, 1, 32, GA_UNSTATED)                                             \
  D(X, pt, student, 2, QUICK, t, 1, 200, GA_UNSTATED)                                              \
  D(X, qt, student, 2, SCALAR, t, 1, 800, GA_UNSTATED)                                             \
  D(X, dpois, poisson, 2, DENSITY, none, 0, 32, GA_UNSTATED)                                       \
  D(X, ppois, poisson, 2, SCALAR, none, 0, 200, GA_UNSTATED)                                       \
  D(X, qpois, poisson, 2, SCALAR, none, 0, 800, GA_UNSTATED)                                       \
  D(X, dbinom, binomial, 3, DENSITY, binom, 1, 32, GA_UNSTATED)                                    \
  D(X, pbinom, binomial, 3, QUICK, none, 0, 200, GA_UNSTATED)                                      \
  D(X, qbinom, binomial, 3, SCALAR, none, 0, 800, GA_UNSTATED)                                     \
  D(X, dnbinom, negative_binomial, 3, DENSITY, nbinom, 1, 32, GA_UNSTATED)                         \
  D(X, pnbinom, negative_binomial, 3, SCALAR, none, 0, 200, GA_UNSTATED)                           \
  D(X, qnbinom, negative_binomial, 3, SCALAR, none, 0, 800, GA_UNSTATED)                           \
  D(X, dnbinom_mu, negative_binomial, 3, DENSITY, nbinom, 1, 32, GA_UNSTATED)                      \
  D(X, pnbinom_mu, negative_binomial, 3, SCALAR, none, 0, 200, GA_UNSTATED)                        \
  D(X, qnbinom_mu, negative_binomial, 3, SCALAR, none, 0, 800, GA_UNSTATED)                        \
  D(X, dhyper, hypergeometric, 4, DENSITY, hyper, 1, 32, GA_UNSTATED)                              \
  D(X, phyper, hypergeometric, 4, SCALAR, hyper, 1, 200, GA_UNSTATED)                              \
  D(X, qhyper, hypergeometric, 4, SCALAR, hyper, 1, 800, GA_UNSTATED)                              \
  D(X, beta, choose, 2, DENSITY, none, 0, 32, GA_UNSTATED)                                         \
  D(X, choose, choose, 2, SCALAR, none, 0, 64, GA_UNSTATED)                                        \
  D(X, besselI, bessel, 2, SCALAR, none, 0, 200, GA_UNSTATED)                                      \
  D(X, besselK, bessel, 2, QUICK, none, 0, 200, GA_UNSTATED)                                       \
  D(X, draw_gamma, draws, 2, DRAW, none, 0, 32, GA_NO_DERIVATIVE)                                  \
  D(X, draw_poisson, draws, 2, DRAW, none, 0, 32, GA_NO_DERIVATIVE)                                \
  D(X, draw_binomial, draws, 2, DRAW, none, 0, 32, GA_NO_DERIVATIVE)

// P(X, name, operands). The rule is ga_prepare_<name>_f64.
#define GA_PREPARATIONS(P, X)                                                                      \
  P(X, log, 1) P(X, weibull, 2) P(X, geom, 1) P(X, gamma, 1) P(X, chisq, 1) P(X, beta, 2)          \
  P(X, f, 2) P(X, t, 1) P(X, binom, 1) P(X, nbinom, 1) P(X, hyper, 3)

// ---- Shorthand for the table ----

// It has a derivative, which the table does not give.
#define GA_UNSTATED "unstated"

#define GA_NORMAL_SCORES                                                                           \
  "g * v^(1 - logs) * (y - x) / z^2; g * v^(1 - logs) * (x - y) / z^2; "                           \
  "g * v^(1 - logs) * ((x - y)^2 / z^3 - 1 / z)"

// For a family with the location `y` and the scale `z`.
#define GA_SLOPE(density) "g * (1 - 2 * upper) * exp(" density "(x, y, z, log = TRUE) - v * logs)"
#define GA_OF_PROBABILITY(density)                                                                 \
  GA_SLOPE(density) "; -" GA_SLOPE(density) "; " GA_SLOPE(density) " * (y - x) / z"
#define GA_OF_QUANTILE(density)                                                                    \
  "g * (1 - 2 * upper) * exp(x * logs - " density "(v, y, z, log = TRUE)); g; g * (v - y) / z"

// ---- As rows of the table of primitives ----

#define GA_DISTRIBUTION_ROWS(X)                                                                    \
  GA_DISTRIBUTIONS(GA_DISTRIBUTION_ROW, X) GA_PREPARATIONS(GA_PREPARATION_ROW, X)
#define GA_DISTRIBUTION_ROW(X, op, header, numbers, how, preparation, first, cost, derivative)     \
  X(op, #op, (numbers) + 1, GA_MATH, GA_TAKES_DOUBLE, derivative, GA_RAISES_##how(cost))
#define GA_PREPARATION_ROW(X, name, operands)                                                      \
  X(prepare_##name, "prepare_" #name, operands, GA_MATH, GA_TAKES_FLOAT, GA_NO_DERIVATIVE,         \
    GA_SAME(f64, NONE, 8))

#define GA_RAISES_DENSITY(cost) GA_SAME(f64, DISTRIBUTION, cost)
#define GA_RAISES_TAILS(cost) GA_SAME(f64, DISTRIBUTION, cost)
#define GA_RAISES_SCALAR(cost) GA_SAME(f64, DISTRIBUTION, cost)
#define GA_RAISES_QUICK(cost) GA_SAME(f64, DISTRIBUTION, cost)
#define GA_RAISES_DRAW(cost) GA_SAME(f64, NONE, cost)

// The arguments of a rule, from the operands' `i`th elements.
#define GA_NUMBERS_1(at, i) (at)[0][i]
#define GA_NUMBERS_2(at, i) GA_NUMBERS_1(at, i), (at)[1][i]
#define GA_NUMBERS_3(at, i) GA_NUMBERS_2(at, i), (at)[2][i]
#define GA_NUMBERS_4(at, i) GA_NUMBERS_3(at, i), (at)[3][i]

// clang-format on

#endif
