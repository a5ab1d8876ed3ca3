from . import examples, kernels
from .analysis import analyze, check_graph, discover, fit
from .data.errors import InputError
from .data.graph import Graph
from .data.knowledge import Knowledge
from .data.table import Table
from .discovery.direction import direction
from .effects.counterfactuals import what_if
from .effects.effect import effect
from .models.causal_model import CausalModel
from .models.exact.discrete_network import DiscreteNetwork
from .models.exact.linear_gaussian import LinearGaussian
from .models.exact.structural_model import StructuralModel
from .pairwise.kcdc.deviance import kernel_deviance
from .queries.rivals.measures import compare_measures
from .queries.strength import strength, strengths
from .read.graph import read_graph
from .read.knowledge import read_knowledge
from .read.model import read_model
from .read.table import read_table
from .report.plot import plot
from .report.write import write_report
from .results.arrow import Strength
from .results.arrow_results import Analysis, Discovery, Strengths
from .results.direction import Direction
from .results.effect import Effect
from .results.explanation import Explanation
from .root_causes.explain import explain
from .series.arrow.arrow_of_time import arrow_of_time
from .series.autoregression import VectorAutoregression
from .series.fit import fit_series

__all__ = [
    "Analysis",
    "CausalModel",
    "Direction",
    "Discovery",
    "DiscreteNetwork",
    "Effect",
    "Explanation",
    "Graph",
    "InputError",
    "Knowledge",
    "LinearGaussian",
    "Strength",
    "Strengths",
    "StructuralModel",
    "Table",
    "VectorAutoregression",
    "analyze",
    "arrow_of_time",
    "check_graph",
    "compare_measures",
    "direction",
    "discover",
    "effect",
    "examples",
    "explain",
    "fit",
    "fit_series",
    "kernel_deviance",
    "kernels",
    "plot",
    "read_graph",
    "read_knowledge",
    "read_model",
    "read_table",
    "strength",
    "strengths",
    "what_if",
    "write_report",
]
