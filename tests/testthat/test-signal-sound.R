# Sound files, against bytes that the tests write and read themselves.

skip_if_no_sound <- function() {
  skip_if_not(build_facts()$sound_files, "needs libsndfile")
}

bytes_of <- function(path) {
  readBin(path, "raw", file.size(path))
}

levels16 <- cbind(round(sin((1:3000)^2) * 30000), c(-32768, 32767, 1:2998)) / 32768

test_that("a WAV file is read as samples x channels, with its rate", {
  skip_if_no_sound()
  for (bits in c(16, 32)) {
    path <- write_wav(levels16, 22050, bits)
    expect_equal(dsp_read(path), structure(levels16, sample_rate = 22050))
  }
  expect_identical(dim(dsp_read(write_wav(numeric()))), c(0L, 1L))
})

test_that("16 bits are written as the format lays them out", {
  skip_if_no_sound()
  path <- dsp_write(g(levels16), tempfile(fileext = ".WAV"), 8000, "pcm16")
  expect_identical(bytes_of(path), bytes_of(write_wav(levels16, 8000)))
})

test_that("every kind of file gives back what was written, and is refused when cut", {
  skip_if_no_sound()
  sound <- structure(levels16, sample_rate = 16000)
  for (kind in c("wav", "rf64", "w64", "aiff", "caf", "au", "flac", "ogg")) {
    path <- dsp_write(sound, tempfile("a b'é", fileext = paste0(".", kind)))
    read <- dsp_read(path)
    expect_equal(attributes(read), attributes(sound))
    if (kind != "ogg") {
      expect_identical(c(read), c(sound))
    }
    whole <- bytes_of(path)
    for (kept in c(2, 40, length(whole) %/% 2, length(whole) - 9)) {
      writeBin(whole[seq_len(kept)], path)
      expect_error(dsp_read(path), "cannot read", class = "gpuarray_format", label = kind)
    }
  }
})

test_that("a WAV file is judged by its lengths, whatever tags it has", {
  skip_if_no_sound()
  path <- write_wav(levels16)
  plain <- bytes_of(path)
  size <- function(n) writeBin(as.integer(n), raw(), 4, endian = "little")
  comments <- rep(c(charToRaw("ICMT"), size(100), rep(charToRaw("x"), 99), as.raw(0)), 30)
  tags <- c(charToRaw("LIST"), size(length(comments) + 4), charToRaw("INFO"), comments)
  header <- replace(plain[1:36], 5:8, size(length(plain) + length(tags) - 8))
  tagged <- c(header, tags, plain[-(1:36)])
  # A program that writes to a pipe gives the largest size.
  for (whole in list(tagged, c(header, plain[-(1:36)], tags), replace(plain, 41:44, size(-1)))) {
    writeBin(whole, path)
    expect_identical(c(dsp_read(path)), c(levels16))
  }
  writeBin(head(tagged, -400), path)
  expect_error(dsp_read(path), "shorter than its header says", class = "gpuarray_format")
  expect_error(dsp_convolution_node(path), "shorter than its header", class = "gpuarray_format")
})

test_that("levels beyond 1 are kept as floats, and clipped with a warning as whole numbers", {
  skip_if_no_sound()
  path <- tempfile(fileext = ".wav")
  expect_identical(c(dsp_read(dsp_write(c(2, -3), path, 10))), c(2, -3))
  expect_identical(c(dsp_read(dsp_write(pi, path, 10, "double"))), pi)
  expect_warning(dsp_write(c(2, -3, 1), path, 10, "pcm16"), "2 samples", class = "gpuarray_clipped")
  expect_identical(c(dsp_read(path)), c(32767, -32768, 32767) / 32768)
})

test_that("a refused write names the cause, and leaves the old file", {
  skip_if_no_sound()
  folder <- tempfile()
  dir.create(folder)
  path <- dsp_write(levels16, file.path(folder, "take.flac"), 8000)
  before <- bytes_of(path)
  expect_error(dsp_write(0, path), "`sample_rate`", class = "gpuarray_argument")
  expect_error(dsp_write(c(0, NA), path, 8000), "NA", class = "gpuarray_argument")
  expect_error(dsp_write(0, path, 8000, "float"), "pcm24", class = "gpuarray_argument")
  expect_error(dsp_write(matrix(0, 5, 9), path, 8000), "9 channels", class = "gpuarray_argument")
  expect_error(dsp_write(t(1:2000), path, 8000), "samples x channels", class = "gpuarray_shape")
  expect_error(dsp_write(0, "take.txt", 8000), ".wav", class = "gpuarray_argument")
  expect_error(dsp_write(0, file.path(path, "a.wav"), 8000), "folder", class = "gpuarray_argument")
  expect_identical(bytes_of(path), before)
  expect_identical(list.files(folder, all.files = TRUE, no.. = TRUE), "take.flac")
})

test_that("a build without libsndfile says so", {
  skip_if(build_facts()$sound_files, "needs a build without libsndfile")
  expect_error(dsp_read(write_wav(0)), "libsndfile", class = "gpuarray_unsupported")
  expect_error(dsp_write(0, tempfile(fileext = ".wav"), 8000), class = "gpuarray_unsupported")
})
