# Checks that the installed package's help pages cover and match its code and that the reference
# index has them all, and runs their examples.

problems <- c(
  format(tools::undoc("gpuarray")), format(tools::codoc("gpuarray")),
  format(tools::checkDocFiles("gpuarray"))
)
indexed <- unlist(strsplit(readLines("_pkgdown.yml"), "[][, ]+"))
topics <- sub("[.]Rd$", "", list.files("man"))
problems <- c(problems, sprintf("_pkgdown.yml lacks %s", setdiff(topics, indexed)))
writeLines(problems)

library(gpuarray)
pdf(NULL)
for (page in tools::Rd_db("gpuarray")) {
  script <- tempfile()
  tools::Rd2ex(page, script)
  if (file.exists(script)) {
    capture.output(source(script, local = new.env(), print.eval = TRUE))
  }
}
quit(status = length(problems) > 0)
