"""Questions put to real tables whose right answer is that there is nothing to find."""

import json
from collections import defaultdict

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import causalgauge as cg
from benchmarks.harness import Section, Settings

_ROUNDS = 3


def _is_linked(table, placebo):
    found = cg.discover(table.assign(placebo=placebo))
    return any("placebo" in (arrow.cause, arrow.effect) for arrow in found.arrows)


def _has_effect(table, placebo, outcome):
    found = cg.effect(table.assign(placebo=placebo), "placebo", outcome, adjust=[])
    return None if found.estimate is None else not found.low <= 0 <= found.high


def _has_cause(usual, rows, outcome):
    return bool(cg.explain(usual, rows, outcome).root_causes)


def _misses_planted(table, outcome, rng):
    """Add an effect of a real two-valued column to a line in the others, and ask for it back."""
    table = table.dropna().loc[:, lambda t: (t.nunique() <= 20) | (t.dtypes == "float")]
    causes = [name for name in table if name != outcome and table[name].nunique() == 2]
    if outcome not in table or not causes or table.shape[1] < 3:
        return None
    cause = causes[rng.integers(len(causes))]
    values, others = sorted(table[cause].unique()), table.columns.drop([cause, outcome])
    terms = pd.get_dummies(table[others]).assign(constant=1).to_numpy(float)
    line = terms @ np.linalg.lstsq(terms, table[outcome].rank(pct=True))[0]
    planted = rng.normal(line + 0.2 * (table[cause] == values[1]), 0.2)
    table = table.assign(**{outcome: planted})
    found = cg.effect(table, cause, outcome, values=values, adjust=others, lags=0)
    return None if found.estimate is None else not found.low <= 0.2 <= found.high


def _questions(label, table, outcome, rng):
    """Yield each question's name, its function and the arguments."""
    size, noise = len(table), rng.normal(size=len(table))
    if label["structure"] == "series":
        slow, step = lfilter([1], [1, -0.9], noise), int(size * rng.uniform(0.6, 0.95))
        yield "A slow series is linked", _is_linked, table, slow
        yield "A slow series has an effect", _has_effect, table, slow, outcome
        yield "A switch has an effect", _has_effect, table, np.arange(size) >= step, outcome
        yield "A step has a root cause", _has_cause, table[:step], table[step : step + 1], outcome
        return
    if label["unit"] in table:
        noise = noise[pd.factorize(table[label["unit"]])[0]]
        yield "A number for each unit is linked", _is_linked, table, noise
    else:
        asked = rng.random(size) < 0.3
        yield "A column is linked", _is_linked, table, noise
        own = np.random.default_rng(list(outcome.encode()))
        yield "A planted effect is outside its interval", _misses_planted, table, outcome, own
        yield "Some rows have a root cause", _has_cause, table[~asked], table[asked], outcome
    yield "A treatment has an effect", _has_effect, table, noise > 0, outcome


def _answers(folder, label):
    table = pd.read_csv(folder / f"{label['table'].replace('/', '-')}.csv")
    rng, found = np.random.default_rng(list(label["table"].encode())), []
    outcomes = sorted(set(table.select_dtypes("number")) - {label["unit"], label["time"]})
    for outcome in map(str, rng.choice(outcomes, _ROUNDS) if outcomes else ()):
        for name, ask, *arguments in _questions(label, table, outcome, rng):
            try:
                found.append((name, ask(*arguments)))
            except cg.InputError:
                found.append((name, None))
    return found


def real_tables(settings: Settings) -> Section:
    folder = settings.public("data/everyday")
    labels = list(map(json.loads, (folder / "labels.jsonl").read_text().splitlines()))
    cases, answers = [(folder, label) for label in labels], defaultdict(list)
    for found in settings.map(_answers, cases[:1] if settings.quick else cases):
        for name, answer in found:
            answers[name] += [] if answer is None else [answer]
    method = """
Random columns are added to the everyday tables, random rows explained, or an outcome remade as a
line in the others. The aim is 5% for an effect and 2% for a root cause.
Real series do have shocks of their own.
"""
    rows = [[name, len(own), f"{np.mean(own):.1%}"] for name, own in sorted(answers.items()) if own]
    return Section("Real tables: placebos", method, ["False finding", "Answers", "Share"], rows)


BENCHMARKS = [real_tables]
