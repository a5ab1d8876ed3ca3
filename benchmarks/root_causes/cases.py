"""Simulated services that call each other, with faults whose origin is known."""

import numpy as np
import pandas as pd


class CallGraph:
    """Mean latencies or availabilities of services, of which `s0` is the front end.

    Own times are skewed and have spikes, the mix of calls varies, rarely called services have
    missing cells, and slow calls are retried. By the time of a fault every service has drifted, and
    some a long way. Half the faults show only in part at their origin, whose mean is over its sound
    calls too.
    """

    outcome = "s0"

    def __init__(self, seed: int, metric: str = "latency", size: int = 25) -> None:
        rng = np.random.default_rng(seed)
        self.metric, self.size = metric, size
        calls = {(int(rng.integers(max(k // 2, 1))), k) for k in range(1, size)}
        calls |= {tuple(sorted(rng.choice(size, 2, replace=False))) for _ in range(size // 5)}
        self._rates = {call: np.exp(rng.uniform(np.log(0.05), np.log(2))) for call in sorted(calls)}
        self.arrows = [(f"s{callee}", f"s{caller}") for caller, callee in self._rates]
        self._own = np.exp(rng.uniform(np.log(2), np.log(100), size))
        self._jitter, self._retries = rng.uniform(0.03, 0.5, size), rng.uniform(0, 2, size)
        self._spiky, self._flaky = rng.random((2, size)) < 0.3
        self._errors = np.exp(rng.uniform(np.log(0.005), np.log(0.1), size))
        self._absent = rng.uniform(0, 0.6, size) * (rng.random(size) < 0.25) * (np.arange(size) > 0)

    def sample(self, n: int, seed: int) -> pd.DataFrame:
        """Return usual rows."""
        return self._run(n, seed, np.ones(self.size), np.zeros(self.size))

    def incident(self, n: int, seed: int) -> tuple[pd.DataFrame, str]:
        """Return rows with one fault that takes the front end past 99% of its usual values."""
        rng = np.random.default_rng(seed)
        usual = self.sample(1000, 0)[self.outcome]
        while True:
            drift = np.exp(rng.normal(0, np.where(rng.random(self.size) < 0.25, 0.7, 0.1)))
            culprit, run = int(rng.integers(self.size)), int(rng.integers(2**31))
            fault = np.zeros(self.size)
            fault[culprit] = np.exp(rng.uniform(np.log(50), np.log(3000)))
            rows, calm = (self._run(n, run, drift, delay) for delay in (fault, 0 * fault))
            moved = abs((rows - calm)[self.outcome].mean())
            drifted = abs(calm[self.outcome].mean() - usual.mean())
            if moved > max((usual - usual.median()).abs().quantile(0.99), 2 * drifted):
                return rows, f"s{culprit}"

    def _run(self, n: int, seed: int, drift: np.ndarray, fault: np.ndarray) -> pd.DataFrame:
        rng, shape = np.random.default_rng(seed), (n, self.size)
        load = rng.normal(size=(n, 1))
        if self.metric == "latency":
            values = self._own * drift * np.exp(self._jitter * (rng.normal(size=shape) + load / 3))
            values *= 1 + self._spiky * (rng.random(shape) < 0.02) * rng.exponential(4, shape)
        else:
            values = (
                self._flaky * (rng.random(shape) < self._errors * drift) * rng.exponential(2, shape)
            )
            fault = fault / 30
        calm = values.copy()
        values += fault * rng.uniform(0.3, 1, shape)
        for (caller, callee), rate in sorted(self._rates.items(), reverse=True):
            share = rate * np.exp(0.25 * rng.normal(size=n))
            slow = values[:, callee] > 5 * calm[:, callee]
            calm[:, caller] += share * calm[:, callee]
            values[:, caller] += share * values[:, callee] * (1 + self._retries[caller] * slow)
        values -= np.where(fault > 0, (values - calm) * (1 - 0.05 ** max(rng.uniform(-1, 1), 0)), 0)
        values = values if self.metric == "latency" else 100 - values.clip(max=100)
        values[(rng.random(shape) < self._absent) & (fault == 0)] = np.nan
        return pd.DataFrame(values, columns=[f"s{k}" for k in range(self.size)])
