# Whether a sound file is whole. libsndfile reads what there is of a cut one without complaint, so
# we compare the length that the file declares with the one that it has. A cut FLAC file shows
# itself by ending before its frames do.

# The formats that are lists of chunks, by their first four bytes: where the first chunk starts, the
# bytes of a chunk's name and of its size, and the multiple to which a chunk is padded.
chunked_formats <- local({
  format <- function(first, name, size, pad, big_endian, data = "data", counts_itself = FALSE) {
    as.list(environment())
  }
  wave <- format(12, 4, 4, 2, FALSE)
  list(
    RIFF = wave, RF64 = wave, BW64 = wave, RIFX = format(12, 4, 4, 2, TRUE),
    FORM = format(12, 4, 4, 2, TRUE, data = c("SSND", "BODY")), caff = format(8, 4, 8, 1, TRUE),
    riff = format(40, 16, 8, 8, FALSE, counts_itself = TRUE)
  )
})

#' @param path String: a file that libsndfile has opened.
#' @noRd
check_whole_sound <- function(path) {
  actual <- file.size(path)
  connection <- file(path, "rb", raw = TRUE)
  on.exit(close(connection))
  read <- function(start, count) {
    seek(connection, start)
    readBin(connection, "raw", count)
  }
  kind <- four_letters(read(0, 4L))
  if (kind == "OggS" && !ends_with_last_page(read(max(actual - 2^17, 0), 2^17))) {
    abort("format", "it ends before its last page")
  }
  declared <- if (kind %in% names(chunked_formats)) {
    end_of_data_chunk(read, chunked_formats[[kind]], actual)
  } else if (kind %in% c(".snd", "dns.")) {
    unsigned(read(4, 4L), kind == ".snd") + known_size(read(8, 4L), kind == ".snd")
  }
  if (isTRUE(declared > actual)) {
    abort(
      "format", "it is shorter than its header says: ", whole_text(actual), " bytes of ",
      whole_text(declared)
    )
  }
}

#' @param bytes Raw vector.
#' @noRd
four_letters <- function(bytes) {
  intToUtf8(pmax(as.integer(bytes[1:4]), 32L))
}

#' @inheritParams four_letters
#' @param big_endian Logical scalar.
#' @noRd
unsigned <- function(bytes, big_endian) {
  sum(as.integer(if (big_endian) rev(bytes) else bytes) * 256^(seq_along(bytes) - 1))
}

#' A program that writes to a pipe cannot know the size, and gives nearly the largest that fits,
#' signed or not
#' @inheritParams unsigned
#' @return A number, or NA.
#' @noRd
known_size <- function(bytes, big_endian) {
  size <- unsigned(bytes, big_endian)
  share <- size / 256^length(bytes)
  if (share > 1 - 2^-16 || (share >= 0.5 - 2^-8 && share < 0.5 + 2^-16)) NA else size
}

#' @param read A function of a place in the file and a count, which gives those bytes.
#' @param format An element of `chunked_formats`.
#' @param actual Number: the file's bytes.
#' @return The place at which the samples should end, or NA if the file does not say.
#' @noRd
end_of_data_chunk <- function(read, format, actual) {
  start <- format$first
  header <- format$name + format$size
  wide_size <- NA
  while (start + header <= actual) {
    bytes <- read(start, header)
    name <- four_letters(bytes)
    size <- known_size(bytes[-seq_len(format$name)], format$big_endian)
    if (name == "ds64") {
      wide_size <- known_size(read(start + header + 8, 8L), FALSE)
    }
    end <- start + max(size + if (format$counts_itself) 0 else header, header)
    if (name %in% format$data) {
      return(if (is.na(wide_size)) end else start + header + wide_size)
    }
    if (is.na(end)) {
      return(NA)
    }
    start <- ceiling(end / format$pad) * format$pad
  }
  # Cut within the header of a chunk.
  if (start < actual) start + header else NA
}

#' @param bytes Raw vector: the end of an Ogg file, longer than any page.
#' @return Logical scalar: whether its last whole page has the flag that ends a stream.
#' @noRd
ends_with_last_page <- function(bytes) {
  for (start in rev(grepRaw("OggS", bytes, fixed = TRUE, all = TRUE))) {
    segments <- as.integer(bytes[start + 26L])
    end <- start + 26L + segments + sum(as.integer(bytes[start + 26L + seq_len(segments)]))
    if (bytes[start + 4L] == 0 && end <= length(bytes)) {
      return(bitwAnd(as.integer(bytes[start + 5L]), 4L) > 0L)
    }
  }
  FALSE
}
