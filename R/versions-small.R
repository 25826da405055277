# On the CPU, a small array's device version is base R itself. The versions that are written in R
# make many calls, which would cost far more than the work.

small_arrays <- new.env(parent = emptyenv())

# The most elements, in all the arguments together. Near here the two ways take the same time.
small_arrays$most <- 4096L

#' src/r/small.c reads the parts by position
#' @param family String: of the route, as the device version gives it.
#' @param gives_array Logical scalar: whether the device version's result is a GPUArray.
#' @param tags Character vector: the named arguments that the device version takes. `NULL` is any.
#' @param takes_missing Logical scalar: whether it takes NA and infinities.
#' @param takes_text Logical scalar: whether a string may choose a variant, all of which it has.
#' @param times Whole number: how many times the usual count of elements is small for it.
#' @noRd
small_row <- function(family, gives_array, tags = "x", takes_missing = TRUE, takes_text = FALSE,
                      times = 1L) {
  list(family, gives_array, tags, takes_missing, takes_text, times)
}

small_functions <- list2env(list(
  c = small_row("bind", TRUE, NULL),
  cbind = small_row("bind", TRUE, NULL),
  rbind = small_row("bind", TRUE, NULL),
  diff = small_row("arith", TRUE, c("x", "lag", "differences")),
  scale = small_row("arith", TRUE),
  var = small_row("cov", TRUE, c("x", "y", "na.rm")),
  cov = small_row("cov", TRUE, c("x", "y")),
  cor = small_row("cor", TRUE, c("x", "y")),
  cov2cor = small_row("scatter", TRUE, "V"),
  mahalanobis = small_row("reduce", TRUE, c("x", "center", "cov", "inverted"), FALSE),
  weighted.mean = small_row("reduce", FALSE, c("x", "w", "na.rm")),
  sort = small_row("sort", TRUE, c("x", "decreasing", "na.last")),
  order = small_row("sort", FALSE, c("decreasing", "na.last")),
  rank = small_row("sort", TRUE, takes_missing = FALSE),
  mean = small_row("sort", FALSE),
  median = small_row("sort", FALSE),
  quantile = small_row("sort", FALSE, c("x", "probs", "na.rm", "names", "type")),
  IQR = small_row("sort", FALSE, c("x", "na.rm", "type")),
  mad = small_row("sort", FALSE, c("x", "center", "constant", "na.rm")),
  solve = small_row("solve", TRUE, c("a", "b", "tol"), FALSE),
  backsolve = small_row("backsolve", TRUE, c("r", "x", "k", "upper.tri", "transpose"), FALSE),
  forwardsolve = small_row("backsolve", TRUE, c("l", "x", "k", "upper.tri", "transpose"), FALSE),
  chol = small_row("chol", TRUE, takes_missing = FALSE),
  qr = small_row("qr", FALSE, "tol", FALSE, times = 8L),
  # This row serves every function of the factors.
  qr.qy = small_row("qr", TRUE, c("y", "complete", "k", "Dvec"), FALSE, times = 8L),
  qr.solve = small_row("solve", TRUE, c("a", "b", "tol"), FALSE, times = 8L),
  determinant = small_row("determinant", FALSE, takes_missing = FALSE),
  min = small_row("reduce", FALSE, "na.rm"),
  max = small_row("reduce", FALSE, "na.rm"),
  range = small_row("reduce", FALSE, c("na.rm", "finite")),
  norm = small_row("reduce", FALSE, c("x", "type"), takes_missing = FALSE, takes_text = TRUE),
  isSymmetric = small_row("compare", FALSE, c("object", "tol")),
  unique = small_row("match", FALSE, c("x", "fromLast", "nmax")),
  duplicated = small_row("match", FALSE, c("x", "fromLast", "nmax")),
  anyDuplicated = small_row("match", FALSE),
  match = small_row("match", FALSE, c("x", "table", "nomatch")),
  "%in%" = small_row("match", FALSE),
  findInterval = small_row("locate", FALSE, NULL),
  max.col = small_row("reduce", FALSE, c("m", "ties.method"), takes_text = TRUE, times = 64L)
))

#' @param name String: a function.
#' @param original Base R's version of it.
#' @param arguments The result of `arguments_of()`.
#' @param give_up Not to be given. Evaluating it leaves this function from a handler.
#' @return Its answer, or `NULL` if the device version must run. That also raises any condition, so
#'   that its class does not depend on the array's size.
#' @noRd
small_answer <- function(name, original, arguments, give_up = return(NULL)) {
  row <- small_functions[[name]]
  plain <- if (!is.null(row)) .Call(C_read_small, arguments, name, row, small_arrays$most)
  if (is.null(plain)) {
    return(NULL)
  }
  leave <- function(condition) give_up
  answer <- withCallingHandlers(
    .Call(C_call_with, name, original, plain, baseenv()),
    warning = leave, error = leave
  )
  .Call(C_small_result, answer, arguments, name, row)
}
