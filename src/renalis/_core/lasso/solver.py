"""The elastic-net path of a logistic, multinomial or Cox model, by an active-set Newton method.

Only non-zero coefficients, the *terms*, take part in a step. Their Cholesky factor is carried along the
path and preconditions conjugate gradients, so it is rebuilt only when it has grown too stale to pay.
A gene outside the model is checked again only once the residuals have moved far enough for it to enter.

`z` holds a standardised gene per row and a last row of ones. Arrays over classes have a row per class,
or a single row for two classes. A row of weight zero is held out: it is predicted but not fitted.
A Cox model has `RiskSets` with events in them, a single row of `y` that marks the events, and no intercept.
Everything compiled stays in this file, because numba's cache does not notice changes in another.
"""

from typing import NamedTuple

import numpy as np

from renalis._core.jit import helper, kernel
from renalis._core.survival.likelihood import RiskSets

OUT_OF_CAPACITY = -1
_MAX_STEPS = 20_000
# A Newton step on the logistic loss is sure to descend while no log-odds moves further than this.
_MAX_ETA_STEP = 1.5
# Far above what single precision can do to a score.
_FLOAT32_MARGIN = 0.01
# Most genes that seem ready to enter before this point would only leave again.
_NEARLY_CONVERGED = 0.003
# What the tolerance is relative to, while there is no penalty yet.
_NULL_PRECISION = 0.01


class Terms(NamedTuple):
    """The coefficients in the model, in the order of the Cholesky factor. Unpenalised ones have sign 0."""

    gene: np.ndarray
    klass: np.ndarray
    sign: np.ndarray
    value: np.ndarray
    neg_gradient: np.ndarray
    factor: np.ndarray  # lower triangle; the diagonal is stored as its reciprocal


@helper
def _project(
    z: np.ndarray, gene: np.ndarray, klass: np.ndarray, count: int, vectors: np.ndarray, out: np.ndarray
) -> None:
    """Multiply each listed gene by its class's vector. Four at once hide the latency of a sum."""
    for a in range(0, count, 4):
        b, c, d = min(a + 1, count - 1), min(a + 2, count - 1), min(a + 3, count - 1)
        gene_a, gene_b, gene_c, gene_d = gene[a], gene[b], gene[c], gene[d]
        class_a, class_b, class_c, class_d = klass[a], klass[b], klass[c], klass[d]
        sum_a = sum_b = sum_c = sum_d = np.float32(0)  # widens only if the inputs are double
        for i in range(z.shape[1]):
            sum_a += z[gene_a, i] * vectors[class_a, i]
            sum_b += z[gene_b, i] * vectors[class_b, i]
            sum_c += z[gene_c, i] * vectors[class_c, i]
            sum_d += z[gene_d, i] * vectors[class_d, i]
        out[a], out[b], out[c], out[d] = sum_a, sum_b, sum_c, sum_d


@helper
def _linear_predictor(z: np.ndarray, terms: Terms, count: int, amounts: np.ndarray, out: np.ndarray) -> None:
    """The linear predictor of coefficients `amounts`."""
    for k in range(out.shape[0]):
        for i in range(out.shape[1]):
            out[k, i] = 0.0
    for a in range(count):
        gene, klass, amount = terms.gene[a], terms.klass[a], amounts[a]
        for i in range(z.shape[1]):
            out[klass, i] += amount * z[gene, i]


@helper
def _forward(factor: np.ndarray, count: int, vector: np.ndarray) -> None:
    for a in range(count):
        total = 0.0
        for c in range(a):
            total += factor[a, c] * vector[c]
        vector[a] = (vector[a] - total) * factor[a, a]


@helper
def _newton_direction(terms: Terms, count: int, out: np.ndarray) -> None:
    factor = terms.factor
    for a in range(count):
        out[a] = terms.neg_gradient[a]
    _forward(factor, count, out)
    for a in range(count - 1, -1, -1):
        solved = out[a] = out[a] * factor[a, a]
        for c in range(a):
            out[c] -= solved * factor[a, c]


# In place of probabilities a Cox model keeps three rows: each patient's hazard and expected events, and for each event
# the reciprocal of its risk set's hazard. A fourth is room to work in. Each has one more entry, for the empty sum.
_HAZARD, _EXPECTED, _INVERSE, _RUNNING = range(4)


@helper
def _running_sums(sets: RiskSets, state: np.ndarray, values: np.ndarray) -> None:
    """Of hazard times `values`, down each stratum."""
    for stratum in range(len(sets.bounds) - 1):
        total = 0.0
        for i in range(np.uintp(sets.bounds[stratum]), np.uintp(sets.bounds[stratum + 1])):
            total += state[_HAZARD, i] * values[i]
            state[_RUNNING, i] = total
    state[_RUNNING, len(values)] = 0.0


@helper
def _risk_set_sum(sets: RiskSets, state: np.ndarray, event: int) -> float:
    whole, part = state[_RUNNING, np.uintp(sets.last[event])], state[_RUNNING, np.uintp(sets.above[event])]
    return (1.0 - sets.fraction[event]) * whole + sets.fraction[event] * part


@helper
def _spread(sets: RiskSets, state: np.ndarray, amounts: np.ndarray, out: np.ndarray) -> None:
    """Each patient's hazard, times the `amounts` of the events at which they were at risk. `out` may be `amounts`."""
    for i in range(state.shape[1]):
        state[_RUNNING, i] = 0.0
    for event in range(len(sets.row)):
        state[_RUNNING, np.uintp(sets.last[event])] += (1.0 - sets.fraction[event]) * amounts[event]
        state[_RUNNING, np.uintp(sets.above[event])] += sets.fraction[event] * amounts[event]
    for stratum in range(len(sets.bounds) - 1):
        total = 0.0
        for i in range(sets.bounds[stratum + 1] - 1, sets.bounds[stratum] - 1, -1):
            total += state[_RUNNING, np.uintp(i)]
            out[np.uintp(i)] = state[_HAZARD, np.uintp(i)] * total


@helper
def _cox_state(sets: RiskSets, eta: np.ndarray, weight: np.ndarray, state: np.ndarray, room: np.ndarray) -> None:
    top = -np.inf
    for i in range(len(eta)):
        top = max(top, eta[i] if weight[i] > 0 else top)
    for i in range(len(eta)):
        state[_HAZARD, i], room[i] = np.exp(eta[i] - top) if weight[i] > 0 else 0.0, 1.0
    _running_sums(sets, state, room)
    for event in range(len(sets.row)):
        state[_INVERSE, event] = 1.0 / _risk_set_sum(sets, state, event)
    _spread(sets, state, state[_INVERSE], state[_EXPECTED])


@helper
def _cox_hessian_times(sets: RiskSets, state: np.ndarray, weight: np.ndarray, v: np.ndarray, out: np.ndarray) -> None:
    _running_sums(sets, state, v)
    for event in range(len(sets.row)):
        out[event] = _risk_set_sum(sets, state, event) * state[_INVERSE, event] * state[_INVERSE, event]
    _spread(sets, state, out, out)
    for i in range(len(v)):
        out[i] = weight[i] * (state[_EXPECTED, i] * v[i] - out[i])


@helper
def _factor_row(
    z: np.ndarray,
    terms: Terms,
    a: int,
    weight: np.ndarray,
    prob: np.ndarray,
    sets: RiskSets,
    ridge: float,
    vectors: np.ndarray,
    row: np.ndarray,
) -> None:
    """Extend the factor by term `a`, with the Hessian at probabilities `prob`."""
    gene, klass = terms.gene[a], terms.klass[a]
    if len(sets.row):
        _cox_hessian_times(sets, prob, weight, z[gene], vectors[0])
    else:
        for k in range(prob.shape[0]):
            same = 1.0 if k == klass else 0.0
            for i in range(z.shape[1]):
                vectors[k, i] = z[gene, i] * weight[i] * prob[klass, i] * (same - prob[k, i])
    _project(z, terms.gene, terms.klass, a + 1, vectors, row)
    _forward(terms.factor, a, row)
    pivot = diagonal = row[a] + ridge
    for c in range(a):
        terms.factor[a, c] = row[c]
        pivot -= row[c] * row[c]
    # A dependent term gets a long step, which ends where some coefficient reaches zero and leaves.
    terms.factor[a, a] = 1.0 / np.sqrt(max(pivot, 1e-9 * diagonal + 1e-30))


@helper
def _drop(terms: Terms, count: int, leaving: int, recheck_at: np.ndarray) -> None:
    """Remove a term and make the factor triangular again by Givens rotations."""
    factor = terms.factor
    recheck_at[terms.klass[leaving], terms.gene[leaving]] = 0.0
    for a in range(leaving, count - 1):
        terms.gene[a], terms.klass[a] = terms.gene[a + 1], terms.klass[a + 1]
        terms.sign[a], terms.value[a] = terms.sign[a + 1], terms.value[a + 1]
        terms.neg_gradient[a] = terms.neg_gradient[a + 1]
        for c in range(a + 2):
            factor[a, c] = factor[a + 1, c]
    for a in range(leaving, count - 1):
        excess = 1.0 / factor[a, a + 1]
        inverse_length = 1.0 / np.sqrt(factor[a, a] * factor[a, a] + excess * excess)
        cos, sin = factor[a, a] * inverse_length, excess * inverse_length
        factor[a, a] = inverse_length
        for below in range(a + 1, count - 1):
            left, right = factor[below, a], factor[below, a + 1]
            factor[below, a], factor[below, a + 1] = cos * left + sin * right, cos * right - sin * left


@helper
def _residuals(
    eta: np.ndarray, y: np.ndarray, weight: np.ndarray, sets: RiskSets, prob: np.ndarray, residual: np.ndarray
) -> None:
    """Class probabilities and weighted residuals at the linear predictor `eta`."""
    classes, n = eta.shape
    if len(sets.row):
        _cox_state(sets, eta[0], weight, prob, residual[0])
        for i in range(n):
            residual[0, i] = weight[i] * (y[0, i] - prob[_EXPECTED, i])
        return
    if classes == 1:
        for i in range(n):
            prob[0, i] = 1.0 / (1.0 + np.exp(-eta[0, i]))
    else:
        for i in range(n):
            top, total = -np.inf, 0.0
            for k in range(classes):
                top = max(top, eta[k, i])
            for k in range(classes):
                prob[k, i] = np.exp(eta[k, i] - top)
                total += prob[k, i]
            for k in range(classes):
                prob[k, i] /= total
    for k in range(classes):
        for i in range(n):
            residual[k, i] = weight[i] * (y[k, i] - prob[k, i])


@helper
def _log_loss(prob: np.ndarray, y: np.ndarray, weight: np.ndarray, sets: RiskSets) -> float:
    """In proportion to the deviance."""
    total = sets.saturated
    if len(sets.row):
        for event in range(len(sets.row)):
            total -= np.log(prob[_HAZARD, sets.row[event]] * prob[_INVERSE, event])
        return total
    for i in range(len(weight)):
        for k in range(len(y)):
            if weight[i] > 0 and (y[k, i] > 0 or len(y) == 1):
                total -= weight[i] * np.log(prob[k, i] if y[k, i] > 0 else 1.0 - prob[k, i])
    return total


@helper
def _curvature(
    move: np.ndarray, prob: np.ndarray, weight: np.ndarray, sets: RiskSets, room: np.ndarray
) -> tuple[float, float]:
    """The loss's second derivative along `move`, and the largest change of a fitted log-odds."""
    classes, n = move.shape
    curvature = max_change = 0.0
    if len(sets.row):
        _cox_hessian_times(sets, prob, weight, move[0], room)
        low, high = np.inf, -np.inf
        for i in range(n):
            curvature += move[0, i] * room[i]
            if weight[i] > 0:
                low, high = min(low, move[0, i]), max(high, move[0, i])
        return curvature, high - low
    if classes == 1:
        for i in range(n):
            curvature += weight[i] * prob[0, i] * (1.0 - prob[0, i]) * move[0, i] * move[0, i]
        for i in range(n):
            if abs(move[0, i]) > max_change and weight[i] > 0:
                max_change = abs(move[0, i])
        return curvature, max_change
    for i in range(n):
        mean, low, high = 0.0, np.inf, -np.inf
        for k in range(classes):
            mean += prob[k, i] * move[k, i]
            low, high = min(low, move[k, i]), max(high, move[k, i])
        for k in range(classes):
            curvature += weight[i] * prob[k, i] * (move[k, i] - mean) * (move[k, i] - mean)
        if weight[i] > 0:
            max_change = max(max_change, high - low)
    return curvature, max_change


class Screen(NamedTuple):
    """Bookkeeping that proves most genes cannot enter, without touching them.

    A gene enters when its *score*, the product with the residuals over the penalty, passes 1. By
    Cauchy-Schwarz a score changes by at most the distance that the scaled residuals travel, over its penalty factor.
    """

    z32: np.ndarray  # single precision: a first pass over many genes is bound by memory
    dual32: np.ndarray
    dual: np.ndarray
    path_length: np.ndarray
    recheck_at: np.ndarray
    gene: np.ndarray
    klass: np.ndarray
    score: np.ndarray
    penalty: np.ndarray
    can_tie: bool


@helper
def _is_tied(screen: Screen, gene: int, score: float) -> bool:
    """A gene's scores add up to 0 over the classes. So in a lasso, once all others are in, the last is a whole number.

    At 1 it gains nothing, yet rounding would let it enter and leave without end.
    """
    outside = 0
    for k in range(len(screen.recheck_at)):
        outside += screen.recheck_at[k, gene] < np.inf
    return screen.can_tie and outside == 1 and abs(score) < 1.5


@helper
def _keep_above(screen: Screen, count: int, sd: np.ndarray, threshold: float) -> int:
    """Turn the listed products into scores, plan each gene's next check, and keep those past `threshold`."""
    kept = 0
    for c in range(count):
        j, k = screen.gene[c], screen.klass[c]
        score = screen.score[c] / (sd[j] * screen.penalty[j])
        screen.recheck_at[k, j] = screen.path_length[k] + (1.0 - _FLOAT32_MARGIN - abs(score)) * screen.penalty[j]
        if abs(score) > threshold and not _is_tied(screen, j, score):
            screen.gene[kept], screen.klass[kept], screen.score[kept] = j, k, score
            kept += 1
    return kept


@helper
def _violators(
    z: np.ndarray, sd: np.ndarray, weight: np.ndarray, residual: np.ndarray, l1: float, threshold: float, screen: Screen
) -> int:
    """List in `screen` the genes outside the model whose score passes `threshold`; return how many."""
    due = 0
    for k in range(residual.shape[0]):
        total = distance = largest_weight = 0.0
        for i in range(len(weight)):
            total += residual[k, i]
            largest_weight = max(largest_weight, weight[i])
        for i in range(len(weight)):
            dual = (residual[k, i] - total * weight[i]) / l1
            distance += (dual - screen.dual[k, i]) * (dual - screen.dual[k, i])
            screen.dual[k, i] = screen.dual32[k, i] = dual
        path_length = screen.path_length[k] = screen.path_length[k] + np.sqrt(distance / largest_weight)
        for j in range(len(sd)):
            screen.gene[np.uintp(due)], screen.klass[np.uintp(due)] = j, k
            due += screen.recheck_at[k, j] <= path_length
    _project(screen.z32, screen.gene, screen.klass, due, screen.dual32, screen.score)
    close = _keep_above(screen, due, sd, threshold - _FLOAT32_MARGIN)
    _project(z, screen.gene, screen.klass, close, screen.dual, screen.score)
    return _keep_above(screen, close, sd, threshold)


@helper
def _strongest(score: np.ndarray, count: int) -> int:
    best = 0
    for c in range(count):
        if abs(score[c]) > abs(score[best]):
            best = c
    return best


@helper
def _saturated(explained: np.ndarray, step: int, cox: bool) -> bool:
    """Whether the fraction of the deviance that is `explained` has reached the point at which glmnet ends a path."""
    if cox:
        return explained[step] > 0.99 or explained[step] - explained[step - 4] < 1e-3 * explained[step]
    return explained[step] > 0.999 or explained[step] - explained[step - 1] < 1e-5


@kernel
def solve_path(
    z: np.ndarray,
    z32: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray,
    sets: RiskSets,
    penalty: np.ndarray,
    alpha: float,
    lambdas: np.ndarray,
    automatic: bool,
    stop_below: float,
    tolerance: float,
    capacity: int,
    etas: np.ndarray,
    coefficients: np.ndarray,
) -> int:
    """Fit at each of `lambdas`, falling; return how many were solved, or `OUT_OF_CAPACITY`.

    `penalty` multiplies each row of `z`'s; at 0 it is always in the model.
    With `automatic`, `lambdas` come as fractions of the smallest penalty that keeps every gene out, are
    rescaled in place, and the path ends when the fit saturates. It always ends after the first penalty
    under `stop_below`. `etas` receives the linear predictors, and `coefficients`, unless empty, the model.
    `tolerance` bounds the error of the optimality conditions relative to the penalty.
    """
    classes, n = y.shape
    genes = len(z) - 1
    index = np.uint32  # unsigned indices skip the check for negative ones
    terms = Terms(
        np.empty(capacity, index), np.empty(capacity, index), np.zeros(capacity), np.zeros(capacity),
        np.zeros(capacity), np.empty((capacity, capacity)),
    )  # fmt: skip
    slots = classes * (genes + 1)
    screen = Screen(
        z32, np.zeros((classes, n), np.float32), np.zeros((classes, n)), np.zeros(classes),
        np.zeros((classes, genes + 1)), np.empty(slots, index), np.empty(slots, index), np.zeros(slots), penalty,
        classes > 1 and alpha == 1,
    )  # fmt: skip
    cox = len(sets.row) > 0
    eta, move, residual = np.zeros((classes, n)), np.zeros((classes, n)), np.zeros((classes, n))
    state_shape = (_RUNNING + 1, n + 1) if cox else (classes, n)
    prob, factor_prob, room = np.zeros(state_shape), np.zeros(state_shape), np.zeros(n)
    newton, direction, last_neg_gradient = np.zeros(capacity), np.zeros(capacity), np.zeros(capacity)

    # Standardising within the fitted rows is the same as scaling each gene's penalty by its SD there.
    sd = np.zeros(genes + 1)
    for j in range(genes + 1):
        mean = square = 0.0
        for i in range(n):
            mean += weight[i] * z[j, i]
            square += weight[i] * z[j, i] * z[j, i]
        if square - mean * mean > 1e-12:
            sd[j] = np.sqrt(square - mean * mean)
        if sd[j] == 0 or penalty[j] == 0:
            for k in range(classes):
                screen.recheck_at[k, j] = np.inf

    # Start from the class frequencies. With more than two classes the last intercept stays at zero.
    free_classes = max(1, classes - 1)
    count = 0 if cox else free_classes
    others = 1.0
    for k in range(count):
        terms.gene[k], terms.klass[k] = genes, k
        for i in range(n):
            terms.value[k] += weight[i] * y[k, i]
        others -= terms.value[k]
    for k in range(count):
        terms.value[k] = np.log(terms.value[k] / others)
    _linear_predictor(z, terms, count, terms.value, eta)
    _residuals(eta, y, weight, sets, prob, residual)
    null_loss = _log_loss(prob, y, weight, sets)
    for j in range(genes):
        if penalty[j] == 0 and sd[j] > 0:
            for k in range(free_classes):
                terms.gene[count], terms.klass[count] = j, k
                count += 1

    explained, staleness = np.zeros(len(lambdas)), np.inf
    for step in range(-1, len(lambdas)):  # the first fits the unpenalised terms alone
        l1, l2 = (lambdas[step] * alpha, lambdas[step] * (1.0 - alpha)) if step >= 0 else (_NULL_PRECISION, 0.0)
        conjugate, check_due, last_decrement = False, True, 1.0
        for iteration in range(_MAX_STEPS + 1):
            if iteration == _MAX_STEPS:
                return max(step, 0)
            _project(z, terms.gene, terms.klass, count, residual, terms.neg_gradient)
            error = 0.0
            for a in range(count):
                j = terms.gene[a]
                terms.neg_gradient[a] -= penalty[j] * sd[j] * (l1 * terms.sign[a] + l2 * sd[j] * terms.value[a])
                error = max(error, abs(terms.neg_gradient[a]))
            converged = error <= tolerance * l1

            found = 0
            if converged or (check_due and error < _NEARLY_CONVERGED * l1):
                check_due = False
                if step >= 0:
                    found = _violators(z, sd, weight, residual, l1, 1.0 + tolerance, screen)
                if converged and found == 0:
                    break

            # Rebuild once the steps spent on an old factor have cost about as much as a new one.
            if staleness > 8 + 0.5 * count * (1 + count / (3 * n)):
                staleness, conjugate = 0.0, False
                for k in range(prob.shape[0]):
                    for i in range(prob.shape[1]):
                        factor_prob[k, i] = prob[k, i]
                for a in range(count):
                    j = terms.gene[a]
                    _factor_row(z, terms, a, weight, factor_prob, sets, l2 * penalty[j] * sd[j] * sd[j], move, newton)
            staleness += 1.0

            # Correlated genes violate together and few of them stay, so the strongest go first.
            admitted = min(found, 4 + count // 8)
            check_due |= admitted < found
            if count + admitted > capacity:
                return OUT_OF_CAPACITY
            for _ in range(admitted):
                best = _strongest(screen.score, found)
                j, k, score = screen.gene[best], screen.klass[best], screen.score[best]
                screen.score[best], screen.recheck_at[k, j] = 0.0, np.inf
                sign = 1.0 if score > 0 else -1.0
                terms.gene[count], terms.klass[count], terms.sign[count] = j, k, sign
                terms.value[count], terms.neg_gradient[count] = 0.0, (score - sign) * l1 * penalty[j] * sd[j]
                _factor_row(z, terms, count, weight, factor_prob, sets, l2 * penalty[j] * sd[j] * sd[j], move, newton)
                count, conjugate = count + 1, False

            # A new term that would start off against its own sign does not enter after all.
            while True:
                _newton_direction(terms, count, newton)
                before = count
                for a in range(count - 1, -1, -1):
                    if terms.value[a] == 0 and newton[a] * terms.sign[a] < 0:
                        _drop(terms, count, a, screen.recheck_at)
                        count, conjugate = count - 1, False
                if count == before:
                    break

            newton_decrement = cross_term = 0.0
            for a in range(count):
                newton_decrement += terms.neg_gradient[a] * newton[a]
                cross_term += last_neg_gradient[a] * newton[a]
            # Polak-Ribière's conjugate direction.
            momentum = max(0.0, (newton_decrement - cross_term) / last_decrement) if conjugate else 0.0
            decrease = ridge_curvature = 0.0
            for a in range(count):
                direction[a] = newton[a] + momentum * direction[a]
                last_neg_gradient[a] = terms.neg_gradient[a]
                decrease += terms.neg_gradient[a] * direction[a]
                scaled = direction[a] * sd[terms.gene[a]]
                ridge_curvature += l2 * penalty[terms.gene[a]] * scaled * scaled
            conjugate, last_decrement = decrease > 0, newton_decrement
            if not conjugate:
                continue

            _linear_predictor(z, terms, count, direction, move)
            curvature, max_change = _curvature(move, prob, weight, sets, room)
            length = min(decrease / (curvature + ridge_curvature + 1e-300), _MAX_ETA_STEP / (max_change + 1e-300))
            leaving = -1
            for a in range(count):
                if (terms.value[a] + length * direction[a]) * terms.sign[a] < 0:
                    length, leaving = -terms.value[a] / direction[a], a
            for a in range(count):
                terms.value[a] += length * direction[a]
            for k in range(classes):
                for i in range(n):
                    eta[k, i] += length * move[k, i]
            _residuals(eta, y, weight, sets, prob, residual)
            if leaving >= 0:
                _drop(terms, count, leaving, screen.recheck_at)
                count, conjugate = count - 1, False

        if step < 0:
            if automatic:
                found = _violators(z, sd, weight, residual, 1.0, 0.0, screen)
                largest = max(abs(screen.score[_strongest(screen.score, found)]), 1e-9) / alpha
                for later in range(len(lambdas)):
                    lambdas[later] *= largest
            continue
        for k in range(classes):
            for i in range(n):
                etas[step, k, i] = eta[k, i]
        if len(coefficients):
            for a in range(count):
                coefficients[step, terms.klass[a], terms.gene[a]] = terms.value[a]
        if lambdas[step] < stop_below:
            return step + 1
        if automatic:
            explained[step] = 1.0 - _log_loss(prob, y, weight, sets) / null_loss
            if step >= 4 and _saturated(explained, step, cox):
                return step + 1
    return len(lambdas)
