# A case for each family of operation, for the sweeps of injected faults.

# A model with LightGBM's own predictions.
loan_case <- readRDS(file.path("fixtures", "forests", "lightgbm.rds"))$regression
loan_answer <- loan_case$expected[[1]]$value

fault_data <- local({
  m <- matrix(sin((1:1200)^2), 100)
  list(
    m = m, square = base::crossprod(m), whole = matrix(1:1200 %% 17L, 100), at = c(7L, 3L, 7L, 90L),
    loans = data.matrix(loan_case$data), actions = array(cos(1:24), c(4, 2, 3))
  )
})

# `base` is what to evaluate on plain values, if it is not the same.
fault_case <- function(ours, base) {
  list(ours = substitute(ours), base = if (missing(base)) substitute(ours) else substitute(base))
}

case_answer <- function(case, data) {
  eval(case$base, data)
}

case_difference <- function(got, want) {
  difference(c(unlabelled(got)), c(unlabelled(want)), 1e-7, 1e-9)
}

loan_forest <- function() {
  gpu_forest(loan_case$model, loan_case$levels)
}

small_problem <- list(
  mean = 1:4 / 4, variance = rep(1, 4), transition = diag(4) / 2 + 0.1,
  observation = matrix(1:8 / 8, 2), observation_noise = c(1, 2), process_noise = 0.1,
  preferred = c(0, 1), prior_variance = rep(3, 4)
)

# Two states that are seen exactly, and that the one action swaps.
swapping <- function(belief) {
  efe_discrete(diag(2), array(c(0, 1, 1, 0), c(2, 2, 1)), c(0, 0), belief, matrix(1L, 2))$total
}

# The counts of an agent that plans a swap, makes it, and sees where it is.
learning_to_swap <- function() {
  agent <- efe_agent(diag(2), C = c(0, 1), D = c(1, 0), b = array(1, c(2, 2, 1)), d = c(1, 1))
  agent <- efe_learn(efe_observe(efe_act(efe_observe(agent, 1), efe_plan(agent)), 2))
  c(agent$b[[1]], agent$d[[1]], agent$belief[[1]] + 1:0)
}

fault_cases <- list(
  array = fault_case(gpu_array(whole, "f64"), whole + 0),
  fill = fault_case(gpu_full_like(m, 3), m * 0 + 3),
  random = fault_case(gpu_randi_like(whole, 4, 5), whole * 0L + 4L),
  draws = fault_case(gpu_rbinom(1200, whole, 1), c(whole)),
  sample = fault_case(gpu_sample(at, 3, TRUE, at == 90), rep(90L, 3)),
  distribution = fault_case(pgamma(exp(m), whole + 1)),
  elementwise = fault_case(ifelse(m > 0 & m < 0.5, sqrt(abs(m)), m * 1:100)),
  complex = fault_case(sum(Conj(m * 1i), na.rm = TRUE)),
  cast = fault_case(gpu_cast(whole, "lgl"), whole != 0),
  broadcast = fault_case(gpu_broadcast(at, c(3, 4)), rep(at, each = 3)),
  kernel = fault_case(gpu_kernel(function(x) x / sum(exp(x)))(m), m / sum(exp(m))),
  reduce = fault_case(
    c(rowSums(m), which.max(m), gpu_sum(whole)), c(rowSums(m), which.max(m), sum(whole))
  ),
  matmul = fault_case(m %*% square %*% m[1, ]),
  products = fault_case(tcrossprod(crossprod(whole) + 0)),
  into = fault_case(gpu_matmul_into(gpu_array(m), m, square), m %*% square),
  write = fault_case(gpu_write(gpu_array(m), whole), whole + 0),
  transpose = fault_case(t(m)),
  gather = fault_case(c(m[-at, 2:3], m[m > 0], m[cbind(at, 2L)], which(m > 0.9))),
  scatter = fault_case(`[<-`(m, at, 2, value = 1:4)),
  bind = fault_case(rbind(1, m[1:3, ], rev(m[1, ]))),
  scan = fault_case(cumsum(m)),
  sort = fault_case(sort(whole)),
  groups = fault_case(c(rowsum(m, rep(1:4, 25)), tabulate(whole))),
  match = fault_case(match(m, m[, 2], 0L)),
  by_group = fault_case(c(tapply(m, whole, max), tapply(m, whole, median))),
  margins = fault_case(apply(m, 1, sort)),
  sparse = fault_case(gpu_sparse(square) %*% m[1, ], square %*% m[1, ]),
  batch = fault_case(
    gpu_batch_solve(gpu_batch_matmul(gpu_batch_chol(square), square)),
    solve(chol(square) %*% square)
  ),
  dist = fault_case(as.matrix(dist(square))),
  solve = fault_case(solve(square, m[1, ])),
  cholesky = fault_case(backsolve(chol(square), chol2inv(square))),
  determinant = fault_case(determinant(square)$modulus),
  qr = fault_case(c(qr.solve(m, whole[, 1]), qr(square)$qr)),
  spectra = fault_case(c(svd(t(m))$d, eigen(square, TRUE)$values)),
  predict = fault_case(predict(loan_forest(), loans), loan_answer),
  predict_host = fault_case(predict(loan_forest(), loan_case$data), loan_answer),
  efe = fault_case(
    evaluate_problem(c(small_problem, actions = list(actions)))$total,
    reference_scores(c(small_problem, actions = list(actions)))$total
  ),
  efe_discrete = fault_case(swapping(gpu_array(c(1, 0))), 2 * log(2)),
  efe_agent = fault_case(learning_to_swap(), c(1, 2, 1, 1, 2, 1, 1, 1)),
  shap = fault_case(
    rowSums(predict(loan_forest(), loans, "contrib")), loan_case$expected[[2]]$value
  ),
  fft = fault_case(fft(array(m, c(2, 3, 4, 50)))),
  convolve = fault_case(gpu_convolve(m, m[1:40, 1]), direct_convolution(m, m[1:40, 1])),
  stream = fault_case(
    dsp_process(dsp_convolution_node(1:300, 100), m), direct_convolution(m, 1:100)[1:100, ]
  ),
  filter = fault_case(gpu_filter(m, 1:2, c(1, -0.5)), direct_filter(m, 1:2, c(1, -0.5))),
  zero_phase = fault_case(
    gpu_filter(gpu_filter(m, 2, zero_phase = TRUE), 2:1, 2:1, zero_phase = TRUE), m * 4
  ),
  filter_stream = fault_case(
    dsp_process(dsp_filter_node(1, c(1, -0.5)), m), direct_filter(m, 1, c(1, -0.5))
  ),
  frames = fault_case(gpu_istft(gpu_stft(m, 16)), m),
  welch = fault_case(
    sum(gpu_welch(m, 100, window = "rectangular")), sum(scale(m, scale = FALSE)^2)
  ),
  resample = fault_case(gpu_resample(m, 3, 3), m),
  image = fault_case(gpu_convolve2(m, t(m[1:30, ])), direct_convolution2(m, t(m[1:30, ]))),
  dlpack = fault_case(gpu_from_dlpack(gpu_to_dlpack(m)), m)
)

# What is wrong after a run that may have met a fault: its answer, its labels or its inputs.
fault_problems <- function(trace, want, arrays) {
  got <- attr(trace, "value")
  on_gpu <- is.GPUArray(got) && gpu_device(got) != "cpu"
  c(
    if (!inherits(got, "error")) case_difference(got, want),
    if (any(startsWith(trace$route, "cpu_") & is.na(trace$reason))) "a fallback has no reason",
    if (is.GPUArray(got) && startsWith(attr(got, "gpu_fallback"), "gpu_") != on_gpu) "mislabelled",
    if (!identical(lapply(arrays, gpu_read), fault_data)) "an input changed"
  )
}

# Runs the case with the nth of the simulator's calls failing, for each n until none does. Gives
# the problems, and the reasons of the fallbacks and the classes of the errors.
sweep_faults <- function(case, variable, period) {
  want <- case_answer(case, fault_data)
  arrays <- lapply(fault_data, gpu_array)
  seen <- list()
  for (n in 1:80) {
    # Otherwise the pool would find a dead block to use in place of the one that it cannot get.
    trace <- got <- NULL
    if (period > 0) gc()
    gpu_memory(trim = TRUE)
    trace <- with_variable("CUDASIM_FAIL_PERIOD", period, with_variable(variable, n, {
      gpu_trace(tryCatch(eval(case$ours, arrays), gpuarray_error = identity))
    }))
    seen$problems <- c(seen$problems, fault_problems(trace, want, arrays))
    got <- attr(trace, "value")
    reasons <- c(stats::na.omit(trace$reason), if (inherits(got, "error")) class(got)[1])
    if (length(reasons) == 0) {
      return(seen)
    }
    seen$reasons <- union(seen$reasons, reasons)
  }
  list(problems = "it never ran to its end")
}
