# Numbers that stand for labels: how a model's training data was coded, and whether new data is
# coded in the same way. Neither is stored, so both are judged from the numbers themselves.

# ---- The training data ----

#' Codes that training met in a feature, or for thresholds, the nearest on each side
#' @inheritParams feature_text
#' @param count Whole number: how many labels the feature is said to have.
#' @return A double vector, which is empty if no tree reads the feature.
#' @noRd
codes_met <- function(model, feature, count) {
  is_split <- if (model$oblivious) TRUE else model$left >= 0L
  is_own <- is_split & model$feature == feature - 1L
  if (!any(is_own) && !(feature - 1L) %in% model$term_feature) {
    return(double())
  }
  if (length(model$seen_counts) > 0L) {
    return(seen_codes(model, feature))
  }
  rules <- model$rule %% split_rules$missing_right
  has_set <- is_split & rules %in% c(split_rules$members_right, split_rules$members_left)
  cuts <- model$threshold[is_own & rules <= split_rules$above_zero_missing]
  # A split of the missing values from all others lies beyond the codes, and not midway between two.
  is_between <- cuts >= 0 & (cuts < count | cuts < 64 & abs(2 * cuts - round(2 * cuts)) < 1e-5)
  below <- floor(cuts[is_between])
  c(model$members[rep(is_own[has_set], model$set_sizes)], below, below + 1)
}

#' @inheritParams feature_text
#' @noRd
seen_codes <- function(model, feature) {
  if (length(model$seen_counts) == 0L) {
    return(double())
  }
  before <- sum(model$seen_counts[seq_len(feature - 1L)])
  model$seen_codes[before + seq_len(model$seen_counts[feature])]
}

#' Whether the library itself codes a feature's labels, and so always in one way
#' @inheritParams feature_text
#' @noRd
has_fixed_codes <- function(model, feature) {
  (feature - 1L) %in% c(model$assumes_codes, if (model$source != "LightGBM") model$categorical)
}

#' @param met Double vector, from `codes_met()`.
#' @param count Whole number: how many labels there are.
#' @return Those of 1 and 0 that could be the first label's code.
#' @noRd
fitting_firsts <- function(met, count) {
  Filter(function(first) all(met >= first & met < first + count), c(1, 0))
}

#' People code all of their factors alike, so those whose coding shows speak for the rest
#' @param model A model.
#' @param features Integer vector, from 1.
#' @param levels,met Lists: what was given for each, and its `codes_met()`.
#' @return 0 or 1; or `NULL` if none shows it, or they disagree.
#' @noRd
usual_first <- function(model, features, levels, met) {
  firsts <- Map(function(feature, given, met) {
    if (!states_codes(given) && !has_fixed_codes(model, feature)) {
      fitting_firsts(c(met, seen_codes(model, feature)), length(given_labels(given)))
    }
  }, features, levels, met)
  shown <- unique(unlist(firsts[lengths(firsts) == 1L]))
  if (length(shown) == 1L) shown
}

#' The code of a feature's first label
#' @inheritParams feature_text
#' @inheritParams given_labels
#' @inheritParams fitting_firsts
#' @param usual What `usual_first()` gives.
#' @return 0 or 1.
#' @noRd
first_code <- function(model, feature, given, met, usual) {
  count <- length(given_labels(given))
  fitting <- if (!has_fixed_codes(model, feature)) {
    fitting_firsts(met, count)
  } else if (all(met < model$first_code + count)) {
    model$first_code
  }
  if (length(fitting) == 0L) {
    refuse_levels(model, feature, count, met)
  }
  if (length(fitting) == 1L) {
    return(fitting)
  }
  if (!is.null(usual) || length(met) == 0L) {
    return(usual %||% 1)
  }
  doubt <- paste0(
    "the model does not show whether the labels of ", feature_text(model, feature),
    " were coded from 0 or from 1"
  )
  remedy <- "state the codes in `levels`, as numbers named by their labels"
  if (!(feature - 1L) %in% model$categorical) {
    warn("levels", doubt, ". They are coded from 1, as by data.matrix(); to be sure, ", remedy)
    return(1)
  }
  counts <- tabulate(if (is.factor(given)) given else integer(), count)
  fitting <- Filter(function(first) are_commonest(met - first + 1, counts), fitting)
  if (length(fitting) != 1L) {
    abort("levels", doubt, "; give the whole training data as `levels`, or ", remedy)
  }
  fitting
}

#' LightGBM keeps a feature's commonest categories, from the commonest of all. The slack allows for
#' training on a sample of the data.
#' @param kept Numeric vector: places in `counts`.
#' @param counts Integer vector: how often each label occurs.
#' @noRd
are_commonest <- function(kept, counts) {
  min(counts[kept]) > 0L && max(counts[-kept], 0L) <= 2 * min(counts[kept]) &&
    counts[kept[1L]] >= 0.8 * max(counts)
}

#' @inheritParams codes_met
#' @param met Double vector.
#' @noRd
refuse_levels <- function(model, feature, count, met) {
  abort(
    "levels", "`levels` gives ", feature_text(model, feature), " ", counted(count, "label"),
    ", which do not fit the codes from ", min(met), " to ", max(met),
    " that the model was trained ",
    "on; give all the levels of the training data, or the codes as numbers named by their labels"
  )
}

# ---- New data ----

#' Whether a feature's codes start at 0, which those of `data.matrix()` never do
#' @inheritParams feature_text
#' @noRd
counts_from_zero <- function(model, feature) {
  known <- coding_of(model, feature)
  if (!is.null(known)) {
    return(0 %in% known$codes)
  }
  (feature - 1L) %in% model$categorical && (
    (feature - 1L) %in% model$assumes_codes && model$first_code == 0 ||
      0 %in% seen_codes(model, feature)
  )
}

#' The other things that numbers given for factors may be
#' @param model A model.
#' @param features,columns Integer vectors: the features that are given as numbers, and their
#'   columns.
#' @param are_labels Logical scalar: whether numbers that are labels are read as such.
#' @return A list of doubts. Each has the `columns` that it concerns, and for each the `codes` and
#'   the `others` that its numbers would be among; `NULL` stands for any number from 1.
#' @noRd
code_doubts <- function(model, features, columns, are_labels) {
  concerned <- which((features - 1L) %in% c(model$coded, model$categorical))
  codings <- lapply(features[concerned], coding_of, model = model)
  doubt <- function(chosen, others, what) {
    list(list(
      columns = columns[concerned[chosen]], codes = lapply(codings[chosen], `[[`, "codes"),
      others = others, what = what,
      name = feature_text(model, features[concerned[chosen[1L]]])
    ))
  }
  from_one <- function(chosen) {
    lapply(codings[chosen], function(x) if (!is.null(x)) seq_along(x$codes))
  }
  shifted <- which(vapply(features[concerned], counts_from_zero, TRUE, model = model))
  reordered <- which((features[concerned] - 1L) %in% model$reordered)
  labels <- lapply(codings, function(known) suppressWarnings(as.double(known$labels)))
  differs <- function(i) {
    !are_labels && !anyNA(labels[[i]]) && any(labels[[i]] != codings[[i]]$codes)
  }
  c(
    if (length(shifted) > 0L) {
      doubt(
        shifted, from_one(shifted), "codes from 1, as data.matrix() gives; the model's start at 0"
      )
    },
    if (length(reordered) > 0L) {
      doubt(reordered, from_one(reordered), "data.matrix()'s codes; the model has reordered them")
    },
    unlist(lapply(Filter(differs, seq_along(concerned)), function(i) {
      doubt(i, labels[i], "its labels; among numbers alone the model expects their codes")
    }), recursive = FALSE)
  )
}

# Rows that usually settle a doubt, so that the rest need not be read.
first_rows <- 256L

#' Refuse numbers that can only be of another coding, and warn of those that may be
#' @param input A `forest_input()`.
#' @param newdata What it describes.
#' @noRd
check_codes <- function(input, newdata) {
  for (doubt in input$doubts) {
    are_all_in <- function(sets, rows) {
      for (i in seq_along(sets)) {
        if (!is_among(given_numbers(newdata, input, doubt$columns[i], rows), sets[[i]])) {
          return(FALSE)
        }
      }
      TRUE
    }
    fits_other <- are_all_in(doubt$others, min(input$rows, first_rows)) &&
      (input$rows <= first_rows || are_all_in(doubt$others, input$rows))
    # Nothing is among no numbers, so that finds columns which are all missing.
    if (fits_other && !are_all_in(lapply(doubt$others, function(x) double()), input$rows)) {
      may_be_codes <- are_all_in(doubt$codes, input$rows)
      (if (may_be_codes) warn else abort)(
        "levels", doubt$name, if (may_be_codes) " may hold " else " seems to hold ", doubt$what,
        ". Give a data frame with factors, or use gpu_encode()"
      )
    }
  }
}

#' @param numbers Numeric vector, without `NA`.
#' @param set Numeric vector, or `NULL` for any number from 1.
#' @noRd
is_among <- function(numbers, set) {
  all(if (is.null(set)) numbers >= 1 else numbers %in% set)
}

#' The distinct numbers in the first rows of a column
#' @inheritParams check_codes
#' @param column,rows Whole numbers.
#' @noRd
given_numbers <- function(newdata, input, column, rows) {
  values <- if (is.data.frame(newdata)) {
    .subset2(newdata, column)[seq_len(rows)]
  } else if (length(dim(newdata)) == 2L) {
    newdata[seq_len(rows), column]
  } else {
    newdata[(column - 1) * input$rows + seq_len(rows)]
  }
  distinct <- gpu_read(unique(values))
  distinct[!is.na(distinct)]
}
