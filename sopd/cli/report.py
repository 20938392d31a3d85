import json as json_
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, BinaryIO

from typer import Argument, Option

from sopd.base.errors import SopdError
from sopd.base.system import PRIVATE, replacing
from sopd.cli.options import ConfigFile, Json, Overrides, check_output, configure, pattern_id
from sopd.cli.output import say, say_json

if TYPE_CHECKING:
    from sopd.atlas.atlas import Atlas

_PAGES, _FIGURES = ("html", "htm"), ("svg", "pdf")


def report(
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help=".html, .svg, .pdf, or .npy for scipy.")
    ],
    atlas: Annotated[Path | None, Argument(help="Default: the starter atlas.")] = None,
    evaluation: Annotated[
        Path | None, Option("--eval", metavar="JSON", help="What `sopd eval --json` printed.")
    ] = None,
    audio: Annotated[
        bool, Option("--audio", help="Put typical and borderline members' speech in the page.")
    ] = False,
    pattern: Annotated[
        str | None, Option(metavar="ID", help="Draw this pattern's map and traits, not the tree.")
    ] = None,
    config: ConfigFile = None,
    overrides: Overrides = None,
    json: Json = False,
) -> None:
    """Draw an atlas as a page or a figure, or export its linkage matrix."""
    from sopd.host.host import Host
    from sopd.pipeline.recognizer import open_atlas

    settings, kind = configure(config, overrides, atlas=atlas), output.suffix.lower()[1:]
    check_output(output, settings.atlas, evaluation, config)
    if kind not in (*_PAGES, *_FIGURES, "npy"):
        raise SopdError(f"{output} must end in .html, .svg, .pdf or .npy")
    if (evaluation or audio) and kind not in _PAGES:
        raise SopdError(f"only an .html report can show {'--audio' if audio else '--eval'}")
    if pattern is not None and kind not in _FIGURES:
        raise SopdError("--pattern is for an .svg or .pdf figure; in a page, click the pattern")
    opened = open_atlas(Host(settings))
    with replacing(output, PRIVATE) as file:
        if kind in _PAGES:
            from sopd.export.report import page

            title = settings.atlas.name if settings.atlas else "The starter atlas"
            results = _results(evaluation, opened) if evaluation else None
            file.write(page(opened, title, results, audio).encode())
        elif kind in _FIGURES:
            _draw(opened, pattern, file, kind)
        else:
            import numpy as np

            np.save(file, opened.hierarchy.linkage())
    if json:
        say_json({"output": str(output)})
    else:
        say(f"wrote {output}")


def _draw(atlas: Atlas, pattern: str | None, file: BinaryIO, format_: str) -> None:
    from sopd.export.icicle import WIDTH, icicle

    if pattern is None and format_ == "svg":
        file.write(icicle(atlas, WIDTH).encode())
        return
    from sopd.export import figures

    if pattern is None:
        figures.write_tree(atlas, file, format_)
    else:
        figures.write_pattern(atlas, pattern_id(pattern, atlas), file, format_)


def _results(path: Path, atlas: Atlas) -> Any:
    """Return the evaluation in a file, after checking that it is of this atlas."""
    from sopd.export.results import caption, table
    from sopd.tasks.evaluate import fingerprint

    try:
        results = json_.loads(path.read_bytes())
        table(results), caption(results)
    except ValueError, LookupError, TypeError, AttributeError, StopIteration:
        raise SopdError(f"{path} is not what `sopd eval --json` prints") from None
    if {result.get("atlas") for result in results.values()} != {fingerprint(atlas)}:
        raise SopdError(
            f"{path} is not marked as an evaluation of this atlas; run `sopd eval --json` with "
            "this atlas as --atlas, and with the same `interpreter` settings"
        )
    return results
