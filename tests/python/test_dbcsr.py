import json
import subprocess
from pathlib import Path

import kernelseer
import polars as pl
import pytest
from conftest import COMMAND, ROOT
from kernelseer import dbcsr
from polars.testing import assert_frame_equal

DATA = ROOT / "training_data/h100_cube_1.csv.gz"
SHAPE = ["m", "n", "k"]


def command(*arguments):
    return subprocess.check_output([COMMAND, *arguments], text=True)


@pytest.fixture(scope="module")
def rows():
    return dbcsr.observations(DATA)


@pytest.fixture(scope="module")
def few(rows):
    return rows.filter(pl.col("m") <= 12)


def test_observations_are_the_files_rows(rows):
    columns = [*SHAPE, "algorithm", "w", "status", "us_tuning"]
    assert_frame_equal(rows.select(columns), pl.read_csv(DATA, columns=columns))


def test_the_autotuners_files_have_the_same_columns(rows):
    imported = dbcsr.observations(ROOT / "tests/fixtures/autotuner.log", device="V100")
    assert imported.schema == rows.schema
    assert imported["device"].unique().to_list() == ["V100"]


def test_features_are_named_and_follow_the_rows():
    kernel = {"m": 8, "n": 16, "k": 5, "algorithm": "medium", "tile_m": 2, "tile_n": 4, "grouping": 9, "minblocks": 1}
    found = dbcsr.features(pl.DataFrame([kernel | {"threads": 64}, kernel | {"threads": 2048}]))
    assert found.select("log2_m", "log2_tile_area", "is_medium", "k_is_even").rows() == [(3, 3, 1, 0), (None,) * 4]


def test_a_frame_of_reals_will_do_but_not_an_empty_row():
    drawn = dbcsr.candidates("4", 3)
    assert dbcsr.score(drawn.cast({"m": pl.Float64}))["predicted_gflops"].equals(dbcsr.score(drawn)["predicted_gflops"])
    for job in [dbcsr.score, dbcsr.features]:
        with pytest.raises(kernelseer.Error, match="the frame, line 2: m is empty"):
            job(pl.concat([drawn.clear(1), drawn]))


def test_candidates_are_different_legal_and_seeded():
    drawn = dbcsr.candidates([(23, 23, 23), (5, 80, 7)], 200, device="A100")
    assert drawn.unique().group_by(SHAPE).len()["len"].to_list() == [200, 200]
    assert dbcsr.features(drawn).null_count().sum_horizontal().item() == 0
    assert drawn.equals(dbcsr.candidates("23x23x23,5x80x7", 200, device="A100"))
    assert not drawn.equals(dbcsr.candidates("23x23x23,5x80x7", 200, device="A100", seed=1))


def test_a_table_of_predictions_is_the_commands():
    dbcsr.write_table(dbcsr.predict("5,13", device="A100"), "table.json")
    assert Path("table.json").read_text() == command("predict", "--shapes", "5,13", "--device", "A100")
    assert dbcsr.predict([(9, 9, 9)], top=3)["rank"].to_list() == [1, 2, 3]


def test_a_frame_trains_the_model_that_its_file_does(few):
    few.write_csv("few.csv")
    summary = dbcsr.train(few, "frame.model")
    command("train", "few.csv", "-o", "file.model")
    assert summary["read"][0]["shapes"] == few.n_unique(SHAPE)
    scored = dbcsr.score(few, model="frame.model")
    assert scored.equals(dbcsr.score(few, model="file.model"))
    assert not scored.equals(dbcsr.score(few))


def test_other_learners_are_scored_beside_ours_on_our_folds(few):
    asked = dbcsr.folds(few, 2)
    assert asked.group_by(SHAPE).agg(pl.col("fold").n_unique())["fold"].max() == 1
    signs = {"oracle": 1, "contrarian": -1}
    answers = {name: asked.with_columns(predicted_gflops=sign * pl.col("gflops")) for name, sign in signs.items()}
    scores = dbcsr.evaluate(few, answers, folds=2).rows_by_key("method", named=True, unique=True)
    assert (scores["oracle"]["first_1"], scores["oracle"]["rank_correlation"]) == pytest.approx((1, 1))
    assert scores["contrarian"]["rank_correlation"] == pytest.approx(-1)

    few.write_csv("few.csv")
    (finding,) = json.loads(command("evaluate", "few.csv", "--by", "shape", "--folds", "2", "--json"))["findings"]
    assert scores["model"]["first_1"] == finding["scores"][0]["first_1"]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda frame: frame.slice(1), "the frame of mine: it lacks"),
        (lambda frame: frame.with_columns(fold=1 - pl.col("fold")), "use the same data, number of folds and seed"),
        (lambda frame: frame.drop("predicted_gflops"), "line 2: there is no column predicted_gflops"),
        (lambda frame: frame.with_columns(predicted_gflops=float("nan")), "line 2: predicted_gflops is not a number"),
    ],
)
def test_answers_that_are_not_to_our_questions_are_refused(few, spoil, message):
    answers = dbcsr.folds(few, 2).with_columns(predicted_gflops=1.0)
    with pytest.raises(kernelseer.Error, match=message):
        dbcsr.evaluate(few, {"mine": spoil(answers)}, folds=2)


def test_a_tuned_table_keeps_its_entries_and_can_be_scored_on():
    entries = json.loads(command("predict", "--shapes", "5,9,13"))
    Path("tuned.json").write_text(json.dumps([entry | {"perf": 500.0, "source": "autotuned"} for entry in entries]))
    asked = dbcsr.folds("tuned.json", 2, device="H100")
    assert asked["gflops"].count() == 27 < asked.height
    answers = {"oracle": asked.with_columns(predicted_gflops=pl.col("gflops").fill_null(0))}
    scores = dbcsr.evaluate("tuned.json", answers, folds=2, device="H100", model=ROOT / "models/h200.model")
    assert scores.filter(method="oracle")["winner_in_first"].to_list() == [[1, 1, 1]]

    dbcsr.write_table(dbcsr.candidates("5x5x5,6x6x6", 1), "merged.json", merge="tuned.json")
    assert "28 entries (27 autotuned" in command("check", "merged.json")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda frame: pl.concat([frame, frame]), "the frame, line 3: 9x9x9 has a row already"),
        (lambda frame: frame.with_columns(threads=4096), "the frame, line 2: 9x9x9: .*threads"),
        (lambda frame: frame.with_columns(m=81), "the frame, line 2"),
        (lambda frame: frame.drop("grouping"), "there is no column grouping"),
        (lambda frame: frame.clear(), "the frame"),
    ],
)
def test_no_table_is_written_of_bad_rows(spoil, message):
    with pytest.raises(kernelseer.Error, match=message):
        dbcsr.write_table(spoil(dbcsr.predict("9")), "table.json")
    assert not Path("table.json").exists()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: dbcsr.predict("81"), "81"),
        (lambda: dbcsr.predict((5, 13, 5)), "list of triples"),
        (lambda: dbcsr.predict([(5, 13)]), "triples"),
        (lambda: dbcsr.predict("5", device="abacus"), "abacus"),
        (lambda: dbcsr.predict("5", top=0), "top is 0"),
        (lambda: dbcsr.candidates("full"), "limit of 10000000"),
        (lambda: dbcsr.folds(DATA, 1), "count is 1"),
        (lambda: dbcsr.observations([]), "no file"),
        (lambda: dbcsr.evaluate([]), "no file"),
        (lambda: dbcsr.features(pl.DataFrame({"a": [1]})), "the frame"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(kernelseer.Error, match=message):
        call()
