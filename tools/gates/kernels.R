# What the real NVRTC makes of the kernels that the budgets' cases launch.

#' @param launched A list, by case, of the simulator's tables of kernels.
#' @return A data frame with the kernels' `budget_columns`.
kernel_table <- function(launched) {
  all <- do.call(rbind, Map(function(kernels, case) {
    cbind(kernels, name = as.character(Map(kernel_name, kernels$kernel, kernels$cubin, case)))
  }, launched, names(launched)))
  all <- all[!duplicated(all[c("name", "cubin")]), ]
  all$step_instructions <- unlist(Map(step_instructions, all$kernel, all$cubin))
  measures <- all[budget_columns$kernels[-(1:2)]]
  worst <- stats::aggregate(measures, list(kernel = all$name), max)
  cbind(backend = "cuda", worst[order(worst$kernel, method = "radix"), ])
}

#' A kernel is named with its dtype and variant. Those that are generated go by their case.
#' @param kernel,cubin,case Strings.
kernel_name <- function(kernel, cubin, case) {
  if (kernel == "map") {
    return(paste0("map_", case))
  }
  source <- readLines(file.path(dirname(cubin), "module.cpp"), 3)
  numbers <- as.integer(gsub("\\D", "", grep("^#define (DTYPE|VARIANT)", source, value = TRUE)))
  paste(kernel, c("i32", "f32", "f64", "c64", "c128")[numbers[1]], numbers[2], sep = "_")
}

#' Fail unless the cases launch every kernel of the sources
#' @param names Character vector of `kernel_name()`s.
check_kernels_covered <- function(names) {
  files <- Sys.glob(file.path(tools_folder, "..", "src", "cuda", "kernels", "*.cu"))
  heads <- grep("^GA_KERNEL", unlist(lapply(files, readLines)), value = TRUE)
  launched <- sub("_[ifc][0-9]+_[0-9]+$", "", names)
  absent <- setdiff(sub("^GA_KERNEL\\w* (\\w+).*", "\\1", heads), launched)
  if (length(absent) > 0) {
    fail("no case launches ", toString(absent), "; add one to tools/gates/budget_cases.R")
  }
}

#' The length of the longest loop that steps down a tree: one that loads a code from shared memory,
#' and has no loop inside it
#' @inheritParams kernel_name
#' @return A number: 0 for other kernels, and `NA` without nvdisasm.
step_instructions <- function(kernel, cubin) {
  if (!kernel %in% c("add_trees", "report_trees")) {
    return(0)
  }
  if (!nzchar(Sys.which("nvdisasm"))) {
    return(NA_real_)
  }
  lines <- system2("nvdisasm", c("--print-code", shQuote(cubin)), stdout = TRUE)
  section <- cumsum(startsWith(lines, ".text."))
  lines <- lines[section == section[match(paste0(".text.", kernel, ":"), lines)]]
  ends <- grep("BRA.*`\\(", lines)
  starts <- match(sub(".*`\\((.*)\\).*", "\\1:", lines[ends]), lines)
  is_loop <- starts < ends
  loops <- Map(seq, starts[is_loop], ends[is_loop])
  steps <- Filter(function(loop) {
    sum(ends[is_loop] %in% loop) == 1 && any(grepl("LDS.U16", lines[loop], fixed = TRUE))
  }, loops)
  if (length(steps) == 0) {
    fail("the machine code of ", kernel, " has no loop that steps down a tree")
  }
  max(vapply(steps, function(loop) sum(grepl("^\\s+/\\*[0-9a-f]+\\*/", lines[loop])), 0))
}
