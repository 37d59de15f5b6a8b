"""Airflow's own listing, loading and serializing of DAG files, with what differs between releases."""

from __future__ import annotations

import importlib
import inspect
import os
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any, Iterable

_BUNDLE = "dags-folder"


def major_release() -> int:
    import airflow

    return int(airflow.__version__.partition(".")[0])


def list_files(folder: str) -> list[str]:
    """The files that Airflow would parse, after .airflowignore and safe mode, relative to the folder."""
    from airflow.configuration import conf

    safe_mode = conf.getboolean("core", "dag_discovery_safe_mode")
    try:
        from airflow.sdk.importers import DagImportError, get_importer_registry
    except ImportError:
        from airflow.utils.file import list_py_file_paths

        paths = list_py_file_paths(folder, safe_mode, **_without_bundled_dags(list_py_file_paths))
    else:
        from airflow.dag_processing.bundles.local import LocalDagBundle
        from airflow.utils.file import find_enclosing_file

        bundle = LocalDagBundle(name=_BUNDLE, path=folder)
        places = (
            item.source_reference if isinstance(item, DagImportError) else item.get_relative_loc(bundle.path)
            for _, item in get_importer_registry(_BUNDLE).list_dag_definitions(bundle, safe_mode=safe_mode)
        )
        paths = filter(None, (find_enclosing_file(Path(folder, place)) for place in places))
    return sorted({os.path.relpath(path, folder) for path in paths})


def pre_import(paths: Iterable[str]) -> None:
    """From 2.6 the parser's parent imports the airflow.* modules that DAG files name, so no child pays for them."""
    from airflow.configuration import conf
    from airflow.utils import file

    section = "dag_processor" if major_release() >= 3 else "scheduler"
    if not hasattr(file, "iter_airflow_imports") or not conf.getboolean(section, "parsing_pre_import_modules"):
        return
    names: dict[str, None] = {}
    for path in paths:
        with suppress(Exception):
            if not zipfile.is_zipfile(path):
                names.update(dict.fromkeys(file.iter_airflow_imports(path)))
    for name in names:
        with suppress(Exception):
            importlib.import_module(name)


def load(path: str, folder: str) -> Any:
    """The DagBag of one file."""
    try:
        from airflow.dag_processing.dagbag import DagBag
    except ImportError:
        from airflow.models.dagbag import DagBag

    wanted = {"load_op_links": False, "bundle_path": Path(folder), "bundle_name": _BUNDLE}
    known = inspect.signature(DagBag).parameters
    options = {name: value for name, value in wanted.items() if name in known}
    return DagBag(dag_folder=path, **options, **_without_bundled_dags(DagBag))


def serialize(dag: Any) -> dict[str, Any]:
    from airflow.serialization import serialized_objects

    serializer = getattr(serialized_objects, "DagSerialization", None) or serialized_objects.SerializedDAG
    serialized: dict[str, Any] = serializer.to_dict(dag)["dag"]
    return serialized


def _without_bundled_dags(function: Any) -> dict[str, bool]:
    known = inspect.signature(function).parameters
    return {name: False for name in ("include_examples", "include_smart_sensor") if name in known}
