# Runs a route audit: checks each scenario's values, counts its routes, and gates the counts.

audit_columns <- c("backend", "route", "count")

#' @param audit A list, as in scenarios.R.
#' @param arguments Character vector: the command line.
#' @return The counts, invisibly.
run_audit <- function(audit, arguments = commandArgs(trailingOnly = TRUE)) {
  defaults <- list(repeats = "8", baseline = "", "write-baseline" = "", profile = audit$profile)
  flags <- parse_flags(c(defaults, audit$flags), arguments)
  repeats <- whole_flag(flags, "repeats")
  drops <- chosen_flag(flags, "profile", c("closeout", "targeted-drop")) == "targeted-drop"
  backend <- current_backend()
  baseline <- if (flags$baseline != "") baseline_numbers(flags$baseline, audit_columns, backend)

  no_drops <- if (backend == "cpu") "every route on the CPU backend is cpu_*"
  if (!is.null(audit$prepare)) {
    prepared <- audit$prepare(flags)
    on.exit(prepared$undo())
    no_drops <- no_drops %||% prepared$no_drops
  }
  counts <- count_routes(audit, repeats)
  cat(
    sprintf(
      "%s routes on %s: %d scenarios, %d times each\n", audit$name, backend,
      length(audit$scenarios), repeats
    )
  )
  rows <- data.frame(backend = backend, route = names(counts), count = unname(counts))
  print(rows, row.names = FALSE)
  if (!is.null(baseline)) {
    if (drops && !is.null(no_drops)) {
      cat("Drop thresholds cannot apply, since ", no_drops, ". The gate is no growth.\n", sep = "")
    }
    gate_counts(counts, baseline, if (drops && is.null(no_drops)) audit$drops)
  }
  if (flags$`write-baseline` != "") {
    write_baseline(flags$`write-baseline`, rows)
  }
  invisible(counts)
}

`%||%` <- function(x, y) {
  if (is.null(x)) y else x
}

#' @inheritParams run_audit
#' @param repeats Whole number.
#' @return Named integer vector, with each gated route even if it was never taken.
count_routes <- function(audit, repeats) {
  set.seed(1)
  routes <- unlist(lapply(names(audit$scenarios), function(name) {
    replicate(repeats, run_scenario(name, audit$scenarios[[name]], audit$data()), simplify = FALSE)
  }))
  c(table(factor(routes, sort(union(routes, names(audit$drops)), method = "radix"))))
}

#' @param name String.
#' @param scenario The result of `scenario()`.
#' @param data Named list of plain arrays. Those whose names begin with "host" stay so.
#' @return Character vector: the result's route, and any reads that it caused.
run_scenario <- function(name, scenario, data) {
  want <- eval(scenario$base, data, environment(run_scenario))
  resident <- intersect(all.vars(scenario$ours), names(data)[!startsWith(names(data), "host")])
  data[resident] <- Map(gpu_array, data[resident], lapply(resident, dtype_named))
  trace <- gpu_trace(eval(scenario$ours, data, globalenv()))
  result <- attr(trace, "value")
  route <- attr(result, "gpu_fallback")
  on_gpu <- startsWith(gpu_device(result), "cuda")
  if (!isTRUE(route %in% trace$route) || on_gpu != startsWith(route, "gpu_")) {
    fail(
      "scenario `", name, "` is labelled ", toString(route), ", but it ran as ",
      toString(trace$route)
    )
  }
  if (!grepl(paste0("^.pu_(", scenario$family, ")$"), route)) {
    fail("scenario `", name, "` has the route ", route, ", which is not a ", scenario$family)
  }
  got <- gpu_read(result)
  agreement <- all.equal(got, want, tolerance = 1e-12)
  if (!isTRUE(agreement) || typeof(got) != typeof(want)) {
    fail(
      "scenario `", name, "` has wrong values: ",
      if (isTRUE(agreement)) typeof(got) else toString(agreement)
    )
  }
  c(route, trace$route[trace$route == "host_read"])
}

#' @param name String: a scenario's variable.
#' @return `"f32"` if the name ends so, and otherwise `NULL`, for R's own type.
dtype_named <- function(name) {
  if (endsWith(name, "f32")) "f32"
}

#' @param counts,baseline Named numeric vectors. A route that one lacks counts 0 there.
#' @param drops `NULL`, or a named vector of the shares of the baseline that routes must fall to.
gate_counts <- function(counts, baseline, drops) {
  if (sum(counts) != sum(baseline)) {
    cat(
      "Note: the baseline counts", sum(baseline), "results and this run", sum(counts),
      "- is --repeats the same?\n"
    )
  }
  routes <- names(counts)[!startsWith(names(counts), "gpu_")]
  before <- ifelse(routes %in% names(baseline), baseline[routes], 0)
  share <- ifelse(routes %in% names(drops), drops[routes], 1)
  # Rounded first, since a decimal share is not exact in binary.
  limit <- floor(round(before * share, 6))
  apply_gate(data.frame(route = routes, baseline = before, share, limit, current = counts[routes]))
}
