"""`xpl examples`."""

from __future__ import annotations

import shutil
from argparse import Namespace
from importlib.resources import files
from pathlib import Path

from xdsl.errors import XplError
from xdsl.results.terminal import Style

_KINDS = (".xpl", ".json", ".csv", ".py")


def main(options: Namespace) -> int:
    home = Path(str(files("xdsl.specs")))
    bundled = sorted(
        path.relative_to(home)
        for path in home.rglob("*")
        if path.suffix in _KINDS and path.stem != "__init__"
    )
    folder = options.folder
    if folder is not None:
        for name in bundled:
            if (folder / name).exists() and (folder / name).read_bytes() != (
                home / name
            ).read_bytes():
                raise XplError(f"{folder / name} would be overwritten", hint="name a new folder")
        for name in bundled:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(home / name, folder / name)
    specs = [name for name in bundled if name.suffix == ".xpl"]
    rows = [[str((folder or Path()) / name), _title(home / name)] for name in specs]
    print(*Style().table(rows), sep="\n")
    if folder is None:
        print("\nTo copy them: xpl examples FOLDER")
    return 0


def _title(spec: Path) -> str:
    return spec.read_text(encoding="utf-8").partition("\n")[0].removeprefix("# ")
