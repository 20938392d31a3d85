"""VoxCeleb's folders and speaker tables, as they are published."""

import re
from pathlib import Path

from sopd.corpus.tables import Table


def speaker_in(path: Path) -> str | None:
    """Its archives unpack to `wav/id10270/VIDEO/00001.wav` and the like."""
    return next((part for part in path.parent.parts if re.fullmatch(r"id\d{5}", part)), None)


def as_label_table(table: Table) -> Table:
    """Its id is the speaker. The face's id and the dev or test split describe no voice."""
    for key in ("voxceleb1 id", "voxceleb2 id"):
        if key in table:
            wanted = (name for name in table if name != "set" and not name.endswith(" id"))
            return {"speaker": table[key]} | {name: table[name] for name in wanted}
    return table
