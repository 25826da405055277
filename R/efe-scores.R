#' Choose a policy, and plot the scores
#'
#' @param scores,x Scores from [efe_evaluate()] or [efe_discrete()]. `scores` may also be a numeric
#'   vector of totals.
#' @param precision A number, 0 or more: how strongly lower totals are preferred.
#' @param most A whole number. With more policies than this, only the best are drawn.
#' @param ... Passed to [barplot()].
#' @return `efe_select()` gives a list: `best`, the row with the lowest total, or the first such;
#'   and each policy's `probability`, which is proportional to `exp(-precision * total)`.
#'
#'   `plot()` draws each component and the total in a panel of its own, since they often differ in
#'   size, and marks the best policy. It returns `x` invisibly.
#' @examples
#' model <- efe_model(c(0.9, 0.9), diag(2), 0.1, 0.01, preferred = c(1, 0), prior_variance = 1)
#' scores <- efe_evaluate(model, c(0, 0), c(1, 1), array(rnorm(30, sd = 0.5), c(2, 3, 5)))
#' efe_select(scores, precision = 2)
#' plot(scores)
#' @export
efe_select <- function(scores, precision = 1) {
  if (is.data.frame(scores) && length(unique(scores[["agent"]])) > 1L) {
    abort(
      "argument", "`scores` has several agents' policies; take one agent's rows, or use efe_plan()"
    )
  }
  total <- gpu_read(if (is.data.frame(scores)) scores[["total"]] else scores)
  if (!is.numeric(total) || length(dim(total)) > 1L) {
    abort("type", "`scores` is ", describe(scores), "; it must have a column `total`, or be totals")
  }
  if (length(total) == 0L || anyNA(total) || !is.finite(min(total))) {
    abort("argument", "`scores` must have a policy with a finite total, and no NA, NaN or -Inf")
  }
  precision <- finite_number(precision, "precision")
  if (precision < 0) {
    abort("argument", "`precision` is ", precision, "; it cannot be negative")
  }
  weights <- replace(exp(-precision * as.double(total - min(total))), total == Inf, 0)
  list(best = unname(which.min(total)), probability = weights / sum(weights))
}

#' @param columns Named list of double vectors.
#' @param terms What C gave, with its route.
#' @param names `NULL`, or a character vector: those of the policies.
#' @noRd
new_scores <- function(columns, terms, names) {
  is_named <- !is.null(names) && !anyDuplicated(names) && !anyNA(names)
  attributes(columns) <- list(
    names = names(columns), class = base::c("efe_scores", "data.frame"),
    row.names = if (is_named) names else .set_row_names(length(columns[[1L]])),
    gpu_fallback = attr(terms, "gpu_fallback")
  )
  columns
}

#' @rdname efe_select
#' @export
plot.efe_scores <- function(x, most = 40, ...) {
  best <- efe_select(x)$best
  most <- checked_count(most, "most")
  shown <- sort(utils::head(order(x$total), most))
  parts <- if ("utility" %in% names(x)) c("utility", "information_gain") else c("risk", "ambiguity")
  components <- intersect(c(parts, "novelty", "total"), names(x))
  old <- graphics::par(
    mfrow = c(length(components), 1L), mar = c(2, 5, 0.8, 1), oma = c(2, 0, 0, 0)
  )
  on.exit(graphics::par(old))
  for (component in components) {
    heights <- x[[component]][shown]
    defaults <- list(
      height = replace(heights, !is.finite(heights), NA),
      names.arg = x[["policy"]][shown] %||% rownames(x)[shown], ylab = component, las = 1,
      col = ifelse(shown == best, "#d6604d", "#2166ac"), border = NA
    )
    do.call(graphics::barplot, utils::modifyList(defaults, list(...)))
  }
  which <- if (length(shown) < nrow(x)) paste(", the best", length(shown), "of", nrow(x))
  graphics::mtext(
    paste0("policy", which, " (the chosen one in red)"), 1L, 0.5, outer = TRUE, cex = 0.8
  )
  invisible(x)
}
