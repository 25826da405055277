# A prediction's arguments, checked and turned into what C is to do.

# Planning takes longer than predicting one row, and a server asks the same again and again.
last_plan <- new.env()

#' @inheritParams predict.gpu_forest
#' @param request List of the forest's serial number, the type, the period, and the `settings` of
#'   `asking()` or `NULL`.
#' @noRd
prediction_plan <- function(forest, newdata, request) {
  layout <- if (!is.object(newdata)) {
    list(typeof(newdata), length(newdata), dim(newdata), dimnames(newdata)[2L])
  } else if (is.data.frame(newdata)) {
    list(.Call(C_frame_outline, newdata), .row_names_info(newdata, 2L))
  } else if (is.GPUArray(newdata)) {
    list(length(newdata), dim(newdata), dimnames(newdata)[2L])
  }
  key <- list(request, names(newdata), layout)
  if (!identical(key, last_plan$key)) {
    plan <- make_plan(forest, newdata, request)
    if (is.null(layout) || !is.null(plan$input$is_one_off)) {
      return(plan)
    }
    list2env(list(key = key, plan = plan), last_plan)
  }
  last_plan$plan
}

#' @inheritParams prediction_plan
#' @return A list of what C is to do, and the `shape` of each stage's result.
#' @noRd
make_plan <- function(forest, newdata, request) {
  model <- model_of(forest)
  request <- c(
    list(type = request[[2L]], period = request[[3L]]), request[[4L]] %||% asking()$settings
  )
  plan <- list(
    recipe = recipe_for(model, request$type, request$quantiles),
    rounds = stage_rounds(model, request$start, request$end, request$period),
    to_host = answers_on_host(request$output, newdata), missing = missing_number(request$missing),
    is_plain = request$output == "plain"
  )
  explains <- request$type %in% explaining_types
  if (request$has_background && !explains) {
    abort("argument", "`background` is only for the types \"contrib\" and \"interaction\"")
  }
  if (!is.null(request$quantiles) && request$type != "quantiles") {
    abort("argument", "`quantiles` is only for the type \"quantiles\"")
  }
  if (explains) {
    check_explainable(model, request$type, request$has_background)
  }
  plan$input <- forest_input(forest, model, newdata)
  plan$shape <- if (explains) {
    names <- column_names(newdata)
    explanation_shape(
      model, plan$recipe, plan$input$rows, if (length(names) == model$features) names
    )
  } else {
    result_shape(model, plan$recipe, plan$input$rows, plan$rounds, plan$to_host)
  }
  plan
}

#' @param missing What the user gave.
#' @noRd
missing_number <- function(missing) {
  if (length(missing) != 1L || !is.numeric(missing) && !identical(missing, NA)) {
    abort("argument", "`missing` is ", describe(missing), "; it must be one number, or NA")
  }
  as.double(gpu_read(missing))
}

#' @inheritParams predict.gpu_forest
#' @param rows Whole number.
#' @return Doubles, on the host or in an array, with a column for each output.
#' @noRd
checked_margins <- function(forest, base_margin, rows) {
  model <- model_of(forest)
  outputs <- length(model$start)
  if (model$average > 0) {
    abort("argument", "`base_margin` is for boosted models, and this one averages its trees")
  }
  margins <- if (is.data.frame(base_margin)) as.matrix(base_margin) else base_margin
  if (!is.numeric(margins) || anyNA(margins)) {
    abort("argument", "`base_margin` is ", describe(margins), "; it must be numbers, with no NA")
  }
  if (NROW(margins) != rows || length(margins) != rows * outputs) {
    abort(
      "shape", "`base_margin` is ", describe(margins), "; it must have ", counted(rows, "row"),
      " and ", counted(outputs, "column"), ", one for each of the model's outputs"
    )
  }
  if (is_resident(margins)) gpu_array(margins, "f64") else as.double(gpu_read(margins))
}

#' @inheritParams predict_stages
#' @param model A model.
#' @return Integer vector: the first round, and then the one at which each stage ends.
#' @noRd
stage_rounds <- function(model, ntree_start, ntree_end, period) {
  if (identical(ntree_start, 0) && is.null(ntree_end) && is.null(period)) {
    return(c(0L, model$default_rounds))
  }
  end <- ntree_end %||% model$default_rounds
  count <- length(model$round_trees)
  if (!is_count(ntree_start) || !is_count(end) || ntree_start >= end || end > count) {
    abort(
      "argument", "`ntree_start` is ", describe(ntree_start), " and `ntree_end` is ", describe(end),
      "; they must be whole numbers with 0 <= start < end <= ", count, ", the model's rounds"
    )
  }
  as.integer(c(seq(ntree_start, end - 1, period %||% count), end))
}

#' @inheritParams predict.gpu_forest
#' @noRd
answers_on_host <- function(output, newdata) {
  switch(if (is.character(output) && length(output) == 1L && !is.na(output)) output else "",
    auto = !inherits(newdata, "GPUArray"),
    host = ,
    plain = TRUE,
    device = FALSE,
    abort(
      "argument", "`output` is ", describe(output), "; it must be \"auto\", \"host\", ",
      "\"plain\" or \"device\""
    )
  )
}
