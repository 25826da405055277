#' Compile an R function into fused kernels
#'
#' The kernel gives what `fn` gives, but does its elementwise work in one pass over the data, with
#' no temporary arrays. A reduction runs in the same pass as its operand.
#'
#' Plain operators on arrays [fuse by themselves][gpu_sync], so a formula seldom needs a kernel. A
#' kernel is for loops and for `if` on each element, and it also fuses the steps that can warn.
#'
#' @section What a kernel can contain:
#' * Operators, the elementwise [Math] functions, `ifelse()`, `pmin()`, `pmax()`, `is.na()`,
#'   `is.nan()`, `is.finite()`, `is.infinite()`, `as.numeric()`, `as.integer()` and `as.logical()`.
#'   Arguments recycle and broadcast as they do outside a kernel.
#' * The [distributions] and their special functions. Outside loops, the random [draws], each of
#'   which is a pass of its own.
#' * Local variables, and numbers from the function's environment, which are read at each call.
#'   Outside loops, assignments such as `h[1] <- 0`, each of which is a pass of its own.
#' * `if`, `else`, `&&`, `||` and `return()`. On an array a condition applies to each element, as if
#'   `fn` were called on each; NA is then an error, as it is in R.
#' * `for` over `a:b`, `seq()`, `seq_len()` or `seq_along()`; `length()`, `nrow()` and `ncol()`.
#' * A loop that writes `out[i]` for its own variable `i`. Its rounds run side by side, and may read
#'   other arrays anywhere and keep totals such as `s <- s + x[i]`. `numeric(n)` and its kin make
#'   `out`.
#' * A recurrence, such as `h[t] <- a + b * h[t - 1]`: a loop over `a:b` that reads what it wrote up
#'   to 64 rounds before, or carries single numbers from round to round. The part that depends on
#'   earlier rounds runs in order, on one thread. On a GPU that is slower than on the CPU.
#' * Two nested loops that write `out[i, j]`, with `out <- matrix(0, nrow(x), ncol(x))`. All their
#'   rounds run side by side, so they can read `out` only at `[i, j]`.
#' * `sum()`, `mean()`, `prod()`, `min()`, `max()`, `any()` and `all()`; `rowSums()`, `colSums()`,
#'   `rowMeans()` and `colMeans()`; and [gpu_reduce()] and its kin.
#' * [gpu_matmul()], `%*%`, `crossprod()` and `tcrossprod()`, only as the whole right side of an
#'   assignment.
#' * Calls of your own functions that keep to this list, as they are when the kernel is made.
#'
#' Anything else is refused when the kernel is made, with an error of class `gpuarray_kernel` that
#' quotes the expression.
#'
#' The result of `ifelse()`, or of `if` on an array, has the wider type of the two branches even if
#' one is never taken. A kernel of more than about 500 steps runs as several passes; a loop's
#' steps count once, unless it holds a reduction or a product. A loop takes no memory for a range
#' `a:b`, and can be interrupted.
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
#'
#' garch <- gpu_kernel(function(x, omega, alpha, beta) {
#'   h <- numeric(length(x))
#'   h[1] <- mean(x^2)
#'   for (t in 2:length(x)) h[t] <- omega + alpha * x[t - 1]^2 + beta * h[t - 1]
#'   h
#' })
#' garch(gpu_randn(8), 0.1, 0.1, 0.8)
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
  body <- bquote(run_kernel(.(state), NULL, base::environment()))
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
  if (!.Call(C_is_same, state$compiled_by, tracing)) {
    state$compiled <- compile_function(state$fn)
    state$compiled_by <- tracing
  }
  state$compiled
}

#' @param state The result of `kernel_state()`.
#' @param call Not used. Saved kernels give it.
#' @param frame The kernel's frame.
#' @noRd
run_kernel <- function(state, call, frame) {
  compiled <- compiled_form(state)
  .Call(C_run_kernel, compiled$traced, compiled$arguments, frame, FALSE)
}

#' @rdname gpu_kernel
#' @export
print.gpu_kernel <- function(x, ...) {
  state <- kernel_state(x)
  compiled <- compiled_form(state)
  arguments <- as.list(match.call(state$fn, as.call(list(quote(fn), ...))))[-1L]
  cat("<gpu_kernel>", deparse(state$fn), sep = "\n")
  tracing$passes <- 0L
  tracing$note <- if (...length() == 0L) ", for f64 arrays" else ""
  show_passes <- function(arguments) {
    frame <- list2env(arguments, parent = emptyenv())
    .Call(C_run_kernel, compiled$traced, compiled$arguments, frame, TRUE)
  }
  if (...length() > 0L) {
    show_passes(arguments)
    return(invisible(x))
  }
  tryCatch(
    suppressWarnings(show_passes(example_arguments(state$fn, compiled))),
    error = function(error) cat("\n// The rest depends on the arguments: use print(kernel, ...)\n")
  )
  invisible(x)
}

#' @param source String: the CUDA of a pass that is about to run.
#' @noRd
show_pass <- function(source) {
  tracing$passes <- tracing$passes + 1L
  cat("\n// Pass ", tracing$passes, tracing$note, "\n", source, sep = "")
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
