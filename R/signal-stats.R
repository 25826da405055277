# What stats::filter() and convolve() mean in the scope of a lent function. Whatever the device
# would not answer as they do, bad arguments included, is left to them.

signal_names <- c("filter", "convolve")

scope_signals <- function() {
  closure <- function(name, operands, version) {
    test <- mask_test(mask_row("stats", operands, NULL))
    guarded(original_of(name), test, version, call("::", quote(stats), as.name(name)))
  }
  list(
    filter = closure("filter", "x", quote(
      .gpuarray$filter_series(x, filter, match.arg(method), sides, circular, init, missing(init))
    )),
    convolve = closure(
      "convolve", c("x", "y"), quote(.gpuarray$convolve_series(x, y, conj, match.arg(type)))
    )
  )
}

#' @param x,filter,method,sides,circular,init As for `stats::filter()`.
#' @param from_rest Logical scalar: whether `init` was left out.
#' @return A time series on the host, with a route.
#' @noRd
filter_series <- function(x, filter, method, sides, circular, init, from_rest) {
  values <- if (!is_tracked(list(x, filter, init)) && is_plain_series(x)) {
    taps <- as.double(gpu_read(filter))
    if (length(taps) == 0L || !all(is.finite(taps))) {
      NULL
    } else if (method == "convolution") {
      moving_sums(as_float(x), taps, sides, circular)
    } else if (from_rest) {
      autoregression(as_float(x), taps, base::matrix(0, length(taps)))
    } else {
      autoregression(as_float(x), taps, gpu_read(init))
    }
  }
  if (is.null(values)) {
    arguments <- base::c(list(x, filter, method, sides, circular), if (!from_rest) list(init))
    return(call_on_host("filter", stats::filter, arguments, topenv()))
  }
  # The class of several series depends on R's version.
  class <- class(stats::filter(base::matrix(0, 1L, min(NCOL(x), 2L)), 1))
  route <- attr(values, "gpu_fallback")
  attributes(values) <- list(dim = dim(x), tsp = c(1, NROW(x), 1), class = class)
  attr(values, "gpu_fallback") <- route
  values
}

#' @param x Any object.
#' @noRd
is_plain_series <- function(x) {
  stays_resident(x) && !is.complex(x) && length(dim(x)) %in% c(0L, 2L)
}

#' @param x A GPUArray with a route.
#' @return Its values on the host, with that route.
#' @noRd
read_with_route <- function(x) {
  structure(gpu_read(x), gpu_fallback = attr(x, "gpu_fallback"))
}

#' The sums are direct, and in R's order, so that zeros and signs are as R gives them
#' @inheritParams filter_series
#' @param taps Finite doubles.
#' @return A flat host vector with a route, or `NULL`.
#' @noRd
moving_sums <- function(x, taps, sides, circular) {
  n <- NROW(x)
  count <- length(taps)
  if (count > n || !is_count(sides, 1) || sides > 2 || !is_flag(circular)) {
    return(NULL)
  }
  ahead <- if (sides == 2) count %/% 2 else 0
  behind <- count - 1 - ahead
  if (circular) {
    x <- as_columns(x)[c(n - behind + seq_len(behind), seq_len(n), seq_len(ahead)), , drop = FALSE]
  }
  sizes <- c(NROW(x), NCOL(x), count, 1, if (circular) count - 1 else ahead, 0, n, NCOL(x), 1)
  values <- read_with_route(.Call(C_convolve_planes, x, taps, sizes, TRUE))
  if (anyNA(values)) {
    # R gives NA for a window with NA or NaN, and NaN where infinities cancel.
    if (gpu_read(any(is.infinite(x)))) {
      return(NULL)
    }
    values[is.na(values)] <- NA
  }
  if (!circular) {
    edges <- c(seq_len(behind), n + 1 - seq_len(ahead))
    values[edges + rep((seq_len(NCOL(x)) - 1) * n, each = count - 1)] <- NA
  }
  values
}

#' @inheritParams moving_sums
#' @param init Host data: the outputs before the first, latest first.
#' @return As for `moving_sums()`.
#' @noRd
autoregression <- function(x, taps, init) {
  order <- length(taps)
  fits <- is.numeric(init) && NROW(init) == order && length(dim(init)) <= 2L &&
    NCOL(init) == NCOL(x) || identical(init, base::matrix(0, order))
  if (!fits || order > most_filter_states) {
    return(NULL)
  }
  init <- base::matrix(as.double(init), order, NCOL(x))
  start <- init * 0
  for (k in seq_len(order)[any(init != 0, na.rm = TRUE)]) {
    start[k, ] <- base::colSums(init[seq_len(order - k + 1L), , drop = FALSE] * taps[k:order])
  }
  sections <- base::matrix(c(1, numeric(order), 1, -taps))
  sizes <- list(length = NROW(x), channels = NCOL(x), pad = 0)
  values <- .Call(C_recurse, x, sections, start, sizes)
  # R has rules of its own for NA and infinities, any of which shows in the last outputs.
  if (is_all_finite(values[seq_len(NCOL(x)) * as.double(NROW(x))])) read_with_route(values)
}

#' @param x,y,conj,type As for `stats::convolve()`.
#' @noRd
convolve_series <- function(x, y, conj, type) {
  is_linear <- type == "open" || (type == "filter" && length(x) >= length(y))
  if (is_linear && isTRUE(conj) && !is_tracked(list(x, y)) && are_bare_and_finite(x, y)) {
    kernel <- rev(if (is.complex(y)) Conj(y) else y)
    return(gpu_convolve(x, kernel, if (type == "open") "full" else "valid"))
  }
  # Under another name it is R's own code, with our fft().
  version_of("convolve by transforms", stats::convolve, package_loans)(x, y, conj, type)
}

#' R's version would keep any names, and would spread NA everywhere
#' @param ... Any objects.
#' @noRd
are_bare_and_finite <- function(...) {
  all(vapply(list(...), function(v) {
    is_bare <- all(is.GPUArray(v) | !is.object(v), is.null(dim(v)), is.null(names(v)))
    all(is_bare, is.numeric(v) | is.complex(v), length(v) > 1L) && is_all_finite(v)
  }, NA))
}
