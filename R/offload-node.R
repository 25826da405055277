#' Make a node of your own
#'
#' [dsp_process()] calls one of the two functions with each block, as an [offload_manager()]
#' decides, and returns its value unchanged. The two must give the same answer. If they share state,
#' `gpu` should change it only once it has its answer.
#'
#' If `gpu` raises an error, `cpu` answers and the log says why: `FB006` for exhausted memory,
#' `FB008` for a lost device, and otherwise `FB007`. The first error that is not the device's is
#' passed on as a warning. If gpuarray's operations inside `gpu` fall back by themselves, its answer
#' stands and the log has their reason.
#'
#' @param cpu,gpu Functions of one block. For its time to be comparable, `gpu` should include its
#'   upload and download.
#' @param work_size A number from 0, or a function of the block that gives one. It is compared with
#'   the manager's `size_threshold`, whose default suits a unit that takes a CPU about 10 ns.
#' @return A node.
#' @examples
#' clip <- offload_node(
#'   cpu = function(block) tanh(3 * block),
#'   gpu = function(block) gpu_read(tanh(3 * gpu_array(block))),
#'   work_size = length
#' )
#' manager <- offload_manager()
#' dsp_process(clip, c(-1, 0.1, 1), manager)
#' offload_log(manager)
#' @export
offload_node <- function(cpu, gpu, work_size) {
  functions <- list(cpu = cpu, gpu = gpu)
  for (name in names(functions)[!vapply(functions, is.function, NA)]) {
    abort("argument", "`", name, "` is ", describe(functions[[name]]), "; it must be a function")
  }
  if (!is.function(work_size)) {
    work_size <- checked_work_size(work_size, "work_size")
  }
  new_node("own", cpu = cpu, gpu = gpu, work_size = work_size, warned = FALSE)
}

#' @param size Any object.
#' @param name String.
#' @return A double.
#' @noRd
checked_work_size <- function(size, name) {
  size <- finite_number(size, name)
  if (size < 0) {
    abort("argument", "`", name, "` is ", size, "; it cannot be negative")
  }
  size
}

#' @param node An `offload_node()`.
#' @param block Any object.
#' @return A double.
#' @noRd
own_work_size <- function(node, block) {
  size <- .subset2(node, "work_size")
  if (is.function(size)) checked_work_size(size(block), "work_size(block)") else size
}

#' These two are called from C
#' @inheritParams own_work_size
#' @return A list of the node's value, or the error of its `gpu` function.
#' @noRd
run_cpu_function <- function(node, block) {
  list(.subset2(node, "cpu")(block))
}

#' @inheritParams own_work_size
#' @noRd
run_gpu_function <- function(node, block) {
  tryCatch(list(.subset2(node, "gpu")(block)), error = function(error) {
    if (inherits(error, "gpuarray_fallback")) {
      stop(error)
    }
    if (!inherits(error, c("gpuarray_memory", "gpuarray_device")) && !node$warned) {
      node$warned <- TRUE
      warn(
        "fallback", "a node's `gpu` function failed, so `cpu` answers: ", conditionMessage(error)
      )
    }
    error
  })
}
