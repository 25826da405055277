# nolint start: object_name_linter.

#' An active inference agent
#'
#' An agent holds a categorical model of its world, and beliefs about the world's hidden state. It
#' is a plain value: each of [efe_observe()], [efe_act()] and [efe_learn()] gives the next agent,
#' and leaves this one as it was. [efe_plan()] scores its policies.
#'
#' The elements `belief`, `A`, `B`, `D`, `a`, `b` and `d` are lists that can be read, as
#' `agent$belief`. To change the model, make a new agent. An agent survives [saveRDS()].
#'
#' Its arrays are kept as R data. Each call runs on the default device, or for
#' `gpu_options(backend = "auto")` wherever is quicker, and the attribute `gpu_fallback` of its
#' result says where.
#'
#' @section Inference:
#' With one factor, beliefs follow Bayes' rule exactly. With several they are a *mean-field*
#' approximation, which keeps a belief about each factor and none about how they go together. Each
#' factor's belief is worked out from the others', in sweeps, until they settle. That is exact when
#' the observation leaves at most one factor of each modality in doubt. pymdp's NumPy agent stops
#' sooner, and `sweeps = 10, tolerance = 0.001` does as it does.
#'
#' @inheritSection efe_discrete Factors and modalities
#' @inheritSection efe_discrete Many agents
#' @inheritParams efe_discrete
#' @param D The belief that an episode starts with, as `belief` is for [efe_discrete()]. `NULL` is
#'   the proportions of `d`, or else uniform.
#' @param E `NULL`, or the agent's habits: a prior weight for each policy, which may be 0.
#' @param horizon A whole number. The agent weighs every policy of this many steps.
#' @param precision A number, 0 or more, or one for each agent: how strongly lower totals are
#'   preferred.
#' @param ... Nothing. The later arguments must be named in full.
#' @param d `NULL`, or Dirichlet counts in the shape of `D`.
#' @param policies `NULL`, or the policies to weigh in place of all, as for [efe_discrete()].
#' @param agents `NULL`, or a whole number: how many agents there are, if no other argument shows
#'   it.
#' @param sweeps,tolerance Numbers: the most sweeps of mean-field inference, and a change in free
#'   energy that is small enough to stop at before the beliefs have settled.
#' @return An `efe_agent`.
#' @seealso [plot.efe_agent()], `vignette("t-maze", package = "gpuarray")`
#' @examples
#' # A light is on or off. The agent sees it poorly, can set it, and likes it on.
#' labels <- c("off", "on")
#' sight <- matrix(c(0.8, 0.2, 0.2, 0.8), 2, dimnames = list(c("dark", "bright"), labels))
#' switching <- array(c(1, 0, 1, 0, 0, 1, 0, 1), c(2, 2, 2), list(labels, labels, c("down", "up")))
#' agent <- efe_agent(A = sight, B = switching, C = c(0, 2), horizon = 2, precision = 4)
#' agent <- efe_observe(agent, "dark")
#' agent
#' efe_plan(agent)
#' efe_act(agent, "up")$belief
#' @export
efe_agent <- function(A = NULL, B = NULL, C = NULL, D = NULL, E = NULL, horizon = 1, precision = 16,
                      a = NULL, b = NULL, ..., d = NULL, policies = NULL, depends = NULL,
                      agents = NULL, novelty = "usual", sweeps = 200, tolerance = 0) {
  if (...length() > 0L) {
    abort("argument", "efe_agent() does not take ", listing(...names() %||% "more arguments"))
  }
  agent <- categorical_model(A, B, a, b, depends, novelty)
  agent$A <- lapply(agent$A, host_doubles)
  agent$B <- lapply(agent$B, host_doubles)
  agent <- with_first_beliefs(agent, D, d)
  agent$policies <- checked_policies(policies %||% efe_policies(agent$actions, horizon), agent)
  count <- dim(agent$policies)[3L]
  if (count == 0L || !missing(horizon) && !isTRUE(horizon == nrow(agent$policies))) {
    refuse_shape(agent$policies, "policies", "at least one policy, of `horizon` steps")
  }
  agent$log_preferences <- log_preferences(C, agent)
  agent["E"] <- list(if (!is.null(E)) checked_habits(E, count))
  agent$precision <- amounts(precision, "precision")
  agent$agents <- agent_count(agent, c(
    E = length(agent$E) / count, precision = length(agent$precision),
    d = max(lengths(agent$d) / agent$states), agents = checked_count(agents %||% 1, "agents")
  ))
  agent$sweeps <- checked_count(sweeps, "sweeps")
  agent$tolerance <- amounts(finite_number(tolerance, "tolerance"), "tolerance")
  agent$shapes <- result_shapes(agent)
  agent$learns <- any(lengths(c(agent$a, agent$b, agent$d)) > 0L)
  agent$unlearned <- list()
  as_agent(at_start(c(list(format = agent_format), agent)), NULL)
}

#' @param agent A `categorical_model()`.
#' @inheritParams efe_agent
#' @noRd
with_first_beliefs <- function(agent, D, d) {
  counts <- parts_for(d, "d", agent$B, "factors")
  agent$d <- Map(function(part, label, moves) {
    if (!is.null(part)) {
      checked_counts(in_order_of(part, rownames(moves)), label, double(nrow(moves)), "D")
    }
  }, counts, attr(counts, "labels"), agent$B)
  if (!all(lengths(agent$d) == 0L)) {
    D <- Map(
      function(given, counts) given %||% if (!is.null(counts)) as_proportions(counts),
      parts_for(D, "D", agent$B, "factors"), agent$d
    )
  }
  agent$D <- lapply(checked_beliefs(D, "D", agent), host_doubles)
  agent$belief <- agent$D
  agent
}

#' @inheritParams efe_agent
#' @param count Whole number: the policies.
#' @noRd
checked_habits <- function(E, count) {
  habits <- amounts(E, "E")
  if (NROW(E) != count || length(dim(E)) > 2L) {
    refuse_shape(E, "E", count, " weights, one for each policy; or a matrix with those on axis 1")
  }
  if (min(colSums(matrix(habits, count))) == 0) {
    abort("argument", "`E` gives every policy the weight 0")
  }
  habits
}

# nolint end

# The version of the stored form, which docs/agents.md describes.
agent_format <- 1L

#' @inheritParams refuse_shape
#' @return A plain double vector, with no negative number.
#' @noRd
amounts <- function(x, name) {
  x <- as.double(gpu_read(finite_numbers(x, name)))
  if (length(x) == 0L || min(x) < 0) {
    abort("argument", "`", name, "` is ", describe(x), "; it must be numbers that are 0 or more")
  }
  x
}

#' @param agent An agent's elements.
#' @return For each factor, the attributes of its `beliefs` and of its actions' `marginals`.
#' @noRd
result_shapes <- function(agent) {
  shapes <- function(axis) {
    lapply(agent$B, function(moves) {
      labels <- dimnames(moves)[[axis]]
      if (agent$agents == 1L) {
        list(names = labels)
      } else {
        list(
          dim = c(dim(moves)[axis], agent$agents),
          dimnames = if (!is.null(labels)) list(labels, NULL)
        )
      }
    })
  }
  list(beliefs = shapes(1L), marginals = shapes(3L))
}

#' @param values List of double vectors, of which the first are for the factors.
#' @param shapes One element of `result_shapes()`.
#' @noRd
shaped_by_factor <- function(values, shapes) {
  for (factor in seq_along(shapes)) {
    shapes[[factor]] <- `attributes<-`(values[[factor]], shapes[[factor]])
  }
  shapes
}

#' @inheritParams result_shapes
#' @return The same, at the start of an episode.
#' @noRd
at_start <- function(agent) {
  spread <- Map(rep_len, agent$D, agent$states * agent$agents)
  agent$belief <- shaped_by_factor(spread, agent$shapes$beliefs)
  agent[c("observations", "move", "history")] <- list(0L, NULL, list())
  agent
}

#' @inheritParams result_shapes
#' @param route `NULL`, or a string: where the last step ran.
#' @noRd
as_agent <- function(agent, route) {
  attr(agent, "gpu_fallback") <- route
  class(agent) <- "efe_agent"
  agent
}

#' @param agent Any object.
#' @return Its elements, without the class, whose methods R would look for at every `$`.
#' @noRd
agent_parts <- function(agent) {
  if (!inherits(agent, "efe_agent")) {
    abort("type", "`agent` is ", describe(agent), "; it must be made by efe_agent()")
  }
  check_format(agent, "agent", agent_format)
  unclass(agent)
}
