#' What each sample is and, for a kidney tumour, its stage and outlook
#'
#' Each sample is answered on its own: its library's quality; tumour or normal, and its origin; then, for a primary
#' kidney tumour, the stage from its subtype's model and survival. It is the command `renalis profile`.
#'
#' @param x Expression with genes in rows:
#'   * a `DGEList`, a `DESeqDataSet` or tximport's list, which hold counts;
#'   * an `EList` or a `DESeqTransform`, whose unit is known if voom, `vst()` or `normTransform()` made it;
#'   * a `SummarizedExperiment`, whose unit is known if an assay is named by it, or a `renalis_samples`;
#'   * an `ExpressionSet`, a matrix (dense or sparse), a data frame or a named vector of one sample;
#'   * paths of files, folders or archives.
#'
#'   A matrix or data frame may have samples in rows if its column names are known gene ids. A container's table of
#'   samples gives the labels.
#' @param clinical A data frame, or paths of tables, joined by sample or patient id. Stage and age together sharpen
#'   the outlook.
#' @param models The folder of [build_models()], instead of the ready models.
#' @param report A folder, which gets `profile.csv`, `genes.csv` and `report.html`.
#' @param gene_sets The path of a GMT file, or a named list of genes. The pathways behind each answer then stand in the
#'   report and in `pathways.csv`.
#' @param ... The options of [read_expression()].
#' @inheritParams read_expression
#' @return A data frame with the columns of `profile.csv`: `sample`, `library`, `tissue`, then `origin`, `stage` and
#'   `risk_group` with `survival_1y`, `survival_3y` and `survival_5y`. Each of the three answers has its figures, and a
#'   status, reason and model, such as `stage_status`. One that does not apply is `NA`. `print()` shows the main columns,
#'   and `plot()` the three answers.
#' @examplesIf nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' profile <- profile_tumours(kipan("TCGA-KIRC")[, 1:3])
#' profile
#' profile$stage_model
#' @export
profile_tumours <- function(x, unit = NULL, clinical = NULL, models = NULL, report = NULL, gene_sets = NULL, ...) {
  data <- list(x = to_parts(x, unit, clinical, options = list(...)), gene_sets = sets_data(gene_sets))
  table <- ask("profile", data, other_options(models = one_path(models), report = one_path(report), ...))
  structure(table, class = c("renalis_profile", "data.frame"))
}

#' @export
print.renalis_profile <- function(x, ...) {
  main <- c(
    "sample", "library", "origin_name", "origin_probability", "origin_status", "stage", "p_late", "stage_status",
    "risk_group", "survival_5y", "survival_status"
  )
  models <- paste0(c("origin", "stage", "survival"), "_model")
  if (!all(c(main, models) %in% names(x))) {
    return(NextMethod())
  }
  print(rounded(as.data.frame(x)[main], 2), ...)
  say_models(unlist(x[models]))
  cat("as.data.frame() shows all", ncol(x), "columns, with the reason for each NA.\n")
  invisible(x)
}

#' @export
plot.renalis_profile <- function(x, main = NULL, ...) {
  answers <- data.frame(
    answer = c("origin", "stage", "survival"), figure = c("origin_probability", "p_late", "survival_5y"),
    call = c("origin_name", "stage", "risk_group"), axis = c("Probability of the origin", "Probability of a late stage", "Survival at 5 years")
  )
  if (!nrow(x) || !all(c("sample", answers$figure, answers$call, paste0(answers$answer, "_status")) %in% names(x))) {
    stop_renalis("This profile has no answers to draw; keep all its columns, and at least one sample.")
  }
  labelled <- nrow(x) <= 40
  rows <- seq_len(nrow(x))
  old <- graphics::par(mfrow = c(1, 3), mar = c(5, 0.5, 2, 0.5), oma = c(1, if (labelled) min(14, 0.6 * max(nchar(x$sample))) else 0, 2, 0))
  on.exit(graphics::par(old))
  for (panel in split(answers, answers$answer)) {
    figure <- x[[panel$figure]]
    draw(plot, list(
      x = figure, y = rows, xlim = 0:1, ylim = c(nrow(x), 0) + 0.5, yaxt = "n", ylab = "", xlab = panel$axis, col = palette_of(1),
      pch = ifelse(x[[paste0(panel$answer, "_status")]] %in% "ok", 19, 1), cex = if (labelled) 1.4 else 0.6
    ), ...)
    if (!labelled) next
    if (panel$answer == "origin") graphics::axis(2, rows, x$sample, las = 1, tick = FALSE)
    place <- ifelse(is.na(figure), 0, figure)
    calls <- ifelse(is.na(x[[panel$call]]), "no answer", paste0(x[[panel$call]], if (panel$call == "risk_group") " risk"))
    graphics::text(place, rows, calls, pos = ifelse(place > 0.5, 2, 4), offset = 0.8)
  }
  graphics::title(main, outer = TRUE)
  graphics::mtext("A hollow point is an uncertain answer.", 1, -0.3, outer = TRUE, cex = 0.7)
  invisible(x)
}

#' Train the ready models anew on the GDC's full cohorts
#'
#' The models learn from all coding genes, and are free of the bundled cohort's terms. Each is evaluated. A run that was
#' stopped goes on where it was.
#'
#' @param folder Gets `<name>.renalis` and the card `<name>.md` for each model. Give it to [profile_tumours()] as `models`.
#' @param origin Also build `pan-cancer-origin` from all 33 projects, a download of about 48 GB; without it, about 4 GB.
#' @param cache The folder of downloads; by default `RENALIS_CACHE`, or your cache folder.
#' @param offline Use the cache, and make no connection.
#' @param url Another server with the GDC's API.
#' @return The folder, invisibly.
#' @examples
#' \dontrun{
#' build_models("models")
#' profile_tumours(kipan()[, 1:3], models = "models")
#' }
#' @export
build_models <- function(folder, origin = FALSE, cache = NULL, offline = FALSE, url = NULL) {
  ask("build_models", settings = list(folder = one_path(folder), origin = origin, cache = one_path(cache), offline = offline, url = url))
  invisible(folder)
}

one_path <- function(path) {
  if (is.null(path)) {
    return(NULL)
  }
  if (!is.character(path) || length(path) != 1 || is.na(path)) stop_renalis(deparse(substitute(path)), " must be one path.")
  path.expand(path)
}
