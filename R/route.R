#' Where a result was computed
#'
#' Every array has a route, also found in `attr(x, "gpu_fallback")`. It is `gpu_` or `cpu_`, by
#' where the work really ran, then the family: `array`, `fill`, `random`, `arith`, `math`,
#' `compare`, `logic`, `cast`, `broadcast`, `reduce`, `matmul`, `crossprod`, `tcrossprod`,
#' `transpose`, `slice`, `gather`, `scatter`, `bind`, `scan`, `sort`, `kernel`, or a function's own
#' name, such as `solve`, `fft`, `convolve` or `predict`. On the CPU a write to a block of ranges
#' is `cpu_slice_assign`. A cast or broadcast of a host value is `host_cast` or `host_broadcast`.
#'
#' An operation runs where its arrays live. Host values join them, and a CPU array joins a GPU one.
#' Work on CPU arrays inherits their reason for being there:
#'
#' | Reason | The CPU was used because |
#' | --- | --- |
#' | `FB001` | there is no usable GPU: no CUDA build, driver or device, or this is a forked child |
#' | `FB002` to `FB005` | the scheduler kept host data there: see [offload_manager()] |
#' | `FB006` | the device's memory was exhausted |
#' | `FB007` | the device could not run the operation, or failed its [probe][gpu_capabilities] |
#' | `FB008` | the device was lost to a fatal CUDA error |
#' | `FB009` | you chose it |
#'
#' A base function that keeps attributes, such as [atan2()], copies the old label onto host data.
#' `gpu_route()` is not misled: it gives the route `host_read` and the device `"host"`.
#'
#' @param x A GPUArray, or a prediction. Host data has the device `"host"` and keeps no reason;
#'   plain numbers have the route `NA`.
#' @return A list of three strings: `route`, `reason` (`NA` on a GPU) and `device`.
#' @seealso [gpu_trace()] for every operation in a piece of code.
#' @examples
#' gpu_route(gpu_array(1:3) * 2)
#' gpu_route(gpu_ones(3, device = "cpu"))
#' @export
gpu_route <- function(x) {
  facts <- .Call(C_facts, x, TRUE)
  if (!is.null(facts)) {
    return(as.list(facts[c("route", "reason", "device")]))
  }
  if (!is.GPUArray(x) && is.character(attr(x, "gpu_fallback"))) {
    return(list(route = attr(x, "gpu_fallback"), reason = NA_character_, device = "host"))
  }
  route <- if (is.GPUArray(plain_numbers(x, "x"))) "host_read" else NA_character_
  list(route = route, reason = NA_character_, device = "host")
}

#' The route of host data that was computed in parts. It is a GPU's only if every part's is.
#' @param parts List of host results of one family.
#' @return A string.
#' @noRd
joint_route <- function(parts) {
  routes <- vapply(parts, attr, "", "gpu_fallback")
  Find(function(route) !startsWith(route, "gpu_"), routes, nomatch = routes[[1L]])
}

#' Record every operation in a piece of code
#'
#' Use it to find what falls back to the CPU, and what crosses between host and device. Code that
#' read an array without knowing of gpuarray has the route `host_read`, on either backend. A read
#' that was asked for, as by [gpu_read()], is `gpu_read` or `cpu_read`. While tracing, the host
#' waits for each operation so that it can be timed.
#'
#' @param expr An expression, evaluated in the caller's frame.
#' @param object,x A trace.
#' @param ... For `plot()`, passed to [barplot()].
#' @return A data frame with a row for each operation: `op`, `route`, `reason`, `bytes_to_device`,
#'   `bytes_to_host` and `seconds`. The value of `expr` is its attribute `"value"`. `summary()`
#'   gives totals by route and reason, and `plot()` draws the time by route.
#' @examples
#' x <- gpu_array(volcano)
#' trace <- gpu_trace(mad(log(x) / 2))
#' trace
#' summary(trace)
#' plot(trace)
#' attr(trace, "value")
#' @export
gpu_trace <- function(expr) {
  first <- .Call(C_trace_begin)
  on.exit(.Call(C_trace_end))
  value <- expr
  trace <- list2DF(.Call(C_trace_events, first))
  structure(trace, value = value, class = c("gpu_trace", "data.frame"))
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
  totals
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
