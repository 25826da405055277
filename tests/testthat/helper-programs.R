# Whole random programs over a few variables. Every step is exact in IEEE arithmetic, so that base R
# must give the very same bits.

program_rows <- 40L
program_columns <- 30L

random_term <- function(depth) {
  variable <- function() as.name(sample(c("p", "q", "r", "s"), 1))
  if (depth == 0) {
    return(variable())
  }
  x <- random_term(depth - 1)
  y <- random_term(sample.int(depth, 1) - 1)
  forms <- expression(
    x + y, x - y, x * y / 8, x / (abs(y) + 1), -x, pmax(x, y), x * 0.5 + down, floor(x),
    x - max(y, na.rm = TRUE), x * (y > 0), sqrt(x), t(t(x) - across), x[program_rows:1, ],
    ifelse(x > y, x, 1)
  )
  do.call(substitute, list(sample(forms, 1)[[1]], list(x = x, y = y)))
}

random_step <- function() {
  names <- lapply(sample(c("p", "q", "r", "s"), 2), as.name)
  forms <- expression(
    v <- term, v <- term, v <- term, v <- w, v[-1, ] <- (term)[-program_rows, ],
    v[2:39, 2:29] <- w[1:38, 2:29] - v[3:40, 1:28] / 2, v[7] <- 3, v[which(w > 1)] <- 0,
    down <- (term)[, 2], kept <- c(kept, list(term)), kept <- c(kept, list(sum(term > 0, TRUE))),
    seen <- (term)[[5]], v <- overwrite(v, term), for (i in 1:40) v <- v * 0.5 + w, collect()
  )
  values <- list(v = names[[1]], w = names[[2]], term = random_term(sample(3, 1)))
  do.call(substitute, list(sample(forms, 1)[[1]], values))
}

# Gives every variable's last value, and the warnings of each step. `around` runs a step.
run_program <- function(steps, data, wrap, around = force) {
  frame <- list2env(c(lapply(data, wrap), list(kept = list())))
  frame$collect <- function() gc(full = FALSE)
  frame$overwrite <- function(x, value) {
    if (is.GPUArray(x) && is.GPUArray(value)) gpu_write(x + 0, value) else value
  }
  warnings <- character()
  for (i in seq_along(steps)) {
    withCallingHandlers(around(eval(steps[[i]], frame)), warning = function(warning) {
      warnings <<- c(warnings, paste(i, conditionMessage(warning)))
      invokeRestart("muffleWarning")
    })
  }
  values <- c(mget(names(data), frame), frame$kept)
  list(values = lapply(values, function(x) replace(gpu_read(x), is.na(gpu_read(x)), NA)), warnings)
}

random_program_data <- function() {
  cells <- function() matrix(rnorm(program_rows * program_columns), program_rows)
  list(
    p = cells(), q = cells(), r = cells(), s = replace(cells(), 11, NA),
    down = rnorm(program_rows), across = rnorm(program_columns)
  )
}

# The text of the program if its outcome is not base R's, and otherwise NULL.
program_problem <- function(length, around = force, runs = 1) {
  steps <- replicate(length, random_step())
  data <- random_program_data()
  want <- run_program(steps, data, identity)
  for (run in seq_len(runs)) {
    if (!identical(with_device_versions(run_program(steps, data, gpu_array, around)), want)) {
      return(paste(vapply(steps, deparse1, ""), collapse = "\n"))
    }
  }
  NULL
}
