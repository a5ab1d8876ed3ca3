"""Graph discovery beside causal-learn and lingam: accuracy, false alarms and speed."""

from benchmarks.discovery.accuracy import families, known_graphs
from benchmarks.discovery.false_alarms import false_alarms
from benchmarks.discovery.small_tables import small_tables
from benchmarks.discovery.speed import against_rcit, sizes

BENCHMARKS = [families, small_tables, known_graphs, false_alarms, against_rcit, sizes]
