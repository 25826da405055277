# Runs the R code of a Markdown file in one session, and compares what each call prints with the
# `#>` lines under it. A call with no such lines must print nothing.
#
#   Rscript tools/check_readme.R README.md

lines <- readLines(commandArgs(trailingOnly = TRUE), encoding = "UTF-8")
is_fence <- startsWith(lines, "```")
is_code <- c("", lines[is_fence])[cumsum(is_fence) + 1] == "```r" & !is_fence
# The other lines are left blank, so that line numbers stay those of the file.
code <- ifelse(is_code, lines, "")
calls <- parse(text = code, keep.source = TRUE)
starts <- vapply(attr(calls, "srcref"), `[`, 0L, 1L)
outputs <- which(startsWith(code, "#>"))
owners <- findInterval(outputs, starts)
stopifnot("there is no output to check" = length(outputs) > 0, all(owners > 0))

options(warn = 2, width = 100)
session <- new.env()
agrees <- vapply(seq_along(calls), function(i) {
  printed <- trimws(capture.output(eval(calls[[i]], session)), "right")
  shown <- sub("^#> ?", "", code[outputs[owners == i]])
  if (!identical(printed, shown)) {
    writeLines(c(paste("The call at line", starts[i], "shows:"), shown, "but prints:", printed))
  }
  identical(printed, shown)
}, NA)
cat(sum(agrees), "of", length(calls), "calls print what is shown\n")
quit(status = as.integer(!all(agrees)))
