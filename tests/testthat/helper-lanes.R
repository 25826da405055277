# One suite runs on the CPU backend, on the simulator and on a GPU. Where new arrays go decides
# which routes it expects.

on_gpu <- function() {
  gpu_device(gpu_zeros(1)) != "cpu"
}

on_simulator <- function() {
  on_gpu() && grepl("cudasim", gpu_devices()$name[1])
}

place <- function() {
  if (on_gpu()) "gpu" else "cpu"
}

# For tests that take minutes on the simulator, and run no kernel of a kind that others do not.
skip_if_brief <- function() {
  skip_if(nzchar(Sys.getenv("GPUARRAY_TEST_BRIEF")), "GPUARRAY_TEST_BRIEF is set")
}

# A shell's background job ignores SIGINT, and from some version R leaves it so.
skip_if_interrupts_ignored <- function() {
  ignored <- grep("^SigIgn", readLines("/proc/self/status"), value = TRUE)
  skip_if(bitwAnd(strtoi(substring(ignored, nchar(ignored)), 16), 2) > 0, "SIGINT is ignored")
}

local_gpu_options <- function(..., frame = parent.frame()) {
  old <- gpu_options(...)
  do.call(on.exit, list(bquote(gpu_options(.(old))), add = TRUE, after = FALSE), envir = frame)
}

# The value of `expr` in a new R process, which has the package attached unless told otherwise.
# `loader` is a command and its flags, which then start R's own executable.
in_new_process <- function(expr, env = character(), attach = TRUE, data = list(), timeout = 300,
                           loader = NULL) {
  files <- c(script = tempfile(), input = tempfile(), output = tempfile())
  on.exit(unlink(files))
  saveRDS(list(expr = substitute(expr), data = data), files[["input"]])
  writeLines(c(
    if (attach) "library(gpuarray)",
    "local({",
    "  files <- commandArgs(TRUE)",
    "  input <- readRDS(files[1])",
    "  saveRDS(eval(input$expr, input$data, globalenv()), files[2])",
    "})"
  ), files[["script"]])
  if (!any(startsWith(env, "R_LIBS="))) {
    env <- c(env, paste0("R_LIBS=", shQuote(paste(.libPaths(), collapse = ":"))))
  }
  command <- c(file.path(R.home("bin"), "Rscript"), "--vanilla", files)
  if (!is.null(loader)) {
    executable <- file.path(R.home("bin"), "exec", "R")
    command <- c(loader, executable, "--vanilla", "-f", files[1], "--args", files[-1])
  }
  log <- suppressWarnings(system2(
    command[1], shQuote(command[-1]),
    env = c("R_TESTS=", env), stdout = TRUE, stderr = TRUE, timeout = timeout
  ))
  if (!file.exists(files[["output"]])) {
    stop("the process failed:\n", paste(log, collapse = "\n"))
  }
  readRDS(files[["output"]])
}

# Evaluates `expr` with one of the simulator's variables set.
with_variable <- function(name, value, expr) {
  do.call(Sys.setenv, setNames(list(value), name))
  on.exit({
    Sys.unsetenv(name)
    gpu_zeros(1) # the simulator starts counting again when a launch sees the change
  })
  expr
}
