import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import httpx

from tests.conftest import ROOT
from tests.servers import ADMIN_KEY, free_port, until
from tossup.core.folders import cache_root
from tossup.warmup import load_matching_kernels


def install_wheel(home):
    """Into an environment that borrows this one's libraries, but cannot see the checkout."""
    python = [sys.executable, "-m"]
    build = [*python, "build", "--wheel", "--no-isolation", "--outdir", home.parent, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    venv.create(home, symlinks=True)
    install = [*python, "pip", "--python", home / "bin" / "python", "install", "--no-deps"]
    subprocess.run([*install, *home.parent.glob("*.whl")], check=True, capture_output=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": home}))
    (site / "borrowed.pth").write_text(str(Path(httpx.__file__).parent.parent))
    return site


def test_the_wheel_matches_the_kata_and_serves_the_console_from_a_read_only_install(tmp_path):
    load_matching_kernels()
    site, tossup = install_wheel(tmp_path / "env"), tmp_path / "env" / "bin" / "tossup"
    installed = sorted(site.rglob("*"))
    sources = [path for path in ROOT.glob("src/tossup/**/*.*") if path.suffix != ".pyc"]
    assert {site / path.relative_to(ROOT / "src") for path in sources} <= set(installed)
    for path in (site, *installed):
        path.chmod(0o555)
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    own = {
        "PYTHONPATH": "",
        "TOSSUP_CACHE_DIR": str(cache_root().absolute()),
        "TOSSUP_API_KEY": ADMIN_KEY,
    }
    outside = {"cwd": tmp_path, "env": os.environ | own}

    kata = [tossup, "match", "kata-pool.csv", "--playlist", "kata-ffa.toml", "--json"]
    done = subprocess.run(kata, capture_output=True, text=True, check=True, **outside)
    assert sum(len(one["teams"]) for one in json.loads(done.stdout)["matches"]) == 21
    assert "Compiling" not in done.stderr  # the checkout's cache serves another install

    port, key = free_port(), {"authorization": f"Bearer {ADMIN_KEY}"}
    patient = httpx.HTTPTransport(retries=8)
    with (
        subprocess.Popen([tossup, "serve", f"--port={port}"], **outside) as service,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=key, transport=patient) as http,
    ):
        try:
            until(lambda: http.get("/").is_success, 180, 0.3)
            assert "/static/console.css" in http.get("/").text
            assert http.get("/static/console.css").is_success
        finally:
            service.terminate()
    assert sorted(site.rglob("*")) == installed  # the superuser ignores permissions
