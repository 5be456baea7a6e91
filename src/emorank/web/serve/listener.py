"""The loaded model, and the way that an upload takes to it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from fastapi import HTTPException, Request

import emorank
from emorank.parallel import available_cores
from emorank.processes import Processes, WorkerDiedError
from emorank.web.serve.lane import Lane
from emorank.web.serve.limits import Limits
from emorank.web.serve.uploads import Upload, receive, scratch, uploads_in


class Listener:
    def __init__(self, model: emorank.Model, limits: Limits) -> None:
        self.model, self.limits = model, limits
        self.lane = Lane(model.jobs or available_cores(), limits.queue)
        helpers = self.lane.workers if model.encoder.portable and self.lane.workers > 1 else 0
        self._processes = Processes(model.with_jobs(1), helpers)  # they end when the server does

    async def hear[Result](
        self, request: Request, work: Callable[..., Result], count: int = 1, channels: bool = False
    ) -> Result:
        """Call `work(model, *uploads)`, once the request's `count` files have come and a core is free."""
        headers = request.headers
        with self.lane.place(), scratch(float(headers.get("content-length", "inf"))) as body:
            await receive(request, body, self.limits)
            job = partial(_hear, work, body.path, headers.get("content-type", ""), count, self.limits, channels)
            return await self.lane.run(request, partial(self._do, job))

    def _do[Result](self, job: Callable[[emorank.Model], Result]) -> Result:
        """A few requests share out the cores among them. Of a crowd, each gets one core, in another process."""
        share = self.lane.workers // max(self.lane.held, 1)
        here = partial(job, self.model.with_jobs(max(share, 1)))
        try:
            return here() if share else self._processes.call(job, here)
        except WorkerDiedError as error:
            raise HTTPException(422, f"Cannot score the upload: {error}.") from error


def _hear[Result](
    work: Callable[..., Result],
    body: Path,
    content_type: str,
    count: int,
    limits: Limits,
    channels: bool,
    model: emorank.Model,
) -> Result:
    return work(model, *uploads_in(body, content_type, count, limits, channels))


def score_of(model: emorank.Model, upload: Upload) -> emorank.Score:
    return model.score(upload.recording.samples, upload.recording.sample_rate)


def sure_score_of(model: emorank.Model, upload: Upload) -> emorank.Score:
    """For calls that can do nothing without one."""
    score = score_of(model, upload)
    if score.status != emorank.Status.OK:
        raise HTTPException(422, f"{upload.name or 'The upload'} has no score ({score.status}). Send some speech.")
    return score
