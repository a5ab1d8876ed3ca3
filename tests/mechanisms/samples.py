"""Small regressions for the tests of mechanisms."""

import numpy as np

from causalgauge.data.table import Column
from causalgauge.mechanisms.families.regression import Sample
from causalgauge.mechanisms.features.terms import Inputs
from causalgauge.mechanisms.mechanism import fit_mechanism


def column(name, values, kind="continuous"):
    return Column(name, kind, np.asarray(values, dtype=float))


def sample_of(target, *parents):
    return Sample(np.asarray(target, dtype=float), Inputs(dict(enumerate(parents)), len(target)))


def mechanism_of(target, *parents, kind="continuous"):
    columns = [column(f"x{k}", values) for k, values in enumerate(parents)]
    return fit_mechanism(column("y", target, kind), columns, sample_of(target, *parents))
