# A lane that is meant to test CUDA must not pass by quietly testing the CPU.
if (identical(Sys.getenv("GPUARRAY_BACKEND"), "cuda") && !gpu_available()) {
  gpu_info()
  stop("GPUARRAY_BACKEND is cuda, but there is no usable GPU")
}

# So that a fault which a test injects meets its own operation, and not a probe.
gpu_capabilities()
