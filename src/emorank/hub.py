"""Fetching files from the Hugging Face hub. Once they are in its cache, nothing touches the network."""

import errno
import re
from collections.abc import Sequence
from pathlib import Path

from emorank.errors import InputError
from emorank.progress import log

WEIGHTS_FILE = "model.safetensors"
_COMMIT = re.compile(r"[0-9a-f]{40}")
_PATIENCE_S = 15
_LONGEST_WAIT_S = 86_400  # the hub's HTTP client overflows on a timeout of over 24 days, which some set to mean none
_DISK_FAULTS = (errno.EACCES, errno.EROFS, errno.ENOSPC, errno.ENOTDIR)


def is_name(text: str) -> bool:
    """Whether some text has the form `owner/model`."""
    return re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", text) is not None


def fetch(name: str, revision: str | None, files: Sequence[str]) -> Path:
    """The cache's folder for one commit of a repository, with those of `files` that the commit has.

    The folder is named after the commit.
    """
    if not is_name(name):
        raise InputError(f"{name} is neither a folder nor a hub name such as openai/whisper-base.")
    import huggingface_hub as hub
    from huggingface_hub import constants, errors

    if folder := cached(name, revision, files):
        return folder
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT_S)
    try:
        if revision and _COMMIT.fullmatch(revision):  # the download would retry an absent hub for half a minute
            hub.model_info(name, revision=revision, timeout=_PATIENCE_S)
        log.info("Downloading %s from the Hugging Face hub; this happens once.", name)
        return Path(hub.snapshot_download(name, revision=revision, allow_patterns=list(files)))
    except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError, errors.HFValidationError) as error:
        raise InputError(
            f"{name} is not a folder here, and the hub has no such model or revision open to you. "
            "Check the spelling; a private or gated model needs HF_TOKEN."
        ) from error
    except Exception as error:  # the HTTP client's errors share no base with the hub's own
        if isinstance(error, OSError) and error.errno in _DISK_FAULTS:
            raise InputError(
                f"Cannot save {name} in {constants.HF_HUB_CACHE}: {error.strerror}. HF_HOME moves that cache."
            ) from error
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise InputError(
            f"Could not download {name}: the hub at {constants.ENDPOINT} is unreachable or refused "
            f"({cause}). Check the name, the network and HF_HUB_OFFLINE, or copy the Hugging Face cache "
            "from a machine that has the model."
        ) from error


def cached(name: str, revision: str | None, files: Sequence[str]) -> Path | None:
    """The same folder, if all of `files` are in it already."""
    from huggingface_hub import try_to_load_from_cache

    paths = [try_to_load_from_cache(name, file, revision=revision) for file in files]
    return Path(str(paths[0])).parents[files[0].count("/")] if all(isinstance(path, str) for path in paths) else None


def converted_revision(name: str) -> str | None:
    """The pull request in which the hub's own bot offers a repository's pickled weights as safetensors."""
    import huggingface_hub as hub

    try:
        offers = hub.get_repo_discussions(name, author="SFconvertbot", discussion_type="pull_request")
        return next((offer.git_reference for offer in offers), None)
    except Exception as error:  # as in `fetch`
        raise InputError(f"Could not ask the hub for a safetensors copy of {name}: {error}") from error
