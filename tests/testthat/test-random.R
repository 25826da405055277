# Philox4x32-10 from its definition, on 32-bit words held as doubles.
philox <- function(counter, key) {
  xor <- function(a, b) bitwXor(a %/% 2^16, b %/% 2^16) * 2^16 + bitwXor(a %% 2^16, b %% 2^16)
  multiply <- function(a, b) {
    upper <- a * (b %/% 2^16)
    lower <- a * (b %% 2^16) + upper %% 2^16 * 2^16
    c(high = upper %/% 2^16 + lower %/% 2^32, low = lower %% 2^32)
  }
  for (round in 1:10) {
    first <- multiply(0xD2511F53, counter[1])
    second <- multiply(0xCD9E8D57, counter[3])
    counter <- unname(c(
      xor(xor(second[["high"]], counter[2]), key[1]), second[["low"]],
      xor(xor(first[["high"]], counter[4]), key[2]), first[["low"]]
    ))
    key <- (key + c(0x9E3779B9, 0xBB67AE85)) %% 2^32
  }
  counter
}

reference_uniforms <- function(seed, pairs) {
  set.seed(seed)
  key <- rev(floor(runif(2) * 2^32))
  vapply(seq_len(pairs) - 1, function(pair) {
    words <- philox(c(pair, 0, 0, 0), key)
    (words[c(2, 4)] * 2^20 + words[c(1, 3)] %/% 2^12 + 0.5) / 2^52
  }, numeric(2))
}

test_that("the reference gives Philox's published answer for a zero counter and key", {
  expect_identical(philox(numeric(4), c(0, 0)), c(0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8))
})

test_that("draws are Philox's, keyed from R's stream", {
  u <- reference_uniforms(7, 300)
  seeded <- function(expr) {
    set.seed(7)
    expr
  }
  expect_values(seeded(gpu_rand(599)), u[1:599])
  expect_values(seeded(gpu_rand(600, min = -2, max = 6)), -2 + 8 * c(u))
  expect_values(seeded(gpu_rand(600, dtype = "f32")), as_f32(c(u)))
  expect_values(seeded(gpu_randi(600, low = -3, high = 4)), as.integer(-3 + floor(7 * u)))
  radius <- sqrt(-2 * log(u[1, ]))
  normal <- c(rbind(radius * cospi(2 * u[2, ]), radius * sinpi(2 * u[2, ])))
  expect_values(seeded(gpu_randn(600, mean = 1, sd = 2)), 1 + 2 * normal, absolute = 2e-14)
  expect_route(gpu_randn(c(2, 2)), "random")
})

test_that("draws depend on neither the thread count nor the backend, and move the stream on", {
  draw <- function(threads, device = NULL) {
    local_gpu_options(threads = threads)
    set.seed(3)
    gpu_read(gpu_rand(n = 100001, device = device))
  }
  expect_identical(draw(1), draw(2))
  expect_identical(draw(2), draw(2, "cpu"))
  expect_false(identical(gpu_read(gpu_rand(4)), gpu_read(gpu_rand(4))))
})

test_that("draws have their distributions and ranges", {
  set.seed(11)
  expect_gt(ks.test(gpu_read(gpu_rand(2e4)), "punif")$p.value, 0.001)
  expect_gt(ks.test(gpu_read(gpu_randn(2e4)), "pnorm")$p.value, 0.001)
  expect_setequal(gpu_read(gpu_randi(2000)), 0:9)
  expect_values(gpu_rand(500, min = 1, max = 1 + 2^-23, dtype = "f32"), rep(1, 500))
  expect_false(anyNA(gpu_read(gpu_randi(500, low = -2^31 + 1, high = 2^31))))
})

test_that("bad parameters are refused before the stream moves", {
  set.seed(1)
  before <- .Random.seed
  expect_error(gpu_rand(2, min = 2, max = 1), "`min`", class = "gpuarray_argument")
  expect_error(gpu_randn(2, sd = -1), "`sd`", class = "gpuarray_argument")
  expect_error(gpu_randn(2, mean = NA), "`mean`", class = "gpuarray_argument")
  expect_error(gpu_randi(2, low = 3, high = 3), "`low`", class = "gpuarray_argument")
  expect_error(gpu_randi(2, high = 2^32), class = "gpuarray_limit")
  expect_error(gpu_rand(2, dtype = "i32"), class = "gpuarray_dtype")
  expect_error(gpu_rand(2, device = "cuda:99"), class = "gpuarray_device")
  expect_identical(.Random.seed, before)
})
