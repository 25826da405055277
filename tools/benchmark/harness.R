# Timing and reporting for the benchmarks.

#' Flags of the form --name=value
#' @param defaults Named list of strings: every flag that is allowed.
#' @param arguments Character vector: the command line.
#' @return The same list, with the values that were given.
parse_flags <- function(defaults, arguments = commandArgs(trailingOnly = TRUE)) {
  for (argument in arguments) {
    name <- if (grepl("^--[a-z-]+=.", argument)) sub("^--([a-z-]+)=.*", "\\1", argument)
    if (!isTRUE(name %in% names(defaults))) {
      known <- toString(paste0("--", names(defaults), "=VALUE"))
      stop("unknown flag ", argument, "; the flags are ", known, call. = FALSE)
    }
    defaults[[name]] <- sub("^[^=]*=", "", argument)
  }
  defaults
}

#' @param flags The result of `parse_flags()`.
#' @param name String.
#' @param least Whole number.
#' @return A double.
whole_flag <- function(flags, name, least = 1) {
  if (!grepl("^[0-9]{1,9}$", flags[[name]]) || as.double(flags[[name]]) < least) {
    stop(
      "--", name, " is ", flags[[name]], "; it must be a whole number from ", least,
      " to 999999999", call. = FALSE
    )
  }
  as.double(flags[[name]])
}

#' @inheritParams whole_flag
#' @param choices Character vector.
#' @return A string.
chosen_flag <- function(flags, name, choices) {
  if (!flags[[name]] %in% choices) {
    stop(
      "--", name, " is ", flags[[name]], "; it must be one of ", toString(choices), call. = FALSE
    )
  }
  flags[[name]]
}

#' The suite's helpers, which have a case of each operation and can make up forests
#' @param tools String: the folder of the tools.
#' @return An environment.
suite_helpers <- function(tools) {
  helpers <- new.env(parent = globalenv())
  for (file in Sys.glob(file.path(tools, "..", "tests", "testthat", "helper-*.R"))) {
    sys.source(file, helpers, chdir = TRUE, toplevel.env = globalenv())
  }
  helpers
}

#' @return Logical scalar: whether new arrays go to a GPU.
uses_gpu <- function() {
  gpu_options()$backend != "cpu" && gpu_available()
}

#' @return Logical scalar: whether new arrays go to the simulator, whose timings mean nothing.
simulating <- function() {
  uses_gpu() && grepl("cudasim", gpu_devices()$name[1])
}

#' Print what the machine offers, unless the report that this is part of has done so
report_machine <- function() {
  if (!nzchar(Sys.getenv("GPUARRAY_MACHINE_REPORTED"))) {
    cat("```\n")
    gpu_info()
    cat("```\n")
  }
}

#' Set the options for a benchmark, and print what the machine offers
#' @param backend String: `"cpu"` or `"cuda"`.
#' @return Logical scalar: whether it is the CPU.
start_benchmark <- function(backend) {
  backend <- match.arg(backend, c("cpu", "cuda"))
  gpu_options(backend = backend, threads = 2, fallback = "error")
  set.seed(1)
  report_machine()
  backend == "cpu"
}

#' The peer must not pay for the masks
#' @return An environment from which base R's own functions are found first.
unmasked <- function() {
  asNamespace("stats")
}

#' Seconds for one call, from a batch that ends when the device has finished
#' @param fn A function of no arguments.
#' @param batch Whole number.
seconds_per_call <- function(fn, batch = 1) {
  # A pending result that the next call replaced might never be computed. Small ones on the CPU are
  # never pending.
  finish <- if (batch > 1 && uses_gpu()) gpuarray:::C_settle_unused
  start <- Sys.time()
  for (i in seq_len(batch)) {
    kept <- fn() # nolint: object_usage_linter. It must be alive to be computed.
    if (!is.null(finish)) .Call(finish)
  }
  gpu_sync()
  (as.double(Sys.time()) - as.double(start)) / batch
}

#' Time functions in turn, so that the machine's drift falls on all alike
#' @param functions Named list of functions of no arguments.
#' @param runs,batch,warm_up Whole numbers.
#' @param pause Seconds to wait before each timing.
#' @return Named double vector: the median seconds of each.
alternating_medians <- function(functions, runs, batch = 1, warm_up = 2, pause = 0) {
  times <- vapply(seq_len(runs + warm_up), function(run) {
    vapply(functions, function(fn) {
      Sys.sleep(pause)
      seconds_per_call(fn, batch)
    }, 0)
  }, numeric(length(functions)))
  times <- matrix(times, length(functions), dimnames = list(names(functions)))
  apply(times[, warm_up + seq_len(runs), drop = FALSE], 1, median)
}

#' One row of a report
#' @param case String.
#' @param ours,peer Seconds.
#' @param figure,target Numbers, in `unit`.
#' @param unit String.
#' @param at_most Logical scalar: whether the target is an upper bound.
result_row <- function(case, ours, peer, figure, target, unit, at_most = FALSE) {
  met <- if (at_most) figure <= target else figure >= target
  data.frame(
    case = case, ours_ms = ours * 1000, peer_ms = peer * 1000, figure = figure, unit = unit,
    target = ifelse(is.na(target), "", paste(if (at_most) "<=" else ">=", target)), met = met,
    row.names = NULL
  )
}

#' Print rows as a Markdown table
#' @param title String.
#' @param ... Data frames of `result_row()`s. Each is printed before the next is measured, so that a
#'   run that is cut short still tells.
report <- function(title, ...) {
  cat("\n## ", title, "\n\n", sep = "")
  cat("| Case | gpuarray, ms | Peer, ms | Figure | Target | Met |\n")
  cat("| --- | --- | --- | --- | --- | --- |\n")
  for (i in seq_len(...length())) {
    report_rows(...elt(i))
  }
}

#' Add to the table that `report()` has begun
#' @param rows A data frame of `result_row()`s.
#' @return The rows, invisibly.
report_rows <- function(rows) {
  number <- function(x) ifelse(is.na(x), "", formatC(signif(x, 3), digits = 3, format = "fg"))
  cells <- cbind(
    rows$case, number(rows$ours_ms), number(rows$peer_ms),
    ifelse(is.na(rows$figure), "", paste(number(rows$figure), rows$unit)), rows$target,
    ifelse(is.na(rows$met), "", ifelse(rows$met, "yes", "**no**"))
  )
  if (simulating()) {
    cells[, c(2:4, 6)] <- "withheld"
  }
  cat(sprintf("| %s |\n", apply(trimws(cells), 1, paste, collapse = " | ")), sep = "")
  flush(stdout())
  invisible(rows)
}

#' @param folder String: where to install the packages, unless they are there.
#' @param packages Character vector.
#' @param base String: the Python to start from.
#' @return String: a command for a Python that has them.
python_with <- function(folder, packages, base = "python3") {
  # R's libraries are not Python's.
  clean <- "env -u LD_LIBRARY_PATH"
  python <- file.path(folder, "bin", "python")
  command <- paste(clean, shQuote(python))
  stopifnot(
    file.exists(python) || system(paste(clean, shQuote(base), "-m venv", shQuote(folder))) == 0,
    system(paste(command, "-m pip install --quiet", paste(packages, collapse = " "))) == 0
  )
  command
}

#' Start a Python script that times one call for each request
#' @param folder,script Strings: where it is, and its name.
#' @param packages Character vector: what it needs.
#' @param ... Strings: its arguments, after which it gets the file for its replies.
#' @param base `NULL` for the system's Python, or a string: a newer one.
#' @return A list of functions: `ask`, of a peer and a case, and `stop`.
start_peers <- function(folder, script, packages, ..., base = NULL) {
  file <- tempfile()
  system2("mkfifo", shQuote(file))
  place <- if (is.null(base)) "python-peers" else "newer-python-peers"
  python <- python_with(
    file.path(folder, "..", "..", "build", place), packages, c(base, "python3")[1]
  )
  arguments <- shQuote(c(file.path(folder, script), ..., file))
  requests <- pipe(paste(c(python, arguments), collapse = " "), "w")
  replies <- fifo(file, "r", blocking = TRUE)
  ask <- function(peer, case) {
    writeLines(paste(peer, case), requests)
    flush(requests)
    scan(text = readLines(replies, 1), quiet = TRUE)
  }
  list(ask = ask, stop = function() lapply(list(requests, replies), close))
}

#' Each side's threads spin for a while after their work
#' @param seconds A number, which is evaluated after the rest.
rested <- function(seconds) {
  Sys.sleep(0.05)
  seconds
}
