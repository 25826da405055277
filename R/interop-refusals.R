# A few functions of other packages refuse an argument that has any class, and have no method to
# give. Each gets a tracer, as from trace(), that reads an array there on entry. Nothing else in
# them changes, and unloading gpuarray takes the tracers away.

# The argument, by package and function. dplyr's if_else() and case_when() call those of vctrs.
refusing_functions <- list(
  Matrix = c(Diagonal = "x"),
  parallel = c(pvec = "v"),
  vctrs = c(
    vec_if_else = "condition", vec_case_when = "conditions", vec_replace_when = "conditions"
  )
)

#' @param package String: a loaded package.
#' @param action A function of a name, and of an environment that has that refusing function.
#' @noRd
for_refusing_functions <- function(package, action) {
  namespace <- asNamespace(package)
  originals <- mget(intersect(names(refusing_functions[[package]]), names(namespace)), namespace)
  imports <- lapply(lapply(getNamespaceUsers(package), asNamespace), parent.env)
  attached <- lapply(intersect(paste0("package:", package), search()), as.environment)
  for (name in names(originals)) {
    for (where in c(imports, attached, namespace)) {
      if (identical(where[[name]], originals[[name]])) suppressMessages(action(name, where))
    }
  }
}

#' @inheritParams for_refusing_functions
#' @noRd
trace_refusals <- function(package) {
  for_refusing_functions(package, function(name, where) {
    argument <- as.name(refusing_functions[[package]][[name]])
    tracer <- bquote(if (!missing(.(argument))) {
      .(argument) <- gpuarray:::read_on_entry(.(argument), .(name))
    })
    trace(name, tracer, print = FALSE, where = where)
  })
}

#' @inheritParams for_refusing_functions
#' @noRd
untrace_refusals <- function(package) {
  for_refusing_functions(package, function(name, where) untrace(name, where = where))
}

#' @param value Any object.
#' @param name String: the function, for the trace.
#' @return It with plain values for arrays, in a list too.
#' @noRd
read_on_entry <- function(value, name) {
  .Call(C_read_within, list(value), name, TRUE)[[1L]]
}
