#' renalis: stage, prognosis and tissue of origin from bulk RNA-seq
#'
#' Run [setup_renalis()] once. Then [profile_tumours()] gives each sample's origin, stage and outlook from the ready
#' models, [train_stage()] and its kin train your own, and
#' [evaluate_model()] measures how good they are. For research use only.
#'
#' Bad input stops with a condition of class `renalis_error`. Notes on a result arrive as messages of class
#' `renalis_note`.
#' @keywords internal
#' @importFrom jsonlite parse_json toJSON
"_PACKAGE"

state <- new.env()

stop_renalis <- function(..., class = NULL) {
  stop(errorCondition(paste0(...), class = c(class, "renalis_error")))
}

note <- function(...) {
  message(structure(list(message = paste0(..., "\n")), class = c("renalis_note", "message", "condition")))
}

remembered_python <- function() file.path(tools::R_user_dir("renalis", "config"), "python")
remembered_wheel <- function() file.path(dirname(remembered_python()), "wheel")

# By its wheel: the bare name would be looked up in an index, where it is not this package.
declare_requirement <- function(action) {
  wheel <- if (file.exists(remembered_wheel())) readLines(remembered_wheel())
  # A file that is gone would fail every other package's environment too.
  if (isTRUE(file.exists(as.character(wheel))) && utils::packageVersion("reticulate") >= "1.41") {
    py_require <- getExportedValue("reticulate", "py_require")
    py_require(paste("renalis @", wheel), python_version = ">=3.11", action = action)
  }
}

# If another package starts Python first, reticulate builds one environment from what all have declared.
.onLoad <- function(libname, pkgname) declare_requirement("add")

# R's library path lists the system's folders, where this Python could find another one's library.
run_python <- function(python, arguments, ...) {
  own_libraries <- if (.Platform$OS.type == "unix") "LD_LIBRARY_PATH="
  suppressWarnings(system2(python, shQuote(arguments), env = own_libraries, ...))
}

# On Windows python3 is absent, or a stub that is no Python, so each name is tried by running it.
find_python <- function() {
  probe <- "import sys; assert sys.version_info >= (3, 11); print(sys.executable)"
  for (command in Filter(nzchar, Sys.which(c("python3", "python", "py")))) {
    path <- tryCatch(run_python(command, c("-c", probe), stdout = TRUE, stderr = FALSE), error = function(...) NULL)
    if (length(path) == 1 && file.exists(path)) return(path)
  }
  stop_renalis("No Python 3.11 or later is on the path; install one, or give python = its path.")
}

#' Set up the Python side
#'
#' Either installs the Python package in an environment of its own, or uses a Python that already has it. The choice
#' is remembered for later sessions. `RETICULATE_PYTHON`, if set, takes precedence. With reticulate 1.41 or later,
#' a wheel built from `source` is also declared with `py_require()` whenever the package loads, for sessions in which
#' another package starts Python.
#'
#' @param source Where pip finds the Python package: the folder of a clone, a wheel, or a `git+` URL. Leave it out if
#'   `python` already has the package.
#' @param python A Python of version 3.11 or later; by default the first such among `python3`, `python` and `py`.
#' @return The path of the Python that will be used, invisibly.
#' @examples
#' \dontrun{
#' setup_renalis("path/to/clone")
#' setup_renalis(python = "path/to/clone/.venv/bin/python")
#' }
#' @export
setup_renalis <- function(source = NULL, python = NULL) {
  run <- function(python, ..., otherwise) if (run_python(python, c(...)) != 0) stop_renalis(otherwise)
  # pip would look anything else up by name.
  if (!is.null(source) && !file.exists(source) && !grepl("^[a-z+]+://", source)) {
    stop_renalis("'", source, "' is no folder, file or URL; give source = the folder of a clone.")
  }
  if (is.null(python)) python <- find_python()
  # A virtual environment is known by the path of its link, so only the folder is resolved.
  python <- file.path(normalizePath(dirname(python), mustWork = FALSE), basename(python))
  wheel <- character()
  if (!is.null(source)) {
    folder <- file.path(tools::R_user_dir("renalis", "data"), "python")
    run(python, "-m", "venv", folder, otherwise = "Python could not make an environment; give python = one of version 3.11 or later.")
    python <- file.path(folder, if (.Platform$OS.type == "windows") "Scripts/python.exe" else "bin/python")
    if (file.exists(source)) source <- normalizePath(source, "/")
    pins <- file.path(source, "constraints.txt")
    run(python, "-m", "pip", "install", "-q", if (file.exists(pins)) c("-c", pins), source,
      otherwise = "pip could not install renalis; its message is above."
    )
    wheels <- file.path(folder, "wheels")
    unlink(wheels, recursive = TRUE)
    run(python, "-m", "pip", "wheel", "-q", "--no-deps", "-w", wheels, source,
      otherwise = "pip could not build renalis; its message is above."
    )
    wheel <- list.files(wheels, full.names = TRUE)
  }
  run(python, "-c", "import sys, importlib.util as u; sys.exit(not u.find_spec('renalis'))",
    otherwise = paste0(python, " has no renalis; give source = the folder of a clone, or another python.")
  )
  dir.create(dirname(remembered_python()), recursive = TRUE, showWarnings = FALSE)
  writeLines(python, remembered_python())
  writeLines(wheel, remembered_wheel())
  invisible(python)
}

# Starts Python on first use. The scripts that both directions share ship with the Python package.
python_side <- function() {
  if (is.null(state$module)) {
    chosen <- Sys.getenv("RETICULATE_PYTHON")
    if (!reticulate::py_available() && chosen != "managed" && file.exists(remembered_python())) {
      declare_requirement("remove") # reticulate would warn that it is missing where pip installed it
      if (!nzchar(chosen)) reticulate::use_python(readLines(remembered_python()), required = TRUE)
    }
    module <- tryCatch(reticulate::import("renalis._reticulate"), error = function(condition) {
      cause <- strsplit(conditionMessage(condition), "\n")[[1]][1]
      stop_renalis("The Python package does not load (", cause, "); restart R and run renalis::setup_renalis().")
    })
    for (script in c("wire.R", "experiment.R")) sys.source(file.path(module$BRIDGE_FOLDER, script), state)
    reticulate::py_set_attr(reticulate::import("renalis._r.session"), "r_answer", reticulate::r_to_py(state$answer, TRUE))
    if (interactive()) module$show_progress()
    state$module <- module
  }
  state
}

# Runs a job in Python. `data` crosses as it is; `settings` of length one become Python's scalars.
ask <- function(job, data = list(), settings = list()) {
  if (length(settings) && (is.null(names(settings)) || !all(nzchar(names(settings))))) {
    stop_renalis("An option has no name; write it as name = value.")
  }
  side <- python_side()
  request <- side$encode(list(job = job, data = data, settings = settings))
  answered <- reticulate::py_call(reticulate::py_get_attr(side$module, "answer"), request)
  bytes <- reticulate::py_to_r(answered)
  reticulate::py_call(reticulate::py_get_attr(answered, "clear")) # or Python's copy stays until R collects garbage
  reply <- side$decode(bytes)
  for (text in reply$notes) note(text)
  if (!is.null(reply$error)) stop_renalis(reply$error$message, class = paste0("renalis_", reply$error$kind))
  reply$value
}
