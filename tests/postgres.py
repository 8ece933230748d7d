"""A PostgreSQL server that listens only on a socket in a folder of its own."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from conftest import ROOT

NOBODY = 65534


def programs():
    found = [
        shutil.which("initdb"),
        *Path("/usr/lib/postgresql").glob("*/bin/initdb"),
        ROOT / ".tools/postgres/bin/initdb",
    ]
    return Path(next(path for path in found if path and os.path.exists(path))).resolve().parent


@contextmanager
def serving():
    """Gives the environment in which `psql` finds it."""
    with tempfile.TemporaryDirectory() as folder:
        # It refuses to run as root.
        user = NOBODY if os.geteuid() == 0 else os.geteuid()
        os.chown(folder, user, -1)

        def run(program, *arguments):
            command = [programs() / program, "--pgdata=data", *arguments]
            subprocess.run(command, cwd=folder, user=user, stdout=subprocess.DEVNULL, check=True)

        run("initdb", "--no-sync", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--no-locale")
        run("pg_ctl", "start", "--log=log", f"--options=-k {folder} -c listen_addresses= -c fsync=off")
        try:
            others = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
            settings = {"PGHOST": folder, "PGUSER": "postgres", "PGTZ": "UTC", "PGCLIENTENCODING": "UTF8"}
            yield {**others, **settings, "PSQLRC": os.devnull, "PATH": f"{os.environ['PATH']}:{programs()}"}
        finally:
            run("pg_ctl", "stop", "--mode=immediate")
