# What to do about each call in a trace.

# A call is in a loop if it has this many operations, and is small if none has more elements.
many_rows <- 50L
few_elements <- 100

#' @param trace The result of `gpu_trace()`, or some of its rows.
#' @return A data frame with a row for each `call`: its `rows`, `seconds`, whether to `change` it,
#'   and the `advice`. Those to change come first.
#' @noRd
advice_by_call <- function(trace) {
  noted <- attr(trace, "calls")
  groups <- split(seq_len(nrow(trace)), factor(trace$call, unique(trace$call)))
  remedies <- Map(names(groups), groups, f = function(call, rows) {
    remedy(lapply(trace, `[`, rows), as.list(noted[match(call, noted$call), ]))
  })
  change <- lengths(remedies, use.names = FALSE) > 0L
  advice <- rep("It needs no change.", length(groups))
  advice[change] <- unlist(remedies, use.names = FALSE)
  calls <- list2DF(list(
    call = as.character(names(groups)), rows = lengths(groups, use.names = FALSE),
    seconds = vapply(groups, function(rows) sum(trace$seconds[rows]), 0, USE.NAMES = FALSE),
    change = change, advice = advice
  ))
  calls <- calls[order(!calls$change, -calls$seconds), ]
  rownames(calls) <- NULL
  calls
}

#' @param rows A list of a trace's columns, for one call.
#' @param note A list: that call's row of `noted_calls()`.
#' @return A string, or `NULL` if there is nothing to change.
#' @noRd
remedy <- function(rows, note) {
  is_small <- isTRUE(note$elements <= few_elements)
  # A package's as.matrix(x) asks for a download, but the user did not.
  reads <- sum(rows$route == "host_read" | (isTRUE(note$is_foreign) & rows$op == "gpu_read"))
  if (is_small && length(rows$op) >= many_rows) {
    return(paste(
      "It works on a few elements at a time, where plain R is quicker. Work on whole arrays, or",
      "take gpu_read() of the array before the loop, or compile the loop with gpu_kernel()."
    ))
  }
  if (reads > 0L && !is_small) {
    return(read_remedy(reads, note$lendable))
  }
  failure <- intersect(rows$reason, names(failure_remedies))
  if (length(failure) > 0L) {
    return(failure_remedies[[failure[1L]]])
  }
  if (sum(rows$bytes_to_device >= 2^16 & !endsWith(rows$route, "_array")) > 1L) {
    paste(
      "It sends a plain operand to the GPU each time. If that operand does not change, wrap it in",
      "gpu_array() once."
    )
  }
}

#' @param reads Whole number.
#' @param lendable `NULL`, NA or a string: a function that `gpu_function()` would help.
#' @noRd
read_remedy <- function(reads, lendable) {
  if (isFALSE(is.na(lendable))) {
    return(paste0(
      "It is a package's code, which downloads arrays for base R. Try gpu_function(", lendable,
      "), which keeps what it can on the device."
    ))
  }
  paste0(
    "Base R does this work, after ", counted(reads, "download"), ". Use a function from ?masks if ",
    "one serves. If not, take gpu_read() of the array", if (reads > 1L) " once, and reuse it",
    ", or write the formula as a gpu_kernel()."
  )
}

failure_remedies <- list(
  FB006 = paste(
    "It fell back to the CPU because the GPU's memory was full. Remove arrays that you no longer",
    "need, work in blocks, or use dtype = \"f32\"."
  ),
  FB007 = "It fell back to the CPU because the GPU could not run it. gpu_info() says what it has.",
  FB008 = "It fell back to the CPU because the GPU was lost. Restart R to use it again."
)
