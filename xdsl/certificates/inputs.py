"""What a spec's answers rest on: files, known by their hashes, and things that have no file."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from hashlib import sha256
from pathlib import Path

from xdsl.errors import Source
from xdsl.ir.spec import Spec
from xdsl.syntax import ast


class Inputs:
    """Made when the spec is loaded, so that a file that changes later is not vouched for."""

    def __init__(
        self,
        source: Source,
        statements: Sequence[ast.Statement],
        spec: Spec,
        models: Iterable[str],
        tables: Iterable[str],
    ) -> None:
        self._source = source
        self._stamps = {path: (path.resolve(), _stamp(path)) for path in spec.files}
        self._unhashed = [
            *({"model": name, "origin": "a Python object"} for name in models),
            *({"table": name, "origin": "a Python object"} for name in tables),
        ]
        self._unhashed += (
            {"table": data.name.text, "origin": f"bundled as {data.origin.text}"}
            for data in statements
            if isinstance(data, ast.Data) and isinstance(data.origin, ast.String)
            if data.origin.text.startswith("sklearn:")
        )
        fitted = [name for name, model in spec.models.items() if model.accuracy is not None]
        fitted += (each.tree.name for query in spec.queries for each in query.surrogates)
        self._unhashed += ({"model": n, "origin": "trained by xpl"} for n in dict.fromkeys(fitted))

    def described(self) -> list[dict[str, str]]:
        inputs = []
        if Path(self._source.name) not in self._stamps:
            text = self._source.text.encode(errors="backslashreplace")
            inputs.append({"spec": self._source.name, "sha256": sha256(text).hexdigest()})
        for name, (path, stamp) in self._stamps.items():
            if _stamp(path) == stamp:
                inputs.append({"file": str(name), "sha256": sha256(path.read_bytes()).hexdigest()})
            else:
                inputs.append({"file": str(name), "origin": "changed since it was read"})
        return inputs + self._unhashed


def _stamp(path: Path) -> tuple[int, int] | None:
    return ((stat := path.stat()).st_mtime_ns, stat.st_size) if path.is_file() else None
