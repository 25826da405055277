# The four route audits. Each has a `name`, its default `profile`, the `drops` of the targeted-drop
# profile, a function that makes fresh `data`, and `scenarios` over that data.

#' @param family String: a pattern for the route, less its gpu_ or cpu_.
#' @param ours An expression, for arrays.
#' @param base The same for plain values, if it differs.
scenario <- function(family, ours, base) {
  list(
    family = family, ours = substitute(ours),
    base = if (missing(base)) substitute(ours) else substitute(base)
  )
}

#' @param ... Extents.
#' @return A double vector or array that f32 holds exactly.
doubles <- function(...) {
  integers(...) / 8
}

#' @param ... Extents.
integers <- function(...) {
  values <- sample(-99:99, prod(...), replace = TRUE)
  if (...length() == 1) values else array(values, c(...))
}

written <- "scatter|slice_assign"

index_audit <- list(
  name = "Index", profile = "targeted-drop",
  drops = c(cpu_gather = 0.75, cpu_scatter = 0.85, cpu_slice = 1, cpu_slice_assign = 0.5),
  data = function() {
    list(
      v = doubles(64), v_f32 = doubles(64), m = doubles(8, 6), a = doubles(4, 3, 5),
      whole = integers(64), grid = integers(8, 6), at = sample(64, 20, replace = TRUE),
      mask = c(TRUE, runif(63) < 0.5), host_rows = rep(c(TRUE, FALSE), 4)
    )
  },
  scenarios = list(
    range = scenario("slice", v[5:40]),
    block = scenario("slice", m[2:7, 3:5]),
    strided = scenario("slice", gpu_slice(v_f32, 1, 64, 3), v_f32[seq(1, 64, 3)]),
    reversed = scenario("slice", gpu_slice(m, c(8, 1), c(1, 6), c(-2, 1)), m[c(8, 6, 4, 2), ]),
    subscripts = scenario("gather", v[at]),
    negative = scenario("gather", whole[-c(3, 9)]),
    mask = scenario("gather", v[mask]),
    axis_mask = scenario("gather", m[host_rows, c(4, 1)]),
    rank_three = scenario("gather", a[c(4, 1), , c(5, 2, 2)]),
    duplicate_write = scenario("scatter", `[<-`(v, at, value = 1:20)),
    mask_write = scenario("scatter", `[<-`(v_f32, mask, value = 0)),
    axis_mask_write = scenario("scatter", `[<-`(m, host_rows, , value = 1:4)),
    rank_three_write = scenario("scatter", `[<-`(a, c(3, 1), 2, , value = -1)),
    range_write = scenario(written, `[<-`(v, 9:16, value = 0.5)),
    i32_range_write = scenario(written, `[<-`(whole, 9:16, value = 1:8)),
    i32_block_write = scenario(written, `[<-`(grid, 2:5, 3:4, value = 7L))
  )
)

cast_broadcast_audit <- list(
  name = "Cast and broadcast", profile = "closeout", drops = c(cpu_broadcast = 0.9, cpu_cast = 0.9),
  data = function() {
    list(
      x_f32 = doubles(8, 6), x = doubles(8, 6), whole = integers(8, 6), v = doubles(6),
      column = doubles(8, 1), slab = doubles(4, 1, 5)
    )
  },
  scenarios = list(
    f32_to_f64 = scenario("cast", gpu_cast(x_f32, "f64"), x_f32),
    f32_to_i32 = scenario("cast", gpu_cast(x_f32, "i32"), `storage.mode<-`(x_f32, "integer")),
    f64_to_f32 = scenario("cast", gpu_cast(x, "f32"), x),
    f64_to_i32 = scenario("cast", gpu_cast(x, "i32"), `storage.mode<-`(x, "integer")),
    i32_to_f32 = scenario("cast", gpu_cast(whole, "f32"), whole + 0),
    i32_to_f64 = scenario("cast", gpu_cast(whole, "f64"), whole + 0),
    clone = scenario("cast", gpu_cast(x, "f64"), x),
    rank_one_to_two = scenario(
      "broadcast", gpu_broadcast(v, c(8, 6)), matrix(v, 8, 6, byrow = TRUE)
    ),
    rank_two = scenario("broadcast", gpu_broadcast(column, c(8, 6)), matrix(column, 8, 6)),
    rank_three = scenario("broadcast", gpu_broadcast(slab, c(4, 3, 5)), slab[, c(1, 1, 1), ]),
    same_shape = scenario("broadcast", gpu_broadcast(x, c(8, 6)), x)
  )
)

#' Base R's products of integers are doubles
#' @param x A double array.
as_whole <- function(x) {
  `storage.mode<-`(x, "integer")
}

i32_audit <- list(
  name = "i32", profile = "closeout",
  drops = c(cpu_crossprod = 0.9, cpu_matmul = 0.95, cpu_reduce = 0.9, cpu_tcrossprod = 0.9),
  data = function() {
    list(
      a = integers(9, 7), b = integers(7, 5), v = integers(7), out = integers(9, 5),
      cube = integers(4, 3, 5), host_b = integers(7, 5)
    )
  },
  scenarios = list(
    gpu_matmul = scenario("matmul", gpu_matmul(a, b), as_whole(a %*% b)),
    transposed = scenario("matmul", gpu_matmul(b, a, TRUE, TRUE), as_whole(t(a %*% b))),
    operator = scenario("matmul", a %*% b, as_whole(a %*% b)),
    host_operand = scenario("matmul", a %*% host_b, as_whole(a %*% host_b)),
    into = scenario("matmul", gpu_matmul_into(out, a, b), as_whole(a %*% b)),
    gemv = scenario("matmul", a %*% v, as_whole(a %*% v)),
    gevm = scenario("matmul", v %*% b, as_whole(v %*% b)),
    crossprod = scenario("crossprod", crossprod(a), as_whole(crossprod(a))),
    tcrossprod = scenario("tcrossprod", tcrossprod(b, host_b), as_whole(tcrossprod(b, host_b))),
    sum = scenario("reduce", gpu_reduce("sum", a), sum(a)),
    sum_kept = scenario("reduce", gpu_sum(a, keepdims = TRUE), matrix(sum(a))),
    sum_dims = scenario("reduce", gpu_sum(a, 2), apply(a, 1, sum)),
    sum_dims_kept = scenario(
      "reduce", gpu_sum(cube, c(3, 2), keepdims = TRUE), array(apply(cube, 1, sum), c(4, 1, 1))
    )
  )
)

f64_audit <- list(
  name = "f64", profile = "closeout", drops = c(cpu_matmul = 0.9, cpu_reduce = 0.85),
  flags = list("allow-gpu-probe" = "0", "lock-timeout" = "300"),
  prepare = function(flags) prepare_f64_audit(flags),
  data = function() {
    list(a = matrix(rnorm(63), 9), b = matrix(rnorm(35), 7), v = rnorm(7))
  },
  scenarios = list(
    matmul = scenario("matmul", a %*% b),
    gemv = scenario("matmul", a %*% v),
    gevm = scenario("matmul", v %*% b),
    sum = scenario("reduce", gpu_sum(a), sum(a)),
    sum_dims = scenario("reduce", gpu_sum(a, 1), colSums(a)),
    argmax = scenario("reduce", gpu_argmax(a), which.max(a)),
    argmax_dims = scenario("reduce", gpu_argmax(a, 2), apply(a, 1, which.max))
  )
)

#' One f64 audit runs at a time, and by default it runs no probe, since one can hang a bad driver
#' @param flags Named list of strings.
#' @return A list: a function to `undo` this, and why there can be `no_drops`, if so.
prepare_f64_audit <- function(flags) {
  live <- chosen_flag(flags, "allow-gpu-probe", c("0", "1")) == "1"
  folder <- Sys.getenv("GPUARRAY_BUILD", file.path(tools_folder, "..", "build"))
  lock <- file.path(folder, "gpuarray_f64_route_audit.lockdir")
  take_lock(lock, whole_flag(flags, "lock-timeout", least = 0))
  on_gpu <- current_backend() == "cuda"
  if (on_gpu) {
    gpu_capabilities(f64 = if (live) NA else FALSE)
  }
  list(
    no_drops = if (!live) "safe mode sends every f64 class to the CPU (see --allow-gpu-probe=1)",
    undo = function() {
      if (on_gpu) gpu_capabilities(f64 = NA)
      unlink(lock, recursive = TRUE)
    }
  )
}
