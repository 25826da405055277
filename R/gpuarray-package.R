#' gpuarray: arrays that run ordinary R code on the GPU
#'
#' Wrap data in [gpu_array()] and go on writing R. Operators, mathematical functions, reductions,
#' indexing, linear algebra and much of R's statistics (see [masks]) run where the array lives, with
#' base R's results, and [gpu_kernel()] fuses your own functions. Any other function sees an
#' ordinary vector, at the cost of a download. [gpu_sparse()] holds sparse matrices, and
#' [gpu_batch_solve()] and its kin work on many small ones at once.
#'
#' [gpu_forest()] predicts with tree models from other libraries, and explains them. [efe_agent()]
#' is an active inference agent, and [efe_evaluate()] scores the policies of a Gaussian one.
#' [dsp_read()] reads sound, [gpu_filter()] and [gpu_convolve()] change it, and [gpu_stft()] and
#' [gpu_fft()] analyse it. [dsp_process()] works on a stream, and [offload_manager()] keeps that
#' within its deadline.
#'
#' Without a GPU, the same code runs on a threaded CPU backend. The *device* is whichever of the two
#' holds an array, and the *host* is R's own memory. The CUDA code has run only on a simulator, and
#' not yet on a real GPU.
#'
#' [gpu_route()] and [gpu_trace()] say where each operation ran, and [gpu_info()] says what this
#' machine offers.
#'
#' @section Conditions:
#' Errors have class `gpuarray_error` and one of `gpuarray_argument`, `gpuarray_type`,
#' `gpuarray_dtype`, `gpuarray_shape`, `gpuarray_subscript`, `gpuarray_freed`, `gpuarray_limit`,
#' `gpuarray_memory`, `gpuarray_device`, `gpuarray_format`, `gpuarray_singular`, `gpuarray_kernel`,
#' `gpuarray_gradient`, `gpuarray_unsupported`, `gpuarray_levels`, `gpuarray_cluster` and
#' `gpuarray_fallback`.
#'
#' Warnings have class `gpuarray_warning` and one of `gpuarray_overflow`, `gpuarray_nan`,
#' `gpuarray_coercion`, `gpuarray_recycling`, `gpuarray_empty`, `gpuarray_levels`,
#' `gpuarray_rate`, `gpuarray_singular`, `gpuarray_shape`, `gpuarray_impossible`,
#' `gpuarray_unstable`, `gpuarray_framing`, `gpuarray_clipped` and `gpuarray_fallback`.
#'
#' @useDynLib gpuarray, .registration = TRUE, .fixes = "C_"
#' @importFrom methods setMethod setOldClass show
#' @keywords internal
"_PACKAGE"

.onLoad <- function(libname, pkgname) {
  # A fork that came before the package was loaded is known only to parallel.
  forked <- isNamespaceLoaded("parallel") && get("isChild", asNamespace("parallel"))()
  .Call(C_start, topenv(), forked)
  set_default_options()
  # A mask has the formals of the R that made it.
  if (masks_made_for != R.version.string) {
    define_masks(topenv())
  }
  register_masked_methods()
  promise_lent_defaults()
  register_forwarders()
  register_group_members()
  register_unnamed_repeats()
  register_sparse_refusals()
  extend_basic_classes()
  # Scripts that never attach the package can then multiply on the device, as they do from R 4.3.
  if (is_mask_needed("%*%")) {
    assign("%*%", `%*%`, .AutoloadEnv)
  }
  for (package in names(refusing_functions)) {
    setHook(packageEvent(package, "onLoad"), adapt_to)
    if (isNamespaceLoaded(package)) adapt_to(package)
  }
}

.onUnload <- function(libpath) {
  ours <- c("%*%", methods::classMetaName("GPUArray"))
  rm(list = intersect(ours, names(.AutoloadEnv)), envir = .AutoloadEnv)
  for (package in names(refusing_functions)) {
    event <- packageEvent(package, "onLoad")
    setHook(event, Filter(function(hook) !identical(hook, adapt_to), getHook(event)), "replace")
    if (isNamespaceLoaded(package)) untrace_refusals(package)
  }
}

#' What to do once another package is loaded
#' @param package String.
#' @param ... Ignored: the rest of a hook's arguments.
#' @noRd
adapt_to <- function(package, ...) {
  switch(package,
    Matrix = register_with_matrix(),
    vctrs = register_with_vctrs()
  )
  trace_refusals(package)
}

# On plain values a mask gives its original's answer, so library() need not list them all.
.onAttach <- function(libname, pkgname) {
  attached <- as.environment(paste0("package:", pkgname))
  yield_to_earlier_packages(attached)
  assign(".conflicts.OK", TRUE, envir = attached)
}

#' Run R's collector for the memory pool
#' @param full Logical scalar: whether to collect every generation.
#' @noRd
collect_garbage <- function(full) {
  gc(verbose = FALSE, full = full)
  NULL
}

#' The folder for compiled kernels
#' @return A string: a folder that exists, or `""` for none.
#' @noRd
kernel_cache_folder <- function() {
  folder <- Sys.getenv("GPUARRAY_CACHE_DIR", tools::R_user_dir("gpuarray", "cache"))
  dir.create(folder, showWarnings = FALSE, recursive = TRUE)
  if (dir.exists(folder)) path.expand(folder) else ""
}
