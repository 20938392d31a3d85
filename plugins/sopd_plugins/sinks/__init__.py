"""Plugins that take the daemon's events elsewhere."""

from typing import get_args

import sopd

Types = list[sopd.EventType]
ALL_BUT_HEARTBEATS: Types = [type_ for type_ in get_args(sopd.EventType) if type_ != "heartbeat"]
