"""What was released stays, and the manual's examples run."""

import inspect
import re
from pathlib import Path

import kernelseer
from conftest import ROOT
from kernelseer import dbcsr


def public_items():
    for module in [kernelseer, dbcsr]:
        for name in module.__all__:
            item = getattr(module, name)
            yield f"{module.__name__}.{name}", item
            members = vars(item) if inspect.isclass(item) else []
            yield from ((f"{module.__name__}.{name}.{each}", getattr(item, each)) for each in members if each[0] != "_")


def interface():
    """A line for each name, each argument with its place and default, and each column of a frame."""
    for name, item in public_items():
        yield name
        if callable(item) and item not in (kernelseer.Error, kernelseer.Model):
            for place, argument in enumerate(inspect.signature(item).parameters.values()):
                place = "by name" if argument.kind == argument.KEYWORD_ONLY else f"at {place}"
                default = "" if argument.default is argument.empty else f" = {argument.default!r}"
                yield f"{name}({argument.name}{default}) {place}"
    rows = dbcsr.observations(ROOT / "training_data/h100_cube_1.csv.gz").head(300)
    drawn = dbcsr.candidates("4", 1)
    frames = {
        "observations": rows,
        "candidates": drawn,
        "features": dbcsr.features(drawn),
        "predict": dbcsr.predict("4"),
        "score": dbcsr.score(drawn),
        "folds": dbcsr.folds(rows),
        "evaluate": dbcsr.evaluate(rows, folds=2),
    }
    yield from (f"kernelseer.dbcsr.{name}[{column}]" for name, frame in frames.items() for column in frame.columns)


def test_all_that_was_released_is_still_there():
    released = (ROOT / "tests/fixtures/released/python.txt").read_text().splitlines()
    assert len(released) > 200
    assert set(released) - set(interface()) == set()


def test_all_that_is_public_has_a_docstring():
    assert [name for name, item in public_items() if not inspect.getdoc(item)] == []


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def follow(page):
    for folder in ["examples", "training_data"]:
        Path(folder).symlink_to(ROOT / folder)
    names = {}
    for block in blocks(page, "python"):
        exec(block, names)  # noqa: S102


def test_the_references_examples_run_one_after_the_other():
    follow("docs/reference/python.md")
    assert Path("parameters_H100.json").exists()


def test_the_guide_prints_what_it_shows(capsys):
    follow("docs/guides/python.md")
    shown = blocks("docs/guides/python.md", "text")
    assert shown and capsys.readouterr().out == "".join(shown)
