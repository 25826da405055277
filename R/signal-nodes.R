#' Process a signal block by block
#'
#' A node takes one block of samples at each call of `dsp_process()`, and gives one back with no
#' added delay. A convolution node remembers its input, so its blocks, joined, are the start of
#' [gpu_convolve()] of the whole signal; blocks of zeros bring out the tail. Those of a filter node
#' are likewise [gpu_filter()] of it. An FFT node gives the spectrum of each block, as [mvfft()]
#' does.
#'
#' A shorter block, such as a signal's last, gives that many samples, and the stream can go on
#' after it. A convolution node is slower from then until its blocks line up again. For a FIR filter
#' of more than about 100 taps, a convolution node is quicker than a filter node.
#'
#' A node's whole state is on the host. So each block may run on the CPU or a GPU, a device may fail
#' at any point, and no sample is lost or repeated. After an error the stream is as it was before
#' the call. From its second block on a path, a node allocates only the result, unless the package
#' was built without FFTW.
#'
#' A node is changed by use, under all its names. One that is saved with [saveRDS()] carries on from
#' the same block when it is read. Nodes work in double precision.
#'
#' @inheritSection offload_manager Host data without a manager
#' @param ir The impulse response: finite numbers with a column for each channel, at most 2^27 in
#'   all; or the path of a sound file, if the package was built with libsndfile. It is not
#'   resampled.
#' @param block_size,size A whole number: the samples of each channel in a full block, up to 2^24. A
#'   filter node needs none.
#' @inheritParams gpu_filter
#' @param channels A whole number: the channels of a block. `NULL` is those of `ir` if it has
#'   several, and otherwise those of the first block. One response serves every channel, and with
#'   `channels = 1` one channel feeds every response.
#' @param node A node made here or by [offload_node()].
#' @param block Numbers: a vector, or a matrix or data frame with a column for each channel. For
#'   convolution and filters they must be real and finite. A GPUArray is processed where it is.
#' @param manager `NULL`, or an [offload_manager()] to choose the path and log it.
#' @return `dsp_process()` gives a GPUArray for a GPUArray, and otherwise R data whose only extra
#'   attribute is the route. The others give the node; `dsp_reset()` does so invisibly, after making
#'   it forget its input.
#' @seealso `vignette("reverb", "gpuarray")`
#' @examples
#' echo <- dsp_convolution_node(c(1, 0, 0, 0, 0, 0.5), block_size = 4)
#' dsp_process(echo, 1:4)
#' dsp_process(echo, numeric(4))
#' echo
#'
#' smoother <- dsp_filter_node(b = 0.5, a = c(1, -0.5))
#' dsp_process(smoother, c(1, 1, 1))
#' dsp_process(smoother, c(1, 1))
#'
#' Mod(dsp_process(dsp_fft_node(8), sinpi(0:7 / 2)))
#' @export
dsp_convolution_node <- function(ir, block_size = 512, channels = NULL) {
  block_size <- checked_block_size(block_size, "block_size")
  sound <- impulse_response(ir)
  responses <- ncol(sound$samples)
  channels <- checked_channels(channels) %||% if (responses > 1L) responses
  if (responses > 1L && !channels %in% c(1L, responses)) {
    abort("shape", "`channels` is ", channels, "; it must be 1, or the ", responses, " of `ir`")
  }
  new_node(
    "convolution",
    block_size = block_size, channels = channels, responses = sound$samples,
    sample_rate = sound$sample_rate
  )
}

#' @rdname dsp_convolution_node
#' @export
dsp_filter_node <- function(b, a = 1, sos = NULL, channels = NULL, block_size = NULL) {
  design <- filter_design(if (!missing(b)) b, if (!missing(a)) a, sos)
  new_node(
    "filter",
    sections = design$sections, channels = checked_channels(channels),
    block_size = if (!is.null(block_size)) checked_block_size(block_size, "block_size")
  )
}

#' @rdname dsp_convolution_node
#' @export
dsp_fft_node <- function(size, channels = NULL) {
  new_node(
    "fft", block_size = checked_block_size(size, "size"), channels = checked_channels(channels)
  )
}

#' @rdname dsp_convolution_node
#' @export
dsp_process <- function(node, block, manager = NULL) {
  kind <- kind_of_node(node)
  if (kind == "own") {
    return(.Call(C_own_block, node, own_work_size(node, block), block, manager))
  }
  block <- checked_block(node, block)
  state <- .subset2(node, "state") %||% first_state(node, NCOL(block))
  is_even <- kind != "convolution" ||
    (is.null(state$held) && NROW(block) == .subset2(node, "block_size"))
  if (is_even) {
    values <- switch(kind,
      fft = .Call(C_fft_block, node, state, block, manager),
      filter = .Call(C_filter_block, node, state, block, manager),
      .Call(C_convolve_block, node, state, block, FALSE, manager)
    )
    assign("state", state, node)
  } else {
    values <- convolve_uneven_block(node, state, block, manager)
  }
  with_shape(values, block_shape(block, length(values), state))
}

#' @rdname dsp_convolution_node
#' @export
dsp_reset <- function(node) {
  kind_of_node(node)
  node$state <- NULL
  invisible(node)
}

#' @export
print.dsp_node <- function(x, ...) {
  kind <- kind_of_node(x)
  channels <- x$state$channels %||% x$channels
  facts <- c(
    if (!is.null(x$block_size)) paste("blocks of", counted(x$block_size, "sample")),
    if (kind == "filter") paste("order", ncol(x$sections) * (nrow(x$sections) / 2 - 1)),
    if (!is.null(channels)) counted(channels, "channel"),
    if (kind == "convolution") {
      c(
        paste(counted(ncol(x$responses), "response"), "of", counted(nrow(x$responses), "tap")),
        paste(counted(x$state$blocks %||% 0, "block"), "done")
      )
    }
  )
  title <- c(convolution = "convolution", filter = "filter", fft = "FFT", own = "offload")[[kind]]
  cat("<", title, " node", if (length(facts) > 0L) ": ", toString(facts), ">\n", sep = "")
  invisible(x)
}

# Of saved nodes and managers. docs/saving.md lists their fields.
node_format <- 2L
manager_format <- 1L

#' @param kind String: `"convolution"`, `"filter"`, `"fft"` or `"own"`.
#' @param ... Its other fields.
#' @noRd
new_node <- function(kind, ...) {
  fields <- list(format = node_format, kind = kind, state = NULL, ...)
  structure(list2env(fields, parent = emptyenv()), class = "dsp_node")
}

#' @param node Any object.
#' @return A string, as for `new_node()`.
#' @noRd
kind_of_node <- function(node) {
  if (!inherits(node, "dsp_node")) {
    abort(
      "type", "`node` is ", describe(node), "; it must be made by dsp_convolution_node(), ",
      "dsp_filter_node(), dsp_fft_node() or offload_node()"
    )
  }
  check_format(node, "node", node_format)
  .subset2(node, "kind")
}

#' @param size Any object.
#' @param name String: the argument's name.
#' @return An integer.
#' @noRd
checked_block_size <- function(size, name) {
  if (isTRUE(finite_number(size, name) > 2^24)) {
    abort("limit", "`", name, "` is ", describe(size), ", and the limit is 2^24")
  }
  checked_count(size, name)
}

#' @param channels Any object.
#' @return `NULL` or an integer.
#' @noRd
checked_channels <- function(channels) {
  if (!is.null(channels)) checked_count(channels, "channels")
}

#' @param node A built-in node.
#' @param block Any object.
#' @return A vector or matrix that fits the node.
#' @noRd
checked_block <- function(node, block) {
  block <- signal_columns(block, "block")
  size <- .subset2(node, "block_size") %||% .Machine$integer.max
  channels <- .subset2(node, "state")$channels %||% .subset2(node, "channels")
  if (NROW(block) > size || NROW(block) == 0L) {
    refuse_shape(block, "block", "from 1 to ", size, " samples for each channel")
  }
  if (NCOL(block) != (channels %||% max(NCOL(block), 1L))) {
    abort(
      "shape", "`block` has ", counted(NCOL(block), "channel"), ", and this stream has ",
      channels %||% "at least 1"
    )
  }
  block
}

#' What a stream keeps. C changes the vectors in place, so each is made afresh.
#' @inheritParams checked_block
#' @param channels Whole number.
#' @return A list, as docs/saving.md describes.
#' @noRd
first_state <- function(node, channels) {
  state <- list(channels = channels, handle = .Call(C_new_handle, "dsp_node"))
  if (node$kind == "fft") {
    return(state)
  }
  if (node$kind == "filter") {
    delays <- numeric((length(node$sections) / 2 - NCOL(node$sections)) * channels)
    return(c(state, list(sections = node$sections, delays = delays)))
  }
  size <- as.double(node$block_size)
  bins <- (size + 1) * channels * ceiling(nrow(node$responses) / size)
  if (bins > 2^30) {
    abort(
      "limit", "the history of ", channels, " channels for this response would take ",
      round(bins / 2^26), " GiB, and the limit is 16"
    )
  }
  c(state, list(
    responses = node$responses, history = complex(bins), recent = numeric(2 * size * channels),
    blocks = numeric(1L)
  ))
}

#' @param block The result of `checked_block()`.
#' @param length Number: that of the result.
#' @param state The node's.
#' @return `NULL` or a list of attributes.
#' @noRd
block_shape <- function(block, length, state) {
  spreads <- length > length(block)
  if (spreads || is.matrix(block)) {
    labels <- dimnames(if (spreads) state$responses else block)[[2L]]
    list(dim = base::c(NROW(block), length / NROW(block)), dimnames = matrix_names(NULL, labels))
  }
}
