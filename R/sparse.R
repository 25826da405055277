#' Sparse matrices
#'
#' `gpu_sparse()` puts a sparse matrix on the device, to multiply with dense vectors and matrices.
#' It is never made dense unless you ask with `as.matrix()`.
#'
#' * `%*%`, `crossprod()` and `tcrossprod()` with a dense operand, on either side, give a GPUArray.
#'   They run on the CPU's threads or on cuSPARSE, and repeat bit for bit. As in Matrix, an element
#'   that is not stored counts as zero even beside NA. They have [gradients][gpu_gradient].
#' * `rowSums()`, `colSums()`, `rowMeans()` and `colMeans()` give a GPUArray, and `sum()` a number.
#' * `t()`, `-`, and `*` or `/` by finite numbers give a sparse matrix. A vector is recycled down
#'   the columns, as in base R, so one with an element for each row scales the rows.
#' * `[`, and a product of two sparse matrices, are left to Matrix and show as a `host_read`.
#' * [gpu_read()] gives a `dgCMatrix`, for anything else. [saveRDS()] keeps it, as it does an array.
#'
#' A sparse matrix of Matrix's own takes the same path whenever the other operand of a product is a
#' GPUArray. The last few such matrices are kept on the device for a minute after their last use.
#' `gpu_sparse()` keeps one there for as long as you hold it, and can choose its dtype.
#'
#' @param x A sparse matrix from the Matrix package, a plain matrix, or a `GPUSparse`.
#' @param dtype `NULL`, `"f64"` or `"f32"`. `NULL` is f64, or what a `GPUSparse` has already.
#' @param device As for [gpu_array()].
#' @return An object of class `GPUSparse`.
#' @examplesIf requireNamespace("Matrix", quietly = TRUE)
#' design <- gpu_sparse(Matrix::sparse.model.matrix(~ feed, chickwts))
#' design
#' crossprod(design, chickwts$weight) / colSums(design)
#' @export
gpu_sparse <- function(x, dtype = NULL, device = NULL) {
  if (!is.null(dtype) && !isTRUE(dtype %in% c("f64", "f32"))) {
    abort("dtype", "`dtype` is ", describe(dtype), "; a sparse matrix is \"f64\" or \"f32\"")
  }
  if (!is_gpu_sparse(x)) {
    x <- from_matrix_package(x)
  }
  sparse_lines(x)
  values <- gpu_array(x$values, dtype, device)
  x$starts <- gpu_array(x$starts, device = device)
  x$indices <- gpu_array(x$indices, device = device)
  x$pattern <- new_notes()
  with_sparse_values(x, values)
}

# A GPUSparse is a list, in the stored form that docs/saving.md describes. What is worked out from
# it goes in notes, which are not saved: those of its `pattern`, which scaled copies share, and its
# own.

sparse_format <- 1L

new_notes <- function() {
  .Call(C_new_handle, "notes")
}

#' @param x Any object.
#' @noRd
is_gpu_sparse <- function(x) {
  inherits(x, "GPUSparse")
}

#' @param x Any object.
#' @return A GPUSparse whose vectors are still Matrix's own.
#' @noRd
from_matrix_package <- function(x) {
  x <- gpu_read(x)
  if (!(isS4(x) && inherits(x, "Matrix")) && !(is_operand(x) && is.matrix(x))) {
    abort("type", "`x` is ", describe(x), "; it must be a matrix, as Matrix::sparseMatrix() gives")
  }
  need_matrix_package()
  if (class(x)[1L] != "dgCMatrix") {
    x <- methods::as(methods::as(methods::as(x, "CsparseMatrix"), "generalMatrix"), "dMatrix")
  }
  structure(class = "GPUSparse", list(
    format = sparse_format, dim = x@Dim, dimnames = x@Dimnames, turned = FALSE,
    starts = x@p, indices = x@i, values = x@x, pattern = new_notes(), notes = new_notes()
  ))
}

need_matrix_package <- function() {
  if (!requireNamespace("Matrix", quietly = TRUE)) {
    abort("unsupported", "this needs the Matrix package; install it")
  }
}

#' @param x A GPUSparse.
#' @param values A GPUArray: one for each entry.
#' @noRd
with_sparse_values <- function(x, values) {
  x$values <- reshaped(values)
  x$notes <- new_notes()
  x
}

#' The starts and indices, which are checked once, since a product trusts them
#' @param x A GPUSparse.
#' @return A list of the two.
#' @noRd
sparse_lines <- function(x) {
  notes <- .Call(C_notes_of, x$pattern)
  outline <- list(x$format, x$dim, length(x$values), is.double(x$values))
  if (!identical(notes$checked, outline)) {
    check_format(x, "sparse matrix", sparse_format)
    if (is.null(notes) || is.null(.Call(C_notes_of, x$notes)) || !is_sound_sparse(x)) {
      abort("format", "this sparse matrix is damaged: its entries do not fit its shape")
    }
    rm(list = names(notes), envir = notes)
    notes$lines <- lapply(list(x$starts, x$indices), reshaped)
    notes$checked <- outline
  }
  notes$lines
}

#' @param x A GPUSparse.
#' @return Logical scalar.
#' @noRd
is_sound_sparse <- function(x) {
  entries <- length(x$values)
  has_parts <- all(
    is.integer(x$dim), length(x$dim) == 2L, are_counts(x$dim), is_flag(x$turned),
    is.double(x$values), is.integer(x$starts), is.integer(x$indices), length(x$indices) == entries
  )
  if (!has_parts || length(x$starts) != x$dim[2L] + 1) {
    return(FALSE)
  }
  starts <- gpu_read(x$starts)
  isTRUE(!is.unsorted(starts) && starts[1L] == 0L && starts[length(starts)] == entries) &&
    (entries == 0L || isTRUE(min(x$indices) >= 0L && max(x$indices) < x$dim[1L]))
}

#' @param x A GPUSparse with entries.
#' @param array A GPUArray, for its device if the matrix has none.
#' @return A list of i32 GPUArrays: the row and the column of each entry, as it is stored.
#' @noRd
sparse_places <- function(x, array = x$values) {
  lines <- sparse_lines(x)
  rows <- placed_beside(lines[[2L]], array) + 1L
  list(rows, .Call(C_locate, lines[[1L]], counting_beside(length(rows), rows) - 1L))
}

#' @param x A GPUSparse.
#' @param name String: the function that needs it, if that is to show as a `host_read`.
#' @return A dgCMatrix.
#' @noRd
read_sparse <- function(x, name = NULL) {
  lines <- sparse_lines(x)
  need_matrix_package()
  stored <- methods::new("dgCMatrix",
    Dim = x$dim, Dimnames = x$dimnames, p = gpu_read(lines[[1L]]), i = gpu_read(lines[[2L]]),
    x = if (is.null(name)) gpu_read(x$values) else host_value(x$values, name)
  )
  if (x$turned) Matrix::t(stored) else stored
}

#' @param value What Matrix gave.
#' @param like A GPUSparse.
#' @return It on that device if it is sparse, and plain otherwise.
#' @noRd
sparse_beside <- function(value, like) {
  if (!inherits(value, "sparseMatrix")) {
    return(if (inherits(value, "Matrix")) as.matrix(value) else value)
  }
  gpu_sparse(value, gpu_dtype(like$values), if (is_resident(like$values)) gpu_device(like$values))
}

# ---- Methods ----

#' @export
dim.GPUSparse <- function(x) {
  x <- unclass(x)
  if (isTRUE(x$turned)) x$dim[2:1] else x$dim
}

#' @export
dimnames.GPUSparse <- function(x) {
  x <- unclass(x)
  if (any(lengths(x$dimnames) > 0L)) if (x$turned) rev(x$dimnames) else x$dimnames
}

#' @export
`dimnames<-.GPUSparse` <- function(x, value) {
  value <- lapply(value %||% list(NULL, NULL), function(names) if (length(names)) paste(names))
  if (length(value) != 2L || !all(lengths(value) == 0L | lengths(value) == dim(x))) {
    abort("shape", "`value` must be a list of names for the ", extents_text(dim(x)), " matrix")
  }
  x$dimnames <- if (x$turned) rev(value) else value
  x
}

#' @export
length.GPUSparse <- function(x) {
  size <- prod(x$dim)
  if (is_count(size)) as.integer(size) else size
}

#' @export
t.GPUSparse <- function(x) {
  x$turned <- !x$turned
  x
}

#' @export
as.matrix.GPUSparse <- function(x, ...) {
  as.matrix(read_sparse(x))
}

#' @export
`[.GPUSparse` <- function(x, ...) {
  sparse_beside(on_host("[", `[`, read_sparse(x, "["), ...), x)
}

#' @export
mean.GPUSparse <- function(x, ...) {
  if (...length() > 0L) refuse_sparse("mean", " with other arguments") else sum(x) / length(x)
}

#' @export
anyNA.GPUSparse <- function(x, recursive = FALSE) {
  anyNA(x$values)
}

# These would take it for the list that it is stored in.
register_sparse_refusals <- function() {
  generics <- c("[<-", "[[", "as.double", "as.list", "as.vector", "c", "cbind", "is.na", "rbind")
  lapply(generics, function(name) {
    registerS3method(name, "GPUSparse", function(...) refuse_sparse(name), baseenv())
  })
}

#' @export
print.GPUSparse <- function(x, ...) {
  sparse_lines(x)
  cat(
    "<GPUSparse ", extents_text(dim(x)), ", ", gpu_dtype(x), " on ", gpu_device(x), ", with ",
    format(length(x$values), big.mark = ","), " stored>\n",
    sep = ""
  )
  invisible(x)
}

#' @importFrom utils str
#' @export
str.GPUSparse <- function(object, ...) {
  print(object)
}

#' @param name String: a function.
#' @param ... Text: why.
#' @noRd
refuse_sparse <- function(name, ...) {
  abort(
    "unsupported", "`", name, "` does not take a GPUSparse", ..., "; give it gpu_read() of the ",
    "matrix, which is Matrix's, or as.matrix() if you want it dense"
  )
}

#' @export
Math.GPUSparse <- function(x, ...) {
  keeps_zero <- c("abs", "sign", "sqrt", "expm1", "log1p", "sin", "tanh", "round", "trunc")
  if (!.Generic %in% keeps_zero) {
    refuse_sparse(.Generic)
  }
  with_sparse_values(x, get(.Generic)(x$values, ...))
}

#' @export
Summary.GPUSparse <- function(x, ..., na.rm = FALSE) { # nolint: object_name_linter.
  get(.Generic)(x$values, if (length(x$values) < length(x)) 0, ..., na.rm = na.rm)
}

#' The class shares the arrays' method, or R would use neither for a sparse matrix and an array
#' @rawNamespace S3method(Ops, GPUSparse, Ops.GPUArray)
#' @param name String: an operator.
#' @param e1,e2 Its operands, of which one is a GPUSparse.
#' @noRd
sparse_operation <- function(name, e1, e2) {
  if (missing(e2)) {
    return(if (name == "!") refuse_sparse(name) else with_sparse_values(e1, get(name)(e1$values)))
  }
  x <- if (is_gpu_sparse(e1)) e1 else e2
  by <- if (is_gpu_sparse(e1)) e2 else e1
  is_scaling <- name == "*" || (name %in% c("/", "^") && is_gpu_sparse(e1))
  if (!is_scaling || !has_elements(by)) {
    refuse_sparse(name, ", except to scale it by numbers")
  }
  keeps_zero <- all_finite(by) && switch(name, "/" = all(by != 0), "^" = all(by > 0), TRUE)
  if (!keeps_zero) {
    refuse_sparse(name, " with these numbers, which would leave no zeros")
  }
  with_sparse_values(x, get(name)(x$values, at_entries(by, x)))
}

#' @param by Numbers, as a vector to recycle or a matrix of the same shape.
#' @param x A GPUSparse.
#' @return Those that meet its entries.
#' @noRd
at_entries <- function(by, x) {
  fits <- if (length(dim(by)) > 1L) identical(dim(by), dim(x)) else length(x) %% length(by) == 0
  if (!fits && length(by) > 1L) {
    abort(
      "shape", "non-conformable arrays: the sparse matrix is ", extents_text(dim(x)),
      " and the numbers are ", if (is.null(dim(by))) "of ", shape_text(by)
    )
  }
  if (length(by) == 1L || length(x$values) == 0L) {
    return(reshaped(by[1L]))
  }
  places <- sparse_places(x)[if (x$turned) 2:1 else 1:2]
  offsets <- places[[1L]] - 1L
  if (nrow(x) %% length(by) != 0L) {
    offsets <- offsets + as.double(nrow(x)) * (places[[2L]] - 1L)
  }
  reshaped(placed_beside(by, x$values))[offsets %% length(by) + 1L]
}

#' @param name String: `"rowSums"`, `"colSums"`, `"rowMeans"` or `"colMeans"`.
#' @param x A GPUSparse.
#' @param skips `na.rm`.
#' @noRd
sparse_totals <- function(name, x, skips) {
  if (!is_flag(skips)) {
    abort("argument", "invalid 'na.rm' argument")
  }
  x <- if (startsWith(name, "col")) t(x) else x
  ones <- gpu_cast(strided(placed_beside(1, x$values), name, 1, 1, length = ncol(x)), gpu_dtype(x))
  totals <- function(x) reshaped(sparse_times(x, reshaped(ones, dim = c(ncol(x), 1L))))
  counts <- ncol(x)
  if (skips && anyNA(x$values)) {
    counts <- counts - totals(with_sparse_values(x, gpu_cast(is.na(x$values), gpu_dtype(x))))
    x <- with_sparse_values(x, ifelse(is.na(x$values), 0, x$values))
  }
  reshaped(if (endsWith(name, "Sums")) totals(x) else totals(x) / counts, names = rownames(x))
}
