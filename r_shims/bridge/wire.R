# Values as they cross reticulate: a list of raw vectors, of which the first is JSON and the others are numbers and
# bytes. Nothing rests on reticulate's own conversions, which differ by version and lose NA. _r/wire.py is the other end.

# writeBin takes less than 2 GiB at a time.
piece_bytes <- 2^30

encode <- function(value) {
  blobs <- list()
  blob <- function(bytes) {
    blobs[[length(blobs) + 1]] <<- bytes
    length(blobs)
  }
  pieces <- function(x, whole) {
    most <- piece_bytes / if (whole) 4 else 8
    if (length(x) <= most) {
      return(blob(writeBin(if (whole) as.integer(x) else as.double(x), raw())))
    }
    vapply(seq(1, length(x), most), function(start) pieces(x[start:min(start + most - 1, length(x))], whole), 0)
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
      whole <- is.matrix(x) && is.integer(x) && !anyNA(x)
      list(type = if (is.logical(x)) "flags" else "numbers", dtype = if (whole) "int32" else "float64", blobs = I(pieces(x, whole)))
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
    size <- if (node$dtype == "float64") 8 else 4
    read <- function(at) readBin(message[[at + 1]], if (node$dtype == "int32") "integer" else "double", length(message[[at + 1]]) / size, size)
    # One piece goes by way of no list, which would hold on to it and force a copy below.
    values <- if (length(node$blobs) == 1) read(node$blobs[[1]]) else unlist(lapply(node$blobs, read))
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
