#' A manager's decisions
#'
#' The plot has a bar for each block, with a part for each node, coloured by its path. The dashed
#' line is the usable budget.
#'
#' @param manager An [offload_manager()].
#' @param object,x The result of `offload_log()`, or some of its rows.
#' @param ... For `plot()`, passed to [plot.default()], such as `ylim`.
#' @return A data frame with a row for each of the latest decisions:
#'
#' | Column | Holds |
#' | --- | --- |
#' | `block`, `node` | the block's number, from 1, and the node's name |
#' | `path`, `reason` | `"CPU"`, `"GPU"` or `"GPU_Fallback"`, and why it was not the GPU |
#' | `trial` | whether the path was taken only to measure it; on the CPU its reason is `FB002` |
#' | `score`, `work_size`, `queue_depth` | what the decision rested on |
#' | `seconds` | how long the node took, with transfers and any failed attempt |
#' | `remaining`, `budget` | the usable seconds that were left when it asked, and in a whole block |
#'
#' `summary()` gives the runs and their median and longest milliseconds, by node, path and reason.
#' @examples
#' manager <- offload_manager()
#' reverb <- dsp_convolution_node(rnorm(20000))
#' spectrum <- dsp_fft_node(512)
#' for (block in 1:40) dsp_process(spectrum, dsp_process(reverb, rnorm(512), manager), manager)
#' summary(offload_log(manager))
#' plot(offload_log(manager))
#' @export
offload_log <- function(manager) {
  fields <- .Call(C_offload_log, manager)
  code <- fields[3L, ]
  log <- data.frame(
    block = fields[1L, ], node = as.character(names(manager$nodes))[fields[2L, ]],
    path = c("GPU", "CPU", "CPU", rep("GPU_Fallback", 6L), "CPU")[code + 1],
    reason = c(NA, sprintf("FB%03d", 1:9))[code + 1], trial = fields[4L, ] == 1,
    score = fields[5L, ], work_size = fields[6L, ], queue_depth = as.integer(fields[7L, ]),
    seconds = fields[9L, ], remaining = fields[8L, ],
    budget = rep(manager$budget$usable, length(code))
  )
  structure(log, class = c("offload_log", "data.frame"))
}

#' @rdname offload_log
#' @export
summary.offload_log <- function(object, ...) {
  key <- paste(match(object$node, object$node), object$path, object$reason)
  times <- unname(split(1000 * object$seconds, factor(key, unique(key))))
  kinds <- as.data.frame(object)[!duplicated(key), c("node", "path", "reason")]
  data.frame(
    kinds, runs = lengths(times), median_ms = vapply(times, median, 0),
    longest_ms = vapply(times, max, 0), row.names = NULL
  )
}

#' @rdname offload_log
#' @export
plot.offload_log <- function(x, ...) {
  if (nrow(x) == 0L || !all(c("block", "node", "path", "seconds", "budget") %in% names(x))) {
    abort("argument", "the log has no decisions to plot, or has lost some of its columns")
  }
  milliseconds <- 1000 * x$seconds
  tops <- stats::ave(milliseconds, x$block, FUN = cumsum)
  budget <- 1000 * x$budget[1L]
  kinds <- unique(as.data.frame(x)[c("node", "path")])
  kinds <- kinds[order(match(kinds$node, x$node), kinds$path), ]
  old <- graphics::par(mar = c(4.5, 4.5, 2.5, 3 + 0.5 * max(nchar(path_labels(kinds)), 8L)))
  on.exit(graphics::par(old))
  defaults <- list(
    x = NA, xlim = range(x$block) + c(-0.5, 0.5), yaxs = "i", las = 1, bty = "l",
    ylim = c(0, 1.05 * max(tops, budget)), xlab = "block",
    ylab = "milliseconds", main = sprintf("Time of each block; the budget is %.3g ms", budget)
  )
  do.call(plot, utils::modifyList(defaults, list(...)))
  colours <- path_colours(x, unique(x$node))
  graphics::rect(
    x$block - 0.5, tops - milliseconds, x$block + 0.5, tops, col = colours, border = NA
  )
  graphics::abline(h = budget, lty = 2)
  corner <- graphics::par("usr")
  graphics::legend(
    corner[2L], corner[4L], path_labels(kinds),
    fill = path_colours(kinds, unique(x$node)), border = NA, bty = "n", cex = 0.85, xpd = TRUE
  )
  invisible(x)
}

#' @param rows A data frame with `node` and `path`.
#' @noRd
path_labels <- function(rows) {
  paste0(rows$node, ": ", rows$path)
}

#' A hue for each path, and a lightness for each node
#' @inheritParams path_labels
#' @param nodes Character vector: all the nodes.
#' @noRd
path_colours <- function(rows, nodes) {
  hues <- c(CPU = 250, GPU = 135, GPU_Fallback = 20)
  lightness <- seq(42, 82, length.out = length(nodes))
  grDevices::hcl(hues[rows$path], 60, lightness[match(rows$node, nodes)])
}
