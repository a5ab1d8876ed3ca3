"""Any model that a user may hold, as one whose arrows can be cut."""

from typing import Any

from causalgauge.models.exact.discrete_network import DiscreteNetwork
from causalgauge.models.exact.linear_gaussian import LinearGaussian
from causalgauge.models.exact.structural_model import StructuralModel
from causalgauge.models.model import CuttableModel
from causalgauge.queries.exact.discrete import NetworkCuts
from causalgauge.queries.exact.gaussian import GaussianCuts
from causalgauge.queries.exact.virtual import VirtualCuts
from causalgauge.read.model import read_model


def as_cuttable(model: Any) -> CuttableModel:
    """Return one of our models, a model file, or pgmpy's or pyAgrum's, ready to be cut."""
    if isinstance(model, CuttableModel):
        return model
    if isinstance(model, StructuralModel):
        return VirtualCuts(model)
    network = model if isinstance(model, DiscreteNetwork | LinearGaussian) else read_model(model)
    return NetworkCuts(network) if isinstance(network, DiscreteNetwork) else GaussianCuts(network)
