# A few functions of other packages refuse or misread an argument that has any class, and have no
# method to give. Each gets a tracer, as from trace(), that reads an array there on entry. Nothing
# else in them changes, and unloading gpuarray takes the tracers away.

# The arguments, by package and function. dplyr's if_else(), case_when() and if_any() call those of
# vctrs, its recode() calls replace_with(), rbind() of data tables calls rbindlist(), and
# collapse's qsu() calls fbstatslCpp().
refusing_functions <- list(
  collapse = list(fbstatslCpp = "x", unlist2d = "l"),
  data.table = list(
    fifelse = c("yes", "no", "na"), fcoalesce = "...", fcase = c("...", "default"), rbindlist = "l"
  ),
  dplyr = list(replace_with = c("x", "val")),
  Matrix = list(Diagonal = "x"),
  parallel = list(pvec = "v"),
  stringi = list(stri_sub_all = "from", "stri_sub_all<-" = "from"),
  vctrs = list(
    vec_if_else = "condition", vec_case_when = "conditions", vec_replace_when = "conditions",
    vec_pany = "...", vec_pall = "..."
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
    arguments <- refusing_functions[[package]][[name]]
    reading <- if (name == "fcase") {
      bquote(gpuarray:::read_when_used(environment(), .(arguments), .(name), parent.frame()))
    } else {
      bquote(gpuarray:::read_on_entry(environment(), .(arguments), .(name)))
    }
    # An ordinary tracer would run under eval(), and with other tracers turned off.
    trace(name, where = where, print = FALSE, edit = function(name, ...) {
      body(name) <- call("{", reading, body(name))
      name
    })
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
read_for <- function(value, name) {
  .Call(C_read_within, list(value), name, TRUE)[[1L]]
}

#' @param frame The frame of a refusing function.
#' @param arguments Character vector: those to read.
#' @inheritParams read_for
#' @noRd
read_on_entry <- function(frame, arguments, name) {
  for (argument in arguments) {
    if (argument == "...") {
      # Functions of vctrs splice lists into their dots.
      collect <- get0("list2", parent.env(parent.env(frame)), inherits = FALSE, ifnotfound = list)
      values <- read_for(eval(as.call(list(collect, quote(...))), frame), name)
      set_dots(frame, lapply(values, enquote), baseenv())
    } else if (!is_missing_in(argument, frame) && .Call(C_holds_array, frame[[argument]], -1L)) {
      frame[[argument]] <- read_for(frame[[argument]], name)
    }
  }
}

#' For a function that evaluates only some of its arguments, itself and in its caller's frame
#' @inheritParams read_on_entry
#' @param caller That frame.
#' @noRd
read_when_used <- function(frame, arguments, name, caller) {
  reading <- function(code) as.call(list(read_for, code, name))
  for (argument in arguments) {
    written <- as.list(do.call(substitute, list(call("list", as.name(argument)), frame)))[-1L]
    if (argument == "...") {
      set_dots(frame, lapply(written, reading), caller)
    } else if (!is_missing_in(argument, frame)) {
      do.call(delayedAssign, list(argument, reading(written[[1L]]), caller, frame))
    }
  }
}

#' @inheritParams read_on_entry
#' @param codes List of the expressions that its dots are to have.
#' @param where The environment for those.
#' @noRd
set_dots <- function(frame, codes, where) {
  if (length(codes) > 0L) {
    frame[["..."]] <- do.call(function(...) environment()[["..."]], codes, envir = where)
  }
}
