import pytest

from ansible_collections.airflow_ops.toolkit.plugins.module_utils import worker
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.install.location import Location
from ansible_collections.airflow_ops.toolkit.plugins.module_utils.tuning import config, ignore, plan

DAG = "import datetime\nfrom airflow import DAG\ndag = DAG({!r}, start_date=datetime.datetime(2024, 1, 1))\n"


def runner(job, options, **more):
    """Runs a module's job without Ansible's start-up time."""
    defaults = {name: option.get("default") for name, option in options.items()}

    def run(airflow, airflow_env_file=None, **request):
        location = Location(str(airflow.home), str(airflow.python), env=airflow.env, env_file=airflow_env_file)
        return worker.run(location, job, {**defaults, **more, "check_mode": False, "diff_mode": True, **request})

    return run


@pytest.fixture
def tune_config():
    return runner(config.tune_config, plan.OPTIONS, env_file=None, hosts=1, config_template=None, env_template=None)


@pytest.fixture
def tune_ignore():
    return runner(ignore.tune_ignore, ignore.OPTIONS)


@pytest.fixture
def dag_source():
    return DAG.format


@pytest.fixture
def write():
    def write(folder, files):
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(text.encode())

    return write


@pytest.fixture
def snapshot():
    # SQLite's side files come and go with any reader.
    return lambda folder: {
        str(path.relative_to(folder)): path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
        if not path.name.startswith("airflow.db")
    }
