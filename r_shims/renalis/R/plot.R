#' Plot an evaluation
#'
#' These and the package's other plots are base graphics, drawn from the result's tables.
#'
#' @param x The result of [evaluate_model()].
#' @param type `"calibration"`, `"survival"` (Kaplan-Meier curves of the first repeat, by held-out risk group or call,
#'   with 95% bands and numbers at risk) or `"gene_stability"`; for a classifier also `"roc"` and `"confusion"`;
#'   for a survival model `"hazard_ratios"`, `"auc_over_time"` and `"panel_sizes"`.
#' @param ... Graphical parameters, such as `main`, `xlab`, `xlim`, `col`, `lty` and `lwd`. They replace the plot's own.
#' @return What was drawn, as a table, invisibly: for ggplot2, say.
#' @examplesIf nzchar(Sys.getenv("RETICULATE_PYTHON"))
#' result <- evaluate_model(kipan("TCGA-KIRP")[1:300, ], "stage", folds = 2, repeats = 1)
#' plot(result, "roc", col = "firebrick", main = "Held-out patients")
#' head(plot(result, "calibration"))
#' @export
plot.renalis_evaluation <- function(x, type = if (is.null(x[["c_index"]])) "roc" else "survival", ...) {
  classes <- is.null(x[["c_index"]])
  plots <- Filter(Negate(is.null), list(
    roc = if (classes) plot_roc,
    confusion = if (classes) plot_confusion,
    calibration = if (classes) plot_calibration else if (!is.null(x[["calibration"]])) plot_survival_calibration,
    survival = if (!is.null(x[[if (classes) "survival" else "risk_groups"]])) plot_kaplan_meier,
    gene_stability = if (!is.null(x[["stability"]])) plot_gene_stability,
    hazard_ratios = if (!is.null(x[["hazard_ratios"]])) plot_hazard_ratios,
    auc_over_time = if (!is.null(x[["auc_over_time"]])) plot_auc_over_time,
    panel_sizes = if (!is.null(x[["panel_sizes"]])) plot_panel_sizes
  ))
  if (!isTRUE(type %in% names(plots))) {
    stop_renalis("This evaluation has no plot of that type; use one of ", toString(dQuote(names(plots), FALSE)), ".")
  }
  invisible(plots[[type]](x, ...))
}

risk_groups <- c("low", "intermediate", "high")

palette_of <- function(n) {
  if (n < 9) unname(grDevices::palette.colors(9))[c(6, 2, 7, 4, 3, 8, 5, 9)][seq_len(n)] else grDevices::hcl.colors(n, "Dark 3")
}

# The user's settings replace the plot's own. Returns those that were used, for a legend to follow.
draw <- function(.plot, .own, ...) {
  given <- list(...)
  style <- c(.own[setdiff(names(.own), names(given))], given)
  do.call(.plot, style)
  style
}

# A table of `x`, `y` and `group`, and perhaps of `lower`, `upper` and, where a group has several, `line`.
draw_lines <- function(.table, .corner, .own, ..., .type = "l", .guide = NULL) {
  groups <- droplevels(as.factor(.table$group))
  frame <- list(x = range(.table$x), y = range(.table[names(.table) %in% c("y", "lower", "upper")], finite = TRUE), type = "n")
  style <- draw(plot, c(frame, .own), ...)
  own <- list(col = palette_of(nlevels(groups)), lty = 1, lwd = 2, pch = if (.type == "o") 19 else NA)
  key <- lapply(utils::modifyList(own, style[names(style) %in% names(own)]), rep_len, nlevels(groups))
  if (!is.null(.guide)) graphics::abline(coef = .guide, lty = 3, col = "grey50")
  for (rows in split(seq_along(groups), if (is.null(.table[["line"]])) groups else .table$line, drop = TRUE)) {
    line <- .table[rows, ]
    look <- lapply(key, `[`, as.integer(groups[rows[1]]))
    do.call(graphics::lines, c(list(line$x, line$y, type = .type), look))
    if (!is.null(line[["lower"]])) draw_intervals(line, look$col, band = .type == "s")
  }
  do.call(graphics::legend, c(list(.corner, legend = levels(groups), bty = "n", cex = if (nlevels(groups) > 8) 0.6 else 1), key))
  .table
}

draw_intervals <- function(line, col, band) {
  if (!band) {
    return(graphics::segments(line$x, line$lower, y1 = line$upper, col = col))
  }
  line <- line[!is.na(line$lower), ] # a curve at zero has no interval
  x <- rep(line$x, each = 2)[-1]
  steps <- function(y) rep(y, each = 2)[seq_along(x)]
  graphics::polygon(c(x, rev(x)), c(steps(line$lower), rev(steps(line$upper))), col = grDevices::adjustcolor(col, 0.15), border = NA)
}

in_order <- function(names) factor(names, unique(names))

# Of two classes, the second says it all.
drawn_classes <- function(x) if (nrow(x$class_sizes) == 2) rownames(x$class_sizes)[2] else rownames(x$class_sizes)

# h5ad allows no slash in a column's name. A class that the model does not know has no column.
probability_of <- function(class, table) {
  column <- intersect(paste0("p_", c(class, gsub("/", "\u2215", class), gsub("/", "_", class))), names(table))
  if (length(column)) table[[column[1]]] else numeric(nrow(table))
}

plot_roc <- function(x, ...) {
  grid <- seq(0, 1, length.out = 501)
  of_fold <- function(fold, class) {
    probability <- probability_of(class, fold)
    probability[is.na(probability)] <- 1 / nrow(x$class_sizes)
    true <- fold$truth %in% class
    rate <- function(rows) c(0, cumsum(tapply(rows, -probability, sum))) / sum(rows)
    if (any(true) && !all(true)) stats::approx(rate(!true), rate(true), grid, ties = "ordered")$y
  }
  folds <- split(x$predictions, x$predictions[c("repeat", "fold")], drop = TRUE)
  curves <- lapply(drawn_classes(x), function(class) {
    rates <- do.call(cbind, lapply(folds, of_fold, class))
    if (!is.null(rates)) data.frame(group = class, x = c(0, grid), y = c(0, rowMeans(rates)))
  })
  draw_lines(do.call(rbind, curves), "bottomright", list(xlab = "False positive rate", ylab = "True positive rate"), ..., .guide = 0:1)
}

plot_calibration <- function(x, ...) {
  called <- x$predictions[!is.na(x$predictions$prediction), ]
  classes <- drawn_classes(x)
  given <- unlist(lapply(classes, probability_of, called))
  bin <- pmin(floor(10 * given), 9)
  true <- tapply(outer(called$truth, classes, "=="), bin, mean)
  n <- tapply(given, bin, length) / length(unique(called[["repeat"]])) # a repeat is no new patient
  wilson <- function(z) (true + z^2 / (2 * n) + z * sqrt(true * (1 - true) / n + z^2 / (4 * n^2))) / (1 + z^2 / n)
  bins <- data.frame(
    group = if (length(classes) == 1) classes else "all classes", x = c(tapply(given, bin, mean)), y = c(true),
    lower = c(wilson(-1.96)), upper = c(wilson(1.96))
  )
  own <- list(xlab = "Probability given", ylab = "Fraction in which it was true", xlim = 0:1, ylim = 0:1)
  draw_lines(bins, "topleft", own, ..., .type = "o", .guide = 0:1)
}

plot_survival_calibration <- function(x, ...) {
  bins <- x$calibration[x$calibration$bin > 0, ]
  bins <- data.frame(group = paste0(bins$years, "-year"), x = bins$predicted, y = bins$observed, bins[c("lower", "upper")])
  draw_lines(bins, "topleft", list(xlab = "Predicted survival", ylab = "Kaplan-Meier survival"), ..., .type = "o", .guide = 0:1)
}

plot_confusion <- function(x, ...) {
  called <- ifelse(is.na(x$predictions$prediction), "no call", x$predictions$prediction)
  classes <- sort(unique(x$predictions$truth))
  counts <- table(True = factor(x$predictions$truth, classes), Called = factor(called, union(classes, called)))
  fractions <- prop.table(counts, 1)
  margin <- min(10, 3 + 0.45 * max(nchar(colnames(counts))))
  old <- graphics::par(mar = c(margin, margin, 3, 1))
  on.exit(graphics::par(old))
  style <- draw(graphics::image, list(
    x = 0:ncol(counts) + 0.5, y = 0:nrow(counts) + 0.5, z = t(fractions), zlim = 0:1, ylim = c(nrow(counts), 0) + 0.5,
    col = grDevices::hcl.colors(50, "Blues 3", rev = TRUE), xaxt = "n", yaxt = "n", ann = FALSE
  ), ...)
  titles <- utils::modifyList(list(xlab = "Called", ylab = "True"), style[names(style) %in% c("xlab", "ylab")])
  do.call(graphics::title, c(titles, line = margin - 1.2))
  graphics::title(style[["main"]])
  size <- if (nrow(counts) > 12) 0.6 else 0.9
  graphics::axis(1, seq_len(ncol(counts)), colnames(counts), las = 2, cex.axis = size)
  graphics::axis(2, seq_len(nrow(counts)), rownames(counts), las = 2, cex.axis = size)
  graphics::text(col(counts), row(counts), ifelse(counts > 0, counts, ""), cex = size, col = ifelse(fractions > 0.6, "white", "black"))
  counts
}

plot_kaplan_meier <- function(x, ...) {
  timed <- !is.null(x[["c_index"]])
  patients <- if (timed) x$predictions else x$survival$patients
  patients <- patients[patients[["repeat"]] == 1, ]
  groups <- if (timed) factor(patients$risk_group, risk_groups, paste(risk_groups, "risk")) else paste("called", patients$prediction)
  patients <- data.frame(years = patients$days / 365.25, event = patients[[if (timed) "event" else "died"]])
  patients <- split(patients, groups, drop = TRUE)
  curves <- do.call(rbind, lapply(names(patients), function(group) {
    fit <- survival::survfit(survival::Surv(years, event) ~ 1, patients[[group]], conf.type = "log-log")
    bounds <- lapply(unclass(fit)[c("lower", "upper")], function(bound) c(1, ifelse(fit$surv == 1, 1, bound)))
    data.frame(group, x = c(0, fit$time), y = c(1, fit$surv), bounds, at_risk = c(fit$n, fit$n.risk))
  }))
  curves$group <- in_order(curves$group)
  old <- graphics::par(mar = c(6 + length(patients), 8, 3, 1))
  on.exit(graphics::par(old))
  draw_lines(curves, "bottomleft", list(xlab = "Years", ylab = "Fraction without the event", ylim = 0:1), ..., .type = "s")
  draw_numbers_at_risk(lapply(patients, `[[`, "years"))
  curves
}

draw_numbers_at_risk <- function(years) {
  ticks <- graphics::axTicks(1)
  below <- function(text, row, ...) graphics::mtext(text, 1, 3.6 + row, cex = 0.8, ...)
  below(paste0(c("At risk", names(years)), "   "), 0:length(years), at = graphics::par("usr")[1], adj = 1)
  for (row in seq_along(years)) below(colSums(outer(years[[row]], ticks, ">=")), row, at = ticks)
}

plot_gene_stability <- function(x, ...) {
  genes <- utils::head(x$stability$genes, 20)
  draw(graphics::dotchart, list(x = rev(genes[[1]]), labels = rev(rownames(genes)), pch = 19, cex = 0.75, xlim = 0:1, xlab = "Fraction of folds"), ...)
  genes
}

plot_hazard_ratios <- function(x, ...) {
  ratios <- x$hazard_ratios[order(in_order(x$hazard_ratios$term)), ]
  labels <- paste0(ratios$term, " (", ratios$model, ")")
  places <- rev(seq_along(labels))
  # Beyond 50, an interval only says that the ratio cannot be told.
  shown <- lapply(ratios[c("hazard_ratio", "lower", "upper")], function(ratio) pmin(pmax(ratio, 1 / 50), 50))
  old <- graphics::par(mar = c(5, min(16, 2 + 0.42 * max(nchar(labels))), 3, 1))
  on.exit(graphics::par(old))
  style <- draw(plot, list(
    x = shown$hazard_ratio, y = places, log = "x", xlim = range(1, shown, na.rm = TRUE), ylim = c(0.5, length(places) + 0.5),
    pch = 15, col = ifelse(ratios$model == "alone", "grey50", palette_of(1)), yaxt = "n", ylab = "",
    xlab = "Hazard ratio, with its 95% interval"
  ), ...)
  graphics::segments(shown$lower, places, shown$upper, col = style$col, lwd = c(style[["lwd"]], 1)[1])
  graphics::abline(v = 1, lty = 3, col = "grey50")
  graphics::axis(2, places, labels, las = 1, cex.axis = 0.85)
  ratios
}

plot_auc_over_time <- function(x, ...) {
  auc <- data.frame(group = in_order(x$auc_over_time$predictor), x = x$auc_over_time$years, y = x$auc_over_time$auc)
  own <- list(xlab = "Years", ylab = "AUC for an event by then", ylim = c(min(0.4, auc$y, na.rm = TRUE), 1))
  draw_lines(auc, "bottomleft", own, ..., .guide = c(0.5, 0))
}

plot_panel_sizes <- function(x, ...) {
  sizes <- x$panel_sizes[!is.na(x$panel_sizes$n_genes), ]
  sizes <- data.frame(group = "panel", x = sizes$n_genes, y = sizes$c_index, lower = sizes$c_index_lower, upper = sizes$c_index_upper)
  whole <- data.frame(group = "all genes", x = range(sizes$x), y = utils::tail(x$panel_sizes$c_index, 1), lower = NA, upper = NA)
  own <- list(xlab = "Genes in the panel", ylab = "C-index of the genes alone", log = "x", pch = c(NA, 19), lty = 2:1)
  draw_lines(rbind(whole, sizes), "bottomright", own, ..., .type = "o")
}
