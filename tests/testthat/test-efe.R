test_that("scores equal the reference's at any size, dense or diagonal", {
  set.seed(1)
  # States, observations, horizon and policies. Horizons fall on both sides of the direct method's.
  sizes <- list(
    c(1, 1, 1, 1), c(2, 3, 1, 4), c(7, 1, 8, 3), c(7, 1, 9, 3), c(40, 5, 3, 33), c(5, 9, 2, 2),
    c(5, 9, 3, 1), c(300, 20, 3, 5), c(3, 1500, 2, 2), c(20, 4, 50, 7)
  )
  for (size in sizes) {
    for (diagonal in c(FALSE, TRUE)) {
      problem <- do.call(efe_problem, c(as.list(size), diagonal))
      label <- toString(c(size, diagonal))
      expected <- reference_scores(problem)
      expect_scores(evaluate_problem(problem), expected, label = label)
      expect_scores(
        evaluate_problem(problem, problem_model(problem, dtype = "f32")), expected, 2e-4, label
      )
    }
  }
})

test_that("sensing follows its rule at random sizes, and scores repeat bit for bit", {
  for (seed in 1:10) {
    set.seed(seed)
    problem <- efe_problem(
      sample(300, 1), sample(40, 1), sample(10, 1), sample(12, 1), seed %% 3 == 0
    )
    sensing <- random_sensing(problem)
    model <- problem_model(problem)
    scores <- evaluate_problem(problem, model, sensing)
    expect_scores(scores, sensed_scores(problem, sensing), label = seed)
    expect_identical(evaluate_problem(problem, model, sensing), scores)
    expect_identical(
      evaluate_problem(problem, model, sensing & FALSE), evaluate_problem(problem, model)
    )
  }
  expect_scores(
    evaluate_problem(problem, problem_model(problem, dtype = "f32"), sensing), scores, 2e-4
  )
})

test_that("a trajectory gives each step's means and variances, where the actions are", {
  set.seed(2)
  for (diagonal in c(FALSE, TRUE)) {
    problem <- efe_problem(6, 4, 3, 5, diagonal)
    model <- problem_model(problem)
    sensing <- random_sensing(problem)
    on_host <- efe_trajectory(model, problem$mean, problem$variance, problem$actions)
    resident <- efe_trajectory(model, problem$mean, problem$variance, g(problem$actions), sensing)
    expect_equal(
      lapply(on_host, plain), reference_trajectory(problem, sensing & FALSE), tolerance = 1e-12
    )
    expect_equal(lapply(resident, plain), reference_trajectory(problem, sensing), tolerance = 1e-12)
    expect_identical(
      unname(sapply(c(on_host, resident), is.GPUArray)), rep(c(FALSE, TRUE), each = 4)
    )
    expect_setequal(sapply(c(on_host, resident), attr, "gpu_fallback"), paste0(place(), "_efe"))
  }
  single <- efe_trajectory(
    problem_model(problem, dtype = "f32"), problem$mean, 1, g(problem$actions[, , 2])
  )
  expect_setequal(sapply(single, gpu_dtype), "f32")
  expect_equal(
    c(plain(single$observation_mean)), c(on_host$observation_mean[, , 2]), tolerance = 1e-5
  )
  expect_identical(
    dim(efe_trajectory(model, problem$mean, 1, problem$actions[, , 0])$observation_mean),
    c(4L, 3L, 0L)
  )
})

test_that("only a host belief and actions go up, and only scores come down", {
  set.seed(3)
  problem <- efe_problem(60, 8, 3, 20)
  model <- problem_model(problem)
  sensing <- random_sensing(problem)
  resident <- lapply(problem, g)
  resident$sensing <- g(sensing)
  from_host <- gpu_trace(evaluate_problem(problem, model))
  from_device <- gpu_trace(evaluate_problem(resident, model, resident$sensing))
  expect_identical(c(from_host$op, from_device$op), rep("efe_evaluate", 2))
  expect_identical(from_host$bytes_to_device, on_gpu() * 8 * (120 + length(problem$actions)))
  expect_identical(
    c(from_device$bytes_to_device, from_device$bytes_to_host), c(0, on_gpu() * 8 * 3 * 20)
  )
  expect_scores(attr(from_device, "value"), sensed_scores(problem, sensing))

  # Every buffer comes from the pool and goes back to it.
  before <- gpu_memory()
  evaluate_problem(problem, model)
  expect_identical(gpu_memory()[c("in_use", "cached")], before[c("in_use", "cached")])
})

test_that("arguments may be arrays of any dtype, data frames, or single numbers for all", {
  set.seed(4)
  problem <- efe_problem(5, 3, 2, 4)
  problem$actions[] <- sample(-3:3, 40, TRUE)
  problem[c("observation_noise", "preferred", "prior_variance", "variance")] <- list(
    rep(0.5, 3), rep(1, 3), rep(3, 5), rep(1, 5)
  )
  dimnames(problem$actions) <- list(NULL, NULL, letters[1:4])
  expected <- reference_scores(problem)
  model <- efe_model(g(problem$transition), as.data.frame(problem$observation), 0.5, 0.05, 1L, g(3))
  for (actions in Map(g, list(problem$actions), c("i32", "f32", "f64"), list(NULL, NULL, "cpu"))) {
    expect_scores(efe_evaluate(model, g(problem$mean), 1, actions), expected)
  }
  expect_identical(rownames(efe_evaluate(model, problem$mean, 1, actions)), letters[1:4])
  expect_scores(
    efe_evaluate(model, problem$mean, 1, problem$actions[, , 3], matrix(FALSE, 3, 2)), expected[3, ]
  )
  expect_identical(dim(efe_evaluate(model, problem$mean, 1, problem$actions[, , 0])), c(0L, 4L))
  expect_identical(
    attr(evaluate_problem(problem, problem_model(problem, device = "cpu")), "gpu_fallback"),
    "cpu_efe"
  )
})

test_that("more policies than the device could hold go in chunks", {
  set.seed(5)
  for (horizon in c(2, 9)) {
    problem <- efe_problem(12, 5, horizon, 3001)
    sensing <- random_sensing(problem)
    model <- problem_model(problem)
    whole <- evaluate_problem(problem, model, sensing)
    narrow <- g(problem$actions, "f32")
    local({
      gc()
      local_gpu_options(memory_limit = gpu_memory()$in_use + 4e5)
      expect_scores(evaluate_problem(problem, model, sensing), whole, 1e-13)
      expect_scores(
        efe_evaluate(model, problem$mean, problem$variance, narrow, sensing), whole, 1e-5
      )
    })
    last <- problem
    last$actions <- problem$actions[, , 2999:3001]
    expect_scores(whole[2999:3001, ], sensed_scores(last, sensing[, , 2999:3001]))
  }
})

test_that("bad shapes and values are refused, naming the argument", {
  set.seed(6)
  problem <- efe_problem(4, 3, 2, 5)
  expect_refused <- function(name, value, kind, ...) {
    problem[[name]] <- value
    expect_error(
      evaluate_problem(problem, ...), paste0("`", name, "`"), class = paste0("gpuarray_", kind)
    )
  }
  for (name in names(problem)) {
    value <- problem[[name]]
    for (bad in c(NA, NaN, Inf)) {
      expect_refused(name, replace(value, length(value), bad), "argument")
    }
    expect_refused(name, g(replace(value, 1, -Inf)), "argument")
    expect_refused(name, rep(1, 7), "shape")
    expect_refused(name, "a", "type")
  }
  for (name in c("variance", "observation_noise", "process_noise", "prior_variance")) {
    expect_refused(name, replace(problem[[name]], 1, 0), "argument")
    expect_refused(name, g(replace(problem[[name]], 1, -0.01)), "argument")
  }
  expect_refused("transition", matrix(0, 4, 3), "shape")
  expect_refused("actions", array(0, c(3, 2, 5)), "shape")
  expect_refused("actions", array(0, c(4, 0, 5)), "shape")
  sensing <- random_sensing(problem)
  expect_error(
    evaluate_problem(problem, sensing = sensing[, , -1]), "`sensing`.*3 x 2 x 5",
    class = "gpuarray_shape"
  )
  expect_error(
    evaluate_problem(problem, sensing = sensing + 0), "`sensing`", class = "gpuarray_type"
  )
  expect_error(
    evaluate_problem(problem, sensing = replace(sensing, 9, NA)), "`sensing`",
    class = "gpuarray_argument"
  )
  expect_error(problem_model(problem, dtype = "i32"), "`dtype`", class = "gpuarray_dtype")
  expect_error(evaluate_problem(problem, list()), "`model`", class = "gpuarray_type")
  expect_error(
    efe_trajectory(problem_model(problem), 1:4, -1, problem$actions), "`variance`",
    class = "gpuarray_argument"
  )
})

test_that("a bad value is found even in a state that nothing observes", {
  for (transition in list(matrix(0, 2, 2), c(0, 0))) {
    model <- efe_model(transition, cbind(1, 0), 1, 1, 0, 1)
    expect_error(
      efe_evaluate(model, c(0, NA), 1, matrix(0, 2, 1)), "`mean`", class = "gpuarray_argument"
    )
    expect_error(
      efe_evaluate(model, c(0, 0), 1, cbind(c(0, Inf))), "`actions`", class = "gpuarray_argument"
    )
  }
})

test_that("predictions that overflow give a warning", {
  model <- efe_model(1e30, matrix(1), 1, 1, 0, 1, dtype = "f32")
  actions <- array(c(0, 0, 0, 1, 0, 0), c(1, 3, 2))
  expect_warning(
    scores <- efe_evaluate(model, 0, 1, actions), "1 of the policies", class = "gpuarray_overflow"
  )
  expect_identical(efe_select(scores), list(best = 1L, probability = c(1, 0)))
})

test_that("a device that fails at any launch gives the CPU's scores", {
  skip_if_not(on_simulator(), "needs the simulator")
  set.seed(7)
  problem <- efe_problem(5, 9, 3, 4)
  model <- problem_model(problem)
  resident <- lapply(problem, g)
  for (launch in 1:5) {
    scores <- with_variable("CUDASIM_FAIL_LAUNCH", launch, evaluate_problem(resident, model))
    expect_identical(attr(scores, "gpu_fallback"), "cpu_efe")
    expect_equal(scores$total, reference_scores(problem)$total, tolerance = 1e-12)
  }
})

test_that("a model survives saving, and those saved in format 1 still score rightly", {
  set.seed(8)
  problem <- efe_problem(6, 2, 3, 4)
  model <- problem_model(problem, dtype = "f32")
  scores <- in_new_process(
    efe_evaluate(model, mean, variance, actions), data = c(problem, list(model = model))
  )
  expect_identical(scores, evaluate_problem(problem, model))
  for (saved in readRDS(test_path("fixtures", "efe-models-v1.rds"))) {
    expect_identical(saved$model$format, 1L)
    sensing <- random_sensing(saved$problem)
    expect_scores(
      evaluate_problem(saved$problem, saved$model, sensing), sensed_scores(saved$problem, sensing)
    )
  }
  expect_error(
    evaluate_problem(problem, replace(model, "format", 3L)), "format 3.*update",
    class = "gpuarray_format"
  )
  model$tables$gains <- 1
  expect_error(evaluate_problem(problem, model), "damaged", class = "gpuarray_format")
  expect_output(print(problem_model(problem)), "6 states, 2 observations, dense transition, f64")
})

# ---- Choosing ----

test_that("the lowest total is chosen, with softmax probabilities", {
  totals <- c(3, 1, 2, 1)
  expect_equal(
    efe_select(data.frame(total = totals + 1e6), 2),
    list(best = 2L, probability = exp(-2 * totals) / sum(exp(-2 * totals)))
  )
  expect_identical(efe_select(g(totals), 0)$probability, rep(0.25, 4))
  expect_error(efe_select(totals, -1), "`precision`", class = "gpuarray_argument")
  expect_error(efe_select(c(1, NA)), "`scores`", class = "gpuarray_argument")
  expect_error(efe_select(numeric()), "`scores`", class = "gpuarray_argument")
  expect_error(efe_select(data.frame(risk = 1)), "`total`", class = "gpuarray_type")
})

test_that("a plot has a panel for each component, and leaves the device's settings alone", {
  set.seed(9)
  scores <- evaluate_problem(efe_problem(3, 2, 2, 100))
  path <- tempfile()
  pdf(path, compress = FALSE, useKerning = FALSE)
  before <- par("mfrow", "mar")
  expect_identical(expect_invisible(plot(scores)), scores)
  expect_identical(par("mfrow", "mar"), before)
  dev.off()
  drawn <- readLines(path, warn = FALSE)
  for (text in c("(risk)", "(ambiguity)", "(novelty)", "(total)", "best 40 of 100")) {
    expect_true(any(grepl(text, drawn, fixed = TRUE, useBytes = TRUE)), label = text)
  }
})
