# What the generators of R/draws.R share. A source is a list of `count`, how many to draw, and
# `device`.

# It stands for an infinite shape, whose gamma variable has no spread beside its mean.
huge_shape <- 1e100

#' @param x A GPUArray or host numbers.
#' @return Whether each is finite and not negative.
#' @noRd
is_size <- function(x) {
  x >= 0 & x < Inf
}

#' @param from A source.
#' @noRd
uniform_draws <- function(from) {
  filled("gpu_rand", c(0, 1), from$count, "f64", from$device)
}

#' @param from A source.
#' @noRd
normal_draws <- function(from) {
  filled("gpu_randn", c(0, 1), from$count, "f64", from$device)
}

#' @param from A source.
#' @param family String: one of those in src/shared/distributions/draws.h.
#' @param a,b Its parameters.
#' @noRd
rejection_draws <- function(from, family, a, b) {
  # As an array, the key takes the work to the device even if the parameters are plain numbers.
  key <- gpu_array(sum(floor(stats::runif(2L) * 2^26) * base::c(2^26, 1)), device = from$device)
  run_now(paste0("draw_", family), list(a, b, key), 0L, from$count)
}

#' With a small shape, the draws themselves would often be 0
#' @param from A source.
#' @param shape A GPUArray or host numbers.
#' @noRd
log_gamma_draws <- function(from, shape) {
  shape <- pmin(shape, huge_shape)
  if (all(shape >= 0.5)) {
    return(log(rejection_draws(from, "gamma", shape, 1)))
  }
  raised <- log(rejection_draws(from, "gamma", shape + 1, 1))
  raised + log(uniform_draws(from)) / pmax(shape, 1 / huge_shape)
}

#' A noncentral distribution is a Poisson mixture of central ones
#' @param from A source.
#' @param shape,ncp GPUArrays or host numbers.
#' @noRd
noncentral_shape <- function(from, shape, ncp) {
  if (all(ncp == 0)) shape else shape + rejection_draws(from, "poisson", ncp / 2, 0)
}

#' @param n As given by the user.
#' @return A double.
#' @noRd
draw_count <- function(n) {
  if (length(n) != 1L) {
    return(as.double(length(n)))
  }
  checked_extents(trunc(finite_number(n, "n")), "n")
}

#' @param device As given by the user.
#' @param values List.
#' @return That device, or else that of the first array, or `NULL`.
#' @noRd
device_for_draws <- function(device, values) {
  array <- Find(is_resident, values)
  device %||% if (!is.null(array)) gpu_device(array)
}

#' @param x A parameter, as given by the user.
#' @param name String.
#' @param from A source.
#' @return Doubles with no attributes: one, or as many as the draws.
#' @noRd
fitted_parameter <- function(x, name, from) {
  x <- real_numbers(x, name)
  if (length(x) == 0L) {
    return(NA_real_)
  }
  if (length(x) == 1L) {
    return(as.double(gpu_read(x)))
  }
  if (!is_resident(x) || gpu_dtype(x) != "f64" || !identical(gpu_device(x), from$device)) {
    x <- gpu_array(x, "f64", from$device)
  }
  if (length(x) == from$count) reshaped(x) else strided(x, "rep", length(x), 1, length = from$count)
}

#' @param n,dtype,device As given by the user.
#' @param parameters Named list, as given by the user.
#' @param valid A function of the parameters that tells where they are valid. 1 must be so for all.
#' @param draw A function of a source and of valid parameters.
#' @param are_counts Logical scalar.
#' @noRd
drawn <- function(n, parameters, dtype, device, valid, draw, are_counts = FALSE) {
  if (!is.null(dtype)) {
    check_draw_dtype(dtype, base::c("f64", "f32", if (are_counts) "i32"))
  }
  from <- list(count = draw_count(n), device = device_for_draws(device, parameters))
  parameters <- Map(fitted_parameter, parameters, names(parameters), list(from))
  is_valid <- do.call(valid, parameters)
  if (from$count == 0) {
    result <- uniform_draws(from)
  } else if (isTRUE(all(is_valid))) {
    result <- do.call(draw, base::c(list(from), parameters))
  } else {
    warn("nan", "NAs produced")
    is_valid <- placed_beside(is_valid & !is.na(is_valid), gpu_array(0, device = from$device))
    where_valid <- function(x, otherwise) {
      run_now("ifelse", list(is_valid, x, otherwise), 0L, from$count)
    }
    result <- do.call(draw, base::c(list(from), lapply(parameters, where_valid, 1)))
    result <- where_valid(result, if (are_counts) NA_real_ else NaN)
  }
  if (is.null(dtype) && are_counts && max(result, 0, na.rm = TRUE) <= .Machine$integer.max) {
    dtype <- "i32"
  }
  reshaped(if (is.null(dtype)) result else gpu_cast(result, dtype), family = "random")
}
