import sys
from json import dumps

from sopd.cli.options import ConfigFile, Json, Overrides, configure


def schema(config: ConfigFile = None, overrides: Overrides = None, json: Json = False) -> None:
    """Print the JSON Schema of the bus's messages."""
    from sopd.bus import schema

    configure(config, overrides)
    print(dumps(schema.schema(), indent=None if json else 1), file=sys.__stdout__)
