# Runs one function of a bridge script. Errors and warnings come back as text, so that the caller decides
# what to do with them, and R's random state is left as it was.
function(script, name, arguments) {
  seed <- globalenv()$.Random.seed
  on.exit(if (!is.null(seed)) assign(".Random.seed", seed, envir = globalenv()))
  warnings <- character()
  remember <- function(condition) {
    warnings <<- union(warnings, conditionMessage(condition))
    invokeRestart("muffleWarning")
  }
  tryCatch(
    {
      functions <- new.env()
      sys.source(script, envir = functions)
      value <- withCallingHandlers(
        suppressPackageStartupMessages(do.call(functions[[name]], arguments, quote = TRUE)),
        warning = remember
      )
      list(error = character(), warnings = warnings, value = value)
    },
    error = function(condition) list(error = conditionMessage(condition), warnings = warnings, value = list())
  )
}
