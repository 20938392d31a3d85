"""Speech detection with Silero's VAD model."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.metadata import distribution
from typing import Any

import numpy as np

import sopd
from sopd_plugins.common.runtime import core, cpu_settings, openvino
from sopd_plugins.common.spectra import framed, magnitudes_of

# Read as a file: importing its package would import torch and pin it to one thread.
MODEL = "silero_vad/data/silero_vad_16k_sequence.onnx"
CONTEXT = 64
"""The samples before each frame that the model also hears."""
FORGET_AFTER = 32
"""Quiet frames, about a second, after which the memory is cleared. An old one misses speech."""
QUIET = 0.35
SHORT, LONG = 8, 32
"""A run is padded to one of these numbers of frames, as each new shape is slow to prepare."""
_UNITS, _FFT_SIZE, _SPECTRA = 128, 256, 4
_WINDOW = np.hanning(_FFT_SIZE + 1)[:-1].astype(np.float32)

ops = openvino.opset13


def padded_model(frames: int) -> Any:
    """Return the model from its spectra on, as an FFT makes those in a third of the time.

    A last input marks the padding, which the LSTM's cells ignore. The outputs are each frame's
    probability and hidden state, and the cells after the last frame.
    """
    model = core.read_model(str(distribution("silero-vad").locate_file(MODEL)))
    model.reshape({0: [frames, model.input(0).partial_shape[1]]})
    by_type = {op.get_type_name(): op for op in model.get_ops()}
    spectra = ops.parameter([frames, _SPECTRA, _FFT_SIZE // 2 + 1], np.float32)
    by_type["Sqrt"].output(0).replace(ops.transpose(spectra, [0, 2, 1]).output(0))
    lstm = by_type["LSTMSequence"]
    is_padding = ops.parameter([1, frames, 1], np.float32)
    # These weights open the forget gate and shut the input gate.
    gates = np.repeat(np.array([1e4, -1e4, 0, 0], np.float32), _UNITS)[None, :, None]
    for port, extra in ((lstm.input(0), is_padding), (lstm.input(4), ops.constant(gates))):
        port.replace_source_output(ops.concat([port.get_source_output(), extra], 2).output(0))
    outputs = [model.output(0), lstm.output(0), lstm.output(2)]
    return openvino.Model(outputs, [spectra, *model.get_parameters()[1:], is_padding])


def _spectra(frames: sopd.Floats, tail: sopd.Floats) -> sopd.Floats:
    """Each frame is heard after its context, and before a reflection of its own end."""
    contexts = np.concatenate([tail[None], frames[:-1, -CONTEXT:]])
    heard = np.concatenate([contexts, frames, frames[:, -2 : -CONTEXT - 2 : -1]], axis=1)
    return magnitudes_of(framed(heard, _FFT_SIZE, _FFT_SIZE // 2), _WINDOW)


@dataclass
class _Memory:
    """What the model keeps of one stream."""

    tail: sopd.Floats = field(default_factory=lambda: np.zeros(CONTEXT, np.float32))
    lstm: sopd.Floats = field(default_factory=lambda: np.zeros((2, _UNITS), np.float32))
    quiet: int = 0
    started: _Run | None = None


class _Run:
    """A request to a compiled model. It goes back to `idle` afterwards, and is used again."""

    def __init__(self, compiled: Any, idle: list[_Run]) -> None:
        self.request, self._idle = compiled.create_infer_request(), idle
        self._inputs = [tensor.data.squeeze() for tensor in self.request.input_tensors]
        self._outputs = [tensor.data.squeeze() for tensor in self.request.output_tensors]

    def fill(self, frames: sopd.Floats, memory: _Memory) -> None:
        spectra, hidden, cells, is_padding = self._inputs
        self.frames, count = frames.copy(), len(frames)
        spectra[:count], spectra[count:] = _spectra(frames, memory.tail), 0
        is_padding[:count], is_padding[count:] = 0, 1
        hidden[:], cells[:] = memory.lstm

    def finish(self, memory: _Memory) -> sopd.Floats:
        """Update the memory, and return the frames' probabilities."""
        probabilities, hidden, cells = self._outputs
        memory.tail[:] = self.frames[-1, -CONTEXT:]
        memory.lstm[:] = hidden[len(self.frames) - 1], cells
        found: sopd.Floats = probabilities[: len(self.frames)].copy()
        self._idle.append(self)
        return found


_copies: dict[int, list[tuple[Any, list[_Run]]]] = {SHORT: [], LONG: []}
"""The compiled models that no thread is using, each with its idle runs."""


@contextmanager
def _run_for(frames: sopd.Floats, memory: _Memory) -> Iterator[_Run]:
    """A compiled model does one run at a time, so each thread in here has a copy of its own."""
    copies = _copies[size := SHORT if len(frames) <= SHORT else LONG]
    try:
        compiled, idle = copies.pop()
    except IndexError:
        compiled, idle = core.compile_model(padded_model(size), "CPU", cpu_settings("f32")), []
    run = idle.pop() if idle else _Run(compiled, idle)
    run.fill(frames, memory)
    yield run
    copies.append((compiled, idle))


class Silero:
    """Finds speech with Silero's voice activity detector."""

    concurrent = True

    @sopd.hookimpl
    def sopd_prefetch_frames(self, frames: sopd.Floats, state: dict[str, Any]) -> None:
        memory = _memory_in(state)
        with _run_for(frames[:LONG], memory) as memory.started:
            memory.started.request.start_async()

    @sopd.hookimpl
    def sopd_detect_speech(self, frames: sopd.Floats, state: dict[str, Any]) -> sopd.Floats:
        memory = _memory_in(state)
        probabilities = np.concatenate(
            [_judged(frames[first : first + LONG], memory) for first in range(0, len(frames), LONG)]
        )
        memory.quiet = memory.quiet + len(frames) if probabilities.max() < QUIET else 0
        if memory.quiet >= FORGET_AFTER:
            memory.lstm[:], memory.quiet = 0, 0
        return probabilities


def _memory_in(state: dict[str, Any]) -> _Memory:
    if not state:
        state["memory"] = _Memory()
    memory: _Memory = state["memory"]
    return memory


def _judged(frames: sopd.Floats, memory: _Memory) -> sopd.Floats:
    run, memory.started = memory.started, None
    if run:
        run.request.wait()
    if not run or run.frames.tobytes() != frames.tobytes():  # A subclass may have changed them.
        with _run_for(frames, memory) as run:
            run.request.infer(share_outputs=True)
    return run.finish(memory)
