"""Any model that a user may hold, as one whose arrows can be cut."""

from typing import Any

from causalgauge.data.errors import InputError
from causalgauge.models.causal_model import CausalModel
from causalgauge.models.exact.discrete_network import DiscreteNetwork
from causalgauge.models.exact.linear_gaussian import LinearGaussian
from causalgauge.models.fitted import FittedModel
from causalgauge.queries.cuts import Cuts
from causalgauge.queries.estimated.fitted import FittedCuts
from causalgauge.queries.exact.discrete import NetworkCuts
from causalgauge.queries.exact.gaussian import GaussianCuts
from causalgauge.queries.exact.virtual import VirtualCuts
from causalgauge.read.model import read_model


def cuts_of(model: Any) -> Cuts:
    """Return the arrows of one of our models, a model file, or pgmpy's or pyAgrum's."""
    match model:
        case Cuts():
            return model
        case FittedModel():
            return FittedCuts(model)
        case DiscreteNetwork():
            return NetworkCuts(model)
        case LinearGaussian():
            return GaussianCuts(model)
        case CausalModel(reach=0):
            return VirtualCuts(model)
        case CausalModel():
            raise InputError(
                "A model with lags has no strengths after do() or cut(). Measure the model as it "
                "was, or fit_series on a sample of this one."
            )
    return cuts_of(read_model(model))
