import shutil
import tempfile
from pathlib import Path

import pytest

from lab.lab import Lab
from lab.network import enter_private_network, run

_NOISE = ("TASK", "PLAY", "ok: ", "changed: ", "skipping: ", "Origin: ")


@pytest.fixture(scope="session")
def workplace(tmp_path_factory, worker_id):
    """A place in memory for this worker's labs, and one on disk for the shards that all workers copy."""
    enter_private_network()
    base = tmp_path_factory.getbasetemp()
    templates = (base if worker_id == "master" else base.parent) / "templates"
    templates.mkdir(exist_ok=True)
    labs = tempfile.mkdtemp(prefix="pgha-", dir="/var/tmp")
    run("mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", labs)
    yield Path(labs), templates
    run("umount", "--lazy", labs)
    Path(labs).rmdir()


@pytest.fixture
def lab(workplace):
    labs, templates = workplace
    lab = Lab(Path(tempfile.mkdtemp(dir=labs)), templates)
    yield lab
    lab.close()
    shutil.rmtree(lab.root)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.failed and (lab := item.funcargs.get("lab")):
        logs = [(finished.title[:60], finished.output, 40) for finished in lab.runs[-2:]]
        for title, text, count in logs + [(host.name, host.log(), 8) for host in (*lab.hosts, *lab.machines)]:
            lines = [line[:600] for line in text.splitlines() if line and not line.startswith(_NOISE)]
            report.sections.append((title, "\n".join(lines[-count:])))
    return report
