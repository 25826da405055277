# The budgets: counts from the simulator, which stand in for timings where there is no GPU.

budget_files <- c(work = "GPUARRAY_WORK_BUDGETS.csv", kernels = "GPUARRAY_KERNEL_BUDGETS.csv")

budget_columns <- list(
  work = c(
    "backend", "case", "launches", "library_calls", "waits", "uploads", "bytes_to_device",
    "bytes_to_host", "pageable_copies", "kernel_bytes", "modules"
  ),
  kernels = c("backend", "kernel", "registers", "spilled_bytes", "divisions", "step_instructions")
)

# These scripts iterate until they converge, which rounding in the host's libraries can delay.
converging <- paste0("script_", c("mle_counts", "model_fits", "sparse_ridge", "matern_gp"))

#' @param arguments Character vector: the command line.
run_budgets <- function(arguments = commandArgs(trailingOnly = TRUE)) {
  flags <- parse_flags(list(baselines = "", "write-baselines" = "", cases = "."), arguments)
  if (!simulating()) {
    fail("only the simulator counts; run this under tools/with-cudasim")
  }
  is_whole <- flags$cases == "."
  if (flags$`write-baselines` != "" && !(is_whole && nzchar(Sys.which("nvdisasm")))) {
    fail("--write-baselines needs every case, and nvdisasm on PATH; tools/audit installs one")
  }
  tables <- measure_budgets(flags$cases)
  if (is_whole) {
    check_kernels_covered(tables$kernels$kernel)
  }
  for (name in names(tables)) {
    if (flags$baselines == "") {
      utils::write.csv(tables[[name]], quote = FALSE, row.names = FALSE)
    } else {
      gate_budgets(tables[[name]], file.path(flags$baselines, budget_files[[name]]))
    }
  }
  for (name in names(tables)[flags$`write-baselines` != ""]) {
    path <- file.path(flags$`write-baselines`, budget_files[[name]])
    write_baseline(path, with_allowance(tables[[name]]))
  }
}

#' @param pattern String: a regular expression for the cases' names.
#' @return A list of data frames, with `budget_columns`.
measure_budgets <- function(pattern) {
  helpers <- suite_helpers(tools_folder)
  # A probe would otherwise fall in whichever case came first.
  gpu_capabilities()
  cases <- budget_cases(helpers)
  cases <- cases[grepl(pattern, names(cases))]
  if (length(cases) == 0) {
    fail("--cases=", pattern, " matches no case")
  }
  counts <- lapply(cases, function(case) helpers$device_counts(case()))
  work <- lapply(counts, function(count) as.data.frame(count[budget_columns$work[-(1:2)]]))
  list(
    work = cbind(backend = "cuda", case = names(cases), do.call(rbind, work)),
    kernels = kernel_table(lapply(counts, `[[`, "kernels"))
  )
}

#' A block that waits for another reads more or less, as the order of blocks falls out. Registers
#' are handed out eight at a time.
#' @param table One of the tables of `measure_budgets()`.
#' @return The same as text, with what should be written as the budgets.
with_allowance <- function(table) {
  if ("kernel_bytes" %in% names(table)) {
    varies <- table$case %in% converging
    table[varies, -(1:2)] <- ceiling(table[varies, -(1:2)] * 1.25)
    table$kernel_bytes <- signif(table$kernel_bytes * 1.03, 3)
  } else {
    table$registers <- ceiling(table$registers / 8) * 8
  }
  table[-(1:2)] <- lapply(table[-(1:2)], sprintf, fmt = "%.0f")
  table
}

#' Fail if any count is over its budget, or has none
#' @inheritParams with_allowance
#' @param path String: the file of budgets.
gate_budgets <- function(table, path) {
  measures <- names(table)[-(1:2)]
  budgets <- read_baseline(path, names(table), numbers = measures)
  budgets <- budgets[budgets$backend == "cuda", ]
  rows <- match(table[[2]], budgets[[names(table)[2]]])
  if (anyNA(rows)) {
    fail(path, " has no budget for ", toString(table[is.na(rows), 2]), "; see docs/audits.md")
  }
  counts <- data.frame(
    count = paste(table[[2]], rep(measures, each = nrow(table))),
    limit = as.double(unlist(budgets[rows, measures])), current = unlist(table[measures])
  )
  cat(sum(!is.na(counts$current)), "counts against", basename(path), "\n")
  # There are too many to show those that are as they were.
  apply_gate(counts[which(counts$current > counts$limit | counts$current < 0.75 * counts$limit), ])
}
