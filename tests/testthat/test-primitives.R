primitives <- list2DF(.Call(C_primitives))

# The R function that a row stands for, of `x`, `y` and `z`.
function_of <- function(name, upper, logs) {
  if (startsWith(name, "to_")) {
    return(identity)
  }
  fn <- get(sub("_.*", "", name), asNamespace("stats"))
  flags <- list(log = logs, lower.tail = !upper, log.p = logs)
  flags <- if (name %in% gpuarray:::distribution_names()) flags[names(flags) %in% formalArgs(fn)]
  function(...) do.call(fn, c(list(...), flags))
}

expect_derivatives <- function(row, upper, logs) {
  fn <- function_of(row$name, upper, logs)
  first <- if (row$name == "acosh") 1.37 else if (logs && startsWith(row$name, "q")) -0.37 else 0.37
  rules <- str2expression(row$derivative)
  at <- list(x = first, y = 0.16, z = 1.3)[seq_len(row$operands - row$has_mode)]
  expect_length(rules, length(at))
  for (i in seq_along(at)) {
    moved <- function(by) do.call(fn, unname(replace(at, i, at[[i]] + by)))
    got <- eval(rules[[i]], c(at, g = 2, v = moved(0), upper = upper, logs = logs))
    expect_equal(got, (moved(1e-6) - moved(-1e-6)) / 1e-6, tolerance = 1e-6, label = row$name)
  }
}

test_that("each derivative in the table agrees with finite differences of base R's function", {
  rows <- primitives[!primitives$derivative %in% c("none", "unstated"), ]
  rows$has_mode <- rows$name %in% gpuarray:::distribution_names()
  expect_gt(nrow(rows), 55)
  for (r in seq_len(nrow(rows))) {
    for (mode in if (rows$has_mode[r]) 0:3 else 0) {
      expect_derivatives(rows[r, ], upper = mode %% 2 == 1, logs = mode >= 2)
    }
  }
})
