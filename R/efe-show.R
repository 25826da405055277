#' Print and plot an agent
#'
#' `plot()` of an agent draws its beliefs about each factor after each of the episode's last
#' observations, up to 100, and then as they are now if it has acted since. Below are the scores and
#' probabilities of its likeliest policies. `plot()` of a plan draws the scores alone.
#'
#' @param x An [efe_agent()], or a plan from [efe_plan()].
#' @param agent A whole number: which of several agents to draw.
#' @param most A whole number: how many policies to show.
#' @param ... Ignored, but for a plan passed to [plot.efe_scores()].
#' @return `x`, invisibly.
#' @examples
#' moves <- array(c(0.9, 0.1, 0.9, 0.1, 0.1, 0.9, 0.1, 0.9), c(2, 2, 2))
#' agent <- efe_agent(cbind(c(0.8, 0.2), c(0.2, 0.8)), moves, C = c(0, 1), horizon = 2)
#' agent |> efe_observe(1) |> efe_act(2) |> efe_observe(2) |> plot()
#' @export
plot.efe_agent <- function(x, agent = 1, most = 8, ...) {
  parts <- agent_parts(x)
  agent <- checked_agent(agent, parts$agents)
  most <- checked_count(most, "most")
  factors <- utils::head(seq_along(parts$states), 6L)
  old <- graphics::par(no.readonly = TRUE)
  on.exit(graphics::par(old))
  graphics::layout(rbind(factors, length(factors) + 1L))
  graphics::par(mar = c(4, 5.5, 2, 1), las = 1, cex = 0.8)
  for (factor in factors) {
    draw_beliefs(parts, factor, agent)
  }
  draw_policies(parts, efe_plan(x), agent, most)
  invisible(x)
}

#' @inheritParams plot.efe_agent
#' @param agents Whole number: how many there are.
#' @noRd
checked_agent <- function(agent, agents) {
  if (!is_count(agent, 1) || agent > agents) {
    abort("argument", "`agent` is ", describe(agent), "; it must be a number from 1 to ", agents)
  }
  agent
}

#' @param parts An agent's elements.
#' @param factor Whole number.
#' @param axis Whole number: 1 for its states, or 3 for its actions.
#' @noRd
factor_labels <- function(parts, factor, axis) {
  dimnames(parts$B[[factor]])[[axis]] %||% seq_len(dim(parts$B[[factor]])[axis])
}

#' @param sizes Vector, perhaps named.
#' @param thing String.
#' @return Its names, with numbered things for any that it lacks.
#' @noRd
names_or_numbers <- function(sizes, thing) {
  names <- names(sizes) %||% character(length(sizes))
  ifelse(nzchar(names), names, paste(thing, seq_along(sizes)))
}

#' @inheritParams factor_labels
#' @inheritParams plot.efe_agent
#' @noRd
draw_beliefs <- function(parts, factor, agent) {
  has_moved <- !is.null(parts$move) || length(parts$history) == 0L
  steps <- c(parts$history, if (has_moved) list(parts$belief))
  times <- parts$observations - length(parts$history) + seq_along(parts$history)
  states <- parts$states[[factor]]
  beliefs <- do.call(rbind, lapply(steps, function(step) matrix(step[[factor]], states)[, agent]))
  graphics::image(
    0:length(steps) + 0.5, 0:states + 0.5, beliefs[, states:1, drop = FALSE], zlim = c(0, 1 + 1e-6),
    col = grDevices::colorRampPalette(c("white", "#2166ac"))(64L), axes = FALSE,
    xlab = "observation", ylab = "", main = names_or_numbers(parts$states, "factor")[factor]
  )
  graphics::axis(1L, seq_along(steps), c(times, if (has_moved) "now"), tick = FALSE)
  graphics::axis(2L, states:1, factor_labels(parts, factor, 1L), tick = FALSE)
  graphics::box()
}

#' @inheritParams draw_beliefs
#' @param plan An `efe_plan`.
#' @noRd
draw_policies <- function(parts, plan, agent, most) {
  count <- dim(parts$policies)[3L]
  posterior <- matrix(plan$posterior, count)[, agent]
  shown <- utils::head(order(-posterior), most)
  scores <- plan$scores[(agent - 1) * count + shown, ]
  # Utility is negative throughout, and only its differences matter.
  utility <- scores$utility - min(scores$utility[is.finite(scores$utility)], Inf)
  heights <- rbind(
    "utility over the least" = pmax(utility, 0), "information gain" = scores$information_gain,
    novelty = if (parts$learns) scores$novelty
  )
  controlled <- if (any(parts$actions > 1L)) which(parts$actions > 1L) else 1L
  name_of <- function(policy) {
    steps <- lapply(
      controlled, function(f) factor_labels(parts, f, 3L)[parts$policies[, f, policy]]
    )
    paste(do.call(paste, c(steps, sep = "+")), collapse = "\n")
  }
  graphics::par(mar = c(min(nrow(parts$policies), 6L) + 2, 5.5, 2, 1))
  top <- max(colSums(heights), 1e-3)
  places <- graphics::barplot(
    heights, border = NA, col = c("#2166ac", "#f4a582", "#5aae61")[seq_len(nrow(heights))],
    ylim = c(0, 1.45 * top), ylab = "nats",
    main = "the likeliest policies, with their probabilities",
    legend.text = TRUE, args.legend = list(x = "top", horiz = TRUE, bty = "n")
  )
  graphics::text(places, colSums(heights), sprintf("%.2f", posterior[shown]), pos = 3L)
  graphics::mtext(vapply(shown, name_of, ""), 1L, 0.3, at = places, padj = 1, cex = 0.8)
}

#' @rdname plot.efe_agent
#' @export
plot.efe_plan <- function(x, agent = 1, ...) {
  count <- NROW(x$posterior)
  scores <- x$scores[(checked_agent(agent, NCOL(x$posterior)) - 1) * count + seq_len(count), ]
  plot(scores, ...)
  invisible(x)
}

#' @param probabilities A vector, or a matrix with a column for each agent.
#' @return A string with the largest, or the largest means.
#' @noRd
likeliest_text <- function(probabilities) {
  means <- rowMeans(as.matrix(probabilities))
  shown <- utils::head(order(-means), max(min(sum(means >= 0.005), 4L), 1L))
  toString(sprintf("%s (%.2f)", (names(means) %||% seq_along(means))[shown], means[shown]))
}

#' @rdname plot.efe_agent
#' @export
print.efe_agent <- function(x, ...) {
  parts <- agent_parts(x)
  sized <- function(sizes, thing) {
    toString(paste0(names_or_numbers(sizes, thing), " (", sizes, ")"), 80L)
  }
  learned <- c("A", "B", "D")[vapply(parts[c("a", "b", "d")], function(x) any(lengths(x) > 0L), NA)]
  count <- dim(parts$policies)[3L]
  writeLines(c(
    paste0(
      "<efe_agent> ", if (parts$agents > 1L) paste0(counted(parts$agents, "agent"), ", "),
      format(count, big.mark = ","), if (count == 1L) " policy" else " policies", " of ",
      counted(nrow(parts$policies), "step"), if (parts$learns) paste("; learns", toString(learned))
    ),
    paste("States:  ", sized(parts$states, "factor")),
    paste("Outcomes:", sized(parts$outcomes, "modality")),
    paste0(
      if (parts$agents > 1L) "Mean beliefs" else "Beliefs", " after ",
      counted(parts$observations, "observation"), if (!is.null(parts$move)) " and an action", ":"
    ),
    paste0(
      "  ", names_or_numbers(parts$states, "factor"), ": ", vapply(parts$belief, likeliest_text, "")
    )
  ))
  invisible(x)
}

#' @rdname plot.efe_agent
#' @export
print.efe_plan <- function(x, most = 5, ...) {
  agents <- NCOL(x$posterior)
  has_choice <- vapply(x$marginals, NROW, 0L) > 1L
  writeLines(c(
    paste0(
      "<efe_plan> The next action", if (agents > 1L) paste(", as a mean over", agents, "agents"),
      ":"
    ),
    paste0(
      "  ", names_or_numbers(x$marginals, "factor"), ": ", vapply(x$marginals, likeliest_text, "")
    )[has_choice],
    paste0("The likeliest policies", if (agents > 1L) " of the first agent", ":")
  ))
  posterior <- as.matrix(x$posterior)[, 1L]
  shown <- utils::head(order(-posterior), checked_count(most, "most"))
  scores <- x$scores[shown, c("utility", "information_gain", "novelty", "total")]
  print(zapsmall(cbind(as.matrix(scores), posterior = posterior[shown]), 4L))
  invisible(x)
}
