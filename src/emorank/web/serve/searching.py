"""The calls on an archive: search, its map, a hit's audio, and clips."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, HTTPException, Path, Query, Request, Response
from fastapi.responses import JSONResponse

import emorank
from emorank.web.serve.asking import AskedClips, AskedTable, Mapped
from emorank.web.serve.bundle import zipped_clips
from emorank.web.serve.lane import Lane
from emorank.web.serve.limits import MOST_CLIP_S, MOST_CLIPS, MOST_HITS
from emorank.web.serve.listener import Listener, sure_score_of
from emorank.web.serve.schemas import Schemas, described
from emorank.web.serve.tabular import as_csv, as_records

_WORKERS = 3  # searches take turns, each on every core, and audio is cut meanwhile
_Seconds = Annotated[float, Query(ge=0, lt=1e7, description="From the start of the recording.")]


def searching_routes(archive: emorank.Archive, listener: Listener, schemas: Schemas) -> APIRouter:
    routes, lane, first = APIRouter(tags=["Archive"]), Lane(_WORKERS, listener.limits.queue), archive.attributes[0]

    async def queued(request: Request, work: Callable[[], Response]) -> Response:
        with lane.place():
            return await lane.run(request, work)

    @routes.get("/archive", **described("Describe the archive", "", schemas.archive))
    async def describe(request: Request) -> Response:
        """What it holds as of its latest commit, without the files that are missing."""
        return await queued(request, lambda: JSONResponse({**archive.size._asdict(), "metadata": archive.metadata}))

    example = f"-G -d by={first} -d top=5 --data-urlencode 'where=duration_s>=2'"

    @routes.get("/search", **described("Search", example, schemas.hits, ["text/csv"]))
    async def search(request: Request, asked: Annotated[AskedTable, Query()]) -> Response:
        """The turns that are highest, lowest, nearest or evenly spread. The options are those of `emorank search`."""
        return await queued(request, lambda: _table(archive, asked))

    about = described("Search by example", "-F file=@example.mp3", schemas.hits, ["text/csv"], ["file"])

    @routes.post("/search", **about)
    async def search_like(request: Request, asked: Annotated[AskedTable, Query()]) -> Response:
        """The turns whose scores are nearest to a recording's. It does not match the voice or the words."""
        example = await listener.hear(request, sure_score_of)
        like = {attribute: value or 0.0 for attribute, value in example.values.items()}
        return await queued(request, lambda: _table(archive, asked, like))

    @routes.get("/map", **described("Count turns on a grid", f"-G -d x={first} -d steps=12", schemas.grid))
    async def grid(request: Request, asked: Annotated[Mapped, Query()]) -> Response:
        """How many turns lie in each cell of a grid over one or two attributes."""
        return await queued(request, lambda: _grid(archive, asked))

    about = described("Hear a hit", "-G -d start_s=1.5 -d end_s=4 -o hit.wav", None, ["audio/wav"])

    @routes.get("/audio/{recording}", **about)
    async def audio(
        request: Request,
        recording: Annotated[str, Path(pattern="^[0-9a-f]{16}$", description="As in a hit's `audio_url`.")],
        start_s: _Seconds,
        end_s: _Seconds,
        channel: Annotated[int | None, Query(ge=1, description="Counted from 1. By default, all of them.")] = None,
    ) -> Response:
        """Up to a minute of a recording in the archive. Each hit gives this address as its `audio_url`."""
        return await queued(request, lambda: _audio(archive, recording, start_s, end_s, channel))

    @routes.get("/clips", **described("Export clips", f"-G -d by={first} -o clips.zip", None, ["application/zip"]))
    async def clips(request: Request, asked: Annotated[AskedClips, Query()]) -> Response:
        """A search's hits as WAV files with `manifest.csv`. `left-out.txt` lists any recordings that failed, and
        the header `Emorank-Left-Out` counts them."""
        return await queued(request, lambda: zipped_clips(archive, archive.search(asked.query(MOST_CLIPS))))

    return routes


def _table(archive: emorank.Archive, asked: AskedTable, like: Mapping[str, float] | None = None) -> Response:
    query = asked.query(MOST_HITS, like)
    hits = archive.search(query)
    extra = archive.extra_columns(hits, query)
    if asked.format == "csv":
        return as_csv(hits, archive.attributes, extra)
    records = zip(as_records(hits, archive.attributes, extra), _audio_urls(archive, hits), strict=True)
    return JSONResponse({"hits": [record | {"audio_url": url} for record, url in records]})


def _audio_urls(archive: emorank.Archive, hits: Sequence[emorank.Segment]) -> list[str]:
    """They give the hash of the recording, so that no request needs to name a file."""
    recordings = {entry.file: entry.recording for entry in archive.files([str(hit.file) for hit in hits])}

    def url(hit: emorank.Segment) -> str:
        stretch: dict[str, Any] = {"start_s": hit.start_s, "end_s": hit.end_s}
        key = recordings.get(str(hit.file), 0).to_bytes(8, signed=True).hex()
        return f"api/audio/{key}?{urlencode(stretch | ({'channel': hit.channel} if hit.channel else {}))}"

    return list(map(url, hits))


def _audio(archive: emorank.Archive, key: str, start_s: float, end_s: float, channel: int | None) -> Response:
    if end_s - start_s > MOST_CLIP_S:
        raise emorank.UsageError(f"Ask for {MOST_CLIP_S} s or less at a time.")
    try:
        clip = archive.clip(int.from_bytes(bytes.fromhex(key), signed=True), start_s, end_s, channel)
    except emorank.UnreadableAudio as error:
        raise HTTPException(404, f"Cannot play this recording: {error}.") from error
    return Response(clip, media_type="audio/wav")


def _grid(archive: emorank.Archive, asked: Mapped) -> Response:
    counts = archive.density([asked.y, asked.x] if asked.y else [asked.x], asked.steps, asked.where)
    return JSONResponse({"segments": int(counts.sum()), "counts": counts.reshape(-1, asked.steps).tolist()})
