# The oracle for gradients: differences of the same function, as base R runs it on plain numbers.

# A column for each element of `at`, with an error of the fourth order.
differences <- function(fn, at, width = 1e-4) {
  do.call(cbind, lapply(seq_along(at), function(i) {
    moved <- function(by) {
      at[i] <- at[i] + by * width
      as.double(suppressWarnings(fn(at)))
    }
    (8 * (moved(1) - moved(-1)) - (moved(2) - moved(-2))) / (12 * width)
  }))
}

# NULL, or how far apart they are.
slope_difference <- function(got, want, tolerance) {
  got <- as.double(gpu_read(got))
  error <- max(abs(got - want)) / max(abs(want), 1e-3)
  if (length(got) != length(want) || !isTRUE(error <= tolerance)) {
    paste0("is off by ", signif(error, 2), ": ", toString(signif(utils::head(got, 5))))
  }
}

# The ways in which a backward pass can run: on plain values, and on the device.
gradient_ways <- list(
  plain = function(fn, at) fn(at),
  arrays = function(fn, at) with_device_versions(fn(gpu_array(at)))
)

# `fn` gives any number of numbers. Their plain sum sends one gradient to all, and a weighted sum of
# squares another to each. The simulator takes time to compile each form, so it gets the second.
expect_gradient <- function(fn, at, tolerance = 1e-7, hessian = !on_gpu(), label = NULL) {
  label <- label %||% deparse1(body(fn))
  weighted <- function(x) {
    values <- as.double(fn(x))
    weights <- sin(seq_along(values))
    sum(weights * (values + values^2 / 4))
  }
  objectives <- c(weighted, if (!on_gpu()) function(x) sum(fn(x)))
  ways <- if (on_gpu()) gradient_ways["arrays"] else gradient_ways
  problems <- character()
  for (objective in objectives) {
    want <- differences(objective, at)
    for (way in names(ways)) {
      got <- ways[[way]](gpu_gradient(objective), at)
      problems[paste(way, "gradient")] <- c(
        slope_difference(got, want, tolerance),
        slope_difference(attr(got, "value"), objective(at), 1e-10), problems[paste(way, "gradient")]
      )[1]
    }
  }
  want <- if (hessian) differences(gpu_gradient(weighted), at)
  for (way in names(ways)[hessian]) {
    got <- ways[[way]](gpu_hessian(weighted), at)
    problems[paste(way, "Hessian")] <- c(slope_difference(got, want, 100 * tolerance), NA)[1]
  }
  problems <- problems[!is.na(problems)]
  expect(length(problems) == 0, paste(label, names(problems), problems, collapse = "\n"))
}

# Each piece of code is in `x`.
expect_gradients <- function(at, ..., tolerance = 1e-7) {
  for (code in as.list(substitute(list(...)))[-1]) {
    fn <- as.function(c(formals(function(x) NULL), code), parent.frame())
    withCallingHandlers(expect_gradient(fn, at, tolerance), error = function(error) {
      if (!inherits(error, "expectation")) stop(deparse1(code), ": ", conditionMessage(error))
    })
  }
}
