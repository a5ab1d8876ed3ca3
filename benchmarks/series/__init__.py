"""Time series: accuracy of strengths, the lagged graph beside PCMCI, and false arrows."""

from benchmarks.series.graphs import false_arrows, lagged_links
from benchmarks.series.real import real_series, row_structure
from benchmarks.series.strengths import accuracy, coverage, figure_ten

BENCHMARKS = [
    accuracy,
    coverage,
    figure_ten,
    lagged_links,
    false_arrows,
    real_series,
    row_structure,
]
