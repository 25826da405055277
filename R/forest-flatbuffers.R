# FlatBuffers. Each function reads one field of any number of tables, given by their places.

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
