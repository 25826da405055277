# Full covariance, against a Kalman filter.

# In information form, which shares no step with the package's.
kalman_covariances <- function(problem, sensing) {
  problem <- with_dense_transition(problem)
  states <- length(problem$mean)
  as_matrix <- function(x) if (is.matrix(x)) x else diag(x, states)
  path <- array(0, c(states, states, dim(sensing)[-1]))
  for (policy in seq_len(dim(sensing)[3])) {
    covariance <- as_matrix(problem$variance)
    for (step in seq_len(dim(sensing)[2])) {
      covariance <- problem$transition %*% covariance %*% t(problem$transition) +
        as_matrix(problem$process_noise)
      weights <- sensing[, step, policy] / problem$observation_noise
      covariance <- solve(
        solve(covariance) + crossprod(problem$observation * weights, problem$observation)
      )
      path[, , step, policy] <- covariance
    }
  }
  path
}

kalman_scores <- function(problem, sensing) {
  path <- kalman_covariances(problem, sensing)
  over_steps <- function(f) colMeans(matrix(apply(path, 3:4, f), dim(path)[3]))
  plain <- replace(problem, c("variance", "process_noise"), list(problem$prior_variance, 1))
  scores <- data.frame(
    risk = reference_scores(plain)$risk,
    ambiguity = over_steps(function(p) {
      sum(problem$observation %*% p * problem$observation, problem$observation_noise)
    }),
    novelty = over_steps(function(p) sum(log(problem$prior_variance)) - log(det(p))) / 2
  )
  scores$total <- scores$risk + scores$ambiguity - scores$novelty
  scores
}

test_that("sensing a sum tells of neither part alone", {
  variances <- function(covariance) {
    model <- efe_model(c(1, 1), t(c(1, 1)), 0.01, 1e-12, 0, 1, covariance = covariance)
    c(efe_trajectory(model, c(0, 0), 1, matrix(0, 2), matrix(TRUE))$state_variance)
  }
  expect_equal(variances("full"), rep(1 - 1 / 2.01, 2))
  expect_equal(variances("diagonal"), rep(1 / 101, 2))
})

test_that("scores and covariances are a Kalman filter's", {
  for (seed in 1:4) {
    set.seed(seed)
    states <- c(5, 1, 9, 3)[seed]
    problem <- efe_problem(states, c(2, 3, 1, 4)[seed], seed, 12, diagonal = seed == 3)
    if (seed %% 2 == 1) {
      problem$variance <- crossprod(matrix(rnorm(2 * states^2), ncol = states))
      problem$process_noise <- tcrossprod(rnorm(states))
    }
    model <- problem_model(problem, covariance = "full")
    sensing <- random_sensing(problem)
    expect_scores(evaluate_problem(problem, model, sensing), kalman_scores(problem, sensing), 1e-8)
    expect_scores(evaluate_problem(problem, model), kalman_scores(problem, sensing & FALSE), 1e-8)
    actions <- if (seed > 2) g(problem$actions) else problem$actions
    path <- efe_trajectory(model, problem$mean, problem$variance, actions, sensing)
    expected <- kalman_covariances(problem, sensing)
    expect_identical(dim(path$state_covariance), dim(expected))
    expect_identical(is.GPUArray(path$state_covariance), seed > 2)
    expect_near(gpu_read(path$state_covariance), expected, 1e-9)
    expect_near(gpu_read(path$state_variance), apply(expected, 3:4, diag), 1e-9)
    observed <- function(p) rowSums(problem$observation %*% p * problem$observation)
    expect_near(
      gpu_read(path$observation_variance),
      apply(expected, 3:4, observed) + problem$observation_noise, 1e-9
    )
  }
})

test_that("the covariance is that of stats::KalmanLike()", {
  transition <- rbind(c(1, 0.1), c(0, 0.9))
  noise <- rbind(c(0.02, 0.01), c(0.01, 0.05))
  start <- diag(c(2, 3))
  filter <- list(
    T = transition, Z = c(1, 0.5), h = 0.3, V = noise, a = c(0, 0), P = start,
    Pn = transition %*% start %*% t(transition) + noise
  )
  expected <- attr(KalmanLike(c(0, NA, 0, 0), filter, update = TRUE), "mod")$P
  model <- efe_model(transition, t(c(1, 0.5)), 0.3, noise, 0, 1, covariance = "full")
  path <- efe_trajectory(model, c(0, 0), start, matrix(0, 2, 4), t(c(TRUE, FALSE, TRUE, TRUE)))
  expect_near(path$state_covariance[, , 4, 1], expected)
})

test_that("models saved in format 2 still score rightly, and bad covariances are refused", {
  saved <- readRDS(test_path("fixtures", "efe-models-v2.rds"))
  problem <- saved$problem
  sensing <- random_sensing(problem)
  expect_identical(saved$full$format, 2L)
  expect_scores(
    evaluate_problem(problem, saved$full, sensing), kalman_scores(problem, sensing), 1e-8
  )
  expect_scores(evaluate_problem(problem, saved$diagonal, sensing), sensed_scores(problem, sensing))
  expect_output(print(saved$full), "full covariance")
  refused <- function(variance, kind, ...) {
    problem$variance <- variance
    expect_error(evaluate_problem(problem, saved$full, ...), class = paste0("gpuarray_", kind))
  }
  refused(matrix(1:16, 4), "argument")
  refused(1 - diag(4), "argument")
  refused(diag(3), "shape")
  refused(c(1, 1, 1, -1), "argument")
  refused(1, "argument", replace(sensing, 3, NA))
  expect_error(
    problem_model(problem, covariance = "dense"), "`covariance`", class = "gpuarray_argument"
  )
})
