# Draws docs/speed.png from docs/performance.md: a dot for each cell in a column named "Speed-up",
# and a row of dots for each heading.
#
#   Rscript tools/chart.R

script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
docs <- file.path(dirname(script), "..", "docs")
lines <- readLines(file.path(docs, "performance.md"), encoding = "UTF-8")
is_heading <- grepl("^###? ", lines)
headings <- c("", sub("^#+ ", "", lines[is_heading]))[cumsum(is_heading) + 1]
is_row <- startsWith(lines, "|")

#' The speed-ups in one table
#' @param at Integer vector: the numbers of its lines.
#' @return A data frame, or `NULL` if it has no such column.
speed_ups <- function(at) {
  cells <- lapply(strsplit(lines[at], "|", fixed = TRUE), trimws)
  column <- match("Speed-up", cells[[1]])
  if (!is.na(column)) {
    text <- vapply(cells[-(1:2)], `[`, "", column)
    data.frame(heading = headings[at[1]], figure = as.numeric(gsub("[x, ]", "", text)))
  }
}

dots <- do.call(rbind, lapply(split(which(is_row), cumsum(!is_row)[is_row]), speed_ups))
dots <- dots[!is.na(dots$figure), ]
labels <- rev(unique(dots$heading))
ticks <- 10^(-1:4)

png(file.path(docs, "speed.png"), 1200, 230 + 36 * length(labels), res = 130)
par(mar = c(4.2, 12.5, 2.5, 1.5))
plot(
  NULL, xlim = range(ticks), ylim = c(1, length(labels)), log = "x", axes = FALSE, ylab = "",
  xlab = "times as fast as the peer that each table names", main = "The CPU backend on two cores"
)
abline(h = seq_along(labels), v = ticks, col = "grey90")
abline(v = 1, lty = 2)
axis(1, ticks, paste0(formatC(ticks, format = "fg", big.mark = ",", width = 1), "x"), tick = FALSE)
axis(2, seq_along(labels), labels, las = 1, tick = FALSE, cex.axis = 0.9)
colours <- adjustcolor(c(faster = "#2166ac", slower = "#d6604d"), 0.7)
points(dots$figure, match(dots$heading, labels), pch = 16, col = colours[1 + (dots$figure < 1)])
legend("topright", c("faster", "slower"), pch = 16, col = colours, bg = "white", box.col = "grey90")
invisible(dev.off())
