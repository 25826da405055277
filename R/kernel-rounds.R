# The index loop, whose rounds become the elements of one pass. A `loop` is as for kernel_for(),
# with its `variables`, which are two for nested loops, and what plan_index_loop() found.

# Names that no variable of the user's can have.
element_name <- function(name) paste0(name, "[i]")
earlier_name <- function(name) paste0(name, "[earlier]")
extents_name <- "[extents]"

#' @param loop A list.
#' @param ranges List of values in a kernel, one for each variable.
#' @param frame The frame of the compiled function.
#' @noRd
kernel_index_loop <- function(loop, ranges, frame = parent.frame()) {
  ranges <- lapply(ranges, on_the_host)
  if (min(lengths(ranges)) == 0L) {
    return(NULL)
  }
  if (length(loop$written) > 0L) {
    run_rounds(loop, ranges, frame)
  } else if (!try_fused(loop, frame, run_rounds(loop, ranges, frame))) {
    # Its totals are of whole arrays, as in a power series.
    kernel_for(loop, ranges[[1L]], frame)
  }
  lasts <- lapply(ranges, function(range) range[[length(range)]])
  list2env(stats::setNames(lasts, loop$variables), frame)
  NULL
}

#' @param range Numeric vector with elements.
#' @param unit_steps Logical scalar.
#' @return Logical scalar: whether it is 1 to its length.
#' @noRd
counts_up <- function(range, unit_steps) {
  unit_steps && range[[1L]] == 1 && range[[length(range)]] == length(range)
}

#' The loop's variables for all its rounds at once, the first changing fastest
#' @param ranges List of numeric vectors with elements.
#' @inheritParams kernel_index_loop
#' @noRd
indices_over <- function(loop, ranges) {
  positions <- as_each(positions_to(prod(lengths(ranges))))
  if (length(ranges) == 1L && counts_up(ranges[[1L]], loop$unit_steps)) {
    return(list(positions))
  }
  rounds <- list(operate("-", positions, 1))
  if (length(ranges) == 2L) {
    across <- operate("floor", operate("/", rounds[[1L]], length(ranges[[1L]])))
    rounds <- list(operate("-", rounds[[1L]], operate("*", across, length(ranges[[1L]]))), across)
  }
  Map(along_range, ranges, loop$unit_steps, rounds)
}

#' @inheritParams indices_over
#' @inheritParams kernel_index_loop
#' @noRd
run_rounds <- function(loop, ranges, frame) {
  kept <- mget(c(names(loop$totals), loop$carried, character()), frame)
  if (!is.null(current_guard()) || any(vapply(kept, varies, NA))) {
    abort("kernel", "a loop over elements cannot be under a condition on an array")
  }
  covers <- all(unlist(Map(counts_up, ranges, loop$unit_steps)))
  indices <- indices_over(loop, ranges)
  list2env(stats::setNames(indices, loop$variables), frame)
  frame[[extents_name]] <- if (covers) as.double(lengths(ranges))
  step <- if (ranges[[1L]][[1L]] > ranges[[1L]][[length(ranges[[1L]])]]) -1 else 1
  lags <- vapply(loop$written, function(name) max(0, loop$distances[[name]] * -step), 0)
  begin_round <- function() {
    for (name in loop$written) {
      frame[[element_name(name)]] <- own_element(frame[[name]], indices, loop$shifts[[name]], frame)
      frame[[earlier_name(name)]] <- list(step = step)
    }
  }
  if (length(loop$distances) > 0L && !loop$unit_steps) {
    abort("kernel", "a loop that reads other elements of what it writes must be over a:b")
  }
  is_recurrence <- any(lags > 0) || length(loop$carried) > 0L
  if (is_recurrence && is_taped(loop, frame)) {
    return(run_one_by_one(loop, ranges[[1L]], step, lags, frame))
  }
  if (is_recurrence) {
    run_in_order(loop, ranges[[1L]], step, lags, begin_round, frame)
  } else {
    run_side_by_side(loop, prod(lengths(ranges)), begin_round, frame)
  }
  for (name in loop$written) {
    values <- frame[[element_name(name)]]
    frame[[name]] <- write_elements(frame[[name]], values, ranges, loop, loop$shifts[[name]])
  }
  TRUE
}

#' The element that each round writes, as it was before the loop
#' @param x A value in a kernel.
#' @param indices The result of `indices_over()`.
#' @param shift Whole number: how far it is after the loop's variable.
#' @inheritParams kernel_index_loop
#' @noRd
own_element <- function(x, indices, shift, frame) {
  if (length(indices) == 2L) {
    return(grid_element_of(x, indices[[1L]], indices[[2L]], frame[[extents_name]]))
  }
  element_of(x, if (shift == 0) indices[[1L]] else operate("+", indices[[1L]], shift))
}

# ---- Rounds that do not depend on each other ----

#' @param size Number of rounds.
#' @param begin_round A function of no arguments, which sets the variables of the written arrays.
#' @inheritParams kernel_index_loop
#' @noRd
run_side_by_side <- function(loop, size, begin_round, frame) {
  starts <- mget(as.character(names(loop$totals)), frame)
  begin_round()
  for (name in names(starts)) {
    frame[[name]] <- switch(loop$totals[[name]], "+" = 0L, "*" = 1L, starts[[name]])
  }
  eval(loop$body, frame)
  for (name in names(starts)) {
    frame[[name]] <- add_rounds(loop$totals[[name]], starts[[name]], frame[[name]], size)
  }
}

#' @param op String: `"+"`, `"*"`, `"min"` or `"max"`.
#' @param start The total before the loop.
#' @param rounds What each round made of it, starting afresh.
#' @param size Number of rounds.
#' @noRd
add_rounds <- function(op, start, rounds, size) {
  reduction <- switch(op, "+" = "sum", "*" = "prod", op)
  total <- summarise_deferred(spread(rounds, size), reduction, skips = FALSE)
  if (reduction == op) total else operate(op, start, total)
}

# ---- A recurrence ----

#' Each number that one round leaves for the next is a state: a variable, or one of the last few
#' elements written
#' @param range Numeric vector with elements.
#' @param step Number: 1 or -1.
#' @param lags Named numeric vector: for each array written, the most rounds back that it is read.
#' @inheritParams run_side_by_side
#' @noRd
run_in_order <- function(loop, range, step, lags, begin_round, frame) {
  numbers <- c(names(loop$totals), loop$carried)
  # An array has a state even if it is not read, which gives its elements.
  owners <- c(numbers, rep(element_name(loop$written), base::pmax(lags, 1)))
  places <- lapply(stats::setNames(nm = loop$written), function(name) {
    range[[1L]] + loop$shifts[[name]] - step * seq_len(max(lags[[name]], 1))
  })
  starts <- c(mget(as.character(numbers), frame), do.call(c, unname(Map(function(name, places) {
    x <- frame[[name]] <- settle(frame[[name]])
    lapply(base::pmax(places, 1), function(place) x[place])
  }, loop$written, places))))
  if (any(lengths(starts) != 1L)) {
    abort("kernel", "a loop over elements can carry only single numbers from round to round")
  }
  is_single <- owners %in% element_name(loop$written) & vapply(starts, gpu_dtype, "") == "f32"
  round <- function(values) {
    begin_round()
    list2env(stats::setNames(values[seq_along(numbers)], numbers), frame)
    for (name in loop$written) {
      last_read <- range[[length(range)]] + loop$shifts[[name]] - step * lags[[name]]
      frame[[earlier_name(name)]] <- list(
        step = step, values = values[owners == element_name(name)],
        may_be_low = min(places[[name]], last_read) < 1
      )
    }
    eval(loop$body, frame)
    # Each older element takes the place of the one after it.
    results <- mget(owners, frame)
    results[duplicated(owners)] <- values[which(duplicated(owners)) - 1L]
    wider <- Map(widened, starts, results, is_single)
    needs_wider <- !vapply(wider, is.null, NA)
    starts[needs_wider] <<- wider[needs_wider]
    if (!any(needs_wider)) results
  }
  finals <- NULL
  while (is.null(finals)) {
    states <- lapply(starts, function(start) {
      as_each(new_step("state", list(start), size = length(range), bound = TRUE))
    })
    finals <- record_loop(states, 1, round)
  }
  for (i in which(!duplicated(owners))) {
    keep_final(owners[i], finals[[i]], owners[i] %in% numbers, frame)
  }
}

#' The same rounds as separate steps, for a gradient
#' @inheritParams run_in_order
#' @noRd
run_one_by_one <- function(loop, range, step, lags, frame) {
  for (index in range) {
    frame[[loop$variable]] <- index
    for (name in loop$written) {
      place <- index + loop$shifts[[name]]
      earlier <- place - step * seq_len(lags[[name]])
      x <- frame[[name]] <- settle(frame[[name]])
      frame[[element_name(name)]] <- x[place]
      frame[[earlier_name(name)]] <- list(
        step = step, values = lapply(base::pmax(earlier, 1), function(place) x[place]),
        may_be_low = any(earlier < 1)
      )
    }
    eval(loop$body, frame)
    for (name in loop$written) {
      value <- frame[[element_name(name)]]
      place <- index + loop$shifts[[name]]
      frame[[name]] <- `[<-.GPUArray`(frame[[name]], place, value = settle(value))
    }
    list2env(lapply(snapshot(c(names(loop$totals), loop$carried), frame), settle), frame)
  }
  TRUE
}

#' A state keeps one dtype, which must hold what every round gives it
#' @param start,result Its first value, and its value after a round.
#' @param is_single Logical scalar: whether it is an element of an f32 array, which stays so.
#' @return `NULL` if it does, or else a first value to try again with.
#' @noRd
widened <- function(start, result, is_single) {
  if (!is_marked(result, "each") && length(result) != 1L) {
    abort("kernel", "one number is needed, and there are ", length(result))
  }
  either <- defer_recycled("ifelse", list(TRUE, start, result), 0L, length(result))
  stays_weak <- is_marked(either, "weak") || !is_marked(start, "weak")
  if (!is_single && (gpu_dtype(either) != gpu_dtype(start) || !stays_weak)) {
    defer_cast(spread(start, 1), gpu_dtype(either))
  }
}

#' Each state's values take a pass of their own, so a number's is made only if it is read
#' @param name String.
#' @param values The state's value after each round.
#' @param is_number Logical scalar.
#' @inheritParams kernel_index_loop
#' @noRd
keep_final <- function(name, values, is_number, frame) {
  force(values)
  if (is_number) {
    delayedAssign(name, settle(values)[length(values)], assign.env = frame)
  } else {
    frame[[name]] <- as_each(.Call(C_settle, values))
  }
}

# ---- Writing ----

#' `x[range + shift] <- values`, or `x[rows, columns] <- values`
#' @param x,values Values in a kernel.
#' @param shift Whole number.
#' @inheritParams indices_over
#' @noRd
write_elements <- function(x, values, ranges, loop, shift) {
  size <- prod(lengths(ranges))
  values <- spread(values, size)
  extents <- if (length(ranges) == 2L) dim(x) else length(x)
  covers <- all(unlist(Map(counts_up, ranges, loop$unit_steps)), shift == 0) &&
    identical(as.double(extents), as.double(lengths(ranges)))
  if (covers) {
    dtypes <- c(gpu_dtype(x), gpu_dtype(values))
    dtype <- if (dtypes[1L] == "f32") "f32" else widest_dtype(dtypes)
    values <- if (dtype == dtypes[2L]) values else defer_cast(values, dtype)
    return(.Call(C_with_attributes, values, x))
  }
  ends <- lapply(ranges, function(range) c(range[[1L]], range[[length(range)]]) + shift)
  if (min(unlist(ends)) < 1) {
    abort("subscript", "subscript out of bounds: a kernel's loop writes below position 1")
  }
  values <- .Call(C_settle, values)
  if (length(ranges) == 2L) {
    return(`[<-.GPUArray`(settle(x), ranges[[1L]], ranges[[2L]], value = values))
  }
  if (!loop$unit_steps) {
    return(`[<-.GPUArray`(settle(x), ranges[[1L]] + shift, value = values))
  }
  ends <- ends[[1L]]
  values <- if (ends[1L] > ends[2L]) rev(values) else values
  `[<-.GPUArray`(settle(x), min(ends):max(ends), value = values)
}
