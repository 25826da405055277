#' Base R's functions, on the device
#'
#' Base R has no method, or none for every argument, to give some of its functions, so attaching
#' gpuarray masks them. Given a GPUArray, a mask gives base R's results, names and errors in one of
#' three ways:
#'
#' * Most run on the array's device: `matrix()`, `rowSums()`, `cor()`, `solve()`, `order()`,
#'   `table()`, `match()`, the [distributions] and others. Arguments that the device version does
#'   not handle go to base R.
#' * `lm()`, `glm()`, their fitting functions, `kmeans()`, `mahalanobis()`, `cov.wt()`, `cov2cor()`,
#'   `mad()`, `IQR()` and `p.adjust()` are R's own code, run as [gpu_function()] would run it. So
#'   are the methods of `prcomp()` and `weighted.mean()`.
#' * Those that would refuse an array, be slow on one, or mislabel their result, such as `rle()`,
#'   `split()` and `ts()`, download it once and leave the work to base R.
#'
#' Work that is left to base R shows in [gpu_trace()] as a `host_read`. Code in other packages calls
#' the originals, unless it runs under [gpu_function()].
#'
#' Results that are arrays stay on the device. One number (`sd()`, `norm()`, `det()`), quantiles,
#' positions (`which()`, `order()`, `match()`), tables and fits come back as plain R values.
#'
#' @section Fits:
#' [stats::lm()] and [stats::glm()] use the device when any variable of the model is an array.
#' `data.frame()` reads arrays, so give the variables in a list or leave them in your workspace. The
#' fit is R's ordinary object. [stats::kmeans()] uses the device for `algorithm = "Lloyd"`.
#'
#' @section Margins and groups:
#' [base::apply()], [base::tapply()] and [stats::ave()] run the usual summaries over all margins or
#' groups at once, `median()`, `quantile()` and `mad()` among them. `apply()` also runs `sort()`,
#' `rank()`, `order()` and the cumulative functions. So does a function of your own that is made of
#' those and of arithmetic, such as `function(v) sd(v) / mean(v)`. Any other runs on plain data,
#' after one download.
#'
#' @section Plain values:
#' A mask has its original's arguments. Given no GPUArray it runs the original's own code, for about
#' a microsecond more. If a package that was attached earlier has a function of the same name,
#' gpuarray leaves that name alone; `gpuarray::var()` and the like still reach the device. The order
#' of attaching Matrix does not matter.
#'
#' @return As in base R, with GPUArrays for arrays.
#' @examples
#' x <- gpu_array(as.matrix(USArrests))
#' cor(x)
#' head(sweep(x, 2, colMeans(x)), 3)
#' eigen(cov(x))$values
#' head(mahalanobis(x, colMeans(x), cov(x)))
#' apply(x, 2, function(v) sd(v) / mean(v))
#' tapply(x[, "Murder"], state.region, median)
#' summary(gpu_trace(lm(x[, 1] ~ x[, -1])))
#' @name masks
#' @eval paste("@aliases", paste(gpuarray:::masked_names(), collapse = " "))
#' @evalNamespace gpuarray:::mask_exports()
NULL

#' Every name that is masked in some version of R
#' @return A character vector.
#' @noRd
masked_names <- function() {
  sort(c(names(mask_table()), names(primitive_masks)), method = "radix")
}

#' The lines of NAMESPACE for the masks
#' @return A character vector.
#' @noRd
mask_exports <- function() {
  lines <- sprintf("export(\"%s\")", masked_names())
  dated <- match(names(mask_versions), masked_names())
  lines[dated] <- paste0("if (", vapply(mask_versions, deparse1, ""), ") ", lines[dated])
  lines
}

#' @param name String.
#' @return Logical scalar: whether this version of R needs that mask.
#' @noRd
is_mask_needed <- function(name) {
  eval(mask_versions[[name]] %||% TRUE)
}

only_dots <- formals(function(...) NULL)

# A mask hands its arguments to a method for this class, as they are: unevaluated or missing.
masked_token <- structure(list(), class = "masked")

#' @param symbol A name.
#' @return A call that tests whether it is an array. Its first step settles the usual case.
#' @noRd
array_test <- function(symbol) {
  bquote(is.object(.(symbol)) && inherits(.(symbol), "GPUArray"))
}

#' The test of whether a call needs the method for arrays
#' @param row A row of `mask_table()`.
#' @return A call.
#' @noRd
mask_test <- function(row) {
  tests <- lapply(row$operands, function(operand) {
    symbol <- as.name(operand)
    if (operand == "...") {
      return(bquote(.Call(.gpuarray$C_holds_array, list(...), .(row$depth + 1L))))
    }
    found <- array_test(symbol)
    if (row$depth != 0L) {
      found <- bquote(.Call(.gpuarray$C_holds_array, .(symbol), .(row$depth)))
    }
    if (row$shared) {
      found <- bquote(.(found) || (is.object(.(symbol)) && .gpuarray$is_for_matrix(.(symbol))))
    }
    bquote(!missing(.(symbol)) && .(found))
  })
  Reduce(function(a, b) call("||", a, b), base::c(tests, row$also))
}

#' A function that is `original` unless `test` holds
#'
#' It then runs the original's body in its own frame, so that missing arguments, `substitute()`,
#' the caller's frame and the call that a condition shows are all as they were without it.
#' @param original A closure.
#' @param test,otherwise Calls, to evaluate in the frame. `.gpuarray` is the namespace there.
#' @param reference A call or name that gives the original there.
#' @return A closure.
#' @noRd
guarded <- function(original, test, otherwise, reference) {
  home <- new.env(parent = environment(original))
  # A namespace is saved by name, so a function that is sent to a worker still finds the C code.
  home$.gpuarray <- topenv()
  resume <- bquote(.External2(.gpuarray$C_resume, .(reference)))
  # UseMethod() must be called by the function itself.
  code <- call("if", test, otherwise, if (is_generic(original)) body(original) else resume)
  as.function(base::c(formals(original), code), home)
}

#' @param fn A function.
#' @return Logical scalar: whether it is an S3 generic.
#' @noRd
is_generic <- function(fn) {
  "UseMethod" %in% all.names(body(fn))
}

#' @param name String.
#' @param row Its row of `mask_table()`.
#' @return The mask.
#' @noRd
new_mask <- function(name, row) {
  original <- getExportedValue(row$package, name)
  stopifnot(!name %in% names(formals(original)))
  if (is.null(row$operands)) {
    return(formula_mask(name, original))
  }
  # Without the brackets R's tools take the mask for a generic, and which.max() for its method.
  dispatch <- bquote((UseMethod(.(name), .gpuarray$masked_token)))
  guarded(original, mask_test(row), dispatch, as.name(name))
}

#' @param namespace The package's namespace.
#' @noRd
define_masks <- function(namespace) {
  rows <- mask_table()
  rows <- rows[vapply(names(rows), is_mask_needed, NA)]
  masks <- base::c(Map(new_mask, names(rows), rows), primitive_masks)
  masks <- masks[vapply(names(masks), is_mask_needed, NA)]
  list2env(base::c(masks, list(mask_rows = rows, masks_made_for = R.version.string)), namespace)
}

#' @inheritParams new_mask
#' @return The function that a mask calls when it is given an array.
#' @noRd
masked_method <- function(name, row) {
  method <- row$method(name, getExportedValue(row$package, name))
  if (row$shared) shared_with_matrix(name, method) else method
}

# Each method is made when it is first needed.
register_masked_methods <- function() {
  Map(names(mask_rows), mask_rows, f = function(name, row) {
    table <- asNamespace(row$package)[[".__S3MethodsTable__."]]
    delayedAssign(paste0(name, ".masked"), masked_method(name, row), assign.env = table)
  })
}

#' @param name String: a mask.
#' @return The function that it masks.
#' @noRd
original_of <- function(name) {
  package <- mask_rows[[name]]$package %||% if (name %in% signal_names) "stats"
  getExportedValue(package %||% "base", name)
}

#' Take away each mask whose name an attached package has already given another meaning
#' @param attached The package's environment on the search path.
#' @noRd
yield_to_earlier_packages <- function(attached) {
  for (name in intersect(masked_names(), names(attached))) {
    earlier <- get0(name, parent.env(attached), mode = "function")
    if (!is.null(earlier) && !identical(earlier, original_of(name)) && !is_mask(earlier, name)) {
      rm(list = name, envir = attached)
    }
  }
}

#' @param fn A function.
#' @param name String.
#' @return Logical scalar: whether it is our mask of that name.
#' @noRd
is_mask <- function(fn, name) {
  identical(fn, get0(name, topenv(), inherits = FALSE))
}
