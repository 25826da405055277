# The definition of convolution, one tap at a time, for each column.
direct_convolution <- function(x, kernel) {
  x <- as.matrix(x)
  kernel <- as.matrix(kernel)
  channels <- max(ncol(x), ncol(kernel))
  result <- matrix(0, nrow(x) + nrow(kernel) - 1, channels)
  for (k in seq_len(nrow(kernel))) {
    rows <- k - 1 + seq_len(nrow(x))
    taps <- rep(kernel[k, ], each = nrow(x), length.out = nrow(x) * channels)
    result[rows, ] <- result[rows, ] + as.vector(x) * taps
  }
  result
}

unlabelled <- function(x) {
  structure(gpu_read(x), gpu_fallback = NULL)
}

# The numbers and their extents alone.
bare <- function(x) {
  x <- gpu_read(x)
  `attributes<-`(x, list(dim = dim(x)))
}

# The definition of a recursive filter, by stats::filter(), for each column.
direct_filter <- function(x, b, a) {
  moved <- direct_convolution(x, b / a[1])[seq_len(NROW(x)), , drop = FALSE]
  `dim<-`(c(stats::filter(moved, -a[-1] / a[1], "recursive")), dim(x))
}

# The definition of convolution in two dimensions, one tap at a time.
direct_convolution2 <- function(x, kernel) {
  result <- array(0, dim(x) + dim(kernel) - 1)
  for (k in seq_along(kernel)) {
    rows <- row(kernel)[k] - 1 + seq_len(nrow(x))
    columns <- col(kernel)[k] - 1 + seq_len(ncol(x))
    result[rows, columns] <- result[rows, columns] + kernel[k] * x
  }
  result
}

# Rounding errors of a transform are in proportion to its largest output. A result that still has
# its route must not have fallen back.
expect_signal <- function(got, want, tolerance = 1e-13, ran_on = place()) {
  expect_true(all(startsWith(as.character(attr(got, "gpu_fallback")), ran_on)))
  largest <- max(Mod(want[is.finite(want)]), 0)
  expect_values(unlabelled(got), want, absolute = tolerance * largest, nan_is_na = TRUE)
}

# `step` is called with each block and its number, and its results are stacked.
by_blocks <- function(x, size, step) {
  x <- as.matrix(x)
  blocks <- lapply(seq_len(nrow(x) / size), function(i) {
    unlabelled(step(x[(i - 1) * size + seq_len(size), , drop = FALSE], i))
  })
  do.call(rbind, blocks)
}

# The same, for blocks of the given sizes.
by_uneven_blocks <- function(x, sizes, step) {
  rows <- split(seq_len(nrow(x)), rep(seq_along(sizes), sizes))
  do.call(rbind, lapply(seq_along(sizes), function(i) {
    unlabelled(step(x[rows[[i]], , drop = FALSE], i))
  }))
}

write_wav <- function(samples, rate = 48000, bits = 16) {
  samples <- as.matrix(samples)
  bytes <- function(x, size) writeBin(x, raw(), size, endian = "little")
  data <- if (bits == 16) bytes(as.integer(t(samples) * 32768), 2) else bytes(c(t(samples)), 4)
  frame <- ncol(samples) * bits / 8
  path <- tempfile(fileext = ".wav")
  writeBin(c(
    charToRaw("RIFF"), bytes(36L + length(data), 4), charToRaw("WAVEfmt "), bytes(16L, 4),
    bytes(c(if (bits == 16) 1L else 3L, ncol(samples)), 2),
    bytes(as.integer(c(rate, rate * frame)), 4), bytes(as.integer(c(frame, bits)), 2),
    charToRaw("data"), bytes(length(data), 4), data
  ), path)
  path
}

build_facts <- function() {
  capture.output(facts <- gpu_info())
  facts
}

# A manager whose clock moves only when a node made by `$node()` runs. Each node takes the
# milliseconds that are in its environment `costs` at the time.
clocked <- function(...) {
  now <- 0
  manager <- offload_manager(clock = function() now, ...)
  node <- function(name, cpu, gpu, work_size = 1e6) {
    costs <- list2env(list(cpu = cpu, gpu = gpu))
    path <- function(side) {
      function(block) {
        now <<- now + costs[[side]] / 1000
        side
      }
    }
    made <- offload_node(path("cpu"), path("gpu"), work_size)
    offload_register(manager, made, name)
    run <- function(times = 1, block = 0) {
      vapply(seq_len(times), function(i) dsp_process(made, block, manager), "")
    }
    list(costs = costs, run = run)
  }
  list(manager = manager, node = node, last = function() tail(offload_log(manager), 1))
}
