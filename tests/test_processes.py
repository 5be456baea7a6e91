import os
import subprocess
import sys
import time
from functools import partial
from operator import truediv

import pytest

import emorank
from emorank.processes import Processes, WorkerDiedError
from emorank.progress import log
from emorank.spread import sizes_of, spread
from tests.support import ROOT, sentence, write_audio

pytestmark = pytest.mark.skipif(os.name != "posix", reason="helper processes need POSIX")


def here():
    return "here"


def where(item, encoders, advance):
    time.sleep(0.02)
    return os.getpid()


def test_results_errors_and_messages_come_back(caplog):
    with Processes(0, 1) as others:
        assert others.call(str, here) == "0"
        with pytest.raises(ZeroDivisionError):
            others.call(partial(truediv, 1), here)
        others.call(partial(log.warning, "it holds %s"), here)
    assert caplog.messages == ["it holds 0"]


def report_failure(item, reason):
    return reason


def fail_by_item(item, encoders, advance):
    time.sleep(0.02)
    if item == "raise":
        raise ValueError("no array type")
    return os._exit(7) if isinstance(item, int) and item != os.getpid() else "done"


def test_an_exception_or_a_dead_worker_fails_only_its_own_item(helpers):
    """An item that is our process id kills any other process."""
    items = ["raise", *[os.getpid()] * 40, "raise", "last"]
    results = list(spread(fail_by_item, items, [5] * len(items), 2, True, report_failure))
    assert results[0] == results[-2] == "scoring it raised ValueError: no array type" and results[-1] == "done"
    assert set(results[1:-2]) == {"done", "the worker process died while scoring it (exit code 7)"}


def test_work_that_kills_its_process_is_not_run_again_and_the_process_is_replaced():
    with Processes(3, 1) as others:
        with pytest.raises(WorkerDiedError, match="exit code 3"):
            others.call(os._exit, here)
        assert others.call(str, here) == "3"


def test_work_is_done_here_if_a_process_cannot_start(monkeypatch, caplog):
    with Processes(3, 1) as others:
        monkeypatch.setattr(sys, "executable", "/none/such")
        assert others.call(str, here) == others.call(str, here) == "here"
    assert len(caplog.messages) == 1


def test_large_and_unknown_recordings_stay_here_and_the_rest_count_as_progress(helpers):
    sizes, counted = [*[5] * 40, 1000, 0, *[5] * 6], []
    done_by = list(spread(where, sizes, sizes, 2, True, report_failure, counted.append))
    assert set(done_by) == {os.getpid(), helpers[0].pid} and done_by[40] == done_by[41] == done_by[-1] == os.getpid()
    assert counted == [5] * done_by.count(helpers[0].pid) and helpers[0].poll() is not None
    assert set(spread(where, sizes[:6], sizes[:6], 2, False, report_failure)) == {os.getpid()}


def test_only_plain_files_that_others_can_open_have_a_size(tmp_path):
    (file := tmp_path / "a.wav").write_text("four")
    with file.open() as opened:
        assert sizes_of([file, tmp_path, tmp_path / "none", f"/dev/fd/{opened.fileno()}"]) == [4, 0, 0, 0]


def test_scores_timelines_and_archives_are_the_same_from_helpers(tmp_path, helpers):
    for number in range(16):
        write_audio(tmp_path / "audio" / f"{number}.wav", sentence(number % 4)[number * 99 :])
    (tmp_path / "audio" / "3.wav").write_text("broken")

    def results(jobs):
        model, archive = emorank.load(jobs=jobs), tmp_path / f"archive{jobs}"
        emorank.index([tmp_path / "audio"], archive, emorank.IndexOptions(model))
        hits = list(emorank.open_archive(archive).search(by="arousal", top=99))
        return list(model.score_files(tmp_path / "audio")), list(model.timelines(tmp_path / "audio")), hits

    assert results(1) == results(2) and len(helpers) == 3


def test_a_script_is_not_run_again_and_its_helpers_end_with_it(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import time\nfrom emorank.processes import Processes\nothers = Processes(600, 1)\nothers.call(str, int)\n"
        "print('ready', flush=True)\nothers.call(time.sleep, int)"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, script], cwd=ROOT, **pipes) as process:
        assert process.stdout.readline() == "ready\n"
        time.sleep(0.2)
        process.kill()
        assert process.communicate(timeout=60) == ("", "")  # the helper holds stderr open for as long as it lives
