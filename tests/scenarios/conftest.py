import shutil
import tempfile
from pathlib import Path

import pytest

from lab.lab import Lab
from lab.network import enter_private_network, run


@pytest.fixture(scope="session")
def workplace(tmp_path_factory, worker_id):
    """A place in memory for this worker's labs, and one on disk for the shards that all workers copy."""
    enter_private_network()
    base = tmp_path_factory.getbasetemp()
    templates = (base if worker_id == "master" else base.parent) / "templates"
    templates.mkdir(exist_ok=True)
    labs = tempfile.mkdtemp(prefix="pgha-")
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
        for finished in lab.runs[-4:]:
            lines = [
                line[:900] for line in finished.output.splitlines() if line and not line.startswith(("TASK", "ok: "))
            ]
            report.sections.append((finished.title[:60], "\n".join(lines[-50:])))
        report.sections += [(host.name, "\n".join(host.log().splitlines()[-15:])) for host in lab.hosts]
    return report
