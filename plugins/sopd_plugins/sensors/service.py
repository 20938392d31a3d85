"""The `network` service. Clients import it for its events, so it imports little else."""

import sopd
from sopd_plugins.sensors.events import GroupRecognition, Groups


class SensorNetwork:
    """Groups the nodes of a sensor network by talker. It is idle until a node joins."""

    events = Groups, GroupRecognition

    @sopd.hookimpl
    def sopd_open(self, daemon: sopd.Daemon) -> None:
        from sopd_plugins.sensors.coordinator import Coordinator

        self._coordinator = Coordinator(daemon)

    @sopd.hookimpl
    def sopd_serve(self) -> None:
        self._coordinator.run()
