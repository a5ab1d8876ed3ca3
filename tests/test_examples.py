from importlib.resources import files

import numpy as np
import pandas as pd

import causalgauge as cg


def cars():
    return pd.read_csv(files(cg.examples) / "cars.csv")


def test_cars_cover_every_model_year():
    years = cars()["year"].value_counts()
    assert sorted(years.index) == list(range(1970, 1983))
    assert (years[1981], years[1982]) == (30, 31)


def test_cars_with_a_known_mpg_are_ucis(public):
    ours = cars().dropna(subset="mpg")
    names = [*ours.columns[1:], "name"]
    uci = pd.read_csv(public / "data/tables/auto-mpg.data", sep=r"\s+", names=names, na_values="?")
    uci["year"] += 1900
    uci["origin"] = np.array(["USA", "Europe", "Japan"])[uci["origin"] - 1]
    pd.testing.assert_frame_equal(ours[names].reset_index(drop=True), uci, check_dtype=False)
