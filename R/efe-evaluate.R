#' Score policies by expected free energy
#'
#' `efe_evaluate()` takes every policy through an [efe_model()] and gives three terms, each a mean
#' over the horizon:
#'
#' * `risk`: the squared distance of the predicted observations from the preferred ones;
#' * `ambiguity`: the sum of the predicted observations' variances; and
#' * `novelty`: half the sum over states of `log(prior_variance / variance)`.
#'
#' The `total` is `risk + ambiguity - novelty`, and lower is better. `efe_trajectory()` gives the
#' predictions themselves.
#'
#' @section Sensing:
#' This is for the diagonal default; [efe_model()] says how full covariance differs.
#'
#' Actions move the mean and not the variance. So **by default ambiguity and novelty are the same
#' for every policy, and an agent never seeks information.** `sensing` says what each policy
#' measures. After a step's prediction, state `j`'s precision gains the sum, over the measured `i`,
#' of `observation[i, j]^2 / observation_noise[i]`. That variance gives the step's ambiguity and
#' novelty, and is carried forward. All `FALSE` equals the default.
#'
#' @section Memory:
#' Only the belief, actions and sensing are uploaded, and nothing if they are GPUArrays; only the
#' scores are downloaded. Policies go in chunks, so there may be more than the device could hold.
#'
#' @param model An [efe_model()].
#' @param mean,variance Numeric vectors or GPUArrays: the belief about each state. Variances must be
#'   positive, and one stands for all. With full covariance, `variance` may be a state x state
#'   matrix.
#' @param actions A state x horizon x policy numeric array or GPUArray. A matrix is one policy.
#' @param sensing `NULL`, or an observation x horizon x policy logical array or GPUArray.
#' @return `efe_evaluate()` gives a data frame of class `efe_scores`, with a row for each policy and
#'   the columns `risk`, `ambiguity`, `novelty` and `total`. Its attribute `gpu_fallback` is
#'   `"gpu_efe"` or `"cpu_efe"`.
#'
#'   `efe_trajectory()` gives a list of `state_mean`, `state_variance`, `observation_mean` and
#'   `observation_variance`. Each is state or observation x horizon x policy, and is a GPUArray if
#'   `actions` is one. Full covariance adds `state_covariance`, which is state x state x horizon x
#'   policy.
#' @seealso [efe_select()] to choose a policy, and [efe_discrete()] for categorical models.
#' @examples
#' model <- efe_model(c(0.9, 0.9), diag(2), 0.1, 0.01, preferred = c(1, 0), prior_variance = 1)
#' actions <- array(c(0, 0, 0, 0, 1, 0, 0.1, 0), c(2, 2, 2))
#' efe_evaluate(model, mean = c(0, 0), variance = c(1, 1), actions)
#' efe_trajectory(model, c(0, 0), c(1, 1), actions)$observation_mean
#'
#' # The first policy stays put, but it looks.
#' sensing <- array(rep(c(TRUE, FALSE), each = 4), c(2, 2, 2))
#' efe_evaluate(model, c(0, 0), c(1, 1), actions, sensing)
#' @export
efe_evaluate <- function(model, mean, variance, actions, sensing = NULL) {
  inputs <- efe_inputs(model, mean, variance, actions, sensing)
  terms <- if (has_full_covariance(model)) {
    filtered_terms(model, inputs)
  } else {
    .Call(C_efe_evaluate, model, inputs, dim(inputs[[3L]])[2L], 0L)
  }
  risk <- terms[, 1L]
  ambiguity <- terms[, 2L]
  novelty <- terms[, 3L]
  total <- risk + ambiguity - novelty
  # Bad values spread to the totals, so only then is it worth a pass over the actions to find them.
  if (length(total) == 0L || !all(is.finite(total))) {
    check_efe_values(inputs)
    warn_of_overflow(total, model)
  }
  new_scores(
    list(risk = risk, ambiguity = ambiguity, novelty = novelty, total = total), terms,
    dimnames(actions)[3L][[1L]]
  )
}

#' @rdname efe_evaluate
#' @export
efe_trajectory <- function(model, mean, variance, actions, sensing = NULL) {
  inputs <- efe_inputs(model, mean, variance, actions, sensing)
  check_efe_values(inputs)
  horizon <- dim(inputs[[3L]])[2L]
  policies <- length(inputs[[3L]]) / (model$states * horizon)
  by_step <- function(wanted) {
    states <- .Call(C_efe_evaluate, model, for_engine(model, inputs), horizon, wanted)
    reshaped(states, dim = c(model$states, horizon * policies))
  }
  means <- by_step(1L)
  in_dtype <- function(x) gpu_array(x, model$dtype, gpu_device(means))
  observing <- in_dtype(matrix(model$tables$responses[seq_along(model$tables$gains)], model$states))
  spread <- if (has_full_covariance(model)) {
    lapply(filtered_path(model, inputs, gpu_device(means)), gpu_cast, model$dtype)
  } else {
    variances <- by_step(2L)
    observed <- crossprod(observing * observing, variances) + in_dtype(model$observation_noise)
    list(state_variance = variances, observation_variance = observed)
  }
  parts <- c(
    list(state_mean = means), spread[1L], list(observation_mean = crossprod(observing, means)),
    spread[-1L]
  )
  lapply(parts, function(part) {
    part <- reshaped(part, dim = c(utils::head(dim(part), -1L), horizon, policies), family = "efe")
    if (is.GPUArray(actions)) {
      part
    } else {
      structure(gpu_read(part), gpu_fallback = attr(part, "gpu_fallback"))
    }
  })
}

#' Check types and shapes, which costs nothing
#' @inheritParams efe_evaluate
#' @return A list of the four, in that order.
#' @noRd
efe_inputs <- function(model, mean, variance, actions, sensing) {
  check_efe_model(model)
  states <- .subset2(model, "states")
  mean <- real_numbers(mean, "mean")
  variance <- real_numbers(variance, "variance")
  actions <- real_numbers(actions, "actions")
  if (length(mean) != states) {
    refuse_shape(mean, "mean", states, " numbers: one for each state")
  }
  if (has_full_covariance(model)) {
    variance <- covariance_matrix(variance, "variance", states)
  } else if (length(variance) != states) {
    variance <- one_for_each(variance, "variance", states, "state")
  }
  extents <- dim(actions)
  if (!length(extents) %in% 2:3 || extents[1L] != states || extents[2L] == 0L) {
    refuse_shape(actions, "actions", states, " states x horizon x policies, with at least one step")
  }
  if (!is.null(sensing)) {
    check_sensing(sensing, replace(extents, 1L, model$observations))
  }
  list(mean, variance, actions, sensing)
}

#' @inheritParams efe_evaluate
#' @param extents Integer vector: what its own must be.
#' @noRd
check_sensing <- function(sensing, extents) {
  if (!is.logical(sensing)) {
    abort("type", "`sensing` is ", describe(sensing), "; it must be a logical array")
  }
  # A matrix is one policy.
  with_policies <- function(extents) as.integer(c(extents, if (length(extents) == 2L) 1L))
  if (!identical(with_policies(dim(sensing)), with_policies(extents))) {
    refuse_shape(sensing, "sensing", extents_text(extents), ": observations x horizon x policies")
  }
}

#' @param inputs An `efe_inputs()`.
#' @noRd
check_efe_values <- function(inputs) {
  finite_numbers(inputs[[1L]], "mean")
  # A covariance matrix has been checked already.
  if (length(inputs[[2L]]) == length(inputs[[1L]])) {
    positive_numbers(inputs[[2L]], "variance")
  }
  finite_numbers(inputs[[3L]], "actions")
  if (anyNA(inputs[[4L]])) {
    abort("argument", "`sensing` has NA; it must be TRUE or FALSE throughout")
  }
}

#' @param total Double vector.
#' @inheritParams efe_evaluate
#' @noRd
warn_of_overflow <- function(total, model) {
  if (!all(is.finite(total))) {
    warn(
      "overflow", "the predictions of ", sum(!is.finite(total)), " of the policies overflowed ",
      model$dtype, ", so their scores are not finite"
    )
  }
}
