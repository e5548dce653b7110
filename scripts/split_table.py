"""Holds out a fifth of a DBCSR table. Usage: split_table.py TABLE FOLDER FIFTH (0 to 4)

Writes train.json, held_out.json, and nearest.json, in which each held-out shape has the entry of the nearest
training shape, repaired to be legal on a GPU with warps of 32.
"""

import json
import math
import random
import sys
from pathlib import Path
from typing import Any

Entry = dict[str, Any]
SEED = 4


def borrowed(entry: Entry, known: list[Entry]) -> Entry:
    nearest = min(known, key=lambda other: sum(math.log(other[side] / entry[side]) ** 2 for side in "mnk"))
    new = {key: value for key, value in nearest.items() if key != "perf"}
    new |= {side: entry[side] for side in "mnk"} | {"source": "predicted"}
    if "w" in new:
        new["w"] = min(new["w"], new["k"])
        new["tile_n"] = min(new["tile_n"], new["w"])
    tiles = math.ceil(new["m"] / new.get("tile_m", 1)) * math.ceil(new["n"] / new.get("tile_n", 1))
    new["threads"] = max(new["threads"], 32 * math.ceil(tiles / 32))
    new["minblocks"] = min(new["minblocks"], 2048 // new["threads"])
    return new


def main(table: str, folder: str, fifth: str) -> None:
    entries: list[Entry] = json.loads(Path(table).read_text())
    random.Random(SEED).shuffle(entries)
    start, end = (len(entries) * part // 5 for part in (int(fifth), int(fifth) + 1))
    held_out, train = entries[start:end], entries[:start] + entries[end:]
    parts = {"train": train, "held_out": held_out, "nearest": [borrowed(entry, train) for entry in held_out]}
    for name, part in parts.items():
        Path(folder, f"{name}.json").write_text("[\n" + ",\n".join(map(json.dumps, part)) + "\n]\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
