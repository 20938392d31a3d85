"""Stream ids and labels come from outside, and must stay plain text wherever they are shown."""

from collections.abc import Mapping


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey and XML cannot hold."""
    return (
        text
        if text.isprintable()
        else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
    )


def labels_text(labels: Mapping[str, str]) -> str:
    return " & ".join(f"{column}={value}" for column, value in labels.items()) or "no label"
