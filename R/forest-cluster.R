# Prediction over a cluster's workers. The calling process matches the columns and levels, so each
# worker is sent only numbers: the forest once, and then its own rows.

# In a worker: the forests that it has been sent, by their tokens, the newest last. In the calling
# process: how many requests it has made.
cluster_state <- new.env()
cluster_state$forests <- list()
cluster_state$requests <- 0

forests_kept <- 4L

# A worker is sent at most about this many values at once, and sends back no more.
block_values <- 2^24

#' @param cluster What the user gave.
#' @param forest A `gpu_forest`.
#' @param plan A `prediction_plan()`.
#' @param newdata,devices As for `predict()`.
#' @param given List of `margins` and `background`, either of which may be `NULL`.
#' @return The flat result.
#' @noRd
predict_on_cluster <- function(cluster, forest, plan, newdata, given, devices) {
  if (!inherits(cluster, "cluster") || length(cluster) == 0L) {
    abort(
      "argument", "`cluster` is ", describe(cluster), "; it must be made by ",
      "parallel::makeCluster() or mirai::make_cluster()"
    )
  }
  data <- if (is.null(plan$input$starts)) gpu_read(newdata)
  token <- paste(Sys.info()[["nodename"]], Sys.getpid(), tempdir(), .Call(C_forest_serial, forest))
  has_forest <- ask_workers(cluster, "worker_has_forest", rep(list(list(token)), length(cluster)))
  # The data is prepared already, so workers need none of the packages for that.
  bare <- forest
  if (length(bare$model$preparation) > 0L) {
    bare$model$preparation <- list()
  }
  deliveries <- lapply(has_forest, function(has) list(token, if (!has) bare))
  ask_workers(cluster, "worker_keep_forest", deliveries)
  margins <- if (!is.null(given$margins)) matrix(gpu_read(given$margins), plan$input$rows)
  blocks <- row_blocks(plan, forest, length(cluster))
  waves <- split(blocks, (seq_along(blocks) - 1L) %/% length(cluster))
  parts <- unlist(lapply(unname(waves), function(wave) {
    tasks <- lapply(wave, function(block) {
      own <- list(
        recipe = plan$recipe, rounds = plan$rounds, to_host = TRUE, missing = plan$missing,
        input = input_rows(plan$input, block)
      )
      given$margins <- margins[block[1L] + seq_len(block[2L]), ]
      list(token, own, data_rows(data, plan$input, block), given, devices)
    })
    ask_workers(cluster, "worker_predict", tasks)
  }), recursive = FALSE)
  result <- do.call(rbind, Map(function(part, block) matrix(part, block[2L]), parts, blocks))
  dim(result) <- NULL
  if (!plan$to_host) {
    return(gpu_array(result, device = if (is_resident(newdata)) gpu_device(newdata)))
  }
  attr(result, "gpu_fallback") <- joint_route(parts)
  result
}

#' @inheritParams predict_on_cluster
#' @param workers Whole number.
#' @return A list of pairs: how many rows come before a block, and how many it has.
#' @noRd
row_blocks <- function(plan, forest, workers) {
  input <- plan$input
  values <- if (is.null(input$starts)) {
    input$rows * as.double(forest$model$features)
  } else {
    length(input$data)
  }
  values <- max(values, prod(plan$shape[["dim"]]))
  count <- max(min(workers * ceiling(values / workers / block_values + 1e-9), input$rows), 1)
  ends <- round(seq_len(count) * (input$rows / count))
  Map(c, c(0, ends[-count]), diff(c(0, ends)))
}

#' @param input A `forest_input()`.
#' @param block One of `row_blocks()`.
#' @return A `forest_input()` of those rows.
#' @noRd
input_rows <- function(input, block) {
  rows <- block[1L] + seq_len(block[2L])
  if (!is.null(input$replaced)) {
    input$replaced <- lapply(input$replaced, .subset, rows)
  } else if (!is.null(input$starts)) {
    kept <- input$stored_rows >= block[1L] & input$stored_rows < sum(block)
    input$starts <- c(0L, cumsum(kept))[input$starts + 1L]
    input$stored_rows <- as.integer(input$stored_rows[kept] - block[1L])
    input$data <- input$data[kept]
  }
  input$rows <- block[2L]
  input
}

#' @inheritParams input_rows
#' @param data A data frame, matrix or vector, or `NULL` if `input` has the values.
#' @noRd
data_rows <- function(data, input, block) {
  rows <- block[1L] + seq_len(block[2L])
  if (is.data.frame(data)) {
    columns <- vector("list", length(data))
    sent <- input$used[vapply(input$replaced, is.null, TRUE)]
    replace(columns, sent, lapply(.subset(data, sent), function(x) .subset(gpu_read(x), rows)))
  } else if (length(dim(data)) == 2L) {
    unname(data[rows, , drop = FALSE])
  } else if (input$rows > 1) {
    data[rows]
  } else {
    data
  }
}

#' Call one of this package's functions in each of the first workers
#' @inheritParams predict_on_cluster
#' @param name String.
#' @param tasks List with a list of arguments for each worker.
#' @return A list of their values. A worker's error or warning is raised here.
#' @noRd
ask_workers <- function(cluster, name, tasks) {
  cluster_state$requests <- cluster_state$requests + 1
  ticket <- cluster_state$requests
  # It must run where gpuarray is not loaded yet, or not installed.
  run <- answer_request
  environment(run) <- baseenv()
  lost <- function(cause) {
    abort(
      "cluster", "a worker of `cluster` did not answer (", cause,
      "); it may have died, so make a new cluster"
    )
  }
  refuse_lost_daemons(cluster, lost)
  replies <- tryCatch(
    parallel::clusterApply(cluster, tasks, run, name, ticket),
    error = function(error) lost(conditionMessage(error))
  )
  lapply(replies, function(reply) {
    # After an interrupt or a failure, a socket still holds the answer to the request before.
    if (!is.list(reply) || !identical(reply$ticket, ticket)) {
      lost("its reply was missing, or to an earlier request")
    }
    lapply(reply$warnings, warning)
    if (inherits(reply$value, "gpuarray_error")) {
      stop(reply$value)
    }
    if (inherits(reply$value, "error")) {
      abort("cluster", "a worker of `cluster` failed: ", conditionMessage(reply$value))
    }
    reply$value
  })
}

#' mirai waits for ever for a daemon that has gone, in case it comes back
#' @inheritParams predict_on_cluster
#' @param lost Function of a cause, which raises the error.
#' @noRd
refuse_lost_daemons <- function(cluster, lost) {
  if (inherits(cluster, "miraiCluster")) {
    connected <- mirai::status(cluster)$connections
    if (connected < length(cluster)) {
      lost(paste(connected, "of", length(cluster), "are connected"))
    }
  }
}

# ---- In a worker ----

#' @param arguments List.
#' @param name String.
#' @param ticket Number.
#' @noRd
answer_request <- function(arguments, name, ticket) {
  warnings <- list()
  value <- withCallingHandlers(
    tryCatch(do.call(get(name, asNamespace("gpuarray")), arguments), error = identity),
    gpuarray_warning = function(warning) warnings <<- c(warnings, list(warning))
  )
  list(ticket = ticket, value = value, warnings = warnings)
}

#' @param token String.
#' @noRd
worker_has_forest <- function(token) {
  token %in% names(cluster_state$forests)
}

#' @inheritParams worker_has_forest
#' @param forest A `gpu_forest`, or `NULL` if the worker has it.
#' @noRd
worker_keep_forest <- function(token, forest) {
  kept <- cluster_state$forests
  newest <- stats::setNames(list(forest %||% kept[[token]]), token)
  cluster_state$forests <- utils::tail(c(kept[names(kept) != token], newest), forests_kept)
  NULL
}

#' @inheritParams worker_has_forest
#' @inheritParams predict_on_cluster
#' @noRd
worker_predict <- function(token, plan, newdata, given, devices) {
  .Call(C_predict, cluster_state$forests[[token]], plan, newdata, given, device_names(devices))
}
