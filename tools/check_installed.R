# Uses each part of a gpuarray that is installed in a library of its own.
#
#   Rscript tools/check_installed.R LIBRARY

seconds <- system.time(library(gpuarray, lib.loc = commandArgs(trailingOnly = TRUE)))[["elapsed"]]
x <- as.matrix(trees)
forest <- gpu_forest(system.file("extdata", "iris-lightgbm.txt", package = "gpuarray"))
stopifnot(
  all.equal(gpu_read(solve(crossprod(gpu_array(x)))), solve(crossprod(x))),
  all.equal(gpu_read(fft(gpu_array(x))), fft(x)),
  all.equal(gpu_kernel(function(x) sum(x^2))(x), sum(x^2)),
  mean(max.col(predict(forest, iris)) == as.integer(iris$Species)) > 0.9
)
cat(find.package("gpuarray"), "works; library() took", seconds, "s; the target is 0.5\n")
