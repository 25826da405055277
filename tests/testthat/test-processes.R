test_that("after a fork, new work runs on the CPU and a parent's GPU array is refused", {
  skip_if_not_installed("parallel")
  seen <- in_new_process(timeout = 120, {
    gpu_options(threads = 2)
    m <- matrix(1:6, 3)
    parents <- gpu_array(m)
    on_cpu <- gpu_ones(c(600, 600), device = "cpu")
    sum(exp(on_cpu %*% on_cpu)) # starts OpenMP's threads
    children <- parallel::mclapply(1:2, mc.cores = 2, function(i) {
      result <- gpu_array(m) * i
      inherited <- tryCatch(sum(parents), error = identity)
      rm(parents, inherits = TRUE)
      gc()
      list(
        result = result, route = gpu_route(result), inherited = inherited,
        threaded = sum(on_cpu %*% on_cpu + 1)
      )
    })
    list(children = children, parents = sum(parents + 0L))
  })
  for (i in 1:2) {
    child <- seen$children[[i]]
    expect_values(child$result, matrix(1:6, 3) * i)
    expect_identical(child$route$device, "cpu")
    expect_identical(child$threaded, 601 * 600^2)
    if (on_gpu()) {
      expect_identical(child$route$reason, "FB001")
      expect_s3_class(child$inherited, "gpuarray_device")
      expect_match(conditionMessage(child$inherited), "forked")
    } else {
      expect_identical(child$inherited, 21L)
    }
  }
  expect_identical(seen$parents, 21L)
})

test_that("a child that loads the package itself knows that it is one", {
  skip_if_not_installed("parallel")
  seen <- in_new_process(attach = FALSE, timeout = 120, {
    parallel::mccollect(parallel::mcparallel({
      capture.output(info <- gpuarray::gpu_info())
      info[c("threads", "default_device")]
    }))[[1]]
  })
  expect_identical(seen, list(threads = 1L, default_device = "cpu"))
})

test_that("arrays travel to and from cluster workers", {
  skip_if_not_installed("parallel")
  cluster <- parallel::makeCluster(2)
  on.exit(parallel::stopCluster(cluster))
  parallel::clusterCall(cluster, eval, call(".libPaths", .libPaths()))
  scale_by <- function(i, array) array * i
  environment(scale_by) <- globalenv()
  results <- parallel::parLapply(cluster, 1:2, scale_by, array = g(matrix(1:6, 3)))
  for (i in 1:2) {
    expect_values(results[[i]], matrix(1:6, 3) * i)
    expect_identical(attr(results[[i]], "gpu_fallback"), paste0(place(), "_arith"))
  }
})

test_that("a long operation can be interrupted, and leaves nothing behind", {
  skip_if_not_installed("parallel")
  seen <- in_new_process({
    gpu_options(backend = "cpu", threads = 1)
    interrupted <- function(expr) {
      signal <- sprintf("sleep 0.3; kill -INT %d", Sys.getpid())
      system2("sh", c("-c", shQuote(signal)), wait = FALSE)
      # An operation that ran to its end would be in the trace.
      trace <- gpu_trace(tryCatch(expr, interrupt = function(condition) "interrupted"))
      c(attr(trace, "value"), trace$op)
    }
    x <- gpu_rand(c(7000, 7000))
    points <- gpu_rand(c(3000, 300))
    before <- gpu_memory()$in_use
    list(
      math = interrupted(gamma(x)), product = interrupted(x %*% x),
      distances = interrupted(dist(points, "minkowski", p = 3)),
      leaked = gpu_memory()$in_use - before, usable = sum(x >= 0)
    )
  })
  expect_identical(seen, list(
    math = "interrupted", product = "interrupted", distances = "interrupted", leaked = 0,
    usable = 49000000L
  ))
})
