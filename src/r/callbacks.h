// Every function of the package's namespace that C calls. Loading fails if one is absent.
#ifndef GA_R_CALLBACKS_H
#define GA_R_CALLBACKS_H

// clang-format off
#define GA_R_FUNCTIONS(X)                                                                          \
  X(abort) X(warn) X(describe) X(shape_text) X(plain_numbers)                                      \
  X(report_fallback) X(report_unusable) X(report_progress) X(number_user_call)                     \
  X(collect_garbage) X(kernel_cache_folder) X(f64_verdict) X(transform_in_r)                       \
  X(model_to_pack) X(kernel_value) X(as_kernel_array) X(show_pass) X(warn_of_fractions)      \
  X(refuse_loss) X(refuse_long_tape) X(check_tracked_read) X(without_attributes)                   \
  X(refuse_stale) X(patched)                                                                       \
  X(manager_rules) X(register_unnamed) X(read_clock) X(run_cpu_function) X(run_gpu_function)
// clang-format on

#define GA_R_FUNCTION_ID(name) GA_R_##name,
typedef enum { GA_R_FUNCTIONS(GA_R_FUNCTION_ID) GA_R_FUNCTION_COUNT } ga_r_function;

#endif
