primitives <- list2DF(.Call(C_primitives))

# The R function that a row stands for, of `x`, `y` and `z`.
function_of <- function(name) {
  parts <- strsplit(name, "_")[[1]]
  if (startsWith(name, "to_")) {
    return(identity)
  }
  if (parts[1] == "dnorm") {
    return(function(...) stats::dnorm(..., log = "log" %in% parts))
  }
  if (parts[1] %in% c("plogis", "qlogis", "pnorm", "qnorm")) {
    return(function(...) {
      get(parts[1])(..., lower.tail = !"upper" %in% parts, log.p = "log" %in% parts)
    })
  }
  get(parts[1], baseenv())
}

test_that("each derivative in the table agrees with finite differences of base R's function", {
  rows <- primitives[primitives$derivative != "none", ]
  expect_gt(nrow(rows), 60)
  for (r in seq_len(nrow(rows))) {
    name <- rows$name[r]
    fn <- function_of(name)
    first <- if (name == "acosh") 1.37 else if (grepl("^q.*_log$", name)) -0.37 else 0.37
    at <- list(x = first, y = 0.16, z = 1.3)[seq_len(rows$operands[r])]
    rules <- str2expression(rows$derivative[r])
    expect_length(rules, length(at))
    for (i in seq_along(at)) {
      moved <- function(by) do.call(fn, unname(replace(at, i, at[[i]] + by)))
      got <- eval(rules[[i]], c(at, g = 2, v = moved(0)))
      expect_equal(got, (moved(1e-6) - moved(-1e-6)) / 1e-6, tolerance = 1e-6, label = name)
    }
  }
})
