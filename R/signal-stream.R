# The parts of a convolution node that are its own: its response, and blocks that do not line up.

# About 46 minutes of one channel at 48 kHz. A node needs five doubles for each.
most_response_samples <- 2^27

#' @param ir As given by the user.
#' @return A list: the `samples` as a double matrix with a column for each channel, and any
#'   `sample_rate`.
#' @noRd
impulse_response <- function(ir) {
  if (is.character(ir)) {
    if (!is_file(ir)) {
      abort("argument", "`ir` is ", describe(ir), "; it must be numbers, or a file that exists")
    }
    ir <- read_sound(ir, most_response_samples)
  }
  samples <- signal_columns(ir, "ir")
  if (length(samples) == 0L) {
    abort("shape", "`ir` has no samples")
  }
  if (length(samples) > most_response_samples) {
    abort("limit", "`ir` has ", whole_text(length(samples)), " samples, and the limit is 2^27")
  }
  values <- as.double(finite_numbers(samples, "ir"))
  list(
    samples = base::matrix(values, NROW(samples), dimnames = list(NULL, colnames(samples))),
    sample_rate = attr(ir, "sample_rate", exact = TRUE)
  )
}

#' No output depends on later input. So a block that is not yet full is run with zeros for the rest,
#' and its samples are `held` until it can be run again with more.
#' @param node,block,manager As for `dsp_process()`.
#' @param state The node's.
#' @return A flat result.
#' @noRd
convolve_uneven_block <- function(node, state, block, manager) {
  size <- node$block_size
  samples <- base::rbind(state$held, finite_block(block))
  wanted <- NROW(state$held) + seq_len(NROW(block))
  # This may take two runs, and after an error in either the stream must be as it was.
  trial <- state
  changed <- c("history", "recent", "blocks")
  trial[changed] <- lapply(state[changed], function(vector) vector[seq_along(vector)])
  state$handle <- .Call(C_new_handle, "dsp_node")
  if (!is.null(node$state)) {
    node$state <- state
  }
  parts <- lapply(seq(0, nrow(samples) - 1, by = size), function(start) {
    count <- min(size, nrow(samples) - start)
    padded <- base::matrix(0, size, ncol(samples))
    padded[seq_len(count), ] <- samples[start + seq_len(count), ]
    if (is_resident(block)) {
      padded <- placed_beside(padded, block)
    }
    .Call(C_convolve_block, node, trial, padded, count < size, manager)
  })
  rest <- nrow(samples) %% size
  trial$held <- if (rest > 0) samples[nrow(samples) - rest + seq_len(rest), , drop = FALSE]
  values <- rows_of_parts(parts, size, wanted, block)
  list2env(list(state = trial, format = node_format), node)
  values
}

#' @param block The result of `checked_block()`.
#' @return A double matrix on the host.
#' @noRd
finite_block <- function(block) {
  samples <- base::matrix(as.double(real_numbers(gpu_read(block), "block")), NROW(block))
  bad <- base::which(!is.finite(samples), arr.ind = TRUE)
  if (nrow(bad) > 0L) {
    abort(
      "argument", "`block` has NA, NaN or an infinity at sample ", bad[1L, 1L], " of channel ",
      bad[1L, 2L], "; a stream needs finite samples"
    )
  }
  samples
}

#' @param parts A list of flat results of `size` rows each, in the order of time.
#' @param size Whole number.
#' @param rows Whole numbers: those wanted.
#' @param block The block that they answer.
#' @return A flat result.
#' @noRd
rows_of_parts <- function(parts, size, rows, block) {
  stacked <- do.call(rbind, lapply(parts, function(part) {
    with_shape(part, list(dim = c(size, length(part) / size)))
  }))[rows, ]
  if (!is.object(stacked)) {
    return(structure(as.vector(stacked), gpu_fallback = joint_route(parts)))
  }
  reshaped(
    if (gpu_dtype(block) == "f32") gpu_cast(stacked, "f32") else stacked, family = "convolve"
  )
}
