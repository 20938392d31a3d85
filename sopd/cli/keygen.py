from pathlib import Path
from typing import Annotated

from typer import Argument

from sopd.cli.options import ConfigFile, Json, Overrides, configure
from sopd.cli.output import say, say_json


def keygen(
    names: Annotated[list[Path], Argument(help="One for the daemon, and one for each client.")],
    config: ConfigFile = None,
    overrides: Overrides = None,
    json: Json = False,
) -> None:
    """Make keys for a bus that reaches other machines."""
    from sopd.bus.keys import generate

    configure(config, overrides)
    for name in names:
        name.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        public, secret = generate(name)
        if json:
            say_json({"public": str(public), "secret": str(secret)})
        else:
            say(f"wrote {public} to hand out, and {secret} to keep")
