by_rows <- function(...) {
  matrix(c(...), 2, byrow = TRUE)
}

discrete_problem <- function(states, outcomes, actions, horizon, policies) {
  # Some probabilities are exactly 0.
  distributions <- function(size, count) {
    weights <- matrix(runif(size * count) * (runif(size * count) < 0.7), size)
    weights[cbind(sample.int(size, count, TRUE), seq_len(count))] <- 1
    proportions(weights, 2)
  }
  list(
    A = distributions(outcomes, states),
    B = array(distributions(states, states * actions), c(states, states, actions)),
    C = rnorm(outcomes, sd = 3), belief = c(distributions(states, 1)),
    policies = matrix(sample.int(actions, horizon * policies, TRUE), horizon)
  )
}

discrete_reference <- function(problem) {
  plogp <- function(p) ifelse(p > 0, p * log(p), 0)
  preferred <- problem$C - log(sum(exp(problem$C)))
  terms <- apply(problem$policies, 2, function(policy) {
    belief <- problem$belief
    sums <- 0
    for (action in policy) {
      belief <- problem$B[, , action] %*% belief
      outcomes <- problem$A %*% belief
      sums <- sums + c(
        sum(plogp(outcomes) - outcomes * preferred), -sum(plogp(problem$A) %*% belief)
      )
    }
    sums
  })
  data.frame(risk = terms[1, ], ambiguity = terms[2, ], total = colSums(terms))
}

test_that("totals are pymdp's", {
  moves <- array(c(by_rows(0.8, 0.3, 0.2, 0.7), by_rows(0.1, 0.6, 0.9, 0.4)), c(2, 2, 2))
  policies <- cbind(c(1, 1), c(1, 2), c(2, 1), c(2, 2))
  scores <- efe_discrete(by_rows(0.9, 0.2, 0.1, 0.8), moves, c(1, 0), c(0.7, 0.3), policies)
  expect_lt(max(abs(scores$total - c(0.812156, 1.103508, 1.281789, 1.240125))), 1e-6)
  expect_identical(efe_select(scores)$best, 1L)
})

test_that("ambiguity is that of the example in Smith, Friston and Whyte (2022)", {
  ambiguity <- function(belief) {
    efe_discrete(by_rows(0.4, 0.2, 0.6, 0.8), diag(2), c(0, 0), belief, 1)$ambiguity
  }
  expect_identical(
    round(c(ambiguity(c(0.9, 0.1)), ambiguity(c(0.1, 0.9))), 6), c(0.655751, 0.517663)
  )
})

test_that("random models score as they do one policy at a time, from host data or arrays", {
  for (seed in 1:8) {
    set.seed(seed)
    problem <- discrete_problem(
      sample(2:70, 1), sample(2:50, 1), sample(6, 1), sample(5, 1), sample(60, 1)
    )
    arguments <- if (seed %% 2 == 0) lapply(problem, g) else problem
    expect_scores(do.call(efe_discrete, arguments), discrete_reference(problem), label = seed)
  }
  problem$C <- problem$C + 1e4
  expect_scores(do.call(efe_discrete, problem), do.call(efe_discrete, arguments))
})

test_that("many policies go in chunks, and none is no error", {
  set.seed(1)
  problem <- discrete_problem(20, 6, 4, 3, 2001)
  expected <- discrete_reference(problem)
  gc()
  local_gpu_options(memory_limit = gpu_memory()$in_use + 3e5)
  expect_scores(do.call(efe_discrete, problem), expected)
  problem$policies <- problem$policies[, 0]
  expect_identical(dim(do.call(efe_discrete, problem)), c(0L, 3L))
})

test_that("bad shapes and probabilities are refused, naming the argument", {
  set.seed(2)
  problem <- discrete_problem(3, 4, 2, 2, 5)
  expect_refused <- function(name, value, kind, pattern = paste0("`", name)) {
    problem[[name]] <- value
    expect_error(do.call(efe_discrete, problem), pattern, class = paste0("gpuarray_", kind))
  }
  for (name in names(problem)) {
    expect_refused(name, replace(problem[[name]], 2, NA), "argument")
    expect_refused(name, array(1, c(1, 1, 1, 7)), "shape")
  }
  expect_refused("A", replace(problem$A, 5, 2), "argument", "`A\\[, 2\\]` sums to")
  expect_refused("B", g(replace(problem$B, 18, 2)), "argument", "`B\\[, 3, 2\\]` sums to")
  expect_refused("belief", c(0.5, 0.4, 0), "argument", "`belief` sums to 0.9")
  expect_refused("belief", c(1.5, -0.5, 0), "argument", "negative")
  for (action in c(0, 3, 1.5)) {
    expect_refused("policies", replace(problem$policies, 4, action), "argument", "from 1 to 2")
  }
})
