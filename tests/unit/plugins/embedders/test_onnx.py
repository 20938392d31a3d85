"""The ONNX embedders, on models small enough to compute by hand."""

import numpy as np
import onnx.parser
import pytest

import sopd
from helpers import RATE
from sopd import testing
from sopd_plugins.embedders.onnx import network, tuning
from sopd_plugins.embedders.onnx.features import FrontEnd
from sopd_plugins.embedders.onnx.models import read_model
from sopd_plugins.embedders.onnx.plugin import Onnx
from sopd_plugins.embedders.onnx.published import CamPlusPlus, WeSpeakerResNet34
from sopd_plugins.embedders.onnx.segments import segment_pools, with_segments_rewritten

_random = np.random.default_rng(0)
WEIGHTS = {
    name: _random.normal(0, 0.2, shape).astype("f4")
    for name, shape in {"w1": (8, 80, 1), "b1": 8, "w2": (80, 8, 1), "b2": 80}.items()
}


def saved(path, graph, weights=(), **metadata):
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 13]> {graph}')
    model.graph.initializer.extend(onnx.numpy_helper.from_array(WEIGHTS[w], w) for w in weights)
    onnx.helper.set_model_props(model, metadata)
    onnx.save(model, path)
    return path


def peaks(path, names=("x", "y"), **metadata):
    given, result = names
    graph = f"""g (float[b, t, 80] {given}) => (float[b, 80] {result}) {{
        {result} = ReduceMax<axes = [1], keepdims = 0>({given})
    }}"""
    return saved(path, graph, **metadata)


def masked(path, activation="Sigmoid", copies="1, 1, 1, 250", axis=3):
    """One of CAM++'s masks, with segments of 250 frames, padded as older exporters do."""
    graph = f"""g (float[1, t, 80] x) => (float[1, 80] y)
    <int64[1] axis = {{{axis}}}, int64[4] copies = {{{copies}}}, int64[3] flat = {{1, 80, -1}},
     int64[6] none = {{0, 0, 0, 0, 0, 0}}, int64[3] start = {{0, 0, 0}}> {{
        turned = Transpose<perm = [0, 2, 1]>(x)
        h = Relu(turned)
        padded = Pad(h, none)
        means = AveragePool<kernel_shape = [250], strides = [250], ceil_mode = 1>(padded)
        column = Unsqueeze(means, axis)
        copied = Expand(column, copies)
        joined = Reshape(copied, flat)
        end = Shape(h)
        local = Slice(joined, start, end)
        overall = ReduceMean<axes = [2]>(h)
        context = Add(overall, local)
        first = Conv(context, w1, b1)
        hidden = Relu(first)
        second = Conv(hidden, w2, b2)
        mask = {activation}(second)
        kept = Mul(h, mask)
        y = ReduceMean<axes = [2], keepdims = 0>(kept)
    }}"""
    return saved(path, graph, WEIGHTS, framework="3d-speaker")


def expected_of(path, samples, activation=lambda x: 1 / (1 + np.exp(-x))):
    h = FrontEnd(read_model(path), "3d-speaker")(samples)[0].clip(min=0)
    segments = np.split(h, range(250, len(h), 250))
    context = h.mean(axis=0) + np.concatenate([[s.mean(axis=0)] * len(s) for s in segments])
    hidden = (context @ WEIGHTS["w1"][..., 0].T + WEIGHTS["b1"]).clip(min=0)
    return (h * activation(hidden @ WEIGHTS["w2"][..., 0].T + WEIGHTS["b2"])).mean(axis=0)


def embed(plugin, samples):
    return plugin.sopd_embed(samples[None])[0]


@pytest.fixture
def talk(speech):
    return speech[RATE:]


@pytest.mark.parametrize(
    ("names", "metadata", "features"),
    [
        (("x", "embedding"), {"framework": "3d-speaker", "sample_rate": "16000"}, "3d-speaker"),
        (("feature", "embedding"), {"framework": "wespeaker"}, "wespeaker"),
        (("feature", "embedding"), {}, "3d-speaker"),
        (("feats", "embs"), {}, "wespeaker"),
    ],
)
def test_features_come_from_the_file(tmp_path, caplog, names, metadata, features):
    identity = Onnx(peaks(tmp_path / "m", names, **metadata)).sopd_identify()
    assert identity.options["features"] == features
    assert not caplog.records


def test_a_guess_or_a_mismatch_of_features_is_reported(tmp_path, caplog):
    assert Onnx(peaks(tmp_path / "m")).sopd_identify().options["features"] == "wespeaker"
    assert "does not say" in caplog.text
    plugin = Onnx(peaks(tmp_path / "m", framework="3d-speaker"), features="wespeaker")
    assert plugin.sopd_identify().options["features"] == "wespeaker"
    assert "is from 3d-speaker" in caplog.text


def test_a_model_for_another_sample_rate_is_refused(tmp_path):
    with pytest.raises(sopd.SopdError, match="8000 Hz"):
        Onnx(peaks(tmp_path / "m", framework="wespeaker", sample_rate="8000"))


def test_the_identity_is_what_version_0_2_recorded(tmp_path):
    (tmp_path / "m").write_bytes(
        bytes.fromhex(
            "08083a670a310a017812017922095265647563654d61782a0b0a04617865734001a001072a0f0a08"
            "6b65657064696d731800a001023a001201675a190a017812140a120801120e0a031201620a031201"
            "740a02085062140a0179120f0a0d080112090a031201620a02085042040a00100d"
        )
    )
    identity = Onnx(tmp_path / "m", features="wespeaker").sopd_identify()
    assert identity.fingerprint.startswith("7817ded82c850ac5")
    assert not identity.any_length


@pytest.mark.parametrize("seconds", [0.5, 1, 2, 2.5, 4, 6])
@pytest.mark.parametrize("plugin", [Onnx, lambda path: CamPlusPlus(path, "float32")])
def test_segment_pooling_is_right_at_any_length(tmp_path, talk, plugin, seconds):
    path, window = masked(tmp_path / "m"), talk[: round(seconds * RATE)]
    np.testing.assert_allclose(embed(plugin(path), window), expected_of(path, window), 1e-3, 1e-5)


def test_pooling_under_an_unknown_mask_takes_short_windows_too(tmp_path, talk):
    path, window = masked(tmp_path / "m", "Tanh"), talk[:RATE]
    expected = expected_of(path, window, np.tanh)
    np.testing.assert_allclose(embed(Onnx(path), window), expected, 1e-3, 1e-5)


def test_a_rewrite_that_changes_the_embedding_is_not_used(tmp_path):
    def is_rewritten(path):
        model = read_model(path)
        return not segment_pools(with_segments_rewritten(model, FrontEnd(model, "3d-speaker")))

    assert is_rewritten(masked(tmp_path / "m"))
    # The same kinds of node, but the segments' means alternate from frame to frame.
    assert not is_rewritten(masked(tmp_path / "m", copies="1, 1, 250, 1", axis=2))


def test_overlapping_windows_share_their_halves(tmp_path, talk, monkeypatch):
    path, runs, run = masked(tmp_path / "m"), [], network.embedding
    monkeypatch.setattr(network, "embedding", lambda *given: runs.append(1) or run(*given))
    plugin = CamPlusPlus(path, "float32", halves=True)
    for end in range(2, 8):
        window = talk[max(0, end - 4) * RATE : end * RATE]
        halves = [expected_of(path, half) for half in (window[: 2 * RATE], window[-2 * RATE :])]
        np.testing.assert_allclose(embed(plugin, window), np.mean(halves, axis=0), 1e-3, 1e-5)
    assert len(runs) == 6


def test_windows_of_any_length_have_few_shapes():
    lengths = set()
    for samples in range(RATE // 2, 40 * RATE, 1999):
        pieces = network.pieces_of(np.zeros(samples, "f4"), halves=True)
        assert sum(map(len, pieces)) == pytest.approx(samples, rel=0.2)
        lengths |= set(map(len, pieces))
    assert len(lengths) == 15


def test_tuning_is_cached_and_done_again_if_the_cache_is_damaged(tmp_path, talk, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    path, runs, tune = masked(tmp_path / "m"), [], tuning.tune
    monkeypatch.setattr(tuning, "tune", lambda *given: runs.append(1) or tune(*given))
    first, second = (embed(CamPlusPlus(path, "float32"), talk[:RATE]) for _ in range(2))
    assert len(runs) == 1
    next(tmp_path.glob("sopd/onnx/*/float.xml")).write_text("<net")
    assert np.array_equal([first, second], [embed(CamPlusPlus(path, "float32"), talk[:RATE])] * 2)
    assert len(runs) == 2


@pytest.mark.parametrize(("cosine", "time", "is_used"), [(1, 0.5, 1), (1, 1, 0), (0.9, 0.5, 0)])
def test_int8_must_be_both_faithful_and_faster(tmp_path, monkeypatch, cosine, time, is_used):
    monkeypatch.setattr(tuning, "cosines", lambda *_: np.array([cosine]))
    monkeypatch.setattr(tuning, "time_ratio", lambda *_: time)
    monkeypatch.setattr(tuning, "quantised", lambda model, _: model)
    model = read_model(masked(tmp_path / "m"))
    assert ("int8" in tuning.tune(model, FrontEnd(model, "3d-speaker"), True).models) == is_used


@pytest.mark.parametrize("plugin", [CamPlusPlus, WeSpeakerResNet34])
def test_a_published_network_conforms_and_says_what_is_missing(tmp_path, plugin):
    testing.check_embedder(plugin(peaks(tmp_path / "m")))
    with pytest.raises(sopd.SopdError, match=f"sopd models fetch {plugin.publication.name}"):
        plugin().sopd_identify()
    with pytest.raises(sopd.SopdError, match="no model at"):
        plugin(tmp_path / "absent").sopd_identify()


@pytest.mark.parametrize("contents", [b"", b"<!DOCTYPE html>", b"version https://git-lfs"])
def test_a_file_that_is_no_model_gets_one_message(tmp_path, capfd, contents):
    (tmp_path / "m").write_bytes(contents)
    with pytest.raises(sopd.SopdError, match=r"as an ONNX model|takes nothing"):
        read_model(tmp_path / "m")
    assert not capfd.readouterr().err
