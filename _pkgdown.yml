destination: build/site
template:
  bootstrap: 5

reference:
  - title: Arrays
    contents: [gpuarray-package, gpu_array, gpu_zeros, gpu_rand, draws, gpu_sample, gpu_read,
      gpu_dtype, gpu_cast, gpu_write, print.GPUArray, gpu_from_dlpack]
  - title: Computing
    contents: [elementwise, indexing, gpu_slice, gpu_reduce, gpu_matmul, gpu_batch_matmul,
      gpu_sparse, masks, distributions, gpu_function, gpu_kernel, gpu_gradient]
  - title: Routes and devices
    contents: [gpu_route, gpu_trace, gpu_options, gpu_info, gpu_capabilities, gpu_memory, gpu_sync]
  - title: Forests
    contents: [gpu_forest, predict.gpu_forest, gpu_encode, shapviz.gpu_forest, summary.gpu_forest]
  - title: Policy evaluation
    contents: [efe_model, efe_evaluate, efe_select, efe_discrete, efe_policies, efe_agent,
      efe_observe, plot.efe_agent]
  - title: Signals and offload
    contents: [dsp_read, gpu_filter, gpu_resample, gpu_stft, gpu_welch, plot.gpu_spectrogram,
      gpu_fft, gpu_convolve, gpu_convolve2, dsp_convolution_node, offload_manager, offload_node,
      offload_log]

articles:
  - title: Guides
    navbar: ~
    contents: [gpuarray, routes, gradients, forests, t-maze, control-loop, signals, reverb]
