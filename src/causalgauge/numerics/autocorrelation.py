"""The memory of a series: how much less it says than independent rows, and what its gaps held."""

import numpy as np

from causalgauge.numerics.arrays import Floats


def long_run_ratio(values: Floats) -> Floats:
    """Return the variance of a series' mean over what independent rows would give."""
    return _summed(autocorrelations(values))


def autocorrelations(values: Floats) -> Floats:
    """Return the autocorrelations along the last axis, from lag 0."""
    centred, rows = values - values.mean(axis=-1, keepdims=True), values.shape[-1]
    size = 1 << (2 * rows - 1).bit_length()
    covariances = np.fft.irfft(np.abs(np.fft.rfft(centred, size)) ** 2, size)[..., : rows // 2 * 2]
    return covariances / (covariances[..., :1] + 1e-300)


def bridged(values: Floats) -> Floats:
    """Return a series with a straight line through each gap."""
    known = np.flatnonzero(~np.isnan(values))
    return np.interp(np.arange(len(values)), known, values[known])


def _summed(correlations: Floats) -> Floats:
    """Sum over all lags while the sums of pairs stay positive and falling (Geyer 1992)."""
    pairs = correlations[..., ::2] + correlations[..., 1::2]
    return 2 * np.minimum.accumulate(pairs, axis=-1).clip(0).sum(axis=-1) - 1
