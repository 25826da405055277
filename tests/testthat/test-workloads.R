source(test_path("fixtures", "workloads.R"), local = TRUE)

for (name in names(workloads)) {
  test_that(paste("the", name, "script runs unchanged, and stays on the device"), {
    workload <- workloads[[name]]
    plain <- workload$data(if (on_simulator()) 0.004 else 0.05)
    arrays <- lapply(plain, g)
    want <- do.call(workload$run, plain)
    trace <- gpu_trace(do.call(workload$run, arrays))
    expect_null(difference(attr(trace, "value"), want, tolerance = 1e-8, absolute = 1e-11))
    elsewhere <- trace[!startsWith(trace$route, place()), ]
    expect_identical(unique(elsewhere$op), character())
    expect_null(difference(arrays, plain))
  })
}

skip_if_brief()

source(test_path("fixtures", "scripts.R"), local = TRUE)

for (name in names(scripts)) {
  test_that(paste("the", name, "script runs unchanged, with base R's answers"), {
    skip_if(name == "sparse_ridge" && !requireNamespace("Matrix", quietly = TRUE), "needs Matrix")
    script <- scripts[[name]]
    # As a user's script, which sees the masks and none of our internals.
    environment(script$run) <- globalenv()
    plain <- script$data(if (on_simulator()) 0.02 else 0.05)
    arrays <- lapply(plain, g)
    want <- do.call(script$run, plain)
    # An optimiser that takes differences magnifies the last digits.
    tolerance <- if (name %in% c("mle_counts", "matern_gp")) 1e-5 else 1e-8
    for (run in c(script$run, if (!on_simulator()) gpu_function(script$run))) {
      expect_null(difference(do.call(run, arrays), want, tolerance, absolute = 1e-11))
    }
    expect_null(difference(arrays, plain))
  })
}
