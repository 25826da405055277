# Recording a kernel costs more than a small pass does. So a kernel that was a single elementwise
# pass, and looked at no array's elements to decide anything, keeps its graph. A call with the same
# scalars and the same kinds of array only puts its own arrays in.

#' All that recording can learn of an argument without `settle()`
#' @param x A GPUArray or host numbers.
#' @noRd
signature_of <- function(x) {
  if (!is.object(x)) {
    return(if (length(x) == 1L) x)
  }
  kept <- attributes(x)
  kept$gpu_fallback <- NULL
  list(gpu_dtype(x), length(x), kept)
}

#' Bit for bit, since 1 / -0 is not 1 / 0
#' @param a,b Any objects.
#' @noRd
is_same <- function(a, b) {
  identical(a, b, num.eq = FALSE, single.NA = FALSE)
}

#' @param result The deferred result, which has been evaluated.
#' @param arguments Named list of the kernel's arguments, with its arrays deferred.
#' @param notes A list: the `captured` values, and whether recording was `repeatable`.
#' @return `NULL`, or what `replay()` needs. It holds no array.
#' @noRd
keep_recording <- function(result, arguments, notes) {
  signature <- lapply(lapply(arguments, like_of), signature_of)
  if (!notes$repeatable || any(vapply(signature, is.null, NA))) {
    return(NULL)
  }
  inputs <- lapply(Filter(is_deferred, arguments), `[[`, "term")
  lapply(inputs, set_input, NULL)
  like <- `attributes<-`(seq_along(result$like), attributes(result$like))
  list(
    signature = signature, captured = notes$captured, inputs = inputs, term = result$term,
    like = like
  )
}

#' @param input An input term.
#' @param array A GPUArray or `NULL`.
#' @noRd
set_input <- function(input, array) {
  input$term[6L] <- list(array)
}

#' @param recording The result of `keep_recording()`.
#' @param arguments Named list of GPUArrays and host numbers.
#' @return A GPUArray, or `NULL` if the recording does not serve.
#' @noRd
replay <- function(recording, arguments) {
  if (is.null(recording) || !is_same(lapply(arguments, signature_of), recording$signature)) {
    return(NULL)
  }
  for (captured in recording$captured) {
    if (!is_same(eval(captured$expr, captured$home), captured$value)) {
      return(NULL)
    }
  }
  on.exit(for (input in recording$inputs) set_input(input, NULL))
  for (name in names(recording$inputs)) {
    set_input(recording$inputs[[name]], arguments[[name]])
  }
  .Call(C_evaluate, recording$term, recording$like)
}

# Called wherever recording does something that a replay would not.
note_unrepeatable <- function() {
  notes <- tracing$context$notes
  notes$repeatable <- FALSE
}
