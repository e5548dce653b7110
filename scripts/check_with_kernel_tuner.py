"""Has the real Kernel Tuner use what kernelseer writes, and kernelseer go on from what Kernel Tuner wrote.

    python scripts/check_with_kernel_tuner.py KERNELSEER

It needs no GPU: Kernel Tuner runs in its simulation mode, on the measurements of the worked example.
"""

import importlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

kernel_tuner, util, integration, file_utils, jsonschema = map(
    importlib.import_module,
    ["kernel_tuner", "kernel_tuner.util", "kernel_tuner.integration", "kernel_tuner.file_utils", "jsonschema"],
)

ROOT = Path(__file__).resolve().parent.parent
EXAMPLE = ROOT / "examples/interpolation"
RECORD = EXAMPLE / "left_out/144x140x10.json.gz"
BINARY = Path(sys.argv[1]).resolve()


def kernelseer(*arguments: object) -> Any:
    command = [str(BINARY), "kernel-tuner", *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def simulate(cache: str, problem: Path) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """Kernel Tuner's results for its own idea of the problem's space. It fails on one that the cache lacks."""
    described = json.loads(problem.read_text())
    space, kernel = described["ConfigurationSpace"], described["KernelSpecification"]
    values = {parameter["Name"]: eval(parameter["Values"]) for parameter in space["TuningParameters"]}
    source = (problem.parent / kernel["KernelFile"]).read_text()
    restrictions = [condition["Expression"] for condition in space["Conditions"]]
    results, environment = kernel_tuner.tune_kernel(
        *(kernel["KernelName"], source, kernel["ProblemSize"], [], values),
        restrictions=restrictions,
        cache=cache,
        simulation_mode=True,
        quiet=True,
    )
    return results, environment


def check_resuming() -> list[dict[str, Any]]:
    """The two take turns at one cache, until it is whole."""
    replay = ["tune", "--problem", EXAMPLE / "problem.json", "--replay", RECORD]
    kernelseer(*replay, "--budget", 20, "-o", "turns.json")
    kernelseer("convert", RECORD, "--format", "cache", "-o", "whole.json")
    whole = json.loads(Path("whole.json").read_text())["cache"]

    resumed = util.read_cache("turns.json", open_cache=True)["cache"]
    assert len(resumed) == 20
    for key in [key for key in whole if key not in resumed][:5]:
        util.store_cache(key, whole[key], "turns.json", resumed)
    util.close_cache("turns.json")

    summary = kernelseer(*replay, "--budget", "all", "-o", "turns.json")
    assert summary["measurements"] - summary["new_measurements"] == 25
    results, environment = simulate("turns.json", EXAMPLE / "problem.json")
    assert len(results) == summary["measurements"] == len(whole)
    assert environment["best_config"]["time"] == summary["best_time"]
    return results


def check_failures() -> None:
    fixtures = ROOT / "tests/fixtures/tuner"
    kernelseer("convert", fixtures / "cache_v1.json", "--format", "cache", "-o", "failures.json")
    results, environment = simulate("failures.json", fixtures / "misdeeds.json")
    assert [result["misdeed"] for result in results if "__error__" not in result] == [0]
    assert len(results) > 1 and environment["best_config"]["misdeed"] == 0


def macros(header: str, device: str) -> list[str]:
    command = ["cc", "-E", "-dM", "-w", f"-DTARGET_{device}", "-x", "c", header]
    return sorted(subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines())


def check_tables(results: list[dict[str, Any]]) -> None:
    header = json.loads(Path("whole.json").read_text())
    values, size = header["tune_params"], header["problem_size"]
    integration.store_results("theirs.json", "interpolation", "", values, size, results, header)
    kernelseer("convert", RECORD, "--format", "results", "-o", "ours.json")
    ours, theirs = (integration.TuneResults(name).data for name in ("ours.json", "theirs.json"))
    assert sorted(map(json.dumps, ours)) == sorted(map(json.dumps, theirs))

    integration.create_device_targets("theirs.h", "theirs.json")
    kernelseer("convert", "theirs.json", "-o", "ours.h")
    for device in (ours[0]["device_name"], "other"):
        assert macros("ours.h", device) == macros("theirs.h", device)

    kernelseer("train", RECORD, "-o", "model")
    flags = ["--device", "NVIDIA L40S", "--size", "99x60x10", "--merge", "theirs.json", "-o", "merged.json"]
    predicted = kernelseer("predict", "--model", "model", *flags)["predictions"][0]["configuration"]
    found = integration.TuneResults("merged.json").get_best_config("NVIDIA_L40S", (99, 60, 10))
    assert found.get("tunable_parameters", found) == predicted

    kernelseer("convert", RECORD, "--format", "t4", "-o", "ours_t4.json")
    jsonschema.validate(json.loads(Path("ours_t4.json").read_text()), file_utils.output_file_schema("results")[1])
    file_utils.store_output_file("theirs_t4.json", results, values)
    assert kernelseer("check", "theirs_t4.json", "--problem", EXAMPLE / "problem.json")["entries"] == len(results)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        file_utils.get_input_file(EXAMPLE / "problem.json")
        check_tables(check_resuming())
        check_failures()
    print(f"Kernel Tuner {kernel_tuner.__version__} uses kernelseer's files, and kernelseer uses Kernel Tuner's.")
