"""Audio from standard input, and from real HTTP and RTSP servers."""

import json
import subprocess
from http.server import BaseHTTPRequestHandler

import numpy as np

from helpers import (
    SOPD,
    background,
    free_port,
    of_type,
    require,
    run,
    running,
    serving,
    spans,
    tone,
    until,
    wait_for,
)


def test_raw_pcm_on_standard_input_in_pieces_of_any_size(tones):
    pcm = (np.outer(tone(250, 5, 8000), [1, 1]) * 2**15).astype("<i2").tobytes()
    source = "--set=sources=[{name: stdin, rate: 8000, channels: 2}]"
    with running("-c", tones, source, stdin=subprocess.PIPE, bufsize=0) as daemon:
        events = daemon.client.subscribe()
        for start in range(0, len(pcm), 3001):
            daemon.process.stdin.write(pcm[start : start + 3001])
        daemon.process.stdin.close()
        daemon.process.stdin = None
        assert spans(until(events, "stream_end")) == [(0, 4), (1, 5)]
        flags = "--rate=8000", "--channels=2", "--stream=piped", f"--bus={daemon.bus}"
        subprocess.run([*SOPD, "send", "-", *flags], input=pcm, check=True)
        assert spans(until(events, "stream_end")) == [(0, 4), (1, 5)]


def test_an_http_recording_is_retried_heard_once_and_its_password_never_shown(tones):
    recording, requests = tones.with_name("200.wav").read_bytes(), []

    class Radio(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_response(200 if requests[1:] else 503)
            self.send_header("Content-Length", str(len(recording)))
            self.end_headers()
            self.wfile.write(recording)

    with serving(Radio) as port:
        source = (
            f"--set=sources=[{{name: url, url: 'http://me:sesame@127.0.0.1:{port}/a?k=sesame'}}]"
        )
        with running(
            "-c", tones, source, "--json", stdout=subprocess.PIPE, stderr=subprocess.PIPE
        ) as daemon:
            wait_for(lambda: daemon.client.status()["sources"][0]["state"] == "finished")
            daemon.process.terminate()
            printed, logged = daemon.process.communicate()
    events = list(map(json.loads, printed.splitlines()))
    assert [e["state"] for e in of_type("source", events)] == ["retrying", "listening", "finished"]
    assert spans(events) == [(0, 1)]
    assert b"sesame" not in printed + logged


CAMERA = """
import sys, gi
gi.require_version("GstRtspServer", "1.0")
from gi.repository import GLib, Gst, GstRtspServer
Gst.init(None)
server, factory = GstRtspServer.RTSPServer(), GstRtspServer.RTSPMediaFactory()
factory.set_launch("audiotestsrc is-live=true freq=250 ! mulawenc ! rtppcmupay name=pay0")
server.set_address("127.0.0.1")
server.set_service(sys.argv[1])
server.get_mount_points().add_factory("/door", factory)
server.attach(None)
GLib.MainLoop().run()
"""


def test_an_rtsp_camera_is_followed_through_a_restart(tones):
    python = ["/usr/bin/python3"]
    has_server = not run("-c", CAMERA.partition("Gst.init")[0], command=python).returncode
    require(
        has_server, "needs Debian's python3-gi, gir1.2-gst-rtsp-server-1.0 and GStreamer's plugins"
    )
    port = free_port()
    source = f"--set=sources=[{{name: url, url: 'rtsp://127.0.0.1:{port}/door', stream: door}}]"
    with running("-c", tones, source, "--set=window.seconds=1") as daemon:
        events = daemon.client.subscribe("door")
        with background(*python, "-c", CAMERA, port):
            assert until(events, "recognition")[-1]["labels"] == {"pitch": "low"}
        assert until(events, "source")[-1]["state"] == "retrying"
        with background(*python, "-c", CAMERA, port):
            gap = until(events, "gap")[-1]
            assert until(events, "recognition")[-1]["start"] >= gap["end"] - 0.001


def test_two_sources_may_not_share_a_stream(tones, tmp_path):
    (tmp_path / "hum.py").write_text(
        "import numpy, sopd\n@sopd.hookimpl\ndef sopd_listen(stopping):\n"
        "    yield sopd.Chunk('hum', numpy.zeros(9), 16000)\n    stopping.wait()"
    )
    with running(
        "-c", tones, "--set=sources=[hum.py, hum.py]", "--set=idle_timeout=1", cwd=tmp_path
    ) as daemon:
        wait_for(lambda: len(daemon.client.status()["problems"]) == 2)
        sources = {source["state"]: source for source in daemon.client.status()["sources"]}
    assert set(sources) == {"stalled", "failed"}
    assert "another source" in sources["failed"]["message"]
