source(file.path("fixtures", "efe_reference.R"), local = TRUE)

# A model's parts, a belief and some policies, by the names that the reference takes.
efe_problem <- function(states, observations, horizon, policies, diagonal = FALSE) {
  dense <- matrix(rnorm(states^2), states) / sqrt(states + 1)
  list(
    mean = rnorm(states), variance = runif(states, 0.1, 2),
    actions = array(rnorm(states * horizon * policies), c(states, horizon, policies)),
    transition = if (diagonal) runif(states, -1, 1) else dense,
    observation = matrix(rnorm(observations * states), observations),
    observation_noise = runif(observations, 0.1, 1), process_noise = 0.05,
    preferred = rnorm(observations), prior_variance = runif(states, 2, 4)
  )
}

problem_model <- function(problem, ...) {
  do.call(
    efe_model, c(problem[setdiff(names(problem), c("mean", "variance", "actions"))], list(...))
  )
}

evaluate_problem <- function(problem, model = problem_model(problem), ...) {
  efe_evaluate(model, problem$mean, problem$variance, problem$actions, ...)
}

with_dense_transition <- function(problem) {
  if (!is.matrix(problem$transition)) {
    problem$transition <- diag(problem$transition, length(problem$mean))
  }
  problem
}

reference_scores <- function(problem) {
  do.call(efe_reference, with_dense_transition(problem))
}

# One policy at a time and one step at a time, with sensing.
reference_trajectory <- function(problem, sensing) {
  problem <- with_dense_transition(problem)
  means <- variances <- problem$actions
  for (policy in seq_len(dim(means)[3])) {
    mean <- problem$mean
    variance <- problem$variance
    for (step in seq_len(dim(means)[2])) {
      mean <- problem$transition %*% mean + problem$actions[, step, policy]
      gain <- colSums(sensing[, step, policy] * problem$observation^2 / problem$observation_noise)
      variance <- 1 / (1 / (variance + problem$process_noise) + gain)
      means[, step, policy] <- mean
      variances[, step, policy] <- variance
    }
  }
  observe <- function(weights, x) array(weights %*% matrix(x, nrow(x)), dim(sensing))
  list(
    state_mean = means, state_variance = variances,
    observation_mean = observe(problem$observation, means),
    observation_variance = observe(problem$observation^2, variances) + problem$observation_noise
  )
}

sensed_scores <- function(problem, sensing) {
  path <- reference_trajectory(problem, sensing)
  mean_sum <- function(x) colSums(x, dims = 2) / ncol(x)
  scores <- data.frame(
    risk = mean_sum((path$observation_mean - problem$preferred)^2),
    ambiguity = mean_sum(path$observation_variance),
    novelty = mean_sum(log(problem$prior_variance / path$state_variance)) / 2
  )
  scores$total <- scores$risk + scores$ambiguity - scores$novelty
  scores
}

random_sensing <- function(problem) {
  extents <- c(nrow(problem$observation), dim(problem$actions)[-1])
  array(runif(prod(extents)) < 0.3, extents)
}

expect_scores <- function(scores, expected, tolerance = 1e-10, label = NULL) {
  expect_named(scores, names(expected))
  expect_identical(nrow(scores), nrow(expected))
  expect_lt(max(abs(as.matrix(scores) / as.matrix(expected) - 1)), tolerance, label = label)
  expect_identical(attr(scores, "gpu_fallback"), paste0(place(), "_efe"))
}
