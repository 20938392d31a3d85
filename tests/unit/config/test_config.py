import pytest

import sopd
from helpers import ROOT
from sopd.base.entry_points import installed
from sopd.config.keys import Config
from sopd.config.reading import load_config, parse_value


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8", **overrides):
        (tmp_path / "c.yaml").write_text(text, encoding)
        return load_config(tmp_path / "c.yaml", overrides)

    return load


def test_the_commented_config_shows_the_true_defaults():
    shown = load_config(ROOT / "config/sopd.yaml")
    defaults = dict(Config(detector="silero"))
    for key, point in installed("sopd.settings").items():
        defaults[key] = getattr(point.load()(), key)
    assert dict(shown) == {key: defaults[key] for key in dict(shown)}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_overrides_win_and_keep_the_rest(load, encoding):
    text = "window: {seconds: 3, hop: 2}\r\nrecognizer: hcna-fixed\r\n"
    config = load(text, encoding, **{"window.hop": 0.5, "recognizer.magnitude": 1})
    assert (config.window.seconds, config.window.hop) == (3, 0.5)
    assert (config.recognizer.name, config.recognizer.options) == ("hcna-fixed", {"magnitude": 1})


def test_paths_in_a_file_start_at_its_folder_and_others_do_not(load, tmp_path):
    text = "atlas: a.sopd\nrecognizer: mine.py"
    config = load(text)
    assert (config.atlas, config.recognizer.name) == (
        tmp_path / "a.sopd",
        str(tmp_path / "mine.py"),
    )
    assert str(load(text, atlas="b.sopd").atlas) == "b.sopd"
    with pytest.raises(sopd.SopdError, match=f"no weights at {tmp_path}/w.model"):
        sopd.embed(sopd.DEMO_AUDIO, config=load("embedder: {weights: w.model}"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("windw: {}", "did you mean 'window'"),
        ("window: {hops: 1}", "window: unknown key 'hops'; did you mean 'hop'"),
        ("window: {hop: 0}", "window.hop: Input should be greater"),
        ("window: {hop: .nan}", "window.hop"),
        ("atlas: a\natlas: b", "'atlas' is given twice"),
        ("recognizer: [a]", "recognizer: write a plugin's name"),
        ("- a", "key: value"),
        ("a: [", "not valid YAML"),
        ("atlas: !!python/name:os.getcwd", "not valid YAML"),
    ],
)
def test_a_mistake_is_named(load, text, cause):
    with pytest.raises(sopd.SopdError, match=cause):
        load(text)


@pytest.mark.parametrize("key", [*Config.model_fields, "network"])
def test_a_key_with_only_comments_under_it_keeps_its_default(load, key):
    config = load(f"{key}:\n  # hop: 2\n")
    assert config.model_dump(exclude={"network"}) == Config().model_dump()
    assert config.model_fields_set <= {"network"}


def test_a_value_that_is_commented_out_keeps_its_default_but_null_is_none(load):
    config = load("window:\n  seconds: 2\n  hop:  # 2\ndetector: null")
    assert (config.window.seconds, config.window.hop) == (2, Config().window.hop)
    assert config.detector is None


def multiplied(first, later):
    levels = [f"&a{n} " + later.format(", ".join([f"*a{n - 1}"] * 9)) for n in range(1, 12)]
    return f"[&a0 {first}, {', '.join(levels)}]"


@pytest.mark.parametrize(
    "value",
    [
        multiplied("[x]", "[{}]"),
        multiplied("{k: x}", "{{<<: [{}]}}"),
        f"[&a {'x' * 9999}, {'*a, ' * 99}]",
        "&a [*a]",
    ],
    ids=["lists", "merges", "text", "cycle"],
)
def test_aliases_that_multiply_are_refused_in_a_file_and_on_the_command_line(load, value):
    with pytest.raises(sopd.SopdError, match=r"c\.yaml: its aliases"):
        load(f"sinks: {value}")
    with pytest.raises(sopd.SopdError, match="--set sinks: its aliases"):
        parse_value(value, "--set sinks")


def test_ordinary_aliases_work(load):
    config = load("sinks: [&log {name: jsonl, path: a}, {<<: *log, path: b}]")
    assert [(sink.name, sink.options["path"]) for sink in config.sinks] == [
        ("jsonl", "a"),
        ("jsonl", "b"),
    ]


def test_endless_nesting_is_refused(load):
    with pytest.raises(sopd.SopdError, match="not valid YAML"):
        load("sinks: " + "[\n" * 600)


def test_an_option_is_kept_when_its_plugin_is_named_after_it():
    config = load_config(None, {"embedder.precision": "float32", "embedder": "campplus"})
    assert (config.embedder.name, config.embedder.options) == ("campplus", {"precision": "float32"})
    assert load_config(None, {"detector.name": "silero", "detector": None}).detector is None
