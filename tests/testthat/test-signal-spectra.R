# Short-time transforms, spectra, resampling and images: their properties, forms and pictures.

test_that("the inverse gives the signal back, for any size, hop and length", {
  set.seed(1)
  for (trial in 1:12) {
    size <- sample(4:70, 1)
    x <- random_array(c(sample(2:700, 1), sample(3, 1)))
    spectra <- gpu_stft(g(x), size, sample(size %/% 2, 1), c("hann", "hamming")[trial %% 2 + 1])
    expect_route(spectra, "stft")
    expect_signal(gpu_istft(spectra), x, 1e-12)
  }
})

test_that("frames are right across batches and channels", {
  set.seed(2)
  x <- random_array(c(70001, 3))
  window <- runif(512)
  frames <- vapply(0:271, function(i) x[256 * i + 1:512, 3], numeric(512))
  spectra <- gpu_stft(g(x), window = window)
  expect_signal(bare(spectra[, 2:273, 3]), stats::mvfft(frames * window)[1:257, ] / sum(window))
  expect_signal(gpu_istft(spectra), x, 1e-12)
  power <- rowMeans(Mod(stats::mvfft(scale(frames, scale = FALSE) * window))^2) / sum(window^2)
  expect_signal(bare(gpu_welch(g(x), window = window)[, 3]), power[1:257] * c(1, rep(2, 255), 1))
})

test_that("spectra keep their settings through arithmetic, assignment and saving", {
  x <- structure(cbind(left = sinpi(1:300 / 8), right = 1), sample_rate = 80)
  for (wrap in c(identity, g)) {
    spectra <- gpu_stft(wrap(x), 32, 8, "hamming")
    expect_identical(attr(spectra, "frequency"), 0:16 * 2.5)
    expect_identical(class(spectra[, , 1])[is.GPUArray(spectra) + 1:2], c("matrix", "array"))
    halved <- unserialize(serialize(spectra * (Mod(spectra) >= 0) / 2, NULL))
    halved[, , "right"] <- 0
    want <- x / 2 * rep(1:0, each = 300)
    expect_signal(gpu_istft(halved), want)
    expect_signal(gpu_istft(gpu_read(halved)), want)
    expect_s3_class(gpu_read(halved), "gpu_spectrogram")
    expect_signal(gpu_istft(g(halved)), want)
  }
  expect_output(print(gpu_stft(x, 32, 8)), "spectrogram: .*17 x 39 x 2.* up to 40")
  expect_output(print(gpu_welch(x)), "power spectrum")
  expect_warning(gpu_istft(spectra[, , 1]), "`hop`", class = "gpuarray_framing")
  single <- gpu_stft(g(x, "f32"), 32)
  expect_identical(c(gpu_dtype(single), gpu_dtype(gpu_istft(single))), c("c64", "f32"))
})

test_that("other functions take spectra for the numbers that they are", {
  for (wrap in c(identity, g, \(x) g(x)[, 1, drop = FALSE])) {
    power <- gpu_welch(wrap(cbind(sin((1:99)^2), 1:99)), 8)
    plain <- bare(power)
    for (fn in c(as.data.frame, summary, diff, jsonlite::toJSON, \(p) data.frame(p = drop(p)))) {
      expect_equal(unlabelled(fn(power)), fn(plain))
    }
    expect_equal(summary(gpu_read(power)), summary(plain))
  }
})

test_that("NA spoils only the frames and outputs that it reaches", {
  x <- replace(rep(1, 200), 101, NA)
  expect_identical(which(is.na(bare(gpu_stft(g(x), 20, window = "hamming"))[1, ])), 11:12)
  expect_true(all(abs(which(is.na(bare(gpu_resample(g(x), 2)))) - 201) <= 28))
  image <- replace(matrix(1, 30, 30), 1, NA)
  for (wrap in c(identity, g)) {
    expect_signal(gpu_convolve2(wrap(image), diag(20)), direct_convolution2(image, diag(20)))
  }
})

test_that("bad frames are refused by name", {
  expect_error(gpu_stft(1:9 * 1i), "complex", class = "gpuarray_type")
  expect_error(gpu_stft(numeric()), "one sample", class = "gpuarray_shape")
  expect_error(gpu_stft(1:9, 1), "`size`", class = "gpuarray_argument")
  expect_error(gpu_stft(1:9, 4, 0), "`hop`", class = "gpuarray_argument")
  expect_error(gpu_stft(1:9, window = "kaiser"), "\"hann\"", class = "gpuarray_argument")
  expect_error(gpu_stft(1:9, 4, window = 1:3), "4 samples", class = "gpuarray_shape")
  expect_error(gpu_stft(1:9, sample_rate = 0), "`sample_rate`", class = "gpuarray_argument")
  expect_error(gpu_stft(g(numeric(1e6)), 2^20, 1), class = "gpuarray_memory")
  expect_error(gpu_welch(1:9, 10), "one frame of 10", class = "gpuarray_shape")
  expect_error(gpu_istft(gpu_stft(1:99, 8, 8)), "no inverse", class = "gpuarray_argument")
  expect_error(gpu_istft(gpu_stft(1:99, 8), length = 200), "`length`", class = "gpuarray_argument")
  expect_error(gpu_istft(t(gpu_stft(1:99, 8))), "5 frequencies", class = "gpuarray_shape")
})

test_that("frames have an inverse just when every sample has some weight", {
  set.seed(4)
  for (trial in 1:300) {
    window <- replace(rbinom(sample(2:12, 1), 1, 0.6), 2, 1)
    size <- length(window)
    hop <- sample(size, 1)
    frames <- sample(15, 1)
    covered <- outer(which(window > 0), (seq_len(frames) - 1) * hop, "+")
    wanted <- size %/% 2 + seq_len((frames - 1) * hop + size %% 2)
    expect_identical(has_gaps(window, hop, frames), !all(wanted %in% covered))
  }
})

test_that("a convolution keeps the sample rate, and warns of two that differ", {
  voice <- structure(1:5, sample_rate = 8000)
  expect_identical(attr(gpu_convolve(g(voice), 1:2), "sample_rate"), 8000)
  room <- structure(1:2, sample_rate = 44100)
  expect_warning(gpu_convolve(voice, room), "44100", class = "gpuarray_rate")
})

test_that("a resampled tone is the tone at the new rate", {
  tone <- function(rate) sinpi(2 * 440 * (seq_len(rate / 10) - 1) / rate)
  for (rate in c(8000, 44100, 96000)) {
    got <- gpu_resample(g(structure(tone(48000), sample_rate = 48000)), rate, 48000)
    expect_route(got, "resample")
    expect_identical(attr(got, "sample_rate"), rate)
    inner <- 30:(rate / 10 - 30)
    expect_signal(bare(got)[inner], tone(rate)[inner], 2e-3)
  }
  expect_identical(colnames(gpu_resample(data.frame(a = 1:9, b = 1), 2)), c("a", "b"))
  expect_error(gpu_resample(1:9, 1.5), "`up`", class = "gpuarray_argument")
  expect_error(gpu_resample(1:9, 2^18 + 1), class = "gpuarray_limit")
})

test_that("images are convolved by their definition, directly and by transforms", {
  set.seed(3)
  for (trial in 1:10) {
    x <- random_array(sample(c(1, 5, 40, 75), 2, TRUE))
    kernel <- random_array(sample(c(1, 2, 7, 19, 41), 2, TRUE))
    expect_signal(gpu_convolve2(g(x), kernel), direct_convolution2(x, kernel))
  }
  colours <- random_array(c(190, 120, 3))
  for (kernel in list(diag(3) * 1i, random_array(c(17, 17)))) {
    got <- gpu_convolve2(colours, g(kernel))
    expect_route(got, "convolve")
    expect_signal(got[, , 3], direct_convolution2(colours[, , 3], kernel))
  }
  expect_error(gpu_convolve2(1:9, diag(2)), "`x`", class = "gpuarray_shape")
  expect_error(gpu_convolve2(diag(3), matrix(1, 4, 2), "valid"), class = "gpuarray_shape")
})

# The arguments of the calls of one of the graphics engine's routines that `expr` makes.
drawn <- function(routine, expr) {
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  grDevices::dev.control("enable")
  force(expr)
  calls <- lapply(grDevices::recordPlot()[[1]], function(entry) as.list(entry[[2]]))
  lapply(Filter(function(call) identical(call[[1]]$name, routine), calls), `[`, -1)
}

test_that("a spectrogram is drawn with a tone at its frequency", {
  x <- structure(cbind(low = sinpi(1:640 / 8), high = sinpi(1:640 / 2)), sample_rate = 32)
  spectra <- gpu_stft(g(x), 32)
  brightest <- function(...) {
    picture <- as.matrix(drawn("C_raster", plot(..., col = grDevices::gray(0:99 / 99)))[[1]][[1]])
    nrow(picture) - which.max(grDevices::col2rgb(picture[, 20])[1, ])
  }
  expect_identical(brightest(spectra), 2L)
  expect_identical(brightest(Mod(spectra), channel = "high"), 8L)
  labels <- unname(unlist(drawn("C_title", plot(spectra, main = "Tone"))[[1]][1:4]))
  expect_identical(labels, c("Tone", "Time (s)", "Frequency (Hz)"))
  long <- drawn("C_raster", plot(gpu_stft(numeric(9000), 4)))[[1]][[1]]
  expect_identical(dim(long), c(3L, 1501L))
  expect_error(plot(spectra, channel = 3), "2 channels", class = "gpuarray_argument")
})

test_that("a spectrum is drawn as a line for each channel", {
  power <- gpu_welch(g(cbind(sin((1:500)^2), cos((1:500)^2))), 50, sample_rate = 10)
  lines <- drawn("C_plotXY", plot(power))
  expect_identical(lines[[2]][[1]][1:2], list(x = 0:25 * 10 / 50, y = bare(power)[, 2]))
  expect_error(plot(gpu_welch(c(1:9, NA))), "no finite", class = "gpuarray_argument")
})
