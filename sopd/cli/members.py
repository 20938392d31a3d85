from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import sopd
from sopd.base.errors import SopdError
from sopd.base.system import PRIVATE, replacing
from sopd.cli.options import ConfigFile, Json, Overrides, configure, pattern_id
from sopd.cli.output import say_json, say_table


def members(
    atlas: Annotated[Path, Argument(help="An atlas that was fitted on recordings.")],
    pattern: Annotated[str, Argument(help="Its id, as `sopd inspect` shows it.")],
    limit: Annotated[
        int | None, Option(metavar="N", min=1, help="Only the N most typical.")
    ] = None,
    clips: Annotated[
        Path | None, Option(metavar="FOLDER", help="Also write each window there, as a WAV file.")
    ] = None,
    config: ConfigFile = None,
    overrides: Overrides = None,
    json: Json = False,
) -> None:
    """List a pattern's windows, the most typical first."""
    configure(config, overrides)
    loaded = sopd.Atlas.load(atlas)
    if loaded.members is None:
        raise SopdError(
            f"{atlas} keeps no members; fit it again on recordings, without --no-members"
        )
    id_ = pattern_id(pattern, loaded)
    excerpts = [loaded.members[row] for row in loaded.typical(id_)[:limit]]
    if clips:
        _write_clips(excerpts, clips, id_)
    if json:
        for excerpt in excerpts:
            say_json({k: v for k, v in asdict(excerpt).items() if v is not None})
    else:
        header = ["start", "end", "path"] + ["channel"] * (loaded.members.channels is not None)
        rows = ([f"{e.start:.2f}", f"{e.end:.2f}", e.path, e.channel] for e in excerpts)
        say_table(header, (row[: len(header)] for row in rows))


def _write_clips(excerpts: Sequence[sopd.Excerpt], folder: Path, pattern: int) -> None:
    """Name each clip PATTERN-RANK-RECORDING.wav, so that a player takes them in order."""
    import soundfile

    from sopd.audio.excerpts import read_excerpts

    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for index, samples in sopd.track(read_excerpts(excerpts), "Cutting", len(excerpts)):
        name = f"{pattern}-{index + 1:05}-{Path(excerpts[index].path).stem[:50]}.wav"
        with replacing(folder / name, PRIVATE) as file:
            soundfile.write(file, samples.clip(-1, 1), sopd.SAMPLE_RATE, format="WAV")
