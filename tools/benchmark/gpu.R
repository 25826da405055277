# The CUDA backend against the card's copy bandwidth and CuPy, which gpu_peers.py measures.

#' @param folder String: where gpu_peers.py is.
#' @param cases String: `"arrays"` or `"fft"`.
#' @param sizes Whole numbers: those that we use too.
#' @return Named double vector of seconds, without the names of a peer that is absent.
measure_peers <- function(folder, cases, sizes) {
  arguments <- c(shQuote(file.path(folder, "gpu_peers.py")), cases, sprintf("%.0f", sizes))
  peers <- utils::read.csv(text = system2("python3", arguments, stdout = TRUE))
  stats::setNames(as.double(peers$seconds), peers$case)
}

gpu_bandwidth <- function(runs, batch, elements, peers) {
  a <- gpu_rand(elements)
  b <- gpu_rand(elements)
  single <- gpu_cast(a, "f32")
  m <- gpu_rand(c(1000, elements / 1000))
  column <- gpu_rand(1000)
  fused <- gpu_kernel(function(a, b) exp(-a * a / 2) * b + 1)
  # Each case has the bytes that it must read and write for each element.
  cases <- list(
    add = list("`a + b`", 24, function() a + b),
    exp = list("`exp(a)`", 16, function() exp(a)),
    cast = list("cast to f32", 12, function() gpu_cast(a, "f32")),
    sum = list("`gpu_sum(a)`", 8, function() gpu_sum(a)),
    sum_f32 = list("`gpu_sum(a)`, f32", 4, function() gpu_sum(single)),
    max = list("`gpu_max(a)`", 8, function() gpu_max(a)),
    row_sums = list("row sums", 8, function() gpu_sum(m, 2)),
    column_sums = list("column sums", 8, function() gpu_sum(m, 1)),
    fused = list("`exp(-a * a / 2) * b + 1`, fused", 24, function() fused(a, b)),
    transpose = list("`t(m)`", 16, function() t(m)),
    cumsum = list("`cumsum(a)`", 16, function() cumsum(a)),
    sort = list("`sort(a)`", 16, function() sort(a)),
    median = list("`median(a)`", 8, function() median(a)),
    broadcast = list("a column times `m`", 16, function() m * column),
    slice = list("all rows of `m` but two", 16, function() m[2:999, ])
  )
  times <- alternating_medians(lapply(cases, `[[`, 3), runs, batch)
  copy_rate <- 16 / peers[["copy"]]
  share <- 100 * vapply(cases, `[[`, 0, 2) / times / copy_rate
  targets <- ifelse(names(cases) %in% c("transpose", "cumsum", "sort", "median", "slice"), NA, 85)
  rbind(
    result_row("device copy", NA, peers[["copy"]], copy_rate * elements / 1e9, NA, "GB/s"),
    result_row(vapply(cases, `[[`, "", 1), times, peers[names(cases)], share, targets, "% of copy")
  )
}

gpu_copies <- function(runs, elements) {
  host <- runif(elements)
  resident <- gpu_array(host)
  copies <- list(upload = function() gpu_array(host), download = function() gpu_read(resident))
  times <- alternating_medians(copies, runs)
  result_row(names(copies), times, NA, 8 * elements / times / 1e9, NA, "GB/s")
}

gpu_products <- function(runs, batch, order, peers) {
  do.call(rbind, lapply(c("f64", "f32"), function(dtype) {
    x <- gpu_rand(c(order, order), dtype = dtype)
    y <- gpu_rand_like(x)
    time <- alternating_medians(list(function() x %*% y), runs, batch)
    peer <- peers[paste0("matmul_", dtype)]
    case <- paste0("matmul ", order, ", ", dtype)
    result_row(case, time, peer, 100 * peer / time, 95, "% of CuPy")
  }))
}
