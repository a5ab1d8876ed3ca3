"""The kernel conditional deviance of Mitrovic, Sejdinovic and Teh (2018), in linear time."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias

from causalgauge.data.errors import InputError
from causalgauge.kernels.gram import Gram
from causalgauge.kernels.radial import Log, Radial
from causalgauge.pairwise.kcdc.embedding import Deviance, Scaling, Setting, deviances
from causalgauge.pairwise.variables import observe
from causalgauge.parallel.workers import one_thread

Kernel: TypeAlias = Radial | Callable[[Any, Any], float]


def kernel_deviance(
    x: Any,
    y: Any,
    *,
    input_kernel: Kernel = Setting.input_kernel,
    response_kernel: Kernel = Setting.response_kernel,
    regularization: float = Setting.regularization,
    scaling: Scaling = Setting.scaling,
    allow_indefinite: bool = False,
) -> Deviance:
    """Return how much the norm of the embedding of p(y | x) varies with x, and the reverse.

    With Gram matrices L of the input and K of the response, A = (L + n lambda I)^-1 L, and S is
    the variance of sqrt((A' K A)_ii) over the rows (the paper's section 3).

    x and y hold numbers, vectors or categories, or are `kernels.Gram`s; the last two bring their
    own kernels. Kernels that are functions of two objects are applied to x and y as they are.
    A response kernel that is not positive definite gives negative squared norms, and is refused
    unless `allow_indefinite` asks for their absolute values.
    """
    setting = checked_setting(
        allow_indefinite,
        input_kernel=input_kernel,
        response_kernel=response_kernel,
        regularization=regularization,
        scaling=scaling,
    )
    inputs = responses = observe(under(x, input_kernel), under(y, input_kernel))
    both_radial = isinstance(input_kernel, Radial) and isinstance(response_kernel, Radial)
    if not both_radial and response_kernel != input_kernel:
        responses = observe(under(x, response_kernel), under(y, response_kernel))
    if len(inputs.x) != len(responses.x):
        raise InputError("A kernel function cannot take missing values. Drop those rows.")
    with one_thread():
        (found,) = deviances((inputs.x, responses.y), (inputs.y, responses.x), [setting])
    return replace(found, notes=inputs.notes + found.notes)


def checked_setting(allow_indefinite: bool = False, **options: Any) -> Setting:
    """Return the setting of a user's options. Kernel functions have no part in it: see `under`."""
    if isinstance(options.get("response_kernel"), Log) and not allow_indefinite:
        raise InputError(
            "The log kernel gives negative squared norms as response_kernel. Use RBF or "
            "RationalQuadratic there, or kernel_deviance with allow_indefinite=True."
        )
    return Setting(
        **{k: v for k, v in options.items() if isinstance(v, Radial) or not k.endswith("kernel")}
    )


def under(values: Any, kernel: Kernel | None) -> Any:
    """Return the values as a Gram matrix if the kernel is a function of two objects."""
    if kernel is None or isinstance(kernel, Radial) or isinstance(values, Gram):
        return values
    if isinstance(kernel, type) or not callable(kernel):
        raise InputError(
            f"A kernel is such as kernels.RBF(1.0), or a function of two objects, not {kernel!r}."
        )
    return Gram.of(values, kernel)
