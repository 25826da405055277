#' What this machine offers
#'
#' `gpu_info()` reports the backends, versions, BLAS, SIMD and threads in use and, if there is no
#' GPU, why not and the remedy. These three start CUDA if it is not yet running.
#'
#' A GPU is usable only if a kernel compiles and runs on it, which is tried once, when the GPU is
#' first wanted. One that is there but fails is named once, with the cause, in a message of class
#' `gpuarray_unusable`, and work goes to the next GPU or the CPU. `gpu_available()` tries GPUs until
#' one passes. The other two try them all, which takes some memory on each.
#'
#' @return `gpu_available()` gives a logical scalar. `gpu_devices()` gives a data frame with a row
#'   for each GPU: `device`, `name`, `memory` in bytes, and `usable`. `gpu_info()` prints its report
#'   and returns it as a list, invisibly.
#' @examples
#' gpu_available()
#' gpu_devices()
#' gpu_info()
#' @export
gpu_info <- function() {
  # The report itself gives the cause.
  devices <- suppressMessages(.Call(C_devices), "gpuarray_unusable")
  info <- c(
    list(version = unname(getNamespaceVersion("gpuarray")), devices = gpu_devices()),
    .Call(C_system)
  )
  if (!nzchar(info$blas)) {
    info$blas <- extSoftVersion()[["BLAS"]]
  }
  lines <- c(
    "gpuarray" = paste0(info$version, " on R ", getRversion()),
    "new arrays" = info$default_device,
    "CUDA backend" = if (nzchar(info$no_gpu)) paste("not in use:", info$no_gpu) else info$cuda,
    device_lines(devices),
    "CPU backend" = paste0(
      "threads: ", info$threads, if (!info$openmp) " (built without OpenMP)", "; SIMD: ", info$simd
    ),
    "BLAS" = paste0(info$blas, if (!info$single_blas) " (f32 products go through f64)"),
    "FFT" = info$fft,
    "sound files" = if (info$sound_files) "read by libsndfile" else "no (built without libsndfile)"
  )
  writeLines(formatDL(names(lines), lines, width = getOption("width"), indent = 15L))
  invisible(info)
}

#' @param devices A list: the columns of `gpu_devices()`, and each one's `fault` in its trial.
#' @return A named character vector.
#' @noRd
device_lines <- function(devices) {
  lost <- "lost to a fatal error, so restart R to use it"
  cause <- ifelse(nzchar(devices$fault), devices$fault, lost)
  state <- ifelse(devices$usable, "", paste(";", cause))
  lines <- sprintf("%s, %.1f GiB%s", devices$name, devices$memory / 2^30, state)
  stats::setNames(lines, devices$device)
}

#' @rdname gpu_info
#' @export
gpu_available <- function() {
  .Call(C_available)
}

#' @rdname gpu_info
#' @export
gpu_devices <- function() {
  list2DF(.Call(C_devices)[c("device", "name", "memory", "usable")])
}

#' Finish the work that is pending
#'
#' Call this before reading a clock. Nothing else needs it, since work is always done by the time
#' that its value is used.
#'
#' Elementwise operations wait until their value is needed, so that a chain of them is one pass over
#' the data. Such a pass also takes in large slices, an assignment to a large slice, or a reduction,
#' and a matrix product takes in `t()`. An operation that can warn, such as `log()`, is done at its
#' call, with the chain that leads to it. Results are the same to the last bit whenever they are
#' computed. A GPU also has a queue, for which R waits only when it needs a value.
#'
#' On a GPU, a chain is fused from the second time that it is met, since each must be compiled.
#' There nothing waits under `gpu_options(fallback = "warn")` or `"error"`, and nothing waits
#' anywhere under a `memory_limit`. [gpu_memory()] does not count a value that is still pending.
#'
#' @return `NULL`, invisibly.
#' @examples
#' x <- gpu_rand(c(100, 100))
#' system.time({
#'   x %*% x
#'   gpu_sync()
#' })
#' @export
gpu_sync <- function() {
  invisible(.Call(C_synchronize))
}

#' Memory held by arrays
#'
#' Arrays come from a pool that keeps some freed blocks for reuse, and that runs R's collector when
#' dead arrays may have piled up. There is no need to call [gc()]. A CPU array of at most 1 kB
#' lives in R's own heap, and is not counted here.
#'
#' @param trim Logical scalar: whether first to return the cached blocks to the system.
#' @param reset_peak Logical scalar: whether first to set the peak to what is in use now.
#' @return A list of numbers, summed over the CPU and the GPUs: the bytes `in_use` (by arrays that R
#'   has not yet collected), the bytes `cached`, the `peak` of `in_use`, and `live_buffers`.
#' @examples
#' x <- gpu_zeros(n = 1e4)
#' gpu_memory()
#' @export
gpu_memory <- function(trim = FALSE, reset_peak = FALSE) {
  as.list(.Call(C_memory, trim, reset_peak))
}
