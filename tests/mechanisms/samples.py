"""Small regressions for the tests of mechanisms."""

import numpy as np

from causalgauge.data.table import Column
from causalgauge.mechanisms.design import Design
from causalgauge.mechanisms.families.sample import Sample
from causalgauge.mechanisms.features.columns import ColumnFeatures
from causalgauge.mechanisms.features.terms import Inputs
from causalgauge.mechanisms.full.candidates import Candidates


def column(name, values, kind="continuous"):
    return Column(name, kind, np.asarray(values, dtype=float))


def sample_of(target, *parents):
    return Sample(np.asarray(target, dtype=float), Inputs.of(parents, len(target)))


def candidates_of(columns):
    inputs = Inputs.of([each.values for each in columns], len(columns[0].values))
    return Candidates([ColumnFeatures.of(each) for each in columns], inputs)


def mechanism_of(target, *parents, kind="continuous"):
    columns = [column(f"x{k}", values) for k, values in enumerate(parents)]
    return Design([column("y", target, kind), *columns]).fit(0, range(1, len(parents) + 1))
