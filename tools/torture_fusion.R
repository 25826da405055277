# Pending values and a kernel, with R's collector running at every allocation. Fails unless the
# results are base R's.

library(gpuarray)

smooth <- function(m) {
  out <- m
  for (t in 2:length(m)) out[t] <- if (m[t] > 0) out[t - 1] / 2 else m[t]
  out
}

work <- function(m, smooth) {
  weights <- seq_len(nrow(m))
  kept <- (m * 2 + weights) / 3
  m[-1, ] <- m[-nrow(m), ] * 0.5 - kept[-1, ]
  list(kept, t(m) %*% m, rowSums(m * m), max(abs(m - 1)), smooth(m - kept))
}

m <- matrix(sin(1:600), 30)
kernel <- gpu_kernel(smooth)
# This also compiles the R code, which would take minutes under torture.
for (run in 1:3) work(gpu_array(m), kernel)
gctorture(TRUE)
got <- lapply(work(gpu_array(m), kernel), gpu_read)
gctorture(FALSE)
stopifnot(all.equal(got, work(m, smooth), tolerance = 1e-13))
