import math

import kernelseer
import numpy as np
import pytest
from conftest import OPTIMUM, PARAMETERS, every_configuration, time_of, write_cache


def measured(search, count, measure=time_of):
    asked = []
    for _ in range(count):
        asked.append(search.ask())
        search.tell(asked[-1], measure(asked[-1]))
    return asked


def test_from_nothing_it_finds_the_optimum_in_either_direction():
    def speed(configuration):
        return 1 / (time_of(configuration) or math.nan)

    assert OPTIMUM in measured(kernelseer.Search(PARAMETERS), 50)
    assert OPTIMUM in measured(kernelseer.Search(PARAMETERS, maximize=True), 50, speed)


def test_with_earlier_runs_it_starts_at_their_optimum(earlier):
    model = kernelseer.Model.train(earlier)
    model.save("k.model")
    for start in [earlier, model, "k.model"]:
        assert kernelseer.Search(PARAMETERS, earlier=start, device="H100").ask() == OPTIMUM


def test_it_lets_go_of_a_model_that_is_wrong(tmp_path):
    wrong = write_cache(tmp_path / "wrong.json", "A", optimum={"block_size_x": 16, "tile": 1, "mode": "a"})
    assert OPTIMUM in measured(kernelseer.Search(PARAMETERS, earlier=wrong), 50)


def test_a_seed_fixes_it():
    first, again, other = (measured(kernelseer.Search(PARAMETERS, seed=seed), 12) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    "arguments",
    [
        (PARAMETERS, lambda p: p["tile"] < 3 and p["mode"] == "b"),
        (PARAMETERS, ["tile < 3", "mode == 'b'"]),
        (PARAMETERS, "tile < 3 and mode == 'b'"),
        ([each for each in every_configuration() if each["tile"] < 3 and each["mode"] == "b"],),
    ],
)
def test_each_allowed_configuration_is_asked_once_even_if_none_is_told(arguments):
    asked = list(iter(kernelseer.Search(*arguments).ask, None))
    assert len(asked) == len({str(each) for each in asked}) == 14
    assert all(each["tile"] < 3 and each["mode"] == "b" for each in asked)


def test_values_come_back_as_they_were_given():
    values = [np.int32(4), 0.5, math.inf, None, (1, 2), [3, 4], ([5],), np.float32, "text", {(6, 7): 1}]
    search = kernelseer.Search({"x": values, "y": np.arange(1)})
    asked = measured(search, len(values), lambda _: np.float32(1))
    assert {id(each["x"]) for each in asked} == set(map(id, values))
    assert search.ask() is None


def test_a_space_of_billions_is_sampled():
    search = kernelseer.Search({name: range(1, 11) for name in "abcdefghij"}, "a < b")
    assert all(each["a"] < each["b"] for each in measured(search, 15, lambda each: sum(each.values())))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (({},), "no tunable parameter"),
        (([],), "no configuration"),
        (({"x": []},), "x has no value"),
        (({"x": 4},), "have to be a list"),
        (({"x": [1]}, lambda _: False), "allow no configuration"),
        (({"x": [1]}, "x > 1"), "no configuration"),
        (({"x": [1]}, "y > 1"), "the restriction: `y > 1`"),
        (([{"x": 1}, {"y": 1}],), "just the parameters x"),
        (({name: range(100) for name in "abcd"}, lambda _: True), "limit of 10000000"),
    ],
)
def test_a_bad_space_is_refused(arguments, message):
    with pytest.raises(kernelseer.Error, match=message):
        kernelseer.Search(*arguments)


def test_what_is_not_of_the_space_is_refused(earlier):
    with pytest.raises(kernelseer.Error, match="it has block_size_x, mode, and it lacks x"):
        kernelseer.Search({"x": [1], "tile": [1]}, earlier=earlier)
    search = kernelseer.Search(PARAMETERS)
    with pytest.raises(kernelseer.Error, match="9 is not a value of tile"):
        search.tell(OPTIMUM | {"tile": 9}, 1.0)
    with pytest.raises(kernelseer.Error, match="lacks tile, mode"):
        search.tell({"block_size_x": 16}, 1.0)
