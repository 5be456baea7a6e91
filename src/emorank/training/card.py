"""The card that is saved with a model."""

from collections.abc import Iterator

from emorank.evaluation.result import Evaluation
from emorank.model.stored import StoredModel
from emorank.tables import Table, figure, markdown_text

LIMITS = (
    "Scores estimate how listeners would rate a voice, not what the speaker feels, and are least reliable on "
    "speech unlike the training data. The EU AI Act prohibits inferring emotion at work and in education, "
    "outside medical or safety uses."
)


def selection_table(model: StoredModel) -> Table:
    """What was chosen on the development set, and what it measured there."""
    rows = [
        [
            name,
            *(f"{chosen[key]:g}" for key in ("alpha", "epoch", "ridge")),
            figure(chosen["ccc"]),
            figure(chosen["tau"]),
        ]
        for name, chosen in model.record["dev"].items()
    ]
    return Table("Chosen on the development set", ["attribute", "α", "epoch", "ridge share", "CCC", "tau"], rows)


def _describe_extensions(model: StoredModel) -> Iterator[list[str]]:
    record = model.record
    if record["augmented_copies"]:
        yield ["Augmentation", f"{record['augmented_copies']} copies of each clip"]
    if record["neutral_turns"]:
        yield ["Neutral speech", f"{record['neutral_turns']:,} unrated turns"]
    if model.emotions:
        recall = figure(record["dev_emotion_recall"])
        yield ["Named emotions", f"{', '.join(model.emotions)}; unweighted recall {recall} on the development set"]


def model_card(name: str, model: StoredModel, results: dict[str, Evaluation], opening: str) -> str:
    record, encoder = model.record, model.encoder
    scale = f"from {model.scale.low:g} to {model.scale.high:g}" if model.scale else "as percentiles"
    source = f"{encoder.source} at {encoder.revision}" if encoder.revision else "the folder encoder/"
    source += f", with the adapter {encoder.adapter}" if encoder.adapter else ""
    tuned = f", fine-tuned for {record['finetune_epochs']} epochs" if record["finetune_epochs"] else ""
    refit = ", then refitted on both" if record["refitted"] else ""
    facts = [
        ["Ratings", f"{record['ratings']}. {record['note']}".strip()],
        ["Clips", f"{record['clips']['train']:,} for training and {record['clips']['dev']:,} for selection{refit}"],
        ["Encoder", f"{source}; up to block {encoder.layers}, {encoder.precision}{tuned}"],
        ["Recipe", f"{record['recipe']}; rule {record['rule']}; priority {record['priority']}; seed {record['seed']}"],
        *([label, record[key]] for label, key in (("Started from", "base"), ("Licence", "licence")) if key in record),
        *_describe_extensions(model),
        ["Fingerprint", model.fingerprint],
    ]
    parts = [
        f"# {markdown_text(name)}",
        markdown_text(f"An emorank model that scores speech for {', '.join(model.attributes)}, {scale}."),
        opening,
        "## Training",
        Table("", ["Part", "Value"], facts).markdown(),
        selection_table(model).markdown(),
    ]
    for test_set, result in results.items():
        parts += [f"## Results: {test_set}", *(table.markdown() for table in result.tables())]
        parts.append("\n".join(f"- {markdown_text(remark)}" for remark in result.remarks()))
    return "\n\n".join(part.strip() for part in [*parts, "## Limits", LIMITS] if part) + "\n"
