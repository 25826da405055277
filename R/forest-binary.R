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

# ---- FlatBuffers. Each function reads one field of any number of tables, given by their places.
# ----

#' @inheritParams bytes_at
#' @inheritParams decode_numbers
#' @noRd
numbers_at <- function(bytes, starts, type) {
  decode_numbers(bytes_at(bytes, starts, number_sizes[[type]]), type)
}

#' The places that some offsets point to
#' @inheritParams bytes_at
#' @noRd
flat_follow <- function(bytes, starts) {
  starts + numbers_at(bytes, starts, "u32")
}

#' @param bytes A raw vector.
#' @param tables Numeric vector.
#' @param id Whole number: the field's, from 0.
#' @return The field's place in each table, or `NA` where it is absent.
#' @noRd
flat_field <- function(bytes, tables, id) {
  layouts <- tables - numbers_at(bytes, tables, "i32")
  listed <- numbers_at(bytes, layouts, "u16") >= 6 + 2 * id
  offsets <- double(length(tables))
  offsets[listed] <- numbers_at(bytes, layouts[listed] + 4 + 2 * id, "u16")
  replace(tables + offsets, offsets == 0, NA)
}

#' @inheritParams flat_field
#' @inheritParams decode_numbers
#' @param default Number.
#' @noRd
flat_number <- function(bytes, tables, id, type, default = 0) {
  places <- flat_field(bytes, tables, id)
  present <- !is.na(places)
  replace(rep(default, length(tables)), present, numbers_at(bytes, places[present], type))
}

#' @inheritParams flat_field
#' @return The place of the table in each table's field.
#' @noRd
flat_table <- function(bytes, tables, id) {
  flat_follow(bytes, flat_field(bytes, tables, id))
}

#' @inheritParams flat_field
#' @return A list of the `starts` and `counts` of the vector in each table's field.
#' @noRd
flat_span <- function(bytes, tables, id) {
  places <- flat_field(bytes, tables, id)
  present <- !is.na(places)
  heads <- flat_follow(bytes, places[present])
  none <- double(length(tables))
  list(
    starts = replace(none, present, heads + 4),
    counts = replace(none, present, numbers_at(bytes, heads, "u32"))
  )
}

#' @inheritParams flat_field
#' @param size Whole number: the bytes in an element.
#' @return A list with a raw vector for each table.
#' @noRd
flat_bytes <- function(bytes, tables, id, size = 1) {
  span <- flat_span(bytes, tables, id)
  sizes <- span$counts * size
  all <- bytes_at(bytes, span$starts, sizes)
  Map(function(start, size) all[start + seq_len(size)], run_starts(sizes), sizes)
}

#' @inheritParams flat_number
#' @param each Whole number: how many of the numbers make an element.
#' @return A list with a double vector for each table.
#' @noRd
flat_numbers <- function(bytes, tables, id, type, each = 1) {
  lapply(flat_bytes(bytes, tables, id, each * number_sizes[[type]]), decode_numbers, type)
}

#' @inheritParams flat_field
#' @noRd
flat_strings <- function(bytes, tables, id) {
  strings <- vapply(flat_bytes(bytes, tables, id), rawToChar, "")
  Encoding(strings) <- "UTF-8"
  strings
}

#' @inheritParams flat_field
#' @param table Number: the place of one table.
#' @return The places of the tables in its field.
#' @noRd
flat_tables <- function(bytes, table, id) {
  offsets <- flat_numbers(bytes, table, id, "u32")[[1L]]
  flat_span(bytes, table, id)$starts + 4 * (seq_along(offsets) - 1) + offsets
}
