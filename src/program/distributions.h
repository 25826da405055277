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
#ifndef GA_PROGRAM_DISTRIBUTIONS_H
#define GA_PROGRAM_DISTRIBUTIONS_H

// clang-format off

#define GA_DISTRIBUTIONS(D, X)                                                                     \
  D(X, dnorm, normal, 3, DENSITY, log, 2, 6, GA_BY_FAMILY)                                         \
  D(X, pnorm, normal, 3, TAILS, none, 0, 12, GA_BY_FAMILY)                                         \
  D(X, qnorm, normal, 3, TAILS, none, 0, 16, GA_BY_FAMILY)                                         \
  D(X, dlogis, logistic, 3, DENSITY, log, 2, 12, GA_BY_FAMILY)                                     \
  D(X, plogis, logistic, 3, TAILS, none, 0, 6, GA_BY_FAMILY)                                       \
  D(X, qlogis, logistic, 3, TAILS, none, 0, 6, GA_BY_FAMILY)                                       \
  D(X, dlnorm, normal, 3, DENSITY, log, 2, 16, GA_BY_FAMILY)                                       \
  D(X, plnorm, normal, 3, TAILS, none, 0, 16, GA_BY_FAMILY)                                        \
  D(X, qlnorm, normal, 3, TAILS, none, 0, 16, GA_BY_FAMILY)                                        \
  D(X, dcauchy, cauchy, 3, DENSITY, log, 2, 16, GA_BY_FAMILY)                                      \
  D(X, pcauchy, cauchy, 3, TAILS, none, 0, 16, GA_BY_FAMILY)                                       \
  D(X, qcauchy, cauchy, 3, TAILS, none, 0, 16, GA_BY_FAMILY)                                       \
  D(X, dunif, uniform, 3, DENSITY, none, 0, 16, GA_BY_FAMILY)                                      \
  D(X, punif, uniform, 3, TAILS, none, 0, 16, GA_BY_FAMILY)                                        \
  D(X, qunif, uniform, 3, TAILS, none, 0, 16, GA_BY_FAMILY)                                        \
  D(X, dexp, exponential, 2, DENSITY, log, 1, 16, GA_BY_FAMILY)                                    \
  D(X, pexp, exponential, 2, TAILS, none, 0, 16, GA_BY_FAMILY)                                     \
  D(X, qexp, exponential, 2, TAILS, none, 0, 16, GA_BY_FAMILY)                                     \
  D(X, dweibull, exponential, 3, DENSITY, weibull, 1, 16, GA_BY_FAMILY)                            \
  D(X, pweibull, exponential, 3, TAILS, none, 0, 16, GA_BY_FAMILY)                                 \
  D(X, qweibull, exponential, 3, TAILS, none, 0, 16, GA_BY_FAMILY)                                 \
  D(X, dgeom, exponential, 2, DENSITY, geom, 1, 16, GA_BY_FAMILY)                                  \
  D(X, pgeom, exponential, 2, TAILS, geom, 1, 16, GA_BY_FAMILY)                                    \
  D(X, qgeom, exponential, 2, TAILS, geom, 1, 16, GA_BY_FAMILY)                                    \
  D(X, dgamma, gamma, 3, DENSITY, gamma, 1, 32, GA_BY_FAMILY)                                      \
  D(X, pgamma, gamma, 3, SCALAR, gamma, 1, 200, GA_BY_FAMILY)                                      \
  D(X, qgamma, gamma, 3, SCALAR, gamma, 1, 800, GA_BY_FAMILY)                                      \
  D(X, dchisq, gamma, 2, DENSITY, chisq, 1, 32, GA_BY_FAMILY)                                      \
  D(X, pchisq, gamma, 2, SCALAR, chisq, 1, 200, GA_BY_FAMILY)                                      \
  D(X, qchisq, gamma, 2, SCALAR, chisq, 1, 800, GA_BY_FAMILY)                                      \
  D(X, dbeta, beta, 3, DENSITY, beta, 1, 32, GA_BY_FAMILY)                                         \
  D(X, pbeta, beta, 3, QUICK, beta, 1, 200, GA_BY_FAMILY)                                          \
  D(X, qbeta, beta, 3, SCALAR, beta, 1, 800, GA_BY_FAMILY)                                         \
  D(X, df, beta, 3, DENSITY, f, 1, 32, GA_BY_FAMILY)                                               \
  D(X, pf, beta, 3, SCALAR, f, 1, 200, GA_BY_FAMILY)                                               \
  D(X, qf, beta, 3, SCALAR, f, 1, 800, GA_BY_FAMILY)                                               \
  D(X, dt, student, 2, DENSITY, t, 1, 32, GA_BY_FAMILY)                                            \
  D(X, pt, student, 2, QUICK, t, 1, 200, GA_BY_FAMILY)                                             \
  D(X, qt, student, 2, SCALAR, t, 1, 800, GA_BY_FAMILY)                                            \
  D(X, dpois, poisson, 2, DENSITY, none, 0, 32, GA_BY_FAMILY)                                      \
  D(X, ppois, poisson, 2, SCALAR, none, 0, 200, GA_BY_FAMILY)                                      \
  D(X, qpois, poisson, 2, SCALAR, none, 0, 800, GA_BY_FAMILY)                                      \
  D(X, dbinom, binomial, 3, DENSITY, binom, 1, 32, GA_BY_FAMILY)                                   \
  D(X, pbinom, binomial, 3, QUICK, none, 0, 200, GA_BY_FAMILY)                                     \
  D(X, qbinom, binomial, 3, SCALAR, none, 0, 800, GA_BY_FAMILY)                                    \
  D(X, dnbinom, negative_binomial, 3, DENSITY, nbinom, 1, 32, GA_BY_FAMILY)                        \
  D(X, pnbinom, negative_binomial, 3, SCALAR, none, 0, 200, GA_BY_FAMILY)                          \
  D(X, qnbinom, negative_binomial, 3, SCALAR, none, 0, 800, GA_BY_FAMILY)                          \
  D(X, dnbinom_mu, negative_binomial, 3, DENSITY, nbinom, 1, 32, GA_BY_FAMILY)                     \
  D(X, pnbinom_mu, negative_binomial, 3, SCALAR, none, 0, 200, GA_BY_FAMILY)                       \
  D(X, qnbinom_mu, negative_binomial, 3, SCALAR, none, 0, 800, GA_BY_FAMILY)                       \
  D(X, dhyper, hypergeometric, 4, DENSITY, hyper, 1, 32, GA_BY_FAMILY)                             \
  D(X, phyper, hypergeometric, 4, SCALAR, hyper, 1, 200, GA_BY_FAMILY)                             \
  D(X, qhyper, hypergeometric, 4, SCALAR, hyper, 1, 800, GA_BY_FAMILY)                             \
  D(X, beta, choose, 2, DENSITY, none, 0, 32, GA_BY_FAMILY)                                        \
  D(X, choose, choose, 2, SCALAR, none, 0, 64, GA_BY_FAMILY)                                       \
  D(X, besselI, bessel, 2, SCALAR, none, 0, 200, GA_BY_FAMILY)                                     \
  D(X, besselK, bessel, 2, QUICK, none, 0, 200, GA_BY_FAMILY)                                      \
  D(X, draw_gamma, draws, 2, DRAW, none, 0, 32, GA_NO_DERIVATIVE)                                  \
  D(X, draw_poisson, draws, 2, DRAW, none, 0, 32, GA_NO_DERIVATIVE)                                \
  D(X, draw_binomial, draws, 2, DRAW, none, 0, 32, GA_NO_DERIVATIVE)

// P(X, name, operands). The rule is ga_prepare_<name>_f64.
#define GA_PREPARATIONS(P, X)                                                                      \
  P(X, log, 1) P(X, weibull, 2) P(X, geom, 1) P(X, gamma, 1) P(X, chisq, 1) P(X, beta, 2)          \
  P(X, f, 2) P(X, t, 1) P(X, binom, 1) P(X, nbinom, 1) P(X, hyper, 3)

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
