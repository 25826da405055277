"""Computes R's distributions to 60 digits, by mpmath, for tools/distribution_errors.R.

A line of input is "FUNCTION UPPER LOGS GUESS NUMBER...", with the numbers in hexadecimal. A quantile
is searched for from GUESS. The line of output is the nearest double.
"""

import sys
from typing import Callable

import mpmath as mp
from mpmath import mpf

mp.mp.dps = 60
SMALL = mpf(10) ** -45

# The lower and the upper.
Tails = tuple[mpf, mpf]


def continued_fraction(numerator: Callable[[int], mpf], denominator: Callable[[int], mpf]) -> mpf:
    value = denominator(0)
    c, d = value, mpf(0)
    for k in range(1, 10**6):
        d = 1 / (denominator(k) + numerator(k) * d)
        c = denominator(k) + numerator(k) / c
        value *= c * d
        if abs(c * d - 1) < SMALL:
            return value
    raise ArithmeticError("the continued fraction did not converge")


def gamma_kernel(x: mpf, a: mpf) -> mpf:
    return mp.exp(a * mp.log(x) - x - mp.loggamma(a))


def gamma_tails(x: mpf, a: mpf) -> Tails:
    if x < a + 1 + 3 * mp.sqrt(a):
        lower = gamma_kernel(x, a) / a * mp.hyp1f1(1, a + 1, x, maxterms=10**7)
        return lower, 1 - lower
    fraction = continued_fraction(lambda k: k * (a - k), lambda k: x + 1 - a + 2 * k)
    upper = gamma_kernel(x, a) / fraction
    return 1 - upper, upper


def beta_kernel(x: mpf, y: mpf, a: mpf, b: mpf) -> mpf:
    return x**a * y**b / mp.beta(a, b)


def beta_tails(x: mpf, y: mpf, a: mpf, b: mpf) -> Tails:
    if x > (a + 1) / (a + b + 2):
        return beta_tails(y, x, b, a)[::-1]

    def numerator(k: int) -> mpf:
        m = k // 2
        top = -(a + m) * (a + b + m) if k % 2 else m * (b - m)
        return top * x / ((a + k - 1) * (a + k))

    lower = beta_kernel(x, y, a, b) / a / continued_fraction(numerator, lambda k: mpf(1))
    return lower, 1 - lower


def symmetric(x: mpf, far: mpf) -> Tails:
    return (far, 1 - far) if x < 0 else (1 - far, far)


def of_log_upper(log_upper: mpf) -> Tails:
    return -mp.expm1(log_upper), mp.exp(log_upper)


def t_point(x: mpf, df: mpf) -> tuple[mpf, mpf, mpf, mpf]:
    return df / (df + x * x), x * x / (df + x * x), df / 2, mpf(0.5)


def f_point(x: mpf, m: mpf, n: mpf) -> tuple[mpf, mpf, mpf, mpf]:
    return m * x / (m * x + n), n / (m * x + n), m / 2, n / 2


def hyper_mass(x: mpf, m: mpf, n: mpf, k: mpf) -> mpf:
    return mp.binomial(m, x) * mp.binomial(n, k - x) / mp.binomial(m + n, k)


def hyper_tails(x: mpf, m: mpf, n: mpf, k: mpf) -> Tails:
    if x + 0.5 > k * m / (m + n):
        return hyper_lower(k - x - 1, n, m, k)[::-1]
    return hyper_lower(x, m, n, k)


def hyper_lower(x: mpf, m: mpf, n: mpf, k: mpf) -> Tails:
    total, term = mpf(0), hyper_mass(x, m, n, k)
    while term > SMALL * total:
        total += term
        term *= x * (n - k + x) / ((m - x + 1) * (k - x + 1))
        x -= 1
    return total, 1 - total


def nbinom_mass(x: mpf, n: mpf, p: mpf) -> mpf:
    return mp.binomial(x + n - 1, x) * p**n * (1 - p) ** x


def nbinom_tails(x: mpf, n: mpf, p: mpf) -> Tails:
    return beta_tails(p, 1 - p, n, x + 1)


# The density and the tails of each family.
CONTINUOUS: dict[str, tuple[Callable[..., mpf], Callable[..., Tails]]] = {
    "beta": (
        lambda x, a, b: beta_kernel(x, 1 - x, a, b) / (x * (1 - x)),
        lambda x, a, b: beta_tails(x, 1 - x, a, b),
    ),
    "cauchy": (
        lambda x, m, s: s / mp.pi / (s * s + (x - m) ** 2),
        lambda x, m, s: symmetric(x - m, mp.atan2(s, abs(x - m)) / mp.pi),
    ),
    "chisq": (lambda x, n: gamma_kernel(x / 2, n / 2) / x, lambda x, n: gamma_tails(x / 2, n / 2)),
    "exp": (lambda x, r: r * mp.exp(-r * x), lambda x, r: of_log_upper(-r * x)),
    "f": (
        lambda x, m, n: beta_kernel(*f_point(x, m, n)) / x,
        lambda x, m, n: beta_tails(*f_point(x, m, n)),
    ),
    "gamma": (lambda x, a, s: gamma_kernel(x / s, a) / x, lambda x, a, s: gamma_tails(x / s, a)),
    "lnorm": (
        lambda x, m, s: mp.npdf(mp.log(x), m, s) / x,
        lambda x, m, s: (mp.ncdf(mp.log(x), m, s), mp.ncdf(-mp.log(x), -m, s)),
    ),
    "logis": (
        lambda x, m, s: mp.sech((x - m) / s / 2) ** 2 / (4 * s),
        lambda x, m, s: symmetric(x - m, 1 / (1 + mp.exp(abs(x - m) / s))),
    ),
    "norm": (mp.npdf, lambda x, m, s: (mp.ncdf(x, m, s), mp.ncdf(-x, -m, s))),
    "t": (
        lambda x, n: beta_kernel(*t_point(x, n)) / abs(x),
        lambda x, n: symmetric(x, beta_tails(*t_point(x, n))[0] / 2),
    ),
    "unif": (lambda x, a, b: 1 / (b - a), lambda x, a, b: ((x - a) / (b - a), (b - x) / (b - a))),
    "weibull": (
        lambda x, k, s: k / x * (x / s) ** k * mp.exp(-((x / s) ** k)),
        lambda x, k, s: of_log_upper(-((x / s) ** k)),
    ),
}
DISCRETE: dict[str, tuple[Callable[..., mpf], Callable[..., Tails]]] = {
    "binom": (
        lambda x, n, p: mp.binomial(n, x) * p**x * (1 - p) ** (n - x),
        lambda x, n, p: beta_tails(1 - p, p, n - x, x + 1) if x < n else (mpf(1), mpf(0)),
    ),
    "geom": (lambda x, p: p * (1 - p) ** x, lambda x, p: of_log_upper((x + 1) * mp.log1p(-p))),
    "hyper": (hyper_mass, hyper_tails),
    "nbinom": (nbinom_mass, nbinom_tails),
    "nbinom_mu": (
        lambda x, n, mu: nbinom_mass(x, n, n / (n + mu)),
        lambda x, n, mu: nbinom_tails(x, n, n / (n + mu)),
    ),
    "pois": (
        lambda x, m: gamma_kernel(m, x + 1) / m,
        lambda x, m: gamma_tails(m, x + 1)[::-1],
    ),
}
SPECIAL: dict[str, Callable[..., mpf]] = {
    "besselI": lambda x, nu: mp.besseli(nu, x),
    "besselK": lambda x, nu: mp.besselk(nu, x),
    "beta": mp.beta,
    "lbeta": lambda a, b: mp.log(mp.beta(a, b)),
    "choose": mp.binomial,
    "lchoose": lambda n, k: mp.log(mp.binomial(n, k)),
    "atan2": mp.atan2,
}


def continuous_quantile(family: str, p: mpf, upper: bool, x: mpf, rest: list[mpf]) -> mpf:
    density, tails = CONTINUOUS[family]
    # One of Newton's steps doubles the guess's digits. Next to 1 there is no room for it.
    if family == "beta" and x > 1 - 1e-6:
        near = mp.findroot(
            lambda u: mp.log(beta_tails(1 - mp.exp(u), mp.exp(u), *rest)[upper] / p),
            [mp.log(max(1 - x, mpf(2) ** -54)) - shift for shift in (0, 1e-3)],
            tol=1e-30,
            verify=False,
        )
        return 1 - mp.exp(near)
    return x - (tails(x, *rest)[upper] - p) / density(x, *rest) * (-1 if upper else 1)


def discrete_quantile(family: str, p: mpf, upper: bool, x: mpf, rest: list[mpf]) -> mpf:
    def reaches(count: mpf) -> bool:
        tail = DISCRETE[family][1](count, *rest)[upper]
        return tail <= p if upper else tail >= p

    while not reaches(x):
        x += 1
    while x > 0 and reaches(x - 1):
        x -= 1
    return x


def answer(name: str, upper: bool, logs: bool, guess: mpf, first: mpf, *rest: mpf) -> mpf:
    if name in SPECIAL:
        return SPECIAL[name](first, *rest)
    kind, family = name[0], name[1:]
    if kind == "q":
        search = continuous_quantile if family in CONTINUOUS else discrete_quantile
        return search(family, mp.exp(first) if logs else first, upper, guess, list(rest))
    density, tails = (CONTINUOUS | DISCRETE)[family]
    value = density(first, *rest) if kind == "d" else tails(first, *rest)[upper]
    return mp.log(value) if logs else value


if __name__ == "__main__":
    for line in sys.stdin:
        function, is_upper, is_log, *words = line.split()
        numbers = [mpf(float.fromhex(word)) for word in words]
        print(float(answer(function, is_upper == "TRUE", is_log == "TRUE", *numbers)).hex())
