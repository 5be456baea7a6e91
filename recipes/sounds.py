"""Real speech, music and other sounds for training and testing the speech gate, beyond the emotional corpora.

They come from Debian 12's packages, all under licences that allow commercial use. No speaker or piece is in two
sets.
"""

import re
import shutil
import subprocess
import sys
import wave
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from emorank.audio.decode import SAMPLE_RATE, UnreadableAudio, decode_file
from emorank.audio.find import audio_under

FOLDER = Path("build/sounds")
PROMPTS = r"^(?!.*(beep|2tone|silence/|monkeys\.|confbridge-(join|leave)\.))"

# For each set and kind, the packages and a pattern for the files to take from each.
SOURCES = {
    "train": {
        "speech": {f"asterisk-core-sounds-{language}-wav": PROMPTS for language in ("en", "es", "fr")}
        | {"tuxpaint-stamps-default": "_desc", "klettres-data": "/klettres/[a-m]"},
        "music": dict.fromkeys(("wesnoth-1.16-music", "warzone2100-music", "lomiri-sounds"), "")
        | dict.fromkeys(("nexuiz-music", "ufoai-music", "planetblupi-music-ogg"), "")
        | {"xmoto-data": "/Musics/", "starfighter-data": "/music/"}
        | {"hyperrogue-music": "/music/", "colobot-common-sounds": "/music/", "scratch": "Music Loops/(?!Human)"},
        "effects": {
            "sonic-pi-samples": "^(?!.*(choir|burp|robot))",
            "oxygen-sounds": "",
            "colobot-common-sounds": "/sounds/",
            "scratch": "/(Animal|Effects|Electronic|Instruments|Percussion)/",
            "tuxpaint-stamps-default": "^(?!.*_desc).*/(animals|household|vehicles|hobbies)/",
        },
    },
    "dev": {
        "speech": {"asterisk-core-sounds-it-wav": PROMPTS, "klettres-data": "/klettres/[n-z]"},
        "music": dict.fromkeys(("singularity-music", "asc-music", "fretsonfire-songs-muldjord"), "")
        | {"hedgewars-data": "/Music/"},
        "effects": {"sound-theme-freedesktop": "^(?!.*audio-channel)"},
    },
    "test": {
        "speech": {"asterisk-core-sounds-ru-wav": PROMPTS, "ktuberling-data": ""},
        "music": dict.fromkeys(("asterisk-moh-opsound-wav", "drascula-music", "fretsonfire-songs-sectoid"), ""),
        "effects": {"minetest-data": "^(?!.*player_)"},
    },
}


def unpacked(package):
    """A package's folder. It is downloaded with apt-get, and unpacked without being installed."""
    if not (FOLDER / package).is_dir():
        FOLDER.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=FOLDER) as scratch:
            subprocess.run(["apt-get", "download", package], cwd=scratch, check=True, stdout=sys.stderr)
            subprocess.run(["dpkg-deb", "-x", next(Path(scratch).glob("*.deb")), f"{scratch}/files"], check=True)
            for bundle in list(Path(scratch).rglob("*.pk3")):  # some games keep their music in ZIP files
                shutil.unpack_archive(bundle, bundle.parent, "zip")
            Path(scratch, "files").rename(FOLDER / package)
    return FOLDER / package


def files(package, pattern):
    found = (Path(file) for file in audio_under(unpacked(package)) if re.search(pattern, file))
    return [path for path in found if not path.is_symlink()]


def paths(split, kind):
    return [path for package, pattern in SOURCES[split][kind].items() for path in files(package, pattern)]


def read(path, most_s=90):
    """The opening of a file at 16 kHz; nothing if it is unreadable."""
    blocks = [np.empty(0, np.float32)]
    try:
        for block in decode_file(path):
            blocks.append(block)
            if sum(map(len, blocks)) >= most_s * SAMPLE_RATE:
                break
    except UnreadableAudio:
        return blocks[0]
    return np.concatenate(blocks)[: most_s * SAMPLE_RATE]


def write_wav(path, samples, gain=None):
    """16-bit mono. With no gain, it peaks at half of full scale."""
    gain = gain or 0.5 / max(np.abs(samples).max(), 1e-9)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes(np.rint(np.clip(samples * gain, -1, 1) * 32_767).astype("<i2").tobytes())
