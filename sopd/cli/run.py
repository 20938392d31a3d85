from typing import TYPE_CHECKING, Annotated

from typer import Option

from sopd.base.errors import SopdError
from sopd.base.system import require_posix
from sopd.cli.options import AtlasFile, Bus, ConfigFile, Json, Overrides, PeopleFile, Web, configure
from sopd.cli.output import say_json

if TYPE_CHECKING:
    from sopd.config.keys import Config
    from sopd.config.sections import PluginChoice


def run(
    bus: Bus = None,
    atlas: AtlasFile = None,
    people: PeopleFile = None,
    mic: Annotated[bool, Option("--mic", help="Also listen to a microphone.")] = False,
    device: Annotated[
        list[str] | None,
        Option(
            metavar="NAME", help="Which, from `sopd devices`; repeat for several. Implies --mic."
        ),
    ] = None,
    web: Web = None,
    config: ConfigFile = None,
    overrides: Overrides = None,
    json: Json = False,
) -> None:
    """Run the daemon. With --json it also prints its events."""
    check_platform()
    from sopd.config.defaults import MICROPHONE, WEB
    from sopd.daemon.server import serve

    def load_config() -> Config:
        settings = configure(config, overrides, bus=bus, atlas=atlas, people=people)
        sources, services = settings.sources, settings.services
        first, *others = device or [""]
        if mic or first:
            sources = _including(sources, MICROPHONE, device=first)
        for number, name in enumerate(others, start=2):
            sources = sources + _including([], MICROPHONE, device=name, stream=f"mic-{number}")
        if web:
            host, _, port = web.rpartition(":")
            if not port.isdecimal():
                raise SopdError(f"--web takes PORT or HOST:PORT, not {web!r}")
            services = _including(services, WEB, host=host, port=port)
        return settings.model_copy(update={"sources": sources, "services": services})

    serve(load_config, echo=say_json if json else None)


def check_platform() -> None:
    require_posix("the daemon", "run it in WSL or a container, or use `sopd analyze`")


def _including(choices: list[PluginChoice], name: str, **flags: str | None) -> list[PluginChoice]:
    """Add a plugin, or lay the flags over the options of the config's first one of that name."""
    from sopd.config.sections import PluginChoice

    listed = next((choice for choice in choices if choice.name == name), PluginChoice())
    options = listed.options | {key: flag for key, flag in flags.items() if flag}
    return [*(c for c in choices if c is not listed), PluginChoice.named(name, options)]
