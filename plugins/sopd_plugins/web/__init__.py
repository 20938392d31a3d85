"""The `web` service: the dashboard, `/healthz` and `/metrics`."""
