"""Fails if any Rust files of a crate import each other in a circle: python scripts/check_imports.py [crates]

A name counts as imported from the file that defines it, through any re-exports. Comments and unit tests do not count.
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

Segments = list[str]

USE = re.compile(r"(pub(?:\([\w :]+\))? )?\buse ([^;]+);")
CHILD = re.compile(r"\bmod (\w+);")
PATH = re.compile(r"(?<![\w:])\w+(?:::\w+)*")
COMMENT_OR_STRING = re.compile(r"//.*|'\\?\"'|r#\"(?s:.*?)\"#|\"(?s:\\.|[^\"\\])*\"")


def leaves(tree: str) -> Iterator[tuple[str, Segments]]:
    """Each name that a `use` brings in, with its path."""
    prefixes: list[Segments] = [[]]
    for item, mark in re.findall(r"\s*([^{},]*?)\s*([{},]|$)", tree):
        path, _, alias = item.partition(" as ")
        segments = prefixes[-1] + [segment for segment in path.split("::") if segment]
        if mark == "{":
            prefixes.append(segments)
            continue
        if path == "self":
            segments.pop()
        if path:
            yield alias or segments[-1], segments
        if mark == "}":
            prefixes.pop()


@dataclass(eq=False)
class Module:
    """One file."""

    file: Path
    parent: "Module | None" = None
    children: dict[str, "Module"] = field(default_factory=dict)
    imports: dict[str, Segments] = field(default_factory=dict)
    mentions: list[Segments] = field(default_factory=list)

    def __post_init__(self) -> None:
        code = COMMENT_OR_STRING.sub("", self.file.read_text().split("#[cfg(test)]\nmod tests")[0])
        for visibility, tree in USE.findall(code):
            for name, path in leaves(tree):
                self.imports[name] = path
                if not visibility:
                    self.mentions.append(path)
        body = CHILD.sub("", USE.sub("", code))
        paths = (path.split("::") for path in PATH.findall(body))
        self.mentions += [path for path in paths if len(path) > 1 or path[0][0].isupper()]
        folder = self.file.parent if self.file.stem in ("lib", "main", "mod") else self.file.with_suffix("")
        for name in CHILD.findall(code):
            file = folder / f"{name}.rs"
            self.children[name] = Module(file if file.exists() else folder / name / "mod.rs", self)

    def root(self) -> "Module":
        return self.parent.root() if self.parent else self

    def all(self) -> Iterator["Module"]:
        yield self
        for child in self.children.values():
            yield from child.all()

    def definer(self, path: Segments, is_inside: bool = False) -> "Module | None":
        """The module that defines what a path names. None for a module itself, and for what other crates define."""
        if not path:
            return None
        head, *rest = path
        next_module = {"crate": self.root(), "self": self, "super": self.parent, **self.children}.get(head)
        if next_module:
            return next_module.definer(rest, is_inside=True)
        if head in self.imports and self.imports[head][0] != head:
            return self.definer(self.imports[head] + rest)
        return self if is_inside else None


def circles(root: Module) -> Iterator[list[Path]]:
    """Circles until there are none left, each with one of its imports then taken out."""
    graph = {
        module.file: {other.file for path in module.mentions if (other := module.definer(path)) and other is not module}
        for module in root.all()
    }
    while True:
        try:
            TopologicalSorter(graph).prepare()
            return
        except CycleError as error:
            circle = error.args[1][::-1]
        graph[circle[0]].remove(circle[1])
        yield circle


def main() -> int:
    crates = Path(sys.argv[1] if len(sys.argv) > 1 else "crates")
    roots = [Module(file) for name in ("lib", "main") for file in sorted(crates.glob(f"*/src/{name}.rs"))]
    found = [circle for root in roots for circle in circles(root)]
    for circle in found:
        print(" -> ".join(str(file.relative_to(crates)) for file in circle))
    print(f"{sum(1 for root in roots for _ in root.all())} files, {len(found)} circles of imports.")
    return 1 if found or not roots else 0


if __name__ == "__main__":
    sys.exit(main())
