"""Which member of an equation was computed from the others, and how to write its formula."""

import re
from collections.abc import Sequence

import numpy as np

from causalgauge.discovery.derived.equations import LOG, LOG1P, PLAIN, Equation, Solution
from causalgauge.discovery.derived.quantity import STORAGE, Formula
from causalgauge.numerics.arrays import Floats
from causalgauge.read.tabular.sheet import name_words

SURE_LEAD = 2  # In the points that each clue gives.
_SUMS = re.compile(r"^tot|total|diff|^(sum|net|profit|balance|mean|avg|average|overall)$")
_DIFFERENCES = re.compile(r"change|margin|^(gain|loss|gap|delta|surplus|chg)$")
_PRODUCTS = re.compile(
    r"ratio$|rate$|^pct|pct$|percent|density|share|bmi|index|^avg|^prop|^frac"
    r"|^(per|pc|average|mean|product|area|volume|speed|pace|bsa|revenue)$"
)
_GROWTH = re.compile(r"diff|growth|^(return|returns|inflation)$")
_RUNNING = re.compile(r"^cum|^(total|running|ytd|balance|stock|inventory)$")
_AHEAD = re.compile(r"^(next|lead|future|tomorrow|forward|fwd|ahead|target)")
_RANKS = re.compile(r"rank|^(position|place|standing|percentile|pctile)$")
_FUNCTIONS = re.compile(r"^(log|ln)|(log|sq|squared)$|^(sq|sqrt|square|exp|inv|inverse|rank)$")


def choose_result(
    equation: Equation, solutions: Sequence[Solution], *, names: bool
) -> tuple[Formula, float]:
    """Return the likeliest formula, and by how many points it leads the next."""
    points = _rounding_points(equation, solutions) + _shape_points(equation, solutions)
    if names:
        points += _name_points(equation)
    best = max(solutions, key=lambda solution: points[solution.member])
    points[[solution.member for solution in solutions]] += 1
    lead = points[best.member] - np.delete(points, best.member).max()
    if equation.scales[0].pattern:
        lead = max(lead, SURE_LEAD)
    return formula_of(equation, best, bool(lead >= SURE_LEAD)), float(lead)


def formula_of(equation: Equation, solution: Solution, sure: bool) -> Formula:
    """Return an equation as the formula of one member."""
    inputs = [member.name for member in equation.members]
    result = inputs.pop(solution.member)
    return Formula(result, tuple(sorted(inputs)), _text(equation, solution, inputs), sure)


def is_change(name: str, other: str) -> bool:
    """Return whether a name reads as the change in the other, as dgdp and growth do."""
    of_logs = name[0] + other[0] in ("gl", "dl") and name[1:] == other[1:]  # As gwage and lwage.
    return of_logs or named_after(name, other) or _has(_DIFFERENCES, name) or _has(_GROWTH, name)


def is_running_total(name: str) -> bool:
    """Return whether a name reads as a sum over the steps so far."""
    return _has(_RUNNING, name)


def is_ahead(name: str) -> bool:
    """Return whether a name reads as the value of a later step."""
    return _has(_AHEAD, name)


def is_product(name: str) -> bool:
    """Return whether a name reads as a product or a ratio."""
    return _has(_PRODUCTS, name)


def is_rank(name: str) -> bool:
    """Return whether a name reads as a place in an order."""
    return _has(_RANKS, name)


def named_after(name: str, other: str) -> bool:
    """Return whether a name reads as a function of the other, as lwage and age2 do."""
    words, other_words = name_words(name), name_words(other)
    letters, stem = "".join(words), "".join(other_words)
    if stem in letters and stem != letters:
        return not stem[-1:].isdigit()  # x12 is no function of x1.
    return _has(_FUNCTIONS, name) and not _has(_FUNCTIONS, other)


def _rounding_points(equation: Equation, solutions: Sequence[Solution]) -> Floats:
    """Favour the most finely written member that the others give exactly.

    Any coarser member follows exactly as well, but would not fit so closely had it been computed.
    A member that alone follows exactly may just have been rounded afterwards, so it gains less.
    """
    points = np.zeros(len(equation.members))
    strict = [solution.member for solution in solutions if solution.strict]
    if not strict:
        return points
    # The last of seven digits is no finer than a number in single precision.
    relative = (equation.rounding / np.abs(equation.values))[:, equation.typical]
    rounded = np.mean(relative > 2 * STORAGE, axis=1) > 0.5
    blur = (
        np.abs(equation.weights) * np.median(equation.blur[:, equation.typical], axis=1) * rounded
    )
    finest = [member for member in strict if blur[member] <= 1.5 * blur[strict].min()]
    points[finest] = 7 if len(strict) > 1 else 3
    return points


def _shape_points(equation: Equation, solutions: Sequence[Solution]) -> Floats:
    """Favour whole exponents, a logarithm, a sum of parts, a signed difference and free inputs."""
    points, weights = np.zeros(len(equation.members)), equation.weights
    if equation.scales[0] is not equation.scales[1]:
        points[0] += 1
        return points
    if equation.scales[0] is LOG and equation.simple:
        for solution in solutions:
            points[solution.member] += np.allclose(solution.slopes, np.round(solution.slopes))
    if len(weights) == 2:
        return points
    terms = equation.terms[:, equation.typical]
    # The member that varies most is the one whose removal leaves the others least correlated.
    widest = int(np.argmax(np.abs(weights) * terms.std(axis=1)))
    among = np.corrcoef(np.delete(terms, widest, axis=0)) - np.eye(len(weights) - 1)
    free = np.abs(among).max() < 3 / terms.shape[1] ** 0.5 < 0.3
    # Height is all but free of BMI, so freedom says little where the exponents differ.
    even = equation.scales[0] is PLAIN or np.ptp(np.abs(weights)) == 0
    points[widest] += 0.5 + 1.5 * (free and even)
    if equation.scales[0] is PLAIN:
        alone = np.abs(np.sign(weights).sum() - np.sign(weights)) == len(weights) - 1
        points += alone * (0.5 if len(weights) == 3 else 2)
        signed = (terms < 0).any(axis=1)
        points += 3 * signed * (signed.sum() == 1)
    return points


def _name_points(equation: Equation) -> Floats:
    names = [member.name for member in equation.members]
    if len(names) == 2:
        return 5.0 * np.array([named_after(*names), named_after(*names[::-1])])
    sums = np.array([_has(_SUMS, name) for name in names])
    if equation.scales[0] is PLAIN:
        return 4.0 * sums + 5 * np.array([_has(_DIFFERENCES, name) for name in names])
    products = np.array([_has(_PRODUCTS, name) for name in names])
    return 1.0 * sums + 4.5 * products + 8 * np.array([_joins(name, names) for name in names])


def _joins(name: str, names: Sequence[str]) -> bool:
    """Return whether a name is put together from the others, as an interaction's is."""
    stems = ["".join(name_words(other))[:5] for other in names if other != name]
    letters = "".join(name_words(name))
    for stem in stems:
        letters, found, rest = letters.partition(stem)
        if not found:
            return False
        letters += f" {rest}"
    return True


def _has(pattern: re.Pattern[str], name: str) -> bool:
    return any(pattern.search(word) for word in name_words(name))


def _text(equation: Equation, solution: Solution, inputs: list[str]) -> str:
    scale = equation.scales[solution.member]
    input_scale = equation.scales[0 if solution.member else 1]
    terms = sorted(zip(inputs, solution.slopes, strict=True), key=lambda t: (t[1] < 0, t[0]))
    if scale.pattern:
        return scale.pattern.format(*(name for name, _ in terms))
    if scale is LOG and input_scale is LOG:
        return _product(terms, np.exp(solution.constant))
    if input_scale is not PLAIN:
        bases = {"log10": np.log(10), "log2": np.log(2)}
        log = next((log for log in bases if np.isclose(abs(terms[0][1]) * bases[log], 1)), "log")
        shift = "1 + " if input_scale is LOG1P else ""
        terms = [(f"{log}({shift}{name})", slope * bases.get(log, 1)) for name, slope in terms]
    total = _sum(terms, solution.constant)
    return total if scale is PLAIN else f"exp({total})" + " - 1" * (scale is LOG1P)


def _sum(terms: list[tuple[str, float]], constant: float) -> str:
    if len(terms) > 1 and not constant and np.allclose([s for _, s in terms], 1 / len(terms)):
        return f"({' + '.join(name for name, _ in terms)}) / {len(terms)}"
    parts = [(f"{abs(slope):.4g} * ".removeprefix("1 * ") + name, slope) for name, slope in terms]
    parts += [(f"{abs(constant):.6g}", constant)] if constant else []
    parts.sort(key=lambda part: part[1] < 0)
    text = "".join(f" {'-' if sign < 0 else '+'} {part}" for part, sign in parts)
    return text[3:] if parts[0][1] > 0 else f"-{text[3:]}"


def _product(terms: list[tuple[str, float]], factor: float) -> str:
    def power(name: str, exponent: float) -> str:
        shown = f"{exponent:.3g}"
        return {"1": name, "0.5": f"sqrt({name})"}.get(shown, f"{name}^{shown}")

    above = [power(name, slope) for name, slope in terms if slope > 0]
    below = [power(name, -slope) for name, slope in terms if slope < 0]
    if len(f"{1 / factor:.6g}") < len(f"{factor:.6g}") and factor < 1:
        below.append(f"{1 / factor:.6g}")
    elif f"{factor:.6g}" != "1":
        above.insert(0, f"{factor:.6g}")
    return " / ".join([" * ".join(above) or "1", *below])
