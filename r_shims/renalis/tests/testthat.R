library(testthat)
library(renalis)

test_check("renalis")
