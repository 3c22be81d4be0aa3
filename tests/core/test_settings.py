import pytest

from avatar.core.errors import FileError
from avatar.core.settings import Settings, parse_settings


def test_values_keep_their_spelling_until_a_type_is_asked_for():
    settings = parse_settings("name: 010\nrate: 1e3\nlive: Yes\nlinks: no\nbox:\n- size: [1, 2]\n", "s.yaml")
    assert (settings.text("name"), settings.number("rate"), settings.flag("live")) == ("010", 1000, True)
    assert settings.texts("links") == ("no",)
    assert [box.numbers("size", 2) for box in settings.sections("box", ["size"])] == [(1, 2)]
    assert (settings.number("absent", 0), settings.flag("absent", False)) == (0, False)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda s: s.number("absent"), "absent is missing"),
        (lambda s: s.flag("a"), "line 1: a must be true or false"),
        (lambda s: s.text("b"), "line 3: b must be a single value"),
        (lambda s: s.section("a"), "line 1: expected lines of the form"),
        (lambda s: s.section("b", ["speed"]), "line 3: unknown key 'c'; the keys are speed"),
    ],
)
def test_the_wrong_type_names_the_line(ask, message):
    with pytest.raises(FileError, match=message):
        ask(parse_settings("a: 2\nb:\n  c: 1\n", "s.yaml"))


@pytest.mark.parametrize("ask", [Settings.number, Settings.text, Settings.flag])
def test_a_forgotten_value_does_not_take_the_default(ask):
    with pytest.raises(FileError, match="line 2: forearm has no value"):
        ask(parse_settings("height: 1.8\nforearm:  # to measure\n", "s.yaml"), "forearm", 1)


@pytest.mark.parametrize("ask", [lambda s: s.texts("a"), lambda s: s.numbers("a", None, ())])
def test_a_forgotten_list_is_not_taken_for_an_empty_one(ask):
    with pytest.raises(FileError, match="line 1: a has no value"):
        ask(parse_settings("a:\n", "s.yaml"))


def test_null_takes_the_default_and_a_blank_collection_is_empty():
    settings = parse_settings("rate: null\nlinks:\nboxes:\n# - size: 1\noffsets:\n", "s.yaml")
    assert settings.number("rate", 60) == 60
    assert (settings.texts("links", ()), settings.sections("boxes"), [*settings.section("offsets")]) == (
        (),
        [],
        [],
    )


def test_tags_build_no_objects():
    assert parse_settings("a: !!python/name:os.getcwd x", "s.yaml").text("a") == "x"


def test_aliases_work_but_cannot_multiply_without_limit():
    assert parse_settings("a: &a [1, 2]\nb: *a", "s.yaml").numbers("b") == (1, 2)
    levels = [f"k{k + 1}: &k{k + 1} [{f'*k{k}, ' * 9}]" for k in range(20)]
    with pytest.raises(FileError, match="line 6: has more than the limit of 50,000 values"):
        parse_settings("\n".join(["k0: &k0 1", *levels]), "s.yaml")


def test_an_alias_cannot_hold_itself():
    with pytest.raises(FileError, match="line 2: has an alias inside"):
        parse_settings("a: &a\n  b: *a", "s.yaml")
