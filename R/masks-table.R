# Every mask. R/masks.R makes the functions from these rows.

#' @param package String: where the original is.
#' @param operands Character vector: the arguments in which to look for an array.
#' @param method A function of the name and the original. It gives the function for arrays.
#' @param depth Integer: how many levels of lists to look through. -1 is all.
#' @param shared Logical scalar: whether Matrix has an S4 generic of this name.
#' @param also `NULL`, or a further test for an array, as a call.
#' @return A list.
#' @noRd
mask_row <- function(package, operands, method, depth = 0L, shared = FALSE, also = NULL) {
  list(
    package = package, operands = operands, method = method, depth = depth, shared = shared,
    also = also
  )
}

#' @return A named list of `mask_row()`s.
#' @noRd
mask_table <- function() {
  base::c(device_masks(), qr_masks(), fit_masks(), lent_masks(), host_masks(), distribution_masks())
}

# The masks that only some versions of R need.
mask_versions <- alist(
  "%*%" = getRversion() < "4.3.0",
  crossprod = getRversion() < "4.4.0",
  tcrossprod = getRversion() < "4.4.0",
  toeplitz2 = getRversion() >= "4.3.0"
)

# ---- Methods ----

#' @param device A device version: see `device_or_base()`.
#' @return A `method` for `mask_row()`.
#' @noRd
by_device <- function(device) {
  function(name, original) {
    function(...) device_or_base(name, device, original, ...)
  }
}

#' @param fn A function that answers for every argument.
#' @inherit by_device return
#' @noRd
by_function <- function(fn) {
  function(name, original) fn
}

#' @param name String.
#' @param original A function.
#' @noRd
by_lending <- function(name, original) {
  # Called by its own name, so that its errors show that.
  home <- list2env(stats::setNames(list(lent(original)), name), parent = environment())
  code <- bquote({
    answer <- small_answer(name, original, .External2(C_dots, FALSE))
    if (is.null(answer)) .(as.name(name))(...) else answer
  })
  as.function(base::c(only_dots, code), home)
}

#' Base R gives its result an argument's attributes, so ours are then put right
#' @inheritParams by_lending
#' @noRd
by_distribution <- function(name, original) {
  device <- distributions[[name]]
  function(...) {
    device(...) %||% with_error_class("argument", {
      labelled <- .Call(C_read_labelled, arguments_of(...), name)
      .Call(C_mark_host_read, .Call(C_call_with, name, original, labelled, topenv()))
    })
  }
}

#' @inheritParams by_lending
#' @noRd
by_reading <- function(name, original) {
  function(...) call_on_host(name, original, arguments_of(...), parent.frame())
}

#' For a function that loops over its dots. Arrays inside lists are there to be used whole.
#' @inheritParams by_lending
#' @noRd
by_reading_dots <- function(name, original) {
  function(...) {
    arguments <- lapply(arguments_of(...), host_value, name)
    .Call(C_call_with, name, original, arguments, parent.frame())
  }
}

# ---- Rows ----

device_masks <- function() {
  base <- function(operands, device, ...) mask_row("base", operands, by_device(device), ...)
  own <- function(package, operands, fn, ...) mask_row(package, operands, by_function(fn), ...)
  totals <- function(name) own("base", "x", margin_totals_of(name), shared = TRUE)
  # A branch that no element takes is not evaluated.
  yes <- bquote(!missing(yes) && .(array_test(quote(yes))))
  no <- bquote(!missing(no) && .(array_test(quote(no))))
  chooses_an_array <- bquote(
    switch(.Call(.gpuarray$C_branches_taken, test), FALSE, .(yes), .(no), .(yes) || .(no))
  )
  list(
    # Shape and selection
    matrix = base("data", device_matrix),
    array = base(c("data", "dim"), device_array),
    drop = own("base", "x", dropped, shared = TRUE),
    diag = base("x", device_diag, shared = TRUE),
    outer = own("base", c("X", "Y"), masked_outer),
    "%o%" = own("base", c("X", "Y"), masked_outer),
    "%x%" = own("base", c("X", "Y"), masked_kronecker),
    sweep = own("base", c("x", "STATS"), masked_sweep),
    apply = own("base", "X", masked_apply),
    ifelse = own("base", "test", device_ifelse, also = chooses_an_array),
    pmin = base("...", device_pmin),
    pmax = base("...", device_pmax),
    which = base("x", device_which, shared = TRUE),
    which.min = own("base", "x", function(x) extreme_position(x, "min")),
    which.max = own("base", "x", function(x) extreme_position(x, "max")),
    max.col = base("m", device_max_col),
    all.equal = own("base", c("target", "current"), all.equal.GPUArray, depth = -1L, shared = TRUE),

    # Statistics
    rowSums = totals("rowSums"),
    colSums = totals("colSums"),
    rowMeans = totals("rowMeans"),
    colMeans = totals("colMeans"),
    tabulate = base("bin", device_tabulate),
    order = base("...", device_order),
    rank = base("x", device_rank),
    var = own("stats", c("x", "y"), masked_var),
    sd = own("stats", "x", masked_sd),
    cov = own("stats", c("x", "y"), masked_comoment("cov", device_cov)),
    cor = own("stats", c("x", "y"), masked_comoment("cor", device_cor)),
    dist = own("stats", "x", masked_dist),
    fft = own("stats", "z", masked_fft),
    mvfft = own("stats", "z", masked_mvfft),

    # Groups
    tapply = own("base", c("X", "INDEX"), masked_tapply, depth = 1L),
    ave = own("stats", c("x", "..."), masked_ave, depth = 1L),
    table = own("base", "...", masked_table, depth = 1L),
    as.factor = base("x", device_as_factor),
    match = base(c("x", "table"), device_match),
    "%in%" = base(c("x", "table"), device_in),
    findInterval = base(c("x", "vec"), device_find_interval),

    # Linear algebra
    crossprod = own("base", c("x", "y"), cross_product, shared = TRUE),
    tcrossprod = own("base", c("x", "y"), transposed_cross_product, shared = TRUE),
    solve = own("base", c("a", "b"), solve.GPUArray, shared = TRUE),
    backsolve = base(c("r", "x"), device_backsolve),
    forwardsolve = base(c("l", "x"), device_forwardsolve),
    qr.solve = base(c("a", "b"), device_qr_solve, depth = 1L),
    chol2inv = base("x", device_chol2inv, shared = TRUE),
    norm = base("x", device_norm, shared = TRUE),
    svd = base("x", device_svd),
    eigen = base("x", device_eigen)
  )
}

qr_masks <- function() {
  row <- function(operands, device) {
    mask_row("base", operands, by_factors(device), 1L, shared = TRUE)
  }
  list(
    qr.coef = row(c("qr", "y"), device_qr_coef),
    qr.qy = row(c("qr", "y"), device_qr_qy),
    qr.qty = row(c("qr", "y"), device_qr_qty),
    qr.resid = row(c("qr", "y"), device_qr_resid),
    qr.fitted = row(c("qr", "y"), device_qr_fitted),
    qr.Q = row("qr", device_qr_q),
    qr.R = row("qr", device_qr_r)
  )
}

# A row with no operands is a function of a formula: see R/fits-formula.R.
fit_masks <- function() {
  list(
    lm = mask_row("stats", NULL, NULL),
    glm = mask_row("stats", NULL, NULL),
    lm.fit = mask_row("stats", c("x", "y"), by_fitting),
    lm.wfit = mask_row("stats", c("x", "y", "w"), by_fitting),
    glm.fit = mask_row("stats", c("x", "y"), by_reweighting),
    kmeans = mask_row("stats", c("x", "centers"), by_clustering)
  )
}

# Plain R over functions that the device has.
lent_masks <- function() {
  stats <- function(operands) mask_row("stats", operands, by_lending)
  list(
    mahalanobis = stats(c("x", "center", "cov")),
    cov.wt = stats(c("x", "wt")),
    cov2cor = stats("V"),
    mad = stats("x"),
    IQR = stats("x"),
    p.adjust = stats("p"),
    # It needs our embed(), and reports how its argument was written.
    PP.test = stats("x")
  )
}

host_masks <- function() {
  read <- function(package, operands, depth = 0L) mask_row(package, operands, by_reading, depth)
  list(
    # These turn away anything that is.vector() does, or call a function that will.
    rle = read("base", "x"),
    writeBin = read("base", "object"),
    embed = read("stats", "x"),
    toeplitz = read("stats", intersect(c("x", "r"), names(formals(stats::toeplitz)))),
    toeplitz2 = read("stats", "x"),
    stack = read("utils", "x", 1L),
    dotchart = read("graphics", "x"),
    split.screen = read("graphics", "figs"),

    # These take a slow path for any object, or index once for each group or element.
    split = mask_row("base", c("x", "f"), by_splitting, 1L),
    mapply = mask_row("base", "...", by_reading_dots),
    Map = mask_row("base", "...", by_reading_dots),

    # These keep an argument's attributes on another kind of value.
    "mode<-" = read("base", "x"),
    ts = read("stats", "data")
  )
}

distribution_masks <- function() {
  flags <- base::c("log", "lower.tail", "log.p", "expon.scaled")
  table_of(names(distributions), function(name) {
    from <- if (name %in% distribution_names()) "stats" else "base"
    mask_row(from, setdiff(names(formals(getExportedValue(from, name))), flags), by_distribution)
  })
}
