# Values as they cross reticulate: a list of raw vectors, of which the first is JSON and the others are numbers and
# bytes. Nothing rests on reticulate's own conversions, which differ by version and lose NA. _r/wire.py is the other end.

# writeBin takes less than 2 GiB at a time.
piece_length <- 2^27

encode <- function(value) {
  blobs <- list()
  blob <- function(bytes) {
    blobs[[length(blobs) + 1]] <<- bytes
    length(blobs)
  }
  pieces <- function(x) {
    if (length(x) <= piece_length) {
      return(blob(writeBin(as.double(x), raw())))
    }
    piece <- function(start) pieces(x[start:min(start + piece_length - 1, length(x))])
    vapply(seq(1, length(x), piece_length), piece, 0)
  }
  node <- function(x) {
    if (is.null(x)) {
      list(type = "null")
    } else if (is.raw(x)) {
      list(type = "bytes", blob = blob(x))
    } else if (is.data.frame(x)) {
      list(type = "table", columns = node(as.list(x)), index = node(if (.row_names_info(x) > 0) rownames(x)))
    } else if (is.list(x) && !isS4(x)) {
      list(type = "list", names = I(enc2utf8(as.character(names(x)))), items = unname(lapply(x, node)))
    } else if (is.numeric(x) || is.logical(x)) {
      list(type = if (is.logical(x)) "flags" else "numbers", blobs = I(pieces(x)))
    } else if (is.atomic(x)) {
      list(type = "text", values = I(enc2utf8(as.character(x))))
    } else {
      list(type = "object", blob = blob(serialize(x, NULL)))
    }
  }
  json <- jsonlite::toJSON(node(value), auto_unbox = TRUE, na = "null")
  c(list(charToRaw(enc2utf8(as.character(json)))), blobs)
}

decode <- function(message) {
  text <- function(values) vapply(values, function(value) if (is.null(value)) NA_character_ else value, "")
  numbers <- function(node) {
    values <- lapply(message[unlist(node$blobs) + 1], function(bytes) readBin(bytes, "double", length(bytes) / 8))
    values <- if (length(values) == 1) values[[1]] else unlist(values)
    if (anyNA(values)) values[is.nan(values)] <- NA
    if (length(node$shape) > 1) dim(values) <- unlist(node$shape)
    values
  }
  value <- function(node) {
    switch(node$type,
      null = NULL,
      bytes = message[[node$blob + 1]],
      object = unserialize(message[[node$blob + 1]]),
      numbers = numbers(node),
      flags = as.logical(numbers(node)),
      text = text(node$values),
      list = stats::setNames(lapply(node$items, value), if (length(node$names)) text(node$names)),
      table = `rownames<-`(list2DF(value(node$columns), node$rows), value(node$index))
    )
  }
  json <- rawToChar(message[[1]])
  Encoding(json) <- "UTF-8"
  value(jsonlite::parse_json(json))
}

# Runs a bridge function for Python, through guarded.R in the same folder.
answer <- function(message) {
  request <- decode(message)
  guarded <- source(file.path(dirname(request$script), "guarded.R"), local = new.env())$value
  encode(guarded(request$script, request$name, request$arguments))
}
