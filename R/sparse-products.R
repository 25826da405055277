# Products of a sparse matrix and a dense one. R/sparse.R has the class.

# Putting the entries in order of their rows costs as much as some twenty products. So the CPU first
# makes this many from the columns, on one thread, in case the matrix is not used again.
products_by_column <- 4L

#' @param x A GPUSparse with entries.
#' @param array A GPUArray that it is to meet.
#' @return A list: its `lines` by row, and its `values` in that order.
#' @noRd
sparse_by_row <- function(x, array) {
  shared <- .Call(C_notes_of, x$pattern)
  own <- .Call(C_notes_of, x$notes)
  if (is.null(shared$by_row)) {
    places <- sparse_places(x, array)
    order <- .Call(C_sort, places[[1L]], FALSE, FALSE, TRUE)
    starts <- cumsum(c(0L, .Call(C_tabulate, places[[1L]], x$dim[1L])))
    shared$by_row <- list(lines = list(starts, places[[2L]][order] - 1L), order = order)
  }
  if (length(own$by_row) != length(x$values)) {
    own$by_row <- placed_beside(x$values, shared$by_row$order)[shared$by_row$order]
  }
  list(lines = shared$by_row$lines, values = own$by_row)
}

#' @param x A GPUSparse with entries.
#' @param dense A GPUArray.
#' @param columns Whole number: how many that has.
#' @return Logical scalar: whether to multiply from the columns as they are stored.
#' @noRd
multiplies_by_column <- function(x, dense, columns) {
  notes <- .Call(C_notes_of, x$notes)
  notes$products <- (notes$products %||% 0) + columns
  notes$products <= products_by_column && gpu_dtype(x$values) == "f64" && !is_on_gpu(x$values) &&
    !is_on_gpu(x$indices) && !is_on_gpu(dense)
}

#' @param x A GPUSparse.
#' @param dense A GPUArray matrix that conforms.
#' @return Their product, with no names.
#' @noRd
sparse_times <- function(x, dense) {
  # With the class, each `$` would look for a method.
  parts <- unclass(x)
  if (is_tracked(list(parts$values, dense))) {
    x <- with_untracked_values(x)
    values <- sparse_times(x, untracked(dense))
    return(record_step(values, "back_sparse_product", list(parts$values, dense), list(x)))
  }
  stored <- list(lines = sparse_lines(parts), values = parts$values)
  extents <- base::c(parts$dim[if (parts$turned) 2:1 else 1:2], attr(dense, "dim")[2L])
  needs_rows <- !parts$turned && length(parts$values) > 0L
  by_column <- needs_rows && multiplies_by_column(parts, dense, extents[3L])
  if (needs_rows && !by_column) {
    stored <- sparse_by_row(parts, dense)
  }
  values <- .Call(C_sparse_matmul, stored$values, dense, stored$lines, extents, by_column)
  reshaped(values, dim = extents[-2L])
}

#' @param x A GPUSparse.
#' @noRd
with_untracked_values <- function(x) {
  x$values <- untracked(x$values)
  x
}

back_sparse_product <- function(g, step, wanted) {
  x <- step$arguments[[1L]]
  if (length(x$values) == 0L || step$sizes[3L] == 0) {
    return(list())
  }
  # A second derivative needs the values as they were tracked.
  if (is_tracked(step$operands[[1L]])) {
    x$values <- step$operands[[1L]]
  }
  g <- with_extents(whole_gradient(g, step), step$dims[[3L]], step)
  parts <- list(NULL, if (wanted[2L]) sparse_times(t(x), g))
  if (wanted[1L]) {
    dense <- with_extents(on_device(flat(step$operands[[2L]]), step), step$dims[[2L]], step)
    places <- sparse_places(x, g)[if (x$turned) 2:1 else 1:2]
    terms <- carry(g[places[[1L]], , drop = FALSE], dense[places[[2L]], , drop = FALSE])
    parts[[1L]] <- rowSums(terms)
  }
  parts
}

# ---- The three products ----

#' @param x Any object.
#' @return Logical scalar: whether it is a sparse matrix of ours or of Matrix's.
#' @noRd
is_sparse <- function(x) {
  is.object(x) && (is_gpu_sparse(x) || (isS4(x) && inherits(x, "sparseMatrix")))
}

#' @param name String: the product, for messages.
#' @param x,y Its operands.
#' @param turns_x,turns_y Logical scalars: whether it transposes each.
#' @return `NULL` unless one of them is sparse and one is ours.
#' @noRd
sparse_product <- function(name, x, y, turns_x = FALSE, turns_y = FALSE) {
  operands <- list(x, y)
  sparse <- base::c(is_sparse(x), is_sparse(y))
  ours <- if (inherits(x, our_classes)) x else if (inherits(y, our_classes)) y
  if (!any(sparse) || is.null(ours)) {
    return(NULL)
  }
  if (all(sparse)) {
    read <- lapply(operands, function(x) if (is_gpu_sparse(x)) read_sparse(x, name) else x)
    turned <- Map(function(x, turns) if (turns) Matrix::t(x) else x, read, c(turns_x, turns_y))
    return(sparse_beside(with_error_class("shape", base::`%*%`(turned[[1L]], turned[[2L]])), ours))
  }
  dense <- if (sparse[1L]) y else x
  if (!is_operand(dense)) {
    if (is.GPUArray(ours)) {
      return(NULL)
    }
    dense <- if (isS4(dense)) as.matrix(dense) else dense
    dense <- real_numbers(dense, if (sparse[1L]) "y" else "x")
  }
  if (sparse[1L]) {
    return(sparse_by_dense(x, turns_x, dense, turns_y, operands))
  }
  t(sparse_by_dense(y, !turns_y, dense, !turns_x, operands))
}

#' @param x A sparse matrix.
#' @param dense Real numbers.
#' @param turns_x,turns_dense Logical scalars.
#' @param operands A list of the two as the user gave them.
#' @noRd
sparse_by_dense <- function(x, turns_x, dense, turns_dense, operands) {
  x <- if (is_gpu_sparse(x)) x else remembered_sparse(x, dense)
  sparse_lines(unclass(x))
  x <- if (turns_x) t.GPUSparse(x) else x
  depth <- dim.GPUSparse(x)[2L]
  dense <- placed_beside(dense, .subset2(x, "values"))
  if (!is.matrix(dense)) {
    # A vector is a column or a row, whichever conforms.
    size <- length(dense)
    dense <- reshaped(dense, dim = if (size == depth) base::c(size, 1L) else base::c(1L, size))
  } else if (turns_dense) {
    dense <- t(dense)
  }
  if (attr(dense, "dim")[1L] != depth) {
    shapes <- vapply(operands, shape_text, "")
    abort("shape", "non-conformable arguments: `x` is ", shapes[1L], " and `y` is ", shapes[2L])
  }
  values <- sparse_times(x, dense)
  if (is.null(dimnames.GPUSparse(x)[[1L]]) && is.null(attr(dense, "dimnames")[[2L]])) {
    return(values)
  }
  labels <- c(dimnames(x)[1L] %||% list(NULL), dimnames(dense)[2L] %||% list(NULL))
  reshaped(values, dim = dim(values), dimnames = labels)
}

# ---- Matrix's own matrices ----

# The newest `entries` come first. Holding a matrix keeps R from changing it in place.
remembered <- list2env(list(entries = list(), is_watched = FALSE), parent = emptyenv())
most_remembered <- 4L
seconds_remembered <- 60

#' Compiled code can change a matrix in place all the same, as lme4 does. Some values show that.
#' @param x A sparse matrix of Matrix's.
#' @noRd
sample_of_values <- function(x) {
  values <- attr(x, "x", exact = TRUE)
  values[seq.int(1, by = max(length(values) / 256, 1), length.out = min(length(values), 256))]
}

#' @param x A sparse matrix of Matrix's.
#' @param array A GPUArray.
#' @return It as a GPUSparse where that array is. On the CPU it shares Matrix's memory.
#' @noRd
remembered_sparse <- function(x, array) {
  key <- list(planned_device(array), sample_of_values(x), x)
  place <- Position(function(entry) identical(entry$key, key), remembered$entries, nomatch = 0L)
  sparse <- if (place > 0L) remembered$entries[[place]]$sparse else from_matrix_package(x)
  if (place == 0L && is_on_gpu(array)) {
    sparse <- gpu_sparse(sparse, device = key[[1L]])
  }
  others <- if (place > 0L) remembered$entries[-place] else remembered$entries
  entry <- list(key = key, sparse = sparse, used = as.double(Sys.time()))
  remembered$entries <- c(list(entry), others[seq_along(others) < most_remembered])
  if (!remembered$is_watched) {
    watch_remembered()
  }
  sparse
}

#' Forget the matrices that are not in use, at the next collection and at each until none is left
#' @noRd
watch_remembered <- function() {
  remembered$is_watched <- length(remembered$entries) > 0L
  if (remembered$is_watched) {
    reg.finalizer(new.env(), function(token) {
      since <- as.double(Sys.time()) - seconds_remembered
      remembered$entries <- Filter(function(entry) entry$used > since, remembered$entries)
      watch_remembered()
    })
  }
}
