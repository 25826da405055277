# Rows shared among GPUs, and among a cluster's workers.

skip_without_two_gpus <- function() {
  skip_if_not(on_gpu() && nrow(gpu_devices()) >= 2, "needs two GPUs")
}

one_of_each <- list(
  c("xgboost", "multi:softprob"), c("lightgbm", "linear"), c("ranger", "survival"),
  c("randomForest", "formula_with_na"), c("catboost", "combinations"),
  c("catboost", "matrix_of_codes"),
  c("treelite", "classes")
)

test_that("several GPUs give one GPU's results, in order", {
  skip_without_two_gpus()
  local_gpu_options(fallback = "error")
  for (case in one_of_each) {
    model <- stored_forest(case[1], case[2])
    data <- model$data[-1, ]
    for (type in c("response", "leaf")) {
      expect_identical(
        predict(model$forest, data, type, devices = "all"), predict(model$forest, data, type),
        label = case[2]
      )
    }
    x <- gpu_encode(model$forest, data, "cuda:1")
    trace <- gpu_trace(gpu_staged_predict(model$forest, x, eval_period = 3, devices = 0:1))
    expect_identical(sum(trace$bytes_to_host), 0)
    shared <- attr(trace, "value")
    expect_identical(gpu_device(shared[[1]]), "cuda:1")
    expect_identical(
      lapply(shared, plain), lapply(gpu_staged_predict(model$forest, x, eval_period = 3), plain)
    )
    expect_identical(
      plain(predict(model$forest, x[1, ], devices = c("cuda:0", "cuda:1"))),
      plain(predict(model$forest, x[1, ]))
    )
  }
})

# What each part of the rows needs besides its features.
expect_shared_extras <- function(...) {
  boosted <- stored_forest("xgboost", "multi:softprob")
  x <- gpu_encode(boosted$forest, boosted$data)
  margins <- matrix(seq_len(300) / 64, 100)
  quantiles <- stored_forest("ranger", "quantiles")
  requests <- list(
    list(boosted$forest, x, "contrib", base_margin = g(margins)),
    list(boosted$forest, boosted$data, "interaction", missing = 60),
    list(boosted$forest, x, "contrib", background = x[1:3, ]),
    list(boosted$forest, boosted$data, base_margin = margins),
    list(quantiles$forest, quantiles$data, "quantiles")
  )
  for (request in requests) {
    shared <- do.call(predict, c(request, list(...)))
    expect_identical(plain(shared), plain(do.call(predict, request)))
  }
}

test_that("several GPUs share explanations, margins and quantiles", {
  skip_without_two_gpus()
  local_gpu_options(fallback = "error")
  expect_shared_extras(devices = 1:0)
})

test_that("several GPUs each take chunks in turn, and each does its share", {
  skip_without_two_gpus()
  set.seed(1)
  trees <- lapply(rep(6, 3), random_tree, 8)
  x <- random_rows(20001, 8)
  forest <- made_up_forest(trees, 8, device = "cuda:0")
  resident <- g(x, "f32")
  expected <- walk_trees(trees, x)$raw
  uploads <- function(devices) {
    gpu_trace(predict(forest, resident, devices = devices))$bytes_to_device
  }
  # The second GPU gets the forest the first time that it is used.
  expect_gte(uploads(0:1) - uploads(0:1), summary(forest)$bytes)
  gc()
  local_gpu_options(memory_limit = gpu_memory()$in_use + 7e5, fallback = "error")
  expect_close(predict(forest, x, devices = 1:0), expected, 0)
  expect_close(predict(forest, resident, devices = 0:1), expected, 0)
  expect_close(predict(forest, resident, devices = 1, output = "host"), expected, 0)
  expect_identical(gpu_device(predict(forest, x, devices = 1:0, output = "device")), "cuda:1")
})

test_that("three GPUs give the same with and without peer access", {
  skip_if_not(on_simulator(), "needs the simulator")
  model <- stored_forest("catboost", "matrix_of_codes")
  for (peers in c("CUDASIM_PEERS=0", "CUDASIM_PEERS=1")) {
    result <- in_new_process(
      {
        gpu_options(fallback = "error")
        gpu_read(predict(forest, gpu_array(data, device = "cuda:1"), devices = "all"))
      },
      c(peers, "CUDASIM_DEVICES=3"),
      data = model[c("forest", "data")]
    )
    expect_close(result, model$case$expected[[1]]$value, 1e-9)
  }
})

test_that("a failure on the second GPU gives the CPU's answer, and leaks nothing", {
  skip_without_two_gpus()
  skip_if_not(on_simulator(), "needs the simulator")
  model <- stored_forest("lightgbm", "regression")
  predict(model$forest, model$data, devices = 0:1)
  before <- gpu_memory()$live_buffers
  trace <- with_variable("CUDASIM_FAIL_LAUNCH", 6, {
    trace <- gpu_trace(predict(model$forest, model$data, devices = 0:1))
    expect_lte(gpu_memory()$live_buffers, before)
    trace
  })
  expect_identical(c(trace$route, trace$reason), c("cpu_predict", "FB007"))
  expect_close(attr(trace, "value"), model$case$expected[[1]]$value, 1e-14)
})

test_that("`devices` is checked", {
  model <- stored_forest("lightgbm", "regression")
  wrong <- list("cuda:99", 99, -1, TRUE, character(), c("cpu", "cpu"), NA_character_, c(0, 0))
  for (devices in wrong) {
    expect_error(predict(model$forest, model$data, devices = devices), class = "gpuarray_device")
  }
  expect_identical(
    attr(predict(model$forest, model$data, devices = "cpu"), "gpu_fallback"), "cpu_predict"
  )
  expect_close(
    predict(model$forest, model$data, devices = "all"), model$case$expected[[1]]$value, 1e-14
  )
})

# ---- Clusters ----

with_cluster <- function(make, code) {
  old <- Sys.getenv("R_LIBS")
  Sys.setenv(R_LIBS = paste(.libPaths(), collapse = ":"))
  cluster <- make(2)
  Sys.setenv(R_LIBS = old)
  on.exit({
    try(parallel::stopCluster(cluster), silent = TRUE)
    # It gives up at a dead worker, and leaves sockets open.
    for (node in cluster) try(close(node$con), silent = TRUE)
  })
  code(cluster)
}

expect_cluster_works <- function(cluster) {
  expect_shared_extras(cluster = cluster)
  for (case in one_of_each[c(1, 4, 5, 6)]) {
    model <- stored_forest(case[1], case[2])
    data <- model$data[-1, ]
    for (rows in list(TRUE, 3, 0)) {
      some <- data[rows, , drop = FALSE]
      expect_identical(
        predict(model$forest, some, cluster = cluster), predict(model$forest, some), label = case[2]
      )
    }
    expect_identical(
      gpu_staged_predict(model$forest, data, eval_period = 3, cluster = cluster),
      gpu_staged_predict(model$forest, data, eval_period = 3)
    )
  }
  resident <- predict(model$forest, g(data), cluster = cluster)
  expect_true(is.GPUArray(resident))
  expect_close(resident, model$case$expected[[1]]$value[-1], 1e-9)
  expect_error(
    predict(model$forest, data, cluster = cluster, devices = 99), "cuda:99",
    class = "gpuarray_device"
  )

  # A forest that was sent again would be packed again, under a new serial number.
  serials <- function() {
    parallel::clusterEvalQ(cluster, {
      sapply(gpuarray:::cluster_state$forests, function(x) .Call(gpuarray:::C_forest_serial, x))
    })
  }
  before <- serials()
  expect_identical(
    gpu_leaf_indexes(model$forest, data, cluster = cluster), gpu_leaf_indexes(model$forest, data)
  )
  expect_identical(serials(), before)
  expect_identical(lengths(before), c(4L, 4L))

  tools::pskill(parallel::clusterEvalQ(cluster, Sys.getpid())[[2]], tools::SIGKILL)
  Sys.sleep(0.5)
  for (attempt in 1:2) {
    expect_error(
      predict(model$forest, data, cluster = cluster), "worker", class = "gpuarray_cluster"
    )
  }
}

test_that("a parallel cluster gives the same results, gets a forest once, and reports a death", {
  with_cluster(parallel::makePSOCKcluster, expect_cluster_works)
})

test_that("so does a mirai cluster", {
  skip_if_not_installed("mirai")
  with_cluster(mirai::make_cluster, expect_cluster_works)
})

test_that("workers take sparse rows and classes, and a stale reply is never taken for a new one", {
  skip_if_not_installed("Matrix")
  with_cluster(parallel::makePSOCKcluster, function(cluster) {
    sparse <- stored_forest("xgboost", "pruned")
    expect_close(
      predict(sparse$forest, sparse$data, cluster = cluster), sparse$case$expected[[1]]$value, 0
    )
    votes <- stored_forest("ranger", "votes")
    expect_identical(
      predict(votes$forest, votes$data, "class", cluster = cluster),
      predict(votes$forest, votes$data, "class")
    )
    text <- transform(votes$data, Neighborhood = as.character(Neighborhood), note = "x")
    expect_identical(
      predict(votes$forest, text, cluster = cluster), predict(votes$forest, votes$data)
    )
    # As an interrupt would, this leaves an answer unread.
    parallel:::sendCall(cluster[[1]], list, list(ticket = 0, value = 1))
    expect_error(
      predict(votes$forest, votes$data, cluster = cluster), "earlier request",
      class = "gpuarray_cluster"
    )
    expect_error(
      predict(votes$forest, votes$data, cluster = 2), "`cluster`", class = "gpuarray_argument"
    )
  })
})
