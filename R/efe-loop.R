#' The steps of an agent's loop
#'
#' An [efe_agent()] observes, plans, acts and learns. Each function but `efe_plan()` gives the next
#' agent.
#'
#' * `efe_observe()` updates the beliefs. An observation that the model holds impossible gives a
#'   warning of class `gpuarray_impossible`; each probability of 0 then counts as 1e-16, as in
#'   pymdp.
#' * `efe_plan()` scores the policies, and weighs each by its habit times `exp(-precision * total)`.
#' * `efe_act()` moves the beliefs by an action.
#' * `efe_learn()` adds to the Dirichlet counts, for each observation since it was last called. `a`
#'   gains the beliefs at the outcome that was seen, and `b` the beliefs after an action times those
#'   before it. `d` gains the beliefs after an episode's first observation. It may be called at each
#'   step or once an episode, and the probabilities change only then.
#' * `efe_reset()` starts an episode. The beliefs go back to `D`, and what was learned is kept.
#'
#' @param agent An [efe_agent()].
#' @param observation An outcome for each modality: a number from 1, a label from `dimnames()` of
#'   its `A`, or `NA` if it was not observed. It is a vector or a list, and with names may leave
#'   modalities out. For several agents it is a modality x agent matrix, or a list or data frame
#'   with a vector for each modality. One value stands for all agents.
#' @param action An action for each factor, in the same forms, with labels from the third axis of
#'   its `B`. The factors that have only one action may be left out. It may also be a plan, whose
#'   likeliest action is then taken.
#' @param rate A number, 0 or more, or one for each agent: what one observation counts for.
#' @return An `efe_agent`. `efe_plan()` gives a list of class `efe_plan`, with
#'
#' * `scores`, as from [efe_discrete()];
#' * `posterior`: each policy's probability;
#' * `marginals`: for each factor, the probability of each action that could come next; and
#' * `action`: each factor's likeliest, or the first of those.
#'
#' For several agents, the last three have a column for each.
#' @inheritSection efe_discrete Scores
#' @examples
#' # The agent learns which of two levers pays.
#' levers <- array(c(1, 0, 1, 0, 0, 1, 0, 1), c(2, 2, 2))
#' agent <- efe_agent(B = levers, C = c(0, 1), a = matrix(1, 2, 2), precision = 4)
#' for (trial in 1:30) {
#'   lever <- sample(2, 1, prob = efe_plan(agent)$marginals[[1]])
#'   paid <- runif(1) < c(0.2, 0.8)[lever]
#'   agent <- agent |> efe_act(lever) |> efe_observe(paid + 1) |> efe_learn()
#' }
#' agent$a
#' @export
efe_observe <- function(agent, observation) {
  agent <- agent_parts(agent)
  observed <- chosen_places(observation, "observation", agent$A, 1L, agent$outcomes, agent$agents)
  results <- .Call(C_efe_observe, agent, observed)
  is_impossible <- results[[length(results)]] == 1
  if (any(is_impossible)) {
    warn(
      "impossible", "this observation is impossible under the model and the present beliefs",
      if (agent$agents > 1L) paste(" of agent", toString(which(is_impossible), 40L)),
      "; each probability of 0 was taken as 1e-16"
    )
  }
  belief <- shaped_by_factor(results, agent$shapes$beliefs)
  if (agent$learns) {
    is_first <- agent$observations == 0L && is.null(agent$move)
    lesson <- list(observed = observed, belief = belief, move = agent$move, is_first = is_first)
    agent$unlearned <- with_last(agent$unlearned, lesson)
  }
  # The plot shows up to 100 observations, or fewer where they would take over about 8 MB.
  is_full <- length(agent$history) >= min(100, 2^20 / sum(lengths(belief)))
  history <- c(if (is_full) agent$history[-1L] else agent$history, list(belief))
  agent[c("belief", "observations", "move", "history")] <-
    list(belief, agent$observations + 1L, NULL, history)
  as_agent(agent, attr(results, "gpu_fallback"))
}

#' A long list is kept in blocks, so that adding to it copies little
#' @param blocks List of lists.
#' @param element Any object.
#' @noRd
with_last <- function(blocks, element) {
  last <- length(blocks)
  if (last == 0L || length(blocks[[last]]) >= 256L) {
    return(c(blocks, list(list(element))))
  }
  blocks[[last]] <- c(blocks[[last]], list(element))
  blocks
}

#' @rdname efe_observe
#' @export
efe_plan <- function(agent) {
  agent <- agent_parts(agent)
  results <- .Call(C_efe_plan, agent, TRUE)
  posterior <- results[[7L]]
  if (anyNA(posterior)) {
    abort(
      "argument", "no policy can be chosen", if (agent$agents > 1L) {
        paste(" for agent", ceiling(which.max(is.na(posterior)) / dim(agent$policies)[3L]))
      }, ": each has the weight 0 in `E`, or risks an outcome whose preference in `C` is -Inf"
    )
  }
  marginals <- shaped_by_factor(results[-(1:7)], agent$shapes$marginals)
  # Actions that differ only by rounding are tied.
  if (agent$agents == 1L) {
    action <- agent$actions
    for (factor in seq_along(action)) {
      action[factor] <- which.max(round(marginals[[factor]], 12L))
    }
  } else {
    dim(posterior) <- c(dim(agent$policies)[3L], agent$agents)
    action <- do.call(rbind, lapply(marginals, function(x) max.col(t(round(x, 12L)), "first")))
  }
  plan <- list(
    scores = policy_scores(results, agent), posterior = posterior, marginals = marginals,
    action = action
  )
  attributes(plan) <- list(
    names = names(plan), class = "efe_plan", gpu_fallback = attr(results, "gpu_fallback")
  )
  plan
}

#' @rdname efe_observe
#' @export
efe_act <- function(agent, action) {
  agent <- agent_parts(agent)
  if (missing(action)) {
    abort("argument", "`action` is missing; give an action, or efe_plan(agent) for the likeliest")
  }
  if (inherits(action, "efe_plan")) {
    action <- .subset2(action, "action")
  }
  chosen <- chosen_places(action, "action", agent$B, 3L, agent$actions, agent$agents)
  if (anyNA(chosen)) {
    chosen[is.na(chosen) & agent$actions == 1L] <- 1L
  }
  if (anyNA(chosen)) {
    lacking <- agent$labels$B[rowSums(is.na(chosen)) > 0L]
    abort("argument", "`action` has none for ", listing(lacking))
  }
  agent$move <- list(action = chosen, before = agent$belief)
  after_move(agent)
}

#' @param agent An agent's elements, with a `move`.
#' @return The agent, with the beliefs that follow from that.
#' @noRd
after_move <- function(agent) {
  moved <- agent$move$before
  route <- NULL
  for (factor in seq_along(moved)) {
    moved[[factor]] <- .Call(
      C_efe_act, agent$B[[factor]], moved[[factor]], agent$move$action[factor, ]
    )
    route <- least_route(route, moved[[factor]])
  }
  agent$belief <- shaped_by_factor(moved, agent$shapes$beliefs)
  as_agent(agent, route)
}

#' Work in several parts ran on a GPU only if each did
#' @param route `NULL`, or a string: that of the parts before.
#' @param part The result of another.
#' @noRd
least_route <- function(route, part) {
  if (is.null(route) || startsWith(route, "gpu_")) attr(part, "gpu_fallback") else route
}

#' @rdname efe_observe
#' @export
efe_learn <- function(agent, rate = 1) {
  route <- attr(agent, "gpu_fallback")
  agent <- agent_parts(agent)
  if (!agent$learns) {
    abort("argument", "this agent has no counts to learn; give efe_agent() `a`, `b` or `d`")
  }
  rate <- amounts(rate, "rate")
  if (!length(rate) %in% c(1L, agent$agents)) {
    refuse_shape(rate, "rate", "one number, or one for each agent")
  }
  if (length(agent$unlearned) == 0L) {
    return(as_agent(agent, route))
  }
  attr(agent, "gpu_fallback") <- NULL
  for (lesson in unlist(agent$unlearned, recursive = FALSE)) {
    agent <- with_lesson(agent, lesson, rate)
  }
  agent$unlearned <- list()
  # An action since the last observation is predicted with what has now been learned.
  if (is.null(agent$move)) as_agent(agent, attr(agent, "gpu_fallback")) else after_move(agent)
}

#' @inheritParams after_move
#' @param lesson One observation that is in `unlearned`.
#' @param rate Double vector.
#' @noRd
with_lesson <- function(agent, lesson, rate) {
  belief <- lesson$belief
  for (m in which(lengths(agent$a) > 0L)) {
    factors <- agent$depends[[m]]
    axes <- c(list(lesson$observed[m, ]), belief[factors])
    agent <- with_counts(
      agent, "a", "A", m, axes, c(agent$outcomes[m], agent$states[factors]), rate
    )
  }
  for (f in which(lengths(agent$b) > 0L & !is.null(lesson$move))) {
    axes <- list(belief[[f]], lesson$move$before[[f]], lesson$move$action[f, ])
    agent <- with_counts(agent, "b", "B", f, axes, dim(agent$B[[f]])[1:3], rate)
  }
  for (f in which(lengths(agent$d) > 0L & lesson$is_first)) {
    agent <- with_counts(agent, "d", "D", f, belief[f], agent$states[f], rate)
  }
  agent
}

#' @inheritParams with_lesson
#' @param counts,table Strings: the names of the counts, and of their probabilities.
#' @param i Whole number: the modality or factor.
#' @param axes List: for each axis, beliefs or each agent's place.
#' @param sizes Integer vector: their extents.
#' @noRd
with_counts <- function(agent, counts, table, i, axes, sizes, rate) {
  learned <- .Call(C_efe_learn, agent[[counts]][[i]], axes, sizes, rate, agent$agents)
  attr(agent, "gpu_fallback") <- least_route(attr(agent, "gpu_fallback"), learned)
  for (k in 1:2) {
    name <- c(counts, table)[k]
    agent[[name]][[i]] <- for_each_agent(learned[[k]], agent[[name]][[i]], prod(sizes))
  }
  agent
}

#' @param values Double vector, with `size` for each agent.
#' @param like An array or vector, for all agents or for each.
#' @param size Number.
#' @return The values in its shape, with an axis for the agents if it needs one.
#' @noRd
for_each_agent <- function(values, like, size) {
  if (length(values) == length(like)) {
    return(`attributes<-`(values, attributes(like)))
  }
  labels <- dimnames(like) %||% if (!is.null(names(like))) list(names(like))
  array(
    values, c(extents_of(like), length(values) / size), if (!is.null(labels)) c(labels, list(NULL))
  )
}

#' @rdname efe_observe
#' @export
efe_reset <- function(agent) {
  as_agent(at_start(agent_parts(agent)), NULL)
}

# ---- Observations and actions ----

#' @param x What the user gave.
#' @param name String: `"observation"` or `"action"`.
#' @param tables List: the agent's `A` or `B`.
#' @param axis Whole number: the one of theirs that `x` chooses along.
#' @param sizes Integer vector: its extent in each.
#' @param agents Whole number.
#' @return An integer matrix, with a row for each table and a column for each agent.
#' @noRd
chosen_places <- function(x, name, tables, axis, sizes, agents) {
  count <- length(sizes)
  is_plain <- is.numeric(x) && !is.object(x) && agents == 1L && length(x) == count &&
    is.null(dim(x)) && (is.null(names(x)) || identical(names(x), names(sizes)))
  if (is_plain && isTRUE(all(x >= 1 & x <= sizes & x == trunc(x)))) {
    return(`dim<-`(as.integer(x), c(count, 1L)))
  }
  parts <- choices_by_table(gpu_read(x), name, tables, sizes, agents)
  labels <- part_labels(tables, if (axis == 1L) "A" else "B", count)
  places <- lapply(seq_len(count), function(i) {
    rep_len(
      places_along(parts[[i]], name, labels[i], dimnames(tables[[i]])[[axis]], sizes[i]), agents
    )
  })
  do.call(rbind, places)
}

#' @inheritParams chosen_places
#' @return A list with, for each table, a value for all agents or for each.
#' @noRd
choices_by_table <- function(x, name, tables, sizes, agents) {
  things <- if (name == "action") "factors" else "modalities"
  # An action is needed only where there is a choice.
  needed <- if (name == "action" && any(sizes > 1L)) which(sizes > 1L) else seq_along(sizes)
  parts <- if (identical(x, NA)) {
    vector("list", length(sizes))
  } else if (is.list(x)) {
    as.list(x)
  } else if (is.matrix(x)) {
    stats::setNames(lapply(seq_len(nrow(x)), function(i) x[i, ]), rownames(x))
  } else if (length(needed) == 1L && length(x) == agents && !any(names(x) %in% names(tables))) {
    list(x)
  } else {
    as.list(x)
  }
  if (is.null(names(parts)) || is.null(names(tables))) {
    parts <- if (length(parts) == length(needed)) replace(
      vector("list", length(sizes)), needed, parts
    ) else parts
  }
  parts <- parts_for(parts, name, tables, things)
  if (!all(lengths(parts) %in% c(1L, agents) | vapply(parts, is.null, NA))) {
    abort(
      "shape", "`", name, "` is ", describe(x), "; it must have one value for each of the ", things,
      if (agents > 1L) paste0(", or ", things, " x ", agents, " agents")
    )
  }
  parts
}

#' @param x `NULL`, or a vector of numbers, labels or `NA`.
#' @param name,table Strings.
#' @param labels `NULL` or a character vector.
#' @param size Whole number.
#' @return An integer vector.
#' @noRd
places_along <- function(x, name, table, labels, size) {
  x <- gpu_read(x %||% NA)
  places <- if (is.numeric(x)) match(x, seq_len(size)) else match(as.character(x), labels)
  wrong <- is.na(places) & !is.na(x)
  if (any(wrong)) {
    abort(
      "argument", "`", name, "` has ", describe(as.vector(x[wrong][1L])), " for `", table,
      "`; it must be a ",
      "number from 1 to ", size, if (!is.null(labels)) paste(", or one of", listing(labels))
    )
  }
  places
}
