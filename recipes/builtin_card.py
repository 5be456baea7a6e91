"""A built-in model's card, with the figures that its recipe measured."""

import csv
from pathlib import Path

import numpy as np
from scipy.special import expit

from emorank.evaluation.metrics import ccc, tau
from emorank.model.source import SIZES
from emorank.tables import Table
from emorank.training.card import LIMITS
from recipes import measures
from recipes.corpora import EMOTIONS
from recipes.measures import BASIC_EMOTIONS, by_attribute, format_triple

_TITLES = {"crema-d": "CREMA-D", "emodb": "EmoDB", "bangla-ser": "BanglaSER", "ravdess": "RAVDESS", "nemo": "nEMO"}
_MIN_GROUP_ACTORS, _SHORT_TURN_S = 5, 0.8
_ADAPTER = (
    " So is the adapter `acted-v3`, a low-rank change to the encoder that was trained on CREMA-D and EmoDB; their rows "
    "below are measured without it."
)
_PROMPTS = (
    "| Asterisk's core sounds, from Debian: telephone prompts in English and Spanish (Allison Smith), "
    "French (June Wallack) and Italian (Carlo Flora) "
    "| Training, as feature shifts | None | CC BY-SA 3.0; the Italian ones, CC BY 3.0 |\n"
)


def format_card(size_name, size, model, dataset, results, previous_scores):
    """`results` has a `HeldOutResult` for each corpus."""

    def tabulate(get_cells):
        rows = {_TITLES[corpus]: get_cells(result) for corpus, result in results.items()}
        return Table(
            "", ["Held out", *rows["EmoDB"]], [[title, *cells.values()] for title, cells in rows.items()]
        ).markdown()

    encoder, template = model.encoder, Path(__file__).with_suffix(".md").read_text(encoding="utf-8")
    call_results = {"Development": results["bangla-ser"], "Test": results["ravdess"]}
    call_rows = {title: _describe_calls(result) for title, result in call_results.items()}
    return template.format(
        name=SIZES[size_name],
        size=size_name,
        encoder=f"`{encoder.source}` at {encoder.revision}, up to block {encoder.layers}, in int8",
        adapter=_ADAPTER if encoder.adapter else "",
        crema_count=f"{results['crema-d'].clips.sum():,}",
        prompts=_PROMPTS if size.with_prompts else "",
        fingerprint=model.fingerprint,
        order=tabulate(lambda result: _describe_order(result, dataset, previous_scores)),
        scale=tabulate(lambda result: _describe_scale(result, dataset)),
        calls=Table("", ["Speakers", *call_rows["Test"]], [[k, *v.values()] for k, v in call_rows.items()]).markdown(),
        telephone=tabulate(lambda result: _describe_telephone(result, dataset)),
        probabilities=tabulate(lambda result: _describe_probabilities(result, dataset, model.head)),
        reach=format_triple(model.head.tensors["errors"][:, 1], ".1f"),
        gaps=_tabulate_gaps(results["crema-d"], dataset).markdown(),
        limits=LIMITS,
    )


def _describe_order(result, dataset, previous_scores):
    labels, previous = dataset.labels[result.clips], previous_scores[result.clips]
    reference_labels = dataset.get_column("reference_label")[result.clips]

    def format_tau(scores, expected):
        return format_triple(by_attribute(tau, scores, expected), ".3f") if np.isfinite(scores).any() else "Trained on"

    return {
        "tau": format_tau(result.scores, labels),
        "acted-v4's": format_tau(previous, labels),
        "tau, earlier labels": format_tau(result.scores, reference_labels),
        "acted-v4's, earlier labels": format_tau(previous, reference_labels),
    }


def _describe_scale(result, dataset):
    means = {name: result.scores[dataset.acted[result.clips] == name].mean(axis=0) for name in BASIC_EMOTIONS}
    happy, neutral, sad, angry = (mean[1] for mean in means.values())
    return {
        "CCC": format_triple(by_attribute(ccc, result.scores, dataset.labels[result.clips])),
        **{name.capitalize(): format_triple(mean, ".1f") for name, mean in means.items()},
        "Valence in that order": "yes" if happy > neutral > max(sad, angry) else "no",
        "r of arousal and dominance": f"{np.corrcoef(result.scores.T)[0, 2]:.2f}",
    }


def _describe_calls(result):
    scores, is_short = result.call_scores, result.call_speech_s < _SHORT_TURN_S
    most_negative = np.argsort(scores[:, 1])[: len(scores) // 20]
    return {
        "Turns": str(len(scores)),
        "Mean": format_triple(scores.mean(axis=0), ".1f"),
        "Deviation": format_triple(scores.std(axis=0)),
        "Over 5 in arousal or under 3 in valence": f"{measures.compute_alarm_share(scores):.1%}",
        "Named neutral": f"{(result.call_logits.argmax(axis=1) == EMOTIONS.index('neutral')).mean():.0%}",
        f"Under {_SHORT_TURN_S} s": f"{is_short.mean():.0%}",
        "The same, of the most negative 5%": f"{is_short[most_negative].mean():.0%}",
    }


def _describe_telephone(result, dataset):
    scores, calls = result.telephone_scores, result.call_scores
    angry = scores[dataset.acted[result.telephone_clips] == "angry"]
    return {
        "Strongly aroused clips": str(len(scores)),
        "Higher in arousal": f"{measures.compute_outrank_probability(scores[:, 0], calls[:, 0]):.3f}",
        "Angry ones": str(len(angry)),
        "Lower in valence": f"{measures.compute_outrank_probability(-angry[:, 1], -calls[:, 1]):.3f}",
    }


def _describe_probabilities(result, dataset, head):
    acted, labels, errors = dataset.acted[result.clips], dataset.labels[result.clips], []
    for sigma, scores, expected in zip(head.tensors["sigma"], result.scores.T, labels.T, strict=True):
        leads = measures.sample_leads(scores, expected, np.random.default_rng(0))
        errors.append(measures.compute_calibration_error(expit(sigma * np.abs(leads)), leads > 0))
    return {
        "Recall, choosing among four": f"{measures.compute_basic_recall(result.logits, acted, BASIC_EMOTIONS):.2f}",
        "Among all eight": f"{measures.compute_basic_recall(result.logits, acted, EMOTIONS):.2f}",
        "Calibration error of emotions": f"{measures.compute_emotion_calibration_error(result.logits, acted):.2f}",
        "Of compare": format_triple(errors),
        "Coverage of 90% intervals": format_triple(
            (np.abs(result.scores - labels) <= head.tensors["errors"][:, 1]).mean(0)
        ),
    }


def _tabulate_gaps(result, dataset):
    scores, labels, speakers = result.scores, dataset.labels[result.clips], dataset.get_column("speaker")[result.clips]
    with (dataset.directory / "crema-d" / "VideoDemographics.csv").open(newline="") as file:
        actors = [actor for actor in csv.DictReader(file) if actor["ActorID"] in speakers]
    for actor in actors:
        actor["Age"] = ("Under 30", "30 to 49", "50 and over")[np.digitize(int(actor["Age"]), [30, 50])]
    rows = []
    for column in ("Sex", "Age", "Race"):
        for group in sorted({actor[column] for actor in actors}):
            members = [actor["ActorID"] for actor in actors if actor[column] == group]
            if len(members) >= _MIN_GROUP_ACTORS:
                clips = np.isin(speakers, members)
                bias = (scores - labels)[clips].mean(axis=0) - (scores - labels).mean(axis=0)
                taus = by_attribute(tau, scores[clips], labels[clips])
                rows.append([group, str(len(members)), format_triple(taus), format_triple(bias, "+.2f")])
    return Table("", ["Group", "Actors", "tau", "Bias"], rows)
