"""A real Ray cluster and an S3-compatible server, both on loopback."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import emorank
from benchmarks.ray_cluster import ray_cluster
from emorank import IndexOptions, InputError, UsageError
from tests.archive.support import as_rows, collection, live_rows, recording


@pytest.fixture(scope="module")
def store():
    import boto3
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    settings = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}", "NO_PROXY": "127.0.0.1"}
    settings |= {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_EC2_METADATA_DISABLED": "true"}
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (settings | dict.fromkeys(("AWS_REGION", "AWS_DEFAULT_REGION"), "us-east-1")).items():
            patch.setenv(name, value)
        client = boto3.client("s3")
        client.create_bucket(Bucket="voices")
        yield client
    server.stop()


@pytest.fixture(scope="module")
def cluster(store, builtin):
    """Its workers inherit the store's settings. The driver stays connected, as a program of the user's might."""
    builtin.encoder  # noqa: B018
    with ray_cluster(num_cpus=2, object_store_memory=100 << 20) as address:
        assert address.startswith("127.0.0.1:")
        yield address


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    folder = tmp_path_factory.mktemp("local")
    (collection(folder / "audio", 24) / "junk.wav").write_bytes(b"junk" * 99)
    return folder / "audio", emorank.index(folder / "audio", folder / "archive"), live_rows(folder / "archive")


def upload(store, folder, prefix):
    for path in folder.iterdir():
        store.upload_file(str(path), "voices", f"{prefix}/{path.name}")


def renamed(rows):
    return [(file.rpartition("/")[2], *rest) for file, *rest in rows]


def test_ray_gives_the_local_rows_though_a_worker_is_killed(cluster, local, tmp_path, monkeypatch):
    from ray._private.state import actors

    (audio, done, rows), killed = local, []

    def kill_once(_):
        if not killed:
            alive = [actor for actor in actors().values() if actor["State"] == "ALIVE"]
            killed.extend(actor["Pid"] for actor in alive if "Worker" in actor["ActorClassName"])
            for pid in killed:
                os.kill(pid, signal.SIGKILL)

    from emorank.archive import cluster as module

    real = module.work_on_cluster
    monkeypatch.setattr(module, "work_on_cluster", lambda *given: real(*given[:-1], kill_once))
    monkeypatch.setattr(module, "_TASK_FILES", 1)
    assert emorank.index(audio, tmp_path / "a", IndexOptions(ray=cluster, jobs=1)) == done
    assert killed and live_rows(tmp_path / "a") == rows
    assert any(actor["NumRestarts"] for actor in actors().values())


def test_ray_reads_and_writes_an_object_store(cluster, store, local, cli, tmp_path):
    audio, _, rows = local
    upload(store, audio, "calls")
    code, out, err = cli("index", "s3://voices/calls", "--archive", "s3://voices/archive", "--ray", cluster)
    assert code == 1 and "25 scored" in out and "s3://voices/calls/junk.wav: it is damaged" in err
    assert renamed(as_rows(emorank.open_archive("s3://voices/archive").search(top=None))) == renamed(rows)
    assert cli("search", "s3://voices/archive", "--by", "arousal", "--top", 2, "--export", tmp_path / "hits")[0] == 0
    assert len(list((tmp_path / "hits").glob("*.wav"))) == 2


def test_an_object_store_is_indexed_incrementally_without_ray(store, tmp_path, monkeypatch):
    upload(store, collection(tmp_path / "audio", 3), "few")
    assert emorank.index("s3://voices/few", "s3://voices/small").scored == 3
    store.delete_object(Bucket="voices", Key="few/r00.wav")
    store.upload_file(str(recording(tmp_path / "new.wav", 77)), "voices", "few/new =é.wav")
    monkeypatch.setenv("EMORANK_CACHE", str(tmp_path / "another machine"))
    done = emorank.index("s3://voices/few/", "s3://voices/small/", IndexOptions(prune=True))
    assert (done.scored, done.unchanged, done.pruned, done.segments) == (1, 2, 1, 6)
    with pytest.raises(UsageError, match="no credentials"):
        emorank.index(tmp_path / "audio", "s3://key:secret@voices/small")


def test_an_object_store_has_one_writer_and_outlives_a_dead_one(store, tmp_path, monkeypatch):
    from emorank.archive.bucket import Bucket

    audio, stalled = collection(tmp_path / "audio", 1), Bucket("s3://voices/shared")
    with stalled.locked():
        with ThreadPoolExecutor(1) as pool, pytest.raises(InputError, match="Another index is writing"):
            pool.submit(emorank.index, audio, "s3://voices/shared").result()
        monkeypatch.setattr("emorank.archive.bucket.LEASE_S", 1)  # its holder renews only after 15 s
        time.sleep(2)
        assert emorank.index(audio, "s3://voices/shared").scored == 1
        with pytest.raises(InputError, match="taken over"), stalled.writing("files.parquet") as scratch:
            scratch.write_bytes(b"stale")
    assert len(emorank.open_archive("s3://voices/shared").search()) == 2
