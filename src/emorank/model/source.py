"""Finding a model by its name or folder."""

from dataclasses import dataclass, replace
from pathlib import Path

from emorank import hub
from emorank.errors import InputError
from emorank.model.stored import CONFIG_FILE, ENCODER_FOLDER, HEAD_FILE, StoredModel, read_model

BUILT_IN = Path(__file__).with_name("builtin")
# These names move on with each release. The versioned ones never change.
SIZES = {"fast": "anchored-v1-fast", "default": "anchored-v1", "accurate": "anchored-v1-accurate"}

_CHECKPOINT_FILES = ["config.json", hub.WEIGHTS_FILE]


@dataclass(frozen=True)
class Source:
    """`folder` is None for another tool's model on the hub."""

    name: str
    folder: Path | None

    @property
    def lasting_name(self) -> str:
        """What loads the same model later, and from any working folder."""
        return str(self.folder) if self.folder and Path(self.name).is_dir() and not self._is_built_in else self.name

    def read(self, precision: str | None) -> StoredModel:
        if self.folder and (self._is_ours or not (self.folder / _CHECKPOINT_FILES[0]).exists()):
            stored = read_model(self.folder)
            return replace(stored, encoder=replace(stored.encoder, precision=precision or stored.encoder.precision))
        from emorank.model.foreign import read_foreign

        return read_foreign(self.folder or self.name, precision or "int8")

    def own_files(self) -> dict[str, Path]:
        """What a copy of a trained model needs, by relative name. Any other needs only its name."""
        if not self.folder or self._is_built_in or not self._is_ours:
            return {}
        files = [self.folder / CONFIG_FILE, self.folder / HEAD_FILE, *self.folder.glob(f"{ENCODER_FOLDER}/*")]
        return {path.relative_to(self.folder).as_posix(): path for path in files}

    @property
    def _is_built_in(self) -> bool:
        return self.folder is not None and self.folder.parent == BUILT_IN

    @property
    def _is_ours(self) -> bool:
        return self.folder is not None and (self.folder / CONFIG_FILE).exists()


def find_model(name: str | None) -> Source:
    """A model's folder comes before a built-in model of the same name, and any other folder after it."""
    if name is None or not Path(name, CONFIG_FILE).exists():
        versioned = SIZES.get(name or "default", name or "")
        if versioned in (built_in := sorted(folder.name for folder in BUILT_IN.iterdir() if folder.is_dir())):
            return Source(versioned, BUILT_IN / versioned)
        if not (Path(versioned).is_dir() or hub.is_name(versioned)):
            raise InputError(f"There is no model folder {name}. Built-in models: {', '.join([*SIZES, *built_in])}.")
    name = str(name)
    if Path(name).is_dir():
        return Source(name, Path(name).resolve())
    if hub.cached(name, None, _CHECKPOINT_FILES):
        return Source(name, None)
    folder = hub.fetch(name, None, [CONFIG_FILE, HEAD_FILE])
    if not (folder / CONFIG_FILE).exists():
        return Source(name, None)
    if read_model(folder).encoder.revision is None:
        hub.fetch(name, folder.name, [f"{ENCODER_FOLDER}/{file}" for file in _CHECKPOINT_FILES])
    return Source(name, folder)
