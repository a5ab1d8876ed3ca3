import pytest

from causalgauge.data.errors import InputError, match_name


@pytest.mark.parametrize("typed", ["Durée", " durée ", "DURÉE", "Dure\u0301e"])
def test_name_matches_up_to_case_spaces_and_unicode_spelling(typed):
    assert match_name(typed, ["age", "Durée"]) == "Durée"


def test_names_that_differ_only_in_case_need_the_exact_one():
    assert match_name("Dose", ["dose", "Dose"]) == "Dose"
    with pytest.raises(InputError, match="Did you mean 'dose', 'Dose'"):
        match_name("DOSE", ["dose", "Dose"])
