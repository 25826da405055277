#' Every policy
#'
#' Lists every sequence of actions, in pymdp's order: the last step of the last factor changes
#' fastest. Their number is `prod(actions)^horizon`. More than 2^26 actions in all, counted over the
#' steps, factors and policies, are refused with an error of class `gpuarray_limit`.
#'
#' @param actions Whole numbers: how many actions each factor has. It is 1 for a factor that the
#'   agent does not control.
#' @param horizon A whole number: how many steps a policy has.
#' @return An integer array, horizon x factor x policy, for [efe_discrete()] or [efe_agent()].
#' @examples
#' efe_policies(c(place = 3, context = 1), horizon = 2)[, "place", ]
#' @export
efe_policies <- function(actions, horizon = 1) {
  if (!are_counts(actions, 1)) {
    abort("argument", "`actions` is ", describe(actions), "; it must be whole numbers from 1")
  }
  horizon <- checked_count(horizon, "horizon")
  count <- prod(actions)^horizon
  if (count * horizon * length(actions) > 2^26) {
    abort(
      "limit", "there would be ", format(prod(actions)), "^", horizon, " policies, each of ",
      counted(horizon * as.double(length(actions)), "action"),
      "; the limit is 2^26 actions in all, so ",
      "shorten the horizon, or give only the policies that matter"
    )
  }
  policies <- array(1L, c(horizon, length(actions), count), list(NULL, names(actions), NULL))
  run <- count
  for (step in seq_len(if (count > 1) horizon else 0L)) {
    for (factor in which(actions > 1)) {
      run <- run / actions[[factor]]
      policies[step, factor, ] <- rep(seq_len(actions[[factor]]), each = run, length.out = count)
    }
  }
  policies
}

#' @param policies What the user gave.
#' @param model A `categorical_model()`.
#' @return An integer array, horizon x factor x policy.
#' @noRd
checked_policies <- function(policies, model) {
  factors <- length(model$actions)
  policies <- gpu_read(finite_numbers(policies_by_column(policies), "policies"))
  extents <- dim(policies) %||% length(policies)
  names <- dimnames(policies)
  if (length(extents) < 3L && factors == 1L) {
    names <- list(NULL, NULL, names[2L][[1L]])
    extents <- c(extents[1L], 1L, prod(extents[-1L]))
  } else if (length(extents) == 2L) {
    names <- list(NULL, names[[2L]], NULL)
    extents <- c(extents, 1L)
  }
  if (length(extents) != 3L || extents[1L] == 0L || extents[2L] != factors) {
    refuse_shape(
      policies, "policies", "horizon x ", if (factors > 1L) paste(factors, "factors x "),
      "policies, with at least one step"
    )
  }
  order <- matched_order(names[[2L]], names(model$actions), factors, "policies", "factors")
  policies <- array(policies, extents)[, order, , drop = FALSE]
  most <- rep(model$actions, each = extents[1L])
  wrong <- which(policies < 1 | policies > most | policies != trunc(policies))[1L]
  if (!is.na(wrong)) {
    factor <- arrayInd(wrong, extents)[2L]
    abort(
      "argument", "`policies` has the action ", policies[wrong], "; `", model$labels$B[factor],
      "` has those from 1 to ", model$actions[[factor]]
    )
  }
  array(as.integer(policies), extents, list(NULL, names(model$actions), names[[3L]]))
}

#' `expand.grid()` puts a policy in each row, and we want one in each column
#' @inheritParams checked_policies
#' @noRd
policies_by_column <- function(policies) {
  is_grid <- !is.null(attr(policies, "out.attrs")) ||
    length(dim(policies)) == 2L && identical(
      colnames(policies), paste0("Var", seq_len(ncol(policies)))
    )
  if (is_grid) {
    return(unname(t(finite_numbers(policies, "policies"))))
  }
  if (is.data.frame(policies)) {
    warn(
      "shape", "`policies` is a data frame, and each of its ", ncol(policies),
      " columns is taken as ",
      "a policy; give as.matrix() of it if that is right, or t() of it if each row is one"
    )
  }
  policies
}
