import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import causalgauge as cg
from causalgauge.read.knowledge import as_knowledge

TOML = 'tiers = [["a", "b"], ["c"]]\nrequired = ["a -> c"]\nForbidden = [["b", "c"]]\n'
TETRAD = "/knowledge\naddtemporal\n\n2 c\n1 a b\n\nforbiddirect\nb c\n\nrequiredirect\na\tc"
EXPECTED = cg.Knowledge([["a", "b"], ["c"]], [("a", "c")], [("b", "c")])


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("knowledge") / "known.txt"

    def from_text(text):
        path.write_bytes(text.encode())
        return cg.read_knowledge(path)

    return from_text


@pytest.mark.parametrize(
    "text", [TOML, TETRAD, TETRAD.replace("\n", "\r\n"), "\ufeff" + TOML, f"```toml\n{TOML}```"]
)
def test_both_formats_say_the_same(read, text):
    assert read(text) == EXPECTED


def test_tetrad_name_may_start_like_a_comment(read):
    known = read(
        "/knowledge\naddtemporal\n#to do\n1 #rooms\nforbiddirect\n#rooms price\n# a comment\n"
        '//a b\n#one more comment\n"#" /min\nrequiredgroup\n#beds /min\nprice\n'
    )
    required = [("#beds", "price"), ("/min", "price")]
    assert known == cg.Knowledge([["#rooms"]], required, [("#rooms", "price"), ("#", "/min")])


def test_tetrad_names_between_commas_may_have_spaces(read):
    known = read('/knowledge comma\naddtemporal\n1 a b, "c, d"\n2 e\nforbiddirect\na b , e\n')
    assert known == cg.Knowledge([["a b", "c, d"], ["e"]], forbidden=[("a b", "e")])


def test_dict_says_the_same():
    content = {"tiers": [["a", "b"], "c"], "required": ["c <- a"], "forbidden": [("b", "c")]}
    assert as_knowledge(content) == EXPECTED


def test_tetrad_tier_flags_and_groups_forbid_arrows(read):
    known = read("/knowledge\naddtemporal\n1*- a b\n2 c\n3 d\nforbiddengroup\nc\ne f\n")
    assert {"".join(arrow) for arrow in known.forbidden} == {"ab", "ba", "ad", "bd", "ce", "cf"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tier = []", "Did you mean 'tiers'"),
        ('required = "a -> b"', "must be a list"),
        ('required = ["a -- b"]', "a -- b"),
        ("tiers = [a]", "line 1"),
        ('required = ["a -> b"]\nforbidden = ["a -> b"]', "a -> b but also forbids it"),
        ("/knowledge\nrequiredirect\na b c", "Line 3"),
        ("/knowledge\ntierstructure time\n1 a", "Line 2 starts a tierstructure"),
        ("/knowledge\naddtemporal\na b", "Line 3 starts with 'a'"),
    ],
)
def test_refusal_names_the_file_and_the_cause(read, text, message):
    with pytest.raises(cg.InputError, match=rf"known\.txt.*{message}"):
        read(text)


@settings(max_examples=100)
@given(
    st.sampled_from([TOML, TETRAD]),
    st.lists(st.from_regex(r"#?[xé温9][xZ_.#-]{0,4}", fullmatch=True), min_size=3, unique=True),
    st.sampled_from(["\n", "\r\n", " \n\t", "\n# a comment\n"]),
)
def test_any_names_and_line_ends_give_the_right_knowledge(read, text, names, line_end):
    a, b, c = names[:3]
    text = re.sub(r"\b[abc]\b", lambda old: names["abc".index(old[0])], text)
    assert read(text.replace("\n", line_end)) == cg.Knowledge([[a, b], [c]], [(a, c)], [(b, c)])


@settings(max_examples=200)
@given(st.sampled_from([TOML, TETRAD]), st.integers(0, 80), st.text('a1 "[]{}=*->\n', max_size=4))
def test_damaged_file_gives_knowledge_or_an_input_error(read, text, start, patch):
    try:
        known = read(text[:start] + patch + text[start + 3 :])
    except cg.InputError as error:
        assert "known.txt" in str(error)
    else:
        assert all(known.allows(*arrow) for arrow in known.required)


def test_public_tetrad_knowledge(public):
    known = cg.read_knowledge(public / "data/graphs/adult_knowledge.txt")
    assert known.tiers[0] == ("nat-count", "race", "sex")
    assert len(known.tiers[1]) == 12
