#' Record every operation in a piece of code
#'
#' Use it to find what falls back to the CPU, what crosses between host and device, and which of
#' your calls to change. Code that read an array without knowing of gpuarray has the route
#' `host_read`, on either backend. A read that was asked for, as by [gpu_read()], is `gpu_read` or
#' `cpu_read`. While tracing, the host waits for each pass so that it can be timed.
#'
#' @param expr An expression, evaluated in the caller's frame.
#' @param object,x A trace, or for `print()` its summary.
#' @param ... For `plot()`, passed to [barplot()].
#' @return A data frame with a row for each operation. The value of `expr` is its attribute
#'   `"value"`. The columns are:
#'
#'   * `op`, `route`, `reason`, `bytes_to_device` and `bytes_to_host`.
#'   * `seconds`, which counts no time twice. For a `host_read` it is the download alone, and not
#'     what base R went on to do.
#'   * `call`: the innermost call in your own code that was running. R does not tell a method
#'     how the arguments of `sum()` and a few others were written, so `...` stands for them if the
#'     code has several such calls.
#'   * `pass`: the number of the pass over the data that did the work. Operations that
#'     were [fused][gpu_sync] share one, whose time is on the last of them. It is `NA` for a value
#'     that was never needed.
#'
#'   `summary()` gives a data frame of totals by route and reason. Its attribute `"calls"`, which is
#'   printed after it, has the calls that cost most and what to do about each. `plot()` draws the
#'   time by route.
#' @examples
#' x <- gpu_array(volcano)
#' trace <- gpu_trace(princomp(log(x) / 2)$sdev[1:3])
#' trace
#' summary(trace)
#' plot(trace)
#' attr(trace, "value")
#' @export
gpu_trace <- function(expr) {
  outer <- trace_state$innermost
  code <- substitute(expr)
  trace_state$innermost <- list(frame = sys.nframe(), home = parent.frame(), code = code)
  .Call(C_settle_unused)
  first <- .Call(C_trace_begin)
  on.exit({
    .Call(C_trace_end)
    trace_state$innermost <- outer
    if (is.null(outer)) forget_calls()
  })
  value <- expr
  .Call(C_settle_unused)
  trace <- list2DF(.Call(C_trace_events, first))
  calls <- noted_calls(trace$call, trace$elements)
  trace$call <- calls$call[match(trace$call, calls$number)]
  trace$elements <- NULL
  trace$pass <- match(trace$pass, sort(unique(trace$pass)))
  structure(trace, value = value, calls = calls[-1L], class = c("gpu_trace", "data.frame"))
}

#' @rdname gpu_trace
#' @export
summary.gpu_trace <- function(object, ...) {
  key <- paste(object$route, object$reason)
  first <- !duplicated(key)
  totals <- data.frame(route = object$route[first], reason = object$reason[first])
  groups <- factor(key, key[first])
  totals$calls <- tabulate(groups, nlevels(groups))
  for (column in c("bytes_to_device", "bytes_to_host", "seconds")) {
    totals[[column]] <- vapply(split(object[[column]], groups), sum, 0, USE.NAMES = FALSE)
  }
  totals <- totals[order(-totals$seconds), ]
  rownames(totals) <- NULL
  structure(totals, calls = advice_by_call(object), class = c("summary.gpu_trace", "data.frame"))
}

#' @rdname gpu_trace
#' @export
print.summary.gpu_trace <- function(x, ...) {
  NextMethod()
  calls <- utils::head(attr(x, "calls"), 5L)
  if (NROW(calls) > 0L) {
    cat("\nThe calls that cost most, with those to change first:\n")
  }
  for (i in seq_len(NROW(calls))) {
    cost <- paste0(counted(calls$rows[i], "operation"), ", ", signif(calls$seconds[i] * 1000, 2))
    cat("\n", calls$call[i], "  (", cost, " ms)\n", sep = "")
    writeLines(strwrap(calls$advice[i], indent = 2L, exdent = 2L))
  }
  invisible(x)
}

#' @rdname gpu_trace
#' @export
plot.gpu_trace <- function(x, ...) {
  totals <- summary(x)
  if (nrow(totals) == 0L) {
    abort("argument", "the trace has no operations to plot")
  }
  totals <- totals[rev(seq_len(nrow(totals))), ]
  colours <- c(gpu = "#1b7837", cpu = "#2166ac", host = "#d6604d")
  old <- graphics::par(mar = c(4.5, 11, 2, 1))
  on.exit(graphics::par(old))
  defaults <- list(
    height = totals$seconds * 1000, names.arg = paste0(totals$route, " (", totals$calls, ")"),
    col = colours[sub("_.*", "", totals$route)], border = NA, horiz = TRUE, las = 1,
    xlab = "milliseconds", main = "Time by route (calls)"
  )
  do.call(graphics::barplot, utils::modifyList(defaults, list(...)))
  invisible(x)
}
