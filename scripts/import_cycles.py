"""Fails if source files of one crate import each other, directly or by way of others.

A path through a re-export counts as an import of the file that defines the item. Unit tests and
comments do not count.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

Module = tuple[str, ...]

COMMENT_OR_TEXT = re.compile(r"""//[^\n]*|'(?:\\.|[^\\'])'|"(?:\\.|[^\\"])*\"""", re.DOTALL)
USE = re.compile(r"(pub(?:\([^)]*\))? )?\buse ([^;<]+);")
PATH = re.compile(r"(?<![\w:])\w+(?:::\w+)+")
INNERMOST_GROUP = re.compile(r"([\w:]*)\{([^{}]*)\}")


def paths_of(use_tree: str) -> list[Module]:
    """`a::{b, c::d}` as `a::b` and `a::c::d`."""

    def spread(group: re.Match[str]) -> str:
        items = (item.strip() for item in group[2].split(","))
        return ",".join(group[1] + item for item in items if item)

    while "{" in use_tree:
        use_tree = INNERMOST_GROUP.sub(spread, use_tree)
    paths = (path.split(" as ")[0].strip().removesuffix("::self") for path in use_tree.split(","))
    return [tuple(path.split("::")) for path in paths]


class Crate:
    def __init__(self, source: Path) -> None:
        self.files: dict[Module, Path] = {}
        for file in sorted(source.rglob("*.rs")):
            parts = file.relative_to(source).with_suffix("").parts
            if parts != ("main",) or not (source / "lib.rs").exists():
                self.files[parts[:-1] if parts[-1] in ("lib", "main", "mod") else parts] = file
        self.code = {
            module: COMMENT_OR_TEXT.sub("", file.read_text()).split("#[cfg(test)]\nmod ")[0]
            for module, file in self.files.items()
        }
        self.uses = {
            module: [path for use in USE.finditer(code) for path in paths_of(use[2])]
            for module, code in self.code.items()
        }

    def home(self, module: Module, path: Module) -> Module | None:
        """The module that defines what `path` names from within `module`, if this crate does."""
        for place, name in enumerate(path):
            if name == "crate":
                module = ()
            elif name == "super":
                module = module[:-1]
            elif (*module, name) in self.files:
                module = (*module, name)
            elif name != "self":
                imported = [use for use in self.uses[module] if use[-1] == name != use[0]]
                if imported and imported[0] != path:
                    return self.home(module, imported[0] + path[place + 1 :])
                return module if place > 0 else None
        return module

    def imports(self, module: Module) -> set[Module]:
        body = USE.sub("", self.code[module])
        used = [use for use in self.uses[module] if re.search(rf"\b{re.escape(use[-1])}\b", body)]
        private = [
            path
            for use in USE.finditer(self.code[module])
            if not use[1]
            for path in paths_of(use[2])
        ]
        written = [tuple(path.split("::")) for path in PATH.findall(body)]
        homes = (self.home(module, path) for path in used + private + written)
        return {home for home in homes if home is not None and home != module}

    def cycles(self) -> Iterator[list[Module]]:
        """The shortest way back to each module that has one."""
        imports = {module: sorted(self.imports(module)) for module in self.files}
        for start in imports:
            ways, seen = [[start]], set()
            for way in ways:
                if start in imports[way[-1]]:
                    yield [*way, start]
                    break
                ways.extend([*way, module] for module in imports[way[-1]] if module not in seen)
                seen.update(imports[way[-1]])


def main() -> None:
    root = Path(__file__).parent.parent
    found = []
    for source in [*sorted(root.glob("crates/*/src")), root / "xtask/src"]:
        crate = Crate(source)
        for cycle in crate.cycles():
            files = (str(crate.files[module].relative_to(source)) for module in cycle)
            found.append(f"{source.parent.name}: {' -> '.join(files)}")
    sys.exit("\n".join(found) or None)


if __name__ == "__main__":
    main()
