set.seed(31)
m <- with_names(random_array(c(6, 4), missing = 0.1))
cube <- with_names(random_array(c(3, 4, 5)))

test_that("drop, matrix and array reshape as base R does", {
  for (dim in list(c(1, 5), c(5, 1), c(1, 1), c(2, 1, 40), c(3, 4))) {
    expect_like_base(drop, with_names(random_array(dim)))
  }
  for (type in types) {
    x <- with_names(random_array(12, type, 0.1))
    expect_like_base(matrix, x)
    expect_like_base(function(x) matrix(x, 3), x)
    expect_like_base(function(x) matrix(x, , 3), x)
    expect_like_base(function(x) matrix(x, ncol = 4, byrow = TRUE), x)
    expect_like_base(function(x) matrix(x, 5, 12, byrow = TRUE), x)
    expect_like_base(function(x) matrix(x, 12, 2, dimnames = list(NULL, c("a", "b"))), x)
    expect_like_base(function(x) array(x, c(5, 2, 3)), x)
    expect_like_base(function(x) array(x, 2:3, list(1:2, NULL)), x)
  }
  expect_like_base(function(x) matrix(x, 2, 3), 7)
  expect_like_base(function(x) matrix(x, 8), m)
  expect_like_base(function(x) matrix(x, 2, dimnames = list(1:3, NULL)), m)
  expect_like_base(function(x) matrix(x, -1), m)
  expect_left_to_base(function(x) matrix(x, 5), m)
  expect_left_to_base(function(x) matrix(x, , 5), m)
  expect_left_to_base(function(x) matrix(x, 0, 2), numeric())
})

test_that("a reshaped array is separate from its source", {
  x <- g(matrix(1:200, 200))
  copies <- list(drop(x), matrix(x, 2), c(x), array(x, 200))
  gpu_write(x, 0L)
  for (copy in copies) expect_identical(as.vector(copy), 1:200)
})

test_that("aperm permutes any axes", {
  all <- list(NULL, 1:3, c(2, 1, 3), c(3, 1, 2), c(2, 3, 1), c("C", "A", "B"), 1:2, c(1, 1, 2))
  for (perm in all) {
    expect_like_base(aperm, cube, perm, resident = 1)
  }
  expect_like_base(aperm, m)
  expect_like_base(aperm, random_array(c(2, 0, 3), "integer"))
  expect_like_base(function(x) aperm(x, c(4, 2, 5, 1, 3)),
    random_array(c(2, 3, 1, 4, 5), "logical")
  )
  expect_left_to_base(function(x) aperm(x, resize = FALSE), unname(cube))
})

test_that("c joins arrays and host values, with their names", {
  named <- with_names(1:3)
  expect_like_base(c, m)
  expect_like_base(c, 0, named, resident = 2)
  expect_like_base(base::c, named, 0, resident = 1)
  expect_like_base(c, named, 2.5, m, c(TRUE, NA), resident = c(1, 3))
  expect_like_base(function(x, y) c(a = x, b = 1L, NULL, y, d = y), 4:5, named)
  expect_like_base(function(x) c(x, x, use.names = FALSE), named)
  expect_like_base(c, logical(), integer())
  expect_like_base(function(x) append(x, 0.5, 1), named)
  expect_left_to_base(function(x) c(x, "a"), 1:2)
  expect_left_to_base(function(x) c(x, list(1)), 1:2)
  expect_identical(gpu_dtype(c(g(1:2, "f32"), 1)), "f32")
})

test_that("rep and rev repeat and reverse", {
  for (x in list(with_names(c(1.5, NA, 3)), 1:3, TRUE, m)) {
    expect_like_base(rev, x)
    expect_like_base(function(x) rep(x, 3), x)
    expect_like_base(function(x) rep(x, 0), x)
    expect_like_base(function(x) rep(x, each = 40, times = 2), x)
    expect_like_base(function(x) rep(x, each = 2, len = 5), x)
    expect_like_base(function(x) rep(x, seq_along(x) %% 3), x)
    expect_like_base(function(x) rep(x, seq_len(2 * length(x)), each = 2), x)
    expect_like_base(function(x) rep_len(x, 7), x)
    expect_like_base(function(x) rep.int(x, 2), x)
    expect_like_base(function(x) rep(x, -1), x)
  }
  expect_like_base(rev, numeric())
  expect_like_base(function(x) rep(x, 1:2), 1:3)
})

test_that("cbind and rbind agree with base R on random arguments", {
  for (trial in 1:80) {
    width <- sample(c(1, 4, 6), 1)
    along <- sample(2, 1)
    parts <- replicate(sample(3, 1), simplify = FALSE, {
      block <- c(sample(0:3, 1), width)[c(along, 3 - along)]
      dim <- sample(list(width, 1, 0, block, block), 1)[[1]]
      part <- random_array(dim, sample(types, 1), 0.1)
      if (runif(1) < 0.5 && length(part) > 0) with_names(part) else part
    })
    parts <- c(parts, list(random_array(width)))[sample(length(parts) + 1)]
    names(parts) <- sample(c("", "", "k"), length(parts), replace = TRUE)
    resident <- unique(sample(length(parts), 2, replace = TRUE))
    do.call(expect_like_base, c(list(c("rbind", "cbind")[along]), parts, list(resident = resident)))
  }
})

test_that("cbind and rbind name vectors after their symbols", {
  expect_like_base(function(a, b) cbind(a, b + 1, z = b, NULL, 1), 1:2, c(0.5, 2))
  expect_like_base(function(a, b) rbind(1, a, b), 1:4, m)
  expect_like_base(function(a, b) cbind(a, b), m, m[-1, ])
  expect_left_to_base(function(a, b) cbind(a, b), 1:4, m)
  expect_left_to_base(function(a) cbind(a, "z"), 1:4)
  expect_identical(dim(cbind(g(1:3), data.frame(y = 4:6))), c(3L, 2L))
  expect_identical(gpu_dtype(cbind(1, g(m, "f32"))), "f32")
  expect_route(cbind(1, g(m)), "bind")
})

test_that("head and tail stay on the device", {
  for (x in list(m, unname(m), cube, with_names(1:9))) {
    for (n in list(2, -2, 0, 50)) {
      expect_like_base(head, x, n, resident = 1)
      expect_like_base(tail, x, n, resident = 1)
    }
  }
  expect_like_base(function(x) tail(x, c(2, -1), keepnums = FALSE), unname(m))
})

test_that("diag reads, makes and replaces diagonals", {
  square <- matrix(1:9, 3, dimnames = list(letters[1:3], letters[1:3]))
  for (x in list(m, t(m), square, with_names(c(1.5, 2)), 1:3, c(TRUE, NA), 3, cube)) {
    expect_like_base(diag, x)
    expect_like_base(function(x) diag(x, names = FALSE), x)
    expect_like_base(function(x) diag(x, 4), x)
    expect_like_base(function(x) diag(x, 2, 5), x)
  }
  expect_like_base(`diag<-`, m, 1:4)
  expect_like_base(`diag<-`, square, 0.5, resident = 1)
})

test_that("outer applies operators and any other function", {
  for (fn in list("*", "+", `-`, ">", "%%", pmax, function(a, b) exp(a / 9) * b)) {
    expect_like_base(outer, with_names(1:5), 2:4, fn, resident = 1:2, with = roughly)
    expect_like_base(outer, c(1.5, NA), m, fn, resident = 2, with = roughly)
    expect_like_base(outer, m, 3L, fn, resident = 1, with = roughly)
  }
  expect_like_base(`%o%`, 1:3, c(TRUE, FALSE))
  expect_like_base(function(x) outer(x, x, function(a, b, k) a + k * b, k = 2), 1:3)
  expect_left_to_base(outer, numeric(), 1:2)
})

test_that("sweep and scale work along margins", {
  for (fn in list("-", `/`, ">=", pmin, function(a, b) a * b + 1)) {
    expect_like_base(sweep, m, 1, 1:6, fn, resident = c(1, 3))
    expect_like_base(sweep, m, "B", c(2, NA, 4, 1), fn, resident = 1)
    expect_like_base(sweep, cube, c(3, 1), matrix(1:15, 5), fn, resident = c(1, 3))
  }
  expect_like_base(sweep, m, 2, 1:4, resident = 3)
  expect_left_to_base(function(x) sweep(x, 2, 1:3), m)
  for (x in list(m, matrix(1:12, 3), with_names(c(1, 5, 6)))) {
    for (center in list(TRUE, FALSE, seq_len(NCOL(x)), 1:7)) {
      for (by in list(TRUE, FALSE, seq_len(NCOL(x)) / 2)) {
        expect_like_base(scale, x, center, by, resident = 1, with = roughly)
      }
    }
  }
  expect_identical(gpu_dtype(scale(g(m, "f32"))), "f32")
})
