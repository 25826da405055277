#' Make a random array on the device
#'
#' The draws come from the Philox4x32-10 generator, keyed by two draws from R's own, so [set.seed()]
#' governs them. They are the same on every backend and thread count (normal draws to within
#' rounding). They are not the draws that [runif()] and [rnorm()] would give.
#'
#' @inheritParams gpu_zeros
#' @param min,max Finite numbers: the range of uniform draws.
#' @param mean,sd Finite numbers: the mean and standard deviation of normal draws.
#' @param low,high Whole numbers within the range of integers: draws run from `low` to `high - 1`.
#' @param dtype String: `"f64"` or `"f32"`, and for `gpu_randi()` also `"i32"`.
#' @return A GPUArray.
#' @examples
#' set.seed(1)
#' x <- gpu_randn(c(1000, 3), mean = 5)
#' gpu_mean(x, dims = 1)
#' gpu_randi(n = 8, low = 1, high = 7)
#' gpu_rand_like(x, dtype = "f32")
#' @export
gpu_rand <- function(dim = NULL, n = NULL, min = 0, max = 1, dtype = "f64", device = NULL) {
  filled("gpu_rand", uniform_range(min, max, dtype), requested_extents(dim, n), dtype, device)
}

#' @rdname gpu_rand
#' @export
gpu_randn <- function(dim = NULL, n = NULL, mean = 0, sd = 1, dtype = "f64", device = NULL) {
  filled("gpu_randn", normal_moments(mean, sd, dtype), requested_extents(dim, n), dtype, device)
}

#' @rdname gpu_rand
#' @export
gpu_randi <- function(dim = NULL, n = NULL, low = 0, high = 10, dtype = "i32", device = NULL) {
  filled("gpu_randi", integer_range(low, high, dtype), requested_extents(dim, n), dtype, device)
}

#' @rdname gpu_rand
#' @export
gpu_rand_like <- function(x, min = 0, max = 1, dtype = gpu_dtype(x), device = NULL) {
  filled("gpu_rand", uniform_range(min, max, dtype), NULL, dtype, device, plain_numbers(x, "x"))
}

#' @rdname gpu_rand
#' @export
gpu_randn_like <- function(x, mean = 0, sd = 1, dtype = gpu_dtype(x), device = NULL) {
  filled("gpu_randn", normal_moments(mean, sd, dtype), NULL, dtype, device, plain_numbers(x, "x"))
}

#' @rdname gpu_rand
#' @export
gpu_randi_like <- function(x, low = 0, high = 10, dtype = gpu_dtype(x), device = NULL) {
  filled("gpu_randi", integer_range(low, high, dtype), NULL, dtype, device, plain_numbers(x, "x"))
}

#' @param dtype As given by the user.
#' @param allowed Character vector.
#' @noRd
check_draw_dtype <- function(dtype, allowed) {
  if (!is.character(dtype) || length(dtype) != 1L || !dtype %in% allowed) {
    abort("dtype", "`dtype` is ", describe(dtype), "; these draws need ", toString(allowed))
  }
}

#' @param min,max,dtype As given by the user.
#' @return Two doubles.
#' @noRd
uniform_range <- function(min, max, dtype) {
  check_draw_dtype(dtype, c("f64", "f32"))
  range <- c(finite_number(min, "min"), finite_number(max, "max"))
  if (range[1L] > range[2L] || !is.finite(range[2L] - range[1L])) {
    abort("argument", "`min` and `max` are ", describe(range), "; max - min must be finite, >= 0")
  }
  range
}

#' @param mean,sd,dtype As given by the user.
#' @return Two doubles.
#' @noRd
normal_moments <- function(mean, sd, dtype) {
  check_draw_dtype(dtype, c("f64", "f32"))
  moments <- c(finite_number(mean, "mean"), finite_number(sd, "sd"))
  if (moments[2L] < 0) {
    abort("argument", "`sd` is ", describe(moments[2L]), "; it cannot be negative")
  }
  moments
}

#' @param low,high,dtype As given by the user.
#' @return Two doubles.
#' @noRd
integer_range <- function(low, high, dtype) {
  check_draw_dtype(dtype, c("i32", "f64", "f32"))
  range <- c(finite_number(low, "low"), finite_number(high, "high"))
  if (any(range != trunc(range)) || range[1L] >= range[2L]) {
    abort("argument", "`low` and `high` are ", describe(range), "; they must be whole, low < high")
  }
  largest <- if (dtype == "f32") 2^24 else .Machine$integer.max
  if (range[1L] < -largest || range[2L] - 1 > largest) {
    abort(
      "limit", "`low` and `high` are ", describe(range), "; in ", dtype,
      " draws must lie within ", whole_text(largest), " of zero"
    )
  }
  range
}
