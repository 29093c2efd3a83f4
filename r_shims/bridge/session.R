# The version of R and of each package that loads; "" for one that does not.
versions <- function(packages) {
  version_of <- function(name) {
    if (requireNamespace(name, quietly = TRUE)) as.character(utils::packageVersion(name)) else ""
  }
  c(list(R = as.character(getRversion())), sapply(packages, version_of, simplify = FALSE))
}
