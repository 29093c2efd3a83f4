with_variables <- function(variables, code) {
  old <- Sys.getenv(names(variables), names = TRUE)
  on.exit(do.call(Sys.setenv, as.list(old)))
  do.call(Sys.setenv, as.list(variables))
  code
}

test_that("a Python is found under another name when python3 is absent or a stub", {
  needs_python()
  skip_on_os("windows")
  folder <- tempfile()
  dir.create(folder)
  add_command <- function(name, line) {
    writeLines(c("#!/bin/sh", line), file.path(folder, name))
    Sys.chmod(file.path(folder, name), "755")
  }
  file.symlink(Sys.which("which"), folder)
  found <- function() with_variables(c(PATH = folder), find_python())
  expect_error(found(), "No Python 3.11", class = "renalis_error")
  add_command("py", paste("exec", shQuote(Sys.getenv("RETICULATE_PYTHON")), '"$@"'))
  expect_identical(found(), Sys.getenv("RETICULATE_PYTHON"))
  add_command("python3", "echo Python was not found; exit 49")
  expect_identical(found(), Sys.getenv("RETICULATE_PYTHON"))
})

test_that("pip is never given a bare name", {
  expect_error(setup_renalis("renalis>=0.3", python = "none"), "no folder, file or URL", class = "renalis_error")
})

test_that("loading declares the remembered wheel, and nothing without one", {
  skip_if_not_installed("reticulate", "1.41")
  declared <- function() {
    code <- "invisible(loadNamespace('renalis')); writeLines(reticulate::py_require()$packages)"
    grep("renalis", system2(file.path(R.home("bin"), "Rscript"), shQuote(c("-e", code)), stdout = TRUE), value = TRUE)
  }
  with_variables(c(R_USER_CONFIG_DIR = tempfile()), {
    expect_length(declared(), 0)
    dir.create(dirname(remembered_wheel()), recursive = TRUE)
    writeLines(wheel <- tempfile(fileext = ".whl"), remembered_wheel())
    expect_length(declared(), 0)
    file.create(wheel)
    expect_identical(declared(), paste("renalis @", wheel))
  })
})
