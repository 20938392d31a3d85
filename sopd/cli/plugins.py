from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option, Typer

from sopd.base.errors import SopdError
from sopd.cli.options import ConfigFile, Json, Overrides, configure, is_for_subcommand
from sopd.cli.output import say, say_json, say_table

plugins = Typer(name="plugins", rich_markup_mode=None)


@plugins.command()
def new(
    name: Annotated[str, Argument(help="Lower-case letters, digits and hyphens.")],
    role: Annotated[str, Option(help="Such as recognizer, embedder, source or sink.")],
    config: ConfigFile = None,
    overrides: Overrides = None,
    json: Json = False,
) -> None:
    """Write a new plugin's package, with a passing test, into a folder of that name."""
    from sopd.cli.scaffold.package import TRY_IT, write_package

    configure(config, overrides)
    files = write_package(name, role, Path())
    if json:
        say_json({"folder": name, "files": list(map(str, files))})
    else:
        say(f"wrote {', '.join(map(str, files))}")
        say(f"next: cd {name} && {TRY_IT}")


@plugins.callback(invoke_without_command=True)
def list_(
    context: Context, config: ConfigFile = None, overrides: Overrides = None, json: Json = False
) -> None:
    """List the installed plugins and those that the config names by file, or write a new one."""
    if is_for_subcommand(context):
        return
    from sopd.base.entry_points import installed
    from sopd.host import loading

    origins = {name: getattr(point.dist, "name", "") for name, point in installed().items()}
    named = configure(config, overrides).plugin_names()
    origins |= {name: "file" for name in named if loading.is_file(name)}
    found = [_describe(name, origin) for name, origin in origins.items()]
    found.sort(key=lambda plugin: (plugin["roles"], plugin["name"]))
    if json:
        say_json(found)
    else:
        say_table(["name", "role", "from", "options"], map(_row, found))


def _describe(name: str, origin: str) -> dict[str, Any]:
    from pydantic_core import to_jsonable_python

    from sopd.host import loading

    about: dict[str, Any] = {"name": name, "origin": origin, "roles": [], "options": {}}
    try:
        definition = loading.find(name)
        fields = loading.options_of(definition).model_fields
        roles = loading.roles_of(definition) or ["wrapper"]
    except SopdError as error:
        return about | {"error": str(error)}
    defaults = {key: None if f.is_required() else f.default for key, f in fields.items()}
    options = to_jsonable_python(defaults, fallback=str)
    return about | {"roles": roles, "options": options, "error": None}


def _row(plugin: dict[str, Any]) -> list[str]:
    options = (
        key if value is None or isinstance(value, list) else f"{key}={value}"
        for key, value in plugin["options"].items()
    )
    details = plugin["error"] or " ".join(options)
    return [plugin["name"], ", ".join(plugin["roles"]) or "unavailable", plugin["origin"], details]
