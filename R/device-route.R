#' Where a result was computed
#'
#' Every array has a route, also found in `attr(x, "gpu_fallback")`. It is `gpu_` or `cpu_`, by
#' where the work really ran, then the family: `array`, `fill`, `random`, `arith`, `math`,
#' `compare`, `logic`, `cast`, `broadcast`, `reduce`, `matmul`, `crossprod`, `tcrossprod`,
#' `transpose`, `slice`, `gather`, `scatter`, `bind`, `scan`, `sort`, `sparse`, `kernel`, or a
#' function's own name, such as `solve`, `fft`, `filter` or `predict`. On the CPU a write to a
#' block of ranges is `cpu_slice_assign`. A cast or broadcast of a host value is `host_cast` or
#' `host_broadcast`.
#'
#' An operation runs where its arrays live. Host values join them, and a CPU array joins a GPU one.
#' Work on CPU arrays inherits their reason for being there:
#'
#' | Reason | The CPU was used because |
#' | --- | --- |
#' | `FB001` | no GPU is there and passes [its trial][gpu_info], or this is a forked child |
#' | `FB002` to `FB005` | the scheduler kept host data there: see [offload_manager()] |
#' | `FB006` | the device's memory was exhausted |
#' | `FB007` | the device could not run the operation, or failed its [probe][gpu_capabilities] |
#' | `FB008` | the device was lost to a fatal CUDA error |
#' | `FB009` | you chose it |
#'
#' A base function that keeps attributes, such as [besselJ()], copies the old label onto host data.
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
  if (is_gpu_sparse(x)) {
    return(gpu_route(x$values))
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
