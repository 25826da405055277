# lm() and glm(). Whether a variable is an array shows only once the model frame is made, so their
# masks always run the original's code, and watch the eval() that makes it. A frame with arrays is
# then read, and the design and the fitting function are replaced for that one call.

#' @param name String.
#' @param original `lm` or `glm`.
#' @return Its mask.
#' @noRd
formula_mask <- function(name, original) {
  code <- bquote({
    .fit <- .External2(.gpuarray$C_resume, .(as.name(name)))
    if (is.null(.arrays)) .fit else .gpuarray$with_plain_design(.fit)
  })
  home <- list2env(
    list(.gpuarray = topenv(), .arrays = NULL, eval = watching_eval), parent = environment(original)
  )
  as.function(base::c(formals(original), code), home)
}

#' @param expr,envir,... As for `eval()`.
#' @noRd
watching_eval <- function(expr, envir = parent.frame(), ...) {
  if (!is.call(expr) || !identical(expr[[1L]], quote(stats::model.frame))) {
    return(eval(expr, envir, ...))
  }
  # An argument would show in the call of an error, and take the place of the data's own action.
  old <- options(na.action = action_for_arrays(getOption("na.action")))
  on.exit(options(old))
  frame <- eval(expr, envir, ...)
  if (.Call(C_holds_array, frame, 1L)) take_over_fit(frame, parent.frame()) else frame
}

#' @param action Any object: the option `na.action`.
#' @return The same, or if it drops incomplete rows, a version that reads only which those are.
#' @noRd
action_for_arrays <- function(action) {
  if (!identical(action, "na.omit") && !identical(action, "na.exclude")) {
    return(action)
  }
  function(object, ...) {
    if (!.Call(C_holds_array, object, 1L)) {
      return(getExportedValue("stats", action)(object, ...))
    }
    # model.frame() gives back the attributes that keeping every row would lose, but for `tsp`.
    if (!any(vapply(object, function(x) anyNA(x) || stats::is.ts(x), NA))) {
      return(`attr<-`(object, "row.names", attr(object, "row.names")))
    }
    lent_with_routines(utils::getS3method(action, "data.frame"), is.na = incomplete_rows)(object)
  }
}

#' @param x A variable of a model frame.
#' @noRd
incomplete_rows <- function(x) {
  if (!is_resident(x) || length(dim(x)) > 2L) {
    return(is.na(x))
  }
  if (anyNA(x)) as.vector(gpu_reduce(is.na(as_columns(x)), "any", 2L)) else FALSE
}

#' @param arrays A model frame with arrays.
#' @param caller The frame of the call of `lm()` or `glm()`.
#' @return The plain model frame.
#' @noRd
take_over_fit <- function(arrays, caller) {
  is_usual <- identical(caller$method, "qr") || identical(caller$method, "glm.fit")
  if (is_usual && !is_small_fit(arrays)) {
    list2env(mget(c("lm.fit", "lm.wfit", "glm.fit"), topenv()), caller)
    caller$.arrays <- arrays
    caller$model.matrix <- function(object, data, ...) design_matrix(object, data, arrays, ...)
  }
  frame <- if (is_usual) plain_fit(arrays) else .Call(C_read_within, arrays, "model.frame", TRUE)
  # Reading takes away any class that was put in front of ours.
  for (column in base::which(vapply(arrays, inherits, NA, "AsIs"))) {
    frame[[column]] <- I(frame[[column]])
  }
  frame
}

#' @param fit A fit, which has the design if that was asked for.
#' @noRd
with_plain_design <- function(fit) {
  if (is.GPUArray(fit[["x"]])) {
    fit[["x"]] <- plain_unless_tracked(fit[["x"]])
  }
  fit
}

#' `model.matrix()`, on the device
#' @param terms A model's terms.
#' @param frame,arrays Its frame: plain, and as it was made.
#' @param ... The contrasts.
#' @noRd
design_matrix <- function(terms, frame, arrays, ...) {
  array <- Find(is.GPUArray, arrays)
  bound <- if (nrow(frame) > 0L) bound_design(terms, frame, arrays, array, ...)
  if (!is.null(bound)) {
    return(bound)
  }
  plain <- stats::model.matrix(terms, frame, ...)
  with_attributes_of(placed_beside(plain, array), plain)
}

#' A design of main effects needs no arithmetic. R codes a few rows that have every category.
#' @inheritParams design_matrix
#' @param array A GPUArray, for its device.
#' @return A GPUArray, or `NULL` if there is an interaction.
#' @noRd
bound_design <- function(terms, frame, arrays, array, ...) {
  is_real <- all(vapply(frame, typeof, "") %in% c("double", "integer", "logical", "character"))
  if (!is_real || length(attr(terms, "order")) == 0L || any(attr(terms, "order") > 1L)) {
    return(NULL)
  }
  variables <- base::apply(attr(terms, "factors") > 0L, 2L, base::which)
  categories <- lapply(frame[variables], function(v) {
    if (is.factor(v)) as.integer(v) else if (is.character(v) || is.logical(v)) v
  })
  rows <- unique(c(1L, unlist(lapply(categories, function(v) base::which(!duplicated(v))))))
  few <- frame[rows, , drop = FALSE]
  few[] <- lapply(few, function(v) gpu_read(untracked(v)))
  sample <- stats::model.matrix(terms, few, ...)
  coded <- placed_beside(unname(sample), array)
  parts <- lapply(seq_along(variables), function(term) {
    v <- categories[[term]]
    if (is.null(v)) {
      numbers <- arrays[[variables[term]]]
      return(as_f64(if (is.GPUArray(numbers)) numbers else unclass(numbers)))
    }
    coded[base::match(v, v[rows]), attr(sample, "assign") == term]
  })
  # A last part of no height says where the design is to be.
  has_intercept <- attr(terms, "intercept") == 1L
  sizes <- c(nrow(frame) * has_intercept, lengths(parts), 0)
  if (sum(sizes) != as.double(nrow(frame)) * ncol(sample)) {
    return(NULL)
  }
  reshaped(.Call(C_bind, "model.matrix", c(list(1), parts, list(coded)), as.double(sizes), 1),
    dim = c(nrow(frame), ncol(sample)), dimnames = list(row.names(frame), colnames(sample)),
    assign = attr(sample, "assign"), contrasts = attr(sample, "contrasts")
  )
}
