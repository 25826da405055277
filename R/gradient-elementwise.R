# Rules for elementwise steps. The slopes are in the table of primitives, and for distributions in
# R/gradient-families.R. R/gradient-backward.R says what a rule is.

#' @param code An expression for a slope.
#' @return A number, or a function of the operands, the value and the step.
#' @noRd
slope_function <- function(code) {
  if (length(all.vars(code)) == 0L) {
    return(eval(code))
  }
  as.function(base::c(formals(function(x, y, z, v, step) NULL), code), topenv())
}

made_slopes <- new.env(parent = emptyenv())

#' @return By number of operands, an environment with each primitive's list of slopes.
#' @noRd
slope_table <- function() {
  if (is.null(made_slopes$table)) {
    table <- list2DF(.Call(C_primitives))
    table <- table[!table$derivative %in% c("none", "family"), ]
    slopes <- lapply(table$derivative, function(text) lapply(str2expression(text), slope_function))
    names(slopes) <- table$name
    made_slopes$table <- lapply(split(slopes, table$operands), list2env, parent = emptyenv())
  }
  made_slopes$table
}

back_primitive <- function(g, step, wanted) {
  elementwise_parts(g, step, wanted, slope_table()[[length(wanted)]][[step$arguments[[1L]]]])
}

#' @param g,step,wanted As for any rule.
#' @param slopes A list of `slope_function()`s.
#' @noRd
elementwise_parts <- function(g, step, wanted, slopes) {
  sizes <- step$sizes
  last <- length(sizes)
  size <- sizes[last]
  is_regular <- all(sizes == size | sizes == 1)
  kept <- if (is_regular && step$light[last]) step$operands else aligned_operands(step)
  parts <- vector("list", last - 1L)
  for (i in seq_along(parts)[wanted]) {
    slope <- slopes[[i]]
    if (is.function(slope)) {
      slope <- slope(kept[[1L]], kept[[2L]], kept[[3L]], step$value, step)
    }
    part <- carry(g, slope)
    parts[[i]] <- if (sizes[i] == size) {
      part
    } else if (is_broadcast(step, i)) {
      summed_along(part, step$dims[[i]], step$dims[[last]], step)
    } else {
      folded(part, size, sizes[i], step)
    }
  }
  parts
}

#' Only the operators broadcast. Functions recycle, whatever the shapes.
#' @inheritParams on_device
#' @param i Integer: which operand.
#' @noRd
is_broadcast <- function(step, i) {
  step$sizes[i] > 1 && !is.null(step$dims[[i]]) &&
    step$arguments[[1L]] %in% c("+", "-", "*", "/", "^", "%%", "%/%")
}

#' Each with one element or as many as the value. Large ones are arrays, so that a slope fuses.
#' @inheritParams on_device
#' @noRd
aligned_operands <- function(step) {
  last <- length(step$sizes)
  Map(step$operands, seq_len(last - 1L), f = function(x, i) {
    if (length(x) <= 1L) {
      return(x)
    }
    if (is_broadcast(step, i)) {
      x <- broadcast_along(x, step$dims[[i]], step$dims[[last]], step)
    }
    x <- stretched(x, step$sizes[last], step)
    if (step$light[last]) x else on_device(x, step)
  })
}

# ---- Functions that the slopes call ----

#' @param x,y The operands of `^`.
#' @noRd
power_slope <- function(x, y) {
  if (identical(y, 2) || identical(y, 2L)) 2 * x else carry(y, x^(y - 1))
}

#' A primitive that base R lacks
#' @param name String.
#' @param x,y GPUArrays or plain numbers.
#' @noRd
own_primitive <- function(name, x, y) {
  if (is.object(x) || is.object(y)) {
    return(.Call(C_binary, name, x, y))
  }
  .Call(C_bare, .Call(C_binary, name, gpu_array(x, device = "cpu"), y), TRUE)
}

polygamma <- function(x, order) {
  own_primitive("polygamma", x, order)
}

# `digamma(x + rise) - digamma(x)`, with all its digits.
digamma_rise <- function(x, rise) {
  own_primitive("digamma_rise", x, rise)
}
