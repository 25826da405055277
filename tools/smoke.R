# The first thing to run on a GPU: a case of each family of operation, against base R.
#
#   Rscript tools/smoke.R [--part=1] [--parts=1] [--length=5000000]
#
# Prints each case's name before it runs, so that one that hangs is named. Several processes can
# each take a part, and so compile the kernels side by side.

library(gpuarray)
script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
source(file.path(dirname(script), "benchmark", "harness.R"))
helpers <- suite_helpers(dirname(script))
long_length <- if (simulating()) "20000" else "5000000"
flags <- parse_flags(list(part = "1", parts = "1", length = long_length))

# These have blocks that wait for each other, and copies in several parts.
long_cases <- with(helpers, list(
  long_copy = fault_case(long), long_scan = fault_case(cumsum(long)),
  long_sort = fault_case(sort(long)), long_order = fault_case(order(long)),
  long_quantile = fault_case(quantile(long))
))
cases <- c(helpers$fault_cases, long_cases)
data <- c(helpers$fault_data, list(long = sin(seq_len(whole_flag(flags, "length")))))

#' @param case A result of `fault_case()`.
#' @return A string.
verdict_on <- function(case) {
  used <- data[intersect(names(data), all.vars(case$ours))]
  got <- eval(case$ours, lapply(used, gpu_array), helpers)
  problem <- helpers$case_difference(got, helpers$case_answer(case, data))
  if (is.null(problem)) "ok" else paste("FAILED:", problem)
}

gpu_options(backend = "cuda")
verdicts <- character()
is_own <- (seq_along(cases) - whole_flag(flags, "part")) %% whole_flag(flags, "parts") == 0
for (name in names(cases)[is_own]) {
  cat(name, ": ", sep = "")
  flush(stdout())
  trace <- gpu_trace(tryCatch(verdict_on(cases[[name]]), error = function(error) {
    paste("FAILED:", conditionMessage(error))
  }))
  reasons <- unique(stats::na.omit(trace$reason))
  verdicts[name] <- if (length(reasons) == 0) {
    attr(trace, "value")
  } else {
    gpu_options(fallback = "error")
    cause <- tryCatch(verdict_on(cases[[name]]), error = conditionMessage)
    gpu_options(fallback = "allow")
    paste("FAILED: it fell back with", toString(reasons), "-", cause)
  }
  cat(verdicts[[name]], "\n", sep = "")
}
quit(status = any(verdicts != "ok"))
