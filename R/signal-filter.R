#' Filter signals with a FIR or IIR design
#'
#' Each column is filtered from rest, as by SciPy's `lfilter()` or `sosfilt()`. With `zero_phase` it
#' is filtered forwards and then backwards, as by `filtfilt()` or `sosfiltfilt()`, which delays no
#' frequency and squares the gain. The signal is then extended at each end by three times the
#' filter's length, turned about its end point, so it must be longer than that.
#'
#' A filter with only `b` has a finite impulse response (FIR), and runs as [gpu_convolve()] does.
#' One with `a` or `sos` feeds its output back, and has an infinite one (IIR). NA in the signal
#' spoils all of its later output. Above about the sixth order, rounding makes `b` and `a` a poor
#' form of a design, so give second-order sections. An unstable design gives a warning of class
#' `gpuarray_unstable`.
#'
#' The work is in double precision. If the filter soon forgets its input, the parts of a long
#' channel are filtered at once, which drops what has faded to 1e-24 of its peak. A running sum
#' never forgets, and gets only one thread for each channel.
#'
#' @inheritSection offload_manager Host data without a manager
#' @param x Numeric or complex: a vector, or a matrix or data frame with a column for each channel,
#'   on the host or as a GPUArray.
#' @param b,a Finite numbers, for the rule `a[1] y[n] + a[2] y[n - 1] + ... = b[1] x[n] + b[2] x[n -
#'   1] + ...`. `b` may instead be a whole design from the signal or gsignal package, of class
#'   `Arma`, `Ma` or `Sos`, or a list of `b` and `a`.
#' @param sos In place of `b` and `a`, second-order sections: a matrix with a row `b0 b1 b2 a0 a1
#'   a2` for each, or a design of class `Sos`.
#' @param zero_phase Logical scalar.
#' @return The filtered signal, with the shape, names and `sample_rate` of `x`. It is a GPUArray if
#'   `x` is, and otherwise R data with a route.
#' @seealso [dsp_filter_node()] for a signal that arrives in blocks, and
#'   `vignette("signals", "gpuarray")`.
#' @examples
#' step <- rep(0:1, each = 8)
#' gpu_filter(step, b = 0.5, a = c(1, -0.5))
#' gpu_filter(gpu_array(step), b = 0.5, a = c(1, -0.5), zero_phase = TRUE)
#' @export
gpu_filter <- function(x, b, a = 1, sos = NULL, zero_phase = FALSE) {
  design <- filter_design(if (!missing(b)) b, if (!missing(a)) a, sos)
  if (!is_flag(zero_phase)) {
    abort("argument", "`zero_phase` is ", describe(zero_phase), "; it must be TRUE or FALSE")
  }
  rate <- rate_of(x)
  x <- signal_columns(x, "x")
  pad <- if (zero_phase) 3 * design$length else 0
  if (zero_phase && NROW(x) <= pad) {
    abort(
      "shape", "`x` has ", counted(NROW(x), "sample"), " in each channel, and this filter needs ",
      "more than ", pad, " for zero phase"
    )
  }
  sizes <- list(length = NROW(x), channels = NCOL(x), pad = pad)
  values <- by_complex_parts(x, "filter", function(x) filtered(x, design, sizes))
  shape <- attributes_among(x)
  with_shape(values, base::c(shape, list(sample_rate = rate)))
}

#' @param x Real numbers: the result of `signal_columns()`.
#' @param design The result of `filter_design()`.
#' @param sizes A list: the `length`, `channels` and `pad`.
#' @return A flat result.
#' @noRd
filtered <- function(x, design, sizes) {
  taps <- design$taps
  if (is.null(taps)) {
    start <- if (sizes$pad > 0) steady_states(design$sections)
    return(.Call(C_recurse, x, design$sections, start, sizes))
  }
  count <- length(taps)
  if (sizes$pad == 0) {
    return(.Call(C_convolve, x, taps, c(sizes$length, count, sizes$channels, 0, sizes$length)))
  }
  both_ways <- .Call(C_convolve, taps, rev(taps), c(count, count, 1, 0, 2 * count - 1))
  .Call(C_even_filter, x, as.vector(both_ways), sizes)
}

#' The states that a constant input of 1 leaves, from which it makes no transient
#' @param sections As `filter_design()` gives them.
#' @return A double matrix with a column for each section.
#' @noRd
steady_states <- function(sections) {
  size <- nrow(sections) / 2
  b <- sections[seq_len(size), , drop = FALSE]
  a <- sections[-seq_len(size), , drop = FALSE]
  gains <- base::colSums(b) / base::colSums(a)
  if (!all(is.finite(gains))) {
    abort("argument", "this filter sums a constant without limit, so it cannot have zero phase")
  }
  inputs <- cumprod(c(1, gains))
  vapply(seq_along(gains), function(s) {
    inputs[s] * rev(cumsum(rev(b[-1L, s] - a[-1L, s] * gains[s])))
  }, numeric(size - 1))
}

# ---- Designs ----

# The states of a recursive filter. Checking its stability takes time in the square of its order.
most_filter_states <- 2^14

#' @param b,a,sos As given by the user, or `NULL`.
#' @return A list: the `sections`, as a matrix with a numerator and then a denominator in each
#'   column; the `taps` if it is FIR; and its `length`, as SciPy counts it for padding.
#' @noRd
filter_design <- function(b, a, sos) {
  if (is.null(b) == is.null(sos) || (!is.null(a) && (is.null(b) || is.list(b)))) {
    abort("argument", "give one design: `b` with any `a`, or `sos`")
  }
  if (inherits(b %||% sos, "Zpg")) {
    abort("type", "a design by zeros and poles must first go through as.Sos() or as.Arma()")
  }
  if (is.list(b) && setequal(names(b), c("b", "a"))) {
    return(single_section(b[["b"]], b[["a"]]))
  }
  if (is.null(b) || inherits(b, "Sos")) second_order_sections(b %||% sos) else single_section(b, a)
}

#' @param x Any object.
#' @param name String: the argument's name.
#' @return A double vector that is not empty.
#' @noRd
filter_coefficients <- function(x, name) {
  x <- finite_numbers(gpu_read(x), name)
  if (length(x) == 0L || sum(dim(x) > 1L) > 1L) {
    refuse_shape(x, name, "a vector of coefficients; second-order sections go in `sos`")
  }
  as.double(x)
}

#' @inheritParams filter_design
#' @noRd
single_section <- function(b, a) {
  b <- filter_coefficients(b, "b")
  a <- filter_coefficients(a %||% 1, "a")
  length <- max(length(b), length(a))
  padded <- function(x) c(x, numeric(max(length, 2L) - length(x)))
  sections <- normalised_sections(base::matrix(c(padded(b), padded(a))), "a[1]")
  list(sections = sections, taps = if (all(a[-1L] == 0)) b / a[1L], length = length)
}

#' @inheritParams filter_design
#' @noRd
second_order_sections <- function(sos) {
  gain <- 1
  if (inherits(sos, "Sos")) {
    gain <- finite_number(sos[["g"]], "sos$g")
    sos <- sos[["sos"]]
  }
  sos <- host_doubles(finite_numbers(sos, "sos"))
  rows <- if (is.null(dim(sos))) t(sos) else sos
  if (!identical(dim(rows)[-1L], 6L) || nrow(rows) == 0L) {
    refuse_shape(sos, "sos", "a matrix with six columns, and a row for each section")
  }
  rows[1L, 1:3] <- gain * rows[1L, 1:3]
  first_orders <- min(sum(rows[, 3L] == 0), sum(rows[, 6L] == 0))
  list(
    sections = normalised_sections(t(unname(rows)), "sos[, 4]"),
    length = 2 * nrow(rows) + 1 - first_orders
  )
}

#' @param sections A double matrix, as `filter_design()` gives it.
#' @param leading String: what the user calls the denominators' first coefficients.
#' @return It with those made 1.
#' @noRd
normalised_sections <- function(sections, leading) {
  size <- nrow(sections) / 2
  if (any(sections[size + 1, ] == 0)) {
    abort("argument", "`", leading, "` has a 0, by which the filter would divide")
  }
  sections <- sections / rep(sections[size + 1, ], each = 2 * size)
  feedback <- sections[-seq_len(size + 1), , drop = FALSE]
  if (all(feedback == 0)) {
    return(sections)
  }
  if (length(feedback) > most_filter_states) {
    abort("limit", "the recursive filter has order ", length(feedback), ", and the limit is 2^14")
  }
  if (!all(vapply(seq_len(ncol(feedback)), function(s) is_stable(feedback[, s]), NA))) {
    warn(
      "unstable", "this filter is unstable, so its output can grow without limit; if it was ",
      "designed to be stable, rounding has spoilt it, and it needs second-order sections"
    )
  }
  sections
}

#' Levinson's recursion, run backwards. The poles are first drawn in a little, so that those on the
#' unit circle pass, as a running sum's does.
#' @param feedback Double vector: a denominator, less its leading 1.
#' @noRd
is_stable <- function(feedback) {
  feedback <- feedback * (1 - 1e-6)^seq_along(feedback)
  for (order in rev(seq_along(feedback))) {
    reflection <- feedback[order]
    if (!isTRUE(abs(reflection) < 1)) {
      return(FALSE)
    }
    feedback <- feedback[-order]
    feedback <- (feedback - reflection * rev(feedback)) / (1 - reflection^2)
  }
  TRUE
}
