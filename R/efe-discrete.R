# nolint start: object_name_linter.

#' Expected free energy of a categorical model
#'
#' Scores policies in the form that most work on active inference uses. At each step the belief is
#' moved by the policy's action, and gives a distribution over outcomes. [efe_agent()] adds the rest
#' of an agent.
#'
#' @section Factors and modalities:
#' The hidden state may have several *factors*, such as a place and a context, each with its own
#' actions. There may be several *modalities*, such as sight and reward, each with its own outcomes.
#' Then `A` and `C` are lists with an element for each modality, and `B` and the belief are lists
#' with one for each factor. Named lists are matched by name, and so are beliefs and preferences
#' whose names are those in `rownames()` of `B` and `A`.
#'
#' A modality may depend on only some factors. Leave the others' axes out of its `A`, or give them
#' the extent 1. If the extents do not show which factors remain, name the axes in `dimnames()`, or
#' give `depends`.
#'
#' @section Scores:
#' All are in nats, and are summed over the horizon and the modalities.
#'
#' * `utility` is the expected log preference of the outcomes.
#' * `information_gain` is what the outcomes are expected to tell about the hidden state.
#' * `novelty` is what they are expected to teach about `A` and `B`. It is 0 without counts.
#' * `risk` is the outcomes' Kullback-Leibler divergence from the preferences.
#' * `ambiguity` is their expected entropy, given the state.
#' * `total` is `risk + ambiguity - novelty`, which equals `-utility - information_gain - novelty`.
#'   Lower is better. It is `Inf` if an outcome whose preference is `-Inf` may occur.
#'
#' As in pymdp, each modality's information is counted by itself, so what two of them both tell is
#' counted twice. For the joint value, give them as one modality.
#'
#' @section Many agents:
#' Any of the arrays may have one more axis, last, with a place for each agent. So beliefs are state
#' x agent, `B` has four axes, and `C` is outcome x time x agent, where time may have the extent 1.
#' The other arguments are shared. A batch of an `A` that leaves out factors needs `depends`.
#'
#' @param A An array of probabilities, outcome x state, or outcome x factor 1 x factor 2 and so on,
#'   that sums to 1 along its first axis; or a list of them.
#' @param B An array of probabilities, next state x current state x action, that sums to 1 along its
#'   first axis; or a list of them. A matrix is one action.
#' @param C Numbers: a log preference for each outcome, which may be `-Inf`; or an outcome x time
#'   matrix, with a column for each step of a policy; or a list of these. Each column is normalised
#'   by softmax. `NULL` prefers nothing.
#' @param belief Probabilities, one for each state, that sum to 1; or a list of them.
#' @param policies A horizon x factor x policy array of actions, from 1, as from [efe_policies()].
#'   With one factor it may be horizon x policy; or a vector, for one policy; or the result of
#'   [expand.grid()], with a policy in each row.
#' @param a,b `NULL`, or Dirichlet counts in the shape of `A` or `B`, with `NULL` for any element
#'   that is known. Where there are counts, their proportions replace the probabilities, which may
#'   then be `NULL`. A count of 0 means that the thing cannot happen.
#' @param depends `NULL`, or a list with the numbers or names of each modality's factors, in the
#'   order of its axes. A modality may have up to 16.
#' @param novelty String. `"usual"` is the approximation of pymdp and SPM, in which an outcome with
#'   count `n`, in a column that sums to `N`, is worth `1 / n - 1 / N`. `"exact"` is the expected
#'   divergence of the updated counts' distribution from the present one's. It is about half as
#'   large for large counts, and stays bounded for small ones.
#' @return A data frame of class `efe_scores`, with a row for each policy and a column for each
#'   score. For several agents it has their rows in turn, and starts with the columns `agent` and
#'   `policy`. If neither `A` nor `B` is a list and there are no counts, the scores are just `risk`,
#'   `ambiguity` and `total`.
#'
#'   Its attribute `gpu_fallback` is `"gpu_efe"` or `"cpu_efe"`. The work is in f64, and runs where
#'   any GPUArrays among the arguments are. Sums may differ from 1 by 1e-6.
#' @examples
#' likelihood <- cbind(c(0.9, 0.1), c(0.2, 0.8))
#' moves <- array(c(0.8, 0.2, 0.3, 0.7, 0.1, 0.9, 0.6, 0.4), c(2, 2, 2))
#' efe_discrete(likelihood, moves, C = c(1, 0), belief = c(0.7, 0.3), efe_policies(2, horizon = 2))
#'
#' # A second factor, which no action changes, is seen through a second modality.
#' efe_discrete(
#'   A = list(likelihood, cbind(c(0.6, 0.4), c(0.1, 0.9), c(1, 0))), B = list(moves, diag(3)),
#'   C = list(c(1, 0), NULL), belief = list(c(0.7, 0.3), c(0.2, 0.4, 0.4)),
#'   policies = efe_policies(c(2, 1), horizon = 2)
#' )
#' @export
efe_discrete <- function(A, B, C, belief, policies, a = NULL, b = NULL, depends = NULL,
                         novelty = "usual") {
  model <- categorical_model(A, B, a, b, depends, novelty)
  model$belief <- checked_beliefs(belief, "belief", model)
  model$policies <- checked_policies(policies, model)
  model$log_preferences <- log_preferences(C, model)
  model$agents <- agent_count(model)
  scores <- policy_scores(.Call(C_efe_plan, model, FALSE), model)
  if (!is_parts(A) && !is_parts(B) && is.null(a) && is.null(b)) {
    scores[c("utility", "information_gain", "novelty")] <- NULL
  }
  scores
}

# nolint end

#' @param results What C gave.
#' @param model An agent, or a model with `policies` and `agents`.
#' @noRd
policy_scores <- function(results, model) {
  columns <- results[1:6]
  names(columns) <- c("risk", "ambiguity", "utility", "information_gain", "novelty", "total")
  if (model$agents == 1L) {
    return(new_scores(columns, results, dimnames(model$policies)[[3L]]))
  }
  count <- dim(model$policies)[3L]
  places <- list(
    agent = rep(seq_len(model$agents), each = count), policy = rep(seq_len(count), model$agents)
  )
  new_scores(c(places, columns), results, NULL)
}
