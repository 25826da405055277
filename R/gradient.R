#' Exact gradients of ordinary R functions
#'
#' `gpu_gradient(f)` gives a function with the arguments of `f`. It runs `f` as it is written, notes
#' each step that depends on the argument `wrt`, and then works back through those steps. So the
#' whole gradient costs about as much as one or two more evaluations, however many parameters there
#' are. `gpu_hessian()` does the same for second derivatives, with one such pass for each parameter.
#'
#' `gpu_objective()` gives the three functions that [optim()] and [nlminb()] take.
#'
#' `f` may use `if`, `for`, `while`, your own helpers, `sapply()` and its kin, lists of parameters,
#' and assignment into plain vectors and matrices. Its data may be plain or GPUArrays. Work runs
#' where its arrays are, so wrap the data in [gpu_array()] to use a GPU.
#'
#' @section What has a gradient:
#' * Arithmetic, the [Math] functions, `ifelse()`, `pmin()` and `pmax()`.
#' * The [distributions] and their special functions, in their parameters too.
#' * Sums, means, products and extremes, whole or along margins; the cumulative functions; `var()`,
#'   `sd()`, `cov()`, `cor()`, `scale()`, `rowsum()`, `sort()`, `median()`, `quantile()` and
#'   `dist()`.
#' * Indexing, assignment, `c()`, `cbind()`, `rbind()`, `rep()`, `matrix()`, `diag()`, `t()`,
#'   `aperm()`, `outer()`, `kronecker()`, `sweep()`, `apply()`, `tapply()` and `ave()`.
#' * Matrix products, `solve()`, `backsolve()`, `forwardsolve()`, `qr.solve()`, `chol()`,
#'   `chol2inv()`, `det()`, `determinant()`, `norm()`, `svd()` and symmetric `eigen()`.
#' * [Sparse][gpu_sparse] products and [batches][gpu_batch_matmul] of matrices.
#' * `qr()` and its family, `lm.fit()` and `lm.wfit()`, for a matrix that is not nearly singular.
#' * Calls of a [gpu_kernel()], and any R code that is made of these, in a package too.
#'
#' A comparison, a rounding or an ordering has no slope, and the gradient follows the branch that
#' was taken. At a tie, `max()` and `min()` share it equally, and `pmax()` and `pmin()` give it to
#' the first. A slope of zero beats an infinite or missing one, so `ifelse(x > 0, sqrt(x), 0)` has a
#' gradient everywhere.
#'
#' A few slopes have no closed form: those of probabilities and quantiles in a shape or in degrees
#' of freedom, and of Bessel functions in their order. They come from six nearby values of that one
#' function, and are right to about 10 digits, or 7 in a Hessian.
#'
#' @section A gradient is never silently lost:
#' Inside `f`, a number that depends on `wrt` is a GPUArray that is *tracked*. Code that would take
#' its value out of sight, such as [integrate()], [gpu_read()] or another package's C code, is an
#' error of class `gpuarray_gradient`, even if `f` catches errors. Tracked numbers can be printed.
#'
#' `gpu_constant(x)` is `x` with no gradient through it. Use it for a number that only steers the
#' work, or that `f` keeps for its next call.
#'
#' @section Limits:
#' One evaluation can record a million steps, where a step is one operation on a whole array. A
#' kernel's loop counts each round, unless the rounds are the elements of one pass. A Hessian can
#' have 10,000 parameters. Complex numbers, and so `fft()`, have no gradient.
#'
#' @param f A function that gives one number.
#' @param wrt The position or the name of one of its arguments. That may be given a numeric vector
#'   or array, a GPUArray, or a list of them.
#' @param ... Data for `f`, after its first argument.
#' @param x Any object. The elements of a list are made constant too.
#' @return `gpu_gradient()` gives a function whose result has the shape and names of `wrt`, and is
#'   plain if that was plain. The result's attribute `"value"` is the value of `f`.
#'
#'   `gpu_hessian()` gives a function whose result is a matrix, with the parameters in the order of
#'   [unlist()]. It has the attributes `"value"` and `"gradient"`.
#'
#'   `gpu_objective()` gives a list of the functions `fn`, `gr` and `he`. A call of `fn` and a call
#'   of `gr` at the same point share one evaluation, and `fn` alone does no backward pass.
#' @seealso `vignette("gradients")`, which fits and samples a regression.
#' @examples
#' x <- cbind(1, scale(mtcars$wt))
#' minus_log_likelihood <- function(beta, y) {
#'   -sum(dbinom(y, 1, plogis(x %*% beta), log = TRUE))
#' }
#' gpu_gradient(minus_log_likelihood)(c(0, 0), mtcars$am)
#'
#' objective <- gpu_objective(minus_log_likelihood, y = mtcars$am)
#' fit <- nlminb(c(0, 0), objective$fn, objective$gr, objective$he)
#' rbind(estimate = fit$par, error = sqrt(diag(solve(objective$he(fit$par)))))
#'
#' gpu_gradient(function(p) p$a * gpu_constant(p$a) * sum(p$b))(list(a = 2, b = 1:3))
#' @export
gpu_gradient <- function(f, wrt = 1) {
  differentiated(gradient_task(f, wrt), gradient_at)
}

#' @rdname gpu_gradient
#' @export
gpu_hessian <- function(f, wrt = 1) {
  differentiated(gradient_task(f, wrt), hessian_at)
}

#' @rdname gpu_gradient
#' @export
gpu_objective <- function(f, ...) {
  task <- gradient_task(f, 1)
  data <- list(...)
  arguments_at <- function(par, ...) {
    base::c(stats::setNames(list(par), task$wrt), data, list(...))
  }
  last <- list()
  # Each evaluation serves each function once, since the data may have changed by a later call.
  shared <- function(user, arguments) {
    if (!identical(last$waits_for, user) || !identical(last$arguments, arguments)) {
      last <<- list()
      evaluation <- evaluated(task, arguments)
      # nlminb() writes its next point into the vector that it gave.
      arguments[[1L]] <- map_leaves(arguments[[1L]], function(x) x + 0)
      other <- if (user == "fn") "gr" else "fn"
      if (!is_recording()) {
        last <<- list(arguments = arguments, evaluation = evaluation, waits_for = other)
      }
      return(evaluation)
    }
    on.exit(last <<- list())
    last$evaluation
  }
  list(
    fn = function(par, ...) value_of(shared("fn", arguments_at(par, ...))),
    gr = function(par, ...) gradient_of(shared("gr", arguments_at(par, ...))),
    he = function(par, ...) {
      structure(hessian_at(task, arguments_at(par, ...)), value = NULL, gradient = NULL)
    }
  )
}

#' @rdname gpu_gradient
#' @export
gpu_constant <- function(x) {
  if (is.list(x) && .Call(C_holds_array, x, -1L)) {
    return(map_leaves(x, gpu_constant))
  }
  .Call(C_untracked, x, TRUE)
}

#' @param f,wrt As given by the user.
#' @return A list: the lent `fn`, its `formals`, `home` and `loans`, and the name `wrt`.
#' @noRd
gradient_task <- function(f, wrt) {
  if (!is.function(f)) {
    abort("type", "`f` is ", describe(f), "; it must be a function")
  }
  if (is.primitive(f)) {
    primitive <- f
    f <- function(x, ...) primitive(x, ...)
  }
  names <- names(formals(f))
  name <- if (is_count(wrt, 1)) names[wrt] else if (is.character(wrt)) wrt
  if (!isTRUE(name %in% setdiff(names, "..."))) {
    abort(
      "argument", "`wrt` is ", describe(wrt), "; it must be the name or the position of an ",
      "argument of `f`, other than `...`, and those are: ", listing(as.character(names))
    )
  }
  loans <- new_loans(tracks = TRUE, home = topenv(environment(f)))
  fn <- if (can_borrow(f, loans)) lent(f, loans) else f
  list(fn = fn, formals = formals(f), home = environment(f), loans = loans, wrt = name)
}

#' A function with the arguments of the task's, which passes on those that it is given
#' @param task A `gradient_task()`.
#' @param answer A function of the task and a named list of arguments.
#' @noRd
differentiated <- function(task, answer) {
  arguments <- task$formals
  parts <- lapply(names(arguments), function(name) {
    symbol <- as.name(name)
    given <- as.call(stats::setNames(list(quote(.list), symbol), c("", if (name != "...") name)))
    is_always_given <- name %in% c("...", task$wrt)
    if (is_always_given) given else call("if", call("!", call("missing", symbol)), given)
  })
  # An argument of the user's may have any ordinary name, such as `c` or `list`.
  hidden <- list(.answer = answer, .task = task, .list = list, .c = base::c)
  code <- bquote(.answer(.task, .c(..(parts))), splice = TRUE)
  as.function(base::c(arguments, code), list2env(hidden, parent = task$home))
}

#' Run the task's function on the tape
#' @inheritParams differentiated
#' @param arguments Named list.
#' @return As for `recorded()`.
#' @noRd
evaluated <- function(task, arguments) {
  recorded(task, arguments[[task$wrt]], function(parameter) {
    arguments[task$wrt] <- list(parameter)
    for (i in seq_along(arguments)) {
      if (is.function(arguments[[i]])) {
        arguments[[i]] <- lent_value(arguments[[i]])
      }
    }
    value <- .Call(C_call_with, "f", task$fn, arguments, task$home)
    # length() would look for a method for each of an array's classes, which is slow.
    if (is.logical(value) || !identical(.Call(C_operand_lengths, list(value)), 1)) {
      abort("type", "`f` gave ", describe(gpu_constant(value)), "; it must give one number")
    }
    value
  })
}

#' @param evaluation The result of `recorded()`.
#' @return One number, which is tracked only if an outer gradient needs it.
#' @noRd
value_of <- function(evaluation) {
  is_within <- recording$depth > 0L && !evaluation$is_inner
  as.double(.Call(C_bare, if (is_within) untracked(evaluation$value) else evaluation$value, TRUE))
}

#' @inheritParams value_of
#' @return The gradient, shaped like the parameter.
#' @noRd
gradient_of <- function(evaluation) {
  parts <- leaf_gradients(evaluation, 1)
  reshaped_gradient(evaluation$parameter, parts)
}

#' @param parameter As given by the user.
#' @param parts As for `end_to_end()`.
#' @noRd
reshaped_gradient <- function(parameter, parts) {
  # The usual case, where the cost of the rest would show.
  if (is.double(parameter) && is.null(attributes(parameter)) && !is.object(parts[[1L]])) {
    return(rep_len(if (is.null(parts[[1L]])) 0 else parts[[1L]], length(parameter)))
  }
  place <- 0L
  map_leaves(parameter, function(leaf) {
    place <<- place + 1L
    shaped_like(parts[[place]] %||% 0, leaf)
  })
}

#' @inheritParams evaluated
#' @noRd
gradient_at <- function(task, arguments) {
  evaluation <- evaluated(task, arguments)
  gradient <- gradient_of(evaluation)
  attr(gradient, "value") <- value_of(evaluation)
  gradient
}

#' @param values A number for each element of `leaf`, or one for all.
#' @param leaf A vector or array of the parameter.
#' @noRd
shaped_like <- function(values, leaf) {
  is_array <- is.object(leaf) && is_resident(gpu_constant(leaf))
  if (is_array) {
    dtype <- if (gpu_dtype(leaf) == "f32") "f32" else "f64"
    values <- gpu_array(values, dtype, gpu_device(leaf))
  }
  if (is_array || is_tracked(values)) {
    values <- recycled_to(values, "gradient", length(leaf))
    names <- if (is.null(dim(leaf))) names(leaf)
    return(reshaped(values, dim = dim(leaf), dimnames = dimnames(leaf), names = names))
  }
  values <- rep_len(as.double(values), length(leaf))
  shape <- attributes(leaf)
  attributes(values) <- shape[names(shape) %in% shape_attributes]
  values
}

most_hessian_order <- 10000

#' The gradient is itself recorded, and each of its elements is then worked back from
#' @inheritParams evaluated
#' @noRd
hessian_at <- function(task, arguments) {
  parameter <- arguments[[task$wrt]]
  leaves <- leaves_of(parameter)
  order <- sum(lengths(leaves))
  if (order > most_hessian_order) {
    abort(
      "limit", "`", task$wrt, "` has ", counted(order, "number"), "; a Hessian can have ",
      counted(most_hessian_order, "parameter")
    )
  }
  gradient <- NULL
  outer <- recorded(task, parameter, function(tracked) {
    arguments[task$wrt] <- list(tracked)
    gradient <<- gradient_at(task, arguments)
    end_to_end(leaves_of(gradient), leaves)
  })
  columns <- lapply(seq_len(order), function(i) {
    end_to_end(leaf_gradients(outer, replace(numeric(order), i, 1), releases = i == order), leaves)
  })
  hessian <- reshaped(end_to_end(columns, columns), dim = c(order, order))
  names <- names(unlist(map_leaves(parameter, function(x) stats::setNames(seq_along(x), names(x)))))
  array <- Find(is_resident, gpu_constant(leaves))
  finish <- function(x) if (outer$is_inner) x else gpu_constant(x)
  hessian <- finish((hessian + t(hessian)) / 2)
  structure(
    if (is.null(array)) {
      plain_unless_tracked(hessian)
    } else {
      gpu_array(hessian, device = gpu_device(array))
    },
    dimnames = matrix_names(names, names),
    value = as.double(finish(attr(gradient, "value"))),
    gradient = reshaped_gradient(
      parameter, lapply(leaves_of(gradient), function(x) flat(finish(x)))
    )
  )
}

#' @param parts List: for each leaf, `NULL` for zeros, one number for all, or its elements.
#' @param leaves List of vectors and arrays.
#' @return One vector.
#' @noRd
end_to_end <- function(parts, leaves) {
  parts[lengths(parts) == 0L] <- list(0)
  if (.Call(C_holds_array, parts, 1L)) {
    return(.Call(C_bind, "gradient", parts, as.double(lengths(leaves)), 1))
  }
  as.double(unlist(Map(rep_len, parts, lengths(leaves))))
}
