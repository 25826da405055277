# The route audits and the performance gate, which are in tools/ and not in a built package.

tools <- normalizePath(test_path("..", "..", "tools"), mustWork = FALSE)
skip_if_not(file.exists(file.path(tools, "gates")), "the tools are not in a built package")
gates <- new.env()
source(file.path(tools, "gates", "load.R"), local = gates, chdir = TRUE)
backend <- if (on_gpu()) "cuda" else "cpu"
other <- if (on_gpu()) "cpu" else "cuda"

csv <- function(...) {
  path <- tempfile(fileext = ".csv")
  writeLines(as.character(c(...)), path)
  path
}

# What the tool printed, with its error last. Arguments are flags, with _ for -.
outcome_of <- function(run, ...) {
  flags <- sprintf("--%s=%s", chartr("_", "-", as.character(...names())), c(...))
  report <- function(error) cat("Error:", conditionMessage(error), "\n")
  with_variable("GPUARRAY_BUILD", tempdir(), {
    paste(capture.output(invisible(tryCatch(run(flags), error = report))), collapse = "\n")
  })
}

audit <- function(name, ..., repeats = 2) {
  on.exit(gpu_capabilities())
  chosen <- if (is.list(name)) name else gates[[paste0(name, "_audit")]]
  outcome_of(function(flags) gates$run_audit(chosen, flags), repeats = repeats, ...)
}

timing <- function(..., n = 1000, m = 8) {
  outcome_of(gates$run_timing, runs = 1, n = n, m = m, k = m, p = m, ...)
}

# Every `period`th launch fails, and its operation falls back.
with_fallbacks <- function(period, expr) {
  with_variable("CUDASIM_FAIL_PERIOD", period, with_variable("CUDASIM_FAIL_LAUNCH", 1, expr))
}

test_that("each audit passes against its own baseline, and fails when a fallback count grows", {
  for (name in c("index", "cast_broadcast", "i32", "f64")) {
    path <- csv("backend,route,count", paste0(other, ",cpu_cast,7"))
    audit(name, write_baseline = path)
    rows <- read.csv(path)
    expect_identical(rows[rows$backend == other, "count"], 7L)
    on_cpu <- rows$backend == backend & startsWith(rows$route, "cpu_")
    expect_identical(sum(rows$count[on_cpu]) == 0, on_gpu() && name != "f64")
    expect_match(audit(name, baseline = path, profile = "targeted-drop"), "gate passed")
    if (on_gpu() && name != "f64") {
      skip_if_not(on_simulator(), "needs the simulator")
      grown <- with_fallbacks(7, audit(name, baseline = path, profile = "closeout"))
    } else {
      grown <- audit(name, baseline = path, profile = "closeout", repeats = 3)
    }
    expect_match(grown, "gate failed: cpu_[a-z]+ is [0-9]+, over its limit")
  }
})

test_that("drop thresholds apply on CUDA, to fallbacks that are injected", {
  skip_if_not(on_simulator(), "needs the simulator")
  for (name in c("index", "cast_broadcast", "i32")) {
    path <- csv()
    with_fallbacks(1, audit(name, write_baseline = path))
    gated <- function(period, profile) {
      with_fallbacks(period, audit(name, baseline = path, profile = profile))
    }
    expect_match(gated(1, "closeout"), "gate passed")
    expect_match(gated(1, "targeted-drop"), "gate failed")
    expect_match(gated(11, "targeted-drop"), "gate passed")
  }
  path <- csv()
  audit("f64", write_baseline = path)
  live <- function() audit("f64", baseline = path, profile = "targeted-drop", allow_gpu_probe = 1)
  expect_match(live(), "gpu_matmul +6\n.*gpu_reduce +8\n.*gate passed")
  expect_match(
    with_variable("CUDASIM_SINGLE_BLAS", 1, live()), "cpu_matmul is 6, over its limit of 5"
  )
  gpu_capabilities(f64 = NA)
  gpu_capabilities()
})

test_that("each threshold is the floor of its share of the baseline", {
  limits <- list(
    index = c(cpu_gather = 75, cpu_scatter = 85, cpu_slice = 101, cpu_slice_assign = 50),
    cast_broadcast = c(cpu_broadcast = 90, cpu_cast = 90),
    f64 = c(cpu_matmul = 90, cpu_reduce = 85),
    i32 = c(cpu_crossprod = 90, cpu_matmul = 95, cpu_reduce = 90, cpu_tcrossprod = 90)
  )
  for (name in names(limits)) {
    most <- limits[[name]]
    gate <- function(counts) {
      gates$gate_counts(counts, most * 0 + 101, gates[[paste0(name, "_audit")]]$drops)
    }
    expect_output(gate(most), "gate passed")
    for (route in c(names(most), "host_read")) {
      counts <- replace(most, route, sum(most[route], 1, na.rm = TRUE))
      expect_error(capture.output(gate(counts)), paste("failed:", route, "is"))
    }
  }
})

test_that("where drops cannot apply, the tool says so", {
  path <- csv()
  audit("f64", write_baseline = path)
  cause <- if (on_gpu()) "safe mode" else "the CPU backend"
  expect_match(
    audit("f64", baseline = path, profile = "targeted-drop"),
    paste0("cannot apply.*", cause, ".*no growth")
  )
})

test_that("an audit fails on wrong values, and on a label that is not where the work ran", {
  with_scenario <- function(scenario) {
    audit(replace(gates$index_audit, "scenarios", list(list(odd = scenario))))
  }
  expect_match(with_scenario(gates$scenario("slice", v[1:2], v[2:3])), "`odd` has wrong values")
  expect_match(with_scenario(gates$scenario("slice", v[at])), "`odd` has the route .pu_gather")
  relabelled <- gates$scenario("slice", `attr<-`(v[at], "gpu_fallback", "gpu_slice"), v[at])
  expect_match(with_scenario(relabelled), "`odd` is labelled gpu_slice")
})

test_that("a bad flag or baseline fails with its cause, and a baseline is then left alone", {
  header <- "backend,route,count"
  row <- paste0(backend, ",cpu_cast,")
  causes <- list(
    "does not exist" = tempfile(), "is empty" = csv(), "has no rows for" = csv(header),
    "begins with `backend;route;count`" = csv("backend;route;count", "cpu;cpu_cast;1"),
    "cannot be read" = csv(header, paste0(row, "1,000")),
    "is there twice" = csv(header, paste0(row, 1:2)),
    "not a plain number" = csv(header, paste0(row, "1.5")),
    "other than cpu" = csv(header, "gpu,cpu_cast,1")
  )
  for (cause in names(causes)) {
    expect_match(audit("i32", baseline = causes[[cause]]), cause, fixed = TRUE)
  }
  expect_match(audit("i32", write_baseline = causes[[4]]), "save it with commas")
  expect_identical(readLines(causes[[4]])[2], "cpu;cpu_cast;1")
  expect_match(audit("i32", repeat_count = 1), "unknown flag --repeat-count=1")
  expect_match(audit("i32", baseline = ""), "unknown flag --baseline=;")
  expect_match(audit("i32", repeats = 0), "--repeats is 0")
  expect_match(audit("i32", profile = "strict"), "--profile is strict")
})

test_that("stored baselines read, also as a spreadsheet saves them", {
  fixture <- function(name) test_path("fixtures", "baselines-v1", name)
  for (name in c("routes.csv", "routes-spreadsheet.csv")) {
    counts <- gates$baseline_numbers(fixture(name), gates$audit_columns, "cuda")
    expect_identical(counts, c(cpu_cast = 0, gpu_cast = 56))
  }
  seconds <- gates$baseline_numbers(fixture("timings.csv"), gates$timing_columns, "cpu")
  expect_identical(seconds, c(gpu_cast = 4.5e-05, gpu_matmul = 0.004))
  path <- csv()
  file.copy(fixture("routes-spreadsheet.csv"), path, overwrite = TRUE)
  capture.output(
    gates$write_baseline(path, data.frame(backend = "cpu", route = "cpu_cast", count = 9))
  )
  expect_identical(
    read.csv(path)[c("count", "note")],
    data.frame(count = c(9, 0, 56), note = c("one, two", "", "kept"))
  )
})

test_that("the f64 audit waits for a live owner's lock, and evicts a stale one", {
  lock <- file.path(tempdir(), "gpuarray_f64_route_audit.lockdir")
  locked_by <- function(owner, age = 0) {
    dir.create(lock, showWarnings = FALSE)
    unlink(file.path(lock, "owner"))
    if (length(owner) > 0) writeLines(owner, file.path(lock, "owner"))
    Sys.setFileTime(c(list.files(lock, full.names = TRUE), lock), Sys.time() - age)
    audit("f64", lock_timeout = 0, repeats = 1)
  }
  host <- Sys.info()[["nodename"]]
  ended <- system("echo $$", intern = TRUE)
  for (owner in list(c(Sys.getpid(), host), c(ended, "elsewhere"), NULL)) {
    expect_match(locked_by(owner), "another audit holds the lock")
    expect_match(locked_by(owner, age = 4000), "Evicting.*7 scenarios")
  }
  expect_match(locked_by(c(ended, host)), "Evicting.*7 scenarios")
  expect_false(dir.exists(lock))
})

test_that("the performance gate allows each metric its slowdown, over a floor", {
  allowed <- c(gpu_cast = 1.75, gpu_broadcast = 1.5, gpu_reduce = 1.75, gpu_matmul = 1.6)
  for (before in c(0.02, 0)) {
    limits <- allowed * max(before, 1e-4)
    gate <- function(seconds) gates$gate_timings(seconds, allowed * 0 + before)
    expect_output(gate(limits * 0.999), "gate passed")
    for (metric in names(allowed)) {
      slow <- replace(limits * 0.999, metric, limits[metric] * 1.001)
      expect_error(capture.output(gate(slow)), paste("failed:", metric, "is [^,]*,[^,]*$"))
    }
  }
  expect_error(gates$gate_timings(allowed, allowed[-2]), "no row for gpu_broadcast")
})

test_that("timings are written for their backend alone, and never from the simulator", {
  lines <- c("backend,metric,median_sec,route", paste0(other, ",gpu_cast,1e-04,gpu_cast"))
  path <- csv(lines)
  printed <- timing(write_baseline = path)
  if (on_simulator()) {
    expect_match(printed, "simulator gives no timings")
    expect_identical(readLines(path), lines)
    return(expect_match(timing(), "gpu_matmul +withheld +gpu_matmul"))
  }
  expect_true(all(lines %in% readLines(path)))
  rows <- read.csv(path)
  expect_identical(
    rows$route[rows$backend == backend],
    paste0(place(), c("_cast", "_broadcast", "_reduce", "_matmul"))
  )
  write.csv(replace(rows, "median_sec", 1e6), path, row.names = FALSE)
  expect_match(timing(baseline = path), "gate passed")
  skip_if(on_gpu(), "a GPU may be under the floor")
  # No CPU moves 120 MB within the floor.
  write.csv(replace(rows, "median_sec", 0), path, row.names = FALSE)
  expect_match(timing(baseline = path, n = "10000000"), "gate failed: gpu_cast")
})

test_that("each script runs from any folder, and fails by its exit status", {
  scripts <- list.files(tools, "^(audit_gpuarray|benchmark_gpuarray)", full.names = TRUE)
  expect_length(scripts, 6)
  for (script in scripts) {
    said <- suppressWarnings(system2(
      file.path(R.home("bin"), "Rscript"), c(shQuote(script), "--fast"),
      stdout = TRUE, stderr = TRUE,
      env = paste0("R_LIBS=", shQuote(paste(.libPaths(), collapse = ":")))
    ))
    expect_identical(attr(said, "status"), 1L)
    expect_match(said[1], "unknown flag --fast")
  }
})

# ---- The budgets ----

budget_outcome <- function(table, path) {
  outcome_of(function(flags) gates$gate_budgets(table, path))
}

test_that("version 1 of each file of budgets gates its counts", {
  for (name in c("work", "kernels")) {
    path <- test_path("fixtures", "budgets-v1", gates$budget_files[[name]])
    table <- utils::read.csv(path)
    expect_named(table, gates$budget_columns[[name]])
    expect_match(budget_outcome(table, path), "The gate passed")
    for (measure in names(table)[-(1:2)]) {
      grown <- table
      grown[2, measure] <- grown[2, measure] + 1
      expect_match(budget_outcome(grown, path), paste("failed:", table[2, 2], measure, "is"))
    }
    expect_match(budget_outcome(replace(table, 2, "op_new"), path), "has no budget for op_new")
    damaged <- csv(sub(",[0-9]+$", ",many", readLines(path)))
    expect_match(budget_outcome(table, damaged), "not a plain number")
  }
})

test_that("a kernel that no case launches fails the gate", {
  expect_error(gates$check_kernels_covered("scan_f64_0"), "no case launches .*move_keys")
})
