"""Calls hooks so that exactly one plugin answers, and any plugin may wrap the call."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from threading import RLock
from typing import Any

import pluggy

from sopd.base.errors import OutOfTimeError, PluginError, SopdError, explain
from sopd.base.events import EventModel
from sopd.config.keys import Config
from sopd.config.sections import PluginChoice
from sopd.hookspecs import Hooks
from sopd.host import loading
from sopd.host.roles import all_roles, role_named

Supervisor = Callable[["Plugin", str, Callable[[], Any]], Any]


@dataclass(frozen=True, eq=False)
class Plugin:
    """A loaded plugin, as the rest of sopd sees it."""

    name: str
    """An entry point's name, or a file's path."""
    options: dict[str, Any]
    hooks: dict[str, bool]
    """Whether each of its hooks is a wrapper."""
    instance: object
    host: Host

    @property
    def short_name(self) -> str:
        """The name without a file's folder, as events, errors and atlases show it."""
        return Path(self.name).name

    @property
    def is_concurrent(self) -> bool:
        """Whether it says that several threads may be in its hooks at once."""
        return getattr(self.instance, "concurrent", False) is True

    def implements(self, hook: str) -> bool:
        return self.hooks.get(hook) is False

    def wrappers(self, hook: str) -> list[Plugin]:
        return [each for each in self.host.loaded if each.hooks.get(hook)]

    def in_role(self, role: str) -> Plugin:
        """Return this plugin, or raise if it lacks a hook that the role needs."""
        if missing := role_named(role).missing(self.hooks):
            raise PluginError(f"plugin {self.name} cannot be the {role}: it has no {missing[0]}")
        return self

    def call[T](self, hook: str, check: Callable[[Any], T], **arguments: Any) -> T:
        """Run this plugin's hook inside every wrapper, then pass the result through `check`."""

        def checked(result: Any) -> T:
            if result is None:
                raise ValueError("it returned None")
            return check(result)

        if not self.implements(hook):
            raise PluginError(f"plugin {self.name} does not implement {hook}")
        return self._run(hook, checked, arguments)

    def notify(self, hook: str, **arguments: Any) -> None:
        """Run a hook that returns nothing, if this plugin implements it."""
        if self.implements(hook):
            self._run(hook, lambda _: None, arguments)

    def _run[T](self, hook: str, check: Callable[[Any], T], arguments: dict[str, Any]) -> T:
        caller = self.host.caller(self, hook)
        try:
            return check(self.host.supervisor(self, hook, lambda: caller(**arguments)))
        except OutOfTimeError:
            raise
        except (Exception, SystemExit) as error:
            raise self.failure(hook, error) from error

    def failure(self, hook: str, error: BaseException) -> PluginError:
        """Return an error that blames this plugin, or one of its wrappers, for a failed call."""
        who = " or its wrapper ".join(each.short_name for each in (self, *self.wrappers(hook)))
        if isinstance(error, SopdError):
            return PluginError(f"{who}: {error}")
        return PluginError(f"plugin {who} failed in {hook}: {explain(error)}")


class Host:
    """Loads each plugin when it is first asked for, so that the others cost nothing."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.supervisor: Supervisor = lambda plugin, hook, call: call()
        """Makes each call. The daemon's gives up on one that hangs."""
        self._manager = pluggy.PluginManager("sopd")
        self._manager.add_hookspecs(Hooks)
        self._loaded: dict[str, Plugin] = {}
        self._callers: dict[tuple[Plugin, str], pluggy.HookCaller] = {}
        self._changing = RLock()
        for choice in config.wrappers:
            plugin = self._load(choice)
            if not any(plugin.hooks.values()):
                raise PluginError(f"plugin {plugin.name} is under `wrappers` but wraps no hook")

    @property
    def loaded(self) -> list[Plugin]:
        return list(dict.fromkeys(self._loaded.copy().values()))

    @cached_property
    def event_models(self) -> dict[str, type[EventModel]]:
        """Every event that can be published under this config, by type."""
        return loading.event_models(loading.publishers(self.config))

    def plugin(self, role: str, choice: PluginChoice | None = None, owner: str = "") -> Plugin:
        """Return the plugin that fills a role: the config's, unless `choice` names another.

        Equal choices share one instance, unless their `owner` differs.
        """
        choice = choice or getattr(self.config, role, PluginChoice())
        if default := role_named(role).default:
            choice = choice.over(default)
        if role == "source" and choice.name and self.config.channel != "mix":
            # A source may need to know, as a microphone must open enough channels.
            options = loading.options_of(loading.find(choice.name)).model_fields
            if "channel" in options:
                choice = choice.over(choice.name, {"channel": self.config.channel})
        return self._load(choice, owner).in_role(role)

    def adopt(self, name: str, instance: object, options: dict[str, Any] | None = None) -> Plugin:
        """Register a plugin that is built already."""
        plugin = Plugin(name, options or {}, loading.hooks_of(instance), instance, self)
        # pluggy wants distinct names. Options may hold secrets, so they cannot be the difference.
        namesakes = sum(each.name == name for each in self.loaded)
        if not all(hasattr(self._manager.hook, hook) for hook in plugin.hooks):
            for role in all_roles().values():
                if role.specs and not hasattr(self._manager.hook, role.hooks[0]):
                    self._manager.add_hookspecs(role.specs)
        try:
            self._manager.register(instance, name + "'" * namesakes)
            self._manager.check_pending()
        except pluggy.PluginValidationError as error:
            raise PluginError(f"plugin {name} does not fit the hooks: {error}") from None
        self._loaded[f"{id(instance)}"], self._callers = plugin, {}
        return plugin

    def caller(self, plugin: Plugin, hook: str) -> pluggy.HookCaller:
        """Return a caller of one plugin's hook and its wrappers, which leaves out the others."""
        if (caller := self._callers.get((plugin, hook))) is None:
            with self._changing:
                rivals = [p.instance for p in self.loaded if p is not plugin and p.implements(hook)]
                caller = self._callers[plugin, hook] = self._manager.subset_hook_caller(
                    hook, rivals
                )
        return caller

    def _load(self, choice: PluginChoice, owner: str = "") -> Plugin:
        if choice.name is None:
            raise SopdError(f"the plugin with the options {choice.options} needs a `name`")
        key = f"{choice.name} {choice.options} {owner}"
        if key not in self._loaded:
            instance = loading.build(choice.name, choice.options, lambda: self.event_models)
            with self._changing:
                # An installed module of functions is one object, however often it is asked for.
                known = self._loaded.get(f"{id(instance)}")
                self._loaded[key] = known or self.adopt(choice.name, instance, choice.options)
        return self._loaded[key]
