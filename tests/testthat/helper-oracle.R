# Base R is the oracle.

g <- gpu_array

expect_route <- function(x, family) {
  expect_identical(attr(x, "gpu_fallback"), paste0(place(), "_", family))
  expect_identical(gpu_route(x)$route, paste0(place(), "_", family))
}

sorted_attributes <- function(x) {
  all <- attributes(x)
  all[sort(names(all))]
}

# NULL, or how two plain values differ. Every element must be within the relative `tolerance`.
difference <- function(got, want, tolerance = 0, absolute = 0, nan_is_na = FALSE) {
  if (typeof(got) != typeof(want) || length(got) != length(want)) {
    return(sprintf("%s[%d], not %s[%d]", typeof(got), length(got), typeof(want), length(want)))
  }
  if (!identical(sorted_attributes(got), sorted_attributes(want))) {
    return(paste("attributes", deparse1(attributes(got)), "not", deparse1(attributes(want))))
  }
  if (is.list(want)) {
    parts <- Map(difference, lapply(got, gpu_read), want, tolerance, absolute, nan_is_na)
    return(if (length(unlist(parts)) > 0) toString(unlist(parts)))
  }
  if (is.complex(want)) {
    # Rounding errors are in proportion to the whole number, not to each part.
    slack <- absolute + tolerance * replace(Mod(want), !is.finite(want), 0)
    parts <- lapply(c(Re, Im), function(part) difference(part(got), part(want), 0, slack, TRUE))
    return(unlist(parts)[1])
  }
  if (!is.double(want)) {
    return(if (!identical(got, want)) paste(deparse1(head(got)), "not", deparse1(head(want))))
  }
  close <- got == want | (is.finite(want) & abs(got - want) <= tolerance * abs(want) + absolute)
  same_missing <- is.na(got) & is.na(want) & (nan_is_na | is.nan(got) == is.nan(want))
  wrong <- which(!(close %in% TRUE) & !same_missing)
  if (length(wrong) > 0) {
    sprintf("element %d is %.17g, not %.17g", wrong[1], got[wrong[1]], want[wrong[1]])
  }
}

expect_values <- function(got, want, ...) {
  problem <- difference(gpu_read(got), want, ...)
  expect(is.null(problem), paste(deparse1(substitute(got)), "is wrong:", problem))
}

# The value or error of a call, and its warnings.
outcome <- function(fn, arguments) {
  warnings <- list()
  value <- withCallingHandlers(
    tryCatch(do.call(fn, arguments), error = identity),
    warning = function(warning) {
      warnings[[length(warnings) + 1]] <<- warning
      invokeRestart("muffleWarning")
    }
  )
  list(value = value, failed = inherits(value, "error"), warnings = warnings)
}

# Our message begins with base R's words, but for these. Each of them has one class of ours.
reworded <- c(
  "^attempt to select|^invalid subscript type 'list'" = "gpuarray_subscript",
  "^dims \\[product|^more elements supplied" = "gpuarray_shape",
  "^integer overflow in 'cumsum'" = "gpuarray_overflow",
  "^NaNs produced in function" = "gpuarray_nan"
)

begins_with_words <- function(got, want) {
  words <- function(message) trimws(gsub(" ?[(][^()]*[)]", "", message))
  startsWith(words(got), words(want))
}

is_same_condition <- function(got, want) {
  kind <- reworded[vapply(names(reworded), grepl, NA, conditionMessage(want))]
  has_classes <- all(setdiff(class(want), c("simpleError", "simpleWarning")) %in% class(got))
  has_words <- begins_with_words(conditionMessage(got), conditionMessage(want))
  has_classes && (has_words || inherits(got, kind))
}

# NULL, or how the conditions of two outcomes differ: in order, class or words. A warning that is
# repeated counts once, since a loop over elements may be the oracle.
condition_difference <- function(got, want, warnings) {
  raised <- function(outcome) {
    all <- if (outcome$failed) list(outcome$value) else if (warnings) outcome$warnings
    all[!duplicated(lapply(all, conditionMessage))]
  }
  ours <- raised(got)
  theirs <- raised(want)
  if (length(ours) != length(theirs) || !all(unlist(Map(is_same_condition, ours, theirs)))) {
    paste("base R:", toString(theirs), "| ours:", toString(ours))
  }
}

# NULL, or how an outcome departs from base R's.
outcome_difference <- function(got, want, ..., warnings, on_host) {
  problem <- condition_difference(got, want, warnings)
  if (!is.null(problem)) {
    return(problem)
  }
  if (got$failed) {
    return(if (!inherits(got$value, "gpuarray_error")) "the error has no class of ours")
  }
  if (warnings && !on_host && !all(vapply(got$warnings, inherits, NA, "gpuarray_warning"))) {
    return("a warning has no class of ours")
  }
  difference(gpu_read(got$value), want$value, ...)
}

# On the CPU, base R itself answers for small arrays. This makes the device versions do so.
with_device_versions <- function(expr) {
  small <- gpuarray:::small_arrays
  most <- small$most
  on.exit(small$most <- most)
  small$most <- 0L
  expr
}

# NULL, or how `fn` on `arrays` departs from `fn` on `plain`, or from the device. The CPU backend
# has short cuts for small arrays that no trace watches, so there it runs both ways.
departure <- function(fn, plain, arrays, ..., warnings = TRUE, on_host = FALSE) {
  want <- outcome(fn, plain)
  compare <- function(got) {
    outcome_difference(got, want, ..., warnings = warnings, on_host = on_host)
  }
  force(arrays)
  trace <- gpu_trace(with_device_versions(outcome(fn, arrays)))
  read <- trace$route == "host_read"
  if (!want$failed && (on_host != any(read) || !all(read | startsWith(trace$route, place())))) {
    return(paste("routes", toString(unique(trace$route))))
  }
  c(compare(attr(trace, "value")), if (!on_gpu()) compare(outcome(fn, arrays)))[1]
}

# `fn` gives base R's value, attributes, warnings or error when the arguments numbered in `resident`
# are GPUArrays, and does all its work on the device.
expect_like_base <- function(fn, ..., resident = TRUE, with = list(), info = NULL) {
  plain <- list(...)
  arrays <- plain
  arrays[resident] <- lapply(plain[resident], function(x) {
    array <- gpu_array(x)
    for (name in setdiff(names(attributes(x)), c("dim", "dimnames", "names"))) {
      attr(array, name) <- attr(x, name)
    }
    array
  })
  problem <- do.call(departure, c(list(fn, plain, arrays), with))
  shown <- lapply(plain, function(x) {
    if (length(x) > 8) paste(typeof(x), toString(c(length(x), dim(x)))) else x
  })
  expect(is.null(problem), paste(
    toString(info), deparse1(substitute(fn)), "departs from base R:", problem, "\nArguments:",
    strtrim(deparse1(shown, control = NULL), 400)
  ))
}

# The same for arguments that are left to base R, which must show as a `host_read`.
expect_left_to_base <- function(fn, ...) {
  expect_like_base(fn, ..., with = list(on_host = TRUE, tolerance = 1e-12))
}

roughly <- list(tolerance = 1e-11, absolute = 1e-12, nan_is_na = TRUE)

# The doubles that f32 holds for `x`.
as_f32 <- function(x) {
  if (is.complex(x)) {
    return(replace(x, TRUE, complex(real = as_f32(Re(x)), imaginary = as_f32(Im(x)))))
  }
  rounded <- readBin(writeBin(as.double(x), raw(), size = 4), "double", length(x), size = 4)
  x[] <- ifelse(is.na(x), x, rounded)
  x
}

random_values <- function(n, type, missing = 0) {
  values <- switch(type,
    double = rnorm(n),
    integer = sample(-20:20, n, replace = TRUE),
    logical = runif(n) < 0.5,
    complex = complex(real = rnorm(n), imaginary = rnorm(n))
  )
  replace(values, runif(n) < missing, NA)
}

random_array <- function(dim, type = "double", missing = 0) {
  values <- random_values(prod(dim), type, missing)
  if (length(dim) == 1) values else array(values, dim)
}

with_names <- function(x) {
  if (is.null(dim(x))) {
    return(setNames(x, sprintf("n%d", seq_along(x))))
  }
  axes <- seq_along(dim(x))
  labels <- lapply(axes, function(axis) sprintf("%s%d", letters[axis], seq_len(dim(x)[axis])))
  dimnames(x) <- setNames(labels, LETTERS[axes])
  x
}

types <- c("double", "integer", "logical")
dtypes <- c("f64", "f32", "i32", "lgl")
