# A lock that is a directory, since making one is atomic. It holds a file that names its owner.

# Seconds after which a lock is stale whoever has it, and after which one that names no owner is.
longest_hold <- 3600
longest_unnamed <- 10

#' @param lock String: the directory.
#' @return Logical scalar: whether it is there and its owner is not.
is_stale <- function(lock) {
  note <- file.path(lock, "owner")
  named <- isTRUE(file.size(note) > 0)
  age <- as.double(Sys.time()) - as.double(file.mtime(if (named) note else lock))
  if (!named) {
    return(isTRUE(age > longest_unnamed))
  }
  owner <- tryCatch(readLines(note, warn = FALSE), warning = function(gone) character())
  pid <- suppressWarnings(as.integer(owner[1]))
  # /proc shows other users' processes too, which a signal could not reach.
  has_ended <- identical(owner[2], Sys.info()[["nodename"]]) && !dir.exists(file.path("/proc", pid))
  isTRUE(age > longest_hold) || has_ended
}

#' Of several that find a lock stale, only one may remove it, or it might remove the next owner's
#' @inheritParams is_stale
evict <- function(lock) {
  turn <- paste0(lock, ".evicting")
  if (dir.create(turn, showWarnings = FALSE)) {
    if (is_stale(lock)) {
      cat("Evicting the stale lock", lock, "\n")
      unlink(lock, recursive = TRUE)
    }
    unlink(turn, recursive = TRUE)
  } else if (is_stale(turn)) {
    unlink(turn, recursive = TRUE)
  }
}

#' @inheritParams is_stale
#' @param patience Number: the seconds to wait for another owner.
take_lock <- function(lock, patience) {
  dir.create(dirname(lock), showWarnings = FALSE, recursive = TRUE)
  if (file.access(dirname(lock), 2) != 0) {
    fail("cannot write the lock ", lock, "; set GPUARRAY_BUILD to a folder that can be written")
  }
  deadline <- Sys.time() + patience
  repeat {
    if (is_stale(lock)) {
      evict(lock)
    }
    if (dir.create(lock, showWarnings = FALSE)) {
      return(writeLines(c(Sys.getpid(), Sys.info()[["nodename"]]), file.path(lock, "owner")))
    }
    if (Sys.time() >= deadline) {
      fail("another audit holds the lock ", lock, ", and did not finish in ", patience, " s")
    }
    Sys.sleep(0.1)
  }
}
