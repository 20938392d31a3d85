"""Runs scenarios, and averages their scores."""

import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

import numpy as np

import sopd
from sopd.host import Host, Plugin
from sopd.pipeline import Engine, Pipeline
from sopd_plugins.sensors.estimate import Excerpt, estimate, local_exchange, needs_of, thresholded
from sopd_plugins.sensors.groupers.ucfl.plugin import Ucfl
from sopd_plugins.sensors.settings import SensorSettings
from sopd_plugins.sensors.simulation import scoring
from sopd_plugins.sensors.simulation.recognising import fused_gender
from sopd_plugins.sensors.simulation.scenes import Scene, generate_scene
from sopd_plugins.sensors.simulation.talkers import Talkers

THRESHOLDS = 0.0, 0.5, 0.8, 0.9
UTTERANCES, UTTERANCE_SECONDS = 4, 10
"""What the paper recognises gender from, however little a grouper needs."""
SCENARIOS_IN_A_ROOM = 20
_NOISE = 10 ** (-60 / 20)
"""Each microphone's own, against the loudest path from a talker."""


@dataclass(frozen=True)
class Setting:
    scene: Scene | None
    """None for generated rooms."""
    sources: int
    seed: int = 0
    clock_spread: float = 0
    """Seconds between the earliest node's clock and the latest's."""
    gain_spread: float = 0
    """Decibels between the quietest node and the loudest."""


@dataclass(frozen=True)
class Scenario:
    scene: Scene
    genders: list[str]
    heard: list[sopd.Floats]


@dataclass(frozen=True)
class Outcome:
    scene: Scene
    groups: list[sopd.Group]
    scores: dict[tuple[str, ...], float]


def simulate(
    host: Host, setting: Setting, talkers: Talkers, count: int
) -> tuple[dict[str, Any], Outcome]:
    """Return what `sopd network simulate --json` prints, and the first scenario's outcome."""
    grouper = host.plugin("grouper")
    # Every method is scored by the paper's gender recognizer, which `ucfl` holds.
    judge = grouper.instance if isinstance(grouper.instance, Ucfl) else Ucfl()
    seconds, threshold = (
        needs_of(grouper).seconds,
        host.config.settings(SensorSettings).network.threshold,
    )
    pipeline = Pipeline(Engine(host.config.model_copy(update={"people": None})))
    length = max(seconds, UTTERANCES * UTTERANCE_SECONDS)
    drawn = sopd.track(scenarios(setting, talkers, length, count), "Simulating", count)
    outcomes = [run(scenario, grouper, judge, pipeline, threshold) for scenario in drawn]
    about = {"method": grouper.name, "sources": setting.sources, "scenarios": count}
    return summarise(outcomes) | about | {"audio_seconds": seconds, "v": threshold}, outcomes[0]


def scenarios(setting: Setting, talkers: Talkers, seconds: float, count: int) -> Iterator[Scenario]:
    scene = setting.scene.with_sources(setting.sources) if setting.scene else None
    samples, slack = (
        round(seconds * sopd.SAMPLE_RATE),
        round(setting.clock_spread * sopd.SAMPLE_RATE),
    )
    for number in range(count):
        random = np.random.default_rng([setting.seed, number])
        if scene is None or not (setting.scene or number % SCENARIOS_IN_A_ROOM):
            scene = generate_scene(setting.sources, random)
        genders, talk = talkers.draw(setting.sources, samples + slack, random)
        delays = random.integers(slack + 1, size=len(scene.nodes))
        gains = 10 ** (random.uniform(-setting.gain_spread, 0, len(scene.nodes)) / 20)
        yield Scenario(scene, genders, _recorded(scene, talk, samples, delays, gains, random))


def _recorded(
    scene: Scene,
    talk: sopd.Floats,
    samples: int,
    delays: Any,
    gains: sopd.Floats,
    random: np.random.Generator,
) -> list[sopd.Floats]:
    scale = 0.05 / (np.linalg.norm(scene.responses, axis=2).max(initial=0) or 1)
    # Stretches of one long noise that start seconds apart are as good as independent.
    noise = (
        0.05 * _NOISE * random.standard_normal(samples + sopd.SAMPLE_RATE * len(delays), np.float32)
    )

    def record(node: int) -> sopd.Floats:
        sound = scene.heard_at(node, talk)[delays[node] :][:samples] * np.float32(scale)
        return (sound + noise[node * sopd.SAMPLE_RATE :][:samples]) * np.float32(gains[node])

    return list(sopd.on_cores(record, range(len(delays))))


def run(
    scenario: Scenario, grouper: Plugin, judge: Ucfl, pipeline: Pipeline, threshold: float
) -> Outcome:
    """Score one scenario. `judge` has the paper's gender recognizer, and `threshold` is v."""
    began = time.perf_counter()
    samples = round(needs_of(grouper).seconds * sopd.SAMPLE_RATE)
    excerpts = {str(i): Excerpt(grouper, heard[:samples]) for i, heard in enumerate(scenario.heard)}
    groups = estimate(grouper, list(excerpts), local_exchange(grouper, excerpts))
    scores: dict[tuple[str, ...], float] = {
        ("seconds",): time.perf_counter() - began,
        ("clusters",): len(groups),
    }
    if len(scenario.genders) > 1:
        scores |= _scores(scenario, groups, judge, pipeline, threshold)
    return Outcome(scenario.scene, [thresholded(threshold, group) for group in groups], scores)


def _scores(
    scenario: Scenario, groups: list[sopd.Group], judge: Ucfl, pipeline: Pipeline, threshold: float
) -> dict[tuple[str, ...], float]:
    def guess(heard: sopd.Floats) -> sopd.Floats:
        utterances = heard[: UTTERANCES * UTTERANCE_SECONDS * sopd.SAMPLE_RATE].reshape(
            UTTERANCES, -1
        )
        return judge.female_probability(utterances)

    scene, guesses = scenario.scene, np.array(list(sopd.on_cores(guess, scenario.heard)))
    is_female = np.equal(scenario.genders, "female")[scene.first_heard]
    # Finding no group counts as one of all the nodes, and never as a scenario less.
    groups = groups or [sopd.Group("0", {str(node): 1.0 for node in range(len(scene.nodes))})]
    weightings = {"none": [replace(g, membership=dict.fromkeys(g.membership, 1.0)) for g in groups]}
    weightings |= {
        f"{v:g}": [thresholded(v, g) for g in groups] for v in sorted({*THRESHOLDS, threshold})
    }
    scores: dict[tuple[str, ...], float] = {}
    for name, weighted in weightings.items():
        distances = scoring.source_distances(scene, weighted)
        nearest = scoring.nearest_clusters(distances)
        each = distances[np.arange(len(nearest)), nearest]
        scores["distance_by_v", name] = float(each.mean())
        choices = {
            "nearest": nearest,
            "confident": scoring.most_confident(weighted, guesses, len(nearest)),
        }
        for way, chosen in choices.items():
            verdicts = [scoring.verdict(weighted[i], is_female, guesses) for i in set(chosen)]
            # A source that is left with no cluster of its own is a miss.
            verdicts += [(g == "female", g != "female") for g in scenario.genders[len(verdicts) :]]
            for metric, value in scoring.accuracy_and_f1(verdicts).items():
                scores["gender", way, name, metric] = value
        if name == f"{threshold:g}":
            scores |= {("distance_by_source", str(i + 1)): value for i, value in enumerate(each)}
            scores["distance",] = float(each.mean())
            scores["gender_accuracy",] = scores["gender", "nearest", name, "accuracy"]
            scores["gender_f1",] = scores["gender", "nearest", name, "f1"]
            chosen_groups = [weighted[index] for index in set(nearest)]
            right = sum(
                fused_gender(group, scenario.heard, pipeline)
                == ("female" if scoring.is_truly_female(group, is_female) else "male")
                for group in chosen_groups
            )
            scores["pipeline_gender_accuracy",] = right / len(scenario.genders)
    return scores


def summarise(outcomes: list[Outcome]) -> dict[str, Any]:
    """Return the means over the scenarios. With fewer than two sources there are no distances."""
    values = defaultdict(list)
    for path, value in (item for outcome in outcomes for item in outcome.scores.items()):
        values[path].append(value)
    summary: dict[str, Any] = dict.fromkeys(
        ["distance", "clusters", "gender_accuracy", "gender_f1", "pipeline_gender_accuracy"]
    )
    for (*parents, key), each in values.items():
        branch = summary
        for parent in parents:
            branch = branch.setdefault(parent, {})
        branch[key] = fmean(each)
    return summary
