import os
import pickle

import pytest
import torch
import torchaudio

import sopd
from sopd_plugins.embedders.resnetse34l import checkpoints
from sopd_plugins.embedders.resnetse34l.network import ResNetSE34L


@pytest.fixture
def state():
    """Random weights in the layout of the authors' file."""
    torch.manual_seed(0)
    tensors = {f"__S__.{key}": value for key, value in ResNetSE34L().trunk.state_dict().items()}
    return tensors | {"__L__.w": torch.tensor(10.0)}


def test_the_network_has_the_published_number_of_parameters():
    assert sum(parameter.numel() for parameter in ResNetSE34L().parameters()) == 1_437_078


def test_the_default_front_end_equals_torchaudios(speech):
    waveform = torch.from_numpy(speech[None, :64_000])
    mel = torchaudio.transforms.MelSpectrogram(
        16_000, 512, 400, 160, n_mels=40, window_fn=torch.hamming_window
    )
    expected = torch.nn.functional.instance_norm(torch.log(mel(waveform) + 1e-6))
    torch.testing.assert_close(ResNetSE34L().front_end(waveform), expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize(
    ("nest", "prefix"), [(None, ""), ("model", "module."), ("model_state_dict", "")]
)
def test_each_layout_of_the_authors_trainer_loads(state, tmp_path, nest, prefix):
    tensors = {prefix + key: value for key, value in state.items()}
    torch.save({nest: tensors, "epoch": 3} if nest else tensors, tmp_path / "w.model")
    assert torch.equal(checkpoints.load(tmp_path / "w.model").trunk.fc.bias, state["__S__.fc.bias"])


def test_the_format_of_torch_before_1_6_loads_and_is_refused_when_cut_short(state, tmp_path):
    state["__S__.fc.weight"] = torch.nn.Parameter(torch.randn(130, 512)[2:].T)  # A view.
    torch.save(state, path := tmp_path / "w.model", _use_new_zipfile_serialization=False)
    for key, tensor in checkpoints.load(path).trunk.named_parameters():
        assert torch.equal(tensor, state[f"__S__.{key}"])
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(sopd.SopdError, match="cut short"):
        checkpoints.load(path)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda state: state.pop("__S__.fc.bias"), "lacks fc.bias"),
        (lambda state: state.update({"__S__.extra": torch.ones(1)}), "also has extra"),
        (
            lambda state: state.update({"__S__.fc.bias": torch.ones(3)}),
            "fc.bias must have the shape",
        ),
        (lambda state: state["__S__.fc.bias"].fill_(torch.nan), "NaN"),
    ],
)
def test_loading_is_strict(state, tmp_path, change, cause):
    change(state)
    torch.save(state, tmp_path / "w.model")
    with pytest.raises(sopd.SopdError, match=cause):
        checkpoints.load(tmp_path / "w.model")


def test_a_file_that_is_not_weights_is_named_for_what_it_is(state, tmp_path):
    path = tmp_path / "w.model"
    torch.save(state, path)
    for data, cause in [
        (path.read_bytes()[:100_000], "cut short"),
        (b"", "cut short"),
        (b"\n<!DOCTYPE html><html>", "HTML page"),
        (b"version https://git-lfs.github.com/spec/v1\n", "LFS pointer"),
    ]:
        path.write_bytes(data)
        with pytest.raises(sopd.SopdError, match=cause):
            checkpoints.load(path)


def test_code_in_a_checkpoint_is_never_run(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "w.model").write_bytes(pickle.dumps(MakesAFolder(), protocol=2))
    with pytest.raises(sopd.SopdError, match="more than tensors"):
        checkpoints.load(tmp_path / "w.model")
    assert not (tmp_path / "ran").exists()
