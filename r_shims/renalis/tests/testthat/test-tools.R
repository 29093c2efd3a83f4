test_that("the tree is hclust's, and the R backend is pvclust itself", {
  needs_python()
  x <- kirp$values[1:60, 1:9]
  parts <- c("merge", "height", "order", "labels")
  tree <- bootstrap_cluster(x, n_boot = 50)
  expect_equal(unclass(as.hclust(tree))[parts], unclass(stats::hclust(stats::dist(t(x)), "ward.D2"))[parts])
  expect_output(print(tree), "9 samples")
  skip_if_not_installed("pvclust")
  expected <- pvclust::pvclust(x, "ward.D2", "euclidean", nboot = 50, iseed = 20, quiet = TRUE)
  expect_equal(bootstrap_cluster(x, n_boot = 50, backend = "r")$edges$au, expected$edges$au)
})

test_that("the stability lasso finds a planted gene with either backend", {
  needs_python()
  set.seed(1)
  late <- rep(c(TRUE, FALSE), 30)
  x <- matrix(stats::rnorm(20 * 60), 20)
  x[7, ] <- x[7, ] + 2 * late
  genes <- stability_lasso(x, late, n_subsamples = 3, n_fits = 2)
  expect_identical(genes$gene[genes$frequency == 1][1], "row7")
  expect_true(draws(plot(genes)))
  skip_if_not_installed("glmnet")
  expect_identical(stability_lasso(x, late, n_subsamples = 3, n_fits = 2, backend = "r"), genes)
})

test_that("files are read with their labels, and a cache without the project says so", {
  needs_python()
  files <- tempfile(fileext = c(".csv", ".csv"))
  utils::write.csv(unstaged, files[1])
  utils::write.csv(data.frame(sample = rev(colnames(unstaged)), stage = c("I", NA, "3a", "IV")), files[2], row.names = FALSE)
  samples <- read_expression(files[1], unit, files[2])
  expect_equal(samples$values, unstaged, tolerance = 1e-6)
  expect_identical(samples$samples$ajcc_pathologic_stage, c("Stage IV", "Stage IIIA", NA, "Stage I"))
  expect_error(fetch_tcga("TCGA-KIRP", offline = TRUE, cache = tempfile()), "no whole copy", class = "renalis_error")
})

test_that("the set-up call remembers a Python that has the package, and refuses one that has not", {
  needs_python()
  old <- Sys.getenv("R_USER_CONFIG_DIR")
  Sys.setenv(R_USER_CONFIG_DIR = tempfile())
  on.exit(Sys.setenv(R_USER_CONFIG_DIR = old))
  expect_error(setup_renalis(python = Sys.which("false")), "has no renalis", class = "renalis_error")
  expect_identical(setup_renalis(python = Sys.getenv("RETICULATE_PYTHON")), readLines(remembered_python()))
})

test_that("numbers cross whole when they go in several pieces", {
  needs_python()
  side <- python_side()
  wire <- reticulate::import("renalis._r.wire")
  usual <- side$piece_bytes
  set_pieces <- function(length) {
    side$piece_bytes <- length
    reticulate::py_set_attr(wire, "_PIECE_BYTES", as.integer(length))
  }
  expected <- kipan("TCGA-KICH")
  calls <- predict_stage(expected[, 1:3])
  on.exit(set_pieces(usual))
  set_pieces(40000)
  expect_identical(kipan("TCGA-KICH"), expected)
  expect_identical(predict_stage(expected[, 1:3]), calls)
})
