# Arrays in other people's code. The oracle is the same call on plain values.

skip_if_brief()

set.seed(51)
plain_data <- list(
  x = c(a = 0.5, b = 2, c = 3.5, d = NA, e = 1.25, f = 2),
  y = c(1, 4, 2, 8, 5, 7),
  k = c(2L, 1L, 2L, 3L, 1L, 2L),
  m = matrix(round(rnorm(18), 2), 6, dimnames = list(NULL, c("u", "v", "w"))),
  s = matrix(c(4, 1, 0, 1, 3, 1, 0, 1, 5), 3)
)

read_all <- function(x) {
  if (is.list(x)) {
    return(rapply(x, read_all, "GPUArray", how = "replace"))
  }
  # Code that copies attributes may leave the route on its own kind of value.
  `attr<-`(gpu_read(x), "gpu_fallback", NULL)
}

# The calls are made as a script makes them, with the masks in view and none of our internals.
expect_plain_answers <- function(...) {
  arrays <- lapply(plain_data, gpu_array)
  for (call in eval(substitute(alist(...)))) {
    want <- eval(call, plain_data, globalenv())
    got <- tryCatch(read_all(eval(call, arrays, globalenv())), error = conditionMessage)
    expect_equal(got, want, label = deparse1(call), ignore_formula_env = TRUE)
  }
  expect_identical(lapply(arrays, gpu_read), plain_data)
}

test_that("the class ends in the plain value's implicit classes, whatever changes", {
  changes <- alist(
    x, k, m, k > 1, m[, 1], m[1:2, ], t(x), sum(k) + k / 2, `dim<-`(k, 2:3), `dim<-`(m, NULL),
    `dim<-`(m, c(3, 3, 2)), `[<-`(k, 1, 0.5), `storage.mode<-`(k, "double"), x + 1i, c(m),
    drop(t(y)), unserialize(serialize(m, NULL)), matrix(k, 2), rowSums(m), outer(k, k, "=="),
    array(y), k %% 2L
  )
  arrays <- lapply(plain_data, gpu_array)
  for (call in changes) {
    got <- eval(call, arrays, globalenv())
    expect_identical(class(got), c("GPUArray", .class2(gpu_read(got))), label = deparse1(call))
  }
})

test_that("a user's own S3 methods are found", {
  kind <- function(x) UseMethod("kind")
  kind.default <- function(x) "other" # nolint: object_name_linter.
  kind.matrix <- function(x) "matrix" # nolint: object_name_linter.
  kind.integer <- function(x) "integer" # nolint: object_name_linter.
  kind.numeric <- function(x) "numeric" # nolint: object_name_linter.
  values <- c(plain_data, list(TRUE, array(1, c(1, 1, 1))))
  kinds <- function(values) lapply(values, function(x) kind(x))
  expect_identical(kinds(lapply(values, g)), kinds(values))
})

test_that("matching compares numbers, not their text", {
  expect_true(g(100000L) %in% 1e5)
  expect_false(g(0.1 + 0.2) %in% 0.3)
  keyed <- data.frame(a = "kept")
  keyed$key <- g(100000L)
  expect_identical(nrow(merge(keyed, data.frame(key = 1e5, b = 2))), 1L)
  expect_plain_answers(
    match(k, y), match(2, x), x %in% y, is.element(m, 0), setdiff(y, k), union(k, y),
    intersect(k, y), factor(k), factor(x), factor(y, levels = 8:1), as.factor(k), table(k, y > 3),
    interaction(k, y > 3), split(y, k), split(m, k), tapply(y, k, mean), ave(y, k), unique(m),
    duplicated(k), cut(y, 2), aggregate(y, list(k = k), sum), by(y, k, sum)[[1]], xtabs(y ~ k)[[1]],
    findInterval(y, 1:3), as.character(x), as.character(k > 1), paste(m), format(x), nchar(k),
    rev(x), unsplit(split(y, k), k)
  )
})

test_that("S4 methods take arrays by their plain signatures", {
  seen <- in_new_process(data = plain_data, {
    setGeneric("kind", function(x, y, ...) standardGeneric("kind"))
    setMethod("kind", c("matrix", "missing"), function(x, y, ...) paste("matrix", sum(x), ...))
    setMethod("kind", c("numeric", "missing"), function(x, y, ...) paste("numeric", sum(x)))
    setMethod("kind", c("numeric", "matrix"), function(x, y, ..., by = 2) drop(x %*% y) * by)
    setMethod("kind", c("logical", "ANY"), function(x, y, ...) invisible("logical"))
    setClassUnion("numbers", c("numeric", "NULL"))
    setGeneric("size", function(x) standardGeneric("size"))
    setMethod("size", "numbers", function(x) length(x))
    holder <- setClass("holder", representation(values = "matrix", weights = "numeric"))
    setMethod("+", c("holder", "numeric"), function(e1, e2) sum(e1@weights, e2))
    use <- function(m, y, k) {
      held <- holder(values = m, weights = y)
      list(
        kind(y), kind(m), kind(k), kind(m, , "more"), kind(y, m, by = 3), withVisible(kind(y > 2)),
        size(y), gpu_read(held@values), held + y, as(k, "numeric"), as(y, "matrix"), is(m, "matrix")
      )
    }
    notices <- character()
    note <- function(message) notices <<- c(notices, conditionMessage(message))
    got <- withCallingHandlers(use(gpu_array(m), gpu_array(y), gpu_array(k)), message = note)
    list(got = got, want = use(m, y, k), notices = notices)
  })
  expect_equal(seen$got, seen$want)
  expect_identical(seen$notices, character())
})

test_that("Matrix's operators, solvers and constructors take arrays", {
  skip_if_not_installed("Matrix")
  for (order in list(c("Matrix", "gpuarray"), c("gpuarray", "Matrix"), "gpuarray")) {
    seen <- in_new_process(attach = FALSE, data = c(plain_data, list(packages = order)), {
      use <- function(m, y, k, s) {
        a <- Matrix::sparseMatrix(i = 1:6, j = k, x = y)
        square <- Matrix::crossprod(a) + Matrix::Diagonal(3)
        b <- y[1:3]
        lapply(FUN = as.matrix, list(
          a, y - a %*% b, a %*% s, y %*% a, s %*% square, a * y, m + a, a / m, a > m,
          crossprod(a, y), crossprod(m, a), tcrossprod(a, m), solve(square, b), solve(square, s),
          solve(s, square), solve(Matrix::Diagonal(3, 2), b),
          Matrix::solve(Matrix::Cholesky(square), b), a[k, ], a[y > 3, ], Matrix::Matrix(m),
          Matrix::Diagonal(x = y), Matrix::bdiag(s, a), cbind(a, y), rbind(a, m), cbind(y, a),
          kronecker(s, a), `[<-`(a, , 1, value = y), Matrix::rowSums(m), Matrix::t(m),
          Matrix::solve(s, b), Matrix::crossprod(m, y), Matrix::qr.coef(Matrix::qr(a), y),
          rowSums(a), as(m, "CsparseMatrix"), Matrix::forceSymmetric(s), Matrix::diag(s),
          Matrix::nnzero(m), Matrix::expm(s), diag(square), norm(a), drop(y %*% a), which(a > 1),
          Matrix::rankMatrix(m)[1]
        ))
      }
      notices <- capture.output(type = "message", {
        lapply(packages, library, character.only = TRUE, warn.conflicts = TRUE)
      })
      want <- suppressMessages(use(m, y, k, s))
      got <- suppressMessages(do.call(use, lapply(list(m, y, k, s), gpu_array)))
      list(got = got, want = want, notices = notices)
    })
    expect_equal(seen$got, seen$want)
    expect_identical(seen$notices, character())
  }
})

test_that("collapse tells matrices from vectors", {
  skip_if_not_installed("collapse")
  expect_values(collapse::fmean(g(matrix(c(5, 1, 3, 9, 2, 7), 3))), c(3, 6))
  expect_plain_answers(
    collapse::fmean(m, k), collapse::fsd(m, w = y), collapse::fsum(x, k), collapse::fmedian(m),
    collapse::fscale(m), collapse::fwithin(m, k), collapse::fcumsum(m), collapse::flag(y),
    collapse::fdiff(m), collapse::qF(k), collapse::funique(k), collapse::fndistinct(m),
    collapse::TRA(m, 1:3, "-"), collapse::qDF(m), collapse::fmax(m, k, TRA = "/"),
    collapse::ss(m, 1:2), collapse::dapply(m, sum), collapse::radixorder(y), collapse::na_rm(x),
    collapse::fnobs(x), collapse::qsu(list2DF(list(y = y, k = k))),
    collapse::BY(y, k %% 2, function(v) max(scale(v))),
    collapse::unlist2d(list(list2DF(list(y = y)), list2DF(list(y = 1)))),
    collapse::fsum(m) + collapse::fmin(m), collapse::fmean(k) * 2, collapse::fmean(k, y > 3) %/% 1
  )
})

test_that("vctrs, dplyr and tidyr take arrays as columns and as arguments", {
  skip_if_not_installed("dplyr")
  skip_if_not_installed("tidyr")
  expect_plain_answers(
    dplyr::if_else(y > 1, y, 0), dplyr::case_when(y > 4 ~ y, TRUE ~ 0), dplyr::coalesce(x, 0),
    dplyr::bind_rows(dplyr::tibble(a = y), dplyr::tibble(a = 1)), dplyr::lag(y), dplyr::min_rank(x),
    dplyr::bind_rows(dplyr::tibble(a = 1L), dplyr::tibble(a = k)),
    dplyr::filter(dplyr::tibble(y, k), y > 2), dplyr::arrange(dplyr::tibble(y, m), dplyr::desc(y)),
    dplyr::summarise(dplyr::group_by(dplyr::tibble(y, k), k), mean = mean(y), top = y[1]),
    dplyr::mutate(dplyr::group_by(dplyr::tibble(y, k), k), z = y - mean(y))$z, dplyr::n_distinct(k),
    dplyr::left_join(dplyr::tibble(k), dplyr::tibble(k = 1:2, b = 3:4), "k"), dplyr::cummean(y),
    dplyr::count(dplyr::tibble(k), k), dplyr::slice(dplyr::tibble(y), k), dplyr::ntile(y, 2),
    dplyr::as_tibble(m), dplyr::na_if(y, 4), dplyr::nth(y, 2), dplyr::distinct(dplyr::tibble(k)),
    tidyr::pivot_longer(dplyr::tibble(y, z = 1:6, k), c(y, z)), tidyr::replace_na(x, 0),
    tidyr::pivot_wider(dplyr::tibble(k = 1:6, y), names_from = k, values_from = y),
    tidyr::fill(dplyr::tibble(x), x), tidyr::unnest(dplyr::tibble(a = list(y, 1, k)), a),
    dplyr::filter(dplyr::tibble(y, k), dplyr::if_any(c(y, k), ~ . > 2)),
    dplyr::recode(k, `2` = 20L),
    dplyr::filter(dplyr::tibble(y, k), dplyr::if_all(c(y, k), ~ . > 1)),
    tidyr::separate_wider_position(dplyr::tibble(a = "abcde"), a, setNames(k[1:3], letters[2:4])),
    vctrs::vec_c(x, 1L, k), vctrs::vec_c(m, m), vctrs::vec_slice(m, 2:3),
    vctrs::vec_cast(k, double()), vctrs::vec_c(NA, y), vctrs::vec_rbind(x, x),
    vctrs::vec_equal(k, 2), vctrs::vec_order(y), format(dplyr::tibble(y, k)), dplyr::tibble(y)[k, ],
    `[<-`(dplyr::tibble(a = 1:6 / 2), , "a", value = y), vctrs::vec_slice(1:6, k * 0L + 1L),
    vctrs::vec_slice(1:6, y > 2), vctrs::vec_c(TRUE, y), vctrs::vec_c(y), vctrs::vec_init(m, 1),
    vctrs::vec_c(y, NA), vctrs::vec_assign(y, 1:3, k[1:3]), vctrs::vec_c(y > 1, TRUE)
  )
})

test_that("ggplot2 draws arrays", {
  skip_if_not_installed("ggplot2")
  drawn <- function(y, k) {
    frame <- dplyr::tibble(y, k, root = sqrt(y))
    base <- ggplot2::ggplot(frame, ggplot2::aes(y, root))
    plots <- list(
      base + ggplot2::geom_point(ggplot2::aes(colour = y, size = k)) + ggplot2::scale_x_log10(),
      base + ggplot2::geom_point() + ggplot2::facet_wrap(~k) +
        ggplot2::geom_hline(yintercept = y[1]),
      base + ggplot2::geom_smooth(method = "lm", formula = y ~ x),
      base + ggplot2::geom_boxplot(ggplot2::aes(factor(k))),
      ggplot2::ggplot() + ggplot2::geom_histogram(ggplot2::aes(y), bins = 3)
    )
    grDevices::pdf(NULL)
    on.exit(grDevices::dev.off())
    lapply(plots, print)
    lapply(plots, function(plot) read_all(ggplot2::layer_data(plot)))
  }
  expect_equal(drawn(g(plain_data$y), g(plain_data$k)), drawn(plain_data$y, plain_data$k))
})

test_that("data.table groups, joins, sorts and updates array columns", {
  skip_if_not_installed("data.table")
  seen <- in_new_process(data = plain_data, {
    library(data.table)
    use <- function(y, k, m) {
      table <- data.table(y, k)
      table[, z := y * 2]
      table[2, y := 0]
      table[, centred := y - mean(y), by = k]
      sorted <- setkey(data.table(y, k, w = y + 1), k, y)
      results <- list(
        table, sorted, sorted[.(2L)], table[, .(mean(y), sum(z)), by = k], table[y > 2],
        table[order(-y)], merge(table, data.table(k = 1:2, b = 3:4)), rbind(table, table),
        as.data.table(m), melt(data.table(k, y, z = y / 2), "k"), list(frollmean(y, 2)),
        list(shift(y)), list(frank(k)), list(fifelse(y > 2, y, -y)), unique(table, by = "k"),
        dcast(table, k ~ ., sum, value.var = "y"), list(y, k, y + 1, sum(y)),
        rbind(table, data.table(y = 1, k = 1L), fill = TRUE),
        list(fifelse(y > 6, 0, fifelse(y > 2, y, 1))),
        list(fcoalesce(shift(y), 0), fcoalesce(list(y, 0))),
        list(fcase(y > 4, y, y > 1, 0, default = y[1]), fcase(y > 0, 1, stop("not needed"), 2)),
        rollup(table, sum(y), "k")
      )
      lapply(results, lapply, gpu_read)
    }
    list(want = use(y, k, m), got = use(gpu_array(y), gpu_array(k), gpu_array(m)))
  })
  expect_equal(seen$got, seen$want)
})

test_that("recipes prepares array columns", {
  # One of its imports warns on loading where there is no systemd.
  suppressWarnings(skip_if_not_installed("recipes"))
  baked <- function(y, k, m) {
    frame <- dplyr::tibble(y, k, u = m[, 1], v = m[, 2])
    steps <- recipes::recipe(y ~ ., frame)
    steps <- recipes::step_normalize(steps, recipes::all_numeric_predictors())
    steps <- recipes::step_log(recipes::step_poly(steps, u), y)
    read_all(recipes::bake(recipes::prep(steps), frame))
  }
  data <- plain_data[c("y", "k", "m")]
  expect_equal(do.call(baked, lapply(data, g)), do.call(baked, data))
})

test_that("jsonlite and MASS give the plain answers", {
  skip_if_not_installed("MASS")
  skip_if_not_installed("dplyr")
  expect_plain_answers(
    jsonlite::toJSON(m), jsonlite::toJSON(list(x = x, k = k, big = y > 2)), MASS::ginv(m),
    jsonlite::toJSON(dplyr::tibble(y)), coef(MASS::rlm(m, y, maxit = 99)),
    MASS::lda(m, k > 1)$means, MASS::fitdistr(y, "normal")$estimate, MASS::kde2d(y, y, n = 2),
    MASS::huber(y)
  )
})

test_that("a package's code may turn an array into text, and the user's is told how", {
  expect_plain_answers(format.pval(y / 100), format(fisher.test(s)), symnum(s > 1)[1])
  x <- g(1:3)
  expect_error(x[2] <- "a", "gpu_read", class = "gpuarray_type")
  expect_error(x[[2]] <- "a", "gpu_read", class = "gpuarray_type")
})

test_that("every function of R's own that asks is.vector() takes an array", {
  packages <- c("base", "stats", "utils", "graphics", "grDevices", "splines", "parallel", "tools")
  asking <- unlist(lapply(packages, function(package) {
    namespace <- asNamespace(package)
    methods <- if (package != "base") getNamespaceInfo(package, "S3methods")[, 3]
    public <- intersect(c(getNamespaceExports(package), unlist(methods)), names(namespace))
    public <- as.character(public)
    asks <- function(fn) is.function(fn) && "is.vector" %in% all.names(body(fn))
    names(Filter(asks, mget(setdiff(public, "is.vector"), namespace)))
  }))
  calls <- alist(
    rle = rle(k), writeBin = writeBin(y, raw()), embed = embed(y, 2), toeplitz = toeplitz(k),
    toeplitz2 = toeplitz2(y, 3, 4), diffinv.vector = diffinv(y), diffinv.default = diffinv(m),
    mahalanobis = mahalanobis(y[1:3], 0, s), kernapply.default = kernapply(m, kernel("daniell", 1)),
    kernapply.vector = kernapply(y, kernel("daniell", 1)),
    stack.default = stack(list(a = k, b = 3)),
    stack.data.frame = stack(list2DF(list(a = k, b = y))), barplot.default = barplot(colMeans(m)),
    dotchart = dotchart(y), lapply = lapply(x, sqrt), vapply = vapply(x, sqrt, 0),
    sd = stats::sd(m), split.screen = c(split.screen(k[1:2]), close.screen(all.screens = TRUE)),
    Reduce = Reduce(`+`, y), data.frame = data.frame(x, k),
    all.equal.list = base::all.equal(list(y), list(y)),
    mclapply = parallel::mclapply(k, sqrt, mc.cores = 1),
    pvec = parallel::pvec(y, sqrt, mc.cores = 1), str.default = length(capture.output(str(y))),
    bquote = eval(bquote(sum(..(as.list(y))), splice = TRUE)), glyphJust.numeric = glyphJust(y[1]),
    mtfrm.default = mtfrm(y)
  )
  # These ask about something else, or need a person at the keyboard.
  exempt <- c("reshape", "dataentry", "de.ncols", "de.setup", "edit.data.frame", "promptData")
  expect_identical(setdiff(asking, c(names(calls), exempt)), character())
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  do.call(expect_plain_answers, c(calls[names(calls) %in% asking], quote(PP.test(c(y, k))$p.value)))
})
