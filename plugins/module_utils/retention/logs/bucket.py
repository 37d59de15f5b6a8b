"""Logs on S3, where Airflow's remote logging puts them."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Iterator, Sequence

from ... import aws
from ...errors import ToolkitError
from ...install.install import Install
from .shapes import Pattern, Shape
from .store import Claim, Obstacle, Outcome

_KEYS_PER_DELETE = 1000
_THREADS = 16


def remote_folder(install: Install) -> str | None:
    """Where Airflow keeps logs besides the local folder, if anywhere."""
    if not install.settings.flag("logging", "remote_logging", ""):
        return None
    return install.settings.get("logging", "remote_base_log_folder", "").value or "a remote service"


class Bucket:
    def __init__(self, install: Install) -> None:
        url = remote_folder(install) or ""
        if not url.startswith("s3://"):
            raise ToolkitError("retention_remote_logs needs remote_logging on and an s3:// remote_base_log_folder.")
        self.name = url
        self._bucket, _, prefix = url[len("s3://") :].partition("/")
        self._root = tuple(filter(None, prefix.split("/")))
        self._client = aws.client("s3", max_pool_connections=_THREADS)
        self._pool = ThreadPoolExecutor(_THREADS)

    def names(self, folder: Pattern, most: int) -> list[str] | None:
        found = []
        for page in self._pages(folder, Delimiter="/"):
            found += [each["Prefix"].split("/")[-2] for each in page.get("CommonPrefixes", ())]
            found += [each["Key"].split("/")[-1] for each in page.get("Contents", ())]
            if len(found) > most:
                return None
        return found

    def folders(self, folder: Pattern) -> dict[str, float]:
        prefixes = (each for page in self._pages(folder, Delimiter="/") for each in page.get("CommonPrefixes", ()))
        return {each["Prefix"].split("/")[-2]: 0.0 for each in prefixes}

    def clear(self, claims: Sequence[Claim], spared: Shape | None, dry_run: bool) -> list[Outcome]:
        outcomes = [Outcome() for _ in claims]
        found = self._pool.map(lambda claim, outcome: self._find(claim, spared, outcome), claims, outcomes)
        doomed = {self._key(path): (path, outcome) for paths, outcome in zip(found, outcomes) for path in paths}
        keys = [] if dry_run else list(doomed)
        requests = [keys[start : start + _KEYS_PER_DELETE] for start in range(0, len(keys), _KEYS_PER_DELETE)]
        denied = {error["Key"]: error for errors in self._pool.map(self._delete, requests) for error in errors}
        for key, (path, outcome) in doomed.items():
            if key in denied:
                outcome.obstacles.append(Obstacle(path, denied[key].get("Code", "refused")))
            else:
                outcome.files += 1
        return outcomes

    def close(self) -> None:
        self._pool.shutdown()

    def finish(self) -> list[str]:
        # Reading this is a permission of its own, which a clean-up can do without.
        with suppress(ToolkitError), aws.explained(self.name):
            if self._client.get_bucket_versioning(Bucket=self._bucket).get("Status"):
                return [
                    f"s3://{self._bucket} keeps versions: a delete only adds a marker, and frees no space until a "
                    "lifecycle rule expires noncurrent versions."
                ]
        return []

    def _find(self, claim: Claim, spared: Shape | None, outcome: Outcome) -> list[Pattern]:
        found = []
        for entry in (entry for page in self._pages(claim.folder) for entry in page.get("Contents", ())):
            path = tuple(entry["Key"].split("/")[len(self._root) :])
            if claim.shape.covers(path[len(claim.folder) :]) and not (spared and spared.covers(path)):
                if entry["LastModified"].timestamp() > claim.not_after:
                    outcome.obstacles.append(Obstacle(path, None))
                else:
                    found.append(path)
        return found

    def _delete(self, keys: list[str]) -> list[Any]:
        """A reply of 200 can hold failures."""
        with aws.explained(self.name):
            request = {"Objects": [{"Key": key} for key in keys], "Quiet": True}
            return list(self._client.delete_objects(Bucket=self._bucket, Delete=request).get("Errors", ()))

    def _pages(self, folder: Pattern, **options: Any) -> Iterator[Any]:
        # The closing slash keeps dag_id=etl from matching dag_id=etl2.
        options.update(Bucket=self._bucket, Prefix=self._key((*folder, "")))
        while True:
            with aws.explained(self.name):
                page = self._client.list_objects_v2(**options)
            yield page
            if not page.get("IsTruncated"):
                return
            options["ContinuationToken"] = page["NextContinuationToken"]

    def _key(self, path: Pattern) -> str:
        return "/".join((*self._root, *path))
