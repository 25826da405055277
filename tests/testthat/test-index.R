# NULL stands for an empty subscript in these lists.
with_blanks <- function(subscripts) {
  lapply(subscripts, function(s) if (is.null(s)) alist(blank = )$blank else s) # nolint
}

extract_by <- function(subscripts, ...) {
  function(x) do.call(`[`, c(list(x), with_blanks(subscripts), ...))
}

assign_by <- function(subscripts) {
  function(x, value) do.call(`[<-`, c(list(x), with_blanks(subscripts), list(value = value)))
}

random_subscript <- function(extent, names) {
  some <- sample.int(extent + 1, 1) - 1
  drawn <- sample.int(max(extent, 1), some, replace = TRUE)
  switch(sample.int(12, 1),
    NULL,
    drawn,
    drawn + 0.5,
    -drawn,
    c(0, drawn, 0),
    c(drawn, NA),
    seq_len(some),
    -seq_len(some),
    sample.int(extent + 1, 1),
    runif(extent) < 0.5,
    sample(c(TRUE, FALSE, NA), sample.int(extent + 1, 1), replace = TRUE, prob = c(6, 3, 1)),
    if (is.null(names)) rev(seq_len(extent)) else names[drawn]
  )
}

random_case <- function() {
  x <- random_array(sample(c(0:5, 2:5, 40), sample(1:3, 1), TRUE), sample(types, 1), missing = 0.1)
  if (runif(1) < 0.5) {
    x <- with_names(x)
  }
  subscripts <- if (is.null(dim(x)) || runif(1) < 0.2) {
    list(random_subscript(length(x), names(x)))
  } else {
    Map(random_subscript, dim(x), unname(dimnames(x)) %||% list(NULL))
  }
  resident <- lapply(subscripts, function(s) {
    if (is.null(s) || is.character(s) || runif(1) < 0.5) s else g(s)
  })
  list(x = x, subscripts = subscripts, resident = resident)
}

# `make(subscripts)` is the operation; ours is given some of the subscripts as GPUArrays.
expect_case <- function(make, case, ...) {
  operation <- function(x, ...) {
    make(if (is.GPUArray(x)) case$resident else case$subscripts)(x, ...)
  }
  expect_like_base(operation, case$x, ..., info = deparse1(case$subscripts))
}

test_that("random extractions agree with base R", {
  set.seed(1)
  for (trial in 1:500) {
    drop <- runif(1) < 0.7
    expect_case(function(subscripts) extract_by(subscripts, drop = drop), random_case())
  }
})

test_that("random assignments agree with base R", {
  set.seed(2)
  for (trial in 1:500) {
    case <- random_case()
    count <- tryCatch(length(extract_by(case$subscripts)(case$x)), error = function(error) 1)
    value <- random_values(sample(c(1, count, count, 2), 1), sample(types, 1), missing = 0.1)
    expect_case(assign_by, case, value, resident = c(TRUE, runif(1) < 0.5))
  }
})

test_that("a vector's odd subscripts are base R's", {
  subscripts <- list(
    7, c(2, 9), -9, c(-1, 1), c(-1, NA), NA, NA_real_, Inf, -Inf, -0.5, 0.5, 0, 1e10, logical(),
    rep(TRUE, 7), c(rep(FALSE, 6), NA), "n2", "a2", c("zz", "n1", "zz", "", "", NA), character(),
    factor(c("x", "w")), matrix(1:4, 2), -5, -(4:5), -(2:3), 2:7
  )
  for (x in list(1:5 / 2, with_names(1:5), with_names(array(1:5, 5)))) {
    for (subscript in subscripts) {
      info <- deparse1(subscript)
      expect_like_base(function(x) x[subscript], x, info = info)
      if (!identical(subscript, 1e10)) {
        expect_like_base(assign_by(list(subscript)), x, 9L, resident = 1, info = info)
      }
    }
    expect_like_base(function(x) x[NULL], x)
    expect_like_base(function(x) x[], x)
    expect_like_base(function(x) x[2, drop = FALSE], x)
  }
})

test_that("matrix subscripts are base R's", {
  x <- with_names(array(1:24, 2:4))
  subscripts <- list(
    cbind(c(1, 2), c(3, 1), c(4, 2)), cbind(c(1L, NA, 2L), c(1L, 1L, 0L), 1L), cbind(1, 1, c(2, 2)),
    cbind(3, 1, 1), cbind(-1, 1, 1), cbind(0, 9, 1), matrix(0L, 0, 3), cbind(1:2, 3:4), x > 20,
    cbind("a2", c("b1", "b3"), "c4"), cbind("a2", "zz", "c4"), cbind("a2", NA, "c4")
  )
  for (subscript in subscripts) {
    resident <- c(TRUE, !is.character(subscript))
    expect_like_base(`[`, x, subscript, resident = resident)
    expect_like_base(function(x, i) `[<-`(x, i, value = 0L), x, subscript, resident = resident)
    expect_like_base(function(x, i) `[<-`(x, i, value = -1:-2), x, subscript, resident = resident)
  }
})

test_that("high ranks, missing arguments and f32 subscripts work", {
  x <- array(1:720, 1:6)
  expect_like_base(function(x) x[, 2, c(3, 1), , -2, c(TRUE, FALSE)], x)
  expect_like_base(assign_by(list(NULL, 2, c(3, 1, 3), NULL, -2, 1)), x, -1:-48)
  # In a process without Matrix, whose S4 methods make R 4.2 evaluate the subscripts.
  picked <- in_new_process((function(x, i, j) x[i, j])(gpu_array(diag(3)), j = 2))
  expect_values(picked, c(0, 1, 0))
  expect_values(g(5:1)[g(c(2, 4), "f32")], c(4L, 2L))
})

test_that("[[ and [[<- are base R's, and [[ gives a plain value", {
  for (subscript in list(1, 2.9, "n2", "zz", 3, 0, -1, NA, TRUE, 1:2, NULL, list(1))) {
    info <- deparse1(subscript)
    expect_like_base(function(x) x[[subscript]], with_names(c(4, 5)), info = info)
    if (!identical(subscript, NA)) {
      expect_like_base(function(x) `[[<-`(x, subscript, value = 0.5), with_names(4:5), info = info)
    }
  }
  x <- with_names(matrix(1:6, 2))
  expect_like_base(function(x) x[[2, "b3"]], x)
  expect_like_base(function(x) x[[3, 1]], x)
  expect_like_base(function(x) x[[NA, 1]], x)
  expect_like_base(function(x) x[["long", exact = FALSE]], c(longer = 1))
  expect_like_base(function(x) `[[<-`(x, 2, 2, value = NA), x)
  expect_like_base(function(x) `[[<-`(x, 2, value = 1:2), x)
  expect_identical(g(x)[[5]], 5L)
})

test_that("large masks, gathers and repeated writes are right", {
  set.seed(3)
  x <- rnorm(140001)
  for (share in c(0, 0.001, 0.5, 1)) {
    expect_like_base(`[`, x, replace(runif(length(x)) < share, 77777, NA))
  }
  positions <- sample.int(length(x), 1e5, replace = TRUE)
  expect_like_base(`[`, x, positions)
  expect_like_base(`[`, x, -positions)
  write <- function(x, i, value) `[<-`(x, i, value = value)
  expect_like_base(write, x, positions %% 1000L + 1L, rnorm(1e5))
  expect_like_base(write, x, x > 0, 0)
  rows <- c(5, 9, 5, 5, 200)
  expect_like_base(assign_by(list(rows, c(2, 2, 1))), matrix(x[-1], 200), 1:15)
  expect_like_base(assign_by(list(NULL, 2:600)), matrix(x[-1], 200), rnorm(400))
})

test_that("a mask on the device is compacted there", {
  x <- g(seq_len(5000) / 2)
  trace <- gpu_trace(x[x > 10])
  expect_identical(trace$route, paste0(place(), c("_compare", "_gather")))
  expect_lt(sum(trace$bytes_to_host, trace$bytes_to_device), 100)
})

test_that("labels tell slices from gathers", {
  x <- g(matrix(1:20, 4))
  expect_route(x[2:3, ], "slice")
  expect_route(x[c(3, 1), ], "gather")
  x[, 2] <- 0L
  expect_route(x, if (on_gpu()) "scatter" else "slice_assign")
  x[c(3, 1), 2] <- 0L
  expect_route(x, "scatter")
})

test_that("assignment keeps f32, and other attributes", {
  x <- g(c(1, 2), "f32")
  x[2] <- 0.1
  x[4] <- g(5)
  expect_identical(gpu_dtype(x), "f32")
  expect_values(x, as_f32(c(1, 0.1, NA, 5)))
  expect_like_base(assign_by(list(9)), structure(diag(2), unit = "m"), 1)
})

test_that("bad subscripts and values change nothing", {
  plain <- matrix(1:2000, 40)
  x <- g(plain)
  expect_error(x[41, 1] <- 0L, "subscript 1 holds 41", class = "gpuarray_subscript")
  expect_error(x[g(c(1, 41)), 1] <- 0L, "out of bounds", class = "gpuarray_subscript")
  expect_error(x[1, 1, 1] <- 0L, "number of dimensions", class = "gpuarray_subscript")
  expect_error(x[list(1)] <- 0L, "invalid subscript type", class = "gpuarray_subscript")
  expect_error(x["a", ] <- 0L, "no name", class = "gpuarray_subscript")
  expect_error(x[1:3, 1] <- 1:2, "not a multiple", class = "gpuarray_shape")
  expect_error(x[1] <- NULL, "length zero", class = "gpuarray_shape")
  expect_error(x[1] <- "a", "`value`", class = "gpuarray_type")
  expect_error(x[1e15] <- 0L, class = "gpuarray_memory")
  expect_error(x[1e300] <- 0L, class = "gpuarray_limit")
  expect_values(x, plain)
})

test_that("strict_index refuses recycled, NA and empty selections", {
  local_gpu_options(strict_index = TRUE)
  x <- g(matrix(1:6, 3))
  expect_values(x[c(TRUE, FALSE, TRUE), 1], c(1L, 3L))
  for (subscript in list(TRUE, c(TRUE, NA, TRUE), logical(3), g(logical(3)), integer(), 0)) {
    expect_error(x[subscript, ], "strict_index", class = "gpuarray_subscript")
    expect_error(x[subscript, ] <- 0L, "strict_index", class = "gpuarray_subscript")
  }
})

test_that("gpu_slice takes strided blocks, forwards and backwards", {
  plain <- with_names(array(1:120, 4:6))
  x <- g(plain)
  expect_values(gpu_slice(x, c(2, 1, 3), c(3, 5, 3)), plain[2:3, , 3, drop = FALSE])
  expect_values(gpu_slice(x, c(4, 1, 6), c(1, 5, 1), c(-1, 2, -4)), plain[4:1, c(1, 3, 5), c(6, 2)])
  expect_values(gpu_slice(g(with_names(1:9)), 9, 2, -3), with_names(1:9)[c(9, 6, 3)])
  expect_values(gpu_slice(g(diag(3)[3:1, ]), c(3, 3), c(1, 1), c(-1, -1)), diag(3)[, 3:1])
  expect_route(gpu_slice(1:9, 1, 9, 2), "slice")
  wrong <- list(list(0, 2), list(1, 10), list(1, 9, 0), list(9, 1), list(1:2, 3:4), list(NA, 1))
  for (bad in wrong) {
    expect_error(do.call(gpu_slice, c(list(g(1:9)), bad)), class = "gpuarray_subscript")
  }
})

test_that("a loop over single elements has base R's values, and the route of a slice", {
  set.seed(3)
  for (type in c(types, "complex")) {
    plain <- random_array(c(3, 2, 2), type, missing = 0.2)
    x <- g(plain)
    walk <- function(x) {
      lapply(1:12, function(i) list(gpu_read(x[i]), x[[i]], gpu_read(x[i %% 3 + 1, 2, i %% 2 + 1])))
    }
    expect_identical(walk(x), walk(plain))
    expect_route(x[2, 1, 2], "slice")
  }
  expect_identical(gpu_dtype(g(1:3, "f32")[2]), "f32")
})

test_that("a long mask that keeps everything, or nearly, selects as any other", {
  x <- with_names(matrix(seq_len(10000), 5000))
  all <- rep(TRUE, 5000)
  for (mask in list(all, replace(all, 1, FALSE), replace(all, 5000, NA), !all)) {
    for (resident in list(1, 1:2)) {
      expect_like_base(function(x, i) list(x[i, ], x[, 1][i]), x, mask, resident = resident)
    }
  }
  expect_like_base(function(x, mask) `[<-`(x, mask, 2, 0L), x, all)
})
