# While a kernel runs, its elementwise work is left pending, as steps of the graph in src/fusion.
# Each value is a GPUArray or host numbers, of which these marks may hold:
#   bound     it depends on a loop that is still being recorded, so it cannot be computed
#   each      it is one number in each round of an index loop, with an element for each round
#   weak      it comes only from host scalars, and so does not widen f32
#   position  it is the numbers from 1 to its length

# Whether a loop is being recorded, and how many passes print() has shown. It also stands for this
# load of the package, which compiles each kernel afresh.
tracing <- list2env(list(in_loop = FALSE, passes = 0L, note = ""), parent = emptyenv())

#' @param values List.
#' @return Logical scalar: whether R itself can work on them all.
#' @noRd
all_scalars <- function(values) {
  for (x in values) {
    if (is.object(x) || length(x) != 1L) {
      return(FALSE)
    }
  }
  TRUE
}

#' An argument or a captured variable, as a kernel holds it
#' @param x Any object.
#' @param name String.
#' @noRd
kernel_value <- function(x, name) {
  if (is_resident(x) && !is.complex(x)) x else gpu_read(real_numbers(x, name))
}

#' @param x Host numbers that a kernel was given, or gave.
#' @noRd
as_kernel_array <- function(x) {
  gpu_array(x)
}

#' @param x A value in a kernel.
#' @param mark String.
#' @noRd
is_marked <- function(x, mark) {
  .Call(C_marks, x)[[mark]]
}

#' The elements of `x`, with no attributes, as those of an index loop's rounds or not
#' @param x A value in a kernel.
#' @param each Logical scalar.
#' @noRd
as_each <- function(x, each = TRUE) {
  .Call(C_mark_each, x, each)
}

# ---- Recording a step ----

#' A step that applies no primitive
#' @param kind String: one of those in src/r/kernel.c.
#' @param operands List of values, as src/fusion/step.h gives them for the kind.
#' @param like `NULL`, or a value whose attributes it takes.
#' @param size,trips Numbers: its length, and the trips of a loop.
#' @param bound Logical scalar, or `NA` to be so if any operand is.
#' @noRd
new_step <- function(kind, operands = list(), like = NULL, size = 1, trips = 0, bound = NA) {
  .Call(C_step, kind, operands, like, size, trips, bound)
}

#' @param x A value in a kernel.
#' @return The same as a step, so that what is done with it counts as the kernel's work.
#' @noRd
defer <- function(x) {
  new_step("input", list(x), x, length(x))
}

#' An operator or a Math function, which is R's own on host scalars
#' @param op String.
#' @param x,y Values in a kernel. `y` is `NULL` for a function of one.
#' @noRd
operate <- function(op, x, y = NULL) {
  .Call(C_operate, op, x, y)
}

#' @inheritParams run_now
#' @noRd
defer_recycled <- function(op, operands, model, length) {
  if (length > 0 && min(lengths(operands)) == 0) {
    abort("shape", "an argument of `", op, "` in a kernel has length zero")
  }
  .Call(C_recycled, op, operands, if (model > 0L) operands[[model]], length, TRUE)
}

#' @param x A value in a kernel.
#' @param dtype String.
#' @return The same in that dtype, with no attributes.
#' @noRd
defer_cast <- function(x, dtype) {
  defer_recycled(paste0("to_", dtype), list(x), 0L, length(x))
}

# ---- Computing ----

#' @param x A value in a kernel.
#' @return An ordinary GPUArray, or host numbers.
#' @noRd
settle <- function(x) {
  settled <- .Call(C_settle, x)
  if (is_marked(x, "weak")) plain_unless_tracked(settled) else settled
}

#' @param x A value in a kernel.
#' @return Host numbers.
#' @noRd
on_the_host <- function(x) {
  if (is_marked(x, "each")) {
    abort("kernel", "a length or a range in a loop over elements cannot differ between them")
  }
  gpu_read(settle(x))
}

#' @param x A value in a kernel.
#' @param op String: a reduction.
#' @param skips Logical scalar: `na.rm`.
#' @return A plain R value.
#' @noRd
summarise_deferred <- function(x, op, skips) {
  result <- .Call(C_summary, defer(x), op, skips)
  if (length(result) == 0L) no_extreme(op) else result
}
