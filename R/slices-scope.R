# Running a user's function on slices. R evaluates a copy of it in a scope that has only our
# versions, the user's data, and such copies of the user's other functions. Nothing there has an
# effect outside it, so after any error or warning base R can start again, a slice at a time.

made_slice_versions <- new.env(parent = emptyenv())

# The name of each function that has a version, for when it is given as a value.
slice_names <- new.env(parent = emptyenv())

#' @return An environment of functions, by name.
#' @noRd
slice_versions <- function() {
  if (length(made_slice_versions) == 0L) {
    ours <- c(slice_functions(), sapply(slice_elementwise, simplify = FALSE, function(name) {
      each_element(get(name, topenv()))
    }))
    ours[constant_functions] <- list(function(...) give_up_slices())
    list2env(base::Map(for_slices_or_constants, names(ours), ours), made_slice_versions)
    list2env(c(mget(slice_syntax, baseenv()), slice_control), made_slice_versions)
    slice_names$by_function <- utils::hashtab()
    for (name in names(ours)) {
      for (fn in c(r_function(name), scope_versions()[[name]])) {
        slice_names$by_function[[fn]] <- name
      }
    }
  }
  made_slice_versions
}

slice_syntax <- c("{", "(", "<-", "=", "for", "function", "return", "missing", "is.null", "stop")

slice_elementwise <- c(
  "+", "-", "*", "/", "^", "%%", "%/%", "==", "!=", "<", "<=", ">", ">=", "&", "|", "!",
  "abs", "sign", "sqrt", "floor", "ceiling", "trunc", "round", "signif", "exp", "expm1", "log",
  "log1p", "log2", "log10", "cos", "sin", "tan", "acos", "asin", "atan", "cosh", "sinh", "tanh",
  "gamma", "lgamma", "digamma", "trigamma", "is.na", "is.nan", "is.finite", "is.infinite", "pmin",
  "pmax", "atan2", "lbeta", "lchoose", "dnorm", "pnorm", "qnorm", "dlogis", "plogis", "qlogis",
  "dt", "pt", "qt", "dchisq", "pchisq", "qchisq", "pf", "dpois", "ppois", "dbinom", "pbinom",
  "dgamma", "pgamma", "dbeta", "pbeta", "dexp", "pexp"
)

# These are there only for what is the same in every slice.
constant_functions <- c(":", "seq", "seq_len", "rep", "numeric", "nrow", "ncol", "which")

#' @return A list of functions, by name.
#' @noRd
slice_functions <- function() {
  named <- function(names, make) sapply(names, make, simplify = FALSE)
  as_double <- function(x) slices_unname(each_element(as_float)(x))
  c(
    named(c("sum", "prod", "min", "max", "any", "all"), slices_summary),
    named(c("cumsum", "cumprod", "cummin", "cummax"), slices_scan),
    list(
      length = slices_length, mean = slices_mean, var = slices_var, sd = slices_sd,
      cov = slices_cov, cor = slices_cor, weighted.mean = slices_weighted_mean,
      which.min = slices_position("argmin"), which.max = slices_position("argmax"),
      median = slices_median, quantile = slices_quantile, IQR = slices_iqr, mad = slices_mad,
      sort = slices_sort, order = slices_order, rank = slices_rank, range = slices_range,
      c = slices_c, diff = slices_diff, "[" = slices_extract, "[[" = slices_element,
      "[<-" = slices_assign, unname = slices_unname, as.numeric = as_double, as.double = as_double,
      head = slices_end(utils::head), tail = slices_end(utils::tail), scale = slices_scale,
      as.integer = function(x) slices_unname(each_element(function(v) gpu_cast(v, "i32"))(x)),
      NROW = function(x) {
        give_up_slices(unless = !isTRUE(x$layout$has_dim))
        slices_length(x)
      },
      rev = function(x) slices_extract(x, x$width:1),
      seq_along = function(x) seq_len(slices_length(x)),
      anyNA = function(x) slices_summary("any")(each_element(is.na)(x)),
      na.omit = function(object) {
        give_up_slices(unless = !isTRUE(object$layout$has_dim))
        slices_extract(object, each_element(Negate(is.na))(object))
      },
      ifelse = function(test, yes, no) {
        found <- each_element(ifelse)(test, yes, no)
        give_up_slices(unless = is_slices(test) && identical(test$width, found$width))
        new_slices(found$values, found$layout, found$width, test$labels, found$kept)
      }
    )
  )
}

r_packages <- c("base", "stats", "utils")

#' @param name String.
#' @return R's own function of that name, or `NULL`.
#' @noRd
r_function <- function(name) {
  get0(name, asNamespace("stats"), inherits = FALSE) %||% get0(name, asNamespace("utils"))
}

#' @param name String.
#' @param version Its function for slices.
#' @return A function that is the usual one when it is given none.
#' @noRd
for_slices_or_constants <- function(name, version) {
  force(version)
  usual <- get0(name, topenv(), inherits = FALSE) %||% r_function(name)
  function(...) {
    if (any(vapply(arguments_of(...), is_slices, NA))) version(...) else as_data(usual(...))
  }
}

#' A function that came in as data could do anything, and an environment could pass for slices
#' @param x Any object.
#' @noRd
as_data <- function(x) {
  give_up_slices(unless = !is.function(x) && !is.environment(x))
  x
}

# ---- Control ----

#' Where slices differ in the branch that they take, both are run, so neither may do more than
#' give a value
#' @param test,yes,no As for `if`.
#' @param written A call that has the branches.
#' @noRd
choose_slices <- function(test, yes, no, written) {
  if (!is_slices(test)) {
    return(if (test) yes else no)
  }
  give_up_slices(unless = identical(test$width, 1L) && is.null(test$kept) && !anyNA(test$values))
  taken <- sum(test$values != 0)
  if (taken == 0 || taken == test$layout$count) {
    return(if (taken > 0) yes else no)
  }
  give_up_slices(unless = !any(c("<-", "=", "for", "return") %in% all.names(written)))
  give_up_slices(unless = identical(width_of(yes), width_of(no)))
  found <- each_element(ifelse)(slices_unname(test), yes, no)
  is_alike <- identical(labels_of(yes), labels_of(no)) && !isFALSE(labels_of(yes))
  found$labels <- if (is_alike) labels_of(yes) else NA
  found
}

#' @param x Slices of one element, or a constant.
#' @noRd
as_test <- function(x) {
  choose_slices(x, TRUE, FALSE, NULL)
}

slice_control <- list(
  "if" = function(test, yes, no = NULL) choose_slices(test, yes, no, sys.call()[-2L]),
  "&&" = function(x, y) choose_slices(x, as_test(y), FALSE, substitute(y)),
  "||" = function(x, y) choose_slices(x, TRUE, as_test(y), substitute(y)),
  "$" = function(x, name) {
    give_up_slices(unless = is.list(x) && (!is.object(x) || is.data.frame(x)))
    as_data(eval(call("$", quote(x), substitute(name))))
  },
  "::" = function(pkg, name) {
    name <- as.character(substitute(name))
    give_up_slices(unless = as.character(substitute(pkg)) %in% r_packages && name != "scale")
    get(name, made_slice_versions)
  }
)

# ---- Copies of functions ----

#' @param fn A function.
#' @param name String.
#' @return Logical scalar: whether it is R's function of that name, or what stands for that.
#' @noRd
is_usual_function <- function(fn, name) {
  # Matrix's mean() is an S4 generic around base R's.
  if (isS4(fn) && inherits(fn, "standardGeneric") && fn@package %in% r_packages) {
    return(fn@generic == name)
  }
  identical(fn, r_function(name)) || is_mask(fn, name) ||
    identical(fn, made_versions[[name]]) || identical(fn, made_tracking_versions[[name]])
}

#' @param fn A function.
#' @param depth Whole number: how many levels of the user's functions it may call.
#' @return Its version for slices, or `NULL`.
#' @noRd
over_slices <- function(fn, depth = 3L) {
  versions <- slice_versions()
  name <- slice_names$by_function[[fn]] %||% if (inherits(fn, "standardGeneric")) c(fn@generic)
  if (!is.null(name) && !is.null(versions[[name]]) && is_usual_function(fn, name)) {
    return(versions[[name]])
  }
  if (depth > 0L && !is.primitive(fn) && !is.object(fn)) copy_for_slices(fn, depth)
}

#' @inheritParams over_slices
#' @noRd
copy_for_slices <- function(fn, depth) {
  home <- environment(fn)
  names <- names_in(fn, package_loans)
  meanings <- mget(setdiff(names$called, "[<-"), home, "function", list(NULL), inherits = TRUE)
  # One that is not there is the function's own.
  meanings <- Filter(Negate(is.null), meanings)
  is_ours <- vapply(names(meanings), function(name) {
    has_version <- exists(name, made_slice_versions, inherits = FALSE)
    has_version && (name == "::" || is_usual_function(meanings[[name]], name))
  }, NA)
  if (any(vapply(meanings[!is_ours], is.primitive, NA))) {
    return(NULL)
  }
  ours <- mget(c("[<-", names(meanings)[is_ours]), made_slice_versions)
  scope <- list2env(ours, parent = emptyenv())
  for (name in names(meanings)) {
    scope[[name]] <- scope[[name]] %||% over_slices(meanings[[name]], depth - 1L)
    if (is.null(scope[[name]]) || identical(scope[[name]], made_slice_versions$scale)) {
      return(NULL)
    }
  }
  lapply(setdiff(names$mentioned, c("", "...")), function(name) {
    delayedAssign(name, as_data(get(name, home)), assign.env = scope)
  })
  uncompiled(as.function(base::c(formals(fn), list(body(fn))), scope))
}

#' @param fn The result of `over_slices()`.
#' @param x Slices.
#' @param arguments A list of its other arguments.
#' @return Slices, or `NULL`.
#' @noRd
sliced_answer <- function(fn, x, arguments) {
  found <- tryCatch(
    do.call(fn, c(list(x), lapply(arguments, as_data)), quote = TRUE),
    gpuarray_fallback = function(condition) if (inherits(condition, "error")) stop(condition),
    error = function(error) NULL, warning = function(warning) NULL
  )
  if (is_operand(found) && length(found) == 1L && is.null(dim(found))) {
    return(one_each(strided(placed_beside(found, x$values), "rep", x$layout$count, 0), x))
  }
  is_whole <- is_slices(found) && is.null(found$kept) && length(found$values) > 0L
  if (is_whole && (identical(found$width, 1L) || !identical(found$labels, NA))) found
}
