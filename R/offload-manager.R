#' Choose between the CPU and the GPU, block by block
#'
#' Give a manager to [dsp_process()], and it decides where each block of each node runs, times it,
#' and logs the decision for [offload_log()]. A block's nodes share its budget. A block begins at
#' `offload_begin_block()`, or when a node runs a second time.
#'
#' @section The score:
#' | Weight | Term |
#' | --- | --- |
#' | 0.4 | the work's size over `size_threshold`, up to 1; but 0 if the GPU was measured as slower |
#' | 0.3 | 1 if there is a GPU |
#' | 0.2 | the share of the CPU's time that the GPU was measured to save |
#' | 0.1 | 1 if the budget that remains is over 1.5 times the GPU's estimate |
#'
#' An estimate is the median of the last nine runs of that node at that size, transfers included.
#' The size of an FFT node's work is its samples, and that of a convolution node's is its samples
#' times its taps.
#'
#' @section Paths and reasons:
#' The first row that applies decides.
#'
#' | Path | Reason | When |
#' | --- | --- | --- |
#' | `CPU` | `FB001`, `FB009` | there is no GPU, or you chose the CPU |
#' | `CPU` | `FB002` | the score is under 0.6 |
#' | `GPU_Fallback` | `FB003` | over `max_queue` operations, anyone's, are queued on the GPU |
#' | `GPU_Fallback` | `FB004` | over `max_stalls` recent GPU runs each outlasted the budget |
#' | `GPU_Fallback` | `FB005` | the GPU's estimate is over the budget that remains |
#' | `GPU_Fallback` | `FB006` to `FB008` | the GPU failed or was lost: see [gpu_route()] |
#' | `GPU` | | otherwise |
#'
#' Stalls are forgotten after `retry_blocks` blocks without one. A block that is a GPUArray runs
#' where it is, and only counts against the budget.
#'
#' @section Trials:
#' The path not taken is measured at a node's third block, and again every `retry_blocks` blocks.
#' Such a trial is two runs, since the first may pay for kernels, plans and uploads. The GPU is not
#' tried while its queue is deep, after stalls, or for work under a tenth of `size_threshold`. The
#' CPU is not tried again once it is known to miss the budget.
#'
#' @section Host data without a manager:
#' With `gpu_options(backend = "auto")`, the rules of [offload_manager()] place host data given to
#' `predict()`, [efe_evaluate()], [gpu_fft()], [gpu_convolve()] and [dsp_process()], with no
#' deadline. So small work stays on the CPU (`FB002` in [gpu_trace()]), and large work goes wherever
#' it has been quicker. Results may differ between the two by rounding. GPUArrays, a model made with
#' a `device`, and `backend = "cuda"` are not moved.
#'
#' @param sample_rate A positive number: samples a second.
#' @param block_size A whole number: samples in a block.
#' @param utilization A number above 0, up to 1: the share of a block's time that its nodes may use.
#' @param budget The result of `latency_budget()`.
#' @param size_threshold A positive number: the work from which size scores in full.
#' @param max_queue,max_stalls Whole numbers from 0, or `Inf`. The queue holds gpuarray's own
#'   operations, not other libraries', and is counted up to 64.
#' @param retry_blocks A whole number.
#' @param clock `NULL` for the system's monotonic clock, or a function that gives seconds. It is
#'   called before and after each run.
#' @param log_size A whole number: how many of the latest decisions to keep, up to 10^7.
#' @param manager The result of `offload_manager()`. It is changed by use. One that was saved keeps
#'   its settings and nodes, and starts with no measurements or log.
#' @param node A node. One that is run without being registered is named after its kind.
#' @param name String: its name in the log. The default is the variable that `node` was given as.
#' @return `latency_budget()` gives a list of its arguments, with the `total` and `usable` seconds
#'   of a block. The others give the manager, invisibly except for `offload_manager()`.
#' @examples
#' manager <- offload_manager(latency_budget(44100, 256))
#' reverb <- dsp_convolution_node(rnorm(4000) * exp(-(1:4000) / 800), block_size = 256)
#' offload_register(manager, reverb)
#' for (block in 1:20) dsp_process(reverb, rnorm(256), manager)
#' manager
#' tail(offload_log(manager), 3)
#' @export
offload_manager <- function(budget = latency_budget(), size_threshold = 65536, max_queue = 3,
                            max_stalls = 3, retry_blocks = 64, clock = NULL, log_size = 10000) {
  if (!is.null(clock) && !is.function(clock)) {
    abort("argument", "`clock` is ", describe(clock), "; it must be NULL or a function")
  }
  fields <- list(
    format = manager_format, budget = budget, size_threshold = size_threshold,
    max_queue = max_queue, max_stalls = max_stalls, retry_blocks = retry_blocks, clock = clock,
    log_size = log_size, nodes = list(), handle = .Call(C_new_handle, "offload_manager")
  )
  manager <- structure(list2env(fields, parent = emptyenv()), class = "offload_manager")
  # This checks the settings, and starts the counting of queued operations.
  .Call(C_offload_log, manager)
  manager
}

#' @rdname offload_manager
#' @export
latency_budget <- function(sample_rate = 48000, block_size = 512, utilization = 0.75) {
  total <- checked_count(block_size, "block_size") / positive_number(sample_rate, "sample_rate")
  if (positive_number(utilization, "utilization") > 1) {
    abort("argument", "`utilization` is ", describe(utilization), "; it must be at most 1")
  }
  budget <- list(
    sample_rate = sample_rate, block_size = block_size, utilization = utilization, total = total,
    usable = total * utilization
  )
  structure(budget, class = "latency_budget")
}

#' @rdname offload_manager
#' @export
offload_register <- function(manager, node, name = NULL) {
  .Call(C_offload_log, manager)
  kind <- kind_of_node(node)
  if (!is.null(name) && !(is.character(name) && length(name) == 1L && isTRUE(name != ""))) {
    abort("argument", "`name` is ", describe(name), "; it must be one string")
  }
  nodes <- manager$nodes
  place <- Position(function(other) identical(other, node), nodes, nomatch = length(nodes) + 1L)
  taken <- as.character(names(nodes)[-place])
  if (isTRUE(name %in% taken)) {
    abort("argument", "`name` is ", describe(name), ", which another node of this manager has")
  }
  if (place > length(nodes)) {
    warn_of_other_rate(node$sample_rate, manager$budget$sample_rate)
    given <- if (is.name(substitute(node))) as.character(substitute(node))
    name <- name %||% make.unique(c(taken, given %||% kind), "_")[place]
  }
  nodes[[place]] <- node
  names(nodes)[place] <- name %||% names(nodes)[place]
  manager$nodes <- nodes
  invisible(manager)
}

#' @rdname offload_manager
#' @export
offload_begin_block <- function(manager) {
  .Call(C_begin_block, manager)
  invisible(manager)
}

#' @export
print.latency_budget <- function(x, ...) {
  cat("<latency_budget: ", budget_text(x), ">\n", sep = "")
  invisible(x)
}

#' @export
print.offload_manager <- function(x, ...) {
  log <- offload_log(x)
  cat("<offload_manager: ", budget_text(x$budget), ">\n", sep = "")
  cat(
    counted(length(x$nodes), "node"), ", ", counted(nrow(log), "decision"), " in the log\n",
    sep = ""
  )
  if (nrow(log) > 0L) {
    print(summary(log), row.names = FALSE, digits = 3L)
  }
  invisible(x)
}

#' @param budget A `latency_budget`.
#' @noRd
budget_text <- function(budget) {
  sprintf(
    "%.4g of %.4g ms, for %.0f samples at %g Hz", 1000 * budget$usable, 1000 * budget$total,
    budget$block_size, budget$sample_rate
  )
}

#' @param own `NULL` or a number: the rate of a node's sound file.
#' @param wanted Number: the budget's.
#' @noRd
warn_of_other_rate <- function(own, wanted) {
  if (isTRUE(own != wanted)) {
    warn(
      "rate", "the impulse response was recorded at ", whole_text(own),
      " Hz and the budget is for ",
      whole_text(wanted), " Hz; it is not resampled"
    )
  }
}

# ---- What C calls ----

#' @param manager A manager.
#' @return Double vector: the numbers of `ga_offload_rules`, in order.
#' @noRd
manager_rules <- function(manager) {
  check_format(manager, "manager", manager_format)
  if (!inherits(manager$budget, "latency_budget")) {
    abort("argument", "`budget` is ", describe(manager$budget), "; it must be a latency_budget()")
  }
  bound <- function(name) {
    if (identical(manager[[name]], Inf)) Inf else checked_count(manager[[name]], name, least = 0)
  }
  log_size <- checked_count(manager$log_size, "log_size")
  if (log_size > 1e7) {
    abort("limit", "`log_size` is ", log_size, ", and the limit is 10^7")
  }
  c(
    positive_number(manager$budget$usable, "budget$usable"),
    positive_number(manager$size_threshold, "size_threshold"), bound("max_queue"),
    bound("max_stalls"), checked_count(manager$retry_blocks, "retry_blocks"), log_size
  )
}

#' @inheritParams offload_register
#' @noRd
register_unnamed <- function(manager, node) {
  offload_register(manager, (node))
}

#' @param clock A function.
#' @return A double.
#' @noRd
read_clock <- function(clock) {
  finite_number(unclass(clock()), "clock()")
}
