"""Calls hooks so that exactly one plugin answers and any may wrap."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import pluggy

from sopd.config.keys import DEFAULT_PLUGINS, Config
from sopd.config.sections import PluginChoice
from sopd.errors import OutOfTimeError, PluginError, SopdError
from sopd.hookspecs import ROLES, Hooks
from sopd.host import loading

T = TypeVar("T")

_SAY_NOTHING = {"sopd_close", "sopd_open", "sopd_prepare", "sopd_publish", "sopd_serve"}


@dataclass(frozen=True, eq=False)
class Plugin:
    """A loaded plugin, as the rest of sopd sees it."""

    name: str
    options: dict[str, Any]
    hooks: dict[str, bool]
    instance: object
    host: "Host"

    @property
    def is_concurrent(self) -> bool:
        """Whether it says that several threads may be in its hooks at once."""
        return getattr(self.instance, "concurrent", False) is True

    def implements(self, hook: str) -> bool:
        return self.hooks.get(hook) is False

    def as_the(self, role: str) -> "Plugin":
        for hook in ROLES[role]:
            if not self.implements(hook):
                raise PluginError(f"plugin {self.name} cannot be the {role}: it has no {hook}")
        return self

    def call(self, hook: str, check: Callable[[Any], T], **arguments: Any) -> T:
        """Run this plugin's hook inside every wrapper, then pass the result through `check`."""
        if not self.implements(hook):
            raise PluginError(f"plugin {self.name} does not implement {hook}")
        caller = getattr(self.host.manager.hook, hook)
        others = [each for each in caller.get_hookimpls() if each.plugin is not self.instance]
        wrappers = [each for each in others if each.wrapper or each.hookwrapper]
        if rivals := [each.plugin for each in others if each not in wrappers]:
            caller = self.host.manager.subset_hook_caller(hook, rivals)
        try:
            result = self.host.supervisor(hook, lambda: caller(**arguments))
            if result is None and hook not in _SAY_NOTHING:
                raise ValueError("it returned None")
            return check(result)
        except OutOfTimeError:
            raise
        except (Exception, SystemExit) as error:
            names = (self.name, *(each.plugin_name for each in wrappers))
            who = " or its wrapper ".join(Path(name).name for name in names)
            if isinstance(error, SopdError):
                raise PluginError(f"{who}: {error}") from error
            raise PluginError(f"plugin {who} failed in {hook}: {loading.explain(error)}") from error


class Host:
    """Loads each plugin when it is first asked for, so that the others cost nothing."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.supervisor: Callable[[str, Callable[[], Any]], Any] = lambda hook, call: call()
        """Makes each call. The daemon's gives up on one that hangs."""
        self.manager = pluggy.PluginManager("sopd")
        self.manager.add_hookspecs(Hooks)
        self._loaded: dict[str, Plugin] = {}
        for choice in config.wrappers:
            plugin = self._load(choice)
            if not any(plugin.hooks.values()):
                raise PluginError(f"plugin {plugin.name} is under `wrappers` but wraps no hook")

    def adopt(self, name: str, instance: object, options: dict[str, Any]) -> Plugin:
        """Take a plugin that is built already."""
        # Options may hold secrets, so they stay out of the name that errors show.
        twins = sum(plugin.name == name for plugin in self.loaded)
        try:
            self.manager.register(instance, name + "'" * twins)
            self.manager.check_pending()
        except pluggy.PluginValidationError as error:
            raise PluginError(f"plugin {name} does not fit the hooks: {error}") from None
        plugin = Plugin(name, options, loading.hooks_of(instance), instance, self)
        self._loaded[f"{name} {options}"] = plugin
        return plugin

    def plugin(self, role: str, choice: PluginChoice | None = None) -> Plugin:
        """The plugin that fills a role: the config's, unless `choice` names another."""
        choice = choice or getattr(self.config, role)
        if role in DEFAULT_PLUGINS:
            choice = choice.over(DEFAULT_PLUGINS[role])
        return self._load(choice).as_the(role)

    @property
    def loaded(self) -> list[Plugin]:
        return list(self._loaded.values())

    def _load(self, choice: PluginChoice) -> Plugin:
        if choice.name is None:
            raise SopdError(f"the plugin with the options {choice.options} needs a `name`")
        loaded = self._loaded.get(f"{choice.name} {choice.options}")
        return loaded or self.adopt(
            choice.name, loading.build(choice.name, choice.options), choice.options
        )
