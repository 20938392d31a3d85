"""Calls hooks so that exactly one plugin answers and any may wrap."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import pluggy

from sopd.config import DEFAULT_PLUGINS, Config, PluginChoice
from sopd.errors import PluginError, SopdError
from sopd.hookspecs import ROLES, Hooks
from sopd.host import loading

T = TypeVar("T")

_SAY_NOTHING = {"sopd_prepare", "sopd_publish"}


@dataclass(frozen=True, eq=False)
class Plugin:
    """A loaded plugin, as the rest of sopd sees it."""

    name: str
    options: dict[str, Any]
    hooks: dict[str, bool]
    instance: object
    manager: pluggy.PluginManager

    @property
    def is_concurrent(self) -> bool:
        """Whether it says that several threads may be in its hooks at once."""
        return getattr(self.instance, "concurrent", False) is True

    def implements(self, hook: str) -> bool:
        return self.hooks.get(hook) is False

    def call(self, hook: str, check: Callable[[Any], T], **arguments: Any) -> T:
        """Run this plugin's hook inside every wrapper, then pass the result through `check`."""
        if not self.implements(hook):
            raise PluginError(f"plugin {self.name} does not implement {hook}")
        caller = getattr(self.manager.hook, hook)
        rivals = [
            implementation.plugin
            for implementation in caller.get_hookimpls()
            if implementation.plugin is not self.instance
            and not (implementation.wrapper or implementation.hookwrapper)
        ]
        try:
            result = (self.manager.subset_hook_caller(hook, rivals) if rivals else caller)(
                **arguments
            )
            if result is None and hook not in _SAY_NOTHING:
                raise ValueError("it returned None")
            return check(result)
        except Exception as error:
            if isinstance(error, SopdError):
                raise PluginError(f"{self.name}: {error}") from error
            cause = loading.explain(error)
            raise PluginError(f"plugin {self.name} failed in {hook}: {cause}") from error


class Host:
    """Loads each plugin when it is first asked for, so that the others cost nothing."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self._manager = pluggy.PluginManager("sopd")
        self._manager.add_hookspecs(Hooks)
        self._loaded: dict[str, Plugin] = {}
        for choice in config.wrappers:
            plugin = self._load(choice)
            if not any(plugin.hooks.values()):
                raise PluginError(f"plugin {plugin.name} is under `wrappers` but wraps no hook")

    def plugin(self, role: str, choice: PluginChoice | None = None) -> Plugin:
        """The plugin that fills a role: the config's, unless `choice` names another."""
        choice = choice or getattr(self.config, role)
        plugin = self._load(
            choice.over(DEFAULT_PLUGINS[role]) if role in DEFAULT_PLUGINS else choice
        )
        for hook in ROLES[role]:
            if not plugin.implements(hook):
                raise PluginError(f"plugin {plugin.name} cannot be the {role}: it has no {hook}")
        return plugin

    @property
    def loaded(self) -> list[Plugin]:
        return list(self._loaded.values())

    def _load(self, choice: PluginChoice) -> Plugin:
        if choice.name is None:
            raise SopdError(f"the plugin with the options {choice.options} needs a `name`")
        key = f"{choice.name} {choice.options or ''}".strip()
        if key not in self._loaded:
            instance = loading.build(choice.name, choice.options)
            try:
                self._manager.register(instance, key)
                self._manager.check_pending()
            except pluggy.PluginValidationError as error:
                raise PluginError(f"plugin {choice.name} does not fit the hooks: {error}") from None
            hooks = loading.hooks_of(instance)
            self._loaded[key] = Plugin(choice.name, choice.options, hooks, instance, self._manager)
        return self._loaded[key]
