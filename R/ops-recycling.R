# ifelse(), pmin() and pmax(): functions that recycle their operands whatever their shapes. Those
# that fused kernels share take a `run` with the arguments of run_now().

#' @param op String: the engine's name for the function.
#' @param operands List of GPUArrays and host numbers.
#' @param model Whole number: the operand whose attributes the result takes, or 0 for none.
#' @param length Number.
#' @noRd
run_now <- function(op, operands, model, length) {
  .Call(C_recycled, op, operands, if (model > 0L) operands[[model]], length, FALSE)
}

#' @param test,yes,no As for `base::ifelse()`.
#' @noRd
device_ifelse <- function(test, yes, no) {
  if (!is_operand(test)) {
    return(on_host("ifelse", base::ifelse, test, yes, no))
  }
  if (!is.logical(test)) {
    test <- gpu_cast(test, "lgl")
  }
  # As in base R, a branch that no element takes is not evaluated, and has no say in the type.
  taken <- list(if (any(test, na.rm = TRUE)) yes else NA, if (all(test, na.rm = TRUE)) NA else no)
  if (!all(vapply(taken, is_operand, NA)) || any(lengths(taken) == 0L)) {
    return(with_error_class("argument", {
      on_host("ifelse", base::ifelse, test, taken[[1L]], taken[[2L]])
    }))
  }
  run_now("ifelse", c(list(test), taken), 1L, length(test))
}

#' @param name String: `"pmin"` or `"pmax"`.
#' @param operands List.
#' @param sizes Numeric vector: their lengths.
#' @param skips Logical scalar: `na.rm`.
#' @param run A function.
#' @noRd
parallel_extreme <- function(name, operands, sizes, skips, run) {
  size <- if (min(sizes) == 0) 0 else max(sizes)
  if (size > 0 && any(size %% sizes != 0)) {
    warn("recycling", "an argument will be fractionally recycled")
  }
  op <- if (skips) paste0(name, "_known") else name
  result <- operands[[1L]]
  for (operand in if (length(operands) == 1L) operands else operands[-1L]) {
    result <- run(op, list(result, operand), 1L, size)
  }
  result
}

#' @param name String: `"pmin"` or `"pmax"`.
#' @return Its device version.
#' @noRd
device_extreme <- function(name) {
  function(..., na.rm = FALSE) { # nolint: object_name_linter.
    operands <- list(...)
    sizes <- .Call(C_operand_lengths, operands)
    if (!is.null(sizes) && is_flag(na.rm)) {
      parallel_extreme(name, operands, sizes, na.rm, run_now)
    }
  }
}

device_pmin <- device_extreme("pmin")
device_pmax <- device_extreme("pmax")
