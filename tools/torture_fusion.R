# Pending values, a kernel and a gradient, with R's collector running at every allocation. Fails
# unless the results are base R's.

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

slopes <- gpu_gradient(function(b, m) sum(exp(m %*% b)) + b[1] * b[2])
b <- cos(1:20) / 10
for (run in 1:3) slopes(b, gpu_array(m))
gctorture(TRUE)
got <- as.double(slopes(b, gpu_array(m)))
gctorture(FALSE)
want <- drop(crossprod(m, exp(m %*% b))) + c(b[2], b[1], numeric(18))
stopifnot(all.equal(got, want, tolerance = 1e-13))
