# Random programs of assignments, branches and loops. R runs each one on single numbers.

variables <- alist(a, b, u, v)

random_term <- function(counters) {
  sample(c(variables, counters, 1.5, 2L, quote(w[2])), 1)[[1]]
}

# Whole numbers and halves stay exact under these, so no comparison can fall either way.
random_value <- function(counters) {
  left <- random_term(counters)
  right <- random_term(counters)
  switch(sample(5, 1),
    left,
    bquote((.(left) + .(right)) %% 7),
    bquote(floor(.(left) * .(right)) %% 5 - 2),
    bquote(pmax(.(left), .(right))),
    bquote(if (.(left) > .(right)) .(left) - 1 else w[.(c(counters, 1)[[1]])])
  )
}

random_statement <- function(depth, counters) {
  block <- function(counters) {
    statements <- replicate(sample(3, 1), random_statement(depth - 1, counters), simplify = FALSE)
    as.call(c(as.name("{"), statements))
  }
  test <- bquote(.(random_term(counters)) < .(random_term(counters)))
  counter <- as.name(paste0("k", depth))
  switch(if (depth == 0) 1 else sample(5, 1),
    call("<-", sample(variables, 1)[[1]], random_value(counters)),
    call("if", test, block(counters)),
    call("if", bquote(.(test) || a == 0), block(counters), block(counters)),
    call("for", counter, bquote(seq_len(.(sample(0:5, 1)))), block(c(counter, counters))),
    call("for", counter, quote(4:2), block(c(counter, counters)))
  )
}

test_that("random programs give what R gives for each element", {
  set.seed(39)
  a <- sample(-6:6, 300, replace = TRUE) / 2
  b <- sample(-3:3, 300, replace = TRUE)
  w <- c(3, -1, 0.5, 2, 4)
  for (trial in seq_len(as.integer(Sys.getenv("GPUARRAY_TEST_TRIALS", if (on_gpu()) 4 else 40)))) {
    work <- bquote({
      u <- 0L
      v <- a
      .(random_statement(3, list()))
      .(random_statement(2, list()))
    })
    whole <- eval(bquote(function(a, b, w) {
      .(work)
      a + 10 * b + 100 * u + 1000 * v + 0 * w[1]
    }))
    indexed <- eval(bquote(function(x, y, w) {
      out <- numeric(length(x))
      for (i in seq_along(x)) {
        a <- x[i]
        b <- y[i]
        .(work)
        out[i] <- a + 10 * b + 100 * u + 1000 * v
      }
      out
    }))
    want <- indexed(a, b, w)
    for (fn in list(whole, indexed)) {
      got <- tryCatch(gpu_read(gpu_kernel(fn)(g(a), g(b), w)), error = conditionMessage)
      expect(identical(rep_len(got, 300), want), paste(got[1], "from", deparse1(fn, "\n")))
    }
  }
})
