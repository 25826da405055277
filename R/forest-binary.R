# Little-endian numbers in a raw vector, with every read checked against its length.

number_sizes <- c(u8 = 1, u16 = 2, i32 = 4, u32 = 4, u64 = 8, f32 = 4, f64 = 8)

#' @param bytes A raw vector that holds nothing but the numbers.
#' @param type String: one of the names of `number_sizes`.
#' @return A double vector. A u64 is exact only up to 2^53.
#' @noRd
decode_numbers <- function(bytes, type) {
  size <- number_sizes[[type]]
  if (startsWith(type, "f")) {
    return(readBin(bytes, "double", length(bytes) / size, size, endian = "little"))
  }
  if (size < 4) {
    return(as.double(readBin(bytes, "integer", length(bytes) / size, size, FALSE, "little")))
  }
  words <- word_values(decode_words(bytes))
  switch(type,
    i32 = words,
    u32 = words %% 2^32,
    u64 = colSums(matrix(words %% 2^32, 2L) * c(1, 2^32))
  )
}

#' @inheritParams decode_numbers
#' @return An integer vector of 32-bit words, one pattern of which R shows as `NA`.
#' @noRd
decode_words <- function(bytes) {
  readBin(bytes, "integer", length(bytes) / 4, 4L, endian = "little")
}

#' @param words Integer vector.
#' @return Their signed values, as doubles.
#' @noRd
word_values <- function(words) {
  replace(as.double(words), is.na(words), -2^31)
}

#' Runs of bytes, joined
#' @param bytes A raw vector.
#' @param starts,sizes Numeric vectors. Starts count from 0, and sizes are recycled.
#' @noRd
bytes_at <- function(bytes, starts, sizes) {
  sizes <- rep_len(sizes, length(starts))
  inside <- all(starts >= 0 & starts + sizes <= length(bytes))
  verify(inside, "it ends too soon, or points past its end")
  # Parts of a file may be shared, but not so often that reading it takes far more than its size.
  verify(sum(sizes) <= 16 * length(bytes), "its parts overlap")
  bytes[sequence(sizes, starts + 1)]
}

#' A reader that moves through the bytes
#' @param bytes A raw vector.
#' @return A list of functions: `bytes(size)`, `numbers(type, count)` and `left()`.
#' @noRd
byte_reader <- function(bytes) {
  done <- 0
  take <- function(size) {
    taken <- bytes_at(bytes, done, size)
    done <<- done + size
    taken
  }
  list(
    bytes = take,
    numbers = function(type, count = 1) decode_numbers(take(count * number_sizes[[type]]), type),
    left = function() length(bytes) - done
  )
}
