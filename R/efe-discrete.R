#' Expected free energy of a categorical model
#'
#' The form that most work on active inference uses. At each step the belief is moved by the
#' policy's action, and gives a distribution over outcomes. `risk` is that distribution's
#' Kullback-Leibler divergence from the preferences, and `ambiguity` is the expected entropy of
#' the outcome given the state. Both are in nats, and are summed over the horizon.
#'
#' @param A An outcome x state matrix of probabilities, whose columns sum to 1.
#' @param B A next state x current state x action array of probabilities, whose columns sum to 1. A
#'   matrix is one action.
#' @param C Numbers: a log preference for each outcome. They are normalised by softmax.
#' @param belief Probabilities, one for each state, that sum to 1.
#' @param policies A horizon x policy matrix of actions, from 1. A vector is one policy.
#' @return A data frame of class `efe_scores`, with a row for each policy and the columns `risk`,
#'   `ambiguity` and `total`; lower is better. Its attribute `gpu_fallback` is `"gpu_efe"` or
#'   `"cpu_efe"`. The work is in f64, and runs where any GPUArrays among the arguments are. Sums may
#'   differ from 1 by 1e-6.
#' @examples
#' likelihood <- cbind(c(0.9, 0.1), c(0.2, 0.8))
#' moves <- array(c(0.8, 0.2, 0.3, 0.7, 0.1, 0.9, 0.6, 0.4), c(2, 2, 2))
#' policies <- t(expand.grid(1:2, 1:2))
#' efe_discrete(likelihood, moves, C = c(1, 0), belief = c(0.7, 0.3), policies)
#' @export
efe_discrete <- function(A, B, C, belief, policies) { # nolint: object_name_linter.
  likelihood <- finite_numbers(A, "A")
  moves <- finite_numbers(B, "B")
  preferences <- as.double(gpu_read(finite_numbers(C, "C")))
  belief <- finite_numbers(belief, "belief")
  if (length(dim(likelihood)) != 2L || length(likelihood) == 0L) {
    refuse_shape(
      likelihood, "A", "a matrix, with a row for each outcome and a column for each state"
    )
  }
  states <- ncol(likelihood)
  if (!length(dim(moves)) %in% 2:3 || any(dim(moves)[1:2] != states) || length(moves) == 0L) {
    refuse_shape(moves, "B", states, " x ", states, " x actions, as `A` has ", states, " columns")
  }
  if (length(preferences) != nrow(likelihood)) {
    refuse_shape(preferences, "C", nrow(likelihood), " numbers: one for each row of `A`")
  }
  if (length(belief) != states) {
    refuse_shape(belief, "belief", states, " probabilities: one for each column of `A`")
  }
  check_distributions(likelihood, "A", nrow(likelihood))
  check_distributions(moves, "B", states)
  check_distributions(belief, "belief", states)
  policies <- checked_policies(policies, length(moves) / states^2)
  shifted <- preferences - max(preferences)
  wide <- if (is.GPUArray(likelihood)) gpu_cast(likelihood, "f64") else likelihood
  # Adding 1 where a probability is 0 makes its term 0, and not NaN.
  entropies <- -colSums(wide * log(wide + (wide == 0)))
  inputs <- list(wide, moves, shifted - log(sum(exp(shifted))), entropies, belief)
  terms <- .Call(C_efe_discrete, inputs, policies)
  new_scores(
    list(risk = terms[, 1L], ambiguity = terms[, 2L], total = terms[, 1L] + terms[, 2L]), terms,
    colnames(policies)
  )
}

#' @param x Host numbers or a GPUArray.
#' @param name String.
#' @param size Whole number: how many probabilities each distribution has.
#' @noRd
check_distributions <- function(x, name, size) {
  if (min(x) < 0) {
    abort("argument", "`", name, "` has the value ", min(x), "; probabilities cannot be negative")
  }
  sums <- gpu_read(colSums(reshaped(x, dim = c(size, length(x) / size))))
  worst <- which.max(abs(sums - 1))
  if (abs(sums[worst] - 1) > 1e-6) {
    place <- if (length(sums) > 1L) paste0("[, ", toString(arrayInd(worst, dim(x)[-1L])), "]")
    abort("argument", "`", name, place, "` sums to ", sums[worst], "; probabilities must sum to 1")
  }
}

#' @inheritParams efe_discrete
#' @param actions Whole number.
#' @return An integer matrix.
#' @noRd
checked_policies <- function(policies, actions) {
  policies <- gpu_read(finite_numbers(policies, "policies"))
  if (length(dim(policies)) > 2L || NROW(policies) == 0L) {
    refuse_shape(policies, "policies", "horizon x policies, with at least one step")
  }
  wrong <- policies[policies < 1 | policies > actions | policies != trunc(policies)]
  if (length(wrong) > 0L) {
    abort(
      "argument", "`policies` has the action ", wrong[1L], "; `B` has those from 1 to ", actions
    )
  }
  policies <- as.matrix(policies)
  storage.mode(policies) <- "integer"
  policies
}
