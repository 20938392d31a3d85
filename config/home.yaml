# Two microphones and a camera, reported to Home Assistant, with a history and the dashboard.
# It needs the `mqtt` and `web` extras. docs/integrations.md explains each option.

sources:
  - {name: microphone, device: USB, stream: kitchen}
  - {name: microphone, device: Webcam, stream: desk}
  - {name: url, url: "rtsp://viewer:$CAMERA_PASSWORD@camera.local/audio", stream: door}

sinks:
  - {name: mqtt, url: "mqtts://broker.local", types: [change, source]}
  - {name: history, days: 7}

services:
  - {name: web, port: 8080}
