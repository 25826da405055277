# The Gaussian model with full covariance. Actions move only the mean, so the engine still gives the
# risk. The covariance depends on what has been sensed, and policies that have sensed alike share
# it.

# About how many numbers the covariances of one chunk of policies may hold.
covariance_numbers <- 2^22

#' @param model An `efe_model`. Those of format 1 are all diagonal.
#' @noRd
has_full_covariance <- function(model) {
  !is.null(.subset2(model, "process_covariance"))
}

#' @inheritParams one_for_each
#' @param states Whole number.
#' @return A plain symmetric matrix, from that or from variances.
#' @noRd
covariance_matrix <- function(x, name, states) {
  if (length(x) <= states || length(dim(x)) != 2L) {
    return(diag(variances_for_each(x, name, states, "state"), states))
  }
  x <- unname(host_doubles(finite_numbers(x, name)))
  if (any(dim(x) != states)) {
    refuse_shape(x, name, states, " x ", states, ", or the variances on its diagonal")
  }
  spectrum <- eigen(x, symmetric = TRUE, only.values = TRUE)$values
  if (!isSymmetric(x, tol = 1e-8) || spectrum[states] < -1e-10 * spectrum[1L]) {
    abort(
      "argument", "`", name,
      "` is not a covariance matrix: it must be symmetric, with no negative eigenvalue"
    )
  }
  (x + t(x)) / 2
}

#' @inheritParams has_full_covariance
#' @param inputs An `efe_inputs()`.
#' @return What the engine is to be given.
#' @noRd
for_engine <- function(model, inputs) {
  if (has_full_covariance(model)) list(
    inputs[[1L]], rep(1, model$states), inputs[[3L]], NULL
  ) else inputs
}

#' @inheritParams for_engine
#' @return A matrix of each policy's risk, ambiguity and novelty, with its route.
#' @noRd
filtered_terms <- function(model, inputs) {
  horizon <- dim(inputs[[3L]])[2L]
  terms <- .Call(C_efe_evaluate, model, for_engine(model, inputs), horizon, 0L)
  route <- attr(terms, "gpu_fallback")
  home <- if (is_resident(inputs[[3L]])) gpu_device(inputs[[3L]])
  device <- if (startsWith(route, "gpu_")) home else "cpu"
  log_prior <- sum(model$tables$by_state[model$states + seq_len(model$states)])
  terms[, 2:3] <- 0
  filter_policies(model, inputs, device, function(covariances, time, policies, nodes) {
    ambiguity <- gpu_read(colSums(observation_variances(model, covariances)))
    novelty <- (log_prior - gpu_read(gpu_batch_logdet(covariances))) / 2
    terms[policies, 2:3] <<- terms[policies, 2:3] + cbind(ambiguity, novelty)[nodes, ] / horizon
    route <<- if (gpu_device(covariances) == "cpu") "cpu_efe" else route
  })
  structure(terms, gpu_fallback = route)
}

#' @inheritParams for_engine
#' @param device String.
#' @return A list of GPUArrays, whose last axis runs over the steps of each policy in turn.
#' @noRd
filtered_path <- function(model, inputs, device) {
  states <- model$states
  horizon <- dim(inputs[[3L]])[2L]
  steps <- length(inputs[[3L]]) / states
  path <- gpu_zeros(c(states, states, steps), device = device)
  filter_policies(model, inputs, device, function(covariances, time, policies, nodes) {
    path[, , time + horizon * (policies - 1)] <<- covariances[, , nodes]
  })
  diagonal <- seq(1, states^2, states + 1)
  list(
    state_variance = reshaped(path, dim = c(states^2, steps))[diagonal, , drop = FALSE],
    observation_variance = observation_variances(model, path), state_covariance = path
  )
}

#' @inheritParams has_full_covariance
#' @noRd
observation_matrix <- function(model) {
  t(matrix(model$tables$responses[seq_along(model$tables$gains)], model$states))
}

#' @inheritParams has_full_covariance
#' @param covariances A GPUArray, state x state x node.
#' @return A GPUArray, observation x node.
#' @noRd
observation_variances <- function(model, covariances) {
  observing <- t(observation_matrix(model))
  weighted <- gpu_batch_matmul(covariances, observing) * c(observing)
  variances <- colSums(weighted) + model$observation_noise
  reshaped(variances, dim = c(model$observations, dim(covariances)[3L]))
}

#' Take every policy's covariance through its steps
#' @inheritParams for_engine
#' @param device `NULL` or a string.
#' @param report Function of a step's distinct `covariances`, its `time`, the `policies` that they
#'   are for, and the `nodes` that say which is each one's.
#' @noRd
filter_policies <- function(model, inputs, device, report) {
  horizon <- dim(inputs[[3L]])[2L]
  count <- length(inputs[[3L]]) / (model$states * horizon)
  sensing <- if (!is.null(inputs[[4L]])) array(
    gpu_read(inputs[[4L]]), c(model$observations, horizon, count)
  )
  if (anyNA(sensing)) {
    check_efe_values(inputs)
  }
  start <- gpu_array(array(inputs[[2L]], c(model$states, model$states, 1L)), "f64", device)
  size <- max(covariance_numbers %/% max(model$states, model$observations)^2, 1)
  chunks <- if (is.null(sensing)) rep(1L, count) else ceiling(seq_len(count) / size)
  for (policies in split(seq_len(count), chunks)) {
    covariances <- start
    nodes <- rep(1L, length(policies))
    for (time in seq_len(horizon)) {
      covariances <- predicted_covariances(model, covariances)
      sensed <- matrix(sensing[, time, policies] %||% FALSE, model$observations, length(policies))
      if (any(sensed)) {
        keys <- do.call(paste, c(list(nodes), asplit(sensed + 0L, 1L)))
        firsts <- which(!duplicated(keys))
        covariances <- conditioned_covariances(
          model, covariances[, , nodes[firsts], drop = FALSE], sensed[, firsts, drop = FALSE]
        )
        nodes <- match(keys, keys[firsts])
      }
      report(covariances, time, policies, nodes)
    }
  }
}

#' @inheritParams observation_variances
#' @noRd
predicted_covariances <- function(model, covariances) {
  transition <- model$tables$transition
  moved <- if (length(transition) == model$states) {
    covariances * c(outer(transition, transition))
  } else {
    transition <- matrix(transition, model$states)
    gpu_batch_matmul(gpu_batch_matmul(transition, covariances), transition, transpose_b = TRUE)
  }
  moved + c(model$process_covariance)
}

#' Kalman's update, in Joseph's form, which rounding cannot make indefinite. The observations are
#' scaled to a noise of 1, and one that is not sensed is a row of zeros.
#' @inheritParams observation_variances
#' @param sensed Logical matrix, observation x node.
#' @noRd
conditioned_covariances <- function(model, covariances, sensed) {
  scaled <- observation_matrix(model) / sqrt(model$observation_noise)
  masks <- sensed[, rep(seq_len(ncol(sensed)), each = model$states)]
  seeing <- placed_beside(array(c(scaled) * masks, c(dim(scaled), ncol(sensed))), covariances)
  cross <- gpu_batch_matmul(seeing, covariances)
  innovation <- gpu_batch_matmul(cross, seeing, transpose_b = TRUE) + c(diag(model$observations))
  gains <- gpu_batch_solve(innovation, cross)
  kept <- c(diag(model$states)) - gpu_batch_matmul(gains, seeing, transpose_a = TRUE)
  gpu_batch_matmul(gpu_batch_matmul(kept, covariances), kept, transpose_b = TRUE) +
    gpu_batch_matmul(gains, gains, transpose_a = TRUE)
}
