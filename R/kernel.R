#' Compile an R function into fused kernels
#'
#' The kernel gives what `fn` gives, but does its elementwise work in one pass over the data, with
#' no temporary arrays. A reduction runs in the same pass as its operand.
#'
#' @section What a kernel can contain:
#' * Operators, the elementwise [Math] functions, `ifelse()`, `pmin()`, `pmax()`, `is.na()`,
#'   `is.nan()`, `is.finite()`, `is.infinite()`, `plogis()`, `qlogis()`, `pnorm()`, `qnorm()`,
#'   `dnorm()`, `as.numeric()`, `as.integer()` and `as.logical()`. Arguments recycle and broadcast
#'   as they do outside a kernel.
#' * Local variables, and numbers from the function's environment, which are read at each call.
#' * `if`, `else`, `&&`, `||` and `return()`. On an array a condition applies to each element, as if
#'   `fn` were called on each; NA is then an error, as it is in R.
#' * `for` over `a:b`, `seq()`, `seq_len()` or `seq_along()`; `length()`, `nrow()` and `ncol()`.
#' * A loop that writes `out[i]` for its own variable `i`. Its rounds run side by side, so it may
#'   read other arrays anywhere but `out` only at `i`, and may carry nothing from one round to the
#'   next but totals such as `s <- s + x[i]`. `numeric(n)` and its kin make `out`.
#' * `sum()`, `mean()`, `prod()`, `min()`, `max()`, `any()` and `all()`; and [gpu_reduce()] and its
#'   kin, only with `dims = NULL` and `keepdims = FALSE`.
#' * [gpu_matmul()], `%*%`, `crossprod()` and `tcrossprod()`, only as the whole right side of an
#'   assignment.
#' * Calls of your own functions that keep to this list, as they are when the kernel is made.
#'
#' Anything else is refused when the kernel is made, with an error of class `gpuarray_kernel` that
#' quotes the expression.
#'
#' The result of `ifelse()`, or of `if` on an array, has the wider type of the two branches even if
#' one is never taken. A kernel of more than about 500 steps runs as several passes; a loop's
#' steps count once, unless it holds a reduction or a product.
#'
#' @param fn A function of numbers and arrays, with no `...`.
#' @param x A kernel.
#' @param ... Arguments to show the code for. Without them, it is the code for f64 arrays.
#' @return `gpu_kernel()` gives a function with the arguments of `fn`. It takes GPUArrays or host
#'   values, and returns a GPUArray with the route `gpu_kernel` or `cpu_kernel`, or a plain number
#'   from `sum()` and its kin. `print()` shows the generated CUDA, and returns `x` invisibly.
#' @examples
#' bump <- gpu_kernel(function(x, y) exp(-x * x / 2) * y + 1)
#' bump(gpu_array(c(-1, 0, 1)), 10)
#' bump
#'
#' huber <- gpu_kernel(function(residual, k = 1.345) {
#'   size <- abs(residual)
#'   mean(if (size <= k) size^2 / 2 else k * (size - k / 2))
#' })
#' huber(gpu_randn(1000))
#'
#' smooth <- gpu_kernel(function(x) {
#'   out <- x
#'   for (i in 2:(length(x) - 1)) out[i] <- (x[i - 1] + x[i] + x[i + 1]) / 3
#'   out
#' })
#' smooth(gpu_array(c(0, 0, 9, 0, 0)))
#' @export
gpu_kernel <- function(fn) {
  if (inherits(fn, "gpu_kernel")) {
    return(fn)
  }
  if (!is.function(fn) || is.primitive(fn)) {
    abort("argument", "`fn` is ", describe(fn), "; it must be an R function, and not a primitive")
  }
  kernel <- new_kernel(fn)
  compiled_form(kernel_state(kernel))
  kernel
}

#' @rdname gpu_kernel
#' @export
mojor_gpu_kernel <- gpu_kernel

# A saved kernel holds its function and this call. It is compiled again by the release that loads
# it, so run_kernel() is the only name that must last.

#' @param fn A function.
#' @return A kernel that is compiled when first used.
#' @noRd
new_kernel <- function(fn) {
  state <- list2env(list(fn = fn), parent = emptyenv())
  body <- bquote(run_kernel(.(state), base::match.call(), base::environment()))
  structure(as.function(c(formals(fn), body), topenv()), class = "gpu_kernel")
}

#' @param kernel A kernel.
#' @return An environment with its `fn`.
#' @noRd
kernel_state <- function(kernel) {
  body(kernel)[[2L]]
}

#' @param state The result of `kernel_state()`.
#' @return The result of `compile_function()`.
#' @noRd
compiled_form <- function(state) {
  if (!identical(state$compiled_by, tracing)) {
    state$compiled <- compile_function(state$fn)
    state$compiled_by <- tracing
    state$recording <- NULL
  }
  state$compiled
}

#' @param state The result of `kernel_state()`.
#' @param call The matched call of the kernel.
#' @param frame Its frame.
#' @noRd
run_kernel <- function(state, call, frame) {
  arguments <- kernel_arguments(mget(as.character(names(call)[-1L]), frame))
  traced <- compiled_form(state)$traced
  replay(state$recording, arguments) %||% {
    run <- trace_kernel(traced, arguments, record = NULL)
    state$recording <- run$recording
    run$value
  }
}

#' @param arguments Named list, as the user gave them.
#' @return The same as GPUArrays and host numbers.
#' @noRd
kernel_arguments <- function(arguments) {
  for (name in names(arguments)) {
    arguments[[name]] <- kernel_value(arguments[[name]], name)
  }
  # R would work on host scalars itself, and then nothing would have run on the device.
  if (length(arguments) > 0L && all_scalars(arguments)) {
    arguments[[1L]] <- gpu_array(arguments[[1L]])
  }
  arguments
}

#' @param traced A compiled function.
#' @param arguments The result of `kernel_arguments()`.
#' @param record `NULL`, or a function to call with the source of each pass.
#' @return A list: the `value`, and any `recording` for `replay()`.
#' @noRd
trace_kernel <- function(traced, arguments, record) {
  outer <- tracing$context
  on.exit(tracing$context <- outer)
  arguments <- lapply(arguments, function(x) if (is.object(x)) defer(x) else x)
  attempt <- function(in_pieces) {
    notes <- list2env(list(repeatable = TRUE), parent = emptyenv())
    tracing$context <- list(
      guard = NULL, in_loop = FALSE, in_pieces = in_pieces, record = record, notes = notes
    )
    result <- withCallingHandlers(do.call(traced, arguments), warning = function(warning) {
      note_unrepeatable()
    })
    if (!is_deferred(result)) {
      is_host_array <- !is.object(result) && length(result) != 1L
      return(list(value = if (is_host_array) gpu_array(result) else result))
    }
    before <- as.list(notes)
    list(value = evaluate_deferred(result), recording = keep_recording(result, arguments, before))
  }
  # A limit other than the length of a pass is simply met again.
  tryCatch(attempt(FALSE), gpuarray_limit = function(error) attempt(TRUE))
}

#' @rdname gpu_kernel
#' @export
print.gpu_kernel <- function(x, ...) {
  state <- kernel_state(x)
  compiled <- compiled_form(state)
  arguments <- as.list(match.call(state$fn, as.call(list(quote(fn), ...))))[-1L]
  cat("<gpu_kernel>", deparse(state$fn), sep = "\n")
  passes <- 0L
  show_pass <- function(source) {
    passes <<- passes + 1L
    cat("\n// Pass ", passes, if (...length() == 0L) ", for f64 arrays", "\n", source, sep = "")
  }
  if (...length() > 0L) {
    trace_kernel(compiled$traced, kernel_arguments(arguments), show_pass)
    return(invisible(x))
  }
  arguments <- example_arguments(state$fn, compiled)
  tryCatch(
    suppressWarnings(trace_kernel(compiled$traced, arguments, show_pass)),
    error = function(error) cat("\n// The rest depends on the arguments: use print(kernel, ...)\n")
  )
  invisible(x)
}

#' Small arguments that a kernel is likely to accept
#' @param fn A function.
#' @param compiled The result of `compile_function()`.
#' @return A named list.
#' @noRd
example_arguments <- function(fn, compiled) {
  extent <- 4L
  example <- function(name) {
    if (name %in% compiled$counts) {
      return(extent)
    }
    gpu_ones(rep(extent, 1L + compiled$takes_matrices), device = "cpu")
  }
  required <- required_arguments(fn)
  stats::setNames(lapply(required, example), required)
}

#' @param fn A function.
#' @return Character vector: the arguments that have no default.
#' @noRd
required_arguments <- function(fn) {
  empty <- vapply(formals(fn), function(default) identical(deparse(default), ""), NA)
  setdiff(names(formals(fn))[empty], "...")
}
