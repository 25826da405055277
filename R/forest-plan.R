# A prediction's arguments, checked and turned into what C is to do.

# Planning takes longer than predicting one row, and a server asks the same again and again.
last_plan <- new.env()

#' @inheritParams predict.gpu_forest
#' @param request List of the `type`, `period`, `start`, `end` and `output` asked for.
#' @noRd
prediction_plan <- function(forest, newdata, request) {
  layout <- if (!is.object(newdata)) {
    list(typeof(newdata), length(newdata), dim(newdata), dimnames(newdata)[2L])
  } else if (is.data.frame(newdata)) {
    list(.Call(C_frame_outline, newdata), .row_names_info(newdata, 2L))
  } else if (is.GPUArray(newdata)) {
    list(length(newdata), dim(newdata), dimnames(newdata)[2L])
  }
  key <- list(.Call(C_forest_serial, forest), request, names(newdata), layout)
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
  plan <- list(
    recipe = recipe_for(model, request$type),
    rounds = stage_rounds(model, request$start, request$end, request$period),
    to_host = answers_on_host(request$output, newdata), input = forest_input(forest, model, newdata)
  )
  plan$shape <- result_shape(model, plan$recipe, plan$input$rows, plan$rounds, plan$to_host)
  plan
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
    host = TRUE,
    device = FALSE,
    abort(
      "argument", "`output` is ", describe(output), "; it must be \"auto\", \"host\" or \"device\""
    )
  )
}
