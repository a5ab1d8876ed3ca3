"""Small simulated tables, and ways to look at what was found in them."""

import numpy as np

from causalgauge.data.table import Column
from causalgauge.mechanisms.design import Design


def noises(count, rows=600, seed=0):
    return np.random.default_rng(seed).normal(size=(count, rows))


def nonlinear_chain(rows=600, seed=0):
    """a -> b -> c, which only the mechanisms' shapes can orient."""
    a, first, second = noises(3, rows, seed)
    b = np.sin(2 * a) + 0.4 * first
    return {"a": a, "b": b, "c": b**2 + 0.4 * second}


def gaussian_chain(rows=600, seed=0):
    """a -> b -> c, which nothing in the data can orient."""
    a, first, second = noises(3, rows, seed)
    return {"a": a, "b": a + first, "c": a + first + second}


def gaussian_collider(rows=600, seed=0):
    """a -> c <- b and c -> d."""
    a, b, first, second = noises(4, rows, seed)
    c = a + b + first
    return {"a": a, "b": b, "c": c, "d": c + second}


def design_of(*arrays, categories=()):
    kinds = ["category" if k in categories else "continuous" for k in range(len(arrays))]
    return Design(
        [Column("x", kind, np.asarray(v, float)) for kind, v in zip(kinds, arrays, strict=True)]
    )


def arrows(result):
    return {(arrow.cause, arrow.effect) for arrow in result.arrows if arrow.directed}


def pairs(result):
    return {"".join(sorted((arrow.cause, arrow.effect))) for arrow in result.arrows}


def reasons(result):
    return {(arrow.cause, arrow.effect): arrow.reason for arrow in result.arrows}


def notes_with(result, text):
    return [note for note in result.notes if text in note]
