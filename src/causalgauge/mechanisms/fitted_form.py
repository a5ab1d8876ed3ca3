"""The parts that a fitted mechanism has, and its name in a result."""

from collections.abc import Sequence
from dataclasses import dataclass

from causalgauge.mechanisms.families.latent_scale import Latent
from causalgauge.mechanisms.families.regression import Regression
from causalgauge.mechanisms.form import Form


@dataclass(frozen=True)
class FittedForm(Form):
    """A form, with the parts that only the full solver can add."""

    network: bool = False
    experts: bool = False
    non_gaussian: bool = False
    discrete: bool = False
    clipped: bool = False
    point_mass: bool = False
    logistic: bool = False

    @classmethod
    def of(cls, regressions: Sequence[Regression]) -> "FittedForm":
        """Return the form of a mechanism's regressions."""
        last = regressions[-1]
        predictors = last.predictors
        latent = last.family if isinstance(last.family, Latent) else None
        kinds = {term.kind for term in predictors["location" if latent else "logit"].priors}
        return cls(
            curves=not kinds.isdisjoint({"curve", "step"}),
            products="product" in kinds,
            scale=latent is not None and not predictors["scale"].is_constant,
            warp=latent is not None and ("warp" in predictors or not latent.view.is_linear),
            network="network" in kinds,
            experts=last.has_experts,
            non_gaussian="shift" in predictors,
            discrete=latent is not None and latent.edges is not None,
            clipped=latent is not None and bool(latent.clipped),
            point_mass=len(regressions) > 1,
            logistic=latent is None,
        )

    @property
    def is_straight(self) -> bool:
        """Whether the mean is a sum of straight lines."""
        return not (self.curves or self.products or self.network or self.experts)

    @property
    def name(self) -> str:
        """A few words on the model."""
        means = {
            "mixture of experts": self.experts,
            "neural network": self.network,
            "interacting": self.products,
            "additive": self.curves,
        }
        mean = next((name for name, applies in means.items() if applies), "linear")
        traits = {
            f"{mean} logistic" if self.logistic else mean: True,
            "varying spread": self.scale and not self.experts,
            "non-Gaussian noise": self.non_gaussian and not self.experts,
            "warped": self.warp,
            "discrete": self.discrete,
            "clipped": self.clipped,
            "point mass": self.point_mass,
        }
        return ", ".join(word for word, applies in traits.items() if applies)
