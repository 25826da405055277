# Each fused form is a compilation on a GPU, which fuses it in the second run.
on_cpu <- place() == "cpu"

test_that("random programs with aliases and writes end as they do in base R", {
  set.seed(52)
  for (program in seq_len(as.integer(Sys.getenv("GPUARRAY_TEST_TRIALS", if (on_cpu) 150 else 2)))) {
    expect_null(program_problem(if (on_cpu) 20 else 8, runs = 2 - on_cpu))
  }
})

test_that("faults between and within the steps change no value", {
  skip_if_not(nzchar(Sys.getenv("CUDASIM_BUILD")) && !on_cpu, "needs the simulator")
  set.seed(53)
  with_fault <- function(step) {
    with_variable(sample(c("CUDASIM_FAIL_ALLOC", "CUDASIM_FAIL_LAUNCH"), 1), sample(6, 1), step)
  }
  for (program in 1:6) {
    expect_null(program_problem(10, with_fault))
  }
})
