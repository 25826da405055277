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
    applies_closure <- name %in% c("pca", "gp_knn")
    expect_identical(unique(elsewhere$op), if (applies_closure) "apply" else character())
    expect_null(difference(arrays, plain))
  })
}
