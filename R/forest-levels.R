# What the labels of a factor mean to a model.

#' @param labels Vector of a feature's labels.
#' @param codes Numeric vector: what each becomes.
#' @param unseen The code of any other label, or `NULL` to make it an error.
#' @param missing The code of `NA`.
#' @noRd
coding <- function(labels, codes = seq_along(labels), unseen = NULL, missing = NA) {
  list(
    labels = as.character(labels), codes = as.double(codes), unseen = as.double(unseen),
    missing = as.double(missing)
  )
}

#' @param model A model.
#' @param feature Whole number, from 1.
#' @return A string for messages.
#' @noRd
feature_text <- function(model, feature) {
  if (length(model$feature_names) == 0L) {
    return(paste("column", feature))
  }
  paste0("column `", model$feature_names[feature], "`")
}

#' @inheritParams feature_text
#' @return Its `coding()`, or `NULL`.
#' @noRd
coding_of <- function(model, feature) {
  place <- match(feature - 1L, model$coded)
  if (!is.na(place)) model$codings[[place]]
}

# ---- The user's levels ----

#' @param model A model.
#' @param levels As for `gpu_forest()`.
#' @noRd
with_user_levels <- function(model, levels) {
  if (is.null(levels)) {
    return(model)
  }
  if (!is.list(levels)) {
    abort("argument", "`levels` is ", describe(levels), "; it must be a list or a data frame")
  }
  features <- level_features(model, levels)
  if (is.data.frame(levels)) {
    levels <- lapply(levels, function(x) if (is.character(x)) factor(x) else if (is.factor(x)) x)
  }
  is_given <- lengths(levels) > 0L | vapply(levels, nlevels, 0L) > 0L
  # What the model stores is what it was trained with, and CatBoost knows labels by their hashes.
  is_open <- !is.na(features) & !(features - 1L) %in% c(model$coded, model$hashed)
  chosen <- which(is_given & is_open)
  if (length(chosen) == 0L) {
    return(model)
  }
  met <- lapply(
    chosen, function(i) codes_met(model, features[i], length(given_labels(levels[[i]])))
  )
  usual <- usual_first(model, features[chosen], levels[chosen], met)
  codings <- Map(user_coding, list(model), features[chosen], levels[chosen], met, list(usual))
  model$coded <- c(model$coded, features[chosen] - 1L)
  model$codings <- c(model$codings, codings)
  model
}

#' @param given A character vector, a factor, or named numbers.
#' @noRd
given_labels <- function(given) {
  if (states_codes(given)) names(given) else levels(given) %||% given
}

#' @inheritParams given_labels
#' @noRd
states_codes <- function(given) {
  is.numeric(given) && !is.null(names(given))
}

#' @inheritParams with_user_levels
#' @return The feature, from 1, of each element of `levels`; `NA` for a data frame's other columns.
#' @noRd
level_features <- function(model, levels) {
  if (length(model$feature_names) == 0L || is.null(names(levels))) {
    if (length(levels) != model$features) {
      abort(
        "argument", "`levels` has ", length(levels), " elements; with no names to match, it needs ",
        "one for each of the model's ", model$features, " features"
      )
    }
    return(seq_along(levels))
  }
  features <- match(model_spelling(model, names(levels)), model$feature_names)
  if (anyNA(features) && !is.data.frame(levels)) {
    abort(
      "argument", "`levels` names ", listing(names(levels)[is.na(features)]),
      ", which the model lacks"
    )
  }
  features
}

#' @inheritParams feature_text
#' @inheritParams given_labels
#' @inheritParams first_code
#' @noRd
user_coding <- function(model, feature, given, met, usual) {
  has_codes <- states_codes(given)
  labels <- given_labels(given)
  if (!is.atomic(labels) || anyDuplicated(labels)) {
    abort(
      "argument", "`levels` for ", feature_text(model, feature), " is ", describe(given),
      "; it must be distinct labels, or codes named by them"
    )
  }
  is_categorical <- (feature - 1L) %in% model$categorical
  # lgb.convert_with_rules() counts from 1, and gives NA the code 0, or -1 among logicals.
  has_rules <- model$source == "LightGBM" &&
    (has_codes || is.factor(given) && anyNA(given) && all(c(0, length(labels)) %in% met))
  codes <- if (has_codes) {
    given
  } else if (has_rules) {
    seq_along(labels)
  } else {
    first_code(model, feature, given, met, usual) + seq_along(labels) - 1
  }
  if (is_categorical && any(met > max(codes))) {
    refuse_levels(model, feature, length(labels), met)
  }
  if (has_rules && !(0 %in% codes && is_categorical)) {
    return(coding(labels, codes, 0, if (identical(labels, c("FALSE", "TRUE"))) -1 else 0))
  }
  coding(labels, codes, unseen = if (is_categorical) max(codes) + 1)
}

# ---- A column's labels ----

#' What `NA` and then each of a factor's levels means to the model
#' @inheritParams feature_text
#' @param column A factor.
#' @param is_factor Logical scalar: whether the user gave it as one.
#' @return A double vector, marked `is_one_off` if it came with a look at the values or a warning.
#' @noRd
level_meanings <- function(model, feature, column, is_factor) {
  labels <- levels(column)
  if ((feature - 1L) %in% model$hashed) {
    # src/shared/forest.h explains these numbers.
    return((2^32 + label_hashes(model, feature, c(NA_character_, labels))) * 2^200)
  }
  known <- coding_of(model, feature)
  if (is.null(known)) {
    return(assumed_meanings(model, feature, column, is_factor))
  }
  found <- match(labels, known$labels)
  unseen <- is.na(found) & !is.na(labels)
  meanings <- replace(known$codes[found], is.na(found), known$missing)
  if (length(known$unseen) > 0L) {
    meanings[unseen] <- known$unseen
  } else if (any(unseen) && any(used <- unseen & tabulate(column, length(labels)) > 0L)) {
    abort(
      "levels", feature_text(model, feature), " has ", listing(labels[used]),
      ", which the model was not trained on; it knows ", listing(known$labels)
    )
  }
  structure(c(known$missing, meanings), is_one_off = if (any(unseen)) TRUE)
}

#' For a feature whose levels the model does not store
#' @inheritParams level_meanings
#' @noRd
assumed_meanings <- function(model, feature, column, is_factor) {
  if (nlevels(column) == 0L) {
    return(NA_real_)
  }
  remedy <- "give the training levels in gpu_forest(levels = )"
  if (!is_factor || !(feature - 1L) %in% model$assumes_codes) {
    abort(
      "levels", feature_text(model, feature), " holds labels, and the model has no levels for it; ",
      "make it numeric, or ", remedy
    )
  }
  warn(
    "levels", "the model has no levels for ", feature_text(model, feature), ", so its codes are ",
    "used, which is right only if its levels are those of training; ", remedy
  )
  structure(c(NA, model$first_code + seq_len(nlevels(column)) - 1), is_one_off = TRUE)
}

#' @inheritParams feature_text
#' @param labels Character vector.
#' @noRd
label_hashes <- function(model, feature, labels) {
  if (model$hashing != catboost_hashings$float_bits) {
    return(.Call(C_hash_labels, labels, model$hashing))
  }
  numbers <- suppressWarnings(as.double(labels))
  if (any(is.na(numbers) & !is.na(labels))) {
    abort(
      "levels", feature_text(model, feature), " holds labels, but the model was trained on a ",
      "matrix of numbers; give those numbers"
    )
  }
  decode_numbers(
    writeBin(replace(numbers, is.na(numbers), NaN), raw(), 4L, endian = "little"), "u32"
  )
}

#' Whether a numeric column of a data frame holds a feature's labels, and not its codes
#' @inheritParams feature_text
#' @param column A numeric or logical vector.
#' @noRd
holds_labels <- function(model, feature, column) {
  if ((feature - 1L) %in% model$hashed) {
    return(is.logical(column) && model$hashing != catboost_hashings$float_bits)
  }
  known <- coding_of(model, feature)
  !is.null(known) && (is.logical(column) || !anyNA(suppressWarnings(as.double(known$labels))))
}

#' A column as a factor, with numbers spelt as the model's labels spell them
#' @inheritParams feature_text
#' @param column A character, numeric or logical vector.
#' @noRd
as_labels <- function(model, feature, column) {
  distinct <- unique(column)
  distinct <- distinct[!is.na(distinct)]
  labels <- as.character(distinct)
  if (is.numeric(column)) {
    known <- coding_of(model, feature)$labels
    found <- match(distinct, as.double(known))
    labels[!is.na(found)] <- known[found[!is.na(found)]]
  }
  structure(match(column, distinct), levels = labels, class = "factor")
}
