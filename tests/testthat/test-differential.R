# Random chains of operations, on random shapes and types, against base R. Each step is given the
# previous step's array as it stands, so that its state and route carry on.

trials <- as.integer(Sys.getenv("GPUARRAY_TEST_TRIALS", if (on_simulator()) "60" else "400"))

one_of <- function(choices) {
  choices[[sample.int(length(choices), 1)]]
}

# Small whole numbers and quarters, so that most results are exact in every dtype.
random_operand <- function(dim, type = one_of(c(types, "double", "complex"))) {
  values <- random_values(prod(dim), type, one_of(c(0, 0, 0.2)))
  if (type %in% c("double", "complex")) values <- round(values * 4) / 4
  x <- if (length(dim) == 1) values else array(values, dim)
  if (runif(1) < 0.25 && length(x) > 0) with_names(x) else x
}

random_shape <- function() {
  sample(c(0, 1, 1, 2, 3, 3, 5, 8, 33), one_of(c(1, 1, 2, 2, 2, 3)), replace = TRUE)
}

random_subscript <- function(extent, names) {
  some <- sample.int(extent + 1, sample(0:4, 1), replace = TRUE) - 1
  one_of(list(
    some, -some, c(some, NA), some + 0.5, seq_len(extent), rev(seq_len(extent)), TRUE, extent + 1,
    runif(extent) < 0.5, c(NA, TRUE)[seq_len(min(extent, 2))],
    if (is.null(names)) some else names[some]
  ))
}

random_subscripts <- function(x) {
  if (is.null(dim(x)) || runif(1) < 0.25) {
    return(list(random_subscript(length(x), names(x))))
  }
  Map(random_subscript, dim(x), dimnames(x) %||% list(NULL))
}

# Each makes a call on `x` from its plain value. Other arrays in the call are wrapped in `either()`.
steps <- list(
  function(x) {
    operator <- one_of(c("+", "-", "*", "==", "!=", "<", ">=", "&", "|"))
    shape <- one_of(list(1, dim(x) %||% length(x), min(NROW(x), length(x))))
    operands <- list(quote(x), call("either", random_operand(shape)))
    as.call(c(as.name(operator), sample(operands)))
  },
  function(x) call(one_of(c("%%", "%/%")), quote(x), one_of(list(2L, -3L, 0.5))),
  function(x) {
    call(one_of(c("-", "!", "is.na", "is.finite", "Re", "Im", "Conj", "floor", "sign")), quote(x))
  },
  function(x) {
    call(one_of(c("t", "rev", "drop", "c", "cumsum", "cummax", "sort", "aperm")), quote(x))
  },
  function(x) call(one_of(c("rowSums", "colSums")), quote(x), na.rm = runif(1) < 0.5),
  function(x) call(one_of(c("sum", "max", "range", "any")), quote(x), na.rm = runif(1) < 0.5),
  function(x) call(one_of(c("which.max", "order", "anyNA")), quote(x)),
  function(x) {
    call(
      one_of(c("c", "cbind", "rbind", "pmin")), quote(x),
      call("either", random_operand(one_of(list(1, dim(x) %||% length(x)))))
    )
  },
  function(x) call("rep", quote(x), each = sample(0:2, 1)),
  function(x) call("ifelse", quote(x == 1), quote(x), call("either", random_operand(2))),
  function(x) {
    right <- random_operand(c(NCOL(x), sample(0:3, 1)), "double")
    bquote((if (length(dim(x)) > 2) c(x) + 0 else x + 0) %*% either(.(right)))
  },
  function(x) {
    as.call(
      c(quote(`[`), quote(x), lapply(random_subscripts(x), maybe_resident), drop = runif(1) < 0.7)
    )
  },
  function(x) as.call(c(quote(`[`), quote(x), lapply(random_subscripts(x), maybe_resident))),
  function(x) {
    value <- call("either", random_operand(one_of(c(1, 1, 1, 2))))
    as.call(c(quote(`[<-`), quote(x), lapply(random_subscripts(x), maybe_resident), value = value))
  }
)

maybe_resident <- function(subscript) {
  if (is.character(subscript)) subscript else call("either", subscript)
}

# NULL, or the call that departs from base R and how.
run_chain <- function() {
  want <- random_operand(random_shape())
  single <- runif(1) < 0.25 && (is.double(want) || is.complex(want))
  got <- g(want, if (single) if (is.complex(want)) "c64" else "f32")
  for (step in 1:5) {
    call <- one_of(steps)(want)
    evaluate <- function(x, either) {
      outcome(function() eval(call, list(x = x, either = either), globalenv()), list())
    }
    expected <- evaluate(want, identity)
    actual <- evaluate(got, function(y) if (runif(1) < 0.5) g(y) else y)
    problem <- chain_problem(actual, expected) %||% difference(
      gpu_read(got), want, nan_is_na = TRUE
    )
    if (!is.null(problem)) {
      return(
        paste(problem, "for", strtrim(deparse1(call), 300), "on", gpu_dtype(got), deparse1(want))
      )
    }
    if (!expected$failed && is.GPUArray(actual$value) && length(actual$value) < 5000) {
      got <- actual$value
      want <- gpu_read(got)
    }
  }
}

chain_problem <- function(actual, expected) {
  if (expected$failed || actual$failed) {
    agree <- expected$failed && inherits(actual$value, "gpuarray_error")
    return(
      if (!agree) paste(
        "base R:", toString(head(expected$value, 1)), "| ours:", toString(head(actual$value, 1))
      )
    )
  }
  # Which part of a missing complex number is missing differs between versions of R.
  settled <- function(x) if (is.complex(x)) replace(x, is.na(x), NA_complex_) else x
  difference(settled(gpu_read(actual$value)), settled(expected$value), 1e-6, nan_is_na = TRUE)
}

test_that("empty names are kept or dropped as in base R", {
  empty <- c(a = 1)[0]
  expect_like_base(function(x) list(c(x, 1), numeric() + x, x + numeric(), 1 + x, 1 > x), empty)
})

test_that("random chains of operations give base R's values, attributes and errors", {
  for (seed in seq_len(trials)) {
    set.seed(seed)
    problem <- run_chain()
    expect(is.null(problem), paste("seed", seed, strtrim(toString(problem), 1500)))
  }
})
