# Draws docs/speed.png from the tables of docs/performance.md: every speed-up that has a target.
#
#   Rscript tools/chart.R

script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
docs <- file.path(dirname(script), "..", "docs")
lines <- readLines(file.path(docs, "performance.md"), encoding = "UTF-8")
headings <- startsWith(lines, "## ")
section <- c("", sub("## (.*) on the CPU", "\\1", lines[headings]))[cumsum(headings) + 1]
pattern <- "^[|] ([^|]+) [|][^|]*[|][^|]*[|] ([0-9.]+) x [|] >= ([0-9.]+)"
rows <- utils::strcapture(pattern, lines, data.frame(case = "", figure = 0, target = 0))
rows <- cbind(rows, section)[rev(which(!is.na(rows$figure))), ]
sections <- unique(rev(rows$section))
colours <- palette.colors(length(sections), "Tableau 10")
labels <- gsub("`", "", rows$case)
calls <- rows$section == "Distributions"
labels[calls] <- sub("[(].*", "", labels[calls])
long <- nchar(labels) > 40
labels[long] <- sub("(,| on) .*", "", labels[long])
labels <- strtrim(labels, 44)

png(file.path(docs, "speed.png"), 1350, 250 + 26 * nrow(rows), res = 130)
par(mar = c(4.2, 17, 2.5, 1))
places <- barplot(
  rows$figure,
  names.arg = labels, horiz = TRUE, log = "x", las = 1,
  xlim = range(rows$figure, rows$target) * c(0.7, 2),
  col = colours[match(rows$section, sections)], border = NA, cex.names = 0.8,
  xlab = "times as fast as base R, JAX, or the model's own library", yaxs = "i",
  main = "The CPU backend on two cores"
)
abline(v = 1, lty = 2)
segments(rows$target, places - 0.5, y1 = places + 0.5, lwd = 2)
text(pmax(rows$figure, rows$target), places, signif(rows$figure, 2), pos = 4, cex = 0.75)
legend(
  "topright", c(sections, "target"),
  col = c(colours, "black"), pch = c(rep(15, length(sections)), 124), bty = "n", cex = 0.85
)
invisible(dev.off())
