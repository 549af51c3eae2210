"""The package as a user gets it: built, installed away from the checkout, and read-only."""

import os
import re
import shutil
import stat
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import pytest

from dlkit.teach.folder import lesson_files

ROOT = Path(__file__).parents[1]
# Dependencies and the build back end come from the running environment, so nothing is downloaded.
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir", "--quiet"]
# Root ignores permissions, so where it can, it gives that power up.
POWERLESS = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
IS_ROOT = os.name == "posix" and os.geteuid() == 0
AS_USER = POWERLESS if IS_ROOT and shutil.which("setpriv") else []

pytestmark = pytest.mark.slow


def pip(*words):
    subprocess.run([sys.executable, "-m", "pip", *words, *OFFLINE], check=True)


def contents(site):
    files = (path for path in (site / "dlkit").rglob("*") if path.is_file())
    return {path.relative_to(site).as_posix() for path in files}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("instalación de dlkit")
    pip("wheel", ROOT, "--wheel-dir", folder)
    pip("install", *folder.glob("*.whl"), "--no-compile", "--target", folder / "site")
    paths = [folder / "site", *(folder / "site").rglob("*")]
    for path in paths:
        path.chmod(0o555)
    yield folder / "site"
    for path in paths:
        path.chmod(0o755)


@pytest.fixture
def user(site, tmp_path):
    """The installed command, and options that run it in an empty home folder."""
    names = ["HOME", "USERPROFILE", "LOCALAPPDATA", "XDG_CACHE_HOME"]
    environment = os.environ | dict.fromkeys(names, str(tmp_path)) | {"PYTHONPATH": str(site)}
    environment.pop("NUMBA_CACHE_DIR", None)
    command = [*AS_USER, shutil.which("dlkit", path=site / "bin")]
    return command, {"env": environment, "cwd": tmp_path}


def test_export_and_reproduce_work_and_compile_only_once(site, user, tmp_path):
    (command, options), before = user, contents(site)
    subprocess.run([*command, "export", "mine"], check=True, **options)
    assert sorted(p.stem for p in (tmp_path / "mine").iterdir()) == [p.stem for p in lesson_files()]

    first, second = (
        subprocess.run([*command, "reproduce", "m-figure-1"], capture_output=True, **options)
        for _ in range(2)
    )
    assert first.returncode == second.returncode == 0, first.stderr + second.stderr
    assert b"compiling" in first.stderr and b"compiling" not in second.stderr
    assert (tmp_path / "figures" / "m-figure-1.png").read_bytes().startswith(b"\x89PNG")
    if os.name == "posix" and (AS_USER or not IS_ROOT):
        assert contents(site) == before and any(tmp_path.rglob("*.nbi"))

    code = """import dlkit as dl; from dlkit.teach.exercises import all_exercises
assert all_exercises() and dl.datasets.mri().any() and dl.datasets.microscopy()
print(ascii(dl.core.bundle.DATA.as_posix()))"""
    found = subprocess.check_output([*AS_USER, sys.executable, "-c", code], text=True, **options)
    assert found.strip() == ascii((site / "dlkit/bundle/data").resolve().as_posix())


def test_a_site_builds_and_is_writable(user, tmp_path):
    lesson = "# %% [markdown]\n# # 01 · Why?\n#\n# **Topic** $x$\n"
    (tmp_path / "01-a.py").write_text(lesson, encoding="utf-8")
    code = """from pathlib import Path; from dlkit.teach.site.build import build
build(Path("web"), [Path("01-a.py").resolve()])"""
    subprocess.run([*AS_USER, sys.executable, "-c", code], check=True, **user[1])
    for name in ("01-a.html", "credits.html", "_static/figures.js", "_static/course.css"):
        assert (tmp_path / "web" / name).stat().st_mode & stat.S_IWUSR


def test_lab_serves_the_lessons(user, tmp_path):
    (command, options), log = user, tmp_path / "log"
    with log.open("w") as output:
        command += ["lab", "--no-browser", "--allow-root"]
        server = subprocess.Popen(command, stdout=output, stderr=output, **options)
    try:
        deadline, address = time.monotonic() + 120, rb"(http://localhost:\d+)\S+(token=\w+)"
        while not (found := re.search(address, log.read_bytes())):
            assert server.poll() is None and time.monotonic() < deadline, log.read_bytes()
            time.sleep(0.2)
        url = b"%s/api/contents?%s" % found.groups()
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(url.decode(), timeout=60) as answer:
            assert f"{lesson_files()[-1].stem}.ipynb".encode() in answer.read()
    finally:
        server.terminate()
        server.wait(60)


@pytest.mark.skipif(not (shutil.which("git") and (ROOT / ".git").exists()), reason="needs git")
def test_a_git_url_installs_every_committed_file(tmp_path):
    pip("install", f"git+{ROOT.as_uri()}", "--no-compile", "--target", tmp_path)
    listing = ["git", "ls-tree", "-r", "--name-only", "HEAD", "dlkit", "lessons", "data"]
    names = subprocess.check_output(listing, cwd=ROOT, text=True).splitlines()
    assert contents(tmp_path) == {
        n if n.startswith("dlkit/") else f"dlkit/bundle/{n}" for n in names
    }
    command = [shutil.which("dlkit", path=tmp_path / "bin"), "export", "mine"]
    subprocess.run(
        command, check=True, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path)}
    )
    assert any((tmp_path / "mine").glob("01-*.ipynb"))
