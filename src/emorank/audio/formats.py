"""Which of FFmpeg's demuxers may read a file, and with what options."""

from pathlib import Path

# FFmpeg picks a demuxer from the content, and some of them (HLS, concat) open the files or URLs that the content
# names. Only demuxers of self-contained files are allowed.
_DEMUXERS = (
    "wav,w64,flac,mp3,aac,mov,ogg,matroska,avi,asf,aiff,au,caf,amr,nistsphere,wv,ac3,eac3,flv,mpeg,mpegts,mpegvideo,"
    "ape,tta,tak,dts,loas,mxf,rm,voc,ircam,sox,qcp,dss,ilbc,oma,mpc,mpc8,shn"
)
_OPTIONS = {"protocol_whitelist": "file", "format_whitelist": _DEMUXERS}

# Telephone formats without a header, which only their suffix identifies: the demuxer, and any sample rate it needs.
_SIGNED_LINEAR_RATES = {"": 8000, "12": 12_000, "16": 16_000, "24": 24_000, "32": 32_000, "44": 44_100, "48": 48_000}
HEADERLESS_FORMATS: dict[str, tuple[str, int | None]] = {
    **dict.fromkeys((".ul", ".ulaw", ".mulaw", ".pcmu", ".g711u"), ("mulaw", 8000)),
    **dict.fromkeys((".al", ".alaw", ".pcma", ".g711a"), ("alaw", 8000)),
    **{f".sln{suffix}": ("s16le", rate) for suffix, rate in _SIGNED_LINEAR_RATES.items()},
    **dict.fromkeys((".g722", ".722"), ("g722", None)),
    **dict.fromkeys((".g723", ".g723_1", ".tco", ".rco"), ("g723_1", None)),
    ".gsm": ("gsm", 8000),
    ".g728": ("g728", None),
    ".g729": ("g729", None),
}
_HEADER_SIGNATURES = (b"RIFF", b".snd", b"OggS", b"fLaC", b"NIST", b"FORM")


def choose_demuxer(path: Path, signature: bytes) -> tuple[str | None, dict[str, str]]:
    """The demuxer's name, or None to let FFmpeg probe, and its options. `signature` is the file's first 12 bytes."""
    if (headerless := HEADERLESS_FORMATS.get(path.suffix.lower())) and not signature.startswith(_HEADER_SIGNATURES):
        name, sample_rate = headerless
        return name, {"protocol_whitelist": "file"} | ({"sample_rate": str(sample_rate)} if sample_rate else {})
    # FFmpeg tries every demuxer on a WAV's first 32 packets, in case they hide AC-3. That takes longer than scoring.
    return None, _OPTIONS | ({"max_probe_packets": "1"} if signature.endswith(b"WAVE") else {})
