# For a build whose CUDA toolkit lacked the optional libraries: only their operations fall back.

library(gpuarray)
gpu_options(backend = "cuda")
plain <- crossprod(matrix(sin(1:36), 6)) + diag(6)
a <- gpu_array(plain)
for (on_gpu in expression(a + a, a %*% a, backsolve(a, 1:6), chol2inv(a))) {
  stopifnot(startsWith(gpu_route(eval(on_gpu))$route, "gpu_"))
}
lacking <- expression(
  cuSOLVER = solve(a), cuSOLVER = chol(a), cuSOLVER = gpu_batch_chol(a), cuFFT = fft(a),
  cuSPARSE = gpu_sparse(a) %*% a
)
for (i in seq_along(lacking)) {
  gpu_options(fallback = "allow")
  result <- eval(lacking[[i]])
  want <- eval(lacking[[i]], list(a = plain, gpu_batch_chol = chol, gpu_sparse = identity))
  gpu_options(fallback = "error")
  stopifnot(
    all.equal(as.vector(result), as.vector(want)),
    gpu_route(result)$reason == "FB007",
    grepl(names(lacking)[i], tryCatch(eval(lacking[[i]]), gpuarray_fallback = conditionMessage))
  )
}
