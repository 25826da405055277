# The examples in the installed R's help for base and stats: code that was not written for us.

skip_if_brief()

runner <- normalizePath(test_path("fixtures", "help_pages.R"))
source(runner, local = TRUE)

outcomes_of <- function(pages, mode) {
  data <- list(runner = runner, pages = pages, wrapped = mode == "wrapped")
  in_new_process(attach = mode != "plain", data = data, timeout = 900, {
    source(runner, local = TRUE)
    run_pages(pages, wrapped) # nolint: object_usage_linter. The new process has these.
  })
}

# These rightly show that a package is there.
describes_the_process <- function(statement) {
  questions <- c(
    "search", "searchpaths", "library", "loadedNamespaces", ".packages", "methods", "conflicts",
    "apropos", "getLoadedDLLs", "library.dynam", ".Last.value"
  )
  any(questions %in% all.names(statement))
}

# A line for each page with a statement whose outcome is not the plain one.
differing_pages <- function(pages, plain, mode, agree) {
  outcomes <- outcomes_of(pages, mode)
  differing <- Map(pages, plain[names(pages)], outcomes, f = function(page, want, got) {
    which(!mapply(agree, want, got) & !vapply(page, describes_the_process, NA))
  })
  differing <- Filter(length, differing)
  # Clocks, addresses and temporary names differ between two plain runs too.
  again <- outcomes_of(pages[names(differing)], "plain")
  unlist(Map(names(differing), differing, f = function(page, at) {
    first <- Find(function(i) identical(plain[[page]][[i]], again[[page]][[i]]), at)
    if (!is.null(first)) {
      paste(page, deparse1(pages[[page]][[first]]), outcomes[[page]][[first]]$error)
    }
  }))
}

# An array prints differently, and our errors may say more than base R's.
agree_but_for_form <- function(want, got) {
  if (!setequal(want$warnings, got$warnings) || is.null(want$error) != is.null(got$error)) {
    return(FALSE)
  }
  if (is.null(want$error)) {
    return(isTRUE(all.equal(want$value, got$value, tolerance = 1e-7)))
  }
  begins_with_words(got$error, want$error)
}

differ_when_attached <- c(
  "base/autoload" = "before R 4.3, `%*%` is offered in Autoloads",
  "base/length" = "it counts the options, and GPUARRAY_BACKEND sets one",
  "base/mode" = "`c` is a closure",
  "base/options" = "it lists the options, and GPUARRAY_BACKEND sets one",
  "base/Primitive" = "`c` is a closure",
  "base/trace" = "tracing `pt` traces the mask, which stats does not call"
)

differ_when_wrapped <- c(
  differ_when_attached,
  "base/colSums" = "a logical NA made complex has no NA imaginary part, as from R 4.4",
  "base/crossprod" = "the product of integer matrices is integer",
  "base/delayedAssign" = "this test's wrapping evaluates the promise",
  "base/match.fun" = "an error shows how an array is held",
  "base/qr" = "a Hilbert matrix magnifies rounding",
  "base/qraux" = "past the rank, the factors are made from rounding errors",
  "base/sort" = "a partial sort is a whole one",
  "stats/nls" = "rounding changes the number of iterations",
  "stats/plot.profile" = "rounding changes the tolerance that was reached",
  if (on_gpu()) c("base/svd" = "cuSOLVER's signs", "stats/prcomp" = "cuSOLVER's signs")
)

skip_if(length(tools::Rd_db("base")) == 0, "this R was packed without its help pages")
pages <- c(example_statements("base"), example_statements("stats"))

# Help has two pages for a name that is masked.
pages <- lapply(pages, lapply, function(statement) {
  is_example <- is.call(statement) && endsWith(deparse1(statement[[1]]), "example")
  if (is_example && is.null(statement$package)) statement$package <- c("stats", "base")
  statement
})
plain <- outcomes_of(pages, "plain")

test_that("the examples are there, and run", {
  expect_gt(length(pages), 500)
  errors <- unlist(lapply(unlist(plain, recursive = FALSE), `[[`, "error"))
  expect_lt(length(errors), sum(lengths(pages)) / 100)
})

test_that("attaching the package changes no value, output or condition", {
  skip_if(on_gpu(), "plain values meet no backend")
  differing <- differing_pages(pages, plain, "attached", identical)
  unexpected <- differing[!names(differing) %in% names(differ_when_attached)]
  expect_identical(unname(unexpected), character())
})

test_that("with every variable wrapped, each statement has the same value and conditions", {
  differing <- differing_pages(pages, plain, "wrapped", agree_but_for_form)
  unexpected <- differing[!names(differing) %in% names(differ_when_wrapped)]
  expect_identical(unname(unexpected), character())
})
