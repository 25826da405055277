#' Whether each GPU does double precision properly
#'
#' The first time that a GPU is given f64 work of one of five classes, it is probed: a small problem
#' whose exact answer needs double precision is compared with base R's. The verdict lasts for the
#' process. A class that fails runs on the CPU, with the reason `FB007`. The classes are `matmul`,
#' `gemv` and `gevm` (a matrix times a matrix, a matrix times a vector, and the reverse), and
#' `value_reduce` and `arg_reduce` (such as [gpu_sum()] and [gpu_argmax()]).
#'
#' @section Environment variables:
#' * `GPUARRAY_F64_PROBE_MAX_SHAPES`: how many sizes to try for each class, from the smallest. The
#'   default is 1, and there are 4.
#' * `GPUARRAY_F64_PROBE_MODE`: `inprocess`, the default, or `subprocess`. That runs each probe in
#'   an R of its own, so that a driver that hangs or crashes only fails it.
#' * `GPUARRAY_F64_PROBE_TIMEOUT_SEC`: the seconds that a subprocess may take. The default is 45.
#'
#' @param f64 `NULL` runs the probes that have not yet run. `TRUE` or `FALSE` gives every class that
#'   verdict, with no probe. `NA` forgets the verdicts, so that they are found again when needed.
#' @return A data frame with a row for each class on each usable GPU: `device`, `class`, `usable`,
#'   which is `NA` while there is no verdict, and the `cause` of a failure. It is invisible if `f64`
#'   is given.
#' @examples
#' gpu_capabilities()
#' @export
gpu_capabilities <- function(f64 = NULL) {
  if (!is.null(f64) && !(is.logical(f64) && length(f64) == 1L)) {
    abort("argument", "`f64` is ", describe(f64), "; it must be NULL, TRUE, FALSE or NA")
  }
  devices <- gpu_devices()
  devices <- devices$device[devices$usable]
  table <- data.frame(
    device = rep(devices, each = length(f64_problems)),
    class = rep(names(f64_problems), length(devices))
  )
  keys <- paste(table$device, table$class)
  if (is.null(f64)) {
    Map(f64_verdict, table$device, table$class)
  } else {
    verdict <- if (is.na(f64)) NA else if (f64) "" else "gpu_capabilities(f64 = FALSE) ruled it out"
    probes$causes[keys] <- verdict
    .Call(C_forget_probes)
  }
  causes <- unname(probes$causes[keys])
  table$usable <- causes == ""
  table$cause <- replace(causes, causes %in% "", NA)
  if (is.null(f64)) table else invisible(table)
}

# `causes` has "" for each device and class that passed, and why for each that failed.
probes <- list2env(list(causes = character(), running = FALSE), parent = emptyenv())

probe_orders <- c(8L, 67L, 256L, 1000L)

# Each gives an answer, for plain and for resident operands: a square matrix, and whole numbers.
f64_problems <- list(
  matmul = function(x, whole) list(x %*% whole),
  gemv = function(x, whole) list(x %*% gpu_read(whole)[, 1L]),
  gevm = function(x, whole) list(gpu_read(whole)[, 1L] %*% x),
  value_reduce = function(x, whole) list(sum(x), rowSums(x)),
  arg_reduce = function(x, whole) list(which.max(x), apply(x, 1L, which.max))
)

#' A class's verdict, found if need be. C calls it until it has seen one pass.
#' @param device,class Strings.
#' @return `NULL` during a probe, whose own operations go ahead. Otherwise a string: `""` for a
#'   pass, the cause of a failure, or `NA` if the device had too little memory to tell.
#' @noRd
f64_verdict <- function(device, class) {
  key <- paste(device, class)
  if (probes$running) {
    return(NULL)
  }
  if (is.na(probes$causes[key])) {
    settings <- probe_settings()
    probes$causes[key] <- if (settings$apart) {
      probe_apart(device, class, settings)
    } else {
      probe_here(device, class, settings$shapes)
    }
  }
  unname(probes$causes[key])
}

#' @return A list: how many `shapes`, whether to probe `apart`, and the `timeout`.
#' @noRd
probe_settings <- function() {
  setting <- function(name, default, is_sound, needed) {
    variable <- paste0("GPUARRAY_F64_PROBE_", name)
    text <- Sys.getenv(variable)
    value <- if (nzchar(text)) utils::type.convert(text, as.is = TRUE) else default
    if (!isTRUE(is_sound(value))) {
      abort("argument", variable, " is ", describe(text), "; it must be ", needed)
    }
    value
  }
  is_mode <- function(x) x %in% c("inprocess", "subprocess")
  is_time <- function(x) is.numeric(x) && x > 0 && x <= 1e6
  list(
    shapes = setting("MAX_SHAPES", 1L, function(x) is_count(x, 1), "a whole number from 1"),
    apart = setting("MODE", "inprocess", is_mode, "inprocess or subprocess") == "subprocess",
    timeout = setting("TIMEOUT_SEC", 45, is_time, "a positive number of seconds, up to 10^6")
  )
}

#' @inheritParams f64_verdict
#' @param shapes Whole number.
#' @return A string, as for `f64_verdict()`.
#' @noRd
probe_here <- function(device, class, shapes) {
  old <- options(gpuarray.fallback = "allow", gpuarray.memory_limit = Inf)
  probes$running <- TRUE
  on.exit({
    probes$running <- FALSE
    options(old)
  })
  for (order in utils::head(probe_orders, shapes)) {
    cause <- tryCatch(probe_at_order(device, class, order), gpuarray_error = conditionMessage)
    if (!identical(cause, "")) {
      return(cause)
    }
  }
  ""
}

#' The elements of `x` are all 1 in single precision, and every sum of them is exact in double
#' @inheritParams f64_verdict
#' @param order Whole number.
#' @noRd
probe_at_order <- function(device, class, order) {
  steps <- seq_len(order^2) * 37
  plain <- list(base::matrix(1 + steps %% 61 / 2^32, order), base::matrix(steps %% 11 - 5, order))
  earlier <- .Call(C_device_failures)
  arrays <- lapply(plain, gpu_array, device = device)
  answers <- do.call(f64_problems[[class]], arrays)
  got <- lapply(answers, gpu_read)
  lapply(Filter(is.GPUArray, c(arrays, answers)), gpu_free)
  failures <- .Call(C_device_failures)
  if (failures$count > earlier$count) {
    return(if (failures$latest == "FB006") NA_character_ else "its probe could not be run")
  }
  right <- identical(got, do.call(f64_problems[[class]], plain))
  if (right) "" else paste("its probe gave wrong values at order", order)
}

#' @inheritParams f64_verdict
#' @param settings The result of `probe_settings()`.
#' @noRd
probe_apart <- function(device, class, settings) {
  file <- tempfile()
  on.exit(unlink(file))
  code <- "do.call(get('probe_for_parent', asNamespace('gpuarray')), as.list(commandArgs(TRUE)))"
  libraries <- c(dirname(getNamespaceInfo("gpuarray", "path")), .libPaths())
  seconds <- ceiling(settings$timeout)
  started <- Sys.time()
  status <- suppressWarnings(system2(
    file.path(R.home("bin"), "Rscript"),
    c("--vanilla", "-e", shQuote(c(code, device, class, settings$shapes, seconds, file))),
    stdout = FALSE, stderr = FALSE, timeout = seconds + 1,
    env = c("R_TESTS=", paste0("R_LIBS=", shQuote(paste(libraries, collapse = ":"))))
  ))
  if (status == 0L && file.exists(file)) {
    return(readRDS(file))
  }
  if (Sys.time() >= started + seconds) {
    return(paste("its probe did not finish in", seconds, "s"))
  }
  paste("its probe's process ended with status", status)
}

#' What the subprocess runs
#' @param device,class,shapes,seconds,file Strings.
#' @noRd
probe_for_parent <- function(device, class, shapes, seconds, file) {
  # The parent's timeout begins with an interrupt, which a process stuck in the driver ignores.
  .Call(C_end_process_in, as.integer(seconds))
  saveRDS(probe_here(device, class, as.integer(shapes)), file)
}
