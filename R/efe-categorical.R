# The parts of a categorical model, checked. Each is kept as a list, by modality or by factor.

# nolint start: object_name_linter.

#' @inheritParams efe_discrete
#' @return A list of `A`, `B`, `a`, `b`, `depends` and `novelty`; the numbers of `states`, `actions`
#'   and `outcomes`; and the `labels` by which messages name each part of `A` and `B`.
#' @noRd
categorical_model <- function(A, B, a, b, depends, novelty) {
  if (!identical(novelty, "usual") && !identical(novelty, "exact")) {
    abort("argument", "`novelty` is ", describe(novelty), "; it must be \"usual\" or \"exact\"")
  }
  moves <- tables_with_counts(B, b, "B", "b")
  moves$tables <- Map(checked_moves, moves$tables, moves$labels)
  likelihoods <- tables_with_counts(A, a, "A", "a")
  model <- list(
    A = likelihoods$tables, B = moves$tables, a = likelihoods$counts, b = moves$counts,
    states = vapply(moves$tables, nrow, 0L),
    actions = vapply(moves$tables, function(x) dim(x)[3L], 0L),
    outcomes = vapply(likelihoods$tables, NROW, 0L), novelty = novelty,
    labels = list(A = likelihoods$labels, B = moves$labels)
  )
  depends <- parts_for(if (!is.null(depends)) as.list(depends), "depends", model$A, "modalities")
  model$depends <- Map(modality_factors, model$A, model$labels$A, depends, list(model))
  Map(check_distributions, model$A, model$labels$A, "outcomes")
  Map(check_distributions, model$B, model$labels$B, "next states")
  model
}

# nolint end

# ---- Lists ----

#' @param x Any object.
#' @noRd
is_parts <- function(x) {
  is.list(x) && !is.data.frame(x)
}

#' @inheritParams is_parts
#' @param name String: the argument's.
#' @param count Whole number: how many parts it has.
#' @return How to name each part in a message.
#' @noRd
part_labels <- function(x, name, count) {
  if (!is_parts(x)) {
    return(rep(name, count))
  }
  names <- names(x) %||% character(count)
  ifelse(nzchar(names), paste0(name, "$", names), paste0(name, "[[", seq_len(count), "]]"))
}

#' Where each of the model's things is among the user's. They are in order unless both have names.
#' @param given,wanted `NULL` or character vectors.
#' @param count Whole number: how many are wanted.
#' @param name,things Strings.
#' @return An integer vector, with `NA` for what is not given.
#' @noRd
matched_order <- function(given, wanted, count, name, things) {
  if (is.null(given) || is.null(wanted) || identical(given, wanted)) {
    return(seq_len(count))
  }
  if (!all(given %in% wanted) || anyDuplicated(given)) {
    abort(
      "shape", "`", name, "` has the names ", listing(given), "; the ", things, " are ",
      listing(wanted)
    )
  }
  match(wanted, given)
}

#' An argument as a list with an element, perhaps `NULL`, for each of the model's things
#' @inheritParams part_labels
#' @param like A list with an element for each.
#' @param things String.
#' @return The list, with the attribute `labels`.
#' @noRd
parts_for <- function(x, name, like, things) {
  parts <- if (is.null(x)) vector("list", length(like)) else if (is_parts(x)) x else list(x)
  is_named <- !is.null(names(parts)) && !is.null(names(like))
  if (!is_named && length(parts) != length(like)) {
    abort(
      "shape", "`", name, "` has ", counted(length(parts), "part"), "; it must be a list of ",
      length(like), ": one for each of the ", things
    )
  }
  order <- matched_order(names(parts), names(like), length(like), name, things)
  labels <- part_labels(x, name, length(parts))[order]
  labels[is.na(order)] <- paste0(name, "$", names(like)[is.na(order)])
  structure(parts[order], names = names(like), labels = labels)
}

# ---- Probabilities ----

#' @param tables,counts What the user gave for probabilities, and for their Dirichlet counts.
#' @param name,counts_name Strings.
#' @return A list of three lists: `tables`, `counts` and `labels`.
#' @noRd
tables_with_counts <- function(tables, counts, name, counts_name) {
  like <- tables %||% counts
  like <- if (is_parts(like)) like else list(like)
  if (length(like) == 0L) {
    abort("shape", "`", name, "` is an empty list")
  }
  things <- paste0("parts of `", name, "`")
  tables <- parts_for(tables, name, like, things)
  counts <- parts_for(counts, counts_name, like, things)
  labels <- attr(tables, "labels")
  for (i in seq_along(like)) {
    if (is.null(counts[[i]])) {
      tables[[i]] <- finite_numbers(tables[[i]], labels[i])
    } else {
      counts[[i]] <- checked_counts(counts[[i]], attr(counts, "labels")[i], tables[[i]], labels[i])
      tables[[i]] <- as_proportions(counts[[i]])
      labels[i] <- attr(counts, "labels")[i]
    }
  }
  list(tables = lapply(tables, identity), counts = lapply(counts, identity), labels = labels)
}

#' @param counts What the user gave.
#' @param table `NULL`, or the probabilities that they are for, whose labels they take.
#' @param label,table_label Strings.
#' @return Host doubles.
#' @noRd
checked_counts <- function(counts, label, table, table_label) {
  counts <- host_doubles(finite_numbers(counts, label))
  extents <- extents_of(table)
  if (!is.null(table) && !identical(
    as.double(extents), as.double(extents_of(counts)[seq_along(extents)])
  )) {
    refuse_shape(counts, label, extents_text(extents), ", as `", table_label, "` is")
  }
  if (length(counts) == 0L || min(counts) < 0 || min(column_totals(counts)) == 0) {
    abort(
      "argument", "`", label, "` must have no negative count, and a positive one in each column"
    )
  }
  if (is.null(dimnames(counts)) && !is.null(dimnames(table))) {
    dimnames(counts) <- dimnames(table)
  }
  counts
}

#' @param x Host numbers or a GPUArray.
#' @noRd
host_doubles <- function(x) {
  x <- gpu_read(x)
  storage.mode(x) <- "double"
  x
}

#' @inheritParams host_doubles
#' @return The sums along the first axis, on the host.
#' @noRd
column_totals <- function(x) {
  gpu_read(colSums(reshaped(x, dim = c(NROW(x), length(x) / NROW(x)))))
}

#' @param counts Host doubles.
#' @noRd
as_proportions <- function(counts) {
  counts / rep(column_totals(counts), each = NROW(counts))
}

#' @inheritParams host_doubles
#' @param label String.
#' @param things String: what its first axis must run over.
#' @noRd
check_distributions <- function(x, label, things) {
  if (min(x) < 0) {
    abort("argument", "`", label, "` has the value ", min(x), "; probabilities cannot be negative")
  }
  sums <- column_totals(x)
  worst <- which.max(abs(sums - 1))
  if (abs(sums[worst] - 1) > 1e-6) {
    place <- if (length(sums) > 1L) paste0("[, ", toString(arrayInd(worst, dim(x)[-1L])), "]")
    abort(
      "argument", "`", label, place, "` sums to ", sums[worst], "; probabilities must sum to 1",
      if (length(sums) > 1L) paste(" along axis 1, over the", things), order_hint(x)
    )
  }
}

#' @inheritParams host_doubles
#' @return `NULL`, or a sentence if another axis than the first holds the distributions.
#' @noRd
order_hint <- function(x) {
  x <- gpu_read(x)
  axes <- seq_along(dim(x))
  sums_to_one <- function(axis) max(abs(column_totals(aperm(x, c(axis, axes[-axis]))) - 1)) <= 1e-6
  axis <- if (length(x) > 0L) Find(sums_to_one, axes[-1L])
  if (!is.null(axis)) {
    paste0(
      ". It sums to 1 along axis ", axis, ", so its axes may be in the wrong order: see aperm()"
    )
  }
}

# ---- Shapes ----

#' @inheritParams check_distributions
#' @return The array, with an axis of actions.
#' @noRd
checked_moves <- function(x, label) {
  extents <- dim(x)
  if (!length(extents) %in% 2:4 || extents[1L] != extents[2L] || length(x) == 0L) {
    refuse_shape(
      x, label, "next state x current state x action, so that axes 1 and 2 are of one extent",
      order_hint(x)
    )
  }
  if (length(extents) > 2L) {
    return(x)
  }
  reshaped(
    x, dim = c(extents, 1L), dimnames = if (!is.null(dimnames(x))) c(dimnames(x), list(NULL))
  )
}

#' The factors that a modality depends on, in the order of its axes
#' @inheritParams check_distributions
#' @param given `NULL`, or their numbers or names.
#' @param model A model, of which `states` and `labels` are read.
#' @noRd
modality_factors <- function(x, label, given, model) {
  states <- model$states
  extents <- dim(x)[-1L]
  if (length(extents) == 0L || length(x) == 0L) {
    refuse_shape(x, label, "an array, with outcomes on axis 1 and then an axis for each factor")
  }
  given <- given %||% factors_by_name(names(dimnames(x))[-1L], names(states))
  factors <- if (!is.null(given)) {
    checked_factors(given, label, states)
  } else if (length(extents) < length(states)) {
    factors_by_extent(x, label, states)
  } else {
    seq_along(states)
  }
  own <- extents[seq_along(factors)]
  is_used <- own == states[factors]
  wrong <- which(is.na(own) | !is_used & (own != 1L | !any(is_used, na.rm = TRUE)))[1L]
  if (!is.na(wrong) || length(extents) > length(factors) + 1L) {
    refuse_shape(
      x, label, "outcomes x ", extents_text(states[factors]), if (!is.na(wrong)) {
        paste0(
          ", as axis ", wrong + 1L, " is for the states of `", model$labels$B[factors[wrong]], "`"
        )
      }, order_hint(x)
    )
  }
  for (k in which(is_used)) {
    check_same_order(dimnames(x)[[k + 1L]], k + 1L, label, model, factors[k])
  }
  if (sum(is_used) > 16L) {
    abort("limit", "`", label, "` depends on ", sum(is_used), " factors; the limit is 16")
  }
  unname(factors[is_used])
}

#' @inheritParams modality_factors
#' @param own `NULL` or a character vector: the labels of one axis.
#' @param axis,factor Whole numbers.
#' @noRd
check_same_order <- function(own, axis, label, model, factor) {
  labels <- rownames(model$B[[factor]])
  if (setequal(own, labels) && !identical(own, labels)) {
    abort(
      "shape", "axis ", axis, " of `", label, "` has the states in the order ", listing(own),
      ", but `", model$labels$B[factor], "` has ", listing(labels)
    )
  }
}

#' @param axes,factors `NULL` or character vectors: the names of an array's later axes, and of the
#'   factors.
#' @return The axes that are factors, if all are but perhaps a last one for agents; or else `NULL`.
#' @noRd
factors_by_name <- function(axes, factors) {
  is_factor <- axes %in% factors
  if (any(is_factor) && all(utils::head(is_factor, -1L)) && all(nzchar(axes))) axes[is_factor]
}

#' @inheritParams modality_factors
#' @param states Integer vector: each factor's.
#' @noRd
checked_factors <- function(given, label, states) {
  factors <- match(given, if (is.character(given)) names(states) else seq_along(states))
  if (length(factors) == 0L || anyNA(factors) || anyDuplicated(factors)) {
    abort(
      "argument", "`depends` for `", label, "` is ", describe(given),
      "; it must be the numbers or ",
      "names of some different factors"
    )
  }
  factors
}

#' The factors, in their order, whose sizes an array's axes have. Only one choice may fit.
#' @inheritParams checked_factors
#' @inheritParams check_distributions
#' @noRd
factors_by_extent <- function(x, label, states) {
  earliest <- function(extents, states) {
    after <- function(last, extent) which(states == extent & seq_along(states) > last)[1L]
    Reduce(after, extents, 0L, accumulate = TRUE)[-1L]
  }
  extents <- dim(x)[-1L]
  factors <- unname(earliest(extents, states))
  latest <- length(states) + 1L - rev(earliest(rev(extents), rev(states)))
  if (anyNA(factors) || any(factors != latest)) {
    abort(
      "shape", "`", label, "` is ", shape_text(x), ", and the factors have ", toString(states),
      " states, so it is not clear which of them axis ",
      which(is.na(factors + latest) | factors != latest)[1L] + 1L,
      " is for; name its factors in `depends`. Each element of `B` is a factor, not an action"
    )
  }
  factors
}

# ---- Beliefs and preferences ----

#' Put the first axis in the model's order, if it has the same labels
#' @inheritParams host_doubles
#' @param labels `NULL` or a character vector.
#' @noRd
in_order_of <- function(x, labels) {
  own <- if (is.null(dim(x))) names(x) else rownames(x)
  if (identical(own, labels) || !setequal(own, labels) || anyDuplicated(own)) {
    return(x)
  }
  values <- matrix(gpu_read(x), length(own))[match(labels, own), ]
  if (is.null(dim(x))) values else array(values, dim(x))
}

#' @param x What the user gave. A missing part is uniform.
#' @param name String.
#' @inheritParams modality_factors
#' @noRd
checked_beliefs <- function(x, name, model) {
  parts <- parts_for(x, name, model$B, "factors")
  Map(function(part, label, states, moves, labels) {
    part <- in_order_of(finite_numbers(part %||% rep(1 / states, states), label), labels)
    if (length(part) == states) {
      part <- reshaped(part)
    } else if (length(dim(part)) != 2L || nrow(part) != states || length(part) == 0L) {
      refuse_shape(
        part, label, states, " probabilities, one for each state of `", moves, "`; or for several ",
        "agents, a matrix with those states on axis 1"
      )
    }
    check_distributions(part, label, "states")
    part
  }, parts, attr(parts, "labels"), model$states, model$labels$B, lapply(model$B, rownames))
}

#' @param x What the user gave for `C`.
#' @param model A model with `policies`.
#' @return A list of host arrays, outcome x horizon x agent, that are normalised.
#' @noRd
log_preferences <- function(x, model) {
  parts <- parts_for(x, "C", model$A, "modalities")
  horizon <- nrow(model$policies)
  Map(function(part, label, outcomes, likelihood, labels) {
    part <- host_doubles(in_order_of(real_numbers(part %||% double(outcomes), label), labels))
    extents <- if (length(part) == outcomes) outcomes else extents_of(part)
    extents <- c(extents, rep(1L, max(3L - length(extents), 0L)))
    fits <- length(extents) == 3L && extents[1L] == outcomes && extents[2L] %in% c(1L, horizon)
    if (!fits || length(part) == 0L) {
      refuse_shape(
        part, label, outcomes, " numbers, one for each outcome of `", likelihood,
        "`; or a matrix with ",
        "those on axis 1, and the ", counted(horizon, "step"), " of a policy on axis 2"
      )
    }
    by_column <- t(matrix(part, outcomes))
    largest <- if (!anyNA(part)) by_column[cbind(
      seq_len(nrow(by_column)), max.col(by_column, "first")
    )]
    if (anyNA(part) || !all(is.finite(largest))) {
      abort("argument", "`", label, "` must have no NA, NaN or Inf, and some outcome above -Inf")
    }
    shifted <- by_column - largest
    normalised <- array(t(shifted - log(rowSums(exp(shifted)))), extents)
    normalised[, rep_len(seq_len(extents[2L]), horizon), , drop = FALSE]
  }, parts, attr(parts, "labels"), model$outcomes, model$labels$A, lapply(model$A, rownames))
}

#' How many agents the parts are for. Each is for one, which is then shared, or for all.
#' @param model A model with `belief`, `policies` and `log_preferences`.
#' @param more Named numeric vector: what other arguments say.
#' @noRd
agent_count <- function(model, more = NULL) {
  states <- as.double(model$states)
  joints <- vapply(model$depends, function(factors) prod(states[factors]), 0)
  copies <- function(parts, sizes, labels) {
    stats::setNames(lengths(parts) / sizes, rep_len(labels, length(parts)))
  }
  counts <- c(
    copies(model$A, model$outcomes * joints, model$labels$A),
    copies(model$B, states^2 * model$actions, model$labels$B),
    copies(model$log_preferences, model$outcomes * nrow(model$policies), "C"),
    copies(model$belief, states, if (is.null(model[["D"]])) "belief" else "D"), more
  )
  batches <- counts[counts > 1 & !duplicated(counts)]
  if (length(batches) > 1L) {
    abort(
      "shape", "`", names(batches)[1L], "` is for ", whole_text(batches[1L]),
      " agents, on its last axis, but `",
      names(batches)[2L], "` is for ", whole_text(batches[2L])
    )
  }
  if (max(counts) * max(dim(model$policies)[3L], 1) > .Machine$integer.max) {
    abort("limit", "the policies of all the agents together must number under 2^31")
  }
  as.integer(max(counts))
}
