# The offload manager, on a clock that the tests move.

expect_decision <- function(row, path, reason = NA_character_) {
  expect_identical(c(row$path, row$reason), c(path, reason))
}

test_that("the budget is the usable share of a block's time", {
  budget <- latency_budget()
  expect_equal(c(budget$total, budget$usable), c(512 / 48000, 0.008))
  expect_equal(latency_budget(1000, 100, 0.5)$usable, 0.05)
  expect_output(print(budget), "8 of 10.67 ms")
})

test_that("with no GPU every decision is the CPU, for FB001", {
  hidden <- c("GPUARRAY_BACKEND=auto", "CUDASIM_DEVICES=0", "CUDA_VISIBLE_DEVICES=")
  log <- in_new_process(env = hidden, {
    manager <- offload_manager(clock = function() 0)
    dsp_process(offload_node(identity, stop, 1e9), 1, manager)
    offload_log(manager)
  })
  expect_decision(log, "CPU", "FB001")
  expect_equal(log$score, 0.5)
})

test_that("a block's nodes share its budget, and a node's second run begins another", {
  local_gpu_options(backend = "cpu")
  bench <- clocked()
  a <- bench$node("a", 1, 0)
  b <- bench$node("b", 2, 0)
  c(a$run(), b$run(), a$run())
  offload_begin_block(bench$manager)
  c(b$run(), a$run())
  log <- offload_log(bench$manager)
  expect_identical(log$block, c(1, 1, 2, 3, 3))
  expect_identical(log$node, c("a", "b", "a", "b", "a"))
  expect_equal(log$remaining * 1000, c(8, 7, 8, 8, 6))
  expect_equal(log$seconds * 1000, c(1, 2, 1, 2, 1))
  expect_identical(unique(log$reason), "FB009")
})

test_that("the score has the four weights, and the GPU is chosen from 0.6", {
  skip_if_not(on_gpu(), "needs a GPU")
  bench <- clocked(size_threshold = 1000)
  node <- bench$node("n", 2, 0.5, work_size = identity)
  scores <- vapply(c(0, 250, 499, 5000), function(size) {
    node$run(block = size)
    bench$last()$score
  }, 0)
  expect_equal(scores, c(0.4, 0.5, 0.5996, 0.8))
  expect_identical(offload_log(bench$manager)$reason, c(rep("FB002", 3), NA))
  expect_identical(bench$node("edge", 1, 1, 500)$run(), "gpu")
  node$run(5, 5000)
  expect_equal(bench$last()$score, 0.4 + 0.3 + 0.2 * 0.75 + 0.1)
})

test_that("a GPU that is measured as slower loses at any size, until it is quicker again", {
  skip_if_not(on_gpu(), "needs a GPU")
  bench <- clocked(retry_blocks = 10)
  node <- bench$node("n", 1, 2, 1e15)
  expect_identical(node$run(12), rep(c("gpu", "cpu"), c(2, 10)))
  expect_decision(bench$last(), "CPU", "FB002")
  expect_identical(node$run(3), c("gpu", "gpu", "cpu"))
  expect_identical(which(offload_log(bench$manager)$trial), c(3L, 13L, 14L))
  node$costs$gpu <- 0.5
  expect_identical(node$run(14), rep(c("cpu", "gpu"), c(9, 5)))
  node$costs$cpu <- 0.1
  expect_identical(node$run(9), rep(c("gpu", "cpu"), c(5, 4)))
})

test_that("latencies are kept by node and size, and a slow first run is not held against a path", {
  skip_if_not(on_gpu(), "needs a GPU")
  bench <- clocked(size_threshold = 1000)
  node <- bench$node("n", 1, 2, work_size = identity)
  node$run(5, 2000)
  node$costs$gpu <- 500
  node$run(1, 1e6)
  node$costs$gpu <- 0.1
  expect_identical(node$run(5, 1e6), c("gpu", "cpu", "cpu", "gpu", "gpu"))
  expect_identical(node$run(1, 2000), "cpu")
  expect_identical(bench$node("other", 1, 2, 2000)$run(), "gpu")
})

test_that("middling work earns the GPU by measurement, and tiny work never tries it", {
  skip_if_not(on_gpu(), "needs a GPU")
  bench <- clocked(size_threshold = 1000, retry_blocks = 20)
  expect_identical(bench$node("middling", 5, 1, 300)$run(6), rep(c("cpu", "gpu"), c(2, 4)))
  expect_false(bench$last()$trial)
  expect_identical(unique(bench$node("tiny", 5, 1, 50)$run(100)), "cpu")
})

test_that("a CPU that is known to miss the budget is not tried again", {
  skip_if_not(on_gpu(), "needs a GPU")
  expect_identical(which(clocked(retry_blocks = 5)$node("n", 30, 1)$run(40) == "cpu"), 3:4)
})

test_that("a deep queue gives FB003, whoever filled it", {
  skip_if_not(on_simulator(), "needs the simulator")
  bench <- clocked()
  x <- g(1:10 / 2)
  with_variable("CUDASIM_LAG", 1, for (depth in c(3L, 4L, 0L)) {
    gpu_sync()
    for (i in seq_len(depth)) cumsum(x)
    bench$node(paste("after", depth), 2, 1)$run()
    expect_identical(bench$last()$queue_depth, depth)
  })
  expect_identical(offload_log(bench$manager)$path, c("GPU", "GPU_Fallback", "GPU"))
  expect_identical(offload_log(bench$manager)$reason, c(NA, "FB003", NA))
})

test_that("recent stalls give FB004, and then the GPU is tried again", {
  skip_if_not(on_gpu(), "needs a GPU")
  bench <- clocked(retry_blocks = 20)
  node <- bench$node("n", 5, 1)
  node$run(12)
  node$costs$gpu <- 9
  expect_identical(node$run(5), rep(c("gpu", "cpu"), c(4, 1)))
  expect_decision(bench$last(), "GPU_Fallback", "FB004")
  # One more stall makes the median miss the budget.
  expect_identical(node$run(23), rep(c("cpu", "gpu", "cpu"), c(19, 1, 3)))
  node$costs$gpu <- 1
  node$run(45)
  expect_gte(sum(tail(offload_log(bench$manager)$path, 20) == "GPU"), 18)
})

test_that("stalls that are far apart do not add up", {
  skip_if_not(on_gpu(), "needs a GPU")
  bench <- clocked(retry_blocks = 10, max_stalls = 1)
  node <- bench$node("n", 30, 1)
  for (cost in rep(c(1, 9), 4)) {
    node$costs$gpu <- cost
    node$run(if (cost == 1) 12 else 1)
  }
  expect_false("FB004" %in% offload_log(bench$manager)$reason)
})

test_that("an estimate over what other nodes have left of the budget gives FB005", {
  skip_if_not(on_gpu(), "needs a GPU")
  bench <- clocked()
  early <- bench$node("early", 1, 1, work_size = 0)
  late <- bench$node("late", 7, 3)
  for (cost in c(1, 1, 1, 1, 4.9, 5.1, 1)) {
    early$costs$cpu <- cost
    c(early$run(), late$run())
  }
  log <- tail(subset(offload_log(bench$manager), node == "late"), 3)
  expect_identical(log$path, c("GPU", "GPU_Fallback", "GPU"))
  expect_identical(log$reason, c(NA, "FB005", NA))
})

test_that("a node whose GPU function fails gives the CPU's answer, and the log says why", {
  skip_if_not(on_gpu(), "needs a GPU")
  manager <- offload_manager(clock = function() 0)
  broken <- offload_node(rev, function(block) stop("a slip"), 1e9)
  expect_warning(answer <- dsp_process(broken, 1:3, manager), "a slip", class = "gpuarray_fallback")
  expect_identical(answer, 3:1)
  expect_silent(dsp_process(broken, 1:3, manager))
  greedy <- offload_node(rev, function(block) gpu_zeros(n = 2^50), 1e9)
  expect_identical(dsp_process(greedy, 1:3, manager), 3:1)
  local_gpu_options(memory_limit = 1)
  doubling <- offload_node(stop, function(block) gpu_read(g(block) * 2), 1e9)
  expect_identical(dsp_process(doubling, 1:3, manager), c(2, 4, 6))
  expect_identical(offload_log(manager)$reason, c("FB007", "FB007", "FB006", "FB006"))
  expect_identical(unique(offload_log(manager)$path), "GPU_Fallback")
  local_gpu_options(fallback = "error")
  expect_error(dsp_process(broken, 1:3, manager), "FB007", class = "gpuarray_fallback")
})

test_that("a stream stays whole while a manager moves it, and resident blocks stay put", {
  skip_if_not(on_gpu(), "needs a GPU")
  set.seed(1)
  ir <- rnorm(50)
  x <- rnorm(8 * 30)
  node <- dsp_convolution_node(ir, 8)
  manager <- offload_manager(size_threshold = 1, retry_blocks = 3, clock = function() 0)
  routes <- character()
  got <- by_blocks(x, 8, function(block, i) {
    result <- dsp_process(node, block, manager)
    routes[i] <<- attr(result, "gpu_fallback")
    result
  })
  expect_signal(c(got), direct_convolution(x, ir)[seq_along(x)])
  expect_setequal(routes, c("gpu_convolve", "cpu_convolve"))
  expect_identical(offload_log(manager)$path == "GPU", routes == "gpu_convolve")
  expect_identical(unique(offload_log(manager)$work_size), 50 * 8)
  expect_route(dsp_process(node, g(1:8), offload_manager(size_threshold = 1e9)), "convolve")
})

test_that("with backend = \"auto\" small host work stays on the CPU, and large goes to the GPU", {
  skip_if_not(on_gpu(), "needs a GPU")
  local_gpu_options(backend = "auto", fallback = "error")
  route_of <- function(expr) {
    trace <- gpu_trace(expr)
    paste(unique(paste(trace$route, trace$reason)[trace$op %in% scheduled]))
  }
  scheduled <- c("predict", "efe_evaluate", "gpu_fft", "gpu_convolve")
  forest <- gpu_forest(system.file("extdata", "iris-lightgbm.txt", package = "gpuarray"))
  row <- as.matrix(iris[1, 1:4])
  model <- efe_model(diag(40), diag(40), rep(1, 40), 1, numeric(40), 1)
  score <- function(policies) efe_evaluate(model, numeric(40), 1, array(0, c(40, 1, policies)))
  expect_identical(route_of(for (i in 1:200) predict(forest, row)), "cpu_predict FB002")
  expect_identical(route_of(predict(forest, row[rep(1, 2e4), ])), "gpu_predict NA")
  expect_identical(route_of(score(2)), "cpu_efe FB002")
  expect_identical(route_of(score(5000)), "gpu_efe NA")
  expect_identical(route_of(gpu_fft(1:8)), "cpu_fft FB002")
  expect_identical(route_of(gpu_fft(numeric(2^16))), "gpu_fft NA")
  expect_identical(route_of(gpu_convolve(1:8, 1:2)), "cpu_convolve FB002")
  expect_identical(route_of(gpu_convolve(1:5e4, 1:32)), "gpu_convolve NA")

  expect_identical(route_of(predict(forest, g(row))), "gpu_predict NA")
  expect_identical(route_of(predict(forest, row, output = "device")), "gpu_predict NA")
  expect_identical(route_of(predict(forest, row, devices = "cuda")), "gpu_predict NA")
  expect_identical(route_of(gpu_fft(g(1:8))), "gpu_fft NA")
  expect_identical(route_of(gpu_fft(g(numeric(2^16), device = "cpu"))), "cpu_fft FB009")
})

test_that("the log is bounded, and is summarised and plotted", {
  bench <- clocked(log_size = 7)
  expect_identical(nrow(offload_log(bench$manager)), 0L)
  expect_error(plot(offload_log(bench$manager)), "no decisions", class = "gpuarray_argument")
  nodes <- list(bench$node("a", 1, 1, 0), bench$node("b", 9, 9, 0))
  for (node in rep(nodes, 10)) node$run()
  log <- offload_log(bench$manager)
  expect_identical(log$block, c(7, 8, 8, 9, 9, 10, 10))
  expect_equal(
    summary(log)[c("node", "runs", "median_ms")],
    data.frame(node = c("b", "a"), runs = 4:3, median_ms = c(9, 1))
  )
  expect_output(print(bench$manager), "2 nodes, 7 decisions")
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  plot(log)
  expect_equal(graphics::par("usr")[4], 10.5)
  plot(log[log$node == "a", ])
  expect_equal(graphics::par("usr")[4], 8.4)
})

test_that("nodes are named as they register, and bad settings are refused by name", {
  manager <- offload_manager()
  left <- dsp_fft_node(2)
  offload_register(manager, left)
  offload_register(manager, left)
  for (node in list(left, dsp_fft_node(2), dsp_fft_node(2))) dsp_process(node, 1:2, manager)
  expect_identical(offload_log(manager)$node, c("left", "fft", "fft_1"))
  expect_error(offload_register(manager, left, "fft"), "another node", class = "gpuarray_argument")
  expect_error(offload_register(manager, sum), class = "gpuarray_type")
  expect_error(offload_log(left), class = "gpuarray_type")
  bad <- list(
    budget = 0.008, size_threshold = 0, max_queue = -1, max_stalls = NA, retry_blocks = 0,
    clock = 1, log_size = "a"
  )
  for (name in names(bad)) {
    expect_error(do.call(offload_manager, bad[name]), name, class = "gpuarray_argument")
  }
  expect_error(offload_manager(log_size = 1e9), class = "gpuarray_limit")
  expect_error(latency_budget(utilization = 75), "at most 1", class = "gpuarray_argument")
  expect_error(offload_node(identity, NULL, 1), "`gpu`", class = "gpuarray_argument")
  expect_error(
    dsp_process(offload_node(c, c, identity), -1), "work_size", class = "gpuarray_argument"
  )
})
