#' A linear Gaussian model for scoring policies
#'
#' Holds what [efe_evaluate()] needs on a device, with everything that depends on the model alone
#' worked out once. At each step of a policy,
#'
#' * the states' mean becomes `transition %*% mean + action`;
#' * each state's variance grows by `process_noise`, whatever the transition; and
#' * the predicted observations have mean `observation %*% mean`, and variance
#'   `observation^2 %*% variance + observation_noise`.
#'
#' @section The diagonal default, and full covariance:
#' By default the model keeps one variance for each state, and nothing of how their errors go
#' together. That is quick, but it is not a Kalman filter, in two ways. The transition does not
#' change the variances, so a state that decays, or that is fed by others, is as uncertain as one
#' that stays put. And a measurement of several states at once is credited to each in full. Measure
#' `x1 + x2` with noise 0.01, starting from variances of 1, and the default gives both the variance
#' 0.0099, as if each had been measured. In truth only their sum is known, and each has the variance
#' 0.502.
#'
#' With `covariance = "full"` the whole matrix `P` is kept, exactly as a Kalman filter keeps it.
#' Each step makes it `transition %*% P %*% t(transition)` plus the process noise, and then
#' conditions it on what is sensed. Ambiguity is the sum of the observations' variances under `P`,
#' and novelty is half of `sum(log(prior_variance)) - log(det(P))`. This part is always in f64. Its
#' time grows with the cube of the states, for each distinct start that the policies' sensing has.
#'
#' @section Saving:
#' A model survives [saveRDS()]. It is uploaded again on first use, to that process's default
#' device. To change a model, make a new one.
#'
#' @param transition A state x state numeric matrix, in which `[i, j]` is the effect of state `j` on
#'   the next state `i`; or a vector, for a diagonal one.
#' @param observation An observation x state numeric matrix.
#' @param observation_noise Positive variances, one for each observation.
#' @param process_noise A positive variance, or one for each state. With full covariance it may be a
#'   state x state covariance matrix.
#' @param preferred Numbers: the observations that the agent wants.
#' @param prior_variance Positive variances, one for each state, from which novelty is measured.
#'   Here and in `observation_noise` and `preferred`, one number stands for all.
#' @param dtype String: `"f64"`, or `"f32"` for quicker products with about 6 digits.
#' @param device `NULL` for the default, or a string: `"cpu"`, `"cuda"` or `"cuda:N"`. By
#'   default host data is scored wherever is quicker: see [offload_manager()].
#' @param covariance String: `"diagonal"` or `"full"`; see below.
#' @param x An `efe_model`.
#' @param ... Ignored.
#' @return An `efe_model`.
#' @seealso `vignette("control-loop", package = "gpuarray")`
#' @examples
#' efe_model(
#'   transition = c(0.9, 0.9, 0.5), observation = rbind(c(1, 1, 0), c(0, 0, 1)),
#'   observation_noise = 0.1, process_noise = 0.01, preferred = c(1, 0), prior_variance = 1
#' )
#' @export
efe_model <- function(transition, observation, observation_noise, process_noise, preferred,
                      prior_variance, dtype = "f64", device = NULL, covariance = "diagonal") {
  if (!identical(covariance, "diagonal") && !identical(covariance, "full")) {
    abort(
      "argument", "`covariance` is ", describe(covariance), "; it must be \"diagonal\" or \"full\""
    )
  }
  if (!identical(dtype, "f64") && !identical(dtype, "f32")) {
    abort("dtype", "`dtype` is ", describe(dtype), "; it must be \"f64\" or \"f32\"")
  }
  observation <- gpu_read(finite_numbers(observation, "observation"))
  if (length(dim(observation)) != 2L || length(observation) == 0L) {
    refuse_shape(
      observation, "observation",
      "a matrix, with a row for each observation and a column for each state"
    )
  }
  states <- ncol(observation)
  count <- nrow(observation)
  transition <- gpu_read(finite_numbers(transition, "transition"))
  is_diagonal <- length(dim(transition)) < 2L && length(transition) == states
  if (!is_diagonal && !identical(as.integer(dim(transition)), c(states, states))) {
    refuse_shape(
      transition, "transition", states, " x ", states,
      ", or a diagonal of that length, as `observation` has ", states, " columns"
    )
  }
  noise <- variances_for_each(observation_noise, "observation_noise", count, "observation")
  process_covariance <- if (covariance == "full") covariance_matrix(
    process_noise, "process_noise", states
  )
  process_noise <- if (covariance == "full") {
    diag(process_covariance)
  } else {
    variances_for_each(process_noise, "process_noise", states, "state")
  }
  prior_variance <- variances_for_each(prior_variance, "prior_variance", states, "state")
  preferred <- finite_numbers(preferred, "preferred")
  squares <- t(observation)^2
  tables <- list(
    transition = transition, preferred = one_for_each(preferred, "preferred", count, "observation"),
    by_state = c(process_noise, log(prior_variance), rowSums(squares)),
    gains = squares / rep(noise, each = states),
    responses = lagged_responses(transition, observation, device)
  )
  model <- structure(
    list(
      format = efe_format, dtype = dtype, states = states, observations = count,
      observation_noise = noise, process_covariance = process_covariance,
      tables = lapply(tables, as.double),
      handle = .Call(C_new_handle, "efe_model")
    ),
    class = "efe_model"
  )
  .Call(C_efe_place, model, device)
  model
}

# The version of the stored form, which docs/saving.md describes.
efe_format <- 2L

#' The transposes of `observation %*% transition^lag`, from lag 0, for as many steps as they save
#' work; see src/efe/gaussian.c
#' @inheritParams efe_model
#' @noRd
lagged_responses <- function(transition, observation, device) {
  responses <- list(t(observation) + 0)
  if (length(dim(transition)) == 2L && length(transition) > 1L) {
    transition <- gpu_array(transition, "f64", device)
    for (lag in seq_len(min(8, 1 + 2 * ncol(observation) / nrow(observation)))) {
      responses[[lag + 1L]] <- gpu_read(crossprod(transition, responses[[lag]]))
    }
  }
  unlist(responses, use.names = FALSE)
}

#' @param model Any object.
#' @noRd
check_efe_model <- function(model) {
  if (!inherits(model, "efe_model")) {
    abort("type", "`model` is ", describe(model), "; it must be made by efe_model()")
  }
  check_format(model, "model", efe_format)
}

#' @rdname efe_model
#' @export
print.efe_model <- function(x, ...) {
  check_efe_model(x)
  kind <- if (length(x$tables$transition) == x$states) "diagonal" else "dense"
  cat(
    "<efe_model> ", counted(x$states, "state"), ", ", counted(x$observations, "observation"), ", ",
    kind, " transition, ", if (has_full_covariance(x)) "full covariance, ", x$dtype, "\n",
    sep = ""
  )
  invisible(x)
}

# ---- Checks of arguments, on the device for those that are there ----

#' @inheritParams refuse_shape
#' @noRd
positive_numbers <- function(x, name) {
  x <- finite_numbers(x, name)
  if (!all(x > 0)) {
    abort("argument", "`", name, "` has the value ", min(x), "; variances must be positive")
  }
  x
}

#' @inheritParams refuse_shape
#' @param count Whole number.
#' @param thing String: what there are `count` of.
#' @return A double vector.
#' @noRd
one_for_each <- function(x, name, count, thing) {
  if (!length(x) %in% c(1L, count)) {
    refuse_shape(x, name, "one number, or ", count, ": one for each ", thing)
  }
  rep_len(as.double(gpu_read(x)), count)
}

#' @inheritParams one_for_each
#' @noRd
variances_for_each <- function(x, name, count, thing) {
  one_for_each(positive_numbers(x, name), name, count, thing)
}
