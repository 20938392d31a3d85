from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

import sopd
from sopd.base.text import labels_text
from sopd.cli.options import ConfigFile, Json, Overrides, configure
from sopd.cli.output import say, say_json, say_table

_DEEPEST_INDENT = 24


def inspect(
    atlas: Annotated[Path | None, Argument(help="Default: the starter atlas.")] = None,
    config: ConfigFile = None,
    overrides: Overrides = None,
    json: Json = False,
) -> None:
    """Show an atlas's tree of patterns."""
    from sopd.host.host import Host
    from sopd.pipeline.recognizer import open_atlas

    show_atlas(open_atlas(Host(configure(config, overrides, atlas=atlas))), json)


def show_atlas(atlas: sopd.Atlas, as_json: bool) -> None:
    summary = atlas.summary()
    if as_json:
        say_json(summary)
        return
    patterns = summary["patterns"]
    origin = f" by {summary['embedder']['name']}" if summary["embedder"] else ""
    say(f"{len(atlas)} embeddings{origin}, {len(patterns)} patterns of {atlas.min_size} or more")
    if patterns:
        rows = list(_rows(patterns))
        header = [heading for heading in rows[0] if any(row[heading] for row in rows)]
        say_table(header, ([row[heading] for heading in header] for row in rows))


def _rows(patterns: list[dict[str, Any]]) -> Iterator[dict[str, object]]:
    last_child = {pattern["parent"]: pattern["id"] for pattern in patterns}
    indents: dict[int | None, str] = {None: ""}
    for pattern in patterns:
        indent, is_last = indents[pattern["parent"]], last_child[pattern["parent"]] == pattern["id"]
        is_deep = len(indent) >= 3 * _DEEPEST_INDENT
        indents[pattern["id"]] = indent if is_deep else indent + ("   " if is_last else "│  ")
        branch = f"… #{pattern['parent']} ─" if is_deep else "└─" if is_last else "├─"
        limit = f", limited by {pattern['limited_by']}" if pattern["limited_by"] else ""
        yield {
            "pattern": f"{indent}{branch} #{pattern['id']}",
            "size": pattern["size"],
            "speakers": pattern["speakers"] or "",
            "birth": f"{pattern['birth']:.3f}",
            "stability": "" if pattern["stability"] is None else f"{pattern['stability']:.2f}",
            "label": labels_text(pattern["labels"]) if pattern["labels"] else "",
            "L-score": f"{pattern['score']:.3f}{limit}" if pattern["labels"] else "",
            "traits": pattern["phrase"],
        }
